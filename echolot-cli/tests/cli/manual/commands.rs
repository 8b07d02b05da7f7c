//! `docs/commands.md` is the parser's help for every command.

use std::fmt::Write;

use crate::support::Sandbox;

const INTRODUCTION: &str = "# Commands

Every command and option, as `echolot COMMAND -h` prints it. The [tutorial](tutorial.md) shows the
common ones at work. A command exits with 0 if it worked, 1 if it failed, and 64 if it was called wrongly.

<!-- Generated from the parser: INSTA_UPDATE=always cargo test --workspace --test cli manual -->
";

/// The subcommands that a help text lists.
fn subcommands(help: &str) -> Vec<&str> {
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let entries = lines.take_while(|line| !line.is_empty());
    let names = entries.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).collect()
}

fn describe(sandbox: &Sandbox, command: &[&str], page: &mut String) {
    let help = |flag| sandbox.run(&[command, &[flag]].concat()).exits(0).stdout;
    let short = help("-h");
    let (about, usage) = short.split_at(short.find("Usage: ").unwrap());
    let long = short
        .contains("see more with '--help'")
        .then(|| help("--help"));
    let about = long
        .as_ref()
        .map_or(about, |it| it.split("Usage: ").next().unwrap());
    let usage = usage.lines().filter(|it| !it.starts_with("  -h, --help"));
    let usage = usage.map(str::trim_end).collect::<Vec<_>>().join("\n");
    let usage = usage.trim_end().trim_end_matches("Options:").trim_end();
    let heading = "#".repeat(command.len() + 1);
    let (name, about) = (command.join(" "), about.trim_end());
    writeln!(
        page,
        "\n{heading} echolot {name}\n\n```text\n{about}\n\n{usage}\n```"
    )
    .unwrap();
    for subcommand in subcommands(&short) {
        describe(sandbox, &[command, &[subcommand]].concat(), page);
    }
}

#[test]
fn the_command_reference_is_what_the_parser_prints() {
    let sandbox = Sandbox::new();
    let help = sandbox.run(&["-h"]).exits(0).stdout;
    let mut page = format!("{INTRODUCTION}\n| Command | What it does |\n|---|---|\n");
    let mut sections = String::new();
    for name in subcommands(&help) {
        let start = sections.len();
        describe(&sandbox, &[name], &mut sections);
        let about = sections[start..].split("```text\n").nth(1).unwrap();
        let about = about.split("\n\n").next().unwrap().replace('\n', " ");
        writeln!(page, "| [`{name}`](#echolot-{name}) | {about} |").unwrap();
    }
    super::assert_page("docs/commands.md", &(page + &sections));
}
