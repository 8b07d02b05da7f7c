//! The keys and pastes of a terminal in raw mode.

use std::future::poll_fn;
use std::time::Duration;

use crossterm::event::{Event, EventStream, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use futures_util::StreamExt;
use tokio::time::{Instant, timeout, timeout_at};

/// How long a line break waits for text that was sent along with it.
const GAP: Duration = Duration::from_millis(10);
/// The same within a paste, which reaches a program in blocks.
const GAP_IN_PASTE: Duration = Duration::from_millis(100);

/// Where a terminal does not mark pastes, their line breaks and tabs arrive as keys. One that comes
/// together with more text is given as a paste here, so that it neither sends nor answers.
#[derive(Default)]
pub struct Keyboard {
    stream: EventStream,
    /// A line break or tab, and until when it waits for what follows.
    held: Option<(KeyEvent, Instant)>,
    /// What was read after that key.
    following: Option<Event>,
    /// When the last key of a paste without marks was read.
    pasted: Option<Instant>,
}

impl Keyboard {
    /// The next event, or `None` when the terminal is gone. Safe in `select!`.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            if let Some((key, until)) = self.held {
                self.following = timeout_at(until, self.read()).await.ok().flatten();
                let next = self.following.as_ref().and_then(character);
                let own = character(&Event::Key(key));
                if (own, next) == (Some('\r'), Some('\n')) {
                    self.following = None;
                    continue;
                }
                self.held = None;
                let text = match (own, next) {
                    (Some('\t'), _) if self.pasted.is_some() => "\t",
                    (Some('\t'), Some(next)) if !next.is_control() => "\t",
                    (Some('\r' | '\n'), Some(_)) => "\n",
                    _ => {
                        self.pasted = None;
                        return Some(Event::Key(key));
                    }
                };
                self.pasted = Some(Instant::now());
                return Some(Event::Paste(text.to_owned()));
            }
            let event = match self.following.take() {
                Some(event) => event,
                None => self.read().await?,
            };
            let now = Instant::now();
            self.pasted = (self.pasted.filter(|last| now - *last < GAP_IN_PASTE)).and(Some(now));
            match event {
                Event::Key(key) if character(&event).is_some_and(char::is_control) => {
                    self.held = Some((key, now + self.pasted.map_or(GAP, |_| GAP_IN_PASTE)));
                }
                event => return Some(event),
            }
        }
    }

    /// Whether all that was typed has been given out, when [`next`](Self::next) has nothing.
    pub fn is_drained(&self) -> bool {
        self.held.is_none() && self.following.is_none() && !wake_for_unread_input()
    }

    /// The next event that is already there, if any.
    pub async fn typed_ahead(&mut self) -> Option<Event> {
        loop {
            match timeout(GAP, self.next()).await {
                Ok(event) => return event,
                Err(_) if self.is_drained() => return None,
                Err(_) => {}
            }
        }
    }

    async fn read(&mut self) -> Option<Event> {
        loop {
            let read = poll_fn(|context| {
                let read = self.stream.poll_next_unpin(context);
                if read.is_pending() {
                    wake_for_unread_input();
                }
                read
            });
            match read.await?.ok()? {
                Event::Key(key) if key.kind == KeyEventKind::Release => {}
                event => return Some(event),
            }
        }
    }
}

/// The character of a text that would arrive as this event.
pub fn character(event: &Event) -> Option<char> {
    let Event::Key(key) = event else { return None };
    match (key.code, key.modifiers) {
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        (KeyCode::Char(letter), KeyModifiers::NONE | KeyModifiers::SHIFT) => Some(letter),
        _ => None,
    }
}

/// Says whether the terminal holds unread input, and has it read. crossterm takes 1,024 bytes at a
/// time and then waits for new ones to arrive; setting the terminal's mode again ends that wait.
fn wake_for_unread_input() -> bool {
    #[cfg(unix)]
    {
        use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
        let terminal = std::io::stdin();
        rustix::io::ioctl_fionread(&terminal).is_ok_and(|unread| unread > 0)
            && tcgetattr(&terminal)
                .and_then(|mode| tcsetattr(&terminal, OptionalActions::Now, &mode))
                .is_ok()
    }
    #[cfg(not(unix))]
    false
}
