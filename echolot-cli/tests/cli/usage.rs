//! The command line as a whole.

use crate::support::Sandbox;

#[test]
fn an_unknown_option_is_a_usage_error() {
    let output = Sandbox::new().run(&["--no-such-option"]).exits(64);
    assert!(output.stderr.contains("--no-such-option"));
}

#[test]
fn completions_name_the_commands() {
    let output = Sandbox::new().run(&["completions", "bash"]).exits(0);
    assert!(output.stdout.contains("completions"));
}
