//! `echolot grpc call`.

use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;

use echolot_core::exchange::{EndCause, GrpcStatus, Response, Status};
use echolot_core::secret::{Masking, Redactor};
use echolot_core::send::SendError;
use echolot_core::workspace::{Compression, GrpcCall, decode_text, read_text};
use serde_json::Value;

use super::ServerArgs;
use crate::commands::send::live::Watch;
use crate::exchange_view::{finish_history, log_line, safe, warning};
use crate::failure::Failure;
use crate::output::{BAD, DIM, GOOD, paint, visible};
use crate::response_view;

/// Call a method, and print its answer as JSON
#[derive(clap::Args)]
pub struct Args {
    /// The server, as http://host:port or https://host:port
    url: String,
    /// The method, as package.Service/Method
    #[arg(value_parser = method)]
    method: GrpcCall,
    /// The message as JSON, or an array of them for a stream; @FILE reads a file, - standard input
    #[arg(
        short,
        long,
        value_name = "JSON",
        default_value = "{}",
        allow_hyphen_values = true
    )]
    data: String,
    /// Milliseconds after which both sides give the call up
    #[arg(long, value_name = "MS")]
    deadline: Option<u64>,
    /// Pack the messages that are sent
    #[arg(long, value_name = "ALGORITHM", value_parser = ["gzip", "deflate"])]
    compress: Option<String>,
    /// Print a stream's messages as they arrive, one a line [default on a terminal]
    #[arg(long)]
    stream: bool,
    /// Stop listening to a stream after this many seconds, as a success; 0 is to its end
    #[arg(long, value_name = "SECONDS")]
    listen: Option<f64>,
    /// Report the metadata that the server sends
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    server: ServerArgs,
}

fn method(text: &str) -> Result<GrpcCall, &'static str> {
    let call = GrpcCall::new(text, "");
    let is_whole = !call.service.is_empty() && !call.rpc.is_empty();
    is_whole
        .then_some(call)
        .ok_or("write it as package.Service/Method")
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let mut call = args.method;
    call.message = message(args.data)?;
    call.deadline_ms = args.deadline;
    let mut known = Compression::ALL.iter().copied();
    call.compression =
        (known.find(|it| Some(it.as_str()) == args.compress.as_deref())).unwrap_or_default();
    let mut options = args.server.network.clone().options();
    options.listen = args.listen.unwrap_or(options.timeout);
    let (engine, request) = args.server.load(&args.url, call, options)?;
    let redactor = engine.redactor();

    let is_live = args.stream || io::stdout().is_terminal();
    let (outcome, interruption) = if is_live {
        let watch = Watch {
            input: None,
            include: false,
            jsonpath: None,
            output: None,
            redactor,
        };
        let watched = watch.run(&request).await;
        (watched.outcome, watched.signal)
    } else {
        (request.send().await, None)
    };
    finish_history(&engine);
    let has_one_answer = match &outcome {
        Ok(it) => it.response.ending.is_none() && it.response.status.is_success(),
        Err(error) => matches!(error, SendError::TimedOut { .. }),
    };
    if has_one_answer && args.listen.is_some() {
        let text = "--listen is for a method that streams its answers; --timeout limits this one";
        note!("{}", warning(redactor, text));
    }
    let exchange = outcome.map_err(|error| Failure::failed(safe(redactor, error)))?;
    let response = &exchange.response;
    let is_ok = response.status.is_success();
    if response.ending.as_ref().map_or(is_ok, |_| !is_live) {
        response_view::print_body(&response.body, Some("application/json"))?;
    }
    for line in &exchange.logs {
        note!("{}", log_line(redactor, line));
    }
    let cause = response.ending.as_ref().map(|it| &it.cause);
    let problem = match cause {
        Some(EndCause::TimeUp(limit)) if args.listen.is_none() => Some(format!(
            "the stream was still open after {} s; raise --timeout, or stop as a success with --listen",
            limit.as_secs_f64()
        )),
        _ => exchange.unchecked_error().filter(|_| is_ok),
    };
    match &problem {
        Some(problem) => note!("{} {}", paint(BAD, "error:"), safe(redactor, problem)),
        None => report(response, args.verbose, redactor)?,
    }
    let has_failed = !is_ok || problem.is_some();
    Ok(interruption.unwrap_or(has_failed.into()).into())
}

fn message(data: String) -> Result<String, Failure> {
    match data.strip_prefix('@').or((data == "-").then_some("-")) {
        None => Ok(data),
        Some("-" | "") => {
            if io::stdin().is_terminal() {
                let hint = "Type the messages as JSON. The call is made after Ctrl-D.";
                note!("{}", paint(DIM, hint));
            }
            let mut bytes = Vec::new();
            io::stdin().read_to_end(&mut bytes)?;
            Ok(decode_text("standard input", &bytes)?)
        }
        Some(file) => read_text(file).map_err(Failure::usage),
    }
}

/// The status with its message and details, the number of messages and the time.
fn report(response: &Response, verbose: bool, redactor: &Redactor) -> Result<(), Failure> {
    let status = match response.status {
        Status::Grpc(status) => status,
        _ => GrpcStatus::Unknown,
    };
    let is_ok = status == GrpcStatus::Ok;
    let headers = response.headers.masked(redactor, Masking::CREDENTIALS);
    for (name, value) in headers.iter().filter(|_| verbose) {
        note!("{}", paint(DIM, visible(&format!("< {name}: {value}"))));
    }
    let count = response
        .ending
        .as_ref()
        .map_or(is_ok.into(), |it| it.received);
    let plural = if count == 1 { "" } else { "s" };
    let facts = format!("{count} message{plural}, {} ms", response.time.as_millis());
    if is_ok {
        note!("{}  {}", paint(GOOD, status.name()), paint(DIM, facts));
        return Ok(());
    }
    let name = format!("{} ({})", status.name(), status.number());
    let message = response
        .headers
        .get("grpc-message")
        .map(|it| format!(": {}", safe(redactor, it)));
    note!(
        "{}{}  {}",
        paint(BAD, name),
        message.unwrap_or_default(),
        paint(DIM, facts)
    );
    let masked = response.masked(redactor)?;
    let details = match masked.headers.get(GrpcStatus::DETAILS_HEADER) {
        Some(details) => serde_json::from_str(details).unwrap_or(Value::from(vec![details])),
        None if masked.ending.is_some() => Value::Null,
        None => serde_json::from_str::<Value>(&masked.body.text()?)?["details"].take(),
    };
    for detail in details.as_array().into_iter().flatten() {
        note!("  {}", visible(&detail.to_string()));
    }
    Ok(())
}
