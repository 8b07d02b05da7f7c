//! An imported spec runs as it comes.

use std::path::Path;

use echolot_testkit::{Reply, Server};

use crate::support::Sandbox;

const LIBRARY: &str = include_str!("imported-0.1.0/specs/library.yaml");

fn api() -> Server {
    Server::start(|seen| match (seen.path(), &*seen.method) {
        ("/token", _) => Reply::json(
            200,
            r#"{"access_token": "t0ken-of-the-test", "token_type": "Bearer"}"#,
        ),
        (_, "GET") => Reply::json(200, r#"{"title": "Emma"}"#),
        (_, "POST") => Reply::new(201, ""),
        _ => Reply::new(204, ""),
    })
}

fn imported(spec: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("library.yaml", spec);
    sandbox.run(&["import", "library.yaml"]).exits(0);
    sandbox
}

fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = sandbox.read(file);
    assert!(text.contains(old), "{old} is not in {text}");
    sandbox.write(file, text.replace(old, new));
}

#[test]
fn auth_is_on_the_folder_and_requests_hold_only_their_own() {
    let sandbox = Sandbox::new();
    sandbox.write("library.yaml", LIBRARY);
    let said = sandbox.run(&["import", "library.yaml"]).exits(0).stderr;
    let files = [
        "_folder.toml",
        "get-book.req.toml",
        "replace-book.req.toml",
        "replace-book.body.json",
        "post-covers.req.toml",
    ];
    let files = files.map(|file| {
        format!(
            "--- {file}\n{}",
            sandbox.read(format!("requests/library/{file}"))
        )
    });
    insta::assert_snapshot!(format!("{said}{}", files.join("\n")));
}

#[test]
fn the_folders_oauth_flow_follows_the_base_url() {
    let server = api();
    let mut sandbox =
        imported(&LIBRARY.replace("http://127.0.0.1:4010", "http://127.0.0.1:4010/v1"));
    sandbox.env(
        "ECHOLOT_SECRET_LIBRARY_LOGIN_CLIENT_SECRET",
        "secret-of-the-client",
    );
    sandbox.env("ECHOLOT_SECRET_LIBRARY_SESSION", "session-of-the-test");
    let base = format!("baseUrl={}", server.url("/v1"));
    sandbox.run(&["env", "new", "dev"]).exits(0);
    sandbox
        .run(&["env", "set", "dev", &base, "library_login_client_id=cli"])
        .exits(0);
    sandbox
        .run(&[
            "run",
            "--folder",
            "library/get-book",
            "--folder",
            "library/post-covers",
            "-e",
            "dev",
        ])
        .exits(0);
    let seen = server.seen();
    assert_eq!(seen[0].text(), "grant_type=client_credentials&scope=read");
    assert_eq!(
        seen[1].header("authorization"),
        Some("Bearer t0ken-of-the-test")
    );
    assert_eq!(
        (seen[2].path(), seen[2].header("authorization")),
        ("/v1/covers", None)
    );
}

#[test]
fn anything_beats_the_sample_of_a_path_parameter() {
    let server = api();
    let sandbox = imported(&format!(
        "openapi: 3.1.0
info: {{title: Library}}
servers: [{{url: '{}'}}]
paths:
  /books/{{isbn}}: {{get: {{operationId: book, parameters: [{{name: isbn, in: path, example: sample}}]}}}}",
        server.url("")
    ));
    let last_path = |arguments: &[&str]| {
        sandbox.run(arguments).exits(0);
        server.last().path().to_owned()
    };
    assert_eq!(last_path(&["send", "library/book"]), "/books/sample");
    sandbox.run(&["env", "new", "dev"]).exits(0);
    sandbox.run(&["env", "set", "dev", "isbn=dev"]).exits(0);
    assert_eq!(
        last_path(&["send", "library/book", "-e", "dev"]),
        "/books/dev"
    );

    let capture = "[[captures]]\nvariable = \"isbn\"\nfrom = \"json\"\npath = \"$.title\"\nscope = \"workspace\"\n";
    sandbox.request("first", "GET", "{{baseUrl}}/newest", capture);
    edit(
        &sandbox,
        "requests/_folder.toml",
        "[\"library\"]",
        "[\"first\", \"library\"]",
    );
    assert_eq!(last_path(&["run"]), "/books/Emma");
    // This stores the capture in workspace.toml.
    last_path(&["send", "first"]);
    assert_eq!(last_path(&["send", "library/book"]), "/books/Emma");
}

