//! Damage to a valid sample, for fuzzing a parser.

use std::ops::Range;

use proptest::prelude::*;

/// One change: its kind, where it is made, and with what.
pub type Mutation = (u8, u16, u16);

/// What means something in one of our formats, or is awkward in all of them.
#[rustfmt::skip]
const MARKS: &[&str] = &[
    "{", "}", "[", "]", "(", ")", "{{", "}}", "\"", "'", "\\", "\\\\", "\\\n", "\\u00e9", "\\ud83d",
    ",", ";", ":", ": ", ".", "..", "*", "?", "@", "$", "#", " #", "&", "=", "%", "%2", "/", "|", "-",
    "- ", "~", "!", "^", "`", "```", "<", ">", "'''", " ", "  ", "\t", "\n", "\n\n", "\r", "\r\n", "\0",
    "\x1b[2J", "é", "İ", "ſ", "구", "😀", "\u{301}", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "••••••",
];

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "", "0", "-1", "1", "7", "0.5", "1e999", "-1e-999", "4294967296", "9223372036854775807",
    "-9223372036854775808", "18446744073709551615", "73000000000000001234", "null", "true", "[]", "{}",
    "\"\"", "[null]", "[[]]", "\"..\"", "\"é\"", "\"{{\"",
];

/// One of the samples, after a few mutations.
pub fn damaged(samples: &'static [&'static str]) -> impl Strategy<Value = String> {
    let mutations = prop::collection::vec(any::<Mutation>(), 0..5);
    (prop::sample::select(samples), mutations).prop_map(|(sample, it)| mutated(sample, &it))
}

/// `sample` after the mutations. Half of the kinds change whole words or lines, which tends to
/// leave the syntax intact and so reaches the code behind the parser.
pub fn mutated(sample: &str, mutations: &[Mutation]) -> String {
    let mut text = sample.to_owned();
    for &(kind, place, choice) in mutations {
        let (at, other) = (position(&text, place), position(sample, choice));
        let pick = |list: &[&'static str]| list[usize::from(choice) % list.len()];
        let some = text.floor_char_boundary(at + usize::from(choice % 8) + 1);
        let (range, with) = match kind % 12 {
            0 | 1 => (at..at, pick(MARKS)),
            2 => (at..some, pick(MARKS)),
            3 => (at..some, ""),
            4 if choice % 4 == 0 => (at..text.len(), ""),
            4 => (
                at..at,
                &sample[other..sample.floor_char_boundary(other + 24)],
            ),
            5 | 6 => (word(&text, at), &sample[word(sample, other)]),
            7 => (word(&text, at), pick(VALUES)),
            8 | 9 => (value(&text, at), pick(VALUES)),
            10 => (line(&text, at), ""),
            _ => {
                let start = line(&text, at).start;
                (start..start, &sample[line(sample, other)])
            }
        };
        text.replace_range(range, with);
    }
    text
}

fn position(text: &str, share: u16) -> usize {
    text.floor_char_boundary(((text.len() + 1) * usize::from(share)) >> 16)
}

fn around(text: &str, at: usize, belongs: impl Fn(char) -> bool + Copy) -> Range<usize> {
    text[..at].trim_end_matches(belongs).len()
        ..text.len() - text[at..].trim_start_matches(belongs).len()
}

fn word(text: &str, at: usize) -> Range<usize> {
    around(text, at, |c| c.is_alphanumeric() || "_-".contains(c))
}

fn line(text: &str, at: usize) -> Range<usize> {
    let line = around(text, at, |c| c != '\n');
    line.start..text.len().min(line.end + 1)
}

/// What follows the next `:` or `=`.
fn value(text: &str, at: usize) -> Range<usize> {
    let Some(sign) = text[at..].find([':', '=']) else {
        return word(text, at);
    };
    let rest = text[at + sign + 1..].trim_start_matches(' ');
    let quoted = rest.strip_prefix('"').and_then(|it| it.find('"'));
    let bare = || rest.find([',', '}', '\n']).unwrap_or(rest.len());
    let start = text.len() - rest.len();
    start..start + quoted.map_or_else(bare, |end| end + 2)
}
