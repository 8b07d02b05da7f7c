//! The flags for WebSocket and Socket.IO requests, and for when to stop listening.

use echolot_core::items::ItemEdit;
use echolot_core::workspace::SocketIoVersion;

#[derive(clap::Args)]
pub struct SocketArgs {
    /// Stop listening after this many messages
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = "Messages")]
    count: Option<u64>,
    /// Stop listening at a message with this value, such as '$.done' or '$.state=idle'
    #[arg(long, value_name = "PATH[=VALUE]", help_heading = "Messages")]
    stop_when: Option<String>,
    /// A WebSocket subprotocol to offer; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Messages")]
    subprotocol: Vec<String>,
    /// Speak Socket.IO: a message is 'event JSON', or 'event? JSON' to ask for an acknowledgement
    #[arg(long, conflicts_with = "method", help_heading = "Messages")]
    socketio: bool,
    /// The Socket.IO namespace [default: the address's path]
    #[arg(long, value_name = "NAME", help_heading = "Messages")]
    namespace: Option<String>,
    /// The Socket.IO server's version: 4, 3 or 2 [default: 4]
    #[arg(long, value_name = "VERSION", value_parser = version, help_heading = "Messages")]
    socketio_version: Option<SocketIoVersion>,
    /// Where the Socket.IO server listens [default: /socket.io/]
    #[arg(long, value_name = "PATH", help_heading = "Messages")]
    socketio_path: Option<String>,
}

fn version(text: &str) -> Result<SocketIoVersion, &'static str> {
    SocketIoVersion::named(text).ok_or("expected 4, 3 or 2")
}

impl SocketArgs {
    pub fn add_to(&self, edit: &mut ItemEdit) {
        if self.socketio {
            edit.method = Some("SIO".to_owned());
        }
        let socket = &mut edit.socket;
        (socket.count, socket.version) = (self.count, self.socketio_version);
        socket.stop_when.clone_from(&self.stop_when);
        socket.subprotocols.clone_from(&self.subprotocol);
        socket.namespace.clone_from(&self.namespace);
        socket.path.clone_from(&self.socketio_path);
    }
}
