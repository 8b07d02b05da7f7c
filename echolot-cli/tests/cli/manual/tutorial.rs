//! Runs the `console` blocks of `docs/tutorial.md` in a terminal, and compares what they print.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use echolot_providers::Scripted;

use crate::support::{Pty, Running, Sandbox, ScriptedServer, host_in};

const PAGE: &str = "docs/tutorial.md";
/// The practice API's address in the page. The test has a port of its own.
const ADDRESS: &str = "127.0.0.1:8080";
/// The shell prints this after each command.
const END: &str = "<end of a command>";

/// A command, and what the page says that it prints.
struct Step<'a> {
    /// The page from the last step's output up to this one's.
    before: &'a str,
    command: &'a str,
    output: &'a str,
}

/// The steps, and the page after them. A command goes on after a line that ends in `\`.
fn steps(page: &str) -> (Vec<Step<'_>>, &str) {
    let step = regex::Regex::new(r"(?m)^\$ ((?:.*\\\n)*.*\n)((?:(?:`?[^$`\n].*)?\n)*)").unwrap();
    let (mut steps, mut end) = (Vec::new(), 0);
    for found in step.captures_iter(page) {
        let (command, output) = (found.get(1).unwrap(), found.get(2).unwrap());
        steps.push(Step {
            before: &page[end..output.start()],
            command: command.as_str(),
            output: output.as_str(),
        });
        end = output.end();
    }
    (steps, &page[end..])
}

/// Without what differs from run to run: times and token counts.
fn steady(output: &str) -> String {
    let varying = regex::Regex::new(r"[\d.]+ (ms|s|tokens in)\b").unwrap();
    varying.replace_all(output, "").into_owned()
}

fn model() -> Scripted {
    Scripted::new()
        .call("get_request", r#"{"path":"orders/create-order"}"#)
        .call(
            "read_spec",
            r#"{"spec":"bookshop","pointer":"POST /orders"}"#,
        )
        .say("The body says `qty`, but the spec's order line has `quantity`.")
}

#[test]
fn the_tutorial_prints_what_it_shows() {
    let mut sandbox = Sandbox::new();
    let mut serve = sandbox.command(&["demo", "--serve", "--port", "0"]);
    let mut api = Running(serve.stdout(Stdio::piped()).spawn().unwrap());
    let mut banner = BufReader::new(api.0.stdout.take().unwrap()).lines();
    let address = host_in(&banner.next().unwrap().unwrap()).unwrap();
    let model = ScriptedServer::start(model());
    let account = ["provider", "add", "openai-compatible", "--model", "script"];
    (sandbox.run(&[&account[..], &["--base-url", &model.base_url()]].concat())).exits(0);

    let page = std::fs::read_to_string(super::project_file(PAGE)).unwrap();
    let (steps, rest) = steps(&page);
    let commands = steps
        .iter()
        .map(|it| format!("{}echo '{END}'\n", it.command));
    let script = String::from_iter(commands).replace(ADDRESS, &address);
    let programs = Path::new(env!("CARGO_BIN_EXE_echolot")).parent().unwrap();
    sandbox.env("PATH", &format!("{}:/usr/bin:/bin", programs.display()));
    let (directory, echolot) = (tempfile::tempdir().unwrap(), sandbox.command(&[]));
    let variables = echolot
        .get_envs()
        .filter_map(|(name, it)| Some((name, it?)));
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", &script])
        .current_dir(&directory)
        .envs(variables);
    let mut terminal = Pty::start(&shell, 120, 400);
    for done in 1..=steps.len() {
        terminal.wait_until(steps[done - 1].command, |it| {
            it.matches(END).count() >= done
        });
    }
    let place = directory.path().canonicalize().unwrap();
    let printed =
        (terminal.text().replace(&address, ADDRESS)).replace(place.to_str().unwrap(), "/home/me");

    let mut truth = String::new();
    for (step, printed) in steps.iter().zip(printed.split(END)) {
        let printed = printed.trim_start_matches('\n');
        let is_same = steady(printed) == steady(step.output);
        truth.extend([step.before, if is_same { step.output } else { printed }]);
    }
    super::assert_page(PAGE, &(truth + rest));
}
