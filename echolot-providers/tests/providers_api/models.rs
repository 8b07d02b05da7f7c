//! Lists of models, and windows.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};

use echolot_providers::{Config, Kind};
use echolot_testkit::{Reply as Answer, Server};
use serde_json::{Value, json};

use crate::support::*;

fn serving(kind: Kind, model: &str, pages: Vec<(&'static str, Value)>) -> Rig {
    let server = Server::start(
        move |seen| match pages.iter().find(|page| page.0 == seen.target) {
            Some((_, page)) => Answer::json(200, page),
            None => Answer::new(404, ""),
        },
    );
    Rig::with(kind, Config::new(model), server)
}

async fn listed(rig: &Rig) -> Vec<(String, bool, Option<u64>)> {
    let models = rig.provider.models().await.unwrap().into_iter();
    models.map(|m| (m.id, m.chat, m.window)).collect()
}

#[tokio::test]
async fn lists_are_read_to_their_last_page() {
    let expected = [("a".into(), false, None), ("b".into(), true, Some(9))];
    let anthropic = vec![
        (
            "/v1/models?limit=1000",
            json!({"data": [{"id": "a", "lifecycle": "retired"}], "has_more": true, "last_id": "a"}),
        ),
        (
            "/v1/models?limit=1000&after_id=a",
            json!({"data": [{"id": "b", "max_input_tokens": 9}], "has_more": false, "last_id": "b"}),
        ),
    ];
    assert_eq!(
        listed(&serving(Kind::Anthropic, "", anthropic)).await,
        expected
    );
    let chat = json!({"name": "models/b", "inputTokenLimit": 9, "supportedGenerationMethods": ["generateContent"]});
    let gemini = vec![
        (
            "/v1/models?pageSize=1000",
            json!({"models": [{"name": "models/a"}], "nextPageToken": "x="}),
        ),
        (
            "/v1/models?pageSize=1000&pageToken=x%3D",
            json!({"models": [chat]}),
        ),
    ];
    assert_eq!(listed(&serving(Kind::Gemini, "", gemini)).await, expected);
}

#[tokio::test]
async fn a_plain_list_tells_chat_models_by_name_and_may_give_windows() {
    let data = json!({"data": [{"id": "text-embedding-3"}, {"id": "m", "max_model_len": 9}]});
    let rig = serving(Kind::Compatible, "m", vec![("/v1/models", data)]);
    let expected = [
        ("text-embedding-3".into(), false, None),
        ("m".into(), true, Some(9)),
    ];
    assert_eq!(listed(&rig).await, expected);
    assert_eq!(rig.provider.window().await, Some(9.into()));
}

#[tokio::test]
async fn a_server_without_a_list_has_no_models_and_no_known_window() {
    let rig = serving(Kind::Compatible, "m", Vec::new());
    assert_eq!(listed(&rig).await, []);
    assert_eq!(rig.provider.window().await, None);
}

#[tokio::test]
async fn a_known_model_has_a_window_without_asking() {
    let rig = serving(Kind::Anthropic, "claude-haiku-4-5-20251001", Vec::new());
    assert_eq!(rig.provider.window().await, Some(200_000.into()));
    assert_eq!(rig.server.seen(), []);
}

#[tokio::test]
async fn ollama_is_asked_once_for_the_window_of_the_loaded_model() {
    let loaded = AtomicBool::new(false);
    let server = Server::start(move |seen| {
        let is_loaded = loaded.fetch_or(seen.path() == "/api/generate", Ordering::Relaxed);
        let ours = is_loaded.then(|| json!({"name": "m:latest", "context_length": 8192}));
        Answer::json(
            200,
            json!({"models": [{"name": "other", "context_length": 1}, ours]}),
        )
    });
    let rig = Rig::with(Kind::Compatible, Config::new("m"), server);
    for _ in 0..2 {
        let window = rig.provider.window().await.unwrap();
        assert_eq!(window.tokens, 8192);
        assert!(window.advice.unwrap().contains("OLLAMA_CONTEXT_LENGTH"));
    }
    assert_eq!(rig.server.seen().len(), 3);
}

#[tokio::test]
async fn a_server_that_was_not_there_yet_is_asked_again() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = Config::new("m").base_url(format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        drop(listener.accept());
        let (mut socket, _) = listener.accept().unwrap();
        let running = json!({"models": [{"name": "m", "context_length": 9}]}).to_string();
        socket.read_exact(&mut [0]).unwrap();
        write!(
            socket,
            "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{running}",
            running.len()
        )
        .unwrap();
        let _ = socket.read_to_end(&mut Vec::new());
    });
    let provider = Kind::Compatible.provider(config).unwrap();
    assert_eq!(provider.window().await, None);
    assert_eq!(provider.window().await.unwrap().tokens, 9);
}
