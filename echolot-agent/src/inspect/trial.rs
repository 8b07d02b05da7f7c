//! Asking a model which tools it would call.

use echolot_core::mcp::Tool;
use echolot_providers::{Identity, Message, Stop, Usage};
use serde::Serialize;

use super::Converted;
use crate::masked::{Masked, ask_whole};
use crate::{Agent, Error};

/// What a model made of a task and a server's tools. Nothing was called. Secrets are masked.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// The model.
    pub model: Identity,
    /// What it said.
    pub text: String,
    /// The calls that it would make first.
    pub calls: Vec<Choice>,
    /// Why its reply ended.
    pub stop: Stop,
    /// The tokens, if the provider counted them.
    pub usage: Option<Usage>,
}

/// A call that a model would make.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// The tool, under the server's name for it.
    pub tool: String,
    /// The arguments, as JSON text.
    pub arguments: String,
    /// Why the server would refuse it: no such tool, or arguments that break the input schema.
    pub problem: Option<String>,
}

/// Why a [`Trial`] did not come about.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrialError {
    /// There is no model, or a file is broken.
    #[error(transparent)]
    Setup(#[from] Error),
    /// There is nothing to choose from.
    #[error("the server has no tools to try")]
    NoTools,
    /// The user has not permitted this provider.
    #[error("nothing was sent, since there is no permission to use {}", .0.label)]
    NotPermitted(Box<Identity>),
    /// The provider failed. The text is masked.
    #[error("{0}")]
    Provider(String),
}

impl Agent {
    /// Shows the model `tools`, and nothing of the workspace, and asks what it would call for
    /// `task`. No tool is called.
    pub async fn try_tools(&self, tools: &[Tool], task: &str) -> Result<Trial, TrialError> {
        let provider = self
            .backend()
            .ok_or(Error::NoProvider)?
            .provider()
            .ok_or(Error::NeedsModel)?;
        let model = provider.identity();
        if tools.is_empty() {
            return Err(TrialError::NoTools);
        }
        if !self.permit(&model).await? {
            return Err(TrialError::NotPermitted(Box::new(model)));
        }
        let engine = self.session().engine();
        engine.learn_secrets().await;
        engine.hold_pasted(task, |_| false);
        let redactor = engine.redactor();
        let masked = |text: &str| redactor.redact(text).into_string();
        let shown: Vec<Tool> = tools
            .iter()
            .map(|tool| {
                let mut shown = tool.clone();
                shown.name = masked(&tool.name);
                shown.description = redactor.redact_result(&tool.description).into_string();
                let schema = redactor.redact_json(&tool.input_schema.to_string());
                shown.input_schema = serde_json::from_str(schema.as_str()).unwrap_or_default();
                shown
            })
            .collect();
        let converted = Converted::new(&shown);
        let task = Masked::new(vec![Message::user(task)], redactor);
        let task = task.as_ref().map(Vec::as_slice);
        let reply = ask_whole(&*provider, converted.specs(), task).await;
        let reply = reply.map_err(|error| TrialError::Provider(masked(&error.to_string())))?;
        let calls = reply.turn.calls.iter().map(|call| {
            let tool = converted.original(&call.name);
            let arguments = if call.arguments.trim().is_empty() {
                "{}"
            } else {
                &call.arguments
            };
            let arguments = &converted.original_arguments(&call.name, arguments);
            let problem = match tool {
                Some(tool) => tool.check_arguments(arguments).err(),
                None => Some("the server has no such tool".to_owned()),
            };
            Choice {
                tool: masked(tool.map_or(&call.name, |tool| &tool.name)),
                arguments: masked(arguments),
                problem: problem.as_deref().map(masked),
            }
        });
        let calls = calls.collect();
        Ok(Trial {
            model,
            text: masked(&reply.turn.text),
            calls,
            stop: reply.stop,
            usage: reply.usage,
        })
    }
}
