//! What each key does.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use echolot_agent::gate::Answer;

use super::menu::Menu;
use super::pager::Pager;
use super::{Ui, Wish};
use crate::chat::reply::{Reading, Reply};
use crate::chat::view::Feed;
use crate::keyboard::character;

impl Ui {
    pub(super) fn input(&mut self, input: Event) -> Option<Wish> {
        match input {
            Event::Key(key) => return self.press(key),
            // A paste is text, and only Enter makes an answer of it.
            Event::Paste(text) if self.pager.is_none() => match &mut self.prompt {
                Some(prompt) if !self.is_typing => prompt.line.insert(&text),
                _ => {
                    self.editor.insert(&text);
                    self.is_typing = true;
                    self.follow_input();
                }
            },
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
        let is_asking = self.prompt.is_some();
        match control {
            Some('c') if is_busy => return Some(Wish::Stop),
            Some('c') if was_leaving => return Some(Wish::Quit),
            Some('c') => {
                self.is_leaving = self.editor.take().is_empty();
                self.is_typing = false;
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
            _ if is_asking && key.code == KeyCode::Esc => {
                self.answer(Reply::Answer(Answer::Deny(None)));
            }
            _ if is_asking && !self.is_typing => self.press_in_question(key),
            _ if is_asking && key.code == KeyCode::Tab => self.is_typing = false,
            _ if is_busy && key.code == KeyCode::Esc => return Some(Wish::Stop),
            _ if self.agent.is_none() => self.press_without_input(key),
            _ => {
                let wish = self.press_in_input(key);
                self.is_typing = !self.editor.text().is_empty();
                return wish;
            }
        }
        None
    }

    fn press_in_question(&mut self, key: KeyEvent) {
        let Some(prompt) = &mut self.prompt else {
            return;
        };
        match prompt.press(key) {
            Some(Reading::Reply(reply)) => self.answer(reply),
            Some(Reading::View) => {
                let subject = prompt.subject.clone();
                let whole =
                    move |width| [subject.body(width, None), subject.reasons(width)].concat();
                self.page(Box::new(whole));
            }
            Some(Reading::Again(_)) | None => {}
        }
    }

    /// Where no message can be sent, a line is kept only to know when it ends.
    fn press_without_input(&mut self, key: KeyEvent) {
        match character(&Event::Key(key)) {
            Some('\r' | '\n') => self.editor.set(""),
            _ => self.editor.press(key),
        }
        self.is_typing = !self.editor.text().is_empty();
    }

    fn press_in_input(&mut self, key: KeyEvent) -> Option<Wish> {
        let is_open = self.menu.is_open();
        match key.code {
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
