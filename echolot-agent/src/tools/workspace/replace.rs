//! `replace_text`: one change across many files.

use echolot_core::masks::{has_mask, replace_between_masks};
use echolot_core::reach;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{ChangeSet, Draft, ItemPath, WorkspaceError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::rename::Rename;
use super::search::{Hit, search};
use super::texts::Saved;
use crate::text::clip;
use crate::tools::saved::View;

const MAX_LIST_BYTES: usize = 1500;

pub(super) struct ReplaceText;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Literal, in this letter case
    old: String,
    /// What replaces it
    new: String,
    /// Default all, with environments
    folder: Option<String>,
}

impl Tool for ReplaceText {
    const NAME: &str = "replace_text";
    const DESCRIPTION: &str = "Replaces text in all parts of requests, folders and variables, as one change. {{a}} to a new {{b}} renames the variable.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        if args.old.is_empty() || args.old == args.new || has_mask(&args.old) {
            return Err(ToolError::new(
                "`old` must be some text other than `new`, and no mask",
            ));
        }
        let (workspace, view) = (context.workspace(), View(context.engine().redactor()));
        let folder = args.folder.as_deref().filter(|name| !name.is_empty());
        let folder = folder
            .map(|name| workspace.locate_folder(name))
            .transpose()?;
        // Searched first, as the new text may hold the old.
        let before = search(context, &args.old, folder.clone())?;

        let (mut draft, mut edits, mut left) = (workspace.draft(), Vec::new(), Vec::new());
        let mut all = load(&mut draft, folder.as_ref())?;
        let rename = match folder {
            None => Rename::of(&args.old, &args.new, &mut all),
            Some(_) => None,
        };
        for mut saved in all {
            let mut count = 0;
            if let Some(rename) = &rename {
                left.extend(rename.remains(&mut saved, &args.old));
                count = rename.declarations(&mut saved);
            }
            edits.extend(args.edit(Edit { saved, count }, &view, &mut left)?);
        }
        if check(context, &edits).is_err() {
            edits.retain(|edit| {
                let verdict = check(context, std::slice::from_ref(edit));
                verdict
                    .map_err(|error| {
                        left.push(format!("{} ({})", edit.saved.name(), reason(error)))
                    })
                    .is_ok()
            });
        }
        let others = before
            .hits
            .iter()
            .filter(|it| it.excerpt.contains(args.old.trim()) || it.place.contains(&args.old));
        left.extend(others.filter_map(unreached));
        left.extend(before.broken.iter().map(|it| format!("{it} (broken)")));
        if let Some(rename) = &rename {
            let hits = search(context, rename.old, None)?.hits;
            let quoted = (hits.iter())
                .filter(|it| !it.owner.starts_with("specs/") && rename.is_quoted_in(&it.excerpt));
            left.extend(quoted.filter_map(unreached));
        }
        left.dedup();
        if let Some(Rename { old, new }) = rename.as_ref().filter(|_| !left.is_empty()) {
            return Err(ToolError::new(format!(
                "nothing was changed, since `{old}` would keep its name in: {}. Declare `{new}` first, and this call changes only the uses",
                clip(&left.join(", "), MAX_LIST_BYTES)
            )));
        }
        let summary = format!("Replace {:?} with {:?}", args.old, args.new);
        context
            .engine()
            .apply(change(draft, &edits, &summary)?)
            .await?;

        let names = Vec::from_iter(edits.iter().map(|it| it.saved.name())).join(", ");
        let mut text = match edits.iter().map(|it| it.count).sum() {
            0 if left.is_empty() && !before.hits.is_empty() => {
                "Nothing was replaced; it is there only in another letter case.".to_owned()
            }
            0 => "Nothing was replaced.".to_owned(),
            count @ 1_usize.. => format!(
                "Replaced {count} in {} {}: {}.",
                edits.len(),
                if edits.len() == 1 { "item" } else { "items" },
                clip(&names, MAX_LIST_BYTES)
            ),
        };
        if let Some(Rename { old, new }) = rename {
            text += &format!("\nThe variable {old} is now {new}, wherever it is set or used.");
        }
        if !left.is_empty() {
            text += &format!(
                "\nLeft as it was in: {}.",
                clip(&left.join(", "), MAX_LIST_BYTES)
            );
        }
        Ok(text.into())
    }
}

