//! What an application that embeds the libraries can count on.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use echolot_agent::core::run::Run;
use echolot_agent::core::send::{Engine, SendSpec};
use echolot_agent::providers::{Compatible, Config, Message, Provider, Request, Scripted, Step};
use echolot_agent::tool::{Effects, NoArgs, Tool, ToolContext, ToolError, ToolOutput};
use echolot_agent::{Agent, Conversation, Error, Session, Workspace};
use echolot_testkit::Scratch;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Barrier;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};

use crate::kit::{TOKEN, builder};

#[expect(dead_code, reason = "it passes by compiling")]
fn futures_are_send_and_handles_can_be_shared(mut chat: Conversation, spec: SendSpec) {
    fn send(_: impl Send) {}
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(Agent, Session, Conversation, Engine, Workspace, Error)>();
    let (agent, session) = (chat.agent().clone(), chat.session().clone());
    send(Agent::builder(session.workspace().clone()));
    send(chat.send("").answer());
    send(chat.send("").next());
    send(chat.preview(""));
    send(agent.resume(""));
    send(agent.provider().unwrap().reply(Request::default()));
    send(session.call("", ""));
    send(session.engine().send(spec));
    send(Run::new(session.engine(), Vec::new()).start(drop));
}

/// Each call waits until all the others have begun.
#[derive(Clone)]
struct Meet(Arc<Barrier>);

impl Tool for Meet {
    const NAME: &str = "meet";
    const DESCRIPTION: &str = "Waits for the others.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = NoArgs;

    async fn call(&self, _: NoArgs, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        self.0.wait().await;
        Ok("met".into())
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn many_conversations_of_many_agents_run_at_once() {
    let (scratch, meet) = (Scratch::new(), Meet(Arc::new(Barrier::new(100))));
    let model = Scripted::new().otherwise(|request| match &request.messages[..] {
        [Message::User { text }] => Step::new()
            .call("meet", "{}")
            .call("say", json!({ "text": text })),
        _ => Step::new().say(request.last_result()),
    });
    let agent = || builder(&scratch, &model).tool(meet.clone()).build();
    let agents = [(); 4].map(|()| agent().unwrap());
    let spawn = |number: usize| {
        let mut chat = agents[number % 4].conversation();
        tokio::spawn(async move { chat.send(number.to_string()).answer().await })
    };
    let tasks: Vec<_> = (0..100).map(spawn).collect();
    for (number, task) in tasks.into_iter().enumerate() {
        assert_eq!(task.await.unwrap().unwrap(), number.to_string());
    }
}

/// Takes one request, and begins an answer that never ends.
async fn begin_answer(listener: &TcpListener) -> TcpStream {
    let (mut stream, _) = listener.accept().await.unwrap();
    stream.read_u8().await.unwrap();
    let head = b"HTTP/1.1 200 OK\r\ncontent-length: 1000\r\n\r\n";
    stream.write_all(head).await.unwrap();
    stream
}

#[tokio::test]
async fn dropping_a_turn_hangs_up_on_the_provider_and_on_the_api() {
    let (scratch, listener) = (
        Scratch::new(),
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    let url = format!("http://{}", listener.local_addr().unwrap());
    scratch.request("slow", "GET", &url, "");
    let script = Scripted::new().call("send_request", json!({"path": "slow"}));
    let agent = builder(&scratch, &script).build().unwrap();
    let mut model = echolot_agent::providers::Model::new("slow");
    model.window = Some(100_000);
    let remote = Compatible::new(Config::new(model).base_url(url)).unwrap();
    let providers: [Arc<dyn Provider>; 2] = [Arc::new(script), Arc::new(remote)];
    for provider in providers {
        agent.set_provider(provider);
        let mut chat = agent.conversation();
        let mut stream = tokio::select! {
            stream = begin_answer(&listener) => stream,
            answer = chat.send("Go").answer() => panic!("the turn ended: {answer:?}"),
        };
        // This ends, with a reset or without, only once the other side has closed.
        stream.read_to_end(&mut Vec::new()).await.ok();
    }
}

/// Keeps each event as a line.
#[derive(Clone, Default)]
struct Lines(Arc<Mutex<Vec<String>>>);

impl tracing::Subscriber for Lines {
    fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
        metadata.target().starts_with("echolot")
    }

    fn event(&self, event: &tracing::Event<'_>) {
        let mut line = event.metadata().level().to_string();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            write!(line, " {field}={value:?}").unwrap();
        });
        self.0.lock().unwrap().push(line);
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[tokio::test]
async fn a_turn_reports_through_tracing_and_shows_no_secret_there() {
    // Global, since what a thread's own subscriber wants is cached for all threads.
    let lines = Lines::default();
    tracing::subscriber::set_global_default(lines.clone()).unwrap();
    tracing::callsite::rebuild_interest_cache();

    let scratch = Scratch::new();
    let model = Scripted::new()
        .call("say", json!({"text": TOKEN}))
        .call(TOKEN, "{}");
    let mut chat = builder(&scratch, &model).build().unwrap().conversation();
    chat.send(TOKEN).answer().await.unwrap_err();

    let mut lines = lines.0.lock().unwrap().clone();
    lines.retain(|line| line.contains(chat.id()));
    let numbers = regex::Regex::new(r"=\d+").unwrap();
    let text = lines.join("\n").replace(chat.id(), "ID");
    assert!(!text.contains(TOKEN));
    insta::assert_snapshot!(numbers.replace_all(&text, "=N"));
}
