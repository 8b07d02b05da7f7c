//! `read_graphql`, and an `openapi` check that names no operation.

use echolot_testkit::{Reply, Scratch, Server, variable};
use serde_json::{Value, json};

use crate::kit::{allowing, done, failed};

/// A schema with a query for books, and `more` other types.
fn introspection(more: usize) -> Value {
    let named = |name: &str| json!({"kind": "OBJECT", "name": name});
    let wrap = |kind, inner| json!({"kind": kind, "name": null, "ofType": inner});
    let field = |name: &str, of: Value| json!({"name": name, "args": [], "type": of});
    let mut types = vec![
        json!({"kind": "OBJECT", "name": "Query", "fields": [{
            "name": "books", "description": "All books", "type": wrap("LIST", wrap("NON_NULL", named("Book"))),
            "args": [{"name": "genre", "type": named("Genre"), "defaultValue": "ANY"}]}]}),
        json!({"kind": "OBJECT", "name": "Book", "fields": [field("title", named("String"))], "enumValues": null}),
        json!({"kind": "ENUM", "name": "Genre", "enumValues": [{"name": "ANY"}, {"name": "OLD", "isDeprecated": true}]}),
        json!({"kind": "SCALAR", "name": "String"}),
    ];
    types.extend((0..more).map(|at| json!({"kind": "OBJECT", "name": format!("Other{at}"), "fields": [field("subtitle", named("String"))]})));
    json!({"data": {"__schema": {"queryType": {"name": "Query"}, "mutationType": null, "types": types}}})
}

#[tokio::test]
async fn a_graphql_schema_is_read_once_and_then_by_type() {
    let server = Server::start(|seen| match seen.path() {
        "/small" => Reply::json(200, introspection(0)),
        "/large" => Reply::json(200, introspection(2000)),
        _ => Reply::json(
            200,
            json!({"errors": [{"message": "introspection is off"}]}),
        ),
    });
    let scratch = Scratch::new();
    scratch.manifest(&variable("base", &server.url("")));
    let (session, asked) = allowing(&scratch);
    let read = async |arguments| done(&session, "read_graphql", arguments).await;
    let small = read(json!({"url": "{{base}}/small"})).await;
    let large = read(json!({"url": "{{base}}/large"})).await;
    assert!(
        large.len() < 7000 && large.contains("books(genre: Genre = ANY): [Book!] # All books"),
        "{large}"
    );
    let field = read(json!({"type": "books"})).await;
    assert!(
        read(json!({"type": "titl"}))
            .await
            .starts_with("Names with `titl`: Book.title, Other0.subtitle")
    );
    insta::assert_snapshot!(format!("{small}\n\n{field}"));
    assert_eq!(
        (
            server.seen().len(),
            asked.load(std::sync::atomic::Ordering::Relaxed)
        ),
        (2, 0)
    );
    let error = failed(&session, "read_graphql", json!({"url": "{{base}}/off"})).await;
    assert!(
        error.starts_with("the server gave no schema: introspection is off"),
        "{error}"
    );
}

#[cfg(feature = "specs")]
#[tokio::test]
async fn an_openapi_check_finds_its_spec_and_operation() {
    let server = Server::start(|_| Reply::json(200, json!({"id": "seven"})));
    let spec = |paths: &[(&str, &str)]| {
        let operation = |kind| {
            json!({"get": {"responses": {"200": {"description": "", "content": {
            "application/json": {"schema": {"properties": {"id": {"type": kind}}}}}}}}})
        };
        let paths = serde_json::Map::from_iter(
            paths
                .iter()
                .map(|(path, kind)| (path.to_string(), operation(kind))),
        );
        json!({"openapi": "3.1.0", "info": {"title": "T", "version": "1"}, "servers": [{"url": "/v1"}], "paths": paths}).to_string()
    };
    let scratch = Scratch::new();
    scratch
        .manifest(&variable("base", &server.url("")))
        .write(
            "specs/books.json",
            spec(&[
                ("/books/{id}", "integer"),
                ("/books/new", "string"),
                ("/tags", "string"),
            ]),
        )
        .write(
            "specs/users.json",
            spec(&[("/users/{id}", "string"), ("/tags", "string")]),
        );
    let (session, _) = allowing(&scratch);
    for (path, verdict) in [
        ("/v1/books/7", "$.id"),
        ("/v1/books/new", "Checks, 1 of 1 passed"),
        ("/proxy/v1/users/7?full=1", "Checks, 1 of 1 passed"),
        (
            "/v1/books/7/pages",
            "GET /v1/books/7/pages is no operation of specs/books.json, specs/users.json",
        ),
        ("/v1/tags", "of both specs/books.json and specs/users.json"),
    ] {
        let checks = json!([{"target": "openapi", "check": "matches-schema"}]);
        let said = done(
            &session,
            "send_request",
            json!({"url": server.url(path), "checks": checks}),
        )
        .await;
        assert!(
            said.contains(verdict) && said.contains("1 of 1") == verdict.contains("1 of 1"),
            "{path}: {said}"
        );
    }
}
