//! Jobs whose time or memory once grew faster than their input, each at two sizes.

use std::net::TcpStream;
use std::path::Path;
use std::time::{Duration, Instant};

use echolot_testkit::{Scratch, check};
use serde_json::{Value, json};

use crate::bodies::{peak_mib, write_items};
use crate::harness::{Outcome, Row, Service, echolot, finish, growth, medians};
use crate::requests::BOOK;

const RULES: &str = "[rules]\nworkspace-write = 'allow'";

pub fn measure() -> Outcome<Vec<Row>> {
    let site = tempfile::tempdir()?;
    std::fs::write(site.path().join("book"), BOOK)?;
    let nginx = Service::nginx(site.path())?;
    let book = nginx.url("/book");
    let mut rows = bodies(site.path(), &nginx)?;
    rows.push(password_column(&book)?);
    rows.push(linked_mock()?);
    let mut at_two_sizes = |job: &str, small: usize, time: &dyn Fn(usize) -> Outcome<Duration>| {
        let times = growth(time(small)?, time(10 * small)?);
        rows.push(Row::alone(job, times, "at most 10x"));
        Outcome::Ok(())
    };
    let job = "`have.members` on 5,000 and on 50,000 items";
    at_two_sizes(job, 5_000, &|count| members(&book, count))?;
    let job = "A for-each that also reads its list, of 1,000 and of 10,000 items";
    at_two_sizes(job, 1_000, &outer_list)?;
    let moving = r#"{"path": "all", "name": "New"}"#;
    let replacing = r#"{"old": "/book", "new": "/title"}"#;
    let tool = |name, arguments| vec!["tool", name, arguments, "--policy-file", "rules.toml"];
    for (job, command) in [
        ("Rename", vec!["item", "rename", "all", "New"]),
        ("`move_item` on", tool("move_item", moving)),
        ("`replace_text` in", tool("replace_text", replacing)),
        ("Trash", vec!["item", "trash", "all"]),
        (
            "Export for Bruno",
            vec!["export", "--format", "bruno", "../out"],
        ),
    ] {
        let job = format!("{job} a folder of 500 and of 5,000 requests");
        at_two_sizes(&job, 500, &|count| once(&folder(&book, count), &command))?;
    }
    let job = "Run a Bruno collection of 100 and of 1,000 requests whose scripts require a file";
    at_two_sizes(job, 100, &|count| {
        let scratch = folder(&book, count);
        once(&scratch, &["export", "--format", "bruno", "../out"])?;
        once(&scratch, &["run", "../out"])
    })?;
    Ok(rows)
}

fn once(scratch: &Scratch, arguments: &[&str]) -> Outcome<Duration> {
    let (mut command, start) = (echolot(scratch, arguments)?, Instant::now());
    finish(&mut command).map(|()| start.elapsed())
}

fn median_of(scratch: &Scratch, arguments: &[&str]) -> Outcome<Duration> {
    let mut command = echolot(scratch, arguments)?;
    medians(3, [&mut || finish(&mut command)]).map(|[time]| time)
}

/// A workspace with one folder of requests, each with a script.
fn folder(url: &str, count: usize) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("rules.toml", RULES);
    for number in 0..count {
        let test = format!("pm.test('{number}', () => pm.response.to.have.status(200));");
        scratch.request(&format!("all/r{number}"), "GET", url, "");
        scratch.write(format!("requests/all/r{number}.test.js"), test);
    }
    scratch
}

