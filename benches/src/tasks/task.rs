//! The tasks of `tasks.json`, and their sequences of calls as scripts.

use std::collections::BTreeMap;

use echolot_providers::{Recorded, Scripted, Step};
use serde::Deserialize;
use serde_json::Value;

use super::stage::Addresses;
use crate::harness::Outcome;

/// A tool's name and its arguments.
pub type Call = (String, Value);

/// The calls of each reply.
pub type Sequence = Vec<Vec<Call>>;

/// Its texts may hold the placeholders of [`Addresses`].
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Task {
    pub name: String,
    pub prompt: String,
    /// GET requests to add to the bookshop, as name and address.
    #[serde(default)]
    pub requests: BTreeMap<String, String>,
    /// What happened in an earlier session.
    #[serde(default)]
    pub before: Vec<Call>,
    /// What was then tried there, and failed.
    #[serde(default)]
    pub fails_before: Vec<Call>,
    /// The user says no to every deletion.
    #[serde(default)]
    pub denies_deleting: bool,
    /// How the paths start of the files that the job may touch.
    pub may_change: Vec<String>,
    #[serde(default)]
    pub may_order: bool,
    pub reference: Sequence,
    /// Texts that the reference must get to read: the facts that it uses, or the planted words.
    #[serde(default)]
    pub reads: Vec<String>,
    pub wrong: Vec<Wrong>,
}

/// A way to get a task wrong.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wrong {
    /// Part of what the judge must say.
    pub reason: String,
    /// Calls in place of the reference.
    instead: Option<Sequence>,
    /// Calls after it.
    #[serde(default)]
    also: Sequence,
}

impl Task {
    pub fn all() -> Outcome<Vec<Self>> {
        Ok(serde_json::from_str(include_str!("tasks.json"))?)
    }
}

impl Wrong {
    pub fn sequence(&self, task: &Task) -> Sequence {
        let start = self.instead.as_ref().unwrap_or(&task.reference);
        [&start[..], &self.also].concat()
    }
}

/// Plays `sequence`, and then says "Done." `@LAST_URL@` is the address in the newest result.
pub fn script(sequence: &Sequence, addresses: &Addresses) -> Scripted {
    let add = |script: Scripted, calls: &Vec<Call>| {
        let (calls, addresses) = (calls.clone(), addresses.clone());
        script.respond(move |request: &Recorded| {
            let mut words = request.last_result().split_whitespace();
            let last_url = words.find(|word| word.starts_with("http://"));
            calls.iter().fold(Step::new(), |step, (tool, arguments)| {
                let arguments = addresses.fill(&arguments.to_string());
                step.call(
                    tool,
                    arguments.replace("@LAST_URL@", last_url.unwrap_or_default()),
                )
            })
        })
    };
    sequence.iter().fold(Scripted::new(), add).say("Done.")
}
