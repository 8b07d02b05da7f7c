//! What holds for all four formats.

use std::io::{Read, Write};
use std::net::TcpListener;

use echolot_providers::{
    Config, Effort, ErrorKind, Event, Kind, Message, Request, Stop, ToolCall, Turn, Usage,
};
use echolot_testkit::{Reply as Answer, Server};
use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_turn_streams_and_counts_each_token_once() {
    for kind in Kind::ALL {
        let mut events = full_rig(kind).events().await;
        let Some(Ok(Event::Done(reply))) = events.pop() else {
            panic!("{kind:?} did not finish");
        };
        let shown = [
            Event::Reasoning("Hm".into()),
            Event::Text("Größe".into()),
            Event::Text(" ✓".into()),
        ];
        assert_eq!(events, shown.map(Ok), "{kind:?}");
        assert_eq!(reply.turn.text, "Größe ✓");
        assert_eq!(calls(&reply.turn), [("send", EXACT), ("list", "{}")]);
        assert_eq!(reply.stop, Stop::Finished);
        let usage = Usage {
            cache_read: 60,
            ..Usage::new(40, 25)
        };
        assert_eq!(reply.usage, Some(usage), "{kind:?}");
    }
}

/// `scripts/check_requests.py` checks these snapshots against the official SDKs' types.
#[tokio::test]
async fn requests() {
    for kind in Kind::ALL {
        let stream = sse(&full_turn(kind, End::Calls));
        let server = Server::start(move |_| Answer::new(200, stream.clone()));
        let model = kind.default_model().unwrap_or("m");
        let rig = Rig::with(kind, Config::new(model).effort(Effort::High), server);
        let tools = [tool("send"), tool("list")];
        let foreign = Turn {
            text: "Looking.".into(),
            calls: vec![ToolCall {
                id: "functions.list:0".into(),
                name: "list".into(),
                arguments: "{".into(),
            }],
            raw: None,
        };
        let mut messages = answered(foreign);
        for _ in 0..2 {
            let request = Request {
                instructions: "Be careful.",
                tools: &tools,
                messages: &messages,
            };
            let turn = rig.provider.reply(request).await.unwrap().turn;
            messages.extend(answered(turn).into_iter().skip(1));
            messages.push(Message::user("Go on"));
        }
        let seen = rig.server.last();
        assert!(seen.text().replace('\\', "").contains(EXACT), "{kind:?}");
        let body: Value = serde_json::from_slice(&seen.body).unwrap();
        let headers = ["authorization", "x-goog-api-key", "anthropic-version"]
            .into_iter()
            .filter_map(|name| Some((name, seen.header(name)?)));
        let sent =
            json!({"target": seen.target, "headers": Value::from_iter(headers), "body": body});
        insta::assert_snapshot!(format!("request_{}", kind.name()), format!("{sent:#}"));
    }
}

#[tokio::test]
async fn signed_reasoning_survives_saving_and_goes_only_to_the_model_that_made_it() {
    for maker in Kind::ALL {
        let rig = full_rig(maker);
        assert!(rig.next_body().await.to_string().contains("SIGNED"));
        let messages = answered(rig.reply().await.unwrap().turn);
        for kind in Kind::ALL {
            let model = if kind == maker { "another" } else { "m" };
            let other = Rig::with(kind, Config::new(model).retries(0), Server::echo());
            other.body_for(&messages).await;
            let sent = other.server.last().text().replace('\\', "");
            assert!(!sent.contains("SIGNED"), "{maker:?} to {kind:?}");
            assert!(sent.contains(EXACT) && sent.contains("Größe ✓"), "{sent}");
        }
    }
}

#[tokio::test]
async fn calls_cut_off_by_a_limit_or_a_refusal_are_left_out() {
    for kind in Kind::ALL {
        for end in [End::Length, End::Refusal] {
            let rig = Rig::new(kind, sse(&full_turn(kind, end)));
            let reply = rig.reply().await.unwrap();
            match end {
                End::Length => assert_eq!(reply.stop, Stop::Length),
                _ => assert!(matches!(reply.stop, Stop::Refused(_)), "{kind:?}"),
            }
            let text = "Größe ✓".into();
            assert_eq!(
                reply.turn,
                Turn {
                    text,
                    ..Turn::default()
                }
            );
        }
    }
}

