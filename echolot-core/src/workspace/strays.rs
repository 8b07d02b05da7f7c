//! Files that nothing reads, and those among them whose name is a typing mistake.

use std::collections::{BTreeSet, HashSet};

use super::{
    ItemPath, Protocol, WorkspaceError, WorkspaceReader,
    disk::{self, DirEntry},
    layout::{ENVIRONMENTS, FOLDER_FILE, MCP_SERVERS, REQUESTS, SCRIPT_SUFFIXES},
    path::{MAX_DEPTH, TOO_DEEP},
    typo_hint, typo_of,
};

const FOLDER_STEM: &str = "_folder";
const SPEC_LOCK: &str = "_spec-lock.json";
/// The folders beside `requests/` whose files are found by how their names end.
const LISTED: [(&str, &[&str]); 4] = [
    (ENVIRONMENTS, &[".toml"]),
    (MCP_SERVERS, &[".toml"]),
    ("mocks", &[".toml", ".js"]),
    ("flows", &[".flow.toml"]),
];
/// What people write between a slug and the last extension, and what the format has there.
#[rustfmt::skip]
const OTHER_WORDS: [(&str, &[&str]); 4] = [
    ("req.toml", &["request.toml", "requests.toml", "http.toml", "rest.toml", "req", "req.yaml", "req.yml"]),
    ("gql.toml", &["graphql.toml"]),
    ("test.js", &["spec.js", "post.js", "after.js", "post-response.js", "js"]),
    ("pre.js", &["before.js", "prerequest.js", "pre-request.js"]),
];
/// Names compared for one folder, so that the search for suggestions stays short in a huge one.
const MAX_COMPARISONS: usize = 1_000_000;

/// A file, folder or entry of `order` that the format does not find by its name.
#[derive(Debug)]
pub(crate) struct Stray {
    /// Relative to the workspace.
    pub file: String,
    /// What is wrong, if it was plainly meant to be read.
    pub mistake: Option<String>,
    /// The request or folder that it was meant for.
    pub item: ItemPath,
}

impl Stray {
    pub fn error(&self) -> Option<WorkspaceError> {
        let problem = self.mistake.as_ref()?;
        Some(WorkspaceError::invalid(&self.file, problem))
    }
}

