//! Works out which bytes of a document one change replaces, in the style around it.

use std::ops::Range;

use super::emit::{self, Spacing};
use super::tree::{Format, Kind, Node, Tree, Written};
use super::yaml::next_token;

/// Replacements in rising order, with `\n` for line breaks.
pub(super) type Splices = Vec<(Range<usize>, String)>;

pub(super) struct Splicer<'a> {
    text: &'a str,
    format: Format,
    /// One step of indentation, as the document writes it.
    step: &'a str,
    /// Writes YAML on one line, which no neighbouring line can be mistaken for a part of.
    inline: bool,
}

impl<'a> Splicer<'a> {
    pub fn new(tree: &'a Tree, inline: bool) -> Self {
        let mut splicer = Self {
            text: tree.text(),
            format: tree.format(),
            step: "  ",
            inline,
        };
        let root = tree.root();
        let nested = match splicer.format {
            Format::Json => Some(root),
            Format::Yaml => root
                .entries()
                .map(|(_, value)| value)
                .find(|value| value.is_map() && value.slot().block),
        };
        if let Some((key, _)) = nested.and_then(|map| map.pairs().next()) {
            let margin = splicer.margin(key.start());
            if !margin.is_empty() || splicer.format == Format::Json {
                splicer.step = margin;
            }
        }
        splicer
    }

    pub fn finish(&self, splices: Splices) -> String {
        let crlf = self
            .text
            .find('\n')
            .is_some_and(|at| self.text[..at].ends_with('\r'));
        let (mut out, mut copied) = (String::with_capacity(self.text.len() + 256), 0);
        for (range, text) in splices {
            out.push_str(&self.text[copied..range.start.max(copied)]);
            out.push_str(&if crlf {
                text.replace('\n', "\r\n")
            } else {
                text
            });
            copied = range.end.max(copied);
        }
        out + &self.text[copied..]
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |newline| newline + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        self.text[at..]
            .find(['\r', '\n'])
            .map_or(self.text.len(), |length| at + length)
    }

