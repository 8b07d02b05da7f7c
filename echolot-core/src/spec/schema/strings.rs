//! Text that fits a schema's format, pattern and lengths, and looks like its field's name.

use rand::RngExt;
use rand::rngs::StdRng;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::parts::Parts;

/// The longest text that is made, whatever a schema asks for.
const MAX_LENGTH: usize = 100_000;

/// The fake value for fields whose name, in lower case and without separators, ends like this.
const BY_NAME: &[(&[&str], &str)] = &[
    (&["email", "emailaddress"], "randomExampleEmail"),
    (&["firstname", "givenname"], "randomFirstName"),
    (&["lastname", "surname", "familyname"], "randomLastName"),
    (&["username", "login", "nickname"], "randomUserName"),
    (&["filename"], "randomFileName"),
    (&["hostname", "domain"], "randomDomainName"),
    (
        &["company", "companyname", "organization", "publisher"],
        "randomCompanyName",
    ),
    (&["product", "productname"], "randomProductName"),
    (&["avatar", "image", "photo", "picture"], "randomImageUrl"),
    (
        &[
            "url", "uri", "href", "link", "website", "homepage", "location",
        ],
        "randomUrl",
    ),
    (&["phone", "phonenumber", "mobile"], "randomPhoneNumber"),
    (&["ipaddress"], "randomIP"),
    (&["street", "address"], "randomStreetAddress"),
    (&["city", "town"], "randomCity"),
    (&["countrycode"], "randomCountryCode"),
    (&["country"], "randomCountry"),
    (
        &["zip", "zipcode", "postcode", "postalcode"],
        "randomZipCode",
    ),
    (&["currency", "currencycode"], "randomCurrencyCode"),
    (&["color", "colour"], "randomColor"),
    (&["locale", "language"], "randomLocale"),
    (&["version"], "randomSemver"),
    (&["password"], "randomPassword"),
    (&["slug"], "randomLoremSlug"),
    (&["name", "author", "owner"], "randomFullName"),
    (&["title", "subject"], "randomCatchPhrase"),
    (
        &[
            "description",
            "summary",
            "message",
            "comment",
            "body",
            "text",
            "note",
            "bio",
        ],
        "randomLoremSentence",
    ),
    (&["id"], "randomUUID"),
];

