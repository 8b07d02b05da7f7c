//! Typing mistakes in keys, values and the names of files.

use echolot_core::check::Diagnostic;
use echolot_core::run::{Run, requests_in, validate};
use echolot_core::send::Engine;
use echolot_core::workspace::Workspace;

use crate::support::{Sandbox, Server, check};

/// A workspace with every key that the format documents, as `(path, text)`.
fn every_key(api: &Server) -> Vec<(&'static str, String)> {
    let files = include_str!("every_key.txt").split("--- ").skip(1);
    let files = files.map(|file| file.split_once('\n').unwrap());
    let filled = |(path, text): (_, &str)| (path, text.replace("API", &api.url("")));
    files.map(filled).collect()
}

fn workspace_of(files: &[(&str, String)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, text) in files {
        sandbox.write(path, text);
    }
    sandbox
}

fn engine(sandbox: &Sandbox) -> Result<Engine, String> {
    let workspace = Workspace::open(sandbox.root()).map_err(|error| error.to_string())?;
    let engine = Engine::builder(workspace).environment("dev").build();
    engine.map_err(|error| error.to_string())
}

/// The problems that `validate` finds.
fn problems(sandbox: &Sandbox) -> Vec<String> {
    let engine = match engine(sandbox) {
        Ok(engine) => engine,
        Err(problem) => return vec![problem],
    };
    let findings = validate(&engine).unwrap().findings;
    let problems = findings.iter().filter(|finding| finding.is_error());
    problems.map(Diagnostic::to_string).collect()
}

async fn passes(sandbox: &Sandbox) -> bool {
    let Ok(engine) = engine(sandbox) else {
        return false;
    };
    let Ok(requests) = requests_in(engine.workspace(), &["loans", "search"]) else {
        return false;
    };
    let totals = Run::new(&engine, requests).start(drop).await;
    totals.is_ok_and(|totals| totals.is_success())
}

/// Whether the run of [`passes`] reads this file.
fn is_run(path: &str) -> bool {
    ["workspace", "environments", "requests"]
        .iter()
        .any(|top| path.starts_with(top))
        && !path.contains("unsent")
}

/// `word` as people mistype it.
fn mistakes(word: &str) -> Vec<String> {
    let (first, rest) = word.split_at(1);
    let mut all = vec![first.to_uppercase() + rest, word.replace('-', "_")];
    if word.len() > 3 {
        let middle = word.len() / 2;
        let mut swapped = word.as_bytes().to_vec();
        swapped.swap(middle - 1, middle);
        all.push(String::from_utf8(swapped).unwrap());
        all.push(format!("{}{}", &word[..middle], &word[middle + 1..]));
        all.push(
            word.strip_suffix('s')
                .map_or(format!("{word}s"), str::to_owned),
        );
    }
    all.retain(|mistake| mistake != word);
    all
}

#[tokio::test]
async fn no_documented_key_is_taken_for_a_mistake() {
    let api = Server::echo();
    let sandbox = workspace_of(&every_key(&api));
    let findings = validate(&engine(&sandbox).unwrap()).unwrap().findings;
    let findings: Vec<_> = findings.iter().map(Diagnostic::to_string).collect();
    insta::assert_snapshot!(findings.join("\n"));
    assert_eq!(problems(&sandbox), [""; 0]);
    assert!(passes(&sandbox).await);
}

