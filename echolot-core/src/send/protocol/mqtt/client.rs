//! A connection to a broker: its opening, the acknowledgements either way, and the pings.

use std::collections::{HashMap, HashSet, VecDeque};
use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

use super::packet::{self, Connect, Delivery, Inbound, Step, broke};
use super::reason::Reason;
use super::transport::{Moved, Transport, Wire, dropped};
use crate::exchange::{Close, CloseKind, EndCause, Message};
use crate::send::protocol::messages::{Channel, Incoming, MAX_MESSAGE_BYTES};
use crate::workspace::{MqttSubscription, MqttVersion, Qos};

/// How many messages may be unacknowledged where the broker cannot say, as in 3.1.1. Mosquitto
/// takes no more by default.
const MAX_IN_FLIGHT: usize = 20;
/// How many refusals are named.
const MAX_REFUSALS: usize = 20;

pub(super) struct Client {
    version: MqttVersion,
    transport: Transport,
    limits: Limits,
    /// Messages that came before the subscriptions were confirmed.
    early: VecDeque<Inbound>,
    last_id: u16,
    /// The topics of our messages that the broker has not finished with, by packet id.
    in_flight: HashMap<u16, String>,
    /// The broker's messages at QoS 2 that were passed on and not yet released.
    unreleased: HashSet<u16>,
    /// Whether a message is among what has yet to be written.
    is_publishing: bool,
    pings: Option<Interval>,
    is_ping_unanswered: bool,
    /// Whether the acknowledgements of the opening have yet to be reported.
    is_fresh: bool,
    /// Why nothing more can be sent, once that is so.
    end: Option<EndCause>,
    pub refusals: Refusals,
}

/// What the broker takes.
struct Limits {
    in_flight: usize,
    qos: u8,
    retain: bool,
    packet_bytes: usize,
}

/// The subscriptions and messages that the broker has turned down.
#[derive(Default)]
pub(super) struct Refusals {
    pub count: usize,
    /// The first ones: what was refused, and why.
    pub named: Vec<(String, Reason)>,
}

impl Refusals {
    fn add(&mut self, what: String, reason: Reason) {
        self.count += 1;
        if self.named.len() < MAX_REFUSALS {
            self.named.push((what, reason));
        }
    }
}

/// The broker's answer to `CONNECT`.
pub(super) enum Greeting {
    Accepted {
        has_session: bool,
    },
    Refused(Reason),
    /// It hung up, or said something that is not MQTT.
    Missing(String),
}

impl Client {
    pub fn new(version: MqttVersion, wire: Wire) -> Self {
        Self {
            version,
            transport: Transport::new(wire),
            limits: Limits {
                in_flight: MAX_IN_FLIGHT,
                qos: 2,
                retain: true,
                packet_bytes: usize::MAX,
            },
            early: VecDeque::new(),
            last_id: 0,
            in_flight: HashMap::new(),
            unreleased: HashSet::new(),
            is_publishing: false,
            pings: None,
            is_ping_unanswered: false,
            is_fresh: true,
            end: None,
            refusals: Refusals::default(),
        }
    }

    pub async fn connect(&mut self, connect: &Connect) -> Result<Greeting, String> {
        packet::write_connect(self.version, connect, &mut self.transport.outbox)?;
        while self.transport.inbox.is_empty() {
            if poll_fn(|context| self.transport.poll(context))
                .await
                .is_err()
            {
                return Ok(Greeting::Missing("it hung up without an answer".to_owned()));
            }
        }
        let is_mqtt = self.transport.inbox[0] == packet::CONNACK;
        let answer = if is_mqtt {
            self.packet().await.ok()
        } else {
            None
        };
        let Some(Inbound::ConnAck {
            reason,
            has_session,
            properties,
        }) = answer
        else {
            return Ok(Greeting::Missing("its answer is not MQTT".to_owned()));
        };
        if reason.code != 0 {
            return Ok(Greeting::Refused(reason));
        }
        let mut keep_alive = connect.keep_alive;
        if self.version == MqttVersion::V5 {
            let said = properties.as_deref();
            let in_flight = said.and_then(|it| it.receive_max).unwrap_or(u16::MAX);
            self.limits = Limits {
                in_flight: in_flight.max(1).into(),
                qos: said.and_then(|it| it.max_qos).unwrap_or(2),
                retain: said.and_then(|it| it.retain_available) != Some(0),
                packet_bytes: said.and_then(|it| it.max_packet_size).unwrap_or(u32::MAX) as usize,
            };
            keep_alive = said
                .and_then(|it| it.server_keep_alive)
                .unwrap_or(keep_alive);
        }
        self.pings = (keep_alive > 0).then(|| {
            let period = Duration::from_secs(keep_alive.into());
            let mut pings = interval_at(Instant::now() + period, period);
            pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
            pings
        });
        Ok(Greeting::Accepted { has_session })
    }

