//! The packets of both versions of MQTT in one form, on rumqttc's codec.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::{Bytes, BytesMut};
use rumqttc::mqttbytes::v4;
use rumqttc::v5::mqttbytes::{self as codec5, v5};
use serde_json::Value;

use super::reason::Reason;
use super::topic::{check_text, check_topic};
use crate::exchange::{EndCause, Message};
use crate::send::protocol::messages::{MAX_MESSAGE_BYTES, too_large};
use crate::workspace::{MqttSubscription, MqttVersion, Qos};

/// The first byte of a `CONNACK`.
pub(super) const CONNACK: u8 = 0x20;
pub(super) const PINGREQ: [u8; 2] = [0xC0, 0];
pub(super) const DISCONNECT: [u8; 2] = [0xE0, 0];
/// A packet has its topic and properties besides the message.
pub(super) const MAX_PACKET_BYTES: usize = MAX_MESSAGE_BYTES + (128 << 10);

/// The content of a `CONNECT`.
pub(super) struct Connect {
    pub client_id: String,
    pub clean_start: bool,
    pub keep_alive: u16,
    /// The user name and the password.
    pub login: Option<(String, String)>,
    pub will: Option<Message>,
}

/// The steps that follow a `PUBLISH` at QoS 1 or 2. Each has the first byte of its packet.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Acknowledged = 0x40,
    Received = 0x50,
    Released = 0x62,
    Completed = 0x70,
}

impl Step {
    /// Its packet, which is the same in both versions.
    pub fn packet(self, id: u16) -> [u8; 4] {
        let [high, low] = id.to_be_bytes();
        [self as u8, 2, high, low]
    }
}

/// A packet from the broker.
pub(super) enum Inbound {
    ConnAck {
        reason: Reason,
        has_session: bool,
        properties: Option<Box<v5::ConnAckProperties>>,
    },
    /// What follows its packet id, which ends with a code for each filter.
    SubAck(Vec<u8>, Option<String>),
    Publish(Message, Qos, u16),
    Step(Step, u16, Reason),
    Pong,
    Disconnect(Reason),
}

/// How a message is to be published, as its details say.
pub(super) struct Delivery<'a> {
    pub qos: Qos,
    pub retain: bool,
    pub content_type: Option<&'a str>,
}

impl<'a> Delivery<'a> {
    pub fn of(message: &'a Message) -> Result<Self, String> {
        check_topic(&message.event)?;
        let mut delivery = Self {
            qos: Qos::AtMostOnce,
            retain: false,
            content_type: None,
        };
        for (name, value) in &message.details {
            match (&**name, value) {
                ("qos", value) => delivery.qos = value.to_string().parse()?,
                ("retain", Value::Bool(retain)) => delivery.retain = *retain,
                ("content-type", Value::String(text)) => {
                    check_text("`content-type`", text)?;
                    delivery.content_type = Some(text);
                }
                _ => {
                    return Err(format!(
                        "an MQTT message cannot have `{name}` = {value}; it takes `qos` (0 to 2), `retain` (true or false) and `content-type`"
                    ));
                }
            }
        }
        Ok(delivery)
    }

    /// Says so in the details of `message`, which leave out what is usual.
    pub fn mark(&self, mut message: Message) -> Message {
        if self.qos != Qos::AtMostOnce {
            message = message.with("qos", self.qos as u8);
        }
        if self.retain {
            message = message.with("retain", true);
        }
        match self.content_type.filter(|it| !it.is_empty()) {
            Some(content_type) => message.with("content-type", content_type),
            None => message,
        }
    }
}

fn qos4(qos: Qos) -> rumqttc::QoS {
    rumqttc::qos(qos as u8).unwrap_or(rumqttc::QoS::AtMostOnce)
}

fn qos5(qos: Qos) -> codec5::QoS {
    codec5::qos(qos as u8).unwrap_or(codec5::QoS::AtMostOnce)
}

fn written<E: ToString>(result: Result<usize, E>) -> Result<(), String> {
    result.map(drop).map_err(|error| error.to_string())
}

