//! `read_graphql`.

use std::sync::{Arc, Mutex};

use echolot_core::graphql::{INTROSPECTION_QUERY, Schema};
use echolot_core::items::placed;
use echolot_core::send::SendSpec;
use echolot_core::template::Template;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{GraphQl, Item, ItemKind, Request, RequestKind};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::lock;
use crate::tools::requests::given;

pub(super) struct ReadGraphQl;

/// The schema that the session read last.
#[derive(Default)]
struct LastSchema(Mutex<Option<Arc<Schema>>>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// The endpoint, or a saved request to it; default the last
    url: Option<String>,
    /// Types, Type.field or words to find, comma-separated
    r#type: Option<String>,
    /// As in send_request
    auth_from: Option<String>,
    /// Default active
    environment: Option<String>,
}

impl Tool for ReadGraphQl {
    const NAME: &str = "read_graphql";
    const DESCRIPTION: &str = "Introspects a GraphQL server, and shows its outline or some types.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let last = context.state::<LastSchema>();
        if let Some(source) = given(args.url) {
            let spec = introspection(&source, given(args.auth_from), context)?;
            let spec = spec.environment(given(args.environment).as_deref());
            let exchange = context.engine().send(spec).await?;
            let schema = Schema::from_introspection(&exchange.response.body.text()?);
            let schema = schema.map_err(|error| match exchange.summary() {
                Ok(summary) => ToolError::new(format!("{error}\n{summary}")),
                Err(_) => error.into(),
            })?;
            *lock(&last.0) = Some(Arc::new(schema));
        }
        let schema = lock(&last.0).clone();
        let schema =
            schema.ok_or_else(|| ToolError::new("give `url`, as no schema was read yet"))?;
        Ok(match given(args.r#type) {
            Some(wanted) => schema.describe(&wanted)?.into(),
            None => schema.outline().into(),
        })
    }
}

/// The query for `source`. A saved request lends its address, headers, variables and auth.
fn introspection(
    source: &str,
    auth_from: Option<String>,
    context: &ToolContext,
) -> Result<SendSpec, ToolError> {
    let workspace = context.workspace();
    let mut place = auth_from.map(|name| workspace.locate(&name)).transpose()?;
    let mut request = Request::http("", "POST", source);
    if !source.contains("://") && !Template::new(source).starts_with_token() {
        let path = workspace.locate_request(source)?;
        let saved = workspace.request(&path)?;
        (request.url, request.headers) = (saved.url.clone(), saved.headers.clone());
        request
            .headers
            .retain(|it| !it.name.eq_ignore_ascii_case("content-type"));
        let kind = ItemKind::Request(saved.kind.protocol());
        place.get_or_insert(Item::new(path, kind));
    }
    let mut graphql = GraphQl::default();
    graphql.query = INTROSPECTION_QUERY.into();
    request.kind = RequestKind::GraphQl(graphql);
    Ok(placed(request, place.as_ref(), workspace)?)
}
