//! Waiting for an answer, and the ways of getting none.

use std::time::{Duration, Instant};

use echolot_agent::gate::{self, Answer, Question};
use echolot_agent::{CallStatus, Outcome, Session};
use tokio::task::JoinHandle;

use super::{World, send};

fn post(session: &Session, world: &World) -> JoinHandle<Outcome> {
    let (session, url) = (session.clone(), world.a.url("/orders"));
    tokio::spawn(async move { send(&session, "POST", url).await })
}

#[tokio::test]
async fn questions_come_one_at_a_time_with_a_live_count() {
    let (world, (approver, mut questions)) = (World::new(), gate::channel());
    let session = world.unattended().approver(approver).build().unwrap();
    let first = post(&session, &world);
    let open = questions.recv().await.unwrap();
    let mut waiting = open.question.waiting.clone();
    assert_eq!(waiting.count(), 0);

    let (second, stopped) = (post(&session, &world), post(&session, &world));
    while waiting.changed().await != 2 {}
    assert!(
        open.question
            .to_string()
            .ends_with("2 more calls are waiting.")
    );
    stopped.abort();
    while waiting.changed().await != 1 {}

    open.answer(Answer::Session);
    for call in [first, second] {
        assert_eq!(call.await.unwrap().status, CallStatus::Done);
    }
    assert!(
        questions.is_empty(),
        "the answer covered the call that waited"
    );
    assert_eq!(world.a.seen().len(), 2);
}

#[tokio::test]
async fn no_answer_in_five_minutes_is_a_denial() {
    let (world, (approver, mut questions)) = (World::new(), gate::channel());
    let before = Instant::now();
    let _call = post(
        &world.unattended().approver(approver).build().unwrap(),
        &world,
    );
    let open = questions.recv().await.unwrap();
    let asked_at = open.question.deadline - Duration::from_secs(300);
    assert!((before..=Instant::now()).contains(&asked_at));

    let (approver, mut questions) = gate::channel();
    let hasty = world
        .unattended()
        .approver(approver)
        .answer_time(Duration::from_millis(5));
    let call = post(&hasty.build().unwrap(), &world);
    let mut open = questions.recv().await.unwrap();
    open.withdrawn().await;
    open.answer(Answer::Once);
    assert_eq!(call.await.unwrap().status, CallStatus::TimedOut);
    assert!(world.a.seen().is_empty());
}

#[tokio::test]
async fn a_denial_carries_its_reason_and_a_dropped_question_is_one() {
    let (world, (approver, mut questions)) = (World::new(), gate::channel());
    let session = world.unattended().approver(approver).build().unwrap();

    let call = post(&session, &world);
    questions
        .recv()
        .await
        .unwrap()
        .answer(Answer::Deny(Some("use staging".into())));
    let outcome = call.await.unwrap();
    assert_eq!(outcome.status, CallStatus::Denied);
    assert!(outcome.output.contains("the user denied this: use staging"));

    let call = post(&session, &world);
    drop(questions.recv().await);
    assert_eq!(call.await.unwrap().status, CallStatus::Denied);
    drop(questions);
    assert_eq!(
        post(&session, &world).await.unwrap().status,
        CallStatus::Denied
    );
    assert!(world.a.seen().is_empty());
}

#[tokio::test]
async fn an_approver_that_panics_has_said_no() {
    let world = World::new();
    let session = world
        .unattended()
        .approver(|_: &Question| panic!("a broken dialog"));
    let outcome = post(&session.build().unwrap(), &world).await.unwrap();
    assert_eq!(outcome.status, CallStatus::Denied);
}

#[tokio::test]
async fn a_rule_that_arrives_while_the_question_is_open_beats_the_answer() {
    let (world, (approver, mut questions)) = (World::new(), gate::channel());
    let call = post(
        &world.unattended().approver(approver).build().unwrap(),
        &world,
    );
    let open = questions.recv().await.unwrap();
    world
        .scratch
        .manifest("[agents.rules]\nunsafe-send = 'refuse'");
    open.answer(Answer::Session);
    assert_eq!(call.await.unwrap().status, CallStatus::Refused);
    assert!(world.a.seen().is_empty());
}
