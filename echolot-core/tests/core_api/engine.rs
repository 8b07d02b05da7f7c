//! The engine, acting as the user, against loopback servers.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use echolot_core::send::{Engine, Exchange, SendError, SendSpec};
use echolot_core::template::Value;
use echolot_core::workspace::Workspace;
use echolot_testkit::{Reply, Scratch, Server, check, closed_address, variable};
use futures_util::{StreamExt, stream};
use tokio::io::AsyncReadExt;

fn engine(scratch: &Scratch) -> Engine {
    Engine::builder(Workspace::open(scratch.root()).unwrap())
        .build()
        .unwrap()
}

fn saved(path: &str) -> SendSpec {
    SendSpec::saved(path.parse().unwrap())
}

async fn send(scratch: &Scratch, path: &str) -> Result<Arc<Exchange>, SendError> {
    engine(scratch).send(saved(path)).await
}

#[tokio::test]
async fn the_nearest_variable_wins_and_folders_beat_the_environment() {
    let (a, scratch) = (Server::echo(), Scratch::new());
    let level = |value: &str, names: &str| {
        names
            .chars()
            .map(|name| variable(&name.to_string(), value))
            .collect::<String>()
    };
    scratch
        .manifest(&level("w", "abcdef"))
        .environment("dev", &level("e", "abcde"));
    scratch.write(
        "requests/x/_folder.toml",
        format!("echolot = 1\n{}", level("x", "abcd")),
    );
    scratch.write(
        "requests/x/y/_folder.toml",
        format!("echolot = 1\n{}", level("y", "abc")),
    );
    let own = level("r", "abc") + "enabled = false";
    scratch.request(
        "x/y/one",
        "GET",
        &a.url("/{{a}}{{b}}{{c}}{{d}}{{e}}{{f}}"),
        &own,
    );
    let spec = saved("x/y/one")
        .environment(Some("dev"))
        .variable("a", Value::data("s"));
    engine(&scratch).send(spec).await.unwrap();
    assert_eq!(a.last().target, "/sryxew");
}

#[tokio::test]
async fn auth_is_inherited_until_something_sets_its_own() {
    let (a, scratch) = (Server::echo(), Scratch::new());
    scratch.manifest("[auth]\ntype = \"basic\"\nusername = \"u\"\npassword = \"p\"");
    scratch.write(
        "requests/open/_folder.toml",
        "echolot = 1\n[auth]\ntype = \"none\"",
    );
    let url = a.url("/?a=b%20c");
    scratch
        .request("inherits", "GET", &url, "")
        .request("open/one", "GET", &url, "");
    scratch.request(
        "own",
        "GET",
        &url,
        "headers = [{name = \"authorization\", value = \"Mine\"}]",
    );
    scratch.request(
        "key",
        "GET",
        &url,
        "[auth]\ntype = \"api-key\"\nname = \"k\"\nvalue = \"x&y\"\nin = \"query\"",
    );
    for (path, header) in [
        ("inherits", Some("Basic dTpw")),
        ("open/one", None),
        ("own", Some("Mine")),
        ("key", None),
    ] {
        send(&scratch, path).await.unwrap();
        assert_eq!(a.last().header("authorization"), header, "{path}");
    }
    assert_eq!(a.last().target, "/?a=b%20c&k=x%26y");
}