#[tokio::test]
async fn no_mistyped_key_or_value_passes() {
    const ENUMERATED: [&str; 12] = [
        "type",
        "mode",
        "in",
        "syntax",
        "target",
        "check",
        "from",
        "http-version",
        "transport",
        "ends",
        "client-authentication",
        "unsafe-send",
    ];
    let api = Server::echo();
    let files = every_key(&api);
    let sandbox = workspace_of(&files);
    let (mut tried, mut passed) = (0, Vec::new());
    for (path, text) in files.iter().filter(|(path, _)| path.ends_with(".toml")) {
        let lines: Vec<_> = text.lines().collect();
        for (number, line) in lines.iter().enumerate() {
            let (key, value) = line.split_once(" = ").unwrap_or((line, ""));
            let key = key.trim_matches(['[', ']']).rsplit('.').next().unwrap();
            let value = value.trim_matches('"');
            let is_enumerated = ENUMERATED.contains(&key) && !value.contains('.');
            for word in [key].into_iter().chain(is_enumerated.then_some(value)) {
                let at = if word == key && line.contains(" = ") {
                    0
                } else {
                    line.rfind(word).unwrap()
                };
                // Where one mistake makes another word of the format, the file is a different one.
                let is_word =
                    |it: &str| ["message", "messages"].contains(&it) && path.contains("unsent");
                for mistake in mistakes(word).into_iter().filter(|it| !is_word(it)) {
                    let changed = format!("{}{mistake}{}", &line[..at], &line[at + word.len()..]);
                    let mut lines = lines.clone();
                    lines[number] = &changed;
                    sandbox.write(path, lines.join("\n"));
                    tried += 1;
                    if problems(&sandbox).is_empty() || (is_run(path) && passes(&sandbox).await) {
                        passed.push(format!("{path}: {changed}"));
                    }
                }
            }
        }
        sandbox.write(path, text);
    }
    assert!(tried > 1000, "{tried}");
    assert_eq!(passed, [""; 0]);
}

#[tokio::test]
async fn no_misnamed_file_passes() {
    let api = Server::echo();
    let sandbox = workspace_of(&every_key(&api));
    let mut said = Vec::new();
    for (right, wrong) in [
        (
            "requests/loans/borrow.test.js",
            "borrow.tests.js borrow.Test.js borrow.test.ts borrow.spec.js borrow-test.js borrow.js borow.test.js lend.test.js borrow.test.js.txt",
        ),
        (
            "requests/loans/_folder.pre.js",
            "folder.pre.js _folder.prerequest.js _folder.Pre.js",
        ),
        (
            "requests/loans/_folder.toml",
            "folder.toml _Folder.toml _folders.toml _folder.tml",
        ),
        (
            "requests/loans/upload.req.toml",
            "upload.toml upload.request.toml upload.REQ.toml upload.req.tml upload.req upload_req.toml upload.req.toml.toml upload.req.yaml upload.req.toml.txt",
        ),
        (
            "requests/search.gql.toml",
            "search.graphql.toml search.gq.toml",
        ),
        ("flows/lend.flow.toml", "lend.toml lend.flows.toml"),
        ("mocks/library.toml", "library.TOML"),
        ("mcp-servers/local.toml", "local.tmol"),
        ("flows", "flow Flows"),
        ("mcp-servers", "mcp_servers"),
        ("requests", "request"),
    ] {
        let old = sandbox.root().join(right);
        for name in wrong.split(' ') {
            let new = old.with_file_name(name);
            std::fs::rename(&old, &new).unwrap();
            let problems = problems(&sandbox);
            let about = problems
                .iter()
                .find(|problem| problem.contains(&format!("{name}: ")));
            said.push(
                about
                    .unwrap_or_else(|| panic!("{name}: {problems:?}"))
                    .clone(),
            );
            assert!(!is_run(right) || !passes(&sandbox).await, "{name}");
            std::fs::rename(&new, &old).unwrap();
        }
    }
    insta::assert_snapshot!(said.join("\n"));
}

