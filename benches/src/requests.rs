//! Sending requests with checks, beside hurl, against nginx.

use std::io::{Read, Write};
use std::net::TcpStream;

use echolot_testkit::{Scratch, check};

use crate::harness::{Outcome, Row, Service, echolot, medians, peer, race, shown};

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
            scratch.request(&path(number), "GET", &url, &checks);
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
        let goal = if count == 1 { "3x" } else { "2.2x" };
        rows.push(Row::race(job, ours, ("hurl", hurl), goal));
    }
    let [bare, library] = medians(
        21,
        [&mut || round_trips(nginx.port, 1_000), &mut || {
            fetches(&nginx, 1_000)
        }],
    )?;
    let job =
        "The floor: 1,000 round trips on a bare socket, and through reqwest, in a running process";
    let times = format!("{} and {}", shown(bare), shown(library));
    rows.push(Row::alone(job, times, ""));
    Ok(rows)
}

/// Where a numbered request is saved: a hundred to a folder.
pub fn path(number: usize) -> String {
    format!("f{:03}/r{number:05}", number / 100)
}

/// What our HTTP library takes, with no files, checks, history or output.
fn fetches(server: &Service, count: usize) -> Outcome<()> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(async {
        let client = reqwest::Client::builder().tls_certs_only([]).build()?;
        for number in 0..count {
            let request = client.get(server.url(&format!("/book?n={number}")));
            request.send().await?.error_for_status()?.bytes().await?;
        }
        Ok(())
    })
}

/// The least that any client which waits for each response can take.
fn round_trips(port: u16, count: usize) -> Outcome<()> {
    let (mut socket, mut buffer) = (TcpStream::connect(("127.0.0.1", port))?, [0; 4096]);
    for number in 0..count {
        let request = format!("GET /book?n={number} HTTP/1.1\r\nHost: shop\r\n\r\n");
        socket.write_all(request.as_bytes())?;
        let mut filled = 0;
        while !buffer[..filled].ends_with(BOOK.as_bytes()) {
            match socket.read(&mut buffer[filled..])? {
                0 => return Err("nginx closed the connection".into()),
                read => filled += read,
            }
        }
    }
    Ok(())
}
