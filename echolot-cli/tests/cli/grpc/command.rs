//! `echolot grpc describe` and `call`.

use std::process::Stdio;
use std::time::Duration;

use echolot_testkit::{Server, closed_address};
use serde_json::json;

use super::{PROTO, calls, item, parsed, shop, with_protos};
use crate::support::{Output, Sandbox};

fn call(sandbox: &Sandbox, server: &Server, rpc: &str, message: &str, more: &[&str]) -> Output {
    let (url, method) = (server.url(""), format!("shop.v1.Stock/{rpc}"));
    sandbox.run(&[&["grpc", "call", &url, &method, "-d", message], more].concat())
}

#[test]
fn files_and_both_versions_of_reflection_describe_the_same() {
    let sandbox = with_protos();
    let listed = |arguments: &[&str]| {
        let output = sandbox
            .run(&[&["grpc", "describe"], arguments].concat())
            .exits(0);
        output.stdout.split_once('\n').unwrap().1.to_owned()
    };
    let of_files = listed(&["--proto", PROTO]);
    insta::assert_snapshot!(of_files.split("  Put").next().unwrap());
    for version in ["v1", "v1alpha"] {
        assert_eq!(listed(&[&shop(version).url("")]), of_files);
    }
    let json = sandbox
        .run(&["grpc", "describe", "--proto", PROTO, "--json"])
        .exits(0);
    let method = &parsed(&json.stdout)["services"][0]["methods"][2];
    assert_eq!(
        (&method["name"], &method["kind"]),
        (&json!("Watch"), &json!("server streaming"))
    );
    let only = sandbox
        .run(&["grpc", "describe", "--proto", PROTO, "--only", "Shelf"])
        .exits(0);
    assert_eq!(only.stdout, "enum shop.v1.Shelf {FLOOR, TOP}\n");

    let output = sandbox
        .run(&["grpc", "describe", &shop("").url("")])
        .exits(1);
    assert!(
        output.stderr.contains("offers no reflection") && output.stderr.contains("--proto"),
        "{output:?}"
    );
}

#[test]
fn every_type_goes_there_and_back() {
    let (sandbox, server) = (with_protos(), shop("v1"));
    let message = r#"{"sku": "ä\"", "in_stock": "7", "serial": 18446744073709551615, "label": "_-8",
        "shelf": 1, "prices": {"usd": 9007199254740993, "eur": "-1", "chf": 0}, "parts": [{}, {"team": ""}],
        "made": "2026-01-31T10:30:00.5+01:00", "notes": {"b": [1, null, {}], "a": 0.5}, "limit": 0, "weight": "NaN",
        "extra": {"@type": "type.googleapis.com/google.protobuf.Int64Value", "value": 5}}"#;
    let expected = r#"{"sku":"ä\"","inStock":7,"serial":"18446744073709551615","label":"/+8=","shelf":"TOP","prices":{"chf":"0","eur":"-1","usd":"9007199254740993"},"parts":[{"sku":"","inStock":0,"serial":"0","label":"","shelf":"FLOOR","prices":{},"parts":[],"weight":0},{"sku":"","inStock":0,"serial":"0","label":"","shelf":"FLOOR","prices":{},"parts":[],"team":"","weight":0}],"made":"2026-01-31T09:30:00.500Z","extra":{"@type":"type.googleapis.com/google.protobuf.Int64Value","value":"5"},"notes":{"a":0.5,"b":[1,null,{}]},"limit":0,"weight":"NaN"}"#;
    for more in [&[][..], &["--proto", PROTO]] {
        let output = call(&sandbox, &server, "Put", message, more).exits(0);
        assert_eq!(output.stdout.trim_end(), expected);
        assert!(output.stderr.starts_with("OK  1 message, "), "{output:?}");
    }
}

