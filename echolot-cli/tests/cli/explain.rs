//! `echolot explain`, with a script in place of the model.

use std::cell::RefCell;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use echolot_providers::{Message, Scripted};
use echolot_testkit::{Pty, Reply, ScriptedServer, Server};
use insta::assert_snapshot;
use serde_json::json;

use crate::support::Sandbox;

const SECRET: &str = "pin-4f9a2c71d0";

struct World {
    sandbox: Sandbox,
    script: Scripted,
    model: ScriptedServer,
    /// Each `explain`, with what the model read and what was printed.
    transcript: RefCell<String>,
    _api: Server,
}

impl World {
    /// `order` has been sent and succeeded, and `refund` has been sent and failed.
    fn new(answers: &[&str]) -> Self {
        let api = Server::start(|seen| match seen.path() {
            "/orders/7" => Reply::json(
                200,
                json!({
                    "id": 7, "state": "paid", "placedAt": 1793700000, "total": 12.5,
                    "lines": [{ "sku": "A-1" }, { "sku": "B-2" }], "note": format!("has {SECRET}"),
                    "access_token": "issued-9d8c7b6a", "odd key": "{{state}}", "card": "CARD-1234",
                    "by": "Dr. Lee", "gift": null,
                }),
            ),
            _ => Reply::json(429, json!({ "errors": ["slow down", SECRET] }))
                .header("retry-after", "30"),
        });
        let script = (answers.iter()).fold(Scripted::new(), |script, text| script.say(*text));
        let (model, mut sandbox) = (ScriptedServer::start(script.clone()), Sandbox::new());
        sandbox
            .env("ECHOLOT_SECRET_PIN", SECRET)
            .manifest("[[variables]]\nname = 'pin'\nsecret = true")
            .request("order", "GET", &api.url("/orders/7?p={{pin}}"), "")
            .json_request(
                "refund",
                "POST",
                &api.url("/refunds"),
                r#"{"order": 7}"#,
                "",
            );
        sandbox.run(&["send", "order"]).exits(0);
        sandbox.run(&["send", "refund"]);
        let hide = ["settings", "set", "hidden-patterns", "CARD-[0-9]+"];
        sandbox.run(&hide).exits(0);
        let url = model.base_url();
        let add = ["provider", "add", "openai-compatible", "--model", "small"];
        (sandbox.run(&[&add[..], &["--base-url", &url]].concat())).exits(0);
        Self {
            sandbox,
            script,
            model,
            transcript: RefCell::default(),
            _api: api,
        }
    }

    fn local(answers: &[&str]) -> Self {
        let world = Self::new(answers);
        world.sandbox.run(&["provider", "set", "--local"]).exits(0);
        world
    }

    /// All that `echolot explain` prints, with `words` as its arguments.
    #[track_caller]
    fn explain(&self, words: &str, code: i32) -> String {
        let words: Vec<_> = ["explain"].into_iter().chain(words.split(' ')).collect();
        let asked = self.model.seen().len();
        let output = self.sandbox.run(&words).exits(code);
        let printed = output.stdout + &output.stderr;
        let mut transcript = self.transcript.borrow_mut();
        *transcript += &format!("$ {}\n", words.join(" "));
        if self.model.seen().len() > asked
            && let Some(Message::User { text }) = self.script.last_request().messages.pop()
        {
            transcript.extend(text.lines().map(|line| format!("  read: {line}\n")));
        }
        *transcript += &printed;
        printed
    }
}

#[test]
fn an_account_that_is_not_marked_gets_nothing_and_nothing_is_downloaded() {
    let (mut world, hub) = (World::new(&["Never asked."]), Server::echo());
    world.sandbox.env("HF_ENDPOINT", &hub.url(""));
    let before = world.model.seen().len();
    assert_snapshot!(world.explain("order", 64), @"error: there is no model on this machine. `echolot explain --setup` downloads one (3.4 GB), and `echolot provider set --local` marks an account on localhost as one");
    assert_eq!((world.model.seen().len(), hub.seen().len()), (before, 0));
}

