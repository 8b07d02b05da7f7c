//! Items of several bodies as one JSON or CSV file.

use echolot_core::body::{Body, Format, JsonPath, export};

fn exported(pages: &[&str], path: &str, format: Format) -> Result<String, String> {
    let bodies: Vec<Body> = pages.iter().map(|page| (*page).into()).collect();
    let named: Vec<_> = ["r1", "r2", "r3"].into_iter().zip(&bodies).collect();
    let export = export(&named, &JsonPath::parse(path).unwrap(), format);
    export
        .map(|it| String::from_utf8(it.bytes).unwrap())
        .map_err(|error| error.to_string())
}

#[test]
fn a_table_has_a_column_for_every_field_of_any_page() {
    let pages = [
        r#"{"items":[{"id":7300000000000000123,"owner":null,"price":2.50,"note":"a,\"b\"\nc"}]}"#,
        r#"{"items":[{"price":-1,"id":2,"owner":{"name":"Zoë"},"tags":["x", 1],"gone":null}]}"#,
        r#"{"items":[]}"#,
    ];
    let csv = "id,price,note,owner.name,tags,gone\n\
               7300000000000000123,2.50,\"a,\"\"b\"\"\nc\",,,\n\
               2,-1,,Zoë,\"[\"\"x\"\",1]\",\n";
    assert_eq!(exported(&pages, "$.items", Format::Csv).unwrap(), csv);
    assert_eq!(exported(&pages, "$.items[*]", Format::Csv).unwrap(), csv);
    assert_eq!(
        exported(&pages, "$..id", Format::Csv).unwrap(),
        "value\n7300000000000000123\n2\n"
    );
}

#[test]
fn what_a_spreadsheet_would_run_stays_text() {
    let page = r#"[{"=a":"=1+1"},{"=a":" @SUM(1)"},{"=a":"-2+3"},{"=a":"+49 30"},{"=a":"\tx"},{"=a":"-5"}]"#;
    assert_eq!(
        exported(&[page], "$", Format::Csv).unwrap(),
        "'=a\n'=1+1\n' @SUM(1)\n'-2+3\n+49 30\n'\tx\n-5\n"
    );
}

#[test]
fn json_joins_the_pages_and_keeps_a_single_value() {
    assert_eq!(
        exported(&["[1.10, {\"a\": 2}]", "[3]"], "$", Format::Json).unwrap(),
        "[\n  1.10,\n  {\"a\":2},\n  3\n]\n"
    );
    assert_eq!(
        exported(&["{\"a\": 1}"], "$", Format::Json).unwrap(),
        "{\"a\":1}\n"
    );
    assert_eq!(exported(&["[]"], "$", Format::Json).unwrap(), "[]\n");
}

#[test]
fn a_bad_page_is_named_and_nothing_is_made() {
    assert_eq!(
        exported(&["{\"a\":[1]}", "{}"], "$.a", Format::Csv).unwrap_err(),
        "r2 has nothing at $.a"
    );
    assert!(
        exported(&["[1]", "[2,"], "$", Format::Json)
            .unwrap_err()
            .starts_with("r2: the body is not valid JSON")
    );
}
