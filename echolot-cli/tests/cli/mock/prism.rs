//! With `--strict`, the specs in `prism/` answer as they did in Prism.
//!
//! Each line of `NAME.requests` is sent to a mock of `NAME.yaml`. `NAME.expected` has Prism's
//! status, content type and body for each; `PRISM=prism cargo test --test cli mock::prism` writes it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::served::{Served, ask};
use crate::support::{Running, Sandbox, host_in};

fn transcript(host: &str, requests: &str) -> String {
    let line = |request: &str| {
        let answer = ask(host, request);
        let kind = answer.header("content-type").unwrap_or_default();
        let kind = kind.split(';').next().unwrap();
        let json = serde_json::from_str::<Value>(&answer.body).ok();
        // Each program words its own errors.
        let is_own = json.as_ref().is_some_and(|it| {
            it["title"].is_string() && it["status"] == answer.status
                || it["error"]["code"] == "invalid_json"
        });
        let shown = match json.filter(|_| kind.contains("json")) {
            _ if is_own => "(its own error)".to_owned(),
            _ if answer.body.is_empty() => "(no body)".to_owned(),
            Some(json) => format!("{kind} {json}"),
            None => format!("{kind} {}", answer.body),
        };
        format!("{request}\n    {} {shown}\n", answer.status)
    };
    requests
        .lines()
        .filter(|it| !it.is_empty())
        .map(line)
        .collect()
}

fn in_prism(program: &str, spec: &Path, requests: &str) -> String {
    let mut command = Command::new(program);
    command
        .args(["mock", "--port", "0", "--multiprocess=false"])
        .arg(spec);
    let mut prism = Running(command.stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(prism.0.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let banner = lines.find(|line| line.contains("is listening")).unwrap();
    std::thread::spawn(move || lines.count());
    transcript(&host_in(&banner).unwrap(), requests)
}

#[test]
fn a_strict_mock_answers_as_prism_does() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/mock/prism");
    let mut differences = Vec::new();
    for name in ["security", "errors", "bodies", "swagger"] {
        let file = |extension: &str| cases.join(name).with_extension(extension);
        let requests = fs::read_to_string(file("requests")).unwrap();
        if let Ok(program) = std::env::var("PRISM") {
            fs::write(
                file("expected"),
                in_prism(&program, &file("yaml"), &requests),
            )
            .unwrap();
        }
        let sandbox = Sandbox::new();
        let mock = Served::start(&sandbox, &[file("yaml").to_str().unwrap(), "--strict"]);
        let ours = transcript(&mock.host, &requests);
        let theirs = fs::read_to_string(file("expected")).unwrap();
        let (ours, theirs): (Vec<_>, Vec<_>) = (ours.lines().collect(), theirs.lines().collect());
        assert_eq!(ours.len(), theirs.len(), "{name}");
        for (ours, theirs) in ours.chunks(2).zip(theirs.chunks(2)).filter(|(a, b)| a != b) {
            differences.push(format!(
                "{name}: {}\n  echolot:{}\n  Prism:  {}",
                ours[0], ours[1], theirs[1]
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// Prism answers the first with a 500, and lets the others pass although they break the spec.
#[test]
fn it_differs_from_prism_where_that_is_wrong() {
    for (name, request, status) in [
        (
            "errors",
            "GET /both?count=1 | Prefer: code=422, example=three",
            404,
        ),
        (
            "swagger",
            "POST /upload > multipart photo=@a.png&span=wide",
            422,
        ),
        ("swagger", "POST /upload > multipart span=2", 422),
    ] {
        let spec = format!(
            "{}/tests/cli/mock/prism/{name}.yaml",
            env!("CARGO_MANIFEST_DIR")
        );
        let sandbox = Sandbox::new();
        let mock = Served::start(&sandbox, &[&spec, "--strict"]);
        assert_eq!(mock.ask(request).status, status, "{request}");
    }
}

/// Prism reads no XML, and does not tell operations on one path apart by their query.
#[test]
fn it_checks_what_prism_cannot() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "specs/kites.yaml",
        "
openapi: 3.0.3
info: { title: Kites, version: '1' }
paths:
  /kites:
    post:
      requestBody:
        content:
          application/xml:
            schema:
              type: object
              required: [id, span]
              properties:
                id: { type: integer, xml: { attribute: true } }
                span: { type: number, xml: { name: width } }
                tails: { type: array, maxItems: 2, xml: { wrapped: true }, items: { type: integer } }
                knots: { type: array, items: { type: boolean, xml: { name: knot } } }
      responses: { '201': { description: Made } }
  /kites?fly:
    post:
      responses: { '202': { description: Flying } }
",
    );
    let mock = Served::start(&sandbox, &["kites", "--strict"]);
    let post = |xml: &str| {
        mock.ask(&format!(
            "POST /kites | Content-Type: application/xml > {xml}"
        ))
    };
    let good = "<kite id='1'><width>1.5</width><tails><t>1</t></tails><knot>true</knot></kite>";
    assert_eq!(post(good).status, 201);
    for (from, to, place) in [
        ("'1'", "'one'", "body $.id"),
        ("1.5", "wide", "body $.span"),
        ("<t>1</t>", "<t>1</t><t>2</t><t>3</t>", "body $.tails"),
        ("true", "tight", "body $.knots[0]"),
        ("</kite>", "", "body: is not XML"),
    ] {
        let answer = post(&good.replace(from, to));
        assert!(
            answer.status == 422 && answer.body.contains(place),
            "{answer:?}"
        );
        assert_eq!(
            answer.header("content-type"),
            Some("application/problem+json")
        );
    }
    assert_eq!(mock.ask("POST /kites?fly").status, 202);
}

#[test]
fn without_the_flag_credentials_and_accept_are_not_checked() {
    let spec = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/cli/mock/prism/security.yaml"
    );
    let sandbox = Sandbox::new();
    let (lenient, strict) = (
        Served::start(&sandbox, &[spec]),
        Served::start(&sandbox, &[spec, "--strict"]),
    );
    assert_eq!(lenient.ask("GET /bearer | Accept: image/png").status, 200);
    assert_eq!(
        strict.ask("GET /bearer").header("www-authenticate"),
        Some("Bearer")
    );
}