pub(super) fn write_connect(
    version: MqttVersion,
    connect: &Connect,
    out: &mut BytesMut,
) -> Result<(), String> {
    let will = connect.will.as_ref();
    let will = will.map(|it| Delivery::of(it).map(|how| (it, how)));
    let (will, login) = (will.transpose()?, connect.login.as_ref());
    if version == MqttVersion::V311 {
        let mut packet = v4::Connect::new(&connect.client_id);
        (packet.keep_alive, packet.clean_session) = (connect.keep_alive, connect.clean_start);
        packet.login = login.map(|(user, password)| v4::Login::new(user, password));
        packet.last_will = will.map(|(it, how)| {
            v4::LastWill::new(&it.event, it.data.to_vec(), qos4(how.qos), how.retain)
        });
        return written(packet.write(out));
    }
    let packet = v5::Connect {
        keep_alive: connect.keep_alive,
        client_id: connect.client_id.clone(),
        clean_start: connect.clean_start,
        // Without this, MQTT 5 ends a session with its connection. 3.1.1 keeps it.
        properties: (!connect.clean_start).then(|| v5::ConnectProperties {
            session_expiry_interval: Some(u32::MAX),
            ..v5::ConnectProperties::new()
        }),
    };
    let login = login.map(|(user, password)| v5::Login::new(user, password));
    let will = will.map(|(it, how)| {
        v5::LastWill::new(&it.event, it.data.to_vec(), qos5(how.qos), how.retain, None)
    });
    written(packet.write(&will, &login, out))
}

pub(super) fn write_subscribe(
    version: MqttVersion,
    id: u16,
    subscriptions: &[MqttSubscription],
    out: &mut BytesMut,
) -> Result<(), String> {
    let all = subscriptions.iter();
    if version == MqttVersion::V311 {
        let filters = all.map(|it| v4::SubscribeFilter::new(it.filter.clone(), qos4(it.qos)));
        let (pkid, filters) = (id, filters.collect());
        return written(v4::Subscribe { pkid, filters }.write(out));
    }
    let filters = all.map(|it| v5::Filter {
        nolocal: it.no_local,
        ..v5::Filter::new(&it.filter, qos5(it.qos))
    });
    let packet = v5::Subscribe {
        pkid: id,
        filters: filters.collect(),
        properties: None,
    };
    written(packet.write(out))
}

pub(super) fn write_publish(
    version: MqttVersion,
    id: u16,
    message: &Message,
    how: &Delivery<'_>,
    out: &mut BytesMut,
) -> Result<(), String> {
    let (topic, payload) = (message.event.clone(), message.data.clone());
    if version == MqttVersion::V311 {
        let mut packet = v4::Publish::from_bytes(topic, qos4(how.qos), payload);
        (packet.pkid, packet.retain) = (id, how.retain);
        return written(packet.write(out));
    }
    let properties = how.content_type.map(|text| v5::PublishProperties {
        content_type: Some(text.to_owned()),
        ..v5::PublishProperties::default()
    });
    let packet = v5::Publish {
        dup: false,
        qos: qos5(how.qos),
        retain: how.retain,
        topic: topic.into(),
        pkid: id,
        payload,
        properties,
    };
    written(packet.write(out))
}

pub(super) fn broke(problem: impl std::fmt::Display) -> EndCause {
    EndCause::Failed(format!("the broker broke the protocol: {problem}"))
}

