//! Serves a site over HTTP/1.1, on a thread of its own.

use std::borrow::Cow;
use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::StreamExt;
use http::header::{
    ACCESS_CONTROL_ALLOW_CREDENTIALS, ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_EXPOSE_HEADERS,
    ORIGIN, SERVER, VARY,
};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Either, Full, LengthLimitError, Limited, StreamBody};
use hyper::body::{Body, Frame, Incoming};
use hyper_util::rt::TokioIo;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::sync::oneshot;

use super::memory::Memory;
use super::message::{Asked, MockReply, Payload};
use super::{Log, LogEntry, MockError, Site};
use crate::lock;
use crate::secret::{Masking, Redactor};
use crate::spec::Spec;

const MAX_BODY: usize = 32 << 20;

type Outgoing = Either<Full<Bytes>, UnsyncBoxBody<Bytes, Infallible>>;

/// Where a mock listens, and what it may see.
#[derive(Debug, Clone)]
pub struct Listen {
    address: SocketAddr,
    redactor: Option<Redactor>,
}

impl Listen {
    /// For this machine only. Port 0 is any free one.
    pub fn loopback(port: u16) -> Self {
        Self {
            address: (Ipv4Addr::LOCALHOST, port).into(),
            redactor: None,
        }
    }

    /// For the whole network.
    pub fn shared(port: u16) -> Self {
        Self {
            address: (Ipv4Addr::UNSPECIFIED, port).into(),
            redactor: None,
        }
    }

    /// Masks secrets in each request before the mock looks at it. A mock that an agent controls
    /// needs this, or its rules and schemas could test a secret piece by piece.
    #[must_use]
    pub fn masking(mut self, redactor: &Redactor) -> Self {
        self.redactor = Some(redactor.clone());
        self
    }
}

/// A running mock. Dropping it closes its port and all its connections.
#[derive(Debug)]
pub struct MockServer {
    pub(super) shared: Arc<ServerState>,
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

#[derive(Debug)]
pub(super) struct ServerState {
    state: Mutex<State>,
    log: Log,
    redactor: Option<Redactor>,
}

#[derive(Debug)]
struct State {
    site: Site,
    memory: Memory,
    random: StdRng,
}

impl MockServer {
    /// Listens, and answers from then on. It needs no async runtime of the caller's.
    pub fn start(site: Site, listen: Listen) -> Result<Self, MockError> {
        let port = listen.address.port();
        Self::spawn(site, listen).map_err(|error| MockError::Listen { port, error })
    }

    fn spawn(site: Site, listen: Listen) -> std::io::Result<Self> {
        let listener = TcpListener::bind(listen.address)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let random = StdRng::seed_from_u64(rand::random());
        let shared = Arc::new(ServerState {
            state: Mutex::new(State {
                site,
                memory: Memory::default(),
                random,
            }),
            log: Log::default(),
            redactor: listen.redactor,
        });
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        runtime.spawn(accept(listener, shared.clone()));
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new()
            .name("mock".into())
            .spawn(move || drop(runtime.block_on(stopped)))?;
        Ok(Self {
            shared,
            address,
            running: Some((stop, thread)),
        })
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Its URL on this machine, with the spec's base path: what `baseUrl` should be.
    pub fn url(&self) -> String {
        let port = self.address.port();
        format!(
            "http://127.0.0.1:{port}{}",
            self.shared.state().site.base_path()
        )
    }

    /// The requests that it answered.
    pub fn log(&self) -> &Log {
        &self.shared.log
    }

    /// Answers as `site` does from now on, on the same port. What it remembers stays.
    pub fn replace(&self, site: Site) {
        self.shared.replace(site);
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // Waiting makes sure that the port is free. A panic there was reported there.
            let _ = thread.join();
        }
    }
}

async fn accept(listener: tokio::net::TcpListener, shared: Arc<ServerState>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely, until some connection ends.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        // Without it answers only come later.
        let _ = stream.set_nodelay(true);
        let shared = shared.clone();
        tokio::spawn(async move {
            let service = hyper::service::service_fn(|request| shared.serve(request));
            let mut http = hyper::server::conn::http1::Builder::new();
            http.title_case_headers(true).writev(false);
            if let Err(error) = http.serve_connection(TokioIo::new(stream), service).await {
                tracing::debug!(%error, "a connection to a mock broke");
            }
        });
    }
}

impl ServerState {
    pub fn spec(&self) -> Option<Spec> {
        self.state().site.spec().cloned()
    }

