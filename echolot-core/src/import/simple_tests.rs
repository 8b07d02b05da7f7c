//! Test scripts that only assert and store values, read as checks and captures.
//!
//! A script counts only if all of it is understood, so nothing that it does is lost.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::template::literal;
use crate::workspace::{Assertion, Capture, CaptureScope, CaptureSource, Check, Target};

/// Longer scripts are seldom simple, and are not looked at.
const MAX_CODE_BYTES: usize = 20_000;
/// Chai's words that mean nothing.
const FILLERS: [&str; 12] = [
    "to", "be", "been", "is", "that", "which", "and", "has", "have", "with", "at", "deep",
];

/// The checks and captures that do all that `code` does.
pub(super) fn read(code: &str) -> Option<(Vec<Assertion>, Vec<Capture>)> {
    static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let pattern = r#"//.*|/\*(?s:.*?)\*/|"[^"\\\n]*"|'[^'\\\n]*'|-?\d+(\.\d+)?|[\w$]+|=>|\S"#;
        Regex::new(pattern).ok()
    });
    let tokens = TOKEN.as_ref().filter(|_| code.len() <= MAX_CODE_BYTES)?;
    let tokens = tokens.find_iter(code).map(|it| it.as_str());
    let tokens = Vec::from_iter(tokens.filter(|it| !it.starts_with("//") && !it.starts_with("/*")));
    let mut reader = Reader {
        rest: &tokens,
        ..Reader::default()
    };
    while !reader.rest.is_empty() {
        reader.statement()?;
    }
    let is_valid = reader
        .checks
        .iter()
        .all(|it| crate::check::validate(it).is_ok());
    // A capture takes nothing from a response with an error status.
    let expects_error = (reader.checks.iter())
        .any(|it| it.target == Target::Status && it.expected.split(", ").any(|code| code >= "4"));
    (is_valid && (!expects_error || reader.captures.is_empty()))
        .then_some((reader.checks, reader.captures))
}

/// A part of the response: a target, with its JSONPath or the header's name.
type Subject = (Target, String);

