//! Checks on responses.

use std::fmt::Write;
use std::time::Duration;

use echolot_core::body::Body;
use echolot_core::check::{evaluate, validate};
use echolot_core::exchange::{Headers, Response};
use echolot_core::secret::Redactor;
use echolot_core::workspace::{Assertion, Check, Target};
use serde_json::json;

const ORDER: &str = r#"{"a":9007199254740993,"b":2.50,"name":" Ada ","version":"1.10","price":"12.50",
    "none":null,"tags":["new","b2b"],"empty":[],"owner":{"id":7,"role":"admin"},
    "lines":[{"id":5,"qty":2},{"id":15,"qty":0}]}"#;

fn response(body: &str) -> Response {
    let headers = [
        ("Content-Type", "application/json"),
        ("Vary", "Accept"),
        ("Vary", "Origin"),
        ("X-Left", "3"),
    ];
    let mut response = Response::new(201, headers.into_iter().collect(), body.into());
    response.time = Duration::from_micros(120_500);
    response
}

/// From `subject check expected`, where the subject is a target, a path or `header:Name`.
fn assertion(line: &str) -> Assertion {
    let mut words = line.splitn(3, ' ');
    let (subject, check) = (words.next().unwrap(), words.next().unwrap());
    let check = *Check::ALL.iter().find(|it| it.as_str() == check).unwrap();
    let target = Target::ALL.iter().find(|it| it.as_str() == subject);
    let mut assertion = Assertion::new(
        *target.unwrap_or(&Target::Json),
        check,
        words.next().unwrap_or_default(),
    );
    match subject.strip_prefix("header:") {
        Some(name) => (assertion.target, assertion.name) = (Target::Header, name.into()),
        None if target.is_none() => assertion.path = subject.into(),
        None => {}
    }
    assertion
}

fn run(line: &str, response: &Response) -> Result<(), String> {
    let assertion = assertion(line);
    let result = evaluate(&assertion, &assertion.expected, response);
    if result.passed {
        Ok(())
    } else {
        Err(result.to_string())
    }
}

#[test]
fn checks_that_hold_pass() {
    let lines = r#"status equals 201.0
        $.lines[*].id is-sorted
        $.tags is-sorted desc
        $.lines[*].qty is-unique
        $.empty is-unique
        $.empty[*].id not-equals 1
        status is-one-of 200, 201
        status less-than 400
        time at-most 120.5
        size greater-than 100
        header:content-type contains json
        header:Vary equals Origin
        header:X-Left at-least 3
        header:X-Gone not-contains a
        body contains "b":2.50
        body matches \d{16}
        $.a equals 9007199254740993
        $.a not-equals 9007199254740992
        $.b equals 2.5
        $.name equals Ada
        $.version equals "1.10"
        $.price less-than 20
        $.none exists
        $.none equals null
        $.gone not-exists
        $.tags contains b2b
        $.tags not-contains b2
        $.tags.length equals 2
        $.owner contains role
        $.owner equals {"role": "admin", "id": 7.0}
        $.owner.id is-type integer
        $.owner.role is-one-of user, admin
        $.lines[*].id greater-than 0
        $.lines[*].id contains 15
        $.lines[*].id equals [5, 15]
        $.lines[?@.id==5].qty equals 2
        $.empty[*] not-equals 1
        graphql-errors not-exists
        schema matches-schema {"required": ["a"], "properties": {"a": {"const": 9007199254740993}}}"#;
    for line in lines.lines().map(str::trim) {
        assert_eq!(run(line, &response(ORDER)), Ok(()), "{line}");
        assert_eq!(validate(&assertion(line)), Ok(()));
    }
}

#[test]
fn a_large_value_that_differs_is_described_by_its_differences() {
    let old = json!({"note": "n".repeat(300), "price": 1, "password": "hunter2"});
    let new = json!({"note": "n".repeat(300), "price": 2});
    let keyed = |keys: &[&str]| {
        json!(Vec::from_iter(
            keys.iter()
                .map(|key| json!({"key": key, "n": "n".repeat(300)}))
        ))
    };
    let line = format!("$ equals {}", keyed(&["a", "sesame"]));
    let lacking = run(&line, &response(&keyed(&["a"]).to_string())).unwrap_err();
    assert!(
        lacking.ends_with("got one item less (differences: 1)"),
        "{lacking}"
    );
    let on_new = |line: String| run(&line, &response(&new.to_string()));
    assert_eq!(on_new(format!("$ equals \u{feff}{new}")), Ok(()));
    let broken = on_new("$ not-equals {\"note\":".to_owned()).unwrap_err();
    assert!(broken.ends_with("is not valid JSON"), "{broken}");
    assert_eq!(
        run(&format!("$ equals {old}"), &response(&new.to_string())).unwrap_err(),
        "$ equals the expected text: got 2 at $['price'], nothing at $['password'] (differences: 2)"
    );
}

