//! One QuickJS runtime with our globals.
//!
//! A new realm costs far more than a typical script, so one is reused. That is safe because its
//! built-ins and libraries are frozen, the globals that a script leaves are removed, and a realm
//! that cannot be restored is dropped. A script that extends the built-ins gets an unfrozen
//! realm of its own.

use std::cell::RefCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rquickjs::context::EvalOptions;
use rquickjs::{
    Atom, Coerced, Context, Ctx, Exception, Filter, Function, Object, Persistent, Runtime, Value,
};

use super::input::Input;
use super::worker::Reply;
use super::{Host, Limits, LogLine, Outcome, Script, ScriptError, TestResult};
use crate::check;
use crate::exchange::{Headers, Response};
use crate::workspace::{Assertion, Check, Target};

/// Bytes of native stack that JavaScript may use.
pub(super) const MAX_STACK_BYTES: usize = 8 << 20;

/// Bytes of log lines and test results that are kept for one script.
const MAX_REPORT_BYTES: usize = 4 << 20;

/// A script that is still running after this many interrupts is given up.
const MAX_INTERRUPTS: u32 = 64;

/// The libraries that `load` in `js/realm.js` compiles when a script first needs them. Each is
/// one function expression that takes the `Library` object and returns its exports. Exports
/// outlive the script, so a library keeps no state: that belongs on the `Run`.
const LIBRARIES: &[(&str, &str)] = &[
    ("answers", include_str!("js/answers.js")),
    ("assert", include_str!("js/assert.js")),
    ("axios", include_str!("js/axios.js")),
    ("bruno", include_str!("js/bruno.js")),
    ("bruno-checks", include_str!("js/bruno-checks.js")),
    ("bruno-messages", include_str!("js/bruno-messages.js")),
    ("buffer", include_str!("js/buffer.js")),
    ("bytes", include_str!("js/bytes.js")),
    ("ciphers", include_str!("js/ciphers.js")),
    ("code", include_str!("js/code.js")),
    ("code-url", include_str!("js/code-url.js")),
    ("collection", include_str!("js/collection.js")),
    ("console", include_str!("js/console.js")),
    ("content", include_str!("js/content.js")),
    ("crypto", include_str!("js/crypto.js")),
    ("errors", include_str!("js/errors.js")),
    ("event", include_str!("js/event.js")),
    ("expect", include_str!("js/expect.js")),
    ("harden", include_str!("js/harden.js")),
    ("http-client", include_str!("js/http-client.js")),
    ("insomnia", include_str!("js/insomnia.js")),
    ("jwt", include_str!("js/jwt.js")),
    ("legacy", include_str!("js/legacy.js")),
    ("lists", include_str!("js/lists.js")),
    ("locale", include_str!("js/locale.js")),
    ("lodash", include_str!("js/lodash.js")),
    ("masks", include_str!("js/masks.js")),
    ("modules", include_str!("js/modules.js")),
    ("moment", include_str!("js/moment.js")),
    ("node", include_str!("js/node.js")),
    ("packages", include_str!("js/packages.js")),
    ("parts", include_str!("js/parts.js")),
    ("pm", include_str!("js/pm.js")),
    ("postman", include_str!("js/postman.js")),
    ("promise", include_str!("js/promise.js")),
    ("request", include_str!("js/request.js")),
    ("schemas", include_str!("js/schemas.js")),
    ("sugar", include_str!("js/sugar.js")),
    ("timers", include_str!("js/timers.js")),
    ("values", include_str!("js/values.js")),
    ("web", include_str!("js/web.js")),
    ("webcrypto", include_str!("js/webcrypto.js")),
    ("xml", include_str!("js/xml.js")),
];

/// What the native functions share with the script that is running.
#[derive(Default)]
struct Running {
    limits: Limits,
    deadline: Option<Instant>,
    stop: Arc<AtomicBool>,
    interrupted: bool,
    interrupts: u32,
    /// Where to say that the script overran, should it never return.
    last_resort: Option<Reply>,
    tests: Vec<TestResult>,
    logs: Vec<LogLine>,
    reported: usize,
    host: Option<Arc<dyn Host>>,
    inputs: Vec<Input>,
    /// The rejected promises that nothing has handled so far, each with its reason.
    rejected: Vec<(u64, String)>,
}

impl Running {
    fn must_stop(&mut self) -> bool {
        self.interrupted |= self.stop.load(Ordering::Relaxed)
            || self
                .deadline
                .is_some_and(|deadline| Instant::now() > deadline)
            || self.reported > MAX_REPORT_BYTES;
        self.interrupted
    }

