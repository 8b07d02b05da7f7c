//! Requests a second of a mocked spec under `wrk -t1 -c16`, beside Prism with its log off.

use echolot_testkit::Scratch;

use crate::harness::{Outcome, Row, Service, echolot, peer};

const SPEC: &str = r"
openapi: 3.0.3
info: { title: Library, version: '1' }
paths:
  /books/{id}:
    get:
      parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
      responses:
        '200':
          description: A book
          content:
            application/json:
              example: { id: 42, title: Sounding the Deep, copies: 3, tags: [sea, science] }
  /members/{id}:
    get:
      parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
      responses:
        '200':
          description: A member
          content:
            application/json:
              schema:
                type: object
                required: [id, name, email]
                properties:
                  id: { type: integer }
                  name: { type: string }
                  email: { type: string, format: email }
                  active: { type: boolean }
";

fn rate(service: &Service, target: &str) -> Outcome<f64> {
    let url = service.url(target);
    let wrk = |time| peer("wrk", &["-t1", "-c16", "-d", time, &url]).output();
    wrk("2s")?;
    let report = String::from_utf8(wrk("5s")?.stdout)?;
    let rate = report
        .lines()
        .find_map(|line| line.strip_prefix("Requests/sec:"));
    let rate = rate.filter(|_| !report.contains("Non-2xx"));
    Ok(rate
        .ok_or_else(|| format!("wrk reported:\n{report}"))?
        .trim()
        .parse()?)
}

pub fn measure() -> Outcome<Vec<Row>> {
    let scratch = Scratch::new();
    scratch.write("specs/library.yaml", SPEC);
    let spec = scratch.root().join("specs/library.yaml");
    let spec = spec.to_string_lossy();
    let ours = Service::start(|port| {
        echolot(
            &scratch,
            &["mock", &spec, "--quiet", "--port", &port.to_string()],
        )
    })?;
    let prism = Service::start(|port| {
        let flags = [
            "mock",
            &spec,
            "--verboseLevel",
            "silent",
            "--multiprocess=false",
            "--port",
            &port.to_string(),
        ];
        Ok(peer("prism", &flags))
    })?;
    let mut rows = Vec::new();
    for (job, target) in [
        ("Mock: an example, path validated", "/books/42"),
        (
            "Mock: data from a schema (fresh each time; Prism's is fixed)",
            "/members/42",
        ),
    ] {
        let (ours, theirs) = (rate(&ours, target)?, rate(&prism, target)?);
        let row = Row::alone(job, format!("{ours:.0}/s"), "20x");
        rows.push(row.beside(format!("Prism: {theirs:.0}/s"), ours / theirs));
    }
    Ok(rows)
}
