//! Credentials that follow a word and no separator: in sentences, command lines and paths.

use std::ops::Range;

use super::fields::{blank_end, quoted, word};
use super::marks::in_run;
use super::names::{MAX_NAME, Name, Role};
use super::values::{
    contains, is_odd, is_one_of, is_placeholder, is_plain, is_random, is_uuid, run_end, run_start,
};

/// Words that may stand between a credential's name and its value in a sentence.
const LINKS: &[&str] = &[
    "is", "was", "to", "as", "of", "now", "provided", "value", "be", "by",
];

/// Segments of a path after which a random one lets its holder in.
#[rustfmt::skip]
const GRANTING_SEGMENTS: &[&str] = &[
    "token", "reset", "reset-password", "password-reset", "reset_password", "magic", "magic-link",
    "verify", "verify-email", "confirm", "activate", "invite", "apikey", "api-key", "secret",
    "key", "incoming",
];

/// The same, anywhere in an address or in the name of its field, without a first letter that may
/// be a capital.
#[rustfmt::skip]
const GRANTING_WORDS: &[&str] = &[
    "hook", "HOOK", "Hook", "rpc.", "mainnet", "agic", "reset", "Reset", "ctivation", "nvite", "ogin_",
    "oginU", "oginL", "ngest", "eartbeat", "/ping", "/push", "/ical",
];

/// The role that the words before `start` give to a value there, and the word that gives it: in
/// "the API key is …", `key`.
pub(super) fn named_before(text: &[u8], start: usize) -> Option<(Role, Range<usize>)> {
    let word_before = |at: usize| {
        let end = run_start(text, at, 64, |byte| b" \t|*:\"'`\\".contains(&byte));
        // After a colon, the value may stand on a line of its own.
        let line_end = run_start(text, end, 4, |byte| byte.is_ascii_whitespace());
        let end = text[..line_end].strip_suffix(b":").map_or(end, <[u8]>::len);
        run_start(text, end, MAX_NAME, in_run)..end
    };
    let mut name = word_before(start);
    for _ in 0..2 {
        if is_one_of(&text[name.clone()], LINKS) {
            name = word_before(name.start);
        }
    }
    let qualified = word_before(name.start).start..name.end;
    let role = match (
        Name::new(&text[name.clone()]).as_str(),
        Name::new(&text[qualified]).role(),
    ) {
        (_, Role::Paging | Role::Ordinary) => return None,
        ("key", Role::Secret) => Role::Key,
        ("key", _)
            if is_one_of(
                &text[word_before(name.start)],
                &["your", "my", "invalid", "incorrect"],
            ) =>
        {
            Role::Doubtful
        }
        ("key" | "code" | "access" | "session" | "signature", _) => return None,
        (_, Role::Secret | Role::Token | Role::Key) => Role::Key,
        _ => return None,
    };
    Some((role, name))
}

/// Whether the line before `start` speaks of a credential, or the line above, if it ends in a colon.
pub(super) fn is_announced(text: &[u8], start: usize) -> bool {
    let end = run_start(text, start, 16, |byte| byte.is_ascii_whitespace());
    if text[end..start].contains(&b'\n') && !text[..end].ends_with(b":") {
        return false;
    }
    let line = &text[run_start(text, end, 120, |byte| byte != b'\n')..end];
    let last_word = &line[run_start(line, line.len(), MAX_NAME, in_run)..];
    let last_word = Name::new(last_word);
    if last_word.is_paging() || last_word.describes() {
        return false;
    }
    let words = [
        "login",
        "auth",
        "token",
        "secret",
        "password",
        "key",
        "apikey",
        "credentials",
        "alias",
    ];
    line.split(|byte| !byte.is_ascii_alphanumeric())
        .any(|word| is_one_of(word, &words))
}

/// Whether the segment of a path at `start` follows one such as `reset-password`, or the address
/// or its field speaks of a hook or a login. What follows a plural such as `webhooks/` is an id.
pub(super) fn follows_granting_segment(text: &[u8], start: usize) -> bool {
    if text[start..].get(..36).is_some_and(is_uuid) {
        return false;
    }
    let end = run_start(text, start, 2, |byte| byte == b'/' || byte == b'\\');
    let segment = &text[run_start(text, end, 16, in_run)..end];
    let address = run_start(text, end, 160, |byte| byte > b' ' && byte != b'"');
    let name = run_start(text, address, 40, |byte| {
        in_run(byte) || b"\": ".contains(&byte)
    });
    let is_id = segment.ends_with(b"s") && segment != b"hooks" && !segment.ends_with(b"_hooks");
    is_one_of(segment, GRANTING_SEGMENTS)
        || !is_id
            && GRANTING_WORDS
                .iter()
                .any(|word| contains(&text[name..end], word))
}