    /// Whether QuickJS is to interrupt the script. A script cannot catch that, but a few built-ins
    /// turn it into a rejection. `js/promise.js` covers those that scripts use. A loop around any
    /// other would go on for ever, so its thread is put to sleep for good.
    fn interrupt(&mut self) -> bool {
        self.interrupts += u32::from(self.must_stop());
        if self.interrupts > MAX_INTERRUPTS
            && let Some(reply) = self.last_resort.take()
        {
            reply(ScriptError::Time(self.limits.time).into(), None);
            loop {
                std::thread::park();
            }
        }
        self.interrupted
    }

    fn count(&mut self, bytes: usize) {
        self.reported += bytes + 32;
    }
}

/// What a script leaves of its realm.
#[derive(Clone, Copy)]
enum Left {
    /// It is as it was before.
    Clean,
    /// It holds what the script defined, for the one that follows.
    Kept,
    Spoiled,
}

/// The realms of one thread.
#[derive(Default)]
pub(super) struct Realms {
    warm: Option<Realm>,
    kept: Option<Realm>,
}

impl Realms {
    /// Runs a script in the kept realm, or else in a clean one.
    pub fn run(&mut self, script: &Script, stop: Arc<AtomicBool>, reply: Reply) -> Outcome {
        let realm = self.kept.take().map(Ok).unwrap_or_else(|| {
            let frozen = !super::built_ins::may_be_changed_by(script);
            let warm = self.warm.take_if(|_| frozen);
            warm.map_or_else(|| Realm::new(frozen), Ok)
        });
        let realm = match realm {
            Ok(realm) => realm,
            Err(error) => return ScriptError::Unavailable(error.to_string()).into(),
        };
        let (outcome, left) = realm.evaluate(script, stop, reply);
        match left {
            Left::Clean if realm.frozen => self.warm = Some(realm),
            Left::Kept => self.kept = Some(realm),
            _ => {}
        }
        outcome
    }

    /// Whether the next script must be the sequel of the last.
    pub fn is_kept(&self) -> bool {
        self.kept.is_some()
    }
}

// The order of the fields is the order in which QuickJS needs them dropped.
struct Realm {
    driver: Persistent<Object<'static>>,
    context: Context,
    running: Rc<RefCell<Running>>,
    frozen: bool,
}

