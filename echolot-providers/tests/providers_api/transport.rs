//! Errors, retries, timeouts, and where the key goes.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use echolot_providers::{
    Config, Destination, ErrorKind, Event, Kind, Message, Pause, Scripted, Step,
};
use echolot_testkit::{Reply as Answer, ScriptedServer, Server, closed_address};
use futures_util::StreamExt;
use serde_json::json;

use crate::support::*;

fn rig(answer: impl Fn() -> Answer + Send + Sync + 'static) -> Rig {
    Rig::with(
        Kind::Compatible,
        Config::new("m"),
        Server::start(move |_| answer()),
    )
}

#[tokio::test]
async fn errors_that_waiting_cannot_mend_fail_at_once() {
    use ErrorKind::*;
    let daily = json!([{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}, {"retryDelay": "1s"}]);
    for (status, error, kind) in [
        (429, json!({"code": "insufficient_quota"}), Quota),
        (429, json!({"code": "project_spend_limit_exceeded"}), Quota),
        (
            429,
            json!({"details": {"error_code": "enforced_spend_limit_reached"}}),
            Quota,
        ),
        (429, json!({"details": daily}), Quota),
        (
            400,
            json!({"message": "Your credit balance is too low"}),
            Quota,
        ),
        (401, json!("no"), Key),
        (
            400,
            json!({"details": [{"reason": "API_KEY_INVALID"}]}),
            Key,
        ),
        (
            400,
            json!({"message": "prompt is too long: 9 tokens > 8"}),
            Overflow,
        ),
        (
            400,
            json!({"message": "exceeds the maximum number of tokens allowed"}),
            Overflow,
        ),
        (
            400,
            json!({"message": "This model's maximum context length is 8"}),
            Overflow,
        ),
        (500, json!({"type": "exceed_context_size_error"}), Overflow),
        (404, json!({"message": "model 'm' not found"}), NotFound),
        (400, json!({"message": "unknown field"}), Rejected),
    ] {
        let body = json!({"error": error});
        let rig = rig(move || Answer::json(status, &body));
        assert_eq!(rig.reply().await.unwrap_err().kind, kind, "{error}");
        assert_eq!(rig.server.seen().len(), 1);
    }
}

#[tokio::test]
async fn the_wait_is_the_one_the_provider_asks_for() {
    let says = |message: &str| json!({"error": {"message": message}});
    let delay = json!([{"error": {"message": "Slow down", "details": [{"retryDelay": "38s"}]}}]);
    for (header, body, millis) in [
        (("retry-after", "7"), json!({}), 7000),
        (("retry-after-ms", "1500"), json!({}), 1500),
        (
            ("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"),
            json!({}),
            0,
        ),
        (("retry-after", "soon"), json!({}), 500),
        (("x-other", ""), delay, 38_000),
        (
            ("x-other", ""),
            says("Please try again in 1.25s. Visit"),
            1250,
        ),
        (("x-other", ""), says("Please try again in 28ms."), 28),
        (("x-other", ""), says("Try again in 35 seconds."), 35_000),
        (("x-other", ""), says("Try again in a moment."), 500),
    ] {
        let rig = rig(move || Answer::json(429, &body).header(header.0, header.1));
        let first = rig.provider.stream(request(&[])).next().await.unwrap();
        let Ok(Event::Retrying {
            attempt: 1,
            wait,
            reason,
        }) = first
        else {
            panic!("{first:?}");
        };
        assert_eq!(
            (wait.as_millis(), reason.kind),
            (millis, ErrorKind::RateLimit)
        );
    }
}

#[tokio::test]
async fn a_retry_sends_the_same_request_and_gives_one_turn() {
    let count = AtomicUsize::new(0);
    let rig = rig(move || match count.fetch_add(1, Ordering::Relaxed) {
        0 | 1 => Answer::json(529, "{}").header("retry-after-ms", "1"),
        _ => Answer::new(200, sse(&full_turn(Kind::Compatible, End::Calls))),
    });
    let events = rig.events().await;
    assert!(matches!(events[1], Ok(Event::Retrying { attempt: 2, .. })));
    assert_eq!(events[2..], full_rig(Kind::Compatible).events().await);
    let seen = rig.server.seen();
    assert_eq!((seen.len(), &seen[0]), (3, &seen[2]));
}

#[tokio::test]
async fn retrying_ends() {
    for (header, requests, detail) in [
        (("retry-after", "0"), 6, "HTTP 503"),
        (("x-should-retry", "false"), 1, "HTTP 503"),
        (("retry-after", "3600"), 1, "try again in 3600 s (HTTP 503)"),
    ] {
        let rig = rig(move || Answer::new(503, "").header(header.0, header.1));
        assert_eq!(rig.reply().await.unwrap_err().detail, detail);
        assert_eq!(rig.server.seen().len(), requests);
    }
}

