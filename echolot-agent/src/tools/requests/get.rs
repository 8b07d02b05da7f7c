//! `get_request`.

use std::collections::HashSet;
use std::fmt::Write;

use echolot_core::send::Inherited;
use echolot_core::template::variables_in;
use echolot_core::tool::{Effects, GatedEngine, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{
    Auth, GraphQlTransport, ItemPath, McpTarget, Request, RequestBody, RequestKind, Settings,
    Variable, WorkspaceError, WorkspaceReader,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::page;
use crate::tools::responses::Responses;
use crate::tools::saved::View;

const PAGE_BYTES: usize = 8 * 1024;
const FIRST_DOCS_BYTES: usize = 600;

pub(super) struct GetRequest;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Its path or name; / is the workspace
    path: String,
    /// Bytes to skip
    offset: Option<usize>,
}

impl Tool for GetRequest {
    const NAME: &str = "get_request";
    const DESCRIPTION: &str = "Shows a request or folder, with auth, variables and last response.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (engine, workspace) = (context.engine(), context.workspace());
        let view = View(engine.redactor());
        let path = match workspace.locate_request(&args.path) {
            Ok(path) => path,
            Err(error @ WorkspaceError::Ambiguous { .. }) => return Err(error.into()),
            Err(error) => {
                let folder = workspace.locate_folder(&args.path).map_err(|_| error)?;
                return Ok(folder_text(workspace, &folder, &view)?.into());
            }
        };
        let (request, inherited) = (workspace.request(&path)?, engine.inherited(&path)?);

        let head = format!(
            "{path} \"{}\"\n{}",
            request.name,
            definition(&request, &inherited, &view)?
        );
        let content = view.text(&content(&request)?);
        let variables = variables(&format!("{head}{content}"), &inherited, engine)?;
        let main = view.text(format!("{head}{variables}{content}").trim_end());
        let docs = Some(request.docs.trim()).filter(|docs| !docs.is_empty());
        let whole = main.clone()
            + &docs
                .map(|it| format!("\ndocs: {}", view.text(it)))
                .unwrap_or_default();

        // Docs can be long, and seldom matter.
        let offset = args.offset.unwrap_or(0);
        let room = if offset == 0 {
            PAGE_BYTES.min(main.len() + FIRST_DOCS_BYTES)
        } else {
            PAGE_BYTES
        };
        let mut page = page(&whole, offset, room);
        if offset == 0
            && let Some(last) = Responses::of(context).last(&path)?
        {
            page = format!("{}\n\n{last}", page.trim_end());
        }
        Ok(page.trim_end().into())
    }
}

/// All but the body.
fn definition(
    request: &Request,
    inherited: &Inherited,
    view: &View<'_>,
) -> Result<String, ToolError> {
    // As `method` takes it.
    let method = match &request.kind {
        RequestKind::Grpc(call) => call.method(),
        RequestKind::GraphQl(it) if it.transport == GraphQlTransport::WebSocket => "WS".into(),
        _ => request.label(),
    };
    let mut text = format!("{method} {}\n", view.text(&request.url));
    for header in request.headers.iter().filter(|header| header.enabled) {
        writeln!(text, "{}: {}", header.name, view.header(header))?;
    }
    let disabled = request.headers.iter().filter(|header| !header.enabled);
    let disabled = disabled
        .chain(&request.disabled_params)
        .chain(&request.disabled_form_fields);
    let disabled: Vec<_> = disabled.map(|pair| pair.name.as_str()).collect();
    if !disabled.is_empty() {
        writeln!(text, "switched off: {}", disabled.join(", "))?;
    }
    match (&request.auth, &inherited.auth) {
        (Auth::Inherit, Auth::None) => {}
        (Auth::Inherit, auth) => writeln!(text, "auth (inherited): {}", view.auth(auth)?)?,
        (auth, _) => writeln!(text, "auth: {}", view.auth(auth)?)?,
    }
    if let Some(sign_in) = &inherited.sign_in {
        writeln!(
            text,
            "{sign_in} is sent first if what it captures is missing, and again after a 401"
        )?;
    }
    if !request.assertions.is_empty() {
        writeln!(text, "checks: {}", view.json(&request.assertions)?)?;
    }
    if !request.captures.is_empty() {
        writeln!(
            text,
            "captures: {}",
            serde_json::to_string(&request.captures)?
        )?;
    }
    if request.settings != Settings::default() {
        writeln!(
            text,
            "settings: {}",
            serde_json::to_string(&request.settings)?
        )?;
    }
    if let Some(operation) = &request.spec_operation {
        writeln!(text, "spec operation: {operation}")?;
    }
    if inherited.has_scripts {
        text += "The user's scripts run with it.\n";
    }
    Ok(text)
}

