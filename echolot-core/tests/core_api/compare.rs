//! Differences between two responses.

use echolot_core::exchange::{Response, compare};

fn response(status: u16, etag: &str, body: &str) -> Response {
    Response::new(
        status,
        [("ETag", etag), ("Date", etag)].into_iter().collect(),
        body.into(),
    )
}

#[test]
fn json_is_compared_by_meaning() {
    let before =
        r#"{"id":9007199254740993,"n":2.50,"items":[{"a":1},{"a":2},{"a":3}],"old":null,"t":1}"#;
    let after = r#"{"n": 2.5, "id": 9007199254740992, "items": [{"a":0},{"a":1},{"a":2},{"a":4}], "t":"1", "new":[]}"#;
    let comparison = compare(&response(200, "a", before), &response(201, "b", after), 20).unwrap();
    insta::assert_snapshot!(comparison);
}

#[test]
fn text_is_compared_by_line_and_the_list_is_bounded() {
    let (before, after) = (
        response(200, "a", "x\ny\nz"),
        response(200, "a", "w\nx\ny\nZ"),
    );
    assert_eq!(
        compare(&before, &after, 1).unwrap().to_string(),
        "2 differences; the first 1\n+ line 1: \"w\""
    );
    assert_eq!(
        compare(&before, &before, 1).unwrap().to_string(),
        "no differences"
    );
    let long = |end: &str| response(200, "a", &format!("[\"{}{end}\"]", "x".repeat(300)));
    assert_eq!(compare(&long("a"), &long("b"), 1).unwrap().total, 1);
}

#[test]
fn items_with_an_id_are_paired_and_named_by_it() {
    let before = r#"[{"id":1,"price":5},{"id":2,"price":6},{"id":3,"price":7}]"#;
    let after = r#"[{"id":3,"price":8},{"id":2,"price":6},{"id":4,"price":9}]"#;
    let comparison = compare(&response(200, "a", before), &response(200, "a", after), 20).unwrap();
    assert_eq!(
        comparison.to_string(),
        "4 differences\n~ $, order by id: \"1, 2, 3\" → \"3, 2, 4\"\n- $[?@.id==1]: {\"id\":1,\"price\":5}\n\
         ~ $[?@.id==3]['price']: 7 → 8\n+ $[?@.id==4]: {\"id\":4,\"price\":9}"
    );
}
