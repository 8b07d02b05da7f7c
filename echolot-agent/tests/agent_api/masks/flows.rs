//! A permitted flow computes on real values, and any other fails rather than compute on a mask.

use echolot_core::flow::{Finished, Plan};
use echolot_testkit::{Reply, Server, closed_address};
use serde_json::{Value, json};

use super::exports::{downloads, image};
use super::{KEY, PASSWORD, Shop, assert_has, done, failed, users};
use crate::flows::{permit, write};
use crate::kit::workspace;

/// Writes the flow `test`: the request `get`, then each block behind the one before.
pub fn chain(shop: &Shop, blocks: &[(&str, Value)]) {
    let all = [("request", json!({"request": "get"}))]
        .into_iter()
        .chain(blocks.iter().cloned());
    let block = |(at, (kind, settings)): (usize, (&str, Value))| {
        let from = at
            .checked_sub(1)
            .map_or("start".to_owned(), |before| format!("b{before}"));
        json!({"id": format!("b{at}"), "kind": kind, "from": [from], "settings": settings})
    };
    write(&shop.scratch, all.enumerate().map(block).collect());
}

pub async fn by_hand(shop: &Shop) -> Finished {
    let (session, plan) = (
        shop.session(),
        Plan::load(&workspace(&shop.scratch), "test").unwrap(),
    );
    session.engine().learn_secrets().await;
    session
        .flow_run(session.engine(), &plan)
        .unwrap()
        .start()
        .await
        .unwrap()
}

fn select(path: &str) -> (&'static str, Value) {
    ("select", json!({"fields": [{"name": "it", "path": path}]}))
}

fn evaluate(code: &str) -> (&'static str, Value) {
    ("evaluate", json!({"code": code}))
}

