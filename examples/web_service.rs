//! A web service that streams each turn as server-sent events, and takes answers to its questions.
//!
//! It serves one user on loopback. A real service signs its users in, and keeps a `Service` for
//! each. A script stands in for the model, and `main` ends by playing the browser's part.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::routing::post;
use axum::{Json, Router};
use echolot_agent::Conversation;
use echolot_agent::demo::Bookshop;
use echolot_agent::gate::{self, Answer, OpenQuestion};
use echolot_agent::providers::Scripted;
use futures_util::{Stream, stream};
use tokio::sync::{Mutex, mpsc};

struct Service {
    /// A turn holds this lock, so a second message waits for the first.
    chat: Mutex<(Conversation, mpsc::UnboundedReceiver<OpenQuestion>)>,
    /// The question that the browser shows.
    open: Mutex<Option<OpenQuestion>>,
}

/// `POST /messages` with a JSON string. JSON, unlike plain text, cannot be posted by another site.
async fn message(
    State(service): State<Arc<Service>>,
    Json(text): Json<String>,
) -> Sse<impl Stream<Item = Result<Event, axum::Error>>> {
    // A turn borrows its conversation, so it runs in a task that owns both.
    let (sender, mut receiver) = mpsc::channel(16);
    tokio::spawn(async move {
        let (chat, questions) = &mut *service.chat.lock().await;
        let mut turn = chat.send(text);
        loop {
            let event = tokio::select! {
                event = turn.next() => match event {
                    Some(event) => Event::default().json_data(event),
                    None => break,
                },
                Some(open) = questions.recv() => {
                    let event = Event::default().event("question").json_data(&open.question);
                    *service.open.lock().await = Some(open);
                    event
                }
                // The browser has left. Dropping the turn cancels it.
                () = sender.closed() => break,
            };
            if sender.send(event).await.is_err() {
                break;
            }
        }
    });
    Sse::new(stream::poll_fn(move |context| receiver.poll_recv(context)))
}

/// `POST /answer` with `true` or `false`.
async fn answer(State(service): State<Arc<Service>>, Json(allowed): Json<bool>) -> StatusCode {
    let Some(open) = service.open.lock().await.take() else {
        return StatusCode::CONFLICT;
    };
    open.answer(if allowed {
        Answer::Once
    } else {
        Answer::Deny(None)
    });
    StatusCode::NO_CONTENT
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let shop = Bookshop::open(folder.path())?;
    let model = Scripted::new()
        .call("send_request", r#"{"path": "Sign in"}"#)
        .say("(scripted) I sent Sign in.");
    let (approver, questions) = gate::channel();
    let agent = shop.agent().provider(model).approver(approver).build()?;
    let service = Service {
        chat: Mutex::new((agent.conversation(), questions)),
        open: Mutex::default(),
    };
    let routes = Router::new()
        .route("/messages", post(message))
        .route("/answer", post(answer))
        .with_state(Arc::new(service));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, routes).into_future());

    let client = reqwest::Client::builder().no_proxy().build()?;
    let post = |path: &str, json: &'static str| {
        let request = client.post(format!("{url}{path}")).body(json);
        request.header("content-type", "application/json").send()
    };
    let mut events = post("/messages", r#""Can I sign in?""#).await?;
    let (mut seen, mut has_answered) = (Vec::new(), false);
    while let Some(chunk) = events.chunk().await? {
        seen.extend(chunk);
        if !has_answered && String::from_utf8_lossy(&seen).contains("event: question") {
            post("/answer", "true").await?.error_for_status()?;
            has_answered = true;
        }
    }
    let seen = String::from_utf8(seen)?;
    print!("{seen}");
    assert!(has_answered && seen.contains("201 Created"));
    Ok(())
}
