//! What each key does.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::menu::Menu;
use super::pager::Pager;
use super::{Ui, Wish};
use crate::chat::view::Feed;

impl Ui {
    pub(super) fn input(&mut self, input: Event) -> Option<Wish> {
        match input {
            Event::Key(key) if key.kind != KeyEventKind::Release => return self.press(key),
            // A paste is text, and never an answer.
            Event::Paste(text) if self.pager.is_none() => {
                let asked = self.prompt.as_mut().and_then(|it| it.text.as_mut());
                asked.unwrap_or(&mut self.editor).insert(&text);
                self.follow_input();
            }
            _ => {}
        }
        None
    }

    fn press(&mut self, key: KeyEvent) -> Option<Wish> {
        let control = match key.code {
            KeyCode::Char(letter) if key.modifiers == KeyModifiers::CONTROL => Some(letter),
            _ => None,
        };
        let (is_busy, was_leaving) = (self.busy_since.is_some(), self.is_leaving);
        self.is_leaving = false;
        if let Some(pager) = &mut self.pager {
            pager.press(key.code);
            if matches!(key.code, KeyCode::Esc | KeyCode::Char('q'))
                || matches!(control, Some('c' | 'o'))
            {
                self.pager = None;
            }
            return (is_busy && control == Some('c')).then_some(Wish::Stop);
        }
        let is_asking = self.prompt.as_ref().is_some_and(|it| it.is_armed());
        match control {
            Some('c') if is_busy => return Some(Wish::Stop),
            Some('c') if was_leaving => return Some(Wish::Quit),
            Some('c') => {
                self.is_leaving = self.editor.take().is_empty();
                self.follow_input();
            }
            Some('d') if !is_busy && self.editor.text().is_empty() => return Some(Wish::Quit),
            Some('l') => self.screen.clear(),
            Some('o') if !self.transcript.is_empty() => {
                let events = self.transcript.clone();
                let source = Box::new(move |width| Feed::expanded(&events, width));
                self.pager = Some(Pager::new(source, true));
            }
            #[cfg(unix)]
            Some('z') => return self.screen.suspend().err().map(|_| Wish::Quit),
            _ if is_asking => self.press_in_question(key),
            _ if is_busy && key.code == KeyCode::Esc => return Some(Wish::Stop),
            _ => return self.press_in_input(key),
        }
        None
    }

    fn press_in_question(&mut self, key: KeyEvent) {
        let Some(prompt) = &mut self.prompt else {
            return;
        };
        if key.code == KeyCode::Char('v') && prompt.text.is_none() {
            let subject = prompt.subject.clone();
            self.page(Box::new(move |width| subject.body(width, None)));
        } else if let Some(reply) = prompt.press(key) {
            self.answer(reply);
        }
    }

    fn press_in_input(&mut self, key: KeyEvent) -> Option<Wish> {
        self.last_typed = Some(Instant::now());
        let is_open = self.menu.is_open();
        match key.code {
            _ if self.agent.is_none() => return None,
            KeyCode::Esc => {
                self.menu = Menu::default();
                return None;
            }
            KeyCode::Up | KeyCode::Down | KeyCode::BackTab if is_open => {
                self.menu.step(key.code == KeyCode::Down);
                return None;
            }
            KeyCode::Tab if is_open => self.menu.complete(&mut self.editor),
            KeyCode::Tab => self.suggest(),
            KeyCode::Enter if key.modifiers.is_empty() => {
                let before = self.editor.before_cursor();
                if let Some(start) = before.strip_suffix('\\').map(str::len) {
                    self.editor.complete(start, "\n");
                } else if self.menu.accept(&mut self.editor)
                    && !self.editor.text().trim().is_empty()
                {
                    self.queue.push_back(self.editor.take());
                    self.menu = Menu::default();
                    // Who has sent a message has stopped typing.
                    self.last_typed = None;
                    return Some(Wish::Send);
                }
            }
            _ => self.editor.press(key),
        }
        self.follow_input();
        None
    }

    /// Fills the input with the next suggestion, unless that would replace the user's own words.
    fn suggest(&mut self) {
        let text = self.editor.text();
        let next = match self.suggestions.iter().position(|it| *it == text) {
            Some(at) => self.suggestions.get((at + 1) % self.suggestions.len()),
            None => self.suggestions.first().filter(|_| text.is_empty()),
        };
        if let Some(next) = next {
            self.editor.set(*next);
        }
    }
}
