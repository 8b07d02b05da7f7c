//! A folder of requests from a spec.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;

use super::auth::most_accepted;
use super::conventions::{Conventions, Layout, Names};
use super::lock::{Lock, TakenAuth};
use super::pieces::{digests, short};
use super::refresh::Fetched;
use super::request::{Caveat, Made, Needs, make};
use crate::hint::Hint;
use crate::spec::folder::{SPECS, stem};
use crate::spec::lint::lint_structure;
use crate::spec::text::Format;
use crate::spec::{Operation, Severity, Spec, SpecError};
use crate::template::literal;
use crate::workspace::{Auth, Draft, Folder, ItemPath, Variable, slugify, unique_slug};

/// Names of variables that hold an API's address, in lower case and without separators.
const BASE_NAMES: [&str; 6] = [
    "baseurl",
    "apiurl",
    "apibaseurl",
    "baseuri",
    "serverurl",
    "apibase",
];
/// The endings of the credentials' variables that are no secrets, and what they hold.
const PLAIN_ENDINGS: [(&str, &str, &str); 2] = [
    ("_username", "the user's name", "NAME"),
    ("_client_id", "the OAuth client's id", "ID"),
];

/// What [`Spec::import`] put into the draft. It displays as a summary with the notes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Imported {
    /// The new folder.
    pub folder: ItemPath,
    /// The spec that it follows, such as `specs/shop.yaml`.
    pub spec: String,
    /// A request for each operation.
    pub requests: Vec<ItemPath>,
    /// The secret variables that were declared in the workspace, and need values.
    pub secrets: Vec<String>,
    /// What the user should know: the address that is used, and what was not carried over.
    pub notes: Vec<String>,
}

impl fmt::Display for Imported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "The folder {} follows {}. Requests: {}.",
            self.folder,
            self.spec,
            self.requests.len()
        )?;
        remarks(&self.notes, &self.secrets)
            .iter()
            .try_for_each(|remark| write!(f, "\n{remark}"))
    }
}

pub(super) fn remarks(notes: &[String], secrets: &[String]) -> Vec<String> {
    let needed = (!secrets.is_empty()).then(|| {
        format!(
            "give these secrets values{}: {}",
            Hint::SetSecret("NAME"),
            secrets.join(", ")
        )
    });
    notes.iter().cloned().chain(needed).collect()
}

impl Spec {
    /// Adds a folder to `parent` that follows this spec, with a subfolder for each tag and a
    /// request for each operation. A spec from outside the workspace is copied to `specs/`, with
    /// the files that it refers to; `url` is where it was fetched from. Nothing is overwritten.
    pub fn import(
        &self,
        draft: &mut Draft,
        parent: &ItemPath,
        url: Option<&str>,
    ) -> Result<Imported, SpecError> {
        let spec = self.store(draft)?;
        let docs = self
            .document()
            .root()
            .get("info")
            .and_then(|info| info.text_of("description"))
            .unwrap_or_default();
        let folder = Folder {
            spec: Some(spec.clone()),
            spec_url: url.map(str::to_owned),
            docs: docs.to_owned(),
            ..Folder::new(self.title())
        };
        let folder = draft.create_folder(parent, &folder)?;
        let mut lock = Lock::default();
        lock.fetched_digests = url.map(|_| Fetched::of(self.document()));
        lock.taken_auth = Some(TakenAuth {
            scheme: None,
            digest: auth_digest(&Auth::Inherit),
        });
        let mut adder = Adder::new(draft, &folder, self, &mut lock)?;
        adder.take_auth(draft, &mut lock)?;
        let mut requests = Vec::new();
        for operation in self.operations() {
            let made = make(operation, &adder.conventions);
            lock.taken_digests
                .insert(operation.key(), digests(&made.request));
            requests.push(adder.add(draft, operation, made)?);
        }
        lock.save(draft, &folder)?;
        let found = url.filter(|_| self.found_at.is_some());
        let mut notes = Vec::from_iter(found.map(|url| format!("the document is at {url}")));
        notes.extend(self.other_schemes(&adder.conventions));
        let secrets = adder.finish(draft, self, url, &mut notes)?;
        let findings = lint_structure(&self.document().files);
        let faults: Vec<_> = findings
            .iter()
            .filter(|finding| finding.severity == Severity::Error || finding.rule == "remote-ref")
            .collect();
        let worst = faults
            .iter()
            .find(|fault| fault.rule.ends_with("ref"))
            .or(faults.first());
        notes.extend(worst.map(|worst| {
            format!(
                "the spec has faults, so parts may be missing; one of {}: {worst}",
                faults.len()
            )
        }));
        Ok(Imported {
            folder,
            spec,
            requests,
            secrets,
            notes,
        })
    }

