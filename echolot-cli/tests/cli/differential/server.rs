//! A server on bare sockets, which keeps requests as they arrived and can answer with any bytes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};

use serde_json::{Value, json};

const SOAP: &str = r#"<?xml version="1.0"?>
<s:Envelope xmlns:s="urn:s"><s:Body>
  <!-- Two books. -->
  <book id="1" s:new="no"> Emma &amp; <![CDATA[<co>]]></book><book> Kim </book><none/>
  <shelf xmlns="urn:d"><n>2</n></shelf>
</s:Body></s:Envelope>"#;

/// The headers that each program sends in its own way, with the start of its values.
const AUTOMATIC: [(&str, &[&str]); 7] = [
    (
        "user-agent",
        &["PostmanRuntime/", "bruno-runtime/", "axios/", "echolot/"],
    ),
    ("accept", &["*/*", "application/json, text/plain, */*"]),
    ("accept-encoding", &["gzip, "]),
    ("connection", &["keep-alive", "close"]),
    ("cache-control", &["no-cache"]),
    ("postman-token", &[""]),
    ("request-start-time", &[""]),
];

#[derive(Clone)]
pub struct Request {
    method: String,
    target: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Request {
    fn header(&self, name: &str) -> Option<&str> {
        let found = self
            .headers
            .iter()
            .find(|it| it.0.eq_ignore_ascii_case(name));
        found.map(|it| &*it.1)
    }

    /// One line, without the order of the headers, the automatic ones and the multipart boundary.
    /// Unless it `is_exact`, it also lacks the letter case of the headers' names, the length, and
    /// the two spellings of a space in a form and of a comma in a query.
    pub fn describe(&self, is_exact: bool) -> String {
        let is_automatic = |name: &str, value: &str| {
            let starts = AUTOMATIC
                .iter()
                .filter(|it| it.0 == name)
                .flat_map(|it| it.1);
            let is_framing = ["content-length", "transfer-encoding"].contains(&name);
            name == "host" && value.starts_with("127.0.0.1:")
                || is_framing && (!is_exact || self.boundary().is_some())
                || { starts }.any(|start| value.starts_with(start))
        };
        let headers = self
            .headers
            .iter()
            .filter(|(name, value)| !is_automatic(&name.to_lowercase(), value));
        let headers = headers.map(|(name, value)| {
            format!(
                "{}: {value}",
                if is_exact {
                    name.clone()
                } else {
                    name.to_lowercase()
                }
            )
        });
        let mut headers: Vec<_> = headers.collect();
        headers.sort();
        let (mut target, mut body) = (self.target.clone(), String::new());
        for chunk in self.body.utf8_chunks() {
            body += &chunk.valid().replace('\r', "\\r").replace('\n', "\\n");
            body += &chunk.invalid().escape_ascii().to_string();
        }
        if !is_exact {
            target = target.replace("%2C", ",");
            if self.header("content-type") == Some("application/x-www-form-urlencoded") {
                body = body.replace('+', "%20");
            }
        }
        let line = format!("{} {target} {headers:?} {body}", self.method);
        let line = self
            .boundary()
            .map_or(line.clone(), |it| line.replace(it, "BOUNDARY"));
        format!("{}\n", line.trim_end())
    }

    fn boundary(&self) -> Option<&str> {
        Some(self.header("content-type")?.split_once("boundary=")?.1)
    }
}

fn response(status: u16, headers: &[&str], body: &str) -> Vec<u8> {
    let reason = axum::http::StatusCode::from_u16(status)
        .unwrap()
        .canonical_reason()
        .unwrap_or("Other");
    let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
    format!(
        "HTTP/1.1 {status} {reason}\r\n{headers}content-length: {}\r\n\r\n{body}",
        body.len()
    )
    .into()
}

fn decoded(text: &str) -> Vec<u8> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap());
    for piece in pieces {
        match piece
            .get(..2)
            .and_then(|digits| u8::from_str_radix(digits, 16).ok())
        {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece[2..].bytes())),
            None => bytes.extend(format!("%{piece}").bytes()),
        }
    }
    bytes
}