#[test]
fn the_type_in_an_any_is_asked_for_or_else_kept_as_bytes() {
    let (sandbox, server) = (with_protos(), shop("v1"));
    let gift = json!({"extra": {"@type": "type.googleapis.com/gifts.Wrapping", "colour": "red"}});
    for message in [json!({"sku": "gift"}), gift.clone()] {
        let output = call(&sandbox, &server, "Put", &message.to_string(), &[]).exits(0);
        assert_eq!(parsed(&output.stdout), item(gift.clone()));
    }
    let output = call(
        &sandbox,
        &server,
        "Put",
        r#"{"sku": "gift"}"#,
        &["--proto", PROTO],
    )
    .exits(0);
    assert_eq!(parsed(&output.stdout)["extra"]["@value"], "CgNyZWQ=");
}

#[test]
fn streams_go_both_ways() {
    let (sandbox, server) = (Sandbox::new(), shop("v1"));
    let output = call(&sandbox, &server, "Watch", "{}", &[]).exits(0);
    let items = [1, 2, 3].map(|it| item(json!({"inStock": it})));
    assert_eq!(parsed(&output.stdout), json!(items));
    let output = call(&sandbox, &server, "Watch", "{}", &["--stream"]).exits(0);
    assert_eq!(Vec::from_iter(output.stdout.lines().map(parsed)), items);
    for (messages, expected) in [
        ("[]", json!({})),
        ("{}", json!({"inStock": 1})),
        ("[{}, {}]", json!({"inStock": 2})),
        ("{}\n{} {}", json!({"inStock": 3})),
    ] {
        assert_eq!(
            parsed(
                &call(&sandbox, &server, "Count", messages, &[])
                    .exits(0)
                    .stdout
            ),
            item(expected)
        );
    }
    let (url, both) = (
        server.url(""),
        "\u{feff}[{\"sku\": \"a\"},\r\n{\"sku\": \"b\"}]",
    );
    let output = sandbox.run_with_input(&["grpc", "call", &url, "Stock.Chat", "-d", "-"], both);
    assert_eq!(
        parsed(&output.exits(0).stdout),
        json!(["a", "b"].map(|it| item(json!({"sku": it}))))
    );
    let output = call(&sandbox, &server, "Chat", "[{}, {}]", &["--stream"]).exits(0);
    assert_eq!(output.stdout.lines().count(), 2);
}

