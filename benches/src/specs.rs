//! GitHub's REST description (13 MB): linting beside Redocly, importing, comparing and coverage.
//! Then the memory for a spec whose schemas refer to each other, at two sizes.

use std::process::{Command, Stdio};

use echolot_testkit::Scratch;

use serde_json::{Map, json};

use crate::bodies::peak_mib;
use crate::harness::{Outcome, Row, echolot, finish, medians, peer, shown};

const DESCRIPTION: &str = "node_modules/@octokit/openapi/generated/api.github.com.json";

const OLDER: &str = "node_modules/@octokit/openapi/generated/ghes-3.17.json";

/// Runs a linter or a comparison to its summary. It exits with 1 when it finds faults, as all do here.
fn to_summary(command: &mut Command, summary: &str) -> Outcome<()> {
    let output = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .output()?;
    match String::from_utf8_lossy(&output.stderr).contains(summary) {
        true => Ok(()),
        false => Err(format!("{command:?} ended with {} and no summary", output.status).into()),
    }
}

fn peers() -> Outcome<String> {
    Ok(std::env::var("ECHOLOT_PEERS").map_err(|_| "run this through benches/run")?)
}

/// The path of GitHub's description.
pub fn github() -> Outcome<String> {
    Ok(format!("{}/{DESCRIPTION}", peers()?))
}

pub fn measure() -> Outcome<Vec<Row>> {
    let (peers, file) = (peers()?, github()?);
    let scratch = Scratch::new();
    let mut ours = echolot(&scratch, &["spec", "lint", "--hints", &file])?;
    let mut theirs = peer("redocly", &["lint", "--format", "stylish", &file]);
    theirs
        .current_dir(scratch.root())
        .env("REDOCLY_TELEMETRY", "off")
        .env("REDOCLY_SUPPRESS_UPDATE_NOTICE", "true")
        .env("CI", "true");
    let [ours, theirs] = medians(
        5,
        [&mut || to_summary(&mut ours, " warning"), &mut || {
            to_summary(&mut theirs, "validated in")
        }],
    )?;

    // The workspaces are removed after the timing, not within it.
    let mut used = Vec::new();
    let [import] = medians(
        5,
        [&mut || {
            used.push(Scratch::new());
            finish(&mut echolot(&used[used.len() - 1], &["import", &file])?)
        }],
    )?;
    let imported = &used[0];
    let mut diff = echolot(
        &scratch,
        &["spec", "diff", &format!("{peers}/{OLDER}"), &file],
    )?;
    let mut coverage = echolot(imported, &["spec", "coverage"])?;
    let [diff, coverage] = medians(
        5,
        [&mut || to_summary(&mut diff, "Changes: "), &mut || {
            finish(&mut coverage)
        }],
    )?;
    let mut rows = vec![
        Row::race(
            "Lint GitHub's REST description",
            ours,
            ("Redocly", theirs),
            "10x",
        ),
        Row::alone(
            "Import GitHub's REST description",
            shown(import),
            "under 2 s",
        ),
        Row::alone(
            "Compare it with GitHub Enterprise Server 3.17's",
            shown(diff),
            "under 2 s",
        ),
        Row::alone(
            "Its coverage by the imported requests",
            shown(coverage),
            "under 1 s",
        ),
    ];
    for count in [800, 1_600] {
        let scratch = Scratch::new();
        scratch.write("web.json", web_of_schemas(count));
        let peak = peak_mib(&echolot(&scratch, &["import", "web.json"])?)?;
        let job =
            format!("Import {count} operations whose schemas refer to each other, peak memory");
        rows.push(Row::alone(job, format!("{peak:.0} MiB"), "under 100 MiB"));
    }
    Ok(rows)
}

/// A spec with one operation for each of `count` schemas, each of which reaches all others.
pub fn web_of_schemas(count: usize) -> String {
    let link = |n: usize| json!({"$ref": format!("#/components/schemas/S{}", n % count)});
    let (mut paths, mut schemas) = (Map::new(), Map::new());
    for n in 0..count {
        let body =
            json!({"description": "ok", "content": {"application/json": {"schema": link(n)}}});
        paths.insert(
            format!("/things{n}"),
            json!({"post": {"requestBody": body, "responses": {"200": body}}}),
        );
        let properties = json!({"id": {"type": "integer"}, "name": {"type": "string"}, "next": link(n + 1), "other": link(n * 7 + 3)});
        schemas.insert(
            format!("S{n}"),
            json!({"type": "object", "required": ["id"], "properties": properties}),
        );
    }
    let info = json!({"title": "Web", "version": "1"});
    json!({"openapi": "3.1.0", "info": info, "paths": paths, "components": {"schemas": schemas}})
        .to_string()
}
