//! Calls to MCP servers.

mod call;
mod sign_in;
mod transport;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;

use self::call::{Call, LIST_TOOLS};
pub(crate) use self::sign_in::SignInTarget;
use super::{Protocol, RenderedRequest};
use crate::effect::{CommandEffect, SendCause};
use crate::mcp::{Inventory, Pool};
use crate::send::SendError;
use crate::send::auth::Grant;
use crate::send::learn::learn_supplied;
use crate::send::permit::Permit;
use crate::send::render::RequestScope;
use crate::send::resolve::{SendContext, SendSpec};
use crate::send::state::EngineState;
use crate::workspace::{McpCall, McpServer, McpTarget, McpTransport, Request, RequestKind};

pub(super) struct Mcp;

#[async_trait]
impl Protocol for Mcp {
    fn handles(&self, kind: &RequestKind) -> bool {
        matches!(kind, RequestKind::Mcp(_))
    }

    fn render(&self, scope: &RequestScope<'_>) -> Result<Box<dyn RenderedRequest>, SendError> {
        let (server, call) = saved_call(scope.context)?;
        Ok(Box::new(Call::render(server, call, scope)?))
    }

    fn program(&self, context: &SendContext) -> Option<CommandEffect> {
        listing(context, saved_call(context).ok()?.0)
            .ok()?
            .program()
    }

    /// A server that does not answer fails its requests when their turn comes.
    async fn discover(&self, contexts: &[&SendContext]) -> Result<bool, SendError> {
        let mut calls = HashMap::new();
        for context in contexts {
            if let Some(call) = call_of_unknown_tool(context) {
                calls.entry(call.key.0.clone()).or_insert((call, context));
            }
        }
        let mut has_learnt = false;
        for (call, context) in calls.into_values() {
            match call.open(context).await {
                Ok(connection) => has_learnt |= connection.tools(call.limit).await.is_ok(),
                Err(refusal @ SendError::Refused(_)) => return Err(refusal),
                Err(_) => {}
            }
        }
        Ok(has_learnt)
    }

    async fn close(&self, engine: &EngineState) {
        engine.shared.connections.get::<Pool>().close().await;
    }
}

/// Lists what a server offers.
pub(crate) async fn inspect(
    engine: &EngineState,
    server: &McpServer,
) -> Result<Inventory, SendError> {
    let context = without_request(engine, None)?;
    let call = listing(&context, Arc::new(server.clone()))?;
    let connection = call.open(&context).await?;
    Permit::ask(engine, || call.effect(&context, SendCause::Request)).await?;
    let inventory = connection.inventory(call.limit).await;
    inventory.map_err(|error| call.failure(&context, error))
}

/// The sign-in to a server, if that has to be renewed before the server is reached.
pub(crate) fn grant_to_renew(
    engine: &EngineState,
    server: &McpServer,
) -> Result<Option<Box<Grant>>, SendError> {
    let call = listing(&without_request(engine, None)?, Arc::new(server.clone()))?;
    Ok(call.grant.filter(|grant| grant.access.is_none()))
}

/// The program of a stdio server, as it would be started in `environment`.
pub(crate) fn command(
    engine: &EngineState,
    server: &McpServer,
    environment: Option<&str>,
) -> Result<Option<CommandEffect>, SendError> {
    let context = without_request(engine, environment)?;
    let call = listing(&context, Arc::new(server.clone()))?;
    Ok(call.transport.command().cloned())
}

/// The different programs that a server is in the active environment and in each other one.
pub(crate) fn commands(engine: &EngineState, server: &McpServer) -> Vec<CommandEffect> {
    let mut commands = Vec::new();
    if server.transport == McpTransport::Stdio {
        let slugs = engine.workspace().environment_slugs().unwrap_or_default();
        for environment in [None].into_iter().chain(slugs.iter().map(|it| Some(&**it))) {
            let found = command(engine, server, environment).ok().flatten();
            commands.extend(found.filter(|it| !commands.contains(it)));
        }
    }
    commands
}

fn saved_call(context: &SendContext) -> Result<(Arc<McpServer>, &McpCall), SendError> {
    let RequestKind::Mcp(call) = &context.resolved.request.kind else {
        return Err(SendError::Invalid("the request is no MCP call".into()));
    };
    Ok((context.engine.workspace().mcp_server(&call.server)?, call))
}

/// The request's call of a tool, if its server can be reached now and has not listed its tools.
fn call_of_unknown_tool(context: &SendContext) -> Option<Call> {
    let (server, call) = saved_call(context).ok()?;
    let call = Call::render(server, call, &RequestScope::lenient(context)).ok()?;
    let has_no_gaps = listing(context, call.server.clone()).ok()?.key == call.key;
    let has_token = call.grant().is_none_or(|grant| grant.access.is_some());
    (call.tool.is_some() && has_no_gaps && has_token && call.tools.is_none()).then_some(call)
}

/// The call that lists a server's tools. It needs no variables but the server's own.
fn listing(context: &SendContext, server: Arc<McpServer>) -> Result<Call, SendError> {
    Call::render(server, &list_tools(), &RequestScope::new(context))
}

fn list_tools() -> McpCall {
    McpCall {
        server: String::new(),
        target: McpTarget::Method(LIST_TOOLS.to_owned()),
        arguments: String::new(),
    }
}

/// The context in which a server is reached for its own sake.
fn without_request(
    engine: &EngineState,
    environment: Option<&str>,
) -> Result<SendContext, SendError> {
    let spec = SendSpec::unsaved(Request::mcp("", list_tools())).environment(environment);
    let context = SendContext::resolve(engine, spec)?;
    learn_supplied(engine, &context.resolved);
    Ok(context)
}
