use echolot_providers::{ErrorKind, Event, Kind, Usage};
use serde_json::{Value, json};

use crate::support::*;

fn rig(deltas: impl IntoIterator<Item = Value>) -> Rig {
    let events: Vec<Value> = deltas.into_iter().map(delta).collect();
    Rig::new(Kind::Compatible, sse(&events) + &sse(&[finish("stop")]))
}

fn call(id: Value, index: Value, name: &str, arguments: Value) -> Value {
    let function = json!({"name": name, "arguments": arguments});
    json!({"tool_calls": [{"id": id, "index": index, "function": function}]})
}

#[tokio::test]
async fn recorded_streams() {
    for (stream, arguments, input) in [
        (
            include_str!("streams/ollama-tool-call.sse"),
            r#"{"request":"Create order"}"#,
            171,
        ),
        (
            include_str!("streams/llama-server-tool-call.sse"),
            r#"{"request": "Create order"}"#,
            169,
        ),
    ] {
        let reply = Rig::new(Kind::Compatible, stream).reply().await.unwrap();
        assert_eq!(calls(&reply.turn), [("send_request", arguments)]);
        assert_eq!(reply.usage, Some(Usage::new(input, 32)));
    }
    // This recording stops in mid-sentence.
    let cut = include_str!("streams/ollama-text-refusal.sse");
    let events = Rig::new(Kind::Compatible, cut).events().await;
    assert_eq!(events[1], Ok(Event::Text(" given".into())));
    assert_eq!(events[10].clone().unwrap_err().kind, ErrorKind::Protocol);
}

#[tokio::test]
async fn two_calls_that_end_in_stop_are_told_apart_however_they_are_numbered() {
    let none = Value::Null;
    for (ids, index) in [
        ([json!("a"), json!("b")], json!(0)),
        ([json!("a"), json!("b")], none.clone()),
        ([json!("a"), json!("a")], json!(0)),
        ([none.clone(), none.clone()], json!(0)),
        ([none.clone(), none.clone()], none.clone()),
    ] {
        let [first, second] = ids;
        let rig = rig([
            call(first, index.clone(), "send", json!("{\"n\":")),
            call(none.clone(), index.clone(), "", json!("1}")),
            call(second, index, "send", json!("{\"n\":2}")),
        ]);
        let turn = rig.reply().await.unwrap().turn;
        assert_eq!(calls(&turn), [("send", "{\"n\":1}"), ("send", "{\"n\":2}")]);
        assert!(!turn.calls[0].id.is_empty() && turn.calls[0].id != turn.calls[1].id);
    }
}

#[tokio::test]
async fn object_empty_and_broken_arguments_keep_the_conversation_valid() {
    for (arguments, given, echoed) in [
        (json!("EXACT"), EXACT, EXACT),
        (json!(""), "{}", "{}"),
        (Value::Null, "{}", "{}"),
        (json!("{\"path\":"), "{\"path\":", "{}"),
    ] {
        let rig = rig([call(json!("a"), json!(0), "send", arguments)]);
        assert_eq!(calls(&rig.reply().await.unwrap().turn), [("send", given)]);
        let body = rig.next_body().await;
        assert_eq!(
            body["messages"][1]["tool_calls"][0]["function"]["arguments"],
            echoed
        );
    }
}

#[tokio::test]
async fn reasoning_is_sent_back_under_the_field_it_came_in() {
    for field in ["reasoning_content", "reasoning"] {
        let rig = rig([
            json!({field: "Let me "}),
            json!({field: "see", "content": "Yes"}),
        ]);
        let expected = json!({"role": "assistant", "content": "Yes", field: "Let me see"});
        assert_eq!(rig.next_body().await["messages"][1], expected);
    }
    let part = |text: &str, signature: Value| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let blob = json!({"type": "reasoning.encrypted", "data": "B"});
    let rig = rig([
        json!({"reasoning_details": [part("Let me ", Value::Null)]}),
        json!({"reasoning_details": [part("see", json!("S")), blob], "content": "Yes"}),
    ]);
    let details = json!([part("Let me see", json!("S")), blob]);
    assert_eq!(
        rig.next_body().await["messages"][1]["reasoning_details"],
        details
    );
}

