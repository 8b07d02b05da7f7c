//! The JSON scanner, and JSONPath on top of it.

use echolot_core::body::{Body, Format, JsonPath, export};
use echolot_core::exchange::{Headers, Response, compare};
use proptest::prelude::*;
use serde_json::Value;

use super::{config, damaged};

pub const DOCUMENTS: &[&str] = &[
    r#"{"items":[{"id":7300000000000000123,"sku":"A-1","qty":2.50,"tags":["new","é"]},{"id":-2e3,"sku":null,"a key":{"it's":true}}],"next":"a\"b\\\u00e9\ud83d\ude00\n","none":[],"length":{}}"#,
    "[\n  {\"a\": 1, \"b\": [[], [0]]},\n  {\"a\": \"=1+1\", \"c\": {\"d\": false}},\n  \"a text of more than thirty-two bytes\"\n]\n",
];

const PATHS: &[&str] = &[
    "$.items[?@.qty > 0 && match(@.sku, 'A-.*') || !@.tags].id",
    "$..[?length(@.tags) == 2 || count(@.*) >= value($.items[0].qty)]",
    r#"$['items', "next"][-1, 0:2:1, ::-1]['a key']['it\'s']"#,
    r"$..items[*][?search(@, '\\p{L}[a-z]{1,2}') && (@ != 7300000000000000123 || @ < -2.5e3)]",
    "$.items[1].content-type",
    "$.items[0].tags[-1]",
];

fn path(text: &str) -> JsonPath {
    JsonPath::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// Each value that `query` selects is what its location selects.
fn assert_located(body: &Body, query: &JsonPath) {
    for found in body.query(query).unwrap() {
        let again = body.query(&path(&found.location)).unwrap();
        assert!(
            again.iter().any(|it| it.json == found.json),
            "{}",
            found.location
        );
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn the_scanner_reads_what_serde_json_reads(text in damaged(DOCUMENTS)) {
        let body = Body::from(&*text);
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        let valid = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        for query in ["$", "$.items[0].id", "$..a", "$[-1]", "$.*[?@.id]"] {
            prop_assert_eq!(body.query(&path(query)).is_ok(), valid, "{}", query);
        }
        prop_assert!(body.outline(80).ok().flatten().unwrap_or_default().len() <= 80);
        let Ok(model) = serde_json::from_str::<Value>(text) else { return Ok(()) };
        let compact = body.first(&JsonPath::root()).unwrap().unwrap().json;
        prop_assert_eq!(serde_json::from_str::<Value>(&compact).unwrap(), model);
        assert_located(&body, &path("$..*"));

        let response = |body: Body| Response::new(200, Headers::new(), body);
        let changes = compare(&response(body.clone()), &response(compact.into()), 5).unwrap();
        prop_assert_eq!(changes.total, 0);
        if let Ok(table) = export(&[("r1", &body)], &path("$.*"), Format::Csv) {
            let mut reader = csv::Reader::from_reader(&table.bytes[..]);
            prop_assert!(reader.records().all(|row| row.is_ok()));
        }
    }

    #[test]
    fn a_path_is_refused_or_selects_values_of_the_body(text in damaged(PATHS)) {
        let Ok(query) = JsonPath::parse(&text) else { return Ok(()) };
        let body = Body::from(DOCUMENTS[0]);
        let found = body.query(&query).unwrap();
        prop_assert!(!query.is_singular() || found.len() <= 1);
        prop_assert_eq!(body.query_page(&query, 1, 10).unwrap().total, found.len() as u64);
        assert_located(&body, &query);
    }
}
