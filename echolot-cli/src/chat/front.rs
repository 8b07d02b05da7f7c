//! Where a chat takes place: on a terminal, or in lines of standard input and output.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use echolot_agent::{Agent, Conversation, Ending, Event, Turn};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::sync::mpsc::UnboundedReceiver;

use super::reply::Reply;
use super::slash::Choice;
use super::ui::{Asked, Ui, Wish};
use super::view::{ACCENT, Feed, Line, Pick, Status, Subject, diff_line};
use crate::ask::interrupted;
use crate::failure::Failure;
use crate::line_input;
use crate::output::{BOLD, DIM, GOOD};
use crate::prompt::is_interactive;
use crate::turn_view::{View, ViewArgs};

/// The columns of what is printed with no terminal to measure.
const PRINTED_WIDTH: usize = 100;
/// The time for a word of a narration.
const WORD: Duration = Duration::from_millis(20);

pub enum Front {
    Screen(Box<Ui>),
    /// Answers go to stdout as Markdown and the rest to stderr, as with `echolot agent -v`.
    Plain(Box<Lines<BufReader<Stdin>>>, View),
    /// The lines that a terminal would show go to stdout, and nothing is read.
    Printed(Box<Feed>),
}

/// Whether the chat can have the terminal.
pub fn has_screen() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb_terminal()
}

/// Whether the terminal says that it understands no escape sequences.
pub fn is_dumb_terminal() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}

impl Front {
    pub fn open(agent: &Agent, questions: UnboundedReceiver<Asked>) -> io::Result<Self> {
        if has_screen() {
            return Ok(Self::Screen(
                Ui::open(Some(agent.clone()), questions)?.into(),
            ));
        }
        let view = View::new(ViewArgs {
            json: false,
            events: false,
            verbose: 1,
        });
        Ok(Self::Plain(
            BufReader::new(tokio::io::stdin()).lines().into(),
            view,
        ))
    }

    pub fn ui(&mut self) -> Option<&mut Ui> {
        let Self::Screen(ui) = self else { return None };
        ui.refresh();
        Some(ui)
    }

    /// The next message or command, or `None` when the user leaves.
    pub async fn read(&mut self, chat: &Conversation) -> io::Result<Option<String>> {
        match self {
            Self::Screen(ui) => {
                ui.set_status(Status::of(chat));
                while ui.queue.is_empty() {
                    if let Wish::Quit = ui.wish().await {
                        return Ok(None);
                    }
                }
                Ok(ui.queue.pop_front())
            }
            Self::Plain(..) if is_interactive() => line_input::message("> ").await,
            Self::Plain(lines, _) => {
                let line = tokio::select! {
                    line = lines.next_line() => line?,
                    () = interrupted() => None,
                };
                Ok(line.map(|line| line.trim_start_matches('\u{feff}').to_owned()))
            }
            Self::Printed(_) => Ok(None),
        }
    }

