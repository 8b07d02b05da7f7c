//! A run that says "passed" did its job, and one that did not says why.

use serde_json::Value;

use crate::support::{Reply, Sandbox, Server, check, variable};

const CAPTURE_ID: &str = "captures = [{variable = 'id', from = 'json', path = '$.id'}]";

fn targets(api: &Server) -> Vec<String> {
    api.seen().into_iter().map(|seen| seen.target).collect()
}

#[test]
fn a_run_that_sends_nothing_fails() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .write("e.json", r#"{"name": "E", "values": [{"key": "a", "value": "1"}], "_postman_variable_scope": "environment"}"#)
        .write("requests/empty/_folder.toml", "");
    for arguments in [
        &["run"][..],
        &["run", "e.json"],
        &["tool", "run_requests", "{}"],
    ] {
        let output = sandbox.run(arguments).exits(1);
        let said = output.stdout + &output.stderr;
        assert!(said.contains("no request to run"), "{said}");
    }
    sandbox.request("a", "GET", &api.url("/"), "");
    sandbox.run(&["run", "--folder", "empty"]).exits(1);
    sandbox.write("requests/a.pre.js", "pm.execution.skipRequest()");
    let output = sandbox.run(&["run", "--reporter", "junit"]).exits(1);
    assert!(
        output
            .stdout
            .contains(r#"<error type="RunError" message="Every request was skipped"#)
    );
}

#[test]
fn a_path_in_the_workspace_runs_only_what_it_names() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .request("orders/list", "GET", &api.url("/list"), "")
        .request("wipe", "DELETE", &api.url("/wipe"), "")
        .write("rows.csv", "a\n1");
    sandbox.run(&["run", "requests/orders"]).exits(0);
    sandbox
        .run(&["run", "requests/orders/list.req.toml"])
        .exits(0);
    sandbox.run(&["run", "rows.csv"]).exits(64);
    sandbox.write("flows/.keep", "");
    sandbox.run(&["run", "flows"]).exits(64);
    assert_eq!(targets(&api), ["/list", "/list"]);
}

#[test]
fn a_data_file_that_would_be_misread_stops_the_run() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .manifest(&(variable("id", "0") + &variable("name", "saved")))
        .request("a", "GET", &api.url("/{{id}}/{{name}}"), "");
    let files: [(&[u8], _, _); 8] = [
        (
            b"id,name\n1,Ann\n2,\"Bob\n3,Cy\n",
            64,
            "data:3: a value starts with a quote",
        ),
        (
            b"id,name\n1,\"Ann\n2,\"Bob\"\n",
            64,
            "data:2: a value starts with a quote",
        ),
        (
            b"id;name\n1;\"Big\" Ann\n",
            64,
            "data:2: a value starts with a quote",
        ),
        (
            b"id\n<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> main\n",
            64,
            "data:2: this is a merge conflict",
        ),
        (
            b"PK\x03\x04\x14\0\x06\0\xff\xfe",
            64,
            "save the sheet as CSV",
        ),
        (b"1,Ann\n2,Bob\n", 1, "no request uses any of its columns"),
        (b"id,nmae\n1,Ann\n", 1, "did you mean `name`?"),
        (
            br#"[{"name": "Ann"}, {"Name": "Bob"}]"#,
            1,
            "did you mean `name`?",
        ),
    ];
    for (bytes, code, problem) in files {
        sandbox.write("data", bytes);
        let output = sandbox.run(&["run", "-d", "data"]).exits(code);
        assert!(output.stderr.contains(problem), "{output:?}");
    }
    assert_eq!(api.seen(), []);
    sandbox.write("data", "id,name,note\n1,5\" nail,\"say \"\"hi\"\"\" \n");
    sandbox.run(&["run", "-d", "data"]).exits(0);
}

