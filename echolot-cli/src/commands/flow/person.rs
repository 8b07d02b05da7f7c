//! A flow's questions, answered at the terminal or with lines of standard input.

use std::io::{self, Write};

use async_trait::async_trait;
use echolot_agent::gate::is_yes;
use echolot_core::flow::{Field, FieldType, Form, Notice, Person};
use tokio::io::{AsyncBufReadExt, BufReader, Stdin};
use tokio::sync::Mutex;

use crate::line_input;
use crate::output::visible;
use crate::prompt::is_interactive;

/// One reader for all piped answers, so that a line that comes after its question was withdrawn is not lost.
pub struct Lines(Mutex<tokio::io::Lines<BufReader<Stdin>>>);

impl Default for Lines {
    fn default() -> Self {
        Self(Mutex::new(BufReader::new(tokio::io::stdin()).lines()))
    }
}

impl Lines {
    /// On a terminal, Esc and Ctrl-D give `None`. Elsewhere the end of the input means that nobody
    /// is there.
    async fn answer(&self, question: &str) -> io::Result<Option<String>> {
        let question = visible(question);
        if is_interactive() {
            return line_input::answer(&question).await;
        }
        write!(io::stderr(), "{question} ")?;
        let line = self.0.lock().await.next_line().await?;
        note!("");
        let nobody = || io::Error::other("it needs a person, and standard input has no answer");
        let line = line.ok_or_else(nobody)?;
        Ok(Some(line.trim_start_matches('\u{feff}').trim().to_owned()))
    }

    async fn field(&self, field: &Field) -> io::Result<Option<String>> {
        let hint = match field.kind {
            FieldType::Secret if is_interactive() => {
                let question = format!("{} (not shown):", visible(&field.label));
                return line_input::hidden_answer(&question).await;
            }
            FieldType::Bool => " (yes, no)".to_owned(),
            FieldType::Choice => format!(" ({})", field.choices.join(", ")),
            _ => String::new(),
        };
        let default = if field.default.is_empty() {
            String::new()
        } else {
            format!(" [{}]", field.default)
        };
        loop {
            let answer = self
                .answer(&format!("{}{hint}{default}:", field.label))
                .await?;
            match answer.as_deref().and_then(|answer| field.problem(answer)) {
                Some(problem) if is_interactive() => note!("{}", visible(&problem)),
                _ => return Ok(answer),
            }
        }
    }
}

#[async_trait]
impl Person for Lines {
    async fn approve(&self, message: &str) -> io::Result<bool> {
        let answer = self.answer(&format!("{message} [y/N]")).await?;
        Ok(answer.is_some_and(|answer| is_yes(&answer)))
    }

    async fn confirm(&self, notice: &Notice) -> io::Result<bool> {
        let question = format!("{notice}\nEnter goes on, n gives up.");
        let answer = self.answer(&question).await?;
        Ok(answer.is_some_and(|answer| answer.is_empty() || is_yes(&answer)))
    }

    async fn fill(&self, form: &Form) -> io::Result<Option<Vec<String>>> {
        if !form.message.is_empty() {
            note!("{}", visible(&form.message));
        }
        let mut answers = Vec::new();
        for field in &form.fields {
            let Some(answer) = self.field(field).await? else {
                return Ok(None);
            };
            answers.push(answer);
        }
        Ok(Some(answers))
    }
}