#[tokio::test]
async fn an_error_is_one_line_that_names_the_provider_and_not_the_key() {
    let body = json!({"error": {"message": format!("Wrong key\n\u{1b} {KEY}.")}});
    let rig = rig(move || Answer::json(401, &body));
    assert_eq!(
        rig.reply().await.unwrap_err().to_string(),
        "OpenAI-compatible: the key was refused: HTTP 401, Wrong key [key]; check the key, or make a new one"
    );
    assert!(!format!("{:?}", Config::new("m").key(KEY)).contains(KEY));
}

#[tokio::test]
async fn a_silent_stream_times_out() {
    let server =
        ScriptedServer::start(Scripted::new().then(Step::new().say("A").pause(&Pause::new())));
    let config = Config::new("m").base_url(server.base_url());
    let config = config.retries(0);
    let provider = Kind::Compatible.provider(config.stall_timeout(Duration::from_millis(50)));
    let error = provider.unwrap().reply(request(&[])).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Stalled);
}

#[tokio::test]
async fn a_local_server_that_is_not_running_is_reported_at_once() {
    let address = format!("http://{}", closed_address());
    let provider = Kind::Compatible.provider(Config::new("m").base_url(&address));
    let first = provider.unwrap().stream(request(&[])).next().await;
    let error = first.unwrap().unwrap_err();
    assert_eq!(error.kind, ErrorKind::Network);
    assert!(error.detail.starts_with(&address));
}

#[tokio::test]
async fn a_redirect_to_another_origin_is_not_followed() {
    let elsewhere = Server::echo();
    for kind in Kind::ALL {
        for status in [302, 307] {
            let location = elsewhere.url("/v1");
            let server = Server::start(move |_| Answer::redirect(status, &location));
            let config = Config::new("m").secret_header("api-key", KEY);
            let rig = Rig::with(kind, config, server);
            assert!(
                rig.reply()
                    .await
                    .unwrap_err()
                    .detail
                    .contains(elsewhere.host())
            );
            assert!(rig.provider.models().await.is_err());
        }
    }
    assert_eq!(elsewhere.seen(), []);
}

#[tokio::test]
async fn turns_share_a_connection() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = Config::new("m").base_url(format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        drop(listener);
        let body = sse(&[delta(json!({"content": "Yes"}))]) + "data: [DONE]\n\n";
        let length = body.len();
        let answer = format!(
            "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n{length:x}\r\n{body}\r\n0\r\n\r\n"
        );
        for line in BufReader::new(socket.try_clone().unwrap())
            .lines()
            .map_while(Result::ok)
        {
            if line.is_empty() {
                socket.write_all(answer.as_bytes()).unwrap();
            }
        }
    });
    let provider = Kind::Compatible.provider(config).unwrap();
    for _ in 0..3 {
        let reply = provider.reply(request(&[Message::user("Hi")])).await;
        assert_eq!(reply.unwrap().turn.text, "Yes");
    }
}

#[test]
fn only_three_names_are_local() {
    let remote = |host: &str| Destination::Remote(host.into());
    for (url, destination) in [
        ("http://LOCALHOST:1/v1", Destination::Local),
        ("http://127.0.0.1/v1", Destination::Local),
        ("http://[::1]:1/v1", Destination::Local),
        ("http://192.168.1.2:11434/v1", remote("192.168.1.2:11434")),
        (
            "https://localhost.example:443/v1",
            remote("localhost.example"),
        ),
    ] {
        let provider = Kind::Compatible.provider(Config::new("m").base_url(url));
        assert_eq!(provider.unwrap().identity().destination, destination);
    }
}

#[test]
fn unusable_settings_are_refused_without_repeating_them() {
    let config = || Config::new("m").key("k");
    for config in [
        Config::new("m"),
        config().key("hunter2\nhunter2"),
        config().header("a", "hunter2\nhunter2"),
        config().header("Bearer hunter2", "b"),
        config().header("Content-Length", "1"),
        config().base_url("localhost:11434"),
        config().base_url("https://me:hunter2@api.example"),
    ] {
        let error = Kind::OpenAi.provider(config).err().unwrap();
        assert_eq!(error.kind, ErrorKind::Setup);
        assert!(!error.to_string().contains("hunter2"));
    }
}

#[tokio::test]
async fn headers_go_with_every_request_and_a_secret_one_into_no_error() {
    let config = Config::new("m")
        .header("anthropic-version", "2023-06-01")
        .secret_header("x-gateway", "Bearer gw-0123456789");
    assert!(!format!("{config:?}").contains("gw-0"));
    let server = Server::start(|_| Answer::json(400, r#"{"error": "gw-0123456789 is old"}"#));
    let rig = Rig::with(Kind::Anthropic, config, server);
    let errors = [rig.reply().await.err(), rig.provider.models().await.err()];
    for (error, seen) in errors.into_iter().zip(rig.server.seen()) {
        assert_eq!(error.unwrap().detail, "HTTP 400, [key] is old");
        assert_eq!(seen.header("anthropic-version"), Some("2023-06-01"));
        assert_eq!(seen.header("x-gateway"), Some("Bearer gw-0123456789"));
    }
}
