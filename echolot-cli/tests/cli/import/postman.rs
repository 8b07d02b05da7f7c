use echolot_testkit::{Reply, Server};
use serde_json::{Value, json};

use super::{import, sample};
use crate::support::Sandbox;

const TOKEN: &str = "tok-4f9a1c77e2b0";

#[test]
fn a_collection_and_its_environment() {
    let credentials = [
        TOKEN,
        "key-5c1d",
        "w+rd",
        "w%2Brd",
        "url-77aa",
        "dig-1234",
        "cs-0099",
        "old-token",
        "gql-31",
        "aws/99",
        "jwt-55",
        "env-4711",
        "db-pass",
    ];
    insta::assert_snapshot!(import(
        &[
            "shop.postman_collection.json",
            "prod.postman_environment.json"
        ],
        &credentials
    ));
}

fn collection(base: &str) -> Value {
    json!({
        "info": {"name": "Shop"},
        "auth": {"type": "bearer", "bearer": [{"key": "token", "value": TOKEN}]},
        "variable": [{"key": "base", "value": base}, {"key": "shelf", "value": "collection"}],
        "item": [
            {"name": "Inherits", "request": {"url": "{{base}}/a/{{shelf}}", "header": [{"key": "Authorization", "value": "stale"}]}},
            {"name": "Open", "request": {"method": "POST", "url": "{{base}}/b", "auth": {"type": "noauth"},
                "body": {"mode": "raw", "raw": "{\"password\":\"p\\\"w-1234\"}", "options": {"raw": {"language": "json"}}}}},
        ],
    })
}

#[test]
fn auth_is_inherited_unless_it_is_noauth() {
    let (mut sandbox, server) = (Sandbox::new(), Server::echo());
    let output = sandbox
        .run_with_input(&["import", "-"], &collection(&server.url("")).to_string())
        .exits(0);
    assert!(output.stderr.contains("export ECHOLOT_SECRET_SHOP_TOKEN, ECHOLOT_SECRET_INHERITS_TOKEN, ECHOLOT_SECRET_OPEN_PASSWORD"), "{output:?}");
    assert_eq!(sandbox.files_holding(TOKEN), [] as [std::path::PathBuf; 0]);

    sandbox
        .env("ECHOLOT_SECRET_SHOP_TOKEN", TOKEN)
        .env("ECHOLOT_SECRET_OPEN_PASSWORD", "other");
    sandbox.run(&["run"]).exits(0);
    let seen = server.seen();
    assert_eq!(
        seen[0].header("authorization"),
        Some(&*format!("Bearer {TOKEN}"))
    );
    assert_eq!(seen[1].header("authorization"), None);
}

