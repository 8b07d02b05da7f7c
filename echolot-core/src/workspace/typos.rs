//! Telling a typing mistake from a word that is only unknown.

/// Longer words are no keys or file suffixes, and comparing them would take quadratic time.
const MAX_COMPARED_BYTES: usize = 200;

/// The one of `known` that `word` is a typing mistake for. `None` if `word` is itself known, or
/// close to none of them.
///
/// A mistake is another letter case, other joints between the words, another form of the word such
/// as its plural, or one wrong, missing, extra or swapped letter (two in a long word). This is
/// strict enough to refuse a file for; [`near_matches`](super::near_matches) is the loose search
/// that only suggests.
///
/// `assertion` is a mistake for `assertions` and `followRedirects` for `follow-redirects`, but `note`
/// is none for `name`.
pub(crate) fn typo_of<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > MAX_COMPARED_BYTES {
        return None;
    }
    let (typed, mut best) = (letters(word), None);
    for candidate in known {
        if candidate == word {
            return None;
        }
        if let Some(distance) = distance(&typed, &letters(candidate))
            && best.is_none_or(|(least, _)| distance < least)
        {
            best = Some((distance, candidate));
        }
    }
    best.map(|(_, candidate)| candidate)
}

/// `; did you mean …?` if `word` is a typing mistake for one of `known`, or else nothing.
pub(crate) fn typo_hint<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    typo_of(word, known).map_or_else(String::new, |meant| format!("; did you mean `{meant}`?"))
}

/// The same for names that differ only in letter case and in how their words are joined.
pub(crate) fn letters(word: &str) -> String {
    let letters = word.chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

/// How far apart two words are, if one can be a mistake for the other. Smaller is closer.
fn distance(typed: &str, known: &str) -> Option<usize> {
    if typed.is_empty() {
        return None;
    }
    if typed == known {
        return Some(0);
    }
    if differ_in_number(typed, known) {
        return None;
    }
    if stem(typed) == stem(known) {
        return Some(1);
    }
    let allowed = match known.chars().count() {
        0..=2 => return typed.chars().rev().eq(known.chars()).then_some(2),
        3..=7 => 1,
        _ => 2,
    };
    if typed.chars().count().abs_diff(known.chars().count()) > allowed {
        return None;
    }
    let edits = strsim::osa_distance(typed, known);
    (edits <= allowed).then_some(edits + 1)
}

/// `step1` and `step2` are two names.
fn differ_in_number(a: &str, b: &str) -> bool {
    let digits = |word: &str| word.replace(|c: char| !c.is_ascii_digit(), "");
    let (a, b) = (digits(a), digits(b));
    !a.is_empty() && !b.is_empty() && a != b
}

/// What `assert`, `asserts` and `assertions` have in common.
fn stem(word: &str) -> &str {
    let endings = ["ions", "ion", "ies", "ed", "es", "s", "e", "y"];
    let mut stems = endings.iter().filter_map(|end| word.strip_suffix(end));
    stems.find(|it| it.len() >= 3).unwrap_or(word)
}

#[test]
fn only_a_close_word_is_a_typo() {
    let known = ["assertions", "follow-redirects", "name"];
    assert_eq!(typo_of("assertion", known), Some("assertions"));
    assert_eq!(typo_of("followRedirects", known), Some("follow-redirects"));
    assert_eq!(typo_of("note", known), None);
}