impl WorkspaceReader {
    /// Fails if a script or `_folder.toml` that is meant for one of `requests` would be passed over
    /// because of a typing mistake in its name.
    pub fn check_file_names<'a>(
        &self,
        requests: impl IntoIterator<Item = &'a ItemPath>,
    ) -> Result<(), WorkspaceError> {
        let requests: HashSet<_> = requests.into_iter().collect();
        let folders: BTreeSet<_> = requests.iter().flat_map(|it| it.ancestors()).collect();
        self.check_names_in(&folders, |item| {
            requests.contains(item) || folders.contains(item)
        })
    }

    /// Fails at the first mistake in `folders` that concerns an item which `matters`.
    pub(crate) fn check_names_in<'a>(
        &self,
        folders: impl IntoIterator<Item = &'a ItemPath>,
        matters: impl Fn(&ItemPath) -> bool,
    ) -> Result<(), WorkspaceError> {
        folders.into_iter().try_for_each(|folder| {
            let strays = self.strays_in(folder)?;
            let mut strays = strays.iter().filter(|stray| matters(&stray.item));
            strays.find_map(Stray::error).map_or(Ok(()), Err)
        })
    }

    /// A line for each entry of the folder's `order` that is none of the `present` items.
    pub(crate) fn absent_from_order(
        &self,
        folder: &ItemPath,
        present: &HashSet<&ItemPath>,
    ) -> Vec<String> {
        let settings = self.folder(folder).unwrap_or_default();
        let is_present = |slug: &&String| folder.join(slug).is_ok_and(|it| present.contains(&it));
        let absent = settings.order.iter().filter(|slug| !is_present(slug));
        absent
            .map(|slug| {
                format!("`order` names `{slug}`, which has no file; add it, or remove the entry")
            })
            .collect()
    }

    /// The strays directly in `folder`. Bodies and other files that a request names are among them.
    pub(crate) fn strays_in(&self, folder: &ItemPath) -> Result<Vec<Stray>, WorkspaceError> {
        let stray = |file, mistake, item| Stray {
            file,
            mistake,
            item,
        };
        if folder.depth() == MAX_DEPTH {
            let mistake = Some(TOO_DEEP.to_owned());
            return Ok(vec![stray(folder.location(), mistake, folder.clone())]);
        }
        let mut entries = disk::entries(self.root(), &folder.location())?;
        entries.extend(self.held().entries(folder));
        entries.retain(|entry| !entry.name.starts_with('.'));
        let slugs = entries.iter().filter_map(|it| Protocol::of_file(&it.name));
        let mut listing = Listing {
            workspace: self,
            folder,
            requests: slugs.map(|(slug, _)| slug).collect(),
            comparisons: 0,
        };
        let mut strays: Vec<_> = entries.iter().filter_map(|it| listing.judge(it)).collect();
        strays.sort_by(|a, b| a.file.cmp(&b.file));
        let folders = entries.iter().filter(|it| it.is_dir).map(|it| &*it.name);
        if let Some(mistake) = listing.mistake_in_order(folders) {
            strays.push(stray(folder.folder_file(), Some(mistake), folder.clone()));
        }
        if folder.is_root() {
            strays.extend(self.misnamed_folders(REQUESTS, is_request_file)?);
        }
        Ok(strays)
    }

    /// The strays among environments, MCP servers, mocks and flows, and requests outside `requests/`.
    pub(crate) fn strays_beside_requests(&self) -> Result<Vec<Stray>, WorkspaceError> {
        let mut strays = Vec::new();
        let mut add = |file, mistake| {
            let item = ItemPath::root();
            strays.push(Stray {
                file,
                mistake,
                item,
            });
        };
        for entry in disk::entries(self.root(), "")? {
            if is_request_file(&entry.name) {
                add(entry.name, Some(format!("move it into {REQUESTS}/")));
            }
        }
        for (directory, suffixes) in LISTED {
            for DirEntry { name, .. } in disk::entries(self.root(), directory)? {
                if name.ends_with(".req.toml") && !name.starts_with('.') {
                    let mistake = Some(format!("move it into {REQUESTS}/"));
                    add(format!("{directory}/{name}"), mistake);
                    continue;
                }
                if name.starts_with('.') || suffixes.iter().any(|it| name.ends_with(it)) {
                    continue;
                }
                let known = suffixes.iter().map(|suffix| &suffix[1..]);
                let meant = mistyped_suffix(&name, known).or_else(|| {
                    Some((name.strip_suffix(".toml")?, suffixes[0].strip_prefix('.')?))
                });
                let mistake = meant.map(|(slug, suffix)| did_you_mean(slug, suffix));
                add(format!("{directory}/{name}"), mistake);
            }
        }
        for (directory, _) in LISTED {
            strays.extend(self.misnamed_folders(directory, |name| name.ends_with(".toml"))?);
        }
        strays.sort_by(|a, b| a.file.cmp(&b.file));
        Ok(strays)
    }

    /// The folders at the top that are named almost like `meant`, and hold a file that belongs there.
    fn misnamed_folders(
        &self,
        meant: &str,
        belongs: impl Fn(&str) -> bool,
    ) -> Result<Vec<Stray>, WorkspaceError> {
        let mut strays = Vec::new();
        for DirEntry { name, is_dir, .. } in disk::entries(self.root(), "")? {
            if is_dir
                && !name.starts_with('.')
                && typo_of(&name, [meant]).is_some()
                && (disk::entries_below(self.root(), &name)?.iter()).any(|it| belongs(&it.name))
            {
                strays.push(Stray {
                    file: name,
                    mistake: Some(format!(
                        "nothing reads this folder; did you mean `{meant}`?"
                    )),
                    item: ItemPath::root(),
                });
            }
        }
        Ok(strays)
    }
}

/// One directory below `requests/`.
struct Listing<'a> {
    workspace: &'a WorkspaceReader,
    folder: &'a ItemPath,
    requests: HashSet<&'a str>,
    comparisons: usize,
}

