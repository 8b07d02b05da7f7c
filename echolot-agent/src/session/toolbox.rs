//! The tools of one session.

use std::collections::HashSet;

#[cfg(feature = "scripts")]
use echolot_core::hint::Hint;
use echolot_core::tool::{AnyTool, ToolError};
use echolot_core::workspace::WorkspaceReader;
use echolot_core::workspace::near_matches;

use crate::Error;
use crate::gate::Trust;
use crate::tools::{BuiltIn, REQUESTS, TOOLSETS, ToolSource};

/// The name under which an embedder's own tools are listed.
const CUSTOM: &str = "custom";

/// Tools that belong together.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Toolset {
    /// Such as `requests`. The tools given to the builder are `custom`.
    pub name: &'static str,
    /// What its tools are for.
    pub about: &'static str,
    /// The tools.
    pub tools: Vec<AnyTool>,
}

impl Toolset {
    /// The names of the built-in toolsets.
    pub fn names() -> impl Iterator<Item = &'static str> {
        TOOLSETS.iter().map(|toolset| toolset.name)
    }

    /// Whether even a model with a small window gets it from the start.
    pub(crate) fn is_always_offered(&self) -> bool {
        matches!(self.name, REQUESTS | CUSTOM)
    }
}

pub(super) struct Toolbox {
    fixed: Vec<Toolset>,
    found: Vec<&'static BuiltIn>,
}

impl Toolbox {
    /// The `wanted` toolsets, or all, and the embedder's own tools.
    pub(super) fn new(wanted: Option<&[String]>, custom: Vec<AnyTool>) -> Result<Self, Error> {
        let is_known = |name: &str| name == "all" || Toolset::names().any(|known| known == name);
        if let Some(name) = wanted.into_iter().flatten().find(|name| !is_known(name)) {
            return Err(Error::UnknownToolset { name: name.clone() });
        }
        let is_wanted = |toolset: &&BuiltIn| {
            let names = |wanted: &[String]| {
                wanted
                    .iter()
                    .any(|name| name == "all" || name == toolset.name)
            };
            toolset.name == REQUESTS || wanted.is_none_or(names)
        };
        let (mut fixed, mut found) = (Vec::new(), Vec::new());
        for toolset in TOOLSETS.iter().filter(is_wanted) {
            match toolset.tools {
                ToolSource::Fixed(tools) => fixed.push(toolset.holding(tools())),
                ToolSource::Found(_) => found.push(toolset),
            }
        }
        fixed.push(Toolset {
            name: CUSTOM,
            about: "the application's own tools",
            tools: custom,
        });

        let mut names = HashSet::new();
        for tool in fixed.iter().flat_map(|toolset| &toolset.tools) {
            let name = || tool.name().to_owned();
            if !is_portable(tool.name()) {
                return Err(Error::ToolName { name: name() });
            } else if !names.insert(tool.name()) {
                return Err(Error::DuplicateTool { name: name() });
            }
        }
        Ok(Self { fixed, found })
    }

    /// The toolsets that have tools now. A found tool never takes another's name.
    pub(super) fn toolsets(&self, workspace: &WorkspaceReader, trust: &Trust) -> Vec<Toolset> {
        let mut toolsets = self.fixed.clone();
        let mut names: HashSet<String> = self.fixed().map(|tool| tool.name().to_owned()).collect();
        for toolset in &self.found {
            if let ToolSource::Found(find) = toolset.tools {
                let mut tools = find(workspace, trust);
                tools.retain(|tool| {
                    is_portable(tool.name()) && names.insert(tool.name().to_owned())
                });
                toolsets.push(toolset.holding(tools));
            }
        }
        toolsets.retain(|toolset| !toolset.tools.is_empty());
        toolsets
    }

    /// The tool of this name among those that do not follow the workspace.
    pub(super) fn find_fixed(&self, name: &str) -> Option<&AnyTool> {
        self.fixed().find(|tool| tool.name() == name)
    }

    pub(super) fn is_built_in(&self, name: &str) -> bool {
        let built_in = self.fixed.iter().filter(|set| set.name != CUSTOM);
        built_in
            .flat_map(|set| &set.tools)
            .any(|tool| tool.name() == name)
    }

    pub(super) fn find(
        &self,
        name: &str,
        workspace: &WorkspaceReader,
        trust: &Trust,
    ) -> Result<AnyTool, ToolError> {
        if let Some(tool) = self.find_fixed(name) {
            return Ok(tool.clone());
        }
        let tools: Vec<_> = self
            .toolsets(workspace, trust)
            .into_iter()
            .flat_map(|set| set.tools)
            .collect();
        if let Some(tool) = tools.iter().find(|tool| tool.name() == name) {
            return Ok(tool.clone());
        }
        #[cfg(feature = "scripts")]
        if let Some(slug) = echolot_core::flow::Flow::slug_of_tool(workspace, name) {
            return Err(ToolError::new(format!(
                "there is no tool `{name}`, as this version of its flow is not offered; after a change to the flow or an upgrade of echolot, the user renews that{}",
                Hint::PermitFlow(&slug)
            )));
        }
        let names: Vec<_> = tools.iter().map(AnyTool::name).collect();
        let help = match near_matches(name, &names) {
            near if near.is_empty() => format!("the tools are {}", names.join(", ")),
            near => format!("did you mean {}?", near.join(", ")),
        };
        Err(ToolError::new(format!("there is no tool `{name}`; {help}")))
    }

    fn fixed(&self) -> impl Iterator<Item = &AnyTool> {
        self.fixed.iter().flat_map(|toolset| &toolset.tools)
    }
}

impl BuiltIn {
    fn holding(&self, tools: Vec<AnyTool>) -> Toolset {
        Toolset {
            name: self.name,
            about: self.about,
            tools,
        }
    }
}

/// Whether every provider accepts the name.
fn is_portable(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}
