//! `echolot send`.

mod in_session;
mod input;
pub mod live;
mod prepared;
mod review;
mod target;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use echolot_core::body::{Body, JsonPath, Pretty};
use echolot_core::exchange::{GrpcStatus, Headers, Response, Status};
use echolot_core::history::Filter;
use echolot_core::secret::{Redactor, mask_for};
use echolot_core::send::{CaptureResult, Engine, Exchange};
use echolot_core::workspace::{HttpVersion, Protocol, WorkspaceError};

pub use in_session::SessionRequestArgs;
pub use prepared::{Purpose, RequestArgs};

use self::input::LineFormat;
use self::live::{Watch, Watched};
use crate::chat::view::Line;
use crate::engine_args::NetworkArgs;
use crate::exchange_view::{
    check_line, finish_history, head, header_lines, log_line, missed_capture, not_stored, safe,
    warning,
};
use crate::failure::Failure;
use crate::output::{self, DIM, paint};
use crate::response_view::{self, jsonpath, status_line};

/// The exit code for a status of 400 or more, as in curl.
const HTTP_ERROR: u8 = 22;
/// How much of an error response is shown where `--jsonpath` finds nothing in it.
const MAX_QUOTED_BYTES: usize = 1000;

/// Send one request and print the response's body
#[derive(clap::Args)]
pub struct Args {
    /// Keep the request under this name, such as 'Orders/Create order', if it passes
    #[arg(long, value_name = "NAME")]
    save: Option<String>,
    /// Print only the values at this JSONPath, a line each and strings bare
    #[arg(short, long, value_name = "PATH", value_parser = jsonpath)]
    jsonpath: Option<JsonPath>,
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
    /// Seconds to listen to a stream, or to a socket after the input ends; 0 is to its end [default: 10]
    #[arg(long, value_name = "SECONDS")]
    listen: Option<f64>,
    /// Speak HTTP/1.1 only
    #[arg(long = "http1.1", group = "version")]
    http1: bool,
    /// Speak HTTP/2 only
    #[arg(long, group = "version")]
    http2: bool,
    #[arg(long, group = "version", hide = true)]
    http3: bool,
    #[command(flatten)]
    request: RequestArgs,
    #[command(flatten)]
    network: NetworkArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let mut options = args.network.clone().options();
    (options.raw, options.listen) = (args.raw, args.listen.unwrap_or(options.listen));
    options.listen_to_any_body = args.listen.is_some();
    let versions = [
        (args.http1, HttpVersion::Http1),
        (args.http2, HttpVersion::Http2),
        (args.http3, HttpVersion::Http3),
    ];
    options.http_version = versions
        .into_iter()
        .find_map(|(chosen, version)| chosen.then_some(version));
    let prepared = args.request.prepare(
        args.save.as_deref().map_or(Purpose::Send, Purpose::Save),
        options,
    )?;
    let engine = &prepared.engine;
    let redactor = engine.redactor();
    let request = engine.load(prepared.spec.clone());
    let request = request.map_err(|error| Failure::failed(safe(redactor, error)))?;
    review::warn_of_samples(&prepared, &request);
    let input = match request.protocol() {
        Protocol::WebSocket => Some(LineFormat::Text),
        Protocol::SocketIo => Some(LineFormat::Event),
        Protocol::Mqtt => Some(LineFormat::Publish),
        _ => None,
    };
    let watch = Watch {
        input: input.filter(|_| prepared.is_typed),
        include: args.include,
        jsonpath: args.jsonpath.as_ref(),
        output: args.output.as_deref(),
        redactor,
    };
    let Watched {
        outcome,
        attempts,
        has_printed_head,
        has_printed_body,
        failure,
        signal,
    } = watch.run(&request).await;
    for line in outcome
        .as_ref()
        .map_or_else(|error| error.logs(), |it| &it.logs)
    {
        note!("{}", log_line(redactor, line));
    }
    let exchange = outcome.map_err(|error| Failure::failed(safe(redactor, error)))?;

