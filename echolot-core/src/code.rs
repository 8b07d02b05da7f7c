//! Code that an agent wrote, which sends requests and calls tools.
//!
//! The sandbox's thread passes each call to [`run_code`], which does it on the caller's runtime
//! and sends back the answer. So dropping that future ends both the code and its calls.

// Its JavaScript is `script/js/code.js`.

mod messages;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::{Map, Value, json};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::body::Body;
use crate::body::table::Table;
use crate::exchange::Message;
use crate::lock;
use crate::script::{Host, Limits, Script};
use crate::secret::{HIDDEN, MASK, Redactor};
use crate::send::Exchange;

/// The time that the code may compute for. Waiting does not count.
const MAX_TIME: Duration = Duration::from_secs(30);
const MAX_MEMORY_BYTES: usize = 512 << 20;
/// Sends and other calls together.
const MAX_CALLS: u64 = 1000;
const MAX_CONCURRENT_SENDS: u32 = 16;
/// The time in which the code sleeps and has no call open, and the number of its sleeps.
const MAX_SLEEP: Duration = Duration::from_secs(600);
const MAX_SLEEPS: u64 = 10_000;
const MAX_LOG_BYTES: usize = 1 << 20;

const OVER: &str = "the code was stopped";

/// What an agent's code reaches. Every exchange that it gives must be masked.
#[async_trait]
pub trait CodeHost: Sync {
    /// Sends a request, given as the JSON arguments of the tool that sends.
    async fn send(&self, arguments: &str) -> Result<Arc<Exchange>, CodeCallError>;

    /// Calls a tool, and gives its result. No other call or send runs meanwhile.
    async fn call(&self, tool: &str, arguments: &str) -> Result<String, CodeCallError>;

    /// Starts a send as [`send`](Self::send) does, and gives a number for its open connection.
    async fn connect(&self, arguments: &str) -> Result<usize, CodeCallError>;

    /// Sends a message, whose text is a template.
    async fn send_message(&self, connection: usize, message: Message) -> Result<(), CodeCallError>;

    /// The next messages, masked. There are none if none came in time, and `None` once it is over.
    async fn receive(
        &self,
        connection: usize,
        patience: Duration,
    ) -> Result<Option<Vec<Message>>, CodeCallError>;

    /// Ends a connection at once or, if it `waits`, when the server or a stop condition does.
    async fn close(&self, connection: usize, waits: bool) -> Result<Arc<Exchange>, CodeCallError>;

    /// The response with this handle, with all of its body.
    async fn response(&self, handle: &str) -> Result<Arc<Exchange>, CodeCallError>;

    /// The content of a file of the workspace, masked.
    async fn file(&self, path: &str) -> Result<Body, CodeCallError>;
}

/// Why a [`CodeHost`] did not do what the code asked.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum CodeCallError {
    /// It is thrown in the code, which may catch it.
    Failed(String),
    /// It ends the code.
    Refused(String),
}

/// What came of [`run_code`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeOutcome {
    /// What the code returned, if anything: a string as it is and any other value as JSON. Or else
    /// why it did not finish.
    pub value: Result<Option<String>, String>,
    /// What it gave to `console`, a line for each call.
    pub log: String,
    /// Whether it asked for a body with masks as text, and got one that has some.
    pub has_read_masks: bool,
}

