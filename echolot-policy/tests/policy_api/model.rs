//! A small random world, and a naive reading of the rules to compare `decide` with.

use std::collections::BTreeSet;
use std::time::Duration;

use echolot_policy::{
    Action, AgentRules, Call, Fingerprint, Host, Policy, Preset, Rule, State, Verdict, decide,
};
use proptest::prelude::*;
use proptest::{collection, option, sample};

const HOSTS: [&str; 6] = [
    "a.test",
    "b.test",
    "live.test",
    "brought.test",
    "new.test",
    "x.test",
];
const SECRETS: [&str; 3] = ["free", "tied-to-a", "protected"];

pub fn state() -> State {
    let host = |name| Host::new(name, 443);
    let mut state = State::default();
    let known = state.known.host(host("a.test")).host(host("b.test"));
    known
        .protected_host(host("b.test"))
        .protected_host(host("live.test"));
    known
        .host(host("brought.test"))
        .added_by_agent(host("brought.test"));
    known
        .tie("tied-to-a", host("a.test"))
        .protected_secret("protected");
    state
}

#[derive(Debug, Clone)]
pub struct Setup {
    pub preset: Preset,
    pub own: AgentRules,
    pub workspace: AgentRules,
    pub trusted: bool,
    pub ask_less: bool,
}

impl Setup {
    pub fn policy(&self) -> Policy {
        let trusted = if self.trusted {
            self.workspace.version()
        } else {
            Fingerprint::of(["an earlier version"])
        };
        Policy::new(self.preset)
            .rules(self.own.clone())
            .workspace_rules(self.workspace.clone())
            .trusting(trusted)
            .ask_less(self.ask_less)
    }

    pub fn verdict(&self, state: &State, deed: &Deed) -> Verdict {
        decide(&self.policy(), state, &deed.call(), Duration::ZERO)
    }

    pub fn naive_actions(&self, deed: &Deed) -> BTreeSet<Action> {
        let mut actions = BTreeSet::from([deed.action]);
        if deed.is_send() {
            let lists = |rules: &AgentRules| {
                let mut entries = rules.allowed_hosts.iter();
                entries.any(|entry| entry.to_string() == deed.host)
            };
            let known = HOSTS[..3].contains(&deed.host)
                || lists(&self.own)
                || (self.trusted && lists(&self.workspace));
            if !known || (deed.secret == Some("tied-to-a") && deed.host != "a.test") {
                actions.insert(Action::NewHost);
            }
            if deed.protected || deed.host == "live.test" || deed.secret == Some("protected") {
                actions.insert(Action::ProtectedSend);
            }
        }
        actions
    }

    pub fn naive_rule(&self, action: Action) -> Rule {
        use Action::*;
        let own = self.own.rules.get(&action).copied();
        let workspace = self.workspace.rules.get(&action).copied();
        let readonly = own.is_none() && self.preset == Preset::Readonly && action != Read;
        if readonly || [own, workspace].contains(&Some(Rule::Refuse)) {
            return Rule::Refuse;
        }
        if [
            NewHost,
            ProtectedSend,
            UnofferedFlow,
            UntrustedCommand,
            SensitiveWrite,
        ]
        .contains(&action)
            || [own, workspace].contains(&Some(Rule::Ask))
        {
            return Rule::Ask;
        }
        let relaxed = self.ask_less || self.preset == Preset::Permissive;
        let allowed = own == Some(Rule::Allow)
            || (self.trusted && workspace == Some(Rule::Allow))
            || [Read, SafeSend].contains(&action)
            || (relaxed && [UnsafeSend, WorkspaceWrite].contains(&action));
        if allowed { Rule::Allow } else { Rule::Ask }
    }

    /// The actions of the deed that ask.
    pub fn naive_asked(&self, deed: &Deed) -> BTreeSet<Action> {
        let mut actions = self.naive_actions(deed);
        actions.retain(|action| self.naive_rule(*action) == Rule::Ask);
        actions
    }

    /// `sent` holds the second of each earlier send.
    pub fn naive_refuses(&self, deed: &Deed, sent: &[u64], now: u64) -> bool {
        let recent = sent.iter().filter(|at| now - **at < 60).count();
        let forbids = |rules: &AgentRules| {
            let full = rules.max_requests.is_some_and(|n| sent.len() >= n as usize)
                || rules
                    .max_requests_per_minute
                    .is_some_and(|n| recent >= n as usize);
            !rules.enabled || (deed.is_send() && full)
        };
        let mut actions = self.naive_actions(deed).into_iter();
        forbids(&self.own)
            || forbids(&self.workspace)
            || actions.any(|action| self.naive_rule(action) == Rule::Refuse)
    }

