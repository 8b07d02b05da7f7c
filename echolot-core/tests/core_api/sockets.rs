//! Connections that carry messages, as the user and as an agent, against loopback servers.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use echolot_core::effect::{Effect, Gate, Refusal, SendCause};
use echolot_core::exchange::{Direction, EndCause, Message};
use echolot_core::send::{Arrival, Connection, Engine, Exchange, SendSpec};
use echolot_core::workspace::{ChangeSet, Workspace};
use echolot_testkit::{Frame, Scratch, SocketServer, variable};
use proptest::prelude::*;

const SECRET: &str = "tok-4f9a1c77e2b0";

/// Notes each send as its cause, whether it is safe, and its body. It refuses the word `forbidden`.
#[derive(Default)]
struct Noting(Mutex<Vec<(SendCause, bool, String)>>);

#[async_trait]
impl Gate for Noting {
    async fn announce(&self, _: &[Effect]) -> Result<(), Refusal> {
        Ok(())
    }

    async fn admit(&self, effect: &Effect) -> Result<(), Refusal> {
        let Effect::Send(send) = effect else {
            return Ok(());
        };
        let body = send.sent.body.text().unwrap().into_owned();
        let is_refused = body == "forbidden";
        self.0.lock().unwrap().push((send.cause, send.safe, body));
        if is_refused {
            return Err(Refusal::Denied { reason: None });
        }
        Ok(())
    }

    fn applied(&self, _: &ChangeSet) {}
}

/// An engine whose request `a`, of this `kind`, goes to `server`.
fn engine(scratch: &Scratch, kind: &str, server: &SocketServer, more: &str) -> Engine {
    let file = format!("echolot = 1\nurl = \"{}\"\n{more}", server.url("/"));
    scratch.write(format!("requests/a.{kind}.toml"), file);
    let engine = Engine::builder(Workspace::open(scratch.root()).unwrap());
    let engine = engine.build().unwrap();
    engine.redactor().learn("token", SECRET);
    engine
}

fn spec() -> SendSpec {
    SendSpec::saved("a".parse().unwrap())
}

async fn exchange(kind: &str, server: &SocketServer, more: &str) -> Arc<Exchange> {
    let scratch = Scratch::new();
    let sent = engine(&scratch, kind, server, more).send(spec()).await;
    sent.unwrap()
}

/// A server that sends `frames` and closes.
fn saying(frames: Vec<Frame>) -> SocketServer {
    SocketServer::start(move |peer| {
        frames.iter().for_each(|it| _ = peer.send(it.clone()));
        peer.close(1000, "done");
    })
}

fn received(exchange: &Exchange) -> Vec<String> {
    let messages = exchange.response.messages().map(Result::unwrap);
    let received = messages.filter(|it| it.direction == Direction::Received);
    received.map(|it| it.shown().into_owned()).collect()
}

async fn next_messages(connection: &mut Connection) -> Vec<String> {
    loop {
        if let Arrival::Messages(messages) = connection.next().await.unwrap() {
            return messages.iter().map(|it| it.shown().into_owned()).collect();
        }
    }
}

