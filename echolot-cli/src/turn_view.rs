//! A turn for scripts and plain terminals: the answer on stdout, the rest on stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use echolot_agent::{CallStatus, Ending, Event, Spend, Turn, answer_in};
use serde_json::json;

use crate::ask::terminated;
use crate::exchange_view::mark;
use crate::output::{DIM, WARN, copy, paint, visible, written};
use echolot_core::body::clip;

/// The most characters of a call's arguments or result on its line.
const LINE: usize = 160;

const RESTARTED: &str = "That reply broke off, and starts over.";

/// How a turn is shown.
#[derive(clap::Args, Clone, Copy)]
pub struct ViewArgs {
    /// Print one JSON object at the end: the answer, the ending, the tokens and every event
    #[arg(long)]
    pub json: bool,
    /// Print each event as a line of JSON as it happens
    #[arg(long, conflicts_with = "json")]
    pub events: bool,
    /// Show each call on stderr; twice, with its whole result
    #[arg(short, long, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

impl ViewArgs {
    /// Shows a turn until it ends. Ctrl-C stops it.
    pub async fn show(self, mut turn: Turn<'_>) -> Ending {
        let mut view = View::new(self);
        let interrupt = terminated();
        tokio::pin!(interrupt);
        let mut is_stopped = false;
        loop {
            let event = tokio::select! {
                biased;
                () = &mut interrupt, if !is_stopped => {
                    is_stopped = true;
                    turn.stop();
                    continue;
                }
                event = turn.next() => event,
            };
            let Some(event) = event else {
                return Ending::Cancelled;
            };
            view.show(&event);
            if let Event::Ended { ending } = event {
                return ending;
            }
        }
    }

    /// Prints what `--json` asks for. `events` are those of the turn.
    pub fn summarize(self, conversation: &str, events: &[Event], ending: &Ending) {
        let spend = events.iter().rev().find_map(|event| match event {
            Event::Usage { turn, .. } => Some(*turn),
            _ => None,
        });
        if self.json {
            let answer = Some(answer_in(events)).filter(|answer| !answer.is_empty());
            let tokens = spend.unwrap_or_default();
            let summary = json!({"echolot": 1, "conversation": conversation, "answer": answer, "ending": ending, "tokens": tokens, "events": events});
            print_exact(summary);
        } else if let Some(spend) = spend.filter(|_| self.verbose > 0) {
            note!("{}", paint(DIM, spend_line(&spend)));
        }
    }
}

/// Prints events as they come.
pub struct View {
    args: ViewArgs,
    /// Whether the answer on stdout has yet to end its line.
    is_in_line: bool,
}

impl View {
    pub fn new(args: ViewArgs) -> Self {
        Self {
            args,
            is_in_line: false,
        }
    }

    pub fn show(&mut self, event: &Event) {
        let ViewArgs {
            json,
            events,
            verbose,
        } = self.args;
        if events {
            print_exact(json!(event));
        }
        if let Event::Text { text } = event {
            if !(json || events) {
                self.write(&visible(text));
            }
            return;
        }
        // An answer may go on in mid-word after a warning, which only a terminal shows in between.
        let ends_line = match event {
            Event::Reasoning { .. } | Event::Usage { .. } => false,
            Event::Retrying { .. } | Event::Notice { .. } | Event::Compacted { .. } => {
                io::stdout().is_terminal()
            }
            _ => true,
        };
        if self.is_in_line && ends_line {
            self.write("\n");
        }
        match event {
            // Whoever reads only stdout has the text that is taken back, and has to be told there.
            Event::Restarted if !(json || events) => self.write(&format!("[{RESTARTED}]\n")),
            Event::CallStarted(call) if verbose > 0 => {
                note!(
                    "{}",
                    paint(
                        DIM,
                        format_args!("→ {} {}", brief(&call.tool), brief(&call.input))
                    )
                );
            }
            Event::CallFinished(result) => {
                let (sign, tool) = (mark(result.status.is_done()), brief(&result.tool));
                let was_refused = !matches!(
                    result.status,
                    CallStatus::Done | CallStatus::Failed | CallStatus::Cancelled
                );
                if was_refused || verbose > 1 {
                    note!("{sign} {tool}: {}", visible(&result.output));
                } else if verbose > 0 {
                    note!(
                        "{sign} {tool}: {}",
                        brief(result.output.lines().next().unwrap_or_default())
                    );
                }
            }
            event => warning_of(event).into_iter().for_each(|text| warn(&text)),
        }
    }

    fn write(&mut self, text: &str) {
        self.is_in_line = !text.ends_with('\n');
        let mut stdout = io::stdout().lock();
        written(
            stdout
                .write_all(text.as_bytes())
                .and_then(|()| stdout.flush()),
        );
    }
}

/// Prints a line that programs read: unchanged into a pipe, and harmless on a terminal.
pub fn print_exact(line: impl Display) {
    if let Err(error) = copy(format!("{line}\n").as_bytes()) {
        warn(&format!("the output could not be written: {error}"));
    }
}

/// Such as `1200 tokens in (1000 cached), 80 out, about $0.0021`.
pub fn spend_line(spend: &Spend) -> String {
    let about = if spend.estimated { "about " } else { "" };
    let cached = (spend.cached_tokens > 0).then(|| format!(" ({} cached)", spend.cached_tokens));
    let cost = spend.cost_usd.map(|cost| format!(", about ${cost:.4}"));
    let (cached, cost) = (cached.unwrap_or_default(), cost.unwrap_or_default());
    format!(
        "{about}{} tokens in{cached}, {} out{cost}",
        spend.input_tokens, spend.output_tokens
    )
}

/// What to tell the user of an event that is a warning.
pub fn warning_of(event: &Event) -> Option<String> {
    match event {
        Event::Retrying { reason, wait_ms } => {
            let seconds = *wait_ms as f64 / 1000.0;
            Some(format!("{reason}; asking again in {seconds:.1} s"))
        }
        Event::Compacted { before, after } => Some(format!(
            "Shortened the conversation from about {before} to {after} tokens to fit the model."
        )),
        Event::Restarted => Some(RESTARTED.into()),
        Event::Notice { text } => Some(text.clone()),
        _ => None,
    }
}

fn warn(text: &str) {
    note!("{} {}", paint(WARN, '!'), visible(text));
}

fn brief(text: &str) -> String {
    visible(&clip(text, LINE)).replace('\n', " ")
}
