//! Credentials that nobody declared, and data that only looks like one.

use echolot_providers::Scripted;
use echolot_testkit::{check, secret, variable};
use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, ScriptedServer, Server};

const KEY: &str = "Zq7K9xmW4pLeRt2Vb8Nc5Hd3Js6Fg1Ya";

/// A workspace with these secrets, whose `base` is `server`.
fn workspace(server: &Server, secrets: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let mut manifest = variable("base", &server.url(""));
    for (name, value) in secrets {
        sandbox.env(&format!("ECHOLOT_SECRET_{}", name.to_uppercase()), value);
        manifest += &secret(name);
    }
    sandbox.manifest(&manifest);
    sandbox
}

fn serving(body: Value) -> Server {
    Server::start(move |_| Reply::json(200, &body))
}

/// What a model gets from one call.
fn tool(sandbox: &Sandbox, name: &str, arguments: Value) -> String {
    let call = [
        "tool",
        name,
        &arguments.to_string(),
        "--policy",
        "permissive",
    ];
    sandbox.run(&call).exits(0).stdout
}

/// All that a model is sent while it makes these calls.
fn told(sandbox: &Sandbox, calls: &[(&str, Value)]) -> String {
    let call =
        |model: Scripted, (name, arguments): &(&str, Value)| model.call(*name, arguments.clone());
    let server = ScriptedServer::start(calls.iter().fold(Scripted::new(), call).say("Done."));
    let flags = server.flags();
    let mut arguments = vec!["agent", "Go", "--policy", "permissive"];
    arguments.extend(flags.iter().map(String::as_str));
    sandbox.run(&arguments).exits(0);
    server.seen().last().unwrap().text()
}

#[test]
fn what_one_response_gives_away_is_masked_in_the_next_and_at_rest() {
    let server = Server::start(|seen| match seen.path() {
        "/login" => Reply::json(
            200,
            json!({"db": format!("postgres://app:{KEY}@db.example/app")}),
        ),
        _ => Reply::json(
            200,
            json!({"cut": format!("{}...", &KEY[..31]), "lower": KEY.to_lowercase()}),
        ),
    });
    let sandbox = workspace(&server, &[]);
    sandbox.request("login", "GET", "{{base}}/login", "");
    sandbox.request("me", "GET", "{{base}}/me", "");
    let calls = ["login", "me"].map(|path| ("send_request", json!({ "path": path })));
    let told = told(&sandbox, &calls);
    assert!(
        told.contains("@db.example") && told.contains("lower"),
        "{told}"
    );
    for part in [&KEY[..20], &KEY[..20].to_lowercase()] {
        assert!(!told.contains(part), "{told}");
        assert!(sandbox.files_holding(part).is_empty());
    }
}

#[test]
fn what_a_request_for_a_token_returns_is_masked_under_any_name() {
    let server = serving(json!({"id": 2, "sha1": KEY}));
    let sandbox = workspace(&server, &[]);
    let post = |url: &str| {
        tool(
            &sandbox,
            "send_request",
            json!({"url": url, "method": "POST"}),
        )
    };
    assert!(post("{{base}}/users/ann/tokens").contains("\"sha1\":\"••••••(sha1)\""));
    assert!(sandbox.files_holding(KEY).is_empty());
    assert!(post("{{base}}/files").contains(KEY));
}

#[test]
fn an_agent_can_use_the_password_that_it_made_up_again() {
    let server = Server::start(|seen| Reply::json(200, seen.text()));
    let sandbox = workspace(&server, &[]);
    let body = json!({"password": "Maple7River21"}).to_string();
    let call = (
        "send_request",
        json!({"url": "{{base}}/users", "method": "POST", "body": body}),
    );
    let told = told(&sandbox, &[call.clone(), call]);
    assert_eq!(told.matches("Maple7River21").count(), 2, "{told}");
}

