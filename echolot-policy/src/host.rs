//! Hosts, and the patterns that name them in `allowed-hosts`.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// How the name of a [`Host::program`] starts. No name on a network holds a space.
const PROGRAM: &str = "MCP server ";

/// Where a request goes: a name and a port. Two ports of one machine are two hosts.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Host {
    name: String,
    port: u16,
}

impl Host {
    /// A host, with letter case, a trailing dot and the spelling of an IPv6 address normalized.
    /// Pass the scheme's default port where the URL gives none.
    pub fn new(name: &str, port: u16) -> Self {
        Self {
            name: normalize(name),
            port,
        }
    }

    /// The MCP server of this name, which is a program that is reached through a pipe. Secrets are
    /// tied to it as to any host. It is never new: that is asked when the program starts.
    pub fn program(server: &str) -> Self {
        let name = format!("{PROGRAM}{server}");
        Self { name, port: 0 }
    }

    /// Whether it is a [`program`](Self::program).
    pub fn is_program(&self) -> bool {
        self.name.starts_with(PROGRAM)
    }

    /// The name or address, in lower case. An IPv6 address is in brackets.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The port.
    pub fn port(&self) -> u16 {
        self.port
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_program() {
            f.write_str(&self.name)
        } else {
            write!(f, "{}:{}", self.name, self.port)
        }
    }
}

/// Reads `name:port` or an origin such as `https://name`.
impl FromStr for Host {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.parse()? {
            HostPattern {
                name,
                port: Some(port),
                subdomains: false,
            } => Ok(Self { name, port }),
            _ => Err(Error::Host(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Host {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        match text.strip_prefix(PROGRAM) {
            Some(server) => Ok(Self::program(server)),
            None => text.parse(),
        }
    }
}

impl From<Host> for String {
    fn from(host: Host) -> Self {
        host.to_string()
    }
}

/// An entry of `allowed-hosts`: `api.example.com` (all ports), `api.example.com:8443`,
/// `https://api.example.com` (port 443) or `*.example.com` (its subdomains).
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPattern {
    name: String,
    port: Option<u16>,
    subdomains: bool,
}

impl HostPattern {
    /// Whether the pattern names this host.
    pub fn matches(&self, host: &Host) -> bool {
        let before = host.name.strip_suffix(&self.name);
        self.port.is_none_or(|port| port == host.port)
            && before.is_some_and(|before| {
                if self.subdomains {
                    before.ends_with('.')
                } else {
                    before.is_empty()
                }
            })
    }
}

impl From<Host> for HostPattern {
    fn from(host: Host) -> Self {
        Self {
            name: host.name,
            port: Some(host.port),
            subdomains: false,
        }
    }
}

impl FromStr for HostPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse_pattern(text.trim()).ok_or_else(|| Error::Host(text.to_owned()))
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let star = if self.subdomains { "*." } else { "" };
        write!(f, "{star}{}", self.name)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl TryFrom<String> for HostPattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.to_string()
    }
}

fn ipv6(name: &str) -> Option<Ipv6Addr> {
    let bare = name.strip_prefix('[').and_then(|n| n.strip_suffix(']'));
    bare.unwrap_or(name).parse().ok()
}

fn normalize(name: &str) -> String {
    match ipv6(name) {
        Some(address) => format!("[{address}]"),
        None => name.trim_end_matches('.').to_ascii_lowercase(),
    }
}

fn parse_pattern(text: &str) -> Option<HostPattern> {
    let (default_port, rest) = match text.split_once("://") {
        None => (None, text),
        Some((scheme, rest)) => match scheme.to_ascii_lowercase().as_str() {
            "http" | "ws" | "grpc" => (Some(80), rest),
            "https" | "wss" | "grpcs" => (Some(443), rest),
            "mqtt" => (Some(1883), rest),
            "mqtts" => (Some(8883), rest),
            _ => return None,
        },
    };
    let rest = rest.strip_suffix('/').unwrap_or(rest);
    let (name, port) = match rest.rsplit_once(':') {
        Some((name, port)) if ipv6(rest).is_none() => (name, Some(port.parse().ok()?)),
        _ => (rest, default_port),
    };
    let subdomains = name.starts_with("*.");
    let name = normalize(name.strip_prefix("*.").unwrap_or(name));
    let is_label = |label: &str| {
        let is_name_byte = |b: u8| b.is_ascii_alphanumeric() || b == b'-' || b == b'_';
        !label.is_empty() && label.bytes().all(is_name_byte)
    };
    (name.split('.').all(is_label) || ipv6(&name).is_some()).then_some(HostPattern {
        name,
        port,
        subdomains,
    })
}
