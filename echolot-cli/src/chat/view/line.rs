//! A line of styled text. All that the chat shows is one, and none can hold a control character.

use std::fmt::{self, Display};
use std::ops::Range;

use anstyle::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::PLAIN;
use crate::output::{DIM, paint, visible};

/// `Display` gives it with its styles.
#[derive(Clone, Default)]
pub struct Line {
    text: String,
    /// Where each span ends.
    spans: Vec<(usize, Style)>,
}

impl Line {
    pub fn of(style: Style, text: impl AsRef<str>) -> Self {
        Self::default().and(style, text)
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::of(PLAIN, text)
    }

    /// The lines of a text that was [painted](paint) for the command line.
    pub fn painted(text: &str) -> Vec<Self> {
        let mut styles = anstream::adapter::WinconBytes::new();
        let line = |line: &str| {
            let pieces = styles.extract_next(line.as_bytes());
            pieces.fold(Self::default(), |line, (style, text)| line.and(style, text))
        };
        text.lines().map(line).collect()
    }

    pub fn blank(width: usize) -> Self {
        Self::plain(" ".repeat(width))
    }

    pub fn push(&mut self, style: Style, text: &str) {
        self.add(
            style,
            &visible(text).replace('\t', "    ").replace('\n', " "),
        );
    }

    pub fn and(mut self, style: Style, text: impl AsRef<str>) -> Self {
        self.push(style, text.as_ref());
        self
    }

    pub fn then(mut self, other: &Self) -> Self {
        for (style, text) in other.pieces(0..other.text.len()) {
            self.add(style, text);
        }
        self
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// In columns.
    pub fn width(&self) -> usize {
        self.text.width()
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let mut slice = Self::default();
        for (style, text) in self.pieces(range) {
            slice.add(style, text);
        }
        slice
    }

    /// Its start, with an ellipsis if the rest does not fit.
    pub fn clip(&self, width: usize) -> Self {
        let (mut used, mut end) = (0, 0);
        for (at, grapheme) in self.text.grapheme_indices(true) {
            if used < width {
                end = at;
            }
            used += grapheme.width();
            if used > width {
                return self.slice(0..end).and(DIM, "…");
            }
        }
        self.clone()
    }

    pub fn wrap(&self, width: usize) -> Vec<Self> {
        let trimmed = |row: Range<usize>| {
            let length = self.text[row.clone()].trim_end_matches(' ').len();
            self.slice(row.start..row.start + length)
        };
        rows(&self.text, width).into_iter().map(trimmed).collect()
    }

    /// Wraps it behind `first`, with the further rows indented as far.
    pub fn behind(&self, first: &Self, width: usize) -> Vec<Self> {
        self.hang(first, &Self::blank(first.width()), width)
    }

    /// Wraps it, with `first` before the first row and `rest` before the others.
    pub fn hang(&self, first: &Self, rest: &Self, width: usize) -> Vec<Self> {
        let rows = self.wrap(width.saturating_sub(first.width()));
        let prefixes = [first].into_iter().chain(std::iter::repeat(rest));
        (prefixes.zip(rows))
            .map(|(prefix, row)| prefix.clone().then(&row))
            .collect()
    }

    fn add(&mut self, style: Style, text: &str) {
        self.text += text;
        self.spans.pop_if(|(_, last)| *last == style);
        self.spans.push((self.text.len(), style));
    }

    fn pieces(&self, range: Range<usize>) -> impl Iterator<Item = (Style, &str)> {
        let first = self.spans.partition_point(|(end, _)| *end <= range.start);
        let mut start = range.start;
        self.spans[first..].iter().map_while(move |&(end, style)| {
            let (from, to) = (start, end.min(range.end));
            start = to;
            (from < range.end).then(|| (style, &self.text[from..to]))
        })
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces(0..self.text.len())
            .try_for_each(|(style, text)| paint(style, text).fmt(f))
    }
}

/// The rows that `text` takes at this width, broken after a space or between the items of compact
/// JSON where it can be. The space at a break may hang over the edge.
pub fn rows(text: &str, width: usize) -> Vec<Range<usize>> {
    let width = width.max(2);
    let (mut rows, mut start, mut used) = (Vec::new(), 0, 0);
    // Where the current word began, and the columns before it.
    let mut word = None;
    let mut has_ink = false;
    // No character is wider than its bytes are many.
    let too_long = if text.len() > width { text } else { "" };
    for (at, grapheme) in too_long.grapheme_indices(true) {
        let (columns, is_space) = (grapheme.width(), grapheme == " ");
        while used > 0 && used + columns > width + usize::from(is_space) {
            let (end, before) = word.take().unwrap_or((at, used));
            rows.push(start..end);
            (start, used) = (end, used - before);
        }
        used += columns;
        has_ink |= !is_space;
        // A word that is too long for any row had better begin in this one.
        word = word.filter(|(_, before)| used - before <= width / 2 + 8);
        let ends_item = grapheme == "," && text[at + 1..].starts_with(['"', '{']);
        if (is_space && has_ink) || ends_item {
            word = Some((at + 1, used));
        }
    }
    rows.push(start..text.len());
    rows
}
