//! The chat on a terminal: what is on the screen, and waiting for what happens next.

mod editor;
mod frame;
mod keys;
mod menu;
mod pager;
mod prompt;
mod screen;

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use echolot_agent::gate::Answer;
use echolot_agent::{Agent, Event};
use tokio::sync::{mpsc, oneshot};

use super::reply::Reply;
use super::slash::Choice;
use super::view::{Feed, Line, Status, Subject};
use crate::keyboard::Keyboard;
use editor::Editor;
use menu::Menu;
use pager::{PageLines, Pager};
use prompt::Prompt;
use screen::Screen;

/// The least time between two frames, and the time between two steps of the spinner.
const FRAME: Duration = Duration::from_millis(16);
const TICK: Duration = Duration::from_millis(100);

/// The rows of the input, its rules and the status line, with the gaps around a command.
const INPUT_ROWS: usize = 8;

/// What a running turn needs of the user.
pub enum Asked {
    /// A question, and where its answer goes.
    Question(Subject, oneshot::Sender<Reply>),
    /// To sign in at an address, perhaps with a code.
    SignIn(String, Option<String>),
}

/// What the user wants.
pub enum Wish {
    /// To send what is in the queue.
    Send,
    Stop,
    Quit,
}

pub struct Ui {
    pub feed: Feed,
    /// What Tab fills the empty input with.
    pub suggestions: Vec<&'static str>,
    /// When the work in progress began.
    pub busy_since: Option<Instant>,
    /// Inputs that wait for that work to end.
    pub queue: VecDeque<String>,
    /// Where completions come from. Without one there is no input.
    pub agent: Option<Agent>,
    status: Option<Status>,
    transcript: Vec<Event>,
    editor: Editor,
    menu: Menu,
    /// The question on the screen.
    prompt: Option<Prompt>,
    /// The one that is shown once all that was typed before it has been read.
    next_prompt: Option<Prompt>,
    pager: Option<Pager>,
    /// Whether the input holds a line that the user is in the middle of. Keys go on to reach it
    /// when a question appears, so that the end of a sentence is never taken for an answer.
    is_typing: bool,
    /// Whether another Ctrl-C leaves.
    is_leaving: bool,
    is_stale: bool,
    drawn: Option<Instant>,
    questions: mpsc::UnboundedReceiver<Asked>,
    warnings: mpsc::UnboundedReceiver<String>,
    keys: Keyboard,
    screen: Screen,
}

impl Ui {
    pub fn open(
        agent: Option<Agent>,
        questions: mpsc::UnboundedReceiver<Asked>,
    ) -> io::Result<Self> {
        let screen = Screen::open()?;
        Ok(Self {
            feed: Feed::default(),
            status: None,
            suggestions: Vec::new(),
            busy_since: None,
            queue: VecDeque::new(),
            agent,
            transcript: Vec::new(),
            editor: Editor::default(),
            menu: Menu::default(),
            prompt: None,
            next_prompt: None,
            pager: None,
            is_typing: false,
            is_leaving: false,
            is_stale: true,
            drawn: None,
            questions,
            warnings: crate::warnings::divert(),
            keys: Keyboard::default(),
            screen,
        })
    }

    pub fn width(&self) -> usize {
        self.screen.width()
    }

    /// How many lines the window shows above the input.
    pub fn room(&self) -> usize {
        self.screen.height().saturating_sub(INPUT_ROWS)
    }

    pub fn set_status(&mut self, status: Status) {
        (self.status, self.is_stale) = (Some(status), true);
    }

    pub fn history(&mut self) -> &mut Vec<String> {
        &mut self.editor.history
    }

    pub fn show(&mut self, event: &Event) {
        self.feed.take(event, self.screen.width());
        self.is_stale = true;
        match (self.transcript.last_mut(), event) {
            (Some(Event::Text { text }), Event::Text { text: more })
            | (Some(Event::Reasoning { text }), Event::Reasoning { text: more }) => *text += more,
            (_, Event::Usage { conversation, .. }) => {
                if let Some(status) = &mut self.status {
                    status.spend = *conversation;
                }
            }
            _ => self.transcript.push(event.clone()),
        }
    }

    /// Adds events to what Ctrl-O shows, which are on the screen already in another form.
    pub fn remember(&mut self, events: &[Event]) {
        self.transcript.extend_from_slice(events);
    }

    /// Shows another conversation from here on.
    pub fn switch_to(&mut self, transcript: &[Event]) {
        self.transcript.clear();
        transcript.iter().for_each(|event| self.show(event));
    }

    /// Puts text that was not sent back into the input, with all that was queued behind it.
    pub fn put_back(&mut self, text: Option<&str>) {
        let queued = self.queue.iter().map(String::as_str);
        let draft = Some(self.editor.text()).filter(|draft| !draft.is_empty());
        let all: Vec<_> = text.into_iter().chain(queued).chain(draft).collect();
        let all = all.join("\n");
        self.editor.set(all);
        self.queue.clear();
        self.menu = Menu::default();
    }

