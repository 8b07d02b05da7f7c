//! Variables, environments that extend others, and `process.env`.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value};

use crate::import::json::Loose;
use crate::import::parts::title;
use crate::import::tree::{Collection, Notes};
use crate::workspace::{Environment, Variable};

pub(super) fn variables(list: &Value) -> Vec<Variable> {
    let variable = |it: &Value| Variable {
        enabled: it.is_enabled(),
        secret: it["secret"].is_true(),
        json: matches!(
            it["dataType"].as_str(),
            Some("number" | "boolean" | "object")
        ),
        // An `@` marks a variable of the request alone in older files.
        ..Variable::new(
            it["name"].text().trim_start_matches('@'),
            it["value"].text(),
        )
    };
    let variables = list.items().iter().map(variable);
    variables.filter(|it| !it.name.is_empty()).collect()
}

/// Each with the variables of those that it extends, as environments do not inherit here.
pub(super) fn environments(all: &[Value], notes: &mut Notes) -> Vec<Environment> {
    let flattened = |own: &Value| {
        let name = title(&own["name"].text(), "Bruno");
        let (mut found, mut waiting, mut seen) =
            (Vec::<Variable>::new(), vec![own], HashSet::new());
        while let Some(environment) = waiting.pop() {
            if !seen.insert(environment["name"].text()) {
                continue;
            }
            let nearer: HashSet<_> = found
                .iter()
                .filter(|it| it.enabled)
                .map(|it| it.name.clone())
                .collect();
            found.extend(
                variables(&environment["variables"])
                    .into_iter()
                    .filter(|it| !nearer.contains(&it.name)),
            );
            let extends = &environment["extends"];
            for parent in extends
                .items()
                .iter()
                .chain(Some(extends).filter(|it| it.is_string()))
            {
                match all.iter().find(|it| it["name"] == *parent) {
                    Some(parent) => waiting.push(parent),
                    None => notes.add(&name, "the environment that it extends is missing, and so are the variables of that one"),
                }
            }
        }
        Environment {
            name,
            variables: found,
            ..Environment::default()
        }
    };
    all.iter().map(flattened).collect()
}

/// The `NAME=value` lines of a `.env` file. A value in quotes may have `#` and line breaks.
pub(in crate::import) fn dotenv(mut text: &str) -> Value {
    let mut values = Map::new();
    while !text.is_empty() {
        let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
        let entry = line.split_once('=').filter(|(name, _)| !name.contains('#'));
        let whole = std::mem::replace(&mut text, rest);
        let Some((name, value)) = entry else { continue };
        let onwards = whole[name.len() + 1..].trim_start_matches([' ', '\t']);
        let quote = onwards.chars().next().filter(|it| "\"'`".contains(*it));
        let value = match quote.and_then(|quote| onwards[1..].split_once(quote)) {
            Some((inside, after)) => {
                text = after.split_once('\n').map_or("", |(_, rest)| rest);
                let inside = inside.replace("\r\n", "\n");
                if quote == Some('"') {
                    inside.replace("\\n", "\n")
                } else {
                    inside
                }
            }
            None => value
                .split('#')
                .next()
                .unwrap_or_default()
                .trim()
                .to_owned(),
        };
        let name = name.trim();
        values.insert(
            name.strip_prefix("export ")
                .unwrap_or(name)
                .trim()
                .to_owned(),
            value.into(),
        );
    }
    values.into()
}

/// The names in the `{{process.env.NAME}}` tokens of `text`.
pub(super) fn process_names(text: &str) -> impl Iterator<Item = String> {
    let names = text
        .split("{{process.env.")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once("}}")?.0));
    names
        .filter(|name| {
            name.chars()
                .all(|it| it.is_alphanumeric() || "_-.".contains(it))
        })
        .map(str::to_owned)
}

/// Declares `process.env.NAME` for what the `.env` file has, and for the other names that are `used`.
pub(super) fn declare_process_variables(
    collection: &mut Collection,
    dotenv: &Value,
    used: BTreeSet<String>,
    runs_unimported: bool,
) {
    for (name, value) in dotenv.entries() {
        // Such a file is kept out of Git, so none of its values may be written to a workspace.
        let variable = Variable::new(format!("process.env.{name}"), value.text());
        collection.variables.push(Variable {
            secret: !runs_unimported && value != "",
            ..variable
        });
    }
    for name in used.into_iter().filter(|name| dotenv.get(name).is_none()) {
        let variable = format!("process.env.{name}");
        if !runs_unimported {
            collection.wanted.push(Variable::secret(variable));
        } else if std::env::var_os(&name).is_some() {
            // The value is read at the send, under the rules for process variables.
            collection
                .variables
                .push(Variable::new(variable, format!("{{{{$env('{name}')}}}}")));
        }
    }
}
