//! The HTTP client: sends one request to one origin, and keeps the connection for the next.
//!
//! It adds no header but `Host`, follows no redirect and unpacks nothing.

mod body;
mod connect;
mod spelling;

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{HeaderName, HeaderValue, Method, Request, Response, Uri};
use hyper::body::Incoming;
use hyper::client::conn::{TrySendError, http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

pub(crate) use self::body::{RequestStream, ResponseStream};
use self::connect::Failure;
pub(crate) use self::connect::{Connector, ProxyServer, Socket};
use self::spelling::{NextSpelling, Respelt, Spelling};
use super::NetworkError;
use crate::exchange::Headers;
use crate::lock;

const MAX_HEADERS: usize = 1024;
/// Routers forget a connection that has been silent for long, and tell neither end.
const MAX_IDLE_TIME: Duration = Duration::from_secs(90);
/// How much of an HTTP/2 response may wait to be read.
const STREAM_WINDOW: u32 = 2 << 20;
/// h2 hangs up once more small frames wait than this window pays for, at 512 bytes each. It has to
/// pay for a stream whose window is full of the smallest messages.
const CONNECTION_WINDOW: u32 = 512 * STREAM_WINDOW;
/// What hyper's type for an address refuses in a path or a query.
const NOT_IN_URI: &AsciiSet = &CONTROLS.add(b'"').add(b'<').add(b'>').add(b'`');

/// A request without its body.
pub(crate) struct Head<'a> {
    pub method: &'a Method,
    /// The path and the query, as they are to travel.
    pub target: &'a str,
    pub headers: &'a Headers,
    /// Whether it gets a `Host` if it has none.
    pub adds_host: bool,
}

impl Head<'_> {
    fn may_repeat(&self) -> bool {
        self.method.is_idempotent() || self.headers.contains("idempotency-key")
    }
}

/// An HTTP/1 connection, which carries one request at a time.
struct Http1 {
    sender: http1::SendRequest<RequestStream>,
    spelling: NextSpelling,
}

enum Connection {
    Http1(Http1),
    Http2(http2::SendRequest<RequestStream>),
}

/// The connections to one origin. Clones share them.
#[derive(Clone)]
pub(crate) struct Client(Arc<Pool>);

struct Pool {
    connector: Connector,
    /// With the time of their last use, the latest last.
    idle: Mutex<Vec<(Http1, Instant)>>,
    http2: Mutex<Option<(http2::SendRequest<RequestStream>, Instant)>>,
}

/// A connection that carries a response's body, and then goes back to its pool.
struct Lease(Http1, Arc<Pool>);

impl Lease {
    fn end(self) {
        let Self(mut connection, pool) = self;
        if connection.sender.is_ready() {
            lock(&pool.idle).push((connection, Instant::now()));
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                if connection.sender.ready().await.is_ok() {
                    lock(&pool.idle).push((connection, Instant::now()));
                }
            });
        }
    }
}

type Attempt = Result<Response<ResponseStream>, TrySendError<Request<RequestStream>>>;

impl Client {
    pub fn new(connector: Connector) -> Self {
        Self(Arc::new(Pool {
            connector,
            idle: Mutex::default(),
            http2: Mutex::default(),
        }))
    }

    /// Sends a request, and waits for the head of the response. `body` is called for each attempt.
    pub async fn send<E: From<NetworkError>>(
        &self,
        head: &Head<'_>,
        body: impl Fn() -> Result<RequestStream, E>,
    ) -> Result<Response<ResponseStream>, E> {
        let origin = &self.0.connector.origin;
        let failed = |error: Failure| NetworkError::caused_by(origin, &*error);
        if let Some(connection) = self.open_connection() {
            let request = self.request(head, &connection, body()?).map_err(failed)?;
            match self.attempt(connection, request).await {
                Ok(response) => return Ok(response),
                // A server may close a connection just as we write to it.
                Err(error) if was_not_taken(&error) => {}
                Err(error) if head.may_repeat() && !error.error().is_parse() => {}
                Err(error) => return Err(failed(error.into_error().into()).into()),
            }
        }
        let body = body()?;
        Ok(Box::pin(self.send_anew(head, body)).await.map_err(failed)?)
    }

    fn open_connection(&self) -> Option<Connection> {
        let mut http2 = lock(&self.0.http2);
        http2.take_if(|(sender, used)| sender.is_closed() || used.elapsed() > MAX_IDLE_TIME);
        if let Some((sender, used)) = &mut *http2 {
            *used = Instant::now();
            return Some(Connection::Http2(sender.clone()));
        }
        let mut idle = lock(&self.0.idle);
        let (connection, _) = std::iter::from_fn(|| idle.pop())
            .find(|(it, used)| it.sender.is_ready() && used.elapsed() < MAX_IDLE_TIME)?;
        Some(Connection::Http1(connection))
    }

