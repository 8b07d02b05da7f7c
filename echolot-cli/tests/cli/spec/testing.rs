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
