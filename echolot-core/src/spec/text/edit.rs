//! Edits by JSON pointer. Each is spliced into the text, parsed again and compared with what was asked.

use std::collections::HashSet;

use super::emit::{Spacing, json_key};
use super::pointer;
use super::splice::{Splicer, Splices};
use super::tree::{Format, Kind, Node, Tree, Written};
use crate::spec::SpecError;

/// A value that replaces a collection is merged into it while that takes no more steps than this.
const MAX_MERGE_STEPS: usize = 64;

/// One change to a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pointer: String,
    json: Option<String>,
}

impl Edit {
    /// Puts the value, given as JSON text, at `pointer`. Missing objects on the way are made, and
    /// `-` adds to the end of a list.
    pub fn set(pointer: impl Into<String>, json: impl Into<String>) -> Self {
        Self {
            pointer: pointer.into(),
            json: Some(json.into()),
        }
    }

    /// Removes what is at `pointer`.
    pub fn remove(pointer: impl Into<String>) -> Self {
        Self {
            pointer: pointer.into(),
            json: None,
        }
    }
}

/// Makes the edits in order. `None` when they leave the text as it is.
pub(in crate::spec) fn apply(
    file: &str,
    tree: &Tree,
    edits: &[Edit],
) -> Result<Option<Tree>, SpecError> {
    let mut edited = None;
    let mut rest = edits;
    while let Some(edit) = rest.first() {
        if let Some((next, count)) = append_together(edited.as_ref().unwrap_or(tree), rest) {
            (edited, rest) = (Some(next), &rest[count..]);
            continue;
        }
        rest = &rest[1..];
        let fail = |problem| SpecError::Pointer {
            file: file.to_owned(),
            pointer: edit.pointer.clone(),
            problem,
        };
        let path = pointer::parse(&edit.pointer).map_err(fail)?;
        let value = edit
            .json
            .clone()
            .map(parse_value)
            .transpose()
            .map_err(fail)?;
        let root = edited.as_ref().unwrap_or(tree).root();
        let steps = plan(root, path, value.as_ref().map(Tree::root)).map_err(fail)?;
        for (path, value) in steps {
            while let Some(next) =
                drop_overridden(edited.as_ref().unwrap_or(tree), &path).map_err(fail)?
            {
                edited = Some(next);
            }
            if let Some(next) = step(edited.as_ref().unwrap_or(tree), &path, value).map_err(fail)? {
                edited = Some(next);
            }
        }
    }
    Ok(edited)
}

/// Makes the first of `edits` in one pass, if several in a row give new keys to one object, and
/// counts them. Whatever does not work so is left to the single steps, which say why.
fn append_together(tree: &Tree, edits: &[Edit]) -> Option<(Tree, usize)> {
    let above = pointer::parse(edits.first()?.pointer.rsplit_once('/')?.0).ok()?;
    let (trail, parent) = walk(tree, &above).ok()?;
    let last = *parent.written().last()?;
    (trail.len() == above.len() && parent.is_map()).then_some(())?;
    let mut keys = HashSet::<_>::from_iter(parent.entries().map(|(key, _)| key.to_owned()));
    let new = Vec::from_iter(edits.iter().map_while(|edit| {
        let path = pointer::parse(&edit.pointer).ok()?;
        let key = path
            .split_last()
            .filter(|(_, start)| *start == above)?
            .0
            .clone();
        keys.insert(key.clone()).then_some(())?;
        let value = parse_value(edit.json.clone()?).ok()?;
        plan(tree.root(), path, Some(value.root())).ok()?;
        Some((key, value))
    }));
    (new.len() > 1).then_some(())?;
    let added = Vec::from_iter(new.iter().map(|(key, value)| (Some(&**key), value.root())));
    let splicer = Splicer::new(tree, false);
    let text = splicer.finish(splicer.append(parent, last, &added));
    let edited = Tree::parse(text, tree.format()).ok()?;
    let all = (parent.entries()).chain(new.iter().map(|(key, value)| (&**key, value.root())));
    let all = all.map(|(key, value)| json_key(key, Spacing::Compact) + &value.to_json());
    let wanted = parse_value(format!("{{{}}}", Vec::from_iter(all).join(","))).ok()?;
    holds(edited.root(), &trail, None, Some(wanted.root())).then_some((edited, new.len()))
}

fn parse_value(json: String) -> Result<Tree, String> {
    Tree::parse(json, Format::Json)
        .map_err(|error| format!("the value is not JSON: {}", error.message))
}

type Step<'a> = (Vec<String>, Option<Node<'a>>);