/// Runs `code` as the body of an async function that has `send`, `connect`, `response`, `call` and `sleep`.
/// Reading a masked value of a response fails it. Dropping the future stops it.
pub async fn run_code(code: &str, host: &dyn CodeHost, redactor: &Redactor) -> CodeOutcome {
    let (jobs, mut asked) = unbounded_channel();
    let (answer, answers) = mpsc::channel();
    let bridge = Arc::new(Bridge::new(jobs, answers, redactor));
    let script = Script {
        form: "code",
        host: Some(bridge.clone()),
        ..Script::program(code).limits(Limits {
            time: MAX_TIME,
            memory: MAX_MEMORY_BYTES,
        })
    };
    let mut script = Box::pin(script.run());
    let turns = Semaphore::new(MAX_CONCURRENT_SENDS as usize);
    let mut open = FuturesUnordered::new();
    let (mut calls, mut slept) = (0_u32, Duration::ZERO);
    let value = loop {
        let is_only_sleeping = calls == 0 && !open.is_empty();
        let began = tokio::time::Instant::now();
        tokio::select! {
            biased;
            outcome = &mut script => break match outcome.value {
                Ok(json) => Ok(serde_json::from_str(&json).unwrap_or_default()),
                Err(error) => Err(error.to_string()),
            },
            Some((is_call, done)) = open.next() => {
                calls -= u32::from(is_call);
                match done {
                    Ok(Some(json)) => drop(answer.send(json)),
                    Ok(None) => {}
                    Err(refusal) => break Err(refusal),
                }
            }
            Some(job) = asked.recv() => {
                if let Some(time) = job.idle_time() && slept.saturating_add(time) > MAX_SLEEP {
                    let minutes = MAX_SLEEP.as_secs() / 60;
                    break Err(format!("the code would wait for more than {minutes} minutes in all"));
                }
                let is_call = job.idle_time().is_none();
                calls += u32::from(is_call);
                let turns = &turns;
                open.push(async move { (is_call, job.perform(host, turns).await) });
            }
        }
        if is_only_sleeping {
            slept += began.elapsed();
        }
    };
    CodeOutcome {
        value,
        log: std::mem::take(&mut *lock(&bridge.log)),
        has_read_masks: bridge.has_read_masks.load(Ordering::Relaxed),
    }
}

/// What the code asks for. Those with a number are answered under it, in the order that they end.
enum Job {
    Send(u64, String),
    Call(u64, String, String),
    Sleep(u64, Duration),
    Connect(u64, String),
    /// These three have the number of a connection too.
    SendMessage(u64, usize, Message),
    Receive(u64, usize, Duration),
    Close {
        number: u64,
        connection: usize,
        waits: bool,
    },
    /// The code waits for these two.
    Response(String, Reply<Arc<Exchange>>),
    File(String, Reply<Body>),
}

type Reply<T> = mpsc::Sender<Result<T, String>>;

impl Job {
    /// How long it may only wait.
    fn idle_time(&self) -> Option<Duration> {
        match self {
            Self::Sleep(_, time) | Self::Receive(_, _, time) => Some(*time),
            _ => None,
        }
    }

    /// Gives the answer as JSON, or the refusal that ends the code.
    async fn perform(
        self,
        host: &dyn CodeHost,
        turns: &Semaphore,
    ) -> Result<Option<String>, String> {
        let (number, result) = match self {
            Self::Send(number, arguments) => {
                let _turn = turns.acquire().await;
                (number, host.send(&arguments).await.map(|it| head(&it)))
            }
            Self::Call(number, tool, arguments) => {
                let _alone = turns.acquire_many(MAX_CONCURRENT_SENDS).await;
                (number, host.call(&tool, &arguments).await.map(Value::from))
            }
            Self::Sleep(number, time) => {
                tokio::time::sleep(time).await;
                (number, Ok(Value::Null))
            }
            Self::Connect(number, arguments) => {
                (number, host.connect(&arguments).await.map(Value::from))
            }
            Self::SendMessage(number, connection, message) => {
                let sent = host.send_message(connection, message).await;
                (number, sent.map(Value::from))
            }
            Self::Receive(number, connection, patience) => {
                let received = host.receive(connection, patience).await;
                let for_code = |all: Vec<_>| Value::from_iter(all.iter().map(messages::for_code));
                (number, received.map(|it| it.map(for_code).into()))
            }
            Self::Close {
                number,
                connection,
                waits,
            } => (
                number,
                host.close(connection, waits).await.map(|it| head(&it)),
            ),
            Self::Response(handle, reply) => {
                reply
                    .send(unless_refused(host.response(&handle).await)?)
                    .ok();
                return Ok(None);
            }
            Self::File(path, reply) => {
                reply.send(unless_refused(host.file(&path).await)?).ok();
                return Ok(None);
            }
        };
        let answer = match unless_refused(result)? {
            Ok(value) => json!({"job": number.to_string(), "value": value}),
            Err(error) => json!({"job": number.to_string(), "error": error}),
        };
        Ok(Some(answer.to_string()))
    }
}