/// The memory that a check takes besides that of the send, in sizes of the body.
fn bodies(site: &Path, nginx: &Service) -> Outcome<Vec<Row>> {
    const BYTES: u64 = 20_000_000;
    write_items(&site.join("items.json"), BYTES)?;
    let item = r#"<item id="7"><name>Item 7919</name><price>12.50</price><tag>red</tag></item>"#;
    let items = item.repeat(BYTES as usize / item.len());
    std::fs::write(site.join("items.xml"), format!("<items>{items}</items>"))?;
    let item = json!({"required": ["id"], "properties": {"id": {"type": "integer"}}});
    let schema = json!({"properties": {"items": {"type": "array", "items": item}}});
    let schema = check("schema", "matches-schema", &schema.to_string());
    let capture = "[[captures]]\nvariable = 'n'\nfrom = 'xml'\npath = 'count(//item)'";
    let mut rows = Vec::new();
    for (job, target, more) in [
        ("A schema check on 20 MB", "/items.json", &*schema),
        ("An XPath on 20 MB", "/items.xml", capture),
    ] {
        let peak = |more: &str| {
            let scratch = Scratch::new();
            scratch.request("items", "GET", &nginx.url(target), more);
            peak_mib(&echolot(&scratch, &["run"])?)
        };
        let times = (peak(more)? - peak("")?) * 1_048_576.0 / BYTES as f64;
        let job = format!("{job}, memory besides the send's");
        rows.push(Row::alone(job, format!("{times:.1}x the body"), "linear"));
    }
    Ok(rows)
}

fn password_column(url: &str) -> Outcome<Row> {
    let peak = |count: u64| {
        let scratch = Scratch::new();
        scratch.request("one", "GET", &format!("{url}?user={{{{user}}}}"), "");
        let row = |n: u64| format!("u{n},P{:x}w\n", (n + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let rows: String = (0..count).map(row).collect();
        scratch.write("users.csv", format!("user,password\n{rows}"));
        peak_mib(&echolot(&scratch, &["run", "--data", "users.csv"])?)
    };
    let peaks = format!("{:.0} and {:.0} MiB", peak(5_000)?, peak(50_000)?);
    let job = "A run with a `password` column of 5,000 and of 50,000 rows, peak memory";
    Ok(Row::alone(job, peaks, "under 100 MiB"))
}

/// Like Stripe's, in which nearly every schema reaches all others.
fn linked_mock() -> Outcome<Row> {
    use std::io::{Read, Write};
    const COUNT: usize = 1_600;
    let scratch = Scratch::new();
    scratch.write("web.json", crate::specs::web_of_schemas(COUNT));
    let mock = Service::start(|port| {
        let port = port.to_string();
        echolot(&scratch, &["mock", "web.json", "--quiet", "--port", &port])
    })?;
    for number in 0..COUNT {
        let (mut socket, mut answer) =
            (TcpStream::connect(("127.0.0.1", mock.port))?, String::new());
        let head = "Host: mock\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: 8";
        let request = format!("POST /things{number} HTTP/1.1\r\n{head}\r\n\r\n{{\"id\":1}}");
        socket.write_all(request.as_bytes())?;
        socket.read_to_string(&mut answer)?;
        if !answer.starts_with("HTTP/1.1 200") {
            return Err(format!("the mock answered {answer}").into());
        }
    }
    let job =
        "A mock that has answered 1,600 operations whose schemas refer to each other, peak memory";
    let peak = format!("{:.0} MiB", mock.peak_mib()?);
    Ok(Row::alone(job, peak, "under 100 MiB"))
}

fn members(url: &str, count: usize) -> Outcome<Duration> {
    let scratch = Scratch::new();
    scratch.request("one", "GET", url, "");
    let test = format!(
        "const make = () => Array.from({{ length: {count} }}, (_, id) => ({{ id }}));
        pm.test('members', () => pm.expect(make()).to.have.deep.members(make().reverse()));"
    );
    scratch.write("requests/one.test.js", test);
    median_of(&scratch, &["run"])
}

fn outer_list(count: usize) -> Outcome<Duration> {
    let block = |id: &str, kind: &str, from: &[&str], settings: Value| json!({"id": id, "kind": kind, "from": from, "settings": settings});
    let make =
        format!("Array.from({{ length: {count} }}, (_, id) => ({{ id, name: 'Item ' + id }}))");
    let read = "all[(at + 1) % all.length].id";
    let blocks = [
        block("all", "evaluate", &["start"], json!({"code": make})),
        block("each", "for-each", &["all"], json!({})),
        block(
            "next",
            "evaluate",
            &["all=all", "at=each.index"],
            json!({"code": read}),
        ),
    ];
    let scratch = Scratch::new();
    crate::flows::save(&scratch, "pairs", &blocks)?;
    median_of(
        &scratch,
        &["flow", "run", "pairs", "--max-block-runs", "200000"],
    )
}
