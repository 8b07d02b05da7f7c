//! Reading a workspace's files, and saving them without harm.

use std::fs;

use echolot_core::home::Home;
use echolot_core::workspace::*;
use echolot_testkit::Scratch;
use proptest::prelude::*;

pub fn open(scratch: &Scratch) -> Workspace {
    Workspace::open(scratch.root()).unwrap()
}

pub fn path(text: &str) -> ItemPath {
    text.parse().unwrap()
}

fn change(scratch: &Scratch, item: &str, edit: impl FnOnce(&mut Request)) {
    let saved = open(scratch).edit("Edit", |draft| {
        let mut request = draft.request(&path(item))?;
        edit(&mut request);
        draft.save_request(&path(item), &request)
    });
    saved.unwrap();
}

const COMMENTED: &str = r#"# The file's header.
echolot = 1
name = 'Borrow book'   # trailing the name
# Above the address.
url = "http://127.0.0.1/loans"
future-key = { a = 1 }

# The first header.
[[headers]]
name = "X-A"
value = "1"  # one
future = true

[settings]
timeout = 15
automatic-headers = ["accept"]

# The second header.
[[headers]]
name = "X-B"
value = 2
enabled = true

[[assertions]]
target = "status"
check = "equals"
expected = 201

[future-table]
key = "kept"
# The end.
"#;

#[test]
fn a_new_request_is_written_in_the_formats_order() {
    let scratch = Scratch::new();
    let mut request = Request::http("Borrow book", "POST", "{{base}}/loans");
    let body = RequestBody::Text {
        syntax: Syntax::Json,
        text: "{\"id\":7300000000000000123}".into(),
    };
    request.kind = RequestKind::Http(Http::new("POST", Some(body)));
    request.docs = "Two\nlines with \u{1b}".into();
    request.headers.push(Pair::new("X-A", ""));
    request.headers.last_mut().unwrap().enabled = false;
    request.auth = Auth::bearer("{{token}}");
    request.variables = vec![Variable::new("empty", ""), Variable::secret("token")];
    request
        .assertions
        .push(Assertion::new(Target::Status, Check::IsOneOf, "201, 202"));
    request
        .captures
        .push(Capture::new("loan", CaptureSource::Json, "$.id"));
    request.settings.timeout = Some(15.0);
    let made = open(&scratch).edit("Add", |draft| {
        draft.create_request(&path("loans"), &request)
    });

    assert_eq!(*open(&scratch).request(&made.unwrap()).unwrap(), request);
    assert_eq!(
        scratch.read("requests/loans/borrow-book.body.json"),
        "{\"id\":7300000000000000123}"
    );
    insta::assert_snapshot!(scratch.read("requests/loans/borrow-book.req.toml"));
}

#[test]
fn a_save_touches_only_what_changed() {
    let scratch = Scratch::new();
    scratch.write("requests/a.req.toml", COMMENTED);
    change(&scratch, "a", |request| {
        request.name = "Lend".into();
        request.headers[0].value = "uno".into();
        request.settings.timeout = None;
    });
    let expected = COMMENTED
        .replace("'Borrow book'", "\"Lend\"")
        .replace("\"1\"", "\"uno\"");
    assert_eq!(
        scratch.read("requests/a.req.toml"),
        expected.replace("timeout = 15\n", "")
    );
}

#[test]
fn comments_and_unknown_keys_follow_their_entry() {
    let scratch = Scratch::new();
    scratch.write("requests/a.req.toml", COMMENTED);
    change(&scratch, "a", |request| {
        request.headers.reverse();
        request.headers.insert(0, Pair::new("X-New", "0"));
        request.assertions.clear();
        request.auth = Auth::None;
    });
    insta::assert_snapshot!(scratch.read("requests/a.req.toml"));
}

fn encodings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    vec![
        text.into(),
        text.replace('\n', "\r\n").into(),
        marked.into(),
        wide,
    ]
}

