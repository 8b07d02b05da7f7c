//! The flags that change a request, which `send` and `item set` share.

use std::io::{Read, Write};
use std::path::Path;

use echolot_core::body::Body;
use echolot_core::items::{BodyEdit, ItemEdit, auth_of, parse_part};
use echolot_core::workspace::{
    Assertion, Capture, Item, ItemPath, Pair, Part, Workspace, WorkspaceError,
};
use tempfile::NamedTempFile;

use crate::failure::Failure;
use crate::place::failure;
use crate::prompt;
use crate::socket_args::SocketArgs;

/// Method, headers, body, auth, checks and captures.
#[derive(clap::Args)]
pub struct EditArgs {
    /// The method [default for a URL: GET, or POST with a body]
    #[arg(
        short = 'X',
        long = "request",
        alias = "method",
        value_name = "METHOD",
        help_heading = "Request"
    )]
    pub method: Option<String>,
    /// A header, in place of a saved one of that name
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = header, help_heading = "Request")]
    header: Vec<Pair>,
    /// Leave out a saved header
    #[arg(long, value_name = "NAME", help_heading = "Request")]
    remove_header: Vec<String>,
    /// The body: text, @FILE, or @- for standard input; several are joined with &, or are a message each
    #[arg(
        short,
        long,
        visible_alias = "body",
        value_name = "TEXT",
        allow_hyphen_values = true,
        group = "content",
        help_heading = "Request"
    )]
    data: Vec<String>,
    /// The body, even if it starts with @
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        group = "content",
        help_heading = "Request"
    )]
    data_raw: Option<String>,
    /// A file to send byte for byte, with no variables filled in; - is standard input
    #[arg(long, value_name = "FILE", group = "content", help_heading = "Request")]
    data_file: Option<String>,
    /// A part of a multipart form: NAME=TEXT or NAME=@FILE
    #[arg(short = 'F', long, value_name = "PART", value_parser = parse_part, group = "content", help_heading = "Request")]
    form: Vec<Part>,
    /// Basic auth; without :PASSWORD, that is asked for
    #[arg(
        short,
        long,
        value_name = "NAME:PASSWORD",
        group = "login",
        help_heading = "Auth"
    )]
    user: Option<String>,
    /// A bearer token
    #[arg(long, value_name = "TOKEN", group = "login", help_heading = "Auth")]
    bearer: Option<String>,
    /// The auth of this saved request or folder
    #[arg(long, value_name = "ITEM", group = "login", help_heading = "Auth")]
    auth_from: Option<String>,
    /// A type of auth, such as none, inherit or api-key, or KEY=VALUE of its table; may be repeated. For Socket.IO, a JSON object to join with
    #[arg(long, value_name = "TYPE|KEY=VALUE", help_heading = "Auth")]
    auth: Vec<String>,
    /// The request that is sent when the token is missing, and after a 401; '' for none
    #[arg(long, value_name = "REQUEST", help_heading = "Auth")]
    sign_in: Option<String>,
    /// A check, such as 'status equals 200', '$.items.length > 0' or 'header ETag exists'
    #[arg(long, value_name = "CHECK", help_heading = "Checks")]
    check: Vec<Assertion>,
    /// Leave out the saved checks that start like this, such as 'status' or '$.id'
    #[arg(long, value_name = "CHECK", help_heading = "Checks")]
    remove_check: Vec<String>,
    /// Keep a value in a variable, such as 'id=$.id' or 'next=header Location'
    #[arg(long, value_name = "NAME=SOURCE", help_heading = "Checks")]
    capture: Vec<Capture>,
    /// Leave out the saved capture of this variable
    #[arg(long, value_name = "NAME", help_heading = "Checks")]
    remove_capture: Vec<String>,
    /// Send it up to this many times more, until it passes
    #[arg(long, value_name = "N", help_heading = "Checks")]
    retries: Option<u32>,
    /// Seconds between those attempts [default: 1]
    #[arg(long, value_name = "SECONDS", value_parser = interval, help_heading = "Checks")]
    retry_interval: Option<f64>,
    /// A tag for `run --tag`; may be repeated
    #[arg(
        long,
        value_name = "TAG",
        value_delimiter = ',',
        help_heading = "In a run"
    )]
    tag: Vec<String>,
    /// Send it last, also after a failure or Ctrl-C
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = "In a run")]
    teardown: Option<bool>,
    #[command(flatten)]
    socket: SocketArgs,
}

