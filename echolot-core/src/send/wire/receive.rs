//! Reading a response into a spooled body, decompressed and within limits.

use std::io::{self, Write};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use async_compression::tokio::bufread::{
    BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder,
};
use futures_util::TryStreamExt;
use http::Version;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, BufReader};
use tokio::time::{Instant, timeout_at};
use tokio_util::io::StreamReader;
use url::Url;

use super::stream::{Cut, Stream, has_events};
use super::{Link, Listening};
use crate::body::BodyWriter;
use crate::exchange::{EndCause, Ending, Headers, Response};
use crate::network::client::ResponseStream;
use crate::network::{NetworkError, NetworkErrorKind};
use crate::send::SendError;

const MAX_BODY_BYTES: u64 = 16 << 30;
/// Past this size, a body may be at most `MAX_COMPRESSION_RATIO` times what was transferred.
const RATIO_APPLIES: u64 = 256 << 20;
const MAX_COMPRESSION_RATIO: u64 = 100;
const MAX_ENCODINGS: usize = 4;
/// Ways of packing that cannot be undone here. Other names, such as `utf-8`, are servers' slips
/// and mean none.
#[rustfmt::skip]
const UNSUPPORTED_ENCODINGS: [&str; 12] = [
    "compress", "x-compress", "dcb", "dcz", "exi", "pack200-gzip", "aes128gcm", "bzip2", "lz4", "lzma", "snappy", "xz",
];
const KEEP_PACKED: &str = "set `decompress = false` to receive it packed";

pub(super) type BodyStream<'a> = Pin<Box<dyn AsyncBufRead + Send + 'a>>;

/// How to read a response.
pub(crate) struct Receiving<'a> {
    pub decompress: bool,
    pub deadline: Instant,
    /// The time that the deadline allows.
    pub timeout: Duration,
    pub listening: &'a Listening,
    pub link: Option<&'a Link>,
}

/// The whole response, or `None` if the deadline passed. Of a stream, what has arrived is kept.
pub(crate) async fn receive(
    url: &Url,
    head: http::Response<ResponseStream>,
    how: Receiving<'_>,
) -> Result<Option<Response>, SendError> {
    let headers: Headers = (head.headers().iter())
        .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())))
        .collect();
    let status = head.status().as_u16();
    let version = match head.version() {
        Version::HTTP_10 => "HTTP/1.0",
        Version::HTTP_2 => "HTTP/2",
        _ => "HTTP/1.1",
    };
    let may_be_stream = !headers.contains("content-length") || has_events(&headers);
    let mut response = Response::new(status, headers, "".into());
    (response.version, response.url) = (version, url.to_string());

    let (transferred, is_broken) = (AtomicU64::new(0), AtomicBool::new(false));
    let chunks = head
        .into_body()
        .inspect_err(|_| is_broken.store(true, Relaxed))
        .inspect_ok(|chunk| {
            transferred.fetch_add(chunk.len() as u64, Relaxed);
        });
    let source: BodyStream<'_> = Box::pin(StreamReader::new(chunks));
    let encodings = if how.decompress {
        encodings(&response.headers)
    } else {
        Vec::new()
    };
    let mut sink = Sink {
        body: BodyWriter::new(),
        transferred: &transferred,
        failure: None,
    };
    let mut stream = may_be_stream.then(|| Stream::new(&how, &response));
    let (first, cut) = (stream.as_ref()).map_or((how.deadline, Cut::Timeout), |it| it.end(true));
    let outcome = match (
        timeout_at(first, decoded(source, &encodings)).await,
        &mut stream,
    ) {
        (Err(_), _) => Ok(Some(cut)),
        (Ok(Err(error)), _) => Err(error),
        (Ok(Ok(source)), Some(stream)) => Box::pin(stream.read(source, &mut sink)).await,
        (Ok(Ok(source)), None) => match timeout_at(first, copy(source, &mut sink)).await {
            Ok(copied) => copied.map(|()| None),
            Err(_) => Ok(Some(Cut::Timeout)),
        },
    };
    let has_lines = stream.as_ref().is_some_and(Stream::has_lines);
    let is_cut_off = stream.as_ref().is_some_and(Stream::is_cut_off);
    let is_kept = stream.is_some_and(|it| it.is_stream()) && !sink.body.is_empty();
    let failed = |problem| {
        Some(Ending::new(EndCause::Failed(format!(
            "{problem}; the body is what had arrived"
        ))))
    };
    match outcome {
        Ok(None) => {}
        Ok(Some(Cut::Limit)) => response.stream_cut_at = Some(how.listening.limit),
        Ok(Some(Cut::Timeout)) if is_kept => {
            let seconds = how.timeout.as_secs_f64();
            response.ending = failed(format!(
                "no complete response within {seconds} s, its `timeout`"
            ));
        }
        Ok(Some(Cut::Timeout)) => return Ok(None),
        Err(error) if is_kept && is_broken.load(Relaxed) => {
            let problem = NetworkError::caused_by(&url.origin(), &error).problem;
            response.ending = failed(format!("the stream broke off ({problem})"));
        }
        Err(error) => {
            let from_server = |problem| {
                NetworkError::new(&url.origin(), NetworkErrorKind::Protocol, problem).into()
            };
            return Err(match sink.failure {
                Some(Failure::Spool) => SendError::Local(error.to_string()),
                None if !encodings.is_empty() && !is_broken.load(Relaxed) => from_server(format!(
                    "the body cannot be unpacked as {}, which its Content-Encoding names ({}); {KEEP_PACKED}",
                    encodings.join(", "),
                    unpacking_problem(&error)
                )),
                _ => SendError::network(&url.origin(), error),
            });
        }
    }
    (response.has_lines, response.is_cut_off) = (has_lines, is_cut_off);
    let body = sink.body.finish();
    response.set_body(body.map_err(|error| SendError::Local(error.to_string()))?);
    Ok(Some(response))
}

