//! Conversations in the workspace: `assistant/<slug>.md` to read, and `.json` to reopen.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use echolot_core::workspace::{Workspace, WorkspaceError, read_text, unique_slug};
use echolot_providers::{self as providers, Message, ToolCall, ToolResult};

use super::Conversation;
use crate::record::Entry;
use crate::record::shared_file::{FOLDER, SharedFile, escaped};
use crate::record::store::{Head, RecordFile, parse_versioned};
use crate::{Agent, Ending, Error, Event, blocking};

/// The files of a shared conversation, relative to the workspace.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SharedConversation {
    /// The transcript.
    pub markdown: String,
    /// The record.
    pub json: String,
}

impl Conversation {
    /// Writes the conversation into the workspace, with secrets masked. Sharing it again updates
    /// the same files.
    pub async fn share(&mut self) -> Result<SharedConversation, Error> {
        if self.transcript().is_empty() {
            return Err(Error::NothingToKeep(
                "no message yet, so there is nothing to share",
            ));
        }
        self.session().update_redactor().await?;
        self.record.mask_again();
        let events = self.transcript().iter();
        let events = events.filter(|event| {
            !matches!(
                event,
                Event::Reasoning { .. }
                    | Event::Retrying { .. }
                    | Event::Restarted
                    | Event::Usage { .. }
            )
        });
        let file = SharedFile {
            head: self.record.head().clone(),
            events: events.cloned().collect(),
            sent: self.record.sent().to_vec(),
        };

        let workspace = self.session().workspace();
        let path = |slug: &str, suffix: &str| format!("{FOLDER}/{slug}.{suffix}");
        let slug = unique_slug(self.title(), |slug| {
            let [json, markdown] =
                ["json", "md"].map(|suffix| workspace.root().join(path(slug, suffix)));
            (json.exists() || markdown.exists())
                && !read_head(&json).is_ok_and(|head| head.id == self.id())
        });
        let shared = SharedConversation {
            markdown: path(&slug, "md"),
            json: path(&slug, "json"),
        };
        let mut draft = workspace.draft();
        draft.write_text(&shared.markdown, &self.to_markdown())?;
        draft.write_text(&shared.json, &file.to_json())?;
        let (workspace, changes) = (
            workspace.clone(),
            draft.finish(format!("Share {}", self.title()))?,
        );
        blocking(move || workspace.apply(&changes)).await?;
        Ok(shared)
    }

    /// The transcript as Markdown. Messages and results stand in it as plain text.
    pub fn to_markdown(&self) -> String {
        let created = self.record.head().created.strftime("%Y-%m-%d");
        let mut text = format!(
            "# {}\n\nA conversation with echolot, {created}. Secrets are masked.\n",
            escaped(self.title())
        );
        let mut inputs = HashMap::new();
        for event in self.transcript() {
            let part = match event {
                Event::Message { text, .. } => {
                    format!("## You\n\n{}\n\n## Assistant", fenced(text))
                }
                Event::Text { text } => inert(text),
                Event::CallStarted(call) => {
                    inputs.insert(&call.id, &call.input);
                    continue;
                }
                Event::CallFinished(result) => {
                    let input = fenced(inputs.get(&result.id).map_or("", |input| input));
                    format!(
                        "**{}** ({})\n\n{input}\n\n{}",
                        escaped(&result.tool),
                        result.status,
                        fenced(&result.output)
                    )
                }
                Event::Notice { text } | Event::SentByHand { summary: text } => {
                    format!("> {}", escaped(text))
                }
                Event::Ended { ending } if *ending != Ending::Done => {
                    format!("> {}", escaped(&ending.to_string()))
                }
                _ => continue,
            };
            let _ = writeln!(text, "\n{part}");
        }
        text
    }
}

impl Agent {
    /// Opens a shared conversation's `.json` file, wherever it lies, as a new conversation on this
    /// machine.
    pub async fn read_shared(&self, file: impl AsRef<Path>) -> Result<Conversation, Error> {
        let file = file.as_ref();
        self.parse_shared(file, &read_text(file)?).await
    }

    pub(crate) async fn parse_shared(
        &self,
        file: &Path,
        json: &str,
    ) -> Result<Conversation, Error> {
        let SharedFile {
            head: theirs,
            events,
            sent,
        } = parse_versioned(file, json.as_bytes())?;
        self.session().update_redactor().await?;
        let mut head = Head::new();
        head.title = theirs.title;
        head.created = theirs.created;
        let messages = messages_of(&events);
        let entries = (events.into_iter().map(Entry::Event))
            .chain(messages.into_iter().map(Entry::Message))
            .chain(sent.into_iter().map(|sent| Entry::Sent(sent.into())));
        let conversation = Conversation::with_entries(self.clone(), head, entries.collect());
        Ok(conversation.reopened(self.directory().map(RecordFile::new)))
    }
}

pub(super) fn read_head(file: &Path) -> Result<Head, WorkspaceError> {
    parse_versioned(file, read_text(file)?.as_bytes())
}

pub(super) fn trash(workspace: &Workspace, slug: &str) -> Result<(), WorkspaceError> {
    let mut draft = workspace.draft();
    for file in ["json", "md"].map(|suffix| format!("{FOLDER}/{slug}.{suffix}")) {
        if workspace.root().join(&file).exists() {
            draft.trash_file(&file)?;
        }
    }
    workspace.apply(&draft.finish(format!("Delete the shared conversation {slug}"))?)
}

/// A well-formed history for any list of events: it opens with the user, and each call has its result.
fn messages_of(events: &[Event]) -> Vec<Message> {
    let mut messages = Vec::new();
    let mut inputs = HashMap::new();
    for event in events
        .iter()
        .skip_while(|event| !matches!(event, Event::Message { .. }))
    {
        let reply = |text: &str, calls| {
            Message::Assistant(providers::Turn {
                text: text.into(),
                calls,
                raw: None,
            })
        };
        match event {
            Event::Message { text, .. } => messages.push(Message::user(text)),
            Event::Text { text } if !text.trim().is_empty() => {
                messages.push(reply(text, Vec::new()))
            }
            Event::CallStarted(call) => drop(inputs.insert(&call.id, &call.input)),
            Event::CallFinished(result) if result.parent().is_none() => {
                let call = ToolCall {
                    id: format!("shared_{}", messages.len()),
                    name: result.tool.clone(),
                    arguments: inputs.get(&result.id).map_or("{}", |input| input).into(),
                };
                let results = vec![ToolResult {
                    is_error: !result.status.is_done(),
                    ..ToolResult::ok(&call, &result.output)
                }];
                match messages.last_mut() {
                    Some(Message::Assistant(turn)) => turn.calls.push(call),
                    _ => messages.push(reply("", vec![call])),
                }
                messages.push(Message::Results { results });
            }
            _ => {}
        }
    }
    messages
}

/// `text` in a code block that nothing in it can close.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// A model's Markdown, or the same as plain text if a viewer could load or run anything in it, or
/// if it leaves a code block open.
fn inert(markdown: &str) -> String {
    let has_tag = markdown
        .split('<')
        .skip(1)
        .any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || "!/?".contains(c)));
    let is_unbalanced = markdown.matches("```").count() % 2 == 1
        || markdown.contains("````")
        || markdown.contains("~~~");
    if has_tag || is_unbalanced || markdown.contains("![") {
        fenced(markdown)
    } else {
        markdown.trim().to_owned()
    }
}
