//! `send_request`.

use echolot_core::send::{SendError, SendSpec};
use echolot_core::template::Value;
use echolot_core::tool::{
    Effects, GatedEngine, JsonText, Tool, ToolContext, ToolError, ToolOutput,
};
use echolot_core::workspace::{Pair, Request};
use schemars::JsonSchema;
use serde::Deserialize;

/// How many of the last lines that a script logged go along with its failure.
const LOG_LINES: usize = 5;

pub(crate) struct SendRequest;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// A saved request's path or name
    path: Option<String>,
    url: Option<String>,
    method: Option<String>,
    #[serde(default)]
    headers: Vec<Pair>,
    body: Option<JsonText>,
    environment: Option<String>,
    /// For this send only
    #[serde(default)]
    variables: Vec<Pair>,
}

impl Args {
    fn spec(&self, engine: &GatedEngine) -> Result<SendSpec, ToolError> {
        // Models often fill every field, with empty text where they mean none.
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let (method, body) = (
            given(&self.method),
            self.body.as_ref().map(|body| body.0.clone()),
        );
        let body = body.filter(|body| !body.is_empty());
        let spec = match (given(&self.path), given(&self.url)) {
            (Some(path), None) if method.is_none() && body.is_none() && self.headers.is_empty() => {
                SendSpec::saved(engine.workspace().locate_request(&path)?)
            }
            (None, Some(url)) => SendSpec::unsaved(Request::adhoc(
                method.as_deref(),
                &url,
                self.headers.clone(),
                body,
            )),
            (None, None) => return Err(ToolError::new("give `path` (a saved request) or `url`")),
            (Some(_), _) => {
                return Err(ToolError::new(
                    "`path` sends a saved request as it is, and takes no `url`, `method`, `headers` or `body`; \
                     vary it with `variables`, or send a `url` without `path`",
                ));
            }
        };
        let spec = spec.environment(given(&self.environment).as_deref());
        Ok((self.variables.iter()).fold(spec, |spec, pair| {
            spec.variable(&pair.name, Value::plain(&pair.value))
        }))
    }
}

fn with_log(error: SendError) -> ToolError {
    match &error.logs()[error.logs().len().saturating_sub(LOG_LINES)..] {
        [] => error.into(),
        last => ToolError::new(format!("{error}\nScript log:\n  {}", last.join("\n  "))),
    }
}

impl Tool for SendRequest {
    const NAME: &'static str = "send_request";
    const DESCRIPTION: &'static str = "Send a saved request (path), with its auth, checks and captures, or an \
        unsaved one (url, method, headers, body; {{variables}} work). Returns a summary and a handle.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let engine = context.engine();
        let sent = engine.send(args.spec(engine)?).await;
        Ok(sent.map_err(with_log)?.summary()?.into())
    }

    fn is_read_only(&self, args: &Args, engine: &GatedEngine) -> bool {
        args.spec(engine)
            .is_ok_and(|spec| engine.is_read_only(spec))
    }
}
