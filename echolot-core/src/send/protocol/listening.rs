//! A request's stop conditions, filled in.

use super::duration;
use crate::body::JsonPath;
use crate::exchange::Selector;
use crate::send::SendError;
use crate::send::render::Filler;
use crate::send::wire::Listening;

impl Listening {
    pub fn of(filler: &mut Filler<'_>) -> Result<Self, SendError> {
        let context = filler.context();
        let settings = &context.resolved.request.settings;
        let expected = Some(filler.text("stop-when-equals", &settings.stop_when_equals)?);
        if !settings.stop_when.is_empty() {
            JsonPath::parse(&settings.stop_when)
                .map_err(|error| SendError::Invalid(format!("`stop-when`: {error}")))?;
        }
        let when = (!settings.stop_when.is_empty()).then(|| {
            (
                Selector::JsonPath(settings.stop_when.clone()),
                expected.filter(|text| !text.is_empty()),
            )
        });
        Ok(Self {
            limit: duration(
                settings
                    .stream_limit
                    .unwrap_or(context.engine.config().network.listen),
            ),
            is_asked_for: settings.stream_limit.is_some()
                || settings.stop_after_messages.is_some()
                || when.is_some()
                || context.engine.config().network.listen_to_any_body,
            after_messages: settings.stop_after_messages,
            after_acks: settings.stop_after_acks,
            when,
            on: settings.stop_on.trim().to_owned(),
            view: context.engine.view().cloned(),
        })
    }
}
