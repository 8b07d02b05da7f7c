//! The picture of the workspace that goes along with the first message, so that a model need not
//! spend calls on finding its way.

use echolot_core::secret::{Masking, Redactor, is_credential, is_credential_name};
use echolot_core::workspace::{Auth, Item, ItemPath, Variable};

use crate::Session;
use crate::text::clip;
use crate::tools::{free_entries, item_line};

const OPEN: &str = "<workspace>\n";
const CLOSE: &str = "</workspace>\n";

const MAX_ITEMS: usize = 40;
const MAX_ITEM_BYTES: usize = 2000;
/// For a line that lists names.
const MAX_LINE_BYTES: usize = 400;
const MAX_ENVIRONMENT_BYTES: usize = 700;
const MAX_ADDRESS_BYTES: usize = 100;
const MAX_VALUE_BYTES: usize = 24;
/// A directory with more files than this stands for them.
const MAX_FILES: usize = 6;
const MAX_NOTES_BYTES: usize = 4000;
const NOTES: &str = "AGENTS.md";

/// Whether a user's message starts with an overview.
pub(super) fn is_in(message: &str) -> bool {
    message.starts_with(OPEN)
}

/// A user's message without its overview.
pub(super) fn without(message: &str) -> &str {
    let parts = message.split_once(CLOSE).filter(|_| is_in(message));
    parts.map_or(message, |(_, rest)| rest)
}

/// The overview, masked. There is none of an empty workspace, or where reading needs a question.
pub(super) fn of(session: &Session) -> Option<String> {
    if !session.gate().reads_freely() {
        return None;
    }
    let (workspace, redactor) = (session.workspace(), session.engine().redactor());
    let manifest = workspace.manifest().ok()?;
    let mut lines = items(session);
    if !matches!(manifest.auth, Auth::Inherit | Auth::None) {
        let kind = manifest.auth.type_name();
        lines.push(format!(
            "Auth: {kind}, for saved requests; an unsaved one gets it with auth_from \"/\""
        ));
    }
    lines.extend(listed("Variables", names(&manifest.variables, redactor)));
    lines.extend(environments(session));
    let others = [
        ("Specs", "specs", ""),
        ("Mocks", "mocks", ".toml"),
        ("Flows", "flows", ".flow.toml"),
        ("MCP servers", "mcp-servers", ".toml"),
    ];
    for (title, folder, suffix) in others {
        let mut slugs = workspace.slugs(folder, suffix).unwrap_or_default();
        slugs.retain(|slug| !slug.ends_with(".lock"));
        lines.extend(listed(title, slugs));
    }
    lines.extend(listed("Other files", other_files(session)));
    lines.extend(notes(session));
    let text = redactor.redact_with(&lines.join("\n"), Masking::ALL);
    // No name or note can end the block early.
    let text = text.replace("</workspace>", "<\\/workspace>");
    (!lines.is_empty()).then(|| format!("{OPEN}{text}\n{CLOSE}"))
}

/// Every request if they are few, and else the top of the tree with counts.
fn items(session: &Session) -> Vec<String> {
    let (workspace, redactor) = (session.workspace(), session.engine().redactor());
    let items = workspace.walk(&ItemPath::root()).unwrap_or_default();
    let requests = || items.iter().filter(|item| !item.is_folder());
    if items.len() <= MAX_ITEMS {
        let lines = items.iter().zip(workspace.contents(&items));
        let lines = lines.map(|(item, content)| item_line(item, content, redactor));
        let lines = Vec::from_iter(lines);
        if lines.iter().map(String::len).sum::<usize>() <= MAX_ITEM_BYTES {
            return lines;
        }
    }
    let counted = |item: &Item| {
        if !item.is_folder() {
            return item.path.to_string();
        }
        let folder = format!("{}/", item.path);
        let inside = requests().filter(|it| it.path.as_str().starts_with(&folder));
        format!("{folder} ({})", inside.count())
    };
    let is_near_top = |item: &&Item| match item.path.as_str().matches('/').count() {
        0 => true,
        depth => depth == 1 && item.is_folder(),
    };
    let top = items
        .iter()
        .filter(is_near_top)
        .take(MAX_ITEMS)
        .map(counted);
    let top = Vec::from_iter(top).join(", ");
    vec![format!(
        "{} requests (list_requests finds them): {}",
        requests().count(),
        clip(&redactor.redact_name(&top), MAX_ITEM_BYTES / 2)
    )]
}

