//! Answers the calls of `pm` (see `script/js/postman.js`) for the scripts of a request.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::json;
use tokio::sync::mpsc::UnboundedSender;

use super::shape::{Shape, vouched};
use super::taint::Taint;
use super::{Trail, xml};
use crate::body::Body;
use crate::check::CheckResult;
use crate::exchange::{Response, SentRequest};
use crate::lock;
use crate::resolved::{Phase, ResolvedRequest};
use crate::script::{Host, Outcome, TestResult};
use crate::send::SendError;
use crate::send::resolve::{AnnouncedAs, SendContext};
use crate::workspace::{Auth, Pair, Request, RequestKind};

/// The largest body that a script can read.
pub(super) const MAX_BODY: u64 = 32 << 20;
/// How many requests the scripts of one event may send.
const MAX_SENDS: usize = 200;
/// How long their timers may wait in all.
const MAX_PAUSE: Duration = Duration::from_secs(600);
const STOPPED: &str = "the request was stopped";

pub(super) type Answer = Result<Option<String>, String>;

/// What a script waits for, on its way to the task that owns the send.
pub(super) enum Outside {
    /// A request of `pm.sendRequest`.
    Send(Box<SendContext>, mpsc::Sender<Result<Response, String>>),
    /// A saved request of `runRequest`.
    Run(Box<SendContext>, mpsc::Sender<Result<Response, String>>),
    Pause(Duration, mpsc::Sender<()>),
}

pub(super) struct Event {
    pub context: SendContext,
    pub state: Mutex<State>,
    pub outside: UnboundedSender<Outside>,
}

pub(super) struct State {
    pub taint: Taint,
    /// The text that the user wrote. Only a `{{token}}` that stands in it is ever filled in, so
    /// that a server cannot name a secret for a script to send back.
    pub written: String,
    /// The bytes of the values that were set.
    pub stored: usize,
    pub trail: Trail,
    /// What went out and what came back, for test scripts.
    pub exchange: Option<(SentRequest, Response)>,
    /// Those of `pm.sendRequest`.
    responses: Vec<Response>,
    sends: usize,
    paused: Duration,
}

impl Host for Event {
    fn call(&self, name: &str, [a, b, c]: [&str; 3]) -> Answer {
        let (context, state) = (&self.context, &mut *lock(&self.state));
        let answer = match name {
            "get" => state.get(context, a, b),
            "set" | "unset" if state.trail.skip => Ok(None),
            "set" => state.set(context, a, b, Some(c)),
            "unset" => state.set(context, a, b, None),
            "names" => state.names(context, a),
            "fill" => state.fill(context, a, b),
            "fillWritten" => state.fill(context, a, &vouched(b, &state.written)),
            "processVariable" => state.process_variable(context, a),
            "module" => state.module(context, a),
            "info" => Ok(Some(info(context))),
            "request" => state.request(context),
            "auth" => Ok(Some(state.auth(context))),
            "change" => state.change(context, a),
            "head" | "headers" | "body" | "bytes" | "address" => state.response(name, a),
            "cookies" => state.cookies(context, a),
            "setCookie" => state.set_cookie(context, a, b),
            "unsetCookie" => state.unset_cookie(context, a, b),
            "clearCookies" => state.clear_cookies(context),
            "pause" => state.pause(self, a),
            "xml" => xml::to_json(a, b),
            "run" => state.run(self, a),
            "send" => state.send(self, a),
            "next" | "skip" | "fail" => Ok(state.steer(context, name, a)),
            other => Err(format!("there is no call `{other}`")),
        };
        // Whatever the script does about the error, it gets no value and its request fails.
        match state.taint.conflict() {
            Some(problem) => {
                state.trail.problem = Some(SendError::script(problem.clone()));
                Err(problem)
            }
            None => answer,
        }
    }

    fn waits(&self, name: &str) -> bool {
        matches!(name, "send" | "run" | "pause")
    }

    fn largest_body(&self) -> u64 {
        let state = lock(&self.state);
        let own = state.exchange.iter().map(|(_, response)| response);
        let sizes = own.chain(&state.responses).map(|it| it.body.len());
        sizes.filter(|&size| size <= MAX_BODY).max().unwrap_or(0)
    }
}

