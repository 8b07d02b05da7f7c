//! Templates, the redactor and event streams.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use echolot_core::secret::{Masking, Redactor, contains_mask};
use echolot_core::send::{Engine, SendSpec};
use echolot_core::template::{Escape, Renderer, Value, literal, variables_in};
use echolot_core::workspace::{Request, Workspace};
use echolot_testkit::{Reply, Server};
use proptest::prelude::*;

use super::{block_on, config, damaged};

const SECRET: &str = "p@ss)w+rd$1";

const TEMPLATES: &[&str] = &[
    r#"{"s":"{{s}}","n":{{ n }},"t":"{{$base64('{{s}}:{{token}}')}}"}"#,
    "http://a.test/{{s}}?t={{token}}&h={{$hmacSha256(token, $lowercase(s), 'base64url')}}#{{n}}",
    r#"{{$date("yyyy-MM-dd'T'HH:mm:ss.SSS XXX EEE", '-3d', 'UTC')}} {{$timestamp(90)}} {{$httpDate('1w')}}"#,
    "{{$randomInt(1, 9)}} {{$randomFloat(0, 1, 2)}} {{$randomString(8, 'aé')}} {{$randomHex(4)}}",
    "{{$randomPrice(1, 5)}} {{$randomElement(a, 'b', n)}} {{$randomWords(2)}} {{$sameUUID(s)}}",
    r#"{{$jwt('{"a":1}', token)}} {{$unescape('\u00e9\n')}} {{$urlDecode('%C3%A9')}} {{$hexDecode('7b')}}"#,
];

const ECHOES: &[&str] = &[
    r#"{"echo":"p@ss)w+rd$1","access_token":"abc","list":[1234,"p\u0040ss)w+rd$1"],"password":7,"url":"/?api_key=k&x=p%40ss%29w%2Brd%241"}"#,
    "<a token=\"abc\"><password>p&#64;ss)w+rd$1</password></a>\nBasic dXNlcjpwQHNzKXcrcmQkMQ== 1234 client_secret=x&é",
];

const STREAMS: &[&str] = &[
    ": hi\nevent: tick\ndata: {\"n\":\ndata: 1}\nid: 7\n\ndata\n\nevent:tick\r\ndata:é\r\n\r\nevent: tick\rdata: 3\r\rdata: 4\n\n",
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

/// Where the second `tick` event ends, going by the letter of the HTML standard.
fn end_of_second_tick(stream: &str) -> usize {
    let (mut rest, mut event, mut has_data, mut ticks) = (stream, "", false, 0);
    while let Some(end) = rest.find(['\r', '\n']).filter(|_| ticks < 2) {
        let line = rest[..end].trim_start_matches('\u{feff}');
        rest = &rest[end + 1 + usize::from(rest[end..].starts_with("\r\n"))..];
        match line.split_once(':').unwrap_or((line, "")) {
            _ if line.is_empty() => {
                ticks += usize::from(has_data && event == "tick");
                (event, has_data) = ("", false);
            }
            ("event", name) => event = name.strip_prefix(' ').unwrap_or(name),
            ("data", _) => has_data = true,
            _ => {}
        }
    }
    stream.len() - if ticks == 2 { rest.len() } else { 0 }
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
    #![proptest_config(config(300))]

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

    #[test]
    fn masking_leaves_no_secret_and_keeps_json_valid(text in damaged(ECHOES), piece in 1..40_usize) {
        let redactor = Redactor::new();
        redactor.learn("key", SECRET);
        redactor.learn("pin", "1234");
        let is_json = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        let masked = redactor.redact_with(&text, Masking::CREDENTIALS.json(is_json(&text)));
        prop_assert!(!redactor.holds_secret(&masked) && !masked.contains(SECRET), "{}", masked.as_str());
        prop_assert!(!is_json(&text) || is_json(&masked), "{}", masked.as_str());

        // A stream is prose, in which a masked number does not become a string.
        let text = format!("See {text}");
        let (mut stream, mut streamed) = (redactor.stream(), String::new());
        for piece in text.chars().collect::<Vec<_>>().chunks(piece) {
            streamed += stream.push(&String::from_iter(piece)).as_str();
        }
        streamed += stream.finish().as_str();
        prop_assert_eq!(streamed, redactor.redact(&text).into_string());
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn events_are_counted_as_the_standard_says(stream in damaged(STREAMS), piece in 1..40_usize) {
        static PIECES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
        static SERVER: LazyLock<Server> =
            LazyLock::new(|| Server::start(|_| Reply::pieces(PIECES.lock().unwrap().clone())));
        *PIECES.lock().unwrap() = stream.as_bytes().chunks(piece).map(Vec::from).collect();
        let mut request = Request::http("Listen", "GET", SERVER.url("/"));
        request.settings = toml::from_str("stop-after-messages = 2\nstop-on = 'tick'").unwrap();
        let engine = Engine::builder(Workspace::none()).build().unwrap();
        let exchange = block_on(engine.send(SendSpec::unsaved(request))).unwrap();
        let heard = exchange.response.body.bytes().unwrap();
        let expected = &stream.as_bytes()[..end_of_second_tick(&stream)];
        // Listening ends at a CR, whether or not a LF is on its way.
        let is_early = heard.ends_with(b"\r") && expected.strip_suffix(b"\n") == Some(&*heard);
        prop_assert!(*heard == *expected || is_early, "{:?}", String::from_utf8_lossy(&heard));
    }
}