#[derive(Default)]
struct Reader<'a> {
    rest: &'a [&'a str],
    names: HashMap<&'a str, Subject>,
    /// The name of the test that is being read.
    test: Option<String>,
    checks: Vec<Assertion>,
    captures: Vec<Capture>,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.rest.split_off_first().copied()
    }

    /// Takes these tokens, given between spaces, if they come next.
    fn take(&mut self, tokens: &str) -> bool {
        let mut rest = self.rest;
        let is_next = (tokens.split(' ')).all(|it| rest.split_off_first() == Some(&it));
        if is_next {
            self.rest = rest;
        }
        is_next
    }

    fn need(&mut self, tokens: &str) -> Option<()> {
        self.take(tokens).then_some(())
    }

    /// A string, a number, `true`, `false` or `null`.
    fn literal(&mut self) -> Option<Value> {
        let token = self.next()?;
        match token.strip_prefix(['"', '\'']) {
            Some(text) => Some(text.get(..text.len().checked_sub(1)?)?.into()),
            None => serde_json::from_str(token).ok(),
        }
    }

    fn string(&mut self) -> Option<String> {
        self.literal()?.as_str().map(str::to_owned)
    }

    fn statement(&mut self) -> Option<()> {
        let scopes = [
            ("environment", CaptureScope::Environment),
            ("collectionVariables", CaptureScope::Workspace),
            ("globals", CaptureScope::Workspace),
        ];
        if self.take(";") {
            Some(())
        } else if self.take("var") || self.take("let") || self.take("const") {
            let name = self.next()?;
            self.need("=")?;
            let subject = self.subject()?;
            self.names.insert(name, subject).is_none().then_some(())
        } else if self.test.is_none() && self.take("pm . test (") {
            self.test()
        } else if self.take("pm . response . to .") {
            self.response_test()
        } else if self.take("pm . expect (") {
            let subject = self.subject()?;
            self.need(")")?;
            self.expectation(&subject)
        } else {
            let mut scopes = scopes.into_iter();
            let (_, scope) = scopes.find(|(name, _)| self.take(&format!("pm . {name} . set (")))?;
            self.capture(scope)
        }
    }

    fn test(&mut self) -> Option<()> {
        let (count, mut outer) = (self.checks.len(), self.names.clone());
        self.test = Some(self.string()?);
        (self.take(", function ( )") || self.take(", ( ) =>")).then_some(())?;
        if self.take("{") {
            while !self.take("}") {
                self.statement()?;
            }
        } else {
            self.statement()?;
        }
        std::mem::swap(&mut self.names, &mut outer);
        self.test = None;
        self.need(")").filter(|()| self.checks.len() > count)
    }

    fn capture(&mut self, scope: CaptureScope) -> Option<()> {
        let name = self.string()?;
        self.need(",")?;
        let (target, path) = self.subject()?;
        let from = match target {
            Target::Json => CaptureSource::Json,
            Target::Header => CaptureSource::Header,
            Target::Body => CaptureSource::Body,
            _ => return None,
        };
        let mut capture = Capture::new(name, from, path);
        capture.scope = scope;
        capture.validate().ok()?;
        self.captures.push(capture);
        self.need(")")
    }

    fn subject(&mut self) -> Option<Subject> {
        let plain = [
            ("pm . response . code", Target::Status),
            ("pm . response . responseTime", Target::Time),
            ("pm . response . text ( )", Target::Body),
        ];
        if let Some((_, target)) = plain.into_iter().find(|(tokens, _)| self.take(tokens)) {
            return Some((target, String::new()));
        } else if self.take("pm . response . headers . get (") {
            let name = self.string()?;
            return self.need(")").map(|()| (Target::Header, name));
        }
        let is_body =
            self.take("pm . response . json ( )") || self.take("JSON . parse ( responseBody )");
        let (target, mut path) = if is_body {
            (Target::Json, "$".to_owned())
        } else {
            let name = self.next()?;
            self.names.get(name)?.clone()
        };
        loop {
            if target != Target::Json {
                break;
            } else if self.take(".") {
                path += &format!(".{}", self.next()?);
            } else if self.take("[") {
                path += &format!("[{}]", self.literal()?);
                self.need("]")?;
            } else {
                break;
            }
        }
        // What follows a method's name is no statement, so a call ends the reading.
        (!path.contains("{{") && !path.contains("[-")).then_some((target, path))
    }

    /// What follows `pm.response.to.`
    fn response_test(&mut self) -> Option<()> {
        let status = (Target::Status, String::new());
        if self.take("be . ok") {
            self.check(&status, Check::Equals, "200")
        } else if self.take("have . status (") {
            let code = self.literal()?.as_u64()?;
            self.check(&status, Check::Equals, &code.to_string())?;
            self.need(")")
        } else {
            self.need("have . header (")?;
            let header = (Target::Header, self.string()?);
            self.check(&header, Check::Exists, "")?;
            self.need(")")
        }
    }

    /// The chain after `pm.expect(…)`.
    fn expectation(&mut self, subject: &Subject) -> Option<()> {
        let (count, mut is_negated) = (self.checks.len(), false);
        while self.take(".") {
            let word = self.next()?;
            let arguments = self.arguments()?;
            match (word, &arguments[..]) {
                (word, []) if FILLERS.contains(&word) => {}
                ("not", []) => is_negated = true,
                (word, arguments) => {
                    self.assertion(subject, word, arguments, is_negated)?;
                    // After `property`, a chain goes on with that property's value.
                    (word != "property" || !self.rest.starts_with(&["."])).then_some(())?;
                }
            }
        }
        (self.checks.len() > count).then_some(())
    }

    /// Those of a call that comes next. A list counts as its items.
    fn arguments(&mut self) -> Option<Vec<Value>> {
        let mut all = Vec::new();
        if self.take("(") {
            let end = if self.take("[") { "] )" } else { ")" };
            all.extend((end != ")").then(|| Value::Array(Vec::new())));
            while !self.take(end) {
                all.push(self.literal()?);
                self.take(",");
            }
        }
        Some(all)
    }

    fn assertion(
        &mut self,
        subject: &Subject,
        word: &str,
        arguments: &[Value],
        is_negated: bool,
    ) -> Option<()> {
        let is_json = subject.0 == Target::Json;
        // In quotes, a JSON string is not equal to the number that it spells.
        let written = |value: &Value| match value {
            Value::String(text) if !is_json => text.clone(),
            other => other.to_string(),
        };
        let below = |step: String| is_json.then(|| (Target::Json, subject.1.clone() + &step));
        let [equals, contains] = if is_negated {
            [Check::NotEquals, Check::NotContains]
        } else {
            [Check::Equals, Check::Contains]
        };
        let (subject, check, expected) = match (word, arguments) {
            ("eql" | "equal" | "equals" | "eq", [value]) if !value.is_array() => {
                (subject.clone(), equals, written(value))
            }
            ("true" | "false" | "null", []) if is_json => (subject.clone(), equals, word.into()),
            ("include" | "includes" | "contain" | "contains", [Value::String(text)]) => {
                (subject.clone(), contains, text.clone())
            }
            ("empty", []) if is_negated => {
                (below(".length".into())?, Check::GreaterThan, "0".into())
            }
            _ if is_negated => return None,
            ("exist", []) if is_json => (subject.clone(), Check::NotEquals, "null".into()),
            ("a" | "an", [Value::String(kind)]) => (subject.clone(), Check::IsType, kind.clone()),
            ("property", [name @ Value::String(_)]) => {
                (below(format!("[{name}]"))?, Check::Exists, String::new())
            }
            ("property", [name @ Value::String(_), value]) => {
                (below(format!("[{name}]"))?, Check::Equals, written(value))
            }
            ("lengthOf" | "length", [Value::Number(count)]) => {
                (below(".length".into())?, Check::Equals, count.to_string())
            }
            ("oneOf", [Value::Array(_), choices @ ..]) if choices.iter().all(Value::is_number) => {
                let choices = Vec::from_iter(choices.iter().map(Value::to_string)).join(", ");
                (subject.clone(), Check::IsOneOf, choices)
            }
            (word, [Value::Number(limit)]) => (subject.clone(), order(word)?, limit.to_string()),
            _ => return None,
        };
        self.check(&subject, check, &expected)
    }

    /// Outside a test, a failure would end the script instead.
    fn check(&mut self, (target, place): &Subject, check: Check, expected: &str) -> Option<()> {
        let mut assertion = Assertion::new(*target, check, literal(expected));
        assertion.label = self.test.clone()?;
        match target {
            Target::Header => assertion.name.clone_from(place),
            _ => assertion.path.clone_from(place),
        }
        self.checks.push(assertion);
        Some(())
    }
}

fn order(word: &str) -> Option<Check> {
    Some(match word {
        "above" | "gt" | "greaterThan" => Check::GreaterThan,
        "below" | "lt" | "lessThan" => Check::LessThan,
        "least" | "gte" => Check::AtLeast,
        "most" | "lte" => Check::AtMost,
        _ => return None,
    })
}
