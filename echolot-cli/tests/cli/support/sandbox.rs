//! Runs the binary with a workspace, a home and process variables of its own.

use std::io::Write;
use std::ops::Deref;
use std::process::{Command, Stdio};

use echolot_testkit::Scratch;

/// A [`Scratch`] workspace in which the binary runs.
pub struct Sandbox {
    scratch: Scratch,
    variables: Vec<(String, String)>,
}

/// What a run of the binary gave.
#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self {
            scratch: Scratch::new(),
            variables: Vec::new(),
        }
    }

    /// Sets a process variable for every later run.
    pub fn env(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// The binary, in the workspace, with nothing of the user's: no keyring, home, keys or Ollama.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_echolot"));
        command
            .args(arguments)
            .current_dir(self.root())
            .env_clear()
            .envs(
                ["PATH", "SYSTEMROOT"]
                    .iter()
                    .filter_map(|n| Some((n, std::env::var_os(n)?))),
            )
            .env("HOME", self.home())
            .env("ECHOLOT_HOME", self.home())
            .env("ECHOLOT_KEYCHAIN", "0")
            .env("OLLAMA_HOST", echolot_testkit::closed_address())
            .envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Output {
        let mut command = self.command(arguments);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // A command that ends without reading closes the pipe.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        Output {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

impl Deref for Sandbox {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Output {
    /// Asserts the exit code, showing all output if it differs.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "stdout:\n{}\nstderr:\n{}",
            self.stdout, self.stderr
        );
        self
    }
}
