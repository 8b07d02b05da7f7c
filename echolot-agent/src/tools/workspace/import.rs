//! `import`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use echolot_core::hint::Hint;
use echolot_core::import::{Import, Options, Plan, Report, SourceKind, Trust};
use echolot_core::spec::Spec;
use echolot_core::template::has_token;
use echolot_core::tool::{Effects, JsonText, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::Pair;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::proposals::{Proposal, ProposalStore, ScriptKind};
use crate::tools::requests::{auth_for, given, item_line};

const MAX_FILE_BYTES: u64 = 50 << 20;
/// More new requests than this are only counted.
const MAX_LISTED: usize = 12;

pub(super) struct ImportTool;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// File, URL (an API's base URL will do) or the text itself
    source: JsonText,
    /// Where it goes; default the top
    folder: Option<String>,
    /// For its own folder, or its one request
    name: Option<String>,
    /// {name, value}, for the URL
    #[schemars(extend("brief" = true))]
    headers: Option<Vec<Pair>>,
    /// Whose auth fetches the URL, or else replaces the source's credentials
    auth_from: Option<String>,
    /// Save a spec, and make no requests of it
    #[serde(default)]
    spec_only: bool,
}

impl Tool for ImportTool {
    const NAME: &str = "import";
    const DESCRIPTION: &str = "Imports curl commands, Postman, OpenAPI, HAR, Bruno, Insomnia, .http or an MCP config. Credentials become new secrets. \
        A curl command may hold {{variables}} that exist.";
    const EFFECTS: Effects = Effects::Writes;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (engine, workspace) = (context.engine(), context.workspace());
        let (source, mut options) = (address(args.source.0.trim(), context)?, Options::default());
        (options.folder, options.trust) = (args.folder, Trust::Limited);
        options.name = given(args.name);
        options.headers = args.headers.unwrap_or_default();
        if let Some(name) = given(args.auth_from) {
            let folder = options.folder.as_deref().unwrap_or_default();
            let folder = workspace.draft().make_folders(folder)?;
            let auth = auth_for(workspace, &folder, &name)?;
            options.auth = (SourceKind::of(&source) != SourceKind::Url).then_some(auth);
            options.auth_from = Some(workspace.locate(&name)?);
        }
        options.know_variables_of(workspace);
        options.base_urls = base_urls(context)?;
        (options.variables).extend(engine.captured().into_iter().map(|it| it.variable));
        let (fetched, file, named) = match SourceKind::of(&source) {
            SourceKind::Url => (
                Some(engine.fetch_import(&source, &options).await?),
                None,
                source.clone(),
            ),
            SourceKind::Path => {
                let file = locate(workspace.root(), &source)?;
                let named = file.to_string_lossy().into_owned();
                (None, Some(file), named)
            }
            _ => (None, None, "-".to_owned()),
        };
        let place = fetched.as_ref().and_then(Import::url);
        let place = place.filter(|it| *it != source);
        let place = place
            .map(|it| format!("\nIt was found at {it}."))
            .unwrap_or_default();
        let import = match (fetched, file) {
            (Some(import), _) => import,
            (_, Some(file)) => Import::open(file, &options)?,
            _ => Import::parse("source", &source, &options)?,
        };
        let plan = Plan::new(workspace, vec![import], &options)?;
        if args.spec_only {
            return Ok((save_spec(&plan, context).await? + &place).into());
        }
        let report = engine.apply_import(plan).await?;
        let command = format!(
            "\nThe user can instead import it with nothing left out{}.",
            Hint::Import(&named)
        );
        let spec = report.files.iter().find(|file| file.starts_with("specs/"));
        let spec = spec
            .map(|file| format!("\nThe spec is {file}."))
            .unwrap_or_default();
        let proposed =
            spec + &place + &propose_scripts(&report, context) + &listing(&report, context);
        Ok(format!(
            "{report}{proposed}{}",
            if report.withheld { &command } else { "" }
        )
        .into())
    }
}

/// Writes what `plan` has for `specs/`, and nothing else of it.
async fn save_spec(plan: &Plan, context: &ToolContext) -> Result<String, ToolError> {
    let (mut draft, mut names) = (context.workspace().draft(), Vec::new());
    for file in plan
        .changes()
        .files()
        .iter()
        .filter(|it| it.path.starts_with("specs/"))
    {
        draft.write(&file.path, file.after.clone().unwrap_or_default())?;
        names.push(file.path.as_str());
    }
    if names.is_empty() {
        return Err(ToolError::new(
            "that is no OpenAPI document, or it is in specs/ already; leave `spec_only` out to import it",
        ));
    }
    let (first, names) = (names[0], names.join(", "));
    context
        .engine()
        .apply(draft.finish(format!("Save {names}"))?)
        .await?;
    let about = Spec::in_workspace(context.workspace(), first).map(|it| {
        format!(
            " It is \"{}\", with {} operations.",
            it.title(),
            it.operations().len()
        )
    });
    Ok(format!(
        "Saved {names}.{} read_spec shows it, and requests_from_spec makes requests of it.",
        about.unwrap_or_default()
    ))
}

