//! `echolot grpc`.

mod call;
mod describe;

use std::path::Path;
use std::process::ExitCode;

use echolot_core::send::{Engine, LoadedRequest, NetworkOptions, SendSpec};
use echolot_core::workspace::{GrpcCall, Pair, Request, Workspace, WorkspaceError};

use crate::edit_args::header;
use crate::engine_args::{EngineArgs, NetworkArgs, existing};
use crate::exchange_view::safe;
use crate::failure::Failure;
use crate::given_variables::VariableArgs;
use crate::place::{WorkspaceArgs, failure};

/// Describe and call gRPC services
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

commands! {
    Describe => describe,
    Call => call,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    args.command.run().await
}

/// How a server is reached, and what describes it.
#[derive(clap::Args)]
#[command(mut_arg("timeout", |arg| arg.default_value("30").help("Seconds for the whole call; 0 is no limit")))]
struct ServerArgs {
    /// The .proto file of the service [default: ask the server's reflection]
    #[arg(long, value_name = "FILE", value_parser = existing)]
    proto: Option<String>,
    /// A directory with files that it imports, if they are not beside or above it; may be repeated
    #[arg(short = 'I', long, value_name = "DIR", value_parser = existing, requires = "proto")]
    import_path: Vec<String>,
    /// Metadata; may be repeated
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = header)]
    header: Vec<Pair>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    variables: VariableArgs,
    #[command(flatten)]
    network: NetworkArgs,
}

impl ServerArgs {
    /// The request for `call`. A workspace lends its variables and certificates, if there is one.
    fn load(
        &self,
        url: &str,
        mut call: GrpcCall,
        options: NetworkOptions,
    ) -> Result<(Engine, LoadedRequest), Failure> {
        let place = self.workspace.workspace.as_deref();
        let workspace = match Workspace::find(place.unwrap_or(Path::new("."))) {
            Err(WorkspaceError::NoWorkspace(_)) if place.is_none() => Workspace::none(),
            found => found.map_err(failure)?,
        };
        let absolute = |path: &String| std::path::absolute(path).map(|it| it.display().to_string());
        call.proto = self.proto.as_ref().map(absolute).transpose()?;
        call.import_paths = self
            .import_path
            .iter()
            .map(absolute)
            .collect::<Result<_, _>>()?;
        let host = if url.starts_with(':') {
            "localhost"
        } else {
            ""
        };
        let mut request = Request::grpc("", format!("{host}{url}"), call);
        request.headers.clone_from(&self.header);

        let engine = self.engine.builder(workspace)?.network(options).build()?;
        let values = self
            .variables
            .values(&engine, &[], Some(&request))?
            .into_iter();
        let spec = values.fold(SendSpec::unsaved(request), |spec, (name, value)| {
            spec.variable(name, value)
        });
        let request = engine.load(spec);
        let request = request.map_err(|error| Failure::failed(safe(engine.redactor(), error)))?;
        Ok((engine, request))
    }
}
