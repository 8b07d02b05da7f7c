//! A WebSocket server on loopback, whose side of each conversation a test writes.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub use tokio_tungstenite::tungstenite::Message as Frame;
use tokio_tungstenite::tungstenite::handshake::server::{Request, Response};
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::{WebSocket, accept_hdr};

/// Talks to each client on a thread of its own. It accepts the last subprotocol that is offered.
pub struct SocketServer {
    host: String,
    heard: Arc<Mutex<Vec<Frame>>>,
}

/// The server's end of one connection. Dropping it hangs up without a close frame.
pub struct Peer {
    /// The opening request.
    pub request: Request,
    socket: WebSocket<TcpStream>,
    heard: Arc<Mutex<Vec<Frame>>>,
}

impl SocketServer {
    /// Starts a server that runs `talk` for each connection.
    pub fn start(talk: impl Fn(&mut Peer) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let (talk, heard) = (Arc::new(talk), Arc::<Mutex<Vec<Frame>>>::default());
        let shared = heard.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (talk, heard) = (talk.clone(), shared.clone());
                std::thread::spawn(move || Peer::accept(stream, heard).map(|mut it| talk(&mut it)));
            }
        });
        Self { host, heard }
    }

    /// A server that sends each message back.
    pub fn echo() -> Self {
        Self::start(|peer| while peer.read().is_some_and(|frame| peer.send(frame)) {})
    }

    /// The `ws://` address of `target`.
    pub fn url(&self, target: &str) -> String {
        format!("ws://{}{target}", self.host)
    }

    /// The messages that it has read.
    pub fn heard(&self) -> Vec<Frame> {
        self.heard.lock().unwrap().clone()
    }
}

impl Peer {
    #[allow(
        clippy::result_large_err,
        reason = "the library sets the callback's type"
    )]
    fn accept(stream: TcpStream, heard: Arc<Mutex<Vec<Frame>>>) -> Option<Self> {
        const PROTOCOL: &str = "sec-websocket-protocol";
        stream.set_nodelay(true).ok()?;
        let mut request = Request::default();
        let socket = accept_hdr(stream, |asked: &Request, mut response: Response| {
            request = asked.clone();
            if let Some(offered) = asked.headers().get(PROTOCOL) {
                let last = offered.to_str().unwrap().rsplit(", ").next().unwrap();
                (response.headers_mut()).insert(PROTOCOL, last.parse().unwrap());
            }
            Ok(response)
        });
        let socket = socket.ok()?;
        Some(Self {
            request,
            socket,
            heard,
        })
    }

    /// The next text or binary message; `None` once the client has gone.
    pub fn read(&mut self) -> Option<Frame> {
        let mut frames = std::iter::from_fn(|| self.socket.read().ok());
        let frame = frames.find(|it| it.is_text() || it.is_binary())?;
        self.heard.lock().unwrap().push(frame.clone());
        Some(frame)
    }

    /// Sends a message, and says whether the client is still there.
    pub fn send(&mut self, frame: impl Into<Frame>) -> bool {
        self.socket.send(frame.into()).is_ok()
    }

    /// Writes bytes as they are, and says whether the client is still there.
    pub fn send_raw(&mut self, bytes: &[u8]) -> bool {
        self.socket.get_mut().write_all(bytes).is_ok()
    }

    /// Reads until the client has gone.
    pub fn hold(&mut self) {
        while self.read().is_some() {}
    }

    /// Closes the connection in order.
    pub fn close(&mut self, code: u16, reason: &str) {
        let (code, reason) = (code.into(), reason.into());
        let _ = self.socket.close(Some(CloseFrame { code, reason }));
        self.hold();
    }
}
