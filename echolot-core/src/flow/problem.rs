//! What validation finds, and where.

use std::fmt;

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::Flow;

/// Something wrong with a flow.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// An error keeps the flow from running; anything else is a warning.
    pub is_error: bool,
    /// The flow's file, relative to the workspace.
    pub file: String,
    /// The line of the block, wire or input, where the flow was read from a file.
    pub line: Option<usize>,
    /// The block, wire or input, what is wrong with it, and how to mend it.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

/// A part of a flow, by its index.
#[derive(Debug, Clone, Copy)]
pub(super) enum Place {
    Flow,
    Input(usize),
    Block(usize),
    Wire(usize),
}

#[derive(Default)]
pub(super) struct Findings(Vec<(bool, Place, String)>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spans {
    inputs: Vec<Spanned<IgnoredAny>>,
    blocks: Vec<Spanned<IgnoredAny>>,
    wires: Vec<Spanned<IgnoredAny>>,
}

impl Findings {
    pub fn error(&mut self, place: Place, problem: impl Into<String>) {
        self.0.push((true, place, problem.into()));
    }

    pub fn warn(&mut self, place: Place, problem: impl Into<String>) {
        self.0.push((false, place, problem.into()));
    }

    /// The problems, errors first, with their lines in `text`, the content of the flow's file.
    pub fn locate(mut self, flow: &Flow, text: &str) -> Vec<Problem> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let spans: Spans = toml::from_str(text).unwrap_or_default();
        let breaks: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        self.0.sort_by_key(|(is_error, ..)| !is_error);
        let problem = |(is_error, place, problem)| {
            let (span, part) = match place {
                Place::Flow => (None, String::new()),
                Place::Input(at) => (
                    spans.inputs.get(at),
                    format!("input `{}`: ", flow.inputs[at].name),
                ),
                Place::Block(at) => (
                    spans.blocks.get(at),
                    format!("block `{}`: ", flow.blocks[at].id),
                ),
                Place::Wire(at) => (
                    spans.wires.get(at),
                    format!("wire {} → {}: ", flow.wires[at].from, flow.wires[at].to),
                ),
            };
            Problem {
                is_error,
                file: super::store::file_of(&flow.slug),
                line: span.map(|span| breaks.partition_point(|&at| at < span.span().start) + 1),
                message: format!("{part}{problem}"),
            }
        };
        self.0.into_iter().map(problem).collect()
    }
}
