//! How much of a corpus of payloads is masked, and how much ordinary data is touched.
//!
//! The payloads are modelled on documented responses of real APIs. They are model-written and
//! model-labelled, and every value is made up.
//!
//! - A payload starts with `=== credential|ordinary | API and endpoint | format`. Where that names a
//!   method and path, the payload is the answer to them, and the redactor is told so, as by a send.
//! - `⟦…⟧` is a credential, `‹…›` is an ordinary value, and other text is not scored.
//! - `«hex:N»`, `«HEX:N»`, `«alnum:N»`, `«lower:N»`, `«upper:N»`, `«digits:N»`, `«b64:N»`,
//!   `«b64url:N»`, `«uuid»` and `«jwt»` stand for random values.

use std::ops::Range;

use base64::prelude::*;
use echolot_core::secret::{Masking, Redactor};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use regex::Regex;

/// Each payload is scored with this many sets of random values.
const SEEDS: u64 = 5;

fn generate(kind: &str, random: &mut StdRng) -> String {
    const DIGITS: &str = "0123456789";
    const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
    let upper = LOWER.to_uppercase();
    let mut of = |kind: &str| generate(kind, random);
    let (alphabet, len) = match kind.split_once(':') {
        Some((alphabet, len)) => (alphabet, len.parse().unwrap()),
        None if kind == "uuid" => {
            return ["hex:8", "hex:4", "hex:4", "hex:4", "hex:12"]
                .map(of)
                .join("-");
        }
        None if kind == "jwt" => {
            let claims = format!(r#"{{"sub":"{}","iat":17{}}}"#, of("hex:16"), of("digits:8"));
            let [header, claims] = [r#"{"alg":"HS256","typ":"JWT"}"#, &claims]
                .map(|json| BASE64_URL_SAFE_NO_PAD.encode(json));
            return format!("{header}.{claims}.{}", of("b64url:43"));
        }
        None => panic!("no generator `{kind}`"),
    };
    let letters = match alphabet {
        "hex" => format!("{DIGITS}abcdef"),
        "HEX" => format!("{DIGITS}ABCDEF"),
        "digits" => DIGITS.to_owned(),
        "lower" => format!("{DIGITS}{LOWER}"),
        "upper" => format!("{DIGITS}{upper}"),
        "alnum" => format!("{DIGITS}{LOWER}{upper}"),
        "b64" => format!("{DIGITS}{LOWER}{upper}+/"),
        "b64url" => format!("{DIGITS}{LOWER}{upper}-_"),
        _ => panic!("no generator `{kind}`"),
    };
    // A number in JSON does not begin with a zero.
    let first = |at| usize::from(at == 0 && alphabet == "digits");
    let letter = |at| char::from(letters.as_bytes()[random.random_range(first(at)..letters.len())]);
    (0..len).map(letter).collect()
}

#[derive(Default)]
struct Payload {
    text: String,
    credentials: Vec<Range<usize>>,
    ordinary: Vec<Range<usize>>,
}

fn expand(marked: &str, random: &mut StdRng) -> Payload {
    let (mut payload, mut start, mut chars) = (Payload::default(), 0, marked.chars());
    while let Some(c) = chars.next() {
        let here = payload.text.len();
        match c {
            '⟦' | '‹' => start = here,
            '⟧' => payload.credentials.push(start..here),
            '›' => payload.ordinary.push(start..here),
            '«' => {
                let kind: String = chars.by_ref().take_while(|c| *c != '»').collect();
                payload.text += &generate(&kind, random);
            }
            c => payload.text.push(c),
        }
    }
    payload
}

/// The stretches of `text` that masks stand for in `masked`.
fn covered(text: &str, masked: &str, mask: &Regex) -> Vec<Range<usize>> {
    // A masked number gains quotes.
    let kept: Vec<_> = mask.split(masked).map(regex::escape).collect();
    let optional = |part: &String| {
        let part = part
            .strip_prefix('"')
            .map_or(part.clone(), |rest| format!("\"?{rest}"));
        part.strip_suffix('"')
            .map_or(part.clone(), |rest| format!("{rest}\"?"))
    };
    let pattern = kept.iter().map(optional).collect::<Vec<_>>().join("(.+?)");
    let pattern = Regex::new(&format!("(?s)^{pattern}$")).unwrap();
    let places = pattern
        .captures(text)
        .unwrap_or_else(|| panic!("more than masks changed: {masked}"));
    places
        .iter()
        .skip(1)
        .flatten()
        .map(|place| place.range())
        .collect()
}

#[derive(Default)]
struct Score {
    payloads: usize,
    credentials: usize,
    masked: usize,
    ordinary: usize,
    touched: usize,
}

fn score(corpus: &str) -> Score {
    let mask = Regex::new(r"••••••\([\w.-]*\)").unwrap();
    let request = Regex::new(r"(GET|POST|PUT) (/\S*)").unwrap();
    let mut score = Score::default();
    for (number, section) in format!("\n{corpus}").split("\n=== ").skip(1).enumerate() {
        let (title, marked) = section.split_once('\n').unwrap();
        let mut faults = Vec::new();
        score.payloads += 1;
        for seed in 0..SEEDS {
            let payload = expand(
                marked,
                &mut StdRng::seed_from_u64(number as u64 * SEEDS + seed),
            );
            let text = &payload.text;
            let redactor = Redactor::new();
            if let Some(request) = request.captures(title) {
                redactor.learn_issued(&request[1], &request[2], text.as_bytes(), |_| false);
            }
            let body = redactor
                .mask_body(&text.clone().into(), Masking::ALL)
                .unwrap();
            let masked = body.text().unwrap();
            let places = if masked == *text {
                Vec::new()
            } else {
                covered(text, &masked, &mask)
            };
            for value in &payload.credentials {
                let is_hidden = places
                    .iter()
                    .any(|it| it.start <= value.start && value.end <= it.end);
                score.credentials += 1;
                score.masked += usize::from(is_hidden);
                faults.extend((!is_hidden).then(|| format!("missed `{}`", &text[value.clone()])));
            }
            for value in &payload.ordinary {
                let is_touched = places
                    .iter()
                    .any(|it| it.start < value.end && value.start < it.end);
                score.ordinary += 1;
                score.touched += usize::from(is_touched);
                faults.extend(is_touched.then(|| format!("touched `{}`", &text[value.clone()])));
            }
        }
        if let Some(first) = faults.first() {
            eprintln!("{title}: {first:.100} ({} in {SEEDS} seeds)", faults.len());
        }
    }
    score
}

/// Asserts that at least this share of the credentials is masked, and at most 1% of the rest.
fn assert_masks(corpus: &str, percent: usize) {
    let it = score(corpus);
    eprintln!(
        "{} payloads, {SEEDS} seeds; {} of {} credentials masked, {} of {} ordinary values touched",
        it.payloads, it.masked, it.credentials, it.touched, it.ordinary
    );
    assert!(it.credentials > 0 && it.masked * 100 >= it.credentials * percent);
    assert!(it.ordinary > 0 && it.touched * 100 <= it.ordinary);
}

#[test]
fn the_payloads_that_the_rules_were_tuned_on_are_masked() {
    assert_masks(include_str!("corpus-tuning.txt"), 98);
}

/// The goal is 98% here too. A rule written from one of these payloads spoils the measure: move
/// the file to the tuning set then, and write a new one from other APIs.
#[test]
fn the_held_out_payloads_are_masked_no_worse_than_the_manual_says() {
    assert_masks(include_str!("corpus-held-out.txt"), 97);
}
