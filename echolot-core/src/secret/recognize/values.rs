//! What a value looks like: random, a word, a message, a placeholder.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;

use super::names::{Name, Role};
use crate::mask_text::{HIDDEN, mask_len};

/// A shorter value is not taken for random.
const MIN_RANDOM: usize = 14;

/// Of a longer value, only the start is judged.
const MAX_JUDGED: usize = 256;

/// Whole values that stand for no value, or name its type.
#[rustfmt::skip]
const NON_VALUES: &[&str] = &[
    "null", "nil", "none", "undefined", "true", "false", "yes", "no", "on", "off", "n/a", "string",
    "string!", "str", "text", "boolean", "number", "integer", "object", "optional", "enabled",
    "disabled", "unset", "unused", "set", "empty", "unknown", "include", "omit", "same-origin", "[]", "{}", "*",
    "read", "write", "encrypted", "$encrypted$", "seconds", "minutes", "hours", "days",
    "fetch", "verified", "valid", "active", "inactive", "enrolled", "present", "configured",
    "passwort", "mot de passe", "contraseña", "senha",
    // `true` and `false` in Base64.
    "dHJ1ZQ==", "ZmFsc2U=",
];

/// A value of words that begins one of them with one of these is made up, or left out.
#[rustfmt::skip]
const STAND_INS: &[&str] = &[
    "your", "placeholder", "redacted", "filtered", "hidden", "masked", "removed", "omitted",
    "insert", "replace", "todo", "wrong", "invalid", "incorrect", "expired", "revoked", "malformed",
    "bogus", "nonexistent", "required", "missing", "mismatch",
];

/// The same, as whole words.
const STAND_IN_WORDS: &[&str] = &[
    "here", "bad", "not", "too", "blank", "short", "tbd", "dummy",
];

/// How references to a secret that is kept elsewhere begin.
#[rustfmt::skip]
const REFERENCES: &[&str] = &[
    "arn:", "env:", "vault:", "file:", "secretref:", "ref+", "alias/", "os.environ", "!Ref ", "!Sub ",
    "!GetAtt ", "!secret ", "!env", "!vault", "ENC[", "ENC(", "@Microsoft.KeyVault", "http:\\/",
    "https:\\/",
];

/// Words that make several words a complaint, and so no passphrase.
#[rustfmt::skip]
const COMPLAINTS: &[&str] = &[
    "must", "should", "can", "cannot", "may", "does", "doesn", "enter", "please", "characters",
    "least", "match", "been", "weak", "length", "empty", "field",
];

/// Words that do so after a capital.
#[rustfmt::skip]
const SENTENCE_WORDS: &[&str] = &[
    "is", "are", "be", "was", "has", "have", "the", "this", "of", "to", "for", "or", "at", "in", "if",
    "password", "key", "token",
];

/// Where the bytes from `from` on stop being `within`.
pub(super) fn run_end(text: &[u8], from: usize, within: impl Fn(u8) -> bool) -> usize {
    from + text[from..].iter().take_while(|&&b| within(b)).count()
}

/// Where the bytes before `to` start being `within`, at most `most` bytes back.
pub(super) fn run_start(text: &[u8], to: usize, most: usize, within: impl Fn(u8) -> bool) -> usize {
    let before = text[..to].iter().rev().take(most);
    to - before.take_while(|&&b| within(b)).count()
}

pub(super) fn contains(text: &[u8], part: &str) -> bool {
    memmem::find(text, part.as_bytes()).is_some()
}

pub(super) fn is_one_of(word: &[u8], words: &[&str]) -> bool {
    words
        .iter()
        .any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
}

fn segments(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    let segments = value.split(|byte| !byte.is_ascii_alphanumeric());
    segments.filter(|segment| !segment.is_empty())
}

/// The words, capitals and numbers that a segment is made of: `get`, `HTTP`, `2`.
fn pieces(segment: &[u8]) -> impl Iterator<Item = &[u8]> {
    segment.chunk_by(|before, after| {
        before.is_ascii_digit() == after.is_ascii_digit()
            && !(before.is_ascii_lowercase() && after.is_ascii_uppercase())
    })
}