    /// Shows a turn until it ends. `watch` has each event first, and may give words to narrate
    /// before it.
    pub async fn follow(
        &mut self,
        mut turn: Turn<'_>,
        mut watch: impl FnMut(&mut Event, &mut Turn<'_>) -> Option<String>,
    ) -> Ending {
        self.set_busy(true);
        let (mut ending, mut is_stopped) = (Ending::Cancelled, false);
        loop {
            let event = tokio::select! {
                biased;
                () = self.stopped(), if !is_stopped => {
                    is_stopped = true;
                    turn.stop();
                    continue;
                }
                event = turn.next() => event,
            };
            let Some(mut event) = event else { break };
            if let Some(words) = watch(&mut event, &mut turn)
                && self.narrate(&words).await
            {
                is_stopped = true;
                turn.stop();
            }
            self.show(&event);
            if let Event::Ended { ending: why } = event {
                ending = why;
            }
        }
        self.set_busy(false);
        ending
    }

    /// Shows words at a pace that the eye can follow, and says whether the user wants to stop.
    async fn narrate(&mut self, words: &str) -> bool {
        let mut is_stopped = false;
        for word in words.split_inclusive(' ') {
            self.show(&Event::Text { text: word.into() });
            if !is_stopped && self.ui().is_some() {
                is_stopped = tokio::time::timeout(WORD, self.stopped()).await.is_ok();
            }
        }
        is_stopped
    }

    /// Waits for work that the user may stop.
    pub async fn wait<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Failure> {
        self.set_busy(true);
        let outcome = tokio::select! {
            biased;
            done = work => Ok(done),
            () = self.stopped() => Err(Failure::failed("stopped")),
        };
        self.set_busy(false);
        outcome
    }

    /// Shows an event as one of a turn.
    pub fn show(&mut self, event: &Event) {
        match (self, event) {
            (Self::Screen(ui), _) => ui.show(event),
            (Self::Plain(_, view), Event::Ended { ending }) if *ending != Ending::Done => {
                view.show(event);
                Failure::failed(ending).report();
            }
            (Self::Plain(_, view), Event::CallFinished(result)) => {
                view.show(event);
                (result.diff.lines()).for_each(|line| note!("  {}", diff_line(line)));
            }
            (Self::Plain(_, view), _) => view.show(event),
            (Self::Printed(feed), _) => {
                feed.take(event, PRINTED_WIDTH);
                print(feed);
            }
        }
    }

    /// Shows what a command has to say. A line is wrapped to its own indent.
    pub fn say(&mut self, lines: impl IntoIterator<Item = Line>) {
        match self {
            Self::Screen(ui) => ui.feed.block([]),
            Self::Plain(..) => {}
            Self::Printed(feed) => feed.block([]),
        }
        self.say_more(lines);
    }

    /// Like [`say`](Self::say), right below what was said last.
    pub fn say_more(&mut self, lines: impl IntoIterator<Item = Line>) {
        let width = self.ui().map_or(PRINTED_WIDTH, |ui| ui.width());
        let wrapped = |line: Line| {
            let indent = line.text().len() - line.text().trim_start().len();
            let text = line.slice(indent..line.text().len());
            text.behind(&Line::blank((2 + indent).min(width / 2)), width)
        };
        let lines = lines.into_iter();
        match self {
            Self::Screen(ui) => ui.feed.done.extend(lines.flat_map(wrapped)),
            Self::Plain(..) => lines.for_each(|line| out!("{line}")),
            Self::Printed(feed) => {
                feed.done.extend(lines.flat_map(wrapped));
                print(feed);
            }
        }
    }

    /// Says what fits the window, and pages through anything longer.
    pub fn say_or_page(&mut self, lines: Vec<Line>) {
        if self.ui().is_some_and(|ui| lines.len() > ui.room()) {
            self.page(lines);
        } else {
            self.say(lines);
        }
    }

    /// Names the command that is running, which then stands above whatever it shows.
    pub fn set_command(&mut self, command: Option<&str>) {
        if let Some(ui) = self.ui() {
            let line = |text| Line::of(ACCENT.bold(), "› ").and(BOLD, text);
            ui.feed.command = command.map(|text| line(text).clip(ui.width()));
        }
    }

    /// Asks which of some suggestions to apply. With no terminal it lists them, and takes none.
    pub async fn pick(&mut self, pick: Pick) -> Result<Vec<bool>, Failure> {
        let Some(ui) = self.ui() else {
            self.say(pick.items.iter().map(|(text, _)| Line::plain(text)));
            self.hint(format!("{} --apply applies it.", pick.notice));
            return Ok(Vec::new());
        };
        let reply = ui.ask(Subject::Pick(pick));
        Ok(match self.wait(reply).await? {
            Ok(Reply::Picked(taken)) => taken,
            _ => Vec::new(),
        })
    }

    /// Says that something was done.
    pub fn confirm(&mut self, text: impl AsRef<str>) {
        match self.ui() {
            Some(ui) => ui.feed.remark(
                Line::of(GOOD, "✓ "),
                anstyle::Style::new(),
                text.as_ref(),
                ui.width(),
            ),
            None => self.say(text.as_ref().lines().map(Line::plain)),
        }
    }

    pub fn hint(&mut self, text: impl AsRef<str>) {
        self.say([Line::of(DIM, text)]);
    }

    pub fn error(&mut self, failure: Failure) {
        match self.ui() {
            Some(ui) => ui.feed.error(&failure.to_string(), ui.width()),
            None => _ = failure.report(),
        }
    }

    /// Shows two columns.
    pub fn list(&mut self, rows: &[Choice]) {
        let width = self.ui().map_or(usize::MAX, |ui| ui.width());
        let widest = rows.iter().map(|row| Line::plain(&row.value).width()).max();
        let column = widest.unwrap_or(0).min(width / 2) + 2;
        let lines = rows.iter().flat_map(|row| {
            let name = Line::of(ACCENT, &row.value);
            let gap = Line::blank(column.saturating_sub(name.width()).max(2));
            Line::plain(&row.about).behind(&name.then(&gap), width.saturating_sub(2))
        });
        self.say(lines);
    }

    /// Lets the user choose the argument of `command`, which ends in a space.
    pub fn offer(&mut self, command: &str, choices: Vec<Choice>) {
        match self.ui() {
            Some(ui) => ui.offer(command, choices),
            None => self.list(&choices),
        }
    }

    /// Shows text that is too long for the scrollback.
    pub fn page(&mut self, lines: Vec<Line>) {
        match self.ui() {
            Some(ui) => ui.page(Box::new(move |width| {
                lines.iter().flat_map(|line| line.wrap(width)).collect()
            })),
            None => self.say(lines),
        }
    }

    /// Shows or ends the spinner, during which Esc stops the work.
    pub fn set_busy(&mut self, is_busy: bool) {
        if let Some(ui) = self.ui() {
            ui.busy_since = is_busy.then(Instant::now);
        }
    }

    /// Keeps the screen alive until the user wants to stop. Safe in `select!`.
    pub async fn stopped(&mut self) {
        match self {
            Self::Screen(ui) => while let Wish::Send = ui.wish().await {},
            Self::Plain(..) | Self::Printed(_) => interrupted().await,
        }
    }
}

fn print(feed: &mut Feed) {
    feed.done.drain(..).for_each(|line| out!("{line}"));
}
