//! The redactor and event streams.

use std::sync::{LazyLock, Mutex};

use echolot_core::secret::{Masking, Redactor};
use echolot_core::send::{Engine, SendSpec};
use echolot_core::workspace::{Request, Workspace};
use echolot_testkit::{Reply, Server};
use proptest::prelude::*;

use super::{block_on, config, damaged};

const SECRET: &str = "p@ss)w+rd$1";

const ECHOES: &[&str] = &[
    r#"{"echo":"p@ss)w+rd$1","access_token":"abc","list":[1234,"p\u0040ss)w+rd$1"],"password":7,"url":"/?api_key=k&x=p%40ss%29w%2Brd%241"}"#,
    "<a token=\"abc\"><password>p&#64;ss)w+rd$1</password></a>\nBasic dXNlcjpwQHNzKXcrcmQkMQ== 1234 client_secret=x&é",
];

const STREAMS: &[&str] = &[
    ": hi\nevent: tick\ndata: {\"n\":\ndata: 1}\nid: 7\n\ndata\n\nevent:tick\r\ndata:é\r\n\r\nevent: tick\rdata: 3\r\rdata: 4\n\n",
];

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

proptest! {
    #![proptest_config(config(300))]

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
