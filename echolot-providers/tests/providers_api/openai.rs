use echolot_providers::{ErrorKind, Kind, Message, Request, Stop};
use serde_json::{Value, json};

use crate::support::*;

fn rig(items: &[Value]) -> Rig {
    let done = |item| json!({"type": "response.output_item.done", "item": item});
    let mut events: Vec<Value> = items.iter().map(done).collect();
    events.push(json!({"type": "response.completed", "response": {}}));
    Rig::new(Kind::OpenAi, sse(&events))
}

#[tokio::test]
async fn requests_are_neither_strict_nor_stored() {
    let rig = full_rig(Kind::OpenAi);
    let (tools, messages) = ([tool("send")], [Message::user("Hi")]);
    let request = Request {
        tools: &tools,
        ..request(&messages)
    };
    rig.provider.reply(request).await.unwrap();
    let sent = rig.server.last().text();
    assert!(sent.contains(r#""strict":false"#) && sent.contains(r#""store":false"#));
}

#[tokio::test]
async fn reasoning_is_replayed_only_with_its_blob_and_the_item_after_it() {
    let whole = json!({"type": "reasoning", "id": "rs_1", "encrypted_content": "BLOB"});
    let bare = json!({"type": "reasoning", "id": "rs_2"});
    let mut call = json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "list", "arguments": "{}"});
    let replayed = |body: Value| {
        let input = body["input"].as_array().unwrap();
        input[1..input.len() - 1].to_vec()
    };

    let body = rig(&[whole.clone(), call.clone(), whole.clone()])
        .next_body()
        .await;
    assert_eq!(replayed(body), [whole, call.clone()]);

    let body = rig(&[bare, call.clone()]).next_body().await;
    call.as_object_mut().unwrap().remove("id");
    assert_eq!(replayed(body), [call]);
}

#[tokio::test]
async fn a_refusal_is_a_content_part() {
    let message = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
    let reply = rig(&[message]).reply().await.unwrap();
    assert_eq!(reply.stop, Stop::Refused("refusal".into()));
    assert_eq!((&*reply.turn.text, reply.usage), ("No.", None));
}

#[tokio::test]
async fn an_overflow_is_recognized_inside_the_stream() {
    let error = json!({"code": "context_length_exceeded", "message": "Too long"});
    let mut bare = error.clone();
    bare["type"] = "error".into();
    for event in [
        bare,
        json!({"type": "response.failed", "response": {"error": error}}),
    ] {
        let error = Rig::new(Kind::OpenAi, sse(&[event]))
            .reply()
            .await
            .unwrap_err();
        assert_eq!(
            (error.kind, &*error.detail),
            (ErrorKind::Overflow, "Too long")
        );
    }
}