#[test]
fn metadata_the_deadline_and_compression_reach_the_server() {
    let (sandbox, server) = (Sandbox::new(), shop("v1"));
    for packing in ["gzip", "deflate"] {
        let flags = [
            "-H",
            "X-Tenant: a",
            "--deadline",
            "60000",
            "--compress",
            packing,
        ];
        let output = call(&sandbox, &server, "Put", r#"{"sku": "a"}"#, &flags).exits(0);
        assert_eq!(parsed(&output.stdout)["sku"], packing);
    }
    assert!(
        server
            .seen()
            .iter()
            .all(|it| it.header("x-tenant") == Some("a"))
    );
    let last = server.last();
    assert_eq!(
        (last.header("grpc-timeout"), last.header("te")),
        (Some("60000m"), Some("trailers"))
    );
    assert_eq!(last.header("accept-encoding"), None);
}

#[test]
fn a_message_that_does_not_fit_names_the_field_and_is_not_sent() {
    let (sandbox, server) = (with_protos(), shop(""));
    let messages = [
        r#"{"skus": "a"}"#,
        r#"{"parts": [{}, {"inStock": 1.5}]}"#,
        r#"{"serial": -1}"#,
        r#"{"label": "plain text"}"#,
        r#"{"shelf": "top"}"#,
        r#"{"prices": {"eur": true}}"#,
        r#"{"parts": {}}"#,
        r#"{"person": "a", "team": "b"}"#,
        r#"{"made": "yesterday"}"#,
        r#"{"limit": "many"}"#,
        r#"{"extra": {"sku": "a"}}"#,
        r#"{"extra": {"@type": "type.googleapis.com/shop.v1.Item", "sku": 1}}"#,
        "[{}, {}]",
        "{sku: 1}",
    ];
    let error = |rpc, message| {
        call(&sandbox, &server, rpc, message, &["--proto", PROTO])
            .exits(1)
            .stderr
    };
    let mut errors = Vec::from(messages.map(|it| error("Put", it)));
    errors.extend([
        error("Chat", r#"[{}, {"sku": 2}]"#),
        error("put", "{}"),
        error("Erase", "{}"),
    ]);
    insta::assert_snapshot!(errors.concat());
    assert_eq!(server.seen(), []);
}

#[test]
fn an_error_comes_with_its_details_and_what_arrived_before() {
    let (sandbox, server) = (Sandbox::new(), shop("v1"));
    let output = call(&sandbox, &server, "Put", r#"{"sku": "bad"}"#, &[]).exits(1);
    assert_eq!(output.stdout, "");
    let violation = r#""fieldViolations":[{"field":"sku","description":"unknown","reason":""}]"#;
    assert!(
        output
            .stderr
            .starts_with("INVALID_ARGUMENT (3): no such ärticle"),
        "{output:?}"
    );
    assert!(output.stderr.contains(violation), "{output:?}");
    let output = call(&sandbox, &server, "Watch", r#"{"sku": "bad later"}"#, &[]).exits(1);
    assert_eq!(parsed(&output.stdout).as_array().unwrap().len(), 3);
    assert!(
        output.stderr.contains("INVALID_ARGUMENT (3)") && output.stderr.contains(violation),
        "{output:?}"
    );

    let output = sandbox
        .run(&["grpc", "call", &server.url(""), "shop.v1.Stok/Get"])
        .exits(1);
    assert!(
        output.stderr.contains("did you mean `shop.v1.Stock`?"),
        "{output:?}"
    );
    sandbox
        .run(&["grpc", "call", &server.url(""), "Get"])
        .exits(64);
}

#[test]
fn a_server_that_misbehaves_fails_the_call_with_a_reason() {
    let (sandbox, server) = (with_protos(), shop(""));
    let cases: [(&str, &[&str], &str); 7] = [
        ("huge", &[], "larger than the limit of 64 MB"),
        ("cut", &[], "ends in the middle of a message"),
        ("garbage", &[], "the answer is no shop.v1.Item"),
        ("no status", &[], "ended without a status"),
        (
            "html",
            &[],
            "UNAVAILABLE (14): the answer is not gRPC, but HTTP 502 with text/html",
        ),
        ("stall", &["--deadline", "50"], "DEADLINE_EXCEEDED (4)"),
        ("stall", &["--timeout", "0.2"], ""),
    ];
    for (sku, flags, expected) in cases {
        for rpc in ["Put", "Watch"] {
            let flags = [flags, &["--proto", PROTO]].concat();
            let output = call(
                &sandbox,
                &server,
                rpc,
                &json!({"sku": sku}).to_string(),
                &flags,
            )
            .exits(1);
            let is_timeout = ["no complete response", "still open", "sent nothing"]
                .iter()
                .any(|it| output.stderr.contains(it));
            assert_eq!(
                is_timeout,
                flags[0] == "--timeout",
                "{sku} {rpc}: {output:?}"
            );
            assert!(
                is_timeout || output.stderr.contains(expected),
                "{sku} {rpc}: {output:?}"
            );
        }
    }
    let output = call(
        &sandbox,
        &server,
        "Put",
        r#"{"sku": "open"}"#,
        &["--proto", PROTO],
    )
    .exits(1);
    assert!(output.stderr.contains("several messages"), "{output:?}");
    let output = sandbox
        .run(&["grpc", "describe", &closed_address()])
        .exits(1);
    assert!(
        output.stderr.contains("is the server running?"),
        "{output:?}"
    );
}

#[test]
fn many_small_messages_wait_for_a_slow_reader() {
    let (sandbox, server) = (Sandbox::new(), shop("v1"));
    let arguments = [
        "grpc",
        "call",
        &server.url(""),
        "Stock/Watch",
        "-d",
        r#"{"sku": "flood"}"#,
        "--stream",
    ];
    let mut command = sandbox.command(&arguments);
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    std::thread::sleep(Duration::from_secs(1));
    let output = child.wait_with_output().unwrap();
    let problem = String::from_utf8_lossy(&output.stderr);
    assert_eq!(
        output.stdout.len(),
        (item(json!({})).to_string().len() + 1) * 50_000,
        "{problem}"
    );
}

#[test]
fn a_stream_may_be_silent_even_without_a_header() {
    let (sandbox, server) = (with_protos(), shop(""));
    let flags = ["--proto", PROTO, "--listen", "0.1"];
    let output = call(&sandbox, &server, "Watch", r#"{"sku": "silent"}"#, &flags).exits(0);
    assert_eq!(output.stdout, "[]\n");
}

#[test]
fn a_file_may_be_written_in_an_edition() {
    let (sandbox, server) = (Sandbox::new(), shop(""));
    let source = "edition = \"2023\";\npackage shop.v1; option features.enum_type = CLOSED;
        message Item { int32 in_stock = 2; } service Stock { rpc Put(Item) returns (Item); }";
    sandbox.write("new.proto", source);
    call(
        &sandbox,
        &server,
        "Put",
        r#"{"inStock": 0}"#,
        &["--proto", "new.proto"],
    )
    .exits(0);
    assert_eq!(server.last().body, [0, 0, 0, 0, 2, 0x10, 0]);
}

#[test]
fn imports_that_only_give_options_may_be_missing() {
    let (sandbox, server) = (with_protos(), shop(""));
    let service = "\u{feff}syntax = 'proto3';\r\npackage shop.v1;\r\nimport 'google/api/annotations.proto';\r\n\
        import 'shop/v1/item.proto';\r\nservice Stock {\r\n  rpc Put(Item) returns (Item) { option (google.api.http) = { post: '/items' }; }\r\n}\r\n";
    sandbox.write("api/stock.proto", service);
    let output = call(
        &sandbox,
        &server,
        "Put",
        "{}",
        &["--proto", "api/stock.proto"],
    )
    .exits(1);
    assert!(
        output.stderr.contains("stock.proto:6: ") && output.stderr.contains("shop/v1/item.proto"),
        "{output:?}"
    );
    call(
        &sandbox,
        &server,
        "Put",
        "{}",
        &["--proto", "api/stock.proto", "-I", "specs"],
    )
    .exits(0);
    assert_eq!(calls(&server), ["Put"]);

    sandbox.write(
        "broken.proto",
        "syntax = 'proto3';\nmessage A { string a = 1 }",
    );
    let output = sandbox
        .run(&["grpc", "describe", "--proto", "broken.proto"])
        .exits(1);
    assert!(output.stderr.contains("broken.proto:2:"), "{output:?}");
}

#[test]
fn a_deadline_shortens_the_wait_for_reflection_and_is_no_status_there() {
    let late = std::time::Duration::from_secs(600);
    let server = Server::start(move |_| echolot_testkit::Reply::new(200, "").after(late));
    let output = call(&Sandbox::new(), &server, "Get", "{}", &["--deadline", "50"]).exits(1);
    assert!(
        output
            .stderr
            .contains("reflection gave no complete response within 2 s"),
        "{output:?}"
    );
}

#[test]
fn metadata_that_a_server_would_refuse_is_named() {
    let (sandbox, server) = (Sandbox::new(), shop("v1"));
    for (header, problem) in [
        ("x-id-bin: a b!", "must be Base64"),
        ("x-city: Zürich", "must be ASCII"),
    ] {
        let output = call(&sandbox, &server, "Get", "{}", &["-H", header]).exits(1);
        assert!(output.stderr.contains(problem), "{output:?}");
    }
    assert!(server.seen().is_empty());
}
