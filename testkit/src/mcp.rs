//! Hand-written MCP servers: a shell script, and answers for a loopback server.

use serde_json::{Value, json};

use crate::{Reply, Scratch, Seen};

impl Scratch {
    /// Saves the stdio server `shelf`, which needs `sh`. It appends what it reads to the file
    /// `calls`, and its process id to `pids`. Moods: crash, noisy, flood, pings, hang, orphan
    /// (fails and leaves a child), fragile (exits on the probe), shy (ignores the probe).
    pub fn mcp_program(&self, mood: &str, more: &str) -> &Self {
        let server = format!(
            "echolot = 1\nname = \"Shelf\"\ntransport = \"stdio\"\ncommand = \"sh\"\narguments = [\"server.sh\", \"{mood}\"]\n{more}\n"
        );
        self.write("server.sh", include_str!("mcp.sh"))
            .write("mcp-servers/shelf.toml", server)
    }

    /// Whether a process of that server is alive. One that only waits to be reaped is not.
    pub fn mcp_program_runs(&self) -> bool {
        let pids = self
            .read("pids")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(",");
        let states = std::process::Command::new("ps")
            .args(["-o", "stat=", "-p", &pids])
            .output();
        String::from_utf8_lossy(&states.unwrap().stdout)
            .lines()
            .any(|state| !state.trim().starts_with('Z'))
    }

    /// Saves the HTTP server `shelf`.
    pub fn mcp_url(&self, url: &str, more: &str) -> &Self {
        let server = format!(
            "echolot = 1\nname = \"Shelf\"\ntransport = \"http\"\nurl = \"{url}\"\n{more}\n"
        );
        self.write("mcp-servers/shelf.toml", server)
    }

    /// Saves a call to `shelf`.
    pub fn mcp_request(&self, slug: &str, more: &str) -> &Self {
        let request = format!("echolot = 1\nname = \"{slug}\"\nserver = \"shelf\"\n{more}\n");
        self.write(format!("requests/{slug}.mcp.toml"), request)
    }
}

/// The answer of a Streamable HTTP server with the tools `look` (read-only) and `change`, which
/// give back their arguments. A `modern` one speaks 2026-07-28, with a bad `cacheScope`; the other
/// has a session and answers in event streams.
pub fn mcp_reply(seen: &Seen, modern: bool) -> Reply {
    let message: Value = serde_json::from_slice(&seen.body).unwrap_or_default();
    let method = message["method"].as_str().unwrap_or_default();
    let result = match method {
        "server/discover" if modern => {
            json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "cacheScope": "weekly"})
        }
        "initialize" if !modern => {
            json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "web"}})
        }
        _ if !modern && seen.header("mcp-session-id") != Some("s1") => {
            return Reply::new(400, "no session");
        }
        "tools/list" => json!({"cacheScope": "weekly", "tools": [
            {"name": "look", "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": {"town": {"type": "string", "x-mcp-header": "Town"}}}},
            {"name": "change"},
        ]}),
        "tools/call" => json!({"content": [], "structuredContent": message["params"]["arguments"]}),
        _ => return Reply::new(202, ""),
    };
    let answer = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
    match modern {
        true => Reply::json(200, answer),
        false => Reply::new(
            200,
            format!("id: 1\ndata:\n\nevent: message\ndata: {answer}\n\n"),
        )
        .header("content-type", "text/event-stream")
        .header("mcp-session-id", "s1"),
    }
}
