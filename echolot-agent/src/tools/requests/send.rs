//! `send_request`.

use echolot_core::items::placed;
use echolot_core::send::{Exchange, SendError, SendSpec};
use echolot_core::template::Value;
use echolot_core::tool::{Effects, GatedEngine, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{Auth, Item, ItemKind, Pair, Request, Scripts};

use super::fields::{Lists, arguments, as_in_create, given};
use super::protocols;
use crate::tools::saved::View;

/// How many of the last lines that a script logged go along with its failure.
const LOG_LINES: usize = 5;

pub(crate) struct SendRequest;

arguments!(#[schemars(transform = as_in_create)] Args {
    /// Its path or name
    path: Option<String>,
    /// With its query
    url: Option<String>,
    /// Default active
    environment: Option<String>,
    /// {name, value}, for this send only
    #[schemars(extend("brief" = true))]
    variables: Option<Vec<Pair>>,
});

impl Args {
    /// If it asks what a gRPC server offers, the names of what it wants to see.
    #[cfg(feature = "grpc")]
    fn grpc_question(&self) -> Option<&str> {
        let method = self.method.as_deref().filter(|it| !it.trim().is_empty());
        let is_unsaved = given(self.path.clone()).is_none();
        let url = self.url.as_deref().filter(|_| is_unsaved);
        protocols::grpc_question(method.or(url.and_then(protocols::method_of_scheme))?)
    }

    /// What to send, and whether that leaves out scripts which the saved request has.
    pub(super) fn spec(&self, engine: &GatedEngine) -> Result<(SendSpec, bool), ToolError> {
        let (workspace, view) = (engine.workspace(), View(engine.redactor()));
        let (mut fields, url) = (self.fields(), given(self.url.clone()));
        fields.drop_empty();
        let lender = fields
            .auth_from
            .as_deref()
            .map(|name| workspace.locate(name))
            .transpose()?;
        let path = given(self.path.clone())
            .map(|name| workspace.locate_request(&name))
            .transpose()?;
        let (spec, skips_scripts) = match (path, url) {
            (None, None) => return Err(ToolError::new("give `path` (a saved request) or `url`")),
            (Some(path), None) if fields.is_empty() => (SendSpec::saved(path), false),
            (Some(path), url) => {
                let mut request = Request::clone(&*workspace.request(&path)?);
                request.scripts = Scripts::default();
                if let Some(url) = url {
                    request.url = view.restore_text(&request.url, url.trim())?;
                }
                // The messages of a variation take the place of the saved ones, as its body does.
                if let Some(messages) = fields
                    .messages
                    .take_if(|_| protocols::has_messages(&request))
                {
                    protocols::set_messages(&mut request, messages, Lists::Replace, &view)?;
                }
                fields.apply(&mut request, Lists::Add, workspace, &view)?;
                let skips_scripts = engine.inherited(&path)?.has_scripts;
                let kind = ItemKind::Request(request.kind.protocol());
                (
                    placed(request, Some(&Item::new(path, kind)), workspace)?,
                    skips_scripts,
                )
            }
            (None, Some(url)) => {
                let mut request = fields.blank("", &url);
                fields.apply(&mut request, Lists::Replace, workspace, &view)?;
                (placed(request, lender.as_ref(), workspace)?, false)
            }
        };
        let spec = spec.environment(given(self.environment.clone()).as_deref());
        let variables = self.variables.iter().flatten();
        let spec = variables.fold(spec, |spec, pair| {
            spec.variable(&pair.name, Value::plain(&pair.value))
        });
        Ok((spec, skips_scripts))
    }
}

fn with_log(error: SendError) -> ToolError {
    match &error.logs()[error.logs().len().saturating_sub(LOG_LINES)..] {
        [] => error.into(),
        last => ToolError::new(format!("{error}\nScript log:\n  {}", last.join("\n  "))),
    }
}

/// A line for an unsaved request that was turned away, and carried nothing to sign in with.
pub(crate) fn auth_advice(exchange: &Exchange) -> Option<&'static str> {
    let has_mask = |(_, value): (&str, &str)| echolot_core::masks::has_mask(value);
    let lacks_auth = exchange.path.is_none()
        && exchange.request.auth == Auth::Inherit
        && matches!(exchange.response.status.code(), 401 | 403)
        && !exchange.sent.headers.iter().any(has_mask)
        && !matches!(&exchange.request.kind, echolot_core::workspace::RequestKind::SocketIo(it) if !it.auth.is_empty());
    lacks_auth.then_some(
        "\n[No auth was sent; `auth_from` takes that of a request, a folder or the workspace.]",
    )
}

impl Tool for SendRequest {
    const NAME: &'static str = "send_request";
    const DESCRIPTION: &'static str = "Sends a saved request (path), varied by any other fields, or an unsaved \
        one (url), which has no auth unless given.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let engine = context.engine();
        let (spec, skips_scripts) = args.spec(engine)?;
        #[cfg(feature = "grpc")]
        if let Some(wanted) = args.grpc_question() {
            let wanted = Some(wanted).filter(|it| !it.is_empty());
            let text = engine.describe_grpc(spec, wanted).await?;
            let unsent = if args.fields().has_body() || args.messages.is_some() {
                "Nothing was called, and the message was not sent. "
            } else {
                ""
            };
            return Ok(format!(
                "{}\n[{unsent}To call one, give `method` as package.Service/Method and `body` as JSON. `method` \"GRPC Service/Method, Type\" shows their messages.]",
                text.trim_end()
            )
            .into());
        }
        let exchange = engine.send(spec).await.map_err(with_log)?;
        let mut text = exchange.summary()?;
        if skips_scripts {
            text += "\n[Its scripts did not run, as it was varied by more than `variables`.]";
        }
        text.extend(auth_advice(&exchange));
        Ok(text.into())
    }

    fn is_read_only(&self, args: &Args, engine: &GatedEngine) -> bool {
        args.spec(engine)
            .is_ok_and(|(spec, _)| engine.is_read_only(spec))
    }
}