/// Checks an edit and cuts it into the smallest steps, so that the lines it leaves equal stay as they are.
fn plan<'a>(
    root: Node<'_>,
    path: Vec<String>,
    value: Option<Node<'a>>,
) -> Result<Vec<Step<'a>>, String> {
    let (mut at, mut found) = (root, 0);
    while let Some(child) = path.get(found).and_then(|segment| at.child(segment)) {
        (at, found) = (child, found + 1);
    }
    let rest = &path[found..];
    match (value, rest) {
        (None, []) if path.is_empty() => {
            return Err("the whole document cannot be removed".to_owned());
        }
        (None, []) => {}
        (Some(value), []) => {
            let mut steps = Vec::new();
            merge(&mut path.clone(), at, value, &mut steps);
            if (1..=MAX_MERGE_STEPS).contains(&steps.len()) {
                return Ok(steps);
            }
        }
        (_, [first, ..]) => {
            let sibling = ["$ref", "description", "summary"].contains(&first.as_str());
            if let Some(target) = at.text_of("$ref").filter(|_| !sibling) {
                return Err(format!(
                    "{} is a reference; edit {target}, or replace the reference as a whole",
                    at.pointer()
                ));
            }
            let grows = match at.kind() {
                Kind::List => first == "-" || pointer::index(first) == Some(at.len()),
                Kind::Map => pointer::unescaped_key(at, rest).is_none(),
                kind => kind == Kind::Null,
            };
            if value.is_none() || !grows {
                return Err(pointer::missing(at, rest));
            }
            let bare_path = path[0] == "paths"
                && found <= 1
                && path
                    .get(1)
                    .is_some_and(|key| !key.starts_with('/') && !key.starts_with("x-"));
            let bare_type = (found..path.len()).any(|i| {
                i > 0
                    && path[i - 1] == "content"
                    && ["application", "text", "multipart"].contains(&path[i].as_str())
            });
            if bare_path || bare_type || rest.iter().any(String::is_empty) {
                return Err("write `/` inside a key as `~1`, as in /paths/~1pets/get or content/application~1json".to_owned());
            }
        }
    }
    Ok(vec![(path, value)])
}

/// The steps that turn `old` into `new`.
fn merge<'a>(path: &mut Vec<String>, old: Node<'_>, new: Node<'a>, steps: &mut Vec<Step<'a>>) {
    if steps.len() > MAX_MERGE_STEPS || old.same(new) {
        return;
    }
    let written = old.written();
    let literal = written.len() == old.len()
        && written
            .iter()
            .all(|entry| entry.value.kind() != Kind::Alias && entry.name() != Some("<<"));
    let reached = old.pointer() == pointer::join(path);
    if old.kind() != new.kind() || old.len() == 0 || new.len() == 0 || !literal || !reached {
        return steps.push((path.clone(), Some(new)));
    }
    let mut below = |segment: String, old: Option<Node<'_>>, new: Option<Node<'a>>| {
        path.push(segment);
        match (old, new) {
            (Some(old), Some(new)) => merge(path, old, new, steps),
            _ => steps.push((path.clone(), new)),
        }
        path.pop();
    };
    for (key, value) in new.entries() {
        below(key.to_owned(), old.get(key), Some(value));
    }
    for (key, _) in old.entries().filter(|(key, _)| new.get(key).is_none()) {
        below(key.to_owned(), None, None);
    }
    // Surplus items go where the lists first differ, so that the items after them keep their lines.
    let mut kept: Vec<Node<'_>> = old.items().collect();
    let common = old
        .items()
        .zip(new.items())
        .take_while(|(a, b)| a.same(*b))
        .count();
    let surplus = kept.len().saturating_sub(new.items().len());
    for _ in kept.drain(common..common + surplus) {
        below(common.to_string(), None, None);
    }
    for (position, item) in new.items().enumerate() {
        below(
            position.to_string(),
            kept.get(position).copied(),
            Some(item),
        );
    }
}

/// A collection on the way to an edit, and which of its written entries the way takes.
type Trail<'a> = Vec<(Node<'a>, usize)>;

/// Follows `path` through the text as far as it exists.
fn walk<'a>(tree: &'a Tree, path: &[String]) -> Result<(Trail<'a>, Node<'a>), String> {
    let (mut trail, mut at) = (Vec::new(), tree.root());
    for (depth, segment) in path.iter().enumerate() {
        let entries = at.written();
        let position = match at.kind() {
            Kind::List => pointer::index(segment).filter(|&position| position < entries.len()),
            _ => entries
                .iter()
                .rposition(|entry| entry.name() == Some(segment)),
        };
        let shared = match position {
            None if at.kind() == Kind::Alias => {
                Some(tree.node(at.id().index).pointer() + &pointer::join(&path[depth..]))
            }
            None if depth + 1 < path.len() => at
                .get(segment)
                .map(|merged| merged.pointer() + &pointer::join(&path[depth + 1..])),
            _ => None,
        };
        if let Some(source) = shared {
            return Err(format!(
                "this is shared through a YAML alias; edit {source} to change it everywhere, or replace the alias as a whole"
            ));
        }
        let Some(position) = position else { break };
        trail.push((at, position));
        at = entries[position].value;
    }
    Ok((trail, at))
}

