//! What is particular to an MQTT request.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::fields::{is_default, is_true, text, yes};

/// A session with an MQTT broker: it connects, subscribes, publishes and listens. The login is the
/// request's `basic` auth.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Mqtt {
    /// Absent: 5, and then 3.1.1 if the broker refuses that.
    pub version: Option<MqttVersion>,
    /// Empty for a random one.
    pub client_id: String,
    /// Whether the broker drops the session that it has kept for the client id.
    pub clean_start: bool,
    /// Seconds between pings; 0 for none.
    pub keep_alive: u16,
    /// What the broker publishes if the connection breaks.
    pub will: Option<MqttWill>,
    /// What to listen to.
    pub subscriptions: Vec<MqttSubscription>,
    /// What to publish, in order.
    pub messages: Vec<MqttMessage>,
}

impl Default for Mqtt {
    fn default() -> Self {
        Self {
            version: None,
            client_id: String::new(),
            clean_start: true,
            keep_alive: 60,
            will: None,
            subscriptions: Vec::new(),
            messages: Vec::new(),
        }
    }
}

/// A version of MQTT. Files write `5` or `"3.1.1"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MqttVersion {
    /// MQTT 3.1.1.
    V311,
    /// MQTT 5.
    V5,
}

impl FromStr for MqttVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "5" | "5.0" => Ok(Self::V5),
            "3.1.1" => Ok(Self::V311),
            other => Err(format!(
                "MQTT has no version `{other}` here; use 5 or \"3.1.1\""
            )),
        }
    }
}

impl fmt::Display for MqttVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::V311 => "3.1.1",
            Self::V5 => "5",
        })
    }
}

impl Serialize for MqttVersion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for MqttVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// How often an MQTT message may arrive. Files write its number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "u8")]
pub enum Qos {
    /// QoS 0.
    #[default]
    AtMostOnce = 0,
    /// QoS 1.
    AtLeastOnce = 1,
    /// QoS 2.
    ExactlyOnce = 2,
}

impl From<Qos> for u8 {
    fn from(qos: Qos) -> Self {
        qos as Self
    }
}

impl FromStr for Qos {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "0" => Ok(Self::AtMostOnce),
            "1" => Ok(Self::AtLeastOnce),
            "2" => Ok(Self::ExactlyOnce),
            other => Err(format!("`qos` is 0, 1 or 2, and not `{other}`")),
        }
    }
}

impl<'de> Deserialize<'de> for Qos {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// The `[will]` of an MQTT request.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MqttWill {
    /// Its topic.
    pub topic: String,
    /// Its content.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "text")]
    pub payload: String,
    /// How it is delivered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub qos: Qos,
    /// Whether the broker keeps it for later subscribers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retain: bool,
}

/// One of the `[[subscriptions]]` of an MQTT request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct MqttSubscription {
    /// A topic, in which `+` stands for one level and `#` for the rest.
    pub filter: String,
    /// The highest QoS at which its messages arrive.
    #[serde(default, skip_serializing_if = "is_default")]
    pub qos: Qos,
    /// Whether it leaves out what this connection publishes. It needs MQTT 5.
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_local: bool,
    /// A disabled one is kept, but not subscribed to.
    #[serde(default = "yes", skip_serializing_if = "is_true")]
    pub enabled: bool,
}

impl MqttSubscription {
    /// A subscription to `filter`.
    pub fn new(filter: impl Into<String>, qos: Qos) -> Self {
        Self {
            filter: filter.into(),
            qos,
            no_local: false,
            enabled: true,
        }
    }
}

/// One of the `[[messages]]` of an MQTT request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct MqttMessage {
    /// A label, which is not sent.
    pub name: String,
    /// Its topic.
    pub topic: String,
    /// Its content.
    pub payload: String,
    /// How it is delivered.
    pub qos: Qos,
    /// Whether the broker keeps it for later subscribers.
    pub retain: bool,
    /// The type of its content; empty for none. It needs MQTT 5.
    pub content_type: String,
    /// A disabled one is kept, but not published.
    pub enabled: bool,
}

impl MqttMessage {
    /// A message at QoS 0.
    pub fn new(topic: impl Into<String>, payload: impl Into<String>) -> Self {
        Self {
            name: String::new(),
            topic: topic.into(),
            payload: payload.into(),
            qos: Qos::default(),
            retain: false,
            content_type: String::new(),
            enabled: true,
        }
    }
}