impl<'a> Listing<'a> {
    /// `None` for what the format finds by its name.
    fn judge(&mut self, entry: &DirEntry) -> Option<Stray> {
        let name = entry.name.as_str();
        let is_item = entry.is_dir || Protocol::of_file(name).is_some();
        let is_usable = || !name.contains(|c: char| c == '\\' || c.is_control());
        if is_item && !entry.is_link && is_usable() {
            return None;
        }
        let file = format!("{}/{name}", self.folder.location());
        let (slug, mistake) = if entry.is_link && !self.workspace.root().join(&file).is_file() {
            let problem = "a symbolic link to a folder, or to nothing, is not followed; put the folder itself here, or move the link out of requests/";
            (name, Some(problem.to_owned()))
        } else if is_item {
            if is_usable() {
                return None;
            }
            let problem =
                "this name is not UTF-8, or holds a backslash or a control character; rename it";
            (FOLDER_STEM, Some(problem.to_owned()))
        } else if name == FOLDER_FILE || name == SPEC_LOCK {
            return None;
        } else if let Some(slug) = SCRIPT_SUFFIXES.iter().find_map(|it| name.strip_suffix(it)) {
            self.script(name, slug)?
        } else if (name.strip_suffix(".graphql")).is_some_and(|it| self.requests.contains(it)) {
            return None;
        } else {
            self.other_file(name, &file)
        };
        let item = self.folder.join(slug).ok().filter(|_| slug != FOLDER_STEM);
        Some(Stray {
            file,
            mistake,
            item: item.unwrap_or_else(|| self.folder.clone()),
        })
    }

    /// A script runs only if its slug is that of a request.
    fn script<'n>(&mut self, name: &str, slug: &'n str) -> Option<(&'n str, Option<String>)> {
        if slug == FOLDER_STEM || self.requests.contains(slug) {
            return None;
        }
        let mut owners = self.candidates(|_| true);
        owners.push(FOLDER_STEM);
        let problem = match typo_of(slug, owners) {
            Some(meant) => did_you_mean(meant, &name[slug.len() + 1..]),
            None => format!(
                "it never runs, as this folder has no request `{slug}`; rename it after its request, or delete it"
            ),
        };
        // It is not certain whose it is, so it concerns the whole folder.
        Some((FOLDER_STEM, Some(problem)))
    }

    fn other_file<'n>(&self, name: &'n str, file: &str) -> (&'n str, Option<String>) {
        // Every request with a body has such a file, so it is settled first.
        if let Some((slug, _)) = name.split_once(".body.") {
            return (slug, None);
        }
        let requests: Vec<_> = (Protocol::ALL.iter())
            .map(|kind| format!("{}.toml", kind.suffix()))
            .collect();
        let scripts = SCRIPT_SUFFIXES.map(|suffix| &suffix[1..]);
        let known = requests.iter().map(String::as_str).chain(scripts);
        let slug = name.split('.').next().unwrap_or(name);
        let is_owner = |slug: &str| {
            let is_folders = slug == FOLDER_STEM || typo_of(slug, [FOLDER_STEM]).is_some();
            is_folders || self.requests.contains(slug)
        };
        let is_folders = is_owner(slug) && !self.requests.contains(slug);
        let other_word = || {
            let ending = name.get(slug.len() + 1..)?.to_lowercase();
            let (meant, _) = OTHER_WORDS.iter().find(|it| it.1.contains(&&*ending))?;
            Some((slug, *meant))
        };
        let is_toml = mistyped_suffix(name, ["toml"]).is_some_and(|(start, _)| start == slug);
        let meant = if is_folders && is_toml {
            Some((FOLDER_STEM, "toml"))
        } else {
            let meant = mistyped_suffix(name, known).or_else(other_word);
            meant.filter(|(slug, suffix)| suffix.ends_with(".toml") || is_owner(slug))
        };
        // `orders.toml` may be anything, but with an address at its top it is a request.
        let meant = meant.or_else(|| {
            let slug = name.strip_suffix(".toml").filter(|it| !it.contains('.'))?;
            let text = self.workspace.read_text(file).ok()??;
            let table: toml::Table = super::parse_toml(file, &text).ok()?;
            table.contains_key("url").then_some((slug, "req.toml"))
        });
        match meant {
            Some((_, suffix)) if is_folders && !suffix.ends_with(".toml") => {
                (FOLDER_STEM, Some(did_you_mean(FOLDER_STEM, suffix)))
            }
            Some((slug, suffix)) => (slug, Some(did_you_mean(slug, suffix))),
            None => (slug, None),
        }
    }

    /// An entry of `order` that names no child, while a child of almost that name is left out.
    fn mistake_in_order<'n>(&mut self, folders: impl Iterator<Item = &'n str>) -> Option<String> {
        let settings = self.workspace.folder(self.folder).ok()?;
        let mut folders: Vec<_> = folders.collect();
        folders.sort_unstable();
        let listed: HashSet<&str> = settings.order.iter().map(String::as_str).collect();
        let left_out: Vec<_> = (folders.iter().copied())
            .filter(|slug| !listed.contains(slug))
            .collect();
        settings.order.iter().find_map(|entry| {
            if self.requests.contains(&**entry) || folders.binary_search(&&**entry).is_ok() {
                return None;
            }
            let mut candidates: Vec<&str> = self.candidates(|slug| !listed.contains(slug));
            candidates.extend(&left_out);
            let hint = match Protocol::of_file(entry) {
                Some((slug, _)) if candidates.contains(&slug) => format!("; write `{slug}`"),
                _ => typo_hint(entry, candidates),
            };
            (!hint.is_empty())
                .then(|| format!("`order` names `{entry}`, which is not in this folder{hint}"))
        })
    }

    /// The slugs of the requests to compare a name with, sorted.
    fn candidates(&mut self, fits: impl Fn(&str) -> bool) -> Vec<&'a str> {
        self.comparisons += self.requests.len();
        if self.comparisons > MAX_COMPARISONS {
            return Vec::new();
        }
        let mut slugs: Vec<_> = self.requests.iter().copied().collect();
        slugs.retain(|slug| fits(slug));
        slugs.sort_unstable();
        slugs
    }
}

