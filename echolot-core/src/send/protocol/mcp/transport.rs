//! From a server's file to its command or its address.

use echolot_policy::Fingerprint;

use crate::effect::CommandEffect;
use crate::exchange::Headers;
use crate::mcp::McpError;
use crate::network::address;
use crate::secret::is_credential;
use crate::send::SendError;
use crate::send::protocol::http::own_headers;
use crate::send::protocol::route::Network;
use crate::send::render::Filler;
use crate::send::wire::{Outgoing, Route, USER_AGENT};
use crate::template::Escape;
use crate::workspace::{McpServer, McpTransport};

/// How a server is reached, with every template filled in.
pub(super) enum Transport {
    Command(CommandEffect),
    Http {
        url: url::Url,
        headers: Headers,
        route: Box<Route>,
    },
}

impl Transport {
    pub fn command(&self) -> Option<&CommandEffect> {
        match self {
            Self::Command(command) => Some(command),
            Self::Http { .. } => None,
        }
    }

    /// Whether the server's file gives it credentials that take the place of a sign-in.
    pub fn has_own_login(&self) -> bool {
        matches!(self, Self::Http { url, headers, .. }
            if headers.contains("authorization") || !url.username().is_empty() || url.password().is_some())
    }

    pub fn new(server: &McpServer, filler: &mut Filler<'_>) -> Result<(Self, Headers), SendError> {
        let context = filler.context();
        let missing = |key: &str| {
            McpError::new(
                label(server),
                format!("its transport is {}, so it needs `{key}`", server.transport),
            )
        };
        if server.transport == McpTransport::Stdio {
            if server.command.trim().is_empty() {
                return Err(missing("command").into());
            }
            return Ok((Self::Command(command(server, filler)?), Headers::new()));
        }
        if server.url.trim().is_empty() {
            return Err(missing("url").into());
        }
        let url = address::parse(&filler.escaped("url", &server.url, Escape::Url)?)?;
        let (mut shown, _) = own_headers(&server.headers, filler)?;
        if !shown.contains(USER_AGENT.0) {
            shown.push(USER_AGENT.0, USER_AGENT.1);
        }
        shown.retain(|name, _| {
            !["content-length", "transfer-encoding"]
                .iter()
                .any(|it| name.eq_ignore_ascii_case(it))
        });
        for (name, value) in shown.iter() {
            Outgoing::header(name, value)?;
        }
        let headers = shown.clone();
        let route = Box::new(Network::new(context)?.route(&url, true, context)?);
        Ok((
            Self::Http {
                url,
                headers,
                route,
            },
            shown,
        ))
    }
}

pub(super) fn label(server: &McpServer) -> &str {
    if server.slug.is_empty() {
        &server.name
    } else {
        &server.slug
    }
}

fn command(server: &McpServer, filler: &mut Filler<'_>) -> Result<CommandEffect, SendError> {
    let workspace = filler.context().engine.workspace();
    let program = filler.text("command", server.command.trim())?;
    let arguments = server
        .arguments
        .iter()
        .map(|word| filler.text("arguments", word));
    let arguments: Vec<String> = arguments.collect::<Result<_, _>>()?;
    let directory = match filler
        .text("working-directory", &server.working_directory)?
        .trim()
    {
        "" => workspace.root().to_owned(),
        directory => workspace.root().join(directory),
    };
    let mut variables = Vec::new();
    for pair in server
        .environment
        .iter()
        .filter(|pair| pair.enabled && !pair.name.trim().is_empty())
    {
        let value = filler.text(&format!("environment {}", pair.name), &pair.value)?;
        if is_credential(&pair.name, &value) && !filler.last_held_secret() {
            filler.learn_credential(&pair.name, &pair.value, &value);
        }
        variables.push((pair.name.trim().to_owned(), value));
    }
    // An agent can write inside the workspace, so a script there is part of the command.
    let root = workspace
        .root()
        .canonicalize()
        .ok()
        .filter(|_| !workspace.is_none());
    let named = [&program].into_iter().chain(&arguments).filter_map(|word| {
        let file = directory.join(word).canonicalize().ok()?;
        let is_inside = root.as_ref().is_some_and(|root| file.starts_with(root)) && file.is_file();
        is_inside.then(|| std::fs::read(file).ok())?
    });
    let agents_code = filler.context().engine.shared.marks.agents_code()?;
    let files = Fingerprint::of(named.chain(agents_code));
    Ok(CommandEffect {
        program,
        arguments,
        variables,
        directory,
        files,
    })
}
