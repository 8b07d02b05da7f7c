//! Long conversations and small windows.

use echolot_agent::{Agent, Ending, Event};
use echolot_providers::{Config, ErrorKind, Kind, Message, Recorded, Scripted, Step};
use echolot_testkit::{Scratch, ScriptedServer};
use serde_json::json;

use crate::kit::{assert_well_formed, builder, ending, events, notices, workspace};

fn long_result() -> Step {
    Step::new()
        .call("say", json!({"text": "many words ", "times": 1400}))
        .raw("[]")
}

fn compactions(events: &[Event]) -> usize {
    events
        .iter()
        .filter(|event| matches!(event, Event::Compacted { before, after } if after < before))
        .count()
}

fn offers(request: &Recorded, tool: &str) -> bool {
    request.tools.iter().any(|spec| spec.name == tool)
}

#[tokio::test]
async fn a_long_conversation_is_compacted_before_it_overflows() {
    let scratch = Scratch::new();
    let model =
        Scripted::new()
            .with_window(8_000)
            .otherwise(|request| match request.messages.last() {
                Some(Message::User { .. }) => long_result(),
                _ => Step::new().say("Here is a long answer. ".repeat(40)),
            });
    let mut chat = builder(&scratch, &model).build().unwrap().conversation();
    chat.send("Never touch the live shop")
        .answer()
        .await
        .unwrap();
    for number in 0..25 {
        chat.send(format!("Question {number}"))
            .answer()
            .await
            .unwrap();
    }
    for request in model.requests() {
        assert_well_formed(&request);
        assert!(
            request.json().len() < 8_000 * 5,
            "{} bytes",
            request.json().len()
        );
    }
    let last = model.last_request();
    assert!(
        last.json().contains("Never touch the live shop") && last.json().contains("Question 24")
    );
    assert!(last.last_result().len() > 4_000);
    assert!(compactions(chat.transcript()) > 0);
}

#[tokio::test]
async fn one_long_task_keeps_its_message_and_no_stale_reasoning() {
    let scratch = Scratch::new();
    let model = Scripted::new()
        .with_window(4_096)
        .otherwise(|_| long_result());
    let mut chat = builder(&scratch, &model)
        .max_steps(40)
        .build()
        .unwrap()
        .conversation();
    assert_eq!(
        chat.send("The task").answer().await,
        Err(Ending::StepLimit { limit: 40 })
    );
    for pair in model.requests().windows(2) {
        assert_well_formed(&pair[1]);
        assert!(pair[1].messages.contains(&Message::user("The task")));
        assert!(
            pair[1].json().len() < 4_096 * 5,
            "{} bytes",
            pair[1].json().len()
        );
        assert!(
            pair[1].messages.starts_with(&pair[0].messages) || !pair[1].json().contains("\"raw\"")
        );
    }
}

#[tokio::test]
async fn an_overflow_is_answered_by_compacting_and_asking_again() {
    let scratch = Scratch::new();
    let overflow = || Step::new().fail(ErrorKind::Overflow, "prompt is too long");
    let model = Scripted::new()
        .then(long_result())
        .then(long_result())
        .then(long_result())
        .then(overflow())
        .say("Fits.");
    let mut chat = builder(&scratch, &model).build().unwrap().conversation();
    let events = events(chat.send("Go")).await;
    assert_eq!((ending(&events), compactions(&events)), (&Ending::Done, 1));
    let requests = model.requests();
    assert!(requests[4].json().len() < requests[3].json().len() * 3 / 4);
    assert_well_formed(&requests[4]);
}

#[tokio::test]
async fn an_overflow_with_nothing_to_shorten_is_an_error() {
    let scratch = Scratch::new();
    let model =
        Scripted::new().otherwise(|_| Step::new().fail(ErrorKind::Overflow, "prompt is too long"));
    let mut chat = builder(&scratch, &model)
        .toolsets(["requests"])
        .build()
        .unwrap()
        .conversation();
    assert!(
        chat.send("Go")
            .answer()
            .await
            .unwrap_err()
            .to_string()
            .ends_with(
                "prompt is too long; start a new conversation, or use a model with a larger window"
            )
    );
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
async fn a_message_larger_than_the_window_is_pointed_out_and_does_not_block_the_next() {
    let scratch = Scratch::new();
    let model = Scripted::new()
        .with_window(4_096)
        .otherwise(|_| Step::new().say("Hm."));
    let mut chat = builder(&scratch, &model)
        .toolsets(["requests"])
        .build()
        .unwrap()
        .conversation();
    let first = events(chat.send("word ".repeat(10_000))).await;
    assert!(notices(&first)[0].contains("part of it may be lost"));
    chat.send("Short").answer().await.unwrap();
    assert!(model.last_request().json().len() < 4_096 * 5);
}

#[tokio::test]
async fn a_small_window_starts_with_the_request_tools_and_opens_others() {
    let scratch = Scratch::new();
    let model = Scripted::new()
        .with_window(4_096)
        .call("open_toolset", json!({"name": "workspace"}))
        .say("Open.");
    let mut chat = builder(&scratch, &model).build().unwrap().conversation();
    let events = events(chat.send("Delete something")).await;
    assert!(notices(&events)[0].starts_with("The model reads only 4096 tokens"));
    let requests = model.requests();
    assert!(
        ["send_request", "say", "open_toolset"]
            .iter()
            .all(|tool| offers(&requests[0], tool))
    );
    assert!(!offers(&requests[0], "delete_item") && offers(&requests[1], "delete_item"));
}

#[tokio::test]
async fn the_first_request_stays_within_its_size() {
    let scratch = Scratch::new();
    for (toolset, most) in [("requests", 10_000), ("all", 28_000)] {
        let server = ScriptedServer::start(Scripted::new().say("Hi."));
        let config = Config::new("script").base_url(server.base_url());
        let agent = Agent::builder(workspace(&scratch))
            .provider(Kind::Compatible.provider(config).unwrap());
        let mut chat = agent.toolsets([toolset]).build().unwrap().conversation();
        chat.send("Why does Create order fail?")
            .answer()
            .await
            .unwrap();
        let body = server.seen().pop().unwrap().text();
        eprintln!("{toolset} takes {} bytes", body.len());
        assert!(body.len() <= most, "{toolset} takes {} bytes", body.len());
        assert!(
            body.contains("send_request")
                && !body.contains("open_toolset")
                && !body.contains("\"$ref\":")
        );
    }
}
