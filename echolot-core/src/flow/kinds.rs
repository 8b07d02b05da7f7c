//! The kinds of block: their fixed ports, their settings, and a guide to them for models.

use std::fmt::Write;

/// One kind of block.
#[derive(Debug)]
pub(super) struct Kind {
    pub name: &'static str,
    pub inputs: &'static [&'static str],
    pub outputs: &'static [&'static str],
    /// Keys of `[blocks.settings]`; a required one ends in `*`.
    settings: &'static [&'static str],
    help: &'static str,
}

macro_rules! kinds {
    ($($name:literal: $inputs:tt => $outputs:tt, $settings:tt, $help:literal;)*) => {
        pub(super) const KINDS: &[Kind] = &[
            $(Kind { name: $name, inputs: &$inputs, outputs: &$outputs, settings: &$settings, help: $help },)*
        ];
    };
}

kinds! {
    "start": [] => ["run"], [], "always there, with the id start; also a port per input";
    "output": ["value"] => [], [], "the result; at most one";
    "request": ["send"] => ["success", "fail"], ["request*", "variables"],
        "sends a saved request. Any other input port (from: name=block; variables lists such names), and each key of an object at send, is a {{variable}} for this send. Success is 2xx with passing checks";
    "poll": ["send"] => ["success", "timeout", "fail"], ["request*", "variables", "until", "interval", "deadline"],
        "sends again every interval (5 s) until the condition (2xx) or the deadline (300 s)";
    "tool": ["run"] => ["result", "fail"], ["tool*", "arguments"], "a built-in tool; keys of an incoming object join the JSON arguments";
    "flow": ["input"] => ["output", "fail"], ["flow*"], "another flow, given an object of inputs";
    "if": ["value"] => ["true", "false"], ["condition*"], "passes the value on";
    "switch": ["value"] => ["default"], ["cases*"], "[{name, condition}]; a port per case, the first true one fires";
    "evaluate": [] => ["result", "fail"], ["code*", "inputs"], "JavaScript: the last expression or a return. Each input port is a variable: value, or those that from names, as in a=block";
    "delay": ["value"] => ["value"], ["milliseconds*"], "";
    "repeat": ["run"] => ["index", "done"], ["count*", "until"],
        "blocks behind index (from 0) run count times, in turn. until: a condition on a round's last response that ends the loop";
    "for-each": ["list"] => ["item", "index", "done"], [], "blocks behind item run for each, in turn";
    "collect": ["item"] => ["list"], [], "a list of one item a round, when its loop ends";
    "merge": ["a", "b", "c", "d"] => ["value"], [], "joins branches: the first of its inputs that got a value";
    "value": ["run"] => ["value"], ["value*"], "a constant; needs no input";
    "template": ["values"] => ["text"], ["text*"], "";
    "select": ["value"] => ["all"], ["fields*"], "[{name, path}]; a port per field";
    "set-variable": ["value"] => ["value"], ["variables*"],
        "[{name, path, scope: run|environment|workspace, secret}], for {{name}} in later requests. secret: true is the only way to use a masked value, such as a token";
    "get-variable": ["run"] => ["value"], ["name*"], "needs no input";
    "assert": ["value"] => ["passed", "failed"], ["checks*"], "[{name, condition}], each a test of the run";
    "write-file": ["value"] => ["path", "fail"], ["path*", "format"], "json, text or csv, inside the workspace";
    "log": ["value"] => ["value"], ["message"], "";
    "display": ["value"] => ["value"], ["format"], "";
    "notify": ["value"] => ["value"], ["title*", "message"], "";
    "approve": ["run"] => ["approved", "declined"], ["message*"], "a person decides";
    "ask": ["run"] => ["answers", "cancelled"], ["message", "fields*"],
        "[{name, label, type: text|number|bool|secret|choice, choices, default}]; a port per field";
    "show-and-wait": ["run", "until"] => ["done"], ["title", "message*", "code", "link", "qr"], "until a person confirms or until gets a value";
}

impl Kind {
    /// The kind of this name, however its words are joined: `for-each`, `forEach`, `For Each`.
    pub fn named(name: &str) -> Option<&'static Self> {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes()
                .filter(u8::is_ascii_alphanumeric)
                .map(|byte| byte.to_ascii_lowercase())
        }
        KINDS
            .iter()
            .find(|kind| letters(kind.name).eq(letters(name)))
    }

    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.settings.iter().map(|key| key.trim_end_matches('*'))
    }

    /// The keys of each entry of its setting that is a list of tables.
    pub fn entry_keys(&self) -> &'static [&'static str] {
        match self.name {
            "switch" | "assert" => &["name", "condition"],
            "select" => &["name", "path"],
            "set-variable" => &["name", "path", "scope", "secret"],
            "ask" => &["name", "label", "type", "choices", "default"],
            _ => &[],
        }
    }

    pub fn required(&self) -> impl Iterator<Item = &'static str> {
        self.settings.iter().filter_map(|key| key.strip_suffix('*'))
    }
}

/// How blocks, values and loops work, in few words, for a model that is to write an
/// [`Outline`](super::Outline).
pub fn guide() -> String {
    let mut text = String::from(include_str!("guide.txt"));
    for kind in KINDS {
        let (inputs, outputs) = (kind.inputs.join(","), kind.outputs.join(","));
        let line = format!(
            "{} [{inputs} > {outputs}] {} {}",
            kind.name,
            kind.settings.join(","),
            kind.help
        );
        let _ = writeln!(
            text,
            "{}",
            line.split_whitespace().collect::<Vec<_>>().join(" ")
        );
    }
    text
}
