//! How a frontend adds its own commands to the libraries' messages.
//!
//! A message says what to do, as in "set its value", and never how. Where an application has a way
//! to do it, the message has a [`Hint`], which prints as nothing until the application words it:
//!
//! ```
//! use echolot_core::hint::{self, Hint};
//!
//! let message = || format!("set its value{}", Hint::SetSecret("token"));
//! assert_eq!(message(), "set its value");
//!
//! hint::set_wording(|hint| match hint {
//!     Hint::SetSecret(name) => Some(format!("Settings > Secrets > {name}")),
//!     _ => None,
//! });
//! assert_eq!(message(), "set its value with Settings > Secrets > token");
//! ```
//!
//! The wording belongs to the process, as a panic hook does, so that it also reaches the messages
//! that travel as text: in a tool's result, a flow's record or a report.

use std::fmt;
use std::sync::OnceLock;

/// Gives an application's words for a hint, to stand after "with".
pub type Wording = fn(Hint<'_>) -> Option<String>;

static WORDING: OnceLock<Wording> = OnceLock::new();

/// Words the hints of all later messages. Only the first call counts.
pub fn set_wording(wording: Wording) {
    WORDING.get_or_init(|| wording);
}

/// Something that a message asks the user to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hint<'a> {
    /// Name a workspace.
    ChooseWorkspace,
    /// Make a workspace.
    MakeWorkspace,
    /// Choose the environment of this name.
    ChooseEnvironment(&'a str),
    /// Give the secret of this name a value.
    SetSecret(&'a str),
    /// Give the secret of this name a value in the environment with this slug.
    SetSecretIn(&'a str, &'a str),
    /// Set this `name=value` in an environment.
    SetVariable(&'a str),
    /// Get this item back from the trash.
    Restore(&'a str),
    /// Send this request.
    Send(&'a str),
    /// Run requests.
    Run {
        /// The folders and requests; none means all.
        paths: &'a [String],
        /// Those that are left out.
        except: &'a [String],
        /// The names of the secrets that they have.
        secrets: &'a [String],
        /// The environment.
        environment: Option<&'a str>,
        /// A file, for each of whose rows they are run.
        data: Option<&'a str>,
    },
    /// Work in this environment from now on, or make it everyone's default.
    AdoptEnvironment(&'a str),
    /// Import this file.
    Import(&'a str),
    /// Export the workspace in this format.
    Export(&'a str),
    /// Run this flow.
    RunFlow(&'a str),
    /// Run this flow, which has inputs of these names.
    RunFlowWith(&'a str, &'a [&'a str]),
    /// Offer this flow to agents.
    PermitFlow(&'a str),
    /// Start this mock.
    StartMock(&'a str),
    /// List the values that a mock can make up.
    ListFakeValues,
    /// Name the `.proto` file of a gRPC service.
    GiveProtoFile,
    /// Make a request a Socket.IO one.
    UseSocketIo,
    /// Trust a server's certificate, or its authority.
    TrustCertificate,
    /// Give a client certificate.
    GiveCertificate,
    /// Call a gRPC method.
    CallGrpc,
    /// Publish or subscribe over MQTT.
    UseMqtt,
    /// Open a WebSocket.
    OpenSocket,
    /// Lint a spec.
    LintSpec,
    /// Make requests from a spec.
    MakeRequests,
    /// Apply this proposed script.
    ApplyProposal(&'a str),
    /// Let the timers of scripts wait.
    UseRealTimers,
    /// Allow a file outside the workspace.
    AllowFile,
    /// Allow this process variable.
    AllowVariable(&'a str),
    /// Confirm what agents did to the workspace.
    Confirm,
    /// The same, while a question is open.
    ConfirmAtQuestion,
    /// Confirm this host, while a question is open.
    ConfirmHostAtQuestion(&'a str),
    /// Trust the workspace's rules.
    TrustRules,
    /// Trust the program of this MCP server.
    TrustServer(&'a str),
    /// Sign in to this MCP server.
    SignInToServer(&'a str),
    /// Make this host a known one.
    AddHost(&'a str),
    /// Allow this new host, for this run or for good.
    AllowHost(&'a str),
    /// Choose this preset of rules.
    ChoosePreset(&'a str),
    /// Give rules of one's own.
    GiveRules,
    /// Answer a question in person.
    Approve,
    /// Add an account.
    AddAccount,
    /// Name the model.
    ChooseModel,
    /// Give an account its key.
    GiveKey,
    /// Name the variable that holds the key.
    NameKeyVariable,
    /// Give an account's header its value.
    GiveHeader,
    /// Name the variable that holds this header's value.
    NameHeaderVariable(&'a str),
    /// Take this header from an account.
    RemoveHeader(&'a str),
    /// Give a CLI agent's command.
    GiveCommand,
    /// Turn CLI agents on.
    AllowCliAgents,
    /// State the model's context window.
    SetWindow,
    /// Wait longer for a silent model.
    SetStallTimeout,
}

impl fmt::Display for Hint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = WORDING.get().and_then(|wording| wording(*self));
        words.map_or(Ok(()), |words| write!(f, " with {words}"))
    }
}
