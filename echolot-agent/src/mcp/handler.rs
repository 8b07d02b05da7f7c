//! Answering one client's requests.

use std::sync::Mutex;

use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CompleteRequestParams, CompleteResult,
    CompletionInfo, ContentBlock, GetPromptRequestParams, GetPromptResponse, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::asking::{CallKey, PausedCalls, Route, RunningCall, Step, ask_by_request};
use super::{Served, Server, catalog, exact, form};
use crate::text::clip;
use crate::{CallStatus, Outcome, Session, lock};

/// The most bytes of a client's name that are kept.
const NAME: usize = 60;

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

/// It lives as long as a connection or an HTTP session, or else for one request.
pub(super) struct Handler {
    server: Server,
    session: Mutex<Option<Session>>,
}

impl Handler {
    pub(super) fn new(server: Server) -> Self {
        let session = Mutex::default();
        Self { server, session }
    }

    fn session(&self, context: &Context) -> Result<Session, ErrorData> {
        let mut own = lock(&self.session);
        if let Some(session) = &*own {
            return Ok(session.clone());
        }
        let is_over_http = context.extensions.get::<Parts>().is_some();
        let version = context.protocol_version();
        let session = if is_over_http && version.is_some_and(|it| !it.has_initialize()) {
            let client = context.client_info().unwrap_or_default();
            let key = format!("{}\n{}", client.name, client.version);
            self.server.session_of(key)
        } else {
            self.server.new_session()
        };
        Ok(own.insert(session.map_err(internal)?).clone())
    }

    /// How the user behind this request can be asked, if at all.
    fn route(&self, context: &Context) -> Option<Route> {
        let has_forms = form::is_supported(&context.client_capabilities()?);
        let route = if context.protocol_version()?.has_initialize() {
            Route::Request
        } else {
            Route::Retry
        };
        (has_forms && self.server.asks_clients).then_some(route)
    }

    /// Shows the outcome to the observer, and makes it the client's result.
    fn finish(&self, client: &str, tool: &str, outcome: &Outcome) -> CallToolResponse {
        if let Some(observer) = &self.server.observer {
            observer(Served {
                client,
                tool,
                outcome,
            });
        }
        let content = vec![ContentBlock::text(outcome.output.to_string())];
        if outcome.status.is_done() {
            CallToolResult::success(content).into()
        } else {
            CallToolResult::error(content).into()
        }
    }
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

/// Every list fits one page, so no cursor is ours.
fn first_page(page: Page) -> Result<(), ErrorData> {
    match page.and_then(|page| page.cursor) {
        Some(_) => Err(ErrorData::invalid_params("there is no such cursor", None)),
        None => Ok(()),
    }
}

fn client_name(context: &Context, session: &Session) -> String {
    let given = context.meta.client_info().or_else(|| {
        let has_handshake = context.protocol_version()?.has_initialize();
        context.client_info().filter(|_| has_handshake)
    });
    let name = given.map(|client| client.name).unwrap_or_default();
    let name = session.engine().redactor().redact(&name);
    match clip(&name, NAME).replace(char::is_control, " ").trim() {
        "" => "a client".into(),
        name => name.into(),
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        catalog::info()
    }

    async fn list_tools(&self, page: Page, context: Context) -> Result<ListToolsResult, ErrorData> {
        first_page(page)?;
        let tools = catalog::tools(&self.session(&context)?).await;
        Ok(ListToolsResult::with_all_items(tools.map_err(internal)?))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let session = self.session(&context)?;
        let (tool, arguments) = (&*request.name, exact::unpack(request.arguments));
        let (state, responses) = (request.request_state, request.input_responses);
        let is_repeated = state.is_some() || responses.as_ref().is_some_and(|it| !it.is_empty());
        if !is_repeated && let Err(unknown) = session.tool(tool) {
            let outcome = session.outcome(CallStatus::Failed, &unknown.to_string());
            let problem = outcome.output.into_string();
            return Err(ErrorData::invalid_params(problem, None));
        }
        let client = &client_name(&context, &session);
        let stopped = || session.outcome(CallStatus::Cancelled, "Stopped by the client.");
        let call = {
            let (session, relay) = (session.clone(), self.server.relay.clone());
            let (tool, arguments) = (tool.to_owned(), arguments.clone());
            let origin = format!("{client} over MCP");
            Box::pin(async move {
                match relay {
                    Some(relay) => relay(tool, arguments).await,
                    None => session.call_as(&origin, &tool, &arguments).await,
                }
            })
        };
        let paused = session.state().get::<PausedCalls>();
        let key = || CallKey::of(tool, &arguments);
        let route = self.route(&context);
        let (mut running, mut unanswered) = match route {
            _ if is_repeated => paused.resume(&key(), state.as_deref(), responses)?,
            Some(route) => (RunningCall::start(route, call), None),
            None => {
                let outcome = context.ct.run_until_cancelled(call).await;
                return Ok(self.finish(client, tool, &outcome.unwrap_or_else(stopped)));
            }
        };
        let outcome = loop {
            let step = match unanswered.take() {
                Some(open) => Some(Ok(Step::Asks(open))),
                None => context.ct.run_until_cancelled(running.next_step()).await,
            };
            match (step.transpose()?, route) {
                (None, _) => break stopped(),
                (Some(Step::Ended(outcome)), _) => break outcome,
                (Some(Step::Asks(open)), Some(Route::Retry)) => {
                    return paused.pause(key(), running, open).map(Into::into);
                }
                (Some(Step::Asks(open)), Some(Route::Request)) => {
                    ask_by_request(&context.peer, *open, &context.ct).await?;
                }
                // The repeated request no longer has elicitation. A dropped question is denied.
                (Some(Step::Asks(_)), None) => {}
            }
        };
        Ok(self.finish(client, tool, &outcome))
    }

    async fn list_prompts(&self, page: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        first_page(page).map(|()| ListPromptsResult::with_all_items(catalog::prompts()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        catalog::prompt(&request).map(Into::into)
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> Result<CompleteResult, ErrorData> {
        let mut paths = Vec::new();
        if request.argument.name == "path" {
            let session = self.session(&context)?;
            let found = catalog::paths(&session, &request.argument.value).await;
            paths = found.unwrap_or_default();
        }
        let (total, most) = (paths.len(), CompletionInfo::MAX_VALUES);
        paths.truncate(most);
        let found = CompletionInfo::with_pagination(paths, total.try_into().ok(), total > most);
        Ok(CompleteResult::new(found.map_err(internal)?))
    }

    // Some clients ask for these three whatever the capabilities say. There are no resources, and
    // no log messages at any level.

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::default())
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::default())
    }

    #[allow(deprecated, reason = "the handshake revisions have it")]
    async fn set_level(
        &self,
        _: rmcp::model::SetLevelRequestParams,
        _: Context,
    ) -> Result<(), ErrorData> {
        Ok(())
    }
}
