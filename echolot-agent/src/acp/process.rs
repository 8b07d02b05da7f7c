//! The agent's process: its lines, its last words and its end.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol::Lines;
use agent_client_protocol::v1::schema::McpServer;
use echolot_core::mcp::{ChildGuard, program_command};
use futures_util::{Sink, Stream, StreamExt, sink, stream};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tempfile::TempPath;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::time::{sleep, timeout};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::ReaderStream;

use super::restraint;
use crate::accounts::CliAgent;
use crate::lock;

/// Variables that start like this are not passed on.
const PRIVATE: [&str; 3] = ["ECHOLOT_SECRET_", "ECHOLOT_MCP_", "ECHOLOT_CERT_"];
/// The most bytes of one message.
const MAX_BYTES: usize = 32 << 20;
/// The most lines in a row that may be no messages.
const MAX_NOISE: usize = 1000;
/// How much of what it printed is kept for an error.
const LAST_BYTES: usize = 2000;
const LAST_LINES: usize = 20;

/// A process and all that it started. Clones are the same process.
#[derive(Clone)]
pub(super) struct Process(Arc<Mutex<State>>);

struct State {
    child: Option<(Child, ChildGuard)>,
    _policy: Option<TempPath>,
    /// Why it ended, if that was not our wish.
    cause: Option<String>,
    printed: Vec<u8>,
}

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
}

type Pipes = (ChildStdin, ChildStdout);

impl Process {
    pub(super) fn start(
        agent: &CliAgent,
        folder: &Path,
        server: Option<&McpServer>,
    ) -> io::Result<(Self, Pipes)> {
        let (program, arguments) = agent.command.split_first().ok_or(io::ErrorKind::NotFound)?;
        let mut command = program_command(program);
        command.args(arguments).current_dir(folder);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        for (name, _) in std::env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            if PRIVATE.iter().any(|start| upper.starts_with(start)) {
                command.env_remove(name);
            }
        }
        let policy = restraint::at_start(agent.kind, &mut command, folder, server)?;
        let child_guard = ChildGuard::hold(&mut command);
        let mut child = command.spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (pipes, errors) = (pipes.zip(child.stderr.take())).ok_or(io::ErrorKind::BrokenPipe)?;
        let process = Self(Arc::new(Mutex::new(State {
            child: Some((child, child_guard)),
            _policy: policy,
            cause: None,
            printed: Vec::new(),
        })));
        let (listener, mut errors) = (process.clone(), ReaderStream::new(errors));
        tokio::spawn(async move {
            while let Some(Ok(bytes)) = errors.next().await {
                listener.note(&bytes);
            }
        });
        Ok((process, pipes))
    }

    /// Its messages, without what else it prints.
    pub(super) fn lines(
        &self,
        (input, output): Pipes,
    ) -> Lines<
        impl Sink<String, Error = io::Error> + Send + use<>,
        impl Stream<Item = io::Result<String>> + Send + use<>,
    > {
        let outgoing = sink::unfold(input, |mut input, line: String| async move {
            // That it has stopped reading shows as its end, or as its silence.
            input.write_all((line + "\n").as_bytes()).await.ok();
            Ok::<_, io::Error>(input)
        });
        let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_BYTES);
        let reading = (self.clone(), FramedRead::new(output, codec));
        let incoming = stream::unfold(reading, |(process, mut lines)| async move {
            let message = process.next_message(&mut lines).await?;
            Some((Ok(message), (process, lines)))
        });
        Lines::new(Box::pin(outgoing), Box::pin(incoming))
    }

    async fn next_message(
        &self,
        lines: &mut FramedRead<ChildStdout, AnyDelimiterCodec>,
    ) -> Option<String> {
        let mut noise = 0;
        let cause = loop {
            // A child of its own may keep the pipe open after it has ended.
            let line = match timeout(Duration::from_secs(1), lines.next()).await {
                Ok(line) => line?,
                Err(_) if self.is_running() => continue,
                Err(_) => return None,
            };
            let Ok(line) = line else {
                break format!("printed a line of more than {} MiB", MAX_BYTES >> 20);
            };
            let line = String::from_utf8_lossy(&line);
            if line.trim_start().starts_with('{') && serde_json::from_str::<Message>(&line).is_ok()
            {
                return Some(line.into());
            }
            self.note(format!("{line}\n").as_bytes());
            noise += 1;
            if noise == MAX_NOISE {
                break format!("printed {MAX_NOISE} lines that are no ACP messages");
            }
        };
        lock(&self.0).cause = Some(cause);
        self.end();
        None
    }

    fn note(&self, bytes: &[u8]) {
        let printed = &mut lock(&self.0).printed;
        printed.extend_from_slice(bytes);
        if let Some(excess) = printed.len().checked_sub(LAST_BYTES) {
            // Whole lines go, because half a secret would not be masked.
            let end = printed[excess..].iter().position(|byte| *byte == b'\n');
            printed.drain(..end.map_or(printed.len(), |end| excess + end));
        }
    }

    pub(super) fn is_running(&self) -> bool {
        let mut state = lock(&self.0);
        let status: Option<ExitStatus> = match &mut state.child {
            Some((child, _)) => child.try_wait().ok().flatten(),
            None => return false,
        };
        if let Some(status) = status {
            state.cause = Some(format!("ended ({status})"));
            drop(state);
            self.end();
        }
        status.is_none()
    }

    /// Why the connection broke.
    pub(super) async fn cause(&self) -> String {
        for _ in 0..20 {
            // Also lets the last of its errors be read.
            sleep(Duration::from_millis(50)).await;
            if !self.is_running() {
                break;
            }
        }
        let cause = lock(&self.0).cause.clone();
        cause.unwrap_or_else(|| "closed its connection".into())
    }

    /// The end of what it printed besides messages, to follow an error.
    pub(super) fn last_words(&self) -> String {
        let printed = String::from_utf8_lossy(&lock(&self.0).printed).into_owned();
        let lines: Vec<_> = printed.lines().filter(|it| !it.trim().is_empty()).collect();
        match &lines[lines.len().saturating_sub(LAST_LINES)..] {
            [] => String::new(),
            last => format!("\nIt last printed:\n  {}", last.join("\n  ")),
        }
    }

    /// Ends it and its children.
    pub(super) fn end(&self) {
        lock(&self.0).child = None;
    }
}
