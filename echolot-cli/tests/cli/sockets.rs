//! `send` with WebSocket and Socket.IO servers, and with HTTP bodies that are streams.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use futures_util::stream::{self, StreamExt};

use crate::support::{
    Frame, Pty, Reply, Sandbox, Server, SocketServer, TOKEN, closed_address, secret, variable,
};

#[test]
fn each_line_of_the_input_is_a_message_and_each_message_a_line() {
    let server = SocketServer::start(|peer| {
        peer.send(vec![0, 255]);
        while peer.read().is_some_and(|frame| peer.send(frame)) {}
    });
    let arguments = [
        "send",
        &server.url("/"),
        "-d",
        "first",
        "--count",
        "4",
        "--var",
        "n=7",
    ];
    let output = Sandbox::new().run_with_input(&arguments, "\u{feff}two\r\n\n{\"n\": {{n}}}");
    let output = output.exits(0);
    assert_eq!(
        (&*output.stdout, &*output.stderr),
        ("AP8=\nfirst\ntwo\n{\"n\": 7}\n", "")
    );
}

#[test]
fn more_messages_than_the_buffers_hold_come_back_in_order() {
    let (server, sandbox) = (SocketServer::echo(), Sandbox::new());
    let lines: String = (0..20_000).map(|n| format!("{n:0500}\n")).collect();
    sandbox.write("input", &lines);
    let mut command = sandbox.command(&["send", &server.url("/"), "--count", "20000"]);
    let input = std::fs::File::open(sandbox.root().join("input")).unwrap();
    let output = command.stdin(input).output().unwrap();
    assert!(output.status.success() && output.stdout == lines.as_bytes());
}

#[test]
fn a_terminal_holds_a_conversation_until_ctrl_c() {
    let server = SocketServer::start(|peer| {
        while let Some(frame) = peer.read() {
            peer.send(format!("\x1b[2Jgot {frame}"));
        }
    });
    let sandbox = Sandbox::new();
    let mut terminal = Pty::start(&sandbox.command(&["send", &server.url("/")]), 120, 24);
    terminal
        .wait_for("Connected.")
        .press("{{nope}}\r")
        .wait_for("not sent");
    terminal
        .press("hello\r")
        .wait_for("got hello")
        .press("\x03");
    assert_eq!(terminal.exit_code(), 0);
    assert!(terminal.text().contains("1 sent, 1 received"));
    assert!(!terminal.written().contains("\x1b[2J"));
}