/// Whether `piece` could be a word: it has vowels, and no pile of consonants or odd capitals.
fn is_word(piece: &[u8]) -> bool {
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    let capitals = piece.iter().take_while(|b| b.is_ascii_uppercase()).count();
    let rare = piece
        .iter()
        .filter(|b| b"jqxz".contains(&(**b | 0x20)))
        .count();
    piece.len() >= 3
        && (capitals <= 1
            || capitals == piece.len()
            || capitals >= 3 && piece.len() - capitals >= 3)
        && rare * 4 <= piece.len()
        && piece.iter().filter(|byte| is_vowel(byte)).count() * 6 >= piece.len()
        && piece
            .split(is_vowel)
            .all(|consonants| consonants.len() <= 4)
}

fn is_noise(segment: &[u8]) -> bool {
    let digits = segment.iter().filter(|b| b.is_ascii_digit()).count();
    if segment.len() < 4 || digits == segment.len() {
        return false;
    }
    let in_words: usize = pieces(segment)
        .filter(|it| is_word(it))
        .map(<[u8]>::len)
        .sum();
    let numbers = pieces(segment).filter(|it| it[0].is_ascii_digit()).count();
    let is_hex = digits > 0 && segment.iter().all(u8::is_ascii_hexdigit);
    let is_capitals = !segment.iter().any(u8::is_ascii_lowercase);
    let is_mixed = numbers >= 3 || segment.len() >= 12 && numbers >= 2 - usize::from(is_capitals);
    is_hex || is_mixed || in_words * 3 < (segment.len() - digits) * 2
}

/// Whether `value` looks as if a generator had made it.
pub(in crate::secret) fn is_random(value: &[u8]) -> bool {
    let value = &value[..value.len().min(MAX_JUDGED)];
    if value.len() < MIN_RANDOM || !value.iter().all(u8::is_ascii_graphic) {
        return false;
    }
    let noise: usize = segments(value)
        .filter(|it| is_noise(it))
        .map(<[u8]>::len)
        .sum();
    let is_dotted_name =
        !value.iter().any(u8::is_ascii_digit) && value.iter().filter(|b| **b == b'.').count() >= 2;
    // In Base64 a `+` parts no words.
    let has = |test: fn(&u8) -> bool| value.iter().any(test);
    let is_base64 = (value.contains(&b'+') || value.ends_with(b"="))
        && value
            .iter()
            .all(|b| b.is_ascii_alphanumeric() || b"+/=".contains(b))
        && !value[..value.len() - 2].contains(&b'=')
        && has(u8::is_ascii_uppercase)
        && segments(value).flat_map(pieces).count() * 4 >= value.len();
    is_uuid(value)
        || is_base64
        || !is_dotted_name && noise >= 12 && noise * 3 >= value.len() && !is_date(value)
}

pub(super) fn is_uuid(value: &[u8]) -> bool {
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    value.len() == 36 && value.iter().enumerate().all(fits)
}

pub(super) fn is_date(value: &[u8]) -> bool {
    let is_compact =
        value.len() == 16 && value[8] == b'T' && value[15] == b'Z' && value.starts_with(b"20");
    is_compact
        || matches!(value, [b'1' | b'2', b'0' | b'9', _, _, b'-', b'0' | b'1', _, b'-', b'0'..=b'3', _, rest @ ..]
        if matches!(rest.first(), None | Some(b'T' | b' ')))
}

/// Whether a secret of this value would be met in ordinary text: a word or a short number, such
/// as `test`, `admin` or `1234`. It is masked only where it stands as a whole word.
pub fn is_weak(value: &str) -> bool {
    let value = value.trim();
    let bytes = value.as_bytes();
    let is_letters = bytes.iter().all(u8::is_ascii_alphabetic) && pieces(bytes).count() == 1;
    value.chars().nth(3).is_none()
        || bytes.len() <= 8 && bytes.iter().all(u8::is_ascii_digit)
        || is_letters && (bytes.len() <= 5 || bytes.len() <= 13 && is_word(bytes))
}

