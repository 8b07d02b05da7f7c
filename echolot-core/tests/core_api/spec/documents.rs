//! Parsing, references between files, and reading.

use echolot_core::secret::Redactor;
use echolot_core::spec::{Document, Reading, Spec};
use echolot_core::workspace::Workspace;
use echolot_testkit::Scratch;
use serde_json::json;

fn json_of(name: &str, text: &str) -> String {
    Document::parse(name, text).unwrap().json_at("").unwrap()
}

fn error_of(name: &str, text: &str) -> String {
    Document::parse(name, text).unwrap_err().to_string()
}

fn reading<'a>(pointer: Option<&'a str>, search: Option<&'a str>, offset: usize) -> Reading<'a> {
    let mut reading = Reading::default();
    (reading.pointer, reading.search, reading.offset) = (pointer, search, offset);
    reading
}

#[test]
fn yaml_scalars_follow_the_core_schema_and_numbers_keep_their_digits() {
    let text = "a: [yes, No, ~, True, '1', 2.50, 0x1F, +1, .5, 007, 1.0.0, 2024-01-01, 123456789012345678901234567890, !!str 5]\n200:\nb: >\n  folded\n  text\n";
    assert_eq!(
        json_of("a.yaml", text),
        r#"{"a":["yes","No",null,true,"1",2.50,31,1,0.5,7,"1.0.0","2024-01-01",123456789012345678901234567890,"5"],"200":null,"b":"folded text\n"}"#
    );
}

#[test]
fn aliases_and_merge_keys_are_followed() {
    let text = "base: &b {a: 1, b: 2}\ncopy: *b\nmore:\n  <<: *b\n  b: 3\n";
    assert_eq!(
        json_of("a.yaml", text),
        r#"{"base":{"a":1,"b":2},"copy":{"a":1,"b":2},"more":{"b":3,"a":1}}"#
    );
}

#[test]
fn broken_text_is_refused_with_its_place() {
    assert_eq!(
        error_of("a.json", "{\n  \"é\": 1,\n}"),
        "a.json:2:9: a trailing comma, which JSON does not allow; remove it"
    );
    assert_eq!(
        error_of("a.json", "{\"é\": tru}"),
        "a.json:1:7: expected a value, found `t`"
    );
    assert_eq!(
        error_of("a.json", "{\"a\": \"b\n}"),
        "a.json:1:7: this string is not closed on its line"
    );
    assert!(error_of("a.yaml", "a: 1\n b: 2\n").starts_with("a.yaml:2:"));
    assert!(error_of("a.yaml", "a: 1\n---\nb: 2\n").contains("a second YAML document"));
    assert!(error_of("a.yaml", "a: {{token}}\n").contains("put quotes around"));
}

#[test]
fn runaway_nesting_and_aliases_are_refused() {
    assert!(error_of("a.json", &"[".repeat(100_000)).contains("more than 128 levels"));
    assert!(error_of("a.yaml", &("- ".repeat(200) + "a")).contains("more than 128 levels"));
    let laughs: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)))
        .collect();
    assert!(
        error_of("a.yaml", &format!("a0: &a0 x\n{laughs}"))
            .contains("the aliases stand for more than")
    );
    assert!(error_of("a.yaml", "a: &a [*a]").contains("inside the value that it names"));
}

const ROOT: &str = "openapi: 3.0.3\ninfo: {title: Shop, version: '1', description: d}\nservers: [{url: /}]\npaths:\n  /pets:\n    $ref: TARGET\n";
const PATH: &str = "get:\n  summary: s\n  operationId: o\n  responses:\n    '200':\n      description: ok\n      content:\n        application/json:\n          schema: {$ref: '../pet.json#/Pet'}\n";