    /// Fills the input with a command, and lets the user choose its argument.
    pub fn offer(&mut self, command: &str, choices: Vec<Choice>) {
        self.editor.take();
        self.editor.set(command);
        self.menu = Menu::offering(command, choices);
        self.follow_input();
    }

    /// Puts a question of the chat's own.
    pub fn ask(&mut self, subject: Subject) -> oneshot::Receiver<Reply> {
        let (reply, answer) = oneshot::channel();
        self.feed.show_command();
        self.next_prompt = Some(Prompt::new(subject, reply));
        answer
    }

    pub fn page(&mut self, source: PageLines) {
        self.pager = Some(Pager::new(source, false));
    }

    /// Has the next frame drawn, after a change to a public field.
    pub fn refresh(&mut self) {
        self.is_stale = true;
    }

    /// Draws, reads keys and asks questions until the user wants something. Safe in `select!`.
    pub async fn wish(&mut self) -> Wish {
        loop {
            self.drop_withdrawn_question();
            let is_due = self.drawn.is_none_or(|drawn| drawn.elapsed() >= FRAME);
            if self.is_stale && is_due {
                self.draw();
                (self.is_stale, self.drawn) = (false, Some(Instant::now()));
            }
            let is_soon = self.is_stale || self.next_prompt.is_some();
            let pause = if is_soon { FRAME } else { TICK };
            let next = self.drawn.unwrap_or_else(Instant::now) + pause;
            let is_asking = self.prompt.is_some() || self.next_prompt.is_some();
            let moves = self.is_stale || self.busy_since.is_some() || is_asking;
            tokio::select! {
                // Keys come first: a question appears only once none is waiting.
                biased;
                input = self.keys.next() => {
                    let Some(input) = input else { return Wish::Quit };
                    self.is_stale = true;
                    if let Some(wish) = self.input(input) {
                        return wish;
                    }
                }
                Some(asked) = self.questions.recv(), if !is_asking => match asked {
                    Asked::Question(subject, reply) => self.next_prompt = Some(Prompt::new(subject, reply)),
                    Asked::SignIn(address, code) => self.feed.sign_in(&address, code.as_deref()),
                },
                Some(text) = self.warnings.recv() => self.feed.warning(&text, self.screen.width()),
                () = tokio::time::sleep_until(next.into()), if moves => {
                    if self.next_prompt.is_some() && self.keys.is_drained() {
                        self.show_question();
                    }
                }
            }
            self.is_stale = true;
        }
    }

    fn show_question(&mut self) {
        (self.prompt, self.drawn) = (self.next_prompt.take(), None);
        // An Enter too many for a message must not allow a call.
        if (self.is_typing || !self.queue.is_empty())
            && let Some(Subject::Call(question)) = self.prompt.as_mut().map(|it| &mut it.subject)
        {
            question.enter_allows = false;
        }
    }

    /// An answer that was begun goes to the input, and not to the next question.
    fn drop_withdrawn_question(&mut self) {
        self.next_prompt.take_if(|prompt| prompt.reply.is_closed());
        let Some(prompt) = self.prompt.take_if(|prompt| prompt.reply.is_closed()) else {
            return;
        };
        self.is_stale = true;
        if self.busy_since.is_some() && !prompt.subject.is_secret() {
            self.editor.insert(prompt.line.text());
            self.is_typing |= !prompt.line.text().is_empty();
        }
    }

    fn answer(&mut self, mut answer: Reply) {
        // The card shows a reason as the model gets it.
        if let (Reply::Answer(Answer::Deny(Some(reason))), Some(agent)) = (&mut answer, &self.agent)
        {
            let engine = agent.session().engine();
            engine.hold_pasted(reason, |_| false);
            *reason = engine.redactor().redact(reason).into();
        }
        let Some(Prompt { subject, reply, .. }) = self.prompt.take() else {
            return;
        };
        if let (Subject::Call(question), Reply::Answer(answer)) = (&subject, &answer) {
            if let Some(status) = &mut self.status {
                status.asks_less |= *answer == Answer::AskLess;
            }
            self.feed.answered(question, answer);
        }
        // A question that was withdrawn just now needs no answer.
        let _ = reply.send(answer);
    }

    fn follow_input(&mut self) {
        match &self.agent {
            Some(agent) if !self.editor.shows_history() => {
                self.menu.follow(self.editor.before_cursor(), agent);
            }
            _ => self.menu = Menu::default(),
        }
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.warnings.close();
            while let Ok(text) = self.warnings.try_recv() {
                self.feed.warning(&text, self.screen.width());
            }
            self.screen.draw(&self.feed.done, &[Line::default()], None);
        }
    }
}
