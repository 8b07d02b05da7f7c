//! The blocks that need a person: Ask, Show and Wait, and Approve.

use std::io;

use async_trait::async_trait;

use super::frame::{Call, Done, Frame, Outcome, fatal, fault};
use crate::effect::{Effect, Refusal};
use crate::flow::step::{Question, Text};
use crate::flow::value::Packet;
use crate::flow::{FieldType, InputType};

const NOBODY: &str = "it needs a person, and there is nobody to ask; run the flow in a terminal";

/// Whoever a run puts its questions to, one at a time.
///
/// Secrets are masked in all texts, but they come from files and servers: escape control
/// characters before they reach a terminal. A future is dropped when its answer is no longer needed.
/// An error, such as the end of the input, fails the block.
#[async_trait]
pub trait Person: Send + Sync {
    /// Whether the run may go on.
    async fn approve(&self, message: &str) -> io::Result<bool>;

    /// Shows a notice, and waits until the person confirms it (`true`) or gives up.
    async fn confirm(&self, notice: &Notice) -> io::Result<bool>;

    /// A text for each field, in order, where an empty one means the default; or `None` to cancel.
    async fn fill(&self, form: &Form) -> io::Result<Option<Vec<String>>>;
}

/// What a Show and Wait block shows. Any part but the message may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    /// Its heading.
    pub title: String,
    /// What to do.
    pub message: String,
    /// A code to enter somewhere.
    pub code: String,
    /// An address to open.
    pub link: String,
}

impl std::fmt::Display for Notice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts = [
            ("", &self.title),
            ("", &self.message),
            ("Code: ", &self.code),
            ("Link: ", &self.link),
        ];
        let lines: Vec<String> = parts
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(label, text)| format!("{label}{text}"))
            .collect();
        f.write_str(&lines.join("\n"))
    }
}

/// What an Ask block asks.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Form {
    /// What it is about; may be empty.
    pub message: String,
    /// The fields.
    pub fields: Vec<Field>,
}

/// One field of a [`Form`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// Its name in the flow.
    pub name: String,
    /// What the person reads.
    pub label: String,
    /// What it takes.
    pub kind: FieldType,
    /// The possible answers of a choice.
    pub choices: Vec<String>,
    /// The answer when none is given; may be empty.
    pub default: String,
}

impl Field {
    /// Why `answer` will not do, if it will not.
    pub fn problem(&self, answer: &str) -> Option<String> {
        self.value(answer).err()
    }

    fn value(&self, answer: &str) -> Result<Packet, String> {
        let answer = if answer.is_empty() {
            &self.default
        } else {
            answer
        };
        let kind = match self.kind {
            FieldType::Text | FieldType::Secret => InputType::Text,
            FieldType::Number => InputType::Number,
            FieldType::Bool => InputType::Bool,
            FieldType::Choice => {
                let choice = self
                    .choices
                    .iter()
                    .find(|choice| choice.eq_ignore_ascii_case(answer.trim()));
                let problem =
                    || format!("{} must be one of: {}", self.label, self.choices.join(", "));
                return choice
                    .map(|choice| Packet::string(choice))
                    .ok_or_else(problem);
            }
        };
        Packet::string(answer)
            .convert(kind)
            .map_err(|wanted| format!("{} must be {wanted}", self.label))
    }
}

impl Frame<'_> {
    fn person(&self) -> Outcome<&dyn Person> {
        self.running
            .run
            .person
            .as_deref()
            .ok_or_else(|| fault(NOBODY))
    }

    fn say(&self, template: &str, call: &Call<'_>) -> Outcome<String> {
        let text = self.fill(call, template)?;
        Ok(if self.engine().is_agent() {
            self.masked(&text)
        } else {
            self.engine().redactor().redact(&text).into_string()
        })
    }

    /// Puts a question to the person behind an agent's gate.
    async fn through_gate(&self, message: String) -> Outcome<bool> {
        match self.engine().admit(&Effect::Approval(message)).await {
            Ok(()) => Ok(true),
            Err(Refusal::Denied { .. }) => Ok(false),
            Err(refusal) => Err(fatal(refusal)),
        }
    }

    pub async fn approve(&self, call: &Call<'_>, message: &str) -> Outcome {
        let message = self.say(message, call)?;
        let _turn = self.running.turn.lock().await;
        let approved = if self.engine().is_agent() {
            self.through_gate(message).await?
        } else {
            self.person()?.approve(&message).await.map_err(fault)?
        };
        Ok(call.branch(if approved { "approved" } else { "declined" }))
    }

    pub async fn show(&self, call: &Call<'_>, texts: [&Text; 4]) -> Outcome {
        let [title, message, code, link] = texts.map(|text| self.say(text, call));
        let notice = Notice {
            title: title?,
            message: message?,
            code: code?,
            link: link?,
        };
        let confirmed = async {
            let _turn = self.running.turn.lock().await;
            match self.person() {
                Err(_) if self.engine().is_agent() => self.through_gate(notice.to_string()).await,
                person => person?.confirm(&notice).await.map_err(fault),
            }
        };
        let summary = tokio::select! {
            biased;
            confirmed = confirmed => if confirmed? { "confirmed" } else { return Err(fault("the person gave up waiting")) },
            () = self.arrival(call.node.sources[1]) => "until arrived",
        };
        Ok(Done {
            summary: summary.into(),
            ..call.fire("done", call.value())
        })
    }

    pub async fn ask(&self, call: &Call<'_>, message: &str, questions: &[Question]) -> Outcome {
        let field = |question: &Question| {
            Ok(Field {
                name: question.name.clone(),
                label: question.label.given().unwrap_or(&question.name).to_owned(),
                kind: question.kind,
                choices: question.choices.0.clone(),
                default: self.say(&question.default, call)?,
            })
        };
        let form = Form {
            message: self.say(message, call)?,
            fields: questions.iter().map(field).collect::<Outcome<_>>()?,
        };
        let _turn = self.running.turn.lock().await;
        let Some(answers) = self.person()?.fill(&form).await.map_err(fault)? else {
            return Ok(call.branch("cancelled"));
        };
        let mut values = Vec::new();
        for (at, field) in form.fields.iter().enumerate() {
            let value = field
                .value(answers.get(at).map_or("", String::as_str))
                .map_err(fault)?;
            if field.kind == FieldType::Secret {
                self.keep_secret(&field.name, &value);
            }
            values.push((&field.name, value));
        }
        let outputs = [Packet::object(&values)]
            .into_iter()
            .chain(values.into_iter().map(|(_, value)| value));
        Ok(Done {
            outputs: outputs.enumerate().collect(),
            summary: "answered".into(),
            ..Done::default()
        })
    }
}
