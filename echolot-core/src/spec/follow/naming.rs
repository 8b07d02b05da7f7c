//! Short names for requests.

use std::collections::HashMap;

use crate::spec::{Operation, Spec};

/// The most characters in a request's name, unless it is a method and a path.
const MAX_NAME_CHARS: usize = 40;
/// Words that a shortened name should not end with.
const LINKING_WORDS: &str =
    "a an and as at by for from if in is its of on or that the to which with";

/// Names the operations of one spec.
pub(super) struct Namer {
    /// How many operations have each tag and short summary.
    uses: HashMap<(Option<String>, String), usize>,
}

impl Namer {
    pub fn new(spec: &Spec) -> Self {
        let mut uses = HashMap::new();
        for key in spec.operations().iter().filter_map(folder_and_summary) {
            *uses.entry(key).or_default() += 1;
        }
        Self { uses }
    }

    /// The summary if it is short and no neighbour has it too, else the words of the `operationId`,
    /// else the start of the summary, else the method and the path.
    pub fn name(&self, operation: &Operation) -> String {
        let is_short = |name: &String| (1..=MAX_NAME_CHARS).contains(&name.chars().count());
        let summary = folder_and_summary(operation);
        let is_unique = summary.as_ref().and_then(|key| self.uses.get(key)) == Some(&1);
        let summary = summary.map(|(_, summary)| summary);
        let id = operation.id.as_deref().map(words_of);
        (summary.clone().filter(|it| is_unique && is_short(it)))
            .or(id.clone().filter(is_short))
            .or(summary.or(id).map(|long| shortened(&long)).filter(is_short))
            .unwrap_or_else(|| operation.key())
    }
}

/// The first tag, and the first sentence of the summary.
fn folder_and_summary(operation: &Operation) -> Option<(Option<String>, String)> {
    let line = operation.summary.as_deref()?.lines().next()?;
    let sentence = line.split(". ").next()?.trim_end_matches('.').trim();
    Some((operation.tags.first().cloned(), sentence.to_owned()))
}

/// `repos/listPullRequests` gives `List pull requests`.
fn words_of(id: &str) -> String {
    let last = id.rsplit('/').find(|part| !part.is_empty()).unwrap_or(id);
    let letters: Vec<char> = last.chars().collect();
    let mut spaced = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let before = at.checked_sub(1).map(|at| letters[at]);
        // `getURLInfo` has three words, and `getIDs` two.
        let ends_capitals = before.is_some_and(char::is_uppercase)
            && letters[at + 1..]
                .iter()
                .take(2)
                .filter(|it| it.is_lowercase())
                .count()
                == 2;
        let after_small = before.is_some_and(|it| it.is_lowercase() || it.is_numeric());
        spaced.extend((letter.is_uppercase() && (after_small || ends_capitals)).then_some(' '));
        spaced.push(if letter.is_alphanumeric() {
            letter
        } else {
            ' '
        });
    }
    let sentence = spaced
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase();
    let mut rest = sentence.chars();
    let first = rest.next().into_iter().flat_map(char::to_uppercase);
    first.chain(rest).collect()
}

fn shortened(long: &str) -> String {
    if long.chars().count() <= MAX_NAME_CHARS {
        return long.to_owned();
    }
    let start: String = long.chars().take(MAX_NAME_CHARS + 1).collect();
    let Some((whole_words, _)) = start.rsplit_once(' ') else {
        return long.chars().take(MAX_NAME_CHARS).collect();
    };
    let mut words: Vec<&str> = whole_words.split_whitespace().collect();
    let is_linking = |word: &mut &str| LINKING_WORDS.split(' ').any(|it| it == *word);
    while words.pop_if(is_linking).is_some() {}
    words.join(" ").trim_end_matches([',', ';', ':']).to_owned()
}
