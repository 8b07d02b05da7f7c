//! With random responses, checks, captures and flows, the user and an agent get the same verdicts.

use std::sync::Arc;

use echolot_core::send::{Exchange, SendSpec};
use echolot_core::workspace::ItemPath;
use echolot_testkit::{Reply, Server};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::{KEY, PASSWORD, Shop, done};
use crate::kit::TOKEN;

/// Declared secrets, one of them weak, credentials that only their field gives away, and data.
fn text() -> impl Strategy<Value = &'static str> {
    select(
        &[
            "admin",
            "guest",
            "administrator",
            "is admin",
            "hunter2",
            TOKEN,
            KEY,
            PASSWORD,
        ][..],
    )
}

fn response() -> impl Strategy<Value = Value> {
    let user = (text(), text(), 1..4_u64).prop_map(|(role, password, pin)| {
        json!({"role": role, "password": password, "api_token": 839_201_746_550 + pin})
    });
    proptest::collection::vec(user, 1..4).prop_map(|mut users| {
        users
            .iter_mut()
            .zip(1..)
            .for_each(|(user, id): (_, u8)| user["id"] = id.into());
        json!(users)
    })
}

fn path() -> impl Strategy<Value = &'static str> {
    select(
        &[
            "$[0].role",
            "$[0].password",
            "$[0].api_token",
            "$[*].role",
            "$[*].password",
            "$[0].password.length",
            "$[?@.role != 'admin'].id",
            "$[?@.password > 'h'].id",
            "$[?@.api_token == 839201746551].id",
        ][..],
    )
}

fn assertion() -> impl Strategy<Value = Value> {
    let expected = select(
        &[
            "admin",
            "guest",
            "hunter2",
            "hunt",
            "Tr0",
            "min",
            "password",
            "{{dev_pw}}",
            "{{token}}",
            "2",
        ][..],
    );
    let on_text = select(
        &[
            "equals",
            "not-equals",
            "contains",
            "not-contains",
            "matches",
        ][..],
    );
    let on_json = select(
        &[
            ("is-type", "string"),
            ("is-type", "integer"),
            ("at-least", "8"),
            ("exists", ""),
            ("not-exists", ""),
        ][..],
    );
    prop_oneof![
        4 => (select(&["json", "json", "body", "header"][..]), path(), on_text, expected).prop_map(|(target, path, check, expected)| {
            let mut assertion = json!({"target": target, "check": check, "expected": expected});
            match target {
                "json" => assertion["path"] = path.into(),
                "header" => assertion["name"] = "X-Api-Key".into(),
                _ => {}
            }
            assertion
        }),
        1 => (path(), on_json).prop_map(|(path, (check, expected))| json!({"target": "json", "path": path, "check": check, "expected": expected})),
    ]
}

fn shop(body: Value) -> Shop {
    Shop::new(Server::start(move |_| {
        Reply::json(200, &body).header("x-api-key", body[0]["password"].as_str().unwrap())
    }))
}

/// The checks' verdicts, and the real values that were captured.
async fn outcome(shop: &Shop, as_agent: bool) -> (Arc<Exchange>, Vec<(String, String)>) {
    let session = shop.session();
    let exchange = if as_agent {
        let outcome = session.call("send_request", r#"{"path": "get"}"#).await;
        for secret in [TOKEN, KEY, PASSWORD] {
            let is_masked = !outcome.sent[0].response.body.contains(secret).unwrap();
            assert!(
                !is_masked || !outcome.output.contains(secret),
                "{}",
                outcome.output
            );
        }
        outcome.sent[0].clone()
    } else {
        session
            .engine()
            .send(SendSpec::saved(ItemPath::new("get").unwrap()))
            .await
            .unwrap()
    };
    let held = session.engine().held().into_iter();
    (exchange, held.map(|it| (it.variable, it.value)).collect())
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
        .block_on(future)
}

proptest! {
    #![proptest_config(echolot_testkit::fuzzing(48))]

    #[test]
    fn the_users_checks_and_captures_come_out_the_same_under_an_agent(
        body in response(),
        checks in proptest::collection::vec(assertion(), 12),
        paths in proptest::collection::vec(path(), 3),
    ) {
        let captures = paths.iter().zip(1..).map(|(path, n): (_, u8)| json!({"variable": format!("v{n}"), "from": "json", "path": path}));
        let tables = toml::to_string(&json!({"assertions": checks, "captures": captures.collect::<Vec<_>>()})).unwrap();
        let [(user, users_values), (agent, agents_values)] = block_on(async {
            let shop = shop(body);
            shop.scratch.request("get", "GET", "{{base}}/get", &tables);
            [outcome(&shop, false).await, outcome(&shop, true).await]
        });
        prop_assert_eq!(agent.checks.len(), checks.len());
        for (user, agent) in user.checks.iter().zip(&agent.checks) {
            prop_assert_eq!(user.passed, agent.passed, "{} / {}", user, agent);
        }
        prop_assert_eq!(users_values, agents_values);
    }

    #[test]
    fn an_agents_checks_come_out_as_for_the_user_or_are_not_judged(
        body in response(),
        checks in proptest::collection::vec(assertion(), 12),
    ) {
        // No agent may save a check that spells out a secret.
        let checks: Vec<_> = checks.into_iter().filter(|it| !it.to_string().contains("admin") && it["expected"] != "hunter2").collect();
        let [(user, _), (agent, _)] = block_on(async {
            let shop = shop(body);
            done(&shop.session(), "update_request", json!({"path": "get", "checks": checks})).await;
            [outcome(&shop, false).await, outcome(&shop, true).await]
        });
        prop_assert_eq!(agent.checks.len(), checks.len());
        for (user, agent) in user.checks.iter().zip(&agent.checks) {
            prop_assert!(user.passed == agent.passed || agent.message.starts_with("not judged"), "{} / {}", user, agent);
        }
    }

    #[cfg(feature = "scripts")]
    #[test]
    fn a_permitted_flow_takes_the_same_way_under_an_agent(
        body in response(),
        filter in select(&["user.role !== 'admin'", "user.password.length > 7", "user.api_token % 2", "user.password === user.role"][..]),
        condition in select(&["value.body[0].role.includes('min')", "value.headers['x-api-key'] < 'h'"][..]),
    ) {
        use super::flows::{by_hand, chain};
        let (user, agent, targets) = block_on(async {
            let shop = shop(body);
            shop.scratch.request("remove", "DELETE", "{{base}}/users/{{id}}", "");
            chain(&shop, &[
                ("assert", json!({"checks": [{"name": "first", "condition": condition}]})),
                ("evaluate", json!({"code": format!("value.body.filter((user) => {filter}).map(({{ id }}) => ({{ id }}))")})),
                ("for-each", json!({})),
                ("request", json!({"request": "remove"})),
            ]);
            crate::flows::permit(&shop.scratch);
            let user = by_hand(&shop).await.record;
            let agent = shop.session().call("flow_test", "{}").await.flow_run.unwrap();
            (user, agent, shop.targets())
        });
        prop_assert_eq!((user.ending, user.block_runs), (agent.ending, agent.block_runs));
        let (by_hand, by_agent) = targets.split_at(targets.len() / 2);
        prop_assert_eq!(by_hand, by_agent);
    }
}
