//! Making a conversation's calls again, with no model.

use std::collections::HashMap;
use std::sync::LazyLock;

use echolot_providers::{self as providers, Message, ToolCall};
use regex::{Captures, Regex};

use super::prompt::OPEN_TOOLSET;
use super::running::Running;
use super::steps::failed;
use super::turn::Outbox;
use super::{Conversation, Turn};
use crate::record::Entry;
use crate::record::Sent;
use crate::{Call, CallStatus, Ending, Event};

/// A recorded call, and what came of it then.
struct Recorded {
    call: Call,
    status: CallStatus,
    sent: Vec<Sent>,
}

impl Conversation {
    /// The environment that was active at its first send, which is where a replay belongs.
    pub fn recorded_environment(&self) -> Option<&str> {
        self.record.sent().first()?.active_environment.as_deref()
    }

    /// Makes the calls of `original` again, in order and with no model, as a turn of this
    /// conversation, which is usually a new one.
    ///
    /// Approvals are asked as usual, and calls that were denied, refused or stopped the first time
    /// are left out. Each status, check or outcome of a call that differs from the record is an
    /// [`Event::Notice`], and the turn then ends with [`Ending::Differed`].
    pub fn replay(&mut self, original: &Conversation) -> Turn<'_> {
        let title = original.title().to_owned();
        let calls = recorded_calls(original);
        self.record.begin_as_replay();
        let outbox = Outbox::default();
        let mut running = Running::new(self, outbox.clone());
        Turn::new(outbox, async move {
            let outcome = running.replay(&title, calls).await;
            running.end(outcome);
        })
    }
}

fn recorded_calls(original: &Conversation) -> Vec<Recorded> {
    let mut calls = Vec::new();
    let mut places = HashMap::new();
    let is_ours = |tool: &str| {
        let is_agents = tool.starts_with(super::OWN_TOOL) && original.session().tool(tool).is_err();
        tool != OPEN_TOOLSET && !is_agents
    };
    for event in original.transcript() {
        match event {
            Event::CallStarted(call) if is_ours(&call.tool) && call.parent().is_none() => {
                places.insert(&call.id, calls.len());
                calls.push(Recorded {
                    call: call.clone(),
                    status: CallStatus::Cancelled,
                    sent: Vec::new(),
                });
            }
            Event::CallFinished(result) => {
                places
                    .get(&result.id)
                    .inspect(|&&at| calls[at].status = result.status);
            }
            _ => {}
        }
    }
    for sent in original.record.sent() {
        places
            .get(&sent.call)
            .inspect(|&&at| calls[at].sent.push(sent.clone()));
    }
    calls
}

impl Running<'_> {
    async fn replay(&mut self, title: &str, calls: Vec<Recorded>) -> Result<(), Ending> {
        let text = format!("Replay of {title}");
        self.begin(&text, |_| Vec::new()).await?;
        if calls.is_empty() {
            return Err(failed(
                "that conversation made no calls, so there is nothing to replay",
            ));
        }
        self.chat.record.add(Entry::Message(Message::user(text)));
        let mut handles = HashMap::new();
        let mut differences = 0;
        let has_run = |status| matches!(status, CallStatus::Done | CallStatus::Failed);
        if !calls.iter().any(|it| has_run(it.status)) {
            return Err(failed(
                "no call of that conversation ran, so there is nothing to replay",
            ));
        }
        for Recorded { call, status, sent } in calls {
            if !has_run(status) {
                let text = format!(
                    "Left out {}, as it did not run the first time: {status}.",
                    call.tool
                );
                self.emit(Event::Notice { text });
                continue;
            }
            let is_code = call.tool == "run_code";
            let call = ToolCall {
                id: format!("replay_{}", self.chat.record.next_call()),
                name: call.tool,
                arguments: with_handles(&call.input, is_code, &handles),
            };
            let reply = providers::Turn {
                calls: vec![call.clone()],
                ..providers::Turn::default()
            };
            self.chat
                .record
                .add(Entry::Message(Message::Assistant(reply)));
            let earlier = self.chat.record.sent().len();
            self.make_batch(std::slice::from_ref(&call), false).await;
            self.settle();
            // The reader sees each result, and can stop there.
            self.outbox.taken().await;
            let now = self.chat.record.sent()[earlier..].to_vec();
            let (sent, now) = if is_code {
                (without_repeats(sent), without_repeats(now))
            } else {
                (sent, now)
            };
            let mut found = compare(&sent, now, &mut handles);
            let ended = self
                .chat
                .transcript()
                .iter()
                .rev()
                .find_map(|event| match event {
                    Event::CallFinished(result) => Some(result.status),
                    _ => None,
                });
            if let Some(now) = ended.filter(|now| *now != status && found.is_empty()) {
                found.push(format!(
                    "The call of {} ended as “{status}” then, and as “{now}” now.",
                    call.name
                ));
            }
            for text in found {
                differences += 1;
                self.emit(Event::Notice { text });
            }
        }
        match differences {
            0 => Ok(()),
            differences => Err(Ending::Differed { differences }),
        }
    }
}

/// The last of each row of like sends, as polling takes more rounds one time than another.
fn without_repeats(mut sent: Vec<Sent>) -> Vec<Sent> {
    sent.reverse();
    sent.dedup_by(|a, b| {
        (&a.path, &a.request, &a.environment) == (&b.path, &b.request, &b.environment)
    });
    sent.reverse();
    sent
}

/// A sentence for each difference between the sends of one call, then and now. Notes which
/// handle each response has now.
fn compare(
    then: &[Sent],
    mut now: Vec<Sent>,
    handles: &mut HashMap<String, String>,
) -> Vec<String> {
    let mut differences = Vec::new();
    for then in then {
        let name = then.name();
        let Some(at) = now.iter().position(|now| now.path == then.path) else {
            // The old handle must not come to mean another response.
            handles.insert(
                then.handle.clone(),
                format!("{} of the recording", then.handle),
            );
            differences.push(format!(
                "{name} got {} then, and no response now.",
                then.status
            ));
            continue;
        };
        let now = now.remove(at);
        if now.status != then.status {
            differences.push(format!(
                "{name} got {} then, and {} now.",
                then.status, now.status
            ));
        }
        for checked in &now.checks {
            let before = then
                .checks
                .iter()
                .find(|before| before.check == checked.check);
            let change = match (before.map(|before| before.passed), checked.passed) {
                (Some(true), false) => "passed then, and fails now",
                (Some(false), true) => "failed then, and passes now",
                (None, false) => "is new, and fails",
                _ => continue,
            };
            differences.push(format!("{name}: the check `{}` {change}.", checked.check));
        }
        handles.insert(then.handle.clone(), now.handle);
    }
    differences
}

/// The arguments, with each recorded handle replaced by that of the same response now.
fn with_handles(arguments: &str, is_code: bool, handles: &HashMap<String, String>) -> String {
    #[expect(clippy::expect_used, reason = "the patterns are constant")]
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r#""handles?"[ \t\r\n]*:[ \t\r\n]*("[^"]*"|\[[^\]]*\])"#,
            // In code, any text in quotes that is nothing but a handle.
            r#"['"`]r[0-9]+\\?['"`]"#,
            r"r[0-9]+",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let [argument, literal, handle] = &*PATTERNS;
    let argument = if is_code { literal } else { argument };
    let renamed = |old: &Captures<'_>| {
        handles
            .get(&old[0])
            .map_or(&old[0], String::as_str)
            .to_owned()
    };
    let replace = |found: &Captures<'_>| handle.replace_all(&found[0], renamed).into_owned();
    argument.replace_all(arguments, replace).into_owned()
}
