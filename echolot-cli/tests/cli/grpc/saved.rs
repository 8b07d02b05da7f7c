//! `.grpc.toml` requests in `send`, `run`, `validate` and the history.

use echolot_testkit::{check, secret};
use serde_json::json;

use super::{PROTO, calls, parsed, save, shop, with_protos};
use crate::support::Sandbox;

fn json_check(target: &str, path: &str, expected: &str) -> String {
    format!(
        "[[assertions]]\ntarget = '{target}'\npath = '{path}'\ncheck = 'equals'\nexpected = '{expected}'\n"
    )
}

#[test]
fn a_run_checks_captures_and_records_calls() {
    let (mut sandbox, server) = (with_protos(), shop("v1alpha"));
    sandbox.env("ECHOLOT_SECRET_TOKEN", "tok-4f9a1c77e2b0");
    sandbox.manifest(&(secret("token") + "[auth]\ntype = 'bearer'\ntoken = '{{token}}'\n"));
    let capture = "[[captures]]\nvariable = 'serial'\nfrom = 'json'\npath = '$.serial'\nscope = 'workspace'\n";
    let more =
        json_check("json", "$.inStock", "0") + &check("grpc-status", "equals", "ok") + capture;
    save(
        &sandbox,
        "a",
        &server,
        "Put",
        r#"{"serial": "18446744073709551615"}"#,
        &format!("reflection = true\n{more}"),
    );
    let more = json_check("json", "$.serial", "18446744073709551615");
    save(
        &sandbox,
        "b",
        &server,
        "Get",
        r#"{"serial": {{serial}}}"#,
        &format!("proto = '{PROTO}'\n{more}"),
    );
    let more = check("grpc-status", "is-one-of", "5, invalid_argument")
        + &json_check("json", "$.details[0].fieldViolations[0].field", "sku");
    save(&sandbox, "c", &server, "Put", r#"{"sku": "bad"}"#, &more);
    let more = json_check("json", "$[1].inStock", "2")
        + &json_check("message", "$.inStock", "1")
        + &check("message-count", "equals", "2");
    save(
        &sandbox,
        "d",
        &server,
        "Watch",
        r#"{"sku": "open"}"#,
        &(more + "[settings]\nstop-after-messages = 2\n"),
    );
    save(
        &sandbox,
        "e",
        &server,
        "Get",
        r#"{"sku": "whoami", "label": "{{$base64(token)}}"}"#,
        &json_check("json", "$.person", "Bearer {{token}}"),
    );

    sandbox.run(&["validate"]).exits(0);
    sandbox.run(&["run", "."]).exits(0);
    assert_eq!(calls(&server), ["Put", "Get", "Put", "Watch", "Get"]);
    let shown = sandbox.run(&["history", "show", "h3"]).exits(0).stdout;
    assert!(shown.contains("INVALID_ARGUMENT"), "{shown}");
    for form in ["tok-4f9a1c77e2b0", "dG9rLTRmOWExYzc3ZTJi"] {
        assert_eq!(sandbox.files_holding(form), [] as [std::path::PathBuf; 0]);
    }
}

#[test]
fn a_status_that_is_not_ok_fails_unless_a_check_expects_it() {
    let (sandbox, server) = (Sandbox::new(), shop("v1"));
    save(&sandbox, "bad", &server, "Put", r#"{"sku": "bad"}"#, "");
    let output = sandbox.run(&["send", "bad"]).exits(22);
    assert_eq!(parsed(&output.stdout)["status"], json!("INVALID_ARGUMENT"));
    sandbox.run(&["run", "."]).exits(1);
    let output = sandbox
        .run(&["send", "bad", "--check", "grpc-status equals OK"])
        .exits(1);
    assert!(
        output
            .stderr
            .contains("got INVALID_ARGUMENT (3): \"no such ärticle\""),
        "{output:?}"
    );
    sandbox
        .run(&["send", "bad", "--check", "grpc-status equals 3"])
        .exits(0);

    let first = check("message-count", "at-least", "1");
    save(
        &sandbox,
        "bad",
        &server,
        "Watch",
        r#"{"sku": "bad later"}"#,
        "",
    );
    sandbox.run(&["run", "."]).exits(1);
    save(
        &sandbox,
        "bad",
        &server,
        "Watch",
        r#"{"sku": "no status"}"#,
        &first,
    );
    sandbox.run(&["run", "."]).exits(1);
}

#[test]
fn a_jsonpath_looks_at_each_message_or_else_at_their_array() {
    let (sandbox, server) = (Sandbox::new(), shop("v1"));
    save(&sandbox, "watch", &server, "Watch", "{}", "");
    let found = |path: &str, code| {
        sandbox
            .run(&["send", "watch", "-j", path])
            .exits(code)
            .stdout
    };
    assert_eq!(found("$.inStock", 0), "1\n2\n3\n");
    assert_eq!(found("$[1].inStock", 0), "2\n");
    assert_eq!(found("$.nothing", 1), "");
}

#[test]
fn validate_finds_what_no_call_could_get_past() {
    let (sandbox, server) = (with_protos(), shop("v1"));
    let proto = format!("proto = '{PROTO}'\n");
    save(
        &sandbox,
        "field",
        &server,
        "Put",
        r#"{"skus": "a"}"#,
        &proto,
    );
    save(&sandbox, "method", &server, "Gte", "{}", &proto);
    save(
        &sandbox,
        "file",
        &server,
        "Get",
        "{}",
        "proto = 'specs/gone.proto'",
    );
    save(&sandbox, "syntax", &server, "Get", "{", "");
    save(
        &sandbox,
        "status",
        &server,
        "Get",
        "{}",
        &check("grpc-status", "equals", "NOT_FUOND"),
    );
    save(&sandbox, "key", &server, "Get", "{}", "deadline = 5");
    sandbox.request(
        "http",
        "GET",
        &server.url(""),
        &check("grpc-status", "equals", "OK"),
    );
    insta::assert_snapshot!(sandbox.run(&["validate"]).exits(1).stderr);
    assert_eq!(server.seen(), []);
}

#[test]
fn scripts_change_the_call_and_test_the_answer() {
    let (sandbox, server) = (Sandbox::new(), shop("v1"));
    save(&sandbox, "get", &server, "Get", r#"{"sku": "who"}"#, "");
    sandbox.write(
        "requests/get.pre.js",
        "pm.request.headers.add({key: 'authorization', value: 'me'});
         pm.request.body.update(pm.request.body.raw.replace('who', 'whoami'));",
    );
    let test = "pm.test('answer', () => pm.expect(pm.response.json()).to.include({inStock: 0, person: 'me'}));";
    sandbox.write("requests/get.test.js", test);
    sandbox.run(&["send", "get"]).exits(0);
}

#[test]
fn a_teardown_deletes_only_what_a_call_of_this_run_has_put() {
    for (sku, is_deleted) in [("new", true), ("bad", false)] {
        let (sandbox, server) = (Sandbox::new(), shop("v1"));
        let message = r#"{"sku": "{{sku}}"}"#;
        save(&sandbox, "a", &server, "Get", r#"{"team": "{{sku}}"}"#, "");
        save(&sandbox, "b", &server, "Put", message, "");
        save(
            &sandbox,
            "remove",
            &server,
            "Count",
            message,
            "teardown = true",
        );
        sandbox.run(&["run", "--var", &format!("sku={sku}")]);
        assert_eq!(calls(&server).len(), 2 + usize::from(is_deleted));
    }
}