#[tokio::test]
async fn think_tags_are_reasoning_only_at_the_start() {
    for (content, reasoning, text) in [
        ("\n<think>a < b</think>\n\nYes", "a < b", "Yes"),
        ("Use <think> tags", "", "Use <think> tags"),
        ("<thi", "", "<thi"),
    ] {
        let rig = rig(content.chars().map(|c| json!({"content": c})));
        let mut shown = (String::new(), String::new());
        for event in rig.events().await {
            match event.unwrap() {
                Event::Reasoning(piece) => shown.0 += &piece,
                Event::Text(piece) => shown.1 += &piece,
                _ => {}
            }
        }
        assert_eq!((&*shown.0, &*shown.1), (reasoning, text));
        assert_eq!(rig.next_body().await["messages"][1]["content"], content);
    }
}

#[tokio::test]
async fn the_last_usage_wins_and_none_is_unknown() {
    let usage =
        |n: u8| json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": n}});
    let stream = sse(&[usage(1), delta(json!({"content": "Yes"})), usage(2)]) + "data: [DONE]\n\n";
    let reply = Rig::new(Kind::Compatible, stream).reply().await.unwrap();
    assert_eq!(reply.usage, Some(Usage::new(9, 2)));
    assert_eq!(
        rig([json!({"content": "Yes"})])
            .reply()
            .await
            .unwrap()
            .usage,
        None
    );
}

#[tokio::test]
async fn a_success_without_a_stream_is_read_for_what_it_is() {
    let whole = json!({"choices": [{"message": {"content": "Yes"}}]});
    let reply = Rig::new(Kind::Compatible, format!("{whole:#}"))
        .reply()
        .await;
    assert_eq!(reply.unwrap().turn.text, "Yes");
    for (body, kind) in [
        (
            r#"{"error":"loaded with context length of only 4096 tokens"}"#,
            ErrorKind::Overflow,
        ),
        ("data: [DONE]\n\n", ErrorKind::Empty),
        ("<!doctype html>\n<p>Welcome", ErrorKind::Protocol),
    ] {
        let error = Rig::new(Kind::Compatible, body).reply().await.unwrap_err();
        assert_eq!(error.kind, kind, "{body}");
    }
}

#[tokio::test]
async fn a_call_that_got_lost_is_malformed_and_no_finished_turn() {
    let nameless = json!({"tool_calls": [{"index": 0, "function": {"arguments": "{}"}}]});
    for (piece, reason) in [
        (nameless, "stop"),
        (json!({"content": "Looking"}), "tool_calls"),
        (json!({}), "function_call_filter: MALFORMED_FUNCTION_CALL"),
    ] {
        let rig = Rig::new(Kind::Compatible, sse(&[delta(piece), finish(reason)]));
        let stop = rig.reply().await.unwrap().stop;
        assert_eq!(stop, echolot_providers::Stop::MalformedCall, "{reason}");
    }
}

#[tokio::test]
async fn only_claude_behind_a_gateway_gets_cache_marks() {
    use echolot_providers::{Config, Message};
    let messages = ["One", "Two", "Three"].map(Message::user);
    for (model, marks) in [
        ("anthropic/claude-opus-5.6", [true, false, true]),
        ("m", [false; 3]),
    ] {
        let server = echolot_testkit::Server::echo();
        let rig = Rig::with(Kind::Compatible, Config::new(model).retries(0), server);
        let body = rig.body_for(&messages).await;
        let is_marked = |at: usize| body["messages"][at]["content"][0]["cache_control"].is_object();
        assert_eq!([0, 1, 2].map(is_marked), marks);
    }
}
