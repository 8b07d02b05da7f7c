//! `echolot provider` and `echolot consent`.

use echolot_agent::accounts::Consents;
use echolot_core::home::Home;
use echolot_providers::{Provider, Scripted};
use serde_json::json;

use crate::support::{Reply, Sandbox, ScriptedServer, Server};

/// The commands, one a line, with their output and exit codes.
fn transcript(sandbox: &Sandbox, commands: &str) -> String {
    let run = |command: &str| {
        let output = sandbox.run(&command.split_whitespace().collect::<Vec<_>>());
        let (command, code) = (command.trim(), output.code);
        format!("$ {command}\n{}{}[{code}]\n", output.stdout, output.stderr)
    };
    commands.lines().map(run).collect()
}

#[test]
fn accounts_are_added_changed_and_removed() {
    let server = Server::start(|seen| match seen.header("authorization") {
        None if seen.path().starts_with("/closed") => Reply::new(401, ""),
        _ => {
            let models = json!([{"id": "embed"}, {"id": "one"}, {"id": "two\u{1b}[2J", "context_length": 9}]);
            Reply::json(200, json!({"data": models}))
        }
    });
    let mut sandbox = Sandbox::new();
    sandbox.env("MY_KEY", "sk-0123456789");
    let url = server.url("");
    let commands = format!(
        "provider list
        provider add
        provider add anthropic
        provider add openai --key-env UNSET --base-url {url}/v1
        provider add openai --key-env sk-0123456789
        provider add openai-compatible --base-url {url}/closed
        provider add openai-compatible --base-url {url}/v1 --local
        provider add anthropic --key-env MY_KEY --model claude-opus-5-5 --effort xhigh
        provider add gemini --name Anthropic --key-env MY_KEY --model m
        provider list
        provider set --effort default --window 9000
        provider set --effort huge
        provider set --base-url {url}
        provider set --local
        provider use openai-compatible
        provider use nobody
        provider models
        provider remove 1
        provider list"
    );
    insta::assert_snapshot!(transcript(&sandbox, &commands).replace(&url, "SERVER"));
    assert!(sandbox.files_holding("sk-0123456789").is_empty());
}

#[test]
fn permissions_are_listed_and_revoked() {
    let sandbox = Sandbox::new();
    for host in ["a.example", "b.example"] {
        let identity = Scripted::new().with_remote_host(host).identity();
        Consents::open(&Home::at(sandbox.home()))
            .grant(&identity)
            .unwrap();
    }
    sandbox.run(&["consent", "revoke", "c.example"]).exits(64);
    sandbox.run(&["consent", "revoke", "a.example"]).exits(0);
    let listed = sandbox.run(&["consent", "list"]).exits(0).stdout;
    assert!(listed.contains("at b.example, since 20") && !listed.contains("a.example"));
    sandbox.run(&["consent", "revoke", "--all"]).exits(0);
    assert_eq!(sandbox.run(&["consent", "list"]).stdout, "");
}

#[test]
fn with_no_account_an_unattended_run_says_what_is_at_hand_and_uses_none_of_it() {
    let script = Scripted::new().say("Hello");
    let server = ScriptedServer::start(script.clone());
    let mut sandbox = Sandbox::new();
    sandbox.env("OLLAMA_HOST", server.base_url().trim_end_matches("/v1"));
    let advice = sandbox.run(&["agent", "Hi"]).exits(64).stderr;
    assert_eq!(script.remaining(), 1);

    let command = advice.lines().last().unwrap().split_whitespace().skip(1);
    sandbox.run(&command.collect::<Vec<_>>()).exits(0);
    assert_eq!(sandbox.run(&["agent", "Hi"]).exits(0).stdout, "Hello\n");
}

#[test]
fn a_remote_account_needs_permission_and_only_it_goes_through_a_proxy() {
    let proxy = ScriptedServer::start(Scripted::new().say("Remote"));
    let local = ScriptedServer::start(Scripted::new().say("Local"));
    let mut sandbox = Sandbox::new();
    sandbox.env("HTTP_PROXY", proxy.base_url().trim_end_matches("/v1"));
    for (name, url) in [
        ("near", &*local.base_url()),
        ("far", "http://models.invalid/v1"),
    ] {
        let settings = ["--name", name, "--base-url", url, "--model", "m"];
        let add = [&["provider", "add", "openai-compatible"][..], &settings].concat();
        sandbox.run(&add).exits(0);
    }
    let ask = |account| {
        sandbox
            .run(&["agent", "Hi", "--provider", account])
            .exits(0)
            .stdout
    };
    sandbox.run(&["agent", "Hi"]).exits(1);
    assert_eq!(ask("near"), "Local\n");
    assert_eq!(proxy.seen(), []);

    assert_eq!(ask("far"), "Remote\n");
    assert_eq!(sandbox.run(&["consent", "list"]).stdout, "");
}

