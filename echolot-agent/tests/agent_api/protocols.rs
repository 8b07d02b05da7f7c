//! WebSocket, MQTT and gRPC through the request tools and an agent's code.

use std::sync::{Arc, Mutex};

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{CallStatus, Session};
use echolot_core::secret::Secrets;
use echolot_testkit::{Frame, Scratch, SocketServer, secret};
use serde_json::json;

use crate::kit::{TOKEN, allowing, done, failed, workspace};

/// A workspace with the secret `token`, which knows `server`.
fn knowing(server: &SocketServer) -> Scratch {
    let scratch = Scratch::new();
    scratch.manifest(&secret("token"));
    let file = format!("name = 'Feed'\nurl = '{}'", server.url("/feed"));
    scratch.write("requests/feed.ws.toml", file);
    scratch
}

/// A session whose user gives `answer` to each question, and the previews of those.
fn answering(scratch: &Scratch, answer: Answer) -> (Session, Arc<Mutex<Vec<String>>>) {
    let shown = Arc::<Mutex<Vec<String>>>::default();
    let kept = shown.clone();
    let approver = move |question: &Question| {
        let previews = question.items.iter().map(|it| it.detail.clone());
        kept.lock().unwrap().extend(previews);
        answer.clone()
    };
    let secrets = Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN", TOKEN)]);
    let builder = Session::builder(workspace(scratch)).secrets(secrets);
    (builder.approver(approver).build().unwrap(), shown)
}

#[tokio::test]
async fn listening_runs_unasked_and_a_message_is_shown_in_a_question() {
    let server = SocketServer::start(|peer| {
        (0..300).for_each(|n| _ = peer.send(json!({"n": n}).to_string()));
        peer.hold();
    });
    let scratch = knowing(&server);
    let (session, shown) = answering(&scratch, Answer::Deny(None));
    let settings = json!({"stop-when": "$.n", "stop-when-equals": 299});
    let listen = json!({"url": server.url("/"), "settings": settings});
    let summary = done(&session, "send_request", listen).await;
    assert!(
        summary.contains("0 sent, 300 received") && summary.len() < 4000,
        "{summary}"
    );
    let query = json!({"handle": "r1", "jsonpath": "$[150].json.n"});
    assert_eq!(done(&session, "read_response", query).await, "150");
    assert_eq!(*shown.lock().unwrap(), [""; 0]);

    let talk = json!({"path": "feed", "messages": [{"auth": "{{token}}"}, "bye"]});
    failed(&session, "send_request", talk).await;
    let preview = shown.lock().unwrap().concat();
    assert!(
        preview.ends_with("{\"auth\":\"••••••(token)\"}\nbye"),
        "{preview}"
    );
    assert_eq!(server.heard(), []);
}

#[tokio::test]
async fn each_kind_is_created_changed_and_shown() {
    let scratch = Scratch::new();
    let (session, _) = allowing(&scratch);
    let check = json!({"target": "message", "on": "pong", "check": "contains", "expected": "ok"});
    let capture = json!({"variable": "last", "from": "last-message"});
    let mut shown = String::new();
    for (mut request, added) in [
        (
            json!({"name": "a", "url": "ws://shop.test/", "body": "one", "options": {"subprotocols": "chat"}}),
            json!({"messages": [{"two": 2}], "add": true}),
        ),
        (
            json!({"name": "b", "url": "http://shop.test", "method": "SIO", "messages": ["join? {\"room\": 1}"],
                   "options": {"namespace": "/chat"}, "checks": [check], "captures": [capture]}),
            json!({"messages": ["leave"], "options": {"socket-auth": {"user": "ann"}}}),
        ),
        (
            json!({"name": "c", "url": "mqtt://shop.test", "messages": ["subscribe lamps/#"]}),
            json!({"messages": ["publish lamps/7 qos=1 on"], "add": true}),
        ),
        (
            json!({"name": "d", "url": "{{rpc}}", "method": "shop.Books/Get", "body": {"id": 7}}),
            json!({"method": "shop.Books/Add", "messages": [{"id": 1}, {"id": 2}], "options": {"proto": "shop.proto"}}),
        ),
    ] {
        done(&session, "create_request", request.clone()).await;
        let path = json!({"path": request["name"].take()});
        let mut change = added;
        change["path"] = path["path"].clone();
        done(&session, "update_request", change).await;
        shown += &(done(&session, "get_request", path).await + "\n\n");
    }
    for wrong in [
        json!({"name": "e", "url": "grpc://shop.test"}),
        json!({"name": "e", "url": "http://shop.test", "messages": ["hi"]}),
        json!({"name": "e", "url": "mqtt://shop.test", "messages": ["hi"]}),
        json!({"name": "e", "url": "ws://shop.test", "options": {"proto": "a.proto"}}),
        json!({"name": "e", "url": "ws://shop.test", "body": {"password": "hunter2hunter2"}}),
        json!({"name": "e", "url": "grpc://shop.test", "method": "a.B/C", "options": {"proto": "../a.proto"}}),
    ] {
        shown += &(failed(&session, "create_request", wrong).await + "\n");
    }
    insta::assert_snapshot!(shown);
}

