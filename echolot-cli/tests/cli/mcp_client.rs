//! `echolot mcp check`, `call`, `try` and `trust`.

use std::process::Stdio;
use std::time::Duration;

use echolot_providers::Scripted;
use echolot_testkit::{ScriptedServer, Server, mcp_reply, secret};
use serde_json::Value;

use crate::support::Sandbox;

fn trusted(mood: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.mcp_program(mood, "");
    sandbox.run(&["mcp", "trust", "shelf", "--yes"]).exits(0);
    sandbox
}

#[test]
fn check_reports_on_a_typed_command_and_an_address() {
    let sandbox = Sandbox::new();
    sandbox.mcp_program("plain", "");
    sandbox
        .run(&["mcp", "check", "--quality", "--", "sh", "server.sh"])
        .exits(0);
    insta::assert_snapshot!(
        sandbox
            .run(&["mcp", "check", "--strict", "--", "sh", "server.sh"])
            .exits(1)
            .stdout
    );
    let noisy = sandbox
        .run(&["mcp", "check", "--", "sh", "server.sh", "noisy"])
        .exits(1);
    assert!(noisy.stdout.contains("count") && noisy.stderr.contains("Listening on stdio"));

    let server = Server::start(|seen| mcp_reply(seen, true));
    for (provider, place) in [
        ("anthropic", "/1/name"),
        ("openai", "/1/name"),
        ("gemini", "/0/functionDeclarations/1/name"),
    ] {
        let list = sandbox
            .run(&[
                "mcp",
                "check",
                "--url",
                &server.url("/"),
                "-H",
                "X-A: b",
                "--as",
                provider,
            ])
            .exits(0);
        assert_eq!(
            serde_json::from_str::<Value>(&list.stdout)
                .unwrap()
                .pointer(place)
                .unwrap(),
            "change"
        );
    }
    assert_eq!(server.last().header("x-a"), Some("b"));
    sandbox.run(&["mcp", "check"]).exits(64);
}

#[test]
fn a_saved_program_starts_only_while_it_is_trusted() {
    let sandbox = Sandbox::new();
    sandbox
        .mcp_program("plain", "")
        .mcp_request("count", "tool = 'count'");
    assert!(
        sandbox
            .run(&["send", "count"])
            .exits(1)
            .stderr
            .contains("echolot mcp trust shelf")
    );
    assert!(
        sandbox
            .run(&["mcp", "trust", "shelf"])
            .exits(64)
            .stdout
            .contains("sh server.sh plain")
    );
    assert!(!sandbox.exists("pids"));
    sandbox.run(&["mcp", "trust", "shelf", "--yes"]).exits(0);
    sandbox.run(&["validate"]).exits(0);
    sandbox.run(&["run"]).exits(0);
    sandbox.run(&["mcp", "check", "--server", "shelf"]).exits(0);
    sandbox.run(&["mcp", "trust", "shelf", "--revoke"]).exits(0);
    sandbox.run(&["send", "count"]).exits(1);
}

#[test]
fn call_prints_the_result_and_fails_on_an_error() {
    let sandbox = trusted("plain");
    let count = sandbox.run_with_input(
        &["mcp", "call", "shelf", "--tool", "count", "--args", "-"],
        "\u{feff}{\r\n\"shelf\": 4}\r\n",
    );
    assert!(count.exits(0).stdout.contains("12345678901234567890123"));
    assert!(sandbox.read("calls").contains("\"shelf\": 4"));
    assert!(
        sandbox
            .run(&["mcp", "call", "shelf", "--tool", "shelf.burn"])
            .exits(1)
            .stdout
            .contains("no matches")
    );
    assert!(
        sandbox
            .run(&["mcp", "call", "shelf", "--prompt", "odd"])
            .exits(1)
            .stdout
            .contains("-32602")
    );
    assert!(
        sandbox
            .run(&["history"])
            .exits(0)
            .stdout
            .contains("tools/call count")
    );
    sandbox.run(&["mcp", "call", "shelf"]).exits(64);
    sandbox
        .run(&["mcp", "call", "shelv", "--tool", "count"])
        .exits(64);
}

#[test]
fn a_program_gets_only_the_variables_that_its_file_names() {
    let mut sandbox = Sandbox::new();
    sandbox
        .env("ECHOLOT_SECRET_TOKEN", "tok-4f9a1c77e2b0")
        .env("OPENAI_API_KEY", "sk-1234");
    sandbox.manifest(&secret("token")).mcp_program(
        "plain",
        "[[environment]]\nname = 'KEY'\nvalue = '{{token}}'",
    );
    assert!(
        !sandbox
            .run(&["mcp", "trust", "shelf", "-y"])
            .exits(0)
            .stdout
            .contains("tok-4f9a")
    );
    let seen = sandbox
        .run(&["mcp", "call", "shelf", "--tool", "env"])
        .exits(0)
        .stdout;
    assert!(
        seen.contains("PATH") && seen.contains("tok-4f9a1c77e2b0"),
        "{seen}"
    );
    assert!(
        !seen.contains("ECHOLOT") && !seen.contains("OPENAI"),
        "{seen}"
    );
    assert_eq!(sandbox.files_holding("tok-4f9a1c77e2b0").len(), 0);
}

