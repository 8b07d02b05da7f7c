//! The tools that read and edit the workspace.

use echolot_agent::{CallStatus, Session};
use echolot_testkit::Scratch;
use serde_json::{Value, json};

use crate::kit::allowing;

fn session(scratch: &Scratch, environment: Option<&str>) -> Session {
    let (session, _) = allowing(scratch);
    session.engine().use_environment(environment).unwrap();
    session
}

async fn transcript(session: &Session, calls: &[(&str, Value)]) -> String {
    let mut text = String::new();
    for (tool, arguments) in calls {
        let outcome = session.call(tool, &arguments.to_string()).await;
        text += &format!(
            "> {tool} {arguments}\n{:?}: {}\n\n",
            outcome.status,
            outcome.output.as_str()
        );
    }
    text
}

#[tokio::test]
async fn a_workspace_is_built_and_rearranged_through_the_tools() {
    let scratch = Scratch::new();
    scratch.environment("dev", "");
    let calls = [
        ("list_requests", json!({})),
        (
            "save_environment",
            json!({"name": "dev", "variables": [{"name": "base", "value": "http://{{host}}"}, {"name": "token", "secret": true}]}),
        ),
        (
            "set_variables",
            json!({"variables": [{"name": "host", "value": "127.0.0.1:8080"}]}),
        ),
        (
            "save_folder",
            json!({"path": "Orders", "auth": {"type": "bearer", "token": "{{token}}"}}),
        ),
        (
            "create_request",
            json!({
                "name": "Create order", "folder": "orders/admin", "url": "{{base}}/orders", "body": "{\"sku\":\"{{sku}}\"}",
                "checks": [{"target": "status", "check": "equals", "expected": 201}],
                "captures": [{"variable": "refreshToken", "from": "json", "path": "$.refresh"}],
            }),
        ),
        (
            "create_request",
            json!({"name": "Books", "url": "{{base}}/graphql", "graphql": "{ books { id } }"}),
        ),
        ("get_request", json!({"path": "Create order"})),
        (
            "update_request",
            json!({"path": "Create order", "name": "Place order", "method": "put"}),
        ),
        (
            "move_item",
            json!({"path": "books", "folder": "orders", "position": 1, "copy": true}),
        ),
        ("delete_item", json!({"path": "books"})),
        ("list_requests", json!({})),
        ("list_requests", json!({"query": "PUT order"})),
        ("get_request", json!({"path": "orders"})),
        ("get_request", json!({"path": "/"})),
        ("list_environments", json!({})),
        ("delete_item", json!({"path": "environments/dev"})),
    ];
    insta::assert_snapshot!(transcript(&session(&scratch, Some("dev")), &calls).await);
    assert!(
        scratch.exists("requests/orders/_folder.toml")
            && scratch.exists("requests/orders/admin/_folder.toml")
    );
    assert_eq!(
        scratch.read("requests/orders/admin/place-order.body.json"),
        "{\"sku\":\"{{sku}}\"}"
    );
}

#[tokio::test]
async fn wrong_and_forbidden_calls_say_why_and_write_nothing() {
    let scratch = Scratch::new();
    scratch.environment(
        "prod",
        "protected = true\n[[variables]]\nname = \"token\"\nsecret = true",
    );
    let create = |more: Value| {
        let mut arguments = json!({"name": "A", "folder": "new", "url": "http://127.0.0.1"});
        arguments
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        ("create_request", arguments)
    };
    let calls = [
        (
            "create_request",
            json!({"request": {"name": "A", "url": "http://127.0.0.1"}}),
        ),
        create(json!({"folder": "../up"})),
        create(json!({"auth": {"type": "bearer", "token": "abc"}})),
        create(json!({"auth": {"type": "bearer", "value": "{{token}}"}})),
        create(json!({"body": "{{$env('HOME')}}"})),
        create(json!({"headers": [{"name": "X-Id", "value": "••••••(token)"}]})),
        create(json!({"checks": [{"target": "json", "check": "exists"}]})),
        create(json!({"captures": [{"variable": "id", "from": "json"}]})),
        (
            "save_environment",
            json!({"name": "prod", "protected": false}),
        ),
        (
            "save_environment",
            json!({"name": "prod", "variables": [{"name": "token", "value": "abc"}]}),
        ),
        (
            "save_environment",
            json!({"name": "prod", "remove": ["token"]}),
        ),
        (
            "save_environment",
            json!({"name": "dev", "variables": [{"name": "key", "value": "abc", "secret": true}]}),
        ),
        ("delete_item", json!({"path": "environments/prod.toml"})),
        ("delete_item", json!({"path": "workspace.toml"})),
        ("delete_item", json!({"path": "../home"})),
        ("delete_item", json!({"path": "/"})),
    ];
    let before = scratch.read("environments/prod.toml");
    insta::assert_snapshot!(transcript(&session(&scratch, None), &calls).await);
    assert_eq!(scratch.read("environments/prod.toml"), before);
    assert_eq!(scratch.files_holding("echolot = 1").len(), 2);
}

