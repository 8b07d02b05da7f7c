//! The layers of rules, and which of them speaks for an action.

use crate::{Action, AgentRules, Fingerprint, Host, Preset, Rule, RuleOrigin};

/// Everything that has a say: a preset, the user's own rules, the workspace's rules and *ask less*.
///
/// For each action, the user's own rule replaces the preset's. A workspace rule that is stricter
/// than the result always applies. One that is looser applies only when that version of the rules
/// is trusted, and then only in place of the preset's `ask`: never of a refusal or of the user's
/// own rule. *Ask less* speaks only where no rule does.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Policy {
    preset: Preset,
    own: AgentRules,
    workspace: AgentRules,
    workspace_version: Option<Fingerprint>,
    trusted: Option<Fingerprint>,
    ask_less: bool,
}

impl Policy {
    /// A policy of nothing but a preset. [`Policy::default`] is [`Preset::Standard`].
    pub fn new(preset: Preset) -> Self {
        Self {
            preset,
            ..Self::default()
        }
    }

    /// The user's own rules, from a policy file or from code. They need no trust.
    #[must_use]
    pub fn rules(mut self, rules: AgentRules) -> Self {
        self.own = rules;
        self
    }

    /// The `[agents]` table of the workspace, which anyone may have written.
    #[must_use]
    pub fn workspace_rules(mut self, rules: AgentRules) -> Self {
        self.workspace_version = Some(rules.version());
        self.workspace = rules;
        self
    }

    /// The [version](AgentRules::version) of the workspace's rules that the user trusts.
    #[must_use]
    pub fn trusting(mut self, version: Fingerprint) -> Self {
        self.trusted = Some(version);
        self
    }

    /// Turns *ask less* on or off: unsafe sends and ordinary changes run, unless a rule says more.
    #[must_use]
    pub fn ask_less(mut self, on: bool) -> Self {
        self.ask_less = on;
        self
    }

    /// Whether the workspace's rules are the version that the user trusts.
    pub fn is_trusted(&self) -> bool {
        self.trusted.is_some() && self.trusted == self.workspace_version
    }

    /// The rule that holds for an action, and where it comes from.
    pub fn rule(&self, action: Action) -> (Rule, RuleOrigin) {
        let own = self.own.rules.get(&action).copied();
        let base = match own {
            Some(rule) => (rule, RuleOrigin::Own),
            None => (self.preset.rule(action), RuleOrigin::Preset(self.preset)),
        };
        let open_to_loosening = own.is_none() && base.0 == Rule::Ask;
        let found = match self.workspace.rules.get(&action) {
            Some(&rule) if rule > base.0 || (rule == base.0 && rule != Rule::Allow) => {
                (rule, RuleOrigin::Workspace)
            }
            Some(&rule) if open_to_loosening && self.is_trusted() => (rule, RuleOrigin::Workspace),
            _ if open_to_loosening && self.ask_less && action.is_routine_change() => {
                (Rule::Allow, RuleOrigin::AskLess)
            }
            _ => base,
        };
        match found {
            (Rule::Allow | Rule::Ask, _) if action.always_asks() => (Rule::Ask, RuleOrigin::Always),
            found => found,
        }
    }

    /// Who turned agents off, if anyone did.
    pub fn disabled_by(&self) -> Option<RuleOrigin> {
        let mut layers = self.layers().into_iter();
        layers.find_map(|(rules, source)| (!rules.enabled).then_some(source))
    }

    /// The lowest `max-requests`, and who set it.
    pub fn max_requests(&self) -> Option<(u32, RuleOrigin)> {
        self.lowest(|rules| rules.max_requests)
    }

    /// The lowest `max-requests-per-minute`, and who set it.
    pub fn max_requests_per_minute(&self) -> Option<(u32, RuleOrigin)> {
        self.lowest(|rules| rules.max_requests_per_minute)
    }

    /// Whether trusting the workspace's rules would let this action run.
    pub(crate) fn awaits_trust(&self, action: Action) -> bool {
        let is_presets_ask = matches!(self.rule(action), (Rule::Ask, RuleOrigin::Preset(_)));
        is_presets_ask && self.workspace.rules.get(&action) == Some(&Rule::Allow)
    }

    pub(crate) fn allows_host(&self, host: &Host) -> bool {
        lists(&self.own, host) || (self.is_trusted() && self.workspace_lists(host))
    }

    pub(crate) fn workspace_lists(&self, host: &Host) -> bool {
        lists(&self.workspace, host)
    }

    fn layers(&self) -> [(&AgentRules, RuleOrigin); 2] {
        [
            (&self.workspace, RuleOrigin::Workspace),
            (&self.own, RuleOrigin::Own),
        ]
    }

    fn lowest(&self, limit: fn(&AgentRules) -> Option<u32>) -> Option<(u32, RuleOrigin)> {
        let layers = self.layers().into_iter();
        let limits = layers.filter_map(|(rules, source)| Some((limit(rules)?, source)));
        limits.min_by_key(|(limit, _)| *limit)
    }
}

impl From<Preset> for Policy {
    fn from(preset: Preset) -> Self {
        Self::new(preset)
    }
}

fn lists(rules: &AgentRules, host: &Host) -> bool {
    rules.allowed_hosts.iter().any(|entry| entry.matches(host))
}