#[test]
fn a_token_reaches_neither_a_report_nor_an_environment() {
    let server = serving(json!({"access_token": KEY, "token": "USDC"}));
    let sandbox = workspace(&server, &[]);
    let capture = |name: &str, field: &str| {
        format!("[[captures]]\nvariable = \"{name}\"\nfrom = \"json\"\npath = \"$.{field}\"\n")
    };
    let checks = check("body", "contains", "nope") + &check("json $.access_token", "equals", "x");
    sandbox.environment("dev", "");
    sandbox.request("check", "GET", "{{base}}/", &checks);
    sandbox.request(
        "keep",
        "GET",
        "{{base}}/",
        &(capture("t", "access_token") + &capture("token", "token")),
    );

    let reports = [
        "--reporter",
        "console,junit,json,html",
        "-o",
        "r.xml",
        "-o",
        "r.json",
        "-o",
        "r.html",
    ];
    let run = sandbox.run(&[&["run"][..], &reports].concat()).exits(1);
    assert!(
        run.stdout.contains("(access_token)") && !run.stdout.contains(KEY),
        "{run:?}"
    );
    sandbox.run(&["send", "keep", "-e", "dev"]).exits(0);
    assert!(sandbox.read("environments/dev.toml").contains("USDC"));
    assert!(sandbox.exists("r.html") && sandbox.files_holding(KEY).is_empty());
}

#[test]
fn a_row_for_a_declared_secret_stays_masked() {
    let server = Server::echo();
    let sandbox = workspace(&server, &[("code", "old-11112222")]);
    sandbox.request("one", "GET", "{{base}}/?n={{code}}", "");
    sandbox.write("rows.csv", "code\nrow-55556666\n");
    let report = sandbox
        .run(&["run", "-d", "rows.csv", "--reporter", "json"])
        .exits(0);
    assert_eq!(server.last().target, "/?n=row-55556666");
    assert!(report.stdout.contains("n=••••••(code)"), "{report:?}");
    assert_eq!(sandbox.files_holding("row-55556666").len(), 1);
}

#[test]
fn ordinary_fields_are_exported_as_they_are() {
    let row = json!({
        "id": 51234, "tag": "latest", "email": "administrator@example.com", "token": "USDC",
        "price_per_token": 0.002, "has_password": 1, "credentials": "MD, PhD",
        "authorization": "approved", "scrollToken": "page-2-of-9", "phone": "+49 30 1234567",
    });
    let server = serving(json!([row]));
    let sandbox = workspace(&server, &[("a", "test"), ("b", "1234"), ("c", "admin")]);
    sandbox.request("rows", "GET", "{{base}}/", "");
    let save = |path| ("save_file", json!({"path": path, "handles": ["r1"]}));
    told(
        &sandbox,
        &[
            ("send_request", json!({"path": "rows"})),
            save("a.json"),
            save("a.csv"),
        ],
    );
    assert_eq!(
        serde_json::from_str::<Value>(&sandbox.read("a.json")).unwrap(),
        json!([row])
    );
    let csv = sandbox.read("a.csv");
    assert!(
        csv.contains("51234") && csv.contains(",+49 30 1234567") && !csv.contains('•'),
        "{csv}"
    );
}

#[test]
fn names_stay_readable_beside_a_weak_secret() {
    let server = serving(json!({"said": "admin"}));
    let sandbox = workspace(&server, &[("a", "test"), ("b", "admin")]);
    sandbox.write(
        "requests/admin/_folder.toml",
        "echolot = 1\nname = \"Admin\"\n",
    );
    sandbox.request("admin/smoke-test", "GET", "{{base}}/", "");
    let create = json!({"name": "Login test", "folder": "admin", "url": "{{base}}/login"});
    let results = [
        tool(&sandbox, "create_request", create),
        tool(&sandbox, "list_requests", json!({})),
        tool(&sandbox, "get_request", json!({"path": "admin/smoke-test"})),
    ];
    assert!(
        results
            .iter()
            .all(|it| it.contains("admin/") && !it.contains('•')),
        "{results:#?}"
    );
    let sent = tool(
        &sandbox,
        "send_request",
        json!({"path": "admin/smoke-test"}),
    );
    assert!(sent.contains("\"••••••(b)\""), "{sent}");
    assert!(
        sandbox
            .run(&["history"])
            .stdout
            .contains("admin/smoke-test")
    );
}

