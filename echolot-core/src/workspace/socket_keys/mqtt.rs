//! The keys of an MQTT request, between its file and its model.

use super::{MessageTable, RequestFile};
use crate::workspace::{Mqtt, MqttMessage, MqttVersion};

impl RequestFile {
    pub fn take_mqtt(&mut self) -> Result<Mqtt, String> {
        // Taking it for an empty payload would delete a retained message.
        if self.messages.iter().any(|it| !it.text.is_empty()) {
            return Err("an MQTT message has its content in `payload`, and not in `text`".into());
        }
        let messages = self.messages.drain(..).map(|it| MqttMessage {
            name: it.name,
            topic: it.topic,
            payload: it.payload,
            qos: it.qos,
            retain: it.retain,
            content_type: it.content_type,
            enabled: it.enabled,
        });
        let usual = Mqtt::default();
        Ok(Mqtt {
            messages: messages.collect(),
            version: self.version.as_ref().map(version_in).transpose()?,
            client_id: std::mem::take(&mut self.client_id),
            clean_start: self.clean_start.unwrap_or(usual.clean_start),
            keep_alive: self.keep_alive.unwrap_or(usual.keep_alive),
            will: self.will.take(),
            subscriptions: std::mem::take(&mut self.subscriptions),
        })
    }

    /// `written` is the `version` that the file has had, which keeps its spelling.
    pub fn set_mqtt(&mut self, mqtt: &Mqtt, written: Option<toml::Value>) {
        let messages = mqtt.messages.iter().cloned().map(|it| MessageTable {
            name: it.name,
            topic: it.topic,
            payload: it.payload,
            qos: it.qos,
            retain: it.retain,
            content_type: it.content_type,
            enabled: it.enabled,
            ..MessageTable::default()
        });
        let usual = Mqtt::default();
        self.messages = messages.collect();
        self.version = mqtt.version.map(|version| {
            let kept = written.filter(|it| version_in(it) == Ok(version));
            kept.unwrap_or_else(|| version.to_string().into())
        });
        self.client_id.clone_from(&mqtt.client_id);
        self.clean_start = Some(mqtt.clean_start).filter(|it| *it != usual.clean_start);
        self.keep_alive = Some(mqtt.keep_alive).filter(|it| *it != usual.keep_alive);
        self.will.clone_from(&mqtt.will);
        self.subscriptions.clone_from(&mqtt.subscriptions);
    }
}

fn version_in(value: &toml::Value) -> Result<MqttVersion, String> {
    (value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned))
    .parse()
}
