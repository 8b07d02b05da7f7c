//! `[auth] sign-in`.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::by_hand::run;
use crate::support::{Reply, Sandbox, Server, check, variable};

/// Only the newest token works, and `/expire` ends it. `/never` takes none.
fn site() -> (Server, Sandbox) {
    let issued = AtomicUsize::new(1000);
    let api = Server::start(
        move |seen| match (seen.path(), seen.header("authorization")) {
            ("/login", None) if seen.target.ends_with("wrong") => Reply::json(403, "{}"),
            ("/login", None) => {
                let token = format!("tok-77120394{}", issued.fetch_add(1, SeqCst) + 1);
                Reply::json(200, json!({"token": token}))
                    .header("set-cookie", &format!("sid={token}"))
            }
            ("/cookie", _) if seen.header("cookie").is_some() => Reply::json(200, "{}"),
            (path, Some(token))
                if path != "/never" && token.ends_with(&issued.load(SeqCst).to_string()) =>
            {
                issued.fetch_add(usize::from(path == "/expire"), SeqCst);
                Reply::json(200, json!({"by": token}))
            }
            _ => Reply::json(401, "{}"),
        },
    );
    let sandbox = Sandbox::new();
    sandbox
        .manifest(&(variable("base", &api.url("")) + &variable("user", "ann")))
        .write(
            "requests/_folder.toml",
            "echolot = 1\n[auth]\ntype = 'bearer'\ntoken = '{{token}}'\nsign-in = 'z/login'",
        )
        .request(
            "z/login",
            "POST",
            "{{base}}/login?u={{user}}",
            "captures = [{variable = 'token', from = 'json', path = '$.token', secret = true}]",
        );
    (api, sandbox)
}

fn paths(api: &Server) -> Vec<String> {
    api.seen()
        .iter()
        .map(|seen| seen.path().to_owned())
        .collect()
}

#[test]
fn it_signs_in_when_the_token_is_missing_and_once_after_a_401() {
    let (api, sandbox) = site();
    sandbox
        .request("a/1", "GET", "{{base}}/expire", "")
        .request("a/2", "POST", "{{base}}/me", "")
        .request("a/3", "GET", "{{base}}/never", "")
        .request(
            "a/4",
            "GET",
            "{{base}}/never",
            &check("status", "equals", "401"),
        );
    let output = run(&sandbox, "run --folder a", 1).stdout;
    assert_eq!(
        paths(&api),
        [
            "/login", "/expire", "/me", "/login", "/me", "/never", "/login", "/never", "/never"
        ]
    );
    assert!(output.contains("3 passed, 1 failed"), "{output}");
    assert_eq!(run(&sandbox, "send a/2", 0).stderr, "");
    assert_eq!(
        sandbox.files_holding("tok-77120394"),
        [] as [std::path::PathBuf; 0]
    );
    assert!(
        run(&sandbox, "run --folder a --dry-run", 0)
            .stdout
            .starts_with("POST ")
    );
    assert!(!run(&sandbox, "validate", 0).stderr.contains("unknown key"));
    sandbox.request(
        "typo",
        "GET",
        "{{base}}/me",
        "[auth]\ntype = 'none'\nsign_in = 'z/login'",
    );
    assert!(
        run(&sandbox, "send typo", 1)
            .stderr
            .contains("did you mean `sign-in`")
    );
}

#[test]
fn a_sign_in_that_fails_is_tried_once_in_a_run() {
    let (api, sandbox) = site();
    sandbox
        .request("a/1", "GET", "{{base}}/me", "")
        .request("a/2", "GET", "{{base}}/me", "");
    let output = run(&sandbox, "run --folder a --var user=wrong --retries 2", 1).stdout;
    assert_eq!(
        output
            .matches("signing in with z/login failed: the status is 403")
            .count(),
        2,
        "{output}"
    );
    assert_eq!(paths(&api), ["/login"]);
    sandbox.manifest(&variable("base", &api.url(""))).request(
        "a/1",
        "GET",
        "{{base}}/me",
        "[settings]\nretries = 500",
    );
    let output = run(&sandbox, "run --folder a/1", 1).stdout;
    assert!(
        output.contains("z/login failed")
            && output.contains("`user`")
            && !output.contains("attempts"),
        "{output}"
    );
}

#[test]
fn parallel_sends_sign_in_once_and_rows_with_other_users_each() {
    let (api, sandbox) = site();
    sandbox.request("a/x/1", "GET", "{{base}}/me", "").request(
        "a/y/1",
        "GET",
        "{{base}}/me?n={{n}}",
        "variables = [{name = 'n', value = '0'}]",
    );
    let logins = || paths(&api).iter().filter(|path| *path == "/login").count();
    sandbox
        .write("same.csv", "n\n1\n2\n3\n4\n")
        .write("users.csv", "user\nbo\ncy\n");
    run(
        &sandbox,
        "run --folder a --jobs 2 -d same.csv --concurrency 4",
        0,
    );
    assert_eq!(logins(), 1);
    run(&sandbox, "run --folder a -d users.csv", 0);
    assert_eq!(logins(), 3);
}

#[test]
fn a_session_in_a_cookie_needs_no_type_and_two_sign_ins_cannot_loop() {
    let (api, sandbox) = site();
    sandbox
        .write(
            "requests/_folder.toml",
            "echolot = 1\n[auth]\nsign-in = 'z/login'",
        )
        .request("a", "GET", "{{base}}/cookie", "");
    run(&sandbox, "send a", 0);
    assert_eq!(paths(&api), ["/cookie", "/login", "/cookie"]);
    sandbox
        .request("b", "GET", "{{base}}/never", "[auth]\nsign-in = 'c'")
        .request("c", "GET", "{{base}}/never", "[auth]\nsign-in = 'b'");
    run(&sandbox, "send b", 1);
    assert_eq!(api.seen().len(), 5);
}

#[test]
fn an_agents_sign_in_passes_the_gate_and_an_agent_can_set_one() {
    let (api, sandbox) = site();
    sandbox
        .write("requests/_folder.toml", "echolot = 1")
        .request("a/me", "GET", "{{base}}/me", "");
    let save = json!({"path": "a", "auth": {"type": "bearer", "token": "{{token}}", "sign-in": "z/login"}}).to_string();
    sandbox
        .run(&[
            "tool",
            "save_folder",
            &save,
            "--policy",
            "permissive",
            "--toolsets",
            "all",
        ])
        .exits(0);
    run(
        &sandbox,
        r#"tool send_request '{"path":"a/me"}' --policy readonly"#,
        1,
    );
    assert_eq!(api.seen(), []);
    let seen = run(
        &sandbox,
        r#"tool send_request '{"path":"a/me"}' --policy permissive"#,
        0,
    )
    .stdout;
    assert!(
        paths(&api) == ["/login", "/me"] && !seen.contains("tok-77120394"),
        "{seen}"
    );

    run(&sandbox, "item rename z/login 'Log on'", 0);
    run(&sandbox, "send a/me", 0);
    run(&sandbox, "item trash z/log-on", 0);
    assert!(run(&sandbox, "validate", 1).stderr.contains("sign-in"));
}
