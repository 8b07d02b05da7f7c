//! `echolot item show`.

use echolot_core::body::Body;
use echolot_core::items::auth_of;
use echolot_core::secret::{Masking, Redactor, mask_for};
use echolot_core::template::has_token;
use echolot_core::workspace::{
    Auth, Content, Http, Item, Request, RequestBody, RequestKind, Scripts, Settings, Variable,
    Workspace,
};
use serde_json::Value;

use crate::failure::Failure;
use crate::output::{BOLD, DIM, paint, visible};
use crate::place::find_item;
use crate::response_view::body_lines;

/// Show a request or folder: address, auth, headers, body, checks and captures
#[derive(clap::Args)]
pub struct Args {
    /// Its path, display name or operationId, or a method and path such as 'GET /books/{id}'
    item: String,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

/// Lines under labels. Credentials that are written out are masked.
#[derive(Default)]
struct Sheet {
    redactor: Redactor,
}

impl Sheet {
    fn masked(&self, text: &str) -> String {
        self.redactor
            .redact_with(text, Masking::CREDENTIALS)
            .into_string()
    }

    fn styled(&self, label: &str, lines: impl IntoIterator<Item = impl std::fmt::Display>) {
        for (at, line) in lines.into_iter().enumerate() {
            out!(
                "{} {line}",
                paint(DIM, format!("{:9}", if at == 0 { label } else { "" }))
            );
        }
    }

    fn rows(&self, label: &str, rows: impl IntoIterator<Item = String>) {
        let text = self.masked(&rows.into_iter().collect::<Vec<_>>().join("\n"));
        self.styled(label, visible(&text).lines());
    }

    fn shared(
        &self,
        variables: &[Variable],
        tags: &[String],
        teardown: bool,
        scripts: &Scripts,
        docs: &str,
    ) {
        self.rows("Variables", variables.iter().map(ToString::to_string));
        self.rows("Tags", [tags.join(", ")]);
        self.rows(
            "Teardown",
            teardown.then(|| "runs last, also after a failure".to_owned()),
        );
        let kinds = [("pre-request", &scripts.pre), ("test", &scripts.test)];
        let lengths = kinds
            .into_iter()
            .filter_map(|(kind, code)| Some((kind, code.as_ref()?.lines().count())));
        self.rows(
            "Scripts",
            lengths.map(|(kind, lines)| format!("{kind}, {lines} lines")),
        );
        self.rows("Docs", [docs.trim().to_owned()]);
    }