fn unless_refused<T>(result: Result<T, CodeCallError>) -> Result<Result<T, String>, String> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(CodeCallError::Failed(error)) => Ok(Err(error)),
        Err(CodeCallError::Refused(refusal)) => Err(refusal),
    }
}

/// The `Head` of `script/js/code.js`.
fn head(exchange: &Exchange) -> Value {
    let response = &exchange.response;
    let mut headers = Map::new();
    for (name, value) in response.headers.iter() {
        let name = name.to_ascii_lowercase();
        let joined = match headers.get(&name).and_then(Value::as_str) {
            Some(earlier) => format!("{earlier}, {value}"),
            None => value.to_owned(),
        };
        headers.insert(name, joined.into());
    }
    let mut head = json!({
        "handle": exchange.handle,
        "url": exchange.sent.url,
        "status": response.status.code(),
        "headers": headers,
        "time_ms": response.time.as_micros() as f64 / 1000.0,
        "size": response.size,
    });
    if let Some(ending) = &response.ending {
        head["ending"] = ending.to_string().into();
    }
    head["failed_checks"] = exchange.failures().collect();
    head
}

/// The side of the sandbox's thread.
struct Bridge {
    jobs: UnboundedSender<Job>,
    answers: Mutex<mpsc::Receiver<String>>,
    calls: AtomicU64,
    sleeps: AtomicU64,
    log: Mutex<String>,
    /// Whether `[hidden]` is a mask. Without hidden patterns it is only text.
    hides: bool,
    has_read_masks: AtomicBool,
}

impl Bridge {
    fn new(
        jobs: UnboundedSender<Job>,
        answers: mpsc::Receiver<String>,
        redactor: &Redactor,
    ) -> Self {
        Self {
            hides: redactor.has_hidden_patterns(),
            jobs,
            answers: Mutex::new(answers),
            calls: AtomicU64::new(0),
            sleeps: AtomicU64::new(0),
            log: Mutex::default(),
            has_read_masks: AtomicBool::new(false),
        }
    }

    /// Starts a job, and gives its number.
    fn start(&self, name: &str, a: &str, b: &str) -> Result<String, String> {
        let (counter, most, what) = match name {
            "sleep" | "receive" => (&self.sleeps, MAX_SLEEPS, "sleeps"),
            _ => (&self.calls, MAX_CALLS, "sends and calls"),
        };
        if counter.fetch_add(1, Ordering::Relaxed) >= most {
            return Err(format!(
                "one run of code makes at most {most} {what}; ask for larger pages, or go on in another run"
            ));
        }
        let number = self.calls.load(Ordering::Relaxed) + self.sleeps.load(Ordering::Relaxed);
        let time = |text: &str| Duration::from_millis(text.parse().unwrap_or(u64::MAX));
        let connection = a.parse().unwrap_or(usize::MAX);
        let job = match name {
            "connect" => Job::Connect(number, a.to_owned()),
            "message" => Job::SendMessage(number, connection, messages::from_code(b)?),
            "receive" => Job::Receive(number, connection, time(b)),
            "close" => Job::Close {
                number,
                connection,
                waits: b == "waits",
            },
            "send" => Job::Send(number, a.to_owned()),
            "call" => Job::Call(number, a.to_owned(), b.to_owned()),
            _ => Job::Sleep(number, time(a)),
        };
        self.jobs.send(job).map_err(|_| OVER)?;
        Ok(number.to_string())
    }

    fn wait_for<T>(&self, job: fn(String, Reply<T>) -> Job, name: &str) -> Result<T, String> {
        let (reply, found) = mpsc::channel();
        self.jobs
            .send(job(name.to_owned(), reply))
            .map_err(|_| OVER)?;
        found.recv().map_err(|_| OVER)?
    }

    /// The text of the response or file `name`.
    fn text(&self, body: &Body, name: &str, takes_masks: bool) -> Result<String, String> {
        if body.is_binary().map_err(|error| error.to_string())? {
            return Err(format!("{name} is binary, so it has no text"));
        }
        let text = body.text().map_err(|error| format!("{name}: {error}"))?;
        if takes_masks && (text.contains(MASK) || self.hides && text.contains(HIDDEN)) {
            self.has_read_masks.store(true, Ordering::Relaxed);
        }
        Ok(text.into_owned())
    }

