//! Tables of workspace files, to pass as the `more` of a [`Scratch`](crate::Scratch) method.

use serde_json::Value;

pub fn variable(name: &str, value: &str) -> String {
    format!(
        "[[variables]]\nname = \"{name}\"\nvalue = {}\n",
        Value::from(value)
    )
}

pub fn secret(name: &str) -> String {
    format!("[[variables]]\nname = \"{name}\"\nsecret = true\n")
}

/// `target` is `status`, say, or `json $.id`, or `header Location`.
pub fn check(target: &str, check: &str, expected: &str) -> String {
    let (target, place) = match target.split_once(' ') {
        Some(("header", name)) => ("header", format!("name = \"{name}\"\n")),
        Some((target, path)) => (target, format!("path = {}\n", Value::from(path))),
        None => (target, String::new()),
    };
    let expected = Value::from(expected);
    format!(
        "[[assertions]]\ntarget = \"{target}\"\n{place}check = \"{check}\"\nexpected = {expected}\n"
    )
}
