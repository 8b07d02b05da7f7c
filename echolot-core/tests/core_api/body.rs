//! Bodies as text: charsets, slices, searches and outlines.

use echolot_core::body::{Body, JsonPath};
use echolot_core::exchange::Response;
use serde_json::json;

#[test]
fn json_reads_the_same_in_any_charset() {
    let json = r#"{"name":"Zoë"}"#;
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{json}")
            .encode_utf16()
            .flat_map(order)
            .collect()
    };
    let forms: [(&str, Vec<u8>); 5] = [
        ("application/json", json.into()),
        (
            "application/json; charset=utf-8",
            format!("\u{feff}{json}").into(),
        ),
        (
            "application/json; Charset=\"ISO-8859-1\"",
            json.chars().map(|c| c as u8).collect(),
        ),
        ("application/json", utf16(u16::to_le_bytes)),
        ("text/plain; charset=latin1", utf16(u16::to_be_bytes)),
    ];
    for (content_type, bytes) in forms {
        let headers = [("Content-Type", content_type)].into_iter().collect();
        let body = Response::new(200, headers, bytes.clone().into()).body;
        let name = body.first(&JsonPath::parse("$.name").unwrap()).unwrap();
        assert_eq!(name.unwrap().text(), "Zoë", "{content_type}");
        assert_eq!(body.text().unwrap(), json);
        assert_eq!(body.bytes().unwrap(), bytes);
    }
}

#[test]
fn slices_tile_the_text_in_whole_characters() {
    let text = "aé€😀z".repeat(3);
    let body = Body::from(text.as_str());
    for length in 1..8 {
        let (mut offset, mut joined) = (0, String::new());
        while offset < body.len() {
            let slice = body.slice(offset, length).unwrap();
            joined += &slice.text;
            offset = slice.end;
        }
        assert_eq!(joined, text);
    }
    assert_eq!(body.slice(4, 6).unwrap().text, "€😀");
    assert_eq!(body.slice(u64::MAX, usize::MAX).unwrap().text, "");
}

#[test]
fn a_search_crosses_chunks_and_ignores_case() {
    let text = format!("{}Größe.größe", "-".repeat((1 << 20) - 3));
    let body = Body::from_reader(text.as_bytes()).unwrap();
    let search = body.search("GRÖßE", 1).unwrap();
    assert_eq!((search.total, search.hits.len()), (2, 1));
    assert_eq!(search.hits[0].offset, (1 << 20) - 3);
    assert!(search.hits[0].excerpt.ends_with("--Größe.größe"));
    assert!(body.contains("Größe.").unwrap());
    assert!(!body.contains("größe.").unwrap());
    assert!(body.search("", 1).is_err());
}

#[test]
fn outlines_show_the_shape_within_their_size() {
    let orders = (0..250).map(|id| match id % 2 {
        0 => json!({"id": id, "lines": [{"sku": "a", "price": {"net": 1}}], "note": null}),
        _ => json!({"id": id, "lines": [], "note": "x", "gift wrap": true}),
    });
    let body = Body::from(json!({"orders": orders.collect::<Vec<_>>(), "next": "c"}).to_string());
    let outlines = [400, 120, 60, 20].map(|size| body.outline(size).unwrap().unwrap());
    insta::assert_snapshot!(outlines.join("\n"));
    assert_eq!(Body::from("<html>").outline(99).unwrap(), None);
    assert!(Body::from("[1, 2").outline(99).is_err());
}
