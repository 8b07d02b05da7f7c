//! Gives a collection the name, the addresses and the auth that its new workspace has for it.

use std::collections::HashSet;

use super::source::Options;
use super::tree::{Collection, Node};
use crate::secret::is_credential_header;
use crate::template::variables_in;
use crate::workspace::{Auth, Folder, Request};

pub(super) fn adapt(collection: &mut Collection, options: &Options) {
    match (&options.name, &mut collection.items[..]) {
        (None, _) => {}
        (Some(name), [Node::Request(only)]) if collection.top.name.is_empty() => {
            only.name.clone_from(name);
        }
        (Some(name), _) => collection.top.name.clone_from(name),
    }
    for variable in &mut collection.top.variables {
        let is_same = |(_, url): &(&String, &String)| **url == variable.value;
        if let Some((name, _)) = options.base_urls.iter().find(is_same)
            && *name != variable.name
        {
            variable.value = format!("{{{{{name}}}}}");
        }
    }
    if let Some(auth) = &options.auth {
        replace_auth(collection, auth);
    }
}

/// The variables that only the old credentials used go with them.
fn replace_auth(collection: &mut Collection, auth: &Auth) {
    let before = used(collection);
    let has_folder = !collection.top.name.is_empty();
    let own = if has_folder { &Auth::Inherit } else { auth };
    collection.top.auth = auth.clone();
    visit(
        &mut collection.items,
        &mut |folder| folder.auth = own.clone(),
        &mut |request| {
            request.auth = own.clone();
            request.headers.retain(|it| !is_credential_header(&it.name));
        },
    );
    let unused = &before - &used(collection);
    let has_scripts = !collection.top.scripts.is_empty()
        || (collection.items.iter()).any(|it| it.has_scripts(&|scripts| !scripts.is_empty()));
    if !has_scripts {
        let Collection {
            top,
            variables,
            wanted,
            ..
        } = collection;
        for declared in [&mut top.variables, variables, wanted] {
            declared.retain(|it| !unused.contains(&it.name));
        }
    }
}

/// The names of the variables in its requests, auth and values.
fn used(collection: &mut Collection) -> HashSet<String> {
    let of_folder = |folder: &Folder| {
        let values = folder.variables.iter().map(|it| &it.value);
        let texts = values.chain(folder.auth.templates().into_iter().map(|slot| slot.text));
        Vec::from_iter(texts.cloned())
    };
    let mut of_folders = of_folder(&collection.top);
    let mut texts = Vec::from_iter(collection.variables.iter().map(|it| it.value.clone()));
    visit(
        &mut collection.items,
        &mut |folder| of_folders.extend(of_folder(folder)),
        &mut |request| texts.extend(request.templates().into_iter().map(|it| it.text.clone())),
    );
    let names = texts
        .iter()
        .chain(&of_folders)
        .flat_map(|it| variables_in(it));
    names.map(str::to_owned).collect()
}

fn visit(
    nodes: &mut [Node],
    folder: &mut impl FnMut(&mut Folder),
    request: &mut impl FnMut(&mut Request),
) {
    for node in nodes {
        match node {
            Node::Request(it) => request(it),
            Node::Folder(it, below) => {
                folder(it);
                visit(below, folder, request);
            }
        }
    }
}
