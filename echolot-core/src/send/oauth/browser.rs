//! The part of an OAuth sign-in that needs a person.

use std::collections::HashMap;
use std::fmt;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use crate::send::SendError;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const PAGE: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\nYou can close this page and return to echolot.\n";
const NOT_FOUND: &str = "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

/// The loopback address that the browser is sent back to.
pub(super) struct Callback {
    listener: TcpListener,
    pub address: String,
}

impl Callback {
    /// Listens at `given`, or else on a free port.
    pub async fn open(given: &str) -> Result<Self, SendError> {
        let invalid = |problem: &dyn fmt::Display| {
            SendError::Invalid(format!("auth redirect-uri: {problem}"))
        };
        let mut url = Url::parse(if given.is_empty() {
            "http://127.0.0.1:0/callback"
        } else {
            given
        })
        .map_err(|error| invalid(&error))?;
        let host = match (url.scheme(), url.host_str()) {
            ("http", Some("127.0.0.1" | "localhost")) => "127.0.0.1",
            ("http", Some("[::1]")) => "::1",
            _ => {
                return Err(invalid(
                    &"it must be on this machine, like http://127.0.0.1:8765/callback",
                ));
            }
        };
        let listener = TcpListener::bind((host, url.port().unwrap_or(0)))
            .await
            .map_err(|error| invalid(&error))?;
        let port = listener
            .local_addr()
            .map_err(|error| invalid(&error))?
            .port();
        if url.port() == Some(port) {
            // Servers compare it letter by letter with the one that is registered.
            return Ok(Self {
                listener,
                address: given.to_owned(),
            });
        }
        url.set_port(Some(port))
            .map_err(|()| invalid(&"it takes no port"))?;
        Ok(Self {
            listener,
            address: url.into(),
        })
    }

    /// The query of the first visit that carries `state`.
    pub async fn wait(&self, state: &str) -> HashMap<String, String> {
        // Browsers open connections that they never use, so visits are read side by side.
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => visits.extend(accepted.map(|(stream, _)| visit(stream, state))),
                Some(Some(query)) = visits.next() => return query,
            }
        }
    }
}

async fn visit(mut stream: TcpStream, state: &str) -> Option<HashMap<String, String>> {
    let mut lines = BufReader::new((&mut stream).take(MAX_HEAD_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}
    let query = first
        .split(' ')
        .nth(1)?
        .split_once('?')
        .unwrap_or_default()
        .1;
    let query: HashMap<String, String> = form_urlencoded::parse(query.as_bytes())
        .into_owned()
        .collect();
    let is_ours = query.get("state").is_some_and(|given| given == state);
    // The sign-in counts even if the browser no longer waits for the page.
    let _ = stream
        .write_all(if is_ours { PAGE } else { NOT_FOUND }.as_bytes())
        .await;
    is_ours.then_some(query)
}
