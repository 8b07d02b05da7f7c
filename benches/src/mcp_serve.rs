//! An MCP server over stdio, from its start to its answer to `tools/list`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use echolot_testkit::Scratch;
use serde_json::{Value, json};

use crate::harness::{Outcome, Row, echolot, medians, peer};

pub fn measure() -> Outcome<Vec<Row>> {
    let scratch = Scratch::new();
    let mut ours = echolot(&scratch, &["mcp", "serve", "--toolsets", "all"])?;
    let mut theirs = peer("mcp-server-everything", &["stdio"]);
    let [ours, theirs] = medians(15, [&mut || run(&mut ours), &mut || run(&mut theirs)])?;
    let job = "MCP server, start to `tools/list`";
    Ok(vec![Row::race(
        job,
        ours,
        ("server-everything", theirs),
        "10x",
    )])
}

fn run(command: &mut Command) -> Outcome<()> {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = piped.stderr(Stdio::null()).spawn()?;
    let listed = list(&mut server);
    server.kill()?;
    // Waiting for its end is no part of the job.
    std::thread::spawn(move || server.wait());
    listed
}

fn list(server: &mut Child) -> Outcome<()> {
    let mut input = server.stdin.as_ref().ok_or("no input")?;
    let mut lines = BufReader::new(server.stdout.as_mut().ok_or("no output")?).lines();
    let mut ask = |message: Value| -> Outcome<Value> {
        input.write_all(format!("{message}\n").as_bytes())?;
        while message.get("id").is_some() {
            let reply: Value = lines.next().ok_or("the server ended")??.parse()?;
            if reply["id"] == message["id"] {
                return Ok(reply);
            }
        }
        Ok(Value::Null)
    };
    let client = json!({"name": "benches", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    ask(json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}))?;
    ask(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
    let reply = ask(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}))?;
    match reply.pointer("/result/tools/0/name") {
        Some(_) => Ok(()),
        None => Err(format!("no tools in {reply}").into()),
    }
}
