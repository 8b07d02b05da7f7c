//! `echolot mqtt` beside Mosquitto's own clients, at a Mosquitto broker.

use std::fs::File;
use std::process::{Command, Stdio};

use echolot_testkit::Scratch;

use crate::harness::{Outcome, Row, Service, echolot, finish, medians, peer, race};

const MESSAGES: usize = 50_000;

pub fn measure() -> Outcome<Vec<Row>> {
    let scratch = Scratch::new();
    let broker = Service::start(|port| {
        let settings =
            format!("listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\n");
        scratch.write("mosquitto.conf", settings);
        let file = scratch.root().join("mosquitto.conf");
        Ok(peer("mosquitto", &["-c", &file.to_string_lossy()]))
    })?;
    let (port, count) = (broker.port.to_string(), MESSAGES.to_string());
    let url = format!("mqtt://127.0.0.1:{port}");
    let ours = |verb, more: &[&str]| echolot(&scratch, &[&["mqtt", verb, &url], more].concat());
    let theirs = |program, more: &[&str]| {
        peer(
            program,
            &[&["-h", "127.0.0.1", "-p", &port, "-V", "5", "-t"], more].concat(),
        )
    };
    let line = |n| format!("{{\"sensor\":{n},\"celsius\":4.5}}\n");
    scratch.write("lines", (0..MESSAGES).map(line).collect::<String>());
    let feed = |command: &mut Command| -> Outcome<()> {
        let lines = File::open(scratch.root().join("lines"))?;
        let status = command.stdin(lines).stderr(Stdio::null()).status()?;
        (status.success().then_some(())).ok_or_else(|| format!("{command:?}: {status}").into())
    };

    let one = race(
        15,
        ours("publish", &["one", "-m", "4.5", "--qos", "1"])?,
        theirs("mosquitto_pub", &["one", "-m", "4.5", "-q", "1"]),
    )?;
    let mut publishers = (
        ours("publish", &["many", "--qos", "1"])?,
        theirs("mosquitto_pub", &["many", "-l", "-q", "1"]),
    );
    let many = medians(
        3,
        [&mut || feed(&mut publishers.0), &mut || {
            feed(&mut publishers.1)
        }],
    )?;

    // Each subscriber gets retained messages, so that no publisher sets the pace.
    let message = |n| format!("[[messages]]\ntopic = 'kept/{n}'\npayload = '4.5'\nretain = true\n");
    let messages: String = (0..MESSAGES).map(message).collect();
    let request =
        format!("echolot = 1\nurl = '{url}'\nsettings = {{stop-after-acks = true}}\n{messages}");
    scratch.write("requests/keep.mqtt.toml", request);
    finish(&mut echolot(&scratch, &["send", "keep"])?)?;
    let kept = race(
        5,
        ours("subscribe", &["kept/#", "--count", &count])?,
        theirs("mosquitto_sub", &["kept/#", "-v", "-C", &count]),
    )?;
    Ok(vec![
        Row::race(
            "MQTT: publish one message at QoS 1",
            one[0],
            ("mosquitto_pub", one[1]),
            "",
        ),
        Row::race(
            "MQTT: publish 50,000 lines at QoS 1",
            many[0],
            ("mosquitto_pub", many[1]),
            "",
        ),
        Row::race(
            "MQTT: print 50,000 messages",
            kept[0],
            ("mosquitto_sub", kept[1]),
            "",
        ),
    ])
}
