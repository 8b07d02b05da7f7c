//! JSONPath over bodies, in memory and spooled.

use echolot_core::body::{Body, BodyError, JsonPath};
use proptest::prelude::*;
use serde_json::{Value, json};

fn query(body: &Body, path: &str) -> Result<Vec<String>, BodyError> {
    let found = body.query(&JsonPath::parse(path).unwrap())?;
    Ok(found.into_iter().map(|found| found.json).collect())
}

fn values(json: &str, path: &str) -> String {
    query(&json.into(), path).unwrap().join(" ")
}

fn spooled(json: &str) -> Body {
    let body = Body::from_reader(json.as_bytes()).unwrap();
    assert!(body.in_memory().is_none());
    body
}

#[test]
#[ignore = "needs ECHOLOT_TEST_DATA"]
fn the_compliance_suite_passes_in_full() {
    let file = echolot_testkit::test_data("jsonpath/cts.json");
    let suite: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let cases = suite["tests"].as_array().unwrap();
    let passes = |case: &Value| {
        let Ok(path) = JsonPath::parse(case["selector"].as_str().unwrap()) else {
            return case["invalid_selector"] == true;
        };
        let found = Body::from(case["document"].to_string())
            .query(&path)
            .unwrap();
        let parsed = found
            .iter()
            .map(|it| serde_json::from_str::<Value>(&it.json).unwrap());
        let values: Value = parsed.collect();
        let paths: Value = found.iter().map(|it| it.location.as_str()).collect();
        match case["results"].as_array() {
            None => values == case["result"] && paths == case["result_paths"],
            Some(orders) => (0..orders.len())
                .any(|order| values == orders[order] && paths == case["results_paths"][order]),
        }
    };
    let failed = cases.iter().filter(|case| !passes(case));
    let failed: Vec<_> = failed
        .map(|case| format!("{} {}", case["name"], case["selector"]))
        .collect();
    assert_eq!(failed, Vec::<String>::new());
    assert!(cases.len() >= 703);
}

#[test]
fn numbers_keep_their_text_and_compare_exactly() {
    let json = r#"[{"a":9007199254740993,"b":2.50},{"a":9007199254740992,"b":25e-1},{"a":1E400,"b":-0.0}]"#;
    assert_eq!(values(json, "$[0].*"), "9007199254740993 2.50");
    assert_eq!(values(json, "$[?@.a == 9007199254740993].b"), "2.50");
    assert_eq!(values(json, "$[?@.a > 9007199254740992].b"), "2.50 -0.0");
    assert_eq!(values(json, "$[?@.a == $[1].a].b"), "25e-1");
    assert_eq!(values(json, "$[?2.5 == @.b].b"), "2.50 25e-1");
    assert_eq!(values(json, "$[?@.b == 2.5000000000000000001]"), "");
    assert_eq!(values(json, "$[?@.b == 0].a"), "1E400");
    assert_eq!(
        values("[-1,-0.05,0.05,0.5,10,-10]", "$[?@ < 0.06]"),
        "-1 -0.05 0.05 -10"
    );
}