#[tokio::test]
async fn forms_files_and_multipart_bodies_arrive_whole() {
    let (a, scratch) = (Server::echo(), Scratch::new());
    scratch
        .manifest(&variable("v", "p@ss)w+rd&1"))
        .write("data/a.png", b"\x00\xff");
    let form = "[body]\nsyntax = \"form\"\nfile = \"form.body.form.txt\"";
    scratch.request("form", "POST", &a.url("/"), form);
    for text in ["a={{v}}&b=x%26y\n", "a={{v}}\r\n\r\nb=x&y\r\n"] {
        scratch.write("requests/form.body.form.txt", text);
        send(&scratch, "form").await.unwrap();
        let fields: Vec<_> = form_urlencoded::parse(&a.last().body)
            .into_owned()
            .collect();
        assert_eq!(
            fields,
            [
                ("a".into(), "p@ss)w+rd&1".into()),
                ("b".into(), "x&y".into())
            ]
        );
    }

    scratch.request(
        "file",
        "PUT",
        &a.url("/"),
        "[body]\nstream-from = \"data/a.png\"",
    );
    send(&scratch, "file").await.unwrap();
    assert_eq!(
        (&a.last().body[..], a.last().header("content-length")),
        (&b"\x00\xff"[..], Some("2"))
    );

    let parts = "parts = [{name = \"t\", value = \"{{v}}\"}, {name = \"f\", file = \"data/a.png\"}, {name = \"off\", enabled = false}]";
    scratch.request(
        "parts",
        "POST",
        &a.url("/"),
        &format!("[body]\nsyntax = \"multipart\"\n{parts}"),
    );
    send(&scratch, "parts").await.unwrap();
    let seen = a.last();
    let boundary = seen
        .header("content-type")
        .unwrap()
        .strip_prefix("multipart/form-data; boundary=")
        .unwrap();
    assert_eq!(
        seen.text().replace(boundary, "B").replace("\r\n", "|"),
        "--B|Content-Disposition: form-data; name=\"t\"||p@ss)w+rd&1|--B|Content-Disposition: form-data; name=\"f\"; \
         filename=\"a.png\"|Content-Type: image/png||\0\u{fffd}|--B--|"
    );
}

#[tokio::test]
async fn responses_are_decompressed_and_read_in_their_charset() {
    use async_compression::tokio::bufread::{BrotliEncoder, GzipEncoder, ZlibEncoder, ZstdEncoder};
    let text = &b"{\"name\":\"Z\xfcrich\"}"[..];
    let encoders: [(&str, Box<dyn tokio::io::AsyncRead + Unpin>); 4] = [
        ("gzip", Box::new(GzipEncoder::new(text))),
        ("deflate", Box::new(ZlibEncoder::new(text))),
        ("br", Box::new(BrotliEncoder::new(text))),
        ("zstd", Box::new(ZstdEncoder::new(text))),
    ];
    for (encoding, mut encoder) in encoders {
        let mut packed = Vec::new();
        encoder.read_to_end(&mut packed).await.unwrap();
        let a = Server::start(move |_| {
            let reply = Reply::new(200, packed.clone()).header("content-encoding", encoding);
            reply.header("content-type", "application/json; charset=iso-8859-1")
        });
        let scratch = Scratch::new();
        scratch
            .request(
                "one",
                "GET",
                &a.url("/"),
                &check("json $.name", "equals", "Zürich"),
            )
            .request("head", "HEAD", &a.url("/"), "");
        let exchange = send(&scratch, "one").await.unwrap();
        assert!(
            exchange.checks[0].passed,
            "{encoding}: {}",
            exchange.checks[0]
        );
        assert!(
            send(&scratch, "head")
                .await
                .unwrap()
                .response
                .body
                .is_empty()
        );
    }
}

#[tokio::test]
async fn cookies_last_for_the_session_and_stay_in_their_environment() {
    let a = Server::start(|_| Reply::new(200, "").header("set-cookie", "a=1"));
    let scratch = Scratch::new();
    scratch
        .environment("other", "")
        .request("one", "GET", &a.url("/"), "")
        .request("bare", "GET", &a.url("/"), "[settings]\ncookies = false");
    let engine = engine(&scratch);
    for spec in [
        saved("one"),
        saved("one"),
        saved("bare"),
        saved("one").environment(Some("other")),
    ] {
        engine.send(spec).await.unwrap();
    }
    let seen = a.seen();
    assert_eq!(
        seen.iter()
            .map(|seen| seen.header("cookie"))
            .collect::<Vec<_>>(),
        [None, Some("a=1"), None, None]
    );
}

#[tokio::test]
async fn listening_to_a_stream_ends_at_the_first_condition() {
    const EVENTS: [&str; 3] = [
        ": hi\ndata: {\"n\":1}\n\n",
        "event: tick\r\ndata: {\"n\":\r\ndata: 2}\r\n\r\n",
        "data: {\"n\":3}\n\n",
    ];
    let a = Server::start(|_| {
        let endless = stream::iter(EVENTS.map(Ok::<_, Infallible>)).chain(stream::pending());
        Reply::new(200, Body::from_stream(endless)).header("content-type", "text/event-stream")
    });
    let scratch = Scratch::new();
    let cases = [
        ("stop-after-messages = 1", 1),
        ("stop-after-messages = 1\nstop-on = \"tick\"", 2),
        ("stop-when = \"$.n\"\nstop-when-equals = \"2\"", 2),
        ("stream-limit = 0.3", 3),
    ];
    for (settings, count) in cases {
        scratch.request(
            "one",
            "GET",
            &a.url("/"),
            &format!("[settings]\n{settings}"),
        );
        let exchange = send(&scratch, "one").await.unwrap();
        assert_eq!(
            exchange.response.body.text().unwrap(),
            EVENTS[..count].concat(),
            "{settings}"
        );
    }
}

