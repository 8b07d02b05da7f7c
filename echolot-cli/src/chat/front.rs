//! Where a chat takes place: on a terminal, or in lines of standard input and output.

use std::io::{self, IsTerminal};
use std::time::Instant;

use echolot_agent::{Agent, Conversation, Ending, Event, Turn};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::sync::mpsc::UnboundedReceiver;

use super::slash::Choice;
use super::ui::{Asked, Ui, Wish};
use super::view::{ACCENT, Line, Status};
use crate::ask::interrupted;
use crate::failure::Failure;
use crate::output::{DIM, GOOD};
use crate::prompt::is_interactive;
use crate::turn_view::{View, ViewArgs};

pub enum Front {
    Screen(Box<Ui>),
    /// Answers go to stdout as Markdown and the rest to stderr, as with `echolot agent -v`.
    Plain(Box<Lines<BufReader<Stdin>>>, View),
}

/// Whether the chat can have the terminal.
pub fn has_screen() -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb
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
            Self::Plain(lines, _) => {
                if is_interactive() {
                    io::Write::write_all(&mut io::stderr(), b"> ")?;
                }
                let line = tokio::select! {
                    line = lines.next_line() => line?,
                    () = interrupted() => None,
                };
                Ok(line.map(|line| line.trim_start_matches('\u{feff}').to_owned()))
            }
        }
    }

    /// Shows a turn until it ends. `watch` sees each event first, and may add one before it.
    pub async fn follow(
        &mut self,
        mut turn: Turn<'_>,
        mut watch: impl FnMut(&Event, &mut Turn<'_>) -> Option<Event>,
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
            let Some(event) = event else { break };
            watch(&event, &mut turn).inspect(|added| self.show(added));
            self.show(&event);
            if let Event::Ended { ending: why } = event {
                ending = why;
            }
        }
        self.set_busy(false);
        ending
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
            (Self::Plain(_, view), _) => view.show(event),
        }
    }

    /// Shows what a command has to say. A line is wrapped to its own indent.
    pub fn say(&mut self, lines: impl IntoIterator<Item = Line>) {
        let Some(ui) = self.ui() else {
            return lines.into_iter().for_each(|line| out!("{line}"));
        };
        let width = ui.width();
        let wrapped = |line: Line| {
            let indent = line.text().len() - line.text().trim_start().len();
            let text = line.slice(indent..line.text().len());
            text.behind(&Line::blank(2 + indent), width)
        };
        ui.feed.block(lines.into_iter().flat_map(wrapped));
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

    fn set_busy(&mut self, is_busy: bool) {
        if let Some(ui) = self.ui() {
            ui.busy_since = is_busy.then(Instant::now);
        }
    }

    async fn stopped(&mut self) {
        match self {
            Self::Screen(ui) => while let Wish::Send = ui.wish().await {},
            Self::Plain(..) => interrupted().await,
        }
    }
}
