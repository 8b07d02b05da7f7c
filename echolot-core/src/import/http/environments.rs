//! The files beside a `.http` file that give its variables their values.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::templates::Translator;
use crate::import::ImportError;
use crate::import::bruno::dotenv;
use crate::import::json::{Loose, flattened, without_comments};
use crate::import::tree::Collection;
use crate::workspace::{Environment, Variable, read_text};

/// Each file, where its environments are in it, and whether it is kept out of version control.
const FILES: [(&str, &str, bool); 3] = [
    (
        ".vscode/settings.json",
        "/rest-client.environmentVariables",
        false,
    ),
    ("http-client.env.json", "", false),
    ("http-client.private.env.json", "", true),
];

pub(super) fn read(
    directory: &Path,
    collection: &mut Collection,
    translator: &mut Translator<'_>,
) -> Result<(), ImportError> {
    // Both tools also look further up in the project.
    let project = directory
        .ancestors()
        .position(|it| it.join(".git").exists());
    for (name, pointer, is_private) in FILES {
        let mut places = directory
            .ancestors()
            .take(project.unwrap_or(0) + 1)
            .map(|it| it.join(name));
        let Some(file) = places.find(|it| it.is_file()) else {
            continue;
        };
        let text = without_comments(&read_text(&file)?, true);
        if text.trim().is_empty() || !text.contains(pointer.trim_start_matches('/')) {
            continue;
        }
        let root: Value = serde_json::from_str(&text).map_err(|it| {
            ImportError::invalid(
                &file.to_string_lossy(),
                format!("this is not valid JSON: {it}"),
            )
        })?;
        for (name, values) in root.pointer(pointer).into_iter().flat_map(Loose::entries) {
            let environments = &mut collection.environments;
            if name != "$shared" && !environments.iter().any(|it| it.name == *name) {
                environments.push(Environment {
                    name: name.clone(),
                    ..Environment::default()
                });
            }
            let own = environments.iter_mut().find(|it| it.name == *name);
            let variables = own.map_or(&mut collection.variables, |it| &mut it.variables);
            for Variable {
                name: key, value, ..
            } in flattened(values)
            {
                if key.starts_with("SSLConfiguration.") || key.starts_with("Security.") {
                    translator
                        .notes
                        .add(name, "its certificates and OAuth settings were left out");
                    continue;
                }
                // VS Code reaches a shared variable so, and finds it here without that.
                let value = value.replace("{{$shared ", "{{");
                if value != format!("{{{{{key}}}}}") {
                    variables.retain(|it| it.name != key);
                    variables.push(Variable {
                        secret: is_private,
                        ..Variable::new(key, translator.template(&value))
                    });
                }
            }
        }
    }
    Ok(())
}

/// Declares `process.env.NAME` for each name: a secret with the value from `.env`, or else with none,
/// unless it `reads_process`.
pub(super) fn declare(
    names: &BTreeSet<String>,
    directory: Option<&Path>,
    reads_process: bool,
    collection: &mut Collection,
) -> Result<(), ImportError> {
    let file = directory
        .map(|it| it.join(".env"))
        .filter(|it| !names.is_empty() && it.is_file());
    let values = dotenv(&file.map(read_text).transpose()?.unwrap_or_default());
    for name in names {
        let variable = format!("process.env.{name}");
        collection.variables.push(match values[name].as_str() {
            None if reads_process => Variable::new(variable, format!("{{{{$env('{name}')}}}}")),
            value => Variable {
                value: crate::template::literal(value.unwrap_or_default()),
                ..Variable::secret(variable)
            },
        });
    }
    Ok(())
}
