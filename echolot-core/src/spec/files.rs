//! The files of one spec, and `$ref`s between and within them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use percent_encoding::percent_decode_str;

use super::SpecError;
use super::schema::Validators;
use super::text::{Format, Node, NodeId, Tree, pointer};
use crate::workspace::conflict_marker;

/// How many files one spec may reach.
const MAX_FILES: usize = 20_000;
/// How many `$ref`s may follow each other with nothing between them.
const MAX_HOPS: usize = 64;

pub(super) fn parse(name: &str, text: String) -> Result<Tree, SpecError> {
    let mistaken = match text.trim_start().as_bytes() {
        [b'<', b'<', ..] => None,
        [b'<', ..] => Some(
            "this is a web page or XML, not YAML or JSON; if it is a sign-in page or a viewer, download the document itself",
        ),
        [b'`', b'`', b'`', ..] => {
            Some("this is in a Markdown code fence; remove the two ``` lines")
        }
        _ => None,
    };
    let syntax = |line, column, problem: &str| SpecError::Syntax {
        file: name.to_owned(),
        line,
        column,
        problem: problem.to_owned(),
    };
    if let Some(problem) = mistaken {
        return Err(syntax(1, 1, problem));
    }
    // The parser takes the text, and the search by lines is too slow for every large spec.
    let may_conflict = memchr::memmem::find(text.as_bytes(), b"<<<<<<< ").is_some();
    let conflict = may_conflict.then(|| conflict_marker(&text)).flatten();
    let format = Format::of(name, &text);
    Tree::parse(text, format).map_err(|error| match conflict {
        Some(line) => syntax(line, 1, "this is a merge conflict; resolve it"),
        None => syntax(error.line, error.column, &error.message),
    })
}

/// Why a `$ref` has no target.
#[derive(Debug)]
pub(super) enum Dangling<'a> {
    /// It names a web address, which is never fetched.
    Remote,
    /// It leaves the folder of the specs.
    Outside,
    Unreadable(&'a SpecError),
    /// The file is there, the place in it is not.
    Missing,
    /// It leads only to other `$ref`s.
    Circular,
}

impl Dangling<'_> {
    /// Why what lies behind `address` cannot be compared with a response.
    pub fn unchecked(&self, address: &str) -> String {
        format!("cannot be checked, as the spec's {}", self.explain(address))
    }

    /// ``reference `a.yaml` leads nowhere``
    pub fn explain(&self, address: &str) -> String {
        let reason = match self {
            Self::Remote => "is a web address, which is never fetched".to_owned(),
            Self::Outside => "leads out of the spec's folder".to_owned(),
            Self::Unreadable(error) => format!("cannot be read ({error})"),
            Self::Missing => "leads nowhere".to_owned(),
            Self::Circular => "leads only to other references".to_owned(),
        };
        format!("reference `{address}` {reason}")
    }
}

#[derive(Debug)]
pub(super) struct File {
    /// Relative to the folder that confines the spec, with `/`.
    pub name: String,
    pub tree: Tree,
    /// Schemas by their `$anchor` (after a `#`) or `$id`.
    named: OnceLock<HashMap<String, u32>>,
}

#[derive(Debug)]
pub(super) struct Files {
    /// What stands before a file's name when it is shown, such as `specs/`.
    pub prefix: String,
    /// The first is the document that was opened.
    pub all: Vec<File>,
    by_name: HashMap<String, Result<u32, SpecError>>,
    /// For a schema, the named ones whose `allOf` refers to it.
    heirs: OnceLock<HashMap<NodeId, Vec<NodeId>>>,
    pub validators: Validators,
}

impl Files {
    /// Starts from one parsed file and reads every file that its `$ref`s reach.
    pub fn load(
        prefix: &str,
        name: &str,
        tree: Tree,
        read: &dyn Fn(&str) -> Result<String, SpecError>,
    ) -> Self {
        let mut files = Self {
            prefix: prefix.to_owned(),
            all: Vec::new(),
            by_name: HashMap::new(),
            heirs: OnceLock::new(),
            validators: Validators::default(),
        };
        files.add(name.to_owned(), Ok(tree));
        let mut next = 0;
        while let Some(file) = files.all.get(next) {
            let references = file.tree.maps().filter_map(|map| map.get("$ref")?.as_str());
            // A discriminator's mapping holds addresses and the names of schemas.
            let mapped = (file.tree.maps())
                .filter(|map| map.get("propertyName").is_some())
                .flat_map(|map| map.entries_of("mapping"))
                .map(|(_, to)| to.text())
                .filter(|to| to.contains('/') || super::folder::stem(to).is_some());
            let wanted: Vec<String> = references
                .chain(mapped)
                .filter_map(|reference| target_file(&file.name, reference).ok()?)
                .collect();
            for name in wanted {
                if !files.by_name.contains_key(&name) {
                    let shown = format!("{prefix}{name}");
                    let tree = match files.by_name.len() {
                        MAX_FILES.. => Err(SpecError::Unsupported {
                            file: shown,
                            problem: format!("a spec may reach {MAX_FILES} files at most"),
                        }),
                        _ => read(&name).and_then(|text| parse(&shown, text)),
                    };
                    files.add(name, tree);
                }
            }
            next += 1;
        }
        files
    }

    /// A spec that is one piece of text.
    pub fn single(name: &str, tree: Tree) -> Self {
        Self::load("", name, tree, &|name| {
            Err(SpecError::Unsupported {
                file: name.to_owned(),
                problem: "a spec given as text cannot refer to other files".to_owned(),
            })
        })
    }