pub(super) fn is_placeholder(value: &[u8]) -> bool {
    let value = value.trim_ascii();
    if value.is_empty() || mask_len(value) == Some(value.len()) || value == HIDDEN.as_bytes() {
        return true;
    }
    if value.len() > MAX_JUDGED {
        return false;
    }
    let is_variable = |name: &[u8]| {
        let in_name = |b: &u8| b.is_ascii_uppercase() || b.is_ascii_digit() || *b == b'_';
        name.iter().all(in_name) && segments(name).any(is_word) || is_credential_word(name)
    };
    let is_slot = match value {
        [b'$', b'{' | b'(', ..] | [b'%' | b'#', b'{', ..] => true,
        [b'<', .., b'>'] | [b'(', .., b')'] | [b'{', .., b'}'] | [b'[', .., b']'] => {
            !is_random(value)
        }
        [b'%', name @ .., b'%'] | [b'$' | b':', name @ ..] => is_variable(name),
        _ => false,
    };
    let is_blanked = value.len() >= 3 && value.iter().all(|byte| b"*xX.#-_?".contains(byte))
        || ["****", "xxxxx", "XXXXX", "…"]
            .iter()
            .any(|it| contains(value, it))
        || contains(value, "...") && value.len() < 32
        || contains(value, "•••") && !contains(value, "•(");
    let names_itself = !value.iter().any(u8::is_ascii_lowercase) && is_credential_word(value)
        || matches!(value, b"Password" | b"Secret" | b"Token");
    let is_constant = value.contains(&b'_')
        && value
            .iter()
            .all(|byte| byte.is_ascii_uppercase() || *byte == b'_')
        && segments(value).all(|it| it.len() <= 3 || is_word(it));
    is_slot
        || is_constant
        || is_blanked
        || names_itself
        || contains(value, "{{") && contains(value, "}}")
        || is_one_of(value, NON_VALUES)
        || says_it_is_made_up(value)
}

/// Whether `value` is itself the name of a credential, as `API_KEY` is.
fn is_credential_word(value: &[u8]) -> bool {
    value
        .iter()
        .all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(byte))
        && !is_random(value)
        && matches!(
            Name::new(value).role(),
            Role::Secret | Role::Token | Role::Key
        )
}

fn says_it_is_made_up(value: &[u8]) -> bool {
    let stands_in = |word: &[u8]| {
        let begins = |start: &&str| is_one_of(word.get(..start.len()).unwrap_or(b""), &[start]);
        is_one_of(word, STAND_IN_WORDS) || STAND_INS.iter().any(begins)
    };
    segments(value).flat_map(pieces).any(stands_in) && !segments(value).any(is_long_noise)
}

fn is_long_noise(segment: &[u8]) -> bool {
    segment.len() >= 6 && is_noise(segment) && pieces(segment).count() >= 3
}

/// Whether `value` is a message or a caption.
pub(super) fn is_sentence(value: &[u8]) -> bool {
    let value = &value[..value.len().min(MAX_JUDGED)];
    let words = value.split(|byte| *byte == b' ').count();
    // A wallet's twelve words may be any words.
    let is_mnemonic = words >= 12 && value.iter().all(|b| b.is_ascii_lowercase() || *b == b' ');
    let has = |list| {
        value
            .split(|byte| b" '".contains(byte))
            .any(|word| is_one_of(word, list))
    };
    let is_caption = value.first().is_some_and(u8::is_ascii_uppercase)
        && !value.last().is_some_and(u8::is_ascii_digit)
        && (has(SENTENCE_WORDS) || words <= 3 && !value.iter().any(u8::is_ascii_digit));
    let is_foreign = !value.is_ascii() && !value.iter().any(u8::is_ascii_alphanumeric);
    is_foreign
        || words > 1 && !is_mnemonic && (is_caption || value.ends_with(b".") || has(COMPLAINTS))
}

/// Whether `value` says where something is: a URL, a file, a resource's name.
fn is_location(value: &[u8]) -> bool {
    let has_scheme = contains(&value[..value.len().min(24)], "://");
    let refers = REFERENCES.iter().any(|it| value.starts_with(it.as_bytes()));
    let is_path = [&b"/"[..], b"./", b"../", b"~/", b"projects/"]
        .iter()
        .any(|start| value.starts_with(start));
    has_scheme || refers || is_path && !is_random(value)
}

