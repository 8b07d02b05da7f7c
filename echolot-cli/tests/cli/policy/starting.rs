//! Starting with no workspace, and with no host that is known.

use echolot_providers::Scripted;
use serde_json::json;

use crate::support::{Pty, Sandbox, ScriptedServer, Server};

#[test]
fn a_host_is_known_for_the_run_that_allows_it() {
    let (server, other, sandbox) = (Server::echo(), Server::echo(), Sandbox::new());
    let send = |to: &Server, flags: &[&str]| {
        let arguments = json!({"url": to.url("/")}).to_string();
        let output = sandbox.run(&[&["tool", "send_request", &arguments], flags].concat());
        output.stdout + &output.stderr
    };
    let flag = ["--allow-host", server.host()];
    assert!(send(&server, &flag).contains("200"));
    assert!(send(&server, &[]).contains(&flag.join(" ")));
    assert!(send(&other, &flag).contains("nobody to ask"));
    assert_eq!((server.seen().len(), other.seen().len()), (1, 0));

    let setup = sandbox.run(&[&["mcp", "setup", "claude-code"], &flag[..]].concat());
    assert!(setup.exits(0).stdout.contains("--allow-host"));
    let wrong = sandbox.run(&["tool", "list_requests", "{}", "--allow-host", "a b"]);
    assert!(wrong.exits(64).stderr.contains("--allow-host"));
}

#[test]
fn outside_a_workspace_one_is_offered() {
    let sandbox = Sandbox::new();
    let model = ScriptedServer::start(Scripted::new().say("Hello."));
    let scratch = tempfile::tempdir().unwrap();
    let place = scratch.path().join("My Shop");
    std::fs::create_dir(&place).unwrap();
    let command = |arguments: &[&str]| {
        let mut command = sandbox.command(arguments);
        command.args(model.flags()).current_dir(&place);
        command
    };
    let start = |arguments: &[&str]| Pty::start(&command(arguments), 200, 40);

    let unattended = command(&["agent", "Hi"]).output().unwrap();
    assert!(String::from_utf8_lossy(&unattended.stderr).contains("echolot init"));
    let mut declined = start(&["chat"]);
    assert_eq!(
        declined.wait_for("My Shop? [Y/n]").press("n\r").exit_code(),
        64
    );
    assert_eq!(std::fs::read_dir(&place).unwrap().count(), 0);

    std::fs::write(place.join("main.py"), "").unwrap();
    let mut agent = start(&["agent", "Hi"]);
    agent.wait_for("my-shop.echolot? [Y/n]").press("\r");
    assert_eq!(agent.wait_for("Hello.").exit_code(), 0);
    assert!(place.join("my-shop.echolot/workspace.toml").exists());
    start(&["chat"]).wait_for("Find out what the API at this address offers");
}
