//! `echolot history`, and what `send` and `run` leave in it.

use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};

use echolot_testkit::{Reply, Server, closed_address};
use serde_json::{Value, json};

use crate::support::Sandbox;

fn listed(sandbox: &Sandbox, more: &[&str]) -> Vec<Value> {
    let output = sandbox
        .run(&[&["history", "--json"], more].concat())
        .exits(0);
    serde_json::from_str(&output.stdout).unwrap()
}

#[test]
fn sends_are_listed_searched_shown_compared_and_deleted() {
    let stock = AtomicU32::new(3);
    let server = Server::start(move |_| {
        Reply::json(200, json!({"stock": stock.fetch_sub(1, Ordering::SeqCst)}))
    });
    let sandbox = Sandbox::new();
    sandbox.request("shop/stock", "GET", &server.url("/stock"), "");
    sandbox.run(&["send", "shop/stock"]).exits(0);
    sandbox.run(&["run", "."]).exits(0);
    sandbox.run(&["send", &closed_address()]).exits(1);

    let brief = |more: &[&str]| -> Vec<_> {
        let entries = listed(&sandbox, more).into_iter();
        entries
            .map(|it| format!("{} {} {}", it["id"], it["origin"], it["status"]))
            .collect()
    };
    assert_eq!(
        brief(&[]),
        [r#"3 "user" null"#, r#"2 "runner" 200"#, r#"1 "user" 200"#]
    );
    assert_eq!(brief(&["--failed"]).len(), 1);
    assert_eq!(brief(&["list", "--path", "shop"]).len(), 2);
    assert_eq!(brief(&["search", "STOCK\":2"]), [r#"2 "runner" 200"#]);
    assert_eq!(
        sandbox
            .run(&["history", "show", "h1", "--body"])
            .exits(0)
            .stdout,
        r#"{"stock":3}"#
    );
    assert!(
        sandbox
            .run(&["history", "show", "3"])
            .exits(0)
            .stdout
            .contains("is the server running?")
    );
    assert_eq!(
        sandbox
            .run(&["history", "diff", "h1", "h2"])
            .exits(0)
            .stdout,
        "1 difference\n~ $['stock']: 3 → 2\n"
    );

    sandbox.run(&["history", "delete", "h1"]).exits(0);
    sandbox.run(&["history", "show", "h1"]).exits(64);
    sandbox.run(&["history", "--path", "shoop"]).exits(64);
    sandbox.run(&["history", "delete", "--all"]).exits(0);
    assert!(brief(&[]).is_empty());
}

#[test]
fn an_echoed_secret_is_masked_at_rest() {
    let server = Server::echo();
    let mut sandbox = Sandbox::new();
    sandbox.env("ECHOLOT_SECRET_PASS", "p@ss)w+rd$1");
    sandbox.manifest("[[variables]]\nname = 'pass'\nsecret = true");
    let auth = "[auth]\ntype = 'basic'\nusername = 'ada'\npassword = '{{pass}}'";
    sandbox.json_request(
        "login",
        "POST",
        &server.url("/?q={{pass}}"),
        r#"{"p":"{{pass}}"}"#,
        auth,
    );
    sandbox.run(&["send", "login"]).exits(0);
    assert!(
        sandbox
            .run(&["history", "show", "1"])
            .exits(0)
            .stdout
            .contains("••••••(pass)")
    );
    for piece in ["w+rd", "w%2Brd", "YWRhOnBAc3MpdytyZCQx"] {
        assert!(sandbox.files_holding(piece).is_empty(), "{piece}");
    }
}

#[test]
fn processes_share_it_and_a_killed_one_does_no_harm() {
    let server = Server::start(|_| Reply::json(200, json!({"text": "x".repeat(200_000)})));
    let sandbox = Sandbox::new();
    for number in 0..300 {
        sandbox.request(&format!("r{number}"), "GET", &server.url("/run"), "");
    }
    let start = |arguments: &[&str]| {
        sandbox
            .command(arguments)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut run = start(&["run", "."]);
    let sends: Vec<_> = (0..4)
        .map(|_| start(&["send", &server.url("/single")]))
        .collect();
    while server.seen().len() < 40 && run.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    run.kill().and_then(|()| run.wait()).unwrap();
    sends
        .into_iter()
        .for_each(|mut send| assert!(send.wait().unwrap().success()));
    sandbox.run(&["send", &server.url("/single")]).exits(0);
    assert_eq!(listed(&sandbox, &["search", "/single"]).len(), 5);
}

#[test]
fn a_damaged_history_is_reported_by_whoever_finds_it() {
    let server = Server::echo();
    for (command, code) in [(&["history"][..], 1), (&["send", "a"], 0)] {
        let sandbox = Sandbox::new();
        sandbox.request("a", "GET", &server.url("/"), "");
        sandbox.run(&["run", "-n", "30"]).exits(0);
        let file = sandbox.files_holding("SQLite format 3").remove(0);
        let bytes = std::fs::read(&file).unwrap();
        std::fs::write(&file, &bytes[..bytes.len() / 2]).unwrap();
        let said = sandbox.run(command).exits(code).stderr;
        assert!(said.contains("history.damaged"), "{said}");
        assert!(!sandbox.run(command).exits(0).stderr.contains("damaged"));
        sandbox.run(&["history", "delete", "--all"]).exits(0);
        assert!(!file.with_extension("damaged").exists());
    }
}

#[test]
fn what_is_cut_or_left_out_is_said() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    let body = format!("\"{}\"", "x".repeat(1 << 20));
    sandbox.json_request("a", "POST", &server.url("/"), &body, "");
    sandbox.run(&["run", "-n", "2"]).exits(0);
    let listed = sandbox.run(&["history", "-n", "1"]).exits(0);
    assert_eq!(listed.stderr, "there are older ones: --before h2\n");
    let shown = sandbox.run(&["history", "show", "h1"]).exits(0).stdout;
    assert!(shown.contains("1 MB of the request's body was kept"));
    let said = sandbox
        .run(&["history", "show", "h1", "--body"])
        .exits(1)
        .stderr;
    assert!(said.contains("only the first 1 MB"), "{said}");
}
