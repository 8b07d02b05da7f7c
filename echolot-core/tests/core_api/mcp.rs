//! Calls to MCP servers, against hand-written servers on real pipes and sockets.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use echolot_core::secret::Secrets;
use echolot_core::send::{Engine, EngineBuilder, SendSpec};
use echolot_core::workspace::{McpCall, McpTarget, Request, Workspace};
use echolot_testkit::{Reply, Scratch, Server, closed_address, mcp_reply, secret};
use serde_json::{Value, json};

const TOKEN: &str = "tok-4f9a1c77e2b0";
const BEARER: &str = "[[headers]]\nname = 'Authorization'\nvalue = 'Bearer {{token}}'";

fn builder(scratch: &Scratch) -> EngineBuilder {
    scratch.manifest(&secret("token"));
    Engine::builder(Workspace::open(scratch.root()).unwrap())
        .secrets(Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN", TOKEN)]))
}

fn tool(name: &str, arguments: &str) -> SendSpec {
    let call = McpCall::new("shelf", McpTarget::Tool(name.into()), arguments);
    SendSpec::unsaved(Request::mcp("", call))
}

async fn body(engine: &Engine, spec: SendSpec) -> String {
    engine
        .send(spec)
        .await
        .unwrap()
        .response
        .body
        .text()
        .unwrap()
        .to_string()
}

async fn error(engine: &Engine, spec: SendSpec) -> String {
    engine.send(spec).await.unwrap_err().to_string()
}

fn web(server: &Server, path: &str) -> (Scratch, Engine) {
    let scratch = Scratch::new();
    scratch.mcp_url(&server.url(path), BEARER);
    let engine = builder(&scratch).build().unwrap();
    (scratch, engine)
}

#[tokio::test]
async fn a_handshake_server_keeps_its_session_until_we_leave() {
    let server = Server::start(|seen| mcp_reply(seen, false));
    let (_scratch, engine) = web(&server, "/mcp");
    for _ in 0..2 {
        assert!(
            body(&engine, tool("look", r#"{"a": 1}"#))
                .await
                .contains(r#""structuredContent":{"a":1}"#)
        );
    }
    engine.close_mcp().await;
    let seen = server.seen();
    let methods = seen.iter().map(|seen| {
        let message: Value = serde_json::from_slice(&seen.body).unwrap_or_default();
        message["method"]
            .as_str()
            .unwrap_or(&seen.method)
            .to_owned()
    });
    assert_eq!(
        methods.collect::<Vec<_>>(),
        [
            "server/discover",
            "initialize",
            "notifications/initialized",
            "tools/call",
            "tools/call",
            "DELETE"
        ]
    );
    assert_eq!(seen[3].header("mcp-protocol-version"), Some("2025-11-25"));
    assert_eq!(seen[5].header("mcp-session-id"), Some("s1"));
    assert!(
        seen.iter()
            .all(|it| it.header("authorization") == Some(&format!("Bearer {TOKEN}")))
    );
}

#[tokio::test]
async fn a_stateless_server_with_a_bad_cache_scope_yields_tools_and_gets_its_headers() {
    let server = Server::start(|seen| mcp_reply(seen, true));
    let (_scratch, engine) = web(&server, "/mcp");
    let inventory = engine
        .inspect_mcp(&engine.workspace().mcp_server("shelf").unwrap())
        .await
        .unwrap();
    assert_eq!(
        (&*inventory.protocol, inventory.tools.len()),
        ("2026-07-28", 2)
    );
    body(
        &engine,
        tool("look", r#"{"town": "Köln", "id": 12345678901234567890123}"#),
    )
    .await;
    let seen = server.last();
    let headers = [
        "mcp-protocol-version",
        "mcp-method",
        "mcp-name",
        "mcp-param-town",
    ]
    .map(|it| seen.header(it).unwrap());
    assert_eq!(
        headers,
        ["2026-07-28", "tools/call", "look", "=?base64?S8O2bG4=?="]
    );
    assert!(seen.text().contains("12345678901234567890123"));
    assert!(
        seen.text()
            .contains(r#""io.modelcontextprotocol/protocolVersion":"2026-07-28""#)
    );
}

#[tokio::test]
async fn a_server_that_knows_only_http_and_sse_is_found_out() {
    let (events, stream) = tokio::sync::mpsc::unbounded_channel::<String>();
    let stream = Mutex::new(Some(stream));
    let server = Server::start(move |seen| match (&*seen.method, seen.path()) {
        ("GET", _) => {
            events
                .send("event: endpoint\ndata: /post?session=1\n\n".into())
                .unwrap();
            let mut stream = stream.lock().unwrap().take().unwrap();
            let chunks = futures_util::stream::poll_fn(move |cx| {
                stream.poll_recv(cx).map(|it| it.map(Ok::<_, String>))
            });
            Reply::new(200, axum::body::Body::from_stream(chunks))
                .header("content-type", "text/event-stream")
        }
        (_, "/post") => {
            let message: Value = serde_json::from_slice(&seen.body).unwrap();
            let result = json!({"protocolVersion": "2024-11-05", "to": message["method"]});
            events
                .send(format!(
                    "data: {}\n\n",
                    json!({"jsonrpc": "2.0", "id": message["id"], "result": result})
                ))
                .unwrap();
            Reply::new(202, "Accepted")
        }
        _ => Reply::new(405, ""),
    });
    let (_scratch, engine) = web(&server, "/events");
    assert!(
        body(&engine, tool("look", ""))
            .await
            .contains(r#""to":"tools/call""#)
    );
}

#[tokio::test]
async fn only_an_absent_or_repeated_cursor_ends_a_list() {
    // By the cursor that is sent: the tool on that page, and the next cursor.
    for (pages, tools, is_whole) in [
        (
            json!({"null": ["a", ""], "\"\"": ["b", 0], "0": ["c", null]}),
            "abc",
            true,
        ),
        (
            json!({"null": ["a", "x"], "\"x\"": ["b", ""], "\"\"": ["a", "x"]}),
            "ab",
            true,
        ),
        (json!({"null": ["a", ""]}), "a", true),
        (json!({"null": ["a", "gone"]}), "", false),
    ] {
        let server = Server::start(move |seen| {
            let message: Value = serde_json::from_slice(&seen.body).unwrap_or_default();
            let mut answer = json!({"jsonrpc": "2.0", "id": message["id"]});
            match pages.get(message["params"]["cursor"].to_string()) {
                _ if message["method"] != "tools/list" => return mcp_reply(seen, true),
                Some(page) => {
                    answer["result"] = json!({"tools": [{"name": page[0]}], "nextCursor": page[1]})
                }
                None => answer["error"] = json!({"code": -32602, "message": "no such cursor"}),
            }
            Reply::json(200, answer)
        });
        let (_scratch, engine) = web(&server, "/mcp");
        let shelf = engine.workspace().mcp_server("shelf").unwrap();
        let inventory = engine.inspect_mcp(&shelf).await.unwrap();
        let names: String = inventory.tools.iter().map(|tool| &*tool.name).collect();
        assert_eq!((&*names, inventory.faults.is_empty()), (tools, is_whole));
    }
}

#[tokio::test]
async fn redirects_stay_within_the_origin() {
    let other = Server::start(|seen| mcp_reply(seen, true));
    let elsewhere = other.url("/mcp");
    let server = Server::start(move |seen| match seen.path() {
        "/mcp" => Reply::redirect(307, "/mcp/"),
        "/away" => Reply::redirect(307, &elsewhere),
        _ => mcp_reply(seen, true),
    });
    let (scratch, engine) = web(&server, "/mcp");
    body(&engine, tool("look", "")).await;
    scratch.mcp_url(&server.url("/away"), BEARER);
    assert!(
        error(&engine, tool("look", ""))
            .await
            .contains("points to another origin")
    );
    assert_eq!(other.seen(), []);
}

#[tokio::test]
async fn an_ended_session_is_replaced_by_the_next_call() {
    let forget = AtomicBool::new(true);
    let server = Server::start(move |seen| {
        if seen.text().contains("tools/call") && forget.swap(false, Relaxed) {
            Reply::new(404, "")
        } else {
            mcp_reply(seen, false)
        }
    });
    let (_scratch, engine) = web(&server, "/mcp");
    assert!(
        error(&engine, tool("look", ""))
            .await
            .contains("session seems to have ended")
    );
    body(&engine, tool("look", "")).await;
}

#[tokio::test]
async fn what_is_no_usable_server_is_named() {
    let server = Server::start(|seen| match seen.path() {
        "/locked" => {
            Reply::new(401, "").header("www-authenticate", "Bearer resource_metadata=\"/meta\"")
        }
        "/page" => Reply::new(200, "<html>Welcome</html>"),
        _ => Reply::new(500, "oops"),
    });
    let scratch = Scratch::new();
    let engine = builder(&scratch).build().unwrap();
    for (url, arguments, expected) in [
        (server.url("/locked"), "", "a person must sign in first"),
        (
            server.url("/page"),
            "",
            "200 OK <html>Welcome</html>, which is no MCP message",
        ),
        (
            server.url("/broken"),
            "",
            "MCP server shelf: it answered HTTP 500 Internal Server Error oops",
        ),
        (closed_address(), "", "is the server running?"),
        (String::new(), "", "so it needs `url`"),
        (
            server.url("/page"),
            "[1]",
            "`arguments` must be a JSON object",
        ),
    ] {
        scratch.mcp_url(&url, "");
        let error = error(&engine, tool("look", arguments)).await;
        assert!(error.contains(expected), "{error}");
    }
}

#[cfg(unix)]
mod programs {
    use std::time::Duration;

    use echolot_core::run::{Run, requests_in};
    use echolot_core::send::NetworkOptions;

    use echolot_testkit::check;

    use super::*;

    const KEY: &str = "[[environment]]\nname = 'KEY'\nvalue = '{{token}}'";

    fn program(mood: &str, timeout: f64) -> (Scratch, Engine) {
        let (scratch, mut options) = (Scratch::new(), NetworkOptions::default());
        scratch.mcp_program(mood, KEY);
        options.timeout = timeout;
        let engine = builder(&scratch)
            .commands(true)
            .network(options)
            .build()
            .unwrap();
        (scratch, engine)
    }

    async fn eventually(holds: impl Fn() -> bool) {
        for _ in 0..600 {
            if holds() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("it did not come about");
    }

    #[tokio::test]
    async fn saved_calls_run_with_checks_and_captures_on_one_process() {
        let (scratch, engine) = program("plain", 60.0);
        let capture =
            "[[captures]]\nvariable = 'total'\nfrom = 'json'\npath = '$.structuredContent.total'\n";
        let schema = check("mcp-output-schema", "matches-schema", "");
        let (no_error, any_error) = (
            check("mcp-error", "not-exists", ""),
            check("mcp-error", "equals", "true"),
        );
        scratch
            .mcp_request("a", &format!("tool = 'count'\n{no_error}{schema}{capture}"))
            .mcp_request("b", &format!("tool = 'shelf.burn'\narguments = \"{{\\n\\\"id\\\": {{{{total}}}}}}\"\n{any_error}{schema}"))
            .mcp_request("c", &format!("method = 'odd'\n{any_error}{}", check("mcp-error", "is-one-of", "false, tool")))
            .mcp_request("d", "tool = 'shelf.burn'")
            .mcp_request("e", "resource = 'shelf://1'");
        let mut lines = Vec::new();
        let run = Run::new(&engine, requests_in(engine.workspace(), &[""]).unwrap());
        let report = |step: echolot_core::run::Step| {
            let exchange = step.outcome.unwrap();
            let (sent, response) = (&exchange.sent, &exchange.response);
            lines.push(format!(
                "{} {} → {} {}, passed: {}",
                sent.method,
                sent.url,
                response.status.code(),
                response.reason(),
                step.passed
            ));
            lines.extend(exchange.checks.iter().map(|check| format!("  {check}")));
        };
        run.start(report).await.unwrap();
        insta::assert_snapshot!(lines.join("\n"));
        assert!(
            scratch
                .read("calls")
                .contains(r#"{ "id": 12345678901234567890123}"#)
        );
        assert_eq!(scratch.read("pids").lines().count(), 1);
    }

    #[tokio::test]
    async fn a_server_that_refuses_ignores_or_dies_of_the_probe_yields_every_page_of_tools() {
        for (mood, timeout) in [
            ("plain", 60.0),
            ("shy", 4.5),
            ("fragile", 60.0),
            ("noisy", 60.0),
        ] {
            let (_scratch, engine) = program(mood, timeout);
            let found = engine
                .inspect_mcp(&engine.workspace().mcp_server("Shelf").unwrap())
                .await
                .unwrap();
            let names: Vec<_> = found.tools.iter().map(|tool| &*tool.name).collect();
            assert_eq!(
                (&*found.protocol, &*names),
                ("2025-06-18", &["count", "shelf.burn"][..]),
                "{mood}"
            );
            assert_eq!(
                found.faults.concat().contains("Listening on stdio"),
                mood == "noisy"
            );
        }
    }

    #[tokio::test]
    async fn a_crash_or_a_flood_is_explained_without_secrets() {
        let (_scratch, engine) = program("crash", 60.0);
        assert_eq!(
            error(&engine, tool("count", "")).await,
            "MCP server shelf: the program ended (exit status: 3)\nits log ends:\nno database, key ••••••(token)"
        );
        let (_scratch, engine) = program("flood", 60.0);
        assert!(
            error(&engine, tool("count", ""))
                .await
                .contains("10000 lines and no message")
        );
        let (_scratch, engine) = program("plain", 60.0);
        assert!(
            error(&engine, tool("die", ""))
                .await
                .ends_with("out of memory")
        );
        body(&engine, tool("count", "")).await;
    }

    #[tokio::test]
    async fn a_hung_server_times_out_and_ends_with_its_children() {
        let (scratch, engine) = program("hang", 1.0);
        let error = error(&engine, tool("count", "")).await;
        assert!(
            error.contains("no answer to the start of the protocol within 1 s"),
            "{error}"
        );
        eventually(|| !scratch.mcp_program_runs()).await;
    }

    #[tokio::test]
    async fn a_stopped_call_is_cancelled_and_the_program_ends_with_the_engine() {
        let (scratch, engine) = program("plain", 60.0);
        let logged = |text: &str| scratch.exists("calls") && scratch.read("calls").contains(text);
        tokio::select! {
            _ = engine.send(tool("stall", "")) => panic!("it was answered"),
            () = eventually(|| logged("stall")) => {}
        }
        eventually(|| logged("notifications/cancelled")).await;
        assert!(scratch.mcp_program_runs());
        drop(engine);
        eventually(|| !scratch.mcp_program_runs()).await;
    }

    #[tokio::test]
    async fn nothing_starts_without_consent() {
        let scratch = Scratch::new();
        scratch.mcp_program("plain", "");
        let error = error(&builder(&scratch).build().unwrap(), tool("count", "")).await;
        assert!(
            error.contains("`sh server.sh plain` is not trusted"),
            "{error}"
        );
        assert!(!scratch.exists("pids"));
    }
}
