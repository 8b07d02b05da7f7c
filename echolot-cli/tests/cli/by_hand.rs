//! Exploring with `send`, and building requests without writing TOML.

use echolot_testkit::Pty;
use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Seen, Server, variable};

/// Runs a command line that is written as for a shell.
#[track_caller]
pub fn run(sandbox: &Sandbox, line: &str, code: i32) -> crate::support::Output {
    let words = shlex::split(line).unwrap();
    sandbox
        .run(&words.iter().map(String::as_str).collect::<Vec<_>>())
        .exits(code)
}

fn shop() -> (Server, Sandbox) {
    let api = Server::start(|seen: &Seen| match seen.path() {
        "/v1/missing" => Reply::json(404, r#"{"message":"no such thing"}"#),
        "/v1/feed" => Reply::new(200, "<a x='>'><b>t <i>u</i></b><c/></a>")
            .header("content-type", "application/xml"),
        _ => Reply::json(
            200,
            r#"{"id":9007199254740993,"title":"Em\"ma","tags":["a","b"],"none":{}}"#,
        ),
    });
    let sandbox = Sandbox::new();
    sandbox
        .manifest("default-environment = 'dev'")
        .environment("dev", &variable("base", &api.url("/v1")));
    (api, sandbox)
}

fn body(api: &Server) -> Value {
    serde_json::from_slice(&api.last().body).unwrap()
}

#[test]
fn a_terminal_gets_indented_json_and_xml_and_a_pipe_the_bytes() {
    let (_api, sandbox) = shop();
    let screen = |url| {
        let mut terminal = Pty::start(&sandbox.command(&["send", url]), 80, 24);
        assert_eq!(terminal.exit_code(), 0);
        assert!(terminal.written().contains("\x1b[36m"));
        terminal.text()
    };
    let json = "{\n  \"id\": 9007199254740993,\n  \"title\": \"Em\\\"ma\",\n  \"tags\": [\n    \"a\",\n    \"b\"\n  ],\n  \"none\": {}\n}\nHTTP/1.1 200 OK";
    let text = screen("{{base}}/books");
    assert!(text.starts_with(json) && text.ends_with(" h1"), "{text}");
    let text = screen("{{base}}/feed");
    assert!(
        text.starts_with("<a x='>'>\n  <b>t <i>u</i></b>\n  <c/>\n</a>\n"),
        "{text}"
    );
    assert!(
        run(&sandbox, "send {{base}}/books", 0)
            .stdout
            .starts_with(r#"{"id":9007199254740993,"#)
    );
}

#[test]
fn jsonpath_prints_strings_bare_and_fails_where_nothing_is() {
    let (_api, sandbox) = shop();
    for (path, printed) in [
        ("$.title", "Em\"ma\n"),
        (".id", "9007199254740993\n"),
        ("$.tags[*]", "a\nb\n"),
        ("$.tags", "[\"a\",\"b\"]\n"),
    ] {
        assert_eq!(
            run(
                &sandbox,
                &format!("send {{{{base}}}}/x --jsonpath '{path}'"),
                0
            )
            .stdout,
            printed
        );
    }
    assert!(
        run(&sandbox, "send {{base}}/x --jsonpath $.no", 1)
            .stderr
            .contains("nothing for $.no")
    );
    run(&sandbox, "send {{base}}/missing --jsonpath $.id", 22);
}

#[test]
fn bodies_come_from_fields_files_standard_input_and_forms() {
    let (api, sandbox) = shop();
    run(
        &sandbox,
        r#"send PUT {{base}}/x 'a=x "y"' n:=5 'o[k]=v' 'l[]:=1' 'l[]:=2' 'q==a b&c' X-One:1 -u ann:pw"#,
        0,
    );
    assert_eq!(
        body(&api),
        json!({"a": "x \"y\"", "n": 5, "o": {"k": "v"}, "l": [1, 2]})
    );
    let seen = api.last();
    assert_eq!((&*seen.method, &*seen.target), ("PUT", "/v1/x?q=a%20b%26c"));
    assert_eq!(
        (seen.header("x-one"), seen.header("authorization")),
        (Some("1"), Some("Basic YW5uOnB3"))
    );

    sandbox
        .write("book.json", "{\"n\": {{n}}}\n")
        .write("cover.bin", b"\0\xff");
    run(&sandbox, "send {{base}}/x -d @book.json --var n=3", 0);
    assert_eq!(api.last().text(), "{\"n\": 3}\n");
    run(&sandbox, "send {{base}}/x -d @cover.bin", 0);
    assert_eq!(api.last().body, b"\0\xff");
    sandbox
        .run_with_input(&["send", "{{base}}/x", "-d", "@-"], "a=1&b=2\n")
        .exits(0);
    assert_eq!(api.last().text(), "a=1&b=2");
    run(
        &sandbox,
        "send {{base}}/x -F title=Emma -F 'file=@book.json;type=text/x-book'",
        0,
    );
    let form = api.last().text();
    assert!(
        form.contains("Emma") && form.contains("text/x-book") && form.contains("{{n}}"),
        "{form}"
    );
    run(&sandbox, "send {{base}}/x -d @gone.json", 64);
}

#[test]
fn overrides_change_a_saved_request_for_one_send() {
    let (api, sandbox) = shop();
    let folder = format!(
        "echolot = 1\n[auth]\ntype = 'bearer'\ntoken = '{{{{key}}}}'\n{}",
        variable("key", "k1")
    );
    sandbox.write("requests/books/_folder.toml", folder);
    let more = "headers = [{name = 'X-A', value = 'old'}, {name = 'X-B', value = 'kept'}]";
    sandbox.json_request(
        "books/add",
        "POST",
        "{{base}}/books?a=1&b=2",
        r#"{"id": {{id}}, "price": 1.10, "title": "x"}"#,
        more,
    );
    let before = sandbox.read("requests/books/add.req.toml");
    run(
        &sandbox,
        "send books/add -X PATCH -H 'x-a: new' title=Emma a==9 --var id=7",
        0,
    );
    let seen = api.last();
    assert_eq!(
        (&*seen.method, &*seen.target),
        ("PATCH", "/v1/books?b=2&a=9")
    );
    assert_eq!(seen.text(), r#"{"id": 7, "price": 1.10, "title": "Emma"}"#);
    let headers = ["x-a", "x-b", "authorization"].map(|name| seen.header(name).unwrap());
    assert_eq!(headers, ["new", "kept", "Bearer k1"]);
    assert_eq!(sandbox.read("requests/books/add.req.toml"), before);

    run(&sandbox, "send {{base}}/other --auth-from books/add", 0);
    assert_eq!(api.last().header("authorization"), Some("Bearer k1"));
    let output = run(
        &sandbox,
        "send books/add --var id=7 --var bsae=http://x",
        64,
    );
    assert!(output.stderr.contains("did you mean `base`"), "{output:?}");
}

#[test]
fn a_request_is_found_by_its_operation() {
    let (api, sandbox) = shop();
    let operation = |id: &str| json!({"get": {"operationId": id, "summary": format!("About {}", id.len()), "responses": {"200": {"description": ""}}}});
    let mut one = operation("getBook");
    one["parameters"] =
        json!([{"name": "isbn", "in": "path", "required": true, "schema": {"type": "string"}}]);
    let spec = json!({
        "openapi": "3.0.0", "info": {"title": "Books", "version": "1"}, "servers": [{"url": api.url("/v1")}],
        "paths": {"/books/{isbn}": one, "/books/new": operation("listNewBooks")},
    });
    sandbox.write("books.json", spec.to_string());
    run(&sandbox, "import books.json", 0);
    for (words, target) in [
        ("getBook --var isbn=1", "/v1/books/1"),
        ("'GET /books/{isbn}' --var isbn=2", "/v1/books/2"),
        (
            "GET /books/3?lang=en --save 'Suite/Read'",
            "/v1/books/3?lang=en",
        ),
        ("suite/read", "/v1/books/3?lang=en"),
        ("get /books/4", "/v1/books/4"),
        ("GET /books/new", "/v1/books/new"),
    ] {
        run(&sandbox, &format!("send {words}"), 0);
        assert_eq!(api.last().target, target);
    }
    run(&sandbox, "send DELETE /books/3", 64);
    let listed = run(&sandbox, "list --search listnew", 0).stdout;
    assert!(
        listed.lines().count() == 1 && listed.contains("}}/books/new"),
        "{listed}"
    );
}

#[test]
fn save_keeps_only_what_worked_and_no_credential() {
    let (api, sandbox) = shop();
    let (missing, books) = (api.url("/v1/missing"), api.url("/v1/books"));
    run(&sandbox, &format!("send {missing} --save Books/Gone"), 22);
    run(
        &sandbox,
        &format!("send {books} --save Books/Gone --capture id=$.no"),
        1,
    );
    run(
        &sandbox,
        &format!("send {books} --save Books/Gone --check '$.tags.length > 2'"),
        1,
    );
    assert!(!sandbox.exists("requests/books"));

    let line = format!(
        "send {books} title=Emma -u ann:hunter2-hunter2 --save 'Books/Add book' --check 'status equals 200' --capture 'id=$.id' --tag smoke"
    );
    run(&sandbox, &line, 0);
    insta::assert_snapshot!(sandbox.read("requests/books/add-book.req.toml"));
    assert_eq!(
        sandbox.files_holding("hunter2-hunter2"),
        [] as [std::path::PathBuf; 0]
    );
    assert!(
        sandbox
            .read("environments/dev.toml")
            .contains("9007199254740993")
    );
    let first = api.last();
    assert!(run(&sandbox, &line, 64).stderr.contains("exists"));
    sandbox.write(".env", "add_book_password=hunter2-hunter2\n");
    run(&sandbox, "run", 0);
    assert_eq!(api.last(), first);
}

#[test]
fn an_earlier_send_is_sent_again_printed_and_saved() {
    let (api, sandbox) = shop();
    sandbox
        .manifest("default-environment = 'dev'\nvariables = [{name = 'key', secret = true}]")
        .write(".env", "KEY=k-77120394\n");
    run(&sandbox, "send {{base}}/books n={{$uuid}} X-Key:{{key}}", 0);
    let first = api.last();
    run(&sandbox, "send h1 --save Again", 0);
    assert_eq!(api.last(), first);
    assert!(sandbox.read("requests/again.req.toml").contains("{{key}}"));
    let command = run(&sandbox, "curl h1", 0).stdout;
    assert!(
        command.contains("/v1/books") && !command.contains("k-77120394"),
        "{command}"
    );

    run(&sandbox, "send {{base}}/books -u ann:hunter2-hunter2", 0);
    assert!(
        run(&sandbox, "send h3", 64)
            .stderr
            .contains("does not keep")
    );
    assert!(
        run(&sandbox, "curl h3", 0)
            .stdout
            .contains("Authorization: Basic ••••••(")
    );
    run(&sandbox, "send h3 -u ann:pw", 0);
    assert_eq!(api.last().header("authorization"), Some("Basic YW5uOnB3"));
    run(&sandbox, "send h99", 64);
}

#[test]
fn item_set_changes_what_it_names_and_item_show_shows_it() {
    let (_api, sandbox) = shop();
    sandbox.request(
        "books/add",
        "POST",
        "{{base}}/books",
        "# Mine.\nheaders = [{name = 'X-Old', value = '1'}]",
    );
    run(&sandbox, "item set books --bearer {{token}} --tag shop", 0);
    run(
        &sandbox,
        "item set books/add title=Emma -H 'X-New: 2' --remove-header x-old --check 'status 200' --check '$.id exists' --check 'time < 500 ms' --capture 'next=header Location' --retries 3 --teardown",
        0,
    );
    run(
        &sandbox,
        "item set books/add --check 'status is one of 200,201' --remove-check time",
        0,
    );
    let labelled =
        "[[assertions]]\ntarget = 'status'\ncheck = 'equals'\nexpected = '200'\nlabel = 'Is up'\n";
    sandbox.request("up", "GET", "http://127.0.0.1:9/", labelled);
    run(&sandbox, "item set up --check 'status equals 204'", 0);
    let shown = sandbox.run(&["item", "show", "up"]).stdout;
    assert!(shown.contains("status equals 204  # Is up"), "{shown}");
    run(&sandbox, "item set up --remove-check 'Is up'", 0);
    insta::assert_snapshot!(run(&sandbox, "item show books/add", 0).stdout);
    let before = sandbox.read("requests/books/add.req.toml");
    for wrong in [
        "books/add --check 'status eqals 200'",
        "books/add --capture id",
        "books/add --remove-capture id",
        "books/add --auth bearer --auth tokn=x",
        "books -H a:b",
        "books/add",
    ] {
        run(&sandbox, &format!("item set {wrong}"), 64);
    }
    assert_eq!(sandbox.read("requests/books/add.req.toml"), before);
}

#[cfg(unix)]
#[test]
fn item_edit_saves_only_a_valid_file() {
    let (_api, mut sandbox) = shop();
    sandbox.json_request("add", "POST", "{{base}}/books", "{}", "");
    let temporary = sandbox.root().to_string_lossy().into_owned();
    sandbox
        .env("EDITOR", "cp typed.txt")
        .env("TMPDIR", &temporary);
    let before = sandbox.read("requests/add.req.toml");
    sandbox.write("typed.txt", before.replace("method", "mehtod"));
    assert!(
        run(&sandbox, "item edit add", 1)
            .stderr
            .contains("did you mean `method`")
    );
    sandbox.write("typed.txt", "{\"a\": 1,}");
    assert!(
        run(&sandbox, "item edit add --body", 1)
            .stderr
            .contains("no JSON")
    );
    assert_eq!(sandbox.read("requests/add.req.toml"), before);
    sandbox.write("typed.txt", before.replace("POST", "PUT"));
    run(&sandbox, "item edit add", 0);
    sandbox.write("typed.txt", "{\"a\": 1}");
    run(&sandbox, "item edit add --body", 0);
    assert!(sandbox.read("requests/add.req.toml").contains("PUT"));
    assert_eq!(sandbox.read("requests/add.body.json"), "{\"a\": 1}");
}

#[test]
fn the_environment_is_the_flag_then_the_variable_then_the_choice_then_the_default() {
    let (api, mut sandbox) = (Server::echo(), Sandbox::new());
    for slug in ["a", "b", "c", "d"] {
        sandbox.environment(slug, &variable("base", &api.url(&format!("/{slug}"))));
    }
    let target = |sandbox: &Sandbox, flags: &str| {
        run(sandbox, &format!("send {{{{base}}}} {flags}"), 0);
        api.last().target
    };
    run(&sandbox, "env default a", 0);
    assert_eq!(target(&sandbox, ""), "/a");
    run(&sandbox, "env use b", 0);
    assert_eq!(target(&sandbox, ""), "/b");
    sandbox.env("ECHOLOT_ENV", "c");
    assert_eq!(
        [target(&sandbox, ""), target(&sandbox, "-e d")],
        ["/c", "/d"]
    );
}

#[test]
fn dotenv_is_the_weakest_source_and_out_of_an_agents_reach() {
    let (api, mut sandbox) = (Server::echo(), Sandbox::new());
    sandbox.manifest("variables = [{name = 'pin', secret = true}]");
    sandbox
        .request("a", "GET", &api.url("/{{pin}}"), "")
        .request("b", "GET", &api.url("/true"), "");
    sandbox.write(".env", "not a line\n");
    run(&sandbox, "send b", 0);
    assert!(run(&sandbox, "send a", 1).stderr.contains(".env:1"));
    sandbox.write(
        ".env",
        "\u{feff}DEBUG=true\r\nexport pin='from-file-77'\r\n",
    );
    let seen = run(
        &sandbox,
        r#"tool send_request '{"path":"a"}' --policy permissive"#,
        0,
    )
    .stdout;
    assert!(
        api.last().target == "/from-file-77" && !seen.contains("from-file-77"),
        "{seen}"
    );
    assert!(
        run(&sandbox, r#"tool send_request '{"path":"b"}'"#, 0)
            .stdout
            .contains("/true")
    );
    let read = json!({"url": api.url("/"), "body": "{{$file('.env')}}"}).to_string();
    sandbox
        .run(&["tool", "send_request", &read, "--policy", "permissive"])
        .exits(1);
    run(
        &sandbox,
        r#"tool save_file '{"path":".env","content":"pin=x"}' --policy permissive --toolsets all"#,
        1,
    );
    let undeclared = run(&sandbox, &format!("send {}", api.url("/{{DEBUG}}")), 1);
    assert!(undeclared.stderr.contains("echolot secret set DEBUG"));
    sandbox.env("ECHOLOT_SECRET_PIN", "from-process");
    run(&sandbox, "send a", 0);
    assert_eq!(api.last().target, "/from-process");

    sandbox.write("new/.gitignore", "target");
    run(&sandbox, "init new", 0);
    assert_eq!(
        sandbox.read("new/.gitignore"),
        "target\n# The values of secrets.\n.env\n"
    );
}

/// A shop with a protected `prod` beside `dev`, and a request that captures.
fn two_environments() -> (Server, Sandbox) {
    let (api, sandbox) = shop();
    let base = variable("base", &api.url("/prod"));
    sandbox.environment("prod", &format!("protected = true\n{base}"));
    run(
        &sandbox,
        "send PUT {{base}}/a --capture first=tags[0] --save Suite/Setup",
        0,
    );
    (api, sandbox)
}

#[test]
fn an_entry_of_the_history_stays_in_its_environment() {
    let (api, sandbox) = two_environments();
    run(&sandbox, "send suite/setup -e prod", 0);
    for command in ["send", "curl"] {
        let refusal = run(&sandbox, &format!("{command} h2 -e dev"), 64).stderr;
        assert!(refusal.contains("h2 was sent in prod") && refusal.contains("suite/setup -e dev"));
    }
    assert_eq!(api.seen().len(), 2);
    run(&sandbox, "send h2 -e prod", 0);
}

#[test]
fn the_status_line_names_a_protected_environment() {
    let (_api, sandbox) = two_environments();
    run(&sandbox, "send suite/setup -e prod", 0);
    let mut terminal = Pty::start(&sandbox.command(&["send", "h2"]), 100, 24);
    assert_eq!(terminal.exit_code(), 0);
    let text = terminal.text();
    assert!(text.ends_with("in prod (protected)  h3"), "{text}");
}

#[test]
fn sample_values_of_an_import_are_named_and_a_bare_run_asks_first() {
    let (api, sandbox) = shop();
    let operation = |id| json!({"operationId": id, "responses": {"200": {"description": "Fine"}}});
    let id = json!({"in": "path", "name": "id", "required": true, "schema": {"type": "integer"}});
    let item =
        json!({"parameters": [id], "get": operation("getBook"), "delete": operation("dropBook")});
    let spec = json!({"openapi": "3.0.3", "info": {"title": "Books", "version": "1"},
        "servers": [{"url": api.url("/v1")}], "paths": {"/books/{id}": item}});
    sandbox.write("books.json", spec.to_string());
    run(&sandbox, "import books.json", 0);
    let mut terminal = Pty::start(&sandbox.command(&["run"]), 100, 24);
    assert_eq!(terminal.wait_for("[y/N]").press("\r").exit_code(), 1);
    assert_eq!(api.seen(), []);
    let warning = run(&sandbox, "send getBook id=7", 0).stderr;
    assert!(warning.contains("--var id=VALUE") && warning.contains("field of the body"));
    assert!(
        !run(&sandbox, "send getBook --var id=7", 0)
            .stderr
            .contains("sample")
    );
}

#[test]
fn a_run_takes_a_folder_by_name_and_its_report_names_the_environment() {
    let (_api, sandbox) = two_environments();
    run(&sandbox, "run suite -e prod -o r.xml", 0);
    assert!(
        sandbox
            .read("r.xml")
            .to_lowercase()
            .contains(r#"name="environment" value="prod""#)
    );
    sandbox.manifest("");
    let output = run(&sandbox, "run suite", 1).stdout;
    assert!(
        output.contains("defined in dev, prod") && output.contains("--env NAME"),
        "{output}"
    );
}

#[test]
fn an_interrupted_poll_says_why_it_had_not_passed() {
    let (api, sandbox) = shop();
    run(
        &sandbox,
        "send {{base}}/a --check 'tags[0] exists' --save Poll",
        0,
    );
    run(
        &sandbox,
        "item set poll --check 'tags[0] equals y' --retries 100 --retry-interval 0.2",
        0,
    );
    let replaced = run(&sandbox, "item set poll --check 'tags[0] equals z'", 0).stderr;
    assert!(
        replaced.contains("no longer checks: $.tags[0] equals y"),
        "{replaced}"
    );
    let mut terminal = Pty::start(&sandbox.command(&["run"]), 250, 24);
    while api.seen().len() < 3 {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    terminal
        .press("\x03")
        .wait_for("The last answer was 200, and failed");
}