/// `source`, with the value of the variable that an address such as `{{base}}/docs` starts with.
fn address(source: &str, context: &ToolContext) -> Result<String, ToolError> {
    let Some((name, rest)) = source.strip_prefix("{{").and_then(|it| it.split_once("}}")) else {
        return Ok(source.to_owned());
    };
    match base_urls(context)?.get(name.trim()) {
        Some(url) => Ok(format!("{url}{rest}")),
        None => Err(ToolError::new(format!(
            "`{name}` is no plain address in the workspace or the active environment; give the URL itself"
        ))),
    }
}

/// The variables in use whose values are plain addresses.
fn base_urls(context: &ToolContext) -> Result<BTreeMap<String, String>, ToolError> {
    let environment = context.engine().environment()?;
    let manifest = context.workspace().manifest()?;
    let declared =
        (manifest.variables.iter()).chain(environment.iter().flat_map(|it| &it.variables));
    let winners = BTreeMap::from_iter(declared.filter(|it| it.enabled).map(|it| (&it.name, it)));
    let addresses = winners.into_values().filter(|it| {
        !it.secret && SourceKind::of(&it.value) == SourceKind::Url && !has_token(&it.value)
    });
    Ok(addresses
        .map(|it| (it.name.clone(), it.value.clone()))
        .collect())
}

/// A line for each new request, if they are few.
fn listing(report: &Report, context: &ToolContext) -> String {
    let (workspace, redactor) = (context.workspace(), context.engine().redactor());
    let paths = Some(&report.requests).filter(|paths| paths.len() <= MAX_LISTED);
    let items = paths
        .into_iter()
        .flatten()
        .flat_map(|path| workspace.locate(path.as_str()));
    let line = |item| format!("\n{}", item_line(&item, workspace.content(&item), redactor));
    items.map(line).collect()
}

/// Makes proposals of the scripts that were left out, and says so. The import is done either way.
fn propose_scripts(report: &Report, context: &ToolContext) -> String {
    let (workspace, redactor) = (context.workspace(), context.engine().redactor());
    let (mut proposals, mut problems) = (Vec::new(), Vec::new());
    for (item, scripts) in &report.withheld_scripts {
        for script in ScriptKind::ALL {
            let code = script.of(scripts).filter(|code| !code.trim().is_empty());
            match code.map(|code| {
                Proposal::new(
                    workspace,
                    item,
                    script,
                    code,
                    "It came with an import",
                    redactor,
                )
            }) {
                Some(Ok(proposal)) => proposals.push(proposal),
                Some(Err(error)) => problems.push(format!("{}: {error}", item.path)),
                None => {}
            }
        }
    }
    let mut text = String::new();
    if !proposals.is_empty() {
        text = match context.state::<ProposalStore>().add(proposals) {
            Ok(ids) => format!(
                "\nScripts that wait as proposals: {}. The user applies them{}.",
                ids.len(),
                Hint::ApplyProposal("all")
            ),
            Err(error) => format!("\nThe scripts could not be proposed: {error}"),
        };
    }
    if let Some(first) = problems.first() {
        text += &format!(
            "\nScripts that could not be proposed: {}, such as {first}",
            problems.len()
        );
    }
    text
}

/// A file or directory that is not hidden, and lies in the workspace or in the Git repository around
/// it. Where there is none, a file may also lie directly beside the workspace.
fn locate(root: &Path, source: &str) -> Result<PathBuf, ToolError> {
    // A home directory that is kept in Git is no project.
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let is_project = |place: &&Path| place.parent().is_some() && Some(*place) != home.as_deref();
    let mut above = root.ancestors().take_while(is_project);
    let repository = above.find(|place| place.join(".git").exists());
    let beside = root.parent().filter(|_| repository.is_none());
    let is_visible = |below: &Path| {
        below
            .iter()
            .all(|it| !it.to_string_lossy().starts_with('.'))
    };
    let is_near = |real: &PathBuf| {
        let mut places = [root].into_iter().chain(repository);
        let inside = places.find_map(|place| real.strip_prefix(place).ok());
        // `bruno.json` stands for its whole directory.
        let is_file = real.is_file() && !real.ends_with("bruno.json");
        let name = beside.and_then(|place| real.strip_prefix(place).ok());
        let name = name.filter(|name| is_file && name.iter().count() == 1);
        inside.or(name).is_some_and(is_visible)
    };
    let bases = [root].into_iter().chain(root.parent()).chain(repository);
    let found = bases
        .filter_map(|place| place.join(source).canonicalize().ok())
        .find(is_near);
    let is_readable = |real: &PathBuf| {
        real.metadata()
            .is_ok_and(|it| it.is_dir() || it.is_file() && it.len() <= MAX_FILE_BYTES)
    };
    found.filter(is_readable).ok_or_else(|| {
        let place = repository.map_or("directly beside it", |_| "in its Git repository");
        ToolError::new(format!(
            "no file `{source}` of up to 50 MB, and not hidden, is in the workspace or {place}; \
             the user can import any file{}",
            Hint::Import("FILE")
        ))
    })
}