fn is_request_file(name: &str) -> bool {
    Protocol::of_file(name).is_some() && !name.starts_with('.')
}

fn did_you_mean(slug: &str, suffix: &str) -> String {
    format!("nothing reads this file; did you mean `{slug}.{suffix}`?")
}

/// The slug in `name`, and the one of `suffixes` that the rest is a typing mistake for.
fn mistyped_suffix<'n, 's>(
    name: &'n str,
    suffixes: impl IntoIterator<Item = &'s str>,
) -> Option<(&'n str, &'s str)> {
    // Notepad adds `.txt` to a name, and Windows then hides it.
    let bare = name.strip_suffix(".txt").unwrap_or(name).trim_end();
    // For the same reason people type an extension twice.
    let once = bare
        .rsplit_once('.')
        .filter(|(start, last)| start.ends_with(&format!(".{last}")));
    let bare = once.map_or(bare, |(start, _)| start);
    // A backup, such as `a.req.toml~` or `a.req.toml.1`, is no mistake.
    if !bare.ends_with(char::is_alphabetic) {
        return None;
    }
    let suffixes: Vec<_> = suffixes.into_iter().collect();
    let starts = bare.match_indices(['.', '-', '_']).map(|(at, _)| at);
    let splits: Vec<_> = starts.map(|at| (&bare[..at], &bare[at + 1..])).collect();
    let exact = splits.iter().find_map(|(slug, ending)| {
        let suffix = suffixes.iter().find(|it| *it == ending)?;
        Some((*slug, *suffix))
    });
    exact.or_else(|| {
        let mut dotted = splits
            .iter()
            .filter(|(slug, _)| bare[slug.len()..].starts_with('.'));
        dotted.find_map(|(slug, ending)| Some((*slug, typo_of(ending, suffixes.iter().copied())?)))
    })
}
