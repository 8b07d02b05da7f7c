//! `search_workspace`. It searches what an agent may see, so it finds nothing under a mask.

use echolot_core::secret::Redactor;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{Content, Folder, ItemPath, Request, WorkspaceReader, parse_toml};
use schemars::JsonSchema;
use serde::Deserialize;

use super::texts::{Saved, leaves};
use crate::proposals::{ScriptKind, scripts_of};
use crate::tools::saved::View;

const PAGE_BYTES: usize = 6000;
/// How much stands on each side of what was found.
const CONTEXT_BYTES: usize = 60;
/// So that one spec does not push out the rest.
const MAX_HITS_PER_SPEC: usize = 12;

pub(super) struct SearchWorkspace;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Literal, in any letter case
    text: String,
    /// Hits to skip
    #[serde(default)]
    offset: usize,
}

impl Tool for SearchWorkspace {
    const NAME: &str = "search_workspace";
    const DESCRIPTION: &str =
        "Finds text anywhere in requests, variables, scripts, flows, mocks and specs.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        if args.text.trim().is_empty() {
            return Err(ToolError::new("`text` is empty"));
        }
        let found = search(context, &args.text, None)?;
        let mut owners = Vec::from_iter(found.hits.iter().map(|hit| &hit.owner));
        owners.dedup();
        let mut text = format!("Hits: {}, items: {}.", found.hits.len(), owners.len());
        let mut in_this_owner = 0;
        for (at, hit) in found.hits.iter().enumerate().skip(args.offset) {
            let is_same = at > args.offset && found.hits[at - 1].owner == hit.owner;
            in_this_owner = if is_same { in_this_owner + 1 } else { 0 };
            if text.len() > PAGE_BYTES {
                text += &format!("\n[More: give offset {at}]");
                break;
            } else if !hit.owner.starts_with("specs/") || in_this_owner < MAX_HITS_PER_SPEC {
                text += &format!("\n{} {}: {}", hit.owner, hit.place, hit.excerpt);
            } else if in_this_owner == MAX_HITS_PER_SPEC {
                text += &format!("\n[More in {}: give offset {at}]", hit.owner);
            }
        }
        if !found.broken.is_empty() {
            let names = found.broken.join(", ");
            text += &format!(
                "\n[Broken, and not searched: {}]",
                crate::text::clip(&names, 400)
            );
        }
        Ok(text.into())
    }
}

#[derive(Default)]
pub(super) struct Found {
    pub hits: Vec<Hit>,
    pub broken: Vec<String>,
}

pub(super) struct Hit {
    pub owner: String,
    pub place: String,
    pub excerpt: String,
}

/// Searches the requests and folders below `folder`, or else all of the workspace.
pub(super) fn search(
    context: &ToolContext,
    text: &str,
    folder: Option<ItemPath>,
) -> Result<Found, ToolError> {
    let wanted = regex::RegexBuilder::new(&regex::escape(text))
        .case_insensitive(true)
        .build()?;
    let mut search = Search {
        workspace: context.workspace(),
        redactor: context.engine().redactor(),
        wanted,
        found: Found::default(),
    };
    search.tree(&folder.clone().unwrap_or_else(ItemPath::root))?;
    if folder.is_none() {
        search.beside_the_tree(text)?;
    }
    Ok(search.found)
}

struct Search<'a> {
    workspace: &'a WorkspaceReader,
    redactor: &'a Redactor,
    wanted: regex::Regex,
    found: Found,
}

