//! A hand-written MQTT broker, which can misbehave. It shares no code with the client.

use std::io::{self, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// Gives each client its own messages back, if it has subscribed to anything.
///
/// - The user `ann` needs the password `pw-5531-secret`. The client id `old` is refused MQTT 5,
///   `rude` is hung up on in MQTT 5, `mute` gets no answer, and `small` is told of low limits.
/// - Filters and topics that start with `denied` are refused.
/// - A message to `unanswered` is not acknowledged. One to `raw` has its hexadecimal content sent
///   back as bytes, and `raw-end` then hangs up.
/// - The filter `flood` gets messages without end, `deaf` no answers to pings, and `stored` three
///   messages at QoS 1 before its acknowledgement.
pub struct Broker {
    host: String,
    log: Arc<Mutex<Vec<String>>>,
}

impl Broker {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (host, log) = (listener.local_addr().unwrap().to_string(), Arc::default());
        let shared = Arc::clone(&log);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let log = Arc::clone(&shared);
                std::thread::spawn(move || serve(stream, &log));
            }
        });
        Self { host, log }
    }

    pub fn url(&self) -> String {
        format!("mqtt://{}", self.host)
    }

    /// A line for each packet that has arrived. A random client id stands as `*`.
    pub fn seen(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        self.0.split_off(..count).unwrap()
    }

    fn number(&mut self) -> usize {
        let bytes = self.take(2);
        usize::from(bytes[0]) << 8 | usize::from(bytes[1])
    }

    fn text(&mut self) -> String {
        let length = self.number();
        String::from_utf8_lossy(self.take(length)).into_owned()
    }

    /// Those of MQTT 5, with their length, which is short here.
    fn properties(&mut self, is_five: bool) -> &'a [u8] {
        self.take(if is_five {
            1 + usize::from(self.0[0])
        } else {
            0
        })
    }
}

fn packet(first: u8, parts: &[&[u8]]) -> Vec<u8> {
    let (body, mut bytes) = (parts.concat(), vec![first]);
    let mut length = body.len();
    while length > 127 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    bytes.push(length as u8);
    [bytes, body].concat()
}

fn read_packet(input: &mut impl Read) -> io::Result<(u8, Vec<u8>)> {
    let mut byte = || {
        let mut byte = [0];
        input.read_exact(&mut byte).map(|()| byte[0])
    };
    let (first, mut length) = (byte()?, 0);
    for shift in [0, 7, 14, 21] {
        let next = byte()?;
        length |= usize::from(next & 0x7f) << shift;
        if next < 0x80 {
            break;
        }
    }
    let mut body = vec![0; length];
    input.read_exact(&mut body).map(|()| (first, body))
}

