//! `echolot mock` and `echolot fake`.

mod editing;
mod postman;
mod prism;
mod remember;
mod served;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Running, Sandbox, Server};

const SPEC: &str = "
openapi: 3.0.3
info: { title: Library, version: '1' }
servers: [{ url: /v1 }]
paths:
  /books:
    get:
      responses: { '200': { description: All, content: { application/json: { example: [7] } } } }
";

#[test]
fn a_spec_or_a_saved_mock_is_served_and_logged() {
    let sandbox = Sandbox::new();
    sandbox.write("specs/library.yaml", SPEC);
    sandbox.write(
        "mocks/shelf.toml",
        "name = 'My shelf'\nspec = 'specs/library.yaml'\nfailure-rate = 100",
    );
    for name in ["specs/library.yaml", "library", "my shelf"] {
        let mut command = sandbox.command(&["mock", name, "--port", "0", "--failure-rate", "0"]);
        let mut mock = Running(
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let banner = BufReader::new(mock.0.stderr.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let url = banner
            .split(' ')
            .find(|word| word.starts_with("http://127.0.0.1:"))
            .expect(&banner);

        let sent = sandbox.run(&["send", &format!("{url}/books")]).exits(0);
        assert_eq!(sent.stdout.replace(char::is_whitespace, ""), "[7]");
        let logged = BufReader::new(mock.0.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        assert!(
            logged.starts_with("200 GET /v1/books  → GET /books (example)  "),
            "{logged}"
        );
    }
    assert_eq!(
        sandbox.run(&["mock"]).exits(0).stdout,
        "shelf (My shelf): port 4010, specs/library.yaml\n"
    );
}

#[test]
fn failures_have_their_exit_codes() {
    let (sandbox, server) = (Sandbox::new(), Server::echo());
    sandbox
        .write("specs/library.yaml", SPEC)
        .write("specs/broken.yaml", "a: [");
    let taken = server.host().rsplit(':').next().unwrap();
    assert!(
        sandbox
            .run(&["mock", "library", "--port", taken])
            .exits(1)
            .stderr
            .contains("cannot listen")
    );
    sandbox.run(&["mock", "specs/broken.yaml"]).exits(1);
    sandbox.run(&["mock", "unknown"]).exits(64);
    sandbox
        .run(&["mock", "library", "--failure-rate", "101"])
        .exits(64);
}

#[test]
fn fake_fills_a_template() {
    let sandbox = Sandbox::new();
    let fill = || {
        sandbox
            .run_with_input(
                &["fake", "-c", "3", "--seed", "1"],
                "\"{{$randomLoremLines}}\"\n",
            )
            .exits(0)
            .stdout
    };
    let lines: Vec<String> = fill()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(lines.len() == 3 && lines[0] != lines[1] && fill() == fill());
    assert!(
        sandbox
            .run(&["fake", "list"])
            .exits(0)
            .stdout
            .contains("$randomEmail\n")
    );
    sandbox.run(&["fake", "{{$randomInt(2, 1)}}"]).exits(1);
}

#[test]
fn it_makes_requests_and_an_environment_for_a_mock() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mocks/pets.toml",
        "echolot = 1\nname = 'Pets'\n[[routes]]\nmethod = 'ANY'\npath = '/pets/{id}'",
    );
    sandbox
        .run(&["mock", "pets", "--make-requests", "--make-env"])
        .exits(0);
    let curl = sandbox.run(&["curl", "pets/any-pets-id"]).exits(0).stdout;
    assert!(
        curl.starts_with("curl 'http://127.0.0.1:4010/pets/1'"),
        "{curl}"
    );
    sandbox
        .run(&["mock", "pets", "--make-env", "--port", "4020"])
        .exits(0);
    let listed = sandbox.run(&["env", "list", "Mock: Pets"]).exits(0).stdout;
    assert_eq!(listed, "baseUrl = http://127.0.0.1:4020\n");
    assert!(
        sandbox
            .run(&["env", "list", "zzz"])
            .exits(64)
            .stderr
            .contains("`mock-pets`")
    );
}

#[test]
fn a_schema_that_refers_to_itself_is_mocked_with_a_finite_example() {
    let spec = "
openapi: 3.0.3
info: { title: Trees, version: '1' }
paths:
  /tree:
    get:
      responses: { '200': { description: One, content: { application/json: { schema: { $ref: '#/components/schemas/Tree' } } } } }
components:
  schemas:
    Tree:
      type: object
      required: [name, children]
      properties:
        name: { type: string, example: oak }
        children: { type: array, items: { $ref: '#/components/schemas/Tree' } }
";
    let sandbox = Sandbox::new();
    sandbox.run_with_input(&["import", "-"], spec).exits(0);
    let mut command = sandbox.command(&["mock", "trees", "--port", "0"]);
    command.stdout(Stdio::null()).stderr(Stdio::piped());
    let mut mock = Running(command.spawn().unwrap());
    let mut lines = BufReader::new(mock.0.stderr.take().unwrap()).lines();
    let banner = lines.next().unwrap().unwrap();
    let url = banner.split(' ').find(|word| word.starts_with("http://"));
    let url = format!("{}/tree", url.expect(&banner));

    let body = sandbox.run(&["send", &url]).exits(0).stdout;
    let tree: serde_json::Value = serde_json::from_str(&body).unwrap();
    assert!(tree["name"] == "oak" && body.len() < 2000, "{body}");
}
