//! `create_request` and `update_request`.

use echolot_core::check;
use echolot_core::items::{set_body, set_method};
use echolot_core::secret::is_credential_name;
use echolot_core::tool::{Effects, JsonText, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{
    Assertion, Capture, CaptureSource, Destination, GraphQl, Item, ItemKind, Pair, Request,
    RequestKind,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tools::saved::{AuthAgain, AuthArgs, View};

pub(super) struct CreateRequest;
pub(super) struct UpdateRequest;

/// Declares a struct with the fields that both tools take. Flattening would not do: it reads a
/// body through a buffer that loses the digits of its numbers.
macro_rules! arguments {
    ($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* } $(, auth: #[$auth:meta])?) => {
        #[derive(Deserialize, JsonSchema)]
        pub(super) struct $name {
            $($(#[$meta])* $field: $type,)*
            folder: Option<String>,
            method: Option<String>,
            headers: Option<Vec<Pair>>,
            body: Option<JsonText>,
            graphql: Option<String>,
            $(#[$auth])?
            auth: Option<AuthArgs>,
            checks: Option<Vec<Assertion>>,
            captures: Option<Vec<Capture>>,
            docs: Option<String>,
        }

        impl $name {
            fn apply_to(self, request: &mut Request, view: &View<'_>) -> Result<(), ToolError> {
                if let Some(mut headers) = self.headers {
                    view.restore_headers(&request.headers, &mut headers)?;
                    replace(&mut request.headers, headers, |header| header.enabled);
                }
                if let Some(auth) = self.auth {
                    request.auth = auth.replace(&request.auth, view)?;
                }
                if let Some(docs) = self.docs {
                    request.docs = view.restore_text(&request.docs, &docs)?;
                }
                set_content(request, self.method, self.graphql, self.body, view)?;
                self.checks.map_or(Ok(()), |checks| set_checks(request, checks, view))?;
                self.captures.map_or(Ok(()), |captures| set_captures(request, captures))
            }
        }
    };
}

arguments!(CreateArgs {
    name: String,
    url: String,
});

arguments!(UpdateArgs {
    path: String,
    name: Option<String>,
    url: Option<String>,
}, auth: #[schemars(with = "Option<AuthAgain>")]);

impl Tool for CreateRequest {
    const NAME: &str = "create_request";
    const DESCRIPTION: &str = "Saves a new request, making its folder if needed. Write credentials as \
        {{variables}}. With a `graphql` query, `body` is its variables. A check's or capture's `path` \
        is a JSONPath; a header check takes `name`.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = CreateArgs;

    async fn call(&self, args: CreateArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut draft = context.workspace().draft();
        let folder = draft.make_folders(args.folder.as_deref().unwrap_or_default())?;
        let has_body = args.body.as_ref().is_some_and(|body| !body.0.is_empty());
        let mut request = Request::http(
            args.name.trim(),
            if has_body { "POST" } else { "GET" },
            args.url.trim(),
        );
        args.apply_to(&mut request, &View(context.engine().redactor()))?;
        let path = draft.create_request(&folder, &request)?;
        context
            .engine()
            .apply(draft.finish(format!("Create the request {path}"))?)
            .await?;
        Ok(format!("Created {path}.").into())
    }
}

impl Tool for UpdateRequest {
    const NAME: &str = "update_request";
    const DESCRIPTION: &str =
        "Changes only the fields given. A list replaces the old one, so repeat entries to keep.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = UpdateArgs;

    async fn call(
        &self,
        mut args: UpdateArgs,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let view = View(context.engine().redactor());
        let old = context.workspace().locate_request(&args.path)?;
        let mut draft = context.workspace().draft();
        let mut request = draft.request(&old)?;
        let to = Destination {
            folder: args
                .folder
                .take()
                .map(|names| draft.make_folders(&names))
                .transpose()?,
            name: args.name.take(),
            position: None,
        };
        if let Some(url) = args.url.take() {
            request.url = view.restore_text(&request.url, url.trim())?;
        }
        args.apply_to(&mut request, &view)?;
        draft.save_request(&old, &request)?;
        let item = Item {
            path: old.clone(),
            kind: ItemKind::Request(request.kind.protocol()),
        };
        let path = if to == Destination::default() {
            old.clone()
        } else {
            draft.move_item(&item, &to)?
        };

        let changes = draft.finish(format!("Change the request {old}"))?;
        if changes.is_empty() {
            return Ok(format!("{path} is like that already; nothing changed.").into());
        }
        context.engine().apply(changes).await?;
        Ok(if path == old {
            format!("Updated {path}.").into()
        } else {
            format!("Updated {old}; its path is now {path}.").into()
        })
    }
}

/// A model cannot write entries that are switched off, so they outlive a new list.
fn replace<T: PartialEq>(saved: &mut Vec<T>, given: Vec<T>, is_enabled: impl Fn(&T) -> bool) {
    if !saved.iter().filter(|entry| is_enabled(entry)).eq(&given) {
        let disabled = std::mem::replace(saved, given).into_iter();
        saved.extend(disabled.filter(|entry| !is_enabled(entry)));
    }
}

fn set_content(
    request: &mut Request,
    method: Option<String>,
    query: Option<String>,
    body: Option<JsonText>,
    view: &View<'_>,
) -> Result<(), ToolError> {
    let query = query.filter(|query| !query.trim().is_empty());
    if query.is_some() && matches!(request.kind, RequestKind::Http(_)) {
        request.kind = RequestKind::GraphQl(GraphQl::default());
    }
    match (&mut request.kind, query) {
        (_, None) => {}
        (RequestKind::GraphQl(graphql), Some(query)) => {
            graphql.query = view.restore_text(&graphql.query, &query)?;
        }
        (kind, Some(_)) => {
            let protocol = kind.protocol();
            return Err(ToolError::new(format!(
                "a {protocol} request has no query; leave it out"
            )));
        }
    }
    if let Some(method) = method.filter(|method| !method.trim().is_empty()) {
        set_method(request, &method)?;
    }
    if let Some(JsonText(given)) = body {
        let text = match request.body_text().filter(|_| !given.is_empty()) {
            Some(saved) => view.restore_text(saved, &given)?,
            None => given,
        };
        set_body(request, text)?;
    }
    Ok(())
}

fn set_checks(
    request: &mut Request,
    checks: Vec<Assertion>,
    view: &View<'_>,
) -> Result<(), ToolError> {
    let checks = view.restore(&request.assertions, checks)?;
    for (index, assertion) in checks
        .iter()
        .enumerate()
        .filter(|(_, it)| !request.assertions.contains(it))
    {
        check::validate(assertion)
            .map_err(|error| ToolError::new(format!("checks[{index}]: {error}")))?;
    }
    replace(&mut request.assertions, checks, |assertion| {
        assertion.enabled
    });
    Ok(())
}

fn set_captures(request: &mut Request, mut captures: Vec<Capture>) -> Result<(), ToolError> {
    for (index, capture) in captures.iter_mut().enumerate() {
        let wrong = |problem: &dyn std::fmt::Display| {
            ToolError::new(format!("captures[{index}]: {problem}"))
        };
        if capture.variable.trim().is_empty() || capture.variable.contains(['{', '}']) {
            return Err(wrong(&"`variable` is a name without braces"));
        }
        match capture.from {
            from @ CaptureSource::Unknown(_) if !request.captures.contains(capture) => {
                from.known().map_err(|problem| wrong(&problem))?;
            }
            CaptureSource::Unknown(_) => {}
            CaptureSource::Status | CaptureSource::Body => {}
            from if capture.path.is_empty() => {
                return Err(wrong(&format_args!("a capture from `{from}` needs `path`")));
            }
            CaptureSource::Json => drop(
                echolot_core::body::JsonPath::parse(&capture.path)
                    .map_err(|error| wrong(&error))?,
            ),
            _ => {}
        }
        if !request.captures.contains(capture) {
            let was_secret = request
                .captures
                .iter()
                .any(|old| old.secret && old.variable == capture.variable);
            capture.secret |= was_secret || is_credential_name(&capture.variable);
        }
    }
    replace(&mut request.captures, captures, |capture| capture.enabled);
    Ok(())
}
