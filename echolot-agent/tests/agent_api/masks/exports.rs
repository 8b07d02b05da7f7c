//! Downloads, exports, comparisons and inferred specs are true, or say what was masked.

use echolot_testkit::{Reply, Server};
use serde_json::json;

use super::{Shop, assert_has, done, failed, users};
use crate::kit::TOKEN;

const LATIN: &[u8] = b"<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?><a>M\xfcller</a>";

pub fn image() -> Vec<u8> {
    (0..70_000_u32).map(|n| (n * 31 % 251) as u8).collect()
}

/// Files that a conversion to UTF-8 or a mask would damage.
pub fn downloads() -> Server {
    Server::start(|seen| {
        let (bytes, kind) = match seen.path() {
            "/latin" => (LATIN.to_vec(), "text/xml; charset=ISO-8859-1"),
            "/marked" => (b"\xef\xbb\xbfa;b\r\n".to_vec(), "text/csv"),
            "/secret" => (
                [&image(), TOKEN.as_bytes()].concat(),
                "application/pdf; charset=utf-16",
            ),
            _ => (image(), "application/pdf; charset=ISO-8859-1"),
        };
        Reply::new(200, bytes).header("content-type", kind)
    })
}

#[tokio::test]
async fn a_download_is_saved_byte_for_byte_or_refused() {
    let shop = Shop::new(downloads());
    let session = shop.session();
    for name in ["latin", "marked", "image", "secret"] {
        done(
            &session,
            "send_request",
            json!({"url": shop.server.url(&format!("/{name}"))}),
        )
        .await;
    }
    let save = |handle: &str| json!({"path": "file.bin", "handles": [handle]});
    assert_has(
        &failed(&session, "save_file", save("r4")).await,
        "holds a secret",
    );
    assert!(!shop.scratch.exists("file.bin"));
    for (handle, bytes) in [
        ("r1", LATIN),
        ("r2", b"\xef\xbb\xbfa;b\r\n"),
        ("r3", &image()),
    ] {
        done(&session, "save_file", save(handle)).await;
        assert!(
            std::fs::read(shop.scratch.root().join("file.bin")).unwrap() == bytes,
            "{handle}"
        );
    }
    #[cfg(feature = "history")]
    {
        done(&session, "open_history", json!({"id": "h1"})).await;
        for handle in ["h1", "r5"] {
            assert_has(
                &failed(&session, "save_file", save(handle)).await,
                "send the request again",
            );
        }
    }
}

#[tokio::test]
async fn an_export_says_what_was_masked_and_never_filters_on_a_mask() {
    let shop = Shop::serving(users());
    let session = shop.session();
    done(&session, "send_request", json!({"path": "get"})).await;
    let saved = done(
        &session,
        "save_file",
        json!({"path": "users.csv", "handles": ["r1"]}),
    )
    .await;
    assert_has(&saved, "Note that 3 values are masked: dev_pw, password");
    let guests =
        json!({"path": "guests.csv", "handles": ["r1"], "jsonpath": "$[?@.role != 'admin']"});
    assert_has(
        &failed(&session, "save_file", guests).await,
        "`role` is masked",
    );
    assert!(!shop.scratch.exists("guests.csv"));
}

#[cfg(feature = "history")]
#[tokio::test]
async fn a_comparison_names_the_masked_values_that_it_cannot_compare() {
    let shop = Shop::new(Server::start(|seen| {
        Reply::json(
            200,
            json!([{"password": format!("{}-x7Q2pL9z", seen.target)}]),
        )
    }));
    let session = shop.session();
    for target in ["/a", "/b"] {
        done(
            &session,
            "send_request",
            json!({"url": shop.server.url(target)}),
        )
        .await;
    }
    for (before, after) in [("r1", "r2"), ("h1", "h2")] {
        let found = done(
            &session,
            "compare_responses",
            json!({"before": before, "after": after}),
        )
        .await;
        assert_has(&found, "$[0]['password']: ");
    }
}

#[cfg(feature = "history")]
#[tokio::test]
async fn a_body_that_the_history_has_cut_is_not_compared_as_if_it_were_whole() {
    let shop = Shop::new(Server::start(|seen| {
        Reply::new(200, "x\n".repeat(600_000) + &seen.target)
    }));
    let session = shop.session();
    for (target, id) in [("/a", "h1"), ("/b", "h2")] {
        done(
            &session,
            "send_request",
            json!({"url": shop.server.url(target)}),
        )
        .await;
        done(&session, "open_history", json!({"id": id})).await;
    }
    let refusal = failed(
        &session,
        "compare_responses",
        json!({"before": "r2", "after": "r4"}),
    )
    .await;
    assert_has(&refusal, "Only the first 1 MB");
}

#[cfg(feature = "specs")]
#[tokio::test]
async fn an_inferred_spec_has_the_real_types_and_says_what_was_masked() {
    let shop = Shop::serving(json!({"password": 839_201_746_553_u64}));
    let session = shop.session();
    done(&session, "send_request", json!({"path": "get"})).await;
    let report = done(&session, "add_to_spec", json!({"spec": "shop.json"})).await;
    assert_has(&report, "1 value is masked: password");
    let spec: serde_json::Value =
        serde_json::from_str(&shop.scratch.read("specs/shop.json")).unwrap();
    let schema = &spec["components"]["schemas"]["Get"];
    assert_eq!(schema["properties"]["password"]["type"], "integer");
    assert!(shop.scratch.files_holding("839201746553").is_empty());
}