/// The place of a hit that no replacement reaches.
fn unreached(hit: &Hit) -> Option<String> {
    let is_elsewhere = ["specs/", "flows/", "mocks/"]
        .iter()
        .any(|it| hit.owner.starts_with(it));
    match hit.place.split_once(" script") {
        _ if is_elsewhere => Some(hit.owner.clone()),
        Some((script @ ("pre" | "test"), _)) => {
            Some(format!("{} ({script} script: propose_script)", hit.owner))
        }
        _ => None,
    }
}

struct Edit {
    saved: Saved,
    count: usize,
}

/// All is read before anything is saved, as requests may share a file.
fn load(draft: &mut Draft, folder: Option<&ItemPath>) -> Result<Vec<Saved>, WorkspaceError> {
    let top = folder.cloned().unwrap_or_else(ItemPath::root);
    let mut all = Vec::from_iter(draft.folder(&top).map(|it| Saved::Folder(top.clone(), it)));
    for item in draft.workspace().walk(&top)? {
        let path = item.path.clone();
        all.extend(if item.is_folder() {
            draft.folder(&path).map(|it| Saved::Folder(path, it))
        } else {
            draft.request(&path).map(|it| Saved::Request(path, it))
        });
    }
    if folder.is_none() {
        all.extend(Saved::outside_the_tree(draft)?);
    }
    Ok(all)
}

impl Args {
    /// `saved` with the replacement, unless that changes nothing. What it sees and may not change
    /// goes to `left`.
    fn edit(
        &self,
        Edit {
            mut saved,
            mut count,
        }: Edit,
        view: &View<'_>,
        left: &mut Vec<String>,
    ) -> Result<Option<Edit>, ToolError> {
        let mut is_candidate = false;
        saved.visit(&mut |_, _, text| is_candidate |= text.contains(&self.old));
        if !is_candidate {
            return Ok((count > 0).then_some(Edit { saved, count }));
        }
        let (shown, name) = (saved.shown(view)?, saved.name());
        let mut hidden = Vec::new();
        saved.visit(&mut |place, is_free, text| {
            let Some(masked) = shown.of(text, view) else {
                return hidden.extend((!text.is_empty()).then(|| text.clone()));
            };
            let (edited, times) = replace_between_masks(&masked, &self.old, &self.new);
            if times == 0 {
                return;
            }
            match view.restore_text(text, &edited) {
                Ok(restored) if is_free => (*text, count) = (restored, count + times),
                _ => left.push(format!("{name} ({place})")),
            }
        });
        let shown = saved.shown(view)?;
        if hidden.iter().any(|text| shown.of(text, view).is_some()) {
            left.push(format!("{name} (a masked value would show)"));
            return Ok(None);
        }
        Ok((count > 0).then_some(Edit { saved, count }))
    }
}

fn change(mut draft: Draft, edits: &[Edit], summary: &str) -> Result<ChangeSet, WorkspaceError> {
    edits
        .iter()
        .try_for_each(|edit| edit.saved.save(&mut draft))?;
    draft.finish(summary)
}

/// Whether an agent may make these edits.
fn check(context: &ToolContext, edits: &[Edit]) -> Result<(), WorkspaceError> {
    let changes = change(context.workspace().draft(), edits, "")?;
    reach::check(context.workspace(), &changes, context.engine().redactor())
}

fn reason(error: WorkspaceError) -> String {
    match error {
        WorkspaceError::Forbidden { action, .. } => format!("no agent may {action}"),
        other => other.to_string(),
    }
}
