//! `.http` files, imported and run as they are.

use echolot_testkit::{Reply, Seen, Server};

use super::{copy, import};
use crate::support::Sandbox;

fn line(seen: &Seen) -> String {
    let headers =
        ["authorization", "x-kind", "x-room", "x-off"].map(|it| seen.header(it).unwrap_or("-"));
    let boundary = seen
        .header("content-type")
        .and_then(|it| it.split_once("boundary="));
    let body = boundary.map_or(seen.text().to_string(), |(_, it)| {
        seen.text().replace(it, "B")
    });
    format!("{} {} {headers:?} {body:?}\n", seen.method, seen.target)
}

#[test]
fn a_file_sends_the_same_as_it_is_and_after_an_import() {
    let server =
        Server::start(|_| Reply::json(200, serde_json::json!({"token": "t0ken", "ids": [4, 5]})));
    let mut sandbox = Sandbox::new();
    copy(&sandbox, "http", &|text| {
        text.replace("HOST", server.host()).into()
    });
    sandbox.write("http/.env", "SHOP_CITY=Ulm");
    let output = sandbox
        .run(&["run", "http/shop.http", "--env", "dev"])
        .exits(0);
    assert!(
        output.stderr.contains("not imported from this format"),
        "{output:?}"
    );
    let as_it_is: String = server.seen().iter().map(line).collect();
    insta::assert_snapshot!(as_it_is);

    // A second import has requests of the same names, and must use its own.
    sandbox.run(&["import", "http/shop.http"]).exits(0);
    sandbox.run(&["import", "http/shop.http"]).exits(0);
    assert!(
        sandbox
            .read("requests/shop-2/order.req.toml")
            .contains("$response('shop-2/login'")
    );
    sandbox
        .env("ECHOLOT_SECRET_PIN", "pin-4711")
        .env("ECHOLOT_SECRET_PROCESS_ENV_SHOP_CITY", "Ulm");
    let before = server.seen().len();
    sandbox
        .run(&["run", ".", "--folder", "shop", "--env", "dev"])
        .exits(0);
    assert_eq!(
        server.seen()[before..].iter().map(line).collect::<String>(),
        as_it_is
    );
}

#[test]
fn a_file_is_imported_however_it_was_saved() {
    insta::assert_snapshot!(import(&["http/shop.http"], &[]));
}

#[test]
fn a_failed_test_fails_the_run() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    let test = "> {% client.test('is gone', () => client.assert(response.status === 410, 'still there')) %}";
    sandbox.write("one.rest", format!("{}\n\n{test}", server.url("/a")));
    let output = sandbox.run(&["run", "one.rest"]).exits(1);
    assert!(output.stdout.contains("still there"), "{output:?}");
}

#[test]
fn what_cannot_be_read_is_named() {
    let sandbox = Sandbox::new();
    for (text, problem) in [
        (
            "GET http://a.test\n\nPOST http://a.test",
            "line 1: another request follows",
        ),
        (
            "POST http://a.test\nA: b\n{\"c\": 1}",
            "line 3: expected a header",
        ),
        ("GET /a", "no host"),
        ("GET http://a.test\n\n> {%\nclient.log(1)", "never closed"),
        (
            "GET http://a.test\n###\nSome words",
            "line 3: expected a request",
        ),
    ] {
        let output = sandbox.run_with_input(&["import", "-"], text).exits(1);
        assert!(output.stderr.contains(problem), "{text}: {output:?}");
    }
}

#[test]
fn a_heading_names_a_request_whose_cookie_another_uses() {
    let server =
        Server::start(|_| Reply::json(200, "{}").header("set-cookie", "room=attic; Path=/in"));
    let sandbox = Sandbox::new();
    let text = "### login\nPOST BASE/in\n\n###\nGET BASE/me\nX-Room: {{login.response.cookies.room.value}}\nX-Kind: {{logon.response.body.kind}}";
    sandbox.write("api.http", text.replace("BASE", &server.url("")));
    let output = sandbox
        .run(&["run", "api.http", "--var", "logon.response.body.kind=a"])
        .exits(0);
    assert_eq!(server.last().header("x-room"), Some("attic"));
    assert!(
        output.stderr.contains("no request is named `logon`"),
        "{output:?}"
    );
}

#[test]
fn a_variable_below_a_request_is_no_body() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    let text = "GET BASE/a\n\n# For the next one\n@room = attic\n\n###\nGET BASE/{{room}}";
    sandbox.write("api.http", text.replace("BASE", &server.url("")));
    sandbox.run(&["run", "api.http"]).exits(0);
    assert_eq!(
        (&*server.seen()[0].text(), &*server.last().target),
        ("", "/attic")
    );
}