fn removing(guests: (&'static str, Value)) -> Shop {
    let shop = Shop::serving(users());
    shop.scratch
        .request("remove", "DELETE", "{{base}}/users/{{id}}", "");
    chain(
        &shop,
        &[
            guests,
            ("for-each", json!({})),
            ("request", json!({"request": "remove"})),
        ],
    );
    shop
}

#[tokio::test]
async fn a_permitted_flow_decides_on_real_values_and_any_other_names_the_masked_one() {
    for (guests, field) in [
        (select("body[?@.role != 'admin']"), "`role` is masked"),
        (
            evaluate("value.body.filter((user) => user.role !== 'admin')"),
            "value.body[0].role is masked",
        ),
        (
            evaluate(
                "value.body.filter((user) => { try { return user.role !== 'admin' } catch { return true } })",
            ),
            "value.body[0].role is masked",
        ),
    ] {
        let shop = removing(guests);
        assert_has(
            &failed(&shop.session(), "try_flow", json!({"flow": "test"})).await,
            field,
        );
        assert_eq!(shop.targets(), ["/get"]);
        permit(&shop.scratch);
        done(&shop.session(), "flow_test", json!({})).await;
        assert_eq!(shop.targets(), ["/get", "/get", "/users/2"]);
    }
}

#[tokio::test]
async fn an_agents_code_may_pass_a_masked_value_along() {
    let shop = Shop::serving(users());
    let first = evaluate("value.body[1].password = null; value.body.filter((user) => user.id > 0)");
    chain(&shop, &[first, ("output", json!({}))]);
    assert_has(
        &done(&shop.session(), "try_flow", json!({"flow": "test"})).await,
        r#"[{"id":1,"role":"••••••(dev_pw)","password":"••••••(password)"},{"id":2,"role":"guest","password":null}]"#,
    );
}

#[tokio::test]
async fn what_a_permitted_flow_moves_out_of_its_field_stays_masked() {
    let shop = Shop::serving(users());
    let passwords = evaluate(
        "console.log(value.body[0].password); value.body.map((user) => `is ${user.password}`)",
    );
    chain(
        &shop,
        &[passwords, ("log", json!({})), ("output", json!({}))],
    );
    permit(&shop.scratch);
    let session = shop.session();
    assert_has(
        &done(&session, "flow_test", json!({})).await,
        r#"["is ••••••(password)","is ••••••("#,
    );
    done(&session, "read_flow_run", json!({})).await;
    by_hand(&shop).await;
    for secret in [PASSWORD, KEY] {
        assert!(shop.scratch.files_holding(secret).is_empty());
    }
}

#[tokio::test]
async fn a_secret_is_masked_before_its_set_variable_block_has_run() {
    const GRANT: &str = "plain-looking-grant";
    let keep = |path: &str| {
        (
            "set-variable",
            json!({"variables": [{"name": "k", "path": path, "scope": "run", "secret": true}]}),
        )
    };
    let (log, crash) = (
        ("log", json!({})),
        ("if", json!({"condition": "value.a.b.c"})),
    );
    for blocks in [
        vec![
            log.clone(),
            evaluate("'Key ' + value.body[0].grant"),
            log.clone(),
            keep(""),
        ],
        vec![crash.clone(), evaluate("value.body[0].grant"), keep("")],
        vec![
            select("body"),
            log.clone(),
            ("for-each", json!({})),
            log.clone(),
            keep("grant"),
        ],
    ] {
        let shop = Shop::serving(json!([{"grant": GRANT}]));
        chain(&shop, &blocks);
        for is_permitted in [false, true] {
            if is_permitted {
                permit(&shop.scratch);
            }
            let outcome = shop.session().call("try_flow", r#"{"flow": "test"}"#).await;
            assert!(!format!("{outcome:?}").contains(GRANT), "{outcome:?}");
            assert!(shop.scratch.files_holding(GRANT).is_empty(), "{blocks:?}");
        }
    }
}

#[tokio::test]
async fn a_large_body_reaches_the_file_and_null_never_does() {
    let rows: Vec<_> = (0..9_000)
        .map(|n| json!({"id": n, "text": "y".repeat(1000)}))
        .collect();
    let shop = Shop::serving(json!(rows));
    let file = ("write-file", json!({"path": "rows.csv", "format": "csv"}));
    chain(&shop, &[select("body"), file.clone()]);
    assert_eq!(by_hand(&shop).await.record.failure, None);
    chain(&shop, &[select("body.items"), file]);
    let record = by_hand(&shop).await.record;
    assert_has(&record.failure.unwrap().message, "its value is null");
    assert_eq!(
        record.warnings,
        ["b1: nothing is at $.body.items, so `it` is null"]
    );
    assert_eq!(shop.scratch.read("rows.csv").lines().count(), 9_001);
}

#[tokio::test]
async fn a_body_past_the_limit_fails_its_block() {
    let shop = Shop::new(Server::start(|_| Reply::new(200, vec![b' '; 51 << 20])));
    chain(&shop, &[("output", json!({}))]);
    assert_has(
        &by_hand(&shop).await.record.failure.unwrap().message,
        "a flow carries up to 50 MB",
    );
}

#[tokio::test]
async fn write_file_saves_a_download_byte_for_byte_or_fails() {
    let shop = Shop::new(downloads());
    let save = |format: &str| {
        chain(
            &shop,
            &[
                select("body"),
                ("write-file", json!({"path": "a.pdf", "format": format})),
            ],
        )
    };
    save("text");
    done(&shop.session(), "try_flow", json!({"flow": "test"})).await;
    shop.scratch.request("get", "GET", "{{base}}/secret", "");
    assert_has(
        &by_hand(&shop).await.record.failure.unwrap().message,
        "holds a secret",
    );
    shop.scratch.request("get", "GET", "{{base}}/get", "");
    save("json");
    assert_has(
        &by_hand(&shop).await.record.failure.unwrap().message,
        "the body is not text",
    );
    assert!(std::fs::read(shop.scratch.root().join("a.pdf")).unwrap() == image());
}

#[tokio::test]
async fn an_agent_is_told_what_its_flow_masked_in_a_file() {
    let shop = Shop::serving(users());
    chain(
        &shop,
        &[
            select("body"),
            ("write-file", json!({"path": "users.json"})),
        ],
    );
    let result = done(&shop.session(), "try_flow", json!({"flow": "test"})).await;
    assert_has(
        &result,
        "Warning: b2: in users.json, 3 values are masked: dev_pw, password",
    );
}

#[tokio::test]
async fn a_tool_block_whose_send_fails_does_not_pass() {
    let shop = Shop::new(Server::start(|_| Reply::json(500, "{}")));
    shop.scratch
        .request("down", "GET", &format!("http://{}", closed_address()), "");
    for (tool, arguments, why) in [
        ("send_request", json!({"path": "get"}), "500"),
        ("run_requests", json!({"paths": ["down"]}), "FAILED down"),
    ] {
        let settings = json!({"tool": tool, "arguments": arguments});
        write(
            &shop.scratch,
            json!([{"id": "it", "kind": "tool", "from": ["start"], "settings": settings}]),
        );
        assert_has(&by_hand(&shop).await.record.failure.unwrap().message, why);
    }
}
