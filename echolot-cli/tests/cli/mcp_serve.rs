//! `echolot mcp serve` and `setup`, with the protocol written out by hand.

mod asking;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Server, TOKEN, shop};

const HANDSHAKE: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";

fn message(version: &str, client: &str, method: &str, mut params: Value) -> Value {
    let client = json!({"name": client, "version": "1"});
    if method == "initialize" {
        params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});
    } else if version == STATELESS {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": client,
        });
    }
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// Whether the call succeeded, and its text.
#[track_caller]
fn outcome(reply: &Value) -> (bool, String) {
    let text = reply["result"]["content"][0]["text"].as_str();
    let text = text.unwrap_or_else(|| panic!("{reply}"));
    (reply["result"]["isError"] != true, text.into())
}

struct Serving {
    child: Child,
    output: BufReader<ChildStdout>,
    version: &'static str,
}

impl Serving {
    fn start(sandbox: &Sandbox, version: &'static str, flags: &[&str]) -> Self {
        let mut command = sandbox.command(&["mcp", "serve"]);
        command.args(flags).stdin(Stdio::piped());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self {
            child,
            output,
            version,
        }
    }

    fn stdio(sandbox: &Sandbox, version: &'static str, flags: &[&str]) -> Self {
        let mut serving = Self::start(sandbox, version, flags);
        if version == STATELESS {
            let found = serving.ask("server/discover", json!({}));
            assert!(
                found["result"]["supportedVersions"]
                    .to_string()
                    .contains(version)
            );
        } else {
            let reply = serving.ask("initialize", json!({}));
            assert_eq!(reply["result"]["protocolVersion"], version);
            serving.write(INITIALIZED);
        }
        serving
    }

