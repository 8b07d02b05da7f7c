//! A JSONPath as JavaScript, for tools that have no JSONPath.

use crate::template::has_token;
use std::sync::LazyLock;

use regex::Regex;

use super::javascript::quoted;

const CHILDREN: &str = "(it && typeof it === \"object\" ? Object.values(it) : [])";

/// An expression for what a path selects.
pub(super) enum Selection {
    /// The value, or `undefined`.
    One(String),
    /// A list of values.
    Many(String),
}

/// `None` for a path with a union, a slice with a step, or a function.
pub(super) fn select(root: &str, path: &str) -> Option<Selection> {
    let mut rest = path.trim().strip_prefix('$').filter(|it| !has_token(it))?;
    let first = format!("{root}{}", members(&mut rest));
    if rest.is_empty() {
        return Some(Selection::One(first));
    }
    let mut list = format!("[{first}]");
    while !rest.is_empty() {
        if rest.starts_with("..") {
            rest = &rest[if rest.starts_with("..[") { 2 } else { 1 }..];
            list += &format!(
                ".flatMap(function all(it) {{ return [it, ...{CHILDREN}.flatMap(all)]; }})"
            );
        } else if let Some(after) = rest.strip_prefix(".*").or(rest.strip_prefix("[*]")) {
            rest = after;
            list += &format!(".flatMap((it) => {CHILDREN})");
        } else if let Some(after) = rest.strip_prefix("[?") {
            rest = after;
            list += &format!(
                ".flatMap((it) => {CHILDREN}).filter((it) => {})",
                condition(&mut rest)?
            );
        } else {
            let (range, after) = rest.strip_prefix('[')?.split_once(']')?;
            let (from, to) = range.split_once(':')?;
            let bound = |text: &str, open: &str| match text.trim() {
                "" => Some(open.to_owned()),
                number => number.parse::<i64>().ok().map(|it| it.to_string()),
            };
            rest = after;
            list += &format!(
                ".flatMap((it) => (Array.isArray(it) ? it.slice({}, {}) : []))",
                bound(from, "0")?,
                bound(to, "undefined")?
            );
        }
        let members = members(&mut rest);
        if !members.is_empty() {
            list += &format!(".map((it) => it{members})");
        }
    }
    Some(Selection::Many(list + ".filter((it) => it !== undefined)"))
}

/// Takes the names and indexes at the start of `rest`.
fn members(rest: &mut &str) -> String {
    static MEMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"^(?:\.([\w-]+)|\['([^'\\]*)'\]|\["([^"\\]*)"\]|\[(-?[0-9]{1,9})\])"#).ok()
    });
    let mut code = String::new();
    while let Some(found) = MEMBER.as_ref().and_then(|it| it.captures(rest)) {
        let name = (1..=3)
            .find_map(|group| found.get(group))
            .map(|it| it.as_str());
        let is_word = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        code += &match (
            name,
            found.get(4).and_then(|it| it.as_str().parse::<i64>().ok()),
        ) {
            (Some(name), _) if is_word(name) => format!("?.{name}"),
            (Some(name), _) => format!("?.[{}]", quoted(name)),
            (None, Some(index)) if index < 0 => format!("?.at?.({index})"),
            (None, index) => format!("?.[{}]", index.unwrap_or_default()),
        };
        *rest = &rest[found[0].len()..];
    }
    code
}

/// Takes a filter up to its `]`: comparisons and tests for a member, joined by `&&` and `||`.
fn condition(rest: &mut &str) -> Option<String> {
    static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(
            r#"^(?:[=!<>]=|[<>()]|&&|\|\||true|false|null|-?[0-9][0-9.]*|'[^'\\\n]*'|"[^"\\\n]*")"#,
        )
        .ok()
    });
    let (mut code, mut is_operand) = (String::new(), false);
    loop {
        *rest = rest.trim_start();
        if let Some(after) = rest.strip_prefix(']') {
            *rest = after;
            return Some(code);
        }
        let is_negated = rest.starts_with("!@");
        if let Some(after) = rest[usize::from(is_negated)..].strip_prefix('@') {
            *rest = after;
            code += &format!("it{}", members(rest));
            if !is_operand && !rest.trim_start().starts_with(['=', '!', '<', '>']) {
                code += if is_negated {
                    " === undefined"
                } else {
                    " !== undefined"
                };
            }
            continue;
        }
        let token = TOKEN.as_ref()?.find(rest)?.as_str();
        *rest = &rest[token.len()..];
        is_operand = token.starts_with(['=', '!', '<', '>']);
        code += &match token {
            "==" | "!=" => format!(" {token}= "),
            _ if is_operand || token.starts_with(['&', '|']) => format!(" {token} "),
            _ => token.to_owned(),
        };
    }
}
