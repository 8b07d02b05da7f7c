//! Completion of slash commands, their arguments and `@` names.

use echolot_agent::Agent;

use super::editor::Editor;
use crate::chat::slash::{self, Choice};
use crate::chat::view::{ACCENT, Line, PLAIN};
use crate::output::DIM;

const ROWS: usize = 8;

#[derive(Default)]
pub struct Menu {
    /// What is completed (`/`, `@`, or a command and a space) and all its choices.
    source: (String, Vec<Choice>),
    /// Whether a command put the choices up, so that Enter takes one.
    is_offer: bool,
    fitting: Vec<Choice>,
    /// Where the completed text starts.
    start: usize,
    selected: Option<usize>,
}

impl Menu {
    pub fn offering(command: &str, choices: Vec<Choice>) -> Self {
        Self {
            source: (command.to_owned(), choices),
            is_offer: true,
            ..Self::default()
        }
    }

    pub fn is_open(&self) -> bool {
        !self.fitting.is_empty()
    }

    /// Whether a command put choices up, and what was typed since fits none of them.
    pub fn finds_nothing(&self) -> bool {
        self.is_offer && !self.is_open() && !self.source.1.is_empty()
    }

    /// Follows the text before the cursor.
    pub fn follow(&mut self, typed: &str, agent: &Agent) {
        let word = typed.trim_end_matches(|c: char| !c.is_whitespace()).len();
        let (source, start) = match typed.find(' ') {
            None if typed.starts_with('/') => ("/", 0),
            Some(space) if typed.starts_with('/') => (&typed[..=space], space + 1),
            _ if typed[word..].starts_with('@') => ("@", word + 1),
            _ => return *self = Self::default(),
        };
        if self.source.0 != source {
            self.source = (source.to_owned(), slash::choices(source, agent));
            self.is_offer = false;
        }
        let wanted = typed[start..].to_lowercase();
        let words = Vec::from_iter(wanted.split_whitespace());
        // A flag or a field is an argument, which Enter must not replace with a choice.
        let is_argument = |word: &&str| word.starts_with('-') || word.contains(['=', ':']);
        let is_search = source != "/" && !words.iter().any(is_argument);
        let rank = |choice: &Choice| {
            let (value, about) = (choice.value.to_lowercase(), choice.about.to_lowercase());
            let is_found = |word: &&str| value.contains(word) || about.contains(word);
            let fits = [
                value == wanted,
                value.starts_with(&wanted),
                value.contains(&wanted) || (source != "/" && about.contains(&wanted)),
                is_search && words.iter().all(is_found),
            ];
            fits.iter().position(|fits| *fits)
        };
        let ranked = self.source.1.iter().filter_map(|it| Some((rank(it)?, it)));
        let mut ranked: Vec<_> = ranked.collect();
        // Of the many requests that hold some words, those with least besides fit best.
        let is_by_length = source == "/send " && !words.is_empty();
        ranked.sort_by_key(|(rank, it)| (*rank, is_by_length.then_some(it.about.len())));
        self.fitting = ranked.into_iter().map(|(_, it)| it.clone()).collect();
        // An argument may be free text, which Enter must not replace.
        // Nor may an Enter too many send whatever request comes first.
        let is_offer = self.is_offer && !(source == "/send " && words.is_empty());
        let selects = self.is_open() && (is_offer || source.len() == 1);
        (self.start, self.selected) = (start, selects.then_some(0));
    }

    pub fn step(&mut self, is_down: bool) {
        let count = self.fitting.len();
        self.selected = Some(if is_down {
            self.selected.map_or(0, |at| (at + 1) % count)
        } else {
            (self.selected.unwrap_or(0) + count - 1) % count
        });
    }

    /// Completes the text, as Tab does.
    pub fn complete(&self, editor: &mut Editor) {
        let value = &self.fitting[self.selected.unwrap_or(0)].value;
        editor.complete(self.start, value);
        editor.insert(if self.source.0.len() == 1 { " " } else { "" });
    }

    /// Takes the selected choice, as Enter does, and says whether the text is then whole.
    pub fn accept(&self, editor: &mut Editor) -> bool {
        let Some(choice) = self.selected.map(|at| &self.fitting[at]) else {
            return true;
        };
        let was_whole = editor.before_cursor()[self.start..] == choice.value;
        if !was_whole {
            self.complete(editor);
        }
        was_whole || (self.source.0 != "@" && !choice.value.ends_with(' '))
    }

    pub fn lines(&self, width: usize) -> Vec<Line> {
        let first = (self.selected.unwrap_or(0) + 1).saturating_sub(ROWS);
        let shown = self.fitting.iter().enumerate().skip(first).take(ROWS);
        let widths = shown.clone().map(|(_, it)| Line::plain(&it.value).width());
        let column = widths.max().unwrap_or(0).min(width / 2) + 4;
        let row = |(at, choice): (usize, &Choice)| {
            let (sign, style, about) = if Some(at) == self.selected {
                ("▸ ", ACCENT.bold(), PLAIN)
            } else {
                ("  ", PLAIN, DIM)
            };
            let line = Line::of(style, sign)
                .and(style, &choice.value)
                .clip(column - 2);
            let gap = Line::blank(column.saturating_sub(line.width()));
            line.then(&gap).and(about, &choice.about).clip(width)
        };
        let more = self.fitting.len().saturating_sub(first + ROWS);
        let more = (more > 0).then(|| Line::of(DIM, format!("  … {more} more")));
        shown.map(row).chain(more).collect()
    }
}