    /// A note on the schemes that the folder's auth could be changed to.
    fn other_schemes(&self, conventions: &Conventions) -> Option<String> {
        let shared = &conventions.shared.as_ref()?.name;
        let accepting = self.operations().iter().map(|it| &it.security);
        let accepting = accepting.filter(|ways| ways.iter().flatten().any(|it| it.name == *shared));
        let alone = accepting.flatten().filter(|way| way.len() == 1);
        let others: BTreeSet<&str> = alone
            .map(|way| &*way[0].name)
            .filter(|it| it != shared)
            .collect();
        let others = Vec::from_iter(others).join(", ");
        (!others.is_empty()).then(|| {
            format!("the folder's auth is the scheme {shared}; the spec also accepts {others}")
        })
    }

    /// Its name in the workspace, after copying it there if it is not.
    fn store(&self, draft: &mut Draft) -> Result<String, SpecError> {
        let (document, files) = (self.document(), &self.document().files.all);
        if document.lies_in(draft.workspace()) {
            return Ok(format!("{SPECS}{}", files[0].name));
        }
        let name = stem(&files[0].name)
            .filter(|stem| !["openapi", "swagger"].contains(stem))
            .unwrap_or(self.title());
        if let [only] = &files[..] {
            let extension = if only.tree.format() == Format::Json {
                ".json"
            } else {
                ".yaml"
            };
            let name = format!(
                "{SPECS}{}{extension}",
                draft.free_slug("specs", name, extension)
            );
            draft.write_text(&name, document.text())?;
            return Ok(name);
        }
        let directory = format!("{SPECS}{}/", draft.free_slug("specs", name, ""));
        for file in files {
            draft.write_text(format!("{directory}{}", file.name), file.tree.text())?;
        }
        Ok(directory + &files[0].name)
    }
}

fn auth_digest(auth: &Auth) -> String {
    short(&serde_json::json!(auth).to_string())
}

/// Makes `folder` follow `spec`, and notes that it has all there is to take of these operations.
pub(in crate::spec) fn link(
    draft: &mut Draft,
    folder: &ItemPath,
    spec: &Spec,
    operations: &[String],
) -> Result<(), SpecError> {
    let model = Folder {
        spec: Some(spec.document().name()),
        ..draft.folder(folder)?
    };
    draft.save_folder(folder, &model)?;
    let mut lock = Lock::read(draft, folder)?;
    let conventions = Adder::new(draft, folder, spec, &mut lock)?.conventions;
    for operation in operations.iter().filter_map(|key| spec.operation(key)) {
        lock.taken_digests
            .entry(operation.key())
            .or_insert_with(|| digests(&make(operation, &conventions).request));
    }
    Ok(lock.save(draft, folder)?)
}

/// Adds requests to a folder that follows a spec, and at the end the variables that they need.
pub(super) struct Adder {
    folder: ItemPath,
    pub conventions: Conventions,
    /// The variables of the workspace, its environments and the folders from here up.
    declared: HashSet<String>,
    /// The subfolders by tag.
    tags: HashMap<String, ItemPath>,
    pub secrets: BTreeSet<String>,
    /// For each, the operations that it applies to.
    caveats: BTreeMap<Caveat, Vec<String>>,
    added: bool,
}

impl Adder {
    pub fn new(
        draft: &mut Draft,
        folder: &ItemPath,
        spec: &Spec,
        lock: &mut Lock,
    ) -> Result<Self, SpecError> {
        let mut variables = draft.manifest()?.variables;
        variables.extend(
            draft
                .workspace()
                .environments()?
                .iter()
                .flat_map(|environment| environment.variables.clone()),
        );
        for path in folder.ancestors().chain([folder.clone()]) {
            variables.extend(draft.folder(&path)?.variables);
        }
        let names = lock.variable_names.get_or_insert_with(|| {
            let plain =
                |variable: &Variable| variable.name.replace(['_', '-'], "").to_ascii_lowercase();
            let base = BASE_NAMES.iter().find_map(|name| {
                variables
                    .iter()
                    .find(|variable| variable.enabled && plain(variable) == *name)
            });
            // Secrets get names that are not in use, or another API's token would go to this one.
            let in_use = |slug: &str| {
                variables
                    .iter()
                    .any(|variable| variable.name.starts_with(&(slug.replace('-', "_") + "_")))
            };
            let words = slugify(spec.title())
                .split('-')
                .take(3)
                .collect::<Vec<_>>()
                .join(" ");
            Names {
                base: base.map_or("baseUrl", |variable| &variable.name).to_owned(),
                secret_prefix: unique_slug(&words, in_use).replace('-', "_"),
            }
        });
        let names = names.clone();
        // A folder that was linked to its spec later keeps whatever auth the user gave it.
        let may_share = lock.taken_auth.is_some() || draft.folder(folder)?.auth != Auth::Inherit;
        let kept = lock.taken_auth.as_ref().and_then(|it| it.scheme.as_deref());
        let shared =
            most_accepted(spec, kept).filter(|_| may_share && lock.layout == Layout::Shared);
        let conventions = Conventions::new(spec, lock.layout, names, shared);
        let mut tags = HashMap::new();
        for child in draft
            .children(folder)?
            .into_iter()
            .filter(|child| child.is_folder())
        {
            tags.insert(draft.folder(&child.path)?.name, child.path);
        }
        let declared = variables
            .into_iter()
            .map(|variable| variable.name)
            .collect();
        Ok(Self {
            folder: folder.clone(),
            conventions,
            declared,
            tags,
            secrets: BTreeSet::new(),
            caveats: BTreeMap::new(),
            added: false,
        })
    }

