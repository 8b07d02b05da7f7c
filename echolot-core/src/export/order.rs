//! Arranges the tree so that the other tool sends the requests in the order of a run here.

use std::collections::HashMap;

use super::tree::{Item, Kind};
use crate::workspace::{Auth, ItemPath, Scripts, unique_slug};

/// A folder that adds nothing to `children`. Its slug is not among those of `siblings`.
fn wrapper(parent: &ItemPath, name: String, siblings: &[ItemPath], children: Vec<Item>) -> Item {
    let slug = unique_slug(&name, |slug| siblings.iter().any(|it| it.slug() == slug));
    Item {
        path: parent.join(&slug).unwrap_or_else(|_| parent.clone()),
        name,
        docs: String::new(),
        tags: Vec::new(),
        variables: Vec::new(),
        auth: Auth::Inherit,
        scripts: Scripts::default(),
        computed: String::new(),
        teardown: false,
        kind: Kind::Folder(children),
    }
}

fn paths(items: &[Item]) -> Vec<ItemPath> {
    items.iter().map(|it| it.path.clone()).collect()
}

/// Takes the teardown out of `items`. A request comes in copies of the folders that it inherits from.
fn take_teardown(items: &mut Vec<Item>) -> Vec<Item> {
    let mut taken = Vec::new();
    for mut item in std::mem::take(items) {
        let inner = match &mut item.kind {
            _ if item.teardown => {
                taken.push(item);
                continue;
            }
            Kind::Folder(children) => take_teardown(children),
            Kind::Request(_) => Vec::new(),
        };
        if !inner.is_empty() {
            let kind = std::mem::replace(&mut item.kind, Kind::Folder(inner));
            taken.push(item.clone());
            item.kind = kind;
            if item.requests() == 0 {
                continue;
            }
        }
        items.push(item);
    }
    taken
}

/// Moves the teardown into a last folder.
pub(super) fn teardown_last(root: &mut Item) {
    let Kind::Folder(children) = &mut root.kind else {
        return;
    };
    let taken = take_teardown(children);
    if !taken.is_empty() {
        let mut folder = wrapper(&root.path, "Teardown".to_owned(), &paths(children), taken);
        folder.teardown = true;
        children.push(folder);
    }
}

/// Bruno runs folders before the requests beside them, so requests above a folder get one too.
pub(super) fn folders_first(folder: &mut Item) {
    let Kind::Folder(children) = &mut folder.kind else {
        return;
    };
    let (mut siblings, mut waiting, mut number) = (paths(children), Vec::new(), 0);
    for mut child in std::mem::take(children) {
        if matches!(child.kind, Kind::Request(_)) {
            waiting.push(child);
            continue;
        }
        if !waiting.is_empty() {
            number += 1;
            let requests = std::mem::take(&mut waiting);
            let added = wrapper(
                &folder.path,
                format!("Requests {number}"),
                &siblings,
                requests,
            );
            siblings.push(added.path.clone());
            children.push(added);
        }
        folders_first(&mut child);
        children.push(child);
    }
    children.append(&mut waiting);
}

/// A request that polls is sent again by its name, which no other may have.
pub(super) fn name_polling_requests(root: &mut Item) {
    let mut counts = HashMap::<String, usize>::new();
    root.for_each_request(false, &mut |item, _| {
        *counts.entry(item.name.clone()).or_default() += 1;
    });
    root.for_each_request(false, &mut |item, _| {
        let polls = matches!(&item.kind, Kind::Request(it) if it.settings.retries > Some(0));
        if polls && counts.get(&item.name) > Some(&1) {
            item.name = format!("{} ({})", item.name, item.path);
        }
    });
}