    args.report(engine, &exchange)?;
    let response = &exchange.response;
    if args.include && !has_printed_head {
        response_view::print_head(response)?;
    }
    let printed = match failure {
        Some(failure) => Err(failure),
        None if has_printed_body || is_empty_log(response) => Ok(()),
        None => args.print(&exchange, redactor),
    };
    exchange
        .checks
        .iter()
        .for_each(|check| note!("{}", check_line(redactor, check)));
    if let Some(error) = exchange
        .unchecked_error()
        .filter(|_| !response.status.is_error() || is_empty_log(response))
    {
        note!("{}", warning(redactor, error));
    }
    if let (Status::Grpc(status), Some(_)) = (response.status, &response.ending)
        && status != GrpcStatus::Ok
    {
        let message = response.headers.get("grpc-message").unwrap_or_default();
        let text = format_args!("the stream ended with {}: {message}", status.name());
        note!("{}", warning(redactor, text));
    }
    if let Some(details) = response.headers.get(GrpcStatus::DETAILS_HEADER) {
        let details = format_args!("the details of the error: {details}");
        note!("{}", warning(redactor, details));
    }
    exchange
        .captures
        .iter()
        .filter_map(|it| missed_capture(redactor, it))
        .for_each(|line| note!("{line}"));
    if let Some(advice) = review::dotted_field_advice(&prepared)
        .filter(|_| matches!(response.status.code(), 400 | 422))
    {
        note!("{}", warning(redactor, advice));
    }
    let asked = &prepared.edits.edit.captures;
    let missed = |it: &CaptureResult| {
        it.outcome.is_err() && asked.iter().any(|asked| asked.variable == it.variable)
    };
    let mut code = exit_code(&exchange);
    if code == ExitCode::SUCCESS && exchange.captures.iter().any(missed) {
        code = ExitCode::FAILURE;
    }
    let saved = match &args.save {
        Some(_) if code != ExitCode::SUCCESS || printed.is_err() => {
            let advice = if response.status.is_error() {
                format!(
                    "; to expect this, add --check 'status equals {}'",
                    response.status.code()
                )
            } else if exchange
                .failed_checks()
                .any(|it| it.description == "response matches the spec")
            {
                "; if the spec is at fault, add --remove-check openapi".to_owned()
            } else {
                String::new()
            };
            note!(
                "{}",
                warning(
                    redactor,
                    format_args!("it was not saved, as it did not pass{advice}")
                )
            );
            Ok(())
        }
        _ => prepared.save(),
    };
    store_captures(engine, &exchange).await;
    engine.close_mcp().await;
    finish_history(engine);
    if has_summary() {
        note!("{}", summary(engine, &exchange, attempts));
    }
    if let Err(problem) = super::explain::comment(&args.request.engine, engine, &exchange).await {
        note!(
            "{}",
            warning(redactor, format_args!("no comment: {problem}"))
        );
    }
    saved?;
    match printed {
        // The status says more than that an error's body lacks the path.
        Err(failure) if code != ExitCode::SUCCESS => drop(failure.report()),
        printed => printed?,
    }
    Ok(signal.map_or(code, ExitCode::from))
}

/// Whether a server that does not speak HTTP has refused the connection.
fn is_empty_log(response: &Response) -> bool {
    response.ending.is_some() && !response.has_messages() && !response.version.starts_with("HTTP")
}

/// Stores what the request captured, and what a sign-in did. Where that is not possible, the next
/// command signs in anew.
async fn store_captures(engine: &Engine, exchange: &Exchange) {
    let redactor = engine.redactor();
    let own: Vec<_> = exchange
        .captures
        .iter()
        .flat_map(|it| &it.outcome)
        .collect();
    for captured in &own {
        match engine.store(captured).await {
            Err(error) => note!(
                "{}",
                warning(redactor, not_stored(redactor, captured, error))
            ),
            Ok(()) if io::stderr().is_terminal() => {
                let value = if captured.secret {
                    mask_for(&captured.variable)
                } else {
                    safe(redactor, &captured.value)
                };
                let value = Line::of(
                    DIM,
                    format!("{} = {value}", output::visible(&captured.variable)).replace('\n', " "),
                );
                note!("{}", value.clip(100));
            }
            Ok(()) => {}
        }
    }
    for captured in engine
        .sign_in_captures()
        .iter()
        .filter(|it| it.secret && !own.contains(it))
    {
        // Some servers make a lasting token at each sign-in, and those would pile up unseen.
        if engine.store(captured).await.is_err() && io::stderr().is_terminal() {
            let name = &captured.variable;
            let text = format!("signed in; `{name}` cannot be kept, so each command signs in anew");
            note!("{}", warning(redactor, text));
        }
    }
}

