//! What validation finds, and where.

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::Flow;
use crate::check::{Diagnostic, Severity};

/// A part of a flow, by its index.
#[derive(Debug, Clone, Copy)]
pub(super) enum Place {
    Flow,
    Input(usize),
    Block(usize),
    Wire(usize),
}

#[derive(Default)]
pub(super) struct Findings(Vec<(Severity, Place, String)>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spans {
    inputs: Vec<Spanned<IgnoredAny>>,
    blocks: Vec<Spanned<IgnoredAny>>,
    wires: Vec<Spanned<IgnoredAny>>,
}

impl Findings {
    pub fn error(&mut self, place: Place, problem: impl Into<String>) {
        self.0.push((Severity::Error, place, problem.into()));
    }

    pub fn warn(&mut self, place: Place, problem: impl Into<String>) {
        self.0.push((Severity::Warning, place, problem.into()));
    }

    /// The problems, errors first, with their lines in `text`, the content of the flow's file.
    pub fn locate(mut self, flow: &Flow, text: &str) -> Vec<Diagnostic> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let spans: Spans = toml::from_str(text).unwrap_or_default();
        let breaks: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        self.0.sort_by_key(|(severity, ..)| *severity);
        let problem = |(severity, place, problem)| {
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
            Diagnostic {
                line: span.map(|span| breaks.partition_point(|&at| at < span.span().start) + 1),
                ..Diagnostic::of(
                    severity,
                    super::store::file_of(&flow.slug),
                    format!("{part}{problem}"),
                )
            }
        };
        self.0.into_iter().map(problem).collect()
    }
}