/// `a` gets an id only in the first row, and `b` cancels that id.
fn orders(second: fn() -> Reply) -> (Server, Sandbox) {
    let api = Server::start(move |seen| match seen.path() {
        "/create/2" => second(),
        _ => Reply::json(200, r#"{"id": "first"}"#),
    });
    let sandbox = Sandbox::new();
    sandbox
        .manifest(&variable("id", "saved"))
        .request("a", "GET", &api.url("/create/{{n}}"), CAPTURE_ID)
        .request("b", "GET", &api.url("/cancel/{{id}}"), "")
        .write("rows.csv", "n\n1\n2\n3\n");
    (api, sandbox)
}

#[test]
fn a_missed_capture_leaves_no_stale_value() {
    let misses: [fn() -> Reply; 3] = [
        || Reply::json(200, "{}"),
        || Reply::json(500, r#"{"id": "error"}"#),
        || Reply::redirect(302, "/create/2"),
    ];
    for second in misses {
        for concurrency in ["1", "3"] {
            let (api, sandbox) = orders(second);
            let output = sandbox.run(&["run", "-d", "rows.csv", "--concurrency", concurrency]);
            assert!(
                output
                    .exits(1)
                    .stdout
                    .contains("`id` has no value, as a did not capture it")
            );
            let mut cancelled = targets(&api);
            cancelled.retain(|target| target.starts_with("/cancel"));
            assert_eq!(cancelled, ["/cancel/first"; 2]);
        }
    }
}

#[test]
fn a_missed_capture_shows_in_every_report() {
    let (_api, sandbox) = orders(|| Reply::json(200, "{}"));
    sandbox.manifest(&variable("n", "2"));
    let reporters = "console,junit,html,json";
    let output = sandbox
        .run(&[
            "run",
            "--folder",
            "a",
            "--reporter",
            reporters,
            "-o",
            "r.xml",
            "-o",
            "r.html",
        ])
        .exits(0);
    let tool = sandbox.run(&["tool", "run_requests", r#"{"paths": ["a"]}"#]);
    let files = ["r.xml", "r.html"].map(|file| sandbox.read(file));
    for report in [output.stdout, output.stderr, tool.stdout]
        .iter()
        .chain(&files)
    {
        assert!(report.contains("id was not captured"), "{report}");
    }
}

#[test]
fn after_a_miss_a_retry_or_a_script_can_still_supply_the_value() {
    let failed = std::sync::Once::new();
    let api = Server::start(move |_| {
        let mut status = 200;
        failed.call_once(|| status = 503);
        Reply::json(status, r#"{"id": "new"}"#)
    });
    let sandbox = Sandbox::new();
    let other = "captures = [{variable = 'other', from = 'json', path = '$.none'}]";
    sandbox
        .manifest(&(variable("id", "old") + &variable("other", "stale")))
        .request("a", "GET", &api.url("/refresh/{{id}}"), CAPTURE_ID)
        .request("b", "GET", &api.url("/{{id}}"), other)
        .write(
            "requests/b.test.js",
            "pm.environment.set('other', pm.variables.get('other') ?? 'set')",
        )
        .request("c", "GET", &api.url("/{{other}}"), "");
    sandbox.run(&["run", "--retries", "1"]).exits(0);
    assert_eq!(
        targets(&api),
        ["/refresh/old", "/refresh/old", "/new", "/set"]
    );
}

#[test]
fn graphql_errors_fail_a_request_without_checks() {
    let api = Server::start(|seen| match seen.path() {
        "/good" => Reply::json(200, r#"{"data": {"errors": [1]}, "errors": []}"#),
        "/page" => Reply::new(200, "<html>Sign in</html>"),
        _ => Reply::json(
            200,
            r#"{"data": null, "errors": [{"message": "no such field"}]}"#,
        ),
    });
    let sandbox = Sandbox::new();
    let graphql = |slug: &str, more: &str| {
        let file = format!("url = '{}'\n{more}", api.url(&format!("/{slug}")));
        sandbox
            .write(format!("requests/{slug}.gql.toml"), file)
            .write(format!("requests/{slug}.graphql"), "{ a }");
    };
    for slug in ["bad", "good", "page"] {
        graphql(slug, "");
    }
    graphql("checked", &check("graphql-errors", "exists", ""));
    sandbox
        .json_request("posted", "POST", &api.url("/"), r#"{"query": "{ a }"}"#, "")
        .json_request("rest", "POST", &api.url("/"), r#"{"query": "shoes"}"#, "");
    let output = sandbox.run(&["run", "--reporter", "json"]).exits(1);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let requests = report["requests"].as_array().unwrap().iter();
    let failed: Vec<_> = requests.filter(|it| it["result"] == "failed").collect();
    let paths: Vec<_> = failed.iter().map(|it| &it["path"]).collect();
    assert_eq!(paths, ["bad", "page", "posted"]);
    assert!(failed[0]["error"].to_string().contains("no such field"));
    sandbox.run(&["run", "--allow-http-errors"]).exits(0);
    assert!(
        sandbox
            .run(&["send", "bad"])
            .exits(1)
            .stderr
            .contains("no such field")
    );
}

#[test]
fn a_flow_fails_when_its_run_of_requests_gets_no_response() {
    let sandbox = Sandbox::new();
    let closed = format!("http://{}/", echolot_testkit::closed_address());
    let flow = r#"
        blocks = [{id = "start", kind = "start"}, {id = "all", kind = "tool", settings = {tool = "run_requests"}}]
        wires = [{from = "start.run", to = "all.run"}]"#;
    sandbox
        .request("a", "GET", &closed, "")
        .write("flows/f.flow.toml", flow);
    let output = sandbox.run(&["flow", "run", "f"]).exits(1);
    assert!(output.stderr.contains("0 passed, 1 failed"), "{output:?}");
}

#[test]
fn values_are_sent_as_they_are_spelled() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    let bare = "variables = [{name = 'v', value = 1.10}, {name = 'day', value = 2024-03-01}]";
    sandbox
        .json_request(
            "a",
            "POST",
            &api.url("/{{v}}/{{day}}"),
            "\"{{said}}\"",
            bare,
        )
        .write("rows.csv", "n, said\n1, \"a \"\"b\"\"\"\n");
    sandbox.run(&["run", "-d", "rows.csv"]).exits(0);
    assert_eq!(targets(&api), ["/1.10/2024-03-01"]);
    assert_eq!(api.last().text(), r#""a \"b\"""#);
}

#[test]
fn a_capture_that_a_saved_variable_beats_is_named() {
    let (_api, sandbox) = orders(|| Reply::json(200, "{}"));
    let output = sandbox.run(&["run", "-d", "rows.csv", "--folder", "a"]);
    assert_eq!(output.exits(0).stderr, "");
    sandbox.write("requests/_folder.toml", variable("id", "old"));
    for command in ["run", "validate"] {
        let output = sandbox.run(&[command, "-d", "rows.csv"]).exits(0);
        let said = output.stderr.matches("the captured `id` is not used");
        assert_eq!(said.count(), 1, "{output:?}");
    }
}

#[test]
fn a_capture_that_a_later_request_overrides_or_misspells_is_named() {
    let (api, sandbox) = orders(|| Reply::json(200, "{}"));
    sandbox
        .write("rows.csv", "n\n1\n")
        .request("c", "DELETE", &api.url("/{{id}}"), &variable("id", "own"))
        .request("d", "GET", &api.url("/{id}"), "");
    let said = sandbox.run(&["run", "-d", "rows.csv"]).exits(0).stderr;
    assert!(
        said.contains("c uses its own variable `id`, not the one that a captures"),
        "{said}"
    );
    assert!(said.contains("d: `id` lacks a brace"), "{said}");
    assert_eq!(said.lines().count(), 2, "{said}");
}

#[test]
fn the_length_of_a_function_that_was_not_called_is_no_check() {
    let (api, sandbox) = (
        Server::start(|_| Reply::json(200, "[1, 2]")),
        Sandbox::new(),
    );
    let test = "pm.test('one', () => pm.expect(pm.response.json).to.have.lengthOf(1))";
    sandbox
        .request("a", "GET", &api.url("/"), "")
        .write("requests/a.test.js", test);
    let output = sandbox.run(&["run"]).exits(1);
    assert!(output.stdout.contains("pm.response.json()"), "{output:?}");
}

#[test]
fn requests_that_a_script_jumps_over_are_counted() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .request("a", "GET", &api.url("/"), "")
        .request("b", "GET", &api.url("/"), "")
        .write("requests/a.test.js", "pm.execution.setNextRequest(null)");
    let output = sandbox.run(&["run", "-n", "2"]).exits(0);
    assert!(output.stdout.contains("2 passed, 0 failed, 2 not run"));
}

#[test]
fn options_that_cannot_be_followed_are_refused() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox.request("a", "GET", &api.url("/"), "");
    let swapped = [
        "run",
        "--reporter",
        "junit,html",
        "-o",
        "r.html",
        "-o",
        "r.xml",
    ];
    sandbox.run(&swapped).exits(64);
    sandbox.run(&["run", "--timeout=-1"]).exits(64);
    sandbox.run(&["run", "--timeout=nan"]).exits(64);
    let reports = ["run", "--reporter", "junit,json", "-o", "r", "-o", "./r"];
    sandbox.run(&reports).exits(64);
}

#[test]
fn a_merge_conflict_is_not_sent() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    let conflict = "a\n<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> main\n";
    sandbox
        .json_request("a", "POST", &api.url("/"), conflict, "")
        .request(
            "b",
            "GET",
            &api.url("/"),
            &check("body", "not-contains", conflict),
        );
    let output = sandbox.run(&["run"]).exits(1);
    assert_eq!(output.stdout.matches("merge conflict at line 2").count(), 2);
    assert_eq!(api.seen(), []);
}

#[test]
fn a_name_in_another_case_does_not_fall_back_to_the_saved_value() {
    let (api, sandbox) = orders(|| Reply::json(200, "{}"));
    sandbox.environment("ci", &variable("ID", "other"));
    let output = sandbox.run(&["run", "-d", "rows.csv", "-e", "ci"]).exits(1);
    assert!(
        output.stderr.contains("`ID`; did you mean `id`?"),
        "{output:?}"
    );
    sandbox.request(
        "a",
        "GET",
        &api.url("/{{n}}"),
        &CAPTURE_ID.replace("'id'", "'Id'"),
    );
    let output = sandbox.run(&["run", "-d", "rows.csv", "--bail"]).exits(1);
    assert!(
        output.stdout.contains("`Id`; did you mean `id`?"),
        "{output:?}"
    );
    assert_eq!(api.seen(), []);
    // Two names that are both in use are two variables.
    sandbox.request("other/c", "GET", &api.url("/{{Id}}/{{ID}}"), "");
    sandbox
        .run(&["run", "-d", "rows.csv", "-e", "ci", "--folder", "a"])
        .exits(0);
}

#[test]
fn a_run_that_cannot_start_replaces_the_last_report() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox.request("a", "GET", &api.url("/"), "");
    let run = ["run", "--reporter", "junit", "-o", "r.xml"];
    sandbox.run(&run).exits(0);
    sandbox
        .run(&[&run[..], &["-e", "<nope>"]].concat())
        .exits(64);
    let report = sandbox.read("r.xml");
    assert!(
        report.contains(r#"errors="1""#) && report.contains("&lt;nope&gt;"),
        "{report}"
    );
}

#[test]
fn a_report_never_replaces_what_the_run_reads() {
    let (_api, sandbox) = orders(|| Reply::json(200, "{}"));
    for file in ["./rows.csv", "workspace.toml", "requests/a.req.toml"] {
        let before = sandbox.read(file);
        sandbox
            .run(&["run", "-d", "rows.csv", "--reporter", "json", "-o", file])
            .exits(64);
        assert_eq!(sandbox.read(file), before);
    }
}

#[test]
fn a_missing_request_or_value_is_named() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .manifest(&variable("id", "saved"))
        .request("a", "GET", &api.url("/{{id}}"), "")
        .write("requests/_folder.toml", "order = ['login', 'a']")
        .write("rows.json", r#"[{"id": 1}, {}]"#);
    for command in ["run", "validate"] {
        let said = sandbox.run(&[command, "-d", "rows.json"]).exits(0).stderr;
        assert!(
            said.contains("row 2 has no `id`") && said.contains("names `login`"),
            "{said}"
        );
    }
    sandbox.manifest("");
    sandbox.run(&["validate", "-d", "rows.json"]).exits(1);
}

#[test]
fn a_check_that_would_pass_whatever_the_response_fails() {
    let api = Server::start(|_| Reply::json(200, r#"[{"title": "Dune", "price": 9}]"#));
    let sandbox = Sandbox::new();
    sandbox.manifest(&variable("title", "Dune"));
    let schema = |items: &str| {
        check(
            "schema",
            "matches-schema",
            &format!(r#"{{"items": {items}}}"#),
        )
    };
    for (more, problem) in [
        (
            check("json $[?@.title=='{{titel}}']", "not-exists", ""),
            "`titel` is not defined",
        ),
        (
            CAPTURE_ID.replace("'$.id'", "\"$[?@.title=='{{title}}]\""),
            "not a valid JSONPath",
        ),
        (
            check("json $[0].title", "not-equals", "{{title}"),
            "lacks a brace",
        ),
        (
            schema(r#"{"type": "object", "price": {"type": "string"}}"#),
            "under `properties`",
        ),
        (
            schema(r#"{"title": {"type": "integer"}}"#),
            "under `properties`",
        ),
    ] {
        sandbox.request("a", "GET", &api.url("/"), &more);
        for command in ["run", "validate"] {
            let output = sandbox.run(&[command]).exits(1);
            assert!((output.stdout + &output.stderr).contains(problem), "{more}");
        }
    }
}

#[test]
fn a_request_that_comes_before_its_capture_names_it() {
    let (api, sandbox) = (
        Server::start(|_| Reply::json(200, r#"{"id": 1}"#)),
        Sandbox::new(),
    );
    sandbox
        .request("get", "GET", &api.url("/{{id}}"), "")
        .request("login", "GET", &api.url("/"), CAPTURE_ID);
    let said = "`id` has no value until login has captured it";
    let output = sandbox.run(&["run", "--retries", "2"]).exits(1).stdout;
    assert!(
        output.contains(said) && !output.contains("attempts"),
        "{output}"
    );
    assert!(sandbox.run(&["validate"]).stderr.contains(said));
}

#[test]
fn a_capture_that_cannot_be_saved_fails_the_report_too() {
    let (_api, sandbox) = orders(|| Reply::json(200, "{}"));
    sandbox.manifest(&variable("n", "1"));
    let output = sandbox
        .run(&["run", "--save-captures", "--reporter", "json"])
        .exits(1);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(report["passed"], false);
    assert!(report["error"].to_string().contains("id was not stored"));
}

#[test]
fn the_command_that_a_tool_gives_for_its_run_does_the_same() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    let check = echolot_testkit::check("status", "equals", "201");
    sandbox
        .environment("test", &echolot_testkit::variable("base", &api.url("")))
        .request("books/get", "GET", "{{base}}/{{id}}", &check)
        .write("my ids.csv", "id\n7\n8\n");
    let call = r#"{"paths": ["books"], "data": "my ids.csv", "environment": "test"}"#;
    let said = sandbox.run(&["tool", "run_requests", call]).stdout;
    let command = said.split_once("`echolot ").unwrap().1.split('`').next();
    let words = shlex::split(command.unwrap()).unwrap();
    sandbox
        .run(&Vec::from_iter(words.iter().map(String::as_str)))
        .exits(1);
    let sent = Vec::from_iter(api.seen().into_iter().map(|seen| seen.target));
    assert_eq!(sent, ["/7", "/8", "/7", "/8"]);
}

#[test]
fn the_command_that_a_tool_names_runs_the_same_requests_or_is_not_named() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox.manifest("");
    for name in ["a", "b", "c/d", "c/e"] {
        sandbox.request(name, "GET", &api.url(&format!("/{name}")), "");
    }
    let report = |arguments| {
        sandbox
            .run(&["tool", "run_requests", arguments])
            .exits(0)
            .stdout
    };
    let said = report(r#"{"paths": ["a", "c"], "except": ["c/d"]}"#);
    let command = said.split('`').find_map(|it| it.strip_prefix("echolot "));
    sandbox
        .run(&Vec::from_iter(command.unwrap().split(' ')))
        .exits(0);
    let sent = Vec::from_iter(api.seen().iter().map(|it| it.path().to_owned()));
    assert_eq!(sent, ["/a", "/c/e", "/a", "/c/e"]);
    assert!(!report(r#"{"paths": ["b", "a"]}"#).contains("echolot run"));
}
