//! Finding the planted faults of the test API from its spec, beside Schemathesis.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use echolot_testkit::{FaultyApi, Scratch};
use serde_json::Value;

use crate::harness::{Outcome, Row, echolot, peer};

/// Schemathesis's checks for the kinds of finding that both tools have.
const CHECKS: &str = "not_a_server_error,status_code_conformance,content_type_conformance,\
    response_headers_conformance,response_schema_conformance,negative_data_rejection,\
    missing_required_header,use_after_free,ensure_resource_availability,ignored_auth";

struct Run {
    time: Duration,
    requests: usize,
    /// The operations with a finding.
    found: BTreeSet<String>,
}

/// Runs a tool against a new API. `read` gives the operations that its report names.
fn run(
    scratch: &Scratch,
    mut command: Command,
    url_flag: &str,
    read: fn(&str) -> Outcome<BTreeSet<String>>,
) -> Outcome<Run> {
    let api = FaultyApi::start();
    let token = format!("Authorization: Bearer {}", FaultyApi::TOKEN);
    command.args([url_flag, &api.server.url(""), "-H", &token]);
    command.current_dir(scratch.root()).stdout(Stdio::null());
    let start = Instant::now();
    let status = (command.status()).map_err(|it| format!("{it}; run benches/install-peers.sh"))?;
    let time = start.elapsed();
    if status.code() != Some(1) {
        return Err(format!("{:?} ended with {status}", command.get_program()).into());
    }
    Ok(Run {
        time,
        requests: api.server.seen().len(),
        found: read(&scratch.read("report"))?,
    })
}

fn our_findings(report: &str) -> Outcome<BTreeSet<String>> {
    let report: Value = serde_json::from_str(report)?;
    let findings = report["spec_test"]["findings"]
        .as_array()
        .into_iter()
        .flatten();
    Ok(findings
        .filter_map(|it| Some(it["operation"].as_str()?.to_owned()))
        .collect())
}

fn their_findings(report: &str) -> Outcome<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    for line in report.lines() {
        let event: Value = serde_json::from_str(line)?;
        let recorder = &event["ScenarioFinished"]["recorder"];
        // As with ours, a finding counts for the request that got the wrong answer.
        for (case, checks) in recorder["checks"].as_object().into_iter().flatten() {
            let mut checks = checks.as_array().into_iter().flatten();
            let request = &recorder["cases"][case]["value"];
            let parts = request["method"].as_str().zip(request["path"].as_str());
            let failed = parts.filter(|_| checks.any(|it| it["status"] == "failure"));
            found.extend(failed.map(|(method, path)| format!("{method} {path}")));
        }
    }
    Ok(found)
}

pub fn measure() -> Outcome<Vec<Row>> {
    let faults = FaultyApi::faults().into_iter();
    let planted: BTreeSet<String> = faults.map(|(operation, _)| operation.to_owned()).collect();
    let verdict = |run: &Run| {
        let others: Vec<_> = run.found.difference(&planted).collect();
        let found = run.found.len() - others.len();
        format!("{found} of {}, and {} others", planted.len(), others.len()).replace(" []", "")
    };
    let mut rows = Vec::new();
    for seed in ["1", "2", "3"] {
        let scratch = Scratch::new();
        scratch.write("api.json", FaultyApi::spec());
        let mut ours = echolot(&scratch, &["spec", "test", "api.json", "--all-methods"])?;
        ours.args(["--seed", seed, "--reporter", "json", "-o", "report"]);
        let ours = run(&scratch, ours, "--base-url", our_findings)?;
        let mut theirs = peer("schemathesis", &["run", "api.json", "--checks", CHECKS]);
        theirs.args(["--seed", seed, "--report-ndjson-path", "report"]);
        let theirs = run(&scratch, theirs, "--url", their_findings)?;
        if ours.found != planted {
            return Err(format!("seed {seed}: echolot found {}", verdict(&ours)).into());
        }
        let job = |what: &str| format!("Test an API against its spec, seed {seed}: {what}");
        rows.extend([
            Row::race(job("time"), ours.time, ("Schemathesis", theirs.time), "20x"),
            Row::alone(job("requests"), ours.requests.to_string(), "2x").beside(
                format!("Schemathesis: {}", theirs.requests),
                theirs.requests as f64 / ours.requests as f64,
            ),
            Row::alone(
                job("planted faults found"),
                verdict(&ours),
                "all that the peer finds",
            )
            .beside(
                format!("Schemathesis: {}", verdict(&theirs)),
                planted.len() as f64 / theirs.found.intersection(&planted).count() as f64,
            ),
        ]);
    }
    Ok(rows)
}
