//! Importing a spec from its address.

use echolot_testkit::Pty;
use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Server};

fn serving(paths: impl Iterator<Item = String>) -> Server {
    let parameter =
        json!({"name": "token", "in": "path", "required": true, "schema": {"type": "string"}});
    let paths: Value = paths
        .map(|path| {
            let parameters = Vec::from_iter(path.contains('{').then_some(&parameter));
            (path, json!({"get": {"parameters": parameters, "responses": {"200": {"description": ""}}}}))
        })
        .collect();
    let spec =
        json!({"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": paths});
    Server::start(move |_| Reply::json(200, &spec))
}

#[test]
fn an_address_with_a_port_needs_no_scheme_and_a_terminal_gets_counts() {
    let (api, sandbox) = (
        serving((0..30).map(|n| format!("/things{n}"))),
        Sandbox::new(),
    );
    let source = format!("{}/openapi.json", api.host());
    let mut terminal = Pty::start(&sandbox.command(&["import", &source]), 200, 24);
    assert_eq!(terminal.exit_code(), 0);
    let text = terminal.all_text();
    assert!(
        text.contains("Imported 30 requests")
            && text.contains("requests/shop/  3")
            && !text.contains("things7"),
        "{text}"
    );
    let output = sandbox
        .run(&["import", "shop.invalid/openapi.json"])
        .exits(64);
    assert!(
        output
            .stderr
            .contains("write https://shop.invalid/openapi.json"),
        "{output:?}"
    );
}

#[test]
fn a_path_parameter_that_picks_a_token_from_a_list_is_no_secret() {
    let paths = ["/tokens/{token}", "/bot/{token}"].map(String::from);
    let (api, sandbox) = (serving(paths.into_iter()), Sandbox::new());
    sandbox.run(&["import", &api.url("/openapi.json")]).exits(0);
    sandbox
        .run(&["send", "GET /tokens/{token}", "--var", "token_id=ci"])
        .exits(0);
    assert_eq!(api.last().target, "/tokens/ci");
    let output = sandbox.run(&["send", "GET /bot/{token}"]);
    assert!(output.stderr.contains("shop_token"), "{output:?}");
}