fn content(request: &Request) -> Result<String, ToolError> {
    Ok(match &request.kind {
        RequestKind::Http(http) => match &http.body {
            None => String::new(),
            Some(RequestBody::Text { syntax, text }) => format!("body ({syntax}):\n{text}"),
            Some(RequestBody::File { path }) => format!("body: the file {path}"),
            Some(RequestBody::Multipart(parts)) => {
                let mut text = "body (multipart):\n".to_owned();
                for part in parts.iter().filter(|part| part.enabled) {
                    let file = part.file.as_ref().map(|file| format!("@{file}"));
                    let field =
                        serde_json::json!({ &part.name: file.as_ref().unwrap_or(&part.value) });
                    writeln!(text, "{field}")?;
                }
                text
            }
            Some(_) => "body: of a kind that cannot be shown".to_owned(),
        },
        RequestKind::GraphQl(it) => {
            let params = Some(&it.connection_params).filter(|it| !it.is_empty());
            let keys = [
                ("connection-params", params),
                ("operation", it.operation.as_ref()),
                ("schema", it.schema.as_ref()),
            ];
            let keys = keys.map(|(key, value)| value.map(|it| format!("{key}: {it}\n")));
            format!(
                "{}graphql:\n{}\nbody (its variables):\n{}",
                String::from_iter(keys.into_iter().flatten()),
                it.query.trim_end(),
                it.variables
            )
        }
        RequestKind::Mcp(call) => {
            let (what, name) = match &call.target {
                McpTarget::Tool(name) => ("tool", name),
                McpTarget::Resource(name) => ("resource", name),
                McpTarget::Prompt(name) => ("prompt", name),
                McpTarget::Method(name) => ("method", name),
                _ => return Ok(format!("MCP server {}", call.server)),
            };
            format!(
                "MCP server {}, {what} {name}\nbody (its arguments):\n{}",
                call.server, call.arguments
            )
        }
        RequestKind::Grpc(call) => format!(
            "gRPC, described by {}\nbody (its message):\n{}",
            call.proto.as_deref().unwrap_or("reflection"),
            call.message
        ),
        kind => kind.socket_lines().join("\n"),
    })
}

/// The variables that `text` uses, also through other variables, with their values and levels.
fn variables(text: &str, inherited: &Inherited, engine: &GatedEngine) -> Result<String, ToolError> {
    let (view, held) = (View(engine.redactor()), engine.captured());
    let environment = engine
        .environment()?
        .map(|environment| environment.slug.clone());
    let mut names = variables_in(text);
    let mut seen: HashSet<_> = names.iter().copied().collect();
    let (mut lines, mut next) = (String::new(), 0);
    while let Some(&name) = names.get(next) {
        next += 1;
        let declared = inherited
            .variables
            .iter()
            .find(|(_, variable)| variable.name == name);
        let captured = held.iter().find(|it| {
            it.variable == name && (it.environment.is_none() || it.environment == environment)
        });
        if let Some((level, variable)) = declared {
            writeln!(lines, "  {} [{level}]", view.variable(variable))?;
            names.extend(
                variables_in(&variable.value)
                    .into_iter()
                    .filter(|name| seen.insert(name)),
            );
        }
        match captured {
            Some(it) => {
                let mut variable = Variable::new(name, &it.value);
                variable.secret = it.secret;
                writeln!(
                    lines,
                    "  {} [captured in this session]",
                    view.variable(&variable)
                )?;
            }
            None if declared.is_none() && inherited.sign_in.is_some() => {
                writeln!(lines, "  {name} has no value yet")?;
            }
            None if declared.is_none() => writeln!(lines, "  {name} is not defined")?,
            None => {}
        }
    }
    Ok(match lines.as_str() {
        "" => lines,
        _ => format!(
            "variables (environment: {}):\n{lines}",
            environment.as_deref().unwrap_or("none")
        ),
    })
}

/// A folder's auth, variables and docs; for the top folder, the workspace's too.
fn folder_text(
    workspace: &WorkspaceReader,
    path: &ItemPath,
    view: &View<'_>,
) -> Result<String, ToolError> {
    let describe = |auth: &Auth, variables: &[Variable]| -> Result<String, ToolError> {
        let auth = (*auth != Auth::Inherit)
            .then(|| view.auth(auth))
            .transpose()?;
        let lines = auth.map(|auth| format!("auth: {auth}")).into_iter();
        let lines = lines.chain(variables.iter().map(|variable| view.variable(variable)));
        Ok(lines.map(|line| format!("\n{line}")).collect())
    };
    let folder = workspace.folder(path)?;
    let mut own = describe(&folder.auth, &folder.variables)?;
    if folder.auth == Auth::Inherit && !path.is_root() {
        own += "\nIt has no auth of its own.";
    }
    if let Some(spec) = &folder.spec {
        write!(own, "\nfollows {spec}")?;
    }
    if !folder.scripts.is_empty() {
        own += "\nThe user's scripts run with its requests.";
    }
    if !folder.docs.is_empty() {
        write!(own, "\ndocs: {}", view.text(folder.docs.trim()))?;
    }
    if !path.is_root() {
        return Ok(format!("{path}/ \"{}\"{own}", folder.name));
    }
    let manifest = workspace.manifest()?;
    let shared = describe(&manifest.auth, &manifest.variables)?;
    let top = if own.is_empty() {
        ""
    } else {
        "\n\ntop folder /"
    };
    Ok(format!("workspace \"{}\"{shared}{top}{own}", manifest.name))
}