    /// Subscribes, and gives the QoS that the broker granted each filter which it did not refuse.
    pub async fn subscribe<'a>(
        &mut self,
        subscriptions: &'a [MqttSubscription],
    ) -> Result<Vec<(&'a str, u8)>, EndCause> {
        if subscriptions.is_empty() {
            return Ok(Vec::new());
        }
        let id = self.free_id();
        packet::write_subscribe(self.version, id, subscriptions, &mut self.transport.outbox)
            .map_err(EndCause::Failed)?;
        let mut early_bytes = 0;
        let (answer, words) = loop {
            match self.packet().await? {
                Inbound::SubAck(answer, words) => break (answer, words),
                Inbound::Disconnect(reason) => return Err(closed(&reason)),
                Inbound::Pong => {}
                other => {
                    early_bytes += size_of::<Inbound>();
                    if let Inbound::Publish(message, ..) = &other {
                        let details = serde_json::to_vec(&message.details).unwrap_or_default();
                        early_bytes += message.data.len() + message.event.len() + details.len();
                    }
                    self.early.push_back(other);
                }
            }
            if early_bytes > MAX_MESSAGE_BYTES {
                return Err(broke("it sent 64 MB without answering the subscription"));
            }
        };
        let start = answer.len().checked_sub(subscriptions.len());
        let codes = &answer[start.ok_or_else(|| broke("it answered only some filters"))?..];
        let mut granted = Vec::new();
        for (&code, subscription) in codes.iter().zip(subscriptions) {
            let words = words.clone();
            match (Reason { code, words }, &*subscription.filter) {
                (reason, filter) if reason.is_error() => {
                    (self.refusals).add(format!("the subscription to {filter}"), reason);
                }
                (_, filter) => granted.push((filter, code)),
            }
        }
        Ok(granted)
    }

    /// What went wrong with messages that were sent, and came out only as the connection closed.
    pub fn late_problem(&self) -> Option<EndCause> {
        match (&self.end, self.in_flight.len()) {
            (Some(EndCause::Closed(close)), _) if close.kind == CloseKind::Error => {
                self.end.clone()
            }
            (_, 0) => None,
            (_, count) => Some(EndCause::Failed(format!(
                "the broker did not acknowledge {count} of the messages, so they may be lost"
            ))),
        }
    }

    async fn packet(&mut self) -> Result<Inbound, EndCause> {
        loop {
            if let Some(packet) = packet::read(self.version, &mut self.transport.inbox)? {
                return Ok(packet);
            }
            poll_fn(|context| self.poll_transport(context)).await?;
        }
    }

    /// Moves bytes, and sends a ping when one is due.
    fn poll_transport(&mut self, context: &mut Context<'_>) -> Poll<Result<Moved, EndCause>> {
        loop {
            let moved = self.transport.poll(context);
            self.is_ping_unanswered &= !matches!(moved, Poll::Ready(Ok(Moved::Read)));
            self.is_publishing &= self.transport.unwritten() > 0;
            let pings = self.pings.as_mut();
            if !pings.is_some_and(|pings| pings.poll_tick(context).is_ready()) {
                return moved;
            }
            // A ping that waits behind a large message cannot have been answered.
            if self.is_ping_unanswered && moved.is_pending() && self.transport.unwritten() == 0 {
                return Poll::Ready(Err(dropped("the broker did not answer a ping")));
            }
            self.transport.outbox.extend_from_slice(&packet::PINGREQ);
            self.is_ping_unanswered = true;
            if moved.is_ready() {
                return moved;
            }
        }
    }

    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Result<Incoming, EndCause>> {
        let mut has_progressed = std::mem::take(&mut self.is_fresh);
        loop {
            while let Some(packet) = self.next_packet()? {
                has_progressed |= matches!(packet, Inbound::Step(..));
                if let Some(message) = self.take(packet)? {
                    return Poll::Ready(Ok(Incoming::Message(message)));
                }
            }
            if has_progressed {
                return Poll::Ready(Ok(Incoming::Progress));
            }
            has_progressed = matches!(
                std::task::ready!(self.poll_transport(context))?,
                Moved::Written
            );
        }
    }

    fn next_packet(&mut self) -> Result<Option<Inbound>, EndCause> {
        match self.early.pop_front() {
            None => packet::read(self.version, &mut self.transport.inbox),
            early => Ok(early),
        }
    }

    /// Answers a packet. A message is acknowledged only here, as it is passed on, so a broker that
    /// keeps the session also keeps what arrived too late.
    fn take(&mut self, packet: Inbound) -> Result<Option<Message>, EndCause> {
        let (answer, message) = match packet {
            Inbound::Publish(message, Qos::AtMostOnce, _) => return Ok(Some(message)),
            Inbound::Publish(message, Qos::AtLeastOnce, id) => {
                (Step::Acknowledged.packet(id), Some(message))
            }
            Inbound::Publish(message, Qos::ExactlyOnce, id) => {
                let is_new = self.unreleased.insert(id);
                (Step::Received.packet(id), is_new.then_some(message))
            }
            Inbound::Step(Step::Released, id, _) => {
                self.unreleased.remove(&id);
                (Step::Completed.packet(id), None)
            }
            Inbound::Step(Step::Received, id, reason) if !reason.is_error() => {
                (Step::Released.packet(id), None)
            }
            Inbound::Step(_, id, reason) => {
                if let Some(topic) = self.in_flight.remove(&id).filter(|_| reason.is_error()) {
                    self.refusals.add(format!("a message to {topic}"), reason);
                }
                return Ok(None);
            }
            Inbound::Pong => return Ok(None),
            Inbound::Disconnect(reason) => return Err(closed(&reason)),
            Inbound::ConnAck { .. } | Inbound::SubAck(..) => {
                return Err(broke("it answered something that was not asked"));
            }
        };
        self.transport.outbox.extend_from_slice(&answer);
        Ok(message)
    }

    /// There is one, since no message is queued while the broker's limit is reached.
    fn free_id(&mut self) -> u16 {
        loop {
            self.last_id = self.last_id.checked_add(1).unwrap_or(1);
            if !self.in_flight.contains_key(&self.last_id) {
                return self.last_id;
            }
        }
    }

    fn check_limits(&self, topic: &str, how: &Delivery<'_>) -> Result<(), String> {
        let problem = if how.qos as u8 > self.limits.qos {
            format!("takes no QoS above {}", self.limits.qos)
        } else if how.retain && !self.limits.retain {
            "retains no messages".to_owned()
        } else {
            return Ok(());
        };
        Err(format!(
            "the message to {topic} was not sent: the broker {problem}"
        ))
    }

    /// Finishes the deliveries that have begun, and waits for the broker to hang up. Hanging up on
    /// unread data would reset the connection, which may lose what was sent.
    async fn leave(&mut self) -> Result<std::convert::Infallible, EndCause> {
        let mut has_left = false;
        loop {
            if self.in_flight.is_empty() && !std::mem::replace(&mut has_left, true) {
                self.transport.outbox.extend_from_slice(&packet::DISCONNECT);
                self.pings = None;
            }
            match self.packet().await? {
                Inbound::Publish(..) => {}
                Inbound::Step(..) if has_left => {}
                other => drop(self.take(other)?),
            }
        }
    }
}