    fn log(&self, line: &str) -> Result<String, String> {
        let mut log = lock(&self.log);
        if log.len() + line.len() > MAX_LOG_BYTES {
            let most = MAX_LOG_BYTES >> 20;
            return Err(format!("the code logged more than {most} MB"));
        }
        log.extend([line, "\n"]);
        Ok(String::new())
    }
}

impl Host for Bridge {
    fn call(&self, name: &str, [a, b, _]: [&str; 3]) -> Result<Option<String>, String> {
        let answer = match name {
            "next" => lock(&self.answers).recv().map_err(|_| OVER.to_owned()),
            "response" => self
                .wait_for(Job::Response, a)
                .map(|it| head(&it).to_string()),
            "body" => self.text(
                &self.wait_for(Job::Response, a)?.response.body,
                a,
                b == "masks",
            ),
            "digest" => self
                .wait_for(Job::Response, a)
                .and_then(|it| digest(&it, b)),
            "file" => self.text(&self.wait_for(Job::File, a)?, a, b == "masks"),
            "hides" => return Ok(self.hides.then(|| "yes".to_owned())),
            "masks" => {
                self.has_read_masks.store(true, Ordering::Relaxed);
                return Ok(None);
            }
            "log" => self.log(a),
            "csv" => csv_rows(a, b),
            "url" => url_parts(a, b),
            "query" => Ok(json!(Vec::from_iter(form_urlencoded::parse(a.as_bytes()))).to_string()),
            _ => self.start(name, a, b),
        };
        answer.map(Some)
    }

    fn waits(&self, name: &str) -> bool {
        matches!(name, "next" | "response" | "file" | "digest")
    }

    fn largest_body(&self) -> u64 {
        0
    }
}

/// The digest of a body in hex. Code never gets the bytes: compressed or in another encoding, they
/// could hold a secret that no mask covers.
fn digest(exchange: &Exchange, algorithm: &str) -> Result<String, String> {
    use sha2::Digest;
    let (response, handle) = (&exchange.response, &exchange.handle);
    let bytes = response.body.bytes().map_err(|error| error.to_string())?;
    let holds = |mask: &str| memchr::memmem::find(&bytes, mask.as_bytes()).is_some();
    if holds(MASK) || holds(HIDDEN) || response.body.len() != response.size {
        return Err(format!(
            "the body of {handle} is masked or was converted, so its bytes are not those that came"
        ));
    }
    match &*algorithm.to_ascii_lowercase().replace('-', "") {
        "sha1" => Ok(hex::encode(sha1::Sha1::digest(&bytes))),
        "sha256" => Ok(hex::encode(sha2::Sha256::digest(&bytes))),
        "sha512" => Ok(hex::encode(sha2::Sha512::digest(&bytes))),
        _ => Err("digest takes 'sha1', 'sha256' or 'sha512'".to_owned()),
    }
}

/// The rows of the CSV `text` as JSON objects. `title` names it in an error.
fn csv_rows(text: &str, title: &str) -> Result<String, String> {
    let table = Table::parse(text.trim_start_matches('\u{feff}')).map_err(|it| match it {
        (Some(line), problem) => format!("{title} is not CSV: line {line}: {problem}"),
        (None, problem) => format!("{title} is not CSV: {problem}"),
    })?;
    let rows = table.rows.iter().map(|row| {
        let cells = table.names.iter().cloned().zip(row.iter().map(Value::from));
        Value::from_iter(cells).to_string()
    });
    Ok(format!("[{}]", Vec::from_iter(rows).join(",")))
}

/// The fields of a `URL` in `js/code-url.js`.
fn url_parts(address: &str, base: &str) -> Result<String, String> {
    let base = url::Url::parse(base).ok();
    let url = url::Url::options().base_url(base.as_ref()).parse(address);
    let url = url.map_err(|error| {
        format!("`{address}` is no URL: {error}. Join one that starts with a variable as text")
    })?;
    let parts = json!({
        "protocol": format!("{}:", url.scheme()),
        "hostname": url::quirks::hostname(&url),
        "port": url::quirks::port(&url),
        "pathname": url.path(),
        "search": url::quirks::search(&url),
        "hash": url::quirks::hash(&url),
    });
    Ok(parts.to_string())
}
