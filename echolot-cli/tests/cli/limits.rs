//! Input that nests or grows without end is refused by name, and never crashes the binary.

mod imports;
mod scripts;
mod templates;
mod wire;

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Server, check};

fn nested(depth: usize, open: &str, middle: &str, close: &str) -> String {
    open.repeat(depth) + middle + &close.repeat(depth)
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, arguments: &[&str], words: &str) {
    let output = sandbox.run(arguments).exits(1);
    let said = output.stdout + &output.stderr;
    assert!(said.contains(words), "{said:.2000}");
}

#[test]
fn deep_files_are_refused() {
    let brackets = nested(20_000, "[", "", "]");
    let keys = nested(70, &format!("{{{}a = ", "a.".repeat(70)), "1", "}");
    let cases = [
        (
            "requests/a.req.toml",
            format!("x = {brackets}"),
            "validate",
            "recursion",
        ),
        (
            "requests/a.req.toml",
            format!("x = {keys}"),
            "validate",
            "more than 100 levels",
        ),
        (
            &*format!("requests/{}a.req.toml", "d/".repeat(64)),
            String::new(),
            "validate",
            "63 deep",
        ),
        (
            "specs/a.yaml",
            "- ".repeat(20_000),
            "spec read a",
            "128 levels",
        ),
        (
            "specs/a.json",
            brackets.clone(),
            "spec read a",
            "128 levels",
        ),
        (
            "a.json",
            format!(r#"{{"item": {brackets}}}"#),
            "import a.json",
            "recursion",
        ),
    ]
    .map(|(file, text, command, words)| (file.to_owned(), text, command, words));
    for (file, text, command, words) in cases {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        assert_refused(&sandbox, &command.split(' ').collect::<Vec<_>>(), words);
    }
}

#[test]
fn deep_responses_and_schemas_fail_their_checks() {
    let server = Server::start(|seen| {
        Reply::json(200, nested(seen.path()[1..].parse().unwrap(), "[", "", "]"))
    });
    // Each level of the body costs the validator the whole chain again.
    let chain = |length: usize| {
        let link = |at: usize| json!({"$ref": format!("#/$defs/{at}")});
        let mut links: Value = (0..length)
            .map(|at| {
                (
                    at.to_string(),
                    json!({"minItems": 0, "maxItems": 2, "allOf": [link(at + 1)]}),
                )
            })
            .collect();
        links[length.to_string()] = json!({"items": link(0)});
        let schema = json!({"$ref": "#/$defs/0", "$defs": links});
        check("schema", "matches-schema", &schema.to_string())
    };
    let sandbox = Sandbox::new();
    let request = |depth: usize, check: String| {
        sandbox.request("a", "GET", &server.url(&format!("/{depth}")), &check);
    };
    request(256, check("json $..*", "exists", ""));
    sandbox.run(&["run", "."]).exits(0);
    request(257, check("json $..*", "exists", ""));
    assert_refused(&sandbox, &["run", "."], "256 levels");
    request(127, chain(31));
    sandbox.run(&["run", "."]).exits(0);
    request(1, chain(32));
    assert_refused(&sandbox, &["run", "."], "more than 64 `$ref`");
}

#[test]
fn a_flow_past_its_size_is_not_drawn() {
    let sandbox = Sandbox::new();
    let blocks = (0..2_001).map(|at| format!("[[blocks]]\nid = 'b{at}'\nkind = 'log'\n"));
    sandbox.write("flows/a.flow.toml", blocks.collect::<String>());
    assert_refused(&sandbox, &["flow", "run", "a"], "at most 2000 blocks");
    assert!(
        sandbox
            .run(&["flow", "show", "a"])
            .stdout
            .contains("too large to draw")
    );
}

#[test]
fn many_small_values_are_refused_before_they_fill_the_memory() {
    let server = Server::start(|_| Reply::json(200, format!("[{}1]", "1,".repeat(5_000_000))));
    let sandbox = Sandbox::new();
    let schema = check("schema", "matches-schema", "{}");
    sandbox.request("a", "GET", &server.url("/"), &schema);
    assert_refused(&sandbox, &["run", "."], "5,000,000 values");

    sandbox.write("rows.json", format!("[{}{{}}]", "{},".repeat(1_000_000)));
    let output = sandbox.run(&["run", ".", "--data", "rows.json", "--bail"]);
    assert!(output.stderr.contains("1,000,000 rows"), "{output:?}");
}