#[test]
fn a_failure_says_what_was_found() {
    let lines = r#"status equals 200
        time less-than 120
        size at-most 10
        header:Vary not-equals Origin
        header:X-Gone exists
        body contains nothing
        $.a equals 9007199254740992
        $.b is-type integer
        $.version equals 1.1
        $.name greater-than 1
        $.gone not-equals 1
        $.none not-exists
        $.tags equals ["b2b", "new"]
        $.lines[*].qty greater-than 0
        $.lines[*].id contains 1
        $.empty[*] equals 1
        $.lines[*].qyt not-equals 0
        $.lines[*].qty is-sorted
        $.lines[*].id is-sorted desc
        $.tags is-sorted
        $.lines[0,0].id is-unique
        $.name is-unique
        graphql-errors exists
        schema matches-schema {"required": ["z"], "properties": {"tags": {"items": {"enum": ["new"]}}}}
        message exists"#;
    let failures = lines
        .lines()
        .map(|line| run(line.trim(), &response(ORDER)).unwrap_err());
    insta::assert_snapshot!(failures.collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_check_that_makes_no_sense_is_refused_and_never_passes() {
    let lines = r#"status contains 2
        status not-equals OK
        time less-than soon
        header exists
        json exists
        items[0] not-exists
        $.a is-type int
        $.a not-contains
        body matches (
        schema matches-schema {"type": "thing"}
        schema matches-schema {"$ref": "other.json"}
        schema matches-schema type: object"#;
    let mut problems = String::new();
    for line in lines.lines().map(str::trim) {
        writeln!(problems, "{}", validate(&assertion(line)).unwrap_err()).unwrap();
        assert!(run(line, &response(ORDER)).is_err(), "{line}");
    }
    insta::assert_snapshot!(problems);
    assert_eq!(validate(&assertion("time less-than {{budget}}")), Ok(()));
}

#[test]
fn no_json_check_passes_on_a_body_that_is_not_json() {
    for body in ["", "<html>", r#"{"a":1,"#, r#"{"a":1} trailing"#] {
        for line in [
            "$.a exists",
            "$.z not-exists",
            "graphql-errors equals 0",
            "schema matches-schema {}",
        ] {
            assert!(
                run(line, &response(body))
                    .unwrap_err()
                    .contains("not valid JSON"),
                "{line} on {body}"
            );
        }
    }
}

#[test]
fn graphql_errors_are_counted_and_searched() {
    let batch = response(
        r#"[{"errors":[{"message":"no stock"}]},{"data":{"errors":[1]}},{"errors":[{"message":"denied"}]}]"#,
    );
    assert_eq!(run("graphql-errors equals 2", &batch), Ok(()));
    assert_eq!(
        run("graphql-errors not-contains denied", &batch).unwrap_err(),
        r#"graphql-errors does not contain denied: got 2 errors, among them "denied""#
    );
}

#[test]
fn a_spooled_body_is_checked_to_its_end() {
    let json = format!(
        r#"{{"items":[{}{{"id":2}}]}}"#,
        r#"{"id":1},"#.repeat(150_000)
    );
    let response = Response::new(
        200,
        Headers::new(),
        Body::from_reader(json.as_bytes()).unwrap(),
    );
    assert_eq!(run("$.items[-1].id equals 2", &response), Ok(()));
    assert_eq!(run(r#"$.items contains {"id": 2}"#, &response), Ok(()));
    assert_eq!(
        run("$.items equals []", &response).unwrap_err(),
        "$.items equals []: got an array of length 150001"
    );
}

#[test]
fn results_on_the_masked_view_do_not_depend_on_the_secret() {
    let results = |secret: &str| {
        let redactor = Redactor::new();
        redactor.learn("key", secret);
        let view = response(&format!(r#"{{"echo":["{secret}"]}}"#))
            .masked(&redactor)
            .unwrap();
        [
            "$.echo[0] matches ^sk-a",
            "body contains sk-a",
            "$.echo[?@>'sk-b'] exists",
            "$.echo[0].length equals 9",
        ]
        .map(|line| run(line, &view))
    };
    assert_eq!(results("sk-a12345"), results("sk-c9876543210"));
}

#[test]
fn a_long_value_is_described_so_that_no_secret_is_cut() {
    let response = response(&format!(r#"{{"a":"{}"}}"#, "sk-12345".repeat(40)));
    assert_eq!(
        run("$.a equals x", &response).unwrap_err(),
        "$.a equals x: got a string of 322 bytes"
    );
}

#[test]
fn a_schema_may_refer_to_itself() {
    let tree = r##"schema matches-schema {"type": "array", "items": {"$ref": "#"}}"##;
    assert_eq!(run(tree, &response("[[], [[]]]")), Ok(()));
    assert!(
        run(tree, &response("[[1]]"))
            .unwrap_err()
            .contains("/0/0: 1 is not of type")
    );
    let endless = r##"schema matches-schema {"$ref": "#", "type": "array"}"##;
    assert!(run(endless, &response("1")).is_err());
}

#[cfg(feature = "schema")]
#[test]
fn a_schema_tells_integers_beyond_64_bits_apart() {
    let (a, b) = ("73000000000000001234", "73000000000000001235");
    let check = |schema: String, body: &str| {
        run(&format!("schema matches-schema {schema}"), &response(body))
    };
    let one = |keyword: &str, value: &str, body: &str| {
        check(
            format!(r#"{{"type": "integer", "{keyword}": {value}}}"#),
            body,
        )
    };
    assert_eq!(one("const", a, a), Ok(()));
    assert_eq!(one("const", "7.3e19", "73000000000000000000"), Ok(()));
    assert_eq!(one("exclusiveMinimum", a, b), Ok(()));
    assert_eq!(
        one("exclusiveMaximum", &format!("-{a}"), &format!("-{b}")),
        Ok(())
    );
    assert!(one("const", a, b).is_err());
    assert!(one("maximum", &u64::MAX.to_string(), "18446744073709551616").is_err());
    assert!(one("minimum", &i64::MIN.to_string(), "-9223372036854775809").is_err());
    let message = one("maximum", a, b).unwrap_err();
    assert!(
        message.contains(&format!("{b} is greater than the maximum of {a}")),
        "{message}"
    );
    let unique = |body: String| check(r#"{"uniqueItems": true}"#.into(), &body).is_ok();
    assert!(unique(format!(r#"[{a}, {b}, "{a}"]"#)) && !unique(format!("[{a}, {b}, {a}]")));
}

/// What is wrong with `body`, or nothing.
fn schema_problem(schema: serde_json::Value, body: &str) -> String {
    let assertion = Assertion::new(Target::Schema, Check::MatchesSchema, schema.to_string());
    let response = Response::new(200, Headers::new(), body.into());
    evaluate(&assertion, &assertion.expected, &response).message
}

#[test]
fn a_schema_sees_each_kind_of_value_as_it_is_written() {
    let body =
        r#"{"a\u00e9":"x\n","n":[-1,18446744073709551615,2.5,true,null,{},[],""],"z":{"y":[[1]]}}"#;
    let same: serde_json::Value = serde_json::from_str(body).unwrap();
    assert_eq!(schema_problem(json!({"const": same}), body), "");
    let other = body.replace("[[1]]", "[[2]]");
    assert_ne!(schema_problem(json!({"const": same}), &other), "");
    let names = json!({"required": ["aé", "z"], "propertyNames": {"maxLength": 2}});
    assert_eq!(schema_problem(names, body), "");
    let unique = json!({"uniqueItems": true});
    assert_eq!(
        schema_problem(unique.clone(), r#"[{"a":1},{"a":2},[1]]"#),
        ""
    );
    assert_ne!(
        schema_problem(unique, r#"[{"a":1,"b":2},{"b":2,"a":1.0}]"#),
        ""
    );
}

#[test]
fn a_schema_sees_the_last_of_a_repeated_key() {
    for others in [1, 40] {
        let others: String = (0..others).map(|n| format!(r#""k{n}":{n},"#)).collect();
        let count = others.matches(':').count() + 1;
        let schema = json!({"additionalProperties": {"type": "integer"}, "required": ["id"], "minProperties": count, "maxProperties": count});
        let body =
            |first: &str, last: &str| format!(r#"{{"id":{first},{others}"\u0069d":{last}}}"#);
        assert_eq!(
            schema_problem(schema.clone(), &body(r#"{"a":[1]}"#, "1")),
            ""
        );
        assert_eq!(
            schema_problem(schema, &body("1", r#""x""#)),
            r#"/id: "x" is not of type "integer""#
        );
    }
}

#[test]
fn a_large_value_is_compared_whole_and_described_by_its_size() {
    let list = |last: u32| serde_json::Value::from_iter((0..12_000).chain([last]));
    let body = json!({"all": list(7)}).to_string();
    let equal_to = |last| json!({"properties": {"all": {"enum": [list(last), 1]}}});
    assert_eq!(schema_problem(equal_to(7), &body), "");
    assert_ne!(schema_problem(equal_to(8), &body), "");
    let twins = json!([list(7), list(8)]).to_string();
    assert_eq!(schema_problem(json!({"uniqueItems": true}), &twins), "");
    assert_eq!(
        schema_problem(json!({"properties": {"all": {"type": "string"}}}), &body),
        r#"/all: an array of length 12001 is not of type "string""#
    );
}
