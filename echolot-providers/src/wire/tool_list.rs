//! The tools of a request, as JSON. They are most of a request and seldom change between turns.

use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::Object;
use crate::ToolSpec;

/// The tools that were last sent in one format. Clones share them.
#[derive(Debug, Clone, Default)]
pub(crate) struct ToolList(Arc<Mutex<Option<Encoded>>>);

#[derive(Debug)]
struct Encoded {
    tools: Vec<ToolSpec>,
    json: Box<RawValue>,
}

impl ToolList {
    /// The list of what `encode` makes of each tool, unless there are none.
    pub fn encoded(
        &self,
        tools: &[ToolSpec],
        encode: impl Fn(&ToolSpec) -> Object,
    ) -> Option<Box<RawValue>> {
        if tools.is_empty() {
            return None;
        }
        let is_same = |(a, b): (&ToolSpec, &ToolSpec)| {
            a.name == b.name && a.description == b.description && reads_same(&a.schema, &b.schema)
        };
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|it| {
            it.tools.len() != tools.len() || !it.tools.iter().zip(tools).all(is_same)
        });
        if last.is_none() {
            let json = to_raw_value(&tools.iter().map(encode).collect::<Vec<_>>()).ok()?;
            let tools = tools.to_vec();
            *last = Some(Encoded { tools, json });
        }
        last.as_ref().map(|it| it.json.clone())
    }
}

/// Whether both give the same text. Unlike `==` this minds the order of keys, and hashes none.
fn reads_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && (a.iter().zip(b)).all(|(a, b)| a.0 == b.0 && reads_same(a.1, b.1))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| reads_same(a, b))
        }
        _ => a == b,
    }
}
