//! Reading, linting and editing a spec.

use std::collections::HashSet;

use echolot_core::secret::{Masking, Redactor};
use echolot_core::spec::{self, Document, Edit, Finding, Reading, Severity, SpecError};
use echolot_core::tool::{AnyJson, Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::WorkspaceReader;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

/// The room for findings in one result.
const PAGE_BYTES: usize = 4_000;
/// The room for one finding.
const LINE_BYTES: usize = 600;
/// How many specs a question about which one is meant names.
const LISTED_SPECS: usize = 50;
/// Fields whose text may well be JSON.
const TEXT_FIELDS: [&str; 7] = [
    "description",
    "summary",
    "example",
    "value",
    "default",
    "const",
    "pattern",
];

/// The spec that was named, or else the only one.
pub(super) fn named_or_only(
    workspace: &WorkspaceReader,
    name: Option<String>,
) -> Result<String, ToolError> {
    if let Some(name) = name.filter(|name| !name.is_empty()) {
        return Ok(name);
    }
    match &Document::list(workspace)?[..] {
        [] => Err(ToolError::new(
            "the workspace has no specs; import finds one at an API's address, and add_to_spec makes one from requests",
        )),
        [only] => Ok(only.clone()),
        all => Err(ToolError::new(format!(
            "give `spec`, one of: {}",
            all[..all.len().min(LISTED_SPECS)].join(", ")
        ))),
    }
}

pub(super) struct ReadSpec;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadArgs {
    /// File in specs/; omit if unknown
    spec: Option<String>,
    /// JSON pointer, $ref or "GET /pets"
    pointer: Option<String>,
    /// Words to find
    search: Option<String>,
    /// Entries to skip
    offset: Option<usize>,
}

impl Tool for ReadSpec {
    const NAME: &str = "read_spec";
    const DESCRIPTION: &str =
        "Read an OpenAPI spec: its operations, or the part at pointer with what it refers to.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = ReadArgs;

    async fn call(&self, args: ReadArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let workspace = context.workspace();
        let document = Document::in_workspace(workspace, &named_or_only(workspace, args.spec)?)?;
        let mut reading = Reading::default();
        reading.pointer = args.pointer.as_deref();
        reading.search = args.search.as_deref();
        reading.offset = args.offset.unwrap_or(0);
        Ok(document.read(reading, context.engine().redactor())?.into())
    }
}

pub(super) struct LintSpec;

#[derive(Deserialize, JsonSchema)]
pub(super) struct LintArgs {
    /// File in specs/
    spec: Option<String>,
    /// Entries to skip
    offset: Option<usize>,
}

impl Tool for LintSpec {
    const NAME: &str = "lint_spec";
    const DESCRIPTION: &str = "List a spec's problems, each with a pointer for edit_spec.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = LintArgs;

    async fn call(&self, args: LintArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let workspace = context.workspace();
        let name = named_or_only(workspace, args.spec)?;
        let findings = spec::lint(Document::in_workspace(workspace, &name))?;
        let mut worst_first: Vec<&Finding> = findings.iter().collect();
        worst_first.sort_by_key(|finding| finding.severity);
        Ok(format!(
            "{findings}{}",
            page(&worst_first, args.offset.unwrap_or(0), context)
        )
        .into())
    }
}

/// As many findings as fit, from `offset` on, each on a new line.
fn page(findings: &[&Finding], offset: usize, context: &ToolContext) -> String {
    let line = |finding: &&Finding| match (finding.rule, &*finding.pointer) {
        ("syntax", _) => format!(
            "{finding}\nTools cannot edit a file that does not parse; ask the user to mend that line."
        ),
        (_, "") => format!("{finding} at /"),
        (_, pointer) => format!("{finding} at {pointer}"),
    };
    page_of(
        findings,
        offset,
        line,
        "fix these and lint again, or use",
        context,
    )
}

/// As many lines as fit, from `offset` on. `advice` stands before the offset of the next page.
pub(super) fn page_of<T>(
    items: &[T],
    offset: usize,
    line: impl Fn(&T) -> String,
    advice: &str,
    context: &ToolContext,
) -> String {
    let mut out = String::new();
    for (position, item) in items.iter().enumerate().skip(offset) {
        // Masked before it is cut, or half of a secret would pass.
        let line = context
            .engine()
            .redactor()
            .redact_with(&line(item), Masking::ALL)
            .into_string();
        let line = &line[..line.floor_char_boundary(LINE_BYTES)];
        if out.len() + line.len() > PAGE_BYTES {
            return format!(
                "{out}\n[{} more: {advice} offset {position}]",
                items.len() - position
            );
        }
        out.extend(["\n", line]);
    }
    out
}

pub(super) struct EditSpec;

#[derive(Deserialize, JsonSchema)]
pub(super) struct EditArgs {
    /// File in specs/
    spec: String,
    /// In order
    edits: Vec<OneEdit>,
}

#[derive(Deserialize, JsonSchema)]
struct OneEdit {
    /// Like /paths/~1pets/get/summary; - appends to a list
    pointer: String,
    /// Any JSON; omit to remove
    #[serde(default, deserialize_with = "even_null")]
    value: Option<AnyJson>,
}

/// `null` is a value too.
fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<AnyJson>, D::Error> {
    AnyJson::deserialize(deserializer).map(Some)
}

impl OneEdit {
    fn into_edit(self, document: &Document, redactor: &Redactor) -> Result<Edit, SpecError> {
        let Some(AnyJson(value)) = self.value else {
            return Ok(Edit::remove(self.pointer));
        };
        // Some models can give an argument of no fixed type only as a string.
        let takes_text = TEXT_FIELDS.contains(&self.pointer.rsplit('/').next().unwrap_or_default());
        let wrapped = serde_json::from_str::<String>(value.get())
            .ok()
            .filter(|text| {
                !takes_text
                    && text.trim_start().starts_with(['{', '['])
                    && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
            });
        document.edit_keeping_masked(
            &self.pointer,
            wrapped.as_deref().unwrap_or(value.get()),
            redactor,
        )
    }
}

impl Tool for EditSpec {
    const NAME: &str = "edit_spec";
    const DESCRIPTION: &str =
        "Set or remove values in a spec, and lint it. Pointer \"\" creates a spec.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = EditArgs;

    async fn call(&self, args: EditArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let workspace = context.workspace();
        let creates = args
            .edits
            .first()
            .is_some_and(|edit| edit.pointer.is_empty());
        let open = if creates {
            Document::in_workspace_or_new
        } else {
            Document::in_workspace
        };
        let before = open(workspace, &args.spec)?;
        let mut after = before.clone();
        // An edit can move what a later pointer names, so each finds its masks in the text so far.
        for edit in args.edits {
            after = after.edit(&[edit.into_edit(&after, context.engine().redactor())?])?;
        }
        let name = after.name();
        if after.text() == before.text() {
            return Ok(format!("{name} holds all of that already; nothing changed.").into());
        }
        let mut draft = workspace.draft();
        after.save(&mut draft)?;
        context
            .engine()
            .apply(draft.finish(format!("Edit {name}"))?)
            .await?;
        if before.version().or(after.version()).is_none() {
            return Ok(format!("Saved {name}.").into());
        }
        let (old, new) = (before.lint(), after.lint());
        let known: HashSet<_> = old
            .iter()
            .map(|finding| (&finding.pointer, &finding.message))
            .collect();
        let introduced = new.iter().filter(|finding| {
            finding.severity != Severity::Hint
                && !known.contains(&(&finding.pointer, &finding.message))
        });
        let introduced = page(&introduced.take(10).collect::<Vec<_>>(), 0, context);
        Ok(format!(
            "Saved {name}. Lint: {new}.{}{introduced}",
            if introduced.is_empty() { "" } else { " New:" }
        )
        .into())
    }
}