impl State {
    pub fn new(context: &SendContext) -> Self {
        Self {
            taint: Taint::new(&context.engine),
            written: String::new(),
            stored: 0,
            trail: Trail::default(),
            exchange: None,
            responses: Vec::new(),
            sends: 0,
            paused: Duration::ZERO,
        }
    }

    /// Begins the event that has this `code`.
    pub fn begin(&mut self, code: &str, exchange: Option<(SentRequest, Response)>) {
        self.taint.plain(code.to_owned());
        self.written.push_str(code);
        (self.exchange, self.sends, self.paused) = (exchange, 0, Duration::ZERO);
    }

    pub fn finish(&mut self, context: &SendContext, outcome: Outcome) -> Trail {
        let mut trail = std::mem::take(&mut self.trail);
        let logs = outcome.logs.into_iter().map(|line| match &*line.level {
            "log" => line.text,
            level => format!("{level}: {}", line.text),
        });
        trail.logs.extend(logs.map(|line| self.taint.mask(line)));
        for test in outcome.tests {
            if test.skipped {
                trail.skipped_tests.push(self.taint.mask(test.name));
            } else {
                trail.checks.push(verdict(test, |it| self.taint.mask(it)));
            }
        }
        if let Err(error) = outcome.value {
            let phase = self.exchange.as_ref().map_or(Phase::Pre, |_| Phase::Test);
            let files = context
                .resolved
                .scripts(phase)
                .into_iter()
                .map(|(file, _)| file);
            let files = files.collect::<Vec<_>>().join(" or ");
            trail
                .problem
                .get_or_insert(SendError::script(format!("{files}: {error}")));
        }
        if let Some(SendError::Script { problem, .. }) = &mut trail.problem {
            *problem = self.taint.mask(std::mem::take(problem));
        }
        trail
    }

    fn steer(&mut self, context: &SendContext, call: &str, text: &str) -> Option<String> {
        match call {
            "skip" => self.trail.skip = true,
            "fail" => {
                _ = self
                    .trail
                    .problem
                    .get_or_insert(SendError::script(text.to_owned()))
            }
            // A request that is only sent for its response does not steer the run.
            _ if !context.waiting.is_empty() => {}
            _ => *lock(&context.group.next) = Some(text.to_owned()),
        }
        None
    }

    /// As it is written before the send, and as it went out after it.
    fn request(&mut self, context: &SendContext) -> Answer {
        let Some((sent, _)) = self.exchange.clone() else {
            let json = Shape::of(&context.resolved.request).json();
            self.written.push_str(&json);
            self.taint.plain(json.clone());
            return Ok(Some(json));
        };
        self.admit(&sent.body, "request")?;
        self.taint.body(sent.url.clone().into());
        self.taint.headers(&sent.headers);
        as_sent(&sent).map(Some)
    }

    /// The auth as it is written. Of the types that a script cannot assign, it has only the name.
    fn auth(&mut self, context: &SendContext) -> String {
        let auth = context.resolved.auth();
        if !matches!(
            auth,
            Auth::Basic { .. } | Auth::Bearer { .. } | Auth::ApiKey { .. }
        ) {
            return json!({"type": auth.type_name()}).to_string();
        }
        let json = json!(auth).to_string();
        self.written.push_str(&json);
        self.taint.body(json.clone().into());
        json
    }

    /// A body past the limit fails the request, also if the script catches the error.
    fn admit(&mut self, body: &Body, owner: &str) -> Result<(), String> {
        if body.len() > MAX_BODY {
            let problem = format!(
                "the {owner}'s body has {} bytes, and scripts read at most {} MB; `json` checks, and `contains` on the body, take any size",
                body.len(),
                MAX_BODY >> 20
            );
            self.trail.problem = Some(SendError::script(problem.clone()));
            return Err(problem);
        }
        self.taint.body(body.clone());
        Ok(())
    }

    /// The request that a script describes, with what it derived from secrets masked from now on.
    fn shaped(&mut self, json: &str, request: &mut Request) -> Result<bool, String> {
        let shape: Shape =
            serde_json::from_str(json).map_err(|error| format!("this is no request: {error}"))?;
        let reshaped = shape.is_more_than_headers();
        shape.apply(request, &self.written, &mut |text| {
            self.taint.learn_derived(text)
        })?;
        Ok(reshaped)
    }

