//! `echolot explain --setup`.

use std::path::Path;
use std::process::ExitCode;

use echolot_agent::explain::model_file;
use echolot_providers::embedded::{Embedded, ModelSource, Progress, Stage};
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};

use crate::failure::Failure;
use crate::output::visible;
use crate::place::open_home;

pub async fn run(folder: Option<&Path>) -> Result<ExitCode, Failure> {
    let home = open_home()?;
    home.state().create()?;
    let file = model_file(&home);
    if folder.is_none() && matches!(Embedded::open(&file), Ok(Some(_))) {
        let file = file.display();
        note!("A model is ready already: {file}. To download it anew, delete that file first.");
        return Ok(ExitCode::SUCCESS);
    }
    let template = "{bar:30} {decimal_bytes} of {decimal_total_bytes}, {eta} left";
    let bar = ProgressBar::new(0).with_style(ProgressStyle::with_template(template)?);
    let mut shown = None;
    let progress = |Progress { stage, done, total }| {
        if shown.replace(stage) != Some(stage) {
            bar.suspend(|| match stage {
                Stage::Checking => note!("Checking the files."),
                Stage::Quantizing => note!("Quantizing, once."),
                Stage::Downloading | Stage::Done => {}
            });
            bar.set_position(done);
            bar.reset_eta();
        }
        bar.set_length(total);
        bar.set_position(done);
    };
    let outcome = match folder {
        Some(folder) => Embedded::import(folder, &file, progress).await,
        None => {
            let source = ModelSource::from_process();
            note!(
                "Downloading {} from {}: {}. About a third of that stays on disk. \
                 After Ctrl-C, the next setup goes on where this one stopped.",
                source.repository,
                visible(&source.endpoint),
                DecimalBytes(source.size())
            );
            Embedded::download(&source, &file, progress).await
        }
    };
    bar.finish_and_clear();
    outcome?;
    let size = DecimalBytes(file.metadata()?.len());
    note!("The model is ready: {} ({size}).", file.display());
    Ok(ExitCode::SUCCESS)
}
