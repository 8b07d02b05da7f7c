//! `echolot mqtt subscribe`.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroU64;
use std::pin::pin;
use std::process::ExitCode;

use echolot_core::exchange::Message;
use echolot_core::send::Arrival;
use echolot_core::workspace::{Mqtt, MqttSubscription, Settings};
use serde_json::{Map, Value};

use super::broker::BrokerArgs;
use crate::engine_args::seconds;
use crate::failure::Failure;
use crate::{interrupt, output};

/// Print the messages on some topics as they arrive
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    broker: BrokerArgs,
    /// Topics, in which + stands for one level and # for the rest
    #[arg(required = true, value_name = "FILTER")]
    filters: Vec<String>,
    /// Seconds to listen; 0 is until you stop it
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = seconds)]
    listen: f64,
    /// Stop after this many messages
    #[arg(long, value_name = "N")]
    count: Option<NonZeroU64>,
    /// Print each message as a line of JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let (mut session, mut settings) = (Mqtt::default(), Settings::default());
    let subscribe = |filter| MqttSubscription::new(filter, args.broker.qos);
    session.subscriptions = args.filters.iter().map(subscribe).collect();
    settings.stream_limit = Some(args.listen);
    settings.stop_after_messages = args.count.map(NonZeroU64::get);
    let mut interrupted = pin!(interrupt::listen()?);
    let (mut broker, _) = args.broker.open(session, settings)?;
    let (mut is_interrupted, mut lines) = (false, Vec::new());
    loop {
        let arrival = tokio::select! {
            arrival = broker.connection.next() => arrival,
            _ = &mut interrupted, if !is_interrupted => {
                is_interrupted = true;
                broker.connection.stop();
                continue;
            }
        };
        match arrival {
            Some(Arrival::Opened(head)) => broker.opened(&head),
            Some(Arrival::Messages(messages)) => {
                lines.clear();
                for message in messages {
                    write_line(&mut lines, message, args.json)?;
                }
                if let Err(error) = print(&lines) {
                    output::written(Err(error));
                    broker.connection.stop();
                    break;
                }
            }
            Some(_) => {}
            None => break,
        }
    }
    broker.finish().await?;
    Ok(ExitCode::SUCCESS)
}

fn write_line(out: &mut Vec<u8>, message: Message, as_json: bool) -> io::Result<()> {
    let payload = message.shown();
    if !as_json {
        return writeln!(out, "{} {payload}", message.event);
    }
    let key = if message.is_binary {
        "payload_base64"
    } else {
        "payload"
    };
    let fields: [(&str, Value); 4] = [
        ("topic", message.event.as_str().into()),
        (key, payload.into()),
        ("qos", 0.into()),
        ("retain", false.into()),
    ];
    let mut fields = Map::from_iter(fields.map(|(name, value)| (name.to_owned(), value)));
    let details = message.details.into_iter();
    fields.extend(details.map(|(name, value)| (name.replace('-', "_"), value)));
    serde_json::to_writer(&mut *out, &fields)?;
    writeln!(out)
}

fn print(lines: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if stdout.is_terminal() {
        stdout.write_all(output::visible(&String::from_utf8_lossy(lines)).as_bytes())?;
    } else {
        stdout.write_all(lines)?;
    }
    stdout.flush()
}
