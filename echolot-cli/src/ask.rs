//! Questions on a terminal, each answered with one key.

use std::io;
use std::time::Duration;

use async_trait::async_trait;
use crossterm::event::{self, Event, EventStream, KeyCode, KeyModifiers};
use crossterm::terminal;
use echolot_agent::Consent;
use echolot_agent::accounts::consent_question;
use echolot_agent::gate::{Answer, Approver, Question};
use echolot_providers::Identity;
use futures_util::StreamExt;
use tokio::sync::Notify;

use crate::output::{BOLD, paint, visible};

/// While a question reads keys, Ctrl-C is a key and no signal.
static CTRL_C: Notify = Notify::const_new();

/// Completes when the user presses Ctrl-C, in a question too.
pub async fn interrupted() {
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        () = CTRL_C.notified() => {}
    }
}

/// Completes when the user presses Ctrl-C, or another program asks this one to end.
pub async fn terminated() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        if let Ok(mut asked) = signal(SignalKind::terminate()) {
            return tokio::select! {
                () = interrupted() => {}
                _ = asked.recv() => {}
            };
        }
    }
    interrupted().await;
}

/// The user at the terminal.
pub struct Terminal;

#[async_trait]
impl Approver for Terminal {
    async fn ask(&self, question: &Question) -> Answer {
        let once = if question.enter_allows {
            "y or Enter"
        } else {
            "y"
        };
        let ask_less = if question.offers_ask_less {
            ", a allow and ask less"
        } else {
            ""
        };
        let keys = format!("{once} allow once, s for this session{ask_less}, n deny");
        let answer = |key| match key {
            '\n' if question.enter_allows => Some(Answer::Once),
            'y' => Some(Answer::Once),
            's' => Some(Answer::Session),
            'a' if question.offers_ask_less => Some(Answer::AskLess),
            'n' => Some(Answer::Deny(None)),
            _ => None,
        };
        let answer = choose(&question.to_string(), &keys, answer).await;
        let answer = answer.ok().flatten().unwrap_or(Answer::Deny(None));
        note!(
            "{}",
            if matches!(answer, Answer::Deny(_)) {
                "Denied."
            } else {
                "Allowed."
            }
        );
        answer
    }
}

#[async_trait]
impl Consent for Terminal {
    async fn permit(&self, provider: &Identity) -> bool {
        let answer = |key| matches!(key, 'y' | 'n' | '\n').then_some(key == 'y');
        let answer = choose(
            &consent_question(provider),
            "y allow, n or Enter cancel",
            answer,
        )
        .await;
        matches!(answer, Ok(Some(true)))
    }
}

/// Waits for a key that `meaning` knows. Esc and Ctrl-C give `None`.
async fn choose<T>(
    question: &str,
    keys: &str,
    meaning: impl Fn(char) -> Option<T>,
) -> io::Result<Option<T>> {
    note!("\n{}", visible(question));
    let _raw = RawMode::enter()?;
    // Keys that were typed before the question never answer it.
    while event::poll(Duration::ZERO)? {
        event::read()?;
    }
    note!("{}\r", paint(BOLD, keys));
    let mut events = EventStream::new();
    while let Some(event) = events.next().await {
        let Some(key) = Event::as_key_press_event(&event?) else {
            continue;
        };
        let typed = match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('c'), true) => {
                CTRL_C.notify_one();
                break;
            }
            (KeyCode::Esc, _) => break,
            (KeyCode::Enter, _) => '\n',
            (KeyCode::Char(letter), false) => letter.to_ascii_lowercase(),
            _ => continue,
        };
        if let Some(answer) = meaning(typed) {
            return Ok(Some(answer));
        }
    }
    Ok(None)
}

struct RawMode;

impl RawMode {
    fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode().map(|()| Self)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // There is no better state to leave the terminal in.
        let _ = terminal::disable_raw_mode();
    }
}
