//! The bytes on a connection: spelling, sloppy answers, proxies and connections that are kept.

use std::io::{BufRead, BufReader, Read, Write, copy};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::thread::spawn;

use crate::support::{Reply, Sandbox, Server, closed_address, secret, variable};

const OK: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

/// Serves the first `count` connections in turn. Gives its host, and what `serve` made of each.
fn listen(
    count: usize,
    serve: impl Fn(TcpStream) -> String + Send + 'static,
) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (host, (log, seen)) = (listener.local_addr().unwrap().to_string(), channel());
    spawn(move || {
        for socket in listener.incoming().take(count) {
            log.send(serve(socket.unwrap())).ok();
        }
    });
    (host, seen)
}

fn head(socket: &TcpStream) -> String {
    let lines = BufReader::with_capacity(1, socket).lines();
    let lines = lines.map_while(Result::ok).take_while(|it| !it.is_empty());
    lines.collect::<Vec<_>>().join("\n")
}

fn answering(bytes: Vec<u8>) -> (String, Receiver<String>) {
    listen(1, move |mut socket| {
        let head = head(&socket);
        socket.write_all(&bytes).unwrap();
        head
    })
}

fn relay(mut client: TcpStream, host: &str) {
    let mut server = TcpStream::connect(host).unwrap();
    let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    spawn(move || copy(&mut from, &mut to));
    spawn(move || copy(&mut server, &mut client));
}

#[test]
fn the_head_is_sent_as_it_is_written() {
    let (host, seen) = answering(OK.into());
    let more = "[[headers]]\nname = 'SOAPAction'\nvalue = 'a'\n[[headers]]\nname = 'soapaction'\nvalue = 'b'\n\
        [settings]\npath-as-is = true\nencode-url = false\nomit-headers = ['user-agent', 'Accept-Encoding']";
    let sandbox = Sandbox::new();
    let url = format!("http://{host}/a/../b?city='Ulm'&q=<\"x y\">");
    sandbox.request("one", "GET", &url, more);
    sandbox.run(&["send", "one"]).exits(0);
    assert_eq!(
        seen.recv().unwrap(),
        format!(
            "GET /a/../b?city='Ulm'&q=<\"x%20y\"> HTTP/1.1\nHost: {host}\nSOAPAction: a\nsoapaction: b\nAccept: */*"
        )
    );
}

#[test]
fn a_large_body_follows_a_corrected_head_whole() {
    let (api, sandbox) = (Server::start(|_| Reply::new(200, "")), Sandbox::new());
    let body = format!("\"{}\"", "0123456789".repeat(300_000));
    let header = "[[headers]]\nname = 'x-lower'\nvalue = '1'";
    sandbox.json_request("one", "POST", &api.url("/a/../b?c='d'"), &body, header);
    sandbox.run(&["send", "one"]).exits(0);
    assert_eq!(api.last().target, "/b?c='d'");
    assert!(api.last().text() == body);
}

#[test]
fn answers_that_curl_reads_are_read() {
    let stored_block = b"\x01\x02\x00\xfd\xffok";
    let zlib = [b"\x78\x01", &stored_block[..], b"\x01\x4b\x00\xdb"].concat();
    let cases: [(&str, &[u8]); 5] = [
        ("Content-Encoding: deflate", stored_block),
        ("Content-Encoding: deflate", &zlib),
        ("X-Note: one\r\n two", b"ok"),
        ("X-Note : one", b"ok"),
        ("X Note: one", b"ok"),
    ];
    for (header, body) in cases {
        let head = format!("HTTP/1.1 200\r\n{header}\r\n\r\n");
        let (host, _seen) = answering([head.as_bytes(), body].concat());
        let output = Sandbox::new().run(&["send", &host]).exits(0);
        assert_eq!(output.stdout, "ok", "{header}");
    }
}

#[test]
fn a_value_is_encoded_unless_all_of_it_decodes_and_cannot_end_the_path() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    for (value, expected) in [
        ("a%2Fb", "/a%2Fb/x?q=a%2Fb"),
        ("5%25 or 7%", "/5%2525%20or%207%25/x?q=5%2525%20or%207%25"),
        ("100%ab", "/100%25ab/x?q=100%25ab"),
        ("a/b?c#d", "/a/b%3Fc%23d/x?q=a/b?c%23d"),
    ] {
        let url = api.url("/{{v}}/x?q={{v}}");
        sandbox.request("one", "GET", &url, &variable("v", value));
        sandbox.run(&["send", "one"]).exits(0);
        assert_eq!(api.last().target, expected);
    }
}

