//! The instructions and tools that open every request, and fitting a request into a window.

use echolot_core::tool::AnyTool;
use echolot_policy::Fingerprint;
use echolot_providers::{Identity, ToolSpec, Window};
use serde_json::{Value, json};

use super::compact::compact;
use super::tokens;
use crate::masked::Masked;
use crate::record::{Entry, Record};
use crate::{Agent, Event, Toolset};

const INSTRUCTIONS: &str = include_str!("instructions.md");

/// The tool that stands in for the toolsets that a small window has no room for.
pub(super) const OPEN_TOOLSET: &str = "open_toolset";

/// What comes before the messages.
#[derive(Debug, Clone)]
pub(super) struct Prompt {
    pub(super) instructions: Masked<String>,
    pub(super) tools: Vec<ToolSpec>,
    /// Whether some toolsets wait behind [`OPEN_TOOLSET`].
    pub(super) lean: bool,
    tokens: u64,
    epoch: String,
}

/// What a conversation knows about the room that its model has.
#[derive(Debug, Clone)]
pub(super) struct Fit {
    pub(super) model: Option<Identity>,
    pub(super) window: Option<Window>,
    /// The provider's count of the last request over our estimate, if that was too low.
    scale: f64,
    /// The toolsets that the model opened, the newest first.
    opened: Vec<&'static str>,
}

impl Fit {
    pub(super) fn new(model: Option<Identity>) -> Self {
        Self {
            model,
            window: None,
            scale: 1.0,
            opened: Vec::new(),
        }
    }

    /// Takes the provider's word on the window, unless an overflow has shown it to be smaller.
    pub(super) fn learn_window(&mut self, window: Option<Window>) {
        let known = self.window.take().into_iter().chain(window);
        self.window = known.min_by_key(|window| window.tokens);
    }

    /// Whether a request of `size` might not fit, given how rough our estimates are.
    pub(super) fn is_near_window(&self, size: u64) -> bool {
        (self.window.as_ref()).is_some_and(|it| size as f64 * self.scale >= it.tokens as f64 * 0.7)
    }

    /// Concludes from an overflow that the window is well below a request of `size`.
    pub(super) fn overflowed(&mut self, size: u64) {
        let advice = self.window.take().and_then(|window| window.advice);
        let tokens = (size as f64 * self.scale * 0.7) as u64;
        self.window = Some(Window { tokens, advice });
    }

    pub(super) fn calibrate(&mut self, estimated: u64, counted: u64) {
        self.scale = (counted as f64 / estimated.max(1) as f64).max(1.0);
    }

    /// Answers a call of [`OPEN_TOOLSET`].
    pub(super) fn open(&mut self, arguments: &str, toolsets: &[Toolset]) -> Result<String, String> {
        let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
        let Some(toolset) = toolsets
            .iter()
            .find(|toolset| arguments["name"] == toolset.name)
        else {
            let names: Vec<_> = toolsets.iter().map(|toolset| toolset.name).collect();
            return Err(format!(
                "argument `name` must be one of {}",
                names.join(", ")
            ));
        };
        self.opened.retain(|name| *name != toolset.name);
        self.opened.insert(0, toolset.name);
        let names: Vec<_> = toolset.tools.iter().map(AnyTool::name).collect();
        Ok(format!("You can now call: {}", names.join(", ")))
    }

    /// Every tool, unless that takes more than a third of the window.
    pub(super) fn prompt(&self, agent: &Agent) -> Prompt {
        let session = agent.session();
        let redactor = session.engine().redactor();
        let name = session
            .workspace()
            .manifest()
            .map(|it| it.name.clone())
            .unwrap_or_default();
        let own = format!(
            "The workspace is {}. {}\n{}",
            Value::from(name),
            session.gate().outlook(),
            agent.instructions()
        );
        let instructions = Masked::from(redactor.redact(own.trim_end()))
            .map(|own| format!("{INSTRUCTIONS}\n{own}"));

        let toolsets = session.toolsets();
        let specs = |toolset: &Toolset| -> Vec<ToolSpec> {
            toolset
                .tools
                .iter()
                .map(|tool| session.describe(tool))
                .collect()
        };
        let mut tools: Vec<_> = toolsets.iter().flat_map(specs).collect();
        let size = |tools: &[ToolSpec]| tokens::of_text(&instructions) + tokens::of_tools(tools);
        let window = self
            .window
            .as_ref()
            .map_or(u64::MAX, |window| window.tokens);
        let (first, others): (Vec<_>, Vec<_>) =
            toolsets.iter().partition(|set| set.is_always_offered());
        let lean = size(&tools) > window / 3 && !others.is_empty();
        if lean {
            tools = first
                .into_iter()
                .flat_map(specs)
                .chain([opener(&others)])
                .collect();
            let opened = self.opened.iter();
            let opened = opened.filter_map(|name| others.iter().find(|set| set.name == *name));
            for (index, more) in opened.map(|toolset| specs(toolset)).enumerate() {
                if index == 0 || size(&tools) + tokens::of_tools(&more) <= window / 2 {
                    tools.extend(more);
                }
            }
        }
        let model = self
            .model
            .as_ref()
            .map(Identity::to_string)
            .unwrap_or_default();
        let listed = serde_json::to_string(&tools).unwrap_or_default();
        Prompt {
            epoch: Fingerprint::of([&model, &*instructions, &listed]).to_string(),
            tokens: size(&tools),
            instructions,
            tools,
            lean,
        }
    }

    /// Makes the record's messages ready to follow `prompt`. Gives the estimated size of the
    /// request, and what the user should be told.
    pub(super) fn prepare(&self, prompt: &Prompt, record: &mut Record) -> (u64, Vec<Event>) {
        record.mask_again();
        record.follow(&prompt.epoch);
        let before = prompt.tokens + tokens::of_messages(record.messages());
        let Some(window) = &self.window else {
            return (before, Vec::new());
        };
        let for_reply = (window.tokens / 8).min(16_000);
        let limit = ((window.tokens - for_reply) as f64 / self.scale) as u64;
        if before <= limit {
            return (before, Vec::new());
        }
        let room = limit.saturating_sub(prompt.tokens);
        let mut messages = record.messages().to_vec();
        compact(&mut messages, room / 2, room);
        let after = (prompt.tokens + tokens::of_messages(&messages)).min(before);
        let mut events = Vec::new();
        if after < before {
            record.add(Entry::Compacted(messages));
            events.push(Event::Compacted { before, after });
        }
        if after > window.tokens {
            let text = format!(
                "This takes about {after} tokens and the model reads only about {}, so part of it may be lost. {}",
                window.tokens,
                window
                    .advice
                    .as_deref()
                    .unwrap_or("Send less at a time, or choose a model with a larger window."),
            );
            events.push(Event::Notice { text });
        }
        (after, events)
    }
}

fn opener(toolsets: &[&Toolset]) -> ToolSpec {
    let about: Vec<_> = toolsets
        .iter()
        .map(|set| format!("{}: {}", set.name, set.about))
        .collect();
    let names: Vec<_> = toolsets.iter().map(|set| set.name).collect();
    ToolSpec {
        name: OPEN_TOOLSET.into(),
        description: format!("Gives you more tools. {}.", about.join("; ")),
        schema: json!({
            "type": "object",
            "properties": { "name": { "type": "string", "enum": names } },
            "required": ["name"],
        }),
    }
}