/// Takes the next packet from `buffer`, if the whole of it is there.
pub(super) fn read(
    version: MqttVersion,
    buffer: &mut BytesMut,
) -> Result<Option<Inbound>, EndCause> {
    let length = match v5::check(buffer.iter(), Some(MAX_PACKET_BYTES as u32)) {
        Ok(header) => header.frame_length(),
        Err(codec5::Error::InsufficientBytes(_)) => return Ok(None),
        Err(codec5::Error::PayloadSizeLimitExceeded { .. }) => {
            return Err(too_large("a message of the broker"));
        }
        Err(error) => return Err(broke(error)),
    };
    let kind = buffer[0] >> 4;
    if kind == 3 {
        return read_publish(version, buffer).map(Some);
    }
    // rumqttc knows only some reason codes and not the short forms of packets, so the codes are
    // read here, and it reads the properties.
    let mut frame = buffer.split_to(length);
    let length_bytes = 1 + frame[1..].iter().take_while(|byte| **byte >= 0x80).count();
    let body = frame[1 + length_bytes..].to_vec();
    let parsed = (version == MqttVersion::V5).then(|| v5::Packet::read(&mut frame, None).ok());
    let (mut properties, parsed) = (None, parsed.flatten());
    let words = match parsed {
        Some(v5::Packet::ConnAck(it)) => {
            properties = it.properties.map(Box::new);
            properties.as_ref().and_then(|it| it.reason_string.clone())
        }
        Some(v5::Packet::SubAck(it)) => it.properties.and_then(|it| it.reason_string),
        Some(v5::Packet::PubAck(it)) => it.properties.and_then(|it| it.reason_string),
        Some(v5::Packet::PubRec(it)) => it.properties.and_then(|it| it.reason_string),
        Some(v5::Packet::Disconnect(it)) => it.properties.and_then(|it| it.reason_string),
        _ => None,
    };
    let reason = |rest: &[u8]| Reason {
        code: rest.first().copied().unwrap_or_default(),
        words: words.clone(),
    };
    Ok(Some(match (kind, &*body) {
        (2, [flags, code, ..]) => Inbound::ConnAck {
            reason: reason(&[*code]),
            has_session: flags & 1 == 1,
            properties,
        },
        (4..=7, [high, low, rest @ ..]) => {
            let steps = [
                Step::Acknowledged,
                Step::Received,
                Step::Released,
                Step::Completed,
            ];
            let id = u16::from_be_bytes([*high, *low]);
            Inbound::Step(steps[usize::from(kind - 4)], id, reason(rest))
        }
        (9, [_, _, rest @ ..]) => Inbound::SubAck(rest.to_vec(), words),
        (13, _) => Inbound::Pong,
        (14, rest) => Inbound::Disconnect(reason(rest)),
        _ => {
            return Err(broke(format_args!(
                "it sent a packet of type {kind} that has no place here"
            )));
        }
    }))
}

fn read_publish(version: MqttVersion, buffer: &mut BytesMut) -> Result<Inbound, EndCause> {
    let first = buffer[0];
    let (topic, payload, id, properties) = if version == MqttVersion::V311 {
        match v4::Packet::read(buffer, MAX_PACKET_BYTES).map_err(broke)? {
            v4::Packet::Publish(it) => (it.topic, it.payload, it.pkid, None),
            _ => return Err(broke("a message cannot be read")),
        }
    } else {
        match v5::Packet::read(buffer, None).map_err(broke)? {
            v5::Packet::Publish(it) => {
                let topic = str::from_utf8(&it.topic).map_err(|_| broke("a topic is not UTF-8"))?;
                (topic.to_owned(), it.payload, it.pkid, it.properties)
            }
            _ => return Err(broke("a message cannot be read")),
        }
    };
    if payload.len() > MAX_MESSAGE_BYTES {
        return Err(too_large("a message of the broker"));
    }
    let delivery = Delivery {
        qos: match first >> 1 & 3 {
            0 => Qos::AtMostOnce,
            1 => Qos::AtLeastOnce,
            _ => Qos::ExactlyOnce,
        },
        retain: first & 1 == 1,
        content_type: properties
            .as_ref()
            .and_then(|it| it.content_type.as_deref()),
    };
    let (qos, mut message) = (delivery.qos, delivery.mark(of_bytes(payload).on(topic)));
    if let Some(properties) = properties {
        message = with_properties(message, properties);
    }
    Ok(Inbound::Publish(message, qos, id))
}

/// MQTT carries bytes, which count as text if they are UTF-8.
fn of_bytes(data: Bytes) -> Message {
    Message {
        is_binary: str::from_utf8(&data).is_err(),
        data,
        ..Message::default()
    }
}

fn with_properties(mut message: Message, properties: v5::PublishProperties) -> Message {
    if let Some(topic) = properties.response_topic {
        message = message.with("response-topic", topic);
    }
    if let Some(data) = properties.correlation_data {
        message = match str::from_utf8(&data) {
            Ok(text) => message.with("correlation-data", text),
            Err(_) => message.with("correlation-data-base64", BASE64_STANDARD.encode(&data)),
        };
    }
    let mut own = serde_json::Map::new();
    for (name, value) in properties.user_properties {
        match own.get_mut(&name) {
            None => drop(own.insert(name, value.into())),
            Some(Value::Array(values)) => values.push(value.into()),
            Some(first) => *first = Value::Array(vec![first.take(), value.into()]),
        }
    }
    if own.is_empty() {
        message
    } else {
        message.with("user-properties", own)
    }
}