impl Realm {
    fn new(frozen: bool) -> rquickjs::Result<Self> {
        let runtime = Runtime::new()?;
        runtime.set_max_stack_size(MAX_STACK_BYTES);
        let running = Rc::<RefCell<Running>>::default();
        let watched = running.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || watched.borrow_mut().interrupt())));
        let watched = running.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, promise, reason, handled| {
                note_rejection(&watched, &ctx, &promise, &reason, handled)
            },
        )));
        let context = Context::full(&runtime)?;
        let driver = context.with(|ctx| {
            let install: Function = compile(&ctx, "realm", include_str!("js/realm.js"))?;
            let driver: Object = install.call((natives(&ctx, &running)?, frozen))?;
            rquickjs::Result::Ok(Persistent::save(&ctx, driver))
        })?;
        Ok(Self {
            driver,
            context,
            running,
            frozen,
        })
    }

    fn evaluate(&self, script: &Script, stop: Arc<AtomicBool>, reply: Reply) -> (Outcome, Left) {
        let deadline = Instant::now().checked_add(script.limits.time);
        self.running.replace(Running {
            limits: script.limits,
            deadline,
            stop,
            last_resort: Some(reply),
            host: script.host.clone(),
            inputs: script.inputs.clone(),
            ..Running::default()
        });
        self.context
            .runtime()
            .set_memory_limit(script.limits.memory);
        let ended = self.drive(script);
        let running = self.running.take();
        let (value, left) = match ended {
            _ if running.reported > MAX_REPORT_BYTES => {
                let message = format!("the script logged more than {} MB", MAX_REPORT_BYTES >> 20);
                (
                    Err(ScriptError::Thrown {
                        message,
                        line: None,
                    }),
                    Left::Spoiled,
                )
            }
            _ if running.interrupted => {
                (Err(ScriptError::Time(running.limits.time)), Left::Spoiled)
            }
            Ok((Ok(_), left)) if !running.rejected.is_empty() => {
                let message = format!(
                    "nothing handled a rejected promise: {}",
                    running.rejected[0].1
                );
                (
                    Err(ScriptError::Thrown {
                        message,
                        line: None,
                    }),
                    left,
                )
            }
            Ok(ended) => ended,
            // The driver catches all that a script throws, unless it has no memory left to do so.
            Err(_) => (
                Err(ScriptError::Memory(running.limits.memory)),
                Left::Spoiled,
            ),
        };
        (
            Outcome {
                value,
                tests: running.tests,
                logs: running.logs,
            },
            left,
        )
    }

    /// Calls the driver of `js/realm.js`.
    fn step<T>(
        &self,
        work: impl for<'js> FnOnce(&Ctx<'js>, Object<'js>) -> rquickjs::Result<T>,
    ) -> rquickjs::Result<T> {
        self.context.with(|ctx| {
            let driver = self.driver.clone().restore(&ctx)?;
            work(&ctx, driver).inspect_err(|_| drop(ctx.catch()))
        })
    }

    /// Raises the limits for the responses that have arrived. QuickJS takes that only between steps.
    fn make_room(&self, script: &Script) {
        let Some(host) = &script.host else { return };
        let limits = script.limits.with_room_for(host.largest_body());
        let running = &mut *self.running.borrow_mut();
        if let Some(deadline) = &mut running.deadline {
            *deadline += limits.time.saturating_sub(running.limits.time);
        }
        running.limits = limits;
        self.context.runtime().set_memory_limit(limits.memory);
    }

    fn drive(&self, script: &Script) -> rquickjs::Result<(Result<String, ScriptError>, Left)> {
        let names: Vec<&str> = script.inputs.iter().map(|it| it.name.as_str()).collect();
        let references: Vec<_> = script
            .inputs
            .iter()
            .zip(0..)
            .map(|(it, at)| it.reference(at))
            .collect();
        let texts: Vec<&str> = (references.iter().zip(&script.inputs))
            .map(|(reference, input)| reference.as_deref().unwrap_or(&input.json))
            .collect();
        self.step(|_, driver| {
            let start: Function = driver.get("start")?;
            start.call::<_, ()>((
                script.form,
                script.code.as_str(),
                names,
                texts,
                script.refuses_masks,
            ))
        })?;
        loop {
            self.make_room(script);
            let goes_on = self.step(|ctx, driver| {
                ctx.drain_jobs().map_err(|_| rquickjs::Error::Exception)?;
                if self.running.borrow_mut().must_stop() {
                    return Ok(false);
                }
                driver.get::<_, Function>("advance")?.call::<_, bool>(())
            })?;
            if !goes_on {
                return self.step(|_, driver| Self::finish(script, &driver));
            }
        }
    }

    fn finish(
        script: &Script,
        driver: &Object<'_>,
    ) -> rquickjs::Result<(Result<String, ScriptError>, Left)> {
        let finish: Function = driver.get("finish")?;
        let end: Object = finish.call((script.sequel.is_some(),))?;
        let value = match end.get::<_, Option<String>>("json")? {
            Some(json) => Ok(json),
            None => match end.get::<_, String>("message")? {
                message if message.starts_with("InternalError: out of memory") => {
                    return Err(rquickjs::Error::Allocation);
                }
                message => Err(ScriptError::Thrown {
                    message,
                    line: end.get("line")?,
                }),
            },
        };
        let left = match (end.get("kept")?, end.get("clean")?) {
            (true, _) => Left::Kept,
            (_, Some(true)) => Left::Clean,
            _ => Left::Spoiled,
        };
        Ok((value, left))
    }
}

/// An error in a request script's `.then(…)` must not get lost with the tests that follow it.
fn note_rejection(
    running: &RefCell<Running>,
    ctx: &Ctx<'_>,
    promise: &Value<'_>,
    reason: &Value<'_>,
    handled: bool,
) {
    if running.borrow().host.is_none() {
        return;
    }
    let id = BuildHasherDefault::<DefaultHasher>::default().hash_one(promise);
    if handled {
        let rejected = &mut running.borrow_mut().rejected;
        let at = rejected.iter().rposition(|(other, _)| *other == id);
        return drop(at.map(|at| rejected.remove(at)));
    }
    let reason = reason
        .get::<Coerced<String>>()
        .inspect_err(|_| drop(ctx.catch()));
    let reason = reason.map(|text| text.0).unwrap_or_default();
    let mut running = running.borrow_mut();
    running.count(reason.len());
    running.rejected.push((id, reason));
}

