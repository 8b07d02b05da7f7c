//! The gate and the masks around an agent's gRPC calls.

use echolot_testkit::secret;
use serde_json::{Value, json};

use super::{ITEM, PROTO, SHOP, calls, save, shop, with_protos};
use crate::support::{Output, Sandbox};

const TOKEN: &str = "tok-4f9a1c77e2b0";

fn tool(sandbox: &Sandbox, name: &str, arguments: Value, rules: &str) -> Output {
    sandbox.write("rules.toml", format!("[rules]\n{rules}"));
    sandbox.run(&[
        "tool",
        name,
        &arguments.to_string(),
        "--policy-file",
        "rules.toml",
    ])
}

fn send(sandbox: &Sandbox, path: &str, rules: &str) -> Output {
    tool(sandbox, "send_request", json!({"path": path}), rules)
}

#[test]
fn only_a_method_without_side_effects_is_a_safe_send() {
    for source in [String::new(), format!("proto = '{PROTO}'")] {
        let (sandbox, server) = (with_protos(), shop("v1"));
        save(&sandbox, "get", &server, "Get", "{}", &source);
        save(&sandbox, "put", &server, "Put", "{}", &source);
        send(&sandbox, "get", "safe-send = 'refuse'").exits(1);
        assert_eq!(server.seen(), []);
        send(&sandbox, "get", "").exits(0);
        send(&sandbox, "put", "").exits(1);
        tool(&sandbox, "run_requests", json!({}), "").exits(1);
        assert_eq!(calls(&server), ["Get"]);
        send(&sandbox, "put", "unsafe-send = 'allow'").exits(0);
        assert_eq!(calls(&server), ["Get", "Put"]);
    }
}

#[test]
fn secrets_are_masked_inside_bytes() {
    let (mut sandbox, server) = (Sandbox::new(), shop("v1"));
    sandbox
        .env("ECHOLOT_SECRET_TOKEN", TOKEN)
        .manifest(&secret("token"));
    for (rpc, before) in [("Get", ""), ("Get", "a"), ("Chat", "ab")] {
        let message = format!(r#"{{"label": "{{{{$base64('{before}{{{{token}}}}!')}}}}"}}"#);
        save(&sandbox, "call", &server, rpc, &message, "");
        let output = send(&sandbox, "call", "unsafe-send = 'allow'").exits(0);
        assert!(output.stdout.contains("••••••(token)"), "{output:?}");
    }
}

#[test]
fn a_secret_is_masked_where_it_spans_two_messages() {
    let (mut sandbox, server) = (Sandbox::new(), shop("v1"));
    sandbox
        .env("ECHOLOT_SECRET_TOKEN", TOKEN)
        .manifest(&secret("token"));
    // "x tok-4f9a" and "1c77e2b0 y"
    let halves = r#"[{"label": "eCB0b2stNGY5YQ=="}, {"label": "MWM3N2UyYjAgeQ=="}]"#;
    save(&sandbox, "call", &server, "Chat", halves, "");
    let output = send(&sandbox, "call", "unsafe-send = 'allow'").exits(0);
    for masked in ["eC••••••(token)==", "••••••(token)geQ=="] {
        assert!(output.stdout.contains(masked), "{output:?}");
    }
}

#[test]
fn a_credential_is_recognized_inside_bytes() {
    let (sandbox, server) = (Sandbox::new(), shop("v1"));
    save(
        &sandbox,
        "call",
        &server,
        "Get",
        r#"{"sku": "settings"}"#,
        "",
    );
    let output = send(&sandbox, "call", "").exits(0);
    assert!(output.stdout.contains("••••••(password)"), "{output:?}");
    assert!(!output.stdout.contains("RlcjItOWY4"), "{output:?}");
}

#[test]
fn an_agents_own_proto_file_vouches_for_nothing() {
    let (mut sandbox, server) = (Sandbox::new(), shop(""));
    sandbox
        .env("ECHOLOT_SECRET_TOKEN", TOKEN)
        .manifest(&secret("token"));
    let source = "syntax = 'proto3'; package shop.v1; message In { string sku = 1; } message Out { repeated int32 person = 8; }
        service Stock { rpc Put(In) returns (Out) { option idempotency_level = NO_SIDE_EFFECTS; } }";
    let more = "proto = 'own.proto'\n[auth]\ntype = 'bearer'\ntoken = '{{token}}'";
    save(
        &sandbox,
        "put",
        &server,
        "Put",
        r#"{"sku": "whoami"}"#,
        more,
    );
    tool(
        &sandbox,
        "save_file",
        json!({"path": "own.proto", "content": source}),
        "workspace-write = 'allow'",
    )
    .exits(0);
    send(&sandbox, "put", "").exits(1);
    assert_eq!(server.seen(), []);
    let output = send(&sandbox, "put", "unsafe-send = 'allow'").exits(1);
    assert!(
        format!("{output:?}").contains("holds a secret in a field"),
        "{output:?}"
    );
}

#[test]
fn an_agent_reads_proto_files_only_inside_the_workspace() {
    let (sandbox, server) = (Sandbox::new(), shop(""));
    let outside = sandbox.home().join("protos");
    std::fs::create_dir_all(outside.join("shop/v1")).unwrap();
    std::fs::write(outside.join("shop.proto"), SHOP).unwrap();
    std::fs::write(outside.join("shop/v1/item.proto"), ITEM).unwrap();
    sandbox.write("specs/shop.proto", SHOP);
    let outside = outside.to_str().unwrap();
    for keys in [
        format!("proto = '{outside}/shop.proto'"),
        format!("proto = 'specs/shop.proto'\nimport-paths = ['{outside}']"),
    ] {
        save(&sandbox, "get", &server, "Get", "{}", &keys);
        let before = calls(&server).len();
        sandbox
            .run(&[
                "tool",
                "send_request",
                r#"{"path": "get"}"#,
                "--file-root",
                outside,
            ])
            .exits(1);
        sandbox.run(&["send", "get"]).exits(1);
        assert_eq!(calls(&server).len(), before);
        sandbox
            .run(&["send", "get", "--file-root", outside])
            .exits(0);
    }
}

#[test]
fn a_credential_is_recognized_in_the_base64_of_a_gateway_too() {
    // {"password":"hunter2-9f8e7d6c"}
    let value = "eyJwYXNzd29yZCI6Imh1bnRlcjItOWY4ZTdkNmMifQ==";
    let body = json!({"kvs": [{"key": "Zm9v", "value": value}]}).to_string();
    let server = echolot_testkit::Server::start(move |_| {
        echolot_testkit::Reply::new(200, body.clone()).header("content-type", "application/json")
    });
    let arguments = json!({"url": server.url("/")}).to_string();
    let words = [
        "tool",
        "send_request",
        &arguments,
        "--allow-host",
        server.host(),
    ];
    let shown = Sandbox::new().run(&words).exits(0).stdout;
    assert!(
        shown.contains("Zm9v") && shown.contains("••••••"),
        "{shown}"
    );
    assert!(!shown.contains(&value[20..36]), "{shown}");
}
