//! Checks and captures as plain scripts, which can be read and changed in the other tool.

use serde_json::Value;

use super::Format;
use super::javascript::{Words, as_text, indented, literal, quoted};
use super::json_path::{Selection, select};
use super::suite::capture_flag;
use super::tree::{Context, Item};
use crate::check::{describe, validate};
use crate::template::{Piece, Template, has_token};
use crate::workspace::{Assertion, Capture, CaptureScope, CaptureSource, Check, Request, Target};

/// The syntax of our regular expressions that JavaScript reads differently.
const UNLIKE_JAVASCRIPT: [&str; 10] = [
    "(?P", "(?i", "(?m", "(?s", "(?x", "\\A", "\\z", "\\p", "\\P", "[[:",
];

fn switched(code: String, enabled: bool) -> String {
    if enabled {
        code
    } else {
        code.lines().map(|line| format!("// {line}\n")).collect()
    }
}

impl Context<'_> {
    pub fn checks(&mut self, item: &Item, request: &Request) -> String {
        let (words, mut code) = (self.format.words(), String::new());
        for check in &request.assertions {
            // The dynamic values that the other tool has take no arguments.
            let mut pieces = Template::new(&check.expected).pieces();
            let computes =
                pieces.any(|it| matches!(it, Piece::Dynamic(call) if call.contains('(')));
            let body = validate(check).ok().filter(|()| !computes);
            let body = body.and_then(|()| statements(self.format, check));
            let Some(body) = body else {
                let remark = format!(
                    "the check `{}`, which no script there can make",
                    describe(check)
                );
                self.left_out(item.place(), &remark);
                continue;
            };
            if check.target == Target::Body && self.format == Format::Bruno {
                self.notes.add(
                    item.place(),
                    "Bruno shows a check of the body a JSON response without its white space",
                );
            }
            let test = format!(
                "{}({}, () => {{\n{}}});\n",
                words.test,
                quoted(&describe(check)),
                indented(&body)
            );
            code += &switched(test, check.enabled);
        }
        code
    }

    pub fn captures(&mut self, item: &Item, request: &Request) -> String {
        let (words, mut code) = (self.format.words(), String::new());
        let added = self.captures.remove(&item.path).unwrap_or_default();
        let mut reset = std::collections::HashSet::new();
        for capture in request.captures.iter().chain(&added) {
            let Some(value) = captured(words, capture) else {
                let remark = format!(
                    "the capture of `{}`, which no script there can make",
                    capture.variable
                );
                self.left_out(item.place(), &remark);
                continue;
            };
            let set = match capture.scope {
                CaptureScope::Environment => words.set_in_environment,
                CaptureScope::Workspace => words.set_in_collection,
            };
            let (status, name, text) = (words.status, quoted(&capture.variable), as_text("value"));
            let (mut start, mut keep) = (String::new(), format!("{set}({name}, {text});"));
            if self.guarded.contains(&capture.variable) {
                let (set, flag) = (words.set, capture_flag(&capture.variable));
                keep = format!("{{\n    {keep}\n    {set}({flag}, true);\n  }}");
                if reset.insert(&capture.variable) {
                    start = format!("{set}({flag}, false);\n");
                }
            }
            let lines = format!(
                "{start}try {{\n  const value = {value};\n  if ({status} < 400 && value !== undefined) {keep}\n}} \
                 catch (error) {{\n  console.warn({name}, \"was not captured:\", error.message);\n}}\n"
            );
            code += &switched(lines, capture.enabled);
        }
        code
    }
}

fn captured(words: &Words, capture: &Capture) -> Option<String> {
    let start = quoted(&format!("{}=", capture.path));
    let after_name =
        format!("filter((it) => it.startsWith({start})).map((it) => it.slice({start}.length)");
    Some(match capture.from {
        CaptureSource::Status => words.status.to_owned(),
        CaptureSource::Body => words.text.to_owned(),
        CaptureSource::Header => format!("{} ?? undefined", words.header(&capture.path)),
        CaptureSource::Cookie => {
            format!("{}.{after_name}.split(\";\")[0]).pop()", words.set_cookies)
        }
        CaptureSource::Form => format!(
            "{}.split(\"&\").{after_name}.replace(/\\+/g, \" \")).map(decodeURIComponent)[0]",
            words.text
        ),
        CaptureSource::Json => match select(words.json, &capture.path)? {
            Selection::One(value) => value,
            Selection::Many(values) => format!("{values}[0]"),
        },
        _ => return None,
    })
}