#[test]
fn files_as_editors_save_them_read_alike_and_keep_their_bytes() {
    let text = COMMENTED.replace("future-key", "docs = \"\"\"\nGröße\nzwei\"\"\"\nfuture-key");
    for bytes in encodings(&text) {
        let scratch = Scratch::new();
        scratch.write("requests/a.req.toml", &bytes);
        assert_eq!(
            open(&scratch).request(&path("a")).unwrap().docs,
            "Größe\nzwei"
        );
        change(&scratch, "a", |_| {});
        assert_eq!(
            fs::read(scratch.root().join("requests/a.req.toml")).unwrap(),
            bytes
        );

        change(&scratch, "a", |request| {
            request.headers.push(Pair::new("X-C", "3"))
        });
        let saved = scratch.read("requests/a.req.toml");
        let windows = if bytes.contains(&b'\r') {
            saved.lines().count()
        } else {
            0
        };
        assert_eq!(saved.matches("\r\n").count(), windows);
    }
}

#[test]
fn messages_and_auth_that_is_not_sent_are_preserved() {
    let scratch = Scratch::new();
    let text = "echolot = 1\nname = \"Feed\"\nurl = \"ws://127.0.0.1\"\nsubprotocols = [\"v1\"]\n\n[auth]\ntype = \"ntlm\"\nusername = \"ann\"\n\n[[messages]]\nname = \"Hi\"\ntext = \"hello\"\n";
    scratch.write("requests/feed.ws.toml", text);
    let request = open(&scratch).request(&path("feed")).unwrap();
    assert_eq!(
        (request.kind.protocol(), request.auth.type_name()),
        (Protocol::WebSocket, "ntlm")
    );
    change(&scratch, "feed", |request| request.url += "/v2");
    assert_eq!(
        scratch.read("requests/feed.ws.toml"),
        text.replace("127.0.0.1", "127.0.0.1/v2")
    );
}

#[test]
fn graphql_mcp_and_scripts_are_loaded() {
    let scratch = Scratch::new();
    scratch
        .write(
            "requests/q.gql.toml",
            "echolot = 1\nquery-file = \"q.graphql\"\nvariables = '{\"a\":1}'\n",
        )
        .write("requests/q.graphql", "{ books }")
        .write("requests/q.test.js", "pm.test()")
        .write("requests/_folder.pre.js", "first()")
        .write(
            "requests/m.mcp.toml",
            "echolot = 1\nserver = \"files\"\ntool = \"read\"\n",
        )
        .write(
            "mcp-servers/files.toml",
            "echolot = 1\nname = \"My files\"\ntransport = \"stdio\"\ncommand = \"serve\"\n",
        );
    let workspace = open(&scratch);
    let request = workspace.request(&path("q")).unwrap();
    let RequestKind::GraphQl(graphql) = &request.kind else {
        panic!("{request:?}")
    };
    assert_eq!(
        (&*graphql.query, &*graphql.variables),
        ("{ books }", "{\"a\":1}")
    );
    assert_eq!(request.scripts.test.as_deref(), Some("pm.test()"));
    assert_eq!(
        workspace
            .folder(&ItemPath::root())
            .unwrap()
            .scripts
            .pre
            .as_deref(),
        Some("first()")
    );
    let call = McpCall::new("files", McpTarget::Tool("read".into()), "");
    assert_eq!(
        workspace.request(&path("m")).unwrap().kind,
        RequestKind::Mcp(call)
    );
    assert_eq!(workspace.mcp_server("my files").unwrap().command, "serve");

    change(&scratch, "q", |request| {
        request.variables.push(Variable::new("b", "2"))
    });
    let changed = workspace.request(&path("q")).unwrap();
    assert_eq!((&changed.kind, changed.variables.len()), (&request.kind, 1));
}

