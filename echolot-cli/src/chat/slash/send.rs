//! `/send` and `/show`.

use echolot_agent::Agent;
use echolot_core::body::JsonPath;
use echolot_core::send::Exchange;
use echolot_core::workspace::{Content, Item, ItemPath};

use super::{Choice, Outcome, flags};
use crate::chat::view::{Line, counted, response};
use crate::chat::{ACCENT, Chat};
use crate::commands::send::SessionRequestArgs;
use crate::exchange_view::{log_line, safe};
use crate::failure::Failure;
use crate::output::DIM;
use crate::response_view::jsonpath;

/// The most lines of a body that go into the scrollback.
const MAX_BODY_LINES: usize = 30;

#[derive(clap::Args)]
struct SendFlags {
    #[command(flatten)]
    view: ViewFlags,
    #[command(flatten)]
    request: SessionRequestArgs,
}

#[derive(clap::Args)]
struct ShowFlags {
    /// A handle such as r3 [default: the last response]
    handle: Option<String>,
    #[command(flatten)]
    view: ViewFlags,
}

#[derive(clap::Args)]
struct ViewFlags {
    /// Show only the values at this JSONPath
    #[arg(short, long, value_name = "PATH", value_parser = jsonpath)]
    jsonpath: Option<JsonPath>,
    /// Show the response's headers too
    #[arg(short, long)]
    include: bool,
    /// Show the secrets in the response; no model sees them
    #[arg(long)]
    reveal: bool,
}

/// Each request, with what it can be searched by.
pub fn requests(agent: &Agent) -> Vec<Choice> {
    let session = agent.session();
    let all = session.workspace().read_all(&ItemPath::root());
    let choice = |(item, content): (Item, _)| match content {
        Ok(Content::Request(it)) => {
            let url = response::address(&it.url, session.engine().redactor());
            let about = format!("{} {url} · {}", it.label(), it.name);
            Some(Choice::new(&item.path, about))
        }
        _ => None,
    };
    all.into_iter().flatten().filter_map(choice).collect()
}

pub async fn send(chat: &mut Chat, text: &str) -> Outcome {
    let session = chat.conversation.session().clone();
    let (engine, text) = (session.engine(), text.trim_start_matches('@'));
    if text.is_empty() {
        match requests(&chat.agent()) {
            none if none.is_empty() => chat
                .front
                .hint("No request is saved yet. /send URL sends one."),
            choices => chat.front.offer("/send ", choices),
        }
        return Ok(());
    }
    // A name may hold what would otherwise open a quote.
    let words = match session.workspace().locate_request(text) {
        Ok(_) => shlex::try_quote(text)?,
        Err(_) => text.into(),
    };
    let Some(SendFlags { view, request }) = flags::parse(chat, "/send", &words)? else {
        return Ok(());
    };
    engine.refresh_secrets().await;
    chat.front.wait(session.update_redactor()).await??;
    let (spec, name) = request.spec(&session)?;
    let (command, redactor) = (format!("/send {text}"), engine.redactor());
    let exchange = match chat.front.wait(engine.send(spec)).await {
        Ok(Ok(exchange)) => exchange,
        Err(stopped) => {
            // It may have gone out.
            chat.note_sends(&command, &[], &[name]).await?;
            return Err(stopped);
        }
        Ok(Err(error)) => {
            if !error.logs().is_empty() {
                let logs = error.logs().iter().map(|line| log_line(redactor, line));
                chat.front.say(logs.flat_map(|it| Line::painted(&it)));
            }
            chat.note_sends(&command, &[], &[name]).await?;
            return Err(Failure::failed(safe(redactor, error)));
        }
    };
    chat.note_sends(&command, std::slice::from_ref(&exchange), &[])
        .await?;
    if let Some(path) = &exchange.path {
        chat.conversation.open(path.as_str())?;
    }
    chat.has_failed |= exchange.is_unchecked_error() || exchange.failed_checks().next().is_some();

    let masked = exchange.masked(redactor)?;
    let (mut lines, problem) = match view.lines(if view.reveal { &exchange } else { &masked }) {
        Ok(lines) => (lines, Ok(())),
        Err(failure) => (Vec::new(), Err(failure)),
    };
    let most = MAX_BODY_LINES + view.head_length(&exchange);
    if chat.front.ui().is_some() && lines.len() > most + 1 {
        let more = counted(lines.split_off(most).len(), "more line");
        let hint = Line::of(DIM, format!("… {more}; ")).and(ACCENT, "/show");
        lines.push(hint.and(DIM, " shows all"));
    }
    let (headline, results) = (
        response::headline(&masked),
        response::results(&masked, redactor),
    );
    chat.front
        .say([headline].into_iter().chain(lines).chain(results));
    problem
}

/// Pages through a response of this session, be it the user's or the model's.
pub async fn show(chat: &mut Chat, text: &str) -> Outcome {
    let Some(ShowFlags { handle, view }) = flags::parse(chat, "/show", text)? else {
        return Ok(());
    };
    let last = chat.conversation.last_response();
    let Some(handle) = handle.as_deref().or(last) else {
        return Err(Failure::usage("there is no response yet; /send gets one"));
    };
    let engine = chat.conversation.session().engine();
    let exchange = engine.exchange(handle)?;
    let masked = exchange.masked(engine.redactor())?;
    let mut lines = vec![response::headline(&masked)];
    lines.extend(view.lines(if view.reveal { &exchange } else { &masked })?);
    chat.front.say_or_page(lines);
    Ok(())
}

impl ViewFlags {
    fn lines(&self, exchange: &Exchange) -> Result<Vec<Line>, Failure> {
        response::lines(&exchange.response, self.include, self.jsonpath.as_ref())
    }

    fn head_length(&self, exchange: &Exchange) -> usize {
        usize::from(self.include) * (exchange.response.headers.iter().count() + 2)
    }
}
