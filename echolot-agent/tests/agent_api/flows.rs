//! Flows through the tools: building one, explaining a failure, and the gate inside.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use echolot_agent::gate::{Answer, Question, Trust};
use echolot_agent::{Agent, CallStatus, Session};
use echolot_core::flow::{Flow, Outline, Plan};
use echolot_core::home::Home;
use echolot_core::secret::Secrets;
use echolot_policy::Preset;
use echolot_providers::Scripted;
use echolot_testkit::{Reply, Scratch, Server};
use serde_json::{Value, json};

use crate::kit::{events, results, workspace};

/// Its field has no telling name, so only the flow makes it a secret.
const TICKET: &str = "tk-5d1e9a40c7b3f268";
const PASSWORD: &str = "pw-correct-horse";

/// Sign-in, and seven orders in pages of three. Once `broken`, page 2 fails and quotes the ticket.
fn shop(broken: Arc<AtomicBool>) -> (Scratch, Server) {
    let server = Server::start(move |seen| {
        let page = seen
            .target
            .strip_prefix("/orders?page=")
            .and_then(|page| page.parse::<u64>().ok());
        match page {
            None if seen.text().contains(PASSWORD) => Reply::json(
                200,
                json!({ "ticket": TICKET, "access_token": "at-77c1e0b95a" }),
            ),
            Some(2) if broken.load(Ordering::SeqCst) => Reply::json(
                429,
                json!({ "error": format!("quota of {TICKET} used up") }),
            ),
            Some(page) if seen.header("x-ticket") == Some(TICKET) => {
                let items: Vec<_> = (page * 3 - 2..=7.min(page * 3))
                    .map(|n| json!({ "id": 7_300_000_000_000_000_120 + n }))
                    .collect();
                Reply::json(
                    200,
                    json!({ "items": items, "next": (page < 3).then_some(page + 1) }),
                )
            }
            _ => Reply::json(401, "{}"),
        }
    });
    let scratch = Scratch::new();
    scratch.manifest(&format!("[[variables]]\nname = 'base'\nvalue = '{}'\n[[variables]]\nname = 'password'\nsecret = true", server.url("")));
    scratch.json_request(
        "sign-in",
        "POST",
        "{{base}}/sign-in",
        r#"{"password":"{{password}}"}"#,
        "",
    );
    scratch.request(
        "orders",
        "GET",
        "{{base}}/orders?page={{page}}",
        "[[headers]]\nname = 'X-Ticket'\nvalue = '{{ticket}}'",
    );
    (scratch, server)
}

fn export(scope: &str) -> Value {
    json!([
        { "id": "login", "kind": "request", "from": ["start"], "settings": { "request": "sign-in" } },
        { "id": "say", "kind": "log", "from": ["login"] },
        { "id": "keep", "kind": "set-variable", "from": ["say"], "settings": { "variables": [{ "name": "ticket", "path": "body.ticket", "scope": scope, "secret": true }] } },
        { "id": "pages", "kind": "repeat", "from": ["keep"], "settings": { "count": 100, "until": "!value.body.next" } },
        { "id": "n", "kind": "evaluate", "from": ["pages"], "settings": { "code": "value + 1" } },
        { "id": "list", "kind": "request", "from": ["page=n"], "settings": { "request": "orders" } },
        { "id": "each", "kind": "write-file", "from": ["list"], "settings": { "path": "exports/{{body.items[0].id}}.json" } },
        { "id": "all", "kind": "collect", "from": ["list"] },
        { "id": "items", "kind": "evaluate", "from": ["all"], "settings": { "code": "value.flatMap((page) => page.body.items)" } },
        { "id": "file", "kind": "write-file", "from": ["items"], "settings": { "path": "exports/orders.csv", "format": "csv" } },
        { "id": "out", "kind": "output", "from": ["file"] },
    ])
}