fn closed(reason: &Reason) -> EndCause {
    let kind = if reason.is_error() {
        CloseKind::Error
    } else {
        CloseKind::Normal
    };
    EndCause::Closed(Close::new(
        kind,
        Some(reason.code.into()),
        reason.to_string(),
    ))
}

impl Channel for Client {
    fn queue(&mut self, message: &mut Message) -> Result<(), String> {
        let how = Delivery::of(message)?;
        self.check_limits(&message.event, &how)?;
        let needs_ack = how.qos != Qos::AtMostOnce;
        let id = if needs_ack { self.free_id() } else { 0 };
        let (outbox, most) = (&mut self.transport.outbox, self.limits.packet_bytes);
        let before = outbox.len();
        packet::write_publish(self.version, id, message, &how, outbox)?;
        if outbox.len() - before > most {
            outbox.truncate(before);
            return Err(format!(
                "the message to {} was not sent: the broker takes packets of up to {most} bytes",
                message.event
            ));
        }
        self.is_publishing = true;
        if needs_ack {
            self.in_flight.insert(id, message.event.clone());
        }
        Ok(())
    }

    /// While the broker takes no further message, this is as if nothing could be written.
    /// Acknowledgements do not count, since on a busy connection there are always some.
    fn unsent(&self) -> usize {
        if self.in_flight.len() >= self.limits.in_flight {
            usize::MAX
        } else if self.is_publishing {
            self.transport.unwritten()
        } else {
            0
        }
    }

    async fn next(&mut self) -> Incoming {
        let next = poll_fn(|context| self.poll_next(context)).await;
        next.unwrap_or_else(|cause| Incoming::End(self.end.insert(cause).clone()))
    }

    fn awaits_acks(&self) -> bool {
        self.is_fresh || !self.in_flight.is_empty()
    }

    async fn close(&mut self) {
        if self.end.is_none() {
            let Err(cause) = self.leave().await;
            self.end = Some(cause);
        }
        self.transport.close().await;
    }
}
