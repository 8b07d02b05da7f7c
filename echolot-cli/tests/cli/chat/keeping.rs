//! What is kept of a conversation: its tests, its replay, and no secret that is declared later.

use super::*;

const KEY: &str = "shop-number-forty-seven";

impl Shop {
    fn agent(&self, task: &str, flags: &[&str]) {
        let mut command = self.command(&[&["agent", task], flags].concat());
        let output = command.stdin(std::process::Stdio::null()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn save_tests(&self) -> (String, String) {
        let saved = self.sandbox.run(&["conversation", "save-tests"]).exits(0);
        (saved.stdout.trim().to_owned(), saved.stderr)
    }

    /// An environment with a server of its own.
    fn environment(&self, slug: &str, more: &str) -> Server {
        let server = Server::echo();
        let base = variable("base", &server.url(""));
        self.sandbox.environment(slug, &format!("{more}\n{base}"));
        server
    }
}

fn sending_in(environments: &[&str]) -> Scripted {
    let send = |model: Scripted, environment| {
        model.call(
            "send_request",
            json!({"path": "list-books", "environment": environment}),
        )
    };
    environments.iter().fold(Scripted::new(), send).say("Over.")
}

#[test]
fn saved_tests_run_where_they_were_sent_unless_another_environment_is_named() {
    let shop = Shop::with(sending_in(&["staging"]));
    let (staging, prod) = (
        shop.environment("staging", ""),
        shop.environment("prod", ""),
    );
    shop.sandbox.run(&["env", "use", "prod"]).exits(0);
    shop.agent("List", &[]);
    let (folder, advice) = shop.save_tests();
    assert!(advice.contains("--env staging`"), "{advice}");

    shop.sandbox.run(&["run", "--folder", &folder]).exits(0);
    shop.sandbox
        .run(&["send", &format!("{folder}/01-list-books")])
        .exits(0);
    assert_eq!((staging.seen().len(), prod.seen().len()), (3, 0));
    shop.sandbox
        .run(&["run", "--folder", &folder, "--env", "prod"])
        .exits(0);
    assert_eq!((staging.seen().len(), prod.seen().len()), (3, 1));
}

#[test]
fn sends_in_several_environments_keep_each_their_own_in_a_flow_too() {
    let shop = Shop::with(sending_in(&["staging", "", "staging"]));
    let (staging, prod) = (
        shop.environment("staging", ""),
        shop.environment("prod", ""),
    );
    shop.agent("Compare", &[]);
    shop.sandbox.run(&["conversation", "save-flow"]).exits(0);
    shop.sandbox.run(&["env", "use", "prod"]).exits(0);
    shop.sandbox
        .run(&["flow", "run", "assistant-compare"])
        .exits(0);
    let seen = [&staging, &shop.api, &prod].map(|server| server.seen().len());
    assert_eq!(seen, [4, 2, 0]);
}

#[test]
fn a_folder_does_not_take_a_run_into_a_protected_environment() {
    let shop = Shop::with(Scripted::new());
    let live = shop.environment("live", "protected = true");
    let sandbox = &shop.sandbox;
    sandbox
        .request("tests/wipe", "DELETE", "{{base}}/orders", "")
        .write(
            "requests/tests/_folder.toml",
            "echolot = 1\nenvironment = 'live'",
        );
    let refused = sandbox.run(&["run", "--folder", "tests"]).exits(1);
    assert!(refused.stdout.contains("--env live"), "{refused:?}");
    assert!(live.seen().is_empty() && shop.api.seen().is_empty());
    sandbox
        .run(&["run", "--folder", "tests", "--env", "live"])
        .exits(0);
}

#[test]
fn saved_tests_keep_the_scripts_of_their_folders() {
    let shop = Shop::with(sending(&["a/b/one", "list-books", "a/two"]));
    let signs =
        |name| format!("const name = '{name}'; pm.request.headers.add({{key: name, value: '1'}})");
    shop.sandbox
        .request("a/b/one", "GET", "{{base}}/books", "")
        .request("a/two", "GET", "{{base}}/books", "")
        .write("requests/a/_folder.pre.js", signs("x-a"))
        .write("requests/a/b/_folder.pre.js", signs("x-b"));
    shop.agent("Sign", &[]);
    shop.sandbox
        .run(&["run", "--folder", &shop.save_tests().0])
        .exits(0);
    let seen = shop.api.seen();
    let signed = seen
        .iter()
        .map(|it| ["x-a", "x-b"].map(|name| it.header(name).is_some()));
    let once = [[true, true], [false, false], [true, false]];
    assert_eq!(signed.collect::<Vec<_>>(), [once, once].concat());
}

#[test]
fn a_saved_test_takes_responses_from_the_tests_before_it() {
    let shop = Shop::with(sending(&["list-books", "show"]));
    let url = "{{base}}/books?by={{$responseJSONPath('list-books', '$[0].buyer', 'latest')}}";
    shop.sandbox.request("show", "GET", url, "");
    shop.agent("Show", &[]);
    shop.sandbox
        .run(&["run", "--folder", &shop.save_tests().0])
        .exits(0);
    assert_eq!(shop.api.seen().len(), 4);
}

#[test]
fn a_masked_text_never_becomes_the_secret_that_is_named_like_its_mask() {
    const GUESSED: &str = "Zq7K9xmW4pLeRt2Vb8Nc5Hd3Js6Fg1Ya";
    let login = Server::start(|_| Reply::json(200, json!({"token": GUESSED})));
    let post =
        json!({"url": "{{base}}/issues", "method": "POST", "body": format!("Fixed in {GUESSED}")});
    let model = Scripted::new().call("send_request", json!({"path": "login"}));
    let mut shop = Shop::with(model.call("send_request", post).say("Over."));
    shop.sandbox.request("login", "GET", &login.url("/"), "");
    shop.agent("Report", &["--policy", "permissive"]);
    let (folder, advice) = shop.save_tests();
    assert!(
        advice.contains("secret set test02_1_other_token --item"),
        "{advice}"
    );

    let run = ["run", "--folder", &folder];
    shop.sandbox.run(&run).exits(1);
    shop.sandbox
        .env("ECHOLOT_SECRET_TEST02_1_OTHER_TOKEN", "the-commit")
        .run(&run)
        .exits(0);
    let bodies: Vec<_> = shop.api.seen().iter().map(|it| it.text()).collect();
    assert_eq!(
        bodies,
        [
            format!("Fixed in {GUESSED}"),
            "Fixed in the-commit".to_owned()
        ]
    );
}

#[test]
fn an_environment_still_overrides_the_variables_of_an_imported_folder() {
    let shop = Shop::with(sending(&["imported/list"]));
    let (staging, own) = (shop.environment("staging", ""), Server::echo());
    let folder = format!(
        "echolot = 1\nenvironment-wins = true\n{}{}",
        variable("base", &own.url("")),
        variable("page", "2")
    );
    shop.sandbox
        .request("imported/list", "GET", "{{base}}/books/{{page}}", "")
        .write("requests/imported/_folder.toml", folder);
    shop.agent("List", &["--env", "staging"]);
    shop.sandbox
        .run(&["run", "--folder", &shop.save_tests().0])
        .exits(0);
    assert_eq!((staging.seen().len(), own.seen().len()), (2, 0));
}

#[test]
fn credentials_written_out_in_a_request_reach_no_record_and_still_reach_its_test() {
    let mended =
        json!({"path": "login", "body": "{\"name\": \"b\", \"password\": \"••••••(password)\"}"});
    let model = Scripted::new()
        .call("update_request", mended)
        .call("send_request", json!({"path": "login"}));
    let shop = Shop::with(model.say("Over."));
    let (password, other) = ("Tr0ub4dor-horse", "C0rrect-battery9");
    let body = format!("{{\"name\": \"a\", \"password\": \"{password}\"}}");
    let auth = format!("[auth]\ntype = 'basic'\nusername = 'ann'\npassword = '{other}'");
    shop.sandbox
        .json_request("login", "POST", "{{base}}/login", &body, &auth);
    shop.agent("Sign in", &["--policy", "permissive"]);
    shop.sandbox.run(&["conversation", "share"]).exits(0);
    let own = ["requests", ".trash"].map(|folder| shop.sandbox.root().join(folder));
    for file in [password, other]
        .map(|it| shop.sandbox.files_holding(it))
        .concat()
    {
        assert!(
            own.iter().any(|folder| file.starts_with(folder)),
            "{file:?}"
        );
    }

    shop.sandbox
        .run(&["run", "--folder", &shop.save_tests().0])
        .exits(0);
    let seen = shop.api.seen();
    assert_eq!(seen[1].text(), body.replace("\"a\"", "\"b\""));
    assert_eq!(
        seen[1].header("authorization"),
        seen[0].header("authorization")
    );
    shop.sandbox.run(&["conversation", "undo"]).exits(0);
    assert_eq!(shop.sandbox.read("requests/login.body.json"), body);
}

#[test]
fn a_replay_fails_when_a_call_that_ran_is_refused_or_when_none_ran() {
    let create = json!({"name": "New", "url": "{{base}}/new"});
    let creating = |model: Scripted| model.call("create_request", &create).say("Over.");
    let shop = Shop::with(creating(creating(Scripted::new())));
    shop.agent("Create", &["--policy", "permissive"]);
    let refused = shop.sandbox.run(&["conversation", "replay"]).exits(1);
    assert!(
        refused
            .stderr
            .contains("The call of create_request ended as"),
        "{refused:?}"
    );

    shop.agent("Try", &[]);
    let empty = shop.sandbox.run(&["conversation", "replay"]).exits(1);
    assert!(empty.stderr.contains("nothing to replay"), "{empty:?}");
}

#[test]
fn the_users_own_run_is_the_last_run() {
    let shop = Shop::with(Scripted::new().say("Over."));
    shop.sandbox.request("broken", "GET", "{{nowhere}}", "");
    shop.sandbox.run(&["run"]).exits(1);
    shop.chat()
        .wait_for("Last run: 2 of 3 failed")
        .until("Why?\r", "Over.");
    let sent = shop.model.last_request().json();
    assert!(
        sent.contains("broken (no response), create-order (status 422)"),
        "{sent}"
    );
}

#[test]
fn undo_in_the_chat_says_how_to_go_on_and_can_be_forced() {
    let save = json!({"path": "notes.md", "content": "agent\n"});
    let shop = Shop::with(Scripted::new().call("save_file", save).say("Over."));
    shop.sandbox.write("notes.md", "first\n");
    let mut chat = shop.chat();
    chat.press("Note\r").answer("y").until("", "Over.");
    shop.sandbox.write("notes.md", "mine\n");
    chat.until("/undo\r", "/undo tries it again")
        .until("/undo force\r", "is in the trash");
    assert_eq!(shop.sandbox.read("notes.md"), "first\n");
}

/// A workspace in which `KEY` was a plain value, and has reached everything that is stored.
fn with_the_key_everywhere() -> Shop {
    let model = Scripted::new()
        .call("send_request", json!({"path": "echo"}))
        .call("save_file", json!({"path": "notes.md", "content": "new\n"}))
        .say(format!("It is {KEY}."))
        .otherwise(|_| echolot_providers::Step::new().say("Over."));
    let (shop, flow) = (
        Shop::with(model),
        r#"
blocks = [{ id = "start", kind = "start" }, { id = "send", kind = "request", settings = { request = "echo" } }]
wires = [{ from = "start.run", to = "send.send" }]
"#,
    );
    shop.sandbox
        .environment("shop", &variable("shop", KEY))
        .request("echo", "GET", "{{base}}/books?shop={{shop}}", "")
        .write("notes.md", format!("shop {KEY}\n"))
        .write("flows/echo.flow.toml", flow);
    shop.sandbox.run(&["env", "use", "shop"]).exits(0);
    shop.sandbox.run(&["flow", "run", "echo"]).exits(0);
    let mut chat = shop.chat();
    chat.press(&format!("Is it {KEY}?\r"))
        .answer("y")
        .until("", "It is");
    chat.until("/share\r", "Shared");
    assert_eq!(chat.press("\x04").exit_code(), 0);
    let holding = format!("{:?}", shop.sandbox.files_holding(KEY));
    for store in [
        "history.db",
        "conversations",
        "journal",
        "input-history",
        ".md",
        "assistant",
    ] {
        assert!(holding.contains(store), "{store} is not in {holding}");
    }
    shop
}

#[test]
fn a_secret_declared_by_editing_the_file_is_taken_out_of_all_that_is_stored() {
    for command in [
        &["send", "list-books"][..],
        &["history"],
        &["conversation", "show"],
    ] {
        let mut shop = with_the_key_everywhere();
        shop.sandbox.environment("shop", &secret("shop"));
        // While it has no value, there is nothing to look for.
        shop.sandbox.run(command).exits(0);
        shop.sandbox.env("ECHOLOT_SECRET_SHOP__SHOP", KEY);
        let shown = shop.sandbox.run(command).exits(0);
        assert!(!shown.stdout.contains(KEY));
        assert_eq!(
            shop.sandbox.files_holding(KEY),
            [] as [std::path::PathBuf; 0]
        );
        let shared = shop.sandbox.root().join("assistant").read_dir().unwrap();
        let shared: Vec<_> = shared.map(|file| file.unwrap().file_name()).collect();
        assert!(shared.len() == 2 && !format!("{shared:?}").contains(KEY));

        let undone = shop.sandbox.run(&["conversation", "undo"]).exits(0);
        assert!(
            undone
                .stdout
                .contains("notes.md holds the value of the secret shop again")
        );
        assert_eq!(shop.sandbox.read("notes.md"), format!("shop {KEY}\n"));
    }
}

#[test]
fn a_chat_that_is_open_while_its_file_is_cleaned_stays_one_conversation() {
    let mut shop = Shop::with(Scripted::new().say("One.").say("Two."));
    let mut chat = shop.chat();
    chat.until(&format!("Is it {KEY}?\r"), "One.");
    shop.sandbox.environment("shop", &secret("shop"));
    shop.sandbox.env("ECHOLOT_SECRET_SHOP", KEY);
    shop.sandbox.run(&["history"]).exits(0);
    assert!(shop.sandbox.files_holding(KEY).is_empty());
    chat.until("More\r", "Two.");
    let listed = shop.sandbox.run(&["conversation", "list"]).exits(0);
    assert_eq!(listed.stdout.lines().count(), 1);
}
