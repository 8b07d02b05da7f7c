//! Flows to start from.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::outline::COLUMN;
use super::{Block, Flow, FlowError, Outline, Wire};
use crate::workspace::{ItemPath, WorkspaceError};

/// A built-in flow whose requests are left for the user to choose.
#[derive(Debug, Clone, Deserialize)]
pub struct Template {
    /// Its name, such as `paginate-and-export`.
    pub name: String,
    /// What it does.
    pub description: String,
    #[serde(default)]
    schedule: Option<Value>,
    #[serde(flatten)]
    outline: Outline,
}

impl Template {
    /// Every template, `empty` first.
    pub fn all() -> Vec<Self> {
        serde_json::from_str(include_str!("templates.json")).unwrap_or_default()
    }

    /// The template of this name.
    pub fn named(name: &str) -> Result<Self, WorkspaceError> {
        let all = Self::all();
        let found = all.iter().find(|template| template.name == name).cloned();
        found.ok_or_else(|| {
            WorkspaceError::not_found("template", name, all.iter().map(|template| &template.name))
        })
    }

    /// A new flow called `name`.
    pub fn flow(&self, name: &str) -> Result<Flow, FlowError> {
        let description = if self.name == "empty" {
            ""
        } else {
            &self.description
        };
        self.outline.apply(&Flow {
            name: name.into(),
            description: description.into(),
            schedule: self.schedule.clone(),
            ..Flow::default()
        })
    }
}

impl Flow {
    /// A new flow that sends requests in turn, and whose output is the last response. With each
    /// request comes whether it is expected to succeed; the flow goes on from `success` or `fail`.
    pub fn sequence(name: &str, requests: &[(ItemPath, bool)]) -> Self {
        let mut flow = Self {
            name: name.into(),
            ..Self::default()
        };
        let mut from = None;
        let mut add = |id: String, kind: &str, settings, input: &str, output: &str| {
            let wire = from.replace(format!("{id}.{output}")).map(|from| Wire {
                from,
                to: format!("{id}.{input}"),
            });
            flow.wires.extend(wire);
            let position = Some([(flow.blocks.len() as i64 * COLUMN).into(), 0.into()]);
            flow.blocks.push(Block {
                id,
                kind: kind.into(),
                position,
                settings,
                ..Block::default()
            });
        };
        add("start".into(), "start", Map::new(), "", "run");
        for (at, (path, succeeds)) in requests.iter().enumerate() {
            let settings = Map::from_iter([("request".to_owned(), path.as_str().into())]);
            add(
                format!("send-{}", at + 1),
                "request",
                settings,
                "send",
                if *succeeds { "success" } else { "fail" },
            );
        }
        add("out".into(), "output", Map::new(), "value", "");
        flow
    }
}
