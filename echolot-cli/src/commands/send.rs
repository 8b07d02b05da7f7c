//! `echolot send`.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use echolot_core::exchange::Headers;
use echolot_core::send::{Engine, Exchange, NetworkOptions, SendSpec};
use echolot_core::workspace::{
    HttpVersion, Pair, Request, RequestBody, RequestKind, Target, Workspace, WorkspaceError,
};

use crate::engine_args::{EngineArgs, NetworkArgs, existing};
use crate::exchange_view::{
    check_line, finish_history, head, header_lines, log_line, missed_capture, not_stored, safe,
    warning,
};
use crate::failure::Failure;
use crate::output::{self, DIM, paint};
use crate::place::{WorkspaceArgs, failure};
use echolot_core::template::Template;

/// The exit code for a status of 400 or more, as in curl.
const HTTP_ERROR: u8 = 22;

/// Send one request and print the response's body
#[derive(clap::Args)]
pub struct Args {
    /// A URL, or a saved request: its file, path or name
    request: String,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    engine: EngineArgs,
    /// The method, for a URL [default: GET, or POST with a body]
    #[arg(short = 'X', long = "request", value_name = "METHOD")]
    method: Option<String>,
    /// A header, for a URL
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = header)]
    header: Vec<Pair>,
    /// The body, for a URL; several are joined with &
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    data: Vec<String>,
    /// A file to send as the body, for a URL
    #[arg(long, value_name = "FILE", value_parser = existing, conflicts_with = "data")]
    data_file: Option<String>,
    /// Write the body to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the status line and headers before the body
    #[arg(short, long)]
    include: bool,
    /// Report redirects, the status, the time and the size
    #[arg(short, long)]
    verbose: bool,
    /// Report the request and the head of the response, masked
    #[arg(long)]
    wire: bool,
    /// Add no automatic headers
    #[arg(long)]
    raw: bool,
    /// Seconds to listen to an event stream; 0 is to its end
    #[arg(long, value_name = "SECONDS", default_value_t = NetworkOptions::default().listen)]
    listen: f64,
    /// Speak HTTP/1.1 only
    #[arg(long = "http1.1", group = "version")]
    http1: bool,
    /// Speak HTTP/2 only
    #[arg(long, group = "version")]
    http2: bool,
    #[arg(long, group = "version", hide = true)]
    http3: bool,
    #[command(flatten)]
    network: NetworkArgs,
}

pub fn header(line: &str) -> Result<Pair, &'static str> {
    let (name, value) = line.split_once(':').ok_or("write it as 'Name: value'")?;
    Ok(Pair::new(name.trim(), value.trim()))
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let (workspace, spec) = args.target()?;
    let mut options = args.network.clone().options();
    (options.raw, options.listen) = (args.raw, args.listen);
    let versions = [
        (args.http1, HttpVersion::Http1),
        (args.http2, HttpVersion::Http2),
        (args.http3, HttpVersion::Http3),
    ];
    options.http_version = versions
        .into_iter()
        .find_map(|(chosen, version)| chosen.then_some(version));
    let engine = args.engine.builder(workspace)?.network(options).build()?;
    let redactor = engine.redactor();
    let outcome = engine.send(spec).await;
    for line in outcome
        .as_ref()
        .map_or_else(|error| error.logs(), |it| &it.logs)
    {
        note!("{}", log_line(redactor, line));
    }
    let exchange = outcome.map_err(|error| Failure::failed(safe(redactor, error)))?;

    args.report(&engine, &exchange)?;
    let response = &exchange.response;
    if args.include {
        output::copy(format!("{}\n", head(response, &response.headers, "")).as_bytes())?;
    }
    match &args.output {
        Some(path) => {
            let written = File::create(path).and_then(|mut file| {
                io::copy(&mut output::buffered(response.body.reader()), &mut file)
            });
            written.map_err(|error| WorkspaceError::io(path, error))?;
        }
        None => output::body(&response.body)?,
    }
    exchange
        .checks
        .iter()
        .for_each(|check| note!("{}", check_line(redactor, check)));
    if let Some(error) = exchange.unchecked_error().filter(|_| response.status < 400) {
        note!("{}", warning(redactor, error));
    }
    exchange
        .captures
        .iter()
        .filter_map(|it| missed_capture(redactor, it))
        .for_each(|line| note!("{line}"));
    for captured in exchange
        .captures
        .iter()
        .flat_map(|capture| &capture.outcome)
    {
        if let Err(error) = engine.store(captured).await {
            note!(
                "{}",
                warning(redactor, not_stored(redactor, captured, error))
            );
        }
    }
    engine.close_mcp().await;
    finish_history(&engine);
    if let Err(problem) = super::explain::comment(&args.engine, &engine, &exchange).await {
        note!(
            "{}",
            warning(redactor, format_args!("no comment: {problem}"))
        );
    }
    Ok(exit_code(&exchange))
}