#[test]
fn the_folders_auth_follows_the_spec_unless_it_was_edited() {
    let sandbox = imported(LIBRARY);
    let (folder, spec) = ("requests/library/_folder.toml", "specs/library.yaml");
    edit(&sandbox, spec, "/token", "/oauth/token");
    assert_eq!(
        sandbox.run(&["spec", "check", "library"]).exits(1).stdout,
        "changed auth\n"
    );
    assert_eq!(
        sandbox.run(&["spec", "apply", "library"]).exits(0).stdout,
        "updated library\n"
    );
    edit(
        &sandbox,
        folder,
        "{{baseUrl}}/oauth/token",
        "{{login}}/mine",
    );
    edit(&sandbox, spec, "/oauth/token", "/third");
    let applied = sandbox.run(&["spec", "apply", "library"]).exits(0);
    assert_eq!(applied.stdout, "updated library (kept your auth)\n");
    assert!(sandbox.read(folder).contains("{{login}}/mine"));
    sandbox.run(&["spec", "check", "library"]).exits(0);
}

/// `imported-0.1.0/` is what version 0.1.0 made of its spec. Never rewrite it.
#[test]
fn a_folder_of_the_first_release_keeps_following_its_spec() {
    fn copy(sandbox: &Sandbox, root: &Path, directory: &Path) {
        for entry in std::fs::read_dir(root.join(directory)).unwrap() {
            let path = directory.join(entry.unwrap().file_name());
            match std::fs::read(root.join(&path)) {
                Ok(bytes) => drop(sandbox.write(path.to_str().unwrap(), bytes)),
                Err(_) => copy(sandbox, root, &path),
            }
        }
    }
    let sandbox = Sandbox::new();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/spec/imported-0.1.0");
    copy(&sandbox, &stored, Path::new(""));
    let lock = || sandbox.read("requests/library/_spec-lock.json");
    let before = lock();
    sandbox.run(&["spec", "check", "library"]).exits(0);
    assert_eq!(
        sandbox.run(&["spec", "apply", "library"]).exits(0).stdout,
        ""
    );
    assert_eq!(lock(), before);

    edit(
        &sandbox,
        "specs/library.yaml",
        "{'204': {description: replaced}}",
        "{'200': {description: replaced}}",
    );
    edit(
        &sandbox,
        "specs/library.yaml",
        "  /covers:",
        "  /shelves: {get: {responses: {}}}\n  /covers:",
    );
    let applied = sandbox.run(&["spec", "apply", "library"]).exits(0);
    assert_eq!(
        applied.stdout,
        "updated library/replacebook\nadded library/get-shelves\n"
    );
    assert!(
        sandbox
            .read("requests/library/replacebook.req.toml")
            .contains("expected = \"200\"")
    );
    assert!(
        sandbox
            .read("requests/library/get-shelves.req.toml")
            .contains("{{library_login}}")
    );
    sandbox.run(&["spec", "check", "library"]).exits(0);
}

#[test]
fn openapi_3_2_is_linted_and_imported() {
    let sandbox = imported(
        "openapi: 3.2.0
$self: https://example.com/library
info: {title: Library, version: '1'}
servers: [{url: 'http://127.0.0.1:4010', name: local}]
tags: [{name: Books, kind: nav, summary: All books}]
security: [{device: []}]
paths:
  /books:
    query:
      operationId: searchBooks
      requestBody: {content: {application/json: {$ref: '#/components/mediaTypes/Search'}}}
      responses:
        '200': {summary: Found, content: {application/jsonl: {itemSchema: {type: object}}}}
    additionalOperations:
      COPY:
        parameters:
          - name: all
            in: querystring
            required: true
            content: {application/x-www-form-urlencoded: {schema: {type: object}, example: {to: attic}}}
        responses: {'201': {}}
components:
  mediaTypes:
    Search: {schema: {type: object}, examples: {first: {dataValue: {author: Austen}}}}
  securitySchemes:
    device:
      type: oauth2
      flows: {deviceAuthorization: {deviceAuthorizationUrl: device, tokenUrl: token, scopes: {}}}
",
    );
    sandbox
        .run(&["spec", "lint", "library", "--strict"])
        .exits(0);
    for (file, words) in [
        ("search-books.req.toml", "method = \"QUERY\""),
        ("search-books.body.json", "Austen"),
        ("copy-books.req.toml", "{{baseUrl}}/books?to=attic"),
        (
            "_folder.toml",
            "device-authorization-url = \"{{baseUrl}}/device\"",
        ),
    ] {
        let text = sandbox.read(format!("requests/library/{file}"));
        assert!(text.contains(words), "{text}");
    }
}
