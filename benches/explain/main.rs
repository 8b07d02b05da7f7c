//! Runs the jobs of `echolot explain` over `cases.json`, on the user's local model, and prints a
//! line of JSON for each answer. Arguments choose jobs. Judging the answers is left to the reader.

use std::error::Error;
use std::time::Instant;

use echolot_agent::Session;
use echolot_agent::explain::{Answer, ExplainError, Explainer, MockLog};
use echolot_core::flow::{Flow, Outline, Plan, Run};
use echolot_core::home::Home;
use echolot_core::mock::{Listen, Mock, MockServer, Route, RouteResponse, Site};
use echolot_core::send::{Engine, SendSpec};
use echolot_core::workspace::Workspace;
use echolot_testkit::{Reply, Scratch, Server};
use serde_json::{Value, json};

type Outcome<T> = Result<T, Box<dyn Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let cases: Value = serde_json::from_str(include_str!("cases.json"))?;
    let (scratch, server) = (Scratch::new(), serve(cases.clone()));
    for case in list(&cases["responses"]) {
        let (name, (method, target)) = (text(&case["name"]), request(&case["request"]));
        let url = server.url(target);
        match &case["sent"] {
            Value::Null => scratch.request(name, method, &url, ""),
            sent => scratch.json_request(name, method, &url, &sent.to_string(), ""),
        };
    }
    let workspace = Workspace::open(scratch.root())?;
    // The session brings the model. Sending is left to an engine that keeps nothing in the home.
    let session = Session::builder(workspace.clone()).home(Home::locate()?);
    let (session, engine) = (
        session.build()?,
        Engine::builder(workspace.clone()).build()?,
    );
    let model = Explainer::find(&session)?.ok_or("run `echolot explain --setup` first")?;
    let send = async |name: &str| {
        let path = workspace.locate_request(name)?;
        Outcome::Ok(engine.send(SendSpec::saved(path)).await?)
    };

    let first = send("order").await?;
    job("load", "order", said(model.suggest_name(&first))).await;
    for case in list(&cases["flows"]) {
        let name = text(&case["name"]);
        let outline: Outline = serde_json::from_value(json!({ "blocks": case["blocks"] }))?;
        let mut flow = outline.apply(&Flow {
            slug: name.into(),
            name: name.into(),
            ..Flow::default()
        })?;
        workspace.edit("Add a flow", |draft| flow.save(draft))?;
        let plan = Plan::load(&workspace, name)?;
        let record = Run::new(&engine, &plan).start().await?.record;
        job("run", name, said(model.explain_run(&record))).await;
    }
    for case in list(&cases["logs"]) {
        let mut mock = Mock::new("Cases");
        for route in list(&case["routes"]) {
            let ((method, path), status) = (request(&route[0]), number(&route[1]));
            let responses = vec![RouteResponse::new(status, "{}")];
            mock.set_route(Route::new(method, path, responses));
        }
        let mock = MockServer::start(Site::new(&mock, None)?, Listen::loopback(0))?;
        for call in list(&case["calls"]) {
            let (method, path) = request(&call[0]);
            let name = format!("call-{}", mock.log().total());
            let name = format!("{}-{name}", text(&case["name"]));
            scratch.request(&name, method, &format!("{}{path}", mock.url()), "");
            for _ in 0..number(&call[1]) {
                send(&name).await?;
            }
        }
        let log = MockLog::of(&session, mock.log()).await?;
        job("log", text(&case["name"]), said(model.summarize_log(&log))).await;
    }
    for case in list(&cases["responses"]) {
        let name = text(&case["name"]);
        let exchange = send(name).await?;
        if exchange.response.status >= 400 {
            job("error", name, said(model.explain_error(&exchange))).await;
        } else {
            job("summary", name, said(model.summarize(&exchange))).await;
        }
        if exchange.response.status < 400 && case["body"].is_object() {
            let checks = async {
                let checks = model.suggest_checks(&exchange).await?;
                let checks: Vec<_> = checks.into_iter().map(|it| it.description).collect();
                Ok(json!({ "answer": checks }))
            };
            job("checks", name, checks).await;
        }
        job("name", name, said(model.suggest_name(&exchange))).await;
        let comment = async {
            let off = || ExplainError::NothingYet("the setting `comments` is off".into());
            model.comment(&exchange).await?.ok_or_else(off)
        };
        job("comment", name, said(comment)).await;
    }
    Ok(())
}

fn serve(cases: Value) -> Server {
    Server::start(move |seen| {
        let is_asked = |case: &&Value| request(&case["request"]).1 == seen.target;
        let Some(case) = list(&cases["responses"]).iter().find(is_asked) else {
            return Reply::new(404, "");
        };
        let status = number(&case["status"]);
        let reply = match &case["body"] {
            Value::Null => Reply::new(status, ""),
            Value::String(body) => {
                Reply::new(status, body.clone()).header("content-type", text(&case["type"]))
            }
            body => Reply::json(status, body),
        };
        match case["header"][0].as_str() {
            Some(name) => reply.header(name.to_owned().leak(), text(&case["header"][1])),
            None => reply,
        }
    })
}

async fn said(
    answer: impl Future<Output = Result<Answer, ExplainError>>,
) -> Result<Value, ExplainError> {
    let answer = answer.await?;
    Ok(json!({ "digest": answer.digest, "answer": answer.text }))
}

async fn job(job: &str, case: &str, work: impl Future<Output = Result<Value, ExplainError>>) {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    if !(wanted.is_empty() || job == "load" || wanted.iter().any(|name| name == job)) {
        return;
    }
    let (ticks, start) = (cpu_ticks(), Instant::now());
    let mut line = (work.await).unwrap_or_else(|error| json!({ "error": error.to_string() }));
    let cpu = ticks.zip(cpu_ticks()).map(|(from, to)| (to - from) / 100.0);
    let wall = start.elapsed().as_secs();
    let mut all = json!({ "job": job, "case": case, "cpu_seconds": cpu, "wall_seconds": wall });
    if let Some((all, line)) = all.as_object_mut().zip(line.as_object_mut()) {
        all.append(line);
    }
    println!("{all}");
}

/// Hundredths of a second that all threads of this process have used; known on Linux only.
fn cpu_ticks() -> Option<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    let fields = stat.rsplit(") ").next()?.split(' ').skip(11).take(2);
    fields.map(|ticks| ticks.parse::<f64>().ok()).sum()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn number(value: &Value) -> u16 {
    value.as_u64().unwrap_or_default() as u16
}

/// The method and the target of `GET /books`.
fn request(value: &Value) -> (&str, &str) {
    text(value).split_once(' ').unwrap_or_default()
}
