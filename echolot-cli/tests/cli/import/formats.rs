use echolot_testkit::{Reply, Server};
use serde_json::json;

use super::import;
use crate::support::Sandbox;

#[test]
fn a_browsers_archive() {
    insta::assert_snapshot!(import(&["session.har"], &["s3ss10n", "pw-1234"]));
}

#[test]
fn a_bruno_directory() {
    insta::assert_snapshot!(import(&["bruno"], &["bru-1234", "pw-1234"]));
}

#[test]
fn both_insomnia_formats_give_the_same() {
    let credentials = ["ins-1234", "pw-1234"];
    let newer = import(&["insomnia-5.yaml"], &credentials);
    assert_eq!(import(&["insomnia-4.json"], &credentials), newer);
    insta::assert_snapshot!(newer);
}

#[test]
fn the_configurations_of_mcp_clients() {
    insta::assert_snapshot!(import(
        &["mcp.json", "codex.toml"],
        &["ghp_0123", "db-pass", "arg-1234", "hdr-1234"]
    ));
}

#[test]
fn a_schema_that_refers_to_itself_gives_a_finite_example() {
    let spec = "openapi: 3.0.3\ninfo: {title: Trees, version: '1'}\nservers: [{url: /v1}]\npaths:\n  /trees:\n    post:\n      summary: Plant\n      \
        requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Tree'}}}}\n      responses: {'204': {description: Done}}\n\
        components:\n  schemas:\n    Tree:\n      type: object\n      required: [name, children]\n      properties:\n        \
        name: {type: string, example: oak}\n        children: {type: array, items: {$ref: '#/components/schemas/Tree'}}\n";
    let server = Server::start(move |seen| {
        Reply::new(
            if seen.method == "GET" { 200 } else { 204 },
            if seen.method == "GET" { spec } else { "" },
        )
    });
    let sandbox = Sandbox::new();
    let output = sandbox
        .run(&["import", &server.url("/openapi.yaml")])
        .exits(0);
    assert!(
        output.stderr.contains("Imported the request trees/plant."),
        "{output:?}"
    );
    assert_eq!(sandbox.read("specs/trees.yaml"), spec);

    sandbox.run(&["run"]).exits(0);
    let (seen, body) = (
        server.last(),
        serde_json::from_slice::<serde_json::Value>(&server.last().body).unwrap(),
    );
    assert_eq!((seen.path(), &body["name"]), ("/v1/trees", &json!("oak")));
    assert!(seen.body.len() < 2000);
}

#[test]
fn only_environments_named_like_production_are_protected() {
    let sandbox = Sandbox::new();
    let names = [
        ("PROD", true),
        ("prod2-eu", true),
        ("ShopLive", true),
        ("pre-prod", false),
        ("NonProd", false),
        ("Products", false),
    ];
    for (name, protected) in names {
        let output = sandbox
            .run(&["import", &json!({"name": name, "values": []}).to_string()])
            .exits(0);
        let file = sandbox.read(output.stdout.trim());
        assert_eq!(
            (
                file.contains("protected = true"),
                output.stderr.contains("protected")
            ),
            (protected, protected),
            "{name}"
        );
    }
}

#[test]
fn a_request_line_among_an_archives_headers_is_no_header() {
    let (server, sandbox) = (echolot_testkit::Server::echo(), Sandbox::new());
    let headers = serde_json::json!([{"name": "GET /a?to=a", "value": "b HTTP/1.1"}, {"name": "X-A", "value": "1"}]);
    let request =
        serde_json::json!({"method": "GET", "url": server.url("/a?to=a:b"), "headers": headers});
    sandbox.write(
        "one.har",
        serde_json::json!({"log": {"entries": [{"request": request}]}}).to_string(),
    );
    sandbox.run(&["import", "one.har"]).exits(0);
    sandbox.run(&["send", "one/get-a"]).exits(0);
    assert_eq!(server.last().header("x-a"), Some("1"));
}

#[test]
fn insomnias_tags_find_a_request_by_its_id() {
    let (server, sandbox) = (
        echolot_testkit::Server::start(|seen| {
            echolot_testkit::Reply::new(200, seen.target.clone())
        }),
        Sandbox::new(),
    );
    let request = |id: &str, name: &str, text: &str| {
        serde_json::json!({"_id": id, "parentId": "w", "_type": "request", "name": name, "method": "POST", "url": server.url(&format!("/{id}")),
            "body": {"mimeType": "text/plain", "text": text}, "settingDisableRenderRequestBody": id == "second"})
    };
    let tags = "{% response 'raw', 'second', '', 'never', 60 %} {% base64 'encode', 'normal', 'a' %} {% now 'custom', 'YYYY' %} \
        {% now 'custom', 'yyyy' %} {% faker 'person', '', 'firstName' %}";
    let resources = serde_json::json!([{"_id": "w", "_type": "workspace", "name": "Shop"},
        request("first", "Twin", ""), request("second", "Twin", "{{ _.kept }}"), request("third", "Reader", tags)]);
    sandbox.write(
        "shop.json",
        serde_json::json!({"__export_format": 4, "resources": resources}).to_string(),
    );
    sandbox.run(&["import", "shop.json"]).exits(0);
    sandbox.run(&["send", "shop/reader"]).exits(0);
    let bodies: Vec<_> = server.seen().iter().map(|it| it.text()).collect();
    assert_eq!(bodies[0], "{{ _.kept }}");
    assert!(
        bodies[1].starts_with("/second YQ== 2")
            && bodies[1].matches(" 2").count() == 2
            && !bodies[1].contains('{'),
        "{bodies:?}"
    );
}
