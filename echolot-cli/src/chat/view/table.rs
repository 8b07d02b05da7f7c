//! Markdown tables, fitted to the terminal.

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};

use super::Line;
use super::markdown::Inline;
use crate::output::DIM;

const GAP: usize = 2;
/// Where wrapped columns would be narrower, each row becomes a list of its cells.
const NARROWEST: usize = 10;

/// `None` if these lines are no table.
pub fn render(lines: &[String], width: usize) -> Option<Vec<Line>> {
    let source: Vec<_> = lines.iter().map(|line| line.trim()).collect();
    let source = source.join("\n");
    let mut events = Parser::new_ext(&source, Options::ENABLE_TABLES);
    let Event::Start(Tag::Table(alignments)) = events.next()? else {
        return None;
    };
    let (mut cells, mut inline) = (Vec::new(), Inline::default());
    for event in events {
        match event {
            Event::End(TagEnd::TableCell) => cells.push(std::mem::take(&mut inline.line)),
            event => inline.take(event),
        }
    }
    let rows: Vec<_> = cells.chunks(alignments.len()).collect();
    if rows.len() + 1 != lines.len() {
        return None;
    }
    Some(match fit(&rows, width) {
        Some(widths) => grid(&rows, &widths, &alignments),
        None => records(&rows, width),
    })
}

/// The columns' widths, with the widest ones cut until all fit.
fn fit(rows: &[&[Line]], width: usize) -> Option<Vec<usize>> {
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max();
    let widths: Vec<_> = (0..rows[0].len()).filter_map(widest).collect();
    let room = (width + GAP).checked_sub(GAP * widths.len())?;
    let cut = |most: usize| widths.iter().map(move |width| most.min(*width));
    let most = (NARROWEST..=room).rfind(|most| cut(*most).sum::<usize>() <= room)?;
    Some(cut(most).collect())
}

fn grid(rows: &[&[Line]], widths: &[usize], alignments: &[Alignment]) -> Vec<Line> {
    let mut lines = Vec::new();
    for (number, row) in rows.iter().enumerate() {
        let cells = row.iter().zip(widths);
        let cells: Vec<_> = cells.map(|(cell, width)| cell.wrap(*width)).collect();
        for level in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let (mut line, mut start) = (Line::default(), 0);
            for ((cell, width), alignment) in cells.iter().zip(widths).zip(alignments) {
                if let Some(part) = cell.get(level) {
                    let spare = width.saturating_sub(part.width());
                    let column = match alignment {
                        Alignment::Right => start + spare,
                        Alignment::Center => start + spare / 2,
                        Alignment::Left | Alignment::None => start,
                    };
                    let padding = Line::blank(column.saturating_sub(line.width()));
                    line = line.then(&padding).then(part);
                }
                start += width + GAP;
            }
            lines.push(line);
        }
        if number == 0 {
            let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
            lines.push(Line::of(DIM, rules.join(&" ".repeat(GAP))));
        }
    }
    lines
}

fn records(rows: &[&[Line]], width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    for row in &rows[1..] {
        lines.extend((!lines.is_empty()).then(Line::default));
        for (name, cell) in rows[0].iter().zip(*row) {
            let field = name.clone().and(DIM, ": ").then(cell);
            lines.extend(field.wrap(width));
        }
    }
    lines
}
