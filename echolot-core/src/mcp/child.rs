//! The stdio transport: a child process, a message a line.

use std::io::ErrorKind;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::link::{MAX_MESSAGE_BYTES, State};
use super::{ChildGuard, program_command};
use crate::effect::CommandEffect;
use crate::lock;

/// The only process variables that a child gets from us: what programs need to run at all.
#[rustfmt::skip]
const INHERITED: [&str; 22] = [
    "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
    "APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES",
    "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERPROFILE",
];
/// How much of a child's log is kept. It is far more than is shown, so that no secret is cut in two.
const KEPT: usize = 64 << 10;
/// How many lines in a row may be something else than messages.
const MAX_NOISE: usize = 10_000;

/// Starts the program, and gives the way to its input. It runs until `state` is closed.
pub(super) fn start(
    effect: &CommandEffect,
    state: &Arc<State>,
) -> Result<mpsc::UnboundedSender<String>, String> {
    let CommandEffect {
        program, directory, ..
    } = effect;
    if !directory.is_dir() {
        return Err(format!(
            "{} is no folder; correct `working-directory`",
            directory.display()
        ));
    }
    let mut command = if program.contains(['/', '\\']) {
        program_command(directory.join(program))
    } else {
        program_command(program)
    };
    command
        .args(&effect.arguments)
        .current_dir(directory)
        .env_clear()
        .envs(
            INHERITED
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        )
        .envs(effect.variables.iter().cloned())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let child_guard = ChildGuard::hold(&mut command);
    let mut child = command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound if program.contains(' ') => format!(
            "there is no program `{program}`; `command` is the program alone, and the rest goes into `arguments`"
        ),
        ErrorKind::NotFound => {
            format!("there is no program `{program}`; install it, or give its full path")
        }
        _ => format!("cannot start `{program}`: {error}"),
    })?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(format!("cannot connect to the pipes of `{program}`"));
    };

    let (input, mut lines) = mpsc::unbounded_channel::<String>();
    state.spawn(async move {
        while let Some(line) = lines.recv().await
            && stdin.write_all((line + "\n").as_bytes()).await.is_ok()
        {}
    });
    let log = state.spawn(keep_log(stderr, state.clone()));
    let own = state.clone();
    state.spawn(async move {
        let _tether = child_guard;
        let problem = tokio::select! {
            biased;
            problem = read(stdout, &own) => problem,
            () = failure(&mut child) => None,
        };
        let problem = match problem {
            Some(problem) => problem,
            None => {
                let moment = Duration::from_millis(500);
                // Its last words say why, and may still be on their way.
                let (status, _) = tokio::join!(timeout(moment, child.wait()), timeout(moment, log));
                match status {
                    Ok(Ok(status)) => format!("the program ended ({status})"),
                    _ => "the program closed its output".to_owned(),
                }
            }
        };
        own.close(problem);
    });
    Ok(input)
}

/// Completes a moment after the program has failed. A child of its own may keep its output open.
async fn failure(child: &mut Child) {
    match child.wait().await {
        Ok(status) if !status.success() => tokio::time::sleep(Duration::from_millis(500)).await,
        _ => std::future::pending().await,
    }
}

/// Passes messages on until the output ends, or else says what is wrong with it.
async fn read(stdout: ChildStdout, state: &State) -> Option<String> {
    let (mut stdout, mut noise) = (BufReader::new(stdout), 0);
    while noise < MAX_NOISE {
        let mut line = Vec::new();
        let mut limited = (&mut stdout).take(MAX_MESSAGE_BYTES);
        match limited.read_until(b'\n', &mut line).await.ok()? as u64 {
            0 => return None,
            MAX_MESSAGE_BYTES => return Some("a message is larger than 64 MB".to_owned()),
            _ => {}
        }
        let line = String::from_utf8_lossy(&line);
        if state.take(line.trim_start_matches('\u{feff}')) {
            noise = 0;
            continue;
        }
        noise += 1;
        let mut kept = lock(&state.noise);
        if kept.len() < KEPT {
            kept.push_str(&line);
        }
    }
    Some(format!("it printed {MAX_NOISE} lines and no message"))
}

async fn keep_log(mut stderr: ChildStderr, state: Arc<State>) {
    let mut chunk = vec![0; 8 << 10];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        let mut log = lock(&state.log);
        log.extend(&chunk[..length]);
        let excess = log.len().saturating_sub(KEPT);
        log.drain(..excess);
    }
}