fn has_summary() -> bool {
    io::stdout().is_terminal() && io::stderr().is_terminal()
}

/// The status, the time, the size, the environment and the send's id in the history.
fn summary(engine: &Engine, exchange: &Exchange, attempts: usize) -> Line {
    let response = &exchange.response;
    let mut facts = format!("  {} ms  ", response.time.as_millis());
    facts += &match response
        .ending
        .as_ref()
        .filter(|_| !response.version.starts_with("HTTP"))
    {
        Some(it) => {
            let ending = safe(engine.redactor(), it);
            format!("{} sent, {} received; {ending}", it.sent, it.received)
        }
        None => format!("{} bytes", response.size),
    };
    if attempts > 1 {
        facts += &format!("  {attempts} attempts");
    }
    if let Ok(Some(environment)) = engine.environment() {
        facts += &format!("  in {}", output::visible(&environment.slug));
        if environment.protected {
            facts += " (protected)";
        }
    }
    let mut newest = Filter::default();
    newest.limit = 1;
    let newest = engine
        .history()
        .and_then(|it| it.list(&newest, None).ok()?.pop());
    // Another process may have sent something since.
    if let Some(entry) = newest.filter(|it| u128::from(it.micros) == response.time.as_micros()) {
        facts += &format!("  h{}", entry.id);
    }
    status_line(response).and(DIM, facts)
}

/// A failed check is 1, and so are GraphQL errors where there is no check. An error status is 22,
/// unless a check of the status or a script's test vouches for it.
fn exit_code(exchange: &Exchange) -> ExitCode {
    let expected = exchange.has_status_check();
    match exchange.failed_checks().next() {
        Some(_) => ExitCode::FAILURE,
        None if exchange.response.status.is_error() && !expected => HTTP_ERROR.into(),
        None if exchange.is_unchecked_error() => ExitCode::FAILURE,
        None => ExitCode::SUCCESS,
    }
}

impl Args {
    fn print(&self, exchange: &Exchange, redactor: &Redactor) -> Result<(), Failure> {
        let response = &exchange.response;
        let selected = self
            .jsonpath
            .as_ref()
            .map(|path| response_view::selected(&response.body, path));
        let selected = selected.transpose().inspect_err(|_| {
            // The answer usually says why it lacks the value.
            if response.status.is_error()
                && let Ok(masked) = response.masked(redactor)
                && let body = match masked.body.pretty(masked.headers.get("content-type")) {
                    Ok(Pretty::Json(text)) if has_summary() => Body::from(text.to_string()),
                    _ => masked.body.clone(),
                }
                && let Ok(start) = body.slice(0, MAX_QUOTED_BYTES)
            {
                note!("{}", paint(DIM, output::visible(start.text.trim_end())));
            }
        })?;
        let Some(path) = &self.output else {
            return Ok(match selected {
                Some(values) => response_view::print_selected(&values),
                None => {
                    response_view::print_body(&response.body, response.headers.get("content-type"))
                }
            }?);
        };
        let body = selected.map_or(response.body.clone(), |it| {
            Body::from(response_view::lines_of(&it))
        });
        let written = File::create(path)
            .and_then(|mut file| io::copy(&mut output::buffered(body.reader()), &mut file));
        Ok(written
            .map(drop)
            .map_err(|error| WorkspaceError::io(path, error))?)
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
        // A broker's answers are all that its headers hold.
        let shown = if self.wire || response.version == "MQTT" {
            response.headers.clone()
        } else {
            Headers::new()
        };
        text += &head(response, &shown, "< ");
        if !has_summary() {
            let time = response.time.as_secs_f64() * 1e3;
            text += &format!("{time:.1} ms, {} bytes", response.size);
            text.extend(response.ending.iter().map(|ending| format!("; {ending}")));
        }
        note!("{}", paint(DIM, output::visible(text.trim_end())));
        Ok(())
    }
}
