//! Valid templates and values with random damage.

use std::collections::HashMap;

use echolot_testkit::{damaged, fuzzing};
use proptest::prelude::*;

use super::{Escape, Renderer, Value, literal, variables_in};
use crate::secret::{Redactor, contains_mask};

const SECRET: &str = "p@ss)w+rd$1";

const TEMPLATES: &[&str] = &[
    r#"{"s":"{{s}}","n":{{ n }},"t":"{{$base64('{{s}}:{{token}}')}}"}"#,
    "http://a.test/{{s}}?t={{token}}&h={{$hmacSha256(token, $lowercase(s), 'base64url')}}#{{n}}",
    r#"{{$date("yyyy-MM-dd'T'HH:mm:ss.SSS XXX EEE", '-3d', 'UTC')}} {{$timestamp(90)}} {{$httpDate('1w')}}"#,
    "{{$randomInt(1, 9)}} {{$randomFloat(0, 1, 2)}} {{$randomString(8, 'aé')}} {{$randomHex(4)}}",
    "{{$randomPrice(1, 5)}} {{$randomElement(a, 'b', n)}} {{$randomWords(2)}} {{$sameUUID(s)}}",
    r#"{{$jwt('{"a":1}', token)}} {{$unescape('\u00e9\n')}} {{$urlDecode('%C3%A9')}} {{$hexDecode('7b')}}"#,
];

fn render(
    template: &str,
    scope: &HashMap<String, Value>,
    escape: Escape,
) -> Option<(String, Redactor)> {
    let redactor = Redactor::new();
    let mut renderer = Renderer::new(scope, &redactor, 7, jiff::Timestamp::UNIX_EPOCH);
    let text = renderer.render(template, escape).ok()?.text;
    Some((text, redactor))
}

#[test]
fn no_value_makes_a_dot_segment() {
    let fill = |template: &str, value: &str| {
        let scope = HashMap::from([("v".to_owned(), Value::data(value))]);
        render(&format!("http://a.test/v1{template}"), &scope, Escape::Url).map(|it| it.0)
    };
    for (template, value) in [
        ("/{{v}}", ".."),
        ("/{{v}}?a", "."),
        ("/{{v}}{{v}}/x", "."),
        ("/{{$urlEncode(v)}}", ".."),
        ("{{v}}", "/%2E%2e/admin"),
        ("{{v}}", "/.\t.\\admin"),
    ] {
        assert_eq!(fill(template, value), None, "{template} {value}");
    }
    let fine = fill("/../{{v}}.json?a=/{{v}}", "..");
    assert_eq!(fine.unwrap(), "http://a.test/v1/../...json?a=/..");
}

proptest! {
    #![proptest_config(fuzzing(300))]

    #[test]
    fn a_template_uses_only_the_variables_that_it_is_known_to_name(template in damaged(TEMPLATES), escape in 0..4_usize) {
        let escape = [Escape::None, Escape::Json, Escape::Form, Escape::Url][escape];
        let values = [("s", Value::plain("ab\"c")), ("n", Value::plain("10")), ("token", Value::secret(SECRET))];
        let mut scope: HashMap<_, _> = values.map(|(name, value)| (name.to_owned(), value)).into();
        let as_written = render(&literal(&template), &scope, Escape::None).map(|it| it.0);
        prop_assert!(as_written.as_ref() == Some(&template) || contains_mask(&template));
        let Some((text, redactor)) = render(&template, &scope, escape) else { return Ok(()) };
        prop_assert!(!redactor.redact(&text).contains("w+rd"));
        scope.retain(|name, _| variables_in(&template).contains(&&**name));
        prop_assert_eq!(render(&template, &scope, escape).map(|it| it.0), Some(text));
    }

    #[test]
    fn data_stays_in_its_place(data in damaged(&["1,\"admin\":true", "../a?b=c&d#e", "{\"a\":[1]}", "{{v}}"])) {
        let scope = HashMap::from([("v".to_owned(), Value::data(&data))]);
        let fill = |template, escape| render(template, &scope, escape).map(|it| it.0);
        if let Some(json) = fill(r#"{"s":"{{v}}","t":1}"#, Escape::Json) {
            let expected = serde_json::json!({"s": data, "t": 1});
            prop_assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap(), expected);
        }
        let bare = fill(r#"{"n":{{v}},"t":1}"#, Escape::Json).unwrap_or_default();
        if let Ok(object) = serde_json::from_str::<HashMap<String, serde::de::IgnoredAny>>(&bare) {
            prop_assert!(object.len() == 2 && object.contains_key("t"), "{}", bare);
        }
        if let Some(url) = fill("http://a.test/v1/{{v}}/x?q={{v}}&t=1", Escape::Url) {
            let url = url::Url::parse(&url).unwrap();
            prop_assert!(url.path().starts_with("/v1/") && url.fragment().is_none(), "{}", url);
            let query: Vec<_> = url.query_pairs().into_owned().collect();
            prop_assert_eq!(query, [("q".to_owned(), data.clone()), ("t".to_owned(), "1".to_owned())]);
        }
    }
}
