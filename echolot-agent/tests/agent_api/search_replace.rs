//! `search_workspace`, `replace_text` and `read_file`.

use std::sync::atomic::Ordering;

use echolot_testkit::{Scratch, secret, variable};
use serde_json::json;

use crate::kit::{TOKEN, allowing, done, failed};

/// Typed into files by the user.
const KEY: &str = "Zk3v1q8LmX27pD94wTb6";

fn shop() -> Scratch {
    let scratch = Scratch::new();
    let header = |name, value| format!("[[headers]]\nname = '{name}'\nvalue = '{value}'\n");
    let check = "[[assertions]]\ntarget = 'json'\npath = '$.v1'\ncheck = 'exists'\n";
    scratch
        .manifest(&format!(
            "[auth]\ntype = 'bearer'\ntoken = '{{{{token}}}}'\nprefix = 'v1'\n{}",
            secret("token")
        ))
        .environment("dev", &variable("base", "http://localhost/v1"))
        .request(
            "orders/list",
            "GET",
            "{{base}}/v1/orders",
            &(header("X-Api-Key", KEY) + &header("X-Version", "v1") + check),
        )
        .json_request(
            "orders/create",
            "POST",
            "{{base}}/v1/orders",
            &format!(r#"{{"api": "v1", "password": "{KEY}"}}"#),
            "",
        )
        .request("users/list", "GET", "{{base}}/v1/users", "")
        .write(
            "requests/users/list.test.js",
            "// new\npm.test('v1', () => {});\n",
        )
        .write(
            "flows/sync.flow.toml",
            "echolot = 1\nname = 'Sync'\ndescription = 'For V1'\n",
        );
    scratch
}

#[tokio::test]
async fn a_search_covers_every_part_and_finds_nothing_under_a_mask() {
    let scratch = shop();
    let spec = format!(
        "openapi: 3.1.0\npaths:\n  /v1/orders: {{}}\nx-login:\n  password:\n    example: {KEY}\n"
    );
    scratch
        .write("specs/shop.yaml", spec)
        .write("requests/broken.req.toml", "url = ");
    let (session, _) = allowing(&scratch);
    let found = done(&session, "search_workspace", json!({"text": "v1"})).await;
    #[cfg(feature = "specs")]
    insta::assert_snapshot!(found);
    assert!(!found.contains(KEY));
    for piece in [&KEY[..6], &KEY[8..], &TOKEN[..8]] {
        let found = done(&session, "search_workspace", json!({"text": piece})).await;
        assert!(found.starts_with("Hits: 0,"), "{found}");
    }
}

#[tokio::test]
async fn a_replacement_is_one_question_and_one_undo_and_spares_what_is_the_users() {
    let scratch = shop();
    let files = [
        "requests/orders/list.req.toml",
        "requests/orders/create.body.json",
        "environments/dev.toml",
    ];
    let (before, manifest) = (
        files.map(|it| scratch.read(it)),
        scratch.read("workspace.toml"),
    );
    let (session, asked) = allowing(&scratch);
    let said = done(&session, "replace_text", json!({"old": "v1", "new": "v2"})).await;
    assert_eq!(
        said,
        "Replaced 7 in 4 items: orders/create, orders/list, users/list, environment dev.\n\
         Left as it was in: the workspace (auth), users/list (test script: propose_script)."
    );
    assert_eq!(asked.load(Ordering::Relaxed), 1);
    assert_eq!(
        scratch.read(files[1]),
        format!(r#"{{"api": "v2", "password": "{KEY}"}}"#)
    );
    assert!(scratch.read(files[0]).contains(KEY) && scratch.read(files[0]).contains("$.v2"));
    assert!(scratch.read("requests/users/list.test.js").contains("'v1'"));
    assert_eq!(scratch.read("workspace.toml"), manifest);
    session.gate().undo().unwrap().unwrap();
    assert_eq!(files.map(|it| scratch.read(it)), before);

    let said = done(
        &session,
        "replace_text",
        json!({"old": "/v1", "new": "/v3", "folder": "users"}),
    )
    .await;
    assert_eq!(said, "Replaced 1 in 1 item: users/list.");
}

#[tokio::test]
async fn a_replacement_uncovers_no_value_and_goes_on_past_a_forbidden_item() {
    let scratch = shop();
    let (session, _) = allowing(&scratch);
    for (old, new) in [
        ("X-Api-Key", "X-Note"),
        ("password", "title"),
        (&KEY[..5], "a"),
    ] {
        let said = done(&session, "replace_text", json!({"old": old, "new": new})).await;
        assert!(said.starts_with("Nothing was replaced."), "{said}");
    }
    let said = done(
        &session,
        "replace_text",
        json!({"old": "/users", "new": "/{{$env('HOME')}}"}),
    )
    .await;
    assert!(
        said.contains("users/list (no agent may read process variables"),
        "{said}"
    );
}

#[tokio::test]
async fn data_files_are_listed_and_read_masked_and_nothing_else_is() {
    let scratch = shop();
    scratch
        .write("data/users.csv", format!("name,note\nAnn,{TOKEN}\n"))
        .write("data/logo.png", b"\x89PNG\0\x01")
        .write("data/long.txt", "line\n".repeat(5000))
        .write("data/.env", "A=1");
    #[cfg(unix)]
    std::os::unix::fs::symlink(".env", scratch.root().join("data/link")).unwrap();
    let (session, _) = allowing(&scratch);
    let read = async |path: &str| done(&session, "read_file", json!({"path": path})).await;
    assert_eq!(read("").await, "data/");
    assert_eq!(
        read("data").await,
        "data/logo.png (6 bytes)\ndata/long.txt (25000 bytes)\ndata/users.csv (31 bytes)"
    );
    assert_eq!(
        read("data/users.csv").await,
        "data/users.csv: 31 bytes\nname,note\nAnn,••••••(token)\n"
    );
    let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(b"\x89PNG\0\x01"));
    assert_eq!(
        read("data/logo.png").await,
        format!("data/logo.png: 6 bytes, SHA-256 {digest}, binary.")
    );
    assert!(
        read("data/long.txt")
            .await
            .ends_with("[17500 more bytes: give offset 7500]")
    );
    for path in [
        "data/.env",
        "data/link",
        "requests/orders/list.req.toml",
        "Workspace.toml",
        "../x",
        "data/none",
    ] {
        let error = failed(&session, "read_file", json!({"path": path})).await;
        assert!(!error.contains(KEY) && !error.contains("A=1"), "{error}");
    }
    #[cfg(feature = "scripts")]
    {
        let count =
            json!({"code": "return file('data/long.txt').text().trim().split('\\n').length"});
        assert_eq!(done(&session, "run_code", count).await, "5000");
        let hidden = json!({"code": "return file('data/.env').text()"});
        assert!(
            failed(&session, "run_code", hidden)
                .await
                .contains("hidden files are not read")
        );
    }
}

fn two_addresses() -> Scratch {
    let scratch = Scratch::new();
    let capture = "[[captures]]\nvariable = 'url'\nfrom = 'json'\npath = '$.url'\n";
    scratch
        .manifest(&(variable("url", "http://localhost/a") + &secret("token")))
        .environment(
            "dev",
            &(variable("url", "http://localhost/b") + &variable("url2", "http://localhost/c")),
        )
        .request("one", "GET", "{{url}}/url?token={{token}}", capture)
        .request("two", "GET", "{{url2}}/url", "");
    scratch
}

#[tokio::test]
async fn a_token_for_a_new_one_renames_the_variable_and_nothing_like_it() {
    let scratch = two_addresses();
    let (session, _) = allowing(&scratch);
    done(
        &session,
        "replace_text",
        json!({"old": "{{url}}", "new": "{{api}}"}),
    )
    .await;
    let workspace = session.workspace();
    let one = workspace.request(&"one".parse().unwrap()).unwrap();
    assert_eq!(one.url, "{{api}}/url?token={{token}}");
    assert_eq!(
        (&*one.captures[0].variable, &*one.captures[0].path),
        ("api", "$.url")
    );
    assert_eq!(workspace.manifest().unwrap().variables[0].name, "api");
    let names = || {
        Vec::from_iter(
            workspace
                .environment("dev")
                .unwrap()
                .variables
                .iter()
                .map(|it| it.name.clone()),
        )
    };
    assert_eq!(names(), ["api", "url2"]);

    // One that is there already takes over the uses, and both stay declared.
    done(
        &session,
        "replace_text",
        json!({"old": "{{url2}}", "new": "{{api}}"}),
    )
    .await;
    assert!(
        scratch
            .read("requests/two.req.toml")
            .contains("{{api}}/url")
    );
    assert_eq!(names(), ["api", "url2"]);
}

#[tokio::test]
async fn a_variable_that_cannot_be_renamed_everywhere_is_renamed_nowhere() {
    for (old, file, text, place) in [
        ("token", "notes.txt", "", "the workspace (secret)"),
        (
            "url",
            "requests/two.test.js",
            "pm.environment.get('url')",
            "two (test script",
        ),
        (
            "url",
            "requests/three.req.toml",
            "url = '{{url2}}?to={{$urlEncode(url)}}'",
            "three (url)",
        ),
    ] {
        let scratch = two_addresses();
        scratch.write(file, text);
        let call = json!({"old": format!("{{{{{old}}}}}"), "new": "{{renamed}}"});
        let error = failed(&allowing(&scratch).0, "replace_text", call).await;
        assert!(error.contains(place), "{error}");
        assert!(scratch.files_holding("renamed").is_empty());
    }
}