#[tokio::test]
async fn a_body_keeps_its_digits_as_text_and_as_json() {
    let scratch = Scratch::new();
    let (session, body) = (
        session(&scratch, None),
        r#"{"id":7300000000000000123,"price":2.50}"#,
    );
    for (name, body_argument) in [("a", Value::from(body).to_string()), ("b", body.to_owned())] {
        session
            .call(
                "create_request",
                &format!(r#"{{"name":"{name}","url":"x","body":{body_argument}}}"#),
            )
            .await;
        assert_eq!(scratch.read(format!("requests/{name}.body.json")), body);
    }
}

#[tokio::test]
async fn credentials_that_the_user_typed_in_are_masked_and_survive_a_write_back() {
    let scratch = Scratch::new();
    let more = "[[headers]]\nname = \"Authorization\"\nvalue = \"Bearer typed-1\"\n[auth]\ntype = \"basic\"\nusername = \"ann\"\npassword = \"typed-2\"";
    scratch.json_request(
        "login",
        "POST",
        "http://127.0.0.1/?api_key=typed-3",
        "{\"password\":\"typed-4\"}",
        more,
    );
    scratch.environment(
        "dev",
        "[[variables]]\nname = \"apiKey\"\nvalue = \"typed-5\"",
    );
    let calls = [
        ("get_request", json!({"path": "login"})),
        ("list_requests", json!({"query": "typed"})),
        ("list_environments", json!({})),
        (
            "update_request",
            json!({
                "path": "login", "url": "http://127.0.0.1/?api_key=••••••(api_key)", "body": "{\"password\":\"••••••(password)\"}",
                "headers": [{"name": "Authorization", "value": "Bearer ••••••(Authorization)"}, {"name": "X-New", "value": "1"}],
                "auth": {"type": "basic", "username": "bob", "password": "••••••(password)"},
            }),
        ),
        (
            "update_request",
            json!({"path": "login", "body": "{\"password\":\"••••••(password)\",\"more\":1}"}),
        ),
        (
            "save_environment",
            json!({"name": "dev", "variables": [{"name": "apiKey", "value": "••••••(apiKey)"}]}),
        ),
    ];
    let seen = transcript(&session(&scratch, None), &calls).await;
    assert!(!seen.contains("typed-"), "{seen}");
    insta::assert_snapshot!(seen);
    assert!((1..=5).all(|number| scratch.files_holding(&format!("typed-{number}")).len() == 1));
    assert!(scratch.files_holding("•").is_empty() && scratch.files_holding("X-New").len() == 1);
}

#[tokio::test]
async fn two_thousand_requests_are_listed_in_bounded_pages() {
    let scratch = Scratch::new();
    for number in 0..2000 {
        scratch.request(&format!("r{number}"), "GET", "http://127.0.0.1", "");
    }
    let session = session(&scratch, None);
    let (mut cursor, mut listed) = (Some(String::new()), std::collections::HashSet::new());
    while let Some(at) = cursor {
        let page = session
            .call("list_requests", &json!({"cursor": at}).to_string())
            .await;
        assert!(page.status == CallStatus::Done && page.output.len() < 7000);
        listed.extend(
            page.output
                .lines()
                .filter(|line| line.contains("GET"))
                .map(str::to_owned),
        );
        cursor = page
            .output
            .split_once("cursor \"")
            .map(|(_, rest)| rest.split('"').next().unwrap().to_owned());
    }
    assert_eq!(listed.len(), 2000);
}
