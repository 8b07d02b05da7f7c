//! The list of commands. Each has a file with its `Args` and its `run`.

mod agent;
mod chat;
mod completions;
mod consent;
pub mod conversation;
mod curl;
mod demo;
mod env;
pub mod explain;
mod export;
mod fake;
mod flow;
mod history;
mod import;
mod init;
mod item;
mod list;
mod mock;
pub mod policy;
pub mod proposal;
mod provider;
pub mod run;
mod schema;
mod secret;
pub mod send;
mod settings;
mod spec;
mod tool;
mod validate;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::failure::Failure;

/// Declares the enum and the dispatch from one line a command.
macro_rules! commands {
    ($($variant:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($variant(Box<$module::Args>),)*
        }

        impl Command {
            pub async fn run(self) -> Result<ExitCode, Failure> {
                match self {
                    $(Self::$variant(args) => Box::pin($module::run(*args)).await,)*
                }
            }
        }
    };
}

/// As `commands!`, for those at the top.
macro_rules! top_commands {
    ($($variant:ident => $module:ident,)*) => {
        commands! { $($variant => $module,)* }

        impl Command {
            /// Parses a whole command line with the flags of the one command that it names, which
            /// takes far less time than declaring those of all. Help and errors give `None`.
            pub fn parse_alone(arguments: &[OsString]) -> Option<Self> {
                let arguments = arguments.get(1..)?;
                match arguments.first()?.to_str()? {
                    $(stringify!($module) => parse(stringify!($module), arguments).map(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

fn parse<A: clap::Args>(name: &'static str, arguments: &[OsString]) -> Option<A> {
    let command = A::augment_args(clap::Command::new(name));
    A::from_arg_matches_mut(&mut command.try_get_matches_from(arguments).ok()?).ok()
}

// Below the macro, which they use for their subcommands.
mod grpc;
mod mcp;
mod mqtt;

top_commands! {
    Chat => chat,
    Demo => demo,
    Agent => agent,
    Tool => tool,
    Conversation => conversation,
    Proposal => proposal,
    Init => init,
    Import => import,
    Export => export,
    List => list,
    Item => item,
    Env => env,
    Secret => secret,
    Settings => settings,
    Send => send,
    Grpc => grpc,
    Mqtt => mqtt,
    Run => run,
    Flow => flow,
    Validate => validate,
    Schema => schema,
    History => history,
    Curl => curl,
    Explain => explain,
    Spec => spec,
    Mock => mock,
    Fake => fake,
    Mcp => mcp,
    Provider => provider,
    Consent => consent,
    Policy => policy,
    Completions => completions,
}
