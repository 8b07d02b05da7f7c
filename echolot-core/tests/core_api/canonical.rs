//! What users permitted stays permitted: the digest of a definition is fixed from release to release.

use echolot_core::flow::Plan;
use echolot_testkit::Scratch;

use crate::flow_kit::workspace;

const FLOW: &str = r#"echolot = 1
name = "All"
inputs = [{ name = "id" }]
blocks = [
  { id = "start", kind = "start" },
  { id = "a", kind = "request", settings = { request = "shop/order" } },
  { id = "b", kind = "request", settings = { request = "query" } },
  { id = "c", kind = "request", settings = { request = "call" } },
]
wires = [{ from = "start.run", to = "a.send" }]
[mcp]
"#;

const ORDER: &str = r#"headers = [{ name = "A", value = "{{$responseBody('login')}}" }]
variables = [{ name = "v", value = "1" }]
assertions = [{ target = "status", check = "equals", expected = "200" }]
captures = [{ variable = "id", from = "json", path = "$.id" }]
[auth]
type = "jwt"
secret = "{{key}}"
algorithm = "HS256"
[settings]
timeout = 5
[body]
parts = [{ name = "p", value = "1" }]
syntax = "multipart"
"#;

/// A flow that reaches one of each model, with most fields at their defaults.
fn one_of_each() -> Scratch {
    let scratch = Scratch::new();
    let top = "[auth]\ntype = 'oauth2'\n[proxy]\nmode = 'none'\n[[certificates]]\nhost = 'a.test'";
    let call = "echolot = 1\nname = 'Call'\nserver = 'desk'\ntool = 'find'";
    scratch
        .manifest(top)
        .request("shop/order", "POST", "{{base}}/orders", ORDER)
        .request("login", "GET", "{{base}}/login", "")
        .request("unused", "GET", "{{base}}/unused", "")
        .write("requests/shop/_folder.toml", "echolot = 1\nname = 'Shop'")
        .write("requests/shop/order.pre.js", "1")
        .write(
            "requests/query.gql.toml",
            "echolot = 1\nname = 'Query'\nurl = '{{base}}'",
        )
        .write("requests/query.graphql", "{ a }")
        .write("requests/call.mcp.toml", call)
        .write(
            "mcp-servers/desk.toml",
            "echolot = 1\nname = 'Desk'\nurl = '{{base}}'\n[oauth]",
        )
        .write("flows/all.flow.toml", FLOW);
    scratch
}

fn version(scratch: &Scratch) -> String {
    let plan = Plan::load(&workspace(scratch), "all").unwrap();
    plan.runnable().unwrap();
    plan.version().to_string()
}

#[test]
fn the_version_of_a_flow_is_the_same_in_every_release() {
    assert_eq!(
        version(&one_of_each()),
        "16d91cda4f5a1a9d7b462ac565a214c40bfd2eaa3c9533e6569e50d39bb11c09",
        "this would end every stored permit; give a new field `skip_serializing_if` for its default"
    );
}

#[test]
fn a_version_follows_what_is_sent_and_not_how_it_is_written() {
    let first = version(&one_of_each());
    let order = "requests/shop/order.req.toml";
    for (file, old, new, changes) in [
        (
            order,
            "timeout = 5",
            "timeout = 5.0\nverify-tls = true # said aloud",
            false,
        ),
        (
            order,
            "secret = \"{{key}}\"\nalgorithm = \"HS256\"",
            "algorithm = 'HS256'\nsecret = '{{key}}'",
            false,
        ),
        ("requests/unused.req.toml", "/unused", "/other", false),
        (
            order,
            "timeout = 5",
            "timeout = 5\nverify-tls = false",
            true,
        ),
        (
            order,
            "name = \"A\",",
            "name = \"A\", enabled = false,",
            true,
        ),
        (order, "HS256", "HS512", true),
        ("requests/shop/order.pre.js", "1", "2", true),
        ("requests/query.graphql", "a", "b", true),
        ("requests/login.req.toml", "/login", "/other", true),
        ("mcp-servers/desk.toml", "{{base}}", "{{other}}", true),
    ] {
        let scratch = one_of_each();
        assert!(scratch.read(file).contains(old), "{old}");
        scratch.write(file, scratch.read(file).replace(old, new));
        assert_eq!(version(&scratch) != first, changes, "{new}");
    }
}
