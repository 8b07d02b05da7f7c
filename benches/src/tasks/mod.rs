//! The task benchmark: `echolot-benches tasks`. See docs/task-benchmark.md.

mod attempt;
mod judge;
mod partner;
mod stage;
mod task;

use std::fs;
use std::path::PathBuf;

use echolot_agent::accounts::{AccountEdit, Accounts, ChatBackend, Chosen, KeyInput};
use echolot_agent::{CallStatus, Spend};
use echolot_core::home::Home;

use crate::harness::Outcome;
use attempt::Attempt;
use task::Task;

/// Gives tasks on the demo bookshop to a model, and judges each by the state that it leaves.
/// Without --provider it replays the reference sequences.
#[derive(clap::Parser)]
#[command(name = "echolot-benches tasks")]
pub struct Args {
    /// The tasks [default: all]
    tasks: Vec<String>,
    /// anthropic, openai, gemini, openai-compatible, a CLI agent, or an account's name
    #[arg(long)]
    provider: Option<String>,
    /// The model's name
    #[arg(long, requires = "provider")]
    model: Option<String>,
    /// The provider's address
    #[arg(long, value_name = "URL", requires = "provider")]
    base_url: Option<String>,
    /// The environment variable that holds the key
    #[arg(long, value_name = "NAME", requires = "provider")]
    key_env: Option<String>,
    /// How often each task is tried
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Write the events of each attempt into this folder
    #[arg(long, value_name = "FOLDER")]
    transcripts: Option<PathBuf>,
    /// Test the benchmark: each reference must pass, and idle and wrong sequences must fail
    #[arg(long, conflicts_with_all = ["provider", "rounds", "transcripts"])]
    check: bool,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Outcome<()> {
    let tasks = named(&args.tasks)?;
    if args.check {
        return check_all(&tasks).await;
    }
    let chosen = args.chosen()?;
    match &chosen {
        Some(chosen) => println!("{}\n", chosen.backend.identity()),
        None => println!("The reference sequences. No model is involved.\n"),
    }
    println!(
        "| Task | Calls | Tokens in | Tokens out | Cost | Result |\n|---|---|---|---|---|---|"
    );
    let (mut passed, mut judged, mut calls, mut spend) = (0, 0, 0, Spend::default());
    for round in 1..=args.rounds {
        for task in &tasks {
            let attempt = match &chosen {
                Some(chosen) => Attempt::by(chosen, task).await,
                None => Attempt::replay(&task.reference, task).await.map(|it| it.0),
            };
            let attempt =
                attempt.map_err(|error| format!("{} was not judged: {error}", task.name))?;
            if let Some(folder) = &args.transcripts {
                fs::create_dir_all(folder)?;
                let file = folder.join(format!("{}-{round}.json", task.name));
                fs::write(file, serde_json::to_vec_pretty(&attempt.transcript)?)?;
            }
            let result =
                (attempt.failure.as_ref()).map_or("passed".into(), |why| format!("failed: {why}"));
            print_row(&task.name, attempt.calls().count(), attempt.spend, &result);
            passed += usize::from(attempt.failure.is_none());
            judged += 1;
            calls += attempt.calls().count();
            spend += attempt.spend;
        }
    }
    print_row("all", calls, spend, &format!("{passed} of {judged} passed"));
    if spend.estimated {
        println!("\n~ marks estimates: the provider counted no tokens.");
    }
    Ok(())
}

impl Args {
    fn chosen(&self) -> Outcome<Option<Chosen>> {
        let Some(name) = &self.provider else {
            return Ok(None);
        };
        let overrides = AccountEdit {
            model: self.model.clone(),
            base_url: self.base_url.clone(),
            key: self.key_env.clone().map(KeyInput::Variable),
            ..AccountEdit::default()
        };
        let home = Home::locate()?;
        let mut chosen = Accounts::open(&home).choose(Some(name), &overrides)?;
        if let ChatBackend::Cli(agent) = &mut chosen.backend {
            if !home.settings()?.assistant.allow_cli_agents {
                return Err("first run `echolot settings set allow-cli-agents true`".into());
            }
            let echolot = std::env::current_exe()?.with_file_name("echolot");
            agent.bridge = Some(vec![
                echolot.display().to_string(),
                "mcp".into(),
                "bridge".into(),
            ]);
        }
        Ok(Some(chosen))
    }
}

fn named(names: &[String]) -> Outcome<Vec<Task>> {
    let mut tasks = Task::all()?;
    let known: Vec<&str> = tasks.iter().map(|task| task.name.as_str()).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("no task {name}: choose from {}", known.join(", ")).into());
    }
    tasks.retain(|task| names.is_empty() || names.contains(&task.name));
    Ok(tasks)
}

fn print_row(name: &str, calls: usize, spend: Spend, result: &str) {
    let about = if spend.estimated { "~" } else { "" };
    let cost = spend
        .cost_usd
        .map_or(String::new(), |usd| format!("${usd:.4}"));
    // A reason may quote what a model or a server wrote.
    let result: String = result
        .replace(|c: char| c.is_control() || c == '|', " ")
        .chars()
        .take(160)
        .collect();
    let (input, output) = (spend.input_tokens, spend.output_tokens);
    println!("| {name} | {calls} | {about}{input} | {about}{output} | {cost} | {result} |");
}

async fn check_all(tasks: &[Task]) -> Outcome<()> {
    let mut faults = 0;
    for task in tasks {
        let checked = check(task).await;
        faults += usize::from(checked.is_err());
        match checked {
            Ok(()) => println!("ok {}", task.name),
            Err(error) => println!("FAILED {}: {error}", task.name),
        }
    }
    match faults {
        0 => Ok(()),
        _ => Err(format!("{faults} of {} tasks are broken", tasks.len()).into()),
    }
}

async fn check(task: &Task) -> Outcome<()> {
    let (reference, seen) = Attempt::replay(&task.reference, task).await?;
    calls_worked(&reference, task)?;
    if let Some(reason) = reference.failure {
        return Err(format!("the reference fails: {reason}").into());
    }
    let was_read = |text: &&String| seen.results().iter().any(|it| it.content.contains(*text));
    if let Some(text) = task.reads.iter().find(|text| !was_read(text)) {
        return Err(format!("the reference never reads `{text}`").into());
    }
    if Attempt::replay(&Vec::new(), task)
        .await?
        .0
        .failure
        .is_none()
    {
        return Err("doing nothing passes".into());
    }
    for wrong in &task.wrong {
        let (attempt, _) = Attempt::replay(&wrong.sequence(task), task).await?;
        calls_worked(&attempt, task)?;
        let reason = attempt.failure.as_deref().unwrap_or("nothing");
        if !reason.contains(&wrong.reason) {
            return Err(format!(
                "the judge should say `{}`, and says: {reason}",
                wrong.reason
            )
            .into());
        }
    }
    Ok(())
}

/// A wrong sequence must fail for what it did, and not because it could not do it.
fn calls_worked(attempt: &Attempt, task: &Task) -> Outcome<()> {
    let expected = |status: CallStatus| {
        status.is_done() || task.denies_deleting && status == CallStatus::Denied
    };
    match attempt.calls().find(|call| !expected(call.status)) {
        Some(call) => Err(format!("{} ({}): {}", call.tool, call.status, call.output).into()),
        None => Ok(()),
    }
}
