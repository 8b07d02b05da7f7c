//! Markdown that arrives in pieces. A line is final once it ends, and a table once it does, so the
//! work for a piece does not grow with what came before it.

use anstyle::Style;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{ACCENT, Line, MEASURE, PLAIN, json, table};
use crate::output::DIM;

/// A line that grows past this many bytes is broken there.
const MAX_LINE_LENGTH: usize = 8 << 10;
/// A table that grows past this many rows goes on as a new one.
const MAX_ROWS: usize = 200;
const MARGIN: usize = 2;

#[derive(Clone, Default)]
pub struct Markdown {
    /// The line that has not ended yet.
    open: String,
    fence: Option<Fence>,
    /// The lines of what may be a table.
    table: Vec<String>,
    /// Whether the next line follows the last one with no empty line between.
    is_joined: bool,
}

#[derive(Clone)]
struct Fence {
    mark: String,
    indent: usize,
    highlight: fn(&str) -> Line,
}

impl Markdown {
    /// Takes the next piece, and adds the lines that it makes final to `out`.
    pub fn push(&mut self, piece: &str, width: usize, out: &mut Vec<Line>) {
        for part in piece.split_inclusive('\n') {
            self.open += part;
            let end = match part.ends_with('\n') {
                true => self.open.len(),
                false if self.open.len() <= MAX_LINE_LENGTH => continue,
                false => self.open.rfind(' ').map_or(self.open.len(), |at| at + 1),
            };
            let line: String = self.open.drain(..end).collect();
            self.line(line.trim_end(), width, out);
        }
    }

    /// The lines that are not final yet, as they would be if the text ended here.
    pub fn finish(mut self, width: usize) -> Vec<Line> {
        let (mut out, open) = (Vec::new(), std::mem::take(&mut self.open));
        if !open.trim().is_empty() {
            self.line(open.trim_end(), width, &mut out);
        }
        self.end_table(width, &mut out);
        out
    }

    fn line(&mut self, line: &str, width: usize, out: &mut Vec<Line>) {
        let text = line.trim_start();
        let indent = line.len() - line.trim_start_matches(' ').len();
        if let Some(fence) = &self.fence {
            if text.starts_with(&fence.mark) && text.chars().all(|c| fence.mark.contains(c)) {
                return self.fence = None;
            }
            let bar = margin(fence.indent, width).and(DIM, "│ ");
            let code = (fence.highlight)(&line[indent.min(fence.indent)..]);
            return self.emit(code.hang(&bar, &bar, width), out);
        }
        let fence = Fence::opened_by(text, indent);
        if fence.is_none() && text.contains('|') {
            return self.table_row(line, width, out);
        }
        self.end_table(width, out);
        match fence {
            Some(_) => self.fence = fence,
            None if text.is_empty() => self.is_joined = false,
            None => self.emit(prose(line, width), out),
        }
    }

    fn table_row(&mut self, line: &str, width: usize, out: &mut Vec<Line>) {
        let is_rule = line.contains('-') && line.chars().all(|c| "|-: \t".contains(c));
        if self.table.len() == 1 && !is_rule {
            self.end_table(width, out);
        } else if self.table.len() > MAX_ROWS {
            let head = self.table[..2].to_vec();
            self.end_table(width, out);
            (self.table, self.is_joined) = (head, false);
        }
        self.table.push(line.to_owned());
    }

    fn end_table(&mut self, width: usize, out: &mut Vec<Line>) {
        let lines = std::mem::take(&mut self.table);
        match table::render(&lines, width.saturating_sub(MARGIN)) {
            Some(rows) => {
                let rows = rows.iter().map(|row| Line::blank(MARGIN).then(row));
                self.emit(rows.collect(), out);
            }
            None => (lines.iter()).for_each(|line| self.emit(prose(line, width), out)),
        }
    }

    fn emit(&mut self, lines: Vec<Line>, out: &mut Vec<Line>) {
        out.extend((!self.is_joined).then(Line::default));
        out.extend(lines);
        self.is_joined = true;
    }
}

impl Fence {
    fn opened_by(text: &str, indent: usize) -> Option<Self> {
        let sign = text.chars().next().filter(|sign| "`~".contains(*sign))?;
        let language = text.trim_start_matches(sign);
        let mark = text[..text.len() - language.len()].to_owned();
        let highlight: fn(&str) -> Line = match language.trim() {
            "json" | "jsonc" | "jsonl" | "json5" => json::highlight,
            "diff" | "patch" => json::diff_line,
            "" | "http" => json::highlight_if_json,
            _ => |line| Line::plain(line),
        };
        (mark.len() >= 3 && !language.contains('`')).then_some(Self {
            mark,
            indent,
            highlight,
        })
    }
}

fn margin(indent: usize, width: usize) -> Line {
    Line::blank(MARGIN + indent.min(width / 3))
}

/// A line of a paragraph, a heading, a list or a quotation.
fn prose(line: &str, width: usize) -> Vec<Line> {
    let (text, width) = (line.trim_start(), width.min(MEASURE));
    let mut first = margin(line.len() - text.len(), width);
    let (mut rest, mut number, mut inline) = (first.clone(), None, Inline::default());
    for event in Parser::new_ext(text, Options::ENABLE_STRIKETHROUGH) {
        let has_room = first.width() < width / 2;
        match event {
            Event::Start(Tag::List(start)) => number = start,
            Event::Start(Tag::Item) if has_room => {
                let marker = number.map_or("• ".to_owned(), |number| format!("{number}. "));
                rest = rest.then(&Line::blank(marker.chars().count()));
                first.push(DIM, &marker);
            }
            Event::Start(Tag::BlockQuote(_)) if has_room => {
                first.push(DIM, "▎ ");
                rest.push(DIM, "▎ ");
            }
            Event::Rule => inline.line.push(DIM, &"─".repeat(width / 3)),
            event => inline.take(event),
        }
    }
    // Such as the definition of a link, which a parser keeps to itself.
    if inline.line.text().is_empty() && text.starts_with('[') {
        inline.line = Line::plain(text);
    }
    inline.line.hang(&first, &rest, width)
}

/// Collects emphasis, code and links into a line.
#[derive(Default)]
pub struct Inline {
    pub line: Line,
    styles: Vec<Style>,
    /// Where each open link leads.
    links: Vec<String>,
}

impl Inline {
    pub fn take(&mut self, event: Event<'_>) {
        let style = self.styles.last().copied().unwrap_or(PLAIN);
        match event {
            Event::Start(Tag::Strong | Tag::Heading { .. } | Tag::TableHead) => {
                self.styles.push(style.bold());
            }
            Event::Start(Tag::Emphasis) => self.styles.push(style.italic()),
            Event::Start(Tag::Strikethrough) => self.styles.push(style.strikethrough()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.styles.push(style.underline());
                self.links.push(dest_url.into_string());
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                self.styles.pop();
                let address = self.links.pop().unwrap_or_default();
                if !self.line.text().ends_with(&address) {
                    self.line.push(DIM, &format!(" ({address})"));
                }
            }
            Event::End(
                TagEnd::Strong
                | TagEnd::Heading(_)
                | TagEnd::TableHead
                | TagEnd::Emphasis
                | TagEnd::Strikethrough,
            ) => _ = self.styles.pop(),
            Event::Code(code) => self.line.push(ACCENT.effects(style.get_effects()), &code),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.line.push(style, &text);
            }
            _ => {}
        }
    }
}