    fn change(&mut self, context: &SendContext, json: &str) -> Answer {
        let mut request = Request::clone(&context.resolved.request);
        let reshaped = self.shaped(json, &mut request)?;
        if matches!(context.resolved.request.kind, RequestKind::Mcp(_)) {
            let warning = "warn: an MCP call does not take the headers that a script sets";
            self.trail.logs.push(warning.to_owned());
            return if reshaped {
                Err("a script cannot change an MCP call; set a variable for its arguments, or test `pm.request.method === 'MCP'`".into())
            } else {
                Ok(None)
            };
        }
        let mut changed = context.with_request(request);
        changed.announced_as =
            (!reshaped).then(|| AnnouncedAs::Request(context.resolved.request.clone()));
        changed.carried_secrets = self.taint.secrets();
        self.trail.changed = Some(changed);
        Ok(None)
    }

    fn count_send(&mut self) -> Result<(), String> {
        self.sends += 1;
        if self.sends > MAX_SENDS {
            let problem = format!(
                "the scripts of one request may send {MAX_SENDS} others; loop with setNextRequest"
            );
            self.trail.problem = Some(SendError::script(problem.clone()));
            return Err(problem);
        }
        Ok(())
    }

    /// Sends the saved request that `name` is, from the workspace or from a folder above this one.
    fn run(&mut self, event: &Event, name: &str) -> Answer {
        self.count_send()?;
        let (context, name) = (
            &event.context,
            name.trim_end_matches(".bru").trim_end_matches(".yml"),
        );
        let workspace = context.engine.workspace();
        let mut folders = context
            .resolved
            .folders
            .iter()
            .rev()
            .filter(|it| !it.0.is_root());
        let below = folders
            .find_map(|(folder, _)| workspace.locate_request(&format!("{folder}/{name}")).ok());
        let path = below.map_or_else(|| workspace.locate_request(name), Ok);
        let other = context.dependency(&path.map_err(|error| error.to_string())?);
        let other = Box::new(other.map_err(|error| error.to_string())?);
        self.wait_for(event, "runRequest", |reply| Outside::Run(other, reply))
    }

    fn send(&mut self, event: &Event, json: &str) -> Answer {
        self.count_send()?;
        let ResolvedRequest {
            request: own,
            manifest,
            environment,
            ..
        } = &*event.context.resolved;
        let mut request = Request {
            name: format!("{} (script)", own.name),
            ..Request::default()
        };
        request.settings.timeout = Some(30.0);
        request.settings.dialect = own.settings.dialect;
        request.settings.allow_unresolved = own.settings.allow_unresolved;
        self.shaped(json, &mut request)?;
        let resolved =
            ResolvedRequest::unsaved(manifest.clone(), Arc::new(request), environment.clone());
        let mut context = SendContext::new(
            event.context.engine.clone(),
            resolved,
            event.context.group.clone(),
        );
        context.variables.clone_from(&event.context.variables);
        context.carried_secrets = self.taint.secrets();
        self.wait_for(event, "pm.sendRequest", |reply| {
            Outside::Send(Box::new(context), reply)
        })
    }

    /// Hands a request to the task that owns the send, and gives the number of its response.
    fn wait_for(
        &mut self,
        event: &Event,
        function: &str,
        request: impl FnOnce(mpsc::Sender<Result<Response, String>>) -> Outside,
    ) -> Answer {
        let (reply, answer) = mpsc::channel();
        event.outside.send(request(reply)).map_err(|_| STOPPED)?;
        // A callback may pass over the error, and with it its tests.
        let response = answer.recv().map_err(|_| STOPPED)?.inspect_err(|error| {
            let line = self.taint.mask(format!("warn: {function} failed: {error}"));
            self.trail.logs.push(line);
        })?;
        self.responses.push(response);
        Ok(Some((self.responses.len() - 1).to_string()))
    }

