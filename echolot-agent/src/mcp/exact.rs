//! Keeping a call's arguments as the client wrote them.
//!
//! The protocol library parses them into floats, which would turn `2.50` into `2.5` and round long
//! numbers. So each call's arguments are packed into a string on their way in.

use std::io::{self, Cursor};

use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::StreamReader;

/// The most bytes of one message.
pub(super) const MOST_BYTES: usize = rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;

const PACKED: &str = "echolot/arguments";

#[derive(Deserialize)]
struct Message<'a> {
    method: &'a str,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// `message` with its arguments packed, if it is a call.
pub(super) fn pack(mut message: Vec<u8>) -> Vec<u8> {
    let arguments = match serde_json::from_slice::<Message<'_>>(&message) {
        Ok(call) if call.method == "tools/call" => call.params.arguments.get(),
        _ => return message,
    };
    if arguments.starts_with('{') {
        let start = arguments.as_ptr().addr() - message.as_ptr().addr();
        let place = start..start + arguments.len();
        let packed = json!({ PACKED: arguments }).to_string();
        message.splice(place, packed.into_bytes());
    }
    message
}

/// A call's arguments as JSON text.
pub(super) fn unpack(arguments: Option<JsonObject>) -> String {
    let mut arguments = arguments.unwrap_or_default();
    match arguments.remove(PACKED) {
        Some(Value::String(text)) => text,
        _ => Value::Object(arguments).to_string(),
    }
}

/// `input` with each line packed. A line that is too long passes in pieces, to be refused later.
pub(super) fn lines(
    input: impl AsyncRead + Send + Unpin + 'static,
) -> impl AsyncRead + Send + Unpin + 'static {
    let lines = futures_util::stream::try_unfold(BufReader::new(input), |mut input| async {
        let mut line = Vec::new();
        let mut piece = (&mut input).take(MOST_BYTES as u64);
        if piece.read_until(b'\n', &mut line).await? == 0 {
            return io::Result::Ok(None);
        }
        Ok(Some((Cursor::new(pack(line)), input)))
    });
    StreamReader::new(Box::pin(lines))
}
