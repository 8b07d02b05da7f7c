//! Effects as a person sees them: masked, and of a size that can be read.

use std::collections::HashSet;
use std::io::Read;

use echolot_core::effect::{Effect, SendCause, SendEffect};
use echolot_core::secret::{Masking, Redactor, find_credentials};
use echolot_core::workspace::{ChangeSet, FileChange, decode_text};

use super::{Preview, PreviewKind};

/// The most bytes of a body or a diff that a preview holds.
const MAX_DETAIL: usize = 32 << 10;
/// A larger file that was written is only named in a call's result.
const MAX_COMPARED_BYTES: usize = 16 << 20;

/// One preview for most effects, and one a file for a change.
pub(super) fn of(effect: &Effect, asks: bool, redactor: &Redactor) -> Vec<Preview> {
    let (kind, notes, detail) = match effect {
        Effect::Change(changes) if !changes.files().is_empty() => {
            let (files, origins) = (changes.files().iter(), origins(changes));
            return files
                .filter_map(|file| of_file(changes, &origins, file, asks, redactor))
                .collect();
        }
        Effect::Send(send) => (PreviewKind::Send, send_notes(send), request(send, redactor)),
        Effect::Command(command) => (PreviewKind::Command, Vec::new(), command.surroundings()),
        Effect::Flow(flow) => (PreviewKind::Flow, Vec::new(), flow.steps.join("\n")),
        Effect::Approval(message) => (PreviewKind::Other, Vec::new(), message.clone()),
        Effect::Change(_) | Effect::Write(_) | Effect::Other(_) => {
            (PreviewKind::Other, Vec::new(), String::new())
        }
    };
    let detail = bounded(redactor.redact(&detail).into_string());
    vec![Preview {
        kind,
        title: title(effect, redactor),
        notes,
        detail,
        asks,
    }]
}

/// Adds the title and the hunks of each file to `diff`, until that is longer than a preview.
pub(super) fn add_diff(diff: &mut String, changes: &ChangeSet, redactor: &Redactor) {
    let origins = origins(changes);
    for file in changes.files() {
        if diff.len() > MAX_DETAIL {
            return;
        }
        let size = file.after.as_ref().map_or(0, Vec::len);
        if size > MAX_COMPARED_BYTES {
            let path = redactor.redact(&file.path).replace(['\n', '\r'], " ");
            *diff += &format!("Write {size} bytes to {path}\n");
        } else if let Some(Preview { title, detail, .. }) =
            of_file(changes, &origins, file, false, redactor)
        {
            let lines = [title.as_str()].into_iter().chain(detail.lines());
            diff.extend(lines.flat_map(|line| [line, "\n"]));
        }
    }
}

pub(super) fn title(effect: &Effect, redactor: &Redactor) -> String {
    let text = match effect {
        Effect::Send(send) => format!("{} {}", send.sent.method, send.sent.url),
        Effect::Change(changes) => changes.summary().to_owned(),
        Effect::Command(command) => format!("Start {}", command.line()),
        Effect::Flow(flow) => format!("Run the flow {}", flow.slug),
        Effect::Write(path) => format!("Write {path}"),
        Effect::Approval(_) => "The flow asks:".to_owned(),
        Effect::Other(other) => other.description.clone(),
    };
    // A line break would let the text pass for further lines of the question.
    redactor
        .redact_with(&text, Masking::CREDENTIALS)
        .replace(['\n', '\r'], " ")
}

fn send_notes(send: &SendEffect) -> Vec<String> {
    let environment = send.environment.as_ref().map(|it| {
        if it.protected {
            format!("protected environment {}", it.slug)
        } else {
            format!("environment {}", it.slug)
        }
    });
    let cause = match send.cause {
        SendCause::Redirect => Some("a redirect"),
        SendCause::Token => Some("fetches a token"),
        SendCause::Renewal => Some("renews your sign-in"),
        SendCause::Message => Some("a message on the open connection"),
        SendCause::Script => Some("sent by a script"),
        _ => None,
    };
    let remarks = cause
        .into_iter()
        .chain(send.repeats.then_some("may be sent many times"));
    let request = send.request.iter().map(ToString::to_string);
    let set_earlier = send.set_earlier.iter();
    request
        .chain(environment)
        .chain(remarks.map(str::to_owned))
        .chain(set_earlier.map(|(name, by)| format!("{by} sets {{{{{name}}}}} first")))
        .collect()
}

fn request(send: &SendEffect, redactor: &Redactor) -> String {
    let headers = send.sent.headers.iter();
    let mut lines: Vec<_> = headers
        .map(|(name, value)| format!("{name}: {}", redactor.redact_header(name, value)))
        .collect();
    if !send.sent.body.is_empty() {
        let mut start = Vec::new();
        let read = redactor
            .mask_body(&send.sent.body, Masking::CREDENTIALS)
            .ok()
            .and_then(|body| {
                body.reader()
                    .take(2 * MAX_DETAIL as u64)
                    .read_to_end(&mut start)
                    .ok()
            });
        lines.push(String::new());
        lines.push(match read {
            Some(_) if !start.contains(&0) => String::from_utf8_lossy(&start).into_owned(),
            _ => format!("[{} bytes that are not text]", send.sent.body.len()),
        });
    }
    lines.join("\n")
}

/// The files from which others are made.
fn origins(changes: &ChangeSet) -> HashSet<&str> {
    let files = changes.files().iter();
    files.filter_map(|it| changes.origin(&it.path)).collect()
}

fn of_file(
    changes: &ChangeSet,
    origins: &HashSet<&str>,
    file: &FileChange,
    asks: bool,
    redactor: &Redactor,
) -> Option<Preview> {
    let path = &file.path;
    let (kind, title) = match (&file.before, &file.after, changes.origin(path)) {
        (_, None, _) if changes.is_destructive() => {
            (PreviewKind::Delete, format!("Move {path} to the trash"))
        }
        (_, None, _) if origins.contains(path.as_str()) => return None,
        (_, None, _) => (PreviewKind::Delete, format!("Remove {path}")),
        (_, _, Some(origin)) => (PreviewKind::Change, format!("Make {path} from {origin}")),
        (None, ..) => (PreviewKind::Change, format!("Create {path}")),
        _ => (PreviewKind::Change, format!("Change {path}")),
    };
    // Only the credentials that the file already had are masked, so nothing that an agent adds is hidden.
    let (written_out, old) = (Redactor::new(), changes.baseline(file).unwrap_or_default());
    let old = decode_text(path, old).unwrap_or_default();
    for found in find_credentials(&old) {
        written_out.learn(&found.name, &old[found.range]);
    }
    // Whole files are masked before they are compared: a hunk may cut through a secret of many lines.
    let masked = |bytes: &[u8]| match decode_text(path, bytes) {
        Ok(text) => written_out
            .redact(&redactor.redact(&text))
            .into_string()
            .into_bytes(),
        Err(_) => bytes.to_vec(),
    };
    let detail = file.after.as_deref().map(|after| {
        let (before, after) = (changes.baseline(file).map(masked), Some(masked(after)));
        bounded(FileChange::new(path.clone(), before, after).diff())
    });
    let title = redactor.redact(&title).replace(['\n', '\r'], " ");
    Some(Preview {
        kind,
        title,
        notes: Vec::new(),
        detail: detail.unwrap_or_default(),
        asks,
    })
}

pub(super) fn bounded(mut text: String) -> String {
    if text.len() > MAX_DETAIL {
        text.truncate(text.floor_char_boundary(MAX_DETAIL));
        text += "\n[the rest is not shown]";
    }
    text.truncate(text.trim_end().len());
    text
}
