//! The dynamic values and request variables of `.http` files.

use std::collections::{BTreeSet, HashSet};

use crate::import::dates::date_pattern;
use crate::import::references::reference;
use crate::import::tree::Notes;
use crate::template::literal;

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// JetBrains' fake data under `$random.`, and ours.
const FAKE: [(&str, &str); 9] = [
    ("uuid", "uuid"),
    ("email", "randomEmail"),
    ("bool", "randomBoolean"),
    ("name.firstName", "randomFirstName"),
    ("name.lastName", "randomLastName"),
    ("name.fullName", "randomFullName"),
    ("name.username", "randomUserName"),
    ("address.city", "randomCity"),
    ("company.name", "randomCompanyName"),
];

pub(super) struct Translator<'a> {
    /// The requests that have a `@name`.
    pub names: HashSet<&'a str>,
    /// What is read from the process or a `.env` file.
    pub process_names: BTreeSet<String>,
    pub notes: Notes,
}

impl Translator<'_> {
    pub fn template(&mut self, text: &str) -> String {
        let mut pieces = text.split("{{");
        let mut out = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            // In `{{{name}}`, the first brace is text.
            let (extra, piece) = piece.split_at(usize::from(piece.starts_with('{')));
            let (inside, rest) = piece.split_once("}}").unwrap_or((piece, ""));
            out += extra;
            match self
                .token(inside.trim())
                .filter(|_| inside.len() < piece.len())
            {
                Some(token) => out += &format!("{{{{{token}}}}}{rest}"),
                None => out.extend([&literal("{{"), piece]),
            }
        }
        out
    }

    fn token(&mut self, inside: &str) -> Option<String> {
        if let Some(call) = inside.strip_prefix('$') {
            let token = self.dynamic(call);
            if token.is_none() {
                let name: String = call
                    .chars()
                    .take_while(|c| c.is_alphanumeric() || *c == '.')
                    .collect();
                self.notes.add("", format!("{{{{${name}}}}} is not a value that can be carried over; it is sent as text"));
            }
            return token;
        }
        if let Some(name) = inside.strip_prefix('%').filter(|it| is_name(it)) {
            return Some(format!("$urlEncode({name})"));
        }
        match inside.splitn(4, '.').collect::<Vec<_>>()[..] {
            [name, side @ ("response" | "request"), part, query] if self.names.contains(name) => {
                let (request, quote) = (
                    reference(name),
                    if query.contains('\'') { '"' } else { '\'' },
                );
                let query = if part == "body" && !query.starts_with(['$', '/', '*']) {
                    format!("$.{query}")
                } else {
                    query.to_owned()
                };
                Some(match (side, part, &*query) {
                    (_, "body", "*") => format!("${side}Body({request})"),
                    ("request", "body", _) => {
                        format!("$requestJSONPath({request}, {quote}{query}{quote})")
                    }
                    (_, "body", _) => format!("$response({request}, {quote}{query}{quote})"),
                    ("response", "cookies", name) => {
                        let name = name.strip_suffix(".value").unwrap_or(name);
                        format!("$responseCookie({request}, {quote}{name}{quote})")
                    }
                    _ => format!("${side}Header({request}, {quote}{query}{quote})"),
                })
            }
            [name, "response", "body" | "headers" | "cookies", _] => {
                let remark = format!(
                    "no request is named `{name}`, so a value from its response is missing; put `# @name {name}` above it"
                );
                self.notes.add("", remark);
                Some(inside.to_owned())
            }
            _ => Some(inside.to_owned()),
        }
    }

    fn dynamic(&mut self, call: &str) -> Option<String> {
        let (name, rest) = call.split_at(call.find([' ', '(']).unwrap_or(call.len()));
        let rest = rest.trim();
        let (format, rest) = match rest.chars().next().filter(|it| "\"'".contains(*it)) {
            Some(quote) => rest[1..]
                .split_once(quote)
                .map(|(format, rest)| (Some(format), rest))?,
            None => (None, rest),
        };
        let words: Vec<_> = rest
            .split([' ', '(', ')', ','])
            .filter(|it| !it.is_empty())
            .collect();
        let number = |word: &str| word.parse::<i64>().ok();
        let text = |length: &str, alphabet: &str| {
            Some(format!("$randomString({}, '{alphabet}')", number(length)?))
        };
        let mut process = |variable: &str| {
            is_name(variable).then(|| self.process_names.insert(variable.to_owned()))?;
            Some(format!("process.env.{variable}"))
        };
        match (name, &words[..]) {
            ("guid" | "uuid", []) => Some("$uuid".to_owned()),
            ("isoTimestamp", []) => Some("$isoTimestamp".to_owned()),
            ("randomInt" | "random.integer", []) => Some("$randomInt".to_owned()),
            // Neither tool ever gives the upper end.
            ("randomInt" | "random.integer", [least, end]) => Some(format!(
                "$randomInt({}, {})",
                number(least)?,
                number(end)?.checked_sub(1)?
            )),
            ("random.float", []) => Some("$randomFloat(0, 1000, 6)".to_owned()),
            ("random.float", [least, most]) => Some(format!(
                "$randomFloat({}, {}, 6)",
                least.parse::<f64>().ok()?,
                most.parse::<f64>().ok()?
            )),
            ("random.alphabetic", [length]) => text(length, LETTERS),
            ("random.alphanumeric", [length]) => text(length, &format!("{LETTERS}0123456789_")),
            ("random.hexadecimal", [length]) => text(length, "0123456789abcdef"),
            ("timestamp", shift) => {
                Some(format!("$timestamp('{}')", offset(shift)?).replace("('0')", ""))
            }
            ("datetime", ["iso8601", shift @ ..]) => {
                Some(format!("$isoTimestamp('{}')", offset(shift)?))
            }
            ("datetime", ["rfc1123", shift @ ..]) => {
                Some(format!("$httpDate('{}')", offset(shift)?))
            }
            ("datetime", shift) => Some(format!(
                "$date(\"{}\", '{}')",
                date_pattern(format?)?,
                offset(shift)?
            )),
            ("processEnv" | "dotenv", [variable]) => process(variable),
            (_, []) => match name.strip_prefix("env.") {
                Some(variable) => process(variable),
                None => FAKE
                    .iter()
                    .find(|it| name.strip_prefix("random.") == Some(it.0))
                    .map(|it| format!("${}", it.1)),
            },
            _ => None,
        }
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

/// `-3 d` as `-3d`. Months and years have no fixed length, and so no offset here.
fn offset(words: &[&str]) -> Option<String> {
    match words {
        [] => Some("0".to_owned()),
        [amount, unit @ ("ms" | "s" | "m" | "h" | "d" | "w")] => {
            Some(format!("{}{unit}", amount.parse::<i64>().ok()?))
        }
        _ => None,
    }
}
