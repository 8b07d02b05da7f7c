//! Answers that fail after they have begun, and turns that take several requests.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use echolot_providers::{Config, ErrorKind, Event, Kind, Reply, Stop, Usage};
use echolot_testkit::{Reply as Answer, Server};
use serde_json::{Value, json};

use crate::support::*;

/// Serves these streams in turn, and the last from then on.
fn serving(kind: Kind, streams: Vec<String>) -> Rig {
    let count = AtomicUsize::new(0);
    let server = Server::start(move |_| {
        let place = count.fetch_add(1, Ordering::Relaxed).min(streams.len() - 1);
        Answer::new(200, streams[place].clone())
    });
    Rig::with(kind, Config::new("m"), server)
}

/// The text as it came, with `~` for a retry and `|` for a restart; and the reply.
async fn heard(rig: &Rig) -> (String, Reply) {
    let mut text = String::new();
    for event in rig.events().await {
        match event.unwrap() {
            Event::Text(piece) => text += &piece,
            Event::Retrying { .. } => text.push('~'),
            Event::Restarted => text.push('|'),
            Event::Done(reply) => return (text, reply),
            _ => {}
        }
    }
    panic!("the turn did not end: {text}");
}

#[tokio::test]
async fn a_stream_that_fails_or_drops_anywhere_gives_the_turn_once() {
    let overload = json!({"type": "error", "error": {"type": "overloaded_error"}});
    let mut cases = Vec::new();
    for kind in Kind::ALL {
        let whole = full_turn(kind, End::Calls);
        for length in 0..whole.len() {
            for end in [String::new(), sse(std::slice::from_ref(&overload))] {
                let rig = serving(kind, vec![sse(&whole[..length]) + &end, sse(&whole)]);
                cases.push(async move {
                    let (text, reply) = heard(&rig).await;
                    assert_eq!(text.replace('~', ""), "Größe ✓", "{kind:?} at {length}");
                    assert_eq!(calls(&reply.turn), [("send", EXACT), ("list", "{}")]);
                    let seen = rig.server.seen();
                    assert_eq!((seen.len(), &seen[0].body), (2, &seen[1].body));
                });
            }
        }
        futures_util::future::join_all(cases.drain(..)).await;
    }
}

#[tokio::test]
async fn text_that_a_retry_words_differently_is_taken_back() {
    let says = |pieces: &[&str]| -> String {
        let piece = |piece: &&str| sse(&[delta(json!({"content": piece}))]);
        pieces.iter().map(piece).collect()
    };
    for (second, expected) in [
        (&["It", " is ä", "bc"][..], "It is äb~c"),
        (&["It ", "was"], "It is äb~|It was"),
        (&["It is"], "It is äb~|It is"),
        (&[], "It is äb~|"),
    ] {
        let streams = vec![says(&["It is äb"]), says(second) + &sse(&[finish("stop")])];
        let (text, reply) = heard(&serving(Kind::Compatible, streams)).await;
        assert_eq!((&*text, reply.turn.text), (expected, second.concat()));
    }
}

#[tokio::test]
async fn what_a_retry_cannot_mend_inside_a_stream_fails_at_once() {
    for code in ["insufficient_quota", "invalid_prompt", "cyber_policy"] {
        let failed = json!({"type": "response.failed", "response": {"error": {"code": code}}});
        let rig = serving(Kind::OpenAi, vec![sse(&[failed])]);
        rig.reply().await.unwrap_err();
        assert_eq!(rig.server.seen().len(), 1, "{code}");
    }
    let server = Server::start(|_| Answer::new(200, "").header("x-should-retry", "false"));
    let rig = Rig::with(Kind::Anthropic, Config::new("m"), server);
    rig.reply().await.unwrap_err();
    assert_eq!(rig.server.seen().len(), 1);
}

#[tokio::test]
async fn silence_is_sat_through_three_times() {
    let server = Server::start(|_| Answer::new(200, "").after(Duration::from_secs(600)));
    let config = Config::new("m").stall_timeout(Duration::from_millis(20));
    let mut events = Rig::with(Kind::Anthropic, config, server).events().await;
    assert_eq!(events.pop().unwrap().unwrap_err().kind, ErrorKind::Stalled);
    assert_eq!(events.len(), 2);
}

