//! Checks, captures and form parts, each written on one line.

use std::str::FromStr;

use super::EditError;
use crate::secret::is_credential_name;
use crate::workspace::{Assertion, Capture, CaptureSource, Check, Part, Target, typo_hint};

/// Other ways to write a check: signs, and the words in which results are shown.
const PHRASES: [(&str, Check); 15] = [
    ("==", Check::Equals),
    ("=", Check::Equals),
    ("!=", Check::NotEquals),
    ("<", Check::LessThan),
    ("<=", Check::AtMost),
    (">", Check::GreaterThan),
    (">=", Check::AtLeast),
    ("is", Check::Equals),
    ("is not", Check::NotEquals),
    ("does not equal", Check::NotEquals),
    ("does not contain", Check::NotContains),
    ("does not exist", Check::NotExists),
    ("is of type", Check::IsType),
    ("is less than", Check::LessThan),
    ("is greater than", Check::GreaterThan),
];

/// The first word and the rest. Spaces inside brackets or quotes belong to the word, and a sign of
/// comparison ends it.
fn first_word(text: &str) -> (&str, &str) {
    let (text, mut depth, mut quote) = (text.trim(), 0_usize, None);
    let end = text.find(|c: char| {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(c),
            (None, '[' | '(') => depth += 1,
            (None, ']' | ')') => depth = depth.saturating_sub(1),
            (None, _) => return depth == 0 && (c.is_whitespace() || "=!<>".contains(c)),
        }
        false
    });
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_start())
}

fn unquoted(text: &str) -> String {
    let single = || Some(text.strip_prefix('\'')?.strip_suffix('\'')?.to_owned());
    let double = serde_json::from_str(text).ok();
    double.or_else(single).unwrap_or_else(|| text.to_owned())
}

/// The event or topic that `text` names after a leading `on`, and what follows it.
fn leading_filter(text: &str) -> (String, &str) {
    match first_word(text) {
        ("on", rest) => (unquoted(first_word(rest).0), first_word(rest).1),
        _ => (String::new(), text),
    }
}

/// What [`leading_filter`] reads, with a space after it.
fn filter_notation(on: &str) -> String {
    match on {
        "" => String::new(),
        _ if first_word(on).0 == on => format!("on {on} "),
        _ => format!("on {} ", serde_json::Value::from(on)),
    }
}

/// The longest check that `text` starts with, and what follows it.
fn leading_check(text: &str) -> Option<(Check, &str)> {
    let words = Check::ALL.iter().map(|check| (check.as_str(), *check));
    let found = words.chain(PHRASES).filter_map(|(phrase, check)| {
        let (start, rest) = text.split_at_checked(phrase.len())?;
        let is_sign = !phrase.starts_with(char::is_alphabetic);
        let ends = is_sign || rest.is_empty() || rest.starts_with(char::is_whitespace);
        let is_same = (start.replace('-', " ")).eq_ignore_ascii_case(&phrase.replace('-', " "));
        (is_same && ends).then_some((check, rest.trim()))
    });
    found.min_by_key(|(_, rest)| rest.len())
}

/// Reads `status equals 200`, `$.items.length > 0`, `header Location exists` or `openapi`.
/// A JSONPath that was written without its `$`.
fn rooted(path: &str) -> String {
    let dot = if path.starts_with(['.', '[']) {
        ""
    } else {
        "."
    };
    format!("${dot}{path}")
}

impl FromStr for Assertion {
    type Err = EditError;

    fn from_str(text: &str) -> Result<Self, EditError> {
        let (subject, mut rest) = first_word(text);
        let word = subject.to_ascii_lowercase();
        let mut assertion = Self::new(Target::Json, Check::MatchesSchema, "");
        if subject.starts_with('$') {
            subject.clone_into(&mut assertion.path);
        } else if subject.contains(['.', '[']) {
            assertion.path = rooted(subject);
        } else {
            let word = match word.as_str() {
                "jsonpath" => "json",
                "duration" => "time",
                word => word,
            };
            let known = Target::ALL.iter().find(|it| it.as_str() == word);
            assertion.target = *known.ok_or_else(|| {
                let hint = typo_hint(word, Target::ALL.iter().map(|it| it.as_str()));
                EditError(format!(
                    "a check starts with status, header NAME, a JSONPath such as $.id, xml XPATH, body, time, size, schema or openapi, not `{subject}`{hint}"
                ))
            })?;
            if matches!(assertion.target, Target::Message | Target::MessageCount) {
                (assertion.on, rest) = leading_filter(rest);
            }
            let (argument, after) = first_word(rest);
            match assertion.target {
                Target::Header => (assertion.name, rest) = (unquoted(argument), after),
                Target::Json | Target::Xml => (assertion.path, rest) = (unquoted(argument), after),
                Target::Message if argument.starts_with('$') => {
                    (assertion.path, rest) = (argument.to_owned(), after);
                }
                _ => {}
            }
        }
        let expected = match (leading_check(rest), assertion.target) {
            (Some((check, expected)), _) => {
                assertion.check = check;
                expected
            }
            (None, Target::Schema | Target::Openapi | Target::McpOutputSchema) => rest,
            (None, Target::Status) if rest.parse::<u16>().is_ok() => {
                assertion.check = Check::Equals;
                rest
            }
            (None, _) => {
                let words: Vec<_> = Check::ALL.iter().map(|it| it.as_str()).collect();
                let hint = typo_hint(first_word(rest).0, words.iter().copied());
                return Err(EditError(format!(
                    "after `{subject}` comes one of {}, or a sign such as == or <{hint}",
                    words.join(", ")
                )));
            }
        };
        let takes_none = match assertion.check {
            Check::IsSorted => expected.is_empty(),
            check => matches!(check, Check::Exists | Check::NotExists | Check::IsUnique),
        };
        let is_whole = matches!(assertion.target, Target::Openapi | Target::McpOutputSchema);
        if expected.is_empty() != (takes_none || is_whole) {
            return Err(EditError(if expected.is_empty() {
                format!(
                    "`{}` needs a value after it; write \"\" for empty text",
                    assertion.check
                )
            } else {
                format!("nothing may follow this check, but `{expected}` does")
            }));
        }
        assertion.expected = unquoted(match assertion.target {
            Target::Time => expected.trim_end_matches("ms").trim_end(),
            Target::Size => expected.trim_end_matches("bytes").trim_end(),
            _ => expected,
        });
        crate::check::validate(&assertion).map_err(|error| EditError(error.problem))?;
        Ok(assertion)
    }
}

