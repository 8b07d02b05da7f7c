//! Choosing a model from a provider's list.
//!
//! Lists come in no useful order and say little about ability, so names have to tell.

use std::cmp::Reverse;

use crate::Model;

/// Each vendor's family, and the line in it that the vendor's SDK shows for general work.
const FAMILIES: [(&str, &str); 3] = [("claude", "opus"), ("gpt", "sol"), ("gemini", "hydrogen")];

/// Words in the names of a vendor's small, specialized or very dear models.
const NARROW: &[&str] = &[
    "banana",
    "chat",
    "codex",
    "customtools",
    "cyber",
    "haiku",
    "healthcare",
    "instruct",
    "law",
    "lite",
    "luna",
    "mini",
    "mythos",
    "nano",
    "omni",
    "robotics",
    "rosalind",
];

/// Of two models, the one whose first differing field is greater is the better choice.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    current: bool,
    calls_tools: bool,
    general: bool,
    stable: bool,
    generation: u8,
    main_line: bool,
    revision: u8,
}

impl Model {
    /// The model to start with: the newest general-purpose chat model that is not being retired.
    /// Among models of no known family, the first listed.
    pub fn recommended(listed: &[Self]) -> Option<&Self> {
        let chat = listed.iter().filter(|model| model.chat);
        chat.min_by_key(|model| Reverse(rank(model)))
    }
}

fn rank(model: &Model) -> Rank {
    let name = model.id.rsplit('/').next().unwrap_or_default();
    let words: Vec<&str> = name.split(['-', '.', ':']).collect();
    let has = |word: &str| words.contains(&word);
    let family = FAMILIES.iter().find(|(family, _)| has(family));
    let is_narrow = NARROW.iter().any(|word| has(word)) || has("gpt") && has("pro");
    // A fine-tuned model has one job, and Ollama runs a `cloud` model on another machine.
    let is_special = has("ft") || has("cloud") || family.is_some() && is_narrow;
    let (generation, revision) = family.map_or((0, 0), |_| version(name));
    // Lists do not mark it as retired, but any later small model does better.
    let is_first_gpt_4 = name == "gpt-4" || name.starts_with("gpt-4-");
    Rank {
        current: !model.deprecated && !is_first_gpt_4,
        calls_tools: model.calls_tools != Some(false),
        general: !is_special,
        stable: !has("preview") && !has("exp"),
        generation,
        main_line: family.is_some_and(|(_, line)| has(line)),
        revision,
    }
}

/// The version in a name such as `claude-opus-4-5-20251101` or `gpt-5.4`; a date is none.
pub(crate) fn version(name: &str) -> (u8, u8) {
    let number = |word: &str| word.parse::<u8>().ok().filter(|_| !word.starts_with('0'));
    let words = name.split(['-', '.']);
    let mut numbers = words
        .take_while(|word| word.len() < 4 || word.parse::<u32>().is_err())
        .filter_map(number);
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}
