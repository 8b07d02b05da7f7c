//! An import loses nothing without a word, and one of nothing fails.

use serde_json::json;

use crate::support::{Reply, Sandbox, Server};

#[test]
fn an_import_of_nothing_fails_and_writes_nothing() {
    let sandbox = Sandbox::new();
    for text in [
        "type: collection.insomnia.rest/5.0\nname: Empty\n",
        r#"{"info": {"name": "Empty"}, "item": [{"name": "Folder", "item": []}]}"#,
        r#"{"openapi": "3.1.0", "info": {"title": "Empty", "version": "1"}, "paths": {}}"#,
    ] {
        let said = sandbox
            .run_with_input(&["import", "-"], text)
            .exits(1)
            .stderr;
        assert!(said.contains("nothing to import"), "{said}");
    }
    assert!(!sandbox.exists("requests/empty") && !sandbox.exists("specs"));
}

#[test]
fn a_list_of_one_may_be_written_as_an_object() {
    let server = Server::echo();
    let event = json!({"listen": "test", "script": {"exec": "pm.test('fails', () => pm.response.to.have.status(500))"}});
    let request = json!({"url": server.url("/"), "header": {"key": "X-One", "value": "1"}});
    let item = json!({"name": "One", "event": event, "request": request});
    let collection = json!({"info": {"name": "C"}, "item": [{"name": "Folder", "item": item}]});
    let sandbox = Sandbox::new();
    sandbox.write("c.json", collection.to_string());
    let said = sandbox.run(&["run", "c.json"]).exits(1).stdout;
    assert!(said.contains("status code 500"), "{said}");
    assert_eq!(server.last().header("x-one"), Some("1"));
}

#[test]
fn what_is_wrong_with_a_source_is_named() {
    let server = Server::start(|_| Reply::new(200, "<!doctype html>\nswagger: sign in"));
    let sandbox = Sandbox::new();
    sandbox.write("a.json", "{\"openapi\": \"3.1.0\",\n \"paths\": {},\n}");
    for (source, words) in [
        ("a.json", "a.json:2:13: a trailing comma"),
        (&*server.url("/openapi.yaml"), "sign-in page"),
    ] {
        let said = sandbox.run(&["import", source]).exits(1).stderr;
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn what_is_not_understood_is_noted() {
    let event = json!([{"listen": "tests", "script": {"exec": "throw 1"}}]);
    let request = json!({"url": "a.test", "method": "POST", "body": {"mode": "json", "json": {}}});
    let postman = json!({"item": [{"name": "One", "event": event, "request": request}]});
    let resources = json!([{"_id": "a", "_type": "request", "method": "GET", "url": "a.test"}, {"_id": "b", "_type": "mock_route"}]);
    let insomnia = json!({"__export_format": 4, "resources": resources});
    for (source, words) in [
        (&postman, "One: a script was left out"),
        (&postman, "One: a body was left out"),
        (&insomnia, "`mock_route` was left out"),
    ] {
        let output = Sandbox::new().run_with_input(&["import", "-"], &source.to_string());
        let said = output.exits(0).stderr;
        assert!(said.contains(words), "{said}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_in_a_bruno_collection_is_noted() {
    let sandbox = Sandbox::new();
    let request = "meta {\n  name: A\n}\nget {\n  url: http://a.test\n}\n";
    sandbox
        .write("bruno/a.bru", request)
        .write("shared/b.bru", request);
    std::os::unix::fs::symlink("../shared", sandbox.root().join("bruno/more")).unwrap();
    let said = sandbox.run(&["import", "bruno"]).exits(0).stderr;
    assert!(
        said.contains("more: a symbolic link was not followed"),
        "{said}"
    );
}

#[test]
fn only_another_server_is_noted_as_one() {
    let spec = |server: &str| {
        let item = json!({"servers": [{"url": server}], "get": {"responses": {"200": {"description": "ok"}}}});
        json!({"openapi": "3.0.3", "servers": [{"url": "http://a.test"}], "paths": {"/lamps": item}})
    };
    for (server, is_noted) in [("http://a.test/", false), ("http://b.test", true)] {
        let output = Sandbox::new().run_with_input(&["import", "-"], &spec(server).to_string());
        assert_eq!(output.exits(0).stderr.contains("another server"), is_noted);
    }
}
