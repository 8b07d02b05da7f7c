//! A script, its inputs and its limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::input::{Input, Parts};
use super::{Kept, Outcome, ScriptError, worker};

/// What one script may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Limits {
    /// Running time, promises and timers included. The default is 5 seconds.
    pub time: Duration,
    /// Bytes of JavaScript heap. The default is 128 MB.
    pub memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(5),
            memory: 128 << 20,
        }
    }
}

impl Limits {
    /// With the time and memory to parse a body of this size. JSON that is nothing but empty
    /// objects takes about 50 times its size.
    pub(crate) fn with_room_for(self, body_bytes: u64) -> Self {
        let megabytes = body_bytes >> 20;
        Self {
            time: self.time.saturating_add(Duration::from_secs(megabytes)),
            memory: self.memory.saturating_add(megabytes as usize * (64 << 20)),
        }
    }
}

/// What the scripts of a request reach through `pm`. It is called on a thread of the sandbox.
pub(crate) trait Host: Send + Sync {
    /// Answers one call. An error is thrown in the script.
    fn call(&self, name: &str, arguments: [&str; 3]) -> Result<Option<String>, String>;

    /// Whether this call waits for something else, so that its time is not the script's.
    fn waits(&self, name: &str) -> bool;

    /// The size of the largest body that the scripts can read now.
    fn largest_body(&self) -> u64;
}

/// JavaScript with the values that it may see.
#[derive(Clone)]
#[must_use]
pub struct Script {
    pub(crate) code: String,
    /// The entry of `FORMS` in `js/realm.js` that compiles the code.
    pub(crate) form: &'static str,
    pub(crate) inputs: Vec<Input>,
    /// Whether reading a mask in the inputs fails the script.
    pub(crate) refuses_masks: bool,
    pub(crate) limits: Limits,
    pub(crate) host: Option<Arc<dyn Host>>,
    /// The code that will follow, and is to see the globals that this script assigns.
    pub(crate) sequel: Option<String>,
}

impl Script {
    /// One expression, whose value is `true` or `false` by JavaScript's rules of truth. A function,
    /// and a list that is empty or holds only truth values, are errors.
    pub(crate) fn condition(code: impl Into<String>) -> Self {
        Self::new(code.into(), "condition")
    }

    /// Statements, whose value is that of the last expression, or what they `return`.
    /// A promise is awaited.
    pub fn program(code: impl Into<String>) -> Self {
        Self::new(code.into(), "program")
    }

    /// The scripts of one `event` of a request, each with the name of its file, to run in turn.
    pub(crate) fn event(event: &str, scripts: &[(String, &str)], host: Arc<dyn Host>) -> Self {
        let mut code = event.to_owned();
        for (file, script) in scripts {
            code.extend(["\0", file, "\0", &script.replace('\0', "\\x00")]);
        }
        Self {
            host: Some(host),
            ..Self::new(code, "event")
        }
    }

    /// Keeps the script's globals for `code`, which [`resume`](Self::resume) then runs.
    pub(crate) fn before(self, code: String) -> Self {
        let sequel = Some(code).filter(|code| !code.is_empty());
        Self { sequel, ..self }
    }

    fn new(code: String, form: &'static str) -> Self {
        Self {
            code,
            form,
            inputs: Vec::new(),
            refuses_masks: false,
            limits: Limits::default(),
            host: None,
            sequel: None,
        }
    }

    /// Gives the script a global, from JSON text. An integer beyond 2^53 becomes a `BigInt`, and is
    /// written back with all its digits. Scripts that get the same `json` may share its `parts`.
    pub(crate) fn with_shared(
        mut self,
        name: String,
        json: Arc<str>,
        parts: Option<Arc<Parts>>,
    ) -> Self {
        self.inputs.push(Input { name, json, parts });
        self
    }

    /// Fails the script if it reads a masked string of its inputs, which it may still pass along.
    pub(crate) fn refusing_masks(mut self, refuses: bool) -> Self {
        self.refuses_masks = refuses;
        self
    }

    /// Replaces the default limits.
    pub(crate) fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Compiles the script without running it.
    pub fn check(mut self) -> Result<(), ScriptError> {
        self.form = if self.form == "condition" {
            "checkCondition"
        } else {
            "checkProgram"
        };
        let (reply, outcome) = std::sync::mpsc::channel();
        worker::submit(self, None, Arc::default(), move |outcome, _| {
            drop(reply.send(outcome))
        })?;
        outcome.recv().map_err(|_| lost())?.value.map(drop)
    }

    /// Sets up a realm with the much-used libraries on a thread of the sandbox, so that the first
    /// script of a run need not wait for that.
    #[cfg_attr(not(feature = "specs"), allow(dead_code))]
    pub(crate) fn warm_up() {
        worker::warm_up(Self::new(String::new(), "warmUp"));
    }

    /// Runs the script on a thread of the sandbox. Dropping the future stops it.
    pub(crate) async fn run(self) -> Outcome {
        self.resume(None).await.0
    }

    /// Runs the script among the globals that an earlier one has `kept`, if it left any.
    pub(crate) async fn resume(self, kept: Option<Kept>) -> (Outcome, Option<Kept>) {
        let stop = StopOnDrop(Arc::default());
        let (reply, mut ended) = tokio::sync::mpsc::unbounded_channel();
        let reply = move |outcome, kept| drop(reply.send((outcome, kept)));
        match worker::submit(self, kept, stop.0.clone(), reply) {
            Ok(()) => ended.recv().await.unwrap_or_else(|| (lost().into(), None)),
            Err(error) => (error.into(), None),
        }
    }
}

fn lost() -> ScriptError {
    ScriptError::Unavailable("its thread ended".into())
}

struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
