//! Variables that are declared or captured to no effect.

use std::collections::{BTreeSet, HashSet};

use super::findings::Severity;
use super::{Place, Validator};
use crate::run::names::unused_variable;
use crate::workspace::{Content, ItemPath, Variable, WorkspaceError, letters, typo_of};

/// Pairs of names that are compared, so that a huge workspace is still validated quickly.
const MAX_COMPARISONS: usize = 1_000_000;

impl Validator<'_> {
    pub(super) fn variables(
        &mut self,
        items: &[(&ItemPath, &Content)],
    ) -> Result<(), WorkspaceError> {
        let workspace = self.engine.workspace();
        let manifest = workspace.manifest()?;
        let slugs = workspace.environment_slugs()?;
        let environments = slugs.iter().flat_map(|slug| workspace.environment(slug));
        let environments: Vec<_> = environments
            .map(|it| (format!("environments/{}.toml", it.slug), it))
            .collect();

        let mut lists = vec![(Place::File("workspace.toml"), names(&manifest.variables))];
        for (file, environment) in &environments {
            lists.push((Place::File(file), names(&environment.variables)));
        }
        let mut captures = Vec::new();
        for (path, content) in items {
            let variables = match content {
                Content::Folder(folder) => &folder.variables,
                Content::Request(request) => {
                    let enabled = request.captures.iter().filter(|it| it.enabled);
                    captures.push((Place::Item(path), enabled.map(|it| &*it.variable).collect()));
                    &request.variables
                }
            };
            lists.push((Place::Item(path), names(variables)));
        }
        for (place, names) in &lists {
            let mut seen = HashSet::new();
            for name in names.iter().filter(|name| !seen.insert(**name)) {
                let note =
                    format!("the variable `{name}` is declared twice, and the last one counts");
                self.found.note(*place, note);
            }
        }

        // Where the name that was meant has a value elsewhere, requests quietly get that one.
        let declared = lists.iter().flat_map(|(_, names)| names).copied();
        let in_use: BTreeSet<_> = declared.filter(|it| self.usage.mentions(it)).collect();
        let mut comparisons = 0;
        for (place, names) in lists.iter().chain(&captures) {
            for name in names.iter().filter(|name| !self.usage.mentions(name)) {
                comparisons += in_use.len();
                if comparisons > MAX_COMPARISONS {
                    let note =
                        "there are too many unused variables to look for typing mistakes in all";
                    self.found.note(*place, note);
                    return Ok(());
                }
                let meant = typo_of(name, in_use.iter().copied());
                let Some(meant) = meant.filter(|meant| !names.contains(meant)) else {
                    continue;
                };
                let severity = if letters(name) == letters(meant) {
                    Severity::Error
                } else {
                    Severity::Note
                };
                self.found
                    .add(severity, *place, unused_variable(name, meant));
            }
        }
        Ok(())
    }
}

fn names(variables: &[Variable]) -> Vec<&str> {
    let enabled = variables.iter().filter(|variable| variable.enabled);
    enabled.map(|variable| &*variable.name).collect()
}