#[tokio::test]
async fn checks_look_at_received_messages_and_at_the_close() {
    let server = saying(vec![
        r#"{"type": "hello"}"#.into(),
        "plain text".into(),
        "{\n \"type\": \"order\", \"id\": 7}".into(),
        r#"{"type": "order", "id": 8}"#.into(),
    ]);
    let checks = [
        ("message $.id equals 7", ""),
        ("message equals plain text", ""),
        ("message $.error not-exists", ""),
        ("message $.type not-equals error", ""),
        ("message-count equals 4", ""),
        ("close equals 1000", ""),
        ("close equals done", ""),
        ("close contains 1000 d", ""),
        ("status equals 101", ""),
        ("message $.id > 8", "none of 4 messages passes; last got 8"),
        ("message $.id not-equals 8", "got 8 in message 4"),
        (
            "message $.mine exists",
            "the path finds nothing in 4 messages",
        ),
        ("message-count < 4", "got 4"),
        ("close not-exists", "got \"1000 done\""),
    ];
    let scratch = Scratch::new();
    let engine = engine(
        &scratch,
        "ws",
        &server,
        "[[messages]]\ntext = '{\"mine\": 1}'",
    );
    let path = "a".parse().unwrap();
    let mut request = (*engine.workspace().request(&path).unwrap()).clone();
    request.assertions = checks.map(|(check, _)| check.parse().unwrap()).into();
    let captures = [
        "first=message $.id",
        "last=last-message $.id",
        "whole=message",
    ];
    request.captures = captures.map(|it| it.parse().unwrap()).into();
    let exchange = engine.send(SendSpec::changed(path, request)).await.unwrap();
    let found: Vec<_> = exchange.checks.iter().map(|it| &*it.message).collect();
    assert_eq!(found, checks.map(|(_, found)| found));
    let values = exchange
        .captures
        .iter()
        .map(|it| it.outcome.as_ref().unwrap());
    let values: Vec<_> = values.map(|it| &*it.value).collect();
    assert_eq!(values[..2], ["7", "8"]);
    assert!(values[2].contains("hello"));
}

