//! Schemas that refer to each other are validated one by one, with the verdicts of the whole.

use crate::spec::{Incoming, Sampler, Schema, Spec};
use serde_json::{Value, json};

fn schema_of(schemas: Value) -> Schema {
    let content = json!({"application/json": {"schema": {"$ref": "#/components/schemas/Root"}}});
    let document = json!({
        "openapi": "3.1.0",
        "paths": {"/": {"get": {"responses": {"200": {"content": content}}}}},
        "components": {"schemas": schemas},
    });
    let text = document.to_string().replace('@', "#/components/schemas/");
    let spec = Spec::parse("a.json", text).unwrap();
    spec.operations()[0].responses[0].content[0]
        .schema
        .clone()
        .unwrap()
}

fn problems(schema: &Schema, value: Value) -> Vec<String> {
    schema
        .validate(&value)
        .iter()
        .map(ToString::to_string)
        .collect()
}

#[test]
fn problems_behind_references_keep_their_places_and_counts() {
    let schema = schema_of(json!({
        "Root": {"properties": {"a/b": {"items": {"$ref": "@Pet"}}, "maybe": {"anyOf": [{"$ref": "@Pet"}, {"type": "null"}]}}},
        "Pet": {"type": "object", "required": ["name"], "properties": {"home": {"$ref": "@Root"}}},
    }));
    let pets = json!([{"name": 1, "home": {"a/b": [{}]}}, {}, 7]);
    assert_eq!(
        problems(&schema, json!({"a/b": pets, "maybe": null})),
        [
            r#"$["a/b"][0].home["a/b"][0]: "name" is a required property (and 1 more like it)"#,
            r#"$["a/b"][2]: 7 is not of type "object""#,
        ]
    );
}

#[test]
fn a_schema_is_compiled_only_when_a_value_reaches_it() {
    let schema = schema_of(json!({
        "Root": {"properties": {"code": {"$ref": "@Code"}}},
        "Code": {"pattern": "("},
    }));
    assert!(schema.accepts(&json!({"other": 1})));
    let said = problems(&schema, json!({"code": "a"})).join("");
    assert!(
        said.starts_with("$.code: the schema at a.json#/components/schemas/Code cannot be used"),
        "{said}"
    );
}

#[test]
fn unevaluated_properties_sees_through_references() {
    let schema = schema_of(json!({
        "Root": {"properties": {"pet": {"allOf": [{"$ref": "@Pet"}], "unevaluatedProperties": false}}},
        "Pet": {"properties": {"name": {}}},
    }));
    assert!(schema.accepts(&json!({"pet": {"name": "Rex"}})));
    assert!(!schema.accepts(&json!({"pet": {"age": 3}})));
}

#[test]
fn alternatives_that_refer_to_themselves_take_no_exponential_time() {
    let branch = |tag| json!({"properties": {"next": {"$ref": "@Root"}, "tag": {"const": tag}}});
    let schema = schema_of(json!({"Root": {"oneOf": [branch("a"), branch("b")]}}));
    let value = (0..60).fold(
        json!({"tag": "a"}),
        |next, _| json!({"next": next, "tag": "b"}),
    );
    assert!(schema.accepts(&value));
}

#[test]
fn nested_forms_are_written_with_brackets_and_read_back() {
    let spec = super::operations::spec(
        "  /charges:
    post:
      parameters:
        - {name: expand, in: query, required: true, style: deepObject, schema: {type: array, items: {type: string}}, example: [a, b]}
        - {name: range, in: query, required: true, style: deepObject, example: {at: {gt: 1}},
           schema: {anyOf: [{type: object, required: [at], properties: {at: {properties: {gt: {type: integer}}}}}, {type: integer}]}}
      requestBody:
        content:
          application/x-www-form-urlencoded:
            example: {items: [{price: {amount: 5}}], options: {}, tags: [x, y]}
            encoding: {tags: {style: deepObject}}
            schema:
              required: [items, options, tags]
              properties:
                items: {type: array, items: {type: object, properties: {price: {type: object, properties: {amount: {type: integer}}}}}}
                options: {type: object}
                tags: {type: array, items: {type: string}}
      responses: {}",
    );
    let (operation, sampler) = (&spec.operations()[0], &mut Sampler::new(1));
    let query: Vec<_> = operation
        .parameters
        .iter()
        .flat_map(|it| it.sample(sampler))
        .collect();
    let names: Vec<_> = query.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["expand[0]", "expand[1]", "range[at][gt]"]);
    let media = &operation.body.as_ref().unwrap().content[0];
    let body = media.sample(None, sampler).text;
    assert_eq!(
        body.replace("%5B", "[").replace("%5D", "]"),
        "items[0][price][amount]=5&options=&tags[0]=x&tags[1]=y"
    );
    let mut headers = crate::exchange::Headers::new();
    headers.push("Content-Type", media.content_type());
    let problems = |body: &str| {
        let request = Incoming {
            path: &[],
            query: &query,
            headers: &headers,
            body: body.as_bytes(),
        };
        operation.validate_request(&request)
    };
    assert_eq!(problems(&body), []);
    assert_eq!(
        problems(&body.replace("=5", "=five"))[0].place,
        "body $.items[0].price.amount"
    );
}