impl Search<'_> {
    fn tree(&mut self, folder: &ItemPath) -> Result<(), ToolError> {
        let own = (
            folder.clone(),
            self.workspace.folder(folder).map(Content::Folder),
        );
        let below = self.workspace.read_all(folder)?.into_iter();
        for (path, content) in [own]
            .into_iter()
            .chain(below.map(|(item, it)| (item.path, it)))
        {
            let Ok(content) = content else {
                self.found.broken.push(path.to_string());
                continue;
            };
            let saved = match &content {
                Content::Folder(it) => Saved::Folder(path, Folder::clone(it)),
                Content::Request(it) => Saved::Request(path, Request::clone(it)),
            };
            let owner = saved.name();
            self.saved(saved)?;
            for script in ScriptKind::ALL {
                let code = script.of(scripts_of(&content)).unwrap_or_default();
                self.code(&owner, &format!("{script} script"), code);
            }
        }
        Ok(())
    }

    #[cfg_attr(
        not(feature = "specs"),
        expect(unused_variables, reason = "only specs take the text")
    )]
    fn beside_the_tree(&mut self, text: &str) -> Result<(), ToolError> {
        for saved in Saved::outside_the_tree(&mut self.workspace.draft())? {
            self.saved(saved)?;
        }
        for directory in ["flows", "mocks"] {
            for name in self.workspace.slugs(directory, "")? {
                let file = format!("{directory}/{name}");
                if self.file(&file).is_err() {
                    self.found.broken.push(file);
                }
            }
        }
        #[cfg(feature = "specs")]
        for name in echolot_core::spec::Document::list(self.workspace)? {
            match echolot_core::spec::Document::in_workspace(self.workspace, &name) {
                Ok(document) => {
                    for (place, value) in document.search(text, self.redactor) {
                        let excerpt = self
                            .excerpt(&value)
                            .unwrap_or_else(|| crate::text::clip(&value, CONTEXT_BYTES).into());
                        self.found.hits.push(Hit {
                            owner: document.name(),
                            place,
                            excerpt,
                        });
                    }
                }
                Err(_) => self.found.broken.push(name),
            }
        }
        Ok(())
    }

    fn saved(&mut self, mut saved: Saved) -> Result<(), ToolError> {
        let mut candidates = Vec::new();
        saved.visit(&mut |place, _, text| {
            if self.wanted.is_match(text) {
                candidates.push((place.to_owned(), text.clone()));
            }
        });
        if candidates.is_empty() {
            return Ok(());
        }
        let view = View(self.redactor);
        let (shown, owner) = (saved.shown(&view)?, saved.name());
        for (place, text) in candidates {
            self.note(&owner, &place, &shown.of(&text, &view).unwrap_or_default());
        }
        Ok(())
    }

    /// A flow, a mock, or a mock's script.
    fn file(&mut self, file: &str) -> Result<(), ToolError> {
        let (is_code, is_toml) = (file.ends_with(".js"), file.ends_with(".toml"));
        if !is_code && !is_toml {
            return Ok(());
        }
        let text = self.workspace.read_text(file)?.unwrap_or_default();
        if is_code {
            self.code(file, "script", &text);
            return Ok(());
        }
        let masked = View(self.redactor).json(&parse_toml::<toml::Table>(file, &text)?)?;
        for (place, text) in leaves(&masked)? {
            self.note(file, &place, &text);
        }
        Ok(())
    }

    fn code(&mut self, owner: &str, place: &str, code: &str) {
        if self.wanted.is_match(code) {
            for (line, number) in View(self.redactor).text(code).lines().zip(1..) {
                self.note(owner, &format!("{place}, line {number}"), line);
            }
        }
    }

    fn note(&mut self, owner: &str, place: &str, masked: &str) {
        self.found
            .hits
            .extend(self.excerpt(masked).map(|excerpt| Hit {
                owner: owner.into(),
                place: place.into(),
                excerpt,
            }));
    }

    /// The first match with what stands around it, on one line.
    fn excerpt(&self, masked: &str) -> Option<String> {
        let found = self.wanted.find(masked)?;
        let start = masked.floor_char_boundary(found.start().saturating_sub(CONTEXT_BYTES));
        let end = masked.ceil_char_boundary(found.end() + CONTEXT_BYTES);
        let dots = |is_cut| if is_cut { "…" } else { "" };
        let words = Vec::from_iter(masked[start..end].split_whitespace()).join(" ");
        Some(format!(
            "{}{words}{}",
            dots(start > 0),
            dots(end < masked.len())
        ))
    }
}
