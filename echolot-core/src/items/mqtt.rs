//! An MQTT request as a list of entries, which is how people and agents read and change one.
//!
//! ```text
//! subscribe lamps/+/state qos=1
//! publish lamps/7/set qos=1 retain=true {"on": true}
//! ```

use serde_json::Value;

use super::EditError;
use crate::exchange::Message;
use crate::workspace::{Mqtt, MqttMessage, MqttSubscription, MqttWill, Qos};

const VERBS: [&str; 7] = [
    "subscribe",
    "publish",
    "will",
    "client-id",
    "clean-start",
    "keep-alive",
    "version",
];
const OPTIONS: [&str; 4] = ["qos", "retain", "no-local", "content-type"];
/// Stands before a payload that would be taken for an option.
const END_OF_OPTIONS: &str = "--";
const DISABLED: &str = "# disabled: ";

pub(super) fn is_broker_address(url: &str) -> bool {
    let scheme = url.trim_start().split_once("://").unwrap_or_default().0;
    scheme.eq_ignore_ascii_case("mqtt") || scheme.eq_ignore_ascii_case("mqtts")
}

/// What `mqtt` does, in the form that [`set_entries`] reads. No entry has a line break.
pub(super) fn lines(mqtt: &Mqtt) -> Vec<String> {
    let usual = Mqtt::default();
    let mut lines = Vec::from_iter(mqtt.version.map(|it| format!("version {it}")));
    lines.extend((!mqtt.client_id.is_empty()).then(|| format!("client-id {}", mqtt.client_id)));
    lines.extend((!mqtt.clean_start).then(|| "clean-start false".to_owned()));
    let keep_alive = Some(mqtt.keep_alive).filter(|it| *it != usual.keep_alive);
    lines.extend(keep_alive.map(|it| format!("keep-alive {it}")));
    lines.extend(mqtt.will.iter().map(|it| {
        let (topic, payload) = (it.topic.clone(), it.payload.clone());
        Line {
            topic,
            payload,
            qos: it.qos,
            retain: it.retain,
            ..Line::default()
        }
        .text("will", true)
    }));
    lines.extend(mqtt.subscriptions.iter().map(|it| {
        let (topic, qos, no_local) = (it.filter.clone(), it.qos, it.no_local);
        Line {
            topic,
            qos,
            no_local,
            ..Line::default()
        }
        .text("subscribe", it.enabled)
    }));
    lines.extend(mqtt.messages.iter().cloned().map(|it| {
        let MqttMessage {
            topic,
            payload,
            qos,
            retain,
            content_type,
            ..
        } = it;
        Line {
            topic,
            payload,
            qos,
            retain,
            content_type,
            no_local: false,
        }
        .text("publish", it.enabled)
    }));
    lines
}

/// Puts the subscriptions and messages of `entries` in the place of the enabled ones, which keep their
/// names in order. The other keys change only if an entry names them.
pub(super) fn set_entries(mqtt: &mut Mqtt, entries: &[String]) -> Result<(), EditError> {
    let (mut subscriptions, mut messages) = (Vec::new(), Vec::new());
    let mut names = mqtt
        .messages
        .iter()
        .filter(|it| it.enabled)
        .map(|it| it.name.clone());
    let is_entry = |it: &&String| !it.trim().is_empty() && !it.starts_with(DISABLED);
    for entry in entries.iter().filter(is_entry) {
        let (verb, rest) = verb_and_rest(entry);
        let invalid = |problem: String| EditError::new(format!("`{verb}`: {problem}"));
        let line = || Line::read(verb, rest).map_err(invalid);
        match verb {
            "subscribe" => match line()? {
                line if line.payload.is_empty() => subscriptions.push(MqttSubscription {
                    no_local: line.no_local,
                    ..MqttSubscription::new(line.topic, line.qos)
                }),
                _ => {
                    return Err(invalid(
                        "it takes one filter, and then qos=N or no-local=true; give each further filter or message by itself".into(),
                    ));
                }
            },
            "publish" => {
                let Line {
                    topic,
                    payload,
                    qos,
                    retain,
                    content_type,
                    ..
                } = line()?;
                let (name, enabled) = (names.next().unwrap_or_default(), true);
                messages.push(MqttMessage {
                    name,
                    topic,
                    payload,
                    qos,
                    retain,
                    content_type,
                    enabled,
                });
            }
            "will" if rest.is_empty() => mqtt.will = None,
            "will" => {
                let Line {
                    topic,
                    payload,
                    qos,
                    retain,
                    ..
                } = line()?;
                mqtt.will = Some(MqttWill {
                    topic,
                    payload,
                    qos,
                    retain,
                });
            }
            "client-id" if rest.contains('\n') => return Err(invalid("it takes one line".into())),
            "client-id" => rest.clone_into(&mut mqtt.client_id),
            "clean-start" => mqtt.clean_start = flag(rest).map_err(invalid)?,
            "keep-alive" => {
                let seconds = rest.parse();
                mqtt.keep_alive =
                    seconds.map_err(|_| invalid("it takes 0 to 65535 seconds".into()))?;
            }
            "version" => mqtt.version = Some(rest.parse().map_err(invalid)?),
            _ => return Err(unknown(verb)),
        }
    }
    subscriptions.extend(mqtt.subscriptions.drain(..).filter(|it| !it.enabled));
    messages.extend(mqtt.messages.drain(..).filter(|it| !it.enabled));
    (mqtt.subscriptions, mqtt.messages) = (subscriptions, messages);
    Ok(())
}

