//! The user's scripts in a tool that they were not written for.
//!
//! A script file holds code for `pm`, or parts for Bruno that each begin with a `// bruno:` line.
//! In the other tool, such code gets its objects from a small adapter that the export brings along.

use super::Format;
use super::tree::{Context, Item};

/// Gives Postman's `pm` in Bruno.
pub(super) const PM_ADAPTER: &str = include_str!("js/pm.js");
/// Gives Bruno's `bru`, `req` and `res` in Postman.
pub(super) const BRU_ADAPTER: &str = include_str!("js/bru.js");

/// What `require` finds in Bruno's safe mode.
const BRUNO_MODULES: [&str; 14] = [
    "ajv",
    "ajv-formats",
    "atob",
    "axios",
    "btoa",
    "buffer",
    "chai",
    "crypto-js",
    "jsonwebtoken",
    "moment",
    "nanoid",
    "path",
    "tv4",
    "uuid",
];

/// A stretch of a script file.
pub(super) struct Part<'a> {
    /// What follows `// bruno:`, or nothing for code that uses `pm`.
    pub mark: &'a str,
    pub code: &'a str,
}

pub(super) fn parts(file: Option<&str>) -> Vec<Part<'_>> {
    let file = file.unwrap_or_default();
    let (mut parts, mut mark, mut start, mut end) = (Vec::new(), "", 0, 0);
    for line in file.split_inclusive('\n') {
        if let Some(next) = line.strip_prefix("// bruno:") {
            parts.push(Part {
                mark,
                code: &file[start..end],
            });
            (mark, start) = (next.trim(), end + line.len());
        }
        end += line.len();
    }
    parts.push(Part {
        mark,
        code: &file[start..],
    });
    parts.retain(|it| !it.code.trim().is_empty());
    parts
}

/// The members of `object` that `code` uses, such as `response.json`, up to `depth` names deep.
fn members<'a>(code: &'a str, object: &'a str, depth: usize) -> impl Iterator<Item = Vec<&'a str>> {
    let in_name = |c: char| c.is_alphanumeric() || "_$.".contains(c);
    let chains = code.split(move |c| !in_name(c));
    let members = chains.filter_map(move |chain| chain.strip_prefix(object)?.strip_prefix('.'));
    members.map(move |chain| {
        chain
            .split('.')
            .take(depth)
            .filter(|it| !it.is_empty())
            .collect()
    })
}

