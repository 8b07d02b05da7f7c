//! `echolot spec test`.

use echolot_testkit::{FaultyApi, secret, variable};

use crate::support::{Output, Sandbox};

/// A workspace that has the library's spec, address and token.
fn library(api: &FaultyApi) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.env("ECHOLOT_SECRET_TOKEN", FaultyApi::TOKEN);
    let auth = "[auth]\ntype = \"bearer\"\ntoken = \"{{token}}\"".to_owned();
    sandbox
        .manifest(
            &[
                variable("baseUrl", &api.server.url("")),
                secret("token"),
                auth,
            ]
            .join("\n"),
        )
        .write("specs/library.json", FaultyApi::spec());
    sandbox
}

fn test(sandbox: &Sandbox, more: &[&str]) -> Output {
    sandbox.run(&[&["spec", "test", "library.json", "--seed", "1"], more].concat())
}

#[test]
fn findings_are_shown_with_commands_and_reported_by_operation() {
    let api = FaultyApi::start();
    let sandbox = library(&api);
    let operations = [
        "/catalog",
        "/payroll",
        "/labels*",
        "GET /notes",
        "POST /reviews",
    ];
    let mut arguments: Vec<&str> = operations
        .iter()
        .flat_map(|it| ["--operation", it])
        .collect();
    arguments.extend([
        "--all-methods",
        "--reporter",
        "console,junit,json",
        "-o",
        "r.xml",
        "-o",
        "r.json",
    ]);
    let output = test(&sandbox, &arguments).exits(1);
    insta::with_settings!({filters => vec![(r"127.0.0.1:\d+", "HOST"), (r"\d+ ms", "N ms")]}, {
        insta::assert_snapshot!(output.stdout);
    });
    let junit = sandbox.read("r.xml");
    assert_eq!(junit.matches("<testcase").count(), 7);
    assert!(
        junit.contains(r#"name="GET /labels/{name}"><failure"#)
            && junit.contains(r#"name="GET /notes"/>"#)
    );
    let report: serde_json::Value = serde_json::from_str(&sandbox.read("r.json")).unwrap();
    assert_eq!(report["spec_test"]["findings"][0]["kind"], "server-error");
    assert!(!sandbox.run(&["history"]).stdout.contains("/catalog"));
    assert_eq!(
        sandbox.files_holding(FaultyApi::TOKEN),
        Vec::<std::path::PathBuf>::new()
    );
}

#[test]
fn each_saved_request_fails_its_check_and_is_saved_once() {
    let api = FaultyApi::start();
    let sandbox = library(&api);
    test(&sandbox, &["--all-methods", "--save", "bugs"]).exits(1);
    let run = |sandbox: &Sandbox| {
        let output = sandbox
            .run(&["run", "--folder", "bugs", "--reporter", "json"])
            .exits(1);
        let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
        for request in report["requests"].as_array().unwrap() {
            let is_step = request["path"].as_str().unwrap().contains("-step-");
            assert_eq!(
                request["result"],
                if is_step { "passed" } else { "failed" },
                "{request}"
            );
            assert!(request["error"].is_null(), "{request}");
        }
        report["totals"]["failed"].clone()
    };
    assert_eq!(run(&sandbox), FaultyApi::faults().len());
    test(&sandbox, &["--save", "bugs"]).exits(1);
    assert_eq!(run(&sandbox), FaultyApi::faults().len());
}

#[test]
fn a_credential_from_the_command_line_is_neither_shown_nor_saved() {
    let api = FaultyApi::start();
    let sandbox = Sandbox::new();
    sandbox.write("api.json", FaultyApi::spec());
    let (url, header) = (
        api.server.url(""),
        format!("Authorization: Bearer {}", FaultyApi::TOKEN),
    );
    let arguments = [
        "spec",
        "test",
        "api.json",
        "--base-url",
        &url,
        "-H",
        &header,
        "--operation",
        "/export",
        "--save",
        "bugs",
    ];
    let output = sandbox.run(&arguments).exits(1);
    assert!(
        output
            .stdout
            .contains("-H \"Authorization: $AUTHORIZATION\""),
        "{}",
        output.stdout
    );
    assert!(output.stdout.contains("echolot secret set authorization"));
    assert!(output.stdout.contains("ECHOLOT_SECRET_AUTHORIZATION"));
    let planned = || {
        sandbox
            .run(&[
                "run",
                "bugs",
                "--dry-run",
                "--var",
                "authorization=Bearer abcdefgh",
            ])
            .stdout
    };
    assert!(planned().contains(&url), "{}", planned());
    let elsewhere = FaultyApi::start().server.url("");
    sandbox.manifest(&variable("baseUrl", &elsewhere));
    assert!(planned().contains(&elsewhere), "{}", planned());
    assert!(
        !output.stdout.contains(FaultyApi::TOKEN)
            && sandbox.files_holding(FaultyApi::TOKEN).is_empty()
    );
}

#[test]
fn waived_findings_do_not_fail_the_test() {
    let api = FaultyApi::start();
    let sandbox = library(&api);
    let waivers = "\u{feff}[[waive]]\r\noperation = \"get /st*\"\r\nplace = \"body $.fines\"\r\n\
        [[waive]]\nkind = \"server-error\"\nplace = \"query sort\"\nreason = \"Reported\"\n[[waive]]\nstatus = 418";
    sandbox
        .write("known.toml", waivers)
        .write("bad.toml", "[[waive]]\nkind = \"crash\"");
    let known = [
        "--waivers",
        "known.toml",
        "--operation",
        "/statistics",
        "--operation",
        "/catalog",
    ];
    let output = test(&sandbox, &known).exits(0);
    assert!(
        output
            .stdout
            .starts_with("Waiver 3 covers no finding of this test.\nFindings: 0, and 2 waived.")
    );
    test(
        &sandbox,
        &[&known[..], &["--operation", "/authors"]].concat(),
    )
    .exits(1);
    let output = test(&sandbox, &["--waivers", "bad.toml"]).exits(64);
    assert!(
        output
            .stderr
            .contains("bad.toml: line 2: unknown variant `crash`")
    );
}

#[test]
fn a_protected_environment_and_wrong_filters_send_nothing() {
    let api = FaultyApi::start();
    let sandbox = library(&api);
    sandbox.environment(
        "live",
        &format!(
            "protected = true\n{}",
            variable("baseUrl", &api.server.url(""))
        ),
    );
    for arguments in [&["-e", "live"][..], &["--base-url", &api.server.url("")]] {
        assert!(
            test(&sandbox, arguments)
                .exits(64)
                .stderr
                .contains("--allow-protected")
        );
    }
    assert!(
        test(&sandbox, &["--operation", "GET /catalogue"])
            .exits(64)
            .stderr
            .contains("GET /catalog")
    );
    assert!(
        test(&sandbox, &["--operation", "POST /notes"])
            .exits(64)
            .stderr
            .contains("--all-methods")
    );
    test(&sandbox, &["--tag", "none"]).exits(64);
    assert!(api.server.seen().is_empty());
    test(
        &sandbox,
        &["-e", "live", "--allow-protected", "--operation", "/ping"],
    )
    .exits(0);
}

#[test]
fn saved_steps_follow_an_id_that_is_only_in_the_location() {
    let made = std::sync::atomic::AtomicUsize::new(100);
    let server = crate::support::Server::start(move |seen| {
        use crate::support::Reply;
        use std::sync::atomic::Ordering::Relaxed;
        if seen.method == "POST" {
            let id = made.fetch_add(1, Relaxed) + 1;
            return Reply::new(201, "").header("location", &format!("/notes/{id}"));
        }
        let is_newest = seen.path() == format!("/notes/{}", made.load(Relaxed));
        Reply::new(if is_newest { 500 } else { 404 }, "")
    });
    let sandbox = Sandbox::new();
    sandbox.write(
        "api.yaml",
        "openapi: 3.0.3
paths:
  /notes: {post: {responses: {'201': {description: Made}}}}
  /notes/{id}:
    get:
      parameters: [{in: path, name: id, schema: {type: integer}}]
      responses: {default: {description: Any}}",
    );
    let line = format!(
        "spec test api.yaml --base-url {} --all-methods --seed 1 --save bugs",
        server.url("")
    );
    crate::by_hand::run(&sandbox, &line, 1);
    let output = sandbox.run(&["run", "bugs"]).exits(1).stdout;
    assert!(
        output.contains("server-error  500") && !output.contains("404"),
        "{output}"
    );
}

#[test]
fn an_optional_value_is_said_to_be_of_the_wrong_type() {
    let server =
        crate::support::Server::start(|_| crate::support::Reply::json(200, r#"{"due": -7}"#));
    let sandbox = Sandbox::new();
    sandbox.write("api.yaml", "openapi: 3.1.0
paths:
  /a:
    get:
      responses:
        '200':
          description: Fine
          content: {application/json: {schema: {properties: {due: {anyOf: [{type: string}, {type: 'null'}]}}}}}");
    let output = sandbox
        .run(&["spec", "test", "api.yaml", "--base-url", &server.url("")])
        .exits(1)
        .stdout;
    assert!(
        output.contains(r#"-7 is not of type "string" or null"#),
        "{output}"
    );
}
