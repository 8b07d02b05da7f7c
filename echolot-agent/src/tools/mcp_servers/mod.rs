//! The `mcp-servers` toolset.

use std::fmt::Write;

use echolot_core::mcp::{self, Entry, Inventory};
use echolot_core::send::SendSpec;
use echolot_core::tool::{AnyTool, Effects, JsonText, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{
    McpCall, McpServer, McpTarget, McpTransport, Pair, Request, WorkspaceError, WorkspaceReader,
    near_matches,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::saved::View;
use crate::text::{clip, first_line};

pub(super) fn tools() -> Vec<AnyTool> {
    vec![ListMcp.into(), CallMcp.into(), SaveMcpServer.into()]
}

/// Models often fill every field, with empty text where they mean none.
fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

struct ListMcp;

#[derive(Deserialize, JsonSchema)]
struct ListArgs {
    /// Lists its tools, resources and prompts
    server: Option<String>,
    /// Shows its schemas
    tool: Option<String>,
}

impl Tool for ListMcp {
    const NAME: &str = "list_mcp";
    const DESCRIPTION: &str = "Lists the MCP servers, or what one offers.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = ListArgs;

    async fn call(&self, args: ListArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (engine, workspace) = (context.engine(), context.workspace());
        let Some(server) = given(args.server) else {
            return Ok(servers(workspace, &View(engine.redactor()))?.into());
        };
        let inventory = engine.inspect_mcp(&*workspace.mcp_server(&server)?).await?;
        let Some(name) = given(args.tool) else {
            let brief = |text: &str| {
                clip(first_line(&engine.redactor().redact_result(text)), 120).into_owned()
            };
            return Ok(overview(&inventory, brief).into());
        };
        match inventory.tools.iter().find(|tool| tool.name == name) {
            Some(tool) => ToolOutput::json(tool),
            None => {
                let near = near_matches(&name, inventory.tools.iter().map(|tool| &*tool.name));
                let fix = near
                    .first()
                    .map_or("leave `tool` out to list them".into(), |it| {
                        format!("did you mean `{it}`?")
                    });
                Err(ToolError::new(format!(
                    "{server} has no tool `{name}`; {fix}"
                )))
            }
        }
    }
}

fn servers(workspace: &WorkspaceReader, view: &View<'_>) -> Result<String, ToolError> {
    let mut lines = Vec::new();
    for slug in workspace.mcp_server_slugs()? {
        lines.push(match workspace.mcp_server(&slug) {
            Ok(server) => format!("{slug}: {}", definition(&server, view)?),
            Err(error) => format!("{slug}: {error}"),
        });
    }
    if lines.is_empty() {
        return Ok("No MCP servers; save_mcp_server adds one.".to_owned());
    }
    Ok(lines.join("\n"))
}

/// How a server is reached, masked.
fn definition(server: &McpServer, view: &View<'_>) -> Result<String, ToolError> {
    let shown: McpServer = serde_json::from_str(&view.json(server)?)?;
    let mut text = match shown.transport {
        McpTransport::Stdio => format!("{} {}", shown.command, shown.arguments.join(" ")),
        _ => shown.url,
    };
    for header in server.headers.iter().filter(|it| it.enabled) {
        write!(text, "\n  header {}: {}", header.name, view.header(header))?;
    }
    for variable in shown.environment.iter().filter(|it| it.enabled) {
        write!(text, "\n  env {}={}", variable.name, variable.value)?;
    }
    Ok(text)
}

/// Sets the `given` entries, and keeps the others. An empty value removes one.
fn merge(saved: &mut Vec<Pair>, given: Vec<Pair>, is_same_name: fn(&str, &str) -> bool) {
    for pair in given {
        let is_named = |old: &Pair| old.enabled && is_same_name(&old.name, &pair.name);
        match saved.iter().position(is_named) {
            _ if pair.value.is_empty() => saved.retain(|old| !is_named(old)),
            Some(at) => saved[at] = pair,
            None => saved.push(pair),
        }
    }
}

fn overview(inventory: &Inventory, brief: impl Fn(&str) -> String) -> String {
    let Inventory {
        name,
        version,
        protocol,
        ..
    } = inventory;
    let mut text = format!("{name} {version}, protocol {protocol}");
    for fault in &inventory.faults {
        _ = write!(text, "\nFault: {fault}");
    }
    for tool in &inventory.tools {
        let mark = if tool.read_only { " read-only" } else { "" };
        _ = write!(
            text,
            "\ntool {}({}){mark}: {}",
            tool.name,
            parameters(tool),
            brief(&tool.description)
        );
    }
    for Entry {
        name,
        arguments,
        description,
        ..
    } in &inventory.prompts
    {
        _ = write!(
            text,
            "\nprompt {name}({}): {}",
            arguments.join(", "),
            brief(description)
        );
    }
    for Entry {
        name, description, ..
    } in &inventory.resources
    {
        _ = write!(text, "\nresource {name}: {}", brief(description));
    }
    text
}

/// The parameters' names, with `?` after the optional ones.
fn parameters(tool: &mcp::Tool) -> String {
    let schema = &tool.input_schema;
    let is_required = |name: &str| {
        schema["required"]
            .as_array()
            .is_some_and(|all| all.iter().any(|it| it == name))
    };
    let names = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|all| all.keys());
    let names = names.map(|name| {
        if is_required(name) {
            name.clone()
        } else {
            format!("{name}?")
        }
    });
    names.collect::<Vec<_>>().join(", ")
}

struct CallMcp;

#[derive(Deserialize, JsonSchema)]
struct CallArgs {
    /// Its name
    server: String,
    /// A name
    tool: Option<String>,
    /// A URI
    resource: Option<String>,
    /// A name
    prompt: Option<String>,
    /// JSON
    arguments: Option<JsonText>,
    /// Default active
    environment: Option<String>,
    /// Folder/Name: saves it as a request instead
    save_as: Option<String>,
}

impl Tool for CallMcp {
    const NAME: &str = "call_mcp";
    const DESCRIPTION: &str = "Calls one tool, resource (URI) or prompt of an MCP server.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = CallArgs;

    async fn call(&self, args: CallArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (engine, workspace) = (context.engine(), context.workspace());
        let server = workspace.mcp_server(&args.server)?;
        let target = McpTarget::one_of(args.tool, args.resource, args.prompt)
            .ok_or("give exactly one of `tool`, `resource` and `prompt`")?;
        let arguments = args.arguments.map(|json| json.0).unwrap_or_default();
        let call = McpCall::new(&server.slug, target, arguments);
        let Some(place) = given(args.save_as) else {
            let spec = SendSpec::unsaved(Request::mcp("", call));
            let exchange = engine
                .send(spec.environment(given(args.environment).as_deref()))
                .await?;
            return Ok(exchange.summary()?.into());
        };
        let (folder, name) = place.rsplit_once('/').unwrap_or(("", &place));
        let mut draft = workspace.draft();
        let folder = draft.make_folders(folder)?;
        let path = draft.create_request(&folder, &Request::mcp(name.trim(), call))?;
        engine
            .apply(draft.finish(format!("Create the request {path}"))?)
            .await?;
        Ok(format!("Created {path}; nothing was called. update_request adds checks.").into())
    }
}

struct SaveMcpServer;

#[derive(Deserialize, JsonSchema)]
struct SaveArgs {
    /// New or existing
    name: String,
    /// For HTTP
    url: Option<String>,
    /// {name, value}, with url
    #[schemars(extend("brief" = true))]
    headers: Option<Vec<Pair>>,
    /// Program and arguments
    command: Option<Vec<String>>,
    /// {name, value}, with command
    #[schemars(extend("brief" = true))]
    env: Option<Vec<Pair>>,
}

impl Tool for SaveMcpServer {
    const NAME: &str = "save_mcp_server";
    const DESCRIPTION: &str = "Adds or changes an MCP server: a `url` or a `command`. Other headers and env stay; an empty value removes one.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = SaveArgs;

    async fn call(&self, args: SaveArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (mut draft, view) = (
            context.workspace().draft(),
            View(context.engine().redactor()),
        );
        let mut server = match context.workspace().mcp_server(&args.name) {
            Err(WorkspaceError::NotFound { .. }) => McpServer::new(args.name),
            found => McpServer::clone(&*found?),
        };
        match (
            given(args.url),
            args.command.as_deref().and_then(<[String]>::split_first),
        ) {
            (Some(url), None) => {
                (server.transport, server.url) =
                    (McpTransport::Http, view.restore_text(&server.url, &url)?);
            }
            (None, Some((program, arguments))) => {
                (server.transport, server.url) = (McpTransport::Stdio, String::new());
                (server.command, server.arguments) = (
                    program.clone(),
                    view.restore(&server.arguments, arguments.to_vec())?,
                );
            }
            (None, None) if !server.slug.is_empty() => {}
            _ => return Err(ToolError::new("give either `url` or `command`")),
        }
        let mut headers = args.headers.unwrap_or_default();
        view.restore_headers(&server.headers, &mut headers)?;
        merge(&mut server.headers, headers, str::eq_ignore_ascii_case);
        let environment = view.restore(&server.environment, args.env.unwrap_or_default())?;
        merge(&mut server.environment, environment, |a, b| a == b);
        let slug = draft.save_mcp_server(&server)?;
        context
            .engine()
            .apply(draft.finish(format!("Save the MCP server {slug}"))?)
            .await?;
        Ok(format!("Saved the MCP server `{slug}`; list_mcp connects to it.").into())
    }
}
