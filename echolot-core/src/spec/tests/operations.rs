//! The view of operations, example data and validation.

use crate::exchange::Headers;
use crate::spec::{Incoming, Location, Operation, Sampler, Schema, SecurityKind, Spec};
use serde_json::{Value, json};

pub(super) fn spec(paths: &str) -> Spec {
    let head = "openapi: 3.0.3\ninfo: {title: Shop, version: '1'}\npaths:\n";
    Spec::parse("shop.yaml", format!("{head}{paths}")).unwrap()
}

fn pairs(text: &str) -> Vec<(String, String)> {
    text.split_terminator('&')
        .map(|pair| pair.split_once('=').unwrap())
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

fn problems(
    operation: &Operation,
    path: &str,
    query: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Vec<String> {
    let headers: Headers = headers.iter().copied().collect();
    let request = Incoming {
        path: &pairs(path),
        query: &pairs(query),
        headers: &headers,
        body: body.as_bytes(),
    };
    operation
        .validate_request(&request)
        .iter()
        .map(ToString::to_string)
        .collect()
}

const LOANS: &str = "  /loans/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    put:
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
        - {name: tags, in: query, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: filter, in: query, style: deepObject, schema: {type: object, properties: {open: {type: boolean}}}}
        - {name: X-Branch, in: header, required: true, schema: {enum: [north]}}
        - {name: seat, in: cookie, schema: {type: integer, maximum: 9}}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: '#/components/schemas/Loan'}}
          application/x-www-form-urlencoded: {schema: {$ref: '#/components/schemas/Loan'}}
      responses:
        '404': {description: None}
        2XX:
          description: Done
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Loan'}
              examples:
                big: {value: {id: 73000000000000000001230, copies: 2.50}}
                other: {value: {}}
components:
  schemas:
    Loan:
      type: object
      required: [id, copies]
      properties:
        id: {type: integer, readOnly: true}
        copies: {type: integer, minimum: 0, exclusiveMinimum: true}
        note: {type: string, nullable: true}
";

#[test]
fn requests_are_validated_with_located_problems() {
    let spec = spec(LOANS);
    let put = spec.operation("put /loans/{other}").unwrap();
    let json = [
        ("x-branch", "north"),
        ("Content-Type", "application/json; charset=utf-8"),
    ];
    assert_eq!(
        problems(
            put,
            "id=7",
            "tags=1,2&filter[open]=true",
            &json,
            r#"{"copies":1,"note":null}"#
        ),
        [""; 0]
    );
    let form = [
        json[0],
        ("Content-Type", "application/x-www-form-urlencoded"),
    ];
    assert_eq!(problems(put, "id=7", "", &form, "copies=2&note=3"), [""; 0]);
    let wrong = [
        problems(
            put,
            "id=x",
            "tags=1,b&filter[open]=1",
            &[json[1], ("Cookie", "a=1; seat=10")],
            r#"{"copies":0,"note":1}"#,
        ),
        problems(put, "id=7", "", &json, ""),
        problems(put, "id=7", "", &json, "{"),
        problems(
            put,
            "id=7",
            "",
            &[json[0], ("Content-Type", "text/plain")],
            "a",
        ),
    ];
    insta::assert_snapshot!(wrong.map(|problems| problems.join("\n")).join("\n\n"));
}