#[tokio::test]
async fn a_header_value_goes_out_in_utf8() {
    let a = Server::echo();
    let scratch = Scratch::new();
    let header = "[[headers]]\nname = \"X-City\"\nvalue = \"Orléans\"";
    scratch.request("one", "GET", &a.url("/"), header);
    send(&scratch, "one").await.unwrap();
    assert_eq!(a.last().header("x-city"), Some("Orléans"));
}

#[tokio::test]
async fn a_stream_limit_ends_any_open_body_and_keeps_what_came() {
    const LINE: &str = "{\"created\":true}\n";
    let a = Server::start(|_| {
        let endless = stream::iter([Ok::<_, Infallible>(LINE)]).chain(stream::pending());
        Reply::new(200, Body::from_stream(endless)).header("content-type", "application/json")
    });
    let scratch = Scratch::new();
    scratch.request(
        "watch",
        "GET",
        &a.url("/"),
        "[settings]\nstream-limit = 0.3",
    );
    scratch.request("plain", "GET", &a.url("/"), "[settings]\ntimeout = 1");
    let exchange = send(&scratch, "watch").await.unwrap();
    assert_eq!(exchange.response.body.text().unwrap(), LINE);
    assert!(exchange.summary().unwrap().contains("The stream was cut"));
    let exchange = send(&scratch, "plain").await.unwrap();
    assert_eq!(exchange.response.body.text().unwrap(), LINE);
    let problem = exchange.unchecked_error().unwrap();
    assert!(problem.starts_with("no complete response within 1 s"));
}

