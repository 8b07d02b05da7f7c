//! `echolot spec`.

mod comparing;
mod finding;
mod importing;
mod refresh;
mod schemas;
mod testing;

use echolot_testkit::{Reply, Server};

use crate::support::Sandbox;

const SHOP: &str = "openapi: 3.1.0
info:
  title: Shop # working title
  version: '1'
paths:
  /pets:
    get:
      summary: List pets
      responses:
        '200':
          description: ok
";

#[test]
fn lint_prints_findings_and_exits_by_their_severity() {
    let sandbox = Sandbox::new();
    sandbox
        .write("api/shop.yaml", SHOP)
        .write("api/broken.json", "{\n\"a\" 1}");
    let output = sandbox.run(&["spec", "lint", "api/shop.yaml"]).exits(0);
    assert_eq!(
        output.stdout,
        "api/shop.yaml:1:1: warning: the document has no `servers` [servers]\n"
    );
    assert_eq!(
        output.stderr,
        "0 errors, 1 warning, 2 hints (--hints shows them)\n"
    );
    assert_eq!(
        sandbox
            .run(&["spec", "lint", "api/shop.yaml", "--strict", "--hints"])
            .exits(1)
            .stdout
            .lines()
            .count(),
        3
    );
    assert_eq!(
        sandbox
            .run(&["spec", "lint", "api/broken.json"])
            .exits(1)
            .stdout,
        "api/broken.json:2:5: error: expected `:`, found `1` [syntax]\n"
    );
    sandbox.run(&["spec", "lint", "api/absent.yaml"]).exits(64);
}

#[test]
fn a_file_from_windows_is_read_and_edited_as_it_was_saved() {
    let sandbox = Sandbox::new();
    let saved = format!("\u{feff}{}", SHOP.replace('\n', "\r\n"));
    sandbox.write("specs/shop.yaml", &saved);
    assert_eq!(
        sandbox.run(&["spec", "list"]).exits(0).stdout,
        "specs/shop.yaml\n"
    );
    assert!(
        sandbox
            .run(&["spec", "read", "shop"])
            .exits(0)
            .stdout
            .contains("GET /pets  List pets\n")
    );
    sandbox
        .run(&["spec", "edit", "shop", "/info/title", "Pet shop"])
        .exits(0);
    assert_eq!(
        sandbox.read("specs/shop.yaml"),
        saved.replace("Shop", "Pet shop")
    );
    sandbox
        .run(&["spec", "edit", "shop", "/info/titel", "--remove"])
        .exits(64);
}

#[test]
fn check_and_apply_follow_a_spec_and_its_address() {
    let server = Server::start(|seen| match seen.path() {
        "/shop.yaml" => Reply::new(200, SHOP.replace("/pets", "/cats").replace("pets", "cats")),
        _ => Reply::new(200, "<html>Sign in</html>"),
    });
    let sandbox = Sandbox::new();
    sandbox
        .write("shop.yaml", SHOP)
        .request("other/one", "GET", "http://localhost/", "");
    assert_eq!(
        sandbox
            .run(&["spec", "requests", "shop.yaml"])
            .exits(0)
            .stdout,
        "shop/list-pets\n"
    );
    sandbox.run(&["spec", "check", "shop"]).exits(0);
    sandbox.run(&["spec", "check", "other"]).exits(64);
    sandbox
        .run(&["spec", "check", "shop", "--refresh"])
        .exits(64);

    let folder = sandbox.read("requests/shop/_folder.toml");
    let fetch_from = |path| {
        sandbox.write(
            "requests/shop/_folder.toml",
            format!("{folder}spec-url = \"{}\"\n", server.url(path)),
        )
    };
    fetch_from("/login");
    let said = sandbox
        .run(&["spec", "apply", "shop", "--refresh"])
        .exits(1)
        .stderr;
    assert!(said.contains("sign-in page"), "{said}");
    assert_eq!(sandbox.read("specs/shop.yaml"), SHOP);
    fetch_from("/shop.yaml");
    assert_eq!(
        sandbox
            .run(&["spec", "check", "shop", "--refresh"])
            .exits(1)
            .stdout,
        "added GET /cats\nremoved GET /pets\n"
    );
    sandbox
        .run(&["spec", "apply", "shop", "--operation", "GET /dogs"])
        .exits(64);
    assert_eq!(
        sandbox
            .run(&["spec", "apply", "shop", "--refresh"])
            .exits(0)
            .stdout,
        "added shop/list-cats\nremoved shop/list-pets\n"
    );
    sandbox.run(&["spec", "check", "shop"]).exits(0);
}

#[test]
fn operations_that_cannot_be_read_do_not_count_as_removed() {
    let sandbox = Sandbox::new();
    sandbox
        .write(
            "specs/shop.yaml",
            "openapi: 3.1.0\npaths:\n  /pets: {$ref: pets.yaml}\n",
        )
        .write("specs/pets.yaml", "get: {summary: List pets}\n");
    sandbox.run(&["spec", "requests", "shop"]).exits(0);
    sandbox.write("specs/pets.yaml", "get: {summary: List pets\n");
    let said = sandbox.run(&["spec", "apply", "shop"]).exits(1).stderr;
    assert!(said.contains("`pets.yaml` cannot be read"), "{said}");
    assert!(sandbox.exists("requests/shop/list-pets.req.toml"));
    let document = echolot_core::spec::Document::open(sandbox.root().join("specs/shop.yaml"));
    assert!(
        document
            .unwrap()
            .broken_references()
            .unwrap()
            .contains("pets.yaml")
    );
}

#[test]
fn a_schema_that_cannot_be_inferred_is_named() {
    let server = Server::start(|_| Reply::json(200, format!("[{}0]", "0,".repeat(1 << 20))));
    let sandbox = Sandbox::new();
    sandbox.request("all", "GET", &server.url("/all"), "");
    sandbox.run(&["run"]).exits(0);
    let said = sandbox.run(&["spec", "document"]).exits(0).stdout;
    assert!(said.contains("GET /all: no schema was inferred"), "{said}");
}

#[test]
fn a_spec_and_its_examples_come_from_the_history() {
    let server = Server::start(|_| Reply::json(200, r#"{"name":"Rex"}"#));
    let sandbox = Sandbox::new();
    sandbox.request("pets/first", "GET", &server.url("/pets/first"), "");
    assert!(
        sandbox
            .run(&["spec", "document", "pets"])
            .exits(1)
            .stdout
            .contains("send it first")
    );
    assert!(!sandbox.exists("specs"));
    sandbox.run(&["run"]).exits(0);
    assert!(
        sandbox
            .run(&["spec", "document", "pets"])
            .exits(0)
            .stdout
            .contains("New (1):\n  GET /pets/first 200")
    );
    sandbox
        .run(&["spec", "examples", "h1", "--name", "rex"])
        .exits(0);
    assert!(sandbox.read("specs/pets.yaml").contains("rex:\n"));
    sandbox.run(&["spec", "lint", "pets", "--strict"]).exits(0);
    sandbox.run(&["spec", "check", "pets"]).exits(0);
}