/// What a compared value can be.
#[derive(Clone, Copy, PartialEq)]
enum Type {
    Number,
    Text,
    Json,
}

fn statements(format: Format, check: &Assertion) -> Option<String> {
    let words = format.words();
    let expect = words.expect;
    let is_negated = matches!(check.check, Check::NotEquals | Check::NotContains);
    let errors = format!("({}.errors ?? [])", words.json);
    let (value, kind) = match (check.target, check.check) {
        (Target::Status, _) => (words.status.to_owned(), Type::Number),
        (Target::Time, _) => (words.time.to_owned(), Type::Number),
        (Target::Size, _) => (words.size.to_owned(), Type::Number),
        (Target::Body, _) => (words.text.to_owned(), Type::Text),
        (Target::Header, _) => {
            let missing = if is_negated { "\"\"" } else { "undefined" };
            (
                format!("{} ?? {missing}", words.header(&check.name)),
                Type::Text,
            )
        }
        (Target::GraphqlErrors, Check::Exists | Check::NotExists) => {
            (format!("{errors}[0]"), Type::Json)
        }
        (Target::GraphqlErrors, Check::Contains | Check::NotContains) => (
            format!("{errors}.map((it) => it.message).join(\"\\n\")"),
            Type::Text,
        ),
        (Target::GraphqlErrors, _) => (format!("{errors}.length"), Type::Number),
        (Target::Schema, _) => return Some(schema(words, &check.expected)),
        (Target::Json, _) => match select(words.json, &check.path)? {
            Selection::One(value) => (value, Type::Json),
            Selection::Many(values) => {
                return Some(format!(
                    "const values = {values};\n{}",
                    of_many(words, check)?
                ));
            }
        },
        _ => return None,
    };
    let exists = format!("{expect}(value).to.not.equal(undefined);\n");
    let test = match check.check {
        Check::Exists => exists,
        Check::NotExists => format!("{expect}(value).to.equal(undefined);\n"),
        _ if kind == Type::Number => comparison(words, check, kind)?,
        _ => exists + &comparison(words, check, kind)?,
    };
    Some(format!("const value = {value};\n{test}"))
}

/// Both tools have Ajv, in versions that know draft 7. `$defs` work there as any other place does.
fn schema(words: &Words, expected: &str) -> String {
    let schema = match serde_json::from_str::<Value>(expected) {
        Ok(mut schema) => {
            schema.as_object_mut().map(|it| it.shift_remove("$schema"));
            literal(&schema)
        }
        Err(_) => format!("JSON.parse({})", words.filled(expected)),
    };
    format!(
        "const ajv = new (require(\"ajv\"))({{ strict: false, unknownFormats: \"ignore\", logger: false }});\nconst schema = {schema};\n\
         {}(ajv.validate(schema, {}), ajv.errorsText()).to.equal(true);\n",
        words.expect, words.json
    )
}

/// The statements for a list in `values`.
fn of_many(words: &Words, check: &Assertion) -> Option<String> {
    let expect = words.expect;
    let some = match check.check {
        // These hold for no values at all.
        Check::NotEquals | Check::NotContains => String::new(),
        _ => format!("{expect}(values.length).to.be.above(0);\n"),
    };
    Some(
        match (check.check, serde_json::from_str::<Value>(&check.expected)) {
            (Check::Exists, _) => some,
            (Check::NotExists, _) => format!("{expect}(values).to.eql([]);\n"),
            (Check::Contains, _) => {
                let (held, part) = (held(), part(words, check, Type::Json));
                format!(
                    "{expect}(values.some((value) => {held}.includes({part}))).to.equal(true);\n"
                )
            }
            (Check::Equals, Ok(list @ Value::Array(_))) => {
                let list = literal(&list);
                format!(
                    "if (JSON.stringify(values) === JSON.stringify({list})) return;\n{some}values.forEach((value) => {expect}(value).to.eql({list}));\n"
                )
            }
            _ => format!(
                "{some}for (const value of values) {}",
                comparison(words, check, Type::Json)?
            ),
        },
    )
}

