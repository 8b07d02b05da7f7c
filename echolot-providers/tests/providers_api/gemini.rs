use echolot_providers::{Config, Effort, Kind, Message, Stop};
use echolot_testkit::Server;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn parallel_calls_replay_in_one_turn_with_the_signature_on_its_own_part() {
    let first = json!({"functionCall": {"name": "send", "args": {}}, "thoughtSignature": "S"});
    let second = json!({"functionCall": {"name": "list", "args": {}}});
    let signed_blank = json!({"text": "", "thoughtSignature": "T"});
    let stream = sse(&[
        json!({"candidates": [{"content": {"parts": [first]}}]}),
        json!({"candidates": [{"content": {"parts": [second, signed_blank]}, "finishReason": "STOP"}]}),
    ]);
    let rig = Rig::new(Kind::Gemini, stream);
    let calls = rig.reply().await.unwrap().turn.calls;
    assert_ne!(calls[0].id, calls[1].id);
    let results = json!([
        {"functionResponse": {"name": "send", "response": {"output": "200 OK"}}},
        {"functionResponse": {"name": "list", "response": {"error": "no such request"}}},
    ]);
    let expected = json!([
        {"role": "user", "parts": [{"text": "Hi"}]},
        {"role": "model", "parts": [first, second, signed_blank]},
        {"role": "user", "parts": results},
    ]);
    assert_eq!(rig.next_body().await["contents"], expected);
}

#[tokio::test]
async fn a_blocked_prompt_is_a_refusal() {
    let stream = sse(&[json!({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})]);
    let reply = Rig::new(Kind::Gemini, stream).reply().await.unwrap();
    assert_eq!(reply.stop, Stop::Refused("PROHIBITED_CONTENT".into()));
}

#[tokio::test]
async fn aliases_use_the_beta_version_and_old_models_a_budget() {
    let config = Config::new("models/gemini-2.5-flash-latest").effort(Effort::Low);
    let rig = Rig::with(Kind::Gemini, config.retries(0), Server::echo());
    let body = rig.body_for(&[Message::user("Hi")]).await;
    assert_eq!(
        body["generationConfig"]["thinkingConfig"]["thinkingBudget"],
        2048
    );
    let target = "/v1beta/models/gemini-2.5-flash-latest:streamGenerateContent?alt=sse";
    assert_eq!(rig.server.last().target, target);
}

#[tokio::test]
async fn the_most_effort_is_the_most_that_the_model_takes() {
    for (model, level) in [("gemini-4-argon", "HIGH"), ("gemini-4-neon", "XHIGH")] {
        let config = Config::new(model).effort(Effort::Max).retries(0);
        let body = (Rig::with(Kind::Gemini, config, Server::echo()).body_for(&[])).await;
        let thinking = &body["generationConfig"]["thinkingConfig"];
        assert_eq!(thinking["thinkingLevel"], level);
    }
}

#[tokio::test]
async fn a_malformed_call_is_named() {
    let stream = sse(&[json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]})]);
    let reply = Rig::new(Kind::Gemini, stream).reply().await.unwrap();
    assert_eq!(reply.stop, Stop::MalformedCall);
}
