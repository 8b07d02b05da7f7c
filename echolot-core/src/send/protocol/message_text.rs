//! The text of the messages that a request sends.

use crate::body::Body;
use crate::exchange::Message;
use crate::send::SendError;
use crate::send::render::Filler;
use crate::template::Escape;
use crate::workspace::Syntax;

/// Fills in the text of a message. Values are escaped if it looks like JSON.
pub(crate) fn fill(filler: &mut Filler<'_>, place: &str, text: &str) -> Result<String, SendError> {
    let is_json = Syntax::infer(None, text) == Syntax::Json || text.starts_with('"');
    let escape = if is_json { Escape::Json } else { Escape::None };
    filler.escaped(place, text, escape)
}

/// Messages as the body of a request that is shown or stored: a line each.
pub(crate) fn preview(messages: &[Message]) -> Body {
    let lines = messages.iter().map(|message| match message.event.as_str() {
        "" => message.shown().into_owned(),
        event => format!("{event} {}", message.shown()),
    });
    lines.collect::<Vec<_>>().join("\n").into()
}
