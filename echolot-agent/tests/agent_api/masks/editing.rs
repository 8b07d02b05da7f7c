//! Reading tools mask credentials, and a mask that is written back keeps its value.

use echolot_testkit::{check, variable};
use serde_json::{Value, json};

use super::{KEY, PASSWORD, Shop, assert_has, done, failed};

const MASK: &str = "••••••(password)";

fn shop() -> Shop {
    Shop::serving(json!({}))
}

#[tokio::test]
async fn a_request_can_be_mended_around_its_credentials() {
    let shop = shop();
    let more = format!("[[headers]]\nname = 'Cookie'\nvalue = 'sid={KEY}'\n")
        + &check("json $.password", "equals", PASSWORD);
    let body = format!(
        r#"{{"emial": "a@example.com", "password": "{PASSWORD}", "api_token": 839201746553}}"#
    );
    shop.scratch.json_request(
        "signup",
        "POST",
        &format!("{{{{base}}}}/sinup?api_key={KEY}"),
        &body,
        &more,
    );
    let session = shop.session();
    done(&session, "get_request", json!({"path": "signup"})).await;
    let edit = json!({
        "path": "signup",
        "url": "{{base}}/signup?api_key=••••••(api_key)",
        "headers": [{"name": "Cookie", "value": "sid=••••••(sid)"}, {"name": "Accept", "value": "*/*"}],
        "body": format!(r#"{{"email": "a@example.com", "password": "{MASK}", "api_token": "••••••(api_token)"}}"#),
        "checks": [
            {"target": "status", "check": "equals", "expected": "200"},
            {"target": "json", "path": "$.password", "check": "equals", "expected": MASK},
        ],
    });
    done(&session, "update_request", edit).await;
    assert_eq!(
        shop.scratch.read("requests/signup.body.json"),
        body.replace("emial", "email")
    );
    let file = shop.scratch.read("requests/signup.req.toml");
    for kept in [
        format!("/signup?api_key={KEY}"),
        format!("sid={KEY}"),
        PASSWORD.to_owned(),
    ] {
        assert_has(&file, &kept);
    }
}

#[tokio::test]
async fn each_of_several_masks_of_one_name_keeps_its_own_value() {
    let shop = shop();
    let user = |name: &str, password: &str| json!({"user": name, "password": password});
    let saved = json!([user("ann", PASSWORD), user("bob", KEY)]).to_string();
    let session = shop.session();
    let edit = |body: Value| {
        shop.scratch
            .json_request("users", "POST", "{{base}}", &saved, "");
        json!({"path": "users", "body": body.to_string()})
    };
    for (edited, expected) in [
        (
            json!([user("bob", MASK), user("ann", MASK)]),
            json!([user("bob", KEY), user("ann", PASSWORD)]),
        ),
        (json!([user("bob", MASK)]), json!([user("bob", KEY)])),
        (
            json!([user("Ann", MASK), user("Bob", MASK)]),
            json!([user("Ann", PASSWORD), user("Bob", KEY)]),
        ),
    ] {
        done(&session, "update_request", edit(edited)).await;
        assert_eq!(
            shop.scratch.read("requests/users.body.json"),
            expected.to_string()
        );
    }
    let refusal = failed(&session, "update_request", edit(json!([user("eve", MASK)]))).await;
    assert_has(&refusal, "stands for several values");
    let refusal = failed(
        &session,
        "update_request",
        edit(json!([{"user": "ann", "note": MASK}])),
    )
    .await;
    assert_has(&refusal, "where its value would show");
    assert_eq!(shop.scratch.read("requests/users.body.json"), saved);
}

#[tokio::test]
async fn a_variable_keeps_the_value_under_its_mask() {
    let shop = shop();
    shop.scratch.environment(
        "dev",
        &variable("login", &format!("/v1/in?password={PASSWORD}")),
    );
    let session = shop.session();
    assert_has(&done(&session, "list_environments", json!({})).await, MASK);
    let variables = json!([{"name": "login", "value": format!("/v2/in?password={MASK}")}]);
    done(
        &session,
        "save_environment",
        json!({"name": "dev", "variables": variables}),
    )
    .await;
    assert_has(
        &shop.scratch.read("environments/dev.toml"),
        &format!("/v2/in?password={PASSWORD}"),
    );
}

#[cfg(feature = "specs")]
#[tokio::test]
async fn a_spec_is_masked_at_every_depth_and_keeps_its_examples() {
    let shop = shop();
    let schema = json!({"properties": {"password": {"type": "string", "example": PASSWORD}}});
    let spec = json!({"openapi": "3.0.3", "info": {"title": "S", "version": "1"}, "paths": {"/in": {"post": {
        "parameters": [{"name": "api_key", "in": "query", "schema": {"type": "string", "default": KEY}}],
        "requestBody": {"content": {"application/json": {"schema": schema, "examples": {"ok": {"value": {"password": PASSWORD}}}}}},
        "responses": {"200": {"description": "ok"}},
    }}}});
    shop.scratch.write("specs/s.json", spec.to_string());
    let session = shop.session();
    let media = "/paths/~1in/post/requestBody/content/application~1json";
    for pointer in [
        "POST /in".to_owned(),
        "/paths/~1in/post/parameters/0/schema/default".to_owned(),
        format!("{media}/schema/properties/password/example"),
        format!("{media}/examples/ok/value/password"),
    ] {
        assert_has(
            &done(&session, "read_spec", json!({"pointer": pointer})).await,
            "••••••(",
        );
    }
    let edits = json!([{"pointer": format!("{media}/examples/ok/value"), "value": {"user": "ann", "password": MASK}}]);
    done(
        &session,
        "edit_spec",
        json!({"spec": "s.json", "edits": edits}),
    )
    .await;
    let saved: Value = serde_json::from_str(&shop.scratch.read("specs/s.json")).unwrap();
    assert_eq!(
        saved.pointer(&format!("{media}/examples/ok/value")),
        Some(&json!({"user": "ann", "password": PASSWORD}))
    );
}

#[cfg(feature = "specs")]
#[tokio::test]
async fn a_mock_is_masked_and_keeps_its_values() {
    let shop = shop();
    shop.scratch.write(
        "mocks/m.toml",
        format!(
            "echolot = 1\nname = 'M'\n[[routes]]\npath = '/t'\n[[routes.responses]]\nbody = '{{\"password\": \"{PASSWORD}\"}}'\n\
             [[routes.responses.headers]]\nname = 'X-Api-Key'\nvalue = '{KEY}'"
        ),
    );
    let session = shop.session();
    assert_has(
        &done(&session, "read_mock", json!({"mock": "m"})).await,
        MASK,
    );
    let response = json!({
        "status": 201,
        "body": format!(r#"{{"password": "{MASK}", "ttl": 60}}"#),
        "headers": [{"name": "X-Api-Key", "value": "••••••(X-Api-Key)"}],
    });
    let routes = json!([{"method": "GET", "path": "/t", "responses": [response]}]);
    done(
        &session,
        "save_mock",
        json!({"name": "m", "routes": routes}),
    )
    .await;
    for kept in [PASSWORD, KEY, "ttl"] {
        assert_has(&shop.scratch.read("mocks/m.toml"), kept);
    }
}

#[cfg(feature = "scripts")]
#[tokio::test]
async fn a_flow_is_masked_and_keeps_its_values() {
    let shop = shop();
    let login = |password: &str| json!({"id": "login", "kind": "value", "settings": {"value": json!({"password": password}).to_string()}});
    crate::flows::write(&shop.scratch, json!([login(PASSWORD)]));
    let session = shop.session();
    assert_has(
        &done(&session, "read_flow", json!({"flow": "test"})).await,
        MASK,
    );
    let blocks = json!([login(MASK), {"id": "out", "kind": "output", "from": ["login"]}]);
    done(
        &session,
        "save_flow",
        json!({"name": "test", "blocks": blocks}),
    )
    .await;
    let file = shop.scratch.read("flows/test.flow.toml");
    assert!(file.contains(PASSWORD) && file.contains("output"), "{file}");
}

#[cfg(feature = "mcp")]
#[tokio::test]
async fn an_mcp_server_is_masked_and_keeps_what_an_edit_leaves_out() {
    let shop = shop();
    let pair =
        |name: &str, value: &str| format!("[[environment]]\nname = '{name}'\nvalue = '{value}'\n");
    let head = format!(
        "echolot = 1\nname = 'S'\ntransport = 'stdio'\ncommand = 'srv'\narguments = ['--password', '{PASSWORD}']\n"
    );
    shop.scratch.write(
        "mcp-servers/s.toml",
        head + &pair("REGION", "eu") + &pair("API_KEY", KEY) + &pair("OLD", "1"),
    );
    shop.scratch.write(
        "mcp-servers/web.toml",
        format!("echolot = 1\nname = 'Web'\nurl = '{{{{base}}}}/mcp?API_KEY={KEY}'"),
    );
    let session = shop.session();
    let env = json!([{"name": "DEBUG", "value": "1"}, {"name": "OLD", "value": ""}, {"name": "API_KEY", "value": "••••••(API_KEY)"}]);
    let edit = json!({"name": "S", "command": ["srv", "--quiet", "--password", MASK], "env": env});
    done(&session, "save_mcp_server", edit).await;
    assert_eq!(
        done(&session, "list_mcp", json!({})).await,
        "s: srv --quiet --password ••••••(password)\n  env REGION=eu\n  env API_KEY=••••••(API_KEY)\n  env DEBUG=1\n\
         web: {{base}}/mcp?API_KEY=••••••(API_KEY)"
    );
    for kept in [PASSWORD, KEY] {
        assert_has(&shop.scratch.read("mcp-servers/s.toml"), kept);
    }
}
