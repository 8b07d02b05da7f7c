//! A server as a sign-in sees it.

use std::sync::Arc;

use url::Url;

use super::call::Call;
use super::transport::{Transport, label};
use super::{list_tools, without_request};
use crate::effect::SendCause;
use crate::mcp::McpError;
use crate::send::SendError;
use crate::send::permit;
use crate::send::protocol::RenderedRequest;
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::send::state::EngineState;
use crate::workspace::{McpOAuth, McpServer};

/// A saved server that is reached over HTTP, with its address and its `[oauth]` filled in.
pub(crate) struct SignInTarget {
    pub context: SendContext,
    pub server: Arc<McpServer>,
    pub url: Url,
    pub oauth: McpOAuth,
}

impl SignInTarget {
    pub fn new(engine: &EngineState, server: &McpServer) -> Result<Self, SendError> {
        let failed = |problem: &str| Err(McpError::new(label(server), problem).into());
        let context = without_request(engine, None)?;
        let scope = RequestScope::new(&context);
        let (given, filler) = (
            server.oauth.clone().unwrap_or_default(),
            &mut Filler::new(&scope),
        );
        let oauth = McpOAuth {
            client_id: filler.text("oauth client-id", given.client_id.trim())?,
            client_secret: filler.text("oauth client-secret", given.client_secret.trim())?,
            scope: filler.text("oauth scope", &given.scope)?,
            redirect_uri: filler.text("oauth redirect-uri", given.redirect_uri.trim())?,
        };
        let call = Call::render(Arc::new(server.clone()), &list_tools(), &scope)?;
        let url = match &call.transport {
            Transport::Command(_) => return failed("it is a program, which takes no sign-in"),
            _ if server.slug.is_empty() => return failed("only a saved server takes a sign-in"),
            transport if transport.has_own_login() => {
                return failed(
                    "its `Authorization` header, or the login in its `url`, would beat a sign-in; remove that first",
                );
            }
            Transport::Http { url, .. } => url.clone(),
        };
        // The server chooses where the client's secret goes, so it counts as going to the server.
        permit::check_destination(engine, || call.effect(&context, SendCause::Token))?;
        Ok(Self {
            context: context.clone(),
            server: call.server,
            url,
            oauth,
        })
    }
}