#[test]
fn length_and_hyphens() {
    let json = r#"{"content-type":"é!","items":[{"x-y":1},{"length":7}],"n":4}"#;
    assert_eq!(values(json, "$.content-type"), r#""é!""#);
    assert_eq!(values(json, "$..x-y"), "1");
    assert_eq!(values(json, "$.items[?@.x-y == 1]"), r#"{"x-y":1}"#);
    assert_eq!(values(json, "$.length"), "3");
    assert_eq!(values(json, "$.*.length"), "2 2");
    assert_eq!(values(json, "$.items[1].length"), "7");
    assert_eq!(values(json, "$.items['length']"), "");
    assert_eq!(values(json, "$..length"), "7");
    assert_eq!(values("[[1],[1,2]]", "$[?@.length > 1]"), "[1,2]");
}

#[test]
fn a_bad_path_says_what_is_wrong() {
    let deep = format!("$[?{}@{} == 1]", "length(".repeat(40), ")".repeat(40));
    let paths = [
        "items[0]",
        "$.items.0",
        "$.a b",
        "$.items[0",
        "$['a",
        "$[?@.a = 1]",
        "$[?count(@.*)]",
        "$[01]",
        "$[?in(@, $)]",
        &deep,
    ];
    let problems = paths.map(|path| JsonPath::parse(path).unwrap_err().problem);
    insta::assert_snapshot!(problems.join("\n"));
}

#[test]
fn malformed_json_is_an_error_wherever_the_fault_is() {
    let json = r#"{"a":1,"b":[true,null,-1.5e3,"x\u00e9"],"c":{}}"#;
    for end in 0..json.len() {
        assert!(
            query(&json[..end].into(), "$.a").is_err(),
            "{}",
            &json[..end]
        );
    }
    for tail in [
        "01}", "1,}", "tru}", "'x'}", r#""\x"}"#, "\"\n\"}", "[1}}", "NaN}", "1}{}", "[1,]}",
        "+1}", "1.}",
    ] {
        let json = format!(r#"{{"a":1,"b":{tail}"#);
        assert!(query(&json.as_str().into(), "$.a").is_err(), "{json}");
    }
    assert_eq!(
        query(&r#"{"a":1,"b":[1,2"#.into(), "$.a")
            .unwrap_err()
            .to_string(),
        "the body is not valid JSON: it ends too early at byte 15"
    );
}

#[test]
fn nesting_and_work_are_limited() {
    let nested = |depth: usize| Body::from("[".repeat(depth) + &"]".repeat(depth));
    assert_eq!(query(&nested(256), "$..[?@.length == 0]").unwrap(), ["[]"]);
    let long = Body::from(format!("[1,\"{}\"]", "x".repeat(100_000)));
    let repeated = format!("$[{}]", ["0"; 1_000].join(","));
    assert!(matches!(
        query(&long, &repeated),
        Err(BodyError::TooMuchWork)
    ));
    for depth in [257, 100_000] {
        assert!(matches!(
            query(&nested(depth), "$[0]"),
            Err(BodyError::TooDeep { .. })
        ));
    }
}

#[test]
fn spooled_bodies_give_what_memory_gives() {
    let items =
        (0..6_000).map(|id| json!({"id": id, "tags": ["a", id], "text": "é\"".repeat(id % 90)}));
    let mut items: Vec<_> = items.collect();
    items[3_000]["text"] = "x\n".repeat(200_000).into();
    let json = serde_json::to_string_pretty(&json!({"items": items, "pick": 4_321})).unwrap();
    let body = spooled(&json);
    let ids = |path: &str| query(&body, path).unwrap().join(" ");
    assert_eq!(ids("$.items[-1].id"), "5999");
    assert_eq!(ids("$.items[5999].tags"), r#"["a",5999]"#);
    assert_eq!(ids("$.items.length"), "6000");
    assert_eq!(ids("$.items[::-1500].id"), "5999 4499 2999 1499");
    assert_eq!(ids("$.items[-3001:-2998].text.length"), "58 400000 62");
    assert_eq!(
        ids("$.items[?@.id == $.pick || length(@.text) > 999].id"),
        "3000 4321"
    );
    assert_eq!(query(&body, "$..id").unwrap().len(), 6_000);
    assert_eq!(ids("$"), json!({"items": items, "pick": 4_321}).to_string());
    assert!(query(&spooled(&json[..json.len() - 1]), "$.items[0].id").is_err());
}

#[test]
fn a_token_may_straddle_the_buffer() {
    let tokens = r#"{"k\u00e9y":[12345.678e9,"a\"\u00e9b",true],"z":null}"#;
    let after = " ".repeat(800 << 10);
    for before in (256 << 10) - tokens.len() - 1..=256 << 10 {
        let json = format!("[\"{}\",{tokens},\"{after}\"]", "x".repeat(before - 4));
        assert_eq!(
            query(&spooled(&json), "$[1].kéy[0]").unwrap(),
            ["12345.678e9"]
        );
    }
}

#[test]
fn pages_are_bounded_and_count_everything() {
    let body = Body::from(r#"["aaaa", "éééééééééé", 3]"#);
    let path = JsonPath::parse("$[*]").unwrap();
    let page = |skip, room| {
        let page = body.query_page(&path, skip, room).unwrap();
        let found = page
            .matches
            .iter()
            .map(|it| format!("{} {} {}", it.location, it.json, it.cut));
        (found.collect::<Vec<_>>().join("; "), page.total)
    };
    assert_eq!(page(0, 20), (r#"$[0] "aaaa" false"#.into(), 3));
    assert_eq!(page(1, 8), (r#"$[1] "ééé true"#.into(), 3));
    assert_eq!(page(2, 20), ("$[2] 3 false".into(), 3));
}

proptest! {
    #![proptest_config(echolot_testkit::fuzzing(2_000))]

    #[test]
    fn validity_agrees_with_serde_json(at in 0..70usize, cut in 0..3usize, patch in r#"[ \n\[\]{}:,"\\0-9e.ut!-]{0,2}"#) {
        let mut json = r#"{"a":[1,-2.5e3,"long enough for a word \n\u00e9",true,null],"b":{"c":{}},"d":[]}"#.to_owned();
        json.replace_range(at..at + cut, &patch);
        let valid = serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok();
        for path in ["$.x", "$..*", "$.a[-1]"] {
            prop_assert_eq!(query(&json.as_str().into(), path).is_ok(), valid, "{}", json);
        }
    }
}
