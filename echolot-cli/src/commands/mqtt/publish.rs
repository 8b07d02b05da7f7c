//! `echolot mqtt publish`.

use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::pin::pin;
use std::process::ExitCode;

use echolot_core::exchange::Message;
use echolot_core::send::{Arrival, MessageSender, SendError};
use echolot_core::template::{has_token, literal};
use echolot_core::workspace::{Mqtt, MqttMessage, Qos, Settings};
use tokio::sync::mpsc;

use super::broker::BrokerArgs;
use crate::exchange_view::safe;
use crate::failure::Failure;
use crate::interrupt;

/// A longer line is cut here, which is past the limit of a message, so it is refused.
const MAX_LINE_BYTES: u64 = 65 << 20;

/// Publish a message, or each line of standard input
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    broker: BrokerArgs,
    /// The topic
    topic: String,
    /// The payload [default: each line of standard input is a message]
    #[arg(conflicts_with = "message")]
    payload: Option<String>,
    /// The payload, which may start with a hyphen here
    #[arg(short, long, value_name = "PAYLOAD", allow_hyphen_values = true)]
    message: Option<String>,
    /// Have the broker keep the message for later subscribers
    #[arg(long)]
    retain: bool,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let (mut session, mut settings) = (Mqtt::default(), Settings::default());
    let payload = args.payload.or(args.message);
    let (qos, reads_input) = (args.broker.qos, payload.is_none());
    if let Some(payload) = payload {
        let mut saved = MqttMessage::new(&args.topic, payload);
        (saved.qos, saved.retain) = (qos, args.retain);
        session.messages.push(saved);
    }
    let mut pattern = Message::default().on(args.topic);
    if qos != Qos::AtMostOnce {
        pattern = pattern.with("qos", qos as u8);
    }
    if args.retain {
        pattern = pattern.with("retain", true);
    }
    (settings.stop_after_acks, settings.stream_limit) = (true, Some(args.broker.timeout()));
    let mut interrupted = pin!(interrupt::listen()?);
    let (mut broker, sender) = args.broker.open(session, settings)?;
    let mut sender = reads_input.then_some(sender);
    let (mut feeding, mut code) = (None, None);
    loop {
        tokio::select! {
            arrival = broker.connection.next() => match arrival {
                Some(Arrival::Opened(head)) => {
                    broker.opened(&head);
                    feeding = sender.take().map(|it| tokio::spawn(feed(it, pattern.clone())));
                }
                Some(_) => {}
                None => break,
            },
            signal = &mut interrupted, if code.is_none() => {
                code = Some(signal);
                broker.connection.stop();
            }
        }
    }
    let redactor = broker.engine.redactor().clone();
    let exchange = broker.finish().await?;
    let fed = feeding.and_then(futures_util::FutureExt::now_or_never);
    if let Some(Ok(fed)) = fed.filter(|_| code.is_none()) {
        fed.map_err(|error| Failure::failed(safe(&redactor, error)))?;
    }
    let response = &exchange.response;
    if response.status.is_error() {
        return Ok(ExitCode::FAILURE);
    }
    let count = response.ending.as_ref().map_or(0, |it| it.sent);
    if count == 0 && code.is_none() {
        let problem = "nothing was published, as the input is empty; give a payload after the topic, or -m '' for an empty one";
        return Err(Failure::usage(problem));
    }
    let noun = if count == 1 { "message" } else { "messages" };
    match qos {
        Qos::AtMostOnce => note!("Published {count} {noun}."),
        _ => note!("Published {count} {noun}, which the broker has acknowledged."),
    }
    Ok(code.map_or(ExitCode::SUCCESS, ExitCode::from))
}

/// Sends each line of standard input as a message like `pattern`.
async fn feed(sender: MessageSender, pattern: Message) -> Result<(), SendError> {
    if io::stdin().is_terminal() {
        note!("Each line that you type is a message. Ctrl-D ends.");
    }
    let unreadable = |error| SendError::Local(format!("standard input cannot be read: {error}"));
    let has_variables = has_token(&pattern.event);
    let (batches, mut read) = mpsc::channel(1);
    // A read of standard input cannot be cancelled, so its thread must not be waited for.
    std::thread::Builder::new()
        .spawn(move || {
            let mut input = BufReader::with_capacity(32 << 10, io::stdin());
            while let Some(batch) = next_lines(&mut input, &pattern).transpose()
                && batches.blocking_send(batch).is_ok()
            {}
        })
        .map_err(unreadable)?;
    while let Some(batch) = read.recv().await {
        let batch = batch.map_err(unreadable)?;
        if !has_variables {
            sender.send(batch).await?;
            continue;
        }
        for mut message in batch {
            // Only the topic is a template.
            if let Some(line) = message.as_text().filter(|_| !message.is_binary) {
                message.data = literal(line).into();
            }
            sender.send_template(message).await?;
        }
    }
    Ok(())
}

/// The lines that can be had without waiting, and one at least.
fn next_lines(
    input: &mut BufReader<io::Stdin>,
    pattern: &Message,
) -> io::Result<Option<Vec<Message>>> {
    let mut messages = Vec::new();
    while messages.is_empty() || input.buffer().contains(&b'\n') {
        let mut line = Vec::new();
        if input
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?
            == 0
        {
            return Ok(None);
        }
        if line.pop_if(|it| *it == b'\n').is_some() {
            line.pop_if(|it| *it == b'\r');
        }
        let mut message = pattern.clone();
        (message.is_binary, message.data) = (str::from_utf8(&line).is_err(), line.into());
        messages.push(message);
    }
    Ok(Some(messages))
}
