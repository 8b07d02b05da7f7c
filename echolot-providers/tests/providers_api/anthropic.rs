use echolot_providers::{Config, Effort, Kind, Message, Model, Request, Stop, ToolCall, Turn};
use echolot_testkit::Server;
use serde_json::{Value, json};

use crate::support::*;

fn stream(blocks: &[Value], delta: Value) -> String {
    let start = |(index, block)| json!({"type": "content_block_start", "index": index, "content_block": block});
    let mut events: Vec<Value> = blocks.iter().enumerate().map(start).collect();
    let usage = json!({"input_tokens": 3, "cache_creation_input_tokens": 7, "output_tokens": 2});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    sse(&events)
}

#[tokio::test]
async fn each_request_extends_the_one_before_unchanged() {
    let rig = full_rig(Kind::Anthropic);
    let mut messages = vec![Message::user("Hi")];
    let mut before = Vec::new();
    for round in 0..3 {
        let turn = rig.provider.reply(request(&messages)).await.unwrap().turn;
        let body: Value = serde_json::from_slice(&rig.server.last().body).unwrap();
        let sent = body["messages"].as_array().unwrap().clone();
        assert!(sent.starts_with(&before));
        assert_eq!(body.to_string().matches("SIGNED").count(), round);
        before = sent;
        messages.extend(answered(turn).into_iter().skip(1));
    }
}

#[tokio::test]
async fn thinking_is_dropped_when_anything_before_it_changed() {
    let rig = full_rig(Kind::Anthropic);
    let messages = answered(rig.reply().await.unwrap().turn);
    let mut compacted = messages.clone();
    compacted[0] = Message::user("A summary");
    let tools = [tool("new")];
    let same = request(&messages);
    let changed = [
        Request {
            tools: &tools,
            ..same
        },
        Request {
            instructions: "New",
            ..same
        },
        request(&compacted),
    ];
    for request in changed {
        rig.provider.reply(request).await.unwrap();
        let sent = rig.server.last().text();
        assert!(!sent.contains("thinking") && sent.contains(EXACT), "{sent}");
    }
}

#[tokio::test]
async fn empty_and_redacted_thinking_survive_saving_in_order() {
    let blocks = [
        json!({"type": "thinking", "thinking": "", "signature": "S"}),
        json!({"type": "redacted_thinking", "data": "R"}),
        json!({"type": "tool_use", "id": "a", "name": "list", "input": {"page": 2}}),
    ];
    let rig = Rig::new(
        Kind::Anthropic,
        stream(&blocks, json!({"stop_reason": "tool_use"})),
    );
    assert_eq!(
        rig.next_body().await["messages"][1]["content"],
        json!(blocks)
    );
    let usage = rig.reply().await.unwrap().usage.unwrap();
    assert_eq!((usage.input, usage.cache_write, usage.total()), (3, 7, 12));
}

#[tokio::test]
async fn stop_reasons() {
    let call = [json!({"type": "tool_use", "id": "a", "name": "list", "input": {}})];
    for (reason, stop, calls) in [
        ("pause_turn", Stop::Paused, 1),
        ("refusal", Stop::Refused("cyber".into()), 0),
        ("model_context_window_exceeded", Stop::Length, 0),
        ("schema_enforcement_failed", Stop::MalformedCall, 0),
        ("news", Stop::Other("news".into()), 0),
    ] {
        let delta = json!({"stop_reason": reason, "stop_details": {"category": "cyber"}});
        let reply = Rig::new(Kind::Anthropic, stream(&call, delta))
            .reply()
            .await;
        let reply = reply.unwrap();
        assert_eq!((reply.stop, reply.turn.calls.len()), (stop, calls));
    }
}

#[tokio::test]
async fn adaptive_thinking_is_asked_only_of_models_that_have_it() {
    for (model, thinks) in [
        ("claude-opus-5", true),
        ("claude-sonnet-4-6", true),
        ("claude-haiku-4-5-20251001", false),
        ("claude-opus-4-20250514", false),
        ("qwen-5", false),
    ] {
        let rig = Rig::with(
            Kind::Anthropic,
            Config::new(model).retries(0),
            Server::echo(),
        );
        let body = rig.body_for(&[Message::user("Hi")]).await;
        assert_eq!(body.get("thinking").is_some(), thinks, "{model}");
    }
}

#[tokio::test]
async fn ids_that_another_provider_repeated_are_made_distinct() {
    let round = answered(Turn {
        calls: vec![ToolCall {
            id: "call.0".into(),
            name: "list".into(),
            arguments: "{}".into(),
        }],
        ..Turn::default()
    });
    let messages = [round.clone(), round].concat();
    let body = full_rig(Kind::Anthropic).body_for(&messages).await;
    let id = |at: usize, key: &str| body["messages"][at]["content"][0][key].clone();
    assert_eq!([id(1, "id"), id(2, "tool_use_id")], ["call_0"; 2]);
    assert_eq!([id(4, "id"), id(5, "tool_use_id")], ["call_0_4"; 2]);
}

#[tokio::test]
async fn the_output_limit_leaves_room_for_thinking_within_the_models_own() {
    for (name, listed, effort, limit) in [
        ("claude-opus-5-6", None, Effort::High, 64_000),
        ("claude-opus-5-6", Some(300_000), Effort::Max, 128_000),
        ("claude-opus-4-1-20250805", None, Effort::High, 32_000),
        ("claude-3-haiku", Some(4096), Effort::Max, 4096),
    ] {
        let mut model = Model::new(name);
        model.max_output = listed;
        let config = Config::new(model).effort(effort).retries(0);
        let rig = Rig::with(Kind::Anthropic, config, Server::echo());
        assert_eq!(rig.body_for(&[]).await["max_tokens"], limit, "{name}");
    }
}
