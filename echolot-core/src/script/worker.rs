//! The threads that run scripts. QuickJS is bound to its thread and needs a stack of known size.

use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use super::realm::{MAX_STACK_BYTES, Realms};
use super::{Outcome, Script, ScriptError};
use crate::lock;

/// More idle threads than this end instead of waiting.
const MAX_IDLE: usize = 8;

/// Idle threads. The one used last is taken first, so sequential scripts share one warm realm.
static IDLE: Mutex<Vec<Sender<Job>>> = Mutex::new(Vec::new());

/// Takes the outcome to whoever waits for it.
pub(super) type Reply = Arc<dyn Fn(Outcome, Option<Kept>) + Send + Sync>;

/// A thread that holds what a script has defined, for its sequel. It ends when this is dropped.
pub(crate) struct Kept(Sender<Job>);

struct Job {
    script: Script,
    stop: Arc<AtomicBool>,
    reply: Reply,
    /// The thread's only sender: it ends when this is not put back among the idle ones.
    thread: Sender<Job>,
}

/// Hands a script to the `kept` thread, an idle one, or a new one.
pub(super) fn submit(
    script: Script,
    kept: Option<Kept>,
    stop: Arc<AtomicBool>,
    reply: impl Fn(Outcome, Option<Kept>) + Send + Sync + 'static,
) -> Result<(), ScriptError> {
    let idle = || lock(&IDLE).pop();
    let thread = kept.map(|kept| kept.0).or_else(idle);
    let thread = thread.map_or_else(|| spawn(None), Ok)?;
    let job = Job {
        script,
        stop,
        reply: Arc::new(reply),
        thread: thread.clone(),
    };
    thread
        .send(job)
        .map_err(|error| ScriptError::Unavailable(error.to_string()))
}

/// Starts a thread that runs `script` first, unless one is idle. The next job waits for that
/// thread, and does not start another.
pub(super) fn warm_up(script: Script) {
    let mut idle = lock(&IDLE);
    if idle.is_empty() {
        // If this fails, so does the next job, which then says why.
        idle.extend(spawn(Some(script)));
    }
}

fn spawn(first: Option<Script>) -> Result<Sender<Job>, ScriptError> {
    let (sender, jobs) = channel();
    std::thread::Builder::new()
        .name("echolot-script".into())
        .stack_size(2 * MAX_STACK_BYTES)
        .spawn(move || serve(first, &jobs))
        .map_err(|error| ScriptError::Unavailable(error.to_string()))?;
    Ok(sender)
}

fn serve(first: Option<Script>, jobs: &Receiver<Job>) {
    let mut realms = Realms::default();
    if let Some(script) = first {
        realms.run(&script, Arc::default(), Arc::new(|_, _| {}));
    }
    for job in jobs {
        let outcome = realms.run(&job.script, job.stop, job.reply.clone());
        if realms.is_kept() {
            (job.reply)(outcome, Some(Kept(job.thread)));
            continue;
        }
        let mut idle = lock(&IDLE);
        if idle.len() < MAX_IDLE {
            idle.push(job.thread);
        }
        drop(idle);
        (job.reply)(outcome, None);
    }
}
