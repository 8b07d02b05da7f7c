//! What is sent, and what it finds.

use std::sync::Mutex;

use echolot_testkit::{Reply, Seen, Server};
use serde_json::{Value, json};

use super::{lines, test_of};

fn crashing_if(is_met: impl Fn(&Seen) -> bool + Send + Sync + 'static) -> Server {
    Server::start(move |seen| Reply::new(if is_met(seen) { 500 } else { 204 }, ""))
}

async fn server_errors(spec: &str, server: &Server) -> Vec<String> {
    let mut lines = lines(&test_of(spec, server).start().await.unwrap());
    lines.retain(|line| line.contains("answers 500"));
    lines
}

fn json_of(seen: &Seen) -> Value {
    serde_json::from_slice(&seen.body).unwrap_or_default()
}

#[tokio::test]
async fn parameters_are_written_in_their_styles() {
    let spec = "/a/{label}/{matrix}/{simple}:
  get:
    parameters:
      - {in: path, name: label, style: label, explode: true, schema: {type: array, example: [1, 2]}}
      - {in: path, name: matrix, style: matrix, explode: true, schema: {type: object, example: {x: 1, y: a b}}}
      - {in: path, name: simple, schema: {type: object, example: {x: 1}}}
      - {in: query, name: form, required: true, schema: {type: array, example: [1, 2]}}
      - {in: query, name: joined, required: true, explode: false, schema: {type: array, example: [1, 2]}}
      - {in: query, name: space, required: true, style: spaceDelimited, schema: {type: array, example: [1, 2]}}
      - {in: query, name: deep, required: true, style: deepObject, schema: {type: object, example: {x: 1}}}
      - {in: query, name: json, required: true, content: {application/json: {schema: {type: object, example: {x: 1}}}}}
      - {in: header, name: X-Map, required: true, explode: true, schema: {type: object, example: {x: 1, y: 2}}}
      - {in: cookie, name: theme, required: true, schema: {type: string, example: dark}}
    responses: {default: {description: Any}}";
    let server = crashing_if(|_| false);
    test_of(spec, &server).start().await.unwrap();
    let first = &server.seen()[0];
    assert_eq!(
        first.target,
        "/a/.1.2/;x=1;y=a%20b/x,1?form=1&form=2&joined=1,2&space=1%202&deep%5Bx%5D=1&json=%7B%22x%22%3A1%7D"
    );
    assert_eq!(first.header("x-map"), Some("x=1,y=2"));
    assert_eq!(first.header("cookie"), Some("theme=dark"));
}

#[tokio::test]
async fn swagger_forms_and_base_paths_work() {
    let spec = "swagger: '2.0'
basePath: /v2
paths:
  /mixes:
    post:
      parameters:
        - {in: formData, name: parts, required: true, type: array, items: {type: integer, minimum: 3, maximum: 9}}
      responses: {default: {description: Any}}
  /uploads:
    post:
      parameters: [{in: formData, name: file, required: true, type: file}]
      responses: {default: {description: Any}}";
    let server = crashing_if(|seen| {
        seen.text() == "parts=3,4"
            || seen
                .text()
                .contains("filename=\"echolot.txt\"\r\nContent-Type: text/plain\r\n\r\n\r\n")
    });
    assert_eq!(
        server_errors(spec, &server).await,
        [
            "POST /mixes: answers 500 when body $.parts has several items",
            "POST /uploads: answers 500 when body $.file is empty"
        ]
    );
    assert!(server.seen().iter().all(|it| it.target.starts_with("/v2/")));
}

