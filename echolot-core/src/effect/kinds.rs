//! The descriptions of effects.

use std::collections::BTreeMap;
use std::sync::Arc;

use echolot_policy::{Action, Fingerprint, Host};
use serde::{Deserialize, Serialize};

use crate::exchange::SentRequest;
use crate::template::Value;
use crate::workspace::{ChangeSet, ItemPath};

/// Something with consequences outside this process.
///
/// It is exhaustive on purpose: a gate that has no verdict for a new kind must not compile.
#[derive(Debug, Clone)]
pub enum Effect {
    /// A request goes out.
    Send(Box<SendEffect>),
    /// Files of the workspace are written or moved to the trash.
    Change(Arc<ChangeSet>),
    /// A program is started.
    Command(CommandEffect),
    /// A flow runs.
    Flow(FlowEffect),
    /// A file, relative to the workspace, that a flow may write any number of times with content
    /// that is not known yet; `*` stands for a part of a name. It is only ever foreseen, and
    /// stands for the changes to that file that follow.
    Write(String),
    /// A question in a flow, which only a person can answer, and each time anew.
    Approval(String),
    /// Anything else, described by whoever does it.
    Other(OtherEffect),
}

/// One request, as it would go out.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SendEffect {
    /// The saved request that it comes from.
    pub request: Option<ItemPath>,
    /// Why it is sent.
    pub cause: SendCause,
    /// Method, address, headers and the start of the body. In a foreseen send, variables that an
    /// earlier request has yet to capture stand as `{{name}}`.
    pub sent: SentRequest,
    /// Where it goes.
    pub host: Host,
    /// Whether it only reads: GET, HEAD or OPTIONS without a file, a GraphQL query, an MCP read.
    pub safe: bool,
    /// Whether it would only read at the right address: it fetches a token, or its body is a
    /// GraphQL query, and nothing else about it is unsafe.
    pub safe_at_known_endpoint: bool,
    /// The environment that it is sent in.
    pub environment: Option<EnvironmentUse>,
    /// The secrets that it carries, in any form.
    pub secrets: Vec<SecretUse>,
    /// The values of the variables that it reads, and of its secrets, by name.
    pub values: BTreeMap<String, Value>,
    /// The variables that stand as `{{name}}` or as a mask in a foreseen send, each with the request whose
    /// capture or script will set it first.
    pub set_earlier: BTreeMap<String, String>,
    /// A digest of the request's definition, before variables and dynamic values are filled in.
    /// With the method, host and environment it identifies "the same send".
    pub definition: Fingerprint,
    /// Whether a foreseen send may happen any number of times, as in a loop, or only once.
    pub repeats: bool,
}

/// Why a request is sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendCause {
    /// It was asked for, or another request needs its response.
    Request,
    /// A server redirected to it.
    Redirect,
    /// It fetches an access token.
    Token,
    /// A script sends it.
    Script,
    /// It is one more message on a connection that is open.
    Message,
    /// It renews the user's sign-in to an MCP server. Its address and content were fixed when the
    /// user signed in, so no agent has a say in them.
    Renewal,
}

/// The environment of a send.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct EnvironmentUse {
    /// Its file name without the suffix.
    pub slug: String,
    /// Its display name.
    pub name: String,
    /// Whether every send in it needs approval.
    pub protected: bool,
}

/// A secret in a send.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SecretUse {
    /// The variable's name.
    pub name: String,
    /// The slug of the environment that the value belongs to or was obtained in. It can differ
    /// from the environment of the send.
    pub environment: Option<String>,
}

impl SecretUse {
    /// The secret of this name, and the environment that its value belongs to, if any.
    pub fn new(name: String, environment: Option<String>) -> Self {
        Self { name, environment }
    }

    /// The name under which an OAuth token counts as a secret, and is tied to the hosts that use it.
    pub(crate) fn token_name(token_url: &str) -> String {
        format!("token from {token_url}")
    }

    /// The name of the secrets that `$response…` values take from the response of a request.
    pub(crate) fn response_name(path: &str) -> String {
        format!("response of {path}")
    }
}

/// A program to start.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandEffect {
    /// The program.
    pub program: String,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// The variables that it is given.
    pub variables: Vec<(String, String)>,
    /// The folder that it starts in.
    pub directory: std::path::PathBuf,
    /// A digest of the workspace's files that the program and its arguments name, and of the code
    /// that agents wrote there.
    pub files: Fingerprint,
}

impl CommandEffect {
    /// What the user trusts when they trust this command: all of the above.
    pub fn fingerprint(&self) -> Fingerprint {
        let words = [&self.program].into_iter().chain(&self.arguments);
        let variables = self
            .variables
            .iter()
            .flat_map(|(name, value)| [name, value]);
        let directory = [self.directory.as_os_str().as_encoded_bytes()];
        Fingerprint::of([
            Fingerprint::of(words),
            Fingerprint::of(variables),
            Fingerprint::of(directory),
            self.files,
        ])
    }

    /// The program and its arguments on one line, quoted where needed, and not masked.
    pub fn line(&self) -> String {
        let words = [&self.program].into_iter().chain(&self.arguments);
        words.map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
    }

    /// The folder and the variables, a line each, and not masked.
    pub fn surroundings(&self) -> String {
        let variables = self.variables.iter();
        let variables =
            variables.map(|(name, value)| format!("\n{}={}", quoted(name), quoted(value)));
        format!(
            "in {}{}",
            quoted(&self.directory.to_string_lossy()),
            variables.collect::<String>()
        )
    }
}

fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@,+•()".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("{word:?}")
    }
}

/// A flow to run. Its sends and writes are effects of their own.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlowEffect {
    /// Its file name without the suffix.
    pub slug: String,
    /// A digest of the flow, its requests and its sub-flows.
    pub version: Fingerprint,
    /// Whether the user has permitted this version for agents.
    pub offered: bool,
    /// What it does besides sending, a line each: files, variables, tools, sub-flows, questions.
    pub steps: Vec<String>,
}

/// An effect that the engine does not perform itself.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OtherEffect {
    /// What it counts as.
    pub action: Action,
    /// What will happen, for the question.
    pub description: String,
}

impl OtherEffect {
    /// An effect that is judged as `action`, and shown as `description`.
    pub fn new(action: Action, description: String) -> Self {
        Self {
            action,
            description,
        }
    }
}
