//! Lists of models, and windows.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};

use echolot_providers::{Config, Kind, Model};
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

#[test]
fn the_newest_general_model_is_recommended_in_any_order() {
    for names in [
        "gpt-6.2-sol gpt-4-0613 gpt-6.3-astra gpt-6.2-sol-healthcare gpt-6-luna gpt-6.1-sol o3",
        "gpt-5.5 gpt-5-2025-08-07 gpt-5.5-pro gpt-5.6-mini ft:gpt-7:acme gpt-4o",
        "gpt-9 gpt-6.2-sol",
        "gpt-6-luna gpt-4 gpt-5.4-mini",
        "claude-opus-5-6 claude-haiku-5-7 claude-fable-5-2 claude-opus-4-20250514 claude-opus-5",
        "gemini-4-hydrogen gemini-2.5-flash gemini-4-argon gemma-4-31b-it gemini-nano-banana-5",
        "gemini-3.8-flash gemini-2.5-pro gemini-3.9-flash-lite gemini-4-pro-preview",
        "qwen3:8b gemini-4-hydrogen:cloud",
    ] {
        let mut models: Vec<_> = names.split(' ').map(Model::new).collect();
        let best = models[0].clone();
        for _ in 0..models.len() {
            models.rotate_left(1);
            assert_eq!(Model::recommended(&models), Some(&best));
        }
    }
}

#[tokio::test]
async fn a_model_that_is_being_retired_or_cannot_call_tools_is_not_recommended() {
    let data = json!({"data": [
        {"id": "gpt-9", "shutdown_date": "2020-10-23"},
        {"id": "gpt-8", "shutdown_date": "2999-01-01"},
        {"id": "gpt-7", "supported_parameters": ["temperature"]},
        {"id": "gpt-6", "shutdown_date": null},
    ]});
    let rig = serving(Kind::OpenAi, "", vec![("/v1/models", data)]);
    let models = rig.provider.models().await.unwrap();
    assert_eq!(Model::recommended(&models).unwrap().id, "gpt-6");
    assert_eq!((models[0].chat, models[1].chat), (false, true));
}

#[tokio::test]
async fn a_list_is_asked_for_again_and_never_cut_short() {
    let count = std::sync::atomic::AtomicUsize::new(0);
    let server = Server::start(move |_| match count.fetch_add(1, Ordering::Relaxed) {
        0 => Answer::new(529, "").header("retry-after", "0"),
        page => Answer::json(200, json!({"has_more": true, "last_id": page.to_string()})),
    });
    let rig = Rig::with(Kind::Anthropic, Config::new(""), server);
    let error = rig.provider.models().await.unwrap_err();
    assert_eq!(error.detail, "the list of models has more than 100 pages");
}

#[tokio::test]
async fn a_classifier_or_azures_name_for_an_old_model_is_not_recommended() {
    for (first, right) in [
        ("gpt-35-turbo", "gpt-5.4"),
        ("llama-prompt-guard-2-86m", "llama-3.3-70b"),
    ] {
        let data = json!({"data": [{"id": first}, {"id": right}]});
        let rig = serving(Kind::OpenAi, "", vec![("/v1/models", data)]);
        let models = rig.provider.models().await.unwrap();
        assert_eq!(Model::recommended(&models).unwrap().id, right);
    }
}
