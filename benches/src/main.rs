//! Benchmarks of echolot beside its peers. `benches/run` builds and runs them.
//!
//! Arguments name the topics to run; with none, all run. The result is a Markdown table.
//! `tasks` as the first argument runs the task benchmark instead.

mod bodies;
mod chat;
mod commands;
mod first_request;
mod flows;
mod growth;
mod grpc;
mod harness;
mod history;
mod masking;
mod mcp_serve;
mod mocks;
mod mqtt;
mod policy;
mod requests;
mod scripts;
mod sockets;
mod spec_test;
mod specs;
mod stalls;
mod tasks;
mod tool_calls;
mod turns;

use std::process::ExitCode;

use clap::Parser;
use harness::{Outcome, Row};

/// Measures one topic.
type Topic = fn() -> Outcome<Vec<Row>>;

/// In the order of the table.
const TOPICS: &[(&str, Topic)] = &[
    ("requests", requests::measure),
    ("grpc", grpc::measure),
    ("scripts", scripts::measure),
    ("bodies", bodies::measure),
    ("sockets", sockets::measure),
    ("mqtt", mqtt::measure),
    ("chat", chat::measure),
    ("history", history::measure),
    ("policy", policy::measure),
    ("masking", masking::measure),
    ("tool-calls", tool_calls::measure),
    ("turns", turns::measure),
    ("first-request", first_request::measure),
    ("specs", specs::measure),
    ("spec-test", spec_test::measure),
    ("mocks", mocks::measure),
    ("flows", flows::measure),
    ("growth", growth::measure),
    ("mcp-serve", mcp_serve::measure),
    ("commands", commands::measure),
    ("stalls", stalls::measure),
];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match arguments.first().map(String::as_str) {
        Some("tasks") => tasks::run(tasks::Args::parse_from(&arguments)),
        Some(turns::CLIENT) => turns::client(&arguments[1..]),
        _ => return table(&arguments),
    };
    let reported = outcome.inspect_err(|error| eprintln!("{error}"));
    reported.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn table(wanted: &[String]) -> ExitCode {
    if let Some(unknown) = wanted
        .iter()
        .find(|name| TOPICS.iter().all(|(topic, _)| topic != name))
    {
        let names: Vec<&str> = TOPICS.iter().map(|(name, _)| *name).collect();
        eprintln!("no topic {unknown}: choose from {}", names.join(", "));
        return ExitCode::from(64);
    }
    println!("{}", Row::HEADER);
    let mut code = ExitCode::SUCCESS;
    for (name, measure) in TOPICS {
        if wanted.is_empty() || wanted.iter().any(|topic| topic == name) {
            match measure() {
                Ok(rows) => rows.iter().for_each(|row| println!("{row}")),
                Err(error) => {
                    eprintln!("{name}: {error}");
                    code = ExitCode::FAILURE;
                }
            }
        }
    }
    code
}
