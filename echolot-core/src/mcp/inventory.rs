//! What a server offers. Entries are read leniently: a field of the wrong type counts as absent.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::body::Body;
use crate::check::schema;

/// A server's own account of itself. All of it is the server's text: mask it, and escape it for a
/// terminal.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Inventory {
    /// What it calls itself.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The protocol revision in use, such as `2025-11-25`.
    pub protocol: String,
    /// Its instructions for models.
    pub instructions: String,
    /// Its tools.
    pub tools: Vec<Tool>,
    /// Its resources and resource templates.
    pub resources: Vec<Entry>,
    /// Its prompts.
    pub prompts: Vec<Entry>,
    /// Where it broke the protocol: a list that failed, or noise on its output.
    pub faults: Vec<String>,
}

/// A server's tool.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tool {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments; null if it has none.
    pub input_schema: Value,
    /// The JSON Schema of its `structuredContent`; null if it has none.
    pub output_schema: Value,
    /// Whether the server marks it with `readOnlyHint`.
    pub read_only: bool,
}

/// A resource, a resource template or a prompt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// What a call names: the URI, the URI template, or the prompt's name.
    pub name: String,
    /// What it is.
    pub description: String,
    /// The names of a prompt's arguments.
    pub arguments: Vec<String>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl Inventory {
    /// The same with its secrets masked, as a server may repeat those that it was given.
    pub(crate) fn masked(mut self, redactor: &crate::secret::Redactor) -> Self {
        let mut texts = vec![
            &mut self.name,
            &mut self.version,
            &mut self.protocol,
            &mut self.instructions,
        ];
        texts.extend(&mut self.faults);
        for tool in &mut self.tools {
            texts.extend([&mut tool.name, &mut tool.description]);
            for schema in [&mut tool.input_schema, &mut tool.output_schema] {
                let masked = redactor.redact_json(&schema.to_string());
                *schema = serde_json::from_str(&masked).unwrap_or_default();
            }
        }
        for entry in self.resources.iter_mut().chain(&mut self.prompts) {
            texts.extend([&mut entry.name, &mut entry.description]);
            texts.extend(&mut entry.arguments);
        }
        for text in texts {
            *text = redactor.redact(text).into();
        }
        self
    }

    pub(super) fn of(greeting: &Value) -> Self {
        let server = greeting
            .get("serverInfo")
            .unwrap_or(&greeting["_meta"]["io.modelcontextprotocol/serverInfo"]);
        Self {
            name: text(&server["name"]),
            version: text(&server["version"]),
            protocol: text(&greeting["protocolVersion"]),
            instructions: text(&greeting["instructions"]),
            ..Self::default()
        }
    }
}

impl Tool {
    /// A tool from its entry in the result of `tools/list`.
    pub fn read(entry: &Value) -> Self {
        Self {
            name: text(&entry["name"]),
            description: text(&entry["description"]),
            input_schema: entry["inputSchema"].clone(),
            output_schema: entry["outputSchema"].clone(),
            read_only: entry["annotations"]["readOnlyHint"] == true,
        }
    }

    /// Whether `arguments`, a JSON text, fit the input schema, and if not, what is wrong.
    pub fn check_arguments(&self, arguments: &str) -> Result<(), String> {
        match serde_json::from_str::<Value>(arguments) {
            Ok(Value::Object(_)) if !self.input_schema.is_object() => Ok(()),
            Ok(Value::Object(_)) => {
                schema::check_as_given(&self.input_schema.to_string(), &arguments.to_owned().into())
            }
            Ok(_) => Err("the arguments are not a JSON object".to_owned()),
            Err(error) => Err(format!("the arguments are not JSON: {error}")),
        }
    }
}

impl Entry {
    pub(super) fn read(entry: &Value) -> Self {
        let name = ["uri", "uriTemplate", "name"]
            .iter()
            .find_map(|key| entry.get(key));
        let arguments = entry["arguments"].as_array().into_iter().flatten();
        Self {
            name: name.map(text).unwrap_or_default(),
            description: text(&entry["description"]),
            arguments: arguments.map(|argument| text(&argument["name"])).collect(),
        }
    }
}

/// The `mcp-output-schema` check of a call to `tool`.
pub(crate) fn check_output(tool: Option<&Tool>, result: &Body) -> Result<(), String> {
    let tool = tool.ok_or("it applies to a call of a tool that the server lists")?;
    if tool.output_schema.is_null() {
        return Err("the tool has no `outputSchema`".to_owned());
    }
    let result = result.text().map_err(|error| error.to_string())?;
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(&result).unwrap_or_default();
    let content = members
        .get("structuredContent")
        .ok_or("the result has no `structuredContent`")?;
    schema::check_as_given(
        &tool.output_schema.to_string(),
        &content.get().to_owned().into(),
    )
}