    fn add(&mut self, name: String, tree: Result<Tree, SpecError>) {
        let number = self.all.len() as u32;
        let added = tree.map(|mut tree| {
            tree.file = number;
            self.all.push(File {
                name: name.clone(),
                tree,
                named: OnceLock::new(),
            });
            number
        });
        self.by_name.insert(name, added);
    }

    pub fn root(&self) -> Node<'_> {
        self.all[0].tree.root()
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        self.all[id.file as usize].tree.node(id.index)
    }

    /// `components/schemas`, or Swagger's `definitions`.
    pub fn named_schemas(&self) -> Option<Node<'_>> {
        let root = self.root();
        self.follow((root.descend(&["components", "schemas"])).or(root.get("definitions"))?)
    }

    /// The named schemas whose `allOf` refers to `parent`.
    pub fn heirs(&self, parent: Node<'_>) -> impl Iterator<Item = Node<'_>> + use<'_> {
        let all = self.heirs.get_or_init(|| {
            let mut all: HashMap<NodeId, Vec<NodeId>> = HashMap::new();
            let named = self.named_schemas().into_iter().flat_map(Node::entries);
            for heir in named.filter_map(|(_, schema)| self.follow(schema)) {
                for parent in heir.items_of("allOf").filter_map(|it| self.follow(it)) {
                    all.entry(parent.id()).or_default().push(heir.id());
                }
            }
            all
        });
        let heirs = all.get(&parent.id()).into_iter().flatten();
        heirs.map(|&id| self.node(id))
    }

    /// A file's name as it is shown.
    pub fn shown(&self, file: u32) -> String {
        format!("{}{}", self.prefix, self.all[file as usize].name)
    }

    /// What the `$ref` value `reference` points at.
    pub fn target<'a>(&'a self, reference: Node<'a>) -> Result<Node<'a>, Dangling<'a>> {
        let here = &self.all[reference.tree.file as usize];
        let (address, fragment) = reference
            .text()
            .split_once('#')
            .unwrap_or((reference.text(), ""));
        let (file, base) = match self.file_of(here, address) {
            Ok(file) => (file, file.tree.root()),
            Err(dangling) => (here, here.named(address).ok_or(dangling)?),
        };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        match pointer::split(&fragment) {
            Some(segments) => base.descend(&segments),
            None => file.named(&format!("#{fragment}")),
        }
        .ok_or(Dangling::Missing)
    }

    fn file_of<'a>(&'a self, here: &'a File, address: &str) -> Result<&'a File, Dangling<'a>> {
        let Some(name) = target_file(&here.name, address)? else {
            return Ok(here);
        };
        let number = self
            .by_name
            .get(&name)
            .ok_or(Dangling::Missing)?
            .as_ref()
            .map_err(Dangling::Unreadable)?;
        Ok(&self.all[*number as usize])
    }

    /// The node itself, or the end of the chain of `$ref`s that it begins.
    pub fn resolve<'a>(&'a self, mut node: Node<'a>) -> Result<Node<'a>, Dangling<'a>> {
        for _ in 0..MAX_HOPS {
            match reference(node) {
                Some(reference) => node = self.target(reference)?,
                None => return Ok(node),
            }
        }
        Err(Dangling::Circular)
    }

    /// What is wrong, if `node` is a reference without a target.
    pub fn broken(&self, node: Node<'_>) -> Option<String> {
        let address = reference(node)?.text();
        Some(self.resolve(self.node(node.id())).err()?.explain(address))
    }

    /// As [`Self::resolve`], for readers that leave broken references to the linter.
    pub fn follow<'a>(&'a self, node: Node<'a>) -> Option<Node<'a>> {
        self.resolve(node).ok()
    }
}

impl File {
    fn named(&self, name: &str) -> Option<Node<'_>> {
        let names = self.named.get_or_init(|| {
            let names = self.tree.maps().flat_map(|map| {
                let names = [
                    map.text_of("$anchor").map(|anchor| format!("#{anchor}")),
                    map.text_of("$id").map(str::to_owned),
                ];
                names
                    .into_iter()
                    .flatten()
                    .map(move |name| (name, map.id().index))
            });
            names.collect()
        });
        names.get(name).map(|&index| self.tree.node(index))
    }
}

/// The `$ref` value of an object that is a reference.
pub(super) fn reference(node: Node<'_>) -> Option<Node<'_>> {
    node.get("$ref").filter(|value| value.as_str().is_some())
}

/// The file that a `$ref` written in the file `from` names; `None` for its own.
fn target_file(from: &str, reference: &str) -> Result<Option<String>, Dangling<'static>> {
    let address = reference.split('#').next().unwrap_or_default();
    if address.is_empty() {
        return Ok(None);
    }
    if ["http://", "https://", "//"]
        .iter()
        .any(|start| address.starts_with(start))
    {
        return Err(Dangling::Remote);
    }
    let address = percent_decode_str(address).decode_utf8_lossy();
    if address.starts_with(['/', '\\']) || address.contains(':') {
        return Err(Dangling::Outside);
    }
    let mut parts: Vec<&str> = from.split('/').collect();
    parts.pop();
    for part in address.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or(Dangling::Outside)?),
            _ => parts.push(part),
        }
    }
    Ok(Some(parts.join("/")))
}

/// A node that keeps its files alive.
#[derive(Clone)]
pub(super) struct Handle {
    pub files: Arc<Files>,
    pub id: NodeId,
}

impl Handle {
    pub fn new(files: &Arc<Files>, node: Node<'_>) -> Self {
        Self {
            files: Arc::clone(files),
            id: node.id(),
        }
    }

    pub fn node(&self) -> Node<'_> {
        self.files.node(self.id)
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{}#{}",
            self.files.shown(self.id.file),
            self.node().pointer()
        )
    }
}
