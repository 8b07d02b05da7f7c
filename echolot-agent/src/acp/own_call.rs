//! What an agent tells of a call that it makes itself.

use agent_client_protocol::v1::schema::{
    ContentBlock, ToolCall, ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use serde_json::{Value, json};
use similar::TextDiff;

use crate::mcp::NAME;
use crate::{CallStatus, Session};

/// A call, with every update so far.
pub(crate) struct OwnCall(pub(crate) ToolCall);

impl OwnCall {
    pub(crate) fn update(&mut self, update: ToolCallUpdate) {
        self.0.meta = update.meta.or(self.0.meta.take());
        self.0.update(update.fields);
    }

    /// Whether it is a call of one of our tools, which we show and judge when it arrives. A model
    /// can choose the title and input of a command or an edit, so those alone never make it one.
    pub(crate) fn is_ours(&self, session: &Session) -> bool {
        let ways = [
            self.named_by_claude(),
            self.named_by_codex(),
            self.named_by_gemini(),
        ];
        (ways.into_iter().flatten()).any(|tool| session.tool(tool).is_ok())
    }

    /// Whether Codex is reporting that it took our server from its settings, as we meant it to.
    pub(crate) fn is_about_our_settings(&self) -> bool {
        (self.0.tool_call_id.0).starts_with(&format!("mcp_startup.{NAME}."))
            && (self.result()).is_some_and(|(_, text)| text.contains("already defines"))
    }

    fn named_by_claude(&self) -> Option<&str> {
        let name = self.0.name.as_ref().unwrap_or(&self.0.title);
        let tool = name.strip_prefix(&format!("mcp__{NAME}__"))?;
        (self.0.kind == ToolKind::Other).then_some(tool)
    }

    fn named_by_codex(&self) -> Option<&str> {
        let (meta, input) = (self.0.meta.as_ref()?, self.0.raw_input.as_ref()?);
        let is_ours = *meta.get("is_mcp_tool_call")? == true && input["server"] == NAME;
        input["tool"].as_str().filter(|_| is_ours)
    }

    fn named_by_gemini(&self) -> Option<&str> {
        let id = self
            .0
            .tool_call_id
            .0
            .strip_prefix(&format!("mcp_{NAME}_"))?;
        let (tool, _) = id.split_once("__")?;
        (self.0.kind == ToolKind::Other).then_some(tool)
    }

    /// Whether there is more to show than a first announcement, whose input is yet to come.
    pub(crate) fn has_begun(&self) -> bool {
        self.0.status != ToolCallStatus::Pending || self.raw_input().is_some()
    }

    /// Such as `execute` or `edit`.
    pub(crate) fn kind(&self) -> String {
        json!(self.0.kind).as_str().unwrap_or("other").into()
    }

    /// The input, as a JSON object.
    pub(crate) fn input(&self) -> String {
        let mut input = json!({"title": self.0.title});
        if let Some(raw) = self.raw_input() {
            input["input"] = raw.clone();
        }
        input.to_string()
    }

    /// All that is known of what it would do.
    pub(crate) fn details(&self) -> String {
        let input = self.raw_input().map(|input| format!("{input:#}"));
        let places = (self.0.locations.iter()).map(|place| place.path.display().to_string());
        let lines: Vec<_> = input
            .into_iter()
            .chain(places)
            .chain(self.content())
            .collect();
        lines.join("\n")
    }

    /// How it ended and what it gave, once it is over.
    pub(crate) fn result(&self) -> Option<(CallStatus, String)> {
        let status = match self.0.status {
            ToolCallStatus::Completed => CallStatus::Done,
            ToolCallStatus::Failed => CallStatus::Failed,
            _ => return None,
        };
        let content: Vec<_> = self.content().collect();
        let output = match (&self.0.raw_output, &*content) {
            (Some(Value::String(text)), []) => text.clone(),
            (Some(value), []) => value.to_string(),
            (None, []) => self.0.title.clone(),
            _ => content.join("\n"),
        };
        Some((status, output))
    }

    fn raw_input(&self) -> Option<&Value> {
        (self.0.raw_input.as_ref()).filter(|input| !input.is_null() && **input != json!({}))
    }

    fn content(&self) -> impl Iterator<Item = String> {
        self.0.content.iter().filter_map(|content| match content {
            ToolCallContent::Content(it) => match &it.content {
                ContentBlock::Text(text) => Some(text.text.clone()),
                _ => None,
            },
            ToolCallContent::Diff(diff) => {
                let path = diff.path.display().to_string();
                let before = diff.old_text.as_deref().unwrap_or_default();
                let mut config = TextDiff::configure();
                config.timeout(std::time::Duration::from_secs(1));
                let lines = config.diff_lines(before, diff.new_text.as_str());
                Some(lines.unified_diff().header(&path, &path).to_string())
            }
            _ => None,
        })
    }
}