fn words(code: &str) -> impl Iterator<Item = &str> + Clone {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// The globals and modules of Postman that `code` uses, and that neither Bruno nor the adapter has.
fn missing_in_bruno(code: &str) -> Vec<String> {
    let declares = |name: &str| {
        let pairs = words(code).filter(|it| !it.is_empty());
        (pairs.clone().zip(pairs.skip(1)))
            .any(|(before, word)| word == name && ["const", "let", "var"].contains(&before))
    };
    let plain = [
        "xml2Json",
        "tv4",
        "insomnia",
        "responseHeaders",
        "responseCookies",
        "cheerio",
    ];
    let plain = plain
        .into_iter()
        .filter(|name| words(code).any(|it| it == *name));
    let objects = ["_", "request"]
        .into_iter()
        .filter(|name| members(code, name, 1).next().is_some());
    let modules = code.split("require(").skip(1);
    let modules = modules.filter_map(|rest| rest.split(['\'', '"']).nth(1));
    let modules = modules.filter(|it| !it.starts_with('.') && !BRUNO_MODULES.contains(it));
    let globals = plain
        .chain(objects)
        .filter(|it| !declares(it))
        .map(str::to_owned);
    globals
        .chain(modules.map(|it| format!("require('{it}')")))
        .collect()
}

/// `code` in a function of its own, so that its names and its `return` touch nothing else.
fn enclosed(code: &str, format: Format) -> String {
    let (code, is_async) = (code.trim_end(), words(code).any(|it| it == "await"));
    match format {
        Format::Bruno => format!("await (async () => {{\n{code}\n}})();\n"),
        Format::Postman if is_async => {
            // Postman waits for timers, and not for promises.
            format!(
                "((timer) => (async () => {{\n{code}\n}})().catch((error) => pm.test(\"the script ran\", () => {{ throw error; }})).finally(() => clearInterval(timer)))(setInterval(() => {{}}, 1000));\n"
            )
        }
        Format::Postman => format!("(() => {{\n{code}\n}})();\n"),
    }
}

impl Context<'_> {
    /// The code of a part for the other tool. Unless it `is_alone`, more code shares its script.
    pub fn script(&mut self, item: &Item, part: &Part<'_>, is_alone: bool) -> String {
        let (code, is_brunos) = (part.code, !part.mark.is_empty());
        let mentions = |names: &[&str]| words(code).any(|word| names.contains(&word));
        let (adapter, objects, opening): (_, &[&str], _) = match self.format {
            Format::Postman if is_brunos => (
                BRU_ADAPTER,
                &["bru", "req", "res"],
                "const { bru, req, res, test, expect } = eval(pm.collectionVariables.get(\"brunoAdapter\"))(pm);",
            ),
            Format::Bruno if !is_brunos => (
                PM_ADAPTER,
                &["pm", "postman"],
                "const { pm, postman, tests, environment, globals, responseBody, responseCode, responseTime, CryptoJS, Ajv: PostmanAjv } = require(\"./pm.js\")(bru, req, typeof res === \"undefined\" ? null : res, test, expect);",
            ),
            // An import puts `pm` into Bruno's scripts where they held a credential.
            Format::Bruno if mentions(&["pm"]) => (
                PM_ADAPTER,
                &["pm"],
                "const { pm } = require(\"./pm.js\")(bru, req, typeof res === \"undefined\" ? null : res, test, expect);",
            ),
            _ => {
                if mentions(&["insomnia"]) && !is_brunos {
                    return enclosed(
                        &format!(
                            "const insomnia = Object.assign(Object.create(pm), {{ baseEnvironment: pm.collectionVariables }});\n{code}"
                        ),
                        self.format,
                    );
                }
                let is_plain = is_alone || !mentions(&["return"]);
                return if is_plain && (is_brunos || !mentions(&["await"])) {
                    format!("{}\n", code.trim_end())
                } else {
                    enclosed(code, self.format)
                };
            }
        };
        self.needs_adapter = true;
        let tool = self.tool();
        for object in objects {
            // What follows `res.body` is the user's data.
            let depth = if *object == "pm" { 3 } else { 1 };
            for chain in members(code, object, depth).filter(|it| it.first() != Some(&"expect")) {
                if let Some(at) = chain
                    .iter()
                    .position(|name| !words(adapter).any(|it| it == *name))
                {
                    let remark = format!(
                        "a script uses `{object}.{}`, which it does not get in {tool}",
                        chain[..=at].join(".")
                    );
                    self.notes.add(item.place(), remark);
                }
            }
        }
        for global in missing_in_bruno(code).into_iter().filter(|_| !is_brunos) {
            self.notes.add(
                item.place(),
                format!("a script uses `{global}`, which it does not get in {tool}"),
            );
        }
        if !is_brunos && words(code).any(|it| it.starts_with("toLocale") || it == "localeCompare") {
            let remark =
                format!("a script formats or sorts by locale, which {tool}'s sandbox passes over");
            self.notes.add(item.place(), remark);
        }
        let mut code = code.to_owned();
        for call in ["require('ajv')", "require(\"ajv\")"] {
            if !is_brunos {
                code = code.replace(call, "PostmanAjv");
            }
        }
        // The script may declare one of the adapter's names itself.
        let inner = enclosed(&code, self.format);
        format!("{{\n{opening}\n{inner}}}\n")
    }
}
