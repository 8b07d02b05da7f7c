//! Reading, saving and deleting flows.

use echolot_core::flow::{Flow, Outline, OutlineBlock, Plan, guide};
use echolot_core::hint::Hint;
use echolot_core::tool::{
    AnyJson, AnyTool, Effects, JsonText, Tool, ToolContext, ToolError, ToolOutput,
};
use echolot_core::workspace::{WorkspaceError, WorkspaceReader};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::running::{ReadFlowRun, TryFlow};
use crate::text::clip;
use crate::tools::saved::View;

const MAX_LISTED: usize = 60;
const MAX_PROBLEMS: usize = 20;
const SEE_THE_GUIDE: &str = "Nothing was saved. read_flow without arguments explains the blocks.";

pub(in crate::tools) fn tools() -> Vec<AnyTool> {
    vec![
        ReadFlow.into(),
        SaveFlow.into(),
        TryFlow.into(),
        ReadFlowRun.into(),
    ]
}

fn problems(plan: &Plan) -> String {
    let shown = plan.problems().iter().take(MAX_PROBLEMS);
    shown
        .map(|problem| {
            format!(
                "\n{}: {}",
                if problem.is_error() {
                    "Error"
                } else {
                    "Warning"
                },
                problem.message
            )
        })
        .collect()
}

struct ReadFlow;

#[derive(Deserialize, JsonSchema)]
struct ReadArgs {
    /// Its name
    flow: Option<String>,
}

impl Tool for ReadFlow {
    const NAME: &str = "read_flow";
    const DESCRIPTION: &str = "Reads a flow (a multi-step automation). Without `flow`: lists them, and explains how to write one.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = ReadArgs;

    async fn call(&self, args: ReadArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Some(name) = args.flow else {
            return Ok(format!("{}\n{}", listing(context.workspace())?, guide()).into());
        };
        let plan = Plan::load(context.workspace(), &name)?;
        let flow = plan.flow();
        let mut text = format!("Flow {} ({}). {}", flow.slug, flow.name, flow.description)
            .trim_end()
            .to_owned();
        text += &problems(&plan);
        for block in flow.blocks.iter().filter(|block| block.paused) {
            text += &format!("\nThe user has paused the block `{}`.", block.id);
        }
        Ok(format!(
            "{text}\n{}",
            View(context.engine().redactor()).json(&Outline::of(flow))?
        )
        .into())
    }
}

fn listing(workspace: &WorkspaceReader) -> Result<String, WorkspaceError> {
    let slugs = Flow::slugs(workspace)?;
    let mut text = format!("Flows: {}\n", slugs.len());
    for slug in slugs.iter().take(MAX_LISTED) {
        text += &match Flow::load(workspace, slug) {
            Ok(flow) => format!(
                "{slug}: {}\n",
                clip(
                    if flow.description.is_empty() {
                        &flow.name
                    } else {
                        &flow.description
                    },
                    100
                )
            ),
            Err(error) => format!("{error}\n"),
        };
    }
    if slugs.len() > MAX_LISTED {
        text += &format!("and {} more\n", slugs.len() - MAX_LISTED);
    }
    Ok(text)
}

struct SaveFlow;

#[derive(Deserialize, JsonSchema)]
struct SaveArgs {
    /// New or existing
    name: String,
    /// What it does
    description: Option<String>,
    /// What a run is given: {name, type?, description?, default?, required?}
    #[schemars(extend("brief" = true))]
    inputs: Option<Vec<InputArgs>>,
    /// Its steps: {id, kind, from?: [ids of its inputs], settings?: {…}}
    #[schemars(extend("brief" = true))]
    blocks: Vec<BlockArgs>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct InputArgs {
    name: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<AnyJson>")]
    default: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    required: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct BlockArgs {
    id: String,
    kind: String,
    from: Option<Vec<String>>,
    settings: Option<JsonText>,
}

impl BlockArgs {
    fn outline(self) -> Result<OutlineBlock, ToolError> {
        let settings = self
            .settings
            .map(|settings| serde_json::from_str(&settings.0))
            .transpose();
        let settings = settings.map_err(|error| {
            ToolError::new(format!(
                "block `{}`: `settings` must be a JSON object: {error}",
                self.id
            ))
        })?;
        let mut block = OutlineBlock::default();
        block.id = self.id;
        block.kind = self.kind;
        block.from = self.from.unwrap_or_default();
        block.settings = settings.unwrap_or_default();
        Ok(block)
    }
}

impl Tool for SaveFlow {
    const NAME: &str = "save_flow";
    const DESCRIPTION: &str = "Creates or replaces a flow. First call read_flow without arguments, for the kinds of block.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = SaveArgs;

    async fn call(&self, args: SaveArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut draft = context.workspace().draft();
        let mut base = match Flow::edit(&mut draft, &args.name) {
            Err(WorkspaceError::NotFound { .. }) => {
                let mut flow = Flow::default();
                flow.name = args.name.trim().to_owned();
                flow
            }
            existing => existing?,
        };
        base.description = args.description.unwrap_or(base.description);
        let mut outline = Outline::default();
        outline.inputs = match args.inputs {
            Some(inputs) => serde_json::from_value(serde_json::to_value(inputs)?)
                .map_err(|error| ToolError::new(format!("`inputs`: {error}")))?,
            None => base.inputs.clone(),
        };
        outline.blocks = args
            .blocks
            .into_iter()
            .map(BlockArgs::outline)
            .collect::<Result<_, _>>()?;
        let outline = View(context.engine().redactor()).restore(&Outline::of(&base), outline)?;
        let mut flow = outline
            .apply(&base)
            .map_err(|error| ToolError::new(format!("{error}\n{SEE_THE_GUIDE}")))?;
        flow.save(&mut draft)?;
        let plan = Plan::new(context.workspace(), flow);
        if plan.runnable().is_err() {
            return Err(ToolError::new(format!(
                "{SEE_THE_GUIDE}{}",
                problems(&plan)
            )));
        }
        let flow = plan.flow();
        context
            .engine()
            .apply(draft.finish(format!("Save the flow {}", flow.slug))?)
            .await?;
        let inputs = Vec::from_iter(flow.inputs.iter().map(|it| it.name.as_str()));
        Ok(format!(
            "Saved the flow {} with {} blocks.{}{}",
            flow.slug,
            flow.blocks.len(),
            crate::tools::user_command(Hint::RunFlowWith(&flow.slug, &inputs)),
            problems(&plan)
        )
        .into())
    }
}
