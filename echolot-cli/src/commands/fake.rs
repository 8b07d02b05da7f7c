//! `echolot fake`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use echolot_core::mock::fake_data;
use echolot_core::template::generated_values;
use echolot_core::workspace::read_text;

use crate::failure::Failure;
use crate::output;

/// Fill a template with fake data
#[derive(clap::Args)]
pub struct Args {
    /// Such as '{"name": "{{$randomFullName}}"}', or `list` for the names [default: standard input]
    template: Option<String>,
    /// Read the template from this file
    #[arg(short, long, conflicts_with = "template")]
    file: Option<PathBuf>,
    /// How many times to fill it
    #[arg(short, long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    count: u16,
    /// Give the same data for the same number
    #[arg(long)]
    seed: Option<u64>,
    /// How values are escaped
    #[arg(long = "type", value_name = "TYPE", default_value = "json", value_parser = ["json", "xml", "text"])]
    kind: String,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let template = match (args.template, args.file) {
        (Some(word), _) if word == "list" => {
            generated_values().iter().for_each(|name| out!("${name}"));
            return Ok(ExitCode::SUCCESS);
        }
        (Some(template), _) => template,
        (None, Some(file)) => read_text(file).map_err(Failure::usage)?,
        (None, None) if io::stdin().is_terminal() => {
            return Err(Failure::usage(
                "give a template, or `list` for the names of the values",
            ));
        }
        (None, None) => io::read_to_string(io::stdin())?,
    };
    let template = template.trim_end_matches(['\r', '\n']);
    for text in fake_data(template, &args.kind, args.seed).take(args.count.into()) {
        output::copy((text? + "\n").as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}
