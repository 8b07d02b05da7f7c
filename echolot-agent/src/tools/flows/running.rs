//! Running flows as an agent: `try_flow`, a tool for each offered flow, and the last run.

use async_trait::async_trait;
use echolot_core::flow::{Ending, Flow, InputType, Plan};
use echolot_core::tool::{
    AnyJson, AnyTool, DynamicTool, Effects, Tool, ToolContext, ToolError, ToolOutput,
};
use echolot_core::workspace::WorkspaceReader;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::argument_names::ArgumentNames;
use crate::gate::Trust;

/// Bytes of a flow's output that a result holds.
const MAX_OUTPUT: usize = 8 * 1024;

/// Runs a flow. Gives the headline, the output and the warnings of one that passes,
/// and else explains the failure.
async fn run(
    plan: &Plan,
    inputs: &str,
    context: &ToolContext,
) -> Result<(String, String), ToolError> {
    let finished = context.run_flow(plan, inputs).await?;
    if finished.record.ending != Ending::Passed {
        return Err(ToolError::new(finished.record.to_string()));
    }
    // Masked before it is cut, or half of a hidden value would show.
    let output = context
        .engine()
        .redactor()
        .redact_result(finished.output.as_deref().unwrap_or("null"));
    let output = match &output.as_str()[..output.floor_char_boundary(MAX_OUTPUT)] {
        start if start.len() < output.len() => {
            format!(
                "{start}\n[{} more bytes were left out. Have the flow select less, or write a file.]",
                output.len() - start.len()
            )
        }
        all => all.to_owned(),
    };
    let warnings = finished.record.warnings.iter();
    let output = warnings.fold(output, |text, warning| {
        format!("{text}\nWarning: {warning}")
    });
    let written = finished
        .record
        .blocks
        .iter()
        .filter(|block| block.kind == "write-file" && block.ok);
    let written = written
        .rev()
        .take(5)
        .map(|block| format!("\nWrote {}", block.summary));
    Ok((
        finished.record.headline() + &written.collect::<String>(),
        output,
    ))
}

pub(super) struct TryFlow;

#[derive(Deserialize, JsonSchema)]
pub(super) struct TryArgs {
    /// Its name
    flow: String,
    /// Object of input values
    inputs: Option<AnyJson>,
}

impl Tool for TryFlow {
    const NAME: &str = "try_flow";
    const DESCRIPTION: &str = "Runs a saved flow once.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = TryArgs;

    async fn call(&self, args: TryArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        #[derive(Deserialize)]
        struct Pair {
            name: String,
            value: AnyJson,
        }
        let plan = Plan::load(context.workspace(), &args.flow)?;
        let inputs = args.inputs.as_ref().map_or("{}", |inputs| inputs.0.get());
        // Other tools take their variables as a list of pairs, and so models write these too.
        let inputs = match serde_json::from_str::<Vec<Pair>>(inputs) {
            Ok(pairs) => serde_json::to_string(
                &pairs
                    .into_iter()
                    .map(|pair| (pair.name, pair.value.0))
                    .collect::<std::collections::BTreeMap<_, _>>(),
            )?,
            Err(_) => inputs.to_owned(),
        };
        let (headline, output) = run(&plan, &inputs, context).await?;
        Ok(format!("{headline}\nOutput: {output}").into())
    }
}

pub(super) struct ReadFlowRun;

#[derive(Deserialize, JsonSchema)]
pub(super) struct RunArgs {
    /// Default any
    flow: Option<String>,
}

impl Tool for ReadFlowRun {
    const NAME: &str = "read_flow_run";
    const DESCRIPTION: &str = "The last run of a flow, or of any: where and why it failed.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = RunArgs;

    async fn call(&self, args: RunArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let slug = args
            .flow
            .map(|flow| Flow::locate(context.workspace(), &flow))
            .transpose()?;
        let Some(record) = context.last_flow_run(slug.as_deref())? else {
            return Ok("There is no run on record.".into());
        };
        let plan = Plan::load(context.workspace(), &record.flow);
        let remark = match plan.map(|plan| record.differs_from(&plan)) {
            Ok(Some(true)) => "\nThe flow or its requests have changed since.",
            Ok(None) => "\nAn earlier release ran it, so the flow may have changed since.",
            _ => "",
        };
        Ok(format!("{record}{remark}").into())
    }
}

/// A tool for each flow that has an `[mcp]` table and no errors, in a version that the user permitted.
pub(in crate::tools) fn offered_tools(workspace: &WorkspaceReader, trust: &Trust) -> Vec<AnyTool> {
    let offered = |slug: String| {
        let name = Flow::load(workspace, &slug).ok()?.tool_name()?;
        let plan = Plan::load(workspace, &slug)
            .ok()
            .filter(|plan| trust.offers(plan).unwrap_or(false))?;
        let flow = plan.flow();
        let texts = [&flow.mcp.as_ref()?.description, &flow.description];
        let description = texts.into_iter().find(|text| !text.is_empty()).cloned();
        let description = description.unwrap_or_else(|| format!("Runs the flow {}.", flow.name));
        let mut schema = input_schema(flow);
        Some(AnyTool::dynamic(Offered {
            input_names: ArgumentNames::make_legal(&mut schema),
            schema,
            name,
            description,
            plan,
        }))
    };
    Flow::slugs(workspace)
        .unwrap_or_default()
        .into_iter()
        .filter_map(offered)
        .collect()
}

struct Offered {
    name: String,
    description: String,
    schema: Value,
    input_names: ArgumentNames,
    plan: Plan,
}

#[async_trait]
impl DynamicTool for Offered {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn effects(&self) -> Effects {
        Effects::Sends
    }

    fn schema(&self) -> Value {
        self.schema.clone()
    }

    async fn call(&self, arguments: &str, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        // Whoever holds on to this tool must not run it with requests that have changed since.
        let plan = Plan::load(context.workspace(), &self.plan.flow().slug)?;
        Ok(run(&plan, &self.input_names.restore(arguments), context)
            .await?
            .1
            .into())
    }
}

fn input_schema(flow: &Flow) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for input in &flow.inputs {
        let mut schema = match input.kind {
            InputType::Secret => continue,
            InputType::Text => json!({ "type": "string" }),
            InputType::Number => json!({ "type": "number" }),
            InputType::Bool => json!({ "type": "boolean" }),
            InputType::Object => json!({ "type": "object", "additionalProperties": true }),
            InputType::List => json!({ "type": "array", "items": {} }),
            _ => json!({}),
        };
        let default = input
            .default
            .as_ref()
            .map(|default| format!(" (default {default})"));
        let description = format!("{}{}", input.description, default.unwrap_or_default());
        if !description.is_empty() {
            schema["description"] = description.trim().into();
        }
        required.extend((input.required && input.default.is_none()).then_some(&input.name));
        properties.insert(input.name.clone(), schema);
    }
    json!({ "type": "object", "properties": properties, "required": required })
}