fn gemini(text: &str, reason: &str, token: Option<&str>) -> String {
    let content = json!({"parts": [{"text": text}]});
    let candidate = json!({"content": content, "finishReason": reason, "continuationToken": token});
    let usage = json!({"promptTokenCount": 10, "candidatesTokenCount": 3});
    sse(&[json!({"candidates": [candidate], "usageMetadata": usage})])
}

#[tokio::test]
async fn gemini_is_continued_from_its_token_also_after_a_drop() {
    let streams = vec![
        gemini("One ", "CONTINUATION", Some("dDE=")),
        gemini("tw", "", None),
        gemini("two", "STOP", None),
    ];
    let rig = serving(Kind::Gemini, streams);
    let (text, reply) = heard(&rig).await;
    assert_eq!((&*text, &*reply.turn.text), ("One tw~o", "One two"));
    assert_eq!(
        (reply.stop, reply.usage),
        (Stop::Finished, Some(Usage::new(20, 6)))
    );
    let body = |at: usize| serde_json::from_slice::<Value>(&rig.server.seen()[at].body).unwrap();
    let mut continued = body(0);
    continued["continuationToken"] = "dDE=".into();
    assert_eq!([body(1), body(2)], [continued.clone(), continued]);
}

#[tokio::test]
async fn a_continuation_that_makes_no_progress_is_a_cut_off_turn() {
    let rig = serving(
        Kind::Gemini,
        vec![gemini("A", "CONTINUATION", Some("dDE="))],
    );
    assert_eq!(rig.reply().await.unwrap().stop, Stop::Length);
    assert_eq!(rig.server.seen().len(), 2);
}

#[tokio::test]
async fn gemini_resumes_from_each_new_checkpoint_however_often_it_drops() {
    let dropped =
        |n: u32| gemini(&format!("{n} "), "", Some(&format!("t{n}"))) + &gemini("", "", None);
    let mut streams: Vec<_> = (1..=7).map(dropped).collect();
    streams[6] += &gemini("en", "", None);
    streams.push(gemini("end", "STOP", None));
    let rig = serving(Kind::Gemini, streams);
    let (text, reply) = heard(&rig).await;
    assert_eq!(text, "1 ~2 ~3 ~4 ~5 ~6 ~7 en~d");
    assert_eq!(reply.turn.text, "1 2 3 4 5 6 7 end");
    let last: Value = serde_json::from_slice(&rig.server.last().body).unwrap();
    assert_eq!(last["continuationToken"], "t7");
}

#[tokio::test]
async fn a_reply_that_only_leads_up_to_a_call_is_not_finished() {
    let announced = sse(&[
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "I will"}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
        json!({"type": "message_stop"}),
    ]);
    let reply = Rig::new(Kind::Anthropic, announced).reply().await;
    assert_eq!(reply.unwrap().stop, Stop::MalformedCall);

    for (phase, stop) in [
        ("commentary", Stop::Paused),
        ("final_answer", Stop::Finished),
    ] {
        let content = [json!({"type": "output_text", "text": "I will"})];
        let output = [json!({"type": "message", "phase": phase, "content": content})];
        let stream = sse(&[json!({"type": "response.completed", "response": {"output": output}})]);
        assert_eq!(
            Rig::new(Kind::OpenAi, stream).reply().await.unwrap().stop,
            stop
        );
    }
}

#[tokio::test]
async fn a_model_that_the_account_may_not_use_is_not_blamed_on_the_key() {
    let body = json!({"error": {"type": "permission_error", "message": "Not for you"}});
    let server = Server::start(move |_| Answer::json(403, &body));
    let rig = Rig::with(Kind::Anthropic, Config::new("m"), server);
    assert_eq!(rig.reply().await.unwrap_err().kind, ErrorKind::NoAccess);
    assert_eq!(rig.server.seen().len(), 1);
}