#[tokio::test]
async fn each_stop_condition_ends_the_listening() {
    let server = SocketServer::start(|peer| {
        (1..=5).for_each(|n| _ = peer.send(format!(r#"{{"n": {n}}}"#)));
        peer.hold();
    });
    for (settings, count, ending) in [
        ("stop-after-messages = 2", 2, "2 messages arrived"),
        ("stop-when = '$.n'", 1, "the awaited value at $.n"),
        (
            "stop-when = '$.n'\nstop-when-equals = 4",
            4,
            "the awaited value at $.n",
        ),
    ] {
        let exchange = exchange("ws", &server, &format!("[settings]\n{settings}")).await;
        assert_eq!(received(&exchange).len(), count);
        let said = exchange.response.ending.as_ref().unwrap().to_string();
        assert!(said.ends_with(ending), "{said}");
        assert_eq!(exchange.unchecked_error(), None);
    }
}

#[tokio::test]
async fn a_server_that_floods_is_cut_off_at_the_limit_of_the_log() {
    let server = SocketServer::start(|peer| while peer.send_raw(&b"\x81\x01x".repeat(10_000)) {});
    let exchange = exchange("ws", &server, "[settings]\nstream-limit = 0").await;
    assert_eq!(
        exchange.response.ending.as_ref().unwrap().received,
        1_000_000
    );
    assert!(exchange.response.body.in_memory().is_none());
    assert!(
        exchange
            .unchecked_error()
            .unwrap()
            .contains("limit of 1,000,000 messages")
    );
}

#[tokio::test]
async fn a_flood_of_pings_does_not_outlast_the_time_limit() {
    let server = SocketServer::start(|peer| while peer.send_raw(&b"\x89\x00".repeat(1000)) {});
    let exchange = exchange("ws", &server, "[settings]\nstream-limit = 0.2").await;
    let ending = exchange.response.ending.as_ref().unwrap();
    assert!(matches!(ending.cause, EndCause::TimeUp(_)), "{ending}");
}

#[tokio::test]
async fn a_bad_end_fails_the_send_and_keeps_what_came() {
    let passing = "[[assertions]]\ntarget = 'message-count'\ncheck = 'equals'\nexpected = '1'";
    let ends: [(&[u8], &str); 4] = [
        (b"", "the connection was dropped (1006 no close frame)"),
        (
            b"\x82\x7f\0\0\0\x01\0\0\0\0",
            "a message of the server is larger than the limit of 64 MB",
        ),
        (
            b"\x81\x02\xff\xff",
            "the server broke the protocol: a text message is not UTF-8",
        ),
        (
            b"\x81\x7e\x10\x00half",
            "the connection was dropped (1006 no close frame)",
        ),
    ];
    for (bytes, problem) in ends {
        let server =
            SocketServer::start(move |peer| _ = peer.send("first") && peer.send_raw(bytes));
        let exchange = exchange("ws", &server, passing).await;
        assert_eq!(received(&exchange), ["first"]);
        assert_eq!(exchange.unchecked_error().as_deref(), Some(problem));
    }
}

#[tokio::test]
async fn a_server_that_does_not_read_ends_the_send_at_its_timeout() {
    let server = SocketServer::start(|_| std::thread::park());
    let scratch = Scratch::new();
    let engine = engine(&scratch, "ws", &server, "[settings]\ntimeout = 2");
    let (connection, sender) = engine.load(spec()).unwrap().open();
    let large = Message::binary(vec![b'x'; 1 << 20]);
    sender.send(vec![large; 100]).await.unwrap();
    let problem = connection
        .finish()
        .await
        .unwrap()
        .unchecked_error()
        .unwrap();
    assert!(
        problem.starts_with("the server did not read what was sent within 2 s"),
        "{problem}"
    );
    assert!(
        problem.ends_with("of the messages could not be sent"),
        "{problem}"
    );
}

#[tokio::test]
async fn listening_is_safe_and_each_message_passes_the_gate() {
    let (server, scratch, gate) = (
        SocketServer::echo(),
        Scratch::new(),
        Arc::new(Noting::default()),
    );
    scratch.manifest(&variable("who", "a\\\"b"));
    let agent = engine(&scratch, "ws", &server, "").for_agent("agent", gate.clone());
    let (mut connection, sender) = agent.load(spec()).unwrap().open();
    let refused = sender.send(vec![Message::text("forbidden")]).await;
    assert!(refused.unwrap_err().refusal().is_some());
    sender
        .send_template(Message::text(r#"{"to": "{{who}}"}"#))
        .await
        .unwrap();
    let [filled] = &next_messages(&mut connection).await[..] else {
        panic!("one message was sent")
    };
    assert!(serde_json::from_str::<serde_json::Value>(filled).is_ok());
    connection.stop();
    assert_eq!(connection.finish().await.unwrap().handle, "r1");
    assert!(sender.send(vec![Message::text("late")]).await.is_err());
    assert_eq!(server.heard(), [Frame::from(&**filled)]);

    let saved = "[[messages]]\ntext = 'saved'\n[settings]\nstop-after-messages = 1";
    let agent = engine(&scratch, "ws", &server, saved).for_agent("agent", gate.clone());
    agent.send(spec()).await.unwrap();
    let expected = [
        (SendCause::Request, true, ""),
        (SendCause::Message, false, "forbidden"),
        (SendCause::Message, false, filled),
        (SendCause::Request, false, "saved"),
    ];
    assert_eq!(
        *gate.0.lock().unwrap(),
        expected.map(|(a, b, c)| (a, b, c.to_owned()))
    );
}

#[tokio::test]
async fn what_was_sent_before_a_stop_goes_out() {
    let (server, scratch) = (SocketServer::echo(), Scratch::new());
    let request = engine(&scratch, "ws", &server, "").load(spec()).unwrap();
    let (connection, sender) = request.open();
    sender.send(vec![Message::text("last")]).await.unwrap();
    connection.stop();
    connection.finish().await.unwrap();
    assert_eq!(server.heard(), [Frame::from("last")]);
}

async fn seen_by_agent(frames: Vec<Frame>, more: &str) -> Arc<Exchange> {
    let scratch = Scratch::new();
    let engine = engine(&scratch, "ws", &saying(frames), more);
    let agent = engine.for_agent("agent", Arc::new(Noting::default()));
    agent.send(spec()).await.unwrap()
}

#[tokio::test]
async fn a_summary_has_the_first_and_the_last_messages() {
    let frames = (0..500).map(|n| format!(r#"{{"pad": "{}", "n": {n}}}"#, "x ".repeat(400)).into());
    let summary = seen_by_agent(frames.collect(), "").await.summary().unwrap();
    assert!(summary.len() < 5000, "{summary}");
    for part in [
        "Messages: 0 sent, 500 received; the server closed the connection (1000 done).",
        "\"n\": 0}\n  [1] received",
        "\n  …\n  [497] received",
        "\"n\": 499}\nMore: read_response",
    ] {
        assert!(summary.contains(part), "{part}: {summary}");
    }
}

#[tokio::test]
async fn an_agent_sees_no_secret_in_a_binary_frame() {
    let frames = vec![
        [b"\x08\xff\x12\x10", SECRET.as_bytes(), b"\x00"]
            .concat()
            .into(),
        br#"{"access_token": "Zk93hTq81LmWx7Rb"}"#.to_vec().into(),
        vec![0, 255, 1].into(),
    ];
    let exchange = seen_by_agent(frames, "").await;
    let expected = [
        "����••••••(token)�",
        r#"{"access_token": "••••••(access_token)"}"#,
        "AP8B",
    ];
    assert_eq!(received(&exchange), expected);
}

#[tokio::test]
async fn an_agent_who_watches_gets_a_secret_capture_masked() {
    let (server, scratch) = (
        saying(vec![r#"{"pass": "x", "seat": "k3Jx9Qw2"}"#.into()]),
        Scratch::new(),
    );
    let capture = "[[captures]]\nvariable = 'v'\nfrom = 'message'\npath = '$.seat'\nsecret = true";
    let agent =
        engine(&scratch, "ws", &server, capture).for_agent("a", Arc::new(Noting::default()));
    let (mut connection, _sender) = agent.load(spec()).unwrap().open();
    let seen = next_messages(&mut connection).await.concat();
    assert!(seen.contains(r#""seat": "••••••(v)""#), "{seen}");
}

#[tokio::test]
async fn an_agents_check_cannot_test_a_guess_at_a_masked_message() {
    let server = saying(vec![format!(r#"{{"k": "{SECRET}", "n": 1}}"#).into()]);
    let scratch = Scratch::new();
    let agent = engine(&scratch, "ws", &server, "").for_agent("a", Arc::new(Noting::default()));
    let mut request = (*agent.workspace().request(&"a".parse().unwrap()).unwrap()).clone();
    let checks = [
        "message $.k matches ^tok",
        "message $.k matches ^bad",
        "message $.n equals 1",
    ];
    request.assertions = checks.map(|it| it.parse().unwrap()).into();
    let exchange = agent.send(SendSpec::unsaved(request)).await.unwrap();
    let [right, wrong, plain] = &exchange.checks[..] else {
        panic!("three checks ran")
    };
    assert!(right.message.starts_with("not judged") && right.message == wrong.message);
    assert!(plain.passed);
}

/// What an agent who watches gets of `frames`, each of which is sent once it has the one before.
async fn watched_one_by_one(frames: Vec<Frame>) -> Vec<String> {
    let count = frames.len();
    let server = SocketServer::start(move |peer| {
        (frames.iter()).for_each(|it| _ = peer.send(it.clone()) && peer.read().is_some());
    });
    let scratch = Scratch::new();
    let agent = engine(&scratch, "ws", &server, "").for_agent("a", Arc::new(Noting::default()));
    let (mut connection, sender) = agent.load(spec()).unwrap().open();
    let mut seen = Vec::new();
    while seen.len() < count {
        seen.extend(next_messages(&mut connection).await);
        sender.send(vec![Message::text("more")]).await.unwrap();
    }
    seen
}

fn letters(text: &str) -> impl Iterator<Item = String> {
    text.chars().map(String::from)
}

#[tokio::test]
async fn an_agent_who_watches_gets_only_three_bytes_of_a_slow_secret() {
    let text = format!("{SECRET}!");
    let hidden = vec!["••••••(token)"; SECRET.len() - 3];
    let expected = [&["t", "o", "k"], &hidden[..], &["!"]].concat();
    let padding = "x ".repeat(3000);
    let padded = |it| format!(r#"{{"pad": "{padding}", "text": "{it}"}}"#).into();
    let (whole, bytes, in_json) = tokio::join!(
        watched_one_by_one(letters(&text).map(Frame::from).collect()),
        watched_one_by_one(text.bytes().map(|it| vec![it].into()).collect()),
        watched_one_by_one(letters(&text).map(padded).collect()),
    );
    assert_eq!(whole, expected);
    assert_eq!(bytes, expected);
    let in_json = in_json.iter().map(|it| it.rsplit('"').nth(1).unwrap());
    assert_eq!(Vec::from_iter(in_json), expected);
}

#[tokio::test]
async fn a_right_and_a_wrong_guess_at_a_secrets_next_letter_look_alike() {
    let guesses = r#"{"right": "tok-4f", "wrong": "tok-4x", "short": "a tok", "other": "tok-0 is some other thing"}"#;
    let expected = r#"{"right": "••••••(token)", "wrong": "••••••(token)", "short": "a tok", "other": "tok-0 is some other thing"}"#;
    assert_eq!(watched_one_by_one(vec![guesses.into()]).await, [expected]);
    let logged = seen_by_agent(vec![guesses.into()], "").await;
    assert_eq!(received(&logged), [expected]);
}

#[tokio::test]
async fn a_log_that_ends_in_the_middle_of_a_secret_shows_none_of_it() {
    let frames = |count| Vec::from_iter(letters(&SECRET[..count]).map(Frame::from));
    let closed = seen_by_agent(frames(12), "").await;
    assert_eq!(received(&closed), ["••••••(token)"; 12]);
    let stopped = seen_by_agent(frames(16), "settings = {stop-after-messages = 9}").await;
    assert_eq!(received(&stopped), ["••••••(token)"; 9]);
    let guess = "settings = {stop-when = '$', stop-when-equals = 'f'}";
    let guessed = seen_by_agent(frames(16), guess).await;
    assert_eq!(received(&guessed).len(), 16);

    let encoded = ["746f6b", "2d3466"].map(Frame::from);
    let in_hex = seen_by_agent(encoded.into(), "").await;
    assert_eq!(received(&in_hex), ["••••••(token)"; 2]);
}

#[tokio::test]
async fn an_event_stream_that_is_stopped_in_a_secret_shows_none_of_it() {
    let events = String::from_iter(letters(SECRET).map(|it| format!("data: {it}\n\n")));
    let server = echolot_testkit::Server::start(move |_| {
        let reply = echolot_testkit::Reply::pieces(vec![events.clone().into()]);
        reply.header("content-type", "text/event-stream")
    });
    let scratch = Scratch::new();
    scratch.request(
        "b",
        "GET",
        &server.url("/"),
        "[settings]\nstop-after-messages = 9",
    );
    let engine = engine(&scratch, "ws", &saying(Vec::new()), "");
    let agent = engine.for_agent("a", Arc::new(Noting::default()));
    let exchange = agent.send(SendSpec::saved("b".parse().unwrap())).await;
    let masked = "data: ••••••(token)\n\n".repeat(9);
    assert_eq!(exchange.unwrap().response.body.text().unwrap(), masked);
}

proptest! {
    #![proptest_config(echolot_testkit::fuzzing(24))]

    #[test]
    fn a_secret_is_masked_however_messages_divide_it(
        borders in proptest::collection::btree_set(1..SECRET.len(), 1..6),
        form in 0..3,
    ) {
        let borders: Vec<_> = [0].into_iter().chain(borders).chain([SECRET.len()]).collect();
        let frames = borders.windows(2).map(|it| &SECRET[it[0]..it[1]]).map(|piece| match form {
            0 => Frame::from(piece),
            1 => piece.as_bytes().to_vec().into(),
            _ => format!(r#"{{"type": "delta", "text": "{piece}"}}"#).into(),
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let exchange = runtime.block_on(seen_by_agent(frames.collect(), ""));
        let masked = if form == 2 { r#"{"type": "delta", "text": "••••••(token)"}"# } else { "••••••(token)" };
        prop_assert_eq!(received(&exchange), vec![masked; borders.len() - 1]);
    }
}

const GREETING: &str = r#"0{"sid":"a","pingInterval":25000,"pingTimeout":20000}"#;

#[tokio::test]
async fn socket_io_joins_emits_and_waits_for_acknowledgements() {
    let server = SocketServer::start(|peer| {
        assert_eq!(peer.request.uri(), "/socket.io/?EIO=4&transport=websocket");
        peer.send(GREETING);
        peer.read();
        for frame in [r#"40/chat,{"sid":"b"}"#, r#"42["elsewhere"]"#, "2"] {
            peer.send(frame);
        }
        (0..4).for_each(|_| _ = peer.read());
        peer.send(r#"451-/chat,["file",{"_placeholder":true,"num":0},12345678901234567890123]"#);
        peer.send(vec![1, 2]);
        peer.send(r#"43/chat,1["ok"]"#);
        peer.hold();
    });
    let file = r#"
        namespace = "chat"
        socket-auth = '{"room": 1}'
        emits = [
            { event = "say", arguments = '{"text": "hi"}', ack = true },
            { event = "off", enabled = false },
            { event = "put", arguments = '["a", {"$binary": "AP8="}]' },
        ]
        settings = { stop-after-acks = true }
        assertions = [{ target = "message", on = "say", path = "$[0]", check = "equals", expected = "ok" }]
    "#;
    let exchange = exchange("sio", &server, file).await;
    assert_eq!(
        received(&exchange),
        [
            r#"[{"$binary":"AQI="},12345678901234567890123]"#,
            r#"["ok"]"#
        ]
    );
    assert!(exchange.checks[0].passed);
    let heard: [Frame; 5] = [
        r#"40/chat,{"room": 1}"#.into(),
        r#"42/chat,1["say",{"text": "hi"}]"#.into(),
        r#"451-/chat,["put","a", {"_placeholder":true,"num":0}]"#.into(),
        vec![0, 255].into(),
        "3".into(),
    ];
    assert_eq!(server.heard()[..5], heard);
}

#[tokio::test]
async fn a_socket_io_refusal_is_a_403_and_silence_is_a_dropped_connection() {
    let answering = |greeting: &'static str, answer: &'static str| {
        SocketServer::start(move |peer| {
            _ = peer.send(greeting) && peer.read().is_some() && peer.send(answer);
            peer.hold();
        })
    };
    let refused = exchange(
        "sio",
        &answering(GREETING, r#"44{"message":"no entry"}"#),
        "",
    )
    .await;
    assert_eq!(refused.response.status, 403);
    assert!(refused.unchecked_error().unwrap().contains("no entry"));

    let silent = answering(
        r#"0{"pingInterval":500,"pingTimeout":500}"#,
        r#"40{"sid":"b"}"#,
    );
    let dropped = exchange("sio", &silent, "[settings]\nstream-limit = 0").await;
    assert_eq!(
        dropped.unchecked_error().unwrap(),
        "the connection was dropped (ping timeout)"
    );
}

#[tokio::test]
async fn a_secret_is_masked_across_server_sent_events() {
    let (start, end) = SECRET.split_at(5);
    let events =
        format!("data: {{\"d\":\"{start}\"}}\r\n\r\nevent: e\ndata: {{\"d\":\"{end}!\"}}\n\n");
    let server = echolot_testkit::Server::start(move |_| {
        let reply = echolot_testkit::Reply::pieces(vec![events.clone().into()]);
        reply.header("content-type", "text/event-stream")
    });
    let scratch = Scratch::new();
    scratch.request("b", "GET", &server.url("/"), "");
    let agent =
        engine(&scratch, "ws", &saying(Vec::new()), "").for_agent("a", Arc::new(Noting::default()));
    let exchange = agent
        .send(SendSpec::saved("b".parse().unwrap()))
        .await
        .unwrap();
    let masked =
        "data: {\"d\":\"••••••(token)\"}\r\n\r\nevent: e\ndata: {\"d\":\"••••••(token)!\"}\n\n";
    assert_eq!(exchange.response.body.text().unwrap(), masked);
}

#[test]
fn an_event_is_read_as_people_type_it() {
    for (line, event, arguments) in [
        (r#"chat{"a":1}"#, "chat", r#"{"a":1}"#),
        (r#"["chat", "x", 1.50]"#, "chat", r#"["x",1.50]"#),
        (r#""list[0]" 1"#, "list[0]", "1"),
        ("chat:new [1]", "chat:new", "[1]"),
    ] {
        let emit = echolot_core::workspace::Emit::from_line(line);
        assert_eq!((&*emit.event, &*emit.arguments), (event, arguments));
    }
}
