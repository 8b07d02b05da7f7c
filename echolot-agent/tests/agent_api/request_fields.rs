//! Forms, files, settings and borrowed auth in the request tools, and what a send's summary tells.

use std::sync::atomic::Ordering;

use echolot_agent::{Session, Toolset};
use echolot_testkit::{Reply, Scratch, Server, secret, variable};
use serde_json::json;

use crate::kit::{TOKEN, allowing, done, failed, workspace};

fn shop(server: &Server) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .manifest(&(variable("base", &server.url("")) + &secret("token")))
        .write(
            "requests/admin/_folder.toml",
            format!(
                "echolot = 1\n[auth]\ntype = 'bearer'\ntoken = '{{{{token}}}}'\n{}",
                variable("area", "staff")
            ),
        )
        .request(
            "admin/list",
            "GET",
            "{{base}}/{{area}}",
            "[[headers]]\nname = 'Accept'\nvalue = 'text/csv'\n",
        )
        .request("admin/count", "GET", "{{base}}/count", "")
        .write("data/a.txt", "the content");
    scratch
}

#[tokio::test]
async fn forms_and_files_are_sent_and_saved() {
    let server = Server::echo();
    let scratch = shop(&server);
    scratch.write(".env", "A=1");
    let (session, _) = allowing(&scratch);
    let url = "{{base}}/in";
    done(
        &session,
        "send_request",
        json!({"url": url, "form": {"q": "a&b c", "name": "{{base}}"}}),
    )
    .await;
    let fields = Vec::from_iter(url::form_urlencoded::parse(&server.last().body).into_owned());
    assert_eq!(
        fields,
        [
            ("q".into(), "a&b c".into()),
            ("name".into(), server.url(""))
        ]
    );

    let form = json!([{"name": "doc", "file": "data/a.txt"}, {"name": "n", "value": 2}]);
    done(
        &session,
        "create_request",
        json!({"name": "Upload", "url": url, "form": form}),
    )
    .await;
    done(&session, "send_request", json!({"path": "upload"})).await;
    let seen = server.last();
    assert!(
        seen.header("content-type")
            .unwrap()
            .starts_with("multipart/form-data; boundary=")
    );
    assert!(seen.text().contains("filename=\"a.txt\"") && seen.text().contains("the content"));

    done(
        &session,
        "send_request",
        json!({"method": "put", "url": url, "file": "data/a.txt"}),
    )
    .await;
    assert_eq!(
        (server.last().method.as_str(), server.last().text().as_str()),
        ("PUT", "the content")
    );
    for file in [".env", "../home", "/etc/hostname"] {
        failed(&session, "send_request", json!({"url": url, "file": file})).await;
    }
    assert_eq!(server.seen().len(), 3);
}

#[tokio::test]
async fn an_unsaved_or_varied_request_borrows_auth_and_variables() {
    let server = Server::start(|seen| {
        Reply::new(
            if seen.header("authorization").is_some() {
                200
            } else {
                401
            },
            "",
        )
    });
    let scratch = shop(&server);
    let (session, _) = allowing(&scratch);
    assert!(
        done(&session, "send_request", json!({"url": "{{base}}/me"}))
            .await
            .contains("[No auth was sent; `auth_from`")
    );
    done(
        &session,
        "send_request",
        json!({"url": "{{base}}/{{area}}/me", "auth_from": "admin"}),
    )
    .await;
    let bearer = format!("Bearer {TOKEN}");
    assert_eq!(
        (server.last().path(), server.last().header("authorization")),
        ("/staff/me", Some(&*bearer))
    );

    let saved = scratch.read("requests/admin/list.req.toml");
    done(
        &session,
        "send_request",
        json!({"path": "admin/list", "headers": {"X-Try": "1"}}),
    )
    .await;
    let seen = server.last();
    let headers = ["authorization", "accept", "x-try"].map(|name| seen.header(name));
    assert_eq!(headers, [Some(&*bearer), Some("text/csv"), Some("1")]);
    assert_eq!(scratch.read("requests/admin/list.req.toml"), saved);

    done(
        &session,
        "create_request",
        json!({"name": "Me", "url": "{{base}}/me", "auth_from": "admin"}),
    )
    .await;
    assert!(scratch.read("requests/me.req.toml").contains("{{token}}"));
}

#[tokio::test]
async fn a_token_is_captured_by_an_unsaved_request_and_settings_apply() {
    let server = Server::start(|seen| match seen.path() {
        "/login" => Reply::json(200, json!({"token": "kq83Hd02mZp7Xw41Lc9v"})),
        _ => Reply::redirect(302, "/login"),
    });
    let scratch = shop(&server);
    let (session, _) = allowing(&scratch);
    let capture = json!({"variable": "session", "from": "json", "path": "$.token"});
    done(
        &session,
        "send_request",
        json!({"url": "{{base}}/login", "captures": capture}),
    )
    .await;
    let auth = json!({"type": "bearer", "token": "{{session}}"});
    let arguments =
        json!({"url": "{{base}}/away", "auth": auth, "settings": {"follow_redirects": false}});
    assert!(
        done(&session, "send_request", arguments)
            .await
            .contains("→ 302")
    );
    assert_eq!(
        server.last().header("authorization"),
        Some("Bearer kq83Hd02mZp7Xw41Lc9v")
    );
    let unsafe_setting = json!({"url": "{{base}}/", "settings": {"verify-tls": false}});
    assert!(
        failed(&session, "send_request", unsafe_setting)
            .await
            .contains("unknown argument `settings.verify-tls`")
    );
}

#[tokio::test]
async fn one_call_adds_to_every_request_of_a_folder() {
    let scratch = shop(&Server::echo());
    let (session, asked) = allowing(&scratch);
    let check = json!([{"target": "status", "check": "equals", "expected": 200}]);
    let edit = json!({"path": "admin", "headers": {"X-Team": "a"}, "checks": check});
    assert_eq!(
        done(&session, "update_request", edit.clone()).await,
        "Updated 2 of the 2 requests in admin/."
    );
    assert_eq!(
        done(&session, "update_request", edit).await,
        "Updated 0 of the 2 requests in admin/."
    );
    assert_eq!(asked.load(Ordering::Relaxed), 1);
    done(
        &session,
        "update_request",
        json!({"path": "admin/list", "add": true, "headers": {"x-team": ""}}),
    )
    .await;
    let list = scratch.read("requests/admin/list.req.toml");
    assert!(
        list.contains("text/csv") && list.contains("assertions") && !list.contains("X-Team"),
        "{list}"
    );
    assert!(
        failed(
            &session,
            "update_request",
            json!({"path": "admin", "url": "x"})
        )
        .await
        .contains("is a folder")
    );
}

#[test]
fn every_argument_of_every_tool_has_a_description() {
    let scratch = Scratch::new();
    let session = Session::builder(workspace(&scratch))
        .toolsets(Toolset::names())
        .build()
        .unwrap();
    let mut bare = Vec::new();
    for tool in session.toolsets().into_iter().flat_map(|it| it.tools) {
        let arguments = tool.schema()["properties"].as_object().unwrap().iter();
        let without = arguments.filter(|(_, it)| it.get("description").is_none());
        bare.extend(without.map(|(name, _)| format!("{}.{name}", tool.name())));
    }
    assert_eq!(bare, [""; 0]);
}
