//! The user's checks, captures and scripts judge real values, and an agent's are no oracle.

use echolot_agent::Session;
use echolot_testkit::{Reply, Server, check, variable};
use serde_json::{Value, json};

use super::{KEY, PASSWORD, Shop, assert_has, done, failed, users};

/// Sends a request, and gives `ok`, `not judged` or the message for each check.
async fn verdicts(session: &Session, arguments: Value) -> Vec<String> {
    let outcome = session.call("send_request", &arguments.to_string()).await;
    let checks = &outcome
        .sent
        .last()
        .unwrap_or_else(|| panic!("{outcome:?}"))
        .checks;
    let shown = format!(
        "{} {:?}",
        outcome.output,
        checks.iter().filter(|it| !it.passed).collect::<Vec<_>>()
    );
    assert!(!shown.contains(PASSWORD) && !shown.contains(KEY), "{shown}");
    let verdict = |check: &echolot_core::check::CheckResult| match &*check.message {
        "" => "ok".to_owned(),
        message if message.starts_with("not judged") => "not judged".to_owned(),
        message => message.to_owned(),
    };
    checks.iter().map(verdict).collect()
}

fn get() -> Value {
    json!({"path": "get"})
}

fn json_check(path: &str, check: &str, expected: &str) -> Value {
    json!({"target": "json", "path": path, "check": check, "expected": expected})
}

fn capture(variable: &str, from: &str, path: &str) -> String {
    format!(
        "[[captures]]\nvariable = '{variable}'\nfrom = '{from}'\npath = {}\n",
        json!(path)
    )
}

#[tokio::test]
async fn the_users_checks_judge_real_values_and_quote_none() {
    let shop = Shop::serving(json!({"password": "hunter2", "role": "admin", "note": "fine"}));
    let checks = [
        check("body", "not-contains", "hunter2"),
        check("json $.role", "not-equals", "admin"),
        check("json $.password", "matches", "^x"),
        check("json $.password", "matches", "^hunt"),
        check("json $.password.length", "equals", "7"),
    ];
    shop.scratch
        .request("get", "GET", "{{base}}/get", &checks.concat());
    let found = verdicts(&shop.session(), get()).await;
    assert!(
        found[0].starts_with("got ") && !found[0].contains("hunter2"),
        "{found:?}"
    );
    assert_eq!(
        found[1..],
        [
            r#"got "••••••(dev_pw)""#,
            r#"got "••••••(password)""#,
            "ok",
            "ok"
        ]
    );
}