#[test]
fn a_new_account_gets_a_current_model_and_sends_its_headers() {
    let server = Server::start(|seen| match seen.path() {
        "/v1/models" => {
            let old = json!({"id": "gpt-4-0613", "shutdown_date": "2020-01-01"});
            Reply::json(
                200,
                json!({"data": [old, {"id": "gpt-4o"}, {"id": "gpt-9"}]}),
            )
        }
        _ => Reply::json(400, json!({"error": seen.header("api-key")})),
    });
    let mut sandbox = Sandbox::new();
    sandbox.env("AZURE_KEY", "az-0123456789");
    let url = server.url("/v1");
    let commands = format!(
        "provider add openai --base-url {url} --provider-header api-key:az-0123456789
        provider add openai --base-url {url} --provider-header az-0123456789
        provider add openai --base-url {url} --provider-header-env api-key=az-0123456789
        provider add openai --base-url {url} --provider-header-env api-key=UNSET
        provider add openai --base-url {url} --provider-header-env api-key=AZURE_KEY
        provider set --provider-header X-Team:blue
        provider set --provider-header Host:other
        agent Hi --provider-header x-run:7"
    );
    insta::assert_snapshot!(transcript(&sandbox, &commands).replace(&url, "SERVER"));
    let seen = server.last();
    let sent = ["api-key", "x-team", "x-run"].map(|name| seen.header(name).unwrap());
    assert_eq!(sent, ["az-0123456789", "blue", "7"]);
    assert!(sandbox.files_holding("az-0123456789").is_empty());
}

#[test]
fn an_answer_that_breaks_off_is_never_printed_twice_as_if_it_were_new() {
    use echolot_providers::{ErrorKind, Step};
    let ask = |second: &str, flags: &[&str]| {
        let broken = Step::new()
            .say("It is no")
            .fail(ErrorKind::Server, "Overloaded");
        let server = ScriptedServer::start(Scripted::new().then(broken).say(second));
        let provider = server.flags();
        let provider = provider.each_ref().map(String::as_str);
        let output = Sandbox::new().run(&[&["agent", "Hi"], flags, &provider].concat());
        assert!(
            output.stderr.contains("Overloaded; asking again"),
            "{output:?}"
        );
        output.exits(0).stdout
    };
    assert_eq!(ask("It is noon.", &[]), "It is noon.\n");
    assert_eq!(
        ask("Twelve.", &[]),
        "It is no\n[That reply broke off, and starts over.]\nTwelve.\n"
    );
    for answer in ["It is noon.", "Twelve."] {
        let summary: serde_json::Value = serde_json::from_str(&ask(answer, &["--json"])).unwrap();
        assert_eq!(summary["answer"], answer);
    }
}

#[test]
fn a_key_that_needs_a_workspace_is_told_how_to_name_it() {
    let server = Server::start(|seen| match seen.header("anthropic-workspace-id") {
        Some(_) => Reply::json(200, json!({"data": [{"id": "claude-opus-5-6"}]})),
        None => Reply::json(400, json!({"error": "anthropic-workspace-id is required"})),
    });
    let (mut sandbox, url) = (Sandbox::new(), server.url(""));
    sandbox.env("KEY", "sk-0123456789");
    let add = [
        "provider",
        "add",
        "anthropic",
        "--key-env",
        "KEY",
        "--base-url",
        &url,
    ];
    assert!(
        sandbox
            .run(&add)
            .exits(1)
            .stderr
            .contains("--provider-header")
    );
    // An id looks random, and still needs no keyring.
    let header = "anthropic-workspace-id: wrkspc_01JwQvzr7rXLA5AGx3HKfFUJ";
    sandbox
        .run(&[&add[..], &["--provider-header", header]].concat())
        .exits(0);
    // A key does, whatever its header is called.
    let header = "x-route: sk-ant-api03-Zq8vB2nXw4Lk9TfR7cYd1HsJ6mPa3UeG5oVi0NbKtW";
    sandbox
        .run(&["provider", "set", "--provider-header", header])
        .exits(64);
    assert!(sandbox.files_holding("Zq8vB2nXw4").is_empty());
}

#[test]
fn a_key_in_the_address_is_refused() {
    let (sandbox, server) = (Sandbox::new(), Server::echo());
    let key = "Qx7Lm2Vb9Zt4Rk8Wp3Nd";
    let add = |query: &str| {
        let url = server.url(&format!("/v1?{query}"));
        sandbox.run(&[
            "provider",
            "add",
            "openai-compatible",
            "--model",
            "m",
            "--base-url",
            &url,
        ])
    };
    let refused = add(&format!("key={key}"));
    assert!(
        refused.code != 0 && refused.stderr.contains("holds a credential"),
        "{refused:?}"
    );
    assert!(!refused.stderr.contains(key) && sandbox.files_holding(key).is_empty());
    add("api-version=2026-10-21").exits(0);
}
