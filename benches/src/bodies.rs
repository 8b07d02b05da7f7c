//! A check on the last item of a very large JSON body, and checks on a small one.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use echolot_core::check::evaluate;
use echolot_core::exchange::{Headers, Response};
use echolot_core::workspace::{Assertion, Check, Target};
use echolot_testkit::Scratch;

use crate::harness::{Outcome, Row, Service, echolot, finish, medians, peer, race, shown};

const LAST_ID: &str = "$.items[-1].id";

pub fn measure() -> Outcome<Vec<Row>> {
    let (scratch, served) = (Scratch::new(), tempfile::tempdir()?);
    let nginx = Service::nginx(served.path())?;
    let file = served.path().join("items.json");
    let serve = |megabytes: u64, path: &str| -> Outcome<Command> {
        let last = write_items(&file, megabytes * 1_000_000)?;
        let check = format!(
            "[[assertions]]\ntarget = 'json'\npath = '{path}'\ncheck = 'equals'\nexpected = '{last}'"
        );
        scratch.request("items", "GET", &nginx.url("/items.json"), &check);
        echolot(&scratch, &["run", "."])
    };
    let jaq = || peer("jaq", &[".items[-1].id", &file.to_string_lossy()]);

    let job = "Check the last item of 200 MB (ours with the download)";
    let [ours, theirs] = race(5, serve(200, LAST_ID)?, jaq())?;
    let (our_peak, their_peak) = (peak_mib(&serve(200, LAST_ID)?)?, peak_mib(&jaq())?);
    let mut rows = vec![
        Row::race(job, ours, ("jaq", theirs), "5x"),
        Row::alone(
            "The same, peak memory",
            format!("{our_peak:.0} MiB"),
            "under 64 MiB",
        )
        .beside(format!("jaq: {their_peak:.0} MiB"), their_peak / our_peak),
    ];
    for (job, megabytes, path) in [
        (
            "A filter over all items of 200 MB",
            200,
            "$.items[?@.id >= $.last].id",
        ),
        ("Check the last item of 2 GB", 2_000, LAST_ID),
    ] {
        let mut command = serve(megabytes, path)?;
        let [time] = medians(1, [&mut || finish(&mut command)])?;
        rows.push(Row::alone(
            job,
            format!("{}, {:.0} MiB", shown(time), peak_mib(&command)?),
            "under 64 MiB",
        ));
    }
    rows.push(small_body()?);
    Ok(rows)
}

/// Writes a list of at least `size` bytes, and returns the id of its last item.
pub fn write_items(file: &Path, size: u64) -> Outcome<u64> {
    let mut out = BufWriter::new(File::create(file)?);
    let (mut id, mut written) = (0, 0);
    out.write_all(b"{\"items\":[")?;
    while written < size {
        id += 1;
        let item = item(id);
        written += item.len() as u64 + 1;
        write!(out, "{}{item}", if id > 1 { "," } else { "" })?;
    }
    write!(out, "],\"last\":{id}}}")?;
    out.flush()?;
    Ok(id)
}

fn item(id: u64) -> String {
    let mixed = id * 7_919 % 1_000_003;
    format!(
        r#"{{"id":{id},"name":"Item {mixed}","price":{}.{:02},"active":{},"tags":["red","sale"],"owner":{{"id":{},"email":"user{mixed}@example.com"}}}}"#,
        mixed % 1_000,
        mixed % 100,
        mixed.is_multiple_of(3),
        mixed % 977,
    )
}

/// The most memory that one run had resident, as GNU time reports it.
pub fn peak_mib(command: &Command) -> Outcome<f64> {
    let report = tempfile::NamedTempFile::new()?;
    let mut timed = peer(
        "time",
        &["-f", "%M", "-o", &report.path().to_string_lossy()],
    );
    timed.arg(command.get_program()).args(command.get_args());
    timed.envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    timed.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    finish(&mut timed)?;
    Ok(std::fs::read_to_string(report)?.trim().parse::<f64>()? / 1024.0)
}

fn small_body() -> Outcome<Row> {
    const REPEATS: u32 = 100_000;
    let response = Response::new(200, Headers::new(), item(1).into());
    let mut assertion = Assertion::new(Target::Json, Check::Equals, "103");
    assertion.path = "$.owner.id".into();
    let passes = || evaluate(black_box(&assertion), &assertion.expected, &response).passed;
    let [time] = medians(
        5,
        [&mut || match (0..REPEATS).all(|_| passes()) {
            true => Ok(()),
            false => Err("the check on the small body failed".into()),
        }],
    )?;
    let job = format!("One JSON check on a body of {} bytes", response.size);
    Ok(Row::alone(job, shown(time / REPEATS), "about 1 µs"))
}