    pub fn replace(&self, site: Site) {
        // A large spec is freed after the lock.
        let _old = std::mem::replace(&mut self.state().site, site);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    async fn serve(&self, request: Request<Incoming>) -> Result<Response<Outgoing>, Infallible> {
        let start = Instant::now();
        let (parts, body) = request.into_parts();
        let origin = parts.headers.get(ORIGIN).cloned();
        let mut asked = self.asked(parts);
        let (mut reply, delay) = match self.body(body).await {
            Ok(body) => {
                asked.body = body;
                let State {
                    site,
                    memory,
                    random,
                } = &mut *self.state();
                (site.answer(&mut asked, memory, random), site.delay)
            }
            Err((status, error)) => (MockReply::error(status, error, Vec::new()), Duration::ZERO),
        };
        let delay = delay + reply.delay;
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        add_own_headers(&mut reply.headers, origin);
        self.log.push(LogEntry {
            number: 0,
            time: jiff::Timestamp::now(),
            status: reply.status.as_u16(),
            method: asked.method.as_str().to_owned(),
            path: asked.path,
            matched: reply.matched,
            response: reply.response,
            duration: start.elapsed(),
            problems: reply.problems,
        });
        let mut response = Response::new(match reply.payload {
            Payload::Whole(bytes) => Either::Left(Full::new(bytes)),
            Payload::Events(events) => {
                let frames = events.map(|event| Ok(Frame::data(event)));
                Either::Right(StreamBody::new(frames).boxed_unsync())
            }
        });
        *response.status_mut() = reply.status;
        *response.headers_mut() = reply.headers;
        Ok(response)
    }

    fn asked(&self, mut parts: Parts) -> Asked {
        let mut path = parts.uri.path().to_owned();
        let mut query = Cow::from(parts.uri.query().unwrap_or_default());
        let mut method = parts.method;
        if let Some(redactor) = &self.redactor {
            path = redactor.redact(&path).into();
            query = String::from(redactor.redact(&query)).into();
            if redactor.holds_secret(method.as_str()) {
                method = http::Method::TRACE;
            }
            for value in parts.headers.values_mut() {
                let masked = redactor.redact(&String::from_utf8_lossy(value.as_bytes()));
                *value = HeaderValue::from_bytes(masked.as_bytes())
                    .unwrap_or(HeaderValue::from_static(""));
            }
        }
        Asked {
            method,
            path,
            query: form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect(),
            headers: parts.headers,
            ..Asked::default()
        }
    }

    async fn body(&self, body: Incoming) -> Result<Bytes, (StatusCode, &'static str)> {
        const TOO_LARGE: (StatusCode, &str) = (
            StatusCode::PAYLOAD_TOO_LARGE,
            "the body is larger than 32 MB",
        );
        const BROKEN: (StatusCode, &str) = (StatusCode::BAD_REQUEST, "the body broke off");
        if body.is_end_stream() {
            return Ok(Bytes::new());
        }
        if body.size_hint().lower() > MAX_BODY as u64 {
            return Err(TOO_LARGE);
        }
        let bytes = match Limited::new(body, MAX_BODY).collect().await {
            Ok(collected) => collected.to_bytes(),
            Err(error) if error.is::<LengthLimitError>() => return Err(TOO_LARGE),
            Err(_) => return Err(BROKEN),
        };
        let Some(redactor) = &self.redactor else {
            return Ok(bytes);
        };
        let mut masked = Vec::with_capacity(bytes.len());
        redactor
            .copy_masked(&*bytes, &mut masked, Masking::SECRETS)
            .map_err(|_| BROKEN)?;
        Ok(masked.into())
    }
}

/// Names the server and lets any web page read the answer, unless a route says otherwise.
fn add_own_headers(headers: &mut HeaderMap, origin: Option<HeaderValue>) {
    let fixed = HeaderValue::from_static;
    if let Some(origin) = origin {
        let names: Vec<&str> = headers.keys().map(HeaderName::as_str).collect();
        if let Some(names) = HeaderValue::try_from(names.join(", "))
            .ok()
            .filter(|v| !v.is_empty())
        {
            headers
                .entry(ACCESS_CONTROL_EXPOSE_HEADERS)
                .or_insert(names);
        }
        headers.entry(ACCESS_CONTROL_ALLOW_ORIGIN).or_insert(origin);
        headers
            .entry(ACCESS_CONTROL_ALLOW_CREDENTIALS)
            .or_insert(fixed("true"));
        headers.append(VARY, fixed("Origin"));
    }
    headers
        .entry(ACCESS_CONTROL_ALLOW_ORIGIN)
        .or_insert(const { HeaderValue::from_static("*") });
    headers
        .entry(SERVER)
        .or_insert(const { HeaderValue::from_static("Echolot mock") });
}