#[test]
fn a_broken_file_is_named_with_its_line_and_the_rest_works() {
    let scratch = Scratch::new();
    scratch
        .request("fine", "GET", "http://127.0.0.1", "")
        .request("auth", "GET", "x", "[auth]\ntype = \"magic\"")
        .request(
            "check",
            "GET",
            "x",
            "[[assertions]]\ntarget = \"status\"\ncheck = 7",
        )
        .request(
            "body",
            "GET",
            "x",
            "[body]\nsyntax = \"json\"\nfile = \"gone.json\"",
        )
        .request(
            "escape",
            "GET",
            "x",
            "[body]\nsyntax = \"text\"\nfile = \"../../secret\"",
        )
        .request("time", "GET", "x", "[settings]\ntimeout = -1")
        .request("twice", "GET", "x", "")
        .write("requests/twice.gql.toml", "")
        .write(
            "requests/latin.req.toml",
            b"echolot = 1\nname = \"Gr\xf6\xdfe\"",
        )
        .write("requests/newer.req.toml", "echolot = 2\nurl = 5")
        .write("requests/syntax.req.toml", "echolot = 1\n\nurl = \"hunter2");
    let workspace = open(&scratch);
    let items = workspace.walk(&ItemPath::root()).unwrap();
    let lines = workspace.contents(&items).into_iter();
    let lines: Vec<_> = lines
        .map(|it| it.map_or_else(|error| error.to_string(), |it| it.name().into()))
        .collect();
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn a_misspelled_agent_rule_stops_the_workspace() {
    let scratch = Scratch::new();
    scratch.manifest("[agents]\nmax-request = 3");
    let error = Workspace::open(scratch.root()).unwrap_err().to_string();
    assert!(
        error.starts_with("workspace.toml:5: unknown key `max-request`"),
        "{error}"
    );
    assert!(error.ends_with("did you mean `max-requests`?"), "{error}");
}

#[test]
fn edits_on_disk_are_noticed_at_once() {
    let scratch = Scratch::new();
    let workspace = open(&scratch);
    for round in 0..50 {
        let url = format!("http://127.0.0.1/{}", round % 10);
        scratch.request("a", "GET", &url, "");
        assert_eq!(workspace.request(&path("a")).unwrap().url, url);
    }
    std::thread::sleep(std::time::Duration::from_millis(40));
    assert!(workspace.request(&path("a")).unwrap().scripts.is_empty());
    scratch.write("requests/a.pre.js", "late()");
    assert!(!workspace.request(&path("a")).unwrap().scripts.is_empty());
}

#[test]
fn a_script_that_comes_or_goes_is_noticed_however_the_request_was_read() {
    let scratch = Scratch::new();
    scratch.request("ping", "GET", "x", "");
    // A file that was just written is never cached.
    std::thread::sleep(std::time::Duration::from_millis(30));
    let workspace = open(&scratch);
    let listed = || match workspace.read_all(&ItemPath::root()).unwrap().remove(0).1 {
        Ok(Content::Request(request)) => request.scripts.test.clone(),
        other => panic!("{other:?}"),
    };
    let alone = || {
        let request = workspace.request(&ItemPath::new("ping").unwrap());
        request.unwrap().scripts.test.clone()
    };
    let readers: [&dyn Fn() -> Option<String>; 2] = [&listed, &alone];
    for (first, second) in [(0, 0), (0, 1), (1, 0)] {
        assert_eq!(readers[first](), None);
        scratch.write("requests/ping.test.js", "1");
        assert_eq!(readers[second]().as_deref(), Some("1"));
        fs::remove_file(scratch.root().join("requests/ping.test.js")).unwrap();
    }
}

#[test]
fn items_are_found_by_path_file_or_name() {
    let scratch = Scratch::new();
    for item in ["orders/create-order", "orders/list", "users/list"] {
        scratch.request(item, "GET", "x", "");
    }
    let workspace = open(&scratch);
    let file = workspace
        .root()
        .join("requests/orders/create-order.req.toml");
    for name in [
        "orders/create-order",
        "create ORDER",
        "Orders/Create order",
        file.to_str().unwrap(),
    ] {
        assert_eq!(
            workspace.locate_request(name).unwrap(),
            path("orders/create-order"),
            "{name}"
        );
    }
    let problem = |name| workspace.locate_request(name).unwrap_err().to_string();
    assert_eq!(
        problem("List"),
        "more than one request is named `List`; use one of: orders/list, users/list"
    );
    assert_eq!(
        problem("Creat order"),
        "no request `Creat order`; did you mean `orders/create-order`?"
    );
    assert_eq!(problem("../workspace"), "no request `../workspace`");
}

#[test]
fn slugs_are_sensible_for_any_name() {
    let names = [
        "Größe ändern",
        "Создать заказ",
        "订单",
        "Ann's  GET /a/{id}",
        "…",
        "NUL",
    ];
    assert_eq!(
        names.map(slugify),
        [
            "grosse-andern",
            "sozdat-zakaz",
            "ding-dan",
            "anns-get-a-id",
            "untitled",
            "nul-1"
        ]
    );
    assert_eq!(
        unique_slug(&"a".repeat(99), |slug| !slug.ends_with("-3")),
        format!("{}-3", "a".repeat(78))
    );
}

#[cfg(unix)]
#[test]
fn nothing_is_read_or_written_outside() {
    let scratch = Scratch::new();
    scratch
        .write("../outside/a.req.toml", "name = \"Outside\"")
        .json_request("b", "POST", "x", "", "");
    let link = |to: &str, at: &str| {
        std::os::unix::fs::symlink(scratch.root().join(to), scratch.root().join(at)).unwrap()
    };
    fs::remove_file(scratch.root().join("requests/b.body.json")).unwrap();
    link("../outside", "requests/out");
    link("../outside/a.req.toml", "requests/b.body.json");
    link("../outside/new", "dangling");
    let workspace = open(&scratch);
    for item in ["out/a", "b"] {
        assert!(
            matches!(
                workspace.request(&path(item)),
                Err(WorkspaceError::BadPath { .. })
            ),
            "{item}"
        );
    }
    let beside = scratch.root().with_file_name("x");
    for file in [
        "../x",
        "a/../../x",
        beside.to_str().unwrap(),
        "requests/out/x",
        "dangling",
        ".git/config",
    ] {
        assert!(
            matches!(
                workspace.draft().write(file, "x"),
                Err(WorkspaceError::BadPath { .. })
            ),
            "{file}"
        );
        let change = FileChange::new(file.into(), None, Some(vec![]));
        assert!(
            workspace.apply(&ChangeSet::new("", vec![change])).is_err(),
            "{file}"
        );
    }
}

#[test]
fn a_change_is_applied_whole_or_not_at_all() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "old").write("b.txt", "old");
    let workspace = open(&scratch);
    let writing = |files: &[&str]| {
        let mut draft = workspace.draft();
        files
            .iter()
            .for_each(|file| draft.write(file, "new").unwrap());
        draft.finish("Write").unwrap()
    };
    let changes = writing(&["a.txt", "b.txt"]);
    scratch.write("b.txt", "the user's");
    assert!(
        matches!(workspace.apply(&changes), Err(WorkspaceError::Stale(file)) if file == "b.txt")
    );
    // The last file cannot be written once the one before it stands where its directory would.
    assert!(workspace.apply(&writing(&["a.txt", "c", "c/d"])).is_err());
    assert_eq!(
        [scratch.read("a.txt"), scratch.read("b.txt")],
        ["old", "the user's"]
    );
    assert!(!scratch.exists("c") && !scratch.exists(".echolot-pending"));
}

