//! Reading an answer from a line that a person has typed.

use echolot_policy::Actions;

use super::{Answer, Question};

/// An answer that a [`Question`] offers.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choice {
    /// The letter that gives it, alone on a line.
    pub letter: char,
    /// What it means.
    pub answer: Answer,
    /// A few words, such as `allow once`.
    pub label: &'static str,
    /// What it covers besides this call; empty if nothing.
    pub covers: String,
}

impl Question {
    /// The answers on offer, with the denial last.
    pub fn choices(&self) -> Vec<Choice> {
        let choice = |letter, answer, label, covers: &str| Choice {
            letter,
            answer,
            label,
            covers: covers.to_owned(),
        };
        let mut choices = vec![choice('y', Answer::Once, "allow once", "")];
        // What only a person decides has no action, and is asked each time.
        if self.actions != Actions::default() && !self.covers.is_empty() {
            let label = "allow for this session";
            choices.push(choice('s', Answer::Session, label, &self.covers));
        }
        if self.offers_ask_less {
            let covers = "from now on, changes and unsafe sends just run";
            choices.push(choice('a', Answer::AskLess, "allow and ask less", covers));
        }
        if !self.new_hosts.is_empty() {
            let hosts: Vec<_> = self.new_hosts.iter().map(ToString::to_string).collect();
            let covers = format!("{} will be known from now on", hosts.join(", "));
            let label = "allow and add the host";
            choices.push(choice('h', Answer::AddHost, label, &covers));
        }
        choices.push(choice('n', Answer::Deny(None), "deny", ""));
        choices
    }

    /// What a whole typed line means.
    ///
    /// The letter of one of the [`choices`](Self::choices) gives that answer. Any other text
    /// denies, and is the reason. An empty line allows where [`enter_allows`](Self::enter_allows),
    /// and elsewhere gives `None`: the question stays open.
    pub fn read_answer(&self, line: &str) -> Option<Answer> {
        let line = line.trim();
        if line.is_empty() {
            return self.enter_allows.then_some(Answer::Once);
        }
        let letter = answer_letter(line);
        let chosen = (self.choices().into_iter()).find(|choice| Some(choice.letter) == letter);
        Some(chosen.map_or_else(|| Answer::Deny(Some(line.to_owned())), |it| it.answer))
    }
}

/// The letter that is all of a typed line, in lower case. `yes` and `no` count as `y` and `n`.
///
/// ```
/// use echolot_agent::gate::answer_letter;
///
/// assert_eq!(answer_letter(" Yes\n"), Some('y'));
/// assert_eq!(answer_letter("yes, but not there"), None);
/// ```
pub fn answer_letter(line: &str) -> Option<char> {
    match &*line.trim().to_ascii_lowercase() {
        "yes" => Some('y'),
        "no" => Some('n'),
        word => word.parse().ok(),
    }
}

/// Whether a typed line says yes to a question that has no other way to agree, such as the
/// one-time permission for a provider.
pub fn is_yes(line: &str) -> bool {
    answer_letter(line) == Some('y')
}