fn environments(session: &Session) -> Vec<String> {
    let (workspace, redactor) = (session.workspace(), session.engine().redactor());
    let mut slugs = workspace.environment_slugs().unwrap_or_default();
    let active = session.engine().environment().ok().flatten();
    slugs.sort_by_key(|slug| active.as_ref().is_none_or(|it| it.slug != *slug));
    let (mut lines, mut others) = (Vec::<String>::new(), Vec::new());
    for slug in slugs {
        let Ok(environment) = workspace.environment(&slug) else {
            others.push(format!("{slug} (broken)"));
            continue;
        };
        let mark = if environment.protected {
            " (protected)"
        } else {
            ""
        };
        let title = format!("Environment {slug}{mark}");
        if lines.iter().map(String::len).sum::<usize>() > MAX_ENVIRONMENT_BYTES {
            others.push(format!("{slug}{mark}"));
        } else {
            lines.push(listed(&title, names(&environment.variables, redactor)).unwrap_or(title));
        }
    }
    lines.extend(listed("More environments", others));
    lines
}

/// The names of variables. An address comes with its value, and so does one that is short and plain.
fn names(variables: &[Variable], redactor: &Redactor) -> Vec<String> {
    let name = |variable: &Variable| {
        let Variable { name, value, .. } = variable;
        if variable.secret {
            format!("{name} (secret)")
        } else if value.starts_with("http://") || value.starts_with("https://") {
            let value = redactor.redact_with(value, Masking::ALL);
            format!("{name}={}", clip(&value, MAX_ADDRESS_BYTES))
        } else if (1..=MAX_VALUE_BYTES).contains(&value.len())
            && !is_credential_name(name)
            && !is_credential(name, value)
        {
            format!("{name}={value}")
        } else {
            name.clone()
        }
    };
    variables.iter().filter(|it| it.enabled).map(name).collect()
}

fn other_files(session: &Session) -> Vec<String> {
    let names_in = |directory: &str| {
        let entries = free_entries(session.workspace(), directory).into_iter();
        Vec::from_iter(entries.flatten().map(|(name, _)| name))
    };
    let with_its_files = |name: String| {
        // Counted first, since a directory may hold any number of files.
        let entries = std::fs::read_dir(session.workspace().root().join(&name));
        let is_small = entries.is_ok_and(|mut it| it.nth(MAX_FILES).is_none());
        let files = is_small.then(|| names_in(&name));
        files
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| vec![name])
    };
    let top = names_in("").into_iter().filter(|name| name != NOTES);
    top.flat_map(with_its_files).collect()
}

fn notes(session: &Session) -> Option<String> {
    let text = session.workspace().read_text(NOTES).ok()??;
    let text = (session.engine().redactor()).redact_with(text.trim(), Masking::ALL);
    let more = if text.len() > MAX_NOTES_BYTES {
        "\n[Cut: read_file has the rest.]"
    } else {
        ""
    };
    let start = clip(&text, MAX_NOTES_BYTES);
    (!text.is_empty()).then(|| format!("{NOTES}, the user's notes for you:\n{start}{more}"))
}

/// `title: a, b, and 3 more`, unless there are no names.
fn listed(title: &str, names: Vec<String>) -> Option<String> {
    let mut bytes = 0;
    let fits = |name: &&String| {
        bytes += name.len() + 2;
        bytes <= MAX_LINE_BYTES
    };
    let mut shown = Vec::from_iter(names.iter().take_while(fits).cloned());
    let more = names.len() - shown.len();
    shown.extend((more > 0).then(|| format!("and {more} more")));
    (!names.is_empty()).then(|| format!("{title}: {}", shown.join(", ").replace('\n', " ")))
}