/// Whether a random-looking `value` is a key into a store: `users/8f3a…`, `cart:8f3a…`, `8f3a….png`.
fn is_composite(value: &[u8]) -> bool {
    let first = &value[..run_end(value, 0, |byte| !b"/:#|@".contains(&byte))];
    let extension = value
        .rsplit(|byte| *byte == b'.')
        .next()
        .unwrap_or_default();
    let is_lower = |b: &u8| b.is_ascii_lowercase() || b.is_ascii_digit();
    let is_file = (2..=4).contains(&extension.len()) && extension.iter().all(is_lower)
        || extension.len() <= 8 && extension.iter().all(u8::is_ascii_lowercase);
    let is_named = segments(first)
        .any(|it| it.len() >= 4 && is_word(it) && pieces(it).count() == 1)
        && !(first.iter().any(u8::is_ascii_uppercase)
            && first.iter().any(u8::is_ascii_lowercase)
            && value.len().is_multiple_of(4)
            && value
                .iter()
                .all(|b| b.is_ascii_alphanumeric() || *b == b'/'));
    let is_base64 = value.len() > 100 || value.contains(&b'+') || value.ends_with(b"=");
    is_file || first.len() < value.len() && is_named && !is_base64 && !is_random(first)
}

/// Whether `value` is a code, though too short or too smooth to be surely random: `aBc4dEfGh1Jk`,
/// `ABCD-1234-EFGH`.
fn is_code(value: &[u8]) -> bool {
    let is_group =
        |it: &[u8]| (4..=8).contains(&it.len()) && !it.iter().any(u8::is_ascii_lowercase);
    let groups = value.split(|byte| *byte == b'-');
    let has = |test: fn(&u8) -> bool| value.iter().any(test);
    let is_jumble = value
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
        && (has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase)
            || segments(value).count() == 1)
        && segments(value).flat_map(pieces).count()
            >= 4 - usize::from(
                has(u8::is_ascii_lowercase)
                    && has(u8::is_ascii_uppercase)
                    && has(u8::is_ascii_digit),
            )
        && segments(value)
            .flat_map(pieces)
            .filter(|it| is_word(it))
            .map(<[u8]>::len)
            .sum::<usize>()
            * 3
            < value.len() * 2;
    value.len() >= 8 && is_jumble
        || value
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-')
            && groups.clone().count() >= 3
            && groups.clone().all(is_group)
            && !groups.clone().all(is_word)
}

/// Whether `value` is meant to be seen: a blockchain address, a publishable key.
fn is_public(value: &[u8]) -> bool {
    value.len() == 42 && value.starts_with(b"0x")
        || [
            &b"pk_live_"[..],
            b"pk_test_",
            b"pk.ey",
            b"ssh-",
            b"sha256:",
            b"SHA256:",
            b"MIIBIjAN",
            b"MFkwEw",
            b"MIGfMA0",
            b"did:",
            b"AAAAB3Nza",
            b"AAAAC3Nza",
            b"AAAAE2Vj",
            b"p=MI",
            b"v=DKIM",
            b"k=rsa",
            b"ecdsa-",
            b"age1",
            b"LS0tLS1CRUdJTiBDRVJU",
            b"LS0tLS1CRUdJTiBQVUJM",
        ]
        .iter()
        .any(|start| value.starts_with(start))
}

/// Whether `value` has a type's prefix, as ids have: `cs_a1B2…`, `SM8f3a…`.
fn is_object_id(value: &[u8]) -> bool {
    let capitals = run_end(value, 0, |byte| byte.is_ascii_uppercase());
    let letters = run_end(value, 0, |byte| byte.is_ascii_lowercase())
        .max(capitals * usize::from(value.len() < 20));
    (2..=8).contains(&letters) && value.get(letters) == Some(&b'_')
        || value.len() == 34
            && value[..2].iter().all(u8::is_ascii_uppercase)
            && value[2..].iter().all(u8::is_ascii_hexdigit)
}

/// The user's name and password, if `value` is them in Base64.
pub(super) fn is_basic_login(value: &[u8]) -> bool {
    let is_login = |login: Vec<u8>| login.contains(&b':') && login.iter().all(u8::is_ascii_graphic);
    value.len() <= MAX_JUDGED && BASE64_STANDARD.decode(value).is_ok_and(is_login)
}

/// Whether what was found at `value` lies in binary data, where `pw=` turns up by chance.
pub(super) fn is_chance(text: &[u8], value: &Range<usize>) -> bool {
    let around = &text[value.start.saturating_sub(64)..text.len().min(value.start + 64)];
    let is_binary = around.iter().any(|byte| matches!(byte, 0..=8 | 14..=26));
    let start = &text[value.start..value.end.min(value.start + MIN_RANDOM)];
    is_binary && !(start.len() == MIN_RANDOM && start.is_ascii())
}

/// Whether `value` mixes letters and digits, as no word and no number does: `hunter2`.
pub(super) fn is_odd(value: &[u8]) -> bool {
    value.len() >= 6
        && value.iter().any(u8::is_ascii_digit)
        && value.iter().any(u8::is_ascii_alphabetic)
}

