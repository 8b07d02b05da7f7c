//! Edits change their own lines and nothing else.

use echolot_core::spec::{Document, Edit};
use proptest::prelude::*;
use serde_json::{Value, json};

fn edited(name: &str, text: &str, edit: Edit) -> String {
    Document::parse(name, text)
        .unwrap()
        .edit(&[edit])
        .map_or_else(
            |error| error.to_string(),
            |document| document.text().to_owned(),
        )
}

#[track_caller]
fn check(name: &str, cases: &[(&str, &str, Option<&str>, &str)]) {
    for &(before, pointer, value, after) in cases {
        let edit =
            || value.map_or_else(|| Edit::remove(pointer), |value| Edit::set(pointer, value));
        assert_eq!(
            edited(name, before, edit()),
            after,
            "{pointer} in {before:?}"
        );
        if before.contains('\n') {
            assert_eq!(
                edited(name, &before.replace('\n', "\r\n"), edit()),
                after.replace('\n', "\r\n"),
                "{pointer} in {before:?} with CRLF"
            );
        }
    }
}

#[test]
fn yaml_keeps_comments_order_and_style() {
    #[rustfmt::skip]
    check("a.yaml", &[
        ("# top\na: 1   # one\nb: 2\n", "/a", Some("\"x\""), "# top\na: x   # one\nb: 2\n"),
        ("a: 1 # one\nb: 2\n", "/a", Some(r#"{"c":[1,{"d":"no","e":"2"}]}"#), "a: # one\n  c:\n    - 1\n    - d: 'no'\n      e: '2'\nb: 2\n"),
        ("a: # one\n  c: 1\n\n# two\nb: 2\n", "/a", Some("3"), "a: 3 # one\n\n# two\nb: 2\n"),
        ("a:\n    b: 1 # one\n\n# two\nc: 2", "/a/200/d", Some("2.50"), "a:\n    b: 1 # one\n    '200':\n        d: 2.50\n\n# two\nc: 2"),
        ("a:\n- x\n- y # last\nb:\n", "/a/-", Some("73000000000000000001230"), "a:\n- x\n- y # last\n- 73000000000000000001230\nb:\n"),
        ("a:\nb: 1\n", "/a/c", Some("1"), "a:\n  c: 1\nb: 1\n"),
        ("a: {}\n", "/a/tags/-", Some("\"t\""), "a:\n  tags:\n    - t\n"),
        ("a: |\n  one\n  two\n\nb: 1\n", "/a", Some(r#""three\nfour""#), "a: |-\n  three\n  four\n\nb: 1\n"),
        ("a:\n  b: |+\n    one\n\nc: 1\n", "/a/d", Some("1"), "a:\n  b: |+\n    one\n\n  d: 1\nc: 1\n"),
        ("a: 1\n    # deep\nb: 1\n", "/a", Some(r#""x\ny""#), "a: \"x\\ny\"\n    # deep\nb: 1\n"),
        ("a: [x, y] # flow\n", "/a/-", Some(r#""z, w""#), "a: [x, y, 'z, w'] # flow\n"),
        ("a: [\n  x, # one\n  y # two\n]\n", "/a/-", Some("\"z\""), "a: [\n  x, # one\n  y, # two\n  z\n]\n"),
        ("a: &x\n  b: 1\nc: *x\n", "/a", Some("2"), "a: &x 2\nc: *x\n"),
        ("a: &x {b: 1}\nc:\n  <<: *x\n", "/c/b", Some("2"), "a: &x {b: 1}\nc:\n  <<: *x\n  b: 2\n"),
        ("a:\n  b: 1 # kept\n  c: 2\n  d: 3\n", "/a", Some(r#"{"d":4,"b":1,"e":5}"#), "a:\n  b: 1 # kept\n  d: 4\n  e: 5\n"),
        ("a:\n  - x\n  - y # kept\n", "/a", Some(r#"["y"]"#), "a:\n  - y # kept\n"),
        ("a: 1\n# about b\nb:\n  c: 1\nd: 2\n", "/b", None, "a: 1\n# about b\nd: 2\n"),
        ("a:\n  - b: 1\n    c: 2\n", "/a/0/b", None, "a:\n  - c: 2\n"),
        ("a:\n  - b: 1\n", "/a/0", None, "a: []\n"),
        ("a: 1\nb: 2", "/b", None, "a: 1"),
        ("a: 1\nb: 2\na: 3\n", "/a", Some("3"), "b: 2\na: 3\n"),
        ("é: 'ü' # ö\nb: \"x\"\n", "/b", Some("\"x\""), "é: 'ü' # ö\nb: \"x\"\n"),
        ("# only\n", "/a", Some("1"), "# only\na: 1\n"),
    ]);
}

#[test]
fn json_keeps_its_layout_and_digits() {
    let text = "{\n\t\"a\": 2.50,\n\t\"b\": [1, 2],\n\t\"c\": {}\n}\n";
    #[rustfmt::skip]
    check("a.json", &[
        (text, "/d", Some(r#"{"e":[9007199254740993]}"#), "{\n\t\"a\": 2.50,\n\t\"b\": [1, 2],\n\t\"c\": {},\n\t\"d\": {\n\t\t\"e\": [\n\t\t\t9007199254740993\n\t\t]\n\t}\n}\n"),
        (text, "/b/-", Some("3"), &text.replace("2]", "2, 3]")),
        (text, "/c/x~1y", Some("1"), &text.replace("{}", "{\n\t\t\"x/y\": 1\n\t}")),
        (text, "/c", None, "{\n\t\"a\": 2.50,\n\t\"b\": [1, 2]\n}\n"),
        (text, "/a", None, "{\n\t\"b\": [1, 2],\n\t\"c\": {}\n}\n"),
        (text, "/b/0", None, &text.replace("1, ", "")),
        (r#"{"a":1}"#, "/b", Some(r#"{"c": 1}"#), r#"{"a":1,"b":{"c":1}}"#),
    ]);
}

#[test]
fn a_wrong_edit_says_what_to_write() {
    let text = "paths:\n  /pets:\n    get: &get\n      tags: [a]\n      schema: {$ref: '#/Pet'}\n    head: *get\n";
    let errors = [
        Edit::set("/paths//pets/get/summary", "1"),
        Edit::set("/paths/pets/get/summary", "1"),
        Edit::set("/paths/cats/get", "{}"),
        Edit::set("/paths/~1pets/get/content/application/json", "{}"),
        Edit::set("/paths/~1pets/get/tags/3", "1"),
        Edit::set("/paths/~1pets/get/schema/properties/a", "{}"),
        Edit::set("/paths/~1pets/head/summary", "1"),
        Edit::set("/paths/~1pets/get/summary", "words"),
        Edit::remove("/paths/~1pets/get/tag"),
        Edit::remove("/paths/~1pets/get"),
    ];
    insta::assert_snapshot!(errors.map(|edit| edited("a.yaml", text, edit)).join("\n"));
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof![
        "[a-z]{1,6}",
        "[a-c0-9 :#'\"\\\\\n\t{}\\[\\],&*!|>%@?.~é\u{85}-]{1,8}",
        "(no|true|null|1e3|0x1|<<|---|a\nb\n{0,2})"
    ]
}

fn values() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from)
    ];
    scalar.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4)
                .prop_map(|entries| entries.into_iter().collect::<Value>()),
        ]
    })
}

fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.replace('~', "~0").replace('/', "~1"), value))
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(n, item)| (n.to_string(), item))
            .collect(),
        _ => Vec::new(),
    };
    for (segment, child) in children {
        all.push(format!("{at}/{segment}"));
        pointers(child, &format!("{at}/{segment}"), all);
    }
}

/// Makes one change to the model, below `/middle`, and gives the edit that asks for the same.
fn change(model: &mut Value, place: prop::sample::Index, action: u8, value: Value) -> Edit {
    let mut all = vec!["/middle".to_owned()];
    pointers(&model["middle"], "/middle", &mut all);
    let pointer = place.get(&all).clone();
    let json = value.to_string();
    match (action, model.pointer_mut(&pointer).unwrap()) {
        (0, Value::Array(items)) => {
            items.push(value);
            Edit::set(pointer + "/-", json)
        }
        (0, Value::Object(fields)) => {
            fields.insert("added key".to_owned(), value);
            Edit::set(pointer + "/added key", json)
        }
        (1, _) if pointer != "/middle" => {
            let (parent, last) = pointer.rsplit_once('/').unwrap();
            match model.pointer_mut(parent).unwrap() {
                Value::Array(items) => drop(items.remove(last.parse().unwrap())),
                other => drop(
                    other
                        .as_object_mut()
                        .unwrap()
                        .shift_remove(&last.replace("~0", "~")),
                ),
            }
            Edit::remove(pointer)
        }
        (_, old) => {
            *old = value;
            Edit::set(pointer, json)
        }
    }
}

proptest! {
    #![proptest_config(echolot_testkit::fuzzing(300))]

    #[test]
    fn edits_agree_with_a_model_and_leave_the_lines_around_them(
        start in values(),
        changes in prop::collection::vec((any::<prop::sample::Index>(), 0..3_u8, values()), 1..5),
        style in 0..4_usize,
        crlf: bool,
    ) {
        let (name, head, middle, tail) = [
            ("a.yaml", "# head\nfirst:   2.50 # note\nmiddle:", " 0".to_owned(), "\n\n# tail\nlast: \"x\"\n"),
            ("a.yaml", "---\nfirst: 2.50\nmiddle:", format!(" {}", start.to_string().replace('\u{85}', "\\u0085")), "\nlast: x"),
            ("a.json", "{\n  \"first\":  2.50,\n  \"middle\": ", serde_json::to_string_pretty(&start).unwrap(), ",\n  \"last\": \"x\"\n}\n"),
            ("a.json", "{\"first\":2.50,\"middle\":", start.to_string(), ",\"last\":\"x\"}\n"),
        ][style].clone();
        let ends = |text: &str| if crlf && style < 3 { text.replace('\n', "\r\n") } else { text.to_owned() };
        let mut document = Document::parse(name, ends(&format!("{head}{middle}{tail}"))).unwrap();
        document = document.edit(&[Edit::set("/middle", start.to_string())]).unwrap();
        let mut model = json!({"first": 2.5, "middle": start, "last": "x"});
        for (place, action, value) in changes {
            let edit = change(&mut model, place, action, value);
            document = document.edit(std::slice::from_ref(&edit)).map_err(|error| TestCaseError::fail(format!("{error}\n{edit:?}\n{}", document.text())))?;
            let text = document.text();
            prop_assert_eq!(&serde_json::from_str::<Value>(&document.json_at("").unwrap()).unwrap(), &model);
            prop_assert!(name != "a.json" || serde_json::from_str::<Value>(text).unwrap() == model);
            prop_assert!(text.starts_with(&ends(head)) && text.ends_with(&ends(tail)), "{}", text);
            prop_assert_eq!(ends(&text.replace("\r\n", "\n")), text);
        }
    }
}

#[test]
#[ignore = "needs ECHOLOT_TEST_DATA"]
fn any_value_of_the_public_documents_can_be_replaced_and_removed() {
    for path in super::public_documents() {
        let document = Document::open(&path).unwrap();
        let mut all = Vec::new();
        let model: Value = serde_json::from_str(&document.json_at("").unwrap()).unwrap();
        pointers(&model, "", &mut all);
        for pointer in all.iter().step_by(3) {
            let replaced = document
                .edit(&[Edit::set(pointer, r#"[{"a":"b\nc"}]"#)])
                .unwrap();
            assert_eq!(replaced.json_at(pointer).unwrap(), r#"[{"a":"b\nc"}]"#);
            assert!(
                document
                    .edit(&[Edit::remove(pointer)])
                    .unwrap()
                    .text()
                    .len()
                    <= document.text().len()
            );
        }
    }
}

#[test]
fn several_new_keys_at_once_give_the_text_that_single_edits_give() {
    let edits = [
        ("/m/b", r#"{"x":[1]}"#),
        ("/m/c", "2"),
        ("/m/d", "\"3\""),
        ("/m/b", "4"),
    ];
    let edits = edits.map(|(pointer, json)| Edit::set(pointer, json));
    for (name, text) in [
        ("a.yaml", "m:\r\n  a: 1 # one\r\nz: 2\r\n"),
        ("a.yaml", "m: {a: 1}\n"),
        (
            "a.yaml",
            "base: &b {c: 0}\nm:\n  <<: *b\n  a: |\n    text\n",
        ),
        ("a.json", "{\n  \"m\": {\n    \"a\": 1\n  }\n}\n"),
        ("a.json", r#"{"m":{"a":1}}"#),
    ] {
        for count in [3, 4] {
            let edits = &edits[..count];
            let singly =
                (edits.iter()).fold(text.to_owned(), |text, it| edited(name, &text, it.clone()));
            let together = Document::parse(name, text).unwrap().edit(edits).unwrap();
            assert_eq!(together.text(), singly);
        }
    }
}