#[test]
fn a_response_is_summarized_and_an_error_explained_from_a_masked_digest() {
    let world = World::local(&[
        "Order 7 is paid\u{1b}[2J and has 2 lines. It was flown to Mars.",
        "\nToo many requests. Buy a faster plan.\n\nAs an AI",
        " ",
    ]);
    // The active account is remote, and stays out of it.
    let remote = [
        "provider",
        "add",
        "anthropic",
        "--model",
        "m",
        "--key-env",
        "HOME",
    ];
    world.sandbox.run(&remote).exits(0);
    world.explain("order", 0);
    world.explain("Refund", 0);
    world.explain("refund --summary", 1);
    let sent: String = world.model.seen().iter().map(|seen| seen.text()).collect();
    for hidden in [SECRET, "issued-9d8c7b6a", "CARD-1234"] {
        assert!(!sent.contains(hidden), "{hidden}");
    }
    assert_snapshot!(world.transcript.take());
}

#[test]
fn an_answer_with_a_number_a_quotation_or_a_currency_from_elsewhere_is_withheld() {
    let cases = [
        ("Dr. Lee paid 12.50 for \"A-1.\"", None),
        ("The order has 3 lines.", Some("3")),
        ("The total is 12.7.", Some("12.7")),
        ("Its state is \"shipped\".", Some("shipped")),
        ("It costs $12.5.", Some("$")),
    ];
    let world = World::local(&cases.map(|(answer, _)| answer));
    for (answer, invention) in cases {
        let printed = world.explain("order", invention.is_some().into());
        assert_eq!(printed.contains(answer), invention.is_none(), "{printed}");
        let is_named = |it| printed.contains(&format!("says `{it}`"));
        assert!(invention.is_none_or(is_named), "{printed}");
    }
}

#[test]
fn a_send_gets_a_comment_only_on_a_terminal_and_with_the_setting() {
    let world = World::local(&["The order is paid."]);
    let (sandbox, before) = (&world.sandbox, world.model.seen().len());
    let send = || Pty::start(&sandbox.command(&["send", "order"]), 100, 40);
    assert_eq!(send().exit_code(), 0);
    sandbox
        .run(&["settings", "set", "comments", "true"])
        .exits(0);
    sandbox.run(&["send", "order"]).exits(0);
    assert_eq!(world.model.seen().len(), before);
    let expected = "The order is paid.\nMade on this machine by small";
    assert_eq!(send().wait_for(expected).exit_code(), 0);
    let sent: String = world.model.seen().iter().map(|seen| seen.text()).collect();
    assert!(!sent.contains(SECRET) && !sent.contains("CARD-1234"));
    // The script has run out. That is told, and the send still counts.
    assert_eq!(send().wait_for("no comment: ").exit_code(), 0);
}

#[test]
fn only_checks_that_hold_are_offered_and_they_pass_once_added() {
    let first =
        "1. id = 7\n- `state` = \"paid\"\ntotal > 100\ncolour = \"red\"\nplacedAt = 1793700000";
    let second = "state = \"paid\"\n$.lines[0].sku = \"A-1\"\naccess_token = \"x\"\n\
                  [\"odd key\"] = \"{{state}}\"\ntotal >= 10";
    let world = World::local(&[first, first, second]);
    let file = || world.sandbox.read("requests/order.req.toml");
    let before = file();
    world.explain("order --checks", 0);
    assert_eq!(file(), before);
    world.explain("order --checks --apply", 0);
    world.explain("order --checks --apply", 0);
    assert_eq!(file().matches("[[assertions]]").count(), 8);
    world.sandbox.run(&["send", "order"]).exits(0);
    assert_snapshot!(world.transcript.take());
}

