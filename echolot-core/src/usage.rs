//! Which variables the files of a workspace use, as far as reading them can tell.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::template::variables_in;
use crate::workspace::{Content, Environment, ItemPath, Scripts, Workspace};

#[derive(Default)]
pub(crate) struct Usage {
    /// The names in `{{tokens}}`.
    pub variables: BTreeSet<String>,
    /// The names that scripts set.
    pub assigned: BTreeSet<String>,
    /// The names that captures set.
    pub captured: BTreeSet<String>,
    /// Whether a template takes a value from another request or its response.
    pub refers_to_requests: bool,
    /// The words and quoted texts of all scripts, any of which may name a variable.
    script_words: BTreeSet<String>,
    /// The paths that `sign-in` keys name.
    sign_ins: BTreeSet<String>,
}

impl Usage {
    /// What `requests` and all that they inherit use. `None` if one of the files cannot be read.
    pub fn of(
        workspace: &Workspace,
        environment: &Option<Arc<Environment>>,
        requests: &[ItemPath],
    ) -> Option<Self> {
        let mut usage = Self::default();
        usage.add_templates(&workspace.manifest().ok()?);
        usage.add_templates(environment);
        for slug in workspace.mcp_server_slugs().ok()? {
            usage.add_templates(&workspace.mcp_server(&slug).ok());
        }
        let folders: BTreeSet<_> = requests.iter().flat_map(ItemPath::ancestors).collect();
        for folder in &folders {
            usage.add(&Content::Folder(workspace.folder(folder).ok()?));
        }
        for request in workspace.requests(requests) {
            usage.add(&Content::Request(request.ok()?));
        }
        for path in std::mem::take(&mut usage.sign_ins) {
            usage.add(&Content::Request(
                workspace.request(&ItemPath::new(&path).ok()?).ok()?,
            ));
        }
        Some(usage)
    }

    pub fn add(&mut self, content: &Content) {
        match content {
            Content::Folder(folder) => {
                self.add_templates(folder);
                self.add_scripts(&folder.scripts);
            }
            Content::Request(request) => {
                self.add_templates(request);
                self.add_scripts(&request.scripts);
                let captures = request.captures.iter().filter(|it| it.enabled);
                self.captured.extend(captures.map(|it| it.variable.clone()));
            }
        }
    }

    /// Takes every text of a model for a template.
    pub fn add_templates(&mut self, model: &impl Serialize) {
        let mut waiting = Vec::from_iter(serde_json::to_value(model));
        while let Some(value) = waiting.pop() {
            match value {
                Value::String(text) => {
                    self.refers_to_requests |=
                        text.contains("$response") || text.contains("$request");
                    let names = variables_in(&text).into_iter();
                    self.variables.extend(names.map(str::to_owned));
                }
                Value::Array(values) => waiting.extend(values),
                Value::Object(fields) => {
                    let sign_in = fields.get("sign-in").and_then(Value::as_str);
                    self.sign_ins.extend(sign_in.map(str::to_owned));
                    waiting.extend(fields.into_values());
                }
                _ => {}
            }
        }
    }

    fn add_scripts(&mut self, scripts: &Scripts) {
        self.assigned
            .extend(scripts.assigned_names().map(str::to_owned));
        for code in scripts.code() {
            let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
            for word in words.chain(code.split(['"', '\'', '`'])) {
                if !self.script_words.contains(word) {
                    self.script_words.insert(word.to_owned());
                }
            }
        }
    }

    /// Whether a template or a script names `name`.
    pub fn mentions(&self, name: &str) -> bool {
        self.variables.contains(name) || self.script_words.contains(name)
    }

    /// Whether a script may read columns of a data file without naming them.
    pub fn reads_whole_rows(&self) -> bool {
        let ways = ["iterationData", "data", "toObject", "replaceIn"];
        ways.iter().any(|it| self.script_words.contains(*it))
    }
}