/// What the flags ask for.
pub struct Edits {
    pub edit: ItemEdit,
    /// The item of `--auth-from`.
    pub auth_from: Option<Item>,
    /// The files that were named, which the workspace may read for this command.
    pub files: Vec<String>,
    /// Standard input, where it is sent as a file.
    pub spooled: Option<NamedTempFile>,
}

pub fn header(line: &str) -> Result<Pair, &'static str> {
    let (name, value) = line.split_once(':').ok_or("write it as 'Name: value'")?;
    Ok(Pair::new(name.trim(), value.trim()))
}

/// Parses `NAME=VALUE`.
pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let pair = text
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty());
    let (name, value) = pair.ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

/// Whether a value of `--auth` is the JSON object of Socket.IO.
fn is_payload(word: &str) -> bool {
    word.trim_start().starts_with('{')
}

fn interval(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|it| (0.0..=1e9).contains(it));
    seconds.ok_or("expected a number of seconds, such as 0.5")
}

impl EditArgs {
    /// Reads what the flags name. `fields` are words such as `name=text`.
    pub fn read(&self, workspace: &Workspace, fields: &[String]) -> Result<Edits, Failure> {
        let mut edit = ItemEdit::default();
        edit.method.clone_from(&self.method);
        edit.headers.clone_from(&self.header);
        edit.remove_headers.clone_from(&self.remove_header);
        edit.checks.clone_from(&self.check);
        edit.remove_checks.clone_from(&self.remove_check);
        edit.captures.clone_from(&self.capture);
        edit.remove_captures.clone_from(&self.remove_capture);
        edit.tags.clone_from(&self.tag);
        (edit.retries, edit.retry_interval) = (self.retries, self.retry_interval);
        edit.teardown = self.teardown;
        self.socket.add_to(&mut edit);
        edit.socket.auth = self.auth.iter().rfind(|it| is_payload(it)).cloned();
        for field in fields {
            edit.add_field(field).map_err(Failure::usage)?;
        }
        edit.auth_keys = self.auth_keys(workspace)?;
        let auth_from = self.auth_from.as_deref().map(|name| workspace.locate(name));
        let auth_from = auth_from.transpose().map_err(failure)?;
        if let Some(item) = &auth_from {
            edit.auth = Some(auth_of(workspace, item)?.0);
        }
        let mut edits = Edits {
            edit,
            auth_from,
            files: Vec::new(),
            spooled: None,
        };
        edits.edit.body = self.body(workspace, &mut edits)?;
        Ok(edits)
    }

    fn auth_keys(&self, workspace: &Workspace) -> Result<Vec<(String, String)>, Failure> {
        let mut keys = Vec::new();
        let mut add = |key: &str, value: &str| keys.push((key.to_owned(), value.to_owned()));
        if let Some(login) = &self.user {
            let (name, password) = match login.split_once(':') {
                Some((name, password)) => (name, password.to_owned()),
                None if prompt::is_interactive() => (&**login, prompt::hidden("Password")?),
                None => {
                    return Err(Failure::usage(
                        "write --user as NAME:PASSWORD, or as NAME: for no password",
                    ));
                }
            };
            add("type", "basic");
            add("username", name);
            add("password", &password);
        }
        if let Some(token) = &self.bearer {
            add("type", "bearer");
            add("token", token);
        }
        for word in self.auth.iter().filter(|it| !is_payload(it)) {
            let (key, value) = word.split_once('=').unwrap_or(("type", word));
            add(key, value);
        }
        match self.sign_in.as_deref() {
            Some("") => add("sign-in", ""),
            Some(name) => add(
                "sign-in",
                workspace.locate_request(name).map_err(failure)?.as_str(),
            ),
            None => {}
        }
        Ok(keys)
    }

