//! Rules as people write them: `[agents]` in `workspace.toml`, policy files and presets.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Action, Error, Fingerprint, HostPattern, Rule};

/// The `[agents]` table of `workspace.toml`, or a policy file. An unknown key is an error, since
/// a misspelled rule would otherwise be a rule that silently does not apply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct AgentRules {
    /// `false` refuses everything.
    #[serde(skip_serializing_if = "Clone::clone")]
    pub enabled: bool,
    /// Hosts that are known in addition to those the workspace uses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed_hosts: Vec<HostPattern>,
    /// The most sends in one session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_requests: Option<u32>,
    /// The most sends in any 60 seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_requests_per_minute: Option<u32>,
    /// The `[agents.rules]` table.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub rules: BTreeMap<Action, Rule>,
}

impl Default for AgentRules {
    fn default() -> Self {
        Self {
            enabled: true,
            allowed_hosts: Vec::new(),
            max_requests: None,
            max_requests_per_minute: None,
            rules: BTreeMap::new(),
        }
    }
}

impl AgentRules {
    /// Sets the rule for one action.
    #[must_use]
    pub fn rule(mut self, action: Action, rule: Rule) -> Self {
        self.rules.insert(action, rule);
        self
    }

    /// What the user trusts when they trust these rules. It follows their meaning, so comments,
    /// spacing and order do not change it.
    pub fn version(&self) -> Fingerprint {
        let mut lines = self.lines();
        lines.sort();
        lines.dedup();
        Fingerprint::of(lines)
    }

    /// Whether some rule or host here has no effect until the rules are trusted.
    pub fn loosens(&self) -> bool {
        !self.allowed_hosts.is_empty()
            || self.rules.iter().any(|(action, rule)| {
                !action.always_asks() && *rule < Preset::Standard.rule(*action)
            })
    }

    /// One line for each thing the rules say, for showing them.
    pub fn lines(&self) -> Vec<String> {
        let limit = |key: &str, limit: Option<u32>| limit.map(|n| format!("{key} = {n}"));
        let off = (!self.enabled).then(|| "enabled = false".to_owned());
        let rules = self.rules.iter().map(|(a, rule)| format!("{a} = {rule}"));
        let hosts = self.allowed_hosts.iter();
        off.into_iter()
            .chain(rules)
            .chain(hosts.map(|host| format!("allowed host {host}")))
            .chain(limit("max-requests", self.max_requests))
            .chain(limit(
                "max-requests-per-minute",
                self.max_requests_per_minute,
            ))
            .collect()
    }
}

/// Reads a policy file: the keys of `[agents]`, at the top level or under `[agents]`. Beside
/// `[agents]` the other keys of a `workspace.toml` are passed over, so that one is a policy file.
impl FromStr for AgentRules {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct Nested {
            agents: AgentRules,
        }

        let at = |offset: usize, problem: String| Error::File {
            line: text.bytes().take(offset).filter(|b| *b == b'\n').count() + 1,
            problem,
        };
        let located = |error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            at(offset, error.message().to_owned())
        };
        let mut table = toml::de::DeTable::parse(text).map_err(located)?;
        if let Some(version) = table.get_mut().remove("echolot")
            && &text[version.span()] != "1"
        {
            let problem = "this file was written by a newer release: update echolot to read it";
            return Err(at(version.span().start, problem.to_owned()));
        }
        if !table.get_ref().contains_key("agents") {
            return Self::deserialize(toml::de::Deserializer::from(table)).map_err(located);
        }
        let is_ours = |key: &str| {
            ["enabled", "allowed-hosts", "rules"].contains(&key) || key.starts_with("max-requests")
        };
        if let Some(key) = table.get_ref().keys().find(|key| is_ours(key.get_ref())) {
            let problem = format!("`{key}` stands beside [agents]: move it under [agents]");
            return Err(at(key.span().start, problem));
        }
        let nested = Nested::deserialize(toml::de::Deserializer::from(table));
        Ok(nested.map_err(located)?.agents)
    }
}

/// The rules that hold where nothing else is said.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// Reads run; everything else is refused.
    Readonly,
    /// Reads and safe sends run; everything else asks.
    #[default]
    Standard,
    /// Unsafe sends and ordinary changes run too.
    Permissive,
}

impl Preset {
    /// Every preset, from the strictest on.
    pub const ALL: [Self; 3] = [Self::Readonly, Self::Standard, Self::Permissive];

    /// What the preset says about an action.
    pub fn rule(self, action: Action) -> Rule {
        match (self, action) {
            (_, Action::Read) => Rule::Allow,
            (Self::Readonly, _) => Rule::Refuse,
            (_, Action::SafeSend) => Rule::Allow,
            (Self::Permissive, _) if action.is_routine_change() => Rule::Allow,
            _ => Rule::Ask,
        }
    }

    /// The spelling after `--policy`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Readonly => "readonly",
            Self::Standard => "standard",
            Self::Permissive => "permissive",
        }
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let named = |preset: &Self| preset.name().eq_ignore_ascii_case(text);
        let found = Self::ALL.into_iter().find(named);
        found.ok_or_else(|| Error::Preset(text.to_owned()))
    }
}
