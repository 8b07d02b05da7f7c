//! The `history` toolset: earlier sends, of this session and of others.

mod recall;

use std::fmt::Write;

use echolot_core::exchange::{Response, compare};
use echolot_core::history::{Entry, Filter, Record};
use echolot_core::tool::{AnyTool, Effects, Tool, ToolContext, ToolError, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use super::responses::{Found, Responses};
pub(crate) use recall::Recall;

const LISTED: usize = 15;
const DIFFERENCES: usize = 30;

pub(super) fn tools() -> Vec<AnyTool> {
    vec![List.into(), Open.into(), Compare.into()]
}

fn record(context: &ToolContext, id: &str) -> Result<Record, ToolError> {
    context.engine().history_record(Entry::parse_id(id)?)
}

struct List;

#[derive(Deserialize, JsonSchema)]
struct ListArgs {
    /// A request or folder
    path: Option<String>,
    /// Text in a name, URL or body
    search: Option<String>,
    /// Only failures
    failed: Option<bool>,
    /// An id, for older entries
    before: Option<String>,
}

impl Tool for List {
    const NAME: &str = "list_history";
    const DESCRIPTION: &str =
        "Lists earlier sends, the user's too, newest first, with ids like h12.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = ListArgs;

    async fn call(&self, args: ListArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let mut filter = Filter::default();
        filter.path = given(args.path);
        filter.text = given(args.search);
        filter.failures = args.failed.unwrap_or_default();
        filter.before = given(args.before)
            .as_deref()
            .map(Entry::parse_id)
            .transpose()?;
        filter.limit = LISTED + 1;
        let entries = context.engine().list_history(filter)?;
        let mut lines: Vec<_> = entries.iter().take(LISTED).map(Entry::to_string).collect();
        match entries.len() {
            0 => lines.push("No sends match.".to_owned()),
            1..=LISTED => {}
            _ => lines.push(format!(
                "There are more: before=h{}",
                entries[LISTED - 1].id
            )),
        }
        Ok(lines.join("\n").into())
    }
}

struct Open;

#[derive(Deserialize, JsonSchema)]
struct OpenArgs {
    /// Such as h12
    id: String,
}

impl Tool for Open {
    const NAME: &str = "open_history";
    const DESCRIPTION: &str =
        "Shows an earlier send and gives it a handle for read_response. Sends nothing.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = OpenArgs;

    async fn call(&self, args: OpenArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let record = record(context, &args.id)?;
        let mut text = format!("{}\n", record.entry);
        if record.entry.cut {
            text.extend([Found::CUT, "\n"]);
        }
        match &record.entry.error {
            Some(error) => write!(text, "No response: {error}")?,
            None => text += &context.engine().reopen(record)?.summary()?,
        }
        Ok(text.into())
    }
}

struct Compare;

#[derive(Deserialize, JsonSchema)]
struct CompareArgs {
    /// A handle (r1) or history id (h12)
    before: String,
    /// Another
    after: String,
}

impl Tool for Compare {
    const NAME: &str = "compare_responses";
    const DESCRIPTION: &str = "Lists what differs between two responses. To compare masked values, capture one and check that the other equals it.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = CompareArgs;

    async fn call(
        &self,
        args: CompareArgs,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let (before, after) = (
            response(context, &args.before)?,
            response(context, &args.after)?,
        );
        Ok(compare(&before, &after, DIFFERENCES)?.to_string().into())
    }
}

fn response(context: &ToolContext, name: &str) -> Result<Response, ToolError> {
    Ok(if name.trim().starts_with(['r', 'R']) {
        Responses::of(context)
            .named(name)?
            .whole()?
            .response
            .clone()
    } else {
        record(context, name)?.whole_response()?.clone()
    })
}