impl Assertion {
    /// The check on one line, which parses as the same check.
    pub fn notation(&self) -> String {
        let subject = match self.target {
            Target::Json => self.path.trim().to_owned(),
            Target::Header => format!("header {}", self.name),
            Target::Openapi | Target::McpOutputSchema => return self.target.to_string(),
            other => format!("{other} {}{}", filter_notation(&self.on), self.path)
                .trim_end()
                .to_owned(),
        };
        let expected = &self.expected;
        let is_bare = !expected.is_empty() && unquoted(expected.trim()) == *expected;
        match self.check {
            check @ (Check::Exists | Check::NotExists | Check::IsUnique) => {
                format!("{subject} {check}")
            }
            check @ Check::IsSorted if expected.is_empty() => format!("{subject} {check}"),
            check if is_bare => format!("{subject} {check} {expected}"),
            check => format!("{subject} {check} {}", serde_json::Value::from(&**expected)),
        }
    }
}

/// Reads `id=$.id`, `next=header Location`, `code=status` or `secret key=$.sha1`. A variable that
/// is named like a credential is a secret without that word.
impl FromStr for Capture {
    type Err = EditError;

    fn from_str(text: &str) -> Result<Self, EditError> {
        let form = "write a capture as NAME=$.path, or with header NAME, cookie NAME, xml XPATH, form NAME, status or body after the =";
        let (variable, source) = text.split_once('=').ok_or_else(|| EditError::new(form))?;
        let (variable, source) = (variable.trim(), source.trim());
        let marked = variable.strip_prefix("secret ").map(str::trim_start);
        let (from, path) = if source.starts_with('$') {
            (CaptureSource::Json, source)
        } else if source.starts_with('/') {
            (CaptureSource::Xml, source)
        } else {
            let (word, path) = source.split_once([' ', ':']).unwrap_or((source, ""));
            let word = match word {
                "jsonpath" => "json",
                "xpath" => "xml",
                word => word,
            };
            let mut known = CaptureSource::ALL.iter();
            let known = known.find(|it| it.as_str().eq_ignore_ascii_case(word));
            let words = CaptureSource::ALL.iter().map(|it| it.as_str());
            let is_path = !word.is_empty()
                && path.is_empty()
                && crate::workspace::typo_of(word, words).is_none();
            match known {
                Some(known) => (*known, path.trim()),
                None if is_path => return format!("{variable}={}", rooted(word)).parse(),
                None => return Err(EditError::new(form)),
            }
        };
        let (on, path) = match from {
            CaptureSource::Message | CaptureSource::LastMessage => leading_filter(path),
            _ => (String::new(), path),
        };
        let mut capture = Self::new(marked.unwrap_or(variable), from, unquoted(path));
        capture.on = on;
        capture.secret = marked.is_some() || is_credential_name(&capture.variable);
        capture.validate().map_err(EditError)?;
        Ok(capture)
    }
}

impl Capture {
    /// The capture on one line, as it is parsed.
    pub fn notation(&self) -> String {
        let secret = if self.secret { "secret " } else { "" };
        let source = match self.from {
            CaptureSource::Json => self.path.clone(),
            from => format!("{from} {}{}", filter_notation(&self.on), self.path),
        };
        format!("{secret}{}={}", self.variable, source.trim_end())
    }
}

/// Reads a part of a multipart form as cURL writes it: `name=text` or `name=@file`, either of them
/// with `;type=media/type` after it.
pub fn parse_part(text: &str) -> Result<Part, EditError> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, value) =
        pair.ok_or_else(|| EditError::new("write it as NAME=TEXT or NAME=@FILE"))?;
    let (value, content_type) = match value.rsplit_once(";type=") {
        Some((value, kind)) => (value, Some(kind.to_owned())),
        None => (value, None),
    };
    let file = value.strip_prefix('@');
    Ok(Part {
        name: name.to_owned(),
        value: if file.is_some() { "" } else { value }.to_owned(),
        file: file.map(unquoted),
        content_type,
        enabled: true,
    })
}
