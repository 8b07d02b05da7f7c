//! Streams of each format with random damage. `PROPTEST_CASES` makes a run longer.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use echolot_providers::{Config, Event, Kind, Message, Stop};
use echolot_testkit::{Mutation, Reply as Answer, Server, mutated};
use futures_util::StreamExt;
use proptest::prelude::*;
use proptest::test_runner::contextualize_config;

use crate::support::{End, Rig, full_turn, request, sse};

/// The text that was shown, and how the turn ended unless it failed.
async fn hear(kind: Kind, rig: &Rig) -> (String, Option<(Stop, Vec<String>)>) {
    let (messages, mut shown) = ([Message::user("Hi")], String::new());
    let mut events = rig.provider.stream(request(&messages));
    loop {
        match events.next().await.expect("no last event") {
            Ok(Event::Text(text)) => shown += &text,
            Ok(Event::Reasoning(_)) => {}
            Ok(Event::Done(reply)) => {
                let calls = &reply.turn.calls;
                let ids: HashSet<_> = calls.iter().map(|call| &*call.id).collect();
                assert!(ids.len() == calls.len() && !ids.contains(""), "{calls:?}");
                assert!(events.next().await.is_none());
                // That format sends the text a second time, and the second counts.
                assert!(kind == Kind::OpenAi || reply.turn.text == shown);
                let calls = calls
                    .iter()
                    .map(|it| format!("{} {}", it.name, it.arguments));
                return (shown, Some((reply.stop, calls.collect())));
            }
            _ => return (shown, None),
        }
    }
}

#[test]
fn a_damaged_stream_ends_once_and_alike_wherever_it_is_cut() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let pieces: Arc<Mutex<Vec<Vec<u8>>>> = Arc::default();
    let rigs = Kind::ALL.map(|kind| {
        let pieces = pieces.clone();
        let server = Server::start(move |_| {
            let pieces = pieces.lock().unwrap().clone();
            Answer::pieces(pieces)
        });
        let rig = Rig::with(kind, Config::new("m").retries(0), server);
        (sse(&full_turn(kind, End::Calls)), rig)
    });
    let config = contextualize_config(echolot_testkit::fuzzing(200));
    let mutations = prop::collection::vec(any::<Mutation>(), 0..4);
    proptest!(config, |(kind in 0..rigs.len(), mutations in mutations, piece in 7..90_usize)| {
        let (sample, rig) = &rigs[kind];
        let text = mutated(sample, &mutations);
        let heard = [usize::MAX, piece].map(|piece| {
            *pieces.lock().unwrap() = text.as_bytes().chunks(piece).map(Vec::from).collect();
            runtime.block_on(hear(Kind::ALL[kind], rig))
        });
        prop_assert_eq!(&heard[0], &heard[1], "{}", text);
        prop_assert!(heard[0].1.is_some() || !mutations.is_empty());
    });
}