#[tokio::test]
async fn a_response_value_sends_its_request_only_as_its_mode_says() {
    let a = Server::start(|_| Reply::json(200, r#"{"id":7}"#));
    let scratch = Scratch::new();
    scratch.request("source", "GET", &a.url("/source"), "");
    for mode in ["latest", "if-missing", "fresh"] {
        let token = format!("{{{{$responseJSONPath('source', '$.id', '{mode}')}}}}");
        scratch.request(mode, "GET", &a.url(&format!("/{token}{token}")), "");
    }
    let engine = engine(&scratch);
    assert!(
        engine
            .send(saved("latest"))
            .await
            .unwrap_err()
            .to_string()
            .contains("send it first")
    );
    for path in ["if-missing", "if-missing", "latest", "fresh"] {
        engine.send(saved(path)).await.unwrap();
    }
    let targets: Vec<_> = a.seen().into_iter().map(|seen| seen.target).collect();
    assert_eq!(targets, ["/source", "/77", "/77", "/77", "/source", "/77"]);
    assert_eq!(
        engine
            .exchange("r6")
            .unwrap()
            .path
            .as_ref()
            .unwrap()
            .as_str(),
        "fresh"
    );
}

#[tokio::test]
async fn requests_that_need_each_other_are_refused() {
    let (a, scratch) = (Server::echo(), Scratch::new());
    scratch
        .request("x", "GET", &a.url("/{{$responseStatus('y')}}"), "")
        .request("y", "GET", &a.url("/{{$responseStatus('x')}}"), "");
    assert!(
        send(&scratch, "x")
            .await
            .unwrap_err()
            .to_string()
            .contains("x → y → x")
    );
    assert_eq!(a.seen(), []);
}

fn graphql(scratch: &Scratch, url: &str, query: &str, more: &str) {
    scratch.write("requests/q.graphql", query);
    scratch.write(
        "requests/q.gql.toml",
        format!("echolot = 1\nname = \"Q\"\nurl = \"{url}\"\nquery-file = \"q.graphql\"\n{more}"),
    );
}

#[tokio::test]
async fn graphql_travels_as_json_in_the_query_or_as_a_batch() {
    let (a, scratch) = (Server::echo(), Scratch::new());
    let variables = "graphql-variables = '{\"id\": 7300000000000000123}'";
    graphql(&scratch, &a.url("/"), "{a}", variables);
    send(&scratch, "q").await.unwrap();
    assert_eq!(
        a.last().text(),
        r#"{"query":"{a}","variables":{"id": 7300000000000000123}}"#
    );
    graphql(&scratch, &a.url("/"), "{a b}", "transport = \"get\"");
    send(&scratch, "q").await.unwrap();
    assert_eq!(
        (&*a.last().method, &*a.last().target),
        ("GET", "/?query=%7Ba%20b%7D")
    );
    graphql(
        &scratch,
        &a.url("/"),
        "query A{a} query B{b}",
        "batch = true",
    );
    send(&scratch, "q").await.unwrap();
    let batch: serde_json::Value = serde_json::from_slice(&a.last().body).unwrap();
    assert_eq!(
        (&batch[0]["operationName"], &batch[1]["operationName"]),
        (&"A".into(), &"B".into())
    );
    scratch.write("a.txt", "hello");
    graphql(
        &scratch,
        &a.url("/"),
        "mutation{a}",
        "uploads = [{variable = \"scans.0\", path = \"a.txt\"}]",
    );
    send(&scratch, "q").await.unwrap();
    for piece in [
        r#""variables":{"scans":[null]}"#,
        r#"{"0":["variables.scans.0"]}"#,
        "hello",
    ] {
        assert!(a.last().text().contains(piece), "{piece}");
    }
}

#[tokio::test]
async fn a_persisted_query_is_sent_in_full_only_on_a_miss() {
    let a = Server::start(|seen| {
        if seen.text().contains("\"query\"") {
            Reply::json(200, r#"{"data":1}"#)
        } else {
            Reply::json(200, r#"{"errors":[{"message":"PersistedQueryNotFound"}]}"#)
        }
    });
    let scratch = Scratch::new();
    graphql(&scratch, &a.url("/"), "{a}", "persisted-queries = true");
    assert_eq!(
        send(&scratch, "q")
            .await
            .unwrap()
            .response
            .body
            .text()
            .unwrap(),
        r#"{"data":1}"#
    );
    assert!(a.seen().len() == 2 && a.seen()[0].text().contains("sha256Hash"));
}

#[test]
fn only_a_graphql_query_counts_as_reading() {
    let scratch = Scratch::new();
    let cases = [
        ("{ a(text: \"} mutation {\") }", "", true),
        (
            "# mutation\nfragment F on T { a } query Q($a: I = {b: 1}) @d { ...F }",
            "",
            true,
        ),
        ("query A { a } mutation B { b }", "operation = \"A\"", true),
        ("query A { a } mutation B { b }", "operation = \"B\"", false),
        ("query A { a } mutation B { b }", "batch = true", false),
        (
            "query { a(t: \"\"\" \\\"\"\" \"\"\") } mutation { b }",
            "",
            false,
        ),
        ("mutation { b }", "transport = \"get\"", false),
        ("", "", false),
    ];
    for (query, more, reads) in cases {
        graphql(
            &scratch,
            &format!("http://{}", closed_address()),
            query,
            more,
        );
        assert_eq!(
            engine(&scratch).load(saved("q")).unwrap().is_read_only(),
            reads,
            "{query} {more}"
        );
    }
}

#[tokio::test]
async fn the_workspaces_proxy_is_used_and_no_send_can_move_it() {
    let (a, proxy, other, scratch) = (
        Server::echo(),
        Server::echo(),
        Server::echo(),
        Scratch::new(),
    );
    let table = variable("via", &proxy.url(""))
        + "[proxy]\nurl = \"{{via}}\"\nusername = \"u\"\npassword = \"p\"";
    scratch
        .manifest(&table)
        .request("one", "GET", &a.url("/x"), "");
    engine(&scratch)
        .send(saved("one").variable("via", Value::plain(other.url(""))))
        .await
        .unwrap();
    assert_eq!(
        (
            proxy.last().header("host"),
            proxy.last().header("proxy-authorization")
        ),
        (Some(a.host()), Some("Basic dTpw"))
    );
    assert_eq!((a.seen().len(), other.seen().len()), (0, 0));

    scratch.manifest(&format!("{table}\nbypass = [\"127.0.0.1\"]"));
    send(&scratch, "one").await.unwrap();
    assert_eq!((a.seen().len(), proxy.seen().len()), (1, 1));
}