/// The `Native` object of `js/realm.js`. Scripts never get hold of it.
fn natives<'js>(ctx: &Ctx<'js>, running: &Rc<RefCell<Running>>) -> rquickjs::Result<Object<'js>> {
    let native = Object::new(ctx.clone())?;
    let state = running.clone();
    let log = move |level: String, text: String| {
        let mut running = state.borrow_mut();
        if !running.must_stop() {
            running.count(text.len());
            running.logs.push(LogLine { level, text });
        }
    };
    let state = running.clone();
    let test = move |name: String, failure: Option<String>, skipped: bool| {
        let mut running = state.borrow_mut();
        if !running.must_stop() {
            running.count(name.len() + failure.as_ref().map_or(0, String::len));
            running.tests.push(TestResult {
                name,
                failure,
                skipped,
            });
        }
    };
    let library = |ctx: Ctx<'js>, name: String| {
        let found = LIBRARIES.iter().find(|(known, _)| *known == name);
        found
            .map(|(name, source)| compile(&ctx, name, source))
            .transpose()
    };
    let evaluate = |ctx: Ctx<'js>, code: String, awaits: bool| {
        let mut options = EvalOptions::default();
        options.strict = false;
        options.promise = awaits;
        // The name that QuickJS gives to the code of an `eval`, so that all of a script has one.
        options.filename = Some("<input>".into());
        ctx.eval_with_options::<Value<'js>, _>(code, options)
    };
    let evaluate_file = |ctx: Ctx<'js>, code: String, file: String| {
        let mut options = EvalOptions::default();
        options.strict = false;
        options.filename = Some(file);
        ctx.eval_with_options::<Value<'js>, _>(code, options)
    };
    let compute = |ctx: Ctx<'js>, name: String, arguments: Vec<String>| {
        let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        super::compute::compute(&name, &arguments)
            .map_err(|problem| Exception::throw_message(&ctx, &problem))
    };
    let state = running.clone();
    let host = move |ctx: Ctx<'js>, name: String, a: String, b: String, c: String| {
        let (host, start) = (state.borrow().host.clone(), Instant::now());
        let Some(host) = host.filter(|_| !state.borrow_mut().must_stop()) else {
            return Err(Exception::throw_message(&ctx, "the script is over"));
        };
        let answer = host.call(&name, [&a, &b, &c]);
        if let Some(deadline) = state
            .borrow_mut()
            .deadline
            .as_mut()
            .filter(|_| host.waits(&name))
        {
            *deadline += start.elapsed();
        }
        answer.map_err(|problem| Exception::throw_message(&ctx, &problem))
    };
    let long = |json: String| has_long_number(&json);
    let state = running.clone();
    let interrupted = move || state.borrow().interrupted;
    let state = running.clone();
    let out_of_memory = move || ScriptError::Memory(state.borrow().limits.memory).to_string();
    let schema_problem = |ctx: Ctx<'js>, schema: String, instance: String| {
        schema_problem(schema, instance).map_err(|problem| Exception::throw_message(&ctx, &problem))
    };
    let state = running.clone();
    let input_text = move |input: usize, start: usize, end: usize| {
        Some(
            state
                .borrow()
                .inputs
                .get(input)?
                .json
                .get(start..end)?
                .to_owned(),
        )
    };
    let state = running.clone();
    let input_child = move |input: usize, start: usize, end: usize, key: String| {
        state
            .borrow()
            .inputs
            .get(input)?
            .child(input, start..end, &key)
    };
    let count_globals = |ctx: Ctx<'js>| {
        let all = Filter::new().string().symbol();
        ctx.globals().own_keys::<Atom<'js>>(all).len()
    };
    native.set("inputText", Function::new(ctx.clone(), input_text)?)?;
    native.set("inputChild", Function::new(ctx.clone(), input_child)?)?;
    native.set("countGlobals", Function::new(ctx.clone(), count_globals)?)?;
    native.set("outOfMemory", Function::new(ctx.clone(), out_of_memory)?)?;
    native.set("interrupted", Function::new(ctx.clone(), interrupted)?)?;
    native.set("host", Function::new(ctx.clone(), host)?)?;
    native.set("hasLongNumber", Function::new(ctx.clone(), long)?)?;
    native.set("log", Function::new(ctx.clone(), log)?)?;
    native.set("test", Function::new(ctx.clone(), test)?)?;
    native.set("library", Function::new(ctx.clone(), library)?)?;
    native.set("evaluate", Function::new(ctx.clone(), evaluate)?)?;
    native.set("evaluateFile", Function::new(ctx.clone(), evaluate_file)?)?;
    native.set("compute", Function::new(ctx.clone(), compute)?)?;
    native.set("schemaProblem", Function::new(ctx.clone(), schema_problem)?)?;
    Ok(native)
}

/// What is wrong with `instance`, judged as a request's `schema` check judges a body. A broken
/// schema is an error, or a test that expects a mismatch would pass.
fn schema_problem(schema: String, instance: String) -> Result<Option<String>, String> {
    let assertion = Assertion::new(Target::Schema, Check::MatchesSchema, schema);
    let response = Response::new(200, Headers::new(), instance.into());
    let result = check::evaluate(&assertion, &assertion.expected, &response);
    if result.passed {
        return Ok(None);
    }
    check::validate(&assertion).map_err(|invalid| invalid.problem)?;
    Ok(Some(result.message))
}

fn compile<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some(format!("echolot:{name}"));
    ctx.eval_with_options(source, options)
}

/// Whether the JSON may hold an integer beyond 2^53, which takes the slower, exact parser.
fn has_long_number(json: &str) -> bool {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b".\"".contains(byte);
    json.as_bytes()
        .split(|byte| !in_word(byte))
        .any(|word| word.len() >= 16 && word.iter().all(u8::is_ascii_digit))
}