#[test]
fn a_saved_request_has_auth_cookies_captures_and_a_masked_history() {
    let login = Server::start(|_| Reply::new(200, "").header("set-cookie", "sid=abc"));
    let server = SocketServer::start(|peer| {
        let header = |name| {
            peer.request
                .headers()
                .get(name)
                .map(|it| it.to_str().unwrap().to_owned())
        };
        let seen = ["authorization", "cookie", "sec-websocket-protocol"].map(header);
        peer.send(serde_json::json!({ "id": 41, "seen": seen }).to_string());
        peer.read();
        TOKEN
            .as_bytes()
            .chunks(5)
            .for_each(|piece| _ = peer.send(piece.to_vec()));
        peer.close(1000, "");
    });
    let mut sandbox = Sandbox::new();
    sandbox.env("ECHOLOT_SECRET_TOKEN", TOKEN);
    let auth = "[auth]\ntype = 'bearer'\ntoken = '{{token}}'\n";
    sandbox.manifest(&[&variable("ws", &server.url("")), &secret("token"), auth].join("\n"));
    sandbox.request("a-login", "GET", &login.url("/"), "");
    sandbox.request("c-after", "GET", &login.url("/after/{{id}}"), "");
    let file = r#"echolot = 1
url = "{{ws}}/feed"
subprotocols = ["v2", "v1"]
messages = [{ text = "AP8=", binary = true }, { text = "off", enabled = false }]
captures = [{ variable = "id", from = "message", path = "$.id", scope = "workspace" }]
assertions = [{ target = "message", path = "$.seen", check = "equals", expected = '["Bearer {{token}}", "sid=abc", "v2, v1"]' }]
"#;
    sandbox.write("requests/b-feed.ws.toml", file);
    sandbox.run(&["validate"]).exits(0);
    sandbox
        .run(&["run", "--reporter", "json", "--out", "run.json"])
        .exits(0);
    assert_eq!(login.last().target, "/after/41");
    assert_eq!(server.heard(), [Frame::from(vec![0, 255])]);

    sandbox
        .run(&["send", "b-feed", "--remove-check", "message"])
        .exits(0);
    let listed = sandbox.run(&["history"]).exits(0).stdout;
    let line = listed.lines().find(|it| it.contains("ws://")).unwrap();
    let id = line.split(' ').find(|it| it.starts_with('h')).unwrap();
    let shown = sandbox.run(&["history", "show", id]).exits(0).stdout;
    // The report has the response of a request that fails.
    let failing = "target = 'message-count'\ncheck = 'equals'\nexpected = '0'";
    let start = &file[..file.find("assertions").unwrap()];
    sandbox.write(
        "requests/b-feed.ws.toml",
        format!("{start}[[assertions]]\n{failing}"),
    );
    sandbox
        .run(&["run", "--reporter", "html", "--out", "run.html"])
        .exits(1);
    for kept in [shown, sandbox.read("run.html").replace("&quot;", "\"")] {
        let pieces = kept.matches(r#""binary":true,"text":"••••••(token)""#);
        assert_eq!(pieces.count(), 4, "{kept}");
    }
}

#[test]
fn imported_requests_are_sent_with_their_messages() {
    let (server, sandbox) = (SocketServer::echo(), Sandbox::new());
    let url = server.url("/");
    let insomnia = serde_json::json!({"_type": "export", "__export_format": 4, "resources": [
        {"_id": "wrk_1", "_type": "workspace", "name": "Four"},
        {"_id": "ws-req_1", "_type": "websocket_request", "parentId": "wrk_1", "name": "Feed", "url": url},
        {"_id": "ws-payload_1", "_type": "websocket_payload", "parentId": "ws-req_1", "value": "from four"},
    ]});
    let five = r#"type: collection.insomnia.rest/5.0
name: Five
collection:
  - name: Chat
    url: http://chat.test
    meta: {id: socketio-req_1}
    settings: {path: /io}
    body: {eventName: say, ack: true, args: [{value: '{"a": 1}'}, {value: hi, mode: text/plain}]}
"#;
    let bruno = format!(
        "meta {{\n  name: Talk\n  type: ws\n}}\n\nws {{\n  url: {url}\n  body: ws\n}}\n\nbody:ws {{\n  name: first\n  type: text\n  content: '''\n    from bruno\n  '''\n}}\n"
    );
    sandbox
        .manifest("")
        .write("4.json", insomnia.to_string())
        .write("5.yaml", five);
    sandbox.write(
        "bru/bruno.json",
        r#"{"version": "1", "name": "Bru", "type": "collection"}"#,
    );
    sandbox.write("bru/talk.bru", bruno);
    for source in ["4.json", "5.yaml", "bru"] {
        sandbox.run(&["import", source]).exits(0);
    }
    for (path, text) in [("four/feed", "from four\n"), ("bru/talk", "from bruno\n")] {
        assert_eq!(
            sandbox.run(&["send", path, "--count", "1"]).exits(0).stdout,
            text
        );
    }
    let shown = sandbox.run(&["item", "show", "five/chat"]).exits(0).stdout;
    assert!(
        shown.contains("path: /io") && shown.contains(r#"say? [{"a": 1}, "hi"]"#),
        "{shown}"
    );
}

#[test]
fn a_typed_request_is_saved_as_a_websocket_file() {
    let (server, sandbox) = (SocketServer::echo(), Sandbox::new());
    sandbox.manifest("");
    let url = server.url("/");
    let arguments = [
        "send",
        &url,
        "op=ping",
        "--subprotocol",
        "v1",
        "--stop-when",
        "$.op=ping",
    ];
    sandbox
        .run(&[&arguments[..], &["--save", "Ping"]].concat())
        .exits(0);
    let file = sandbox.read("requests/ping.ws.toml");
    assert!(
        file.contains("subprotocols = [\"v1\"]") && file.contains("[[messages]]"),
        "{file}"
    );
    assert_eq!(
        sandbox.run(&["send", "ping", "-j", "$.op"]).exits(0).stdout,
        "ping\n"
    );
}

#[test]
fn a_refusal_is_a_status_and_a_bad_close_a_failure() {
    let http = Server::start(|seen| match seen.path() {
        "/closed" => Reply::new(401, "sign in first"),
        _ => Reply::new(200, "a page"),
    });
    let (sandbox, url) = (Sandbox::new(), |path| http.url(path).replace("http", "ws"));
    assert_eq!(
        sandbox.run(&["send", &url("/closed")]).exits(22).stdout,
        "sign in first"
    );
    sandbox
        .run(&["send", &url("/closed"), "--check", "close equals 401"])
        .exits(0);
    let said = sandbox.run(&["send", &url("/")]).exits(1).stderr;
    assert!(
        said.contains("200 in place of a WebSocket upgrade"),
        "{said}"
    );

    let server = SocketServer::start(|peer| peer.close(1008, "not for you"));
    let said = sandbox.run(&["send", &server.url("/")]).exits(1).stderr;
    assert!(
        said.contains("the server closed the connection (1008 not for you)"),
        "{said}"
    );

    let down = format!("ws://{}", closed_address());
    assert!(
        sandbox
            .run(&["send", &down])
            .exits(1)
            .stderr
            .contains("ws://127.0.0.1")
    );
}

#[test]
fn socket_io_lines_are_events() {
    let server = SocketServer::start(|peer| {
        peer.send(r#"0{"pingInterval":25000,"pingTimeout":20000}"#);
        _ = peer.read().is_some() && peer.send(r#"40/desk,{"sid":"b"}"#);
        (0..3).for_each(|_| _ = peer.read());
        _ = peer.send(r#"43/desk,1[true]"#) && peer.send(r#"42/desk,5["ask",1,2]"#);
        _ = peer.send("41/desk,") && peer.read().is_some();
    });
    let url = server.url("/desk").replace("ws", "http");
    let arguments = ["send", &url, "--socketio", "--auth", r#"{"a":1}"#];
    let input = "say? {\"t\":1}\n\"two words\" [1,2]\nack 4 [\"yes\"]\n";
    let output = Sandbox::new().run_with_input(&arguments, input).exits(0);
    assert_eq!(output.stdout, "ack 1 [true]\nask?5 [1,2]\n");
    let heard = [
        r#"40/desk,{"a":1}"#,
        r#"42/desk,1["say",{"t":1}]"#,
        r#"42/desk,["two words",1,2]"#,
        r#"43/desk,4["yes"]"#,
    ];
    assert_eq!(server.heard()[..4], heard.map(Frame::from));
}

/// A server whose body, of the media type in the query, stays open after `start`.
fn staying_open(start: &'static str) -> Server {
    Server::start(move |seen| {
        let first = stream::iter([Ok::<_, std::io::Error>(start)]);
        let body = axum::body::Body::from_stream(first.chain(stream::pending()));
        Reply::new(200, body).header("content-type", seen.target.split_once('?').unwrap().1)
    })
}

#[test]
fn a_streamed_body_is_printed_while_it_is_open() {
    for (kind, start) in [
        ("application/json", "{\"n\":1}\n"),
        ("application/x-ndjson", "1\n"),
        ("text/event-stream", "data: 1\n"),
        ("text/plain", "a line of a log\n"),
    ] {
        let (server, sandbox) = (staying_open(start), Sandbox::new());
        let mut command =
            sandbox.command(&["send", &server.url(&format!("/?{kind}")), "--listen", "0"]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(line, start);
    }
}

#[test]
fn a_stream_of_lines_has_stop_conditions_and_message_checks() {
    let (server, sandbox) = (
        staying_open("{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n"),
        Sandbox::new(),
    );
    let url = server.url("/?application/json");
    let send = |more: &[&str]| sandbox.run(&[&["send", &url], more].concat());
    let checked = send(&["--count", "2", "--check", "message $.n equals 2"]);
    assert_eq!(checked.exits(0).stdout, "{\"n\":1}\n{\"n\":2}\n");
    assert_eq!(
        send(&["--count", "2", "-j", "$.n"]).exits(0).stdout,
        "1\n2\n"
    );
    send(&["--count", "2", "--check", "message $.n equals 3"]).exits(1);
    let cut = send(&["--listen", "1"]).exits(0);
    assert!(cut.stdout.lines().count() == 3 && cut.stderr.contains("still open after 1 s"));
}

#[test]
fn text_that_outlasts_the_timeout_is_kept_and_fails() {
    let (server, sandbox) = (staying_open("id,name\n1,a\n"), Sandbox::new());
    let output = sandbox
        .run(&["send", &server.url("/?text/csv"), "--timeout", "2"])
        .exits(1);
    assert_eq!(output.stdout, "id,name\n1,a\n");
    assert!(
        output.stderr.contains("no complete response within 2 s"),
        "{}",
        output.stderr
    );
}
