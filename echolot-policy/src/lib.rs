//! Pure allow, ask or refuse decisions for agents that work in API workspaces.
//!
//! [`decide`] takes a [`Policy`] (the rules), a [`State`] (what the session knows and has been
//! told), a [`Call`] and the time, and gives a [`Verdict`] with its [`Reason`]s. There is no I/O,
//! no clock and no async, so a team can unit-test its rules, and any agent can use them.
//!
//! ```
//! use std::time::Duration;
//! use echolot_policy::{Call, Host, Policy, Rule, State, decide};
//!
//! let policy = Policy::default().rules("[rules]\ndestructive = 'refuse'".parse()?);
//! let shop = Host::new("shop.test", 443);
//! let mut state = State::default();
//! state.known.host(shop.clone());
//! let now = Duration::ZERO;
//!
//! // A POST asks, and says what "allow for this session" would cover.
//! let post = Call::send("POST", shop);
//! let verdict = decide(&policy, &state, &post, now);
//! assert_eq!(verdict.rule, Rule::Ask);
//! let grant = verdict.grant.unwrap();
//! assert_eq!(grant.to_string(), "every POST to shop.test:443");
//!
//! state.grant(grant);
//! assert_eq!(decide(&policy, &state, &post, now).rule, Rule::Allow);
//!
//! // An unknown host asks whatever the method, and Enter does not allow it.
//! let stray = Call::send("GET", Host::new("elsewhere.test", 443));
//! let verdict = decide(&policy, &state, &stray, now);
//! assert_eq!((verdict.rule, verdict.enter_allows), (Rule::Ask, false));
//!
//! let verdict = decide(&policy, &state, &Call::delete("orders"), now);
//! assert_eq!(verdict.reasons[0].to_string(), "the policy file refuses destructive");
//! # Ok::<(), echolot_policy::Error>(())
//! ```
//!
//! Whatever the rules say, these hold, and are tested as properties:
//!
//! - A call that is several [`Action`]s gets the strictest of their rules.
//! - No session answer, preset or setting beats a refusal.
//! - A new host or a protected send runs only after a person allowed that very call.
//! - The workspace's rules never loosen anything until that version of them is trusted.

mod action;
mod call;
mod decide;
mod error;
mod fingerprint;
mod grant;
mod host;
mod known;
mod policy;
mod rules;
mod state;
mod verdict;

pub use action::{Action, Actions, Rule};
pub use call::Call;
pub use decide::decide;
pub use error::Error;
pub use fingerprint::Fingerprint;
pub use grant::Grant;
pub use host::{Host, HostPattern};
pub use known::Known;
pub use policy::Policy;
pub use rules::{AgentRules, Preset};
pub use state::State;
pub use verdict::{Reason, RuleOrigin, Verdict};
