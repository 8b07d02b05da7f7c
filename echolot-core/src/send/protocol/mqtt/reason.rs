//! The reason codes of MQTT.

use std::fmt;

/// A reason code of MQTT 5, or a return code of 3.1.1, with the broker's own words if it gave any.
#[derive(Default)]
pub(super) struct Reason {
    pub code: u8,
    pub words: Option<String>,
}

impl Reason {
    /// For the codes of acknowledgements and of a disconnection. Any code of a `CONNACK` but 0 is a
    /// refusal.
    pub fn is_error(&self) -> bool {
        self.code >= 0x80
    }

    pub fn refuses_version(&self) -> bool {
        matches!(self.code, 1 | 0x84)
    }

    /// The HTTP status that a refusal for this reason is like.
    pub fn status(&self) -> u16 {
        match self.code {
            4 | 0x86 => 401,
            5 | 0x87 | 0x8A => 403,
            3 | 0x88 | 0x89 | 0x97 | 0x9F => 503,
            _ => 400,
        }
    }

    fn name(&self) -> &'static str {
        match self.code {
            0 => "Normal disconnection",
            1 | 0x84 => "Unsupported protocol version",
            2 | 0x85 => "Client identifier not valid",
            3 | 0x88 => "Server unavailable",
            4 | 0x86 => "Bad user name or password",
            5 | 0x87 => "Not authorized",
            0x80 => "Unspecified error",
            0x81 => "Malformed packet",
            0x82 => "Protocol error",
            0x83 => "Implementation specific error",
            0x89 => "Server busy",
            0x8A => "Banned",
            0x8B => "Server shutting down",
            0x8C => "Bad authentication method",
            0x8D => "Keep alive timeout",
            0x8E => "Session taken over",
            0x8F => "Topic filter invalid",
            0x90 => "Topic name invalid",
            0x91 => "Packet identifier in use",
            0x92 => "Packet identifier not found",
            0x93 => "Receive maximum exceeded",
            0x94 => "Topic alias invalid",
            0x95 => "Packet too large",
            0x96 => "Message rate too high",
            0x97 => "Quota exceeded",
            0x98 => "Administrative action",
            0x99 => "Payload format invalid",
            0x9A => "Retain not supported",
            0x9B => "QoS not supported",
            0x9C => "Use another server",
            0x9D => "Server moved",
            0x9E => "Shared subscriptions not supported",
            0x9F => "Connection rate exceeded",
            0xA0 => "Maximum connect time",
            0xA1 => "Subscription identifiers not supported",
            0xA2 => "Wildcard subscriptions not supported",
            _ => "Unknown reason",
        }
    }
}

/// Its name, and the broker's words.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match self.words.as_deref().filter(|it| !it.is_empty()) {
            Some(words) => write!(f, ": {}", crate::body::clip(words, 300)),
            None => Ok(()),
        }
    }
}
