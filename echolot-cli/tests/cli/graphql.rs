//! GraphQL subscriptions, and queries that `validate` checks against a schema.

use echolot_testkit::{Server, SocketServer, check, secret};
use serde_json::{Value, json};

use crate::support::{Sandbox, TOKEN};

/// The test server takes the last subprotocol, and this puts the older one first.
const CURRENT: &str = "[[headers]]\nname = 'Sec-WebSocket-Protocol'\nvalue = 'graphql-ws'\n";

fn save(sandbox: &Sandbox, slug: &str, url: &str, query: &str, more: &str) {
    sandbox.write(
        format!("requests/{slug}.gql.toml"),
        format!("url = '{url}'\n{more}"),
    );
    sandbox.write(format!("requests/{slug}.graphql"), query);
}

fn over_socket(server: &SocketServer, query: &str, more: &str) -> Sandbox {
    let (sandbox, url) = (Sandbox::new(), server.url("/").replace("ws:", "http:"));
    save(
        &sandbox,
        "ticks",
        &url,
        query,
        &format!("transport = 'websocket'\n{more}"),
    );
    sandbox
}

/// Answers a ping's pong with two results. Words in the query make it do more.
fn ticker() -> SocketServer {
    SocketServer::start(|peer| {
        let is_older = peer.request.headers()["sec-websocket-protocol"]
            .to_str()
            .unwrap()
            .ends_with("graphql-ws");
        if peer.read().unwrap().to_string().contains("wrong") {
            return peer.close(4403, "Forbidden");
        }
        peer.send(r#"{"type":"connection_ack"}"#);
        let operation = peer.read().unwrap().to_string();
        if is_older {
            peer.send(r#"{"type":"ka"}"#);
        } else {
            peer.send(r#"{"type":"ping"}"#);
            peer.read();
        }
        let mut say = |kind: &str, payload: Value| {
            peer.send(json!({"id": "1", "type": kind, "payload": payload}).to_string())
        };
        if operation.contains("unknown") {
            let error = json!({"message": "no such field"});
            say("error", if is_older { error } else { json!([error]) });
        } else {
            for tick in 1..=2 {
                say(
                    if is_older { "data" } else { "next" },
                    json!({"data": {"tick": tick}}),
                );
            }
            if operation.contains("drop") {
                return;
            } else if !operation.contains("endless") {
                say("complete", Value::Null);
            }
        }
        peer.hold();
    })
}

fn heard(server: &SocketServer) -> Vec<Value> {
    let frames = server.heard().into_iter();
    frames
        .map(|it| serde_json::from_str(&it.to_string()).unwrap())
        .collect()
}

#[test]
fn a_subscription_speaks_the_protocol_that_the_server_picks() {
    for (header, expected) in [
        (
            CURRENT,
            &["connection_init", "subscribe", "pong", "complete"][..],
        ),
        ("", &["connection_init", "start", "stop"]),
    ] {
        let (server, count) = (ticker(), check("message-count", "equals", "2"));
        let more = format!(
            "graphql-variables = '{{\"n\": 1}}'\nconnection-params = '{{\"token\": \"{{{{token}}}}\"}}'\n{header}{count}\
             [settings]\nstop-when = '$.data.tick'\nstop-when-equals = '2'"
        );
        let mut sandbox = over_socket(&server, "subscription { endless }", &more);
        sandbox
            .env("ECHOLOT_SECRET_TOKEN", TOKEN)
            .manifest(&secret("token"));
        sandbox.run(&["validate"]).exits(0);
        sandbox.run(&["run", "."]).exits(0);
        let heard = heard(&server);
        assert_eq!(Vec::from_iter(heard.iter().map(|it| &it["type"])), expected);
        assert_eq!(heard[0]["payload"], json!({"token": TOKEN}));
        assert_eq!(
            heard[1]["payload"],
            json!({"query": "subscription { endless }", "variables": {"n": 1}})
        );
        assert!(sandbox.files_holding(TOKEN).is_empty());
    }
}

#[test]
fn errors_a_refusal_and_a_drop_fail_a_subscription() {
    let server = ticker();
    let run = |query: &str, more: &str, code| {
        over_socket(&server, query, more)
            .run(&["run", "."])
            .exits(code)
            .stdout
    };
    run("subscription { tick }", CURRENT, 0);
    for header in [CURRENT, ""] {
        assert!(run("subscription { unknown }", header, 1).contains("no such field"));
        run(
            "subscription { unknown }",
            &(check("graphql-errors", "equals", "1") + header),
            0,
        );
    }
    assert!(
        run(
            "subscription { drop }",
            &check("message-count", "equals", "2"),
            1
        )
        .contains("dropped")
    );
    let refused = "connection-params = '{\"token\": \"wrong\"}'\n";
    assert!(run("subscription { tick }", refused, 1).contains("Forbidden"));
    run(
        "subscription { tick }",
        &format!("{refused}{}", check("status", "equals", "403")),
        0,
    );
}

#[test]
fn a_query_over_a_socket_has_its_result_for_a_body() {
    let output = over_socket(&ticker(), "{ tick }", CURRENT)
        .run(&["send", "ticks"])
        .exits(0);
    assert_eq!(output.stdout, r#"{"data":{"tick":1}}"#);
}

#[test]
fn an_agent_may_subscribe_but_not_mutate() {
    let (server, send) = (ticker(), ["tool", "send_request", r#"{"path": "ticks"}"#]);
    over_socket(&server, "mutation { tick }", "")
        .run(&send)
        .exits(1);
    assert!(server.heard().is_empty());
    let output = over_socket(&server, "subscription { tick }", "")
        .run(&send)
        .exits(0);
    assert!(
        output.stdout.contains(r#"{"data":{"tick":2}}"#),
        "{output:?}"
    );
}

#[test]
fn a_subscription_over_http_asks_for_events() {
    let (sandbox, server) = (Sandbox::new(), Server::echo());
    for (query, asks) in [("subscription { tick }", true), ("{ tick }", false)] {
        save(&sandbox, "ticks", &server.url("/"), query, "");
        sandbox.run(&["send", "ticks"]);
        assert_eq!(
            server
                .last()
                .header("accept")
                .unwrap()
                .starts_with("text/event-stream"),
            asks
        );
    }
}

#[test]
fn errors_in_events_fail_a_subscription_and_its_end_is_no_result() {
    let server = Server::start(|seen| {
        let second = match seen.path() {
            "/fails" => r#"{"errors":[{"message":"the clock broke"}]}"#,
            _ => r#"{"data":{"tick":2}}"#,
        };
        let events = format!(
            "event: next\ndata: {{\"data\":{{\"tick\":1}}}}\n\nevent: next\ndata: {second}\n\nevent: complete\ndata:\n\n"
        );
        echolot_testkit::Reply::new(200, events).header("content-type", "text/event-stream")
    });
    let (sandbox, query) = (Sandbox::new(), "subscription { tick }");
    save(&sandbox, "fails", &server.url("/fails"), query, "");
    let output = sandbox.run(&["run", "fails"]).exits(1);
    assert!(output.stdout.contains("the clock broke"), "{output:?}");
    let failed = sandbox.run(&["history", "--failed"]).exits(0).stdout;
    assert!(
        failed.contains("/fails → 200") && failed.contains("with an error"),
        "{failed}"
    );
    let new = ["flow", "new", "watch", "--template", "paginate-and-export"];
    let file = sandbox.run(&new).exits(0).stdout;
    let flow = sandbox
        .read(file.trim())
        .replace("request = \"\"", "request = \"fails\"");
    sandbox.write(file.trim(), flow);
    let output = sandbox.run(&["flow", "run", "watch"]).exits(1);
    assert!(
        format!("{output:?}").contains("the clock broke"),
        "{output:?}"
    );
    let two = "assertions = [{target = 'message-count', check = 'equals', expected = '2'}]";
    save(&sandbox, "works", &server.url("/"), query, two);
    sandbox.run(&["run", "works"]).exits(0);
}

#[test]
fn an_agent_subscribes_at_a_websocket_address_with_connection_params() {
    let server = ticker();
    let arguments = json!({"url": server.url("/"), "graphql": "subscription { tick }", "options": {"connection-params": {"team": "a"}}});
    let (sandbox, words) = (
        over_socket(&server, "{ tick }", ""),
        ["tool", "send_request", &arguments.to_string()],
    );
    let output = sandbox.run(&words).exits(0);
    assert!(output.stdout.contains(r#"{"tick":2}"#), "{output:?}");
    assert_eq!(heard(&server)[0]["payload"], json!({"team": "a"}));
}

const SCHEMA: &str = "enum Shelf { TOP FLOOR } input Filter { shelf: Shelf! price: Float }
type Book @key(fields: \"id\") { id: ID! title: String! }
type Query { books(filter: Filter, first: Int = 10): [Book!]! book(id: ID!): Book }";

#[test]
fn validate_names_the_place_and_the_fix() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "specs/shop.graphql",
        format!("\u{feff}{SCHEMA}").replace('\n', "\r\n"),
    );
    sandbox.write("specs/broken.graphql", "type Query {\n  a: }");
    sandbox.manifest(&echolot_testkit::variable("any", "1"));
    let by_filter = "query ($f: Filter, $n: Int) { books(filter: $f, first: $n) { id } }";
    let requests = [
        (
            "fine",
            by_filter,
            r#"{"f": {"shelf": "TOP", "price": 3}, "n": 1}"#,
        ),
        (
            "fine-with-tokens",
            "{ books(first: {{any}}) { id {{any}} ... @defer { title } } }",
            "",
        ),
        (
            "fine-with-open-variables",
            by_filter,
            r#"{"f": {"shelf": "{{any}}"}, "n": {{any}}}"#,
        ),
        (
            "field",
            "query ($id: ID!) {\n  bok(id: $id) { id }\n  books { titel }\n}",
            "",
        ),
        ("argument", "{ books(frist: 1) { id } book { id } }", ""),
        (
            "value",
            "{ books(filter: {shelf: top}, first: \"1\") { id } }",
            "",
        ),
        ("syntax", "{ books { id }", ""),
        (
            "operations",
            "query A { books { id } } query B { books { id } }",
            "",
        ),
        (
            "variable-missing",
            "query ($id: ID!) { book(id: $id) { id } }",
            "",
        ),
        (
            "variable-wrong",
            by_filter,
            r#"{"f": {"shelf": "MIDDLE"}, "n": "1"}"#,
        ),
    ];
    for (slug, query, variables) in requests {
        save(
            &sandbox,
            slug,
            "http://shop.test",
            query,
            &format!("schema = 'shop.graphql'\ngraphql-variables = '{variables}'"),
        );
    }
    let expected = format!(
        "schema = 'specs/shop.graphql'\n{}",
        check("graphql-errors", "exists", "")
    );
    save(
        &sandbox,
        "expected",
        "http://shop.test",
        "{ nothing }",
        &expected,
    );
    save(
        &sandbox,
        "schema-missing",
        "http://shop.test",
        "{ a }",
        "schema = 'gone.graphql'",
    );
    save(
        &sandbox,
        "schema-broken",
        "http://shop.test",
        "{ a }",
        "schema = 'broken.graphql'",
    );
    insta::assert_snapshot!(sandbox.run(&["validate"]).exits(1).stderr);
}

#[test]
fn a_schema_may_be_the_json_of_an_introspection() {
    let field = json!({"name": "hello", "args": [], "type": {"kind": "SCALAR", "name": "String"}});
    let schema = json!({"__schema": {"queryType": {"name": "Root"}, "types": [{"kind": "OBJECT", "name": "Root", "fields": [field]}]}});
    for json in [json!({"data": schema}), schema] {
        let sandbox = Sandbox::new();
        sandbox.write("specs/shop.json", json.to_string());
        save(
            &sandbox,
            "a",
            "http://shop.test",
            "{ hello @cached }",
            "schema = 'shop.json'",
        );
        sandbox.run(&["validate"]).exits(0);
        save(
            &sandbox,
            "a",
            "http://shop.test",
            "{ helo }",
            "schema = 'shop.json'",
        );
        let output = sandbox.run(&["validate"]).exits(1);
        assert!(
            output.stderr.contains("a.graphql:1:3: ")
                && output.stderr.contains("did you mean `hello`?"),
            "{output:?}"
        );
    }
}