#[test]
fn an_interrupted_change_is_finished_without_harming_later_edits() {
    let scratch = Scratch::new();
    let step = |file: &str| format!("[[steps]]\npath = \"{file}\"\nremove = false\n");
    scratch
        .write(
            ".echolot-pending/plan.toml",
            ["done.txt", "waiting.txt", "edited.txt"].map(step).concat(),
        )
        .write("done.txt", "new")
        .write(".echolot-pending/1", "new")
        .write(".echolot-pending/2", "new")
        .write("edited.txt", "the user's");
    open(&scratch);
    assert_eq!(
        ["done.txt", "waiting.txt", "edited.txt"].map(|file| scratch.read(file)),
        ["new", "new", "the user's"]
    );
    assert!(!scratch.exists(".echolot-pending"));
}

#[test]
fn settings_and_state_are_private_and_versioned() {
    let scratch = Scratch::new();
    let home = Home::at(scratch.home());
    assert!(!home.settings().unwrap().assistant.ask_less && !scratch.home().exists());
    home.state()
        .update("count.json", |count: &mut u32| *count += 2)
        .unwrap();
    assert_eq!(home.state().read::<u32>("count.json").unwrap(), 2);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&scratch.home().metadata().unwrap()) & 0o777,
        0o700
    );

    scratch.write("../home/count.json", r#"{"version": 2, "data": "other"}"#);
    assert!(matches!(
        home.state().read::<u32>("count.json"),
        Err(WorkspaceError::Newer { version: 2, .. })
    ));
    scratch.write(
        "../home/settings.toml",
        "[assistant]\n# Mine.\nask-less = false # off\n",
    );
    home.update_settings(|settings| settings.set("ask-less", &["true"]))
        .unwrap();
    assert_eq!(
        scratch.read("../home/settings.toml"),
        "[assistant]\n# Mine.\nask-less = true # off\n"
    );
}

