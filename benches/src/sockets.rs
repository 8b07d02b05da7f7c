//! Many WebSocket messages through the command line, each way.

use std::fs::File;
use std::process::{Command, Stdio};

use echolot_testkit::{Scratch, SocketServer};

use crate::bodies::peak_mib;
use crate::harness::{Outcome, Row, echolot, medians, peer};

const MESSAGES: usize = 100_000;

fn message(number: usize) -> String {
    format!(r#"{{"type":"trade","id":{number},"symbol":"ACME","price":101.25,"size":300}}"#)
}

pub fn measure() -> Outcome<Vec<Row>> {
    let scratch = Scratch::new();
    let lines: String = (0..MESSAGES).map(|it| message(it) + "\n").collect();
    let (input, output) = (scratch.root().join("input"), scratch.root().join("output"));
    scratch.write("input", &lines);
    scratch.write("ws_client.cjs", include_str!("ws_client.cjs"));
    let modules = std::env::var("ECHOLOT_PEERS")? + "/node_modules";
    let frames: Vec<u8> = (lines.lines())
        .flat_map(|line| [&[0x81, line.len() as u8], line.as_bytes()].concat())
        .collect();
    // The frames are ready made, so that the server is not what is measured.
    let feed = SocketServer::start(move |peer| {
        let rounds = peer.request.uri().path()[1..].parse().unwrap_or(1);
        (0..rounds).for_each(|_| _ = peer.send_raw(&frames));
        peer.close(1000, "");
    });
    let echo = SocketServer::echo();
    let (count, feed_url, echo_url) = (MESSAGES.to_string(), feed.url("/"), echo.url("/"));
    let run = |command: &mut Command, sends: bool| -> Outcome<()> {
        let input = if sends {
            File::open(&input)?.into()
        } else {
            Stdio::null()
        };
        let status = command
            .stdin(input)
            .stdout(File::create(&output)?)
            .status()?;
        if !status.success() || std::fs::metadata(&output)?.len() != lines.len() as u64 {
            return Err(format!("{command:?} did not print every message").into());
        }
        Ok(())
    };
    let mut rows = Vec::new();
    for (job, url, sends) in [
        (
            "Receive and print 100,000 WebSocket messages",
            &feed_url,
            false,
        ),
        (
            "Send 100,000 WebSocket messages, and print their echoes",
            &echo_url,
            true,
        ),
    ] {
        let mut ours = echolot(&scratch, &["send", url, "--count", &count])?;
        let mut theirs = peer(
            "websocat",
            &["--no-close", "--max-messages-rev", &count, url],
        );
        let mut node = peer("node", &["ws_client.cjs", url, &count]);
        node.current_dir(scratch.root()).env("NODE_PATH", &modules);
        let [ours, theirs, node] = medians(
            5,
            [
                &mut || run(&mut ours, sends),
                &mut || run(&mut theirs, sends),
                &mut || run(&mut node, sends),
            ],
        )?;
        rows.push(Row::race(job, ours, ("Node.js with ws", node), "1x"));
        rows.push(Row::race("The same", ours, ("websocat", theirs), "1x"));
    }
    let peak = |path| peak_mib(echolot(&scratch, &["send", &feed.url(path)])?.stdin(Stdio::null()));
    let peaks = format!("{:.0} MiB, {:.0} MiB", peak("/1")?, peak("/10")?);
    rows.push(Row::alone(
        "Peak memory for 100,000 messages, then 1,000,000",
        peaks,
        "flat",
    ));
    Ok(rows)
}