/// Removes an earlier entry with the same key as the one at `path`, which would otherwise resurface.
fn drop_overridden(tree: &Tree, path: &[String]) -> Result<Option<Tree>, String> {
    let (mut trail, _) = walk(tree, path)?;
    if trail.len() < path.len() {
        return Ok(None);
    }
    let Some((parent, position)) = trail.last_mut() else {
        return Ok(None);
    };
    let entries = parent.written();
    let name = entries[*position].name();
    let Some(earlier) = entries[..*position]
        .iter()
        .position(|entry| name.is_some() && entry.name() == name)
    else {
        return Ok(None);
    };
    *position = earlier;
    commit(tree, &trail, None, None).map(Some)
}

fn step(tree: &Tree, path: &[String], value: Option<Node<'_>>) -> Result<Option<Tree>, String> {
    let (mut trail, at) = walk(tree, path)?;
    let rest = &path[trail.len()..];
    let Some(value) = value else {
        return match trail.last() {
            _ if !rest.is_empty() => Err(
                "this key comes from a YAML merge (`<<`); remove it where it is written".to_owned(),
            ),
            Some((parent, _)) if parent.written().len() == 1 => {
                let empty = parse_value(if parent.is_map() { "{}" } else { "[]" }.to_owned())?;
                trail.pop();
                commit(tree, &trail, None, Some(empty.root())).map(Some)
            }
            _ => commit(tree, &trail, None, None).map(Some),
        };
    };
    let count = at.written().len();
    match rest {
        [] if tree.node(at.id().index).same(value) => Ok(None),
        [first, deeper @ ..] if count > 0 => {
            trail.push((at, count));
            commit(
                tree,
                &trail,
                at.is_map().then_some(first),
                Some(nest(deeper, value, false)?.root()),
            )
            .map(Some)
        }
        _ => commit(
            tree,
            &trail,
            None,
            Some(nest(rest, value, at.is_map())?.root()),
        )
        .map(Some),
    }
}

/// `value` inside the collections that `path` needs. `-` and `0` make a list.
fn nest(path: &[String], value: Node<'_>, first_is_key: bool) -> Result<Tree, String> {
    let wrap = |inner, (depth, segment): (usize, &String)| match segment.as_str() {
        "-" | "0" if depth > 0 || !first_is_key => format!("[{inner}]"),
        key => format!("{{{}{inner}}}", json_key(key, Spacing::Compact)),
    };
    parse_value(path.iter().enumerate().rev().fold(value.to_json(), wrap))
}

/// Replaces, removes or, past the last entry, appends at the end of `trail`.
fn commit(
    tree: &Tree,
    trail: &[(Node<'_>, usize)],
    key: Option<&String>,
    value: Option<Node<'_>>,
) -> Result<Tree, String> {
    let key = key.map(String::as_str);
    let mut problem = String::new();
    for inline in [false, true] {
        let splicer = Splicer::new(tree, inline);
        let splices: Splices = match (trail.last(), value) {
            (None, None) => Vec::new(),
            (None, Some(value)) => splicer.replace_root(tree.root(), value),
            (Some(&(parent, position)), None) => {
                splicer.remove(parent, &parent.written(), position)
            }
            (Some(&(parent, position)), Some(value)) => {
                let entries = parent.written();
                match entries.get(position) {
                    Some(&entry) => splicer.replace(parent, entry, value),
                    None => splicer.append(parent, entries[position - 1], &[(key, value)]),
                }
            }
        };
        match Tree::parse(splicer.finish(splices), tree.format()) {
            Ok(edited) if holds(edited.root(), trail, key, value) => return Ok(edited),
            Ok(_) => problem = "it would change other values too".to_owned(),
            Err(error) => problem = format!("line {} would break: {}", error.line, error.message),
        }
    }
    Err(format!(
        "this edit cannot be made in place ({problem}); replace the value around it"
    ))
}

/// Whether `new` is the old document with just the change at the end of `trail`.
fn holds(
    new: Node<'_>,
    trail: &[(Node<'_>, usize)],
    key: Option<&str>,
    value: Option<Node<'_>>,
) -> bool {
    let Some((&(old, position), deeper)) = trail.split_first() else {
        return value.is_some_and(|value| value.same(new));
    };
    let (mut before, mut after) = (old.written(), new.written());
    let name = if position < before.len() {
        before.remove(position).name()
    } else {
        key
    };
    if !deeper.is_empty() || value.is_some() {
        if position >= after.len() {
            return false;
        }
        let entry = after.remove(position);
        if entry.name() != name || !holds(entry.value, deeper, key, value) {
            return false;
        }
    }
    old.kind() == new.kind() && unchanged(&before, &after)
}

fn unchanged(before: &[Written<'_>], after: &[Written<'_>]) -> bool {
    fn alias(node: Node<'_>) -> Option<&str> {
        (node.kind() == Kind::Alias).then(|| &node.tree.text()[node.start()..node.end()])
    }
    before.len() == after.len()
        && before.iter().zip(after).all(|(a, b)| {
            let (old, new) = (a.value, b.value);
            a.name() == b.name()
                && (old.kind(), old.text(), alias(old)) == (new.kind(), new.text(), alias(new))
                && unchanged(&old.written(), &new.written())
        })
}
