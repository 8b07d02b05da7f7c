//! `read_scripts` and `propose_script`.

use echolot_core::hint::Hint;
use echolot_core::script::Script;
use echolot_core::send::ScriptTrial;
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{Item, ItemKind, Pair, Request};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::proposals::{Proposal, ProposalStore, ScriptKind, scripts_of};
use crate::text::{clip, page};
use crate::tools::saved::View;

const PAGE_BYTES: usize = 12_000;
const EFFECT_BYTES: usize = 200;
const MAX_TRIED_REQUESTS: usize = 5;

pub(super) struct ReadScripts;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadArgs {
    /// A request or folder
    path: String,
    /// Bytes to skip
    #[serde(default)]
    offset: usize,
}

impl Tool for ReadScripts {
    const NAME: &str = "read_scripts";
    const DESCRIPTION: &str = "Shows the scripts that run with a request, its folders' too.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = ReadArgs;

    async fn call(&self, args: ReadArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (workspace, view) = (context.workspace(), View(context.engine().redactor()));
        let item = workspace.locate(&args.path)?;
        let folder = |path| Item::new(path, ItemKind::Folder);
        let mut owners = Vec::from_iter(item.path.ancestors().map(folder));
        owners.reverse();
        owners.push(item);
        let (proposals, mut parts) = (context.state::<ProposalStore>().list()?, Vec::new());
        for script in ScriptKind::ALL {
            for owner in &owners {
                let (content, path) = (workspace.content(owner)?, &owner.path);
                let slash = if owner.is_folder() { "/" } else { "" };
                if let Some(code) = script
                    .of(scripts_of(&content))
                    .filter(|it| !it.trim().is_empty())
                {
                    parts.push(format!(
                        "--- {script} script of {path}{slash}\n{}",
                        view.text(code).trim_end()
                    ));
                }
                let is_its = |it: &&Proposal| {
                    (it.script, &*it.path, it.is_folder)
                        == (script, path.as_str(), owner.is_folder())
                };
                parts.extend(proposals.iter().filter(is_its).map(|it| {
                    let code = view.text(&it.code);
                    format!(
                        "--- proposal {} for the {script} script of {path}{slash}, not applied\n{}",
                        it.id,
                        code.trim_end()
                    )
                }));
            }
        }
        Ok(if parts.is_empty() {
            "No script runs with it.".into()
        } else {
            page(&parts.join("\n"), args.offset, PAGE_BYTES).into()
        })
    }
}

pub(super) struct ProposeScript;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ProposeArgs {
    /// A request or folder
    path: String,
    /// Before the send, or on the response
    script: ScriptKind,
    /// The whole script, with Postman's pm API and CryptoJS; empty removes it
    code: String,
    /// One line for the user
    why: String,
    /// {name, value}, for the trial of a pre script
    #[schemars(extend("brief" = true))]
    #[serde(default)]
    variables: Vec<Pair>,
}

impl Tool for ProposeScript {
    const NAME: &str = "propose_script";
    const DESCRIPTION: &str = "Proposes a script, which only the user can apply. It is tried at once: a pre script without sending (a throw stops the send), a test on the responses so far. Prefer checks and captures.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = ProposeArgs;

    async fn call(
        &self,
        args: ProposeArgs,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let (workspace, redactor) = (context.workspace(), context.engine().redactor());
        let item = workspace.locate(&args.path)?;
        let proposal = Proposal::new(
            workspace,
            &item,
            args.script,
            &args.code,
            &args.why,
            redactor,
        )?;
        (Script::program(&args.code).check())
            .map_err(|error| ToolError::new(format!("`code` does not compile: {error}")))?;
        let ids = context.state::<ProposalStore>().add(vec![proposal])?;
        let id = ids.first().copied().unwrap_or_default();
        let tried = match args.code.trim() {
            "" => format!("it removes the {} script.", args.script),
            _ => try_out(&item, &args, context).await?,
        };
        Ok(format!(
            "Proposal {id} is not applied yet: {tried}\nThe user sees its diff and applies it{}.",
            Hint::ApplyProposal(&id.to_string())
        )
        .into())
    }

    fn is_read_only(&self, _: &ProposeArgs, _: &echolot_core::tool::GatedEngine) -> bool {
        false
    }
}

/// How the script fares on its request, or on that one's responses. That of a folder is tried with its first requests.
async fn try_out(
    item: &Item,
    args: &ProposeArgs,
    context: &ToolContext,
) -> Result<String, ToolError> {
    let (engine, workspace) = (context.engine(), context.workspace());
    let mut requests = if item.is_folder() {
        workspace.walk(&item.path)?
    } else {
        vec![item.clone()]
    };
    requests.retain(|it| !it.is_folder());
    let (mut trials, mut tried) = (Vec::new(), 0);
    for Item { path, .. } in &requests {
        let found = match args.script {
            _ if tried == MAX_TRIED_REQUESTS => break,
            ScriptKind::Test => engine.try_test_script(path, &args.code).await?,
            ScriptKind::Pre => {
                let shown = shown(&*workspace.request(path)?, &View(engine.redactor()));
                let trial = engine.try_pre_script(path, shown, &args.variables, &args.code);
                let mut trial = trial.await?;
                trial.handle = path.to_string();
                vec![trial]
            }
        };
        tried += usize::from(!found.is_empty());
        trials.extend(found);
    }
    let lacking = trials.iter().find_map(|it| it.lacks.clone());
    trials.retain(|it| it.lacks.is_none());
    let said = match (lacking, &trials[..]) {
        (None, []) => "it compiles, and has not run, as nothing that it belongs to was sent in this session without changes.".into(),
        (Some(what), []) => format!("it compiles, and has not run: a trial does not have {what}."),
        _ => format!(
            "it was tried alone, and nothing was kept.{}",
            String::from_iter(trials.iter().map(verdicts))
        ),
    };
    Ok(clip(&View(engine.redactor()).text(&said), PAGE_BYTES).into_owned())
}

/// The parts of `request` that a script reads, masked as `get_request` shows them.
fn shown(request: &Request, view: &View<'_>) -> Request {
    let headers = request.headers.iter().filter(|it| it.enabled);
    let headers = headers.map(|it| Pair::new(&it.name, view.header(it)));
    let body = request.body_text().map(|it| view.text(it));
    let url = view.text(&request.url);
    let mut shown = Request::adhoc(Some(&request.label()), &url, headers.collect(), body);
    shown.name = view.text(&request.name);
    shown
}

fn verdicts(trial: &ScriptTrial) -> String {
    let failed = trial.tests.iter().filter(|it| !it.passed);
    let failed = Vec::from_iter(failed.map(|it| format!("\n  FAILED {it}")));
    let (all, handle) = (trial.tests.len(), &trial.handle);
    let masks = if trial.has_read_masks {
        " It got masks for secrets, so what it makes of them says nothing."
    } else {
        ""
    };
    let outcome = match (&trial.error, all) {
        (Some(error), 0) => format!("it ended at an error in {error}"),
        (None, 0) => "it ran to its end".to_owned(),
        (error, _) => {
            let end = error
                .iter()
                .map(|it| format!(", and then it ended at an error in {it}"));
            format!(
                "{} of {all} tests passed{}",
                all - failed.len(),
                String::from_iter(end)
            )
        }
    };
    let effects = (trial.effects.iter()).map(|it| format!("\n  {}", clip(it, EFFECT_BYTES)));
    let effects = String::from_iter(effects);
    format!(
        "\nOn {handle}, {outcome}.{masks}{}{effects}",
        failed.concat()
    )
}