#[test]
fn a_collection_runs_as_it_is_and_no_credential_touches_the_disk() {
    let mut sandbox = Sandbox::new();
    let temporary = sandbox.home().join("tmp");
    std::fs::create_dir_all(&temporary).unwrap();
    sandbox.env("TMPDIR", temporary.to_str().unwrap());
    let (sources, watched) = (tempfile::tempdir().unwrap(), std::sync::Arc::new(sandbox));
    let sandbox = watched.clone();
    // The server looks at the disk while the run is under way.
    let server = Server::start(move |_| {
        let leaks = [TOKEN, "w-1234", "pin-9911"]
            .iter()
            .any(|it| !watched.files_holding(it).is_empty());
        Reply::new(
            if leaks || cfg!(unix) && watched.files_holding("{{shop_token}}").is_empty() {
                500
            } else {
                404
            },
            "",
        )
    });
    let write = |name: &str, content: Value| {
        std::fs::write(sources.path().join(name), content.to_string()).unwrap();
        sources.path().join(name).to_str().unwrap().to_owned()
    };
    let file = write("shop.json", collection(&server.url("")));
    let environment = write(
        "env.json",
        json!({"name": "prod", "values": [{"key": "shelf", "value": "pin-9911", "type": "secret"}]}),
    );

    let output = sandbox
        .run(&["run", &file, "--env-file", &environment])
        .exits(0);
    assert_eq!(output.stdout.matches("  404  ").count(), 2, "{output:?}");
    let seen = server.seen();
    assert_eq!(
        (&*seen[0].target, seen[0].header("authorization")),
        ("/a/pin-9911", Some(&*format!("Bearer {TOKEN}")))
    );
    assert_eq!(
        (&*seen[1].text(), seen[1].header("authorization")),
        (r#"{"password":"p\"w-1234"}"#, None)
    );
    assert_eq!(std::fs::read_dir(temporary).unwrap().count(), 0);

    sandbox
        .run(&["run", &file, "--folder", "Inherits"])
        .exits(0);
    assert_eq!(
        (server.seen().len(), &*server.last().target),
        (3, "/a/collection")
    );
    sandbox.run(&["run", "missing.json"]).exits(64);
    sandbox.run(&["run", "--env-file", &environment]).exits(64);
}

#[test]
fn a_second_import_overwrites_nothing() {
    let sandbox = Sandbox::new();
    sandbox.manifest("[[variables]]\nname = \"baseUrl\"\nvalue = \"http://mine.test\"");
    let sources = [
        "import",
        &sample("shop.postman_collection.json"),
        &sample("prod.postman_environment.json"),
    ];
    let first = sandbox.run(&sources).exits(0);
    let kept: Vec<_> = first
        .stdout
        .lines()
        .filter(|file| !["workspace.toml", "requests/_folder.toml"].contains(file))
        .collect();
    let contents = || {
        kept.iter()
            .map(|file| sandbox.read(file))
            .collect::<Vec<_>>()
    };
    let before = contents();

    let second = sandbox.run(&sources).exits(0);
    assert_eq!(contents(), before);
    assert!(
        second
            .stderr
            .contains("8 requests in shop-api-2; the environment shop-prod-2"),
        "{second:?}"
    );
    assert!(sandbox.read("workspace.toml").contains("http://mine.test"));
    assert!(
        sandbox
            .read("requests/shop-api/_folder.toml")
            .contains("https://shop.test")
    );
    assert!(
        sandbox
            .read("requests/shop-api-2/_folder.toml")
            .contains("{{shop_api_token_2}}")
    );
}

#[test]
fn one_broken_source_stops_all_and_makes_no_workspace() {
    let (sandbox, empty) = (Sandbox::new(), tempfile::tempdir().unwrap());
    let run = |arguments: &[&str]| {
        sandbox
            .command(arguments)
            .current_dir(empty.path())
            .output()
            .unwrap()
    };
    sandbox.write("cut.json", "{\n\"item\": [");
    let (good, cut) = (
        sample("shop.postman_collection.json"),
        sandbox.root().join("cut.json"),
    );
    let failed = run(&["import", &good, cut.to_str().unwrap()]);
    assert!(
        String::from_utf8_lossy(&failed.stderr)
            .contains("cut.json: this is not valid JSON: EOF while parsing a list at line 2")
    );
    assert!(
        !run(&["import", &good, "--folder", ".hidden"])
            .status
            .success()
    );
    assert_eq!(std::fs::read_dir(empty.path()).unwrap().count(), 0);

    assert!(run(&["import", &good]).status.success());
    assert!(
        empty
            .path()
            .join("shop-api.echolot/requests/shop-api/log-in.req.toml")
            .exists()
    );
    assert!(String::from_utf8_lossy(&run(&["list"]).stdout).contains("Create order"));
}

#[test]
fn credentials_leave_scripts_too() {
    let code = [
        r#"// don't log "password": "in-a-comment""#,
        r#"const apiKey = 'key-111111', quote = /'/;"#,
        r#"pm.environment.set("password", "pw-222222");"#,
        r#"send({"client_secret": "cs-333333", form: [{key: 'refresh_token', value: 'rt-444444'}]});"#,
        r#"send({Authorization: "Bearer " + token, copy: "tok-4f9a1c77e2b0"}, ["token", "expires"]);"#,
        r#"if (typeof token === "undefined") send(`{"password": "${given}"}`, token ? token : "nothing");"#,
    ];
    let (sandbox, mut collection) = (Sandbox::new(), collection("https://shop.test"));
    collection["event"] = json!([{"listen": "prerequest", "script": {"exec": code}}]);
    sandbox
        .run_with_input(&["import", "-"], &collection.to_string())
        .exits(0);
    let expected = [
        ("'key-111111'", "shop_apikey"),
        ("\"pw-222222\"", "shop_password"),
        ("\"cs-333333\"", "shop_client_secret"),
        ("'rt-444444'", "shop_refresh_token"),
        ("\"tok-4f9a1c77e2b0\"", "shop_token"),
    ];
    let expected = expected
        .iter()
        .fold(code.join("\n"), |code, (literal, name)| {
            code.replace(literal, &format!("pm.variables.get(\"{name}\")"))
        });
    assert_eq!(sandbox.read("requests/shop/_folder.pre.js"), expected);
}

#[test]
fn a_password_grant_is_imported_with_its_password_as_a_secret() {
    let server = Server::start(|_| Reply::json(200, r#"{"access_token":"granted-1"}"#));
    let (mut sandbox, mut collection) = (Sandbox::new(), collection(&server.url("")));
    collection["item"].as_array_mut().unwrap()[0]["request"]["header"] = json!([]);
    collection["auth"] = json!({"type": "oauth2", "oauth2": {
        "grant_type": "password_credentials", "accessTokenUrl": "{{base}}/token", "username": "ann", "password": "pw-7731",
    }});
    sandbox
        .run_with_input(&["import", "-"], &collection.to_string())
        .exits(0);
    assert_eq!(
        sandbox.files_holding("pw-7731"),
        [] as [std::path::PathBuf; 0]
    );
    sandbox.env("ECHOLOT_SECRET_SHOP_PASSWORD", "pw-7731");
    sandbox.run(&["send", "Inherits"]).exits(0);
    let seen = server.seen();
    assert_eq!(
        seen[0].text(),
        "grant_type=password&username=ann&password=pw-7731"
    );
    assert_eq!(seen[1].header("authorization"), Some("Bearer granted-1"));
}

#[test]
fn a_collection_that_runs_as_it_is_keeps_its_order_and_its_requests_own_secrets() {
    let (sandbox, server) = (Sandbox::new(), Server::echo());
    let item = |name: &str, path: &str| json!({"name": name, "request": server.url(path)});
    let mut own = item("Same", "/4/{{pin}}");
    own["variable"] = json!([{"key": "pin", "value": "pin-9911", "type": "secret"}]);
    let folder = json!({"name": "Same", "item": [item("Z", "/2"), item("A", "/3")]});
    let collection = json!({"info": {"name": "Order"}, "item": [item("Same", "/1"), folder, own, item("A", "/5")]});
    sandbox.write("order.json", collection.to_string());
    sandbox.run(&["run", "order.json"]).exits(0);
    sandbox
        .run(&["run", "order.json", "--folder", "same-2/a"])
        .exits(0);
    let targets: Vec<_> = server.seen().into_iter().map(|seen| seen.target).collect();
    assert_eq!(targets, ["/1", "/2", "/3", "/4/pin-9911", "/5", "/3"]);
}

#[test]
fn a_saved_response_without_an_address_has_that_of_its_request() {
    let sandbox = Sandbox::new();
    let saved = json!({"code": 200, "body": "a", "originalRequest": {"url": {"raw": ""}}});
    let item =
        json!({"name": "Books", "request": {"url": "http://shop.test/books"}, "response": [saved]});
    sandbox.write(
        "shop.json",
        json!({"info": {"name": "Shop", "schema": "v2.1.0"}, "item": [item]}).to_string(),
    );
    sandbox.run(&["import", "shop.json"]).exits(0);
    let files = sandbox.files_holding(r#"path = "/books""#);
    assert!(
        files.iter().any(|it| it.iter().any(|it| it == "mocks")),
        "{files:?}"
    );
}