#[tokio::test]
async fn a_stream_that_ends_early_or_in_an_error_is_no_turn() {
    for kind in Kind::ALL {
        let whole = full_turn(kind, End::Calls);
        for length in 1..whole.len() {
            let rig = Rig::new(kind, sse(&whole[..length]));
            assert_eq!(rig.reply().await.unwrap_err().kind, ErrorKind::Protocol);
            assert_eq!(rig.server.seen().len(), 1);
        }
        let mut failing = whole.clone();
        let error = json!({"error": {"code": 502, "message": "Overloaded"}});
        failing.insert(whole.len() - 1, error);
        let rig = Rig::new(kind, sse(&failing));
        let error = rig.reply().await.unwrap_err().to_string();
        assert_eq!(
            error,
            format!("{}: the server failed: Overloaded", kind.label())
        );
        assert_eq!(rig.server.seen().len(), 1);
    }
}

#[tokio::test]
async fn an_empty_success_is_no_turn() {
    for kind in Kind::ALL {
        let error = Rig::new(kind, "").reply().await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Empty);
    }
}

#[tokio::test]
async fn an_empty_turn_in_the_history_is_not_sent() {
    for kind in Kind::ALL {
        let rig = full_rig(kind);
        let (hi, empty) = (Message::user("Hi"), Message::Assistant(Turn::default()));
        assert_eq!(
            rig.body_for(&[hi.clone(), empty, hi.clone()]).await,
            rig.body_for(&[hi.clone(), hi]).await
        );
    }
}

#[tokio::test]
async fn a_made_up_tool_name_does_not_make_the_history_unusable() {
    for kind in [Kind::Anthropic, Kind::OpenAi, Kind::Compatible] {
        let stream = sse(&full_turn(kind, End::Calls)).replace("\"list\"", "\"tools.list all\"");
        let rig = Rig::new(kind, stream);
        let own = rig.reply().await.unwrap().turn;
        assert_eq!(own.calls[1].name, "tools.list all");
        let foreign = Turn {
            raw: None,
            ..own.clone()
        };
        for turn in [own, foreign] {
            let sent = rig.body_for(&answered(turn)).await.to_string();
            assert!(
                sent.contains("tools_list_all") && !sent.contains("tools.list"),
                "{sent}"
            );
        }
    }
}

/// Serves `stream` once, each byte as an HTTP chunk of its own.
fn serve_bytewise(stream: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        let mut answer = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n".to_vec();
        for byte in stream.bytes() {
            answer.extend([b'1', b'\r', b'\n', byte, b'\r', b'\n']);
        }
        answer.extend(b"0\r\n\r\n");
        socket.read_exact(&mut [0]).unwrap();
        socket.write_all(&answer).unwrap();
        let _ = socket.read_to_end(&mut Vec::new());
    });
    url
}

#[tokio::test]
async fn cuts_line_endings_comments_and_unknown_events_change_nothing() {
    for kind in Kind::ALL {
        let plain = sse(&full_turn(kind, End::Calls));
        let expected = full_rig(kind).events().await;
        let noise = "\n\n: comment\n\nevent: news\nid: 7\ndata:{\"type\":\ndata: \"news\"}\n\ndata: ping\n\n";
        let noisy = format!("\u{feff}{}", plain.replace("\n\n", noise));
        let variants = [
            noisy.replace('\n', "\r\n"),
            noisy.replace('\n', "\r"),
            noisy,
            plain.trim_end().into(),
        ];
        for stream in variants {
            let config = Config::new("m").base_url(serve_bytewise(stream));
            let events = kind.provider(config).unwrap();
            let events = events.stream(request(&[Message::user("Hi")]));
            assert_eq!(events.collect::<Vec<_>>().await, expected, "{kind:?}");
        }
    }
}

#[tokio::test]
async fn each_turn_sends_the_tools_as_they_are_then() {
    for kind in Kind::ALL {
        let rig = Rig::new(kind, "");
        let (first, mut other_schema, mut other_text) = (tool("a"), tool("a"), tool("a"));
        other_schema.schema["properties"]["more"] = json!({"enum": ["x"]});
        other_text.description.push('!');
        let lists = [
            vec![first.clone()],
            vec![first.clone()],
            vec![other_schema],
            vec![other_text],
            vec![first.clone(), tool("b")],
            vec![],
            vec![first],
        ];
        for tools in lists {
            let messages = [Message::user("Hi")];
            let _ = (rig.provider)
                .reply(Request {
                    tools: &tools,
                    ..request(&messages)
                })
                .await;
            let sent: Value = serde_json::from_slice(&rig.server.last().body).unwrap();
            let sent = sent.get("tools").cloned().unwrap_or(json!([]));
            assert_eq!(sent, kind.tool_list(&tools), "{kind:?}");
        }
    }
}