/// The value at `start`, in quotes or not.
fn argument(text: &[u8], start: usize) -> (Range<usize>, bool) {
    match quoted(text, start, true) {
        Some((value, _)) => (value, true),
        None => (word(text, start), false),
    }
}

/// The value after "password " or "IDENTIFIED BY ", which ends at `from`.
pub(super) fn spoken_password(text: &[u8], from: usize) -> Option<Range<usize>> {
    let mut start = run_end(text, from, |byte| b" \t|".contains(&byte));
    for _ in 0..2 {
        let link = start..run_end(text, start, |byte| byte.is_ascii_alphabetic());
        // Routers put the kind of encoding first: `password 0 …`.
        if matches!(text[start..], [b'0'..=b'9', b' ', ..]) {
            start += 2;
        } else if is_one_of(&text[link.clone()], LINKS) {
            start = run_end(text, link.end, |byte| byte == b' ' || byte == b':');
        }
    }
    let (range, is_quoted) = argument(text, start);
    let value = &text[range.clone()];
    // Any word may follow in a sentence, so only one that is clearly no word counts.
    let counts = (is_odd(value) || is_random(value) || is_quoted && value.len() >= 6)
        && !value.contains(&b' ');
    // Secrets are also called by name: `kubectl get secret web-tls2`.
    let is_name = value.contains(&b'-')
        && !value.iter().any(u8::is_ascii_uppercase)
        && !is_random(value)
        && text[..from].ends_with(b"ecret ");
    let is_address = value.contains(&b'/') && value.contains(&b'.');
    (counts && !is_name && !is_address && super::values::fits(Role::Secret, value)).then_some(range)
}

/// The second argument of the call whose first argument ends at `comma`, as in
/// `define('PASSWORD', '…')`.
pub(super) fn second_argument(text: &[u8], comma: usize) -> Option<Range<usize>> {
    let first = run_start(text, comma, MAX_NAME, |byte| {
        in_run(byte) || b".@ \"'\\".contains(&byte)
    });
    let (value, _) = quoted(text, blank_end(text, comma + 1), false)?;
    (text[..first].ends_with(b"(") && !is_plain(&text[value.clone()])).then_some(value)
}

/// The codes in the lines after a heading such as "Recovery codes", which ends at `from`.
pub(super) fn listed_codes(text: &[u8], from: usize) -> Vec<Range<usize>> {
    let text = &text[..text.len().min(from + 1024)];
    let (mut codes, mut start) = (Vec::new(), run_end(text, from, |byte| byte != b'\n') + 1);
    while start < text.len() {
        let end = run_end(text, start, |byte| byte != b'\n');
        // A list's mark: `- `, `* `, `1. `.
        let number = run_end(&text[..end], start, |byte| {
            byte == b' ' || byte.is_ascii_digit()
        });
        let marked = matches!(text[number..end], [b'.' | b')' | b'-' | b'*', b' ', ..]);
        let first = blank_end(&text[..end], if marked { number + 1 } else { start });
        let code = text[first..end].trim_ascii_end();
        let is_lone_word = code.len() >= 8 && code.iter().all(u8::is_ascii_lowercase);
        let has_digit = |part: &[u8]| part.is_empty() || part.iter().any(u8::is_ascii_digit);
        let is_code = code.len() >= 6
            && code.iter().all(|byte| in_run(*byte) || *byte == b' ')
            && (is_lone_word || code.split(|byte| *byte == b' ').all(has_digit));
        codes.extend(is_code.then(|| first..first + code.len()));
        start = end + 1;
    }
    codes
}