/// A failed check is 1, and so are GraphQL errors where there is no check. An error status is 22,
/// unless a check of the status or a script's test vouches for it.
fn exit_code(exchange: &Exchange) -> ExitCode {
    let enabled = || {
        exchange
            .request
            .assertions
            .iter()
            .filter(|check| check.enabled)
    };
    let expected = exchange.checks.len() > enabled().count()
        || enabled().any(|check| matches!(check.target, Target::Status | Target::McpError));
    match exchange.failed_checks().next() {
        Some(_) => ExitCode::FAILURE,
        None if exchange.response.status >= 400 && !expected => HTTP_ERROR.into(),
        None if exchange.is_unchecked_error() => ExitCode::FAILURE,
        None => ExitCode::SUCCESS,
    }
}

impl Args {
    /// The workspace and the request that the first argument means.
    fn target(&self) -> Result<(Workspace, SendSpec), Failure> {
        let (text, given) = (&self.request, self.workspace.workspace.as_deref());
        let is_url = text.contains("://") || Template::new(text).starts_with_token();
        let file = (!is_url && text.ends_with(".toml"))
            .then(|| Path::new(text).canonicalize().ok())
            .flatten();
        let workspace = match Workspace::find(given.or(file.as_deref()).unwrap_or(Path::new("."))) {
            Err(WorkspaceError::NoWorkspace(_))
                if given.is_none() && (is_url || looks_like_host(text)) =>
            {
                Workspace::none()
            }
            found => found.map_err(failure)?,
        };
        let name = file.map_or_else(|| text.clone(), |file| file.to_string_lossy().into_owned());
        let saved = (!is_url && !workspace.is_none()).then(|| workspace.locate_request(&name));
        let spec = match saved {
            Some(Err(WorkspaceError::NotFound { .. })) if looks_like_host(text) => {
                SendSpec::unsaved(self.unsaved()?)
            }
            Some(_)
                if self.method.is_some()
                    || self.data_file.is_some()
                    || !self.header.is_empty()
                    || !self.data.is_empty() =>
            {
                return Err(Failure::usage(
                    "-X, -H, -d and --data-file go with a URL; a saved request is sent as it is",
                ));
            }
            Some(path) => {
                let path = path.map_err(failure)?;
                workspace.check_file_names([&path])?;
                SendSpec::saved(path)
            }
            None => SendSpec::unsaved(self.unsaved()?),
        };
        Ok((workspace, spec))
    }

    fn unsaved(&self) -> Result<Request, Failure> {
        let text = (!self.data.is_empty()).then(|| self.data.join("&"));
        let mut request = Request::adhoc(
            self.method.as_deref(),
            &self.request,
            self.header.clone(),
            text,
        );
        if let (Some(path), RequestKind::Http(http)) = (&self.data_file, &mut request.kind) {
            http.method = self.method.clone().unwrap_or_else(|| "POST".to_owned());
            http.body = Some(RequestBody::File {
                path: std::path::absolute(path)?.to_string_lossy().into_owned(),
            });
        }
        Ok(request)
    }

    fn report(&self, engine: &Engine, exchange: &Exchange) -> Result<(), Failure> {
        if !self.wire && !self.verbose {
            return Ok(());
        }
        let Exchange {
            sent,
            redirects,
            response,
            ..
        } = &exchange.masked(engine.redactor())?;
        let mut text = format!("> {} {}\n", sent.method, sent.url);
        if self.wire {
            text += &header_lines(&sent.headers, "> ");
            text.extend(
                sent.body
                    .slice(0, 64 << 10)?
                    .text
                    .lines()
                    .map(|line| format!("| {line}\n")),
            );
        }
        text.extend(
            redirects
                .iter()
                .map(|hop| format!("< {} to {}\n", hop.status, hop.to)),
        );
        let shown = if self.wire {
            response.headers.clone()
        } else {
            Headers::new()
        };
        text += &head(response, &shown, "< ");
        text += &format!(
            "{:.1} ms, {} bytes",
            response.time.as_secs_f64() * 1e3,
            response.size
        );
        note!("{}", paint(DIM, output::visible(&text)));
        Ok(())
    }
}

/// Whether `text` starts with something like `example.com` or `localhost:8080`.
fn looks_like_host(text: &str) -> bool {
    let start = text.split(['/', '?']).next().unwrap_or_default();
    let dotted = start.contains(['.', ':']) && !start.starts_with('.') && !start.contains(' ');
    (dotted || start == "localhost") && !text.ends_with(".toml")
}