fn serve(mut out: TcpStream, log: &Mutex<Vec<String>>) -> io::Result<()> {
    let note = |line: String| log.lock().unwrap().push(line);
    let mut input = BufReader::new(out.try_clone()?);
    let (mut is_five, mut filters) = (false, Vec::new());
    loop {
        let (first, body) = read_packet(&mut input)?;
        let fields = &mut Fields(&body);
        let none: &[u8] = if is_five { &[0] } else { &[] };
        match first >> 4 {
            1 => {
                let (line, answer);
                (is_five, line, answer) = connect(fields);
                note(line);
                out.write_all(&answer.ok_or(io::ErrorKind::ConnectionAborted)?)?;
            }
            8 => {
                let (id, mut codes) = (fields.take(2), Vec::new());
                fields.properties(is_five);
                while !fields.0.is_empty() {
                    let (filter, options) = (fields.text(), fields.take(1)[0]);
                    note(format!("SUBSCRIBE {filter} {options}"));
                    let refusal = if is_five { 0x87 } else { 0x80 };
                    codes.push(if filter.starts_with("denied") {
                        refusal
                    } else {
                        options & 3
                    });
                    filters.push(filter);
                }
                for n in (1..=3).filter(|_| filters[0] == "stored") {
                    out.write_all(&packet(
                        0x32,
                        &[b"\0\x06stored", &[0, n], none, &[b'0' + n]],
                    ))?;
                }
                out.write_all(&packet(0x90, &[id, none, &codes]))?;
                let many = packet(0x30, &[b"\0\x05flood", none, b"again"]).repeat(100);
                if filters[0] == "flood" {
                    let mut out = out.try_clone()?;
                    std::thread::spawn(move || while out.write_all(&many).is_ok() {});
                }
            }
            3 => {
                let (topic, qos) = (fields.text(), first >> 1 & 3);
                let id = fields.take(if qos > 0 { 2 } else { 0 });
                fields.properties(is_five);
                let payload = String::from_utf8_lossy(fields.0);
                note(format!(
                    "PUBLISH {topic} qos={qos} retain={} {payload}",
                    first & 1
                ));
                let is_denied = topic.starts_with("denied");
                if qos > 0 && topic != "unanswered" {
                    let reason: &[u8] = if is_denied && is_five { &[0x87] } else { &[] };
                    out.write_all(&packet(0x30 + 0x10 * qos, &[id, reason]))?;
                }
                if topic.starts_with("raw") {
                    let byte = |pair| u8::from_str_radix(pair, 16).unwrap();
                    out.write_all(&Vec::from_iter(payload.split_whitespace().map(byte)))?;
                } else if !filters.is_empty() && !is_denied {
                    out.write_all(&packet(first, &[&body]))?;
                }
                if topic == "raw-end" {
                    return Ok(());
                }
            }
            kind @ 4..=7 => {
                let name = ["PUBACK", "PUBREC", "PUBREL", "PUBCOMP"][usize::from(kind - 4)];
                note(format!("{name} {}", fields.number()));
                if let 5 | 6 = kind {
                    out.write_all(&packet(if kind == 5 { 0x62 } else { 0x70 }, &[&body[..2]]))?;
                }
            }
            12 if filters.iter().any(|it| it == "deaf") => {}
            12 => {
                note("PINGREQ".to_owned());
                out.write_all(&[0xD0, 0])?;
            }
            _ => {
                note("DISCONNECT".to_owned());
                return out.shutdown(std::net::Shutdown::Both);
            }
        }
    }
}

/// Whether a `CONNECT` is of MQTT 5, its line for the log, and the answer unless it is to hang up.
fn connect(fields: &mut Fields<'_>) -> (bool, String, Option<Vec<u8>>) {
    let (_, level, flags) = (fields.text(), fields.take(1)[0], fields.take(1)[0]);
    let (is_five, keep_alive) = (level == 5, fields.number());
    let (properties, id) = (fields.properties(is_five), fields.text());
    let shown = if id.starts_with("echolot-") { "*" } else { &id };
    let mut line = format!(
        "CONNECT {level} {shown} clean={} ping={keep_alive}",
        flags >> 1 & 1
    );
    if properties.get(1) == Some(&0x11) {
        line += " stays";
    }
    if flags & 4 != 0 {
        fields.properties(is_five);
        let (topic, payload) = (fields.text(), fields.text());
        line += &format!(
            " will={topic},{payload},{},{}",
            flags >> 3 & 3,
            flags >> 5 & 1
        );
    }
    let [user, password] = [0x80, 0x40].map(|bit| (flags & bit != 0).then(|| fields.text()));
    line.extend(user.iter().chain(&password).map(|it| format!(" {it}")));
    let is_wrong = user.as_deref() == Some("ann") && password.as_deref() != Some("pw-5531-secret");
    let answer: &[u8] = match (&*id, is_five) {
        ("rude", true) => return (is_five, line, None),
        ("mute", _) => return (is_five, line, Some(Vec::new())),
        ("old", true) => &[0, 1],
        // Two messages in flight, QoS 1, and packets of 100 bytes.
        ("small", true) => &[0, 0, 10, 0x21, 0, 2, 0x24, 1, 0x27, 0, 0, 0, 100],
        (_, true) if is_wrong => &[0, 0x86, 0],
        (_, false) if is_wrong => &[0, 4],
        (_, true) => &[0, 0, 0],
        (_, false) => &[0, 0],
    };
    (is_five, line, Some(packet(0x20, &[answer])))
}
