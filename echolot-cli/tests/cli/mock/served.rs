//! A running `echolot mock`, and a client for it.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpStream;
use std::process::{ChildStderr, Stdio};

use serde_json::Value;

use crate::support::{Running, Sandbox, host_in};

pub struct Served {
    pub host: String,
    notes: Lines<BufReader<ChildStderr>>,
    _process: Running,
}

impl Served {
    pub fn start(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut command =
            sandbox.command(&[&["mock", "--port", "0", "--quiet"], arguments].concat());
        let mut process = Running(command.stderr(Stdio::piped()).spawn().unwrap());
        let mut notes = BufReader::new(process.0.stderr.take().unwrap()).lines();
        let banner = notes.next().unwrap().unwrap();
        Self {
            host: host_in(&banner).expect(&banner),
            notes,
            _process: process,
        }
    }

    /// Waits for the next line on stderr.
    pub fn note(&mut self) -> String {
        self.notes.next().unwrap().unwrap()
    }

    pub fn ask(&self, request: &str) -> Answer {
        ask(&self.host, request)
    }

    /// Sends JSON.
    pub fn send(&self, request: &str, body: Value) -> Answer {
        self.ask(&format!(
            "{request} | Content-Type: application/json > {body}"
        ))
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.head.lines().filter_map(|line| line.split_once(": "));
        pairs
            .find(|it| it.0.eq_ignore_ascii_case(name))
            .map(|it| it.1)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect(&self.body)
    }
}

/// Sends `METHOD TARGET | Header: value | … > body`. In place of a body, `multipart a=1&b=@name`
/// gives a form with a field and a file.
pub fn ask(host: &str, request: &str) -> Answer {
    let (head, body) = request.split_once(" > ").unwrap_or((request, ""));
    let mut lines: Vec<String> = head.split(" | ").map(str::to_owned).collect();
    let mut body = body.to_owned();
    if let Some(fields) = body.strip_prefix("multipart ") {
        let part = |field: &str| {
            let (name, value) = field.split_once('=').unwrap();
            let file = value
                .strip_prefix('@')
                .map(|file| format!("; filename=\"{file}\"\r\nContent-Type: image/png"));
            let file = file.unwrap_or_default();
            format!(
                "--b1\r\nContent-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n{value}\r\n"
            )
        };
        body = fields.split('&').map(part).collect::<String>() + "--b1--\r\n";
        lines.push("Content-Type: multipart/form-data; boundary=b1".into());
    }
    lines[0] += " HTTP/1.0";
    lines.push(format!("Host: {host}"));
    lines.extend((!body.is_empty()).then(|| format!("Content-Length: {}", body.len())));
    let mut stream = TcpStream::connect(host).unwrap();
    let message = format!("{}\r\n\r\n{body}", lines.join("\r\n"));
    stream.write_all(message.as_bytes()).unwrap();
    let text = std::io::read_to_string(stream).unwrap();
    let (head, body) = text.split_once("\r\n\r\n").expect(request);
    Answer {
        status: head[9..12].parse().unwrap(),
        head: head.into(),
        body: body.into(),
    }
}