    /// Lets this many milliseconds pass, and says so, if the run has real timers.
    fn pause(&mut self, event: &Event, milliseconds: &str) -> Answer {
        if !event.context.group.real_timers {
            return Ok(None);
        }
        let time = Duration::from_millis(milliseconds.parse().map_err(|_| "this is no delay")?);
        self.paused = self.paused.saturating_add(time);
        if self.paused > MAX_PAUSE {
            return Err(format!(
                "the timers of a script may wait {} minutes in all; clear a timer that is no longer needed",
                MAX_PAUSE.as_secs() / 60
            ));
        }
        let (reply, over) = mpsc::channel();
        let pause = Outside::Pause(time, reply);
        event.outside.send(pause).map_err(|_| STOPPED)?;
        over.recv().map_err(|_| STOPPED)?;
        Ok(Some("waited".to_owned()))
    }

    /// A part of the request's `own` response, or of the one with this number.
    fn response(&mut self, part: &str, id: &str) -> Answer {
        let response = match id.parse::<usize>() {
            Ok(at) => self.responses.get(at),
            Err(_) => self.exchange.as_ref().map(|(_, response)| response),
        };
        let response = response.ok_or("there is no such response")?;
        match part {
            "head" => {}
            "headers" => self.taint.headers(&response.headers),
            "address" => self.taint.body(response.url.clone().into()),
            _ => {
                let body = response.body.clone();
                self.admit(&body, "response")?;
                return body_part(&body, part).map(Some);
            }
        }
        response_part(response, part).map(Some)
    }
}

pub(super) fn response_part(response: &Response, part: &str) -> Result<String, String> {
    Ok(match part {
        "head" => format!(
            r#"{{"code":{},"status":{:?},"responseTime":{},"responseSize":{}}}"#,
            response.status,
            response.reason(),
            response.time.as_millis(),
            response.size
        ),
        "headers" => {
            let members = (response.headers.iter())
                .map(|(key, value)| BTreeMap::from([("key", key), ("value", value)]));
            serde_json::to_string(&members.collect::<Vec<_>>()).unwrap_or_default()
        }
        "address" => response.url.clone(),
        _ => body_part(&response.body, part)?,
    })
}

fn body_part(body: &Body, part: &str) -> Result<String, String> {
    match part {
        "bytes" => body
            .bytes()
            .map(hex::encode)
            .map_err(|error| error.to_string()),
        _ => whole_text(body),
    }
}

fn whole_text(body: &Body) -> Result<String, String> {
    let text = body.slice(0, usize::MAX);
    Ok(text.map_err(|error| error.to_string())?.text)
}

/// The verdict of a test that ran, with `mask` applied to its texts.
pub(super) fn verdict(test: TestResult, mut mask: impl FnMut(String) -> String) -> CheckResult {
    let failure = test.failure.map(|it| {
        mask(
            it.strip_prefix("AssertionError: ")
                .unwrap_or(&it)
                .to_owned(),
        )
    });
    CheckResult::new(mask(test.name), failure.map_or(Ok(()), Err))
}

/// The JSON of a request that went out.
pub(super) fn as_sent(sent: &SentRequest) -> Result<String, String> {
    let headers = (sent.headers.iter()).map(|(name, value)| Pair::new(name, value));
    let body = Some(whole_text(&sent.body)?).filter(|body| !body.is_empty());
    let request = Request::adhoc(Some(&sent.method), &sent.url, headers.collect(), body);
    Ok(Shape::of(&request).json())
}

fn info(context: &SendContext) -> String {
    let ResolvedRequest {
        path,
        request,
        environment,
        folders,
        manifest,
    } = &*context.resolved;
    let folders = || folders.iter().rev().map(|(_, folder)| folder);
    let names = folders().map(|it| &it.name).filter(|it| !it.is_empty());
    let location: Vec<_> = [&manifest.name]
        .into_iter()
        .chain(names)
        .chain([&request.name])
        .collect();
    let tags = request.tags.iter().chain(folders().flat_map(|it| &it.tags));
    let info = json!({
        "location": location,
        "collection": manifest.name,
        "description": request.docs,
        "tags": tags.collect::<Vec<_>>(),
        "auth": context.resolved.auth().type_name(),
        "iteration": context.group.iteration.index,
        "iterationCount": context.group.iteration.count,
        "requestName": request.name,
        "requestId": path.as_ref().map(|path| path.as_str()),
        "environment": environment.as_ref().map(|it| &it.name),
    });
    info.to_string()
}