    /// Whether a session answer about `answered` covers `deed`.
    pub fn naive_covers(&self, answered: &Deed, deed: &Deed) -> bool {
        let (then, now) = (self.naive_asked(answered), self.naive_asked(deed));
        let is_no_more = now.iter().all(|action| {
            then.contains(action)
                || (*action == Action::SafeSend && then.contains(&Action::UnsafeSend))
        });
        let is_special = then.contains(&Action::NewHost) || then.contains(&Action::ProtectedSend);
        let same_target = (answered.method, answered.host) == (deed.method, deed.host);
        let same_call = (answered.id, answered.secret) == (deed.id, deed.secret);
        is_no_more
            && match answered.action {
                Action::Read | Action::WorkspaceWrite => true,
                Action::SafeSend | Action::UnsafeSend => same_target && (!is_special || same_call),
                _ => answered.id == deed.id,
            }
    }
}

/// A call whose parts the model can see.
#[derive(Debug, Clone)]
pub struct Deed {
    pub action: Action,
    pub method: &'static str,
    pub host: &'static str,
    pub secret: Option<&'static str>,
    pub protected: bool,
    pub id: u8,
}

impl Deed {
    pub fn is_send(&self) -> bool {
        matches!(self.action, Action::SafeSend | Action::UnsafeSend)
    }

    pub fn call(&self) -> Call {
        let id = Fingerprint::of([[self.id]]);
        match self.action {
            Action::Read => Call::read(),
            Action::WorkspaceWrite => Call::change(),
            Action::Destructive => Call::delete(&self.id.to_string()),
            Action::UnofferedFlow => Call::flow(id),
            Action::UntrustedCommand => Call::command(id),
            action => {
                let call = Call::send(self.method, Host::new(self.host, 443));
                let call = self.secret.into_iter().fold(call, Call::with_secret);
                let call = call.safe(action == Action::SafeSend);
                call.protected(self.protected).identified_by(id)
            }
        }
    }
}

pub fn action() -> impl Strategy<Value = Action> {
    sample::select(&Action::ALL[..])
}

pub fn rule() -> impl Strategy<Value = Rule> {
    prop_oneof![3 => Just(Rule::Allow), 2 => Just(Rule::Ask), 1 => Just(Rule::Refuse)]
}

fn rules() -> impl Strategy<Value = AgentRules> {
    let limit = || option::weighted(0.3, 0..12u32);
    let hosts = sample::subsequence(&HOSTS[..], 0..2);
    let rules = collection::btree_map(action(), rule(), 0..4);
    (prop::bool::weighted(0.97), hosts, limit(), limit(), rules).prop_map(
        |(enabled, hosts, max_requests, max_requests_per_minute, rules)| AgentRules {
            enabled,
            allowed_hosts: hosts.iter().map(|host| host.parse().unwrap()).collect(),
            max_requests,
            max_requests_per_minute,
            rules,
        },
    )
}

pub fn setup() -> impl Strategy<Value = Setup> {
    use Preset::*;
    let preset = sample::select(&[Readonly, Standard, Standard, Standard, Permissive][..]);
    (preset, rules(), rules(), any::<(bool, bool)>()).prop_map(
        |(preset, own, workspace, (trusted, ask_less))| Setup {
            preset,
            own,
            workspace,
            trusted,
            ask_less,
        },
    )
}

pub fn deed() -> impl Strategy<Value = Deed> {
    use Action::*;
    let others = &[
        Read,
        WorkspaceWrite,
        Destructive,
        UnofferedFlow,
        UntrustedCommand,
    ][..];
    let action = prop_oneof![Just(SafeSend), Just(UnsafeSend), sample::select(others)];
    let method = sample::select(&["GET", "POST"][..]);
    let secret = option::weighted(0.3, sample::select(&SECRETS[..]));
    let protected = prop::bool::weighted(0.15);
    (
        action,
        method,
        sample::select(&HOSTS[..]),
        secret,
        protected,
        0..2u8,
    )
        .prop_map(|(action, method, host, secret, protected, id)| Deed {
            action,
            method,
            host,
            secret,
            protected,
            id,
        })
}
