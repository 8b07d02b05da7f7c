//! What schemas accept, and what their failures say.

use echolot_core::check::evaluate;
use echolot_core::exchange::{Headers, Response};
use echolot_core::spec::{Sampler, Spec};
use echolot_core::workspace::{Assertion, Check, Target};
use serde_json::{Value, json};

/// A spec with one operation, which has this response.
fn answering(response: Value, schemas: Value) -> Spec {
    let paths = json!({"/v": {"get": {"responses": {"200": response}}}});
    let spec = json!({"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}});
    Spec::parse(
        "s.json",
        spec.to_string().replace('@', "#/components/schemas/"),
    )
    .unwrap()
}

/// The response is the schema `Vehicle`.
fn spec(schemas: Value) -> Spec {
    let content = json!({"application/json": {"schema": {"$ref": "@Vehicle"}}});
    answering(json!({"content": content}), schemas)
}

fn problems(spec: &Spec, content_type: &str, body: &Value) -> String {
    let body = body.to_string();
    let found = spec.operations()[0].validate_response(200, Some(content_type), body.as_bytes());
    found
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join("; ")
}

/// What a `schema` check says.
fn checked(schema: &Value, body: &Value) -> String {
    let assertion = Assertion::new(Target::Schema, Check::MatchesSchema, schema.to_string());
    let response = Response::new(200, Headers::new(), body.to_string().into());
    evaluate(&assertion, &assertion.expected, &response).message
}

fn vehicle(field: &str) -> Value {
    json!({"type": "object", "required": [field], "properties": {"kind": {"type": "string"}, field: {"type": "integer"}}})
}

#[test]
fn the_discriminator_chooses_the_schema() {
    let mapped = json!({"propertyName": "kind", "mapping": {"van": "@Van", "bus": "Bus"}});
    let listed = json!([{"$ref": "@Van"}, {"$ref": "@Bus"}]);
    let parent = json!({"type": "object", "required": ["kind"], "properties": {"kind": {"type": "string"}}, "discriminator": mapped});
    let heir = |field| json!({"allOf": [{"$ref": "@Vehicle"}, vehicle(field)]});
    let declaring =
        |field, tag| json!({"allOf": [vehicle(field), {"properties": {"kind": {"enum": [tag]}}}]});
    for schemas in [
        json!({"Vehicle": {"oneOf": listed, "discriminator": mapped}, "Van": vehicle("load"), "Bus": vehicle("seats")}),
        json!({"Vehicle": {"anyOf": [{"$ref": "@van"}, {"$ref": "@bus"}], "discriminator": {"propertyName": "kind"}}, "van": vehicle("load"), "bus": vehicle("seats")}),
        json!({"Vehicle": {"oneOf": listed, "discriminator": {"propertyName": "kind"}}, "Van": declaring("load", "van"), "Bus": declaring("seats", "bus")}),
        json!({"Vehicle": {"oneOf": listed, "discriminator": mapped}, "Van": heir("load"), "Bus": heir("seats")}),
        json!({"Vehicle": parent, "Van": heir("load"), "Bus": heir("seats")}),
    ] {
        let spec = spec(schemas.clone());
        let schema = spec.operations()[0].responses[0].content[0]
            .schema
            .clone()
            .unwrap();
        let inline = schema.standalone(200).unwrap();
        for (body, words) in [
            (json!({"kind": "van", "load": 3, "seats": 2}), ""),
            (json!({"kind": "bus", "load": "heavy", "seats": 2}), ""),
            (
                json!({"kind": "van", "load": "heavy", "seats": 2}),
                r#""heavy" is not of type "integer""#,
            ),
            (
                json!({"kind": "van", "seats": 2}),
                r#""load" is a required property"#,
            ),
            (
                json!({"kind": "tram", "seats": 2}),
                r#""tram" is not one of"#,
            ),
            (json!({"seats": 2}), r#""kind" is a required property"#),
            (json!(7), "7 is not"),
        ] {
            for said in [
                problems(&spec, "application/json", &body),
                checked(&inline, &body),
            ] {
                let fits = said.contains(words) && said.is_empty() == words.is_empty();
                assert!(fits, "{body} against {schemas}: {said}");
            }
        }
        for seed in 0..5 {
            let value = Sampler::new(seed).value(&schema);
            assert_eq!(schema.validate(&value), [], "{value} for {schemas}");
        }
    }
}

#[test]
fn a_schema_check_honours_a_discriminator_of_its_own() {
    let schema = json!({
        "oneOf": [{"$ref": "#/$defs/van"}, {"$ref": "#/$defs/bus"}, {"type": "null"}],
        "discriminator": {"propertyName": "kind"},
        "$defs": {"van": vehicle("load"), "bus": vehicle("seats")},
    });
    assert_eq!(
        checked(&schema, &json!({"kind": "van", "load": 1, "seats": 1})),
        ""
    );
    assert_eq!(checked(&schema, &Value::Null), "");
    assert_eq!(
        checked(
            &schema,
            &json!({"kind": "van", "load": "heavy", "seats": 1})
        ),
        r#"/load: "heavy" is not of type "integer""#
    );
}

#[test]
fn every_broken_rule_is_named_once() {
    let names: Vec<String> = (0..60).map(|n| format!("field{n}")).collect();
    let schema = json!({"items": {"required": names}});
    let body = json!(vec![json!({}); 100]);
    let spec = spec(json!({"Vehicle": schema}));
    for said in [
        problems(&spec, "application/json", &body),
        checked(&schema, &body),
    ] {
        assert_eq!(
            said.matches("is a required property (and 99 more like it)")
                .count(),
            60
        );
    }
}

#[test]
fn what_a_spec_does_not_tell_cannot_pass() {
    let owner = json!({"$ref": "https://schemas.test/owner.json"});
    let remote = spec(json!({"Vehicle": {"properties": {"owner": owner}}}));
    assert_eq!(problems(&remote, "application/json", &json!({})), "");
    let xml = answering(json!({"content": {"application/xml": {}}}), json!({}));
    assert_eq!(
        problems(&xml, "application/xml; charset=utf-8", &json!(0)),
        ""
    );
    for (spec, content_type, words) in [
        (
            remote,
            "application/json",
            "body $.owner: cannot be checked",
        ),
        (
            spec(json!({})),
            "application/json",
            "Vehicle` leads nowhere",
        ),
        (
            answering(json!({"$ref": "#/absent"}), json!({})),
            "text/html",
            "`#/absent` leads nowhere",
        ),
        (xml, "text/html", "text/html is not documented"),
    ] {
        let said = problems(&spec, content_type, &json!({"owner": 1}));
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn a_mistyped_schema_does_not_pass() {
    for (schema, words) in [
        (
            json!({"type": "object", "requierd": ["id"]}),
            "did you mean `required`?",
        ),
        (
            json!({"items": {"properties": {"a": {"minlength": 1}}}}),
            "did you mean `minLength`?",
        ),
        (
            json!({"allOf": [{"ref": "#/$defs/a"}]}),
            "did you mean `$ref`?",
        ),
        (json!({"name": "Ann", "age": 7}), "any body would fit it"),
        (
            json!({"schema": {"type": "array"}}),
            "any body would fit it",
        ),
    ] {
        let said = checked(&schema, &json!({}));
        assert!(said.contains(words), "{schema}: {said}");
    }
    for schema in [
        json!({}),
        json!({"title": "Anything", "x-owner": "me"}),
        json!({"owner": "me", "properties": {"types": {"enum": [{"item": 1}]}}}),
    ] {
        assert_eq!(checked(&schema, &json!({})), "", "{schema}");
    }
}

#[test]
fn an_undeclared_tag_is_one_warning() {
    let operation = json!({"tags": ["pets"], "responses": {"200": {"description": "ok"}}});
    let paths = json!({"/a": {"get": operation, "put": operation, "post": operation}});
    let spec = Spec::parse(
        "s.json",
        json!({"openapi": "3.1.0", "paths": paths}).to_string(),
    );
    let findings = spec.unwrap().document().lint();
    let tags = findings.iter().filter(|finding| finding.rule == "tag");
    assert_eq!(
        tags.map(|finding| &finding.message).collect::<Vec<_>>(),
        ["the tag `pets` is not declared under /tags (also in 2 other places)"]
    );
}
