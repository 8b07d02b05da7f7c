//! Templates that name another request by its id in the source. Names need not be unique, so an
//! id becomes the request's path, once that is known.

use std::collections::{HashMap, HashSet};

use super::tree::{Collection, Node};
use crate::workspace::{Folder, ItemPath, SlugCounter, Variable};

const START: &str = "'request-id:";

/// The argument of a dynamic value that stands for one of [`Collection::request_ids`].
pub(super) fn reference(id: &str) -> String {
    format!("{START}{}'", hex::encode(id))
}

/// Puts paths in the place of ids, for a collection whose items go into the new folder `top`.
pub(super) fn resolve(collection: &mut Collection, top: &ItemPath) {
    let mut paths = Vec::new();
    future_paths(&collection.items, top.as_str(), &mut paths);
    let ids = collection.request_ids.iter().map(hex::encode);
    let paths = Paths(ids.zip(paths).collect());
    paths.variables(&mut collection.variables);
    for environment in &mut collection.environments {
        paths.variables(&mut environment.variables);
    }
    paths.folder(&mut collection.top, &mut collection.items);
}

fn future_paths(nodes: &[Node], folder: &str, paths: &mut Vec<String>) {
    let (mut taken, mut counter) = (HashSet::new(), SlugCounter::default());
    for node in nodes {
        let name = match node {
            Node::Folder(it, _) => &it.name,
            Node::Request(it) => &it.name,
        };
        let slug = counter.unique_slug(name, |slug| taken.contains(slug));
        let path = if folder.is_empty() {
            slug.clone()
        } else {
            format!("{folder}/{slug}")
        };
        taken.insert(slug);
        match node {
            Node::Folder(_, children) => future_paths(children, &path, paths),
            _ => paths.push(path),
        }
    }
}

struct Paths(HashMap<String, String>);

impl Paths {
    fn folder(&self, folder: &mut Folder, nodes: &mut [Node]) {
        self.variables(&mut folder.variables);
        folder
            .auth
            .templates_mut()
            .into_iter()
            .for_each(|it| self.text(it.text));
        for node in nodes {
            match node {
                Node::Folder(folder, children) => self.folder(folder, children),
                Node::Request(request) => {
                    request
                        .templates_mut()
                        .into_iter()
                        .for_each(|it| self.text(it.text));
                }
            }
        }
    }

    fn variables(&self, variables: &mut [Variable]) {
        variables.iter_mut().for_each(|it| self.text(&mut it.value));
    }

    fn text(&self, text: &mut String) {
        let mut pieces = text.split(START);
        let mut resolved = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let found = piece
                .split_once('\'')
                .and_then(|(id, rest)| Some((self.0.get(id)?, rest)));
            resolved += &found.map_or_else(
                || format!("{START}{piece}"),
                |(path, rest)| format!("'{path}'{rest}"),
            );
        }
        *text = resolved;
    }
}
