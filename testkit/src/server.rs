//! A loopback HTTP server that answers from a closure and remembers what it saw.

use std::net::TcpListener;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use serde_json::{Value, json};
use tokio::sync::oneshot;

/// A request that arrived.
#[derive(Debug, Clone, PartialEq)]
pub struct Seen {
    pub method: String,
    /// The path and query, as sent.
    pub target: String,
    pub version: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Seen {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(n, _)| n.eq_ignore_ascii_case(name))
            .map(|(_, v)| v.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }
}

/// An answer.
pub struct Reply {
    response: Response,
    delay: Duration,
}

impl Reply {
    /// Any body, a stream too, with no content type.
    pub fn new(status: u16, body: impl Into<Body>) -> Self {
        let response = Response::builder()
            .status(status)
            .body(body.into())
            .unwrap();
        Self {
            response,
            delay: Duration::ZERO,
        }
    }

    pub fn json(status: u16, body: impl ToString) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    /// An event stream that arrives in these pieces.
    pub fn pieces(pieces: Vec<Vec<u8>>) -> Self {
        let pieces = pieces.into_iter().map(Ok::<_, std::convert::Infallible>);
        Self::new(200, Body::from_stream(futures_util::stream::iter(pieces)))
            .header("content-type", "text/event-stream")
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self::new(status, "").header("location", location)
    }

    /// The request as JSON: `method`, `target`, `headers` and `body`.
    pub fn echo(seen: &Seen) -> Self {
        let headers: Value = seen.headers.iter().cloned().collect();
        let (method, target, body) = (&seen.method, &seen.target, seen.text());
        Self::json(
            200,
            json!({"method": method, "target": target, "headers": headers, "body": body}),
        )
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.response
            .headers_mut()
            .append(name, value.parse().unwrap());
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

/// Serves HTTP/1.1 and HTTP/2 on a thread of its own until it is dropped.
pub struct Server {
    host: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    _stop: oneshot::Sender<()>,
}

impl Server {
    pub fn start(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let seen = Arc::new(Mutex::new(Vec::new()));
        let (log, answer) = (seen.clone(), Arc::new(answer));
        let app = axum::Router::new().fallback(move |request: Request| async move {
            let seen = read(request).await;
            log.lock().unwrap().push(seen.clone());
            let Reply { response, delay } = answer(&seen);
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            response
        });
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build();
            runtime.unwrap().block_on(async {
                use axum::serve::ListenerExt;
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
                tokio::spawn(axum::serve(listener, app).into_future());
                let _ = stopped.await;
            });
        });
        Self {
            host,
            seen,
            _stop: stop,
        }
    }

    /// A server that answers every request with [`Reply::echo`].
    pub fn echo() -> Self {
        Self::start(Reply::echo)
    }

    /// `127.0.0.1:port`.
    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn url(&self, target: &str) -> String {
        format!("http://{}{target}", self.host)
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn last(&self) -> Seen {
        self.seen().pop().expect("the server saw no request")
    }
}

async fn read(request: Request) -> Seen {
    let (head, body) = request.into_parts();
    let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
    Seen {
        method: head.method.to_string(),
        target: head
            .uri
            .path_and_query()
            .map(ToString::to_string)
            .unwrap_or_default(),
        version: format!("{:?}", head.version),
        headers: head
            .headers
            .iter()
            .map(|(n, v)| (n.to_string(), text(v.as_bytes())))
            .collect(),
        body: axum::body::to_bytes(body, usize::MAX)
            .await
            .unwrap_or_default()
            .into(),
    }
}

/// A loopback `host:port` that this process holds and does not listen on, so it refuses connections.
pub fn closed_address() -> String {
    static HELD: OnceLock<tokio::net::TcpSocket> = OnceLock::new();
    let socket = HELD.get_or_init(|| {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        socket
    });
    socket.local_addr().unwrap().to_string()
}
