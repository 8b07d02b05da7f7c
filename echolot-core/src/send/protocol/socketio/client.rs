//! A client in one namespace: heartbeats, acknowledgements and attachments.

use std::collections::{HashMap, VecDeque};
use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, Sleep, sleep};

use super::packet::{self, Kind, Packet};
use crate::exchange::{Close, CloseKind, EndCause, Ending, Message};
use crate::send::protocol::messages::{Channel, Incoming, MAX_MESSAGE_BYTES, too_large};
use crate::send::protocol::websocket::Pipe;

const MAX_ATTACHMENTS: usize = 1000;
/// How many events may come before the server has confirmed the joining.
const MAX_EARLY_EVENTS: usize = 1000;
/// A server that pings and does not read gets no answer beyond this.
const MAX_UNSENT_BYTES: usize = 1 << 20;
/// In version 2, a binary frame starts with this byte.
const BINARY_MARK: u8 = 4;

/// How to join.
pub(super) struct Joining {
    pub namespace: String,
    pub auth: String,
    pub is_version_2: bool,
}

/// The server's first packet. Its times are in milliseconds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Greeting {
    ping_interval: u32,
    ping_timeout: u32,
}

pub(super) struct Client {
    pipe: Pipe,
    joining: Joining,
    has_joined: bool,
    /// Between two pings, and for the answer to one.
    interval: Duration,
    patience: Duration,
    heartbeat: Pin<Box<Sleep>>,
    awaits_pong: bool,
    early: VecDeque<Message>,
    /// The events that wait for an acknowledgement, by id.
    unacknowledged: HashMap<u64, String>,
    next_id: u64,
    /// A packet that waits for its attachments, and those that have come.
    unfinished: Option<(Packet, Vec<Bytes>)>,
}

fn broke(how: &str) -> EndCause {
    EndCause::Failed(format!("the server broke the Socket.IO protocol: {how}"))
}

fn closed(kind: CloseKind, reason: impl Into<String>) -> EndCause {
    EndCause::Closed(Close::new(kind, None, reason))
}

impl Client {
    pub async fn join(mut pipe: Pipe, joining: Joining) -> Result<Self, EndCause> {
        let greeting = loop {
            match pipe.next().await {
                Incoming::Message(first) => break first.data,
                Incoming::Progress => {}
                // Servers turn a client of another version away in the middle of the upgrade.
                Incoming::End(cause) => {
                    let ending = Ending::new(cause);
                    return Err(EndCause::Failed(format!(
                        "{ending}; check the `version` and the `path`"
                    )));
                }
            }
        };
        let greeting = greeting.strip_prefix(b"0").map(serde_json::from_slice);
        let Some(Ok(Greeting {
            ping_interval,
            ping_timeout,
        })) = greeting
        else {
            let problem = "this is a plain WebSocket server, not one of Socket.IO";
            return Err(EndCause::Failed(problem.to_owned()));
        };
        let time = |milliseconds: u32| Duration::from_millis(milliseconds.max(1).into());
        let mut client = Self {
            pipe,
            joining,
            has_joined: false,
            interval: time(ping_interval),
            patience: time(ping_timeout),
            heartbeat: Box::pin(sleep(Duration::ZERO)),
            awaits_pong: false,
            early: VecDeque::new(),
            unacknowledged: HashMap::new(),
            next_id: 0,
            unfinished: None,
        };
        client.heard_heartbeat();
        // Version 2 puts every client into the main namespace.
        if !client.joining.is_version_2 || client.joining.namespace != "/" {
            client.write_packet(Kind::Join, None, client.joining.auth.clone(), 0);
        }
        let mut early_bytes = 0;
        while !client.has_joined {
            if let Some(event) = client.read().await? {
                early_bytes += event.data.len();
                client.early.push_back(event);
            }
            if client.early.len() > MAX_EARLY_EVENTS || early_bytes > MAX_MESSAGE_BYTES {
                return Err(broke(
                    "it keeps sending events, and does not confirm the joining",
                ));
            }
        }
        Ok(client)
    }

    fn write(&mut self, mut frame: Message) {
        // Only a text that is not UTF-8 is refused.
        let _ = self.pipe.queue(&mut frame);
    }

    fn write_packet(&mut self, kind: Kind, id: Option<u64>, data: String, attachments: usize) {
        let packet = Packet {
            kind,
            attachments,
            namespace: self.joining.namespace.clone(),
            id,
            data,
        };
        self.write(Message::text(packet.frame()));
    }

    /// In version 2 the client pings, and later the server does.
    fn heard_heartbeat(&mut self) {
        let mut next = Instant::now() + self.interval;
        if !self.joining.is_version_2 {
            next += self.patience;
        }
        self.awaits_pong = false;
        self.heartbeat.as_mut().reset(next);
    }

    /// Handles one frame or timer, and gives the event that this completes.
    async fn read(&mut self) -> Result<Option<Message>, EndCause> {
        let frame = tokio::select! {
            biased;
            incoming = self.pipe.next() => match incoming {
                Incoming::Message(frame) => Some(frame),
                Incoming::Progress => return Ok(None),
                Incoming::End(cause) => return Err(cause),
            },
            () = &mut self.heartbeat => None,
        };
        let may_ping = self.joining.is_version_2 && !self.awaits_pong;
        if may_ping && self.heartbeat.deadline() <= Instant::now() {
            self.write(Message::text("2"));
            self.awaits_pong = true;
            (self.heartbeat.as_mut()).reset(Instant::now() + self.patience);
        }
        match frame {
            None if may_ping => Ok(None),
            None => Err(closed(CloseKind::Dropped, "ping timeout")),
            Some(frame) if frame.is_binary => self.attachment(frame.data),
            Some(frame) => self.text_frame(frame.as_text().unwrap_or_default()),
        }
    }