#[tokio::test]
async fn an_agents_check_is_right_or_not_judged() {
    let shop = Shop::new(Server::start(|_| {
        Reply::json(200, users()).header("set-cookie", &format!("sid={KEY}; HttpOnly"))
    }));
    let body = |check: &str, expected: &str| json!({"target": "body", "check": check, "expected": expected});
    let cookie = |check: &str, expected: &str| json!({"target": "header", "name": "Set-Cookie", "check": check, "expected": expected});
    let schema = |password: Value| {
        let schema = json!({"items": {"properties": {"password": password}}});
        json!({"target": "schema", "check": "matches-schema", "expected": schema.to_string()})
    };
    let cases = [
        (json_check("$[0].password", "exists", ""), "ok"),
        (json_check("$[*].password", "is-type", "string"), "ok"),
        (json_check("$[0].password", "not-equals", ""), "ok"),
        (json_check("$[0].role", "equals", "{{dev_pw}}"), "ok"),
        (json_check("$[1].role", "equals", "owner"), r#"got "guest""#),
        (json_check("$[*].role", "contains", "gue"), "ok"),
        (json_check("$[0].password", "matches", "^Tr"), "not judged"),
        (
            json_check("$[0].password", "not-contains", "Tr"),
            "not judged",
        ),
        (
            json_check("$[0].password", "contains", "password"),
            "not judged",
        ),
        (
            json_check("$[0].password.length", "at-least", "1"),
            "not judged",
        ),
        (
            json_check("$[?@.password > 'S']", "exists", ""),
            "not judged",
        ),
        (
            json_check("$[0].id", "less-than", "{{token}}"),
            "not judged",
        ),
        (json_check("$[0].password", "matches", "\\S"), "not judged"),
        (body("contains", "guest"), "ok"),
        (body("not-contains", "Tr0ub"), "not judged"),
        (body("not-contains", "{{token}}"), "ok"),
        (cookie("contains", "HttpOnly"), "ok"),
        (cookie("matches", "^sid="), "ok"),
        (cookie("matches", "^sid=[^Z]"), "not judged"),
        (schema(json!({"type": "string"})), "ok"),
        (schema(json!({"pattern": "^T"})), "not judged"),
        (schema(json!({"pattern": "^[^T]"})), "not judged"),
    ];
    let cases: Vec<_> = cases
        .into_iter()
        .filter(|(check, _)| cfg!(feature = "schema") || check["target"] != "schema")
        .collect();
    let checks: Vec<_> = cases.iter().map(|(check, _)| check).collect();
    done(
        &shop.session(),
        "update_request",
        json!({"path": "get", "checks": checks}),
    )
    .await;
    for ((check, expected), found) in cases.iter().zip(verdicts(&shop.session(), get()).await) {
        assert_eq!(found, *expected, "{check}");
    }
}

#[tokio::test]
async fn a_saved_check_stays_the_agents_until_the_user_adopts_it() {
    let shop = Shop::serving(users());
    shop.scratch.request(
        "get",
        "GET",
        "{{base}}/get",
        &check("json $[0].password", "matches", "3$"),
    );
    let checks = json!([
        json_check("$[0].password", "matches", "3$"),
        json_check("$[0].password", "matches", "^Tr")
    ]);
    done(
        &shop.session(),
        "update_request",
        json!({"path": "get", "checks": checks, "name": "Moved"}),
    )
    .await;
    done(
        &shop.session(),
        "update_request",
        json!({"path": "moved", "name": "Get"}),
    )
    .await;
    std::fs::remove_dir_all(shop.scratch.home()).unwrap();
    assert_eq!(verdicts(&shop.session(), get()).await, ["ok", "not judged"]);

    let session = shop.session();
    let untrusted = session.gate().untrusted().unwrap();
    assert_has(
        &untrusted.lines().concat(),
        "checks or their inputs in requests/",
    );
    session.gate().trust().accept(&untrusted).unwrap();
    assert_eq!(verdicts(&shop.session(), get()).await, ["ok", "ok"]);
}

#[tokio::test]
async fn an_expected_value_that_an_agent_supplies_makes_the_check_its_own() {
    let ways = [
        (
            "send_request",
            json!({"path": "echo", "variables": [{"name": "say", "value": "Tr0"}]}),
        ),
        (
            "set_variables",
            json!({"variables": [{"name": "start", "value": "Tr0"}]}),
        ),
        (
            "set_variables",
            json!({"path": "get", "variables": [{"name": "piece", "value": "Tr0"}]}),
        ),
        ("save_file", json!({"path": "rest.txt", "content": "u"})),
        (
            "update_request",
            json!({"path": "echo", "url": "{{base}}/Tr0"}),
        ),
    ];
    for (tool, arguments) in ways {
        let shop = Shop::new(Server::start(|seen| {
            Reply::json(200, json!({"password": PASSWORD, "said": seen.target[1..]}))
        }));
        let variables = variable("base", &shop.server.url(""))
            + &variable("piece", "{{start}}")
            + &variable("start", "Tr")
            + &variable("say", "Tr");
        let expects = check(
            "json $.password",
            "contains",
            "{{piece}}{{$file('rest.txt')}}",
        );
        shop.scratch.manifest(&variables).write("rest.txt", "");
        shop.scratch.request("get", "GET", "{{base}}/get", &expects);
        shop.scratch.request(
            "echo",
            "GET",
            "{{base}}/{{say}}",
            &capture("piece", "json", "$.said"),
        );
        let session = shop.session();
        done(&session, "send_request", json!({"path": "echo"})).await;
        assert_eq!(verdicts(&session, get()).await, ["ok"]);
        let given = json!({"path": "get", "variables": [{"name": "piece", "value": "Tr0"}]});
        assert_eq!(verdicts(&session, given).await, ["not judged"]);

        let session = shop.session();
        done(&session, tool, arguments.clone()).await;
        if tool == "update_request" {
            done(&session, "send_request", json!({"path": "echo"})).await;
        }
        assert_eq!(
            verdicts(&session, get()).await,
            ["not judged"],
            "{tool} {arguments}"
        );
    }
}

#[tokio::test]
async fn an_ordinary_edit_leaves_no_mark() {
    let shop = Shop::serving(users());
    let checks = json!([{"target": "status", "check": "equals", "expected": "200"}, json_check("$[0].id", "exists", "")]);
    let captures = json!([{"variable": "id", "from": "json", "path": "$[0].id"}]);
    let session = shop.session();
    done(
        &session,
        "create_request",
        json!({"name": "New", "url": "{{base}}/new", "checks": checks, "captures": captures}),
    )
    .await;
    done(
        &session,
        "set_variables",
        json!({"variables": [{"name": "size", "value": "20"}]}),
    )
    .await;
    done(
        &session,
        "save_file",
        json!({"path": "notes.md", "content": "Notes"}),
    )
    .await;
    assert!(!shop.scratch.exists("agent-marks"));
}

#[tokio::test]
async fn the_users_captures_and_response_values_select_by_real_values() {
    const GUEST: &str = "$[?@.role != 'admin'].id";
    let shop = Shop::serving(users());
    let captures = capture("guest", "json", GUEST)
        + &capture("word", "json", "$[?@.role == 'admin'].password");
    shop.scratch
        .request("get", "GET", "{{base}}/get", &captures);
    let url = format!("{{{{base}}}}/{{{{guest}}}}/{{{{$responseJSONPath('get', \"{GUEST}\")}}}}");
    shop.scratch.request(
        "use",
        "GET",
        &url,
        "[[headers]]\nname = 'X-Word'\nvalue = '{{word}}'",
    );
    let session = shop.session();
    assert_has(
        &done(&session, "send_request", get()).await,
        "word = ••••••(word)",
    );
    done(&session, "send_request", json!({"path": "use"})).await;
    assert_eq!(
        (
            &*shop.server.last().target,
            shop.server.last().header("x-word")
        ),
        ("/2/2", Some(PASSWORD))
    );

    assert_has(
        &failed(&session, "send_request", json!({"url": url})).await,
        "`role` is masked",
    );
    let captures = json!([{"variable": "guest", "from": "json", "path": GUEST}]);
    done(
        &session,
        "create_request",
        json!({"name": "Own", "url": "{{base}}/own", "captures": captures}),
    )
    .await;
    done(
        &session,
        "create_request",
        json!({"name": "Own use", "url": url}),
    )
    .await;
    assert_has(
        &failed(&session, "send_request", json!({"path": "own-use"})).await,
        "`role` is masked",
    );
    assert_has(
        &done(&session, "send_request", json!({"path": "own"})).await,
        "guest not captured: `role` is masked",
    );
}

#[tokio::test]
async fn an_xpath_selects_by_a_masked_value_only_for_the_user() {
    const GUEST: &str = "//user[role != 'admin']/@id";
    let xml = r#"<users><user id="1"><role>admin</role></user><user id="2"><role>guest</role></user></users>"#;
    let shop = Shop::new(Server::start(move |_| Reply::new(200, xml)));
    shop.scratch.request(
        "get",
        "GET",
        "{{base}}/get",
        &capture("guest", "xml", GUEST),
    );
    let session = shop.session();
    assert_has(&done(&session, "send_request", get()).await, "guest = 2");
    let captures = json!([
        {"variable": "a", "from": "xml", "path": GUEST},
        {"variable": "b", "from": "xml", "path": "//user[@id = '2']/role"},
    ]);
    done(
        &session,
        "update_request",
        json!({"path": "get", "captures": captures}),
    )
    .await;
    let summary = done(&session, "send_request", get()).await;
    assert_has(&summary, "a not captured: `role` is masked");
    assert_has(&summary, "b = guest");
}

#[cfg(feature = "scripts")]
#[tokio::test]
async fn a_test_script_is_no_oracle_for_a_variable_that_an_agent_saved() {
    let shop = Shop::serving(users());
    shop.scratch
        .request("get", "GET", "{{base}}/get", &variable("start", "Tr"));
    let code = "pm.test('starts', () => pm.expect(pm.response.json()[0].password).to.include(pm.variables.get('start')))";
    shop.scratch.write("requests/get.test.js", code);
    assert_eq!(verdicts(&shop.session(), get()).await, ["ok"]);
    let mut seen = Vec::new();
    for guess in ["Tr0", "Trx"] {
        done(
            &shop.session(),
            "set_variables",
            json!({"path": "get", "variables": [{"name": "start", "value": guess}]}),
        )
        .await;
        seen.push(verdicts(&shop.session(), get()).await);
    }
    assert_has(&seen[0].concat(), "`start`, which an agent supplied");
    assert_eq!(seen[0], seen[1]);
}

#[cfg(feature = "specs")]
#[tokio::test]
async fn a_spec_that_an_agent_edited_is_no_oracle() {
    let shop = Shop::serving(json!({"password": PASSWORD}));
    let content =
        json!({"application/json": {"schema": {"properties": {"password": {"pattern": "^Tr"}}}}});
    let paths =
        json!({"/get": {"get": {"responses": {"200": {"description": "ok", "content": content}}}}});
    let spec = json!({"openapi": "3.1.0", "info": {"title": "S", "version": "1"}, "paths": paths});
    shop.scratch.write("specs/s.json", spec.to_string());
    let follows = "spec = 'specs/s.json'\nspec-operation = 'GET /get'\n".to_owned()
        + &check("openapi", "matches-schema", "");
    shop.scratch.request("get", "GET", "{{base}}/get", &follows);
    assert_eq!(verdicts(&shop.session(), get()).await, ["ok"]);
    let pointer = "/paths/~1get/get/responses/200/content/application~1json/schema/properties/password/pattern";
    done(
        &shop.session(),
        "edit_spec",
        json!({"spec": "s.json", "edits": [{"pointer": pointer, "value": "^Tr0"}]}),
    )
    .await;
    assert_eq!(verdicts(&shop.session(), get()).await, ["not judged"]);
}

#[tokio::test]
async fn a_hidden_value_is_neither_sent_nor_saved_as_its_mask() {
    let shop = Shop::serving(json!({}));
    std::fs::create_dir_all(shop.scratch.home()).unwrap();
    std::fs::write(
        shop.scratch.home().join("settings.toml"),
        "[assistant]\nhidden-patterns = ['CUST-\\d+']",
    )
    .unwrap();
    let refusal = failed(
        &shop.session(),
        "send_request",
        json!({"url": "{{base}}/customers/[hidden]"}),
    )
    .await;
    assert_has(&refusal, "holds a mask");
    let request = json!({"name": "One", "url": "{{base}}/customers/[hidden]"});
    assert_has(
        &failed(&shop.session(), "create_request", request).await,
        "may not save a mask",
    );
    assert!(shop.targets().is_empty());
}

#[tokio::test]
async fn a_mail_with_a_token_in_its_link_is_judged_by_what_shows() {
    let mail = format!(
        r#"{{"html":"Hello undefined, \u003ca\u003ehttps://shop.test/reset?token={KEY}\u003c/a\u003e Bye"}}"#
    );
    let shop = Shop::new(Server::start(move |_| Reply::json(200, &mail)));
    let checks = [
        json_check("$.html", "matches", "Bye$"),
        json_check("$.html", "not-contains", "undefined"),
        json_check("$.html", "matches", "token=[A-Z]"),
    ];
    let found = verdicts(
        &shop.session(),
        json!({"url": "{{base}}", "checks": checks}),
    )
    .await;
    assert_eq!([&found[0], &found[2]], ["ok", "not judged"]);
    assert!(
        found[1].contains("Hello undefined") && !found[1].contains(KEY),
        "{found:?}"
    );
}