fn squashed(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

/// Where numbers of this name usually lie.
pub(super) fn usual_range(name: &str) -> (f64, f64) {
    match squashed(name).as_str() {
        "age" => (18.0, 80.0),
        "page" => (1.0, 1.0),
        "lat" | "latitude" => (-90.0, 90.0),
        "lon" | "lng" | "longitude" => (-180.0, 180.0),
        "rating" | "stars" => (1.0, 5.0),
        name if name.ends_with("year") => (1990.0, 2025.0),
        name if ["count", "quantity", "limit", "size", "copies"]
            .iter()
            .any(|end| name.ends_with(end)) =>
        {
            (1.0, 20.0)
        }
        _ => (1.0, 1000.0),
    }
}

pub(super) fn make(parts: &Parts<'_>, name: &str, random: &mut StdRng) -> String {
    let least = (parts.greatest("minLength").unwrap_or(0.0) as usize).min(MAX_LENGTH);
    let most = parts
        .least("maxLength")
        .map_or(usize::MAX, |most| most as usize)
        .max(least);
    let fits = |text: &String| (least..=most).contains(&text.chars().count());
    let pattern = parts
        .first("pattern")
        .and_then(|pattern| regex_syntax::parse(pattern.text()).ok());
    let format = parts.first("format").map_or("", |format| format.text());
    let mut stretch = 6;
    let mut tries = (0..12).map_while(|_| match &pattern {
        Some(pattern) => {
            let mut text = String::new();
            matching(pattern, stretch, random, &mut text);
            let length = text.chars().count();
            stretch = (stretch + least.saturating_sub(length))
                .saturating_sub(length.saturating_sub(most));
            Some(text)
        }
        None => formatted(format, random),
    });
    if let Some(text) = tries.find(fits) {
        return text;
    }
    let key = squashed(name);
    let kind = BY_NAME
        .iter()
        .find(|(endings, _)| endings.iter().any(|ending| key.ends_with(ending)));
    let dated = if name.ends_with("_at") || name.ends_with("At") {
        "date-time"
    } else if key.ends_with("date") {
        "date"
    } else {
        ""
    };
    let mut text = formatted(dated, random)
        .unwrap_or_else(|| fake(kind.map_or("randomWord", |(_, kind)| kind), random));
    let missing = least.saturating_sub(text.chars().count());
    text.extend((0..missing).map(|_| random.random_range('a'..='z')));
    if let Some((end, _)) = text.char_indices().nth(most) {
        text.truncate(end);
    }
    text
}

fn fake(name: &str, random: &mut StdRng) -> String {
    crate::template::fake(name, random).unwrap_or_default()
}

fn formatted(format: &str, random: &mut StdRng) -> Option<String> {
    let mut moment = || {
        jiff::Timestamp::from_second(random.random_range(1_600_000_000..1_760_000_000))
            .unwrap_or_default()
            .to_string()
    };
    Some(match format {
        "date-time" => moment(),
        "date" => moment()[..10].to_owned(),
        "time" => moment()[11..].to_owned(),
        "duration" => format!("PT{}M", random.random_range(1..60)),
        "email" | "idn-email" => fake("randomExampleEmail", random),
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "uri-template" => {
            fake("randomUrl", random)
        }
        "hostname" | "idn-hostname" => fake("randomDomainName", random),
        "ipv4" => fake("randomIP", random),
        "ipv6" => fake("randomIPV6", random),
        "uuid" => fake("randomUUID", random),
        "password" => fake("randomPassword", random),
        "byte" => base64::Engine::encode(
            &base64::prelude::BASE64_STANDARD,
            random.random::<[u8; 9]>(),
        ),
        "int32" | "int64" | "uint64" => random.random_range(1..1000).to_string(),
        "json-pointer" => format!("/{}", fake("randomWord", random)),
        "relative-json-pointer" => "0".to_owned(),
        _ => return None,
    })
}

/// Appends text that the pattern matches. An open repetition runs `stretch` times more than it must.
pub(super) fn matching(pattern: &Hir, stretch: usize, random: &mut StdRng, out: &mut String) {
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => out.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(class) => {
            let ranges: Vec<(char, char)> = match class {
                Class::Unicode(class) => class
                    .iter()
                    .map(|range| (range.start(), range.end()))
                    .collect(),
                Class::Bytes(class) => class
                    .iter()
                    .map(|range| (range.start().into(), range.end().into()))
                    .collect(),
            };
            let printable = ranges
                .iter()
                .flat_map(|&(start, end)| start.max(' ')..=end.min('~'));
            let (plain, other): (Vec<char>, Vec<char>) =
                printable.partition(char::is_ascii_alphanumeric);
            match if plain.is_empty() { other } else { plain } {
                choices if choices.is_empty() => out.extend(ranges.first().map(|range| range.0)),
                choices => out.push(choices[random.random_range(0..choices.len())]),
            }
        }
        HirKind::Repetition(repetition) => {
            let least = repetition.min as usize;
            let most = repetition
                .max
                .map_or(usize::MAX, |most| most as usize)
                .min(least + stretch);
            for _ in 0..most {
                let before = out.len();
                matching(&repetition.sub, stretch.min(2), random, out);
                if out.len() == before || out.len() > MAX_LENGTH {
                    break;
                }
            }
        }
        HirKind::Capture(group) => matching(&group.sub, stretch, random, out),
        HirKind::Concat(members) => members
            .iter()
            .for_each(|member| matching(member, stretch, random, out)),
        HirKind::Alternation(members) => matching(
            &members[random.random_range(0..members.len())],
            stretch,
            random,
            out,
        ),
    }
}
