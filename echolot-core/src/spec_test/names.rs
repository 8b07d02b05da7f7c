//! What the names of paths and fields suggest.

use crate::spec::words::{singular, words};
use crate::workspace::letters;

/// Stands in generated text for a word that is new in each request, and of the same length.
pub(super) const MARK: &str = "echolotxxxxx";

/// What a field such as `pet_id` or `petIds` refers to. It is empty for a plain `id`.
pub(super) fn referred_noun(name: &str) -> Option<String> {
    let mut words = words(name);
    let is_id = |word: &String| ["id", "ids", "uuid", "uid", "guid"].contains(&word.as_str());
    words.pop().filter(is_id).map(|_| words.concat())
}

pub(super) fn has_word(name: &str, wanted: &[&str]) -> bool {
    find_word(name, wanted).is_some()
}

/// The first word of `name` that is wanted, or whose singular is.
pub(super) fn find_word(name: &str, wanted: &[&str]) -> Option<String> {
    let is_wanted = |word: &String| wanted.contains(&&**word) || wanted.contains(&&*singular(word));
    words(name).into_iter().find(is_wanted)
}

/// A kind of value that a server might connect or write to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Address {
    Url,
    Host,
    Email,
    Ipv4,
    Ipv6,
    Phone,
}

impl Address {
    /// The kind that a string's format, or else its name, stands for.
    pub fn of(format: &str, name: &str) -> Option<Self> {
        let last = words(name)
            .pop()
            .map(|it| singular(&it))
            .unwrap_or_default();
        let by_word = |word: &str| match word {
            "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "href" | "link"
            | "website" | "homepage" | "webhook" | "callback" | "endpoint" | "addr" | "proxy" => {
                Some(Self::Url)
            }
            "hostname" | "idn-hostname" | "host" | "domain" | "server" => Some(Self::Host),
            "email" | "idn-email" | "mail" => Some(Self::Email),
            "ipv4" | "ip" => Some(Self::Ipv4),
            "ipv6" => Some(Self::Ipv6),
            "phone" | "mobile" => Some(Self::Phone),
            _ => None,
        };
        let by_ending = || match letters(name).as_str() {
            "emailaddress" => Some(Self::Email),
            "ipaddress" => Some(Self::Ipv4),
            "phonenumber" => Some(Self::Phone),
            _ => None,
        };
        by_word(format)
            .or_else(|| by_word(&last))
            .or_else(by_ending)
    }

    /// A value that standards reserve, so that it reaches nobody.
    pub fn harmless(self) -> String {
        match self {
            Self::Url => format!("https://echolot.invalid/{MARK}"),
            Self::Host => format!("{MARK}.invalid"),
            // Validators refuse `.invalid` here, and this domain takes no mail.
            Self::Email => format!("{MARK}@example.com"),
            Self::Ipv4 => "192.0.2.1".to_owned(),
            Self::Ipv6 => "2001:db8::1".to_owned(),
            Self::Phone => "+12025550100".to_owned(),
        }
    }
}
