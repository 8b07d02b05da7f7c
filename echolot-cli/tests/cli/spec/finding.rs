//! `import URL` finds the document behind a base URL or a viewer's page.

use echolot_testkit::{Reply, Server};

use crate::support::Sandbox;

const SPEC: &str = r#"{"openapi": "3.1.0", "info": {"title": "Shop", "version": "1"},
  "servers": [{"url": "https://shop.test/v1"}], "paths": {"/pets": {"get": {"responses": {"200": {"description": "ok"}}}}}}"#;

/// A server with these texts at these paths.
fn site(pages: &[(&'static str, &str)]) -> Server {
    let pages: Vec<_> = pages
        .iter()
        .map(|(path, text)| (*path, text.replace("SPEC", SPEC)))
        .collect();
    Server::start(
        move |seen| match pages.iter().find(|(path, _)| *path == seen.path()) {
            Some((_, text)) => Reply::new(200, text.clone()),
            None => Reply::new(404, "no"),
        },
    )
}

#[test]
fn the_document_is_found_and_can_be_fetched_again() {
    let swagger_ui = r#"<html><div id="swagger-ui"></div><script src="./swagger-ui-bundle.js"></script><script src="./swagger-initializer.js"></script>"#;
    #[expect(clippy::type_complexity, reason = "a table of cases")]
    #[rustfmt::skip]
    let sites: [(&str, &str, &[(&str, &str)]); 8] = [
        ("", "/openapi.json", &[("/openapi.json", "SPEC")]),
        ("/v1", "/v3/api-docs", &[("/v1", r#"{"openapi": "see the docs"}"#), ("/v3/api-docs", "SPEC")]),
        ("/", "/x.json", &[("/", "<html>Welcome"), ("/docs", "<html><script>SwaggerUIBundle({ url: '/x.json' })"), ("/x.json", "SPEC")]),
        ("/ui/index.html", "/ui/api.yaml", &[("/ui/index.html", swagger_ui), ("/ui/swagger-initializer.js", "SwaggerUIBundle({\n url: \"api.yaml\" })"), ("/ui/api.yaml", "SPEC")]),
        ("/ui/", "/group", &[("/ui/", swagger_ui), ("/ui/swagger-initializer.js", r#"SwaggerUIBundle({"configUrl" : "/api-docs/config"})"#),
            ("/api-docs/config", r#"{"configUrl":"/api-docs/config","urls":[{"url":"/group"}]}"#), ("/group", "SPEC")]),
        ("/ui/", "/ui/", &[("/ui/", r#"<html><script src="./swagger-ui-init.js">"#), ("/ui/swagger-ui-init.js", r#"var options = { "swaggerDoc": SPEC, "more": 1 };"#)]),
        ("/reference", "/s", &[("/reference", "<html><redoc spec-url='/s'></redoc>"), ("/s", "SPEC")]),
        ("/reference", "/reference", &[("/reference", r#"<html><script>const __redoc_state = {"menu":{},"spec":{"data":SPEC}};"#)]),
    ];
    for (given, document, pages) in sites {
        let (server, sandbox) = (site(pages), Sandbox::new());
        sandbox.run(&["import", &server.url(given)]).exits(0);
        let folder = sandbox.read("requests/shop/_folder.toml");
        assert!(
            folder.contains(&format!("spec-url = \"{}\"", server.url(document))),
            "{pages:?}: {folder}"
        );
        let manifest = sandbox.read("workspace.toml");
        assert!(
            manifest.contains(&format!("\"{}\"", server.url("/v1"))),
            "{pages:?}: {manifest}"
        );
        sandbox
            .run(&["spec", "check", "shop", "--refresh"])
            .exits(0);
    }
}

#[test]
fn headers_go_only_to_the_origin_that_was_given_and_into_no_file() {
    let other = site(&[("/openapi.json", "SPEC")]);
    let page = format!("<redoc spec-url='{}'>", other.url("/openapi.json"));
    let server = Server::start(move |seen| match seen.header("x-key") {
        Some("key-of-the-test") => Reply::new(200, page.clone()),
        _ => Reply::new(401, "who?"),
    });
    let sandbox = Sandbox::new();
    let said = sandbox.run(&["import", &server.url("/")]).exits(1).stderr;
    assert!(said.contains("it asks for credentials (401)"), "{said}");
    sandbox
        .run(&["import", &server.url("/"), "-H", "X-Key: key-of-the-test"])
        .exits(0);
    assert_eq!(other.last().header("x-key"), None);
    for file in [
        "workspace.toml",
        "requests/shop/_folder.toml",
        "requests/shop/_spec-lock.json",
    ] {
        assert!(!sandbox.read(file).contains("key-of-the-test"));
    }
}

#[test]
fn the_address_of_a_file_is_the_only_one_tried() {
    let (server, sandbox) = (site(&[("/openapi.json", "SPEC")]), Sandbox::new());
    let said = sandbox
        .run(&["import", &server.url("/other.json")])
        .exits(1)
        .stderr;
    assert!(said.contains("status 404"), "{said}");
    assert_eq!(server.seen().len(), 1);
}