/// The message that a `publish` entry stands for, to be sent on an open MQTT connection.
pub fn mqtt_message(entry: &str) -> Result<Message, EditError> {
    let line = match verb_and_rest(entry) {
        (verb @ "publish", rest) => Line::read(verb, rest).map_err(EditError::new)?,
        (verb, _) if VERBS.contains(&verb) => {
            return Err(EditError::new(format!(
                "only `publish` can follow once the connection is open; make `{verb}` part of the request"
            )));
        }
        (verb, _) => return Err(unknown(verb)),
    };
    let mut message = Message::text(line.payload).on(line.topic);
    let details = [
        (line.qos != Qos::AtMostOnce).then(|| ("qos", Value::from(line.qos as u8))),
        line.retain.then(|| ("retain", true.into())),
        (!line.content_type.is_empty()).then(|| ("content-type", line.content_type.into())),
    ];
    let details = details.into_iter().flatten();
    (message.details).extend(details.map(|(name, value)| (name.to_owned(), value)));
    Ok(message)
}

/// Whether a bare word is hardly meant as a topic.
fn is_misread(word: &str) -> bool {
    word.starts_with('\'') || word.contains("{\"")
}

fn verb_and_rest(entry: &str) -> (&str, &str) {
    let entry = entry.trim_start();
    match entry.split_once(char::is_whitespace).unwrap_or((entry, "")) {
        // A payload goes on to the very end.
        (verb @ ("publish" | "will"), rest) => (verb, rest.trim_start()),
        (verb, rest) => (verb, rest.trim()),
    }
}

/// Only a word that is close to a verb is quoted, since any other may be a payload.
fn unknown(verb: &str) -> EditError {
    let typed = verb.to_lowercase();
    let is_close = |it: &&str| {
        strsim::osa_distance(&typed, it) <= 2 || typed.len() >= 3 && it.starts_with(&typed)
    };
    EditError::new(match VERBS.into_iter().find(is_close) {
        Some(meant) => format!("MQTT has no `{verb}`; did you mean `{meant}`?"),
        None => "each message of an MQTT request is written like `subscribe FILTER [qos=1]` or `publish TOPIC [qos=1] [retain=true] PAYLOAD`".to_owned(),
    })
}

/// The option that the first or the last word of `payload` was probably meant to be.
fn stray_option(payload: &str) -> Option<&'static str> {
    let mut words = payload.split_whitespace();
    let (first, last) = (words.next()?, words.next_back().and_then(option));
    let (name, value) = first.split_once(['=', ':']).unwrap_or((first, ""));
    let name = match name {
        // As mosquitto_pub has them.
        "-q" => "qos".to_owned(),
        "-r" => "retain".to_owned(),
        _ => name.trim_start_matches('-').to_lowercase(),
    };
    let takes = |option: &str, value: &str| match option {
        "qos" => value.parse::<Qos>().is_ok(),
        "content-type" => value.contains('/') && !value.contains('"'),
        _ => flag(value).is_ok(),
    };
    OPTIONS.into_iter().find(|option| {
        // `pos=1` is a payload, and `qso=1` is not.
        let is_close = name.starts_with(&option[..1])
            && strsim::osa_distance(&name, option) <= option.len().div_ceil(3).min(2);
        name == *option
            || is_close && takes(option, value)
            || last.is_some_and(|(name, value)| name == *option && takes(option, value))
    })
}

