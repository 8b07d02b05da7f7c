//! Checks and captures on one line, fields of a body, and the schemas of the files.

use echolot_core::items::{ItemEdit, file_schemas};
use echolot_core::workspace::{Assertion, Capture, Request};
use serde_json::Value;

#[test]
fn checks_are_read_as_people_write_them() {
    for (typed, notation) in [
        ("status equals 200", "status equals 200"),
        ("Status==200", "status equals 200"),
        ("status 204", "status equals 204"),
        ("status is one of 200,201", "status is-one-of 200,201"),
        ("time < 500 ms", "time less-than 500"),
        (
            "header Content-Type contains json",
            "header Content-Type contains json",
        ),
        (r#"jsonpath "$.name" == "a b""#, "$.name equals a b"),
        (
            "$.items[?@.n == 'a b'].id not exists",
            "$.items[?@.n == 'a b'].id not-exists",
        ),
        ("$.items.length >= 2", "$.items.length at-least 2"),
        ("$.a does not equal ''", "$.a not-equals \"\""),
        ("$.a is of type string", "$.a is-type string"),
        ("body contains it's {{name}}", "body contains it's {{name}}"),
        ("openapi", "openapi"),
    ] {
        let check: Assertion = typed.parse().unwrap();
        assert_eq!(check.notation(), notation);
        assert_eq!(notation.parse(), Ok(check));
    }
    for (typed, problem) in [
        ("stauts equals 200", "did you mean `status`"),
        ("status eqals 200", "did you mean `equals`"),
        ("status equals ok", "numbers"),
        ("$.id equals", "needs a value"),
        ("$.id exists 5", "nothing may follow"),
        ("$..[ exists", "after"),
    ] {
        let error = typed.parse::<Assertion>().unwrap_err().to_string();
        assert!(error.contains(problem), "{typed}: {error}");
    }
}

#[test]
fn captures_are_read_and_a_credential_is_a_secret() {
    for (typed, notation) in [
        ("id=$.a[?@.b==1].id", "id=$.a[?@.b==1].id"),
        ("next = header:Location", "next=header Location"),
        ("token=$.sha1", "secret token=$.sha1"),
        ("secret x=cookie sid", "secret x=cookie sid"),
        ("t=//title", "t=xml //title"),
    ] {
        assert_eq!(typed.parse::<Capture>().unwrap().notation(), notation);
    }
    assert!(
        ["id", "id=the id", "{{id}}=$.id", "id=header"]
            .iter()
            .all(|it| it.parse::<Capture>().is_err())
    );
}

#[test]
fn a_field_changes_only_its_own_part_of_a_body() {
    let edited = |body: &str, field: &str| {
        let mut request = Request::adhoc(None, "/", Vec::new(), Some(body.to_owned()));
        let mut edit = ItemEdit::default();
        edit.add_field(field).unwrap();
        edit.apply(&mut request)
            .ok()
            .map(|()| request.body_text().unwrap().to_owned())
    };
    for (body, field, expected) in [
        (
            "{\n  \"a\": 1.10,\n  \"b\": {{b}}\n}",
            "c:=true",
            Some("{\n  \"a\": 1.10,\n  \"b\": {{b}},\n  \"c\": true\n}"),
        ),
        (
            r#"{"s": "x,\"a\":}", "a": {"a": 1}}"#,
            "a[a]=2",
            Some(r#"{"s": "x,\"a\":}", "a": {"a": "2"}}"#),
        ),
        ("[1, 2]", "[1]:=3", Some("[1, 3]")),
        ("a=1&b=2", "a=x y", Some("b=2&a=x%20y")),
        ("{{body}}", "a=1", None),
        ("<a/>", "a=1", None),
    ] {
        assert_eq!(edited(body, field).as_deref(), expected);
    }
}

/// `INSTA_UPDATE=always` rewrites the files.
#[test]
fn the_published_schemas_are_those_of_the_format() {
    for it in file_schemas() {
        let file = format!(
            "{}/../schemas/{}.schema.json",
            env!("CARGO_MANIFEST_DIR"),
            it.name
        );
        let text = format!("{:#}\n", it.schema);
        if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
            std::fs::write(&file, &text).unwrap();
        }
        assert!(
            std::fs::read_to_string(&file).unwrap() == text,
            "{file} is out of date; run this test with INSTA_UPDATE=always"
        );
    }
}

#[cfg(feature = "schema")]
#[test]
fn the_schemas_take_what_is_written_and_refuse_mistakes() {
    let is_valid = |kind: &str, text: &str| {
        let schema = file_schemas()
            .into_iter()
            .find(|it| it.name == kind)
            .unwrap()
            .schema;
        jsonschema::is_valid(&schema, &toml::from_str::<Value>(text).unwrap())
    };
    let scratch = echolot_testkit::Scratch::new();
    let workspace = echolot_core::workspace::Workspace::open(scratch.root()).unwrap();
    let mut edit = ItemEdit::default();
    ["a=1", "X-A:1"]
        .iter()
        .for_each(|field| edit.add_field(field).unwrap());
    edit.checks.push("$.id exists".parse().unwrap());
    edit.captures.push("token=$.t".parse().unwrap());
    edit.auth_keys = [("type", "bearer"), ("token", "{{t}}"), ("sign-in", "login")]
        .map(|(key, value)| (key.into(), value.into()))
        .into();
    (edit.tags, edit.teardown, edit.retries, edit.retry_interval) =
        (vec!["a".into()], Some(true), Some(2), Some(0.5));
    let mut request = edit.new_request("/a").unwrap();
    request.name = "A".into();
    workspace
        .edit("Add", |draft| {
            draft.create_request(&Default::default(), &request)
        })
        .unwrap();
    let written = scratch.read("requests/a.req.toml");
    assert!(is_valid("request", &written), "{written}");
    assert!(
        is_valid("folder", &scratch.read("requests/_folder.toml"))
            && is_valid("workspace", &scratch.read("workspace.toml"))
    );
    for (right, wrong) in [
        ("teardown = true", "teardown = 'yes'"),
        ("retries", "retrys"),
        ("\"exists\"", "\"exist\""),
        ("token = ", "username = "),
    ] {
        assert!(
            !is_valid("request", &written.replace(right, wrong)),
            "{wrong}"
        );
    }
}
