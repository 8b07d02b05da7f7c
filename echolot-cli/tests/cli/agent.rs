//! `echolot agent`, `tool` and `conversation`, with a scripted model behind a real server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use echolot_providers::{ErrorKind, Scripted, Step, Stop, Usage};
use serde_json::{Value, json};

use crate::support::{Output, Reply, Sandbox, ScriptedServer, Server};

const TOKEN: &str = "tok-4f9a1c77e2b0";

/// A shop whose "Create order" fails, and whose books lose their price once `changed` is set.
struct Shop {
    sandbox: Sandbox,
    api: Server,
    changed: Arc<AtomicBool>,
}

impl Shop {
    fn open() -> Self {
        let changed = Arc::new(AtomicBool::new(false));
        let is_changed = changed.clone();
        let api = Server::start(move |seen| match seen.path() {
            "/books" if is_changed.load(Ordering::Relaxed) => {
                Reply::json(200, r#"[{"cost": "9.50"}]"#)
            }
            "/books" => Reply::json(200, r#"[{"price": 9.50}]"#),
            "/export" => Reply::json(200, json!(vec!["a line of the export"; 250_000])),
            _ => Reply::json(
                422,
                json!({"error": "quantity is required", "caller": seen.header("authorization")}),
            ),
        });
        let mut sandbox = Sandbox::new();
        sandbox.env("ECHOLOT_SECRET_TOKEN", TOKEN);
        sandbox
            .manifest(&format!(
                "[[variables]]\nname = \"base\"\nvalue = \"{}\"\n[[variables]]\nname = \"token\"\nsecret = true\n\
                 [auth]\ntype = \"bearer\"\ntoken = \"{{{{token}}}}\"",
                api.url("")
            ))
            .request("list-books", "GET", "{{base}}/books", "")
            .json_request("orders/create-order", "POST", "{{base}}/orders", r#"{"id":7300000000000000123}"#, "");
        Self {
            sandbox,
            api,
            changed,
        }
    }

    fn agent(&self, model: &Scripted, arguments: &[&str]) -> Output {
        let server = ScriptedServer::start(model.clone());
        let flags = server.flags();
        let flags = flags.iter().map(|flag| &**flag);
        self.sandbox.run(
            &["agent"]
                .into_iter()
                .chain(arguments.iter().copied())
                .chain(flags)
                .collect::<Vec<_>>(),
        )
    }

    fn tool(&self, name: &str, arguments: Value) -> Output {
        self.sandbox.run(&[
            "tool",
            name,
            &arguments.to_string(),
            "--policy",
            "permissive",
        ])
    }
}

/// Answers with the newest result, so that a test sees what the model read.
fn and_quote(model: Scripted) -> Scripted {
    model.respond(|request| Step::new().say(request.last_result()))
}

#[test]
fn why_does_it_fail() {
    let shop = Shop::open();
    let model = Scripted::new()
        .call("get_request", json!({"path": "Create order"}))
        .call("send_request", json!({"path": "Create order"}))
        .call(
            "read_response",
            json!({"handle": "r1", "jsonpath": "$.error"}),
        );
    let model = and_quote(model);
    let output = shop
        .agent(
            &model,
            &[
                "Why does Create order fail?",
                "--policy",
                "permissive",
                "-v",
            ],
        )
        .exits(0);
    assert!(output.stdout.contains("quantity is required"), "{output:?}");
    assert!(
        output.stderr.contains("→ send_request") && output.stderr.contains("422"),
        "{output:?}"
    );
    assert_eq!(shop.api.last().text(), r#"{"id":7300000000000000123}"#);
    assert_eq!(
        shop.api.last().header("authorization"),
        Some(&*format!("Bearer {TOKEN}"))
    );
    assert!(!model.last_request().json().contains(TOKEN));
    assert_eq!(shop.sandbox.files_holding(TOKEN).len(), 0);
}

#[test]
fn written_checks_pass_and_fail_when_the_api_changes() {
    let shop = Shop::open();
    let checks = json!([
        {"target": "status", "check": "equals", "expected": 200},
        {"target": "json", "path": "$[0].price", "check": "is-type", "expected": "number"},
    ]);
    let model = Scripted::new()
        .call("send_request", json!({"path": "list-books"}))
        .call(
            "update_request",
            json!({"path": "list-books", "checks": checks}),
        )
        .call("send_request", json!({"path": "list-books"}))
        .say("Both checks pass.");
    let output = shop.agent(
        &model,
        &[
            "Write checks for this request",
            "--open",
            "List books",
            "--policy",
            "permissive",
        ],
    );
    assert_eq!(output.exits(0).stdout, "Both checks pass.\n");
    let run = ["run", ".", "--folder", "list-books"];
    shop.sandbox.run(&run).exits(0);
    shop.sandbox.run(&["conversation", "replay"]).exits(0);

    shop.changed.store(true, Ordering::Relaxed);
    shop.sandbox.run(&run).exits(1);
    let replay = shop.sandbox.run(&["conversation", "replay"]).exits(1);
    assert!(
        replay.stderr.contains("passed then, and fails now"),
        "{replay:?}"
    );
    shop.sandbox.run(&["conversation", "replay"]).exits(1);

    assert!(
        shop.sandbox
            .run(&["conversation", "undo"])
            .exits(0)
            .stdout
            .contains("list-books.req.toml")
    );
    assert!(
        !shop
            .sandbox
            .read("requests/list-books.req.toml")
            .contains("assertions")
    );
    shop.sandbox.run(&["conversation", "undo"]).exits(1);
}

#[test]
fn send_everything_and_report() {
    let shop = Shop::open();
    let model = and_quote(Scripted::new().call("run_requests", "{}"));
    let output = shop
        .agent(
            &model,
            &["Send everything and report", "--policy", "permissive"],
        )
        .exits(0);
    assert!(
        output.stdout.contains("orders/create-order") && output.stdout.contains("422"),
        "{output:?}"
    );
    assert_eq!(shop.api.seen().len(), 2);

    let folder = shop
        .sandbox
        .run(&["conversation", "save-tests"])
        .exits(0)
        .stdout;
    assert_eq!(folder, "assistant-send-everything-and-report\n");
    shop.sandbox
        .run(&["run", ".", "--folder", folder.trim()])
        .exits(0);
    let shared = shop.sandbox.run(&["conversation", "share"]).exits(0).stdout;
    let record = shared.lines().last().unwrap();
    shop.sandbox
        .run(&["conversation", "replay", record])
        .exits(1);
    assert!(
        shop.sandbox
            .run(&["conversation", "list"])
            .stdout
            .contains("(shared)")
    );
    assert_eq!(shop.sandbox.files_holding(TOKEN).len(), 0);
}

#[test]
fn a_refused_call_names_the_flag_and_leaves_the_exit_code_alone() {
    let shop = Shop::open();
    let model = Scripted::new()
        .call("send_request", json!({"path": "Create order"}))
        .say("I may not.");
    let output = shop.agent(&model, &["Order"]).exits(0);
    assert!(output.stderr.contains("--policy permissive"), "{output:?}");
    assert_eq!(shop.api.seen(), []);

    shop.sandbox
        .run(&["settings", "set", "ask-less", "true"])
        .exits(0);
    let model = Scripted::new()
        .call("send_request", json!({"path": "Create order"}))
        .say("Nor now.");
    shop.agent(&model, &["Order"]).exits(0);
    assert_eq!(shop.api.seen(), []);
}

#[test]
fn json_has_the_whole_turn_and_a_resumed_conversation_goes_on() {
    let shop = Shop::open();
    let model = Scripted::new()
        .then(
            Step::new()
                .say("Looking.")
                .call("list_requests", "")
                .usage(Usage::new(100, 10)),
        )
        .then(Step::new().say("Two requests.").usage(Usage::new(200, 5)))
        .say("Still two.");
    let turn: Value =
        serde_json::from_str(&shop.agent(&model, &["How many?", "--json"]).exits(0).stdout)
            .unwrap();
    assert_eq!(
        (&turn["answer"], &turn["ending"]["reason"]),
        (&json!("Two requests."), &json!("done"))
    );
    assert_eq!(
        (
            &turn["tokens"]["input_tokens"],
            &turn["events"][4]["status"]
        ),
        (&json!(300), &json!("done"))
    );

    let lines = shop
        .agent(
            &model,
            &[
                "And now?",
                "--resume",
                turn["conversation"].as_str().unwrap(),
                "--events",
            ],
        )
        .exits(0)
        .stdout;
    assert!(
        lines
            .lines()
            .all(|line| serde_json::from_str::<Value>(line).unwrap()["type"].is_string())
    );
    assert!(model.last_request().json().contains("Two requests."));
    assert!(
        shop.sandbox
            .run(&["conversation", "show"])
            .exits(0)
            .stdout
            .contains("Still two.")
    );
    shop.sandbox
        .run(&["conversation", "delete", "last"])
        .exits(0);
    shop.sandbox.run(&["conversation", "show"]).exits(64);
}

#[test]
fn errors_refusals_and_limits_exit_1_and_wrong_usage_64() {
    let shop = Shop::open();
    let busy = || {
        Scripted::new().otherwise(|_| {
            Step::new()
                .call("list_requests", "{}")
                .usage(Usage::new(50, 50))
        })
    };
    for (model, flags, code, message) in [
        (busy(), ["--max-steps", "2"], 1, "limit of 2 steps"),
        (busy(), ["--token-budget", "150"], 1, "budget of 150 tokens"),
        (
            Scripted::new().then(Step::new().stop(Stop::Refused("no".into()))),
            ["--policy", "readonly"],
            1,
            "declined",
        ),
        (
            Scripted::new().then(Step::new().fail(ErrorKind::Key, "bad key")),
            ["--policy", "readonly"],
            1,
            "bad key",
        ),
        (busy(), ["--env", "nowhere"], 64, "nowhere"),
        (busy(), ["--toolsets", "spex"], 64, "choose from"),
        (
            busy(),
            ["--policy-file", "missing.toml"],
            64,
            "missing.toml",
        ),
    ] {
        let output = shop.agent(&model, &["Go", flags[0], flags[1]]).exits(code);
        assert!(output.stderr.contains(message), "{output:?}");
    }
    assert!(
        shop.sandbox
            .run(&["agent", "Go"])
            .exits(64)
            .stderr
            .contains("echolot provider add")
    );
    shop.sandbox.manifest("[agents]\nenabled = false");
    assert!(
        shop.agent(&busy(), &["Go"])
            .exits(64)
            .stderr
            .contains("`enabled = false`")
    );
}

#[test]
fn a_model_cannot_steer_the_terminal() {
    let shop = Shop::open();
    let model = Scripted::new()
        .call("x\u{1b}[2J", "{\"a\u{1b}]0;\": 1}")
        .say("\u{1b}[2JHello");
    let output = shop.agent(&model, &["Go", "-v"]).exits(0);
    assert_eq!(output.stdout, "␛[2JHello\n");
    assert!(!output.stderr.contains('\u{1b}'));
}

#[test]
fn a_killed_run_is_resumed_with_a_result_for_each_call() {
    let shop = Shop::open();
    let (arrived, arrival) = std::sync::mpsc::channel();
    let slow = Server::start(move |_| {
        arrived.send(()).unwrap();
        Reply::json(200, "{}").after(std::time::Duration::from_secs(600))
    });
    shop.sandbox.request("slow", "POST", &slow.url("/"), "");
    let two_calls = Step::new()
        .call("send_request", json!({"path": "slow"}))
        .call("send_request", json!({"path": "list-books"}));
    let model = Scripted::new().then(two_calls).say("Back.");
    let server = ScriptedServer::start(model.clone());
    let mut command = shop
        .sandbox
        .command(&["agent", "Go", "--policy", "permissive"]);
    let mut child = command.args(server.flags()).spawn().unwrap();
    arrival.recv().unwrap();
    child.kill().unwrap();
    child.wait().unwrap();

    assert_eq!(
        shop.agent(&model, &["Are you back?", "--resume", "last"])
            .exits(0)
            .stdout,
        "Back.\n"
    );
    let request = model.last_request();
    let [first, second] = request.results()[..] else {
        panic!("{request:?}")
    };
    assert!(first.content.contains("may or may not") && second.content.contains("Not run"));
    assert_eq!(shop.api.seen(), []);
}

#[test]
fn tool_names_a_wrong_key_and_writes_nothing() {
    let shop = Shop::open();
    let output = shop
        .tool(
            "create_request",
            json!({"request": {"name": "Ping", "url": "{{base}}/ping"}}),
        )
        .exits(1);
    assert!(
        output
            .stdout
            .starts_with("unknown argument `request`; the valid keys are name, url, folder?"),
        "{output:?}"
    );
    assert!(!shop.sandbox.exists("requests/ping.req.toml"));
    assert!(
        shop.tool("send_requests", json!({}))
            .exits(1)
            .stdout
            .contains("did you mean send_request")
    );
    assert!(
        shop.sandbox
            .run(&["tool"])
            .exits(0)
            .stdout
            .starts_with("requests\n  ")
    );
    let schema = shop
        .sandbox
        .run(&["tool", "get_request", "--schema"])
        .exits(0)
        .stdout;
    assert_eq!(
        serde_json::from_str::<Value>(&schema).unwrap()["schema"]["required"],
        json!(["path"])
    );
}

#[test]
fn tool_makes_nested_folders_in_an_empty_workspace() {
    let sandbox = Sandbox::new();
    let arguments =
        json!({"name": "Ping", "url": "http://shop.test/", "folder": "orders/admin"}).to_string();
    assert!(
        sandbox
            .run(&["tool", "create_request", &arguments])
            .exits(1)
            .stdout
            .contains("--policy permissive")
    );
    sandbox
        .run(&[
            "tool",
            "create_request",
            &arguments,
            "--policy",
            "permissive",
        ])
        .exits(0);
    for file in ["_folder.toml", "admin/_folder.toml", "admin/ping.req.toml"] {
        assert!(sandbox.exists(format!("requests/orders/{file}")), "{file}");
    }
}

#[test]
fn large_results_are_bounded_and_say_how_to_get_more() {
    let shop = Shop::open();
    let sent = shop
        .tool("send_request", json!({"url": "{{base}}/export"}))
        .exits(0)
        .stdout;
    assert!(sent.len() < 5_000 && sent.contains("r1"), "{sent}");
    for number in 0..2_000 {
        shop.sandbox.request(
            &format!("many/request-{number}"),
            "GET",
            "{{base}}/books",
            "",
        );
    }
    let listed = shop.tool("list_requests", json!({})).exits(0).stdout;
    assert!(
        listed.len() < 9_000 && listed.contains("cursor"),
        "{listed}"
    );
}

#[test]
fn a_replay_runs_in_the_recorded_environment_unless_another_is_named() {
    let (shop, other) = (Shop::open(), Server::start(|_| Reply::json(404, "{}")));
    let base = format!(
        "[[variables]]\nname = \"base\"\nvalue = \"{}\"",
        other.url("")
    );
    shop.sandbox
        .environment("other", &base)
        .environment("plain", "");
    let model = Scripted::new()
        .call("send_request", json!({"path": "list-books"}))
        .say("Not found.");
    shop.agent(&model, &["List", "--env", "other"]).exits(0);
    shop.sandbox
        .run(&["conversation", "replay", "List"])
        .exits(0);
    let elsewhere = shop
        .sandbox
        .run(&["conversation", "replay", "List", "--env", "plain"])
        .exits(1);
    assert!(
        elsewhere
            .stderr
            .contains("List books got 404 then, and 200 now."),
        "{elsewhere:?}"
    );
}
