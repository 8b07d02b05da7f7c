//! Sending requests with checks, beside hurl, against nginx.

use echolot_testkit::{Scratch, check};

use crate::harness::{Outcome, Row, Service, echolot, peer, race};

pub const BOOK: &str =
    r#"{"id":42,"title":"Middlemarch","authors":["George Eliot"],"price":12.5,"stock":3}"#;

pub fn measure() -> Outcome<Vec<Row>> {
    let site = tempfile::tempdir()?;
    std::fs::write(site.path().join("book"), BOOK)?;
    let nginx = Service::nginx(site.path())?;
    let checks = check("status", "equals", "200")
        + &check("header Content-Type", "contains", "json")
        + &check("json $.title", "equals", "Middlemarch");
    let asserts = "HTTP 200\n[Asserts]\nheader \"Content-Type\" contains \"json\"\njsonpath \"$.title\" == \"Middlemarch\"\n";

    let mut rows = Vec::new();
    for (count, rounds, job) in [
        (1, 101, "1 request with three checks"),
        (1_000, 21, "1,000 requests with three checks each"),
        (10_000, 5, "10,000 requests with three checks each"),
    ] {
        let (scratch, mut file) = (Scratch::new(), String::new());
        for number in 0..count {
            let url = nginx.url(&format!("/book?n={number}"));
            scratch.request(
                &format!("f{:03}/r{number:05}", number / 100),
                "GET",
                &url,
                &checks,
            );
            file += &format!("GET {url}\n{asserts}\n");
        }
        scratch.write("all.hurl", file);
        let ours = echolot(
            &scratch,
            if count == 1 {
                &["send", "f000/r00000"]
            } else {
                &["run"]
            },
        )?;
        let mut hurl = peer("hurl", &["all.hurl"]);
        hurl.current_dir(scratch.root());
        let [ours, hurl] = race(rounds, ours, hurl)?;
        rows.push(Row::race(job, ours, ("hurl", hurl), "2x"));
    }
    Ok(rows)
}
