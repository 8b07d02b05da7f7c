//! A flow's questions, answered with lines of standard input.

use std::io::{self, Write};

use async_trait::async_trait;
use echolot_core::flow::{Field, FieldType, Form, Notice, Person};
use tokio::io::{AsyncBufReadExt, BufReader, Stdin};
use tokio::sync::Mutex;

use crate::output::{BOLD, paint, visible};
use crate::prompt::{hidden, is_interactive};

/// One reader for all questions, so that a line that comes after its question was withdrawn is not lost.
pub struct Lines(Mutex<tokio::io::Lines<BufReader<Stdin>>>);

impl Default for Lines {
    fn default() -> Self {
        Self(Mutex::new(BufReader::new(tokio::io::stdin()).lines()))
    }
}

impl Lines {
    async fn line(&self, question: &str) -> io::Result<Option<String>> {
        write!(anstream::stderr(), "{}", paint(BOLD, visible(question)))?;
        let line = self.0.lock().await.next_line().await?;
        if line.is_none() || !is_interactive() {
            note!("");
        }
        Ok(line.map(|line| line.trim().to_owned()))
    }

    /// On a terminal, Ctrl-D gives `None`. Elsewhere the end of the input means that nobody is there.
    async fn answer(&self, question: &str) -> io::Result<Option<String>> {
        match self.line(question).await? {
            None if !is_interactive() => Err(io::Error::other(
                "it needs a person, and standard input has no answer",
            )),
            answer => Ok(answer.map(|answer| answer.trim_start_matches('\u{feff}').to_owned())),
        }
    }

    async fn field(&self, field: &Field) -> io::Result<Option<String>> {
        let hint = match field.kind {
            FieldType::Secret if is_interactive() => {
                let label = visible(&field.label).into_owned();
                return tokio::task::spawn_blocking(move || hidden(&label))
                    .await?
                    .map(Some);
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
                .answer(&format!("{}{hint}{default}: ", field.label))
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
        let answer = self.answer(&format!("{message} [y/N] ")).await?;
        Ok(answer.is_some_and(|answer| matches!(&*answer.to_lowercase(), "y" | "yes")))
    }

    async fn confirm(&self, notice: &Notice) -> io::Result<bool> {
        note!("{}", visible(&notice.to_string()));
        let answer = self.answer("Enter goes on, n gives up.\n").await?;
        Ok(answer.is_some_and(|answer| !matches!(&*answer.to_lowercase(), "n" | "no")))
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
