//! How the scripts of each tool spell the same things.

use serde_json::Value;

use super::Format;
use crate::template::has_token;

/// A string literal.
pub(super) fn quoted(text: &str) -> String {
    literal(&text.into())
}

/// JavaScript also ends a line at two characters that JSON leaves as they are.
pub(super) fn literal(value: &Value) -> String {
    value
        .to_string()
        .replace('\u{2028}', "\\u2028")
        .replace('\u{2029}', "\\u2029")
}

pub(super) fn indented(code: &str) -> String {
    code.lines().map(|line| format!("  {line}\n")).collect()
}

/// A value as a variable or a comparison gets it: a string as it is, anything else as JSON.
pub(super) fn as_text(value: &str) -> String {
    format!("(typeof {value} === \"string\" ? {value} : JSON.stringify({value}))")
}

pub(super) struct Words {
    pub test: &'static str,
    pub expect: &'static str,
    pub status: &'static str,
    pub json: &'static str,
    pub text: &'static str,
    pub time: &'static str,
    pub size: &'static str,
    pub header: &'static str,
    /// A list of all `Set-Cookie` lines.
    pub set_cookies: &'static str,
    pub fill: &'static str,
    /// Sets a variable for the run.
    pub set: &'static str,
    pub get: &'static str,
    /// Names the request to send next.
    pub next: &'static str,
    pub skip: &'static str,
    pub set_in_environment: &'static str,
    pub set_in_collection: &'static str,
}

const POSTMAN: Words = Words {
    test: "pm.test",
    expect: "pm.expect",
    status: "pm.response.code",
    json: "pm.response.json()",
    text: "pm.response.text()",
    time: "pm.response.responseTime",
    size: "pm.response.stream.length",
    header: "pm.response.headers.get",
    set_cookies: "pm.response.headers.all().filter((it) => /^set-cookie$/i.test(it.key)).map((it) => it.value)",
    fill: "pm.variables.replaceIn",
    set: "pm.variables.set",
    get: "pm.variables.get",
    next: "pm.execution.setNextRequest",
    skip: "pm.execution.skipRequest",
    set_in_environment: "pm.environment.set",
    set_in_collection: "pm.collectionVariables.set",
};

/// Bruno writes the variables of environments and collections to their files, so a capture, which
/// may be a credential, goes to neither.
const BRUNO: Words = Words {
    test: "test",
    expect: "expect",
    status: "res.getStatus()",
    json: "res.getBody()",
    text: "(typeof res.getBody() === \"string\" ? res.getBody() : JSON.stringify(res.getBody()))",
    time: "res.getResponseTime()",
    size: "res.getSize().body",
    header: "res.getHeader",
    set_cookies: "[].concat(res.getHeader(\"set-cookie\") ?? [])",
    fill: "bru.interpolate",
    set: "bru.setVar",
    get: "bru.getVar",
    next: "bru.runner.setNextRequest",
    skip: "bru.runner.skipRequest",
    set_in_environment: "bru.setVar",
    set_in_collection: "bru.setVar",
};

impl Format {
    pub(super) fn words(self) -> &'static Words {
        match self {
            Self::Postman => &POSTMAN,
            Self::Bruno => &BRUNO,
        }
    }
}

impl Words {
    /// The expression that gives the text of a template.
    pub fn filled(&self, template: &str) -> String {
        if has_token(template) {
            format!("{}({})", self.fill, quoted(template))
        } else {
            quoted(template)
        }
    }

    pub fn header(&self, name: &str) -> String {
        format!("{}({})", self.header, quoted(&name.trim().to_lowercase()))
    }
}
