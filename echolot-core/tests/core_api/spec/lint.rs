//! The linter's rules and positions.

use echolot_core::spec::{self, Document, Severity};

fn findings(name: &str, text: &str) -> String {
    let findings = spec::lint(Document::parse(name, text)).unwrap();
    findings
        .iter()
        .map(|finding| format!("{finding} {}\n", finding.pointer))
        .collect::<String>()
        + &findings.to_string()
}

#[test]
fn every_rule_reports_its_place() {
    insta::assert_snapshot!(findings(
        "shop.yaml",
        "openapi: 3.0.3
info:
  title: Shop
  titel: Shop
paths:
  pets:
    get:
      operationId: list
      summary: List
      tags: [pets]
      security: [{tokn: []}]
  /pets/{id}:
    get:
      operationId: list
      parameters:
        - {name: key, in: path, description: d, schema: {type: string}}
        - {name: q, in: query, description: d, schema: {type: array}}
        - {name: q, in: query, schema: {enum: []}}
      responses:
        '200':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Pets'}
        ok: {$ref: 'https://example.com/ok.yaml'}
  /pets/{name}:
    servers: [{url: 'https://{region}.example.com'}]
    summary: 1
    summary: 2
components:
  schemas:
    Pet: {type: text, requierd: [a], const: 1}
    A: {$ref: '#/components/schemas/A'}
  securitySchemes:
    token: {type: http}
"
    ));
}

#[test]
fn columns_count_characters_in_json() {
    let text = r#"{"openapi":"3.1.0","info":{"title":"äöü","description":"d","version":1},"servers":[{"url":"/"}],"paths":{}}"#;
    assert_eq!(
        findings("a.json", text),
        "a.json:1:70: error: `version` must be a string, not a number; put it in quotes [structure] /info/version\n1 error, 0 warnings, 0 hints"
    );
}

#[test]
fn what_is_no_spec_gets_one_error() {
    for (text, rule) in [
        ("", "openapi-version"),
        ("a: [", "syntax"),
        ("openapi: 4.0.0", "openapi-version"),
        ("- 1", "openapi-version"),
    ] {
        let findings = spec::lint(Document::parse("a.yaml", text)).unwrap();
        assert_eq!(
            findings
                .iter()
                .map(|finding| finding.rule)
                .collect::<Vec<_>>(),
            [rule]
        );
    }
}

#[test]
fn data_is_not_taken_for_structure() {
    let text = "openapi: 3.1.0
info: {title: t, version: '1', description: d}
servers: [{url: /}]
components:
  schemas:
    A:
      $anchor: a
      type: [object, 'null']
      example: {$ref: nowhere, type: array}
      x-extra: {type: nonsense}
      properties: {$ref: {type: string}, type: true, x-id: {$ref: '#a'}}
";
    assert_eq!(findings("a.yaml", text), "0 errors, 0 warnings, 0 hints");
}

#[test]
#[ignore = "needs ECHOLOT_TEST_DATA"]
fn the_public_documents_have_no_errors() {
    for path in super::public_documents() {
        let findings = Document::open(&path).unwrap().lint();
        let serious: Vec<_> = findings
            .iter()
            .filter(|finding| finding.severity != Severity::Hint)
            .map(|finding| finding.rule)
            .collect();
        let has_servers = path.to_string_lossy().contains("petstore");
        assert_eq!(
            serious,
            if has_servers { vec![] } else { vec!["servers"] },
            "{path:?}"
        );
    }
}

#[test]
fn examples_are_compared_with_their_schemas() {
    let spec = super::spec(
        r##"  /pets:
    post:
      parameters:
        - {name: limit, in: query, schema: {type: integer}, example: many}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Pet'}
            examples:
              withoutId: {value: {name: Rex}}
              asText: {value: '{"name": "Rex"}'}
              nameless: {$ref: '#/components/examples/Nameless'}
          application/xml: {schema: {$ref: '#/components/schemas/Pet'}, example: <pet/>}
      responses: {'204': {description: made}}
components:
  examples:
    Nameless: {value: {age: 3}}
  schemas:
    Pet:
      type: object
      required: [id, name]
      properties: {id: {type: integer, readOnly: true}, name: {type: string, example: 7}}
"##,
    );
    let findings = spec.document().lint();
    let found = findings.iter().filter(|it| it.rule == "example-schema");
    let found: Vec<_> = found
        .map(|it| format!("{} {}", it.pointer, it.message))
        .collect();
    let unfit = "the example does not fit its schema: $:";
    assert_eq!(
        found,
        [
            format!(
                r#"/paths/~1pets/post/parameters/0/example {unfit} "many" is not of type "integer""#
            ),
            format!(r#"/components/examples/Nameless/value {unfit} "name" is a required property"#),
            format!(
                r#"/components/schemas/Pet/properties/name/example {unfit} 7 is not of type "string""#
            ),
        ]
    );
}