/// `/echo` tells what arrived, and `/reply` answers with the `status`, each `header` and the `body`
/// of its query. `/raw` sends the percent-decoded query as the whole response.
/// `/count` says how often it was asked for, which is `count`.
fn answer(request: &Request, count: usize) -> Vec<u8> {
    const JSON: &str = "content-type: application/json";
    let (path, query) = request
        .target
        .split_once('?')
        .unwrap_or((&request.target, ""));
    let parameters = query.split('&').filter_map(|it| it.split_once('='));
    let parameters: Vec<_> = parameters
        .map(|(name, value)| (name, String::from_utf8_lossy(&decoded(value)).into_owned()))
        .collect();
    let all = |name: &str| -> Vec<&str> {
        parameters
            .iter()
            .filter(|it| it.0 == name)
            .map(|it| &*it.1)
            .collect()
    };
    match path {
        "/book" => response(
            200,
            &[JSON],
            r#"{"id":7,"title":"Emma","tags":["old","long"]}"#,
        ),
        "/count" => response(200, &[JSON], &json!({"count": count}).to_string()),
        "/soap" => response(200, &[], SOAP),
        "/cookie" => response(200, &[JSON, "set-cookie: shelf=top; Path=/"], "{}"),
        "/echo" => {
            let headers: Value = request
                .headers
                .iter()
                .map(|(name, value)| (name.to_lowercase(), &**value))
                .collect();
            let body = String::from_utf8_lossy(&request.body);
            let echo = json!({"method": request.method, "target": request.target, "headers": headers, "body": body});
            response(200, &[JSON], &echo.to_string())
        }
        "/reply" => response(
            all("status").concat().parse().unwrap_or(200),
            &all("header"),
            &all("body").concat(),
        ),
        "/raw" => decoded(query),
        _ => match path
            .strip_prefix("/status/")
            .map(|code| code.parse().unwrap())
        {
            Some(code @ (204 | 304)) => response(code, &[], ""),
            Some(code) => response(code, &[], "words"),
            None => response(200, &[JSON], "{}"),
        },
    }
}

fn read(stream: &mut impl BufRead) -> Option<Request> {
    fn line(stream: &mut impl BufRead) -> Option<String> {
        let mut bytes = Vec::new();
        stream
            .read_until(b'\n', &mut bytes)
            .ok()
            .filter(|count| *count > 0)?;
        Some(
            String::from_utf8_lossy(&bytes)
                .trim_end_matches(['\r', '\n'])
                .to_owned(),
        )
    }
    let first = line(stream)?;
    let (method, target) = first.rsplit_once(' ')?.0.split_once(' ')?;
    let lines = std::iter::from_fn(|| line(stream)).take_while(|it| !it.is_empty());
    let headers = lines.filter_map(|it| {
        it.split_once(':')
            .map(|(name, value)| (name.to_owned(), value.trim().to_owned()))
    });
    let mut request = Request {
        method: method.into(),
        target: target.into(),
        headers: headers.collect(),
        body: Vec::new(),
    };
    if request.header("transfer-encoding").is_none() {
        let length = request
            .header("content-length")
            .map_or(Some(0), |it| it.parse().ok())?;
        stream.take(length).read_to_end(&mut request.body).ok()?;
        return Some(request);
    }
    loop {
        let length = u64::from_str_radix(&line(stream)?, 16).ok()?;
        stream.take(length).read_to_end(&mut request.body).ok()?;
        line(stream)?;
        if length == 0 {
            return Some(request);
        }
    }
}

fn serve(stream: &TcpStream, log: &Weak<Mutex<Vec<Request>>>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let request = read(&mut reader)?;
        let count = {
            let log = log.upgrade()?;
            let mut log = log.lock().unwrap();
            log.push(request.clone());
            log.iter().filter(|it| it.target == request.target).count()
        };
        let mut bytes = answer(&request, count);
        if request.method == "HEAD" {
            bytes.truncate(bytes.windows(4).position(|it| it == b"\r\n\r\n")? + 4);
        }
        reader.get_mut().write_all(&bytes).ok()?;
        if request.target.starts_with("/raw") {
            return None;
        }
    }
}

pub struct Server {
    host: String,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (host, log) = (listener.local_addr().unwrap().to_string(), Arc::default());
        let weak = Arc::downgrade(&log);
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| weak.strong_count() > 0)
            {
                let log = weak.clone();
                std::thread::spawn(move || serve(&stream, &log));
            }
        });
        Self { host, log }
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().unwrap().clone()
    }
}

impl Drop for Server {
    /// Wakes the listening thread, which then finds the log gone.
    fn drop(&mut self) {
        self.log = Arc::default();
        let _ = TcpStream::connect(&self.host);
    }
}
