//! The transport over a pair of streams, a message a line.

use std::io::{self, Cursor, Seek, Write};
use std::sync::Arc;

use futures_util::{sink, stream};
use rmcp::RoleServer;
use rmcp::model::ErrorCode;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::sync::Mutex;
use tokio_util::bytes::Bytes;
use tokio_util::io::{CopyToBytes, SinkWriter, StreamReader};

use super::exact::{MAX_MESSAGE_BYTES, MAX_PACKED_BYTES, pack, too_large};

/// Packs the arguments of calls, and answers a message that is too large with the reason.
pub(super) fn transport(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> impl Transport<RoleServer> + 'static {
    let output = Arc::new(Mutex::new(output));
    let reading = (BufReader::new(input), output.clone());
    let lines = stream::try_unfold(reading, |(mut input, output)| async move {
        loop {
            let line = next_piece(&mut input).await?;
            if line.is_empty() {
                return io::Result::Ok(None);
            }
            if is_end_of_line(&line) {
                return Ok(Some((Cursor::new(pack(line)), (input, output))));
            }
            let id = id_of_long_line(line, &mut input).await?;
            let error = json!({"code": ErrorCode::INVALID_REQUEST, "message": too_large()});
            let refusal = json!({"jsonrpc": "2.0", "id": id, "error": error});
            write(&output, format!("{refusal}\n").as_bytes()).await?;
        }
    });
    // A sink takes each write whole, so a refusal never lands inside another message.
    let writes = sink::unfold(output, |output, bytes: Bytes| async move {
        write(&output, &bytes).await.map(|()| output)
    });
    let (input, output) = (
        StreamReader::new(Box::pin(lines)),
        SinkWriter::new(CopyToBytes::new(Box::pin(writes))),
    );
    AsyncRwTransport::new_server(input, output).with_max_line_length(MAX_PACKED_BYTES)
}

async fn write(output: &Mutex<impl AsyncWrite + Unpin>, bytes: &[u8]) -> io::Result<()> {
    let mut output = output.lock().await;
    output.write_all(bytes).await?;
    output.flush().await
}

/// A line, or as much of it as the largest message takes.
async fn next_piece(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut piece = Vec::new();
    let mut limited = input.take(MAX_MESSAGE_BYTES as u64 + 1);
    limited.read_until(b'\n', &mut piece).await?;
    Ok(piece)
}

fn is_end_of_line(piece: &[u8]) -> bool {
    piece.ends_with(b"\n") || piece.len() <= MAX_MESSAGE_BYTES
}

/// Reads the rest of a line for its `id`, which may come last. The line waits in a file meanwhile.
async fn id_of_long_line(
    mut piece: Vec<u8>,
    input: &mut (impl AsyncBufRead + Unpin),
) -> io::Result<Value> {
    #[derive(Deserialize)]
    struct Request {
        id: Value,
    }
    let mut spool = tempfile::tempfile().ok();
    loop {
        spool.take_if(|file| file.write_all(&piece).is_err());
        if is_end_of_line(&piece) {
            break;
        }
        piece = next_piece(input).await?;
    }
    let parse = move || {
        let mut file = spool?;
        file.rewind().ok()?;
        serde_json::from_reader::<_, Request>(io::BufReader::new(file)).ok()
    };
    let request = tokio::task::spawn_blocking(parse).await?;
    Ok(request.map_or(Value::Null, |request| request.id))
}
