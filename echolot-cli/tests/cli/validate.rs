//! What `echolot validate` finds in requests, and how it says it.

use echolot_testkit::secret;

use crate::support::{Sandbox, check, variable};

const URL: &str = "http://127.0.0.1:9/";

#[test]
fn one_cause_is_one_line() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&["one", "two", "three"].map(secret).concat());
    let url = format!("{URL}{{{{one}}}}/{{{{two}}}}/{{{{three}}}}");
    for number in 0..300 {
        sandbox.request(&format!("r{number:03}"), "GET", &url, "");
    }
    let output = sandbox.run(&["validate"]).exits(1);
    assert_eq!(output.stdout, "Requests: 300. Problems: 3. Notes: 0.\n");
    let lines: Vec<_> = output.stderr.lines().collect();
    assert_eq!(lines.len(), 3);
    assert!(lines[0].ends_with("(also in r001, r002, r003 and 296 more)"));
}

#[test]
fn checks_that_can_never_pass() {
    let sandbox = Sandbox::new();
    let both = |a: String, b: String| a + &b;
    for (slug, checks) in [
        ("a", check("status", "equals", "2000")),
        (
            "b",
            both(
                check("status", "equals", "200"),
                check("status", "equals", "201"),
            ),
        ),
        ("c", check("time", "less-than", "0")),
        ("d", check("close", "exists", "")),
        ("e", check("mcp-error", "not-exists", "")),
        ("f", check("openapi", "matches-schema", "")),
        ("g", check("header Content Type", "exists", "")),
        (
            "h",
            both(
                check("json $.a", "exists", ""),
                check("json $.a", "not-exists", ""),
            ),
        ),
        (
            "i",
            both(
                check("json $.a", "equals", "1"),
                check("json $.a", "equals", "2"),
            ),
        ),
        ("j", check("json $.a", "equals", "{{nowhere}}")),
        (
            "k",
            "captures = [{variable = 'x', from = 'json', path = '$['}]".into(),
        ),
        (
            "fine",
            both(
                check("json $.a", "equals", "1"),
                check("json $.a", "equals", "1.0"),
            ),
        ),
        (
            "fine-too",
            both(
                check("header A", "equals", "x"),
                check("header A", "equals", "y"),
            ),
        ),
    ] {
        sandbox.request(slug, "GET", URL, &checks);
    }
    sandbox.request("l", "HEAD", URL, &check("json $.a", "exists", ""));
    insta::assert_snapshot!(sandbox.run(&["validate"]).exits(1).stderr);
}

#[test]
fn bodies_that_are_not_what_they_claim() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&(variable("name", "Ann") + &variable("id", "") + &variable("n", "3")));
    let header = |it: &str| format!("headers = [{{name = 'Content-Type', value = '{it}'}}]");
    let capture = "captures = [{variable = 'id', from = 'status'}]";
    for (slug, body, more) in [
        ("comma", "{\"a\": 1,}", String::new()),
        ("unquoted", "{\"name\": {{name}}}", String::new()),
        (
            "conflict",
            "<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> main",
            String::new(),
        ),
        ("xml", "<a><b></a>", header("text/xml")),
        ("on-purpose", "{", check("status", "equals", "400")),
        (
            "fine",
            "{\"id\": {{id}}, \"n\": {{n}}, \"s\": {{$responseStatus('xml')}}}",
            capture.into(),
        ),
        ("lines", "{}\n{}\n", header("application/x-ndjson")),
    ] {
        sandbox.json_request(slug, "POST", URL, body, &more);
    }
    sandbox
        .request(
            "form",
            "POST",
            URL,
            "body = {syntax = 'form', file = 'form.body.form.txt'}",
        )
        .write("requests/form.body.form.txt", "{\"a\": 1}")
        .write("requests/empty.gql.toml", format!("url = '{URL}'"))
        .write(
            "requests/other.gql.toml",
            format!("url = '{URL}'\noperation = 'B'"),
        )
        .write("requests/other.graphql", "query A { a }");
    insta::assert_snapshot!(sandbox.run(&["validate"]).exits(1).stderr);
}

#[test]
fn a_flow_or_a_data_file_may_supply_a_variable() {
    let sandbox = Sandbox::new();
    sandbox.request("a", "GET", &format!("{URL}{{{{isbn}}}}"), "");
    sandbox.run(&["validate"]).exits(1);
    sandbox.write("rows.csv", "isbn\n1");
    sandbox.run(&["validate", "-d", "rows.csv"]).exits(0);
    let flow = r#"
        blocks = [
            {id = "start", kind = "start"},
            {id = "books", kind = "value", settings = {value = '[{"isbn": "1"}]'}},
            {id = "each", kind = "for-each"},
            {id = "get", kind = "request", settings = {request = "a"}},
        ]
        wires = [
            {from = "start.run", to = "books.run"},
            {from = "books.value", to = "each.list"},
            {from = "each.item", to = "get.send"},
        ]"#;
    sandbox.write("flows/f.flow.toml", flow);
    let output = sandbox.run(&["validate"]).exits(0);
    assert!(output.stderr.contains("a: note: `isbn` must be a key"));
}

#[test]
fn a_variable_that_misses_the_one_in_use() {
    let sandbox = Sandbox::new();
    sandbox
        .manifest(&variable("baseUrl", URL))
        .environment("staging", &variable("base_url", "http://127.0.0.1:8/"))
        .request("a", "GET", "{{baseUrl}}", "");
    assert_eq!(
        sandbox.run(&["validate"]).exits(1).stderr,
        "environments/staging.toml: nothing uses the variable `base_url`; did you mean `baseUrl`?\n"
    );
}

#[test]
fn a_mock_that_cannot_start() {
    let sandbox = Sandbox::new();
    sandbox.write("mocks/a.toml", "spec = 'specs/gone.yaml'");
    let output = sandbox.run(&["validate"]).exits(1);
    assert!(output.stderr.starts_with("mocks/a.toml: "), "{output:?}");
}

#[test]
fn what_would_be_sent_otherwise_than_it_was_meant() {
    let sandbox = Sandbox::new();
    sandbox
        .manifest(&variable("id", "1"))
        .request("a", "GET", &format!("{URL}{{id}}/{{other}}"), "")
        .json_request("b", "POST", URL, r#"{"a": "{{id}"}"#, "")
        .json_request("fine", "POST", URL, r#"{"query": "{a{id}}", "b": {"c": {{id}}}}"#, "")
        .request("c", "PSOT", URL, "assertions = [{target = 'status', path = '$.status', check = 'equals', expected = 200}]")
        .write("mcp-servers/m.toml", "command = 'server'")
        .write("flows/d.req.toml", "");
    insta::assert_snapshot!(sandbox.run(&["validate"]).exits(1).stderr);
}