    async fn send_anew(
        &self,
        head: &Head<'_>,
        body: RequestStream,
    ) -> Result<Response<ResponseStream>, Failure> {
        let (stream, is_http2) = self.0.connector.connect().await?;
        let spelling = NextSpelling::default();
        let stream = TokioIo::new(Respelt::new(stream, spelling.clone()));
        let attempt = if is_http2 {
            let (sender, driver) = http2::Builder::new(TokioExecutor::new())
                .initial_stream_window_size(STREAM_WINDOW)
                .initial_connection_window_size(CONNECTION_WINDOW)
                .handshake(stream)
                .await?;
            tokio::spawn(driver);
            *lock(&self.0.http2) = Some((sender.clone(), Instant::now()));
            let connection = Connection::Http2(sender);
            let request = self.request(head, &connection, body)?;
            self.attempt(connection, request).await
        } else {
            let (mut sender, driver) = http1::Builder::new()
                .title_case_headers(true)
                .max_headers(MAX_HEADERS)
                .allow_obsolete_multiline_headers_in_responses(true)
                .allow_spaces_after_header_name_in_responses(true)
                .ignore_invalid_headers_in_responses(true)
                .handshake(stream)
                .await?;
            // With the request queued before the connection runs, any failure reaches the request.
            let response = sender.try_send_request(self.http1_request(head, &spelling, body)?);
            tokio::spawn(driver.with_upgrades());
            let response = response.await;
            response.map(|it| self.leased(it, Http1 { sender, spelling }))
        };
        attempt.map_err(|error| error.into_error().into())
    }

    async fn attempt(&self, connection: Connection, request: Request<RequestStream>) -> Attempt {
        match connection {
            Connection::Http1(mut connection) => {
                let response = connection.sender.try_send_request(request).await?;
                Ok(self.leased(response, connection))
            }
            Connection::Http2(mut sender) => {
                let response = sender.try_send_request(request).await?;
                Ok(response.map(|body| ResponseStream::new(body, None)))
            }
        }
    }

    fn leased(&self, response: Response<Incoming>, connection: Http1) -> Response<ResponseStream> {
        // After a handler's crash, servers such as uvicorn answer 500 and then hang up unannounced.
        // A POST that crossed that could not be sent again, as it may have arrived.
        let is_kept = response.status() != http::StatusCode::INTERNAL_SERVER_ERROR;
        let lease = is_kept.then(|| Lease(connection, self.0.clone()));
        response.map(|body| ResponseStream::new(body, lease))
    }

    fn request(
        &self,
        head: &Head<'_>,
        connection: &Connection,
        body: RequestStream,
    ) -> Result<Request<RequestStream>, Failure> {
        match connection {
            Connection::Http1(it) => self.http1_request(head, &it.spelling, body),
            Connection::Http2(_) => {
                let origin = self.0.connector.origin.ascii_serialization();
                let target = utf8_percent_encode(head.target, NOT_IN_URI);
                let mut request = bare_request(head, format!("{origin}{target}").parse()?, body);
                add_headers(head, &mut request)?;
                Ok(request)
            }
        }
    }

    fn http1_request(
        &self,
        head: &Head<'_>,
        spelling: &NextSpelling,
        body: RequestStream,
    ) -> Result<Request<RequestStream>, Failure> {
        let connector = &self.0.connector;
        let proxy = connector.forwarding_proxy();
        let whole = proxy.map(|_| connector.origin.ascii_serialization() + head.target);
        let target = whole.as_deref().unwrap_or(head.target);
        if !target.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("the address holds a space or a control character".into());
        }
        let uri = target.parse::<Uri>().ok();
        spelling.set(Spelling::new(uri.is_none().then_some(target), head.headers));
        let mut request = bare_request(head, uri.unwrap_or_default(), body);
        if head.adds_host && !head.headers.contains("host") {
            request.headers_mut().insert(HOST, connector.host.clone());
        }
        add_headers(head, &mut request)?;
        if let Some(login) = proxy.and_then(ProxyServer::basic_auth) {
            let entry = request.headers_mut().entry(PROXY_AUTHORIZATION);
            entry.or_insert_with(|| login.clone());
        }
        Ok(request)
    }
}

fn bare_request(head: &Head<'_>, uri: Uri, body: RequestStream) -> Request<RequestStream> {
    let mut request = Request::new(body);
    (*request.method_mut(), *request.uri_mut()) = (head.method.clone(), uri);
    request
}

fn add_headers(head: &Head<'_>, request: &mut Request<RequestStream>) -> Result<(), Failure> {
    for (name, value) in head.headers.iter() {
        let (name, value) = (
            name.parse::<HeaderName>()?,
            HeaderValue::from_bytes(value.as_bytes())?,
        );
        request.headers_mut().try_append(name, value)?;
    }
    Ok(())
}

/// Whether the request never left, or an HTTP/2 server says that it has not looked at it.
fn was_not_taken(error: &TrySendError<Request<RequestStream>>) -> bool {
    let cause = error.error().source();
    let http2 = cause.and_then(|it| it.downcast_ref::<h2::Error>());
    let is_refusal = |it: &h2::Error| {
        it.is_go_away() && it.reason() == Some(h2::Reason::NO_ERROR)
            || it.reason() == Some(h2::Reason::REFUSED_STREAM)
    };
    error.message().is_some() || http2.is_some_and(|it| it.is_remote() && is_refusal(it))
}