/// Whether `value` is like `read:orders`.
pub(super) fn is_scope(value: &[u8]) -> bool {
    value.contains(&b':') && segments(value).all(is_word)
}

/// Whether `value` is like `^9.0.1`, as that of the package `jwt` is.
fn is_version(value: &[u8]) -> bool {
    let number = &value[run_end(value, 0, |byte| b"^~>=v".contains(&byte))..];
    number.iter().filter(|byte| **byte == b'.').count() == 2
        && number
            .split(|byte| *byte == b'.')
            .all(|it| it.len() <= 3 && it.iter().all(u8::is_ascii_digit))
}

/// Whether `value` is a name of several words, such as `wrapped-bitcoin` or `color.brand.500`, none
/// of which says that it is a credential.
fn is_slug(value: &[u8]) -> bool {
    let is_number = |it: &[u8]| value.contains(&b'.') && it.len() <= 3 && it[0].is_ascii_digit();
    let is_innocent = |it: &[u8]| is_word(it) && Name::new(it).role() == Role::Ordinary;
    value.iter().any(|byte| b"-._#".contains(byte))
        && value.len() <= MAX_JUDGED
        && segments(value).all(|it| is_number(it) || pieces(it).count() == 1 && is_innocent(it))
}

/// The random word that is all of `text`, in quotes or not. Bare hex is a checksum.
pub(super) fn lone_token(text: &[u8]) -> Option<Range<usize>> {
    let start = run_end(text, 0, |byte| byte == b'"' || byte.is_ascii_whitespace());
    let end = run_end(text, start, |b| {
        b.is_ascii_alphanumeric() || b"-_.".contains(&b)
    });
    let word = &text[start..end];
    let is_alone = (24..=MAX_JUDGED).contains(&word.len())
        && matches!(text[end..].trim_ascii_end(), b"" | b"\"");
    let is_checksum = || start == 0 && word.iter().all(u8::is_ascii_hexdigit);
    (is_alone && !is_checksum() && fits(Role::Session, word)).then_some(start..end)
}

/// Whether `value` is a word, a ticker or a number.
pub(super) fn is_plain(value: &[u8]) -> bool {
    let is_number = value
        .iter()
        .all(|b| b.is_ascii_digit() || b"+-.".contains(b));
    let capitals = value.iter().filter(|b| b.is_ascii_uppercase()).count();
    let is_ticker = value.len() <= 7 && capitals * 2 >= value.len();
    let is_letters = value
        .iter()
        .all(|b| b.is_ascii_alphabetic() || !b.is_ascii() || *b == b'\'');
    if is_number {
        return value.len() < 6 || value.contains(&b'.');
    }
    value.len() <= 4 && !value.iter().any(u8::is_ascii_digit)
        || is_ticker
        || is_letters && value.len() < MIN_RANDOM && !segments(value).any(is_long_noise)
        || value.len() <= 18
            && value.iter().all(u8::is_ascii_lowercase)
            && is_word(value)
            && !contains(value, "token")
}

/// Whether `value` is a credential under a name of this `role`.
pub(super) fn fits(role: Role, value: &[u8]) -> bool {
    let is_opaque = || is_random(value) && !is_public(value);
    let is_doubtful = || is_opaque() && !is_uuid(value) && !is_composite(value);
    let is_digits = value.iter().all(u8::is_ascii_digit);
    let fits = match role {
        Role::Secret => {
            !(is_sentence(value)
                || is_public(value)
                || is_date(value)
                || is_digits && value.len() < 3)
        }
        Role::Pin => is_digits && (3..=10).contains(&value.len()) || is_opaque(),
        Role::Token | Role::Cookies => {
            !(value.contains(&b' ')
                || is_plain(value)
                || is_slug(value)
                || is_public(value)
                || is_date(value))
        }
        Role::Key => {
            is_opaque() && (!is_composite(value) || value.contains(&b'='))
                || is_code(value)
                || value.len() >= 8 && is_basic_login(value)
        }
        Role::Doubtful | Role::Signature => is_doubtful(),
        Role::Session => is_doubtful() && !is_object_id(value),
        Role::Paging | Role::Ordinary => false,
    };
    fits && !is_version(value) && !is_location(value) && !is_placeholder(value)
}