    fn body(&self, workspace: &Workspace, edits: &mut Edits) -> Result<Option<BodyEdit>, Failure> {
        if let Some(name) = &self.data_file {
            let input = (name == "-").then(|| read_input(name)).transpose()?;
            return edits.file_body(workspace, name, input).map(Some);
        }
        if !self.form.is_empty() {
            let mut parts = self.form.clone();
            for file in parts.iter_mut().flat_map(|part| &mut part.file) {
                *file = edits.name_file(workspace, file)?;
            }
            return Ok(Some(BodyEdit::Parts(parts)));
        }
        let mut texts = Vec::from_iter(self.data_raw.clone());
        for word in &self.data {
            let Some(name) = word.strip_prefix('@') else {
                texts.push(word.clone());
                continue;
            };
            let input = read_input(name)?;
            let text = input.in_memory().and_then(|it| str::from_utf8(it).ok());
            match text.filter(|text| !text.contains('\0')) {
                Some(text) => texts.push(without_line_end_of_form(text).to_owned()),
                None if self.data.len() == 1 => {
                    return edits.file_body(workspace, name, Some(input)).map(Some);
                }
                None => {
                    return Err(Failure::usage(format!(
                        "{name} is binary or over 1 MB, so it cannot be joined with another --data"
                    )));
                }
            }
        }
        if texts.len() > 1 {
            edits.edit.socket.messages.clone_from(&texts);
        }
        Ok((!texts.is_empty()).then(|| BodyEdit::Text(texts.join("&"))))
    }
}

impl Edits {
    /// The folder whose variables the auth of `--auth-from` uses.
    pub fn folder_of_auth(&self) -> Option<ItemPath> {
        let item = self.auth_from.as_ref()?;
        Some(if item.is_folder() {
            item.path.clone()
        } else {
            item.path.parent().unwrap_or_default()
        })
    }

    /// The file as a request names it: relative to the workspace if it lies inside.
    fn name_file(&mut self, workspace: &Workspace, name: &str) -> Result<String, Failure> {
        let real = Path::new(name).canonicalize();
        let real = real.map_err(|error| Failure::usage(WorkspaceError::io(name, error)))?;
        let absolute = real.to_string_lossy().into_owned();
        self.files.push(absolute.clone());
        let inside = workspace
            .relative(&real)
            .ok()
            .filter(|_| !workspace.is_none());
        Ok(inside.unwrap_or(absolute))
    }

    /// `input` is the content of `name`, if that has been read. A pipe cannot be read again.
    fn file_body(
        &mut self,
        workspace: &Workspace,
        name: &str,
        input: Option<Body>,
    ) -> Result<BodyEdit, Failure> {
        let Some(input) = input.filter(|_| !Path::new(name).is_file()) else {
            return self.name_file(workspace, name).map(BodyEdit::File);
        };
        let mut file = NamedTempFile::new()?;
        std::io::copy(&mut input.reader(), &mut file).and_then(|_| file.flush())?;
        let named = self.name_file(workspace, &file.path().to_string_lossy());
        self.spooled = Some(file);
        named.map(BodyEdit::File)
    }

    /// Fails if the edit cannot outlast this command.
    pub fn check_lasting(&self) -> Result<(), Failure> {
        match self.spooled {
            Some(_) => Err(Failure::usage(
                "this body from standard input cannot be saved; put it in a file, and name that",
            )),
            None => Ok(()),
        }
    }
}

fn read_input(name: &str) -> Result<Body, Failure> {
    let reader: std::io::Result<Box<dyn Read>> = if name == "-" {
        Ok(Box::new(std::io::stdin()))
    } else {
        std::fs::File::open(name).map(|file| Box::new(file) as _)
    };
    reader.and_then(Body::from_reader).map_err(|error| {
        let problem = WorkspaceError::io(name, error);
        Failure::usage(format!(
            "{problem}; for a body that starts with @, use --data-raw"
        ))
    })
}

/// Editors and `echo` end a file with a line break, which is no part of a form's last value.
fn without_line_end_of_form(text: &str) -> &str {
    use echolot_core::workspace::Syntax;
    let line = text.trim_end_matches(['\r', '\n']);
    if Syntax::infer(None, line) == Syntax::Form {
        line
    } else {
        text
    }
}
