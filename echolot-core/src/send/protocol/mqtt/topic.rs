//! What MQTT allows in topics, filters and other texts.

/// MQTT writes the length of a text in two bytes.
pub(super) const MAX_TEXT_BYTES: usize = u16::MAX as usize;

pub(super) fn check_text(what: &str, text: &str) -> Result<(), String> {
    if text.len() > MAX_TEXT_BYTES {
        Err(format!(
            "{what} is longer than the 65,535 bytes that MQTT allows"
        ))
    } else if text.contains('\0') {
        Err(format!(
            "{what} has a NUL character, which MQTT does not allow"
        ))
    } else {
        Ok(())
    }
}

pub(super) fn check_topic(topic: &str) -> Result<(), String> {
    check_text("a topic", topic)?;
    if topic.is_empty() {
        Err("an MQTT message needs a `topic`".to_owned())
    } else if topic.contains(['+', '#']) {
        Err(format!(
            "cannot publish to `{topic}`: `+` and `#` are for subscriptions, so name one topic"
        ))
    } else {
        Ok(())
    }
}

pub(super) fn check_filter(filter: &str) -> Result<(), String> {
    check_text("a filter", filter)?;
    if rumqttc::valid_filter(filter) {
        return Ok(());
    }
    Err(format!(
        "`{filter}` is no topic filter: `+` stands for one whole level and `#` for the last ones, as in sensors/+/state or sensors/#"
    ))
}

/// Whether a subscription takes messages away from other subscribers.
pub(super) fn is_shared(filter: &str) -> bool {
    ["$share/", "$queue/", "$exclusive/"]
        .iter()
        .any(|start| filter.starts_with(start))
}
