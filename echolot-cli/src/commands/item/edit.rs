//! `echolot item edit`.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use echolot_core::items::{check_text, set_body};
use echolot_core::workspace::{
    Draft, Http, Item, RequestBody, RequestKind, Workspace, WorkspaceError, read_text,
};

use crate::failure::Failure;
use crate::output::{BAD, paint, visible};
use crate::place::{failure, find_item};
use crate::prompt;

const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// Open a request or folder in $VISUAL or $EDITOR, and save it only if it is valid
#[derive(clap::Args)]
pub struct Args {
    /// Its path or display name
    item: String,
    /// Edit the request's body instead of its TOML file
    #[arg(long)]
    body: bool,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<(), Failure> {
    let item = find_item(workspace, &args.item)?;
    let (before, extension) = text_of(&mut workspace.draft(), &item, args.body).map_err(failure)?;
    // The editor gets a copy, so that the workspace never holds a broken file.
    let suffix = format!(".{}.{extension}", item.path.slug());
    let mut copy = tempfile::Builder::new()
        .prefix("echolot-")
        .suffix(&suffix)
        .tempfile()?;
    copy.write_all(before.as_bytes())?;
    let copy = copy.into_temp_path();
    loop {
        open_editor(&copy)?;
        let saved = read_text(&copy).and_then(|text| {
            workspace.edit_and_tell(format!("Edit {}", item.path), |draft| {
                if text_of(draft, &item, args.body)?.0 != before {
                    return Err(WorkspaceError::Stale(item.file()));
                }
                save(draft, &item, args.body, text)
            })
        });
        let error = match saved {
            Ok(((), changes)) => {
                if changes.is_empty() {
                    note!("Nothing changed.");
                }
                changes
                    .files()
                    .iter()
                    .for_each(|file| out!("{}", visible(&file.path)));
                return Ok(());
            }
            Err(error) => error,
        };
        let mut problem = format!("{error}\n");
        if prompt::is_interactive() && !matches!(error, WorkspaceError::Stale(_)) {
            note!(
                "{} {}",
                paint(BAD, "error:"),
                visible(&std::mem::take(&mut problem)).trim_end()
            );
            let answer = prompt::line("Edit it again? [Y/n]")?;
            if answer.is_some_and(|it| !it.to_lowercase().starts_with('n')) {
                continue;
            }
        }
        let kept = copy.keep()?;
        return Err(Failure::failed(format!(
            "{problem}nothing was saved; your text is in {}",
            kept.display()
        )));
    }
}

/// The text to edit, and the extension that tells an editor what it is.
fn text_of(
    draft: &mut Draft,
    item: &Item,
    body: bool,
) -> Result<(String, &'static str), WorkspaceError> {
    if !body {
        let text = draft.read_text(item.file())?;
        return Ok((text.unwrap_or_else(|| "echolot = 1\n".to_owned()), "toml"));
    }
    let request = (!item.is_folder())
        .then(|| draft.request(&item.path))
        .transpose()?;
    match request.as_ref().map(|it| (&it.kind, it.body_text())) {
        Some((
            RequestKind::Http(Http {
                body: Some(RequestBody::Text { syntax, text }),
                ..
            }),
            _,
        )) => Ok((text.clone(), syntax.extension())),
        Some((RequestKind::Http(Http { body: None, .. }), _)) => Ok((String::new(), "json")),
        Some((_, Some(text))) => Ok((text.to_owned(), "json")),
        _ => Err(WorkspaceError::BadEdit(format!(
            "{} has no body that is text; edit it without --body",
            item.path
        ))),
    }
}

fn save(draft: &mut Draft, item: &Item, body: bool, text: String) -> Result<(), WorkspaceError> {
    if !body {
        return check_text(draft, item, &text);
    }
    let mut request = draft.request(&item.path)?;
    set_body(&mut request, text)?;
    echolot_core::items::check_body(&request)?;
    draft.save_request(&item.path, &request)
}

fn open_editor(file: &Path) -> Result<(), Failure> {
    let named = |name| std::env::var(name).ok().filter(|it| !it.trim().is_empty());
    let editor = named("VISUAL").or_else(|| named("EDITOR"));
    let editor = editor.unwrap_or_else(|| DEFAULT_EDITOR.to_owned());
    let words = if Path::new(&editor).is_file() {
        vec![editor.clone()]
    } else {
        shlex::split(&editor).unwrap_or_default()
    };
    let Some((program, arguments)) = words.split_first() else {
        return Err(Failure::usage(format!(
            "`{editor}` is no command; mend $EDITOR"
        )));
    };
    match Command::new(program).args(arguments).arg(file).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Failure::failed(format!(
            "{program} ended with {status}, so nothing was saved"
        ))),
        Err(error) => Err(Failure::failed(format!(
            "cannot start {program}: {error}; set $EDITOR, or use `echolot item set`"
        ))),
    }
}