/// What follows an option of a command line.
pub(super) enum Argument {
    /// The value of an option with this name and role.
    Named(Role, Range<usize>, Range<usize>),
    /// A password or key, and the name for it.
    Login(Range<usize>, &'static str),
}

/// The argument of the option whose first dash is at `dash`, if it may be a credential.
pub(super) fn option(text: &[u8], dash: usize) -> Option<Argument> {
    let start = run_end(text, dash, |byte| byte == b'-');
    let text = &text[..text.len().min(start + 8192)];
    let name = start..run_end(text, start, in_run);
    let in_line = |programs: &[&str]| {
        let line = &text[run_start(text, dash, 256, |byte| byte != b'\n')..dash];
        line.split(|&byte| !in_run(byte))
            .any(|word| is_one_of(word, programs))
    };
    if text[dash..].starts_with(b"-p")
        && (name.len() > 1 || matches!(text.get(name.end), Some(b'\'' | b'"')))
        && in_line(&["mysql", "mysqldump", "mariadb"])
    {
        return login(text, argument(text, start + 1).0, "password");
    }
    if &text[name.clone()] == b"password-stdin" {
        let line = run_start(text, dash, 512, |byte| byte != b'\n');
        let echo = line + memchr::memmem::rfind(&text[line..dash], b"echo ")? + "echo ".len();
        return login(text, argument(text, echo).0, "password");
    }
    // Arguments in a JSON list: `"--token", "…"`.
    let value = match text[name.end..] {
        [b'"', b',', ..] => blank_end(text, name.end + 2),
        [b' ', ..] => name.end + 1,
        [b'=', ..] if &text[name.clone()] == b"user" => name.end + 1,
        _ => return None,
    };
    let role = match &text[name.clone()] {
        b"u" | b"U" | b"a" | b"user" | b"proxy-user" | b"auth" | b"p" | b"b" => None,
        // Containers refer to a secret by its name.
        b"secret" if in_line(&["docker", "podman"]) => Some(Role::Key),
        b"t" | b"k" => Some(Role::Doubtful),
        b"P" if in_line(&[
            "sqlcmd",
            "bcp",
            "ipmitool",
            "mosquitto_pub",
            "mosquitto_sub",
        ]) =>
        {
            Some(Role::Secret)
        }
        b"w" if in_line(&["ldapsearch", "ldapadd", "ldapmodify", "ldapwhoami"]) => {
            Some(Role::Secret)
        }
        b"P" | b"w" => None,
        b"value" | b"body" if in_line(&["secret", "secrets", "password", "securestring"]) => {
            Some(Role::Secret)
        }
        name if name.len() > 1 => Some(Name::new(name).role()).filter(|it| *it != Role::Ordinary),
        _ => return None,
    };
    let value = argument(text, value).0;
    if text[value.clone()].starts_with(b"-") {
        return None;
    }
    match (&text[name.clone()], role) {
        (_, Some(role)) => Some(Argument::Named(role, name, value)),
        (b"b", _) if in_line(&["curl"]) => Some(Argument::Named(Role::Cookies, name, value)),
        (b"p", _)
            if in_line(&[
                "login",
                "sshpass",
                "mongo",
                "mongosh",
                "mongodump",
                "mongorestore",
            ]) =>
        {
            login(text, value, "password")
        }
        (b"p" | b"P" | b"w", _)
            if in_line(&["-u", "--user", "--username", "user"])
                && is_password(&text[value.clone()]) =>
        {
            login(text, value, "password")
        }
        (b"a", _) if in_line(&["redis-cli"]) => login(text, value, "password"),
        (b"u" | b"U" | b"a" | b"user" | b"proxy-user" | b"auth", _) => {
            user_and_password(text, value)
        }
        _ => None,
    }
}

/// Whether the argument of a short option could be a password, and is no port, path or name.
fn is_password(value: &[u8]) -> bool {
    is_odd(value) && !value.iter().any(|byte| b":/=".contains(byte))
}

fn user_and_password(text: &[u8], value: Range<usize>) -> Option<Argument> {
    let colon = value.start + memchr::memchr(b':', &text[value.clone()])?;
    let (user, password) = (value.start..colon, colon + 1..value.end);
    // A container's user and group, or a URL.
    let is_ids = text[value]
        .iter()
        .all(|byte| byte.is_ascii_digit() || *byte == b':');
    if is_ids || text[colon..].starts_with(b"://") {
        return None;
    }
    let is_dummy = password.len() <= 1
        || !text[password.clone()].iter().any(u8::is_ascii_digit)
            && !is_random(&text[password.clone()]);
    if is_dummy && is_random(&text[user.clone()]) {
        let is_short = password.len() <= 1 || contains(&text[password.clone()], "token");
        return login(
            text,
            user.start..if is_short { user.end } else { password.end },
            "token",
        );
    }
    login(text, password, "password")
}

fn login(text: &[u8], value: Range<usize>, name: &'static str) -> Option<Argument> {
    (!is_placeholder(&text[value.clone()])).then_some(Argument::Login(value, name))
}