#[tokio::test]
async fn a_fault_deep_in_a_branch_is_found_and_shrunk() {
    let spec = "openapi: 3.1.0
paths:
  /runs:
    post:
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Run'}}}}
      responses: {default: {description: Any}}
components:
  schemas:
    Run:
      allOf: [{type: object, properties: {next: {$ref: '#/components/schemas/Run'}, title: {type: [string, 'null']}}}]
      properties:
        fast: {type: boolean}
        mode: {enum: [a, b, c]}
        steps:
          type: array
          items:
            oneOf: [{$ref: '#/components/schemas/Wait'}, {$ref: '#/components/schemas/Call'}]
            discriminator: {propertyName: kind}
    Wait: {type: object, required: [kind], properties: {kind: {type: string}}}
    Call: {type: object, required: [kind], properties: {kind: {type: string}, tries: {type: integer, exclusiveMinimum: 0, exclusiveMaximum: 50}}}";
    let server = crashing_if(|seen| {
        let run = json_of(seen);
        run["steps"][0] == json!({"kind": "Call", "tries": 49})
            || run["fast"] == true && run["mode"] == "c"
    });
    assert_eq!(
        server_errors(spec, &server).await,
        [
            "POST /runs: answers 500 when body $.steps[0].tries is at its maximum",
            "POST /runs: answers 500 when body $.fast is true and body $.mode is \"c\""
        ]
    );
}

#[tokio::test]
async fn a_long_text_is_shrunk_to_the_length_that_breaks() {
    let spec = "/a: {get: {parameters: [{in: query, name: q, schema: {type: string}}], responses: {default: {description: Any}}}}";
    let server = crashing_if(|seen| seen.target.len() > "/a?q=".len() + 1024);
    assert_eq!(
        server_errors(spec, &server).await,
        ["GET /a: answers 500 when query q has 1025 characters"]
    );
}

#[tokio::test]
async fn a_link_leads_to_what_names_do_not() {
    let spec = "/signups:
  post:
    responses:
      '200':
        description: Done
        links: {read: {operationId: read, parameters: {handle: '$response.body#/made/ref'}}}
/people/{handle}:
  get:
    operationId: read
    parameters: [{in: path, name: handle, schema: {type: string}}]
    responses: {default: {description: Any}}";
    let server = Server::start(|seen| match seen.path() {
        "/signups" => Reply::json(200, json!({"made": {"ref": "p-77"}})),
        "/people/p-77" => Reply::new(500, ""),
        _ => Reply::new(404, ""),
    });
    let results = test_of(spec, &server).start().await.unwrap();
    assert_eq!(lines(&results), ["GET /people/{handle}: answers 500"]);
    let commands = results.findings[0].commands.join("\n");
    assert_eq!(
        commands.replace(server.host(), "HOST"),
        "id1=$(curl -s 'http://HOST/signups' -X 'POST' | jq -r '.made.ref')\ncurl -i 'http://HOST/people/'\"$id1\""
    );
}

#[tokio::test]
async fn examples_and_ids_are_data_and_addresses_reach_nobody() {
    let spec = "/hooks:
  get: {responses: {default: {description: Any}}}
  post:
    requestBody:
      content:
        application/json:
          example: {name: '{{$uuid}}', target: 'https://hooks.example.net/a'}
          schema:
            type: object
            properties:
              name: {type: string}
              target: {type: string, format: uri, example: 'https://hooks.example.net/b'}
              smtp_host: {type: string, maxLength: 60}
    responses: {default: {description: Any}}
/hooks/{id}:
  get:
    parameters: [{in: path, name: id, schema: {type: string}}]
    responses: {default: {description: Any}}";
    let bodies = std::sync::Arc::new(Mutex::new(Vec::new()));
    let log = bodies.clone();
    let server = Server::start(move |seen| {
        log.lock().unwrap().push(json_of(seen));
        Reply::json(200, json!([{"id": "{{base}}"}]))
    });
    test_of(spec, &server).start().await.unwrap();
    assert!(
        server
            .seen()
            .iter()
            .any(|it| it.target == "/hooks/%7B%7Bbase%7D%7D")
    );
    let bodies = bodies.lock().unwrap();
    assert!(bodies.iter().any(|it| it["name"] == "{{$uuid}}"));
    let addresses = bodies
        .iter()
        .flat_map(|it| [&it["target"], &it["smtp_host"]]);
    let addresses: Vec<&str> = addresses.filter_map(Value::as_str).collect();
    assert!(addresses.len() > 10);
    for address in addresses {
        let is_none = address.is_empty() || address.starts_with("not ");
        assert!(is_none || address.contains(".invalid"), "{address}");
    }
}