#[test]
fn an_undefined_variable_goes_out_only_where_that_is_allowed() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox.request("one", "GET", &api.url("/?a={{room}}"), "");
    sandbox.request("nowhere", "GET", "http://{{host}}/", "");
    let output = sandbox.run(&["run"]).exits(1);
    assert!(output.stdout.contains("`room`") && api.seen().is_empty());
    let output = sandbox.run(&["send", "one", "--allow-unresolved"]).exits(0);
    assert_eq!(api.last().target, "/?a={{room}}");
    assert!(
        output
            .stderr
            .contains("`room` is not defined, so it was sent as text")
    );
    let output = sandbox.run(&["run", "--allow-unresolved"]).exits(1);
    assert!(
        output.stdout.contains("`host` is not defined ("),
        "{}",
        output.stdout
    );
}

#[test]
fn a_token_in_a_response_stays_data_in_every_dialect() {
    let api = Server::start(|_| Reply::json(200, r#"{"v": "{{key}}{{k{{e}}y}}"}"#));
    let mut sandbox = Sandbox::new();
    sandbox.env("ECHOLOT_SECRET_KEY", "Zq81kx7Lm2w9Pd4R");
    sandbox.manifest(&(secret("key") + &variable("e", "e")));
    let capture = "[[captures]]\nvariable = 'v'\nfrom = 'json'\npath = '$.v'";
    sandbox.request("a", "GET", &api.url("/"), capture);
    for dialect in ["echolot", "postman", "bruno"] {
        let more = format!("[settings]\ndialect = '{dialect}'");
        sandbox.json_request("b", "POST", &api.url("/"), r#""{{v}}""#, &more);
        sandbox.run(&["run"]).exits(0);
        assert_eq!(api.last().text(), r#""{{key}}{{k{{e}}y}}""#);
    }
}

#[test]
fn credentials_follow_a_redirect_elsewhere_only_on_request() {
    let other = Server::echo();
    let to = other.url("/new?a='b'");
    let (api, sandbox) = (
        Server::start(move |_| Reply::redirect(302, &to)),
        Sandbox::new(),
    );
    for (setting, expected) in [
        ("dialect = 'postman'", None),
        ("dialect = 'bruno'", None),
        ("redirect-keeps-credentials = true", Some("Bearer lamp")),
    ] {
        let more = format!("[auth]\ntype = 'bearer'\ntoken = 'lamp'\n[settings]\n{setting}");
        sandbox.request("one", "GET", &api.url("/?key=k"), &more);
        sandbox.run(&["send", "one"]).exits(0);
        let seen = other.last();
        assert_eq!(
            (&*seen.target, seen.header("authorization")),
            ("/new?a='b'", expected)
        );
        assert!(!seen.header("referer").unwrap_or_default().contains("key"));
    }
}

#[test]
fn sloppy_token_answers_are_understood() {
    let api = Server::echo();
    for answer in [
        "\u{feff}{\"access_token\": \"4711\", \"expires_in\": 3599.5}",
        r#"{"access_token": 4711, "error": null}"#,
        r#"{"accessToken": "4711", "expiresIn": "60", "error": ""}"#,
        "scope=a&access_token=4711\r\n",
    ] {
        let (issuer, sandbox) = (
            Server::start(move |_| Reply::new(200, answer)),
            Sandbox::new(),
        );
        let auth = format!(
            "[auth]\ntype = 'oauth2'\ngrant = 'client-credentials'\nclient-id = 'a'\ntoken-url = '{}'",
            issuer.url("/")
        );
        sandbox.request("one", "GET", &api.url("/"), &auth);
        sandbox.run(&["send", "one"]).exits(0);
        assert_eq!(api.last().header("authorization"), Some("Bearer 4711"));
    }
}

#[test]
fn the_proxy_of_the_process_gets_the_whole_address_and_its_login() {
    let (proxy, seen) = answering(OK.into());
    let (api, mut sandbox) = (Server::echo(), Sandbox::new());
    sandbox.env("http_proxy", &format!("http://me:p%40ss@{proxy}"));
    sandbox.run(&["send", &api.url("/a?b='c'")]).exits(0);
    let head = seen.recv().unwrap();
    assert!(
        head.starts_with(&format!("GET {} ", api.url("/a?b='c'"))),
        "{head}"
    );
    assert!(head.contains("Proxy-Authorization: Basic bWU6cEBzcw==") && api.seen().is_empty());
    sandbox.env("no_proxy", "127.0.0.1");
    sandbox.run(&["send", &api.url("/")]).exits(0);
    assert_eq!(api.last().header("proxy-authorization"), None);
}

#[test]
fn a_proxy_that_is_down_or_refuses_is_named() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    let (refusing, _) = answering("HTTP/1.1 401 Unauthorized\r\n\r\n".into());
    let down = std::net::TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
    for (proxy, problem) in [
        (refusing.to_string(), "opened no way there"),
        (down.unwrap().to_string(), "cannot be reached"),
    ] {
        let (url, flag) = (
            format!("https://{}", api.host()),
            format!("--proxy=http://me:pw@{proxy}"),
        );
        let said = sandbox.run(&["send", &url, &flag]).exits(1).stderr;
        assert!(
            said.contains(&format!("the proxy {proxy} {problem}")),
            "{said}"
        );
    }
}

#[test]
fn tunnels_lead_to_the_server() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    let host = api.host().to_owned();
    let (connect, seen) = listen(1, move |mut socket| {
        let head = head(&socket);
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        relay(socket, &host);
        head
    });
    sandbox.request(
        "two",
        "GET",
        &api.url("/two"),
        "[settings]\nhttp-version = 'http2'",
    );
    sandbox
        .run(&["send", "two", "--proxy", &format!("http://me:pw@{connect}")])
        .exits(0);
    let head = seen.recv().unwrap();
    assert!(head.starts_with(&format!("CONNECT {} ", api.host())) && head.contains("bWU6cHc="));
    assert_eq!(
        (api.last().path(), api.last().header("proxy-authorization")),
        ("/two", None)
    );

    let host = api.host().to_owned();
    let (socks, seen) = listen(1, move |mut socket| {
        let mut heard = Vec::new();
        // The greeting, the login, and the wish for an IPv4 address.
        for (length, answer) in [
            (3, &[5, 2][..]),
            (7, &[1, 0]),
            (10, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]),
        ] {
            (&socket).take(length).read_to_end(&mut heard).unwrap();
            socket.write_all(answer).unwrap();
        }
        relay(socket, &host);
        heard[3..18].escape_ascii().to_string()
    });
    sandbox
        .run(&[
            "send",
            &api.url("/five"),
            "--proxy",
            &format!("socks5://me:pw@{socks}"),
        ])
        .exits(0);
    assert_eq!(
        seen.recv().unwrap(),
        r"\x01\x02me\x02pw\x05\x01\x00\x01\x7f\x00\x00\x01"
    );
    assert_eq!(api.last().path(), "/five");

    let down = format!("socks5://{}", closed_address());
    let output = sandbox.run(&["send", &api.url("/"), "--proxy", &down]);
    assert!(output.stderr.contains("refused"), "{}", output.stderr);
}

#[test]
fn a_connection_is_kept_and_only_a_harmless_request_is_repeated_when_it_dies() {
    // Each connection answers once, and hangs up on its second request.
    let (host, seen) = listen(3, |mut socket| {
        let first = head(&socket);
        socket.write_all(OK).unwrap();
        let start = |head: &str| head.split(" HTTP").next().unwrap().to_owned();
        format!("{}, {}", start(&first), start(&head(&socket)))
    });
    let sandbox = Sandbox::new();
    for (name, method) in [("a", "GET"), ("b", "GET"), ("c", "POST"), ("d", "GET")] {
        sandbox.request(name, method, &format!("http://{host}/{name}"), "");
    }
    sandbox.run(&["run"]).exits(1);
    let seen: Vec<_> = seen.iter().collect();
    assert_eq!(seen, ["GET /a, GET /b", "GET /b, POST /c", "GET /d, "]);
}