fn any_text() -> impl Strategy<Value = String> {
    let pieces = prop::sample::select(vec![
        "a", "ß", "\"", "'''", "\\", "\n", "\r\n", "\r", "\u{1b}", "#", " ", "\u{feff}",
    ]);
    prop::collection::vec(pieces, 0..4).prop_map(|pieces| pieces.concat())
}

prop_compose! {
    fn any_request()(
        docs in any_text(),
        headers in prop::collection::vec(("X-[A-C]", any_text(), any::<bool>()), 0..4),
        body in prop::option::of((prop::sample::select(Syntax::ALL), any_text())),
        token in prop::option::of(any_text()),
        timeout in prop::option::of(0..99_u8),
    ) -> Request {
        let body = body.map(|(syntax, text)| RequestBody::Text { syntax, text });
        let mut request = Request::http("A", "PUT", "x");
        request.docs = docs;
        for (name, value, enabled) in headers {
            let mut header = Pair::new(name, value);
            header.enabled = enabled;
            request.headers.push(header);
        }
        request.auth = token.map(Auth::bearer).unwrap_or_default();
        request.settings.timeout = timeout.map(f64::from);
        request.kind = RequestKind::Http(Http::new("PUT", body));
        request
    }
}

proptest! {
    #![proptest_config(echolot_testkit::fuzzing(96))]

    #[test]
    fn what_is_saved_is_loaded_and_the_users_own_lines_stay(
        requests in prop::collection::vec(any_request(), 1..4),
        encoding in 0..4_usize,
    ) {
        let scratch = Scratch::new();
        scratch.write("requests/a.req.toml", &encodings(COMMENTED)[encoding]);
        let (workspace, item) = (open(&scratch), path("a"));
        let mut draft = workspace.draft();
        for request in &requests {
            draft.save_request(&item, request).unwrap();
            prop_assert_eq!(&draft.request(&item).unwrap(), request);
            let saved = draft.read("requests/a.req.toml").unwrap();
            draft.save_request(&item, request).unwrap();
            prop_assert_eq!(draft.read("requests/a.req.toml").unwrap(), saved);
        }
        let text = draft.read_text("requests/a.req.toml").unwrap().unwrap();
        let own = ["# The file's header.", "# trailing the name", "# Above the address.", "future-key = { a = 1 }", "automatic-headers = [\"accept\"]", "key = \"kept\"", "# The end."];
        prop_assert!(own.iter().all(|line| text.contains(line)), "{}", text);
        // The escapes that TOML 1.1 added.
        prop_assert!(!text.contains("\\e") && !text.contains("\\x"), "{}", text);
        prop_assert!(draft.finish("").unwrap().files().len() <= 2, "a body file was left behind");
    }
}