#[test]
fn an_agent_saves_negative_tests_but_no_credential() {
    let server = Server::echo();
    let sandbox = workspace(&server, &[]);
    let header = |name: &str, value: &str| ("headers", json!([{"name": name, "value": value}]));
    for ((key, value), is_saved) in [
        (("body", json!(r#"{"password": "wrong"}"#)), true),
        (header("Authorization", "Bearer invalid"), true),
        (header("Cookie", "lang=de"), true),
        (("body", json!(r#"{"password": "hunter2"}"#)), false),
        (header("X-Note", &format!("Bearer {KEY}")), false),
    ] {
        let request = json!({"name": "N", "url": "{{base}}/", key: value}).to_string();
        let output = sandbox.run(&["tool", "create_request", &request, "--policy", "permissive"]);
        assert_eq!(output.stdout.contains("Created"), is_saved, "{output:?}");
    }
}

#[test]
fn an_import_keeps_placeholders_and_names_and_hides_tokens() {
    let sandbox = Sandbox::new();
    let login = json!([{"key": "username", "value": "alice"}, {"key": "password", "value": ""}]);
    let address = format!("https://shop.example/downloads/{KEY}/list");
    let collection = json!({
        "info": {"name": "Case", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"},
        "item": [{"name": address, "request": address}, {
            "name": "Log in",
            "event": [{"listen": "test", "script": {"exec": ["const apiKey = '************';"]}}],
            "request": {
                "method": "POST",
                "url": "https://shop.example/login?resumptionToken=page-two",
                "auth": {"type": "basic", "basic": login},
                "body": {"mode": "raw", "raw": r#"{"password": "YOUR_PASSWORD"}"#},
            },
        }],
    });
    sandbox.write("c.json", collection.to_string());
    let files = sandbox.run(&["import", "c.json"]).exits(0).stdout;
    assert!(!files.contains(&KEY.to_lowercase()[..8]), "{files}");
    assert!(!sandbox.read("workspace.toml").contains("secret"));
    for kept in ["alice", "YOUR_PASSWORD", "page-two", "************"] {
        assert_eq!(sandbox.files_holding(kept).len(), 2, "{kept}");
    }

    let command = format!("curl https://hooks.slack.com/services/T1/B2/x{KEY}");
    sandbox.write("hook.sh", command);
    let files = sandbox.run(&["import", "hook.sh"]).exits(0).stdout;
    assert!(files.contains("get-services-t1-b2.req.toml"), "{files}");
    assert_eq!(sandbox.files_holding(&format!("x{KEY}")).len(), 1);
}

#[test]
fn a_spec_makes_only_the_password_of_basic_auth_a_secret() {
    let sandbox = Sandbox::new();
    let spec = json!({
        "openapi": "3.0.3", "info": {"title": "Git", "version": "1"}, "security": [{"basic": []}],
        "components": {"securitySchemes": {"basic": {"type": "http", "scheme": "basic"}}},
        "paths": {"/me": {"get": {"responses": {"200": {"description": "ok"}}}}},
    });
    sandbox.write("git.json", spec.to_string());
    let notes = sandbox.run(&["import", "git.json"]).exits(0).stderr;
    assert!(notes.contains("git_basic_username=NAME"), "{notes}");
    let manifest = sandbox.read("workspace.toml");
    assert!(
        manifest.contains("git_basic_password") && !manifest.contains("username"),
        "{manifest}"
    );
}

#[test]
fn the_data_of_a_call_to_a_secret_store_is_a_credential() {
    let command = format!(
        r#"curl -X PUT https://git.example/secrets/DEPLOY -H 'Content-Type: application/json' -d '{{"data":"{KEY}"}}'"#
    );
    assert_eq!(echolot_core::secret::find_credentials(&command).len(), 1);
    let sandbox = Sandbox::new();
    sandbox.run(&["import", &command]).exits(0);
    assert!(sandbox.files_holding(KEY).is_empty());
    assert_eq!(sandbox.files_holding(r#"{"data":"{{"#).len(), 1);
}

#[test]
fn a_curl_command_masks_a_credential_in_a_part() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "up.sh",
        "curl https://shop.example/up -F note=two -F password=x",
    );
    let files = sandbox.run(&["import", "up.sh"]).exits(0).stdout;
    let file = files.lines().find(|it| it.ends_with(".req.toml")).unwrap();
    let saved = sandbox
        .read(file)
        .replace("{{post_up_password}}", "two words 7");
    sandbox.write(file, saved);
    let command = sandbox.run(&["curl", "POST /up"]).exits(0).stdout;
    assert!(
        command.contains("note=two") && command.contains("password=••••••(password)"),
        "{command}"
    );
}
