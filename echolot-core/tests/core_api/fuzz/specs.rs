//! OpenAPI documents in YAML and JSON, and the templates of mocks.

use echolot_core::mock::fake_data;
use echolot_core::secret::Redactor;
use echolot_core::spec::{Document, Edit, Reading, Sampler, Spec, SpecError};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{config, damaged};

const YAML: &[&str] = &[
    r##"# Shop
openapi: 3.0.3
info: { title: "Shop é", version: '1' } # flow style
servers:
- url: https://{region}.shop.test/v1
  variables: {region: {default: eu}}
paths:
  /books/{id}:
    parameters:
      - { name: id, in: path, required: true, schema: { type: integer, minimum: 1, maximum: 9, multipleOf: 3 } }
    put:
      description: |
        Two
        lines
      requestBody:
        content: &json
          application/json:
            schema: { $ref: '#/components/schemas/Book' }
      responses:
        '200':
          description: >-
            Folded
          content: *json
components:
  schemas:
    Book:
      allOf: [{ type: object }]
      required: [isbn, price, tags]
      properties:
        isbn: { type: string, pattern: '^[0-9]{3}-(a|b)+$', minLength: 5, maxLength: 20 }
        price: { type: number, minimum: 0.5, maximum: 7, multipleOf: 0.25 }
        tags: { type: array, minItems: 1, maxItems: 3, items: { enum: [a, ~] } }
        sequel:
          $ref: '#/components/schemas/Book'
"##,
    "---\na:\n- - 1\n  - b: 2 # two\n    c:\n-\n  d: 'it''s'\n\n? e\n: !!str 3\nf: [x, {y: z},\n  \"q\\n\"]\ng: plain\n  goes on\nh: |+\n  kept\n\n...\n",
];

fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    let fields = value.as_object().into_iter().flatten();
    let fields = fields.map(|(key, it)| (key.replace('~', "~0").replace('/', "~1"), it));
    let items = value.as_array().into_iter().flatten().enumerate();
    for (key, child) in fields.chain(items.map(|(at, it)| (at.to_string(), it))) {
        pointers(child, format!("{at}/{key}"), all);
    }
    all.push(at);
}

fn model(document: &Document) -> Option<Value> {
    let json = document.json_at("").unwrap();
    assert!(
        serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok(),
        "{json}"
    );
    serde_json::from_str(&json).ok()
}

/// An edit is refused, or the text that it gives reads as what was asked for.
fn assert_editable(document: &Document, place: prop::sample::Index) {
    let Some(mut expected) = model(document) else {
        return;
    };
    let mut all = Vec::new();
    pointers(&expected, String::new(), &mut all);
    // People write this for the whole document, and so it is read.
    all.retain(|pointer| pointer != "/");
    let (pointer, value) = (place.get(&all), json!([{"a": "b: c\n"}, "# d"]));
    drop(document.edit(&[Edit::remove(pointer)]));
    let Ok(edited) = document.edit(&[Edit::set(pointer, value.to_string())]) else {
        return;
    };
    let read = model(&Document::parse(&document.name(), edited.text()).unwrap()).unwrap();
    assert_eq!(read.pointer(pointer), Some(&value), "{}", edited.text());
    *expected.pointer_mut(pointer).unwrap() = value;
    // An alias shares an edit of its anchor.
    assert!(
        read == expected || document.text().contains('*'),
        "{}",
        edited.text()
    );
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn yaml_is_refused_with_a_place_or_can_be_used(text in damaged(YAML), place: prop::sample::Index) {
        let lines = 1..=text.split(['\n', '\r']).count() + 1;
        let document = match Document::parse("a.yaml", &*text) {
            Err(SpecError::Syntax { line, .. }) if lines.contains(&line) => return Ok(()),
            parsed => parsed.unwrap(),
        };
        prop_assert!(document.lint().iter().all(|finding| lines.contains(&finding.line.unwrap())));
        let outline = document.read(Reading::default(), &Redactor::new());
        prop_assert!(outline.unwrap_or_default().len() < 5_000);
        assert_editable(&document, place);

        let Ok(spec) = Spec::new(document) else { return Ok(()) };
        let mut sampler = Sampler::new(1);
        for operation in spec.operations() {
            operation.parameters.iter().for_each(|it| drop(it.sample(&mut sampler)));
            let contents = operation.responses.iter().flat_map(|it| &it.content);
            for schema in contents.filter_map(|media| media.schema.as_ref()) {
                schema.validate(&sampler.value(schema));
            }
        }
    }

    #[test]
    fn json_documents_read_as_serde_json_reads_them(text in damaged(super::json::DOCUMENTS), place: prop::sample::Index) {
        let bare = text.strip_prefix('\u{feff}').unwrap_or(&text);
        match (Document::parse("a.json", &*text), serde_json::from_str::<Value>(bare)) {
            (Ok(document), Ok(expected)) => {
                prop_assert_eq!(model(&document), Some(expected));
                assert_editable(&document, place);
            }
            (Ok(_), Err(_)) => prop_assert!(serde_json::from_str::<serde::de::IgnoredAny>(bare).is_ok()),
            (Err(error), Ok(_)) => panic!("{error}"),
            (Err(_), Err(_)) => {}
        }
    }

    #[test]
    fn a_mocks_template_is_bounded_and_follows_its_seed(
        template in damaged(&[r#"[{{#repeat 1 3}}{"n":{{@index}},"a":"{{$randomInt(1, 5)}}","b":[{{#repeat 2}}{{{request.body.a.0}}}{{/repeat}}]}{{/repeat}}]"#]),
    ) {
        let fill = || fake_data(&template, "application/json", Some(7)).next().unwrap().ok();
        prop_assert_eq!(fill(), fill());
    }
}
