//! `echolot schema`.

use std::path::PathBuf;
use std::process::ExitCode;

use echolot_core::items::file_schemas;
use echolot_core::workspace::{WorkspaceError, write_atomic};

use crate::failure::Failure;
use crate::output::visible;

/// Print the JSON Schema of a kind of workspace file, for editors
#[derive(clap::Args)]
pub struct Args {
    /// Such as request, folder, environment or workspace [default: list the kinds]
    kind: Option<String>,
    /// Write all of them into this directory, and print the rules for a .taplo.toml
    #[arg(long, value_name = "DIR", conflicts_with = "kind")]
    dir: Option<PathBuf>,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let schemas = file_schemas();
    if let Some(kind) = &args.kind {
        let names: Vec<_> = schemas.iter().map(|it| it.name).collect();
        let found = schemas.iter().find(|it| it.name == kind);
        let found = found
            .ok_or_else(|| Failure::usage(format!("`{kind}` is none of {}", names.join(", "))))?;
        out!("{:#}", found.schema);
        return Ok(ExitCode::SUCCESS);
    }
    for it in &schemas {
        let Some(directory) = &args.dir else {
            out!("{:16} {}", it.name, it.files);
            continue;
        };
        let file = directory.join(format!("{}.schema.json", it.name));
        std::fs::create_dir_all(directory).map_err(|error| WorkspaceError::io(directory, error))?;
        write_atomic(&file, format!("{:#}\n", it.schema))?;
        let path = serde_json::Value::from(file.to_string_lossy()).to_string();
        out!(
            "[[rule]]\ninclude = [\"**/{}\"]\nschema.path = {}\n",
            it.files,
            visible(&path)
        );
    }
    Ok(ExitCode::SUCCESS)
}
