//! Rules that compare paths, operations and their parameters with each other.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::Severity::Error;
use super::finding::{Notes, Rule};
use crate::spec::files::Files;
use crate::spec::operation::{operation_nodes, path_pattern, placeholders};
use crate::spec::text::Node;

pub(super) const PATH_PARAMETER: Rule = Rule("path-parameter", Error);

pub(super) fn operation_ids(mut operations: Vec<Node<'_>>, notes: &mut Notes) {
    operations.sort_by_key(|operation| operation.id());
    let mut first = HashMap::new();
    for (operation, id) in operations
        .into_iter()
        .filter_map(|operation| Some((operation, operation.get("operationId")?)))
    {
        match first.entry(id.text()) {
            Entry::Vacant(place) => drop(place.insert(operation)),
            Entry::Occupied(other) => {
                let message = format!(
                    "`{}` is also the operationId of {}",
                    id.text(),
                    other.get().pointer()
                );
                notes.add(id, Rule("operation-id-unique", Error), message);
            }
        }
    }
}

pub(super) fn check(files: &Files, notes: &mut Notes) {
    let mut patterns = HashMap::new();
    let paths = files
        .root()
        .get("paths")
        .and_then(|paths| files.follow(paths));
    for (key, _) in paths
        .into_iter()
        .flat_map(Node::pairs)
        .filter(|(key, _)| !key.text().starts_with("x-"))
    {
        let path = key.text();
        if !path.starts_with('/') {
            notes.add(
                key,
                Rule("path", Error),
                format!("the path `{path}` must begin with `/`"),
            );
        }
        if let Some(other) = patterns.insert(path_pattern(path), path) {
            notes.add(
                key,
                Rule("identical-paths", Error),
                format!("`{path}` differs from `{other}` only in the names of its parameters"),
            );
        }
    }
    for site in operation_nodes(files) {
        let in_path: HashSet<&str> = placeholders(site.path).collect();
        let (mut declared, mut all_known) = (HashSet::new(), true);
        for owner in [site.item, site.node] {
            let mut own = HashSet::new();
            for written in owner.items_of("parameters") {
                let parameter = files.follow(written);
                all_known &= parameter.is_some();
                let Some((name, place)) =
                    parameter.and_then(|node| node.text_of("name").zip(node.text_of("in")))
                else {
                    continue;
                };
                if !own.insert((name, place)) {
                    notes.add(
                        written,
                        Rule("duplicate-parameter", Error),
                        format!("the {place} parameter `{name}` is listed twice"),
                    );
                }
                if place == "path" && !in_path.contains(name) {
                    notes.add(
                        written,
                        PATH_PARAMETER,
                        format!(
                            "the path parameter `{name}` is not in the path `{}`",
                            site.path
                        ),
                    );
                }
            }
            declared.extend(own);
        }
        for name in
            placeholders(site.path).filter(|name| all_known && !declared.contains(&(*name, "path")))
        {
            notes.add_at(
                site.node,
                "parameters/-",
                PATH_PARAMETER,
                format!("`{{{name}}}` of the path is not among the operation's `parameters`"),
            );
        }
    }
}