    fn text_frame(&mut self, text: &str) -> Result<Option<Message>, EndCause> {
        match text.split_at_checked(1).unwrap_or_default() {
            ("1", _) => return Err(closed(CloseKind::Normal, "transport close")),
            ("2", probe) if self.pipe.unsent() < MAX_UNSENT_BYTES => {
                self.write(Message::text(format!("3{probe}")));
                self.heard_heartbeat();
            }
            ("3", _) => self.heard_heartbeat(),
            ("4", packet) => {
                let packet = Packet::parse(packet).ok_or_else(|| broke("a packet is malformed"))?;
                match packet.attachments {
                    _ if self.unfinished.is_some() => {
                        return Err(broke("an attachment is missing"));
                    }
                    0 => return self.whole(packet),
                    1..=MAX_ATTACHMENTS => self.unfinished = Some((packet, Vec::new())),
                    _ => return Err(broke("a packet has more than 1,000 attachments")),
                }
            }
            _ => {}
        }
        Ok(None)
    }

    fn attachment(&mut self, mut bytes: Bytes) -> Result<Option<Message>, EndCause> {
        let Some((mut packet, mut attachments)) = self.unfinished.take() else {
            return Err(broke(
                "a binary frame belongs to no packet; only the default parser is spoken",
            ));
        };
        if self.joining.is_version_2 && bytes.first() == Some(&BINARY_MARK) {
            bytes = bytes.slice(1..);
        }
        attachments.push(bytes);
        if attachments.iter().map(Bytes::len).sum::<usize>() > MAX_MESSAGE_BYTES {
            return Err(too_large("an event of the server"));
        } else if attachments.len() < packet.attachments {
            self.unfinished = Some((packet, attachments));
            return Ok(None);
        }
        packet.data = packet::attach(&packet.data, attachments);
        self.whole(packet)
    }

    fn whole(&mut self, packet: Packet) -> Result<Option<Message>, EndCause> {
        if packet.kind == Kind::Join && packet.data.is_empty() && !self.joining.is_version_2 {
            let problem = "the server speaks Socket.IO 2; set the `version` to 2";
            return Err(EndCause::Failed(problem.to_owned()));
        }
        // In version 2, a client that the main namespace refuses gets into no other.
        let stops_joining = packet.kind == Kind::Refusal && !self.has_joined;
        if packet.namespace != self.joining.namespace && !stops_joining {
            return Ok(None);
        }
        let (mut message, detail) = match packet.kind {
            Kind::Join => {
                self.has_joined = true;
                return Ok(None);
            }
            Kind::Leave => return Err(closed(CloseKind::Normal, "io server disconnect")),
            Kind::Refusal => return Err(closed(CloseKind::Error, reason(&packet.data))),
            Kind::Event => {
                let split = packet::split_event(&packet.data);
                let (event, arguments) = split.ok_or_else(|| broke("an event has no name"))?;
                (Message::text(arguments).on(event), "ack")
            }
            Kind::Ack => {
                let event = packet.id.and_then(|id| self.unacknowledged.remove(&id));
                (
                    Message::text(packet.data).on(event.unwrap_or_default()),
                    "answers",
                )
            }
        };
        if let Some(id) = packet.id {
            message = message.with(detail, id);
        }
        Ok(Some(message))
    }
}

/// The words of a refusal, which are a string or the `message` of an object.
fn reason(json: &str) -> String {
    let value: Value = serde_json::from_str(json).unwrap_or_default();
    match (value["message"].as_str().or(value.as_str()), &value["data"]) {
        (Some(message), Value::Null) => message.to_owned(),
        (Some(message), data) => format!("{message} {data}"),
        (None, _) => json.to_owned(),
    }
}

impl Channel for Client {
    fn queue(&mut self, message: &mut Message) -> Result<(), String> {
        let event = message.event.clone();
        packet::normalize(message).map_err(|problem| format!("emit `{event}`: {problem}"))?;
        let (arguments, attachments) = packet::detach(&message.shown())?;
        if let Some(id) = message.details.get("answers") {
            self.write_packet(Kind::Ack, id.as_u64(), arguments, attachments.len());
        } else {
            let id = (message.details.get("ack") == Some(&Value::Bool(true))).then(|| {
                self.next_id += 1;
                (self.unacknowledged).insert(self.next_id, message.event.clone());
                message
                    .details
                    .insert("ack".to_owned(), self.next_id.into());
                self.next_id
            });
            let data = packet::with_event(&message.event, &arguments);
            self.write_packet(Kind::Event, id, data, attachments.len());
        }
        for mut bytes in attachments {
            if self.joining.is_version_2 {
                bytes.insert(0, BINARY_MARK);
            }
            self.write(Message::binary(bytes));
        }
        Ok(())
    }

    fn unsent(&self) -> usize {
        self.pipe.unsent()
    }

    async fn next(&mut self) -> Incoming {
        if let Some(event) = self.early.pop_front() {
            return Incoming::Message(event);
        }
        match self.read().await {
            Ok(Some(event)) => Incoming::Message(event),
            Ok(None) => Incoming::Progress,
            Err(cause) => Incoming::End(cause),
        }
    }

    fn awaits_acks(&self) -> bool {
        !self.unacknowledged.is_empty()
    }

    async fn close(&mut self) {
        self.write_packet(Kind::Leave, None, String::new(), 0);
        self.pipe.close().await;
    }
}