/// What `contains` searches in a JSON value: an array's items, an object's keys, or the text.
fn held() -> String {
    format!(
        "(Array.isArray(value) ? value.map((it) => {}) : value && typeof value === \"object\" ? Object.keys(value) : String(value))",
        as_text("it")
    )
}

/// What `contains` searches for.
fn part(words: &Words, check: &Assertion, kind: Type) -> String {
    match serde_json::from_str::<Value>(&check.expected) {
        Ok(whole @ (Value::Object(_) | Value::Array(_))) if kind == Type::Json => {
            quoted(&whole.to_string())
        }
        _ => words.filled(&check.expected),
    }
}

/// The values that are equal to `expected`, as literals.
fn equal_values(expected: &str, kind: Type) -> Vec<String> {
    let expected = expected.trim();
    match (serde_json::from_str::<Value>(expected), kind) {
        (Err(_), _) | (_, Type::Text) => vec![quoted(expected)],
        (Ok(value), Type::Number) | (Ok(value @ (Value::Object(_) | Value::Array(_))), _) => {
            vec![literal(&value)]
        }
        (Ok(value), Type::Json) => vec![literal(&value), quoted(expected)],
    }
}

/// One statement about `value`, which is there.
fn comparison(words: &Words, check: &Assertion, kind: Type) -> Option<String> {
    let (expect, expected) = (words.expect, check.expected.trim());
    let not = if matches!(check.check, Check::NotEquals | Check::NotContains) {
        "not."
    } else {
        ""
    };
    let text = if kind == Type::Text {
        "value".to_owned()
    } else {
        as_text("value")
    };
    let order = |word: &str| {
        let value = if kind == Type::Number {
            "value"
        } else {
            "Number(JSON.stringify(value).replace(/\"/g, \"\") || NaN)"
        };
        let bound = expected.parse::<serde_json::Number>().map_or_else(
            |_| format!("Number({})", words.filled(expected)),
            |it| it.to_string(),
        );
        format!("{expect}({value}).to.be.{word}({bound})")
    };
    let code = match check.check {
        Check::Equals | Check::NotEquals if has_token(expected) => {
            format!(
                "{expect}({text}.trim()).to.{not}equal({}.trim())",
                words.filled(expected)
            )
        }
        Check::IsOneOf if has_token(expected) => {
            format!(
                "{expect}({text}.trim()).to.be.oneOf({}.split(\",\").map((it) => it.trim()))",
                words.filled(expected)
            )
        }
        Check::Equals | Check::NotEquals | Check::IsOneOf => {
            let is_separator = |c: char| c == ',' && check.check == Check::IsOneOf;
            let values: Vec<_> = expected
                .split(is_separator)
                .flat_map(|it| equal_values(it, kind))
                .collect();
            let value = if kind == Type::Text {
                "value.trim()"
            } else {
                "value"
            };
            match &values[..] {
                [only] => format!("{expect}({value}).to.{not}eql({only})"),
                _ => format!(
                    "{expect}({value}).to.{not}be.oneOf([{}])",
                    values.join(", ")
                ),
            }
        }
        Check::Contains | Check::NotContains => {
            let held = if kind == Type::Json { held() } else { text };
            format!(
                "{expect}({held}).to.{not}include({})",
                part(words, check, kind)
            )
        }
        Check::LessThan => order("below"),
        Check::AtMost => order("at.most"),
        Check::GreaterThan => order("above"),
        Check::AtLeast => order("at.least"),
        Check::Matches => {
            let (pattern, flags) = check
                .expected
                .strip_prefix("(?i)")
                .map_or((&*check.expected, ""), |it| (it, ", \"i\""));
            if UNLIKE_JAVASCRIPT.iter().any(|it| pattern.contains(it)) {
                return None;
            }
            format!(
                "{expect}({text}).to.match(new RegExp({}{flags}))",
                words.filled(pattern)
            )
        }
        Check::IsType if expected == "integer" => {
            format!("{expect}(Number.isInteger(value)).to.equal(true)")
        }
        Check::IsType => format!("{expect}(value).to.be.a({})", words.filled(expected)),
        _ => return None,
    };
    Some(code + ";\n")
}
