//! Streamable HTTP, on this machine only and behind a bearer token.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::exact::{MAX_MESSAGE_BYTES, MAX_PACKED_BYTES, pack, too_large};
use super::handler::Handler;
use super::sessions::Sessions;
use super::{ServeError, Server};
use crate::lock;

/// How long the session of a client that is gone is kept.
const IDLE: Duration = Duration::from_secs(12 * 60 * 60);

const SESSION_ID: &str = "mcp-session-id";

type Service = StreamableHttpService<Handler, LocalSessionManager>;

/// A [`Server`] that is listening. Dropping it stops it.
#[must_use = "the server stops when this is dropped"]
pub struct HttpServer {
    address: SocketAddr,
    token: String,
    _stop: DropGuard,
}

impl HttpServer {
    /// The endpoint: `http://127.0.0.1:PORT/mcp`.
    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    /// What a client must send as `Authorization: Bearer …`.
    pub fn token(&self) -> &str {
        &self.token
    }
}

impl fmt::Debug for HttpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HttpServer").field(&self.address).finish()
    }
}

impl Server {
    /// Serves Streamable HTTP on `port` of 127.0.0.1, or with 0 on a free one. Without a `token` a
    /// random one is made. Requests from web pages of other machines are refused.
    pub async fn listen(&self, port: u16, token: Option<String>) -> Result<HttpServer, ServeError> {
        let token = token.unwrap_or_else(new_token);
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ServeError::Token);
        }
        let (listener, address) = listen(port).await?;
        // A session begins when its client comes, with the workspace as it is then.
        lock(&self.spare).take();

        let stop = CancellationToken::new();
        let origins = ["localhost", "127.0.0.1", "[::1]"].map(|host| format!("http://{host}:*"));
        let config = StreamableHttpServerConfig::default()
            .with_allowed_origins(origins)
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_PACKED_BYTES)
            .with_cancellation_token(stop.clone());
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(IDLE);
        let server = self.clone();
        let handler = move || Ok(Handler::new(server.clone()));
        let manager = Arc::new(sessions);
        let sessions = Arc::new(Sessions::new(manager.clone()));
        let service = Service::new(handler, manager, config);
        let expected: Arc<str> = token.as_str().into();
        let endpoint = move |request: Request| {
            answer(service.clone(), sessions.clone(), expected.clone(), request)
        };

        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        let serving = axum::serve(listener, Router::new().route("/mcp", any(endpoint)))
            .with_graceful_shutdown(stop.clone().cancelled_owned());
        tokio::spawn(serving.into_future());
        Ok(HttpServer {
            address,
            token,
            _stop: stop.drop_guard(),
        })
    }
}

async fn answer(
    service: Service,
    sessions: Arc<Sessions>,
    token: Arc<str>,
    request: Request,
) -> Response {
    let (mut head, body) = request.into_parts();
    let authorization = head.headers.remove(header::AUTHORIZATION);
    let is_permitted = (authorization.as_ref())
        .and_then(|value| value.to_str().ok()?.split_once(' '))
        .is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case("bearer") && accepts(&token, given)
        });
    if !is_permitted {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        let text = "send this server's token as `Authorization: Bearer TOKEN`\n";
        return (StatusCode::UNAUTHORIZED, challenge, text).into_response();
    }
    let Ok(body) = to_bytes(body, MAX_MESSAGE_BYTES).await else {
        return (StatusCode::PAYLOAD_TOO_LARGE, too_large() + "\n").into_response();
    };
    head.headers.remove(header::CONTENT_LENGTH);
    let is_farewell = head.method == Method::DELETE;
    let in_use = session_id(&head.headers).map(|id| sessions.used(id));
    let request = Request::from_parts(head, Body::from(pack(body.into())));
    let mut response = service.handle(request).await.into_response();
    // The Python client takes the library's 202 for a failure.
    if is_farewell && response.status() == StatusCode::ACCEPTED {
        *response.status_mut() = StatusCode::NO_CONTENT;
    }
    match (in_use, session_id(response.headers())) {
        (None, Some(id)) => sessions.begun(id).await,
        (Some(Some(in_use)), _) if response.status() == StatusCode::OK => {
            // An event stream lasts as long as its client listens.
            return response.map(|body| {
                let chunks = body.into_data_stream().inspect(move |_| {
                    let _held = &in_use;
                });
                Body::from_stream(chunks)
            });
        }
        _ => {}
    }
    response
}

fn session_id(headers: &HeaderMap) -> Option<&str> {
    headers.get(SESSION_ID)?.to_str().ok()
}

/// Takes a port of the loopback address.
pub(crate) async fn listen(port: u16) -> Result<(TcpListener, SocketAddr), ServeError> {
    let failed = |source: io::Error| ServeError::Listen { port, source };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener.map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    Ok((listener, address))
}

pub(crate) fn new_token() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Compares digests, so that the time taken says nothing of the token.
pub(crate) fn accepts(token: &str, given: &str) -> bool {
    Sha256::digest(token) == Sha256::digest(given.trim())
}
