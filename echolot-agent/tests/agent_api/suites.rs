//! Building and keeping a suite through the tools: checks, variables, exclusions and mocks.

use std::sync::atomic::{AtomicU32, Ordering};

use echolot_testkit::{Reply, Scratch, Server, check, secret, variable};
use serde_json::json;

use crate::kit::{TOKEN, allowing, done, failed};

fn shelf(server: &Server) -> Scratch {
    let scratch = Scratch::new();
    scratch.manifest(&(variable("base", &server.url("")) + &secret("token")));
    let checks = check("status", "equals", "200") + &check("time", "less-than", "5000");
    scratch.request("books/list", "GET", "{{base}}/books", &checks);
    scratch.request("books/wipe", "DELETE", "{{base}}/books", "");
    scratch
}

#[tokio::test]
async fn a_suite_finds_its_own_item_in_a_list_and_counts_it() {
    let count = AtomicU32::new(0);
    let server = Server::start(move |seen| match &*seen.method {
        "POST" => Reply::json(
            201,
            json!({"id": count.fetch_add(1, Ordering::Relaxed) + 8}),
        ),
        _ if count.load(Ordering::Relaxed) == 0 => Reply::json(200, r#"[{"id":7,"title":"Dune"}]"#),
        _ => Reply::json(200, r#"[{"id":7,"title":"Dune"},{"id":8,"title":"It's"}]"#),
    });
    let scratch = shelf(&server);
    let (session, _) = allowing(&scratch);
    let folder = json!({"path": "Life", "variables": {"title": "It's"}});
    done(&session, "save_folder", folder).await;
    let capture = |variable, path| json!([{"variable": variable, "from": "json", "path": path}]);
    let checks = json!([
        {"target": "json", "path": "$.length", "expected": "{{$add(before, more)}}"},
        {"target": "json", "path": "$[?@.id=={{id}}].title", "expected": "{{title}}"},
        {"target": "json", "path": "$[*].id", "check": "is-sorted"},
        {"target": "json", "path": "$[?@.id!={{found}}]", "check": "not-exists", "name": "Ours alone"},
    ]);
    for mut request in [
        json!({"name": "Before", "captures": capture("before", "$.length")}),
        json!({"name": "Add", "body": "{}", "captures": capture("id", "$.id")}),
        json!({"name": "After", "checks": checks, "variables": {"more": 1},
            "captures": capture("found", "$[?@.title=='{{title}}'].id")}),
    ] {
        (request["folder"], request["url"]) = ("Life".into(), "{{base}}/books".into());
        let created = done(&session, "create_request", request).await;
        assert!(!created.contains("Not defined"), "{created}");
    }
    let report = done(&session, "run_requests", json!({"paths": "Life"})).await;
    let failure = "FAILED life/after 200 r3\n  Ours alone: got {\"id\":7,\"title\":\"Dune\"}";
    assert!(report.contains(failure), "{report}");
    assert!(report.contains("3 passed, 1 failed"), "{report}");

    let nested = json!({"name": "Nested", "url": "{{base}}/{{id_{{id}}}}"});
    let said = done(&session, "create_request", nested).await;
    assert!(said.contains("cannot hold another"), "{said}");
    let stray = json!({"name": "Stray", "url": "{{base}}/{{isbn}}"});
    assert_eq!(
        done(&session, "create_request", stray).await,
        "Created stray. Not defined here yet, nor captured in its folder: isbn."
    );
}

#[tokio::test]
async fn a_secret_cannot_be_guessed_through_a_path() {
    let server = Server::start(|_| Reply::json(200, "[1]"));
    let scratch = shelf(&server);
    let (session, _) = allowing(&scratch);
    let mut answers = Vec::new();
    for (token, first) in [
        ("{{token}}", &TOKEN[..1]),
        ("{{token}}", "~"),
        ("{{$uppercase(token)}}", "~"),
    ] {
        let path = format!("$[?search('{token}', '^{first}')]");
        let checks = json!([{"target": "json", "path": path}]);
        let captures = json!([{"variable": "hit", "from": "json", "path": path}]);
        let send = json!({"url": "{{base}}/", "checks": checks, "captures": captures});
        answers.push(done(&session, "send_request", send).await);
    }
    for answer in answers {
        assert_eq!(
            answer.matches("cannot stand in a `path`").count(),
            2,
            "{answer}"
        );
    }
}

#[tokio::test]
async fn xml_is_checked_by_xpath_but_not_under_a_mask() {
    let xml = "<a><n id='9'>x</n><n id='10'>y</n><password>Tr0ub4dor-3xyz</password></a>";
    let server = Server::start(move |_| Reply::new(200, xml).header("content-type", "text/xml"));
    let scratch = shelf(&server);
    let (session, _) = allowing(&scratch);
    let checks = [
        ("count(//n)", "equals", "2"),
        ("//n/@id", "is-sorted", ""),
        ("//password", "exists", ""),
        ("//n", "equals", "x"),
        ("//m", "not-equals", "x"),
        ("//password", "matches", "^T"),
        ("/a[starts-with(password, 'T')]", "exists", ""),
        ("/a[starts-with(., 'xyT')]", "exists", ""),
        ("/a[starts-with(., 'xyA')]", "exists", ""),
    ];
    let checks = checks.map(|(path, check, expected)| {
        json!({"target": "xml", "path": path, "check": check, "expected": expected})
    });
    let said = done(
        &session,
        "send_request",
        json!({"url": "{{base}}", "checks": checks}),
    )
    .await;
    let failed = said.lines().filter(|it| it.contains("FAILED"));
    insta::assert_snapshot!(Vec::from_iter(failed).join("\n"));
}

#[tokio::test]
async fn one_check_is_replaced_or_removed_and_notes_are_added_to() {
    let scratch = shelf(&Server::echo());
    let (session, _) = allowing(&scratch);
    let update = |mut edit: serde_json::Value| {
        edit["add"] = true.into();
        done(&session, "update_request", edit)
    };
    let faster = json!([{"target": "time", "check": "less-than", "expected": 300}]);
    let said = update(json!({"path": "books/list", "checks": faster, "docs": "First."})).await;
    assert!(
        said.contains("no longer has") && said.contains("5000"),
        "{said}"
    );
    update(json!({"path": "books/list", "docs": "Second."})).await;
    let said =
        update(json!({"path": "books", "checks": [{"target": "time", "remove": true}]})).await;
    assert!(said.contains("removed or replaced: 1."), "{said}");
    let shown = done(&session, "get_request", json!({"path": "books/list"})).await;
    assert!(
        shown.contains("status") && !shown.contains("time"),
        "{shown}"
    );
    assert!(shown.contains("First.\n\nSecond."), "{shown}");
}

#[tokio::test]
async fn a_run_and_an_export_leave_out_what_is_named() {
    let server = Server::echo();
    let scratch = shelf(&server);
    let (session, _) = allowing(&scratch);
    done(&session, "run_requests", json!({"except": "books/wipe"})).await;
    failed(&session, "run_requests", json!({"except": "books/wpie"})).await;
    assert_eq!(
        Vec::from_iter(server.seen().iter().map(|it| &*it.method)),
        ["GET"]
    );
    let export = json!({"format": "bruno", "path": "out", "except": "books/wipe"});
    let said = done(&session, "export", export).await;
    assert!(said.starts_with("Exported 1 requests"), "{said}");
}

#[tokio::test]
async fn imported_curl_commands_take_the_auth_that_is_named() {
    let server = Server::echo();
    let scratch = shelf(&server);
    let (session, _) = allowing(&scratch);
    let folder = json!({"path": "books", "auth": {"type": "bearer", "token": "{{token}}"}});
    done(&session, "save_folder", folder).await;
    let url = server.url("/a").replace("127.0.0.1", "localhost");
    let source = format!("curl -H \"Authorization: Bearer $KEY\" {url}");
    let import = json!({"source": source, "folder": "Books/Ops", "auth_from": "books"});
    let said = done(&session, "import", import).await;
    assert!(said.ends_with("GET {{base}}/a"), "{said}");
    assert_eq!(scratch.files_holding("KEY"), [] as [std::path::PathBuf; 0]);
    done(&session, "run_requests", json!({"paths": "books/ops"})).await;
    let sent = server.last();
    let file = format!(
        "@host = {}\n@key = X\n\nGET {{{{host}}}}/b\nX-Api-Key: {{{{key}}}}\n\n###\nGET {{{{host}}}}/c\nX-Api-Key: {{{{key}}}}\n",
        server.url("")
    );
    scratch.write("data/tom.http", file);
    let import = json!({"source": "data/tom.http", "folder": "Books", "auth_from": "books"});
    done(&session, "import", import).await;
    let folder = done(&session, "get_request", json!({"path": "books/tom"})).await;
    assert!(
        folder.ends_with("\nhost = {{base}}\nIt has no auth of its own."),
        "{folder}"
    );
    done(&session, "run_requests", json!({"paths": "books/tom"})).await;
    assert_eq!(
        server.last().header("authorization"),
        sent.header("authorization")
    );
    assert_eq!(
        sent.header("authorization"),
        Some(&*format!("Bearer {TOKEN}"))
    );
}

#[tokio::test]
async fn an_imported_request_that_is_meant_to_be_refused_gets_no_auth() {
    let server = Server::echo();
    let scratch = shelf(&server);
    let (session, _) = allowing(&scratch);
    let folder = json!({"path": "books", "auth": {"type": "bearer", "token": "{{token}}"}});
    done(&session, "save_folder", folder).await;
    let basic = |user| json!({"type": "basic", "basic": [{"key": "username", "value": user}]});
    for (name, top) in [("theirs", basic("them")), ("open", json!(null))] {
        let items = [json!(null), json!({"type": "noauth"}), json!(null)];
        let wrong = (name == "theirs").then(|| basic("wrong"));
        let items = (items.into_iter().chain(wrong))
            .map(|auth| json!({"name": "r", "request": {"url": server.url("/"), "auth": auth}}));
        let schema = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json";
        let source = json!({"info": {"name": name, "schema": schema}, "auth": top, "item": Vec::from_iter(items)});
        let import = json!({"source": source, "folder": "books", "auth_from": "books"});
        assert!(
            done(&session, "import", import)
                .await
                .contains("was left so")
        );
        done(&session, "run_requests", json!({"paths": name})).await;
    }
    let seen = server.seen();
    let schemes = seen
        .iter()
        .map(|it| it.header("authorization").map_or("", |it| &it[..5]));
    assert_eq!(
        Vec::from_iter(schemes),
        ["Beare", "", "Beare", "Basic", "Beare", "", "Beare"]
    );
}

#[tokio::test]
async fn an_import_neither_guesses_nor_shows_which_key_is_the_real_one() {
    let scratch = shelf(&Server::echo());
    let (session, _) = allowing(&scratch);
    let call = |header| format!("###\nGET http://127.0.0.1:9/\n{header}\n\n");
    let calls = ["X-Api-Key: {{old}}", "x-api-key: {{new}}"]
        .map(call)
        .concat();
    scratch.write(
        "data/a.http",
        format!("@old = staleKey123456789\n@new = other\n\n{calls}"),
    );
    let import = json!({"source": "data/a.http", "auth_from": "/"});
    let said = done(&session, "import", import).await;
    assert_eq!(said.matches("[auth: in its headers]").count(), 2, "{said}");
    assert!(!scratch.read("requests/a/_folder.toml").contains("staleKey"));

    let entries = [401, 200, 200].map(|status| {
        json!({"request": {"method": "GET", "url": "http://127.0.0.1:9/zones"}, "response": {"status": status}})
    });
    let said = done(
        &session,
        "import",
        json!({"source": {"log": {"entries": entries}}}),
    )
    .await;
    assert!(said.starts_with("Imported 2 requests"), "{said}");
}

#[tokio::test]
async fn a_request_to_a_specs_own_server_is_its_root_path() {
    let server = Server::start(|_| Reply::json(200, "1"));
    let scratch = shelf(&server);
    let start = json!({"openapi": "3.1.0", "info": {"title": "A", "version": "1"},
        "servers": [{"url": server.url("/books")}], "paths": {}});
    scratch.write("specs/a.json", start.to_string());
    let (session, _) = allowing(&scratch);
    done(&session, "send_request", json!({"path": "books/list"})).await;
    let said = done(
        &session,
        "add_to_spec",
        json!({"from": "r1", "spec": "a.json"}),
    )
    .await;
    assert!(said.contains("GET / 200"), "{said}");
}

#[tokio::test]
async fn an_imported_script_becomes_checks_only_if_all_of_it_is_understood() {
    let server = Server::start(|_| Reply::json(200, r#"{"id":"7","tags":["a"],"none":null}"#));
    let scratch = shelf(&server);
    let (session, _) = allowing(&scratch);
    let test = |body: &str| format!("pm.test('t', function () {{ {body} }});");
    let expect = |rest: &str| {
        test(&format!(
            "const it = pm.response.json(); pm.expect(it{rest};"
        ))
    };
    let passing = [
        "// Fine\npm.test(\"t\", () => pm.response.to.have.status(200))".to_owned(),
        "var data = JSON.parse(responseBody); pm.environment.set('id', data['id']);".to_owned(),
        test(
            "pm.expect(pm.response.code).to.be.oneOf([200, 201]); pm.response.to.have.header('Content-Type')",
        ),
        expect(".tags).to.be.an('array').that.is.not.empty"),
        expect(".tags[0]).to.eql('a')"),
        expect(").to.have.property('id', '7')"),
    ];
    let failing = [
        expect(".none).to.exist"),
        expect(".tags.length).to.be.above(1)"),
        test("pm.expect(pm.response.text()).to.not.include('tags')"),
    ];
    let others = [
        expect(".tags.join()).to.eql('a')"),
        expect(".id).to.eql(6 + 1)"),
        expect(".id).to.equal"),
        expect(").to.have.property('id').that.is.a('string')"),
        test("if (pm.response.code) pm.response.to.be.ok"),
        test(""),
        test("pm.response.to.have.status(422); pm.globals.set('e', pm.response.text())"),
        "pm.response.to.have.status(200)".to_owned(),
    ];
    let items = passing.iter().chain(&failing).chain(&others).map(|code| {
        let event = json!([{"listen": "test", "script": {"exec": [code]}}]);
        json!({"name": "r", "request": server.url("/"), "event": event})
    });
    let schema = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json";
    let source =
        json!({"info": {"name": "Theirs", "schema": schema}, "item": Vec::from_iter(items)});
    let said = done(
        &session,
        "import",
        json!({"source": source, "name": "Ours"}),
    )
    .await;
    assert!(said.contains("as proposals: 8."), "{said}");
    let report = done(&session, "run_requests", json!({"paths": "ours"})).await;
    let failed = Vec::from_iter(
        report
            .lines()
            .filter_map(|it| it.strip_prefix("FAILED ours/r-")),
    );
    assert_eq!(failed, ["7 200 r7", "8 200 r8", "9 200 r9"], "{report}");
    done(&session, "send_request", json!({"url": "{{base}}/{{id}}"})).await;
    assert_eq!(server.last().path(), "/7");
}

#[tokio::test]
async fn a_page_that_links_to_its_api_gives_that_as_a_lead() {
    let server = Server::start(|seen| match seen.path() {
        "/" => Reply::new(200, "<html></html>")
            .header(
                "link",
                r#"</a.css>; rel="preload", </json/>; rel="service-desc""#,
            )
            .header("server", "Pages/2"),
        "/json/" => Reply::json(200, r#"{"routes": ["/posts"]}"#),
        _ => Reply::new(404, ""),
    });
    let scratch = shelf(&server);
    let said = failed(
        &allowing(&scratch).0,
        "import",
        json!({"source": "{{base}}"}),
    )
    .await;
    let lead = r#"calls itself "Pages/2". An API does answer at /json/: {"routes":["/posts"]}"#;
    assert!(said.ends_with(lead), "{said}");
}

#[tokio::test]
async fn a_landing_page_in_json_leads_to_its_document() {
    let server = Server::start(|seen| match seen.path() {
        "/" => Reply::json(
            200,
            r#"{"links":[{"rel":"self","href":"/"},{"rel":"service-desc","href":"d?f=json"}]}"#,
        ),
        "/d" => Reply::json(
            200,
            r#"{"openapi":"3.0.2","info":{"title":"Maps"},"paths":{"/a":{"get":{}}}}"#,
        ),
        _ => Reply::new(404, ""),
    });
    let scratch = shelf(&server);
    let said = done(
        &allowing(&scratch).0,
        "import",
        json!({"source": "{{base}}"}),
    )
    .await;
    assert!(said.contains("/d?f=json"), "{said}");
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn an_agent_takes_back_only_the_secret_that_its_import_declared() {
    let scratch = shelf(&Server::echo());
    let (session, _) = allowing(&scratch);
    let source = r#"curl -H "X-Api-Key: $KEY" http://127.0.0.1:9/"#;
    done(&session, "import", json!({"source": source})).await;
    failed(
        &session,
        "set_variables",
        json!({"variables": {"KEY": "plain"}}),
    )
    .await;
    failed(
        &session,
        "set_variables",
        json!({"remove": ["KEY", "token"]}),
    )
    .await;
    failed(
        &allowing(&scratch).0,
        "set_variables",
        json!({"remove": "KEY"}),
    )
    .await;
    done(&session, "set_variables", json!({"remove": "KEY"})).await;
    assert!(!scratch.read("workspace.toml").contains("KEY"));
}

#[tokio::test]
async fn a_fresh_run_has_no_earlier_cookies_or_captures() {
    let server = Server::start(|_| Reply::json(200, "7").header("set-cookie", "seen=1"));
    let scratch = shelf(&server);
    scratch.request("one", "GET", "{{base}}/{{id}}", "");
    let (session, _) = allowing(&scratch);
    let captures = json!([{"variable": "id", "from": "body"}]);
    done(
        &session,
        "send_request",
        json!({"url": "{{base}}", "captures": captures}),
    )
    .await;
    done(&session, "run_requests", json!({"paths": "one"})).await;
    assert!(server.last().header("cookie").is_some());
    done(
        &session,
        "run_requests",
        json!({"paths": "books/list", "fresh": true}),
    )
    .await;
    assert_eq!(server.last().header("cookie"), None);
    failed(&session, "run_requests", json!({"paths": "one"})).await;
}

#[tokio::test]
async fn an_export_blanks_the_variables_that_are_named() {
    let server = Server::echo();
    let scratch = shelf(&server);
    let (session, _) = allowing(&scratch);
    let export = |path, blank| json!({"format": "postman", "path": path, "blank": blank});
    let said = failed(&session, "export", export("a", json!("bsae"))).await;
    assert!(said.contains("`base`"), "{said}");
    done(&session, "export", export("a", json!("base"))).await;
    let file = scratch.read("a/shop.postman_collection.json");
    assert!(file.contains("{{base}}") && !file.contains(server.host()));
    let own = json!({"path": "books", "variables": {"shelf": "top"}});
    done(&session, "save_folder", own).await;
    done(&session, "export", export("c", json!("shelf"))).await;
    let file = scratch.read("c/shop.postman_collection.json");
    assert!(
        file.contains(r#""key": "shelf""#) && !file.contains("variables.set"),
        "{file}"
    );
    done(
        &session,
        "set_variables",
        json!({"path": "books", "remove": "shelf"}),
    )
    .await;
    let said = done(&session, "export", export("b", json!([]))).await;
    assert!(said.ends_with("have their values there: base"), "{said}");
}

#[tokio::test]
async fn masks_never_replace_the_values_of_a_file() {
    let scratch = shelf(&Server::echo());
    scratch.write("data/users.json", r#"{"password": "Tr0ub4dor&3xyz"}"#);
    let (session, _) = allowing(&scratch);
    let save = |path| json!({"path": path, "content": r#"{"password": "••••••(password)"}"#});
    failed(&session, "save_file", save("data/users.json")).await;
    assert!(scratch.read("data/users.json").contains("Tr0ub4dor"));
    let said = done(&session, "save_file", save("data/copy.json")).await;
    assert!(said.contains("1 value is masked: password"), "{said}");
}

#[tokio::test]
async fn a_mock_copies_a_response_fails_twice_and_remembers_without_bodies() {
    let server =
        Server::start(|_| Reply::json(200, json!({"count": "{{request.path}}", "echo": TOKEN})));
    let scratch = shelf(&server);
    let (session, _) = allowing(&scratch);
    done(&session, "send_request", json!({"path": "books/list"})).await;
    let too_many = json!([{"source": "query", "name": "n", "check": "greater-than", "value": 100}]);
    let no_text = json!([{"source": "body", "name": "text", "check": "not-exists"}]);
    let route =
        |method, path, responses| json!({"method": method, "path": path, "responses": responses});
    let routes = [
        route(
            "GET",
            "/count",
            json!([
                {"status": 400, "rules": too_many}, {"status": 429, "times": 2},
                {"from": "r1"}, {"status": 500},
            ]),
        ),
        route(
            "POST",
            "/notes",
            json!([{"status": 422, "rules": no_text}, {"status": 201}]),
        ),
        route("GET", "/notes", json!([{}])),
        route("GET", "/notes/{id}", json!([{}])),
    ];
    let mock = json!({"name": "m", "remember": true, "routes": routes});
    let said = done(&session, "save_mock", mock).await;
    assert!(said.ends_with("`500` of GET /count."), "{said}");
    let said = done(&session, "start_mock", json!({"mock": "m", "port": 0})).await;
    let url = said
        .split(' ')
        .find(|it| it.starts_with("http://"))
        .unwrap();
    let code = format!(
        "const all = [];
         for (const text of [null, 'Hi']) await send({{url: '{url}/notes', body: {{text}}}});
         for (const path of ['count', 'count?n=101', 'count?n=100', 'count', 'notes', 'notes/1']) {{
           const it = await send({{url: '{url}/' + path}});
           all.push(it.status == 200 ? it.json() : it.status);
         }}
         return all"
    );
    let answers = done(&session, "run_code", json!({"code": code})).await;
    let note = json!({"id": 1, "text": "Hi"});
    let expected = json!([429, 400, 429, {"count": "{{request.path}}", "echo": "example-secret"}, [note], note]);
    assert!(answers.starts_with(&expected.to_string()), "{answers}");
    std::fs::remove_file(scratch.root().join("mocks/m.toml")).unwrap();
    let listed = done(&session, "read_mock", json!({})).await;
    assert_eq!(listed, format!("m: its file is gone; running at {url}"));
}

#[tokio::test]
async fn samples_of_several_handles_become_named_schemas() {
    let server = Server::start(|seen| match seen.path() {
        _ if seen.header("x-api-key").is_none() => Reply::json(401, r#"{"message":"no key"}"#),
        "/books" if !seen.target.contains("shelf") => Reply::json(400, r#"{"message":"which?"}"#),
        "/books" => Reply::json(200, r#"[{"id":1,"tags":{"a":"b"}},{"id":2,"note":null}]"#),
        "/books/1" => Reply::json(200, r#"{"id":1,"tags":{"a":"b"}}"#),
        _ => Reply::json(200, r#"{"id":2,"note":"torn"}"#),
    });
    let scratch = shelf(&server);
    let (session, _) = allowing(&scratch);
    done(&session, "send_request", json!({"url": "{{base}}/books"})).await;
    for path in ["books", "books?shelf=3", "books/1", "books/2"] {
        let headers = json!({"X-API-Key": "{{token}}"});
        let send = json!({"url": format!("{{{{base}}}}/{path}"), "headers": headers});
        done(&session, "send_request", send).await;
    }
    let add = json!({"from": ["r1", "r2", "r3", "r4", "r5"], "spec": "book-shelf"});
    let said = done(&session, "add_to_spec", add).await;
    let written = format!("{said}\n\n{}", scratch.read("specs/book-shelf.yaml"));
    insta::assert_snapshot!(written.replace(server.host(), "HOST"));

    let stricter = scratch.read("specs/book-shelf.yaml");
    let add = json!({"from": "r5", "spec": "book-shelf"});
    let inferred = stricter.replace("        - id\n", "        - id\n        - tags\n");
    scratch.write("specs/book-shelf.yaml", &inferred);
    let said = done(&session, "add_to_spec", add.clone()).await;
    assert!(said.contains("Book was changed to fit"), "{said}");
    assert_eq!(scratch.read("specs/book-shelf.yaml"), stricter);

    let stricter = inferred.replace("      x-inferred: true\n", "");
    scratch.write("specs/book-shelf.yaml", &stricter);
    let said = done(&session, "add_to_spec", add).await;
    assert!(said.contains("does not fit its schema"), "{said}");
    assert_eq!(scratch.read("specs/book-shelf.yaml"), stricter);
}

#[tokio::test]
async fn a_fresh_run_that_is_refused_leaves_cookies_and_captures() {
    let server = Server::start(|_| Reply::json(200, "7").header("set-cookie", "seen=1"));
    let scratch = shelf(&server);
    let session = echolot_agent::Session::builder(crate::kit::workspace(&scratch));
    let session = session.build().unwrap();
    let captures = json!([{"variable": "id", "from": "body"}]);
    done(
        &session,
        "send_request",
        json!({"url": "{{base}}", "captures": captures}),
    )
    .await;
    let run = session.call("run_requests", r#"{"paths": "books", "fresh": true}"#);
    assert_eq!(run.await.status, echolot_agent::CallStatus::NobodyToAsk);
    done(&session, "send_request", json!({"url": "{{base}}/{{id}}"})).await;
    let seen = server.last();
    assert_eq!((seen.path(), seen.header("cookie")), ("/7", Some("seen=1")));
}
