//! Whether a script may change the built-ins, and so needs a realm of its own. That takes about
//! fifty times as long as a typical script.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Host, Script};

/// How many of the collection's files are read to tell. A script with more counts as changing them.
const MAX_FILES: usize = 32;

/// Modules of `js/modules.js` that files often require. Any other may be an installed package.
#[rustfmt::skip]
const OWN_MODULES: &[&str] = &[
    "ajv", "ajv-formats", "assert", "atob", "axios", "btoa", "buffer", "chai", "crypto", "crypto-js",
    "jsonwebtoken", "lodash", "moment", "nanoid", "path", "querystring", "tv4", "url", "util", "uuid",
];

/// Whether the code of `script` looks as if it changes a built-in, as in
/// `Date.prototype.addDays = …`, or loads a file of the collection that may do so.
pub(super) fn may_be_changed_by(script: &Script) -> bool {
    let mut files = Files {
        // Only a request's scripts can load files.
        host: script.host.as_deref().filter(|_| script.form == "event"),
        seen: HashSet::new(),
    };
    let mut all = [&script.code].into_iter().chain(&script.sequel);
    let is_file = |rest: &str| rest.get(1..).is_some_and(|name| name.starts_with('.'));
    all.any(|code| {
        assigns_to_built_in(code)
            || code.split("require(").skip(1).any(is_file) && !files.are_harmless(code, "")
    })
}

fn assigns_to_built_in(code: &str) -> bool {
    static ASSIGNS_TO_CLASS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u:\b[A-Z]\w*\.\w+\s*=)[^=]").ok());
    // `Object.prototype.hasOwnProperty.call(…)` only borrows a method.
    let borrows = |rest: &str| {
        let method = rest.strip_prefix('.').unwrap_or_default();
        let after = method.trim_start_matches(char::is_alphanumeric);
        after.starts_with(".call(") || after.starts_with(".apply(")
    };
    !code.split("prototype").skip(1).all(borrows)
        || code.contains('=')
            && ASSIGNS_TO_CLASS
                .as_ref()
                .is_some_and(|it| it.is_match(code))
}

/// Whether a library might change a built-in in a way that [`assigns_to_built_in`] does not see.
fn is_indirect(code: &str) -> bool {
    static INDIRECT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let names =
            "Array|Date|Error|Function|JSON|Map|Math|Number|Object|Promise|RegExp|Set|String";
        let ways = [
            r"\bglobal(?:This)?\b|definePropert|__proto__|PrototypeOf".to_owned(),
            // A built-in that is indexed, given another name, or is the first of several arguments.
            format!(r"\b(?:{names})\s*\[|=\s*(?:{names})\s*[,;\n]|\(\s*(?:{names})\s*,"),
        ];
        Regex::new(&format!("(?-u:{})", ways.join("|"))).ok()
    });
    INDIRECT.as_ref().is_none_or(|it| it.is_match(code))
}

struct Files<'a> {
    host: Option<&'a dyn Host>,
    seen: HashSet<String>,
}

impl Files<'_> {
    /// Whether all that `code` in `directory` requires is known to leave the built-ins alone.
    fn are_harmless(&mut self, code: &str, directory: &str) -> bool {
        code.split("require(").skip(1).all(|rest| {
            let quoted =
                (rest.split_at_checked(1)).and_then(|(quote, rest)| rest.split_once(quote));
            match quoted.filter(|(_, after)| after.starts_with(')')) {
                Some((name, _)) if name.starts_with('.') => self.is_harmless(directory, name),
                Some((name, _)) => OWN_MODULES.contains(&name),
                None => false,
            }
        })
    }

    fn is_harmless(&mut self, directory: &str, name: &str) -> bool {
        let mut steps = Vec::new();
        for step in directory.split('/').chain(name.split('/')) {
            match step {
                "" | "." => {}
                ".." if steps.last().is_some_and(|last| *last != "..") => drop(steps.pop()),
                _ => steps.push(step),
            }
        }
        let path = steps.join("/");
        if path.ends_with(".json") || !self.seen.insert(path.clone()) {
            return true;
        }
        let read = |file: &str| self.host?.call("module", [file, "", ""]).ok()?;
        // Where `js/packages.js` looks first. What lies elsewhere stays unknown.
        let code = read(&path).or_else(|| read(&format!("{path}.js")));
        let directory = path.rsplit_once('/').map_or("", |(above, _)| above);
        code.is_some_and(|code| {
            self.seen.len() <= MAX_FILES
                && !assigns_to_built_in(&code)
                && !is_indirect(&code)
                && self.are_harmless(&code, directory)
        })
    }
}
