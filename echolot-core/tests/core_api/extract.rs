//! Values taken from responses, with and without masks.

use echolot_core::exchange::{ExtractError, Response, Selector, extract};
use echolot_core::secret::Redactor;

const SECRET: &str = "p@ss)w+rd$1";

fn response(body: &str) -> Response {
    let headers = [
        ("Location", "/orders/7"),
        ("X-Echo", SECRET),
        ("Set-Cookie", "theme=dark"),
        ("Set-Cookie", "sid=abc123; HttpOnly"),
    ];
    Response::new(201, headers.into_iter().collect(), body.into())
}

fn redactor() -> Redactor {
    let redactor = Redactor::new();
    redactor.learn("pass", SECRET);
    redactor
}

#[test]
fn every_selector_finds_its_value() {
    let json = r#"{"books": [{"id": 7300000000000000123, "0": "a\nb", "tags": [1, 2.50]}]}"#;
    let xml =
        r#"<s:Envelope xmlns:s="urn:s"><r xmlns="urn:r" n="2"><id>A&amp;B</id></r></s:Envelope>"#;
    let cases = [
        (
            json,
            Selector::JsonPath("$.books[0].id".into()),
            "7300000000000000123",
        ),
        (json, Selector::JsonPath("$..tags".into()), "[1,2.50]"),
        (json, Selector::KeyPath("books.0.0".into()), "a\nb"),
        (json, Selector::Regex(r#""id": (\d\d)"#.into()), "73"),
        ("a=1&b+c=x%26y+z\n", Selector::Form("b c".into()), "x&y z"),
        (
            "<a><b>1</b><b>2</b></a>",
            Selector::XPath("/a/b[last()]".into()),
            "2",
        ),
        (xml, Selector::XPath("/s:Envelope/_:r/_:id".into()), "A&B"),
        (xml, Selector::XPath("//@n".into()), "2"),
        ("", Selector::Header("location".into()), "/orders/7"),
        ("", Selector::Cookie("sid".into()), "abc123"),
        ("", Selector::Status, "201"),
        ("é", Selector::Body, "é"),
        ("é", Selector::Length, "2"),
    ];
    for (body, selector, text) in cases {
        let found = extract(&response(body), &selector, None).unwrap();
        assert_eq!((&*found.text, found.secret), (text, false), "{selector}");
        assert_eq!(
            extract(&response(body), &selector, Some(&redactor()))
                .unwrap()
                .text,
            text
        );
    }
    let missing = extract(&response(json), &Selector::JsonPath("$.x".into()), None);
    assert_eq!(
        missing.unwrap_err().to_string(),
        "the response has nothing for $.x"
    );
}

#[test]
fn a_whole_masked_value_comes_back_real_and_secret() {
    let json = format!(r#"{{"a":"{SECRET}","b":["x {SECRET}"],"access_token":"t0k3n"}}"#);
    let cases = [
        (&*json, Selector::JsonPath("$.a".into()), SECRET),
        (&json, Selector::JsonPath("$.access_token".into()), "t0k3n"),
        (&json, Selector::Regex(r#"\["x ([^"]+)"#.into()), SECRET),
        (
            "x=1&y=p%40ss%29w%2Brd%241",
            Selector::Form("y".into()),
            SECRET,
        ),
        (
            "<a><b k='p@ss)w+rd$1'/></a>",
            Selector::XPath("//@k".into()),
            SECRET,
        ),
        ("", Selector::Header("x-echo".into()), SECRET),
        ("", Selector::Cookie("sid".into()), "abc123"),
    ];
    for (body, selector, text) in cases {
        let found = extract(&response(body), &selector, Some(&redactor())).unwrap();
        assert_eq!((&*found.text, found.secret), (text, true), "{selector}");
    }
}

#[test]
fn no_selector_reaches_part_of_a_secret() {
    let xml = response(&format!("<a>{SECRET}</a>"));
    let take = |selector| extract(&xml, &selector, Some(&redactor()));
    assert!(matches!(
        take(Selector::Regex("<a>(...)".into())),
        Err(ExtractError::PartOfSecret)
    ));
    for path in ["substring(/a, 1, 3)", "/a[starts-with(., 'p@')]"] {
        let error = take(Selector::XPath(path.into())).unwrap_err().to_string();
        assert!(error.starts_with("`a` is masked"), "{error}");
    }
    assert!(matches!(
        take(Selector::Regex("p@ss".into())),
        Err(ExtractError::NotFound(_))
    ));
    assert_eq!(
        take(Selector::Regex(r"(p@s|•+\(pass\))".into()))
            .unwrap()
            .text,
        SECRET
    );
}

#[test]
fn the_masked_view_follows_what_the_redactor_learns() {
    let (response, redactor) = (response(r#"{"session":"late-one"}"#), redactor());
    assert!(
        response
            .masked(&redactor)
            .unwrap()
            .body
            .contains("late")
            .unwrap()
    );
    redactor.learn("session", "late-one");
    let view = response.masked(&redactor).unwrap();
    assert_eq!(
        view.body.text().unwrap(),
        r#"{"session":"••••••(session)"}"#
    );
    assert_eq!(view.body.search("late", 9).unwrap().total, 0);
    assert_eq!(view.headers.get("x-echo"), Some("••••••(pass)"));
    assert_eq!(view.size, 22);
}