#[test]
fn references_cross_files_and_may_run_in_circles() {
    let scratch = Scratch::new();
    scratch
        .write(
            "specs/shop.yaml",
            ROOT.replace("TARGET", "paths/all%20pets.yaml"),
        )
        .write("specs/paths/all pets.yaml", PATH);
    scratch.write("specs/pet.json", r##"{"Pet": {"type": "object", "properties": {"age": {"type": "integer"}, "friend": {"$ref": "pet.json#/Pet"}}}}"##);
    let spec = Spec::in_workspace(&Workspace::open(scratch.root()).unwrap(), "Shop").unwrap();
    assert_eq!(spec.document().lint().iter().count(), 0);
    let problems =
        spec.operations()[0].validate_response(200, None, br#"{"friend": {"age": "old"}}"#);
    assert_eq!(problems[0].place, "body $.friend.age");
    assert!(spec.document().is_current());
    scratch.write("specs/pet.json", "{}");
    assert!(!spec.document().is_current());
}

#[test]
fn references_stay_inside_specs() {
    let scratch = Scratch::new();
    scratch.write("private.yaml", "get: {summary: private words}");
    let mut targets = vec![
        "../private.yaml".to_owned(),
        "a/%2e%2e/../private.yaml".to_owned(),
        scratch.root().join("private.yaml").display().to_string(),
    ];
    #[cfg(unix)]
    {
        scratch.write("specs/shop.yaml", "");
        std::os::unix::fs::symlink("../private.yaml", scratch.root().join("specs/link.yaml"))
            .unwrap();
        targets.push("link.yaml".to_owned());
    }
    let workspace = Workspace::open(scratch.root()).unwrap();
    for target in targets {
        scratch.write("specs/shop.yaml", ROOT.replace("TARGET", &target));
        let spec = Spec::in_workspace(&workspace, "shop").unwrap();
        assert!(spec.operations().is_empty(), "{target}");
        assert!(
            spec.document()
                .lint()
                .iter()
                .any(|finding| finding.message.contains("leads out of the spec's folder")),
            "{target}"
        );
    }
    for name in ["../private.yaml", "link.yaml"] {
        assert!(Document::in_workspace(&workspace, name).is_err());
    }
    assert!(Document::in_workspace_or_new(&workspace, "../new.yaml").is_err());
}

fn read(document: &Document, pointer: Option<&str>, search: Option<&str>, offset: usize) -> String {
    document
        .read(reading(pointer, search, offset), &Redactor::new())
        .unwrap_or_else(|error| error.to_string())
}

fn large() -> Document {
    let operation = |n| {
        json!({"get": {"summary": format!("Get thing {n}"), "tags": [format!("group{}", n % 7)], "description": "long ".repeat(2000),
        "responses": {"200": {"$ref": "#/components/responses/Ok"}}}})
    };
    let paths: serde_json::Map<_, _> = (0..300)
        .map(|n| (format!("/things/{n}"), operation(n)))
        .collect();
    let document = json!({"openapi": "3.1.0", "info": {"title": "Things", "version": "2"}, "paths": paths, "components": {"responses": {"Ok": {"description": "Fine"}}}});
    Document::parse("things.json", document.to_string()).unwrap()
}

#[test]
fn every_reading_is_small_and_pages_reach_every_operation() {
    let document = large();
    for pointer in [
        None,
        Some("/"),
        Some("/paths"),
        Some("GET /things/7"),
        Some("/paths/~1things~17/get/description"),
    ] {
        assert!(
            read(&document, pointer, None, 0).len() < 5_000,
            "{pointer:?}"
        );
    }
    let mut listed = 0;
    while listed < 300 {
        let page = read(&document, None, None, listed);
        assert!(
            page.contains(&format!(":\nGET /things/{listed}  ")),
            "{page}"
        );
        listed += page.matches("GET /things/").count();
        assert_eq!(
            page.contains(&format!("use offset {listed},")),
            listed < 300
        );
    }
}

#[test]
fn a_reading_brings_what_it_refers_to_once_and_only_while_it_fits() {
    let to = |name: &str| json!({"$ref": format!("#/{name}")});
    let text = json!({"a": [to("huge"), to("b"), to("b"), to("gone")], "b": [to("c")], "c": to("a"), "huge": "x".repeat(5000)});
    let document = Document::parse("a.json", text.to_string()).unwrap();
    let reading = read(&document, Some("/a"), None, 0);
    assert_eq!(
        reading.lines().skip(2).collect::<Vec<_>>(),
        [r##"#/b: [{"$ref":"#/c"}]"##, r##"#/c: {"$ref":"#/a"}"##]
    );
}

#[test]
fn readings() {
    let document = large();
    let readings = [
        (None, Some("GROUP3 thing 29")),
        (Some("GET /things/7"), None),
        (
            Some("/paths/~1things~17/get/responses/200/description"),
            None,
        ),
        (Some("#/components/responses/Ok"), None),
        (Some("/paths//things/7/get"), None),
        (Some("/component"), None),
        (Some("paths"), None),
    ];
    insta::assert_snapshot!(
        readings
            .map(|(pointer, search)| read(&document, pointer, search, 0))
            .join("\n\n")
    );
}

#[test]
fn neither_a_cut_nor_a_search_shows_a_piece_of_a_secret() {
    let redactor = Redactor::new();
    redactor.learn("key", "sk-0123456789abcdef");
    let document = Document::parse(
        "a.json",
        json!({"text": "sk-0123456789abcdef ".repeat(900)}).to_string(),
    )
    .unwrap();
    let read = |pointer, search, offset| {
        document
            .read(reading(pointer, search, offset), &redactor)
            .unwrap()
    };
    assert!((0..25).all(|offset| !read(Some("/text"), None, offset).contains("cdef")));
    assert!(!read(None, None, 0).contains("sk-"));
    assert_eq!(read(None, Some("sk-01"), 0), read(None, Some("sk-99"), 0));
}