#[test]
fn responses_are_validated_by_their_status() {
    let spec = spec(LOANS);
    let places = |status, content_type, body: &str| -> Vec<String> {
        spec.operations()[0]
            .validate_response(status, content_type, body.as_bytes())
            .into_iter()
            .map(|problem| problem.place)
            .collect()
    };
    assert_eq!(
        places(201, Some("application/hal+json"), r#"{"id":1,"copies":1}"#),
        [""; 0]
    );
    assert_eq!(places(404, Some("text/html"), "<p>"), [""; 0]);
    assert_eq!(places(200, None, r#"{"copies":1}"#), ["body $"]);
    assert_eq!(
        places(200, Some("text/html"), "<p>"),
        ["header Content-Type"]
    );
    assert_eq!(places(500, None, ""), ["status"]);
}

#[test]
fn examples_keep_their_digits_and_generated_data_echoes_the_path() {
    let spec = spec(LOANS);
    let success = spec.operations()[0].success().unwrap();
    let (media, sampler) = (
        &success.content[0],
        &mut Sampler::new(1).echoing(&pairs("id=42")),
    );
    assert_eq!(success.code(), 200);
    assert_eq!(
        media.sample(None, sampler).text,
        "{\n  \"id\": 73000000000000000001230,\n  \"copies\": 2.50\n}"
    );
    assert_eq!(media.sample(Some("other"), sampler).source, "other");
    let [first, second] =
        [(); 2].map(|()| serde_json::from_str::<Value>(&media.generate(sampler)).unwrap());
    assert_eq!(first["id"], 42);
    assert_ne!(first, second);
}

#[test]
fn swagger_looks_like_openapi() {
    let text = "swagger: '2.0'
host: shop.example.com
basePath: /v1/
schemes: [http]
security: [{key: []}]
securityDefinitions: {key: {type: apiKey, name: k, in: query}}
paths:
  /pets:
    post:
      parameters:
        - {name: ids, in: query, type: array, items: {type: integer}, collectionFormat: pipes}
        - {name: age, in: formData, type: integer, required: true}
      responses:
        200: {description: ok, schema: {type: string}, examples: {application/json: fine}}
";
    let spec = Spec::parse("a.yaml", text).unwrap();
    let post = &spec.operations()[0];
    assert_eq!(
        (spec.server().unwrap(), spec.base_path()),
        ("http://shop.example.com/v1".to_owned(), "/v1".to_owned())
    );
    assert_eq!(
        post.security[0][0].kind,
        SecurityKind::ApiKey {
            name: "k".to_owned(),
            location: Location::Query
        }
    );
    assert_eq!(
        post.responses[0].content[0]
            .sample(None, &mut Sampler::new(1))
            .text,
        "\"fine\""
    );
    let form = [("Content-Type", "application/x-www-form-urlencoded")];
    assert_eq!(problems(post, "", "ids=1|2", &form, "age=3"), [""; 0]);
    assert_eq!(problems(post, "", "ids=1,2", &form, "age=old").len(), 2);
}

/// The schema `A` among these, as a response's.
fn schema(version: &str, schemas: Value) -> Schema {
    let content = json!({"application/json": {"schema": {"$ref": "#/components/schemas/A"}}});
    let document = json!({"openapi": version, "paths": {"/a": {"get": {"responses": {"200": {"content": content}}}}}, "components": {"schemas": schemas}});
    let text = document
        .to_string()
        .replace("\"@", "\"#/components/schemas/");
    Spec::parse("a.json", text).unwrap().operations()[0].responses[0].content[0]
        .schema
        .clone()
        .unwrap()
}

#[test]
fn generated_data_fits_its_schema() {
    let formats = "date-time date time duration email uri hostname ipv4 ipv6 uuid byte json-pointer uri-template regex";
    let mut cases: Vec<Value> = formats
        .split(' ')
        .map(|format| json!({"A": {"type": "string", "format": format}}))
        .collect();
    cases.extend([
        json!({"A": {"type": "string", "pattern": "^[A-Z]{2}-\\d+(x|y)?$", "maxLength": 6}}),
        json!({"A": {"type": "string", "pattern": "^[a-f0-9]+$", "minLength": 40, "maxLength": 40}}),
        json!({"A": {"type": "string", "minLength": 30, "maxLength": 31, "example": "short"}}),
        json!({"A": {"type": "integer", "exclusiveMinimum": 5000, "maximum": 5010, "multipleOf": 7}}),
        json!({"A": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.01}}),
        json!({"A": {"type": "integer", "maximum": -3}}),
        json!({"A": {"type": "array", "minItems": 3, "uniqueItems": true, "items": {"enum": [1, 2, 3]}}}),
        json!({"A": {"prefixItems": [{"const": "a"}, {"type": ["null", "boolean"]}], "items": false}}),
        json!({"A": {"type": "object", "minProperties": 2, "additionalProperties": {"type": "integer"}}}),
        json!({"A": {"allOf": [{"$ref": "@B"}, {"required": ["b"], "properties": {"a": {"minimum": 2000}}}]}, "B": {"required": ["a"], "properties": {"a": {"type": "integer"}}}}),
        json!({"A": {"oneOf": [{"required": ["a"]}, {"required": ["b"]}], "properties": {"a": {"type": "string"}, "b": {"type": "string"}}}}),
        json!({"A": {"required": ["children"], "properties": {"parent": {"$ref": "@A"}, "children": {"type": "array", "items": {"$ref": "@A"}}}}}),
        json!({"A": {"anyOf": [{"type": "object", "required": ["left"], "properties": {"left": {"$ref": "@A"}}}, {"type": "integer"}]}}),
        json!({"A": {"type": "object", "properties": {"kind": {"type": "string"}}, "oneOf": [{"$ref": "@B"}], "discriminator": {"propertyName": "kind"}}, "B": {"allOf": [{"$ref": "@A"}]}}),
    ]);
    for case in cases {
        let schema = schema("3.1.0", case.clone());
        for seed in 0..10 {
            let value = Sampler::new(seed).value(&schema);
            assert_eq!(schema.validate(&value), [], "{value} for {case}");
        }
    }
}

#[test]
fn generated_data_looks_like_its_field_names() {
    let fields = json!({"contact_email": {"type": "string"}, "createdAt": {"type": "string"}, "secret": {"type": "string", "writeOnly": true}});
    let value = Sampler::new(1).value(&schema("3.0.3", json!({"A": {"properties": fields}})));
    assert!(value["contact_email"].as_str().unwrap().contains('@'));
    assert!(value["createdAt"].as_str().unwrap().ends_with('Z'));
    assert_eq!(value.get("secret"), None);
}

#[test]
fn schemas_without_end_give_small_examples() {
    let links: serde_json::Map<_, _> = (0..30)
        .map(|n| (format!("link{n}"), json!({"$ref": "@A"})))
        .collect();
    for case in [
        json!({"A": {"properties": links}}),
        json!({"A": {"required": links.keys().collect::<Vec<_>>(), "properties": links}}),
        json!({"A": {"$ref": "@B"}, "B": {"$ref": "@A"}}),
        json!({"A": {"allOf": [{"$ref": "@A"}]}}),
    ] {
        assert!(
            Sampler::new(1)
                .value(&schema("3.0.3", case))
                .to_string()
                .len()
                < 50_000
        );
    }
}