    fn write(&mut self, line: impl std::fmt::Display) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    /// The next message that answers a request.
    fn reply(&mut self) -> Value {
        loop {
            let reply: Value = serde_json::from_str(&self.line()).unwrap();
            if !reply["id"].is_null() {
                return reply;
            }
        }
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.write(message(self.version, "desk", method, params));
        self.reply()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> (bool, String) {
        outcome(&self.ask("tools/call", json!({"name": tool, "arguments": arguments})))
    }

    fn tools(&mut self) -> Vec<Value> {
        let listed = self.ask("tools/list", json!({}));
        listed["result"]["tools"].as_array().unwrap().clone()
    }

    fn close(mut self) {
        drop(self.child.stdin.take());
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn every_revision_lists_and_calls_masked_and_under_the_client_s_name() {
    for version in [
        "2024-11-05",
        "2025-03-26",
        "2025-06-18",
        HANDSHAKE,
        STATELESS,
    ] {
        let server = Server::echo();
        let sandbox = shop(&server);
        let mut client = Serving::stdio(&sandbox, version, &[]);
        let tools = client.tools();
        assert!(tools.iter().any(|tool| tool["name"] == "send_request"));
        assert!(tools.iter().all(|tool| tool["name"] != "delete_item"));

        let (is_done, text) = client.call("send_request", json!({"path": "ping"}));
        assert!(
            is_done && text.contains("(token)") && !text.contains(TOKEN),
            "{text}"
        );
        assert!(format!("{:?}", server.last()).contains(TOKEN));
        assert!(client.call("read_response", json!({"handle": "r1"})).0);
        client.close();
        let history = sandbox.run(&["history", "list"]).exits(0).stdout;
        assert!(history.contains("desk over MCP"), "{version}: {history}");
    }
}

#[test]
fn tools_say_what_they_may_do() {
    let sandbox = Sandbox::new();
    let tools = Serving::stdio(&sandbox, HANDSHAKE, &["--toolsets", "all"]).tools();
    for (name, hints) in [
        ("list_requests", [true, false, false]),
        ("send_request", [false, true, true]),
        ("create_request", [false, false, false]),
        ("delete_item", [false, true, false]),
    ] {
        let tool = tools.iter().find(|tool| tool["name"] == name).unwrap();
        let keys = ["readOnlyHint", "destructiveHint", "openWorldHint"];
        assert_eq!(
            keys.map(|key| tool["annotations"][key] == true),
            hints,
            "{name}"
        );
    }
}

#[test]
fn what_would_ask_is_refused_with_the_way_to_allow_it() {
    let server = Server::echo();
    let sandbox = shop(&server);
    sandbox.environment("live", "protected = true");
    let order = json!({"path": "order"});
    let (is_done, text) =
        Serving::stdio(&sandbox, HANDSHAKE, &[]).call("send_request", order.clone());
    assert!(!is_done && text.contains("--policy permissive"), "{text}");

    let mut client = Serving::stdio(&sandbox, STATELESS, &["--policy", "permissive"]);
    let (is_done, text) = client.call(
        "send_request",
        json!({"path": "ping", "environment": "live"}),
    );
    assert!(!is_done && text.contains("protected"), "{text}");
    assert!(server.seen().is_empty());
    assert!(client.call("send_request", order).0);
}

#[test]
fn a_permitted_flow_is_served_and_calls_another_server() {
    let shelf = Server::start(|seen| echolot_testkit::mcp_reply(seen, true));
    let sandbox = Sandbox::new();
    sandbox.mcp_url(&shelf.url("/mcp"), "");
    sandbox.mcp_request(
        "look",
        "tool = 'look'\narguments = '{\"town\": \"{{town}}\"}'",
    );
    let flow = json!({"name": "Find", "inputs": [{"name": "town", "type": "text"}], "blocks": [
        {"id": "look", "kind": "request", "from": ["start"], "settings": {"request": "look"}},
        {"id": "pick", "kind": "select", "from": ["look"], "settings": {"fields": [{"name": "at", "path": "body.structuredContent.town"}]}},
        {"id": "out", "kind": "output", "from": ["pick"]},
    ]});
    sandbox
        .run(&[
            "tool",
            "save_flow",
            &flow.to_string(),
            "--policy",
            "permissive",
        ])
        .exits(0);
    let own = sandbox.run(&["flow", "run", "find", "--input", "town=Ulm"]);
    assert_eq!(own.exits(0).stdout, "\"Ulm\"\n");

    let mut client = Serving::stdio(&sandbox, HANDSHAKE, &[]);
    let is_listed =
        |client: &mut Serving| client.tools().iter().any(|it| it["name"] == "flow_find");
    assert!(!is_listed(&mut client));
    sandbox.run(&["flow", "permit", "find"]).exits(0);
    assert!(is_listed(&mut client));
    assert_eq!(
        client.call("flow_find", json!({"town": "Köln"})),
        (true, "\"Köln\"".into())
    );
    sandbox.mcp_url(&shelf.url("/other"), "");
    assert!(!is_listed(&mut client));

    client.close();
    let history = sandbox.run(&["history", "list"]).exits(0).stdout;
    assert!(history.contains("desk over MCP"), "{history}");
}

#[test]
fn numbers_in_a_call_keep_their_digits() {
    const BODY: &str =
        r#"{"id":7300000000000000123,"long":123456789012345678901234567890,"price":2.50}"#;
    let server = Server::echo();
    let sandbox = shop(&server);
    let mut client = Serving::stdio(&sandbox, HANDSHAKE, &["--policy", "permissive"]);
    let arguments = json!({"url": server.url("/orders"), "method": "POST", "body": "BODY"});
    let params = json!({"name": "send_request", "arguments": arguments});
    let call = message(HANDSHAKE, "desk", "tools/call", params).to_string();
    client.write(call.replace("\"BODY\"", BODY) + "\r");
    assert!(outcome(&client.reply()).0);
    assert_eq!(server.last().text(), BODY);
}

#[test]
fn mistakes_get_an_answer_and_the_server_goes_on() {
    let server = Server::echo();
    let sandbox = shop(&server);
    let mut client = Serving::stdio(&sandbox, HANDSHAKE, &[]);
    client.write("hello?\n\n{\"jsonrpc\":");
    let unknown = client.ask("tools/call", json!({"name": "send_requests"}));
    assert_eq!(unknown["error"]["code"], -32602);
    assert!(
        unknown.to_string().contains("did you mean send_request"),
        "{unknown}"
    );
    let (is_done, text) = client.call("send_request", json!({"pth": "ping"}));
    assert!(!is_done && text.contains("path"), "{text}");
    let bare = client.ask("prompts/get", json!({"name": "write_tests"}));
    assert_eq!(
        bare["error"]["message"],
        "`write_tests` needs the argument `path`"
    );
    client.close();
}

#[test]
fn prompts_take_a_path_that_can_be_completed() {
    let server = Server::echo();
    let sandbox = shop(&server);
    let mut client = Serving::stdio(&sandbox, STATELESS, &[]);
    let listed = client.ask("prompts/list", json!({}));
    for (place, name) in ["debug_request", "write_tests"].into_iter().enumerate() {
        assert_eq!(listed["result"]["prompts"][place]["name"], name);
        let prompt = client.ask(
            "prompts/get",
            json!({"name": name, "arguments": {"path": "order"}}),
        );
        let text = prompt["result"]["messages"][0]["content"]["text"].as_str();
        assert!(text.unwrap().contains("\"order\""));
    }
    let typed = json!({
        "ref": {"type": "ref/prompt", "name": "write_tests"},
        "argument": {"name": "path", "value": "OR"},
    });
    let found = client.ask("completion/complete", typed);
    assert_eq!(found["result"]["completion"]["values"], json!(["order"]));
}

#[test]
fn a_cancelled_call_stops() {
    let (arrived, waiting) = std::sync::mpsc::channel();
    let server = Server::start(move |_| {
        arrived.send(()).unwrap();
        Reply::new(200, "late").after(std::time::Duration::from_secs(3600))
    });
    let sandbox = shop(&server);
    let mut command = sandbox.command(&["mcp", "serve", "-v"]);
    let pipes = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = pipes.stderr(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let call = json!({"name": "send_request", "arguments": {"path": "ping"}});
    writeln!(input, "{}", message(STATELESS, "desk", "tools/call", call)).unwrap();
    waiting.recv().unwrap();
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    writeln!(input, "{cancel}").unwrap();
    let shown = BufReader::new(child.stderr.take().unwrap()).lines().next();
    assert!(
        shown
            .unwrap()
            .unwrap()
            .ends_with("desk: send_request: Stopped by the client.")
    );
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_server_that_cannot_start_says_why_and_prints_nothing() {
    let mut sandbox = Sandbox::new();
    let expect = |sandbox: &Sandbox, flags: &[&str], code, words: &str| {
        let output = sandbox
            .run(&[&["mcp", "serve"], flags].concat())
            .exits(code);
        assert!(
            output.stdout.is_empty() && output.stderr.contains(words),
            "{output:?}"
        );
    };
    let taken = Server::echo();
    let port = taken.host().rsplit(':').next().unwrap();
    expect(&sandbox, &["--toolsets", "spec"], 64, "no toolset `spec`");
    expect(&sandbox, &["--http", port], 1, "another port");
    sandbox.env("ECHOLOT_MCP_TOKEN", "two words");
    expect(&sandbox, &["--http", "0"], 64, "ECHOLOT_MCP_TOKEN");
    sandbox.manifest("[agents]\nenabled = false");
    expect(&sandbox, &[], 64, "enabled");
}

/// A client of the HTTP transport.
struct Remote {
    url: String,
    version: &'static str,
    name: &'static str,
    headers: Vec<(&'static str, String)>,
}

impl Remote {
    async fn post(&self, message: &Value) -> reqwest::Response {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let mut request = (client.post(&self.url).body(message.to_string()))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", self.version)
            .header("mcp-method", message["method"].as_str().unwrap());
        let name = message["params"]["name"]
            .as_str()
            .map(|name| ("mcp-name", name.into()));
        for (name, value) in self.headers.iter().chain(&name) {
            request = request.header(*name, value);
        }
        request.send().await.unwrap()
    }

    async fn connect(mut self) -> Self {
        if self.version == HANDSHAKE {
            let reply = self
                .post(&message(HANDSHAKE, self.name, "initialize", json!({})))
                .await;
            let id = reply.headers()["mcp-session-id"].to_str().unwrap();
            self.headers.push(("mcp-session-id", id.into()));
            assert_eq!(self.post(&INITIALIZED.parse().unwrap()).await.status(), 202);
        }
        self
    }

    async fn call(&self, tool: &str, arguments: Value) -> (bool, String) {
        let params = json!({"name": tool, "arguments": arguments});
        let reply = self
            .post(&message(self.version, self.name, "tools/call", params))
            .await;
        let text = reply.text().await.unwrap();
        let line = text.lines().find(|line| line.contains("jsonrpc"));
        outcome(
            &line
                .expect(&text)
                .trim_start_matches("data:")
                .parse()
                .unwrap(),
        )
    }
}

/// The server, and a way to make clients that have its token.
fn over_http(
    sandbox: &Sandbox,
    flags: &[&str],
) -> (
    Serving,
    impl Fn(&'static str, &'static str) -> Remote + use<>,
) {
    let mut serving = Serving::start(sandbox, HANDSHAKE, &[&["--http", "0"], flags].concat());
    let (url, header) = (serving.line(), serving.line());
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");
    (serving, move |version, name| Remote {
        url: url.clone(),
        version,
        name,
        headers: vec![("authorization", header.replace("Authorization: ", ""))],
    })
}

#[tokio::test]
async fn http_clients_share_no_handles() {
    let server = Server::echo();
    let sandbox = shop(&server);
    let (_serving, remote) = over_http(&sandbox, &[]);
    for (version, other_name) in [(HANDSHAKE, "desk"), (STATELESS, "laptop")] {
        let first = remote(version, "desk").connect().await;
        let second = remote(version, other_name).connect().await;
        let (is_done, text) = first.call("send_request", json!({"path": "ping"})).await;
        assert!(is_done && !text.contains(TOKEN), "{text}");
        assert!(first.call("read_response", json!({"handle": "r1"})).await.0);
        assert!(
            !second
                .call("read_response", json!({"handle": "r1"}))
                .await
                .0
        );
    }
}

#[tokio::test]
async fn http_needs_the_token_and_a_local_origin() {
    let sandbox = Sandbox::new();
    let (_serving, remote) = over_http(&sandbox, &[]);
    for (has_token, header, value, status) in [
        (false, "x-other", "1", 401),
        (false, "authorization", "Bearer wrong", 401),
        (true, "origin", "https://shop.test", 403),
        (true, "origin", "null", 403),
        (true, "host", "shop.test", 403),
        (true, "origin", "http://localhost:6274", 200),
    ] {
        let mut client = remote(STATELESS, "desk");
        client.headers.retain(|_| has_token);
        client.headers.push((header, value.into()));
        let reply = client
            .post(&message(STATELESS, "desk", "tools/list", json!({})))
            .await;
        assert_eq!(reply.status(), status, "{header}: {value}");
    }
}

#[test]
fn setup_prints_settings_that_start_the_server_from_anywhere() {
    let sandbox = Sandbox::new();
    let setup = |client| {
        sandbox
            .run(&["mcp", "setup", client, "--policy", "readonly"])
            .exits(0)
            .stdout
    };
    for (client, place) in [
        ("claude-desktop", "/mcpServers/echolot-shop"),
        ("cursor", "/mcpServers/echolot-shop"),
        ("vscode", "/servers/echolot-shop"),
        ("mcpb", "/server/mcp_config"),
    ] {
        let settings: Value = setup(client).parse().unwrap();
        let start = settings.pointer(place).unwrap();
        let arguments = start["args"].as_array().unwrap();
        let arguments: Vec<_> = arguments.iter().flat_map(Value::as_str).collect();
        assert!(std::path::Path::new(start["command"].as_str().unwrap()).is_file());
        assert_eq!(arguments[3..], ["--policy", "readonly"]);
        assert_eq!(start["env"]["ECHOLOT_HOME"], json!(sandbox.home()));
        let elsewhere = sandbox
            .command(&arguments)
            .current_dir(std::env::temp_dir())
            .output();
        assert!(elsewhere.unwrap().status.success());
    }
    assert!(setup("claude-code").starts_with("claude mcp add --scope user echolot-shop --env "));
    assert!(setup("codex").starts_with("[mcp_servers.echolot-shop]\ncommand = \""));
    sandbox
        .run(&["mcp", "setup", "cursor", "--env", "nope"])
        .exits(64);
    sandbox
        .run(&["mcp", "setup", "codex", "--name", "a.b"])
        .exits(64);
}

#[tokio::test]
async fn an_embedder_s_tool_is_served_and_masked() {
    use echolot_agent::tool::{Effects, NoArgs, Tool, ToolContext, ToolError, ToolOutput};
    use echolot_agent::{Session, Workspace, mcp};

    struct Customer;

    impl Tool for Customer {
        const NAME: &str = "customer";
        const DESCRIPTION: &str = "Names the customer.";
        const EFFECTS: Effects = Effects::Reads;
        type Args = NoArgs;

        async fn call(&self, _: NoArgs, _: &ToolContext) -> Result<ToolOutput, ToolError> {
            Ok(String::from("It is CUST-17.").into())
        }
    }

    let sandbox = Sandbox::new();
    let workspace = Workspace::open(sandbox.root()).unwrap();
    let make = move || {
        Session::builder(workspace.clone())
            .tool(Customer)
            .hide(r"CUST-\d+")
            .build()
    };
    let server = mcp::Server::new(make).unwrap();
    let listening = server.listen(0, Some("open-up".into())).await.unwrap();
    let client = Remote {
        url: listening.url(),
        version: HANDSHAKE,
        name: "desk",
        headers: vec![("authorization", "bearer open-up".into())],
    };
    let result = client.connect().await.call("customer", json!({})).await;
    assert_eq!(result, (true, "It is [hidden].".into()));
}

#[test]
fn setup_passes_on_variables_and_prints_no_credential() {
    let mut sandbox = Sandbox::new();
    sandbox.env("ECHOLOT_SECRET_TOKEN", TOKEN);
    sandbox.env("HTTPS_PROXY", &format!("http://me:{TOKEN}@proxy.invalid"));
    sandbox.env("no_proxy", "shop.invalid");
    for (client, expected) in [
        ("claude-code", "no_proxy=shop.invalid"),
        (
            "claude-desktop",
            "cannot pass on ECHOLOT_SECRET_TOKEN, HTTPS_PROXY",
        ),
        ("cursor", r#""HTTPS_PROXY": "${env:HTTPS_PROXY}""#),
        (
            "codex",
            r#"env_vars = ["ECHOLOT_SECRET_TOKEN","HTTPS_PROXY","#,
        ),
        ("codex", "tool_timeout_sec = 3600"),
    ] {
        let output = sandbox.run(&["mcp", "setup", client]).exits(0);
        let text = output.stderr + &output.stdout;
        assert!(
            text.contains(expected) && text.contains("shop.invalid"),
            "{text}"
        );
        assert!(!text.contains(TOKEN), "{text}");
    }
}

#[test]
fn a_message_over_the_limit_is_told_why_and_one_under_it_is_read() {
    let sandbox = Sandbox::new();
    let mut client = Serving::stdio(&sandbox, HANDSHAKE, &[]);
    let mut ask = |arguments: String| {
        let params = format!(r#"{{"name":"none","arguments":{{"a":"{arguments}"}}}}"#);
        client.write(format!(
            r#"{{"jsonrpc":"2.0","method":"tools/call","params":{params},"id":7}}"#
        ));
        let reply = client.reply();
        assert_eq!(reply["id"], 7);
        reply["error"]["message"].as_str().unwrap().to_owned()
    };
    assert!(ask("x".repeat(16 << 20)).contains("larger than 16 MiB"));
    assert!(ask(r#"\""#.repeat(5 << 20)).contains("`none`"));
}

#[tokio::test]
async fn abandoned_sessions_make_room_and_a_connected_one_stays() {
    let sandbox = Sandbox::new();
    let (_serving, remote) = over_http(&sandbox, &[]);
    let connect = || remote(HANDSHAKE, "desk").connect();
    let (listening, abandoned) = (connect().await, connect().await);
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let mut stream = client
        .get(&listening.url)
        .header("accept", "text/event-stream");
    for (name, value) in &listening.headers {
        stream = stream.header(*name, value);
    }
    let _stream = stream.send().await.unwrap().error_for_status().unwrap();
    for _ in 0..64 {
        connect().await;
    }
    let ping = message(HANDSHAKE, "desk", "ping", json!({}));
    assert_eq!(abandoned.post(&ping).await.status(), 404);
    assert_eq!(listening.post(&ping).await.status(), 200);
}

#[test]
fn a_flow_s_input_is_served_under_a_name_that_providers_take() {
    let sandbox = Sandbox::new();
    let flow = json!({"name": "Echo", "inputs": [{"name": "größe", "type": "text"}], "blocks": [
        {"id": "out", "kind": "output", "from": ["start"]},
    ]});
    let save = [
        "tool",
        "save_flow",
        &flow.to_string(),
        "--policy",
        "permissive",
    ];
    sandbox.run(&save).exits(0);
    sandbox.run(&["flow", "permit", "echo"]).exits(0);
    let mut client = Serving::stdio(&sandbox, HANDSHAKE, &[]);
    let tools = client.tools();
    let tool = tools.iter().find(|it| it["name"] == "flow_echo").unwrap();
    assert_eq!(
        tool["inputSchema"]["properties"]["gr__e"]["description"],
        "`größe`."
    );
    let (is_done, text) = client.call("flow_echo", json!({"gr__e": "XL"}));
    assert!(is_done && text.contains("XL"), "{text}");
}
