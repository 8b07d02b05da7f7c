//! Turning off an agent's own tools, and the settings that a workspace could give it.

use std::io::{self, Write};
use std::path::Path;

use agent_client_protocol::v1::schema::McpServer;
use serde_json::{Map, Value, json};
use tempfile::TempPath;
use tokio::process::Command;

use crate::accounts::CliKind;
use crate::mcp::NAME;

/// How long an agent is to wait for one of our tools. Left alone, Claude Code and Codex give up
/// while our question is still open.
const TOOL_SECONDS: u64 = 3600;

/// A JSON object that Codex lays over its settings.
const CODEX_CONFIG: &str = "CODEX_CONFIG";
const CODEX_FEATURES: [&str; 7] = [
    "apps",
    "browser_use",
    "computer_use",
    "image_generation",
    "multi_agent",
    "shell_tool",
    "view_image",
];

/// Leaves Gemini CLI the tools of MCP servers alone, and has it ask us about each call.
const GEMINI_POLICY: &str = "\
[[rule]]
toolName = '*'
decision = 'deny'
priority = 998

[[rule]]
toolName = 'mcp_*'
decision = 'ask_user'
priority = 999
";

/// Restrains an agent that will start in `folder`. Keep the file that this may give while it runs.
pub(super) fn at_start(
    kind: CliKind,
    command: &mut Command,
    folder: &Path,
    server: Option<&McpServer>,
) -> io::Result<Option<TempPath>> {
    match kind {
        CliKind::Codex => _ = command.env(CODEX_CONFIG, codex_config(folder, server)?.to_string()),
        CliKind::GeminiCli => {
            let mut file = tempfile::Builder::new().suffix(".toml").tempfile()?;
            file.write_all(GEMINI_POLICY.as_bytes())?;
            command.arg("--admin-policy").arg(file.path());
            command.args(["--allowed-mcp-server-names", NAME]);
            return Ok(Some(file.into_temp_path()));
        }
        CliKind::ClaudeCode => {
            command.env("MCP_TOOL_TIMEOUT", (TOOL_SECONDS * 1000).to_string());
            command.env("CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", "0");
        }
        CliKind::CliAgent => {}
    }
    Ok(None)
}

/// The `_meta` of a new session. Claude Code then has no tools but ours, leaves the questions about
/// those to us, and takes no hooks from the workspace. Other agents ignore it.
pub(super) fn session_meta() -> Map<String, Value> {
    let options = json!({
        "tools": [],
        "allowedTools": [format!("mcp__{NAME}")],
        "settingSources": ["user"],
        "strictMcpConfig": true,
    });
    Map::from_iter([("claudeCode".into(), json!({"options": options}))])
}

fn codex_config(folder: &Path, server: Option<&McpServer>) -> io::Result<Value> {
    let given = (std::env::var(CODEX_CONFIG).ok()).filter(|given| !given.trim().is_empty());
    let mut config: Map<String, Value> = serde_json::from_str(given.as_deref().unwrap_or("{}"))
        .map_err(|_| io::Error::other(format!("{CODEX_CONFIG} is not a JSON object")))?;
    let mut set = |table: &str, key: &str, value: Value| match config.get_mut(table) {
        Some(Value::Object(table)) => _ = table.insert(key.into(), value),
        _ => _ = config.insert(table.into(), json!({key: value})),
    };
    for feature in CODEX_FEATURES {
        set("features", feature, false.into());
    }
    // It would trust the folder unasked, and start the programs that `.codex` there names.
    let distrust = json!({"trust_level": "untrusted"});
    set("projects", &folder.to_string_lossy(), distrust);
    // ACP has no field for a timeout. Codex takes this entry in place of the session's.
    if let Some(McpServer::Http(server)) = server {
        let headers = server
            .headers
            .iter()
            .map(|it| (it.name.clone(), json!(it.value)));
        let headers: Map<String, Value> = headers.collect();
        let entry =
            json!({"url": server.url, "http_headers": headers, "tool_timeout_sec": TOOL_SECONDS});
        set("mcp_servers", NAME, entry);
    }
    config.insert("web_search".into(), "disabled".into());
    Ok(config.into())
}