    /// Whether the spec now gives the folder another auth than was last taken.
    pub fn auth_has_changed(&self, lock: &Lock) -> bool {
        let new = auth_digest(&self.conventions.folder_auth(&mut Needs::default()));
        lock.taken_auth.as_ref().is_some_and(|it| it.digest != new)
    }

    /// Gives the folder the spec's auth, and says whether it did. An auth that was edited stays.
    pub fn take_auth(&mut self, draft: &mut Draft, lock: &mut Lock) -> Result<bool, SpecError> {
        let mut needs = Needs::default();
        let auth = self.conventions.folder_auth(&mut needs);
        let new = TakenAuth {
            scheme: self.conventions.shared.as_ref().map(|it| it.name.clone()),
            digest: auth_digest(&auth),
        };
        let folder = draft.folder(&self.folder)?;
        let old = lock.taken_auth.replace(new).unwrap_or_default();
        if folder.auth != auth && auth_digest(&folder.auth) != old.digest {
            return Ok(false);
        }
        draft.save_folder(&self.folder, &Folder { auth, ..folder })?;
        self.note(needs, "the folder's auth");
        Ok(true)
    }

    fn note(&mut self, needs: Needs, place: &str) {
        self.secrets.extend(needs.variables);
        for caveat in needs.caveats {
            self.caveats
                .entry(caveat)
                .or_default()
                .push(place.to_owned());
        }
    }

    pub fn add(
        &mut self,
        draft: &mut Draft,
        operation: &Operation,
        made: Made,
    ) -> Result<ItemPath, SpecError> {
        let tag = operation
            .tags
            .first()
            .map(|tag| tag.trim())
            .filter(|tag| !tag.is_empty());
        if let Some(tag) = tag.filter(|tag| !self.tags.contains_key(*tag)) {
            self.tags.insert(
                tag.to_owned(),
                draft.create_folder(&self.folder, &Folder::new(tag))?,
            );
        }
        self.added = true;
        self.note(made.needs, &operation.key());
        Ok(draft.create_request(
            tag.and_then(|tag| self.tags.get(tag))
                .unwrap_or(&self.folder),
            &made.request,
        )?)
    }

    /// Declares the variables that are missing, and gives the names of the new secrets.
    pub fn finish(
        self,
        draft: &mut Draft,
        spec: &Spec,
        url: Option<&str>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<String>, SpecError> {
        let missing = self
            .secrets
            .into_iter()
            .filter(|name| !self.declared.contains(name));
        // As a secret, a user's name would be masked in every path and field. It stays
        // undeclared, so that a send fails by name and does not go out with an empty one.
        let plain = |name: &str| PLAIN_ENDINGS.iter().find(|it| name.ends_with(it.0));
        let (plains, secrets): (Vec<_>, Vec<_>) = missing.partition(|name| plain(name).is_some());
        notes.extend(plains.iter().filter_map(|name| {
            let (_, what, value) = plain(name)?;
            Some(format!(
                "set {what} in an environment{}",
                Hint::SetVariable(&format!("{name}={value}"))
            ))
        }));
        let (base, mut variables) = (&self.conventions.names.base, Vec::new());
        if self.added && self.declared.contains(base) {
            let server = (spec.found_at.as_ref().map(|_| spec.base_url(url))).or(spec.server());
            let server = server.map(|server| format!("; the spec's server is {server}"));
            notes.push(format!(
                "URLs begin with the workspace's {{{{{base}}}}}{}",
                server.unwrap_or_default()
            ));
        } else if self.added {
            let address = spec.base_url(url);
            notes.push(format!(
                "{base} is set to {address} in the workspace; an environment can override it"
            ));
            variables.push(Variable::new(base, literal(&address)));
        }
        variables.extend(secrets.iter().map(Variable::secret));
        if !variables.is_empty() {
            let mut manifest = draft.manifest()?;
            manifest.variables.extend(variables);
            draft.save_manifest(&manifest)?;
        }
        for (caveat, operations) in self.caveats {
            let more = if operations.len() > 1 {
                format!(" and {} more", operations.len() - 1)
            } else {
                String::new()
            };
            notes.push(format!("{}{more}: {}", operations[0], caveat.text()));
        }
        Ok(secrets)
    }
}
