//! The `export` tool.

use echolot_testkit::{Scratch, check, secret};
use serde_json::{Value, json};

use crate::kit::{TOKEN, allowing, done, failed};

fn shop(more: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.manifest(&secret("token")).request(
        "books/list",
        "GET",
        "https://shop.test/books?key={{token}}",
        more,
    );
    scratch
}

#[tokio::test]
async fn a_collection_is_written_once_and_holds_no_secret() {
    let scratch = shop(&check("status", "equals", "200"));
    let (session, _) = allowing(&scratch);
    let call = json!({"format": "postman", "path": "exports/postman/"});
    let report = done(&session, "export", call.clone()).await;
    let file = report
        .split([' ', ','])
        .find(|it| it.starts_with("exports/"))
        .unwrap();
    let collection: Value =
        serde_json::from_str(&scratch.read(file.trim_end_matches('.'))).unwrap();
    assert_eq!(
        collection["item"][0]["item"][0]["event"][0]["listen"],
        "test"
    );
    assert!(failed(&session, "export", call).await.contains("exists"));

    done(
        &session,
        "export",
        json!({"format": "bruno", "path": "bruno"}),
    )
    .await;
    assert!(
        scratch
            .read("bruno/books/list.bru")
            .contains("https://shop.test/books")
    );
    assert!(scratch.files_holding(TOKEN).is_empty());
    let owned = json!({"format": "bruno", "path": "requests/bruno"});
    assert!(
        failed(&session, "export", owned)
            .await
            .contains("own files")
    );
}

#[tokio::test]
async fn a_credential_that_is_spelled_out_is_not_copied() {
    for typed in [
        "[auth]\ntype = 'basic'\nusername = 'ada'\npassword = 'x7k'\n".to_owned(),
        format!("[[headers]]\nname = 'X-Note'\nvalue = '{TOKEN}'\n"),
    ] {
        let scratch = shop(&typed);
        let call = json!({"format": "postman", "path": "out"});
        let error = failed(&allowing(&scratch).0, "export", call).await;
        assert!(error.contains("only the user can export"), "{error}");
        assert!(!scratch.exists("out"));
    }
}

#[tokio::test]
async fn a_folder_takes_along_only_the_variables_that_it_needs() {
    let (scratch, variable) = (Scratch::new(), echolot_testkit::variable);
    let shared = variable("mail", "{{host}}/mail") + &variable("vault", "https://vault.test");
    scratch
        .manifest(
            &(variable("host", "https://shop.test") + &variable("limit", "7") + &secret("token")),
        )
        .environment("dev", &shared)
        .request("mail/list", "GET", "{{mail}}/messages", "")
        .write("requests/mail/list.test.js", "pm.variables.get('limit')")
        .request("vault/read", "GET", "{{vault}}?key={{token}}", "");
    let call = json!({"format": "postman", "path": "out", "folder": "mail"});
    let report = done(&allowing(&scratch).0, "export", call).await;
    let files = std::fs::read_dir(scratch.root().join("out")).unwrap();
    let text = String::from_iter(files.map(|it| scratch.read(it.unwrap().path())));
    let declares = |name| text.contains(&format!(r#""key": "{name}""#));
    assert_eq!(
        ["mail", "host", "limit", "vault", "token"].map(declares),
        [true, true, true, false, false]
    );
    assert!(!report.contains("token"), "{report}");
}
