//! Replies that are empty, cut off, malformed or started over.

use echolot_agent::{Ending, Event, answer_in};
use echolot_providers::{self as providers, ErrorKind, Message, Scripted, Step, Stop};
use echolot_testkit::Scratch;
use serde_json::json;

use crate::kit::{TOKEN, Work, assert_well_formed, builder, ending, events, keeping, notices};

fn is_compaction(event: &Event) -> bool {
    matches!(event, Event::Compacted { .. })
}

#[tokio::test]
async fn the_model_is_asked_to_go_on_and_no_call_runs_twice() {
    let change = |text: &str| Step::new().call("change", json!({"text": text}));
    let model = Scripted::new()
        .then(change("a"))
        .then(Step::new())
        .then(change("never").say("Next").stop(Stop::MalformedCall))
        .then(change("b"))
        .then(change("never").say("Both chan").stop(Stop::Length))
        .say("ged.");
    let (scratch, work) = (Scratch::new(), Work::<false>::default());
    let agent = builder(&scratch, &model).tool(work.clone()).build();
    let events = events(agent.unwrap().conversation().send("Go")).await;
    assert_eq!(ending(&events), &Ending::Done);
    assert_eq!(answer_in(&events), "Both changed.");
    assert_eq!((&*work.log(), notices(&events).len()), ("+a -a +b -b", 3));
    assert!(!events.iter().any(is_compaction));
    let requests = model.requests();
    for pair in requests.windows(2) {
        assert_well_formed(&pair[1]);
        assert!(pair[1].messages.starts_with(&pair[0].messages));
        assert_eq!(pair[0].tools, pair[1].tools);
    }
}

#[tokio::test]
async fn a_model_that_never_gets_anywhere_fails_the_turn() {
    for (stop, problem) in [
        (Stop::Finished, "gave no answer"),
        (
            Stop::MalformedCall,
            "4 replies, the last of them a malformed call",
        ),
        (Stop::Length, "output limit"),
    ] {
        let scratch = Scratch::new();
        let model = Scripted::new().otherwise(move |_| Step::new().stop(stop.clone()));
        let mut chat = builder(&scratch, &model).build().unwrap().conversation();
        let error = chat.send("Go").answer().await.unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
        assert_eq!(model.requests().len(), 4);
    }
}

#[tokio::test]
async fn an_empty_answer_is_an_overflow_only_near_the_window() {
    let task = "Compare the lists";
    let script = |last: Step| {
        let long = || Step::new().call("say", json!({"text": "many words ", "times": 700}));
        let model = Scripted::new().then(Step::new().say("Hm").stop(Stop::Length));
        let model = (0..24).fold(model, |model, _| model.then(long()));
        model.then(last).say("Done.")
    };
    let scratch = Scratch::new();
    let run = async |model: &Scripted| {
        let mut chat = builder(&scratch, model).build().unwrap().conversation();
        events(chat.send(task)).await
    };
    let unknown = run(&script(Step::new())).await;
    let mut inputs = unknown.iter().filter_map(|event| match event {
        Event::Usage { turn, .. } => Some(turn.input_tokens),
        _ => None,
    });
    let size = inputs.next_back().unwrap() - inputs.next_back().unwrap();
    assert!(!unknown.iter().any(is_compaction));
    let large = run(&script(Step::new()).with_window(size * 3)).await;
    assert!(!large.iter().any(is_compaction));

    for last in [Step::new(), Step::new().fail(ErrorKind::Empty, "nothing")] {
        let model = script(last).with_window(size * 5 / 4);
        let near = run(&model).await;
        assert_eq!(ending(&near), &Ending::Done);
        assert_eq!(near.iter().filter(|it| is_compaction(it)).count(), 1);
        let is_task = |it: &Message| matches!(it, Message::User { text } if text.ends_with(task));
        assert!(model.last_request().messages.iter().any(is_task));
    }
}

#[tokio::test]
async fn text_that_is_taken_back_is_in_no_answer_transcript_or_history() {
    let broken = Step::new().say(format!("Wrong {}", &TOKEN[..9]));
    let model = Scripted::new()
        .then(Step::new().say("One, ").stop(Stop::Length))
        .then(broken.emit(providers::Event::Restarted).say("two."))
        .say("Yes.");
    let scratch = Scratch::new();
    let agent = keeping(&scratch, &model).build().unwrap();
    let mut chat = agent.conversation();
    assert_eq!(chat.send("Count").answer().await.unwrap(), "One, two.");
    let mut chat = agent.resume(chat.id()).await.unwrap();
    assert_eq!(answer_in(chat.transcript()), "One, two.");
    assert!(!chat.to_markdown().contains("Wrong"));
    chat.send("Sure?").answer().await.unwrap();
    assert!(!model.last_request().json().contains("Wrong"));
}