/// The decoders' own words, such as "unexpected BufError", tell a user nothing.
fn unpacking_problem(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::Unsupported | io::ErrorKind::FileTooLarge => error.to_string(),
        _ => "it is cut short, damaged or not packed that way".to_owned(),
    }
}

/// The content encodings, outermost first.
fn encodings(headers: &Headers) -> Vec<String> {
    let names = headers
        .get_all("content-encoding")
        .flat_map(|list| list.split(','));
    let mut names: Vec<String> = names.map(|name| name.trim().to_ascii_lowercase()).collect();
    names.reverse();
    names
}

async fn decoded<'a>(
    mut source: BodyStream<'a>,
    encodings: &[String],
) -> io::Result<BodyStream<'a>> {
    fn buffered<'a>(decoder: impl AsyncRead + Send + 'a) -> BodyStream<'a> {
        Box::pin(BufReader::with_capacity(64 << 10, decoder))
    }
    // The answer to HEAD, and a 304, name an encoding but have no body.
    if encodings.is_empty() || source.fill_buf().await?.is_empty() {
        return Ok(source);
    }
    let unsupported = |problem: String| io::Error::new(io::ErrorKind::Unsupported, problem);
    if encodings.len() > MAX_ENCODINGS {
        return Err(unsupported(format!(
            "at most {MAX_ENCODINGS} layers are unpacked"
        )));
    }
    for encoding in encodings {
        source = match encoding.as_str() {
            "gzip" | "x-gzip" => {
                let mut decoder = GzipDecoder::new(source);
                decoder.multiple_members(true);
                buffered(decoder)
            }
            "zstd" => {
                let mut decoder = ZstdDecoder::new(source);
                decoder.multiple_members(true);
                buffered(decoder)
            }
            "deflate" => {
                if has_zlib_header(source.fill_buf().await?) {
                    buffered(ZlibDecoder::new(source))
                } else {
                    buffered(DeflateDecoder::new(source))
                }
            }
            "br" => buffered(BrotliDecoder::new(source)),
            other if UNSUPPORTED_ENCODINGS.contains(&other) => {
                return Err(unsupported(
                    "only gzip, deflate, br and zstd are supported".into(),
                ));
            }
            _ => source,
        };
    }
    Ok(source)
}

/// `deflate` means zlib's format, but some servers leave out its header and checksum.
fn has_zlib_header(start: &[u8]) -> bool {
    match *start {
        [method, flags, ..] => {
            method & 0x8f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31)
        }
        [method] => method & 0x8f == 8,
        [] => false,
    }
}

async fn copy(mut source: BodyStream<'_>, sink: &mut Sink<'_>) -> io::Result<()> {
    loop {
        let chunk = source.fill_buf().await?;
        let len = chunk.len();
        if len == 0 {
            return Ok(());
        }
        sink.write_all(chunk)?;
        source.consume(len);
        // A decoder can produce output for long without waiting; timers and stops must get a turn.
        tokio::task::coop::consume_budget().await;
    }
}

/// A body that refuses to grow past the limits.
struct Sink<'a> {
    body: BodyWriter,
    transferred: &'a AtomicU64,
    failure: Option<Failure>,
}

/// Why a [`Sink`] took no more.
enum Failure {
    Limit,
    Spool,
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let len = self.body.len() + bytes.len() as u64;
        self.failure = Some(Failure::Limit);
        if len > MAX_BODY_BYTES {
            return Err(io::Error::other(
                "the body is larger than the limit of 16 GB",
            ));
        }
        if len > RATIO_APPLIES && len / MAX_COMPRESSION_RATIO > self.transferred.load(Relaxed) {
            return Err(io::Error::other(format!(
                "the body expands more than 100 times and past 256 MB; {KEEP_PACKED}"
            )));
        }
        let written = self.body.write(bytes);
        self.failure = written.is_err().then_some(Failure::Spool);
        written
    }

    fn flush(&mut self) -> io::Result<()> {
        self.body.flush()
    }
}
