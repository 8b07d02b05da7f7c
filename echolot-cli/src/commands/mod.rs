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

// Below the macro, which they use for their subcommands.
mod grpc;
mod mcp;

commands! {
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
    Grpc => grpc,
    Provider => provider,
    Consent => consent,
    Policy => policy,
    Completions => completions,
}
