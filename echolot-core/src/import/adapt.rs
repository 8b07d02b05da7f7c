//! Gives a collection the name, the addresses and the auth that its new workspace has for it.

use std::collections::{BTreeMap, HashSet};

use super::source::Options;
use super::tree::{Collection, Node};
use crate::secret::is_credential_header;
use crate::template::variables_in;
use crate::workspace::{Auth, Folder, Pair, Request};

/// Only so many different credentials of a collection are counted.
const MAX_CREDENTIALS: usize = 100;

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
    visit(&mut collection.items, &mut |_| {}, &mut |request| {
        if let Some(url) = with_base_url(&request.url, &options.base_urls) {
            request.url = url;
        }
    });
    if let Some(auth) = &options.auth {
        replace_auth(collection, auth);
    }
}

/// `url` with the variable of the longest address that it lies below.
fn with_base_url(url: &str, base_urls: &BTreeMap<String, String>) -> Option<String> {
    let below = base_urls.iter().filter_map(|(name, base)| {
        let other_name = || match base.replacen("://127.0.0.1", "://localhost", 1) {
            named if named != *base => named,
            _ => base.replacen("://localhost", "://127.0.0.1", 1),
        };
        let rest = (url.strip_prefix(base)).or_else(|| url.strip_prefix(&other_name()))?;
        let is_whole = base.ends_with('/') || rest.is_empty() || rest.starts_with(['/', '?']);
        is_whole.then_some((name, rest))
    });
    let (name, rest) = below.min_by_key(|(_, rest)| rest.len())?;
    Some(format!("{{{{{name}}}}}{rest}"))
}

/// How a request signs in: its auth, inherited or not, and its credential headers.
type Credentials = (Auth, Vec<Pair>);

fn credentials(request: &Request) -> Credentials {
    let headers = request
        .headers
        .iter()
        .filter(|it| is_credential_header(&it.name));
    let headers = headers.map(|it| Pair::new(it.name.to_ascii_lowercase(), &it.value));
    (request.auth.clone(), headers.collect())
}

/// Gives each request the auth that it inherits, and takes it from the folders.
fn spell_out_auth(nodes: &mut [Node], above: &Auth) {
    for node in nodes {
        match node {
            Node::Request(it) if it.auth == Auth::Inherit => it.auth = above.clone(),
            Node::Request(_) => {}
            Node::Folder(it, below) => match std::mem::take(&mut it.auth) {
                Auth::Inherit => spell_out_auth(below, above),
                own => spell_out_auth(below, &own),
            },
        }
    }
}

/// The collection's own auth, or else the most common credentials, or else the lack of any.
fn usual_credentials(collection: &mut Collection) -> Option<Credentials> {
    let is_none = |auth: &Auth| matches!(auth, Auth::Inherit | Auth::None);
    if !is_none(&collection.top.auth) {
        return Some((collection.top.auth.clone(), Vec::new()));
    }
    let mut counts = Vec::<(Credentials, usize)>::new();
    visit(&mut collection.items, &mut |_| {}, &mut |request| {
        let own = credentials(request);
        match counts.iter().position(|(other, _)| *other == own) {
            Some(at) => counts[at].1 += 1,
            None if counts.len() < MAX_CREDENTIALS => counts.push((own, 1)),
            None => {}
        }
    });
    let rank = |((auth, headers), count): &(Credentials, usize)| {
        let signs_in = !is_none(auth) || !headers.is_empty();
        (signs_in, signs_in || *auth == Auth::Inherit, *count)
    };
    counts.sort_by_key(rank);
    let usual = counts.pop()?;
    // Of two that are equally common, either may be the wrong one.
    let is_tied = counts.last().is_some_and(|next| rank(next) == rank(&usual));
    (!is_tied).then_some(usual.0)
}

/// Only the usual credentials are replaced. A request that has others, or none, may be meant to
/// be turned away, and would otherwise do what it tests against.
fn replace_auth(collection: &mut Collection, auth: &Auth) {
    let before = used(collection);
    spell_out_auth(&mut collection.items, &collection.top.auth);
    let usual = usual_credentials(collection);
    let has_folder = !collection.top.name.is_empty();
    let given = if has_folder { &Auth::Inherit } else { auth };
    collection.top.auth = auth.clone();
    let notes = &mut collection.notes;
    visit(&mut collection.items, &mut |_| {}, &mut |request| {
        if Some(credentials(request)) == usual {
            request.auth = given.clone();
            request.headers.retain(|it| !is_credential_header(&it.name));
            return;
        } else if request.auth == Auth::Inherit {
            request.auth = Auth::None;
        }
        let remark = "it does not have the credentials that most have, and was left so";
        notes.add(&request.name, remark);
    });
    // The variables that only the old credentials used go with them.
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

pub(super) fn visit(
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
