//! The binary killed while it writes, and several of it on one workspace.
//!
//! Where a kill lands varies with the machine; what must hold afterwards does not.
//! `PROPTEST_CASES` gives more kills.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Instant;

use echolot_providers::{Scripted, Step};
use serde_json::json;

use crate::support::{Reply, Sandbox, ScriptedServer, Server, variable};

/// The text of each file, and `None` for each directory, leaving out what is hidden.
type Tree = BTreeMap<PathBuf, Option<String>>;

fn tree(sandbox: &Sandbox) -> Tree {
    let (mut tree, mut waiting) = (Tree::new(), vec![sandbox.root()]);
    while let Some(directory) = waiting.pop() {
        for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
            if !entry.file_name().to_string_lossy().starts_with('.') {
                let path = entry.path();
                let name = path.strip_prefix(sandbox.root()).unwrap();
                tree.insert(name.to_owned(), fs::read_to_string(&path).ok());
                waiting.extend(path.is_dir().then_some(path));
            }
        }
    }
    let settings = fs::read_to_string(sandbox.home().join("settings.toml"));
    tree.insert("settings".into(), settings.ok());
    tree
}

fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    for number in 0..20 {
        let path = format!("orders/part-{}/order-{number}", number % 4);
        sandbox.json_request(&path, "POST", "http://shop.test/", "{}", "# mine");
    }
    sandbox
        .request(
            "last",
            "GET",
            "{{$responseBody('orders/part-0/order-0')}}",
            "",
        )
        .environment("dev", &variable("a", "1"))
        .write("paste.txt", "curl shop.test/a -d x=1\n".repeat(10));
    fs::create_dir_all(sandbox.root().join("requests/orders/empty")).unwrap();
    fs::create_dir_all(sandbox.home()).unwrap();
    sandbox
}

/// Starts the binary, and returns when it first touches the workspace's or the home's top folder.
fn start_writing(sandbox: &Sandbox, arguments: &[&str]) -> Child {
    let modified = |path: &Path| path.metadata().unwrap().modified().unwrap();
    let stamps = || [sandbox.root(), sandbox.home()].map(|it| modified(&it));
    let (before, mut command) = (stamps(), sandbox.command(arguments));
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    while stamps() == before && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child
}

/// Runs a command to its end, and then kills it at moments spread over the time that its writing
/// took. `inspect` gets each workspace that it was killed in, as it was before, and as it should be.
fn kill(
    arrange: impl Fn() -> Sandbox,
    arguments: &[&str],
    inspect: impl Fn(&Sandbox, &Tree, &Tree),
) {
    let whole = arrange();
    let before = tree(&whole);
    let mut child = start_writing(&whole, arguments);
    let start = Instant::now();
    assert!(child.wait().unwrap().success());
    let (time, after) = (start.elapsed(), tree(&whole));
    let kills = std::env::var("PROPTEST_CASES").map_or(5, |it| it.parse().unwrap());
    for number in 0..kills {
        let sandbox = arrange();
        let mut child = start_writing(&sandbox, arguments);
        std::thread::sleep(time * number / kills);
        child.kill().and_then(|()| child.wait()).unwrap();
        sandbox.run(&["list"]).exits(0);
        inspect(&sandbox, &before, &after);
    }
}

fn all_or_nothing(sandbox: &Sandbox, before: &Tree, after: &Tree) {
    let now = tree(sandbox);
    assert!(
        before != after && (now == *before || now == *after),
        "{now:#?}"
    );
}

#[test]
fn a_killed_change_is_made_whole_or_not_at_all() {
    for arguments in [
        &["item", "move", "orders", "archive"][..],
        &["import", "paste.txt"],
        &["env", "set", "dev", "a=2", "b=3"],
        &["settings", "set", "ask-less", "true"],
    ] {
        kill(shop, arguments, all_or_nothing);
    }
}

#[test]
fn a_killed_deletion_can_be_restored() {
    kill(
        shop,
        &["item", "trash", "orders"],
        |sandbox, before, after| {
            all_or_nothing(sandbox, before, after);
            if !sandbox.exists("requests/orders") {
                sandbox.run(&["item", "restore", "orders"]).exits(0);
                let now = tree(sandbox);
                assert!(
                    before
                        .iter()
                        .all(|(path, text)| text.is_none() || now[path] == *text)
                );
            }
        },
    );
}

#[test]
fn what_a_killed_agent_changed_can_be_undone_and_its_conversation_goes_on() {
    let model = Scripted::new().otherwise(|request| match request.results().len() {
        0 => Step::new().call("update_request", json!({"path": "last", "method": "PUT"})),
        _ => Step::new().say("Done."),
    });
    let server = ScriptedServer::start(model);
    let flags = server.flags();
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    let agent = [&["agent", "Go", "--policy", "permissive"], &flags[..]].concat();
    kill(shop, &agent, |sandbox, before, after| {
        all_or_nothing(sandbox, before, after);
        sandbox.run(&["conversation", "undo"]);
        assert_eq!(tree(sandbox), *before);
        if sandbox
            .run(&["conversation", "list", "--json"])
            .exits(0)
            .stdout
            .trim()
            != "[]"
        {
            sandbox
                .run(&[&agent[..], &["--resume", "last"]].concat())
                .exits(0);
        }
    });
}

#[test]
fn a_host_that_an_agent_brings_in_is_never_there_without_its_mark() {
    let arguments = r#"{"name": "Stray", "url": "http://stray.test/"}"#;
    let create = [
        "tool",
        "create_request",
        arguments,
        "--policy",
        "permissive",
    ];
    kill(shop, &create, |sandbox, before, after| {
        assert!(after.contains_key(&PathBuf::from("agent-marks/stray-test-80.toml")));
        all_or_nothing(sandbox, before, after);
    });
}

#[test]
fn a_killed_undo_is_made_whole_or_not_at_all() {
    let changed = || {
        let sandbox = shop();
        let arguments = r#"{"path": "orders/part-0", "name": "Old"}"#;
        sandbox
            .run(&["tool", "move_item", arguments, "--policy", "permissive"])
            .exits(0);
        sandbox
    };
    kill(
        changed,
        &["conversation", "undo"],
        |sandbox, before, after| {
            all_or_nothing(sandbox, before, after);
            sandbox.run(&["conversation", "undo"]);
            assert_eq!(tree(sandbox), *after);
        },
    );
}

#[test]
fn processes_that_write_at_once_take_turns() {
    let (sandbox, server) = (Sandbox::new(), Server::start(|_| Reply::json(200, "7")));
    sandbox.environment("dev", "");
    for name in ["a", "b", "c", "d"] {
        let capture = format!("[[captures]]\nvariable = 'got_{name}'\nfrom = 'body'");
        sandbox.request(name, "GET", &server.url("/"), &capture);
    }
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            let sandbox = &sandbox;
            let run = move |arguments: &[&str]| drop(sandbox.run(arguments).exits(0));
            scope.spawn(move || run(&["env", "set", "dev", &format!("set_{name}=x")]));
            scope.spawn(move || run(&["send", name, "-e", "dev"]));
            scope.spawn(move || run(&["item", "new-request", "Same", name, "--folder", "New"]));
        }
    });
    let lines = |arguments: &[&str]| sandbox.run(arguments).exits(0).stdout.lines().count();
    assert_eq!(lines(&["env", "list", "dev"]), 8);
    assert_eq!(lines(&["list", "new"]), 4);
    assert_eq!(lines(&["history"]), 4);
    assert_eq!(
        sandbox
            .read("requests/new/_folder.toml")
            .matches("same")
            .count(),
        4
    );
}