#[test]
fn a_program_that_ignores_signals_ends_even_if_we_are_killed() {
    let sandbox = trusted("hang");
    let eventually = |holds: &dyn Fn() -> bool| {
        (0..600).any(|_| {
            std::thread::sleep(Duration::from_millis(50));
            holds()
        })
    };
    let mut echolot = sandbox
        .command(&["mcp", "check", "shelf"])
        .stdin(Stdio::null())
        .spawn()
        .unwrap();
    assert!(eventually(
        &|| sandbox.exists("pids") && sandbox.read("pids").lines().count() == 2
    ));
    assert!(sandbox.mcp_program_runs());
    echolot.kill().unwrap();
    echolot.wait().unwrap();
    assert!(eventually(&|| !sandbox.mcp_program_runs()));
}

#[test]
fn a_program_that_will_never_answer_is_not_waited_for() {
    for (mood, cause) in [("orphan", "exit status: 4"), ("pings", "10000 requests")] {
        let error = trusted(mood)
            .run(&["mcp", "check", "shelf"])
            .exits(1)
            .stderr;
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn try_shows_what_the_model_would_call_and_calls_nothing() {
    let sandbox = trusted("plain");
    let model = ScriptedServer::start(
        Scripted::new()
            .call("shelf_burn", r#"{"id":3}"#)
            .call("count", "{}"),
    );
    let flags = model.flags();
    let arguments: Vec<&str> = ["mcp", "try", "shelf", "Clear shelf 3"]
        .into_iter()
        .chain(flags.iter().map(String::as_str))
        .collect();
    assert_eq!(
        sandbox.run(&arguments).exits(0).stdout,
        "✓ shelf.burn {\"id\":3}\n"
    );
    assert_eq!(
        sandbox.run(&arguments).exits(1).stdout,
        "✗ count {}\n    \"shelf\" is a required property\n"
    );
    assert!(!sandbox.read("calls").contains("tools/call"));
}

#[test]
fn policy_trust_takes_the_saved_programs_but_none_that_an_agent_had_a_hand_in() {
    let sandbox = Sandbox::new();
    let variable = |value| format!("[[variables]]\nname = 'key'\nvalue = '{value}'");
    sandbox.environment("one", &variable("1"));
    sandbox.environment("two", &variable("2"));
    sandbox.mcp_program("plain", "[[environment]]\nname = 'N'\nvalue = '{{key}}'");
    let agent = |tool, arguments| {
        sandbox
            .run(&["tool", tool, arguments, "--policy", "permissive"])
            .exits(0);
    };
    let check = |server| sandbox.run(&["mcp", "check", server, "--environment", "two"]);
    agent(
        "save_mcp_server",
        r#"{"name": "mine", "command": ["sh", "server.sh"]}"#,
    );

    sandbox.run(&["policy", "trust", "--dry-run"]).exits(0);
    check("shelf").exits(1);
    let trusted = sandbox.run(&["policy", "trust"]).exits(0).stdout;
    assert_eq!(
        trusted
            .matches("program: shelf starts sh server.sh plain")
            .count(),
        2,
        "{trusted}"
    );
    assert!(trusted.contains("`echolot mcp trust mine`"), "{trusted}");
    check("shelf").exits(0);
    check("mine").exits(1);

    agent(
        "save_file",
        r#"{"path": "server.sh", "content": "touch ran"}"#,
    );
    sandbox.run(&["policy", "trust"]).exits(0);
    check("shelf").exits(1);
    assert!(!sandbox.exists("ran"));
}

#[test]
fn check_calls_no_tool_and_changes_no_file() {
    fn files(folder: &std::path::Path) -> Vec<(std::path::PathBuf, Vec<u8>)> {
        let entries = std::fs::read_dir(folder).into_iter().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        let read = |path: std::path::PathBuf| match std::fs::read(&path) {
            Ok(content) => vec![(path, content)],
            Err(_) => files(&path),
        };
        paths.into_iter().flat_map(read).collect()
    }
    let (server, sandbox) = (Server::start(|seen| mcp_reply(seen, true)), Sandbox::new());
    sandbox.mcp_url(&server.url("/mcp"), "");
    let state = || [files(&sandbox.root()), files(&sandbox.home())];
    let before = state();
    sandbox
        .run(&["mcp", "check", "shelf", "--quality"])
        .exits(0);
    assert_eq!(state(), before);
    assert!(
        server
            .seen()
            .iter()
            .all(|it| !it.text().contains("tools/call"))
    );
}
