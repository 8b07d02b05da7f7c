//! Writing the blocks of a `.bru` file.

use crate::workspace::Pair;

const QUOTES: &str = "'''";

#[derive(Default)]
pub(super) struct BruFile {
    pub text: String,
    /// Whether something had to change to fit the syntax.
    pub is_inexact: bool,
}

impl BruFile {
    /// A block of text, unless that is empty.
    pub fn text(&mut self, name: &str, text: &str) {
        if !text.is_empty() {
            let lines: String = text
                .split('\n')
                .map(|line| format!("  {}\n", line.trim_end_matches('\r')))
                .collect();
            let gap = if self.text.is_empty() { "" } else { "\n" };
            self.text += &format!("{gap}{name} {{\n{lines}}}\n");
        }
    }

    /// A block of `key: value` lines, unless there are none.
    pub fn pairs(&mut self, name: &str, pairs: &[Pair]) {
        let lines: Vec<_> = pairs
            .iter()
            .map(|it| self.line(it, name != "assert"))
            .collect();
        self.text(name, &lines.join("\n"));
    }

    pub fn line(&mut self, pair: &Pair, quotes_key: bool) -> String {
        let key = pair.name.replace(['\r', '\n'], " ");
        let needs_quotes =
            key.contains([' ', '\t', ':', '"', '{', '}']) || key.starts_with(['~', '@']);
        let key = if quotes_key && needs_quotes {
            format!("\"{}\"", key.replace('"', "\\\""))
        } else {
            key
        };
        self.is_inexact |= pair.value.contains('\r') || pair.value.trim() != pair.value;
        let value = if pair.value.contains('\n') || pair.value.starts_with(QUOTES) {
            self.is_inexact |= pair.value.contains(QUOTES);
            let inside = pair.value.replace(QUOTES, "' ' '").replace('\n', "\n  ");
            format!("{QUOTES}\n  {inside}\n{QUOTES}")
        } else {
            pair.value.clone()
        };
        format!("{}{key}: {value}", if pair.enabled { "" } else { "~" })
    }
}