    fn request(&self, request: &Request) -> Result<(), Failure> {
        let off = |enabled| if enabled { "" } else { " (disabled)" };
        let headers = request.headers.iter().map(|it| {
            let is_template = has_token(&it.value);
            let value = if is_template {
                it.value.clone()
            } else {
                self.redactor
                    .redact_header(&it.name, &it.value)
                    .into_string()
            };
            format!("{}: {value}{}", it.name, off(it.enabled))
        });
        self.rows("Headers", headers);
        let unused = request.disabled_params.iter();
        self.rows(
            "Optional",
            [unused.map(|it| &*it.name).collect::<Vec<_>>().join(", ")],
        );
        match &request.kind {
            RequestKind::Http(Http {
                body: Some(RequestBody::File { path }),
                ..
            }) => self.rows("Body", [format!("the file {path}")]),
            RequestKind::Http(Http {
                body: Some(RequestBody::Multipart(parts)),
                ..
            }) => {
                let parts = parts.iter().map(|it| match &it.file {
                    Some(file) => format!("{}=@{file}{}", it.name, off(it.enabled)),
                    None => format!("{}={}{}", it.name, it.value, off(it.enabled)),
                });
                self.rows("Form", parts);
            }
            RequestKind::Grpc(call) => {
                let source = call.proto.as_deref().unwrap_or("reflection");
                self.rows("Method", [format!("{}, from {source}", call.method())]);
            }
            RequestKind::GraphQl(graphql) => self.rows("Query", [graphql.query.clone()]),
            kind
            @ (RequestKind::WebSocket(_) | RequestKind::SocketIo(_) | RequestKind::Mqtt(_)) => {
                self.rows("Messages", kind.socket_lines());
            }
            _ => {}
        }
        let text = (request.body_text()).filter(|_| request.kind.socket_lines().is_empty());
        let body = Body::from(self.masked(text.unwrap_or_default()));
        self.styled("Body", body_lines(&body, None)?);
        let checks = request.assertions.iter();
        let labelled = checks.map(|it| match &*it.label {
            "" => it.notation() + off(it.enabled),
            label => format!("{}  # {label}{}", it.notation(), off(it.enabled)),
        });
        self.rows("Checks", labelled);
        // `token=$.token` is no credential, so these are not masked.
        let captures = request
            .captures
            .iter()
            .map(|it| it.notation() + off(it.enabled));
        self.styled("Captures", captures.map(|it| visible(&it).into_owned()));
        if request.settings != Settings::default() {
            self.rows("Settings", [keys(serde_json::to_value(&request.settings)?)]);
        }
        self.rows("Operation", request.spec_operation.clone());
        Ok(())
    }
}

fn keys(table: Value) -> String {
    let entries = table.as_object().into_iter().flatten();
    let entries = entries.map(|(key, value)| match value.as_str() {
        Some(text) if key == "type" => text.to_owned(),
        Some(text) => format!("{key}={text}"),
        None => format!("{key}={value}"),
    });
    entries.collect::<Vec<_>>().join("  ")
}

fn masked_auth(auth: &Auth) -> Result<Value, Failure> {
    let mut table = serde_json::to_value(auth)?;
    for (key, value) in table.as_object_mut().into_iter().flatten() {
        let is_written = value
            .as_str()
            .is_some_and(|it| !it.is_empty() && !has_token(it));
        if Auth::is_credential_key(key) && is_written {
            *value = mask_for(key).into();
        }
    }
    Ok(table)
}

pub fn run(workspace: &Workspace, args: Args) -> Result<(), Failure> {
    let item = find_item(workspace, &args.item)?;
    let (content, sheet) = (workspace.content(&item)?, Sheet::default());
    if args.json {
        let json = match &content {
            Content::Request(request) => serde_json::to_string_pretty(request)?,
            Content::Folder(folder) => serde_json::to_string_pretty(folder)?,
        };
        out!(
            "{}",
            visible(
                &sheet
                    .redactor
                    .redact_with(&json, Masking::CREDENTIALS.json(true))
            )
        );
        return Ok(());
    }
    let name = Some(content.name())
        .filter(|it| !it.is_empty())
        .unwrap_or("/");
    out!(
        "{}  {}",
        paint(BOLD, visible(name)),
        paint(DIM, visible(&item.file()))
    );
    if let Content::Request(request) = &content {
        sheet.rows(&visible(&request.label()), [request.url.clone()]);
    }
    sheet.styled("Auth", auth_line(workspace, &item)?);
    match &content {
        Content::Request(it) => {
            sheet.request(it)?;
            sheet.shared(&it.variables, &it.tags, it.teardown, &it.scripts, &it.docs);
        }
        Content::Folder(it) => {
            let children = workspace.children(&item.path)?.into_iter();
            sheet.rows(
                "Items",
                children
                    .map(|it| it.path.slug().to_owned() + if it.is_folder() { "/" } else { "" }),
            );
            sheet.rows("Spec", it.spec.clone());
            sheet.shared(&it.variables, &it.tags, it.teardown, &it.scripts, &it.docs);
        }
    }
    Ok(())
}

fn auth_line(workspace: &Workspace, item: &Item) -> Result<Option<String>, Failure> {
    let origin = match auth_of(workspace, item)? {
        (Auth::Inherit, _) => return Ok(None),
        (auth, Some(path)) if path == item.path => (auth, String::new()),
        (auth, Some(path)) => (auth, format!("  (from the folder {path}/)")),
        (auth, None) => (auth, "  (from the workspace)".to_owned()),
    };
    let keys = keys(masked_auth(&origin.0)?);
    Ok(Some(format!(
        "{}{}",
        visible(&keys),
        paint(DIM, visible(&origin.1))
    )))
}
