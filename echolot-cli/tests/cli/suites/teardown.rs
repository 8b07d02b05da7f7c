//! A teardown is sent only for what the run made.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use super::CAPTURE_ID;
use crate::by_hand::run;
use crate::support::{Reply, Sandbox, Server, check, variable};

const TEARDOWN: &str = "teardown = true";

/// `/new/X` answers with the id X, and a path that starts with `/status/N` with that status.
fn suite() -> (Server, Sandbox) {
    let api = Server::start(|seen| {
        let status = seen
            .path()
            .strip_prefix("/status/")
            .map(|it| it[..3].parse().unwrap());
        let id = seen.path().strip_prefix("/new/");
        Reply::json(
            status.unwrap_or(200),
            id.map_or(json!({}), |id| json!({"id": id})),
        )
    });
    let sandbox = Sandbox::new();
    let saved = [
        ("id", "old"),
        ("repo", "demo"),
        ("owner", "me"),
        ("item", "{{base}}/items/{{id}}"),
    ];
    let saved = saved.map(|(name, value)| variable(name, value)).concat();
    sandbox.manifest(&(variable("base", &api.url("")) + &saved));
    (api, sandbox)
}

fn deleted(api: &Server) -> Vec<String> {
    let deletions = api.seen().into_iter().filter(|it| it.method == "DELETE");
    deletions.map(|it| it.target).collect()
}

#[test]
fn a_stored_id_is_not_deleted_when_its_request_fails_or_is_left_out() {
    for url in [
        "{{base}}/items/{{id}}",
        "{{base}}/items?id={{id}}",
        "{{item}}",
        "{{base}}/items/{{id}}/all",
    ] {
        let (api, sandbox) = suite();
        sandbox
            .request("a", "GET", "{{base}}/status/500", "")
            .request("make/b", "POST", "{{base}}/status/409", CAPTURE_ID)
            .request("tidy/c", "DELETE", url, TEARDOWN)
            .request("tidy/d", "GET", "{{base}}/d", "");
        for (flags, code, why) in [
            ("", 1, "make/b failed with status 409"),
            ("--bail", 1, "make/b was not sent"),
            ("--folder tidy", 0, "make/b is not part of this run"),
            (
                "--folder tidy --dry-run",
                0,
                "make/b is not part of this run",
            ),
            ("--method delete", 1, "make/b is not part of this run"),
            (
                "--folder tidy -r junit",
                0,
                "<skipped message=\"not sent: this run has no `id`",
            ),
            ("--folder tidy -r json", 0, "\"skip_reason\""),
        ] {
            let output = run(&sandbox, &format!("run {flags}"), code).stdout;
            assert!(output.contains(why), "{url} {flags}: {output}");
        }
        assert_eq!(deleted(&api), [""; 0], "{url}");
        run(&sandbox, "run --folder tidy --var id=5", 0);
        assert!(deleted(&api)[0].contains('5'));
    }
}

#[test]
fn a_name_is_deleted_only_if_the_run_created_it() {
    for name in ["{{repo}}", "demo"] {
        for (status, expected, is_deleted) in [
            (201, "201", true),
            (409, "201", false),
            (409, "409", false),
            (422, "422", false),
        ] {
            let (api, sandbox) = suite();
            let (body, own) = (
                format!(r#"{{"name": "{name}"}}"#),
                format!("{{{{base}}}}/repos/{{{{owner}}}}/{name}"),
            );
            let expects = |status| check("status", "equals", status);
            sandbox
                .json_request("a", "POST", "{{base}}/status/401", &body, &expects("401"))
                .json_request(
                    "b",
                    "POST",
                    &format!("{{{{base}}}}/status/{status}"),
                    &body,
                    &expects(expected),
                )
                .json_request("c", "PATCH", &own, &body, "")
                .request("d", "DELETE", &own, TEARDOWN);
            let output = sandbox.run(&["run", "--var", "owner=you"]).stdout;
            assert_eq!(deleted(&api).len(), usize::from(is_deleted), "{output}");
            assert_eq!(
                output.contains("this run did not create"),
                !is_deleted,
                "{output}"
            );
            run(&sandbox, "run --method patch --method delete", 0);
            assert_eq!(deleted(&api).len(), usize::from(is_deleted));
        }
    }
}

#[test]
fn an_id_that_a_script_keeps_counts_only_in_its_own_iteration() {
    let (api, sandbox) = suite();
    sandbox
        .write("rows.csv", "path\nnew/7\nstatus/500\n")
        .write(
            "requests/a.test.js",
            "if (pm.response.code === 200) pm.environment.set('id', pm.response.json().id);",
        )
        .request("a", "POST", "{{base}}/{{path}}", "")
        .request("b", "DELETE", "{{base}}/items/{{id}}", TEARDOWN);
    run(
        &sandbox,
        &format!("run -d '{}'", sandbox.root().join("rows.csv").display()),
        1,
    );
    assert_eq!(deleted(&api), ["/items/7"]);
}

#[test]
fn a_target_that_was_made_and_cannot_be_named_fails_the_run() {
    for (url, own, why) in [
        ("{{base}}/none", String::new(), "a did not set it"),
        (
            "{{base}}/new/7",
            variable("id", "1"),
            "a saved variable `id` hides",
        ),
    ] {
        let (api, sandbox) = suite();
        sandbox.request("a", "POST", url, CAPTURE_ID).request(
            "b",
            "DELETE",
            "{{base}}/items/{{id}}",
            &format!("{TEARDOWN}\n{own}"),
        );
        let output = run(&sandbox, "run", 1).stdout;
        assert!(output.contains(why), "{output}");
        assert_eq!(deleted(&api), [""; 0]);
    }
}

#[test]
fn what_the_run_made_is_deleted_below_a_stored_parent_and_after_later_failures() {
    let (api, sandbox) = suite();
    sandbox
        .request(
            "me",
            "GET",
            "{{base}}/new/you",
            &CAPTURE_ID.replacen("id", "owner", 1),
        )
        .request("suite/a", "POST", "{{base}}/new/7", CAPTURE_ID)
        .json_request(
            "suite/b",
            "POST",
            "{{base}}/status/500",
            r#"{"of": {{id}}}"#,
            "",
        )
        .request("suite/c", "DELETE", "{{base}}/{{owner}}/{{id}}", TEARDOWN)
        .request("suite/d", "DELETE", "{{base}}/cache", TEARDOWN);
    run(&sandbox, "run --folder suite", 1);
    assert_eq!(deleted(&api), ["/me/7", "/cache"]);
}

#[test]
fn a_post_after_a_500_does_not_use_the_connection_that_the_server_is_closing() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        for status in ["500 Internal Server Error", "200 OK"] {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            (&mut stream)
                .lines()
                .find(|it| it.as_ref().unwrap().is_empty());
            write!(
                stream.get_mut(),
                "HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n"
            )
            .unwrap();
            // It hangs up as the next request arrives, if one does.
            let _ = stream.fill_buf();
        }
    });
    let sandbox = Sandbox::new();
    sandbox
        .request("a", "POST", &url, "")
        .request("b", "POST", &url, "");
    run(&sandbox, "run --allow-http-errors", 0);
    server.join().unwrap();
}
