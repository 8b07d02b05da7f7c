//! Values as JSON and YAML text. Numbers keep their digits.

use std::fmt::Write as _;

use super::tree::{Kind, Node};
use super::yaml;

/// How JSON text is spaced.
#[derive(Clone, Copy)]
pub(super) enum Spacing<'a> {
    Compact,
    /// On one line, with a space after each `:` and `,`.
    Inline,
    /// An entry a line: the current indentation, and one step of it.
    Lines(&'a str, &'a str),
}

impl Node<'_> {
    /// Compact JSON text.
    pub fn to_json(self) -> String {
        json(self, Spacing::Compact)
    }

    /// JSON text indented by two spaces.
    pub fn to_pretty_json(self) -> String {
        json(self, Spacing::Lines("", "  "))
    }

    /// Compact JSON text, unless it is longer than `limit` bytes. Stops early on large values.
    pub fn to_json_within(self, limit: usize) -> Option<String> {
        let mut out = String::new();
        write_json(self, Spacing::Compact, limit, &mut out);
        (out.len() <= limit).then_some(out)
    }

    /// A whole YAML document.
    pub fn to_yaml(self) -> String {
        yaml_value(self, 0, 2).trim_start().to_owned() + "\n"
    }
}

pub(super) fn json(node: Node<'_>, spacing: Spacing<'_>) -> String {
    let mut out = String::new();
    write_json(node, spacing, usize::MAX, &mut out);
    out
}

fn write_json(node: Node<'_>, spacing: Spacing<'_>, limit: usize, out: &mut String) {
    let (opener, closer) = match node.kind() {
        Kind::Map => ('{', '}'),
        Kind::List => ('[', ']'),
        Kind::String => return out.push_str(&quoted(node.text())),
        _ => return out.push_str(node.text()),
    };
    let deeper;
    let inner = match spacing {
        Spacing::Lines(indent, step) => {
            deeper = format!("{indent}{step}");
            Spacing::Lines(&deeper, step)
        }
        flat => flat,
    };
    out.push(opener);
    let children = node
        .entries()
        .map(|(key, value)| (Some(key), value))
        .chain(node.items().map(|item| (None, item)));
    for (position, (key, value)) in children.enumerate() {
        if out.len() > limit {
            return;
        }
        if position > 0 {
            out.push(',');
        }
        match inner {
            Spacing::Lines(indent, _) => out.extend(["\n", indent]),
            Spacing::Inline if position > 0 => out.push(' '),
            _ => {}
        }
        if let Some(key) = key {
            out.push_str(&json_key(key, inner));
        }
        write_json(value, inner, limit, out);
    }
    if let (Spacing::Lines(indent, _), true) = (spacing, node.len() > 0) {
        out.extend(["\n", indent]);
    }
    out.push(closer);
}

pub(super) fn json_key(key: &str, spacing: Spacing<'_>) -> String {
    quoted(key)
        + if matches!(spacing, Spacing::Compact) {
            ":"
        } else {
            ": "
        }
}

/// Characters that YAML forbids in text, or that some readers take for a line break.
fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// A double-quoted string that JSON and YAML read alike.
fn quoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if needs_escape(c) => drop(write!(out, "\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out.push('"');
    out
}

/// A string on one line, in quotes only where a YAML 1.1 or 1.2 reader would take it for something else.
pub(super) fn yaml_string(text: &str, in_flow: bool) -> String {
    if text.contains(needs_escape) {
        return quoted(text);
    }
    let is_version = text.matches('.').count() > 1 && !text.contains(':');
    let is_flow_syntax = in_flow && text.contains([',', '[', ']', '{', '}', ':', '?']);
    let plain = text.starts_with(|c: char| {
        c.is_alphabetic() || "/$(".contains(c) || c.is_ascii_digit() && is_version
    }) && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !is_flow_syntax
        && yaml::resolve(text).0 == Kind::String
        && !["y", "n", "yes", "no", "on", "off"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(text));
    if plain {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', "''"))
    }
}

/// A value on one line, in YAML's flow style.
pub(super) fn yaml_inline(node: Node<'_>, in_flow: bool) -> String {
    match node.kind() {
        Kind::String => yaml_string(node.text(), in_flow),
        Kind::List => format!(
            "[{}]",
            node.items()
                .map(|item| yaml_inline(item, true))
                .collect::<Vec<_>>()
                .join(", ")
        ),
        Kind::Map => {
            let entry =
                |(key, value)| format!("{}: {}", yaml_string(key, true), yaml_inline(value, true));
            format!(
                "{{{}}}",
                node.entries().map(entry).collect::<Vec<_>>().join(", ")
            )
        }
        _ => node.text().to_owned(),
    }
}

/// What follows a key's `:` in block style, with any further lines indented by `indent`.
pub(super) fn yaml_value(node: Node<'_>, indent: usize, step: usize) -> String {
    let margin = format!("\n{:indent$}", "");
    let mut out = String::new();
    for (key, value) in node.entries() {
        out.extend([
            &margin,
            &yaml_string(key, false),
            ":",
            &yaml_value(value, indent + step, step),
        ]);
    }
    for item in node.items() {
        out.extend([&margin, "-", &yaml_item(item, indent + 2, step)]);
    }
    if !out.is_empty() {
        return out;
    }
    let text = node.text();
    let lines = text.strip_suffix('\n').unwrap_or(text);
    let fits_a_block = lines.contains('\n')
        && lines.trim() == lines
        && lines
            .split('\n')
            .all(|line| !line.contains(needs_escape) && !line.ends_with(' '));
    if !fits_a_block {
        return format!(" {}", yaml_inline(node, false));
    }
    out.push_str(if lines.len() == text.len() {
        " |-"
    } else {
        " |"
    });
    for line in lines.split('\n') {
        out.extend([if line.is_empty() { "\n" } else { &margin }, line]);
    }
    out
}

/// What follows an item's `-`, whose content begins in column `indent`.
pub(super) fn yaml_item(node: Node<'_>, indent: usize, step: usize) -> String {
    format!(
        " {}",
        yaml_value(node, indent, step).trim_start_matches([' ', '\n'])
    )
}