#[tokio::test]
async fn a_masked_message_that_is_written_back_keeps_its_value() {
    let scratch = Scratch::new();
    let file = "name = 'Feed'\nurl = 'ws://shop.test'\n[[messages]]\ntext = '{\"password\": \"hunter2hunter2\"}'";
    scratch.write("requests/feed.ws.toml", file);
    let (session, _) = allowing(&scratch);
    let shown = done(&session, "get_request", json!({"path": "feed"})).await;
    let (_, masked) = shown.split_once("message: ").unwrap();
    assert!(!masked.contains("hunter2"), "{masked}");
    let change = json!({"path": "feed", "messages": ["hello", masked]});
    done(&session, "update_request", change).await;
    assert!(
        scratch
            .read("requests/feed.ws.toml")
            .contains("hunter2hunter2")
    );
}

#[tokio::test]
async fn code_holds_a_conversation_and_each_message_passes_the_gate() {
    let server = SocketServer::echo();
    let scratch = knowing(&server);
    let code = "
        const c = await connect('feed');
        let n = 1;
        for (let round = 0; round < 3; round++) {
          await c.send({n});
          n = (await c.next()).json().n * 2;
        }
        await c.send('it is {{token}}');
        const echo = await c.next(), quiet = await c.next(20);
        await c.send('last');
        const {handle} = await c.close();
        return [n, echo, quiet, handle, await c.next(), c.closed]";
    let (session, shown) = answering(&scratch, Answer::Once);
    let result = done(&session, "run_code", json!({"code": code})).await;
    assert!(
        result.starts_with(r#"[8,{"text":"it is ••••••(token)"},null,"r1",null,true]"#),
        "{result}"
    );
    assert_eq!(shown.lock().unwrap().len(), 5);
    assert_eq!(server.heard()[3], Frame::text(format!("it is {TOKEN}")));
    let sent = json!({"handle": "r1", "jsonpath": "$[?@.direction=='sent'].text"});
    let sent = done(&session, "read_response", sent).await;
    assert!(sent.ends_with(": \"last\""), "{sent}");

    let branching = "const c = await connect('feed'); await c.send('{{token}}'); return (await c.next()).text().length";
    let error = failed(&session, "run_code", json!({"code": branching})).await;
    assert!(error.contains("is masked"), "{error}");
}

#[tokio::test]
async fn code_asks_for_and_gives_socket_io_acknowledgements() {
    let server = SocketServer::start(|peer| {
        peer.send(r#"0{"sid":"a","pingInterval":25000,"pingTimeout":20000}"#);
        peer.read();
        peer.send(r#"40/chat,{"sid":"b"}"#);
        peer.send(r#"42/chat,4["question"]"#);
        (0..3).for_each(|_| _ = peer.read());
        peer.send("43/chat,1[]");
        peer.hold();
    });
    let scratch = knowing(&server);
    let code = format!(
        "const c = await connect({{url: '{}', method: 'SIO'}}), q = await c.next(), errors = [];
        for (const wrong of [{{ack: q.ack}}, {{event: 'question', ack: q.ack}}, {{}}])
          await c.send(['Ann'], wrong).catch(error => errors.push(error.message));
        await c.send(['Ann'], {{answers: q.ack}});
        await c.send({{a: 1}}, {{event: 'echo?'}});
        await c.send('42', {{event: 'say'}});
        await c.next();
        return errors.filter(it => it.startsWith('c.send: ') && it.includes('`answers`')).length",
        server.url("/chat")
    );
    let (session, _) = answering(&scratch, Answer::Once);
    let result = done(&session, "run_code", json!({"code": code})).await;
    assert!(result.starts_with("3\n"), "{result}");
    let sent = [
        r#"43/chat,4["Ann"]"#,
        r#"42/chat,1["echo",{"a":1}]"#,
        r#"42/chat,["say","42"]"#,
    ];
    assert_eq!(server.heard()[1..4], sent.map(Frame::text));
}

#[tokio::test]
async fn a_denied_message_ends_the_code_and_is_not_sent() {
    let server = SocketServer::echo();
    let scratch = knowing(&server);
    let (session, _) = answering(&scratch, Answer::Deny(None));
    let code = "const c = await connect('feed'); try { await c.send('x') } catch {} return 1";
    let outcome = session
        .call("run_code", &json!({"code": code}).to_string())
        .await;
    assert_eq!(outcome.status, CallStatus::Denied);
    assert_eq!(server.heard(), []);
}

#[tokio::test]
async fn a_connection_ends_with_its_code_and_with_a_cancel() {
    let (events, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let server = SocketServer::start(move |peer| {
        events.send("open").unwrap();
        peer.hold();
        events.send("gone").unwrap();
    });
    let scratch = knowing(&server);
    let (session, _) = answering(&scratch, Answer::Once);
    let left_open = json!({"code": "await connect('feed'); return 1"});
    let result = done(&session, "run_code", left_open).await;
    assert!(result.contains("1 send, r1"), "{result}");
    assert_eq!(
        (seen.recv().await, seen.recv().await),
        (Some("open"), Some("gone"))
    );

    for (tool, arguments) in [
        (
            "run_code",
            json!({"code": "await (await connect('feed')).next(500000)"}),
        ),
        (
            "send_request",
            json!({"path": "feed", "settings": {"stream-limit": 500}}),
        ),
    ] {
        let arguments = arguments.to_string();
        tokio::select! {
            outcome = session.call(tool, &arguments) => panic!("{}", outcome.output),
            event = seen.recv() => assert_eq!(event, Some("open")),
        }
        assert_eq!(seen.recv().await, Some("gone"));
    }
}

#[tokio::test]
async fn a_grpc_server_is_described_unasked_and_only_a_marked_method_is_safe() {
    let proto = "syntax = 'proto3'; package shop;
        message Book { int32 id = 1; string title = 2; }
        service Books {
          rpc Get(Book) returns (Book) { option idempotency_level = NO_SIDE_EFFECTS; }
          rpc Add(Book) returns (Book);
        }";
    let server = echolot_testkit::grpc_server(&[("shop.proto", proto)], "v1", |_, books, _| {
        echolot_testkit::GrpcAnswer::Ok(books)
    });
    let scratch = Scratch::new();
    scratch.manifest(&echolot_testkit::variable("rpc", &server.url("")));
    let (session, shown) = answering(&scratch, Answer::Deny(None));
    let url = format!("grpc://{}", server.host());
    for question in [
        json!({"url": url}),
        json!({"url": "{{rpc}}", "method": "GRPC Books/Add"}),
    ] {
        let text = done(&session, "send_request", question).await;
        assert!(text.contains("Add") && text.contains("title"), "{text}");
    }
    let call = |method| json!({"url": url, "method": method, "body": {"title": "Emma"}});
    let got = done(&session, "send_request", call("shop.Books/Get")).await;
    assert!(got.contains("\"title\":\"Emma\""), "{got}");
    assert_eq!(*shown.lock().unwrap(), [""; 0]);
    failed(&session, "send_request", call("shop.Books/Add")).await;
    assert!(shown.lock().unwrap().concat().contains("Emma"));
}

#[tokio::test]
async fn code_streams_to_a_grpc_method_that_answers_once() {
    let proto = "syntax = 'proto3'; package shop;
        message Book { int32 id = 1; }
        service Books { rpc Count(stream Book) returns (Book); }";
    let server = echolot_testkit::grpc_server(&[("shop.proto", proto)], "v1", |_, books, _| {
        let with_id = books.iter().filter(|it| it.get("id").is_some());
        echolot_testkit::GrpcAnswer::Ok(vec![json!({"id": with_id.count()})])
    });
    let scratch = Scratch::new();
    scratch.manifest(&echolot_testkit::variable("rpc", &server.url("")));
    let (session, _) = answering(&scratch, Answer::Once);
    let code = "const open = () => connect({url: '{{rpc}}', method: 'shop.Books/Count'});
        const c = await open();
        await c.send({id: 7});
        const wrong = await c.send({isbn: 1}).catch(error => error.message);
        await c.send({id: 8});
        const answer = (await c.finish()).json(), none = (await (await open()).finish()).json();
        const cut = await open();
        await cut.send({id: 9});
        return [answer, none, wrong.includes('`isbn`'), (await cut.close()).json().status]";
    let result = done(&session, "run_code", json!({"code": code})).await;
    let expected = r#"[{"id":2},{"id":0},true,"CANCELLED"]"#;
    assert!(result.starts_with(expected), "{result}");
}