    /// The indentation of the line that holds `at`.
    fn margin(&self, at: usize) -> &'a str {
        let line = &self.text[self.line_start(at)..at];
        &line[..line.len() - line.trim_start().len()]
    }

    fn column(&self, at: usize) -> usize {
        at - self.line_start(at)
    }

    fn begins_line(&self, at: usize) -> bool {
        self.margin(at).len() == self.column(at)
    }

    /// The comment between `at` and the end of its line, with the space before it.
    fn comment(&self, at: usize) -> &'a str {
        let rest = &self.text[at..self.line_end(at)];
        if rest.trim_start().starts_with('#') {
            rest
        } else {
            ""
        }
    }

    fn start_of(parent: Node<'_>, entry: Written<'_>) -> usize {
        match entry.key {
            Some(key) => key.start(),
            None if parent.slot().block => (entry.value.slot().lead as usize).saturating_sub(1),
            None => entry.value.start(),
        }
    }

    /// How JSON written at `at`, inside `parent`, is spaced.
    fn spacing(&self, parent: Node<'_>, at: usize) -> Spacing<'a> {
        match parent.written().first() {
            Some(&first) if self.begins_line(Self::start_of(parent, first)) => {
                Spacing::Lines(self.margin(at), self.step)
            }
            _ if self.step.is_empty() => Spacing::Compact,
            _ => Spacing::Inline,
        }
    }

    fn flow_value(&self, value: Node<'_>, spacing: Spacing<'_>) -> String {
        match self.format {
            Format::Json => emit::json(value, spacing),
            Format::Yaml => emit::yaml_inline(value, true),
        }
    }

    /// What follows the `:` or `-` of an entry that begins in `column` of a block collection.
    fn block_value(&self, parent: Node<'_>, column: usize, value: Node<'_>) -> String {
        match parent.kind() {
            _ if self.inline => format!(" {}", emit::yaml_inline(value, false)),
            Kind::Map => emit::yaml_value(value, column + self.step.len(), self.step.len()),
            _ => emit::yaml_item(value, column + 2, self.step.len()),
        }
    }

    /// Writes `value` in the place of the whole document.
    pub fn replace_root(&self, root: Node<'_>, value: Node<'_>) -> Splices {
        let text = match self.format {
            Format::Json => value.to_pretty_json(),
            Format::Yaml => value.to_yaml().trim_end_matches('\n').to_owned(),
        };
        match root.start() == root.end() {
            true if self.text.is_empty() || self.text.ends_with('\n') => {
                vec![(self.text.len()..self.text.len(), text + "\n")]
            }
            true => vec![(self.text.len()..self.text.len(), format!("\n{text}\n"))],
            false => vec![(root.start()..root.end(), text)],
        }
    }

    pub fn replace(&self, parent: Node<'_>, entry: Written<'_>, value: Node<'_>) -> Splices {
        let old = entry.value;
        let (lead, span) = (old.slot().lead as usize, old.start()..old.end());
        if !parent.slot().block {
            let text = self.flow_value(value, self.spacing(parent, span.start));
            return vec![(
                span.clone(),
                if span.is_empty() {
                    format!(" {text}")
                } else {
                    text
                },
            )];
        }
        let text = self.block_value(parent, self.column(Self::start_of(parent, entry)), value);
        if !text.contains('\n') && !old.slot().block && !span.is_empty() {
            return vec![(span, text[1..].to_owned())];
        }
        // An anchor stays with the value, and the comment of the entry's first line stays on that line.
        let head = &self.text[lead..self.line_end(lead)];
        let anchor = head
            .split_whitespace()
            .next()
            .filter(|word| word.starts_with('&') && entry.key.is_some());
        let comment = match old.slot().block {
            true if old.kind() == Kind::String
                || !head.is_empty() && lead + head.len() <= old.start() =>
            {
                head.find(" #")
                    .map_or("", |at| &head[head[..at].trim_end().len()..])
            }
            true => "",
            false => self.comment(span.end),
        };
        let (first, rest) = text.split_at(text.find('\n').unwrap_or(text.len()));
        let anchor = anchor
            .map(|anchor| format!(" {anchor}"))
            .unwrap_or_default();
        vec![(
            lead..self.line_end(span.end),
            format!("{anchor}{first}{comment}{rest}"),
        )]
    }

    /// Adds entries, or items where there is no key, after the last one of `parent`.
    pub fn append(
        &self,
        parent: Node<'_>,
        last: Written<'_>,
        entries: &[(Option<&str>, Node<'_>)],
    ) -> Splices {
        let (start, end) = (Self::start_of(parent, last), last.value.end());
        if parent.slot().block {
            let column = self.column(start);
            let lines = entries.iter().map(|&(key, value)| {
                let head =
                    key.map_or_else(|| "-".to_owned(), |key| emit::yaml_string(key, false) + ":");
                let value = self.block_value(parent, column, value);
                format!("\n{:column$}{head}{value}", "")
            });
            let at = self.line_end(end);
            return vec![(at..at, lines.collect())];
        }
        let spacing = self.spacing(parent, start);
        let entries = Vec::from_iter(entries.iter().map(|&(key, value)| {
            let head = key.map_or_else(String::new, |key| match self.format {
                Format::Json => emit::json_key(key, spacing),
                Format::Yaml => emit::yaml_string(key, true) + ": ",
            });
            head + &self.flow_value(value, spacing)
        }));
        match spacing {
            Spacing::Compact => vec![(end..end, format!(",{}", entries.join(",")))],
            Spacing::Inline => vec![(end..end, format!(", {}", entries.join(", ")))],
            Spacing::Lines(margin, _) => {
                let entry = entries.join(&format!(",\n{margin}"));
                let comma = self
                    .comma_after(end)
                    .filter(|&comma| comma <= self.line_end(end));
                let after = comma.map_or(end, |comma| comma + 1);
                let at = after + self.comment(after).len();
                match comma {
                    Some(_) => vec![(at..at, format!("\n{margin}{entry},"))],
                    None => vec![
                        (end..end, ",".to_owned()),
                        (at..at, format!("\n{margin}{entry}")),
                    ],
                }
            }
        }
    }

    fn comma_after(&self, end: usize) -> Option<usize> {
        Some(next_token(self.text, end)).filter(|&at| self.text[at..].starts_with(','))
    }

    /// Takes one of several entries out of `parent`.
    pub fn remove(&self, parent: Node<'_>, entries: &[Written<'_>], position: usize) -> Splices {
        let (start, end) = (
            Self::start_of(parent, entries[position]),
            entries[position].value.end(),
        );
        let next = entries
            .get(position + 1)
            .map(|&next| Self::start_of(parent, next));
        let previous = position
            .checked_sub(1)
            .map(|previous| entries[previous].value.end());
        let line_end = self.line_end(end);
        let cut = |range: Range<usize>| (range, String::new());
        let lines = || match self.text[line_end..].find('\n') {
            Some(newline) => self.line_start(start)..line_end + newline + 1,
            None => {
                self.line_end(self.line_start(self.line_start(start).saturating_sub(1)))..line_end
            }
        };
        if parent.slot().block {
            return vec![match next {
                _ if self.begins_line(start) => cut(lines()),
                Some(next) if self.text[line_end..next].trim().is_empty() => cut(start..next),
                _ => cut(self.text[..start].trim_end().len()..line_end),
            }];
        }
        let comma = self.comma_after(end);
        let after = comma.map_or(end, |comma| comma + 1);
        let alone = self.begins_line(start)
            && after <= line_end
            && next_token(self.text, after) >= line_end;
        match (alone, next, previous) {
            (true, None, Some(previous)) if comma.is_none() => self
                .comma_after(previous)
                .map(|comma| cut(comma..comma + 1))
                .into_iter()
                .chain([cut(lines())])
                .collect(),
            (true, ..) => vec![cut(lines())],
            (false, Some(next), _) => vec![cut(start..next)],
            (false, None, previous) => vec![cut(previous.unwrap_or(start)..end)],
        }
    }
}
