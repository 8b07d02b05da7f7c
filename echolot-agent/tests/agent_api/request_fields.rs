//! Forms, files, settings and borrowed auth in the request tools, and what a send's summary tells.

use std::sync::atomic::Ordering;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use echolot_agent::{CallStatus, Session, Toolset};
use echolot_core::secret::Secrets;
use echolot_providers::{Scripted, Step};
use echolot_testkit::{Reply, Scratch, Server, secret, variable};
use serde_json::json;

use crate::kit::{TOKEN, allowing, builder, done, events, failed, results, workspace};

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
        json!({"name": "Me", "url": "{{base}}/me", "auth_from": "admin", "teardown": true}),
    )
    .await;
    let saved = scratch.read("requests/me.req.toml");
    assert!(
        saved.contains("{{token}}") && saved.contains("teardown = true"),
        "{saved}"
    );
}

#[tokio::test]
async fn borrowed_auth_goes_to_no_other_host_unasked_and_is_never_shown() {
    let (ours, other) = (Server::echo(), Server::echo());
    let scratch = shop(&ours);
    let typed = "Zk3v1q8LmX27pD94wTb6";
    scratch
        .request("other", "GET", &other.url("/"), "")
        .request(
            "typed",
            "GET",
            "{{base}}/",
            &format!("[auth]\ntype = 'api-key'\nname = 'X-Api-Key'\nvalue = '{typed}'\n"),
        );
    let secrets = Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN", TOKEN)]);
    let session = Session::builder(workspace(&scratch))
        .secrets(secrets)
        .build()
        .unwrap();
    for arguments in [
        json!({"url": other.url("/"), "auth_from": "admin"}),
        json!({"url": other.url("/"), "auth_from": "typed"}),
        json!({"url": other.url("/"), "path": "typed"}),
    ] {
        let outcome = session.call("send_request", &arguments.to_string()).await;
        assert_eq!(
            outcome.status,
            CallStatus::NobodyToAsk,
            "{arguments}: {}",
            outcome.output
        );
    }
    let echoed = done(
        &session,
        "send_request",
        json!({"url": "{{base}}/", "auth_from": "typed"}),
    )
    .await;
    assert!(
        !echoed.contains(typed) && ours.last().header("x-api-key") == Some(typed),
        "{echoed}"
    );
    assert!(other.seen().is_empty());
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
        "Updated 2 of the 2 requests in admin/. Their other checks, captures, headers and settings stay. A request that is added later does not get this."
    );
    assert_eq!(
        done(&session, "update_request", edit).await,
        "Updated 0 of the 2 requests in admin/. Their other checks, captures, headers and settings stay. A request that is added later does not get this."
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

fn jwt(expiry: i64) -> String {
    let part = |json: String| BASE64_URL_SAFE_NO_PAD.encode(json);
    format!(
        "{}.{}.c2lnbmF0dXJlLW9mLWl0",
        part(r#"{"alg":"HS256"}"#.into()),
        part(format!(r#"{{"exp":{expiry}}}"#))
    )
}

#[tokio::test]
async fn a_summary_is_short_and_tells_what_masks_and_bytes_hide() {
    let server = Server::start(|seen| match seen.path() {
        "/pretty" => Reply::json(200, format!("{{\n{}\"id\": 1.10\n}}", " ".repeat(4000)))
            .header("X-Frame-Options", "DENY")
            .header("X-Total", "1"),
        "/binary" => Reply::new(200, &b"\0\x01"[..]),
        "/login" => Reply::json(200, json!({"access_token": jwt(4_102_444_800)})),
        _ => Reply::new(401, ""),
    });
    let scratch = shop(&server);
    let secrets = Secrets::default().with_variables([
        ("ECHOLOT_SECRET_TOKEN", jwt(1_600_000_000)),
        ("ECHOLOT_SECRET_PIN", "7391".into()),
    ]);
    scratch.environment("dev", &secret("pin"));
    let session = Session::builder(workspace(&scratch))
        .secrets(secrets)
        .environment("dev")
        .approver(|_: &echolot_agent::gate::Question| echolot_agent::gate::Answer::Once)
        .build()
        .unwrap();
    let get = async |path: &str| {
        done(
            &session,
            "send_request",
            json!({"url": server.url(path), "auth_from": "admin"}),
        )
        .await
    };
    let pretty = get("/pretty").await;
    assert!(
        pretty.ends_with("x-total: 1\n  (1 routine not shown)\nBody:\n{\"id\":1.10}"),
        "{pretty}"
    );
    assert!(
        get("/binary").await.ends_with(
            "SHA-256 is b413f47d13ee2fe6c845b2ee141af81de858df4ec549a58b7970bb96645bc8d2."
        )
    );
    assert!(
        get("/login")
            .await
            .contains("is a JWT that expires at 2100-01-01T00:00:00Z, in ")
    );
    let refused = get("/me").await;
    assert!(
        refused.contains(
            "The token sent, ••••••(token), is a JWT that expired at 2020-09-13T12:26:40Z"
        ),
        "{refused}"
    );

    let around_a_secret =
        json!({"Authorization": "Bearer {{$jwt('{\"exp\":160000{{pin}}}', 'k')}}"});
    let crafted = done(
        &session,
        "send_request",
        json!({"url": "{{base}}/me", "headers": around_a_secret}),
    )
    .await;
    assert!(
        crafted.contains("→ 401") && !crafted.contains("JWT"),
        "{crafted}"
    );
}

#[tokio::test]
async fn handles_follow_the_order_of_the_calls() {
    let server = Server::start(|seen| {
        let delay = if seen.path() == "/slow" { 300 } else { 0 };
        Reply::new(200, "").after(Duration::from_millis(delay))
    });
    let scratch = shop(&server);
    let send = |step: Step, path| step.call("send_request", json!({"url": server.url(path)}));
    let model = Scripted::new()
        .then(["/slow", "/fast"].into_iter().fold(Step::new(), send))
        .say("Done.");
    let mut chat = builder(&scratch, &model).build().unwrap().conversation();
    let seen = events(chat.send("Both")).await;
    let mut starts = Vec::from_iter(
        results(&seen)
            .iter()
            .map(|it| format!("{} {}", it.id, &it.output[..2])),
    );
    starts.sort();
    assert_eq!(starts, ["c1 r1", "c2 r2"]);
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
        undescribed(tool.name(), tool.schema(), &mut bare);
    }
    assert_eq!(bare, [""; 0]);
}

/// A nested argument is described by its own words, by its choices, or in those of its parent.
fn undescribed(place: &str, schema: &serde_json::Value, bare: &mut Vec<String>) {
    let about = schema["description"].as_str().unwrap_or_default();
    let fields = schema.get("items").unwrap_or(schema)["properties"].as_object();
    for (name, field) in fields.into_iter().flatten() {
        let place = format!("{place}.{name}");
        let is_nested = !about.is_empty();
        let is_told = is_nested && (field["enum"].is_array() || about.contains(name));
        if !field["description"].is_string() && !is_told {
            bare.push(place.clone());
        }
        undescribed(&place, field, bare);
    }
}

#[tokio::test]
async fn an_agents_value_is_escaped_even_where_the_dialect_escapes_none() {
    let (server, scratch) = (Server::echo(), Scratch::new());
    let more = variable("q", "a&b=1") + "[settings]\ndialect = 'postman'";
    scratch.json_request("one", "POST", &server.url("/?q={{q}}"), r#""{{q}}""#, &more);
    let (session, _) = allowing(&scratch);
    done(&session, "send_request", json!({"path": "one"})).await;
    assert_eq!(server.last().target, "/?q=a&b=1");
    let given = json!({"path": "one", "variables": [{"name": "q", "value": "a\"&b=1"}]});
    done(&session, "send_request", given).await;
    assert_eq!(server.last().target, "/?q=a%22%26b=1");
    assert_eq!(server.last().text(), r#""a\"&b=1""#);
}

#[tokio::test]
async fn the_address_of_a_next_page_is_shown_whole() {
    let next = format!("http://shop.test/books?after={}", "1234-".repeat(60));
    let link = next.clone();
    let server =
        Server::start(move |_| echolot_testkit::Reply::new(200, "[]").header("Next-Page", &link));
    let scratch = Scratch::new();
    let (session, _) = allowing(&scratch);
    let summary = done(&session, "send_request", json!({"url": server.url("/")})).await;
    assert!(summary.contains(&next), "{summary}");
}

#[tokio::test]
async fn a_check_takes_json_and_says_when_its_expected_value_is_random() {
    let server =
        Server::start(|seen| Reply::new(200, json!({"id": &seen.path()[1..]}).to_string()));
    let scratch = shop(&server);
    let (session, _) = allowing(&scratch);
    let send = |id: &str| {
        let checks = json!([
            {"target": "schema", "check": "matches-schema", "expected": {"required": ["id"]}},
            {"target": "status", "check": "is-one-of", "expected": [200, 201]},
            {"target": "json", "path": "$.id", "check": "equals", "expected": "{{id}}"},
        ]);
        let arguments =
            json!({"url": "{{base}}/{{id}}", "variables": {"id": id}, "checks": checks});
        done(&session, "send_request", arguments)
    };
    let random = send("{{$uuid}}").await;
    assert!(
        random.contains("2 of 3 passed") && random.contains("$sameUUID"),
        "{random}"
    );
    let same = send("{{$sameUUID('ping')}}").await;
    assert!(same.contains("3 of 3 passed"), "{same}");
}

#[tokio::test]
async fn a_request_shows_the_sign_in_that_it_inherits() {
    let scratch = Scratch::new();
    let auth = "[auth]\ntype = 'bearer'\ntoken = '{{access}}'\nsign-in = 'log-in'";
    scratch.write("requests/orders/_folder.toml", auth);
    scratch.request("orders/list", "GET", "http://shop.test/orders", "");
    let shown = done(
        &allowing(&scratch).0,
        "get_request",
        json!({"path": "orders/list"}),
    )
    .await;
    assert!(
        shown.contains("log-in is sent first") && shown.contains("access has no value yet"),
        "{shown}"
    );
}

#[tokio::test]
async fn a_folder_without_an_auth_lends_the_one_that_its_requests_agree_on() {
    let server = Server::echo();
    let scratch = shop(&server);
    let auth = "[auth]\ntype = 'bearer'\ntoken = '{{token}}'";
    scratch.request("queues/list", "GET", "{{base}}/queues", auth);
    scratch.request("queues/health", "GET", "{{base}}/health", "");
    let send = json!({"url": "{{base}}/other", "auth_from": "queues"});
    done(&allowing(&scratch).0, "send_request", send.clone()).await;
    assert_eq!(
        server.last().header("authorization"),
        Some(&*format!("Bearer {TOKEN}"))
    );

    scratch.request(
        "queues/purge",
        "GET",
        "{{base}}/purge",
        "[auth]\ntype = 'basic'\nusername = 'root'",
    );
    let error = failed(&allowing(&scratch).0, "send_request", send).await;
    assert!(
        error.contains("queues/list and queues/purge have different ones"),
        "{error}"
    );
}

#[tokio::test]
async fn a_long_xml_body_has_an_outline_of_its_texts() {
    let entry = |n| {
        format!(
            "<D:item>{}<D:name>Shelf {n}</D:name><D:kind>wood</D:kind></D:item>",
            "<D:empty/>".repeat(40)
        )
    };
    let xml = format!(
        "<D:all xmlns:D='DAV:'>{}</D:all>",
        String::from_iter((1..=20).map(entry))
    );
    let server = Server::start(move |_| Reply::new(200, xml.clone()));
    let scratch = shop(&server);
    let shown = done(
        &allowing(&scratch).0,
        "send_request",
        json!({"url": "{{base}}"}),
    )
    .await;
    assert!(
        shown.contains("Outline: name ×20: \"Shelf 1\", ")
            && shown.contains("\"Shelf 8\", …; kind ×20: \"wood\"\n"),
        "{shown}"
    );
}

#[tokio::test]
async fn code_may_quote_a_require_and_a_typed_query_keeps_its_semicolon() {
    let server = Server::echo();
    let scratch = shop(&server);
    let code = r#"const r = await send({url: '{{base}}/?q=SHOW a;SHOW b&list=1;2'});
        return [r.failed_checks, "require('./lib')", Buffer.from('WsO8cmljaA==', 'base64').toString()]"#;
    let result = done(&allowing(&scratch).0, "run_code", json!({"code": code})).await;
    assert!(
        result.starts_with(r#"[[],"require('./lib')","Zürich"]"#),
        "{result}"
    );
    assert_eq!(server.last().target, "/?q=SHOW%20a%3BSHOW%20b&list=1;2");
}

#[tokio::test]
async fn code_that_is_refused_names_the_failure_that_it_had_caught() {
    let scratch = shop(&Server::echo());
    let session = Session::builder(workspace(&scratch)).build().unwrap();
    let code = "await call('get_request', {path: 'nothing'}).catch(() => {});
        await call('delete_item', {path: 'admin/count'})";
    let result = failed(&session, "run_code", json!({"code": code})).await;
    assert!(
        result.contains("[Failed before that: get_request: "),
        "{result}"
    );
}

#[tokio::test]
async fn curl_commands_go_straight_into_a_chosen_folder() {
    let scratch = Scratch::new();
    let source = "curl http://shop.test/a\ncurl http://shop.test/b";
    let arguments = json!({"source": source, "folder": "Runbook"});
    let (session, _) = allowing(&scratch);
    done(&session, "import", arguments).await;
    done(&session, "get_request", json!({"path": "runbook/get-b"})).await;
}

#[tokio::test]
async fn a_summary_says_that_a_sign_in_was_sent() {
    let server = Server::start(|seen| match seen.path() {
        "/login" => Reply::json(200, r#"{"access": "Zk3v1q8LmX27pD94wTb6"}"#),
        _ => Reply::new(401, ""),
    });
    let scratch = Scratch::new();
    let capture = "[[captures]]\nvariable = 'access'\nfrom = 'json'\npath = '$.access'";
    let auth = "[auth]\ntype = 'bearer'\ntoken = '{{access}}'\nsign-in = 'log-in'";
    scratch.request("log-in", "POST", &server.url("/login"), capture);
    scratch.request("list", "GET", &server.url("/list"), auth);
    let (session, _) = allowing(&scratch);
    for note in [
        "`log-in` was sent first",
        "`log-in` signed in again after a 401",
    ] {
        let shown = done(&session, "send_request", json!({"path": "list"})).await;
        assert!(shown.contains(note), "{shown}");
    }
}

#[tokio::test]
async fn a_check_without_its_operator_gets_the_one_that_it_can_mean() {
    let server = Server::start(|_| Reply::json(200, json!({"id": 7})));
    let scratch = shop(&server);
    let checks = json!([
        {"target": "status", "expected": 201},
        {"target": "json", "path": "$.name"},
        {"target": "json", "path": "$.id"},
        {"target": "graphql-errors"},
    ]);
    let call = json!({"url": "{{base}}", "checks": checks});
    let shown = done(&allowing(&scratch).0, "send_request", call).await;
    let failures = Vec::from_iter(
        shown
            .lines()
            .filter_map(|it| it.strip_prefix("  FAILED ")?.split(':').next()),
    );
    assert_eq!(failures, ["status equals 201", "$.name exists"]);
}

#[tokio::test]
async fn matches_in_one_list_name_it_once() {
    let server = Server::start(|_| {
        Reply::json(
            200,
            json!({"data": {"items": [{"id": 7}, {"id": 8}]}, "more": [{"id": 9}]}),
        )
    });
    let scratch = shop(&server);
    let (session, _) = allowing(&scratch);
    done(&session, "send_request", json!({"url": "{{base}}"})).await;
    let read = |path| {
        done(
            &session,
            "read_response",
            json!({"handle": "r1", "jsonpath": path}),
        )
    };
    assert_eq!(
        read("$.data.items[*].id").await,
        "Matches: 2, in $['data']['items']\n[0]['id']: 7\n[1]['id']: 8"
    );
    assert!(read("$..id").await.contains("\n$['more'][0]['id']: 9"));
}

#[tokio::test]
async fn a_header_that_signs_in_is_listed_and_lent_as_auth() {
    let server = Server::echo();
    let scratch = shop(&server);
    let header = "[[headers]]\nname = 'Authorization'\nvalue = 'Token {{token}}'\n";
    scratch.request("labels/list", "GET", "{{base}}/labels", header);
    let (session, _) = allowing(&scratch);
    let listed = done(&session, "list_requests", json!({"folder": "labels"})).await;
    assert!(
        listed.contains("/labels [auth: in its headers]"),
        "{listed}"
    );
    done(
        &session,
        "create_request",
        json!({"name": "Users", "url": "{{base}}/users", "auth_from": "labels"}),
    )
    .await;
    done(&session, "send_request", json!({"path": "users"})).await;
    assert_eq!(
        server.last().header("authorization"),
        Some(&*format!("Token {}", crate::kit::TOKEN))
    );
    let shown = done(&session, "get_request", json!({"path": "users"})).await;
    assert!(shown.contains(r#""value":"Token {{token}}""#), "{shown}");
}

#[tokio::test]
async fn a_captured_value_is_dropped_and_a_status_becomes_no_secret() {
    let server = Server::start(|_| Reply::json(200, json!({"id": 7})));
    let scratch = shop(&server);
    let (session, _) = allowing(&scratch);
    let captures = json!([{"variable": "id", "from": "json", "path": "$.id"}, {"variable": "code", "from": "status", "secret": true}]);
    let sent = done(
        &session,
        "send_request",
        json!({"url": "{{base}}", "captures": captures}),
    )
    .await;
    assert!(
        sent.contains("→ 200 OK") && sent.contains("code not captured"),
        "{sent}"
    );
    let by_id = json!({"url": "{{base}}/{{id}}"});
    done(&session, "send_request", by_id.clone()).await;
    done(&session, "set_variables", json!({"remove": ["id"]})).await;
    assert!(
        failed(&session, "send_request", by_id)
            .await
            .contains("`id` is not defined")
    );
}

#[cfg(feature = "scripts")]
#[tokio::test]
async fn code_gets_the_digest_of_a_body_and_never_its_bytes() {
    let server = Server::start(|seen| match seen.path() {
        "/plain" => Reply::new(200, b"\x1f\x8b\0\xff".to_vec()),
        _ => Reply::new(200, [b"\0\xff", crate::kit::TOKEN.as_bytes()].concat()),
    });
    let scratch = shop(&server);
    let (session, _) = allowing(&scratch);
    let code = |path| json!({"code": format!("const r = await send('{{{{base}}}}/{path}'); return [r.digest('SHA-512'), typeof r.bytes, typeof r.arrayBuffer].join()")});
    assert!(
        done(&session, "run_code", code("plain"))
            .await
            .starts_with(&format!(
                "{},undefined,undefined",
                hex::encode(<sha2::Sha512 as sha2::Digest>::digest(b"\x1f\x8b\0\xff"))
            ))
    );
    assert!(
        failed(&session, "run_code", code("secret"))
            .await
            .contains("is masked")
    );
}

#[tokio::test]
async fn a_dropped_token_is_fetched_anew() {
    let server = Server::start(|_| Reply::json(200, json!({"access": "Zk3v1q8LmX27pD94wTb6"})));
    let scratch = shop(&server);
    let capture =
        "[[captures]]\nvariable = 'access'\nfrom = 'json'\npath = '$.access'\nsecret = true\n";
    let auth = "[auth]\ntype = 'bearer'\ntoken = '{{access}}'\nsign-in = 'login'\n";
    scratch
        .request("login", "POST", "{{base}}/login", capture)
        .request("me", "GET", "{{base}}/me", auth);
    let (session, _) = allowing(&scratch);
    done(&session, "run_requests", json!({"paths": ["me", "me"]})).await;
    done(&session, "set_variables", json!({"remove": ["access"]})).await;
    done(&session, "send_request", json!({"path": "me"})).await;
    let paths = Vec::from_iter(server.seen().into_iter().map(|it| it.target));
    assert_eq!(paths, ["/login", "/me", "/me", "/login", "/me"]);
}

#[cfg(feature = "scripts")]
#[tokio::test]
async fn code_is_told_of_an_error_status_unless_a_check_expected_it() {
    let server = Server::start(|_| Reply::new(500, ""));
    let scratch = shop(&server);
    let (session, _) = allowing(&scratch);
    for (check, is_quoted) in [
        ("target: 'size', expected: 0", true),
        ("target: 'status', expected: 500", false),
    ] {
        let code = format!("await send({{url: '{{{{base}}}}', checks: [{{{check}}}]}}); return 1");
        let said = done(&session, "run_code", json!({"code": code})).await;
        assert_eq!(said.contains("→ 500"), is_quoted, "{said}");
    }
}
