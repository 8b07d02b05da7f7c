use echolot_providers::{Config, ErrorKind, Event, Kind, Pause, Provider, Scripted, Step};
use echolot_testkit::ScriptedServer;
use futures_util::{FutureExt, StreamExt};

use crate::support::*;

#[tokio::test]
async fn a_script_waits_at_a_pause_and_fails_past_its_end() {
    let pause = Pause::new();
    let model = Scripted::new().then(Step::new().say("A").pause(&pause).say("B"));
    assert!(model.identity().to_string().contains("not a real model"));
    let mut events = model.stream(request(&[]));
    assert_eq!(events.next().await, Some(Ok(Event::Text("A".into()))));
    assert!(events.next().now_or_never().is_none() && pause.is_reached());
    pause.release();
    assert_eq!(events.next().await, Some(Ok(Event::Text("B".into()))));
    assert_eq!(
        model.reply(request(&[])).await.unwrap_err().kind,
        ErrorKind::Rejected
    );
}

#[tokio::test]
async fn a_script_sees_the_conversation_through_a_server() {
    let model = Scripted::new()
        .call("send", EXACT)
        .respond(|request| Step::new().say(request.last_result()));
    let server = ScriptedServer::start(model.clone());
    let provider = Kind::Compatible.provider(Config::new("m").base_url(server.base_url()));
    let provider = provider.unwrap();
    let messages = answered(provider.reply(request(&[])).await.unwrap().turn);
    assert_eq!(
        provider.reply(request(&messages)).await.unwrap().turn.text,
        "200 OK"
    );
    assert_eq!(model.last_request().messages, messages);
}
