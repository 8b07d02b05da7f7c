//! Taking a secret that was declared late out of saved and shared conversations.

use std::fs;
use std::path::Path;

use echolot_core::home::StateDir;
use echolot_core::secret::{Masking, Redactor};
use echolot_core::workspace::{Workspace, WorkspaceError, read_text, unique_slug, write_atomic};
use echolot_providers::Message;

use super::shared_file::{self, FOLDER, SharedFile, escaped};
use super::store::{self, Head, parse_versioned, push_line};
use super::{Entry, drop_reasoning, title_for};
use crate::Event;
use crate::masked::Mask;

/// Masks the conversations that `state` holds, and those shared in `workspace`.
pub(crate) fn mask_conversations(
    state: &StateDir,
    workspace: &Workspace,
    redactor: &Redactor,
) -> Result<(), WorkspaceError> {
    let directory = state.child(store::DIRECTORY);
    for file in store::files_in(&directory)? {
        let _lock = directory.lock()?;
        mask_saved(&file, redactor)?;
    }
    let shared = shared_file::files(workspace)?;
    (shared.iter()).try_for_each(|file| mask_shared(workspace, file, redactor))
}

/// Each line stays a line, and the file keeps its time, by which conversations are listed.
fn mask_saved(path: &Path, redactor: &Redactor) -> Result<(), WorkspaceError> {
    let failed = |error| WorkspaceError::io(path, error);
    let text = String::from_utf8_lossy(&fs::read(path).map_err(failed)?).into_owned();
    if !redactor.holds_secret(&text) {
        return Ok(());
    }
    let modified = fs::metadata(path).and_then(|file| file.modified());
    let mut lines = text.split_inclusive('\n');
    let mut head: Head = parse_versioned(path, lines.next().unwrap_or_default().as_bytes())?;
    let (mut rest, mut title) = (Vec::new(), None);
    for line in lines {
        let Ok(mut entry) = serde_json::from_str::<Entry>(line) else {
            rest.extend(redactor.redact(line).bytes());
            continue;
        };
        entry.mask(redactor);
        match &mut entry {
            Entry::Event(Event::Message { text, .. }) => {
                title.get_or_insert_with(|| title_for(text, redactor));
            }
            Entry::Message(reply @ Message::Assistant(_)) => {
                drop_reasoning(std::slice::from_mut(reply));
            }
            Entry::Compacted(messages) => drop_reasoning(messages),
            _ => {}
        }
        push_line(&mut rest, &entry);
    }
    head.title = title.unwrap_or_else(|| title_for(&head.title, redactor));
    let mut masked = Vec::new();
    push_line(&mut masked, &head);
    masked.append(&mut rest);
    write_atomic(path, masked)?;
    let file = fs::File::options().write(true).open(path);
    file.and_then(|file| file.set_modified(modified?))
        .map_err(failed)
}

/// The files are named after the title, so they get a new name if that held the secret.
fn mask_shared(
    workspace: &Workspace,
    path: &Path,
    redactor: &Redactor,
) -> Result<(), WorkspaceError> {
    let text = read_text(path)?;
    // A weak secret of one user, such as `test`, is no reason to rewrite what the team has committed.
    if !redactor.would_mask_text(&text, Masking::STRONG) {
        return Ok(());
    }
    // What we cannot read is another program's file.
    let Ok(mut shared) = parse_versioned::<SharedFile>(path, text.as_bytes()) else {
        return Ok(());
    };
    let old_title = shared.head.title.clone();
    let first = shared.events.first_mut();
    if let Some(Event::Message { text, .. }) = first.filter(|_| !old_title.is_empty())
        && title_for(text, &Redactor::new()) == old_title
    {
        shared.head.title = title_for(text, redactor);
    }
    shared.head.title.mask(redactor);
    shared.events.mask(redactor);
    shared.sent.mask(redactor);

    let file = |slug: &str, suffix: &str| format!("{FOLDER}/{slug}.{suffix}");
    let old_slug = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_taken = |slug: &str| {
        let exists = |suffix: &&str| workspace.root().join(file(slug, suffix)).exists();
        ["json", "md"].iter().any(exists)
    };
    let slug = if shared.head.title == old_title {
        old_slug.to_string()
    } else {
        unique_slug(&shared.head.title, is_taken)
    };
    workspace.edit("Mask a shared conversation", |draft| {
        if let Some(markdown) = draft.read_text(file(&old_slug, "md"))? {
            let markdown = markdown.replacen(&escaped(&old_title), &escaped(&shared.head.title), 1);
            draft.write_text(file(&slug, "md"), &redactor.redact(&markdown))?;
        }
        draft.write_text(file(&slug, "json"), &shared.to_json())
    })?;
    if slug != old_slug {
        // They must not go to the trash, which would keep the secret.
        for old in ["json", "md"].map(|suffix| workspace.root().join(file(&old_slug, suffix))) {
            if old.exists() {
                fs::remove_file(&old).map_err(|error| WorkspaceError::io(&old, error))?;
            }
        }
    }
    Ok(())
}