/// Writes the flow `test`, as the user.
pub fn write(scratch: &Scratch, blocks: Value) {
    let outline: Outline = serde_json::from_value(json!({ "blocks": blocks })).unwrap();
    let mut base = Flow::load(&workspace(scratch), "test").unwrap_or_default();
    base.slug = "test".into();
    let mut flow = outline.apply(&base).unwrap();
    workspace(scratch)
        .edit("Save", |draft| flow.save(draft))
        .unwrap();
}

pub fn permit(scratch: &Scratch) {
    let file = "flows/test.flow.toml";
    scratch.write(file, scratch.read(file) + "\n[mcp]\n");
    let version = Plan::load(&workspace(scratch), "test").unwrap().version();
    Trust::open(&Home::at(scratch.home()), &workspace(scratch))
        .permit(version)
        .unwrap();
}

fn secrets() -> Secrets {
    Secrets::default().with_variables([("ECHOLOT_SECRET_PASSWORD".to_owned(), PASSWORD.to_owned())])
}

/// The questions that were asked.
#[derive(Clone, Default)]
struct Asked(Arc<Mutex<Vec<String>>>);

impl Asked {
    fn answering(
        &self,
        answer: impl Fn(&str) -> Answer + Send + Sync + 'static,
    ) -> impl Fn(&Question) -> Answer + Send + Sync + 'static {
        let asked = self.0.clone();
        move |question| {
            asked.lock().unwrap().push(question.to_string());
            answer(&question.to_string())
        }
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn session(
    scratch: &Scratch,
    environment: Option<&str>,
    answer: impl Fn(&str) -> Answer + Send + Sync + 'static,
) -> (Session, Asked) {
    let asked = Asked::default();
    let builder = Session::builder(workspace(scratch))
        .home(Home::at(scratch.home()))
        .secrets(secrets());
    let session = builder.approver(asked.answering(answer)).build().unwrap();
    session.engine().use_environment(environment).unwrap();
    (session, asked)
}

async fn try_flow(session: &Session) -> (CallStatus, String) {
    let outcome = session.call("try_flow", r#"{"flow": "test"}"#).await;
    (outcome.status, outcome.output.into_string())
}

/// Asks a scripted model that makes these calls. Gives their results, and the questions.
async fn converse(
    scratch: &Scratch,
    task: &str,
    calls: &[(&str, Value)],
) -> (Vec<String>, Vec<String>) {
    let model = calls
        .iter()
        .fold(Scripted::new(), |model, (tool, arguments)| {
            model.call(*tool, arguments)
        });
    let (model, asked) = (model.say("Done."), Asked::default());
    let builder = Agent::builder(workspace(scratch))
        .home(Home::at(scratch.home()))
        .secrets(secrets())
        .provider(model.clone());
    let agent = builder
        .approver(asked.answering(|_| Answer::Once))
        .build()
        .unwrap();
    let events = events(agent.conversation().send(task)).await;
    assert!(
        results(&events)
            .iter()
            .all(|result| result.status.is_done()),
        "{events:#?}"
    );
    let outputs = results(&events)
        .iter()
        .map(|result| result.output.to_string())
        .collect();
    let (seen, questions) = (format!("{:?} {events:?}", model.requests()), asked.take());
    drop(agent);
    for secret in [TICKET, PASSWORD] {
        assert!(!seen.contains(secret) && !questions.concat().contains(secret));
        assert_eq!(scratch.files_holding(secret), [] as [std::path::PathBuf; 0]);
    }
    (outputs, questions)
}

fn steady(server: &Server, text: &str) -> String {
    let times = regex::Regex::new(
        r#"\d+ ms|\d{4}-\d\d-\d\dT[\d:]+Z|"time":\d+|"date":"[^"]*"|\d+ bytes|echolot/[\d.]+"#,
    )
    .unwrap();
    times
        .replace_all(&text.replace(server.host(), "shop"), "…")
        .into_owned()
}

#[tokio::test]
async fn the_assistant_builds_a_flow_that_signs_in_and_exports_every_page() {
    let (scratch, server) = shop(Arc::default());
    let calls = [
        ("read_flow", json!({})),
        (
            "save_flow",
            json!({ "name": "Export orders", "blocks": export("run") }),
        ),
        ("try_flow", json!({ "flow": "Export orders" })),
        ("read_flow", json!({ "flow": "export-orders" })),
    ];
    let (outputs, questions) = converse(
        &scratch,
        "Build a flow that signs in and exports every page of the orders",
        &calls,
    )
    .await;
    let rows: String = (1..=7)
        .map(|n| format!("730000000000000012{n}\n"))
        .collect();
    assert_eq!(scratch.read("exports/orders.csv"), format!("id\n{rows}"));
    assert_eq!(server.seen().len(), 4);
    assert_eq!(
        questions.len(),
        2,
        "one to save and one to run: {questions:#?}"
    );
    insta::assert_snapshot!(steady(
        &server,
        &[&*outputs[1], &questions[1], &outputs[2], &outputs[3]].join("\n\n")
    ));
}

#[tokio::test]
async fn the_assistant_finds_out_why_the_users_last_run_failed() {
    let (scratch, server) = shop(Arc::new(true.into()));
    write(&scratch, export("run"));
    let (user, plan) = (
        session(&scratch, None, |_| Answer::Once).0,
        Plan::load(&workspace(&scratch), "test").unwrap(),
    );
    user.flow_run(user.engine(), &plan)
        .unwrap()
        .start()
        .await
        .unwrap();
    drop(user);

    let calls = [("read_flow_run", json!({ "flow": "test" }))];
    let (outputs, questions) =
        converse(&scratch, "Why did the last run of this flow fail?", &calls).await;
    assert_eq!((questions.len(), server.seen().len()), (0, 3));
    assert!(
        outputs[0].contains("Block list #2 failed")
            && outputs[0].contains("quota of ••••••(ticket) used up"),
        "{}",
        outputs[0]
    );
}

#[tokio::test]
async fn a_flow_with_errors_is_not_saved() {
    let (scratch, _server) = shop(Arc::default());
    let (session, asked) = session(&scratch, None, |_| Answer::Once);
    let blocks = json!([{ "id": "a", "kind": "request", "from": ["start"], "settings": { "request": "order" } }]);
    let outcome = session
        .call(
            "save_flow",
            &json!({ "name": "Test", "blocks": blocks }).to_string(),
        )
        .await;
    assert!(
        outcome
            .output
            .contains("block `a`: no request `order`; did you mean `orders`?"),
        "{outcome:?}"
    );
    assert!(!scratch.exists("flows") && asked.take().is_empty());
}

#[tokio::test]
async fn try_flow_always_asks_and_a_session_answer_covers_one_version() {
    let (scratch, server) = shop(Arc::default());
    scratch.environment("dev", "");
    write(&scratch, export("environment"));
    let unattended = Session::builder(workspace(&scratch))
        .policy(Preset::Permissive)
        .build()
        .unwrap();
    assert_eq!(
        (try_flow(&unattended).await.0, server.seen().len()),
        (CallStatus::NobodyToAsk, 0)
    );

    let (session, asked) = session(&scratch, Some("dev"), |_| Answer::Session);
    for questions in [1, 0] {
        let (status, output) = try_flow(&session).await;
        let asked = asked.take();
        assert_eq!(
            (status, asked.len()),
            (CallStatus::Done, questions),
            "{output} {asked:#?}"
        );
    }
    let other_write = session
        .call("save_environment", r#"{"name": "other", "variables": []}"#)
        .await;
    assert_eq!(
        (other_write.status, asked.take().len()),
        (CallStatus::Done, 1)
    );
    scratch.write(
        "requests/orders.req.toml",
        scratch
            .read("requests/orders.req.toml")
            .replace("GET", "OPTIONS"),
    );
    try_flow(&session).await;
    assert_eq!(asked.take().len(), 1);

    assert_eq!(
        session
            .call("delete_item", r#"{"path": "flows/test"}"#)
            .await
            .status,
        CallStatus::Done
    );
    assert!(asked.take()[0].contains("destructive") && !scratch.exists("flows/test.flow.toml"));
}

#[tokio::test]
async fn an_offered_flow_is_a_tool_while_its_version_is_permitted() {
    let (scratch, server) = (Scratch::new(), Server::echo());
    scratch.request("get", "GET", &server.url("/{{id}}"), "");
    write(
        &scratch,
        json!([
            { "id": "get", "kind": "request", "from": ["start"], "settings": { "request": "get" } },
            { "id": "pick", "kind": "select", "from": ["get"], "settings": { "fields": [{ "name": "at", "path": "body.target" }] } },
            { "id": "out", "kind": "output", "from": ["pick"] },
        ]),
    );
    let inputs = "[[inputs]]\nname = 'id'\ntype = 'number'\nrequired = true\n[[inputs]]\nname = 'pin'\ntype = 'secret'\n";
    scratch.write(
        "flows/test.flow.toml",
        scratch.read("flows/test.flow.toml") + inputs,
    );
    let (session, asked) = session(&scratch, None, |_| Answer::Deny(None));
    assert!(session.tool("flow_test").is_err());

    permit(&scratch);
    let schema = session.tool("flow_test").unwrap().schema().clone();
    assert_eq!(
        (&schema["properties"], &schema["required"]),
        (&json!({ "id": { "type": "number" } }), &json!(["id"]))
    );
    let outcome = session
        .call("flow_test", r#"{"id": 7300000000000000123}"#)
        .await;
    assert_eq!(
        (outcome.output.as_str(), asked.take().len()),
        (r#""/7300000000000000123""#, 0)
    );
    let secret = session.call("try_flow", r#"{"flow": "test", "inputs": [{"name": "id", "value": "1"}, {"name": "pin", "value": "1234"}]}"#).await;
    assert!(secret.output.contains("an agent cannot give"), "{secret:?}");

    scratch.request("get", "DELETE", &server.url("/{{id}}"), "");
    assert!(session.tool("flow_test").is_err());
}

#[tokio::test]
async fn a_permitted_flow_is_no_way_around_the_gate() {
    let (a, b) = (Server::echo(), Server::echo());
    let sends = |base: Value| {
        json!([
            { "id": "base", "kind": "value", "settings": { "value": base } },
            { "id": "rounds", "kind": "repeat", "from": ["base"], "settings": { "count": 5 } },
            { "id": "get", "kind": "request", "from": ["n=rounds", "base"], "settings": { "request": "get" } },
            { "id": "ignore", "kind": "log", "from": ["get.fail"] },
        ])
    };
    let start = |rules: &str, blocks: Value, environment| {
        let scratch = Scratch::new();
        scratch.manifest(&format!(
            "[[variables]]\nname = 'base'\nvalue = '{}'\n{rules}",
            a.url("")
        ));
        scratch
            .request("get", "GET", "{{base}}/{{n}}", "")
            .environment("live", "protected = true");
        write(&scratch, blocks);
        permit(&scratch);
        let (session, asked) = session(&scratch, environment, |_| Answer::Deny(None));
        async move {
            (
                session.call("flow_test", "{}").await.status,
                asked.take(),
                scratch,
            )
        }
    };

    let (status, asked, _) = start("", sends(json!({})), Some("live")).await;
    assert!(
        status == CallStatus::Denied && asked.len() == 1 && asked[0].contains("protected-send"),
        "{asked:?}"
    );
    let (status, asked, _) = start("", sends(json!({ "base": b.url("") })), None).await;
    assert!(
        status == CallStatus::Denied && asked.len() == 1 && asked[0].contains("new-host"),
        "{asked:?}"
    );
    let delete = json!([{ "id": "a", "kind": "tool", "from": ["start"], "settings": { "tool": "delete_item", "arguments": { "path": "get" } } }]);
    let (status, asked, scratch) = start("", delete, None).await;
    assert!(
        !status.is_done()
            && asked[0].contains("destructive")
            && scratch.exists("requests/get.req.toml"),
        "{asked:?}"
    );
    let file = json!([{ "id": "a", "kind": "write-file", "from": ["start"], "settings": { "path": "x.json" } }]);
    let (status, _, scratch) =
        start("[agents.rules]\nworkspace-write = 'refuse'", file, None).await;
    assert!(status == CallStatus::Refused && !scratch.exists("x.json"));
    assert_eq!((a.seen().len(), b.seen().len()), (0, 0));

    let (status, ..) = start("[agents]\nmax-requests = 3", sends(json!({})), None).await;
    assert_eq!((status, a.seen().len()), (CallStatus::Refused, 3));
}

#[tokio::test]
async fn only_a_person_answers_an_approve_block_and_each_time() {
    let scratch = Scratch::new();
    write(
        &scratch,
        json!([
            { "id": "rounds", "kind": "repeat", "from": ["start"], "settings": { "count": 3 } },
            { "id": "sure", "kind": "approve", "from": ["rounds"], "settings": { "message": "Round {{value}}?" } },
            { "id": "all", "kind": "collect", "from": ["sure"] },
            { "id": "out", "kind": "output", "from": ["all"] },
        ]),
    );
    permit(&scratch);
    let (session, asked) = session(&scratch, None, |text| {
        if text.contains("Round 1?") {
            Answer::Deny(None)
        } else {
            Answer::Session
        }
    });
    assert_eq!(
        (
            session.call("flow_test", "{}").await.output.as_str(),
            asked.take().len()
        ),
        ("[0,2]", 3)
    );
    let unattended = Session::builder(workspace(&scratch))
        .home(Home::at(scratch.home()))
        .policy(Preset::Permissive)
        .build()
        .unwrap();
    assert_eq!(
        unattended.call("flow_test", "{}").await.status,
        CallStatus::NobodyToAsk
    );
}

#[tokio::test]
async fn an_agents_blocks_see_masks_and_a_mask_is_never_sent() {
    let (scratch, server) = shop(Arc::default());
    scratch.request("use", "GET", "{{base}}/use?t={{t}}", "");
    let (session, _) = session(&scratch, None, |_| Answer::Once);
    let after_login = |more: Value| {
        let login = json!({ "id": "login", "kind": "request", "from": ["start"], "settings": { "request": "sign-in" } });
        write(
            &scratch,
            [&[login], &more.as_array().unwrap()[..]].concat().into(),
        );
        try_flow(&session)
    };
    let keep = |from: &str, path: &str| json!({ "id": "keep", "kind": "set-variable", "from": [from], "settings": { "variables": [{ "name": "t", "path": path, "scope": "run", "secret": true }] } });
    let send = |from: &str| json!({ "id": "use", "kind": "request", "from": [from], "settings": { "request": "use" } });
    let select = |path: &str| json!({ "id": "pick", "kind": "select", "from": ["login"], "settings": { "fields": [{ "name": "t", "path": path }] } });
    let out = |from: &str| json!({ "id": "out", "kind": "output", "from": [from] });

    let (_, output) = after_login(json!([
        keep("login", "body.ticket"),
        { "id": "saved", "kind": "get-variable", "from": ["keep"], "settings": { "name": "password" } },
        { "id": "cut", "kind": "evaluate", "from": ["login", "p=saved"], "settings": { "code": "[value.body.ticket, value.body.access_token, p].map((text) => text.slice(0, 3))" } },
        out("cut"),
    ])).await;
    assert!(output.contains("value.body.ticket is masked"), "{output}");
    let (_, output) = after_login(json!([
        select("$[?@.access_token > 'at-7' && @.access_token < 'at-8']"),
        out("pick")
    ]))
    .await;
    assert!(output.contains("`access_token` is masked"), "{output}");

    let copy = json!({ "id": "saved", "kind": "get-variable", "settings": { "name": "password" } });
    let guess = json!({ "id": "guess", "kind": "value", "settings": { "value": "at-77" } });
    for blocks in [
        json!([select("body.access_token"), send("t=pick")]),
        json!([copy, keep("saved", ""), send("keep")]),
        json!([guess, keep("guess", ""), send("keep")]),
    ] {
        let (status, output) = after_login(blocks).await;
        assert_eq!(status, CallStatus::Failed, "{output}");
        assert!(server.seen().iter().all(|seen| seen.path() != "/use"));
    }
    after_login(json!([
        select("body"),
        keep("pick", "access_token"),
        send("keep")
    ]))
    .await;
    assert_eq!(server.last().target, "/use?t=at-77c1e0b95a");
}

#[tokio::test]
async fn a_tool_block_calls_tools_but_no_flow() {
    let (scratch, server) = (Scratch::new(), Server::echo());
    scratch
        .request("a", "GET", &server.url("/a"), "")
        .request("b", "GET", &server.url("/b"), "");
    let (session, _) = session(&scratch, None, |_| Answer::Once);
    let tool = |name: &str, arguments: &str| {
        json!([
            { "id": "data", "kind": "value", "settings": { "value": { "paths": ["b", "a"] } } },
            { "id": "call", "kind": "tool", "from": ["data"], "settings": { "tool": name, "arguments": arguments } },
        ])
    };
    write(&scratch, tool("run_collection", r#"{"bail": true}"#));
    assert_eq!(try_flow(&session).await.0, CallStatus::Done);
    assert_eq!(
        server
            .seen()
            .iter()
            .map(|seen| seen.path())
            .collect::<Vec<_>>(),
        ["/b", "/a"]
    );
    write(&scratch, tool("try_flow", r#"{"flow": "test"}"#));
    assert!(
        try_flow(&session)
            .await
            .1
            .contains("a tool block cannot call `try_flow`")
    );
}

#[tokio::test]
async fn a_conversation_is_saved_as_a_flow_that_repeats_its_sends() {
    let scratch = Scratch::new();
    let server =
        Server::start(|seen| Reply::json(if seen.path() == "/gone" { 404 } else { 200 }, "{}"));
    scratch
        .request("gone", "GET", &server.url("/gone"), "")
        .request("here", "GET", &server.url("/here"), "");
    let model = Scripted::new()
        .call("send_request", r#"{"path": "gone"}"#)
        .call("send_request", r#"{"path": "here"}"#)
        .say("Done.");
    let agent = Agent::builder(workspace(&scratch))
        .provider(model)
        .build()
        .unwrap();
    let mut chat = agent.conversation();
    events(chat.send("Look around")).await;
    let flow = chat.save_as_flow().await.unwrap();

    let (session, plan) = (
        agent.session(),
        Plan::load(&workspace(&scratch), &flow.slug).unwrap(),
    );
    let finished = session
        .flow_run(session.engine(), &plan)
        .unwrap()
        .start()
        .await
        .unwrap();
    assert!(
        finished
            .output
            .is_some_and(|output| output.contains("/here")),
        "{}",
        finished.record
    );
    assert_eq!(
        server
            .seen()
            .iter()
            .map(|seen| seen.path())
            .collect::<Vec<_>>(),
        ["/gone", "/here", "/gone", "/here"]
    );
}

#[tokio::test]
async fn a_flow_that_the_model_ran_is_the_last_run() {
    let (scratch, _server) = shop(Arc::new(AtomicBool::new(true)));
    write(&scratch, export("run"));
    let model = Scripted::new().call("try_flow", json!({"flow": "test"}));
    let agent = Agent::builder(workspace(&scratch))
        .provider(model.say("It failed."))
        .secrets(secrets())
        .approver(|_: &Question| Answer::Once);
    let mut chat = agent.build().unwrap().conversation();
    chat.send("Try it").answer().await.unwrap();
    let [chip] = &chat.chips()[..] else { panic!() };
    assert_eq!(chip.label, "Last run: flow test failed");
    assert_eq!(
        chip.sentence,
        r#"The last run was of the flow "test", and it failed at the block "list #2"."#
    );
}
