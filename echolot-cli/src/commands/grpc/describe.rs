//! `echolot grpc describe`.

use std::process::ExitCode;

use echolot_core::workspace::GrpcCall;

use super::ServerArgs;
use crate::exchange_view::{safe, warning};
use crate::failure::Failure;
use crate::output::{self, visible};

/// List the services and methods of a server or a .proto file, with the fields of each request
#[derive(clap::Args)]
#[command(alias = "list")]
pub struct Args {
    /// The server, as http://host:port or https://host:port
    #[arg(required_unless_present = "proto")]
    url: Option<String>,
    /// The same as --only
    #[arg(conflicts_with_all = ["only", "json"])]
    names: Option<String>,
    /// Show only these services, methods or types, with the types that they use
    #[arg(long, value_name = "NAMES", conflicts_with = "json")]
    only: Option<String>,
    /// Print the description as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let (server, url) = (&args.server, args.url.unwrap_or_default());
    let options = server.network.clone().options();
    let (engine, request) = server.load(&url, GrpcCall::default(), options)?;
    let redactor = engine.redactor();
    let schema = request.describe_grpc().await;
    let schema = schema.map_err(|error| Failure::failed(safe(redactor, error)))?;
    for line in schema.notes() {
        note!("{}", warning(redactor, line));
    }
    let description = schema.description();
    let source = safe(redactor, server.proto.as_ref().unwrap_or(&url));
    match (args.only.or(args.names), description.services.len()) {
        (Some(names), _) => out!("{}", visible(&schema.describe(&names)?)),
        (None, 0) => return Err(Failure::failed(format!("{source} has no service"))),
        _ if args.json => {
            output::copy(format!("{:#}\n", serde_json::to_value(description)?).as_bytes())?
        }
        (None, count) => {
            let plural = if count == 1 { "" } else { "s" };
            out!(
                "{source}: {count} service{plural}\n{}",
                visible(schema.to_string().trim_end())
            );
        }
    }
    Ok(ExitCode::SUCCESS)
}
