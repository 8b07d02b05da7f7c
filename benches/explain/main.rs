//! Runs the jobs of `echolot explain` on the user's local model. Each answer is a line of JSON on
//! standard output, and the times are a table on standard error. Judging is left to the reader.
//!
//! `explain-cases [tuning] [COUNT] [JOB]…` takes the first COUNT cases of each job that is named,
//! or of all, from `cases.json`; with `tuning`, from the cases that prompts are tried on.

mod subjects;
mod times;

use std::error::Error;

use echolot_agent::Session;
use echolot_agent::explain::{Answer, Explainer, MockLog};
use echolot_core::home::Home;
use serde_json::{Value, json};

use crate::subjects::Subjects;
use crate::times::Times;

type Outcome<T> = Result<T, Box<dyn Error>>;

const JOBS: [&str; 7] = [
    "summary", "error", "checks", "name", "run", "log", "comment",
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let (mut cases, mut count, mut jobs) = (include_str!("cases.json"), usize::MAX, Vec::new());
    for word in std::env::args().skip(1) {
        match JOBS.iter().find(|job| **job == word) {
            Some(job) => jobs.push(*job),
            None if word == "tuning" => cases = include_str!("tuning.json"),
            None => count = word.parse().map_err(|_| format!("{word}: no such job"))?,
        }
    }
    if jobs.is_empty() {
        jobs = JOBS.into();
    }
    let (subjects, home) = (Subjects::new(cases)?, Home::locate()?);
    if jobs.contains(&"comment") && !home.settings()?.assistant.comments {
        return Err("run `echolot settings set comments true` first".into());
    }
    let session = Session::builder(subjects.workspace()).home(home).build()?;
    let model = Explainer::find(&session)?.ok_or("run `echolot explain --setup` first")?;

    let mut times = Times::default();
    let first = subjects.send(subjects.cases("summary")[0]).await?;
    let loading = async { Ok(said(model.suggest_name(&first).await?)) };
    times.take("load, with a name", "", loading).await;
    for job in jobs {
        for case in subjects.cases(job).into_iter().take(count) {
            let name = case["name"].as_str().unwrap_or_default();
            let line = match job {
                "run" => {
                    let record = subjects.run(case).await?;
                    let work = async { Ok(said(model.explain_run(&record).await?)) };
                    times.take(job, name, work).await
                }
                "log" => {
                    let log = MockLog::of(&session, subjects.mock(case).await?.log()).await?;
                    let work = async { Ok(said(model.summarize_log(&log).await?)) };
                    times.take(job, name, work).await
                }
                _ => {
                    let exchange = subjects.send(case).await?;
                    times.take(job, name, about(&model, job, &exchange)).await
                }
            };
            println!("{line}");
        }
    }
    eprint!("{times}");
    Ok(())
}

async fn about(model: &Explainer, job: &str, it: &echolot_core::send::Exchange) -> Outcome<Value> {
    Ok(said(match job {
        "summary" => model.summarize(it).await?,
        "error" => model.explain_error(it).await?,
        "name" => model.suggest_name(it).await?,
        "comment" => model.comment(it).await?.ok_or("comments are off")?,
        _ => {
            let checks = model.suggest_checks(it).await?.into_iter();
            let checks: Vec<_> = checks.map(|check| check.description).collect();
            return Ok(json!({ "answer": checks }));
        }
    }))
}

fn said(answer: Answer) -> Value {
    json!({ "digest": answer.digest, "answer": answer.text })
}