#[test]
fn a_name_is_applied_only_on_request() {
    let rambling = "I think that this request could perhaps be about refunds";
    let world = World::local(&["\"Create refund\".", rambling, "Create refund"]);
    world.explain("refund --name", 0);
    world.explain("refund --name --apply", 1);
    assert!(world.sandbox.exists("requests/refund.req.toml"));
    world.explain("refund --name --apply", 0);
    let renamed = world.sandbox.read("requests/create-refund.req.toml");
    assert!(renamed.contains("name = \"Create refund\""), "{renamed}");
    assert_snapshot!(world.transcript.take());
}

#[test]
fn a_failed_run_is_explained_and_names_are_told_apart() {
    let world = World::local(&["The step pay was rate-limited."]);
    world.sandbox.write(
        "flows/refund.flow.toml",
        "echolot = 1\nname = 'Refund'\n\
         blocks = [{ id = 'start', kind = 'start' }, \
                   { id = 'pay', kind = 'request', settings = { request = 'refund' } }]\n\
         wires = [{ from = 'start.run', to = 'pay.send' }]",
    );
    world.explain("refund", 64);
    world.explain("ordr", 64);
    world.explain("flow:refund", 1);
    world.sandbox.run(&["flow", "run", "refund"]).exits(1);
    world.explain("flow:refund --checks", 64);
    assert!(world.explain("flow:refund", 0).starts_with("The step pay"));
    assert_snapshot!(world.transcript.take());
}

#[test]
fn the_log_of_a_mock_in_another_process_is_counted_and_kept_masked() {
    let world = World::local(&["One path is unknown."]);
    let sandbox = &world.sandbox;
    sandbox.write(
        "mocks/shelf.toml",
        "name = 'Shelf'\n[[routes]]\nmethod = 'GET'\npath = '/books/{id}'\n\
         responses = [{ name = 'found', status = 200 }]",
    );
    let none = sandbox.run(&["explain", "shelf"]).exits(1);
    assert!(none.stderr.contains("shelf has no log yet"));
    let mut command = sandbox.command(&["mock", "shelf", "--port", "0", "--quiet"]);
    let mut mock = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut banner = BufReader::new(mock.stderr.take().unwrap()).lines();
    let banner = banner.next().unwrap().unwrap();
    let url = banner.split(' ').find(|it| it.starts_with("http")).unwrap();
    for path in ["books/1", "books/2", SECRET] {
        sandbox.run(&["send", &format!("{url}/{path}")]);
    }
    let is_kept = (0..600).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        // An atomic write first fills a hidden file, which a kill would leave unrenamed.
        let files = sandbox.files_holding("Requests: 3");
        let mut names = files.iter().filter_map(|file| file.file_name()?.to_str());
        names.any(|name| !name.starts_with('.'))
    });
    mock.kill().and_then(|()| mock.wait()).unwrap();
    assert!(is_kept);
    let kept = sandbox.files_holding("Requests: 3").remove(0);
    assert!(!sandbox.files_holding(SECRET).contains(&kept));
    world.explain("Shelf", 0);
    assert_snapshot!(world.transcript.take());
}

#[cfg(feature = "embedded")]
#[test]
fn setup_states_the_size_and_takes_nothing_but_the_published_files() {
    let (mut world, hub) = (World::new(&[]), Server::start(|_| Reply::new(200, "{}")));
    world.sandbox.env("HF_ENDPOINT", &hub.url(""));
    let output = world.explain("--setup", 1);
    assert!(output.contains(": 3.42 GB."), "{output}");
    assert!(output.contains("ended after 2 of 908 bytes"), "{output}");
    let asked = hub.last().target;
    assert!(asked.starts_with("/HuggingFaceTB/SmolLM2-1.7B-Instruct/resolve/"));
    assert!(
        world
            .explain("--setup --from .", 1)
            .contains("the folder needs")
    );
    assert!(world.explain("order", 64).contains("there is no model"));
}