/// What follows `subscribe`, `publish` or `will`.
#[derive(Default)]
struct Line {
    topic: String,
    qos: Qos,
    retain: bool,
    no_local: bool,
    content_type: String,
    payload: String,
}

impl Line {
    fn read(verb: &str, text: &str) -> Result<Self, String> {
        let (topic, mut rest) = word(text);
        if topic.is_empty() {
            return Err("it needs a topic".to_owned());
        } else if !text.starts_with('"') && is_misread(&topic) {
            return Err("put a space between the topic and the payload, and a topic that needs quotes in double ones".to_owned());
        }
        let mut line = Self {
            topic,
            ..Self::default()
        };
        while let Some((name, after)) = option(rest) {
            let value;
            (value, rest) = word(after);
            match (verb, name) {
                (_, "qos") => line.qos = value.parse()?,
                ("publish" | "will", "retain") => line.retain = flag(&value)?,
                ("subscribe", "no-local") => line.no_local = flag(&value)?,
                ("publish", "content-type") => line.content_type = value,
                _ => return Err(format!("it has no option `{name}`")),
            }
        }
        let marked = rest
            .strip_prefix(END_OF_OPTIONS)
            .and_then(|it| it.strip_prefix(' '));
        line.payload = match marked {
            Some(quoted) => serde_json::from_str(quoted).unwrap_or_else(|_| quoted.to_owned()),
            None => match stray_option(rest).filter(|_| verb != "subscribe") {
                Some(name) => {
                    return Err(format!(
                        "the payload seems to hold the option `{name}`; write it as `{name}=VALUE` right after the topic, or put `{END_OF_OPTIONS} ` before a payload that is meant so"
                    ));
                }
                None if ["\npublish ", "\nsubscribe "]
                    .iter()
                    .any(|it| rest.contains(it)) =>
                {
                    return Err(format!(
                        "the payload seems to hold a further entry; give each by itself, or put `{END_OF_OPTIONS} ` before a payload that is meant so"
                    ));
                }
                None => rest.to_owned(),
            },
        };
        Ok(line)
    }

    fn text(&self, verb: &str, is_enabled: bool) -> String {
        let start = if is_enabled { "" } else { DISABLED };
        let mut words = vec![format!("{start}{verb}"), quoted(&self.topic)];
        words.extend((self.qos != Qos::AtMostOnce).then(|| format!("qos={}", self.qos as u8)));
        words.extend(self.retain.then(|| "retain=true".to_owned()));
        words.extend(self.no_local.then(|| "no-local=true".to_owned()));
        if !self.content_type.is_empty() {
            words.push(format!("content-type={}", quoted(&self.content_type)));
        }
        let payload = &*self.payload;
        let is_plain = payload.trim() == payload
            && !payload.starts_with(END_OF_OPTIONS)
            && stray_option(payload).is_none()
            && !payload.contains(['\n', '\r']);
        if !is_plain {
            words.push(format!("{END_OF_OPTIONS} {}", Value::from(payload)));
        } else if !payload.is_empty() {
            words.push(payload.to_owned());
        }
        words.join(" ")
    }
}

fn option(text: &str) -> Option<(&str, &str)> {
    text.split_once('=')
        .filter(|(name, _)| OPTIONS.contains(name))
}

fn flag(text: &str) -> Result<bool, String> {
    text.parse()
        .map_err(|_| format!("write true or false, and not `{text}`"))
}

/// The first word, which is a JSON string if it has spaces, and what follows it.
fn word(text: &str) -> (String, &str) {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    if text.starts_with('"')
        && let Some(Ok(word)) = strings.next()
    {
        return (word, text[strings.byte_offset()..].trim_start());
    }
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word.to_owned(), rest.trim_start())
}

fn quoted(text: &str) -> String {
    if text.starts_with('"') || is_misread(text) || text.contains(char::is_whitespace) {
        Value::from(text).to_string()
    } else {
        text.to_owned()
    }
}
