//! Which of the things that scripts produce may come from a secret.
//!
//! JavaScript cannot be followed value by value. So once the scripts of an event have been handed
//! a secret, every word that they produce and that stands nowhere in the open (their code, plain
//! variables, the masked response) counts as derived from it.

use std::collections::HashSet;

use crate::body::Body;
use crate::effect::SecretUse;
use crate::exchange::Headers;
use crate::hint::Hint;
use crate::secret::{MASK, Masking, Redactor};
use crate::send::state::{EngineState, Found};
use crate::template::Value;

/// A shorter word would mask ordinary text.
const MIN_WORD_LENGTH: usize = 6;
/// In a message, a word without a digit is taken for language unless it is this long.
const MAX_PROSE_LENGTH: usize = 20;
/// How much of a body is searched for credentials.
const MAX_BODY_BYTES: usize = 32 << 20;

pub(super) struct Taint {
    redactor: Redactor,
    for_agent: bool,
    /// The secret variables that were read.
    secrets: Vec<(SecretUse, Value)>,
    /// The values of those, and the credentials in the messages that were read.
    handed: Vec<String>,
    /// Masks them, also where `redactor` knows them only by the field that they stood in.
    local: Option<Redactor>,
    /// What was read, and is looked at only when it matters.
    bodies: Vec<Body>,
    headers: Vec<Headers>,
    texts: Vec<String>,
    open_words: HashSet<String>,
    /// A variable that was read and that an agent gave.
    steered: Option<String>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`{}[]<>,:;&?=/\\".contains(c))
}

/// A timestamp or a piece of a date, which scripts make beside their signatures.
fn is_time(word: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    if digits == word.len() {
        matches!(digits, 10 | 13) && word.starts_with(['1', '2'])
    } else {
        word.bytes()
            .all(|byte| byte.is_ascii_digit() || b"-.TZ".contains(&byte))
    }
}

impl Taint {
    pub fn new(engine: &EngineState) -> Self {
        Self {
            redactor: engine.redactor().clone(),
            for_agent: engine.view().is_some(),
            secrets: Vec::new(),
            handed: Vec::new(),
            local: None,
            bodies: Vec::new(),
            headers: Vec::new(),
            texts: Vec::new(),
            open_words: HashSet::new(),
            steered: None,
        }
    }

    /// Notes text that anyone may see.
    pub fn plain(&mut self, text: String) {
        self.texts.push(text);
    }

    pub fn body(&mut self, body: Body) {
        self.bodies.push(body);
    }

    pub fn headers(&mut self, headers: &Headers) {
        self.headers.push(headers.clone());
    }

    pub fn variable(&mut self, name: &str, found: &Found) {
        let text = &found.value.text;
        if found.value.is_secret() {
            let secret = SecretUse {
                name: name.to_owned(),
                environment: found.environment.clone(),
            };
            if !self
                .secrets
                .iter()
                .any(|(known, value)| *known == secret && value.text == *text)
            {
                self.redactor.learn(name, text);
                self.hand(name, text);
                self.secrets.push((secret, found.value.clone()));
            }
        } else if self.texts.last() != Some(text) {
            self.plain(text.clone());
        }
        if found.steered {
            self.steered = Some(name.to_owned());
        }
    }

    pub fn secrets(&self) -> Vec<(SecretUse, Value)> {
        self.secrets.clone()
    }

    pub fn is_steered(&self) -> bool {
        self.steered.is_some()
    }

    /// A script that held both a secret and an agent's value could compare them, and a verdict
    /// for each guess would give the secret away.
    pub fn conflict(&mut self) -> Option<String> {
        let name = self.steered.clone()?;
        self.is_tainted().then(|| {
            format!("the script reads both a secret and `{name}`, which an agent supplied; send the request without that variable, or have the user adopt a saved one{}", Hint::Confirm)
        })
    }

    /// Whether the value for a variable is to be a secret.
    pub fn is_secret(&mut self, text: &str) -> bool {
        if self.redactor.holds_secret(text) {
            return true;
        }
        let has_derived = self.learn_words(text, |_| true);
        let is_piece = || {
            text.len() > 2
                && !self.open_words.contains(text)
                && self.handed.iter().any(|it| it.contains(text))
        };
        has_derived || self.local.as_ref().is_some_and(|it| it.holds_secret(text)) || is_piece()
    }

    /// Masks from now on what may be derived in a part of a request.
    pub fn learn_derived(&mut self, text: &str) {
        self.learn_words(text, |_| true);
    }

    /// A log line, or the name or message of a test, masked as a response is.
    pub fn mask(&mut self, mut text: String) -> String {
        // Most texts are names of tests, written out in the code.
        if self.texts.first().is_some_and(|code| code.contains(&text)) && !self.for_agent {
            return text;
        }
        self.settle();
        if let Some(local) = &self.local {
            text = local.redact(&text).into_string();
        }
        self.learn_words(&text, |word| {
            word.len() >= MAX_PROSE_LENGTH || word.contains(|c: char| c.is_ascii_digit())
        });
        self.redactor
            .redact_with(&text, self.masking())
            .into_string()
    }

    fn masking(&self) -> Masking {
        if self.for_agent {
            Masking::ALL
        } else {
            Masking::CREDENTIALS
        }
    }

    /// Teaches the redactor the words that may be derived, and says whether there were any.
    fn learn_words(&mut self, text: &str, counts: impl Fn(&str) -> bool) -> bool {
        if !self.is_tainted() {
            return false;
        }
        for text in self.texts.drain(..) {
            self.open_words.extend(words(&text).map(str::to_owned));
        }
        let name = self
            .secrets
            .first()
            .map_or("derived".to_owned(), |(secret, _)| {
                format!("from_{}", secret.name)
            });
        let unknown = |word: &&str| {
            !self.open_words.contains(*word) && !word.contains(MASK) && !is_time(word)
        };
        let derived = words(text)
            .filter(|word| word.len() >= MIN_WORD_LENGTH && counts(word))
            .filter(unknown);
        derived.map(|word| self.redactor.learn(&name, word)).count() > 0
    }

    fn is_tainted(&mut self) -> bool {
        self.settle();
        !self.handed.is_empty()
    }

    fn hand(&mut self, name: &str, secret: &str) {
        self.local.get_or_insert_default().learn(name, secret);
        self.handed.push(secret.to_owned());
    }

    /// Sorts the messages that were read into secrets and open text.
    fn settle(&mut self) {
        let masking = self.masking();
        for body in std::mem::take(&mut self.bodies) {
            let text = body
                .slice(0, MAX_BODY_BYTES)
                .map(|it| it.text)
                .unwrap_or_default();
            let (mut open, mut from) = (String::new(), 0);
            for (range, mask) in self.redactor.replacements(&text, masking) {
                let (name, secret) = (
                    mask.trim_matches(['•', '(', ')', '[', ']']),
                    &text[range.clone()],
                );
                let unescaped = serde_json::from_str(&format!("\"{secret}\""));
                self.hand(name, &unescaped.unwrap_or_else(|_| secret.to_owned()));
                open.extend([&text[from..range.start], " "]);
                from = range.end;
            }
            self.plain(open + &text[from..]);
        }
        for headers in std::mem::take(&mut self.headers) {
            let masked = headers.masked(&self.redactor, masking);
            for ((name, real), (_, seen)) in headers.iter().zip(masked.iter()) {
                let pieces = real.split([' ', ';', '=', ',', '&']);
                pieces
                    .filter(|piece| !seen.contains(piece))
                    .for_each(|piece| self.hand(name, piece));
                self.plain(format!("{name} {seen}"));
            }
        }
    }
}
