//! What has changed between two specs, and how it is graded.

use echolot_core::spec::{Grade, Spec};
use serde_json::{Value, json};

fn lines(old: &Spec, new: &Spec) -> Vec<String> {
    old.diff(new)
        .unwrap()
        .iter()
        .map(ToString::to_string)
        .collect()
}

/// A spec in which `schema` is both sent and received.
fn both_ways(schema: &Value) -> Spec {
    let content =
        json!({"content": {"application/json": {"schema": {"properties": {"a": schema}}}}});
    let paths = json!({"/": {"put": {"requestBody": content, "responses": {"200": content}}}});
    Spec::parse(
        "a.json",
        json!({"openapi": "3.1.0", "paths": paths}).to_string(),
    )
    .unwrap()
}

#[test]
fn a_change_is_graded_by_the_way_its_schema_travels() {
    use Grade::{Breaking, Info, Warning};
    let field = json!({"properties": {"b": {}}});
    let needed = json!({"properties": {"b": {}}, "required": ["b"]});
    let either = json!({"oneOf": [{"type": "string"}, {"type": "integer"}]});
    #[rustfmt::skip]
    let cases = [
        (json!({"type": "integer"}), json!({"type": "number"}), Info, Breaking),
        (json!({"type": "number"}), json!({"type": "integer"}), Breaking, Info),
        (json!({"type": "string"}), json!({"type": "integer"}), Breaking, Breaking),
        (json!({"format": "int32"}), json!({"format": "int64"}), Info, Breaking),
        (json!({"type": "string"}), json!({"type": ["string", "null"]}), Info, Breaking),
        (json!({"enum": [1, 2]}), json!({"enum": [1]}), Breaking, Info),
        (json!({"enum": [1]}), json!({"enum": [1, 2]}), Info, Warning),
        (json!({"maximum": 5}), json!({"exclusiveMaximum": 5}), Breaking, Info),
        (json!({"maxLength": 5}), json!({"maxLength": 6}), Info, Breaking),
        (json!({}), json!({"maxLength": 6}), Warning, Info),
        (json!({}), json!({"minLength": 1}), Breaking, Info),
        (json!({}), json!({"pattern": "^a"}), Breaking, Info),
        (json!({"items": {"minimum": 1}}), json!({"items": {"minimum": 0}}), Info, Breaking),
        (json!({"then": {"minimum": 1}}), json!({"then": {"minimum": 2}}), Breaking, Info),
        (json!({"prefixItems": [{}, {}]}), json!({"prefixItems": [{}]}), Info, Breaking),
        (json!({"x-extensible-enum": [1, 2]}), json!({"x-extensible-enum": [1]}), Breaking, Info),
        (json!({}), needed.clone(), Breaking, Info),
        (json!({}), field.clone(), Info, Info),
        (field.clone(), needed.clone(), Breaking, Info),
        (needed.clone(), field.clone(), Info, Breaking),
        (needed, json!({}), Warning, Breaking),
        (field, json!({}), Warning, Warning),
        (json!({"type": "string"}), either.clone(), Info, Breaking),
        (either, json!({"type": "string"}), Breaking, Info),
    ];
    for (old, new, request, response) in cases {
        let changes = both_ways(&old).diff(&both_ways(&new)).unwrap();
        let grades = |place| -> Vec<_> {
            let there = changes.iter().filter(|it| it.place.starts_with(place));
            there.map(|it| it.grade).collect()
        };
        assert_eq!(
            (grades("body $.a"), grades("response 200 $.a")),
            (vec![request], vec![response]),
            "{old} to {new}"
        );
    }
}

#[test]
fn the_same_api_written_another_way_has_no_changes() {
    let old = "swagger: '2.0'
basePath: /v1
paths:
  /pets/{id}:
    put:
      parameters:
        - {name: id, in: path, required: true, type: integer, minimum: 0, exclusiveMinimum: true}
        - {name: X-Trace, in: header, type: string}
        - {name: pet, in: body, required: true, schema: {$ref: '#/definitions/Pet'}}
      responses: {200: {schema: {$ref: '#/definitions/Pet'}}}
definitions:
  Pet:
    type: object
    required: [name]
    properties: {name: {type: string}, nick: {type: string, x-nullable: true}, mother: {$ref: '#/definitions/Pet'}}
";
    let new = "openapi: 3.1.0
paths:
  /v1/pets/{petId}:
    parameters: [{name: petId, in: path, required: true, schema: {type: integer, exclusiveMinimum: 0}}]
    put:
      parameters: [{name: x-trace, in: header, schema: {type: string}}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Animal'}}}}
      responses: {'200': {content: {application/json: {schema: {$ref: '#/components/schemas/Animal'}}}}}
components:
  schemas:
    Named: {type: object, required: [name], properties: {name: {type: string, description: Its name}}}
    Animal:
      allOf:
        - $ref: '#/components/schemas/Named'
        - properties: {mother: {$ref: '#/components/schemas/Animal'}, nick: {anyOf: [{type: string}, {type: 'null'}]}}
";
    let [old, new] = [old, new].map(|text| Spec::parse("a.yaml", text).unwrap());
    assert_eq!((lines(&old, &new), lines(&new, &old)), (vec![], vec![]));
}

const SHOP: &str = "  /owners:
    get:
      responses: {'200': {content: {application/json: {schema: {$ref: '#/components/schemas/Owner'}}}}}
  /pets:
    get:
      parameters: [{name: limit, in: query, schema: {type: integer}}, {name: kind, in: query}]
      responses:
        '200':
          headers: {X-Total: {required: true}}
          content: {application/json: {schema: {items: {$ref: '#/components/schemas/Pet'}}}, text/csv: {}}
        '404': {}
    delete: {}
    patch: {deprecated: true}
    put: {deprecated: true, x-sunset: '2999-01-01'}
components:
  schemas:
    Owner: {properties: {pets: {items: {$ref: '#/components/schemas/Pet'}}}}
    Pet: {required: [name], properties: {name: {}, owner: {$ref: '#/components/schemas/Owner'}}}
";

#[test]
fn operations_are_compared_and_a_shared_schema_is_reported_once() {
    let new = [
        ("required: [name], properties: {name: {}, ", "properties: {"),
        (
            "{name: limit, in: query,",
            "{name: limit, in: query, required: true,",
        ),
        ("{name: kind, in: query}", "{name: sort, in: query}"),
        ("X-Total", "X-Count"),
        (", text/csv: {}", ""),
        ("'404'", "'410'"),
        (
            "    delete: {}\n    patch: {deprecated: true}\n    put:",
            "    post:",
        ),
    ];
    let new = new
        .iter()
        .fold(SHOP.to_owned(), |text, (old, new)| text.replace(old, new));
    insta::assert_snapshot!(lines(&super::spec(SHOP), &super::spec(&new)).join("\n"));
}

#[test]
fn a_reference_that_one_side_cannot_follow_fails_the_comparison() {
    let broken = super::spec(&SHOP.replace("    Owner:", "    Keeper:"));
    let error = super::spec(SHOP).diff(&broken).unwrap_err().to_string();
    assert!(
        error.contains("`#/components/schemas/Owner` leads nowhere"),
        "{error}"
    );
    assert_eq!(broken.diff(&broken).unwrap().count(Grade::Warning), 1);
}

#[test]
#[ignore = "needs ECHOLOT_TEST_DATA"]
fn a_public_document_has_no_changes_from_itself() {
    for path in super::public_documents() {
        let [old, new] = [(); 2].map(|()| Spec::open(&path).unwrap());
        assert_eq!(lines(&old, &new), [""; 0]);
    }
}
