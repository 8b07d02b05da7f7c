//! `save_file`, through a session.

use echolot_agent::{CallStatus, Session};
use echolot_core::secret::Secrets;
use echolot_policy::Preset;
use echolot_testkit::{Reply, Scratch, Server};
use serde_json::{Value, json};

use crate::kit::{TOKEN, workspace};

/// A list of three pages, and a workspace that knows it and the secret that it echoes.
fn shop(preset: Preset) -> (Server, Scratch, Session) {
    let server = Server::start(|seen| match seen.target.as_str() {
        "/orders" => Reply::json(
            200,
            r#"{"items":[{"id":7300000000000000123,"total":2.50,"buyer":{"name":"Zoë"}}],"next":"/orders?page=2"}"#,
        ),
        "/orders?page=2" => Reply::json(
            200,
            format!(
                r#"{{"items":[{{"id":2,"note":"=1+1","key":"{TOKEN}"}}],"next":"/orders?page=3"}}"#
            ),
        ),
        "/orders?page=3" => Reply::json(200, r#"{"items":[{"id":3,"total":-1}],"next":null}"#),
        _ => Reply::new(200, "a;b\n1;2\n"),
    });
    let scratch = Scratch::new();
    scratch.manifest("[[variables]]\nname = 'token'\nsecret = true");
    scratch.request("orders", "GET", &server.url("/orders"), "");
    let secrets =
        Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN".to_owned(), TOKEN.to_owned())]);
    let session = Session::builder(workspace(&scratch))
        .secrets(secrets)
        .policy(preset)
        .build()
        .unwrap();
    (server, scratch, session)
}

async fn call(session: &Session, tool: &str, arguments: Value) -> Result<String, String> {
    let outcome = session.call(tool, &arguments.to_string()).await;
    let output = outcome.output.into_string();
    if outcome.status == CallStatus::Done {
        Ok(output)
    } else {
        Err(output)
    }
}

#[tokio::test]
async fn fetch_all_pages_of_a_list_and_save_the_items_as_csv() {
    let (server, scratch, session) = shop(Preset::Permissive);
    let (mut next, mut handles) = (Some("/orders".to_owned()), Vec::new());
    while let Some(page) = next {
        call(&session, "send_request", json!({"url": server.url(&page)}))
            .await
            .unwrap();
        handles.push(format!("r{}", handles.len() + 1));
        let link = call(
            &session,
            "read_response",
            json!({"handle": handles.last(), "jsonpath": "$.next"}),
        )
        .await;
        next = serde_json::from_str(&link.unwrap()).unwrap();
    }
    let saved = call(
        &session,
        "save_file",
        json!({"path": "exports/orders.csv", "handles": handles, "jsonpath": "$.items"}),
    )
    .await;
    assert_eq!(
        saved.unwrap().split_once(" bytes. ").unwrap().1,
        "Items: 3. Columns: id, total, buyer.name, note, key. Note that 1 value is masked: token. \
         Note that cells that a spreadsheet would run have a leading ' (1)."
    );
    assert_eq!(
        scratch.read("exports/orders.csv"),
        "id,total,buyer.name,note,key\n7300000000000000123,2.50,Zoë,,\n2,,,'=1+1,••••••(token)\n3,-1,,,\n"
    );
}

#[tokio::test]
async fn content_and_whole_bodies_are_saved_as_they_are() {
    let (server, scratch, session) = shop(Preset::Permissive);
    call(
        &session,
        "save_file",
        json!({"path": "notes.md", "content": "# Notes\n"}),
    )
    .await
    .unwrap();
    assert_eq!(scratch.read("notes.md"), "# Notes\n");
    call(
        &session,
        "send_request",
        json!({"url": server.url("/report")}),
    )
    .await
    .unwrap();
    call(
        &session,
        "save_file",
        json!({"path": "report.csv", "handles": ["r1"]}),
    )
    .await
    .unwrap();
    assert_eq!(scratch.read("report.csv"), "a;b\n1;2\n");
    let both = json!({"path": "x.txt", "content": "x", "handles": ["r1"]});
    assert!(
        call(&session, "save_file", both)
            .await
            .unwrap_err()
            .contains("either")
    );
}

#[tokio::test]
async fn it_stays_out_of_the_format_and_of_hidden_and_outside_paths() {
    let (_server, scratch, session) = shop(Preset::Permissive);
    let mut paths = vec![
        "workspace.toml",
        "Workspace.TOML",
        "sub/workspace.toml",
        "requests/x.req.toml",
        "exports/../Flows/x.flow.toml",
        ".env",
        "exports/.hidden/x",
        "../outside.txt",
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("requests", scratch.root().join("link")).unwrap();
        paths.push("link/x.txt");
    }
    for path in paths {
        let refusal = call(
            &session,
            "save_file",
            json!({"path": path, "content": "written"}),
        )
        .await
        .unwrap_err();
        assert!(refusal.contains("cannot use the path"), "{path}: {refusal}");
    }
    assert!(scratch.files_holding("written").is_empty());
}

#[tokio::test]
async fn it_needs_leave_to_write() {
    let (_server, scratch, session) = shop(Preset::Standard);
    let outcome = session
        .call("save_file", r#"{"path": "a.txt", "content": "x"}"#)
        .await;
    assert_eq!(outcome.refusals.len(), 1);
    assert!(!scratch.exists("a.txt"));
}