#[test]
fn a_mistake_is_named_with_its_line_and_its_fix() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    let mut said = String::new();
    for more in [
        "[[assertion]]\ntarget = 'status'\ncheck = 'equals'\nexpected = '500'",
        "[[checks]]\ntarget = 'status'",
        "[assertions]\ntarget = 'status'",
        "[[assertions]]\ntarget = 'status'\ncheck = 'not-equals'\nvalue = '200'",
        "[[assertions]]\ntarget = 'status'\ncheck = 'equal'\nexpected = '200'",
        "[[headers]]\nname = 'a'\nassertions = []",
        "[[headers]]\nname = 'a'\ndisabled = true",
        "timeout = 1",
        "validations = [{target = 'status', check = 'equals', expected = 500}]",
        "assertions = [{target = 'header', name = 'Date:', check = 'not-exists'}]",
        "body = '{}'",
        "headers = [{key = 'a', value = 'b'}]",
        "settings = {timeout = '1s'}",
        "auth = {type = 'Bearer'}",
        "auth = {type = 'oauth2', grant = 'client_credentials'}",
        "body = {syntax = 'JSON'}",
        "enabled = false",
        "[[assertions]]\ntarget = 'header'\nname = 'content-type'\ncheck = 'exists'\nexpected = false",
        "docs =\u{a0}'a'",
        "[[settings]]\ntimeout = 1",
        "[settings]\nhttp-version = 'HTTP2'",
        "[auth]\ntype = 'bearer'\ntokn = 'a'",
        "[[captures]]\nvariable = '{{id}}'\nfrom = 'status'",
        "docs = “Lists”",
        "<<<<<<< HEAD\ndocs = 'a'\n=======\ndocs = 'b'\n>>>>>>> main",
    ] {
        sandbox.request("a", "GET", &api.url("/"), more);
        sandbox.run(&["run"]).exits(1);
        said += &sandbox.run(&["validate"]).exits(1).stderr;
    }
    sandbox.request("a", "GET", &api.url("/"), "");
    for folder in [check("status", "equals", "500"), "order = ['A']".into()] {
        sandbox.write("requests/_folder.toml", folder);
        sandbox.run(&["run"]).exits(1);
        said += &sandbox.run(&["validate"]).exits(1).stderr;
    }
    insta::assert_snapshot!(said);

    std::fs::create_dir_all(sandbox.home()).unwrap();
    let settings = sandbox.home().join("settings.toml");
    std::fs::write(settings, "[assistant]\nhidden_patterns = []").unwrap();
    let output = sandbox.run(&["settings", "get"]).exits(1);
    assert!(output.stderr.contains("did you mean `hidden-patterns`?"));
}

#[test]
fn other_keys_and_files_are_only_noted() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .request("a", "GET", &api.url("/"), "owner = 'billing'")
        .request("b", "GET", &api.url("/"), "owner = 'billing'")
        .request("folders", "GET", &api.url("/"), "")
        .write("requests/_folder.toml", "order = ['gone', 'a']");
    for name in [
        "README.md",
        "a.req.toml.bak",
        "a.req.toml~",
        "b.body.json",
        "notes.toml",
        "load-test.js",
        ".DS_Store",
    ] {
        sandbox.write(format!("requests/{name}"), "");
    }
    sandbox.write("spec/a.rb", "").write("mock/server.go", "");
    sandbox.run(&["run"]).exits(0);
    insta::assert_snapshot!(sandbox.run(&["validate"]).exits(0).stderr);
}

#[test]
fn a_mistake_stops_only_the_runs_that_it_bears_on() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    for path in ["one/a", "one/b", "two/c"] {
        sandbox.request(path, "GET", &api.url("/"), "");
    }
    sandbox.write("requests/one/a.tests.js", "");
    for (part, code) in [("one", 1), ("one/a", 1), ("one/b", 0), ("two", 0)] {
        sandbox.run(&["run", "--folder", part]).exits(code);
    }
    sandbox.run(&["send", "one/a"]).exits(1);
    sandbox.run(&["send", "one/b"]).exits(0);
    let flow = r#"
        blocks = [{id = "start", kind = "start"}, {id = "a", kind = "request", settings = {request = "one/a"}}]
        wires = [{from = "start.run", to = "a.send"}]"#;
    sandbox.write("flows/f.flow.toml", flow);
    let output = sandbox.run(&["flow", "run", "f"]).exits(1);
    assert!(output.stderr.contains("a.tests.js"), "{output:?}");
    sandbox.write("requests/_folder.tests.js", "");
    sandbox.run(&["run", "--folder", "two/c"]).exits(1);
}

#[cfg(unix)]
#[test]
fn a_folder_that_cannot_be_listed_is_not_passed_over() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox.request("real/a", "GET", &api.url("/"), "");
    let fails_with = |text: &str| {
        for command in ["run", "validate"] {
            let output = sandbox.run(&[command]).exits(1);
            assert!(output.stderr.contains(text), "{output:?}");
        }
    };
    let link = sandbox.root().join("requests/linked");
    for target in ["real", "missing"] {
        std::os::unix::fs::symlink(target, &link).unwrap();
        fails_with("requests/linked: a symbolic link");
        std::fs::remove_file(&link).unwrap();
    }
    sandbox.write("requests/a\\b.req.toml", "");
    fails_with("rename it");
    std::fs::remove_file(sandbox.root().join("requests/a\\b.req.toml")).unwrap();
    sandbox.request(&format!("{}a", "d/".repeat(64)), "GET", &api.url("/"), "");
    fails_with("folders nest at most 63 deep");
    assert_eq!(api.seen(), []);
}
