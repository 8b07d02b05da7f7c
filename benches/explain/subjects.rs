//! From the cases to real responses, runs and logs.

use std::sync::Arc;

use echolot_core::flow::{Flow, Outline, Plan, Record, Run};
use echolot_core::mock::{Listen, Mock, MockServer, Route, RouteResponse, Site};
use echolot_core::send::{Engine, Exchange, SendSpec};
use echolot_core::workspace::{Request, Workspace};
use echolot_testkit::{Reply, Scratch, Server};
use serde_json::{Value, json};

use crate::Outcome;

/// A workspace with a request for each response of the cases, and a server that gives them.
pub struct Subjects {
    cases: Value,
    /// It keeps nothing in the user's home.
    engine: Engine,
    _held: (Scratch, Server),
}

impl Subjects {
    pub fn new(json: &str) -> Outcome<Self> {
        let cases: Value = serde_json::from_str(json)?;
        let (scratch, server) = (Scratch::new(), serve(cases.clone()));
        for case in list(&cases["responses"]) {
            let (name, (method, target)) = (text(&case["name"]), request(&case["request"]));
            let url = server.url(target);
            match &case["sent"] {
                Value::Null => scratch.request(name, method, &url, ""),
                sent => scratch.json_request(name, method, &url, &sent.to_string(), ""),
            };
        }
        Ok(Self {
            cases,
            engine: Engine::builder(Workspace::open(scratch.root())?).build()?,
            _held: (scratch, server),
        })
    }

    pub fn workspace(&self) -> Workspace {
        self.engine.workspace().clone()
    }

    /// The cases of a job. Names and comments take turns over all responses.
    pub fn cases(&self, job: &str) -> Vec<&Value> {
        let responses = list(&self.cases["responses"]).iter();
        let is_fine = |case: &&Value| number(&case["status"]) < 400;
        let is_json = |case: &&Value| case["body"].is_object() || case["body"].is_array();
        match job {
            "summary" => responses.filter(is_fine).collect(),
            "error" => responses.filter(|case| !is_fine(case)).collect(),
            "checks" => responses.filter(is_fine).filter(is_json).collect(),
            "name" => responses.skip(1).step_by(2).collect(),
            "comment" => responses.step_by(2).collect(),
            "run" => list(&self.cases["flows"]).iter().collect(),
            _ => list(&self.cases["logs"]).iter().collect(),
        }
    }

    pub async fn send(&self, case: &Value) -> Outcome<Arc<Exchange>> {
        let path = self.workspace().locate_request(text(&case["name"]))?;
        Ok(self.engine.send(SendSpec::saved(path)).await?)
    }

    pub async fn run(&self, case: &Value) -> Outcome<Record> {
        let (name, workspace) = (text(&case["name"]), self.workspace());
        let outline: Outline = serde_json::from_value(json!({ "blocks": case["blocks"] }))?;
        let mut blank = Flow::default();
        (blank.slug, blank.name) = (name.into(), name.into());
        let mut flow = outline.apply(&blank)?;
        workspace.edit("Add a flow", |draft| flow.save(draft))?;
        let plan = Plan::load(&workspace, name)?;
        Ok(Run::new(&self.engine, &plan).start().await?.record)
    }

    /// A mock that has had the case's calls.
    pub async fn mock(&self, case: &Value) -> Outcome<MockServer> {
        let mut mock = Mock::new("Cases");
        for route in list(&case["routes"]) {
            let ((method, path), status) = (request(&route[0]), number(&route[1]));
            let responses = vec![RouteResponse::new(status, "")];
            mock.set_route(Route::new(method, path, responses));
        }
        let mock = MockServer::start(Site::new(&mock, None)?, Listen::loopback(0))?;
        for call in list(&case["calls"]) {
            let (method, path) = request(&call[0]);
            let url = format!("{}{path}", mock.url());
            for _ in 0..number(&call[1]) {
                let request = Request::adhoc(Some(method), &url, Vec::new(), None);
                self.engine.send(SendSpec::unsaved(request)).await?;
            }
        }
        Ok(mock)
    }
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
