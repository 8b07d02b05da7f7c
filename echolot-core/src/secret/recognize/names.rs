//! What the name of a field, header or variable says about its value.

use arrayvec::ArrayString;

use super::marks::Trigrams;
use super::values::run_start;

/// Of a longer name, only the end is read.
pub(super) const MAX_NAME: usize = 64;

/// What stands between the words of a [`Name`]. As an array it is found by a plain loop, which in
/// so short a text is quicker than the search for a `char`.
const BREAK: [char; 1] = ['_'];

/// How much a name demands of a value before that counts as a credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Anything but a placeholder, a label or a message: `password`, `client_secret`.
    Secret,
    /// A few digits: `pin`, `otp`.
    Pin,
    /// Anything but a word or a number: `token`, `authorization`.
    Token,
    /// A list of cookies.
    Cookies,
    /// A random-looking value or a UUID: `license_key`, `api_keys`.
    Key,
    /// A random-looking value that is no UUID or path: `key`, `access`, `code`.
    Doubtful,
    /// The same, unless it is the id of an object, as `cs_a1B2…` is.
    Session,
    /// A random-looking value after `=`. As a field, it is public: that of a commit or a payment.
    Signature,
    /// Data even if it has a credential's shape: `next_page_token`.
    Paging,
    /// Nothing can be told from the name.
    Ordinary,
}

/// Nouns that count at the end of a longer word too, as in `PGPASSWORD` and `apikey`.
#[rustfmt::skip]
const ENDINGS: &[&str] = &[
    "password", "passwd", "passphrase", "passcode", "passwort", "pwd", "secret", "token", "jwt",
    "authorization", "credential", "cookie", "key", "session", "sessionid", "sessid", "signature",
    "mnemonic", "auth", "pass", "pw", "ticket", "authentication",
];

/// Nouns that count only as a word of their own.
#[rustfmt::skip]
const NOUNS: &[&str] = &[
    "psw", "pswd", "pin", "otp", "totp", "cvv", "cvc", "psk", "pat", "bearer", "creds",
    "sid", "sess", "sig", "hmac", "sas", "code", "access", "refresh", "csrf", "xsrf",
    "assertion", "verifier", "license", "licence", "seed", "phrase", "private", "appid", "sk",
    "salt", "pepper", "dsn", "tok", "answer", "bypass", "compass", "wif", "passhash", "pwhash", "puk", "encrypt", "kubeconfig", "community",
    "macaroon", "pk",
];

/// Words after a noun that leave its meaning as it is, as in `password_confirmation`.
#[rustfmt::skip]
const SUFFIXES: &[&str] = &[
    "value", "values", "val", "string", "text", "plain", "plaintext", "cleartext", "raw", "data", "content",
    "base", "hex", "pem", "json", "binary", "material", "hash", "digest", "encrypted", "encoded",
    "header",
    "confirmation", "confirm", "repeat", "again", "new", "old", "current", "primary", "secondary",
    "prod", "production", "live", "staging", "sandbox", "dev", "test",
];

/// Before `token`, `key` or `code`, these say that it opens something.
#[rustfmt::skip]
const GRANTING: &[&str] = &[
    "access", "refresh", "id", "auth", "oauth", "authentication", "authorization", "authenticity",
    "session", "api", "bearer", "csrf", "xsrf", "csrfmiddleware", "bot", "private", "priv",
    "personal", "security", "secret", "reset", "verification", "confirmation", "login", "admin",
    "master", "root", "signing", "encryption", "account", "subscription", "functions", "shared",
    "deploy", "service", "app", "application", "consumer", "developer", "identity", "jwt", "hmac",
    "aes", "sas", "vault", "webhook", "recovery", "backup", "mfa", "otp", "totp", "unseal",
    "verify", "preshared", "wpa", "wifi",
];

/// Before `key`, these say so too, but a value that is a word is then the key's name.
#[rustfmt::skip]
const KEY_OWNERS: &[&str] = &[
    "client", "server", "write", "read", "ingest", "ingestion", "routing",
    "integration", "sdk", "instrumentation", "user", "role",
    "merchant", "transaction", "query", "registration", "insert", "team",
];

/// Before `pass`, these say that it is a password.
#[rustfmt::skip]
const PASS_OWNERS: &[&str] = &[
    "db", "database", "smtp", "mail", "email", "admin", "root", "user", "default", "auth", "store",
    "key", "ssh", "become", "sudo", "ftp", "redis", "mysql", "pg", "ldap", "require", "access", "bind",
];

/// Before `token`, these make it the id of such a thing.
#[rustfmt::skip]
const RESOURCES: &[&str] = &[
    "card", "transaction", "parent", "folder", "subscription", "event", "node", "order", "list",
    "product", "program", "report", "search",
];

/// Beginnings of words that make a token or key say where a listing goes on.
#[rustfmt::skip]
const PAGING: &[&str] = &[
    "page", "paging", "pagination", "next", "previous", "continu", "cursor", "sync", "delta", "skip",
    "resum", "scroll", "after", "before", "marker", "offset", "start", "forward", "backward",
    "bookmark", "seek", "iterator",
];

/// Words that make a token or key public, or a mere identifier.
#[rustfmt::skip]
const PUBLIC: &[&str] = &[
    "public", "pub", "publishable", "site", "idempotency", "idempotence", "dedup", "deduplication",
    "partition", "sort", "range", "row", "cache", "object", "foreign", "unique", "lookup", "group",
    "issue", "project", "file", "storage", "blob", "bucket", "translation", "message", "thread",
    "websocket", "kms", "sequence", "change", "concurrency", "version", "lock", "correlation",
    "trace", "tracking", "evaluated", "hash", "vapid", "data", "document", "record", "item",
    "entity", "business", "media", "asset", "image", "flag", "feature", "label", "tag", "gpg", "pgp", "dedupe", "resource", "component", "style", "magic", "regular", "socket",
    "domain", "dkim", "field", "rule", "cluster", "template", "meta",
    "end", "last", "first", "watermark", "since", "position", "batch", "result", "from", "to", "in",
    "out", "input", "output", "quote", "base", "buy", "sell", "reward", "gas", "fee", "underlying",
];

/// First words that make a name a flag, a count or a caption: `has_password`.
#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "has", "is", "was", "can", "should", "must", "require", "requires", "required", "needs", "use",
    "uses", "allow", "allows", "enable", "disable", "show", "hide", "include", "forgot", "num",
    "total", "max", "min", "masked", "redacted", "truncated", "obfuscated", "partial",
    "existing",
];

/// Last words of names that describe a credential and do not hold it: `token_id`.
#[rustfmt::skip]
const DESCRIBING: &[&str] = &[
    "id", "ids", "uuid", "guid", "sid", "kid", "name", "type", "kind", "url", "uri", "arn",
    "path", "file", "dir", "endpoint", "version", "prefix", "suffix", "hint", "preview", "label",
    "fingerprint", "thumbprint", "checksum", "sha", "etag", "address", "mint", "owner", "user",
    "username", "account", "by", "at", "alg", "algorithm", "n", "x", "y", "certificate", "cert",
    "crt", "hash", "digest", "accessor", "subject", "issuer", "nonce", "signature", "cursor", "dh", "commit", "tag", "integrity", "shasum", "sum", "uses", "descriptor", "alias", "link", "fingerprints", "hashes",
    "flow", "thumbprints", "sig", "resource", "resources", "crn", "urn",
    "ref", "head", "rev", "tree", "uid", "gid", "oid", "xid", "sub", "client", "tenant", "org",
    "organization", "project", "workspace", "team", "customer", "slug", "state", "md", "crc", "ed", "curve",
    "rsa", "serial", "host", "hostname", "server", "database", "bucket", "reference", "identifier", "avatar",
    "challenge", "trace", "request", "modulus", "iv", "ca", "csr", "chain", "email", "login", "message", "title", "description",
    "revision", "logo", "image", "icon",
];

/// The last three letters of every name that can have a role.
static TAILS: Trigrams = {
    let mut tails = Trigrams::EMPTY;
    let lists = [
        ENDINGS,
        NOUNS,
        SUFFIXES,
        &["nid", "tid", "_b", "_v", "ult", "nse"],
    ];
    let mut list = 0;
    while list < lists.len() {
        let mut index = 0;
        while index < lists[list].len() {
            match *lists[list][index].as_bytes() {
                [.., first, second, third] => {
                    tails.add([first, second, third]);
                    if list == 0 || matches!([first, second, third], [b'o', b'd', b'e']) {
                        tails.add([second, third, b's']);
                    }
                }
                [second, third] => {
                    let mut first = 0;
                    while first < 32 {
                        tails.add([first, second, third]);
                        first += 1;
                    }
                }
                _ => {}
            }
            index += 1;
        }
        list += 1;
    }
    tails
};

/// Whether a name that ends where `text` does may have a role. This is the quick test that
/// spares nearly every field of a document a closer look.
#[inline(always)]
pub(super) fn may_have_role(text: &[u8]) -> bool {
    // `key1` and `token_2` are numbered.
    let is_numbering = |byte: u8| byte.is_ascii_digit() || b"_- ".contains(&byte);
    let text = match text {
        [.., b'0'..=b'9'] => &text[..run_start(text, text.len(), 4, is_numbering)],
        _ => text,
    };
    match *text {
        // Only two kinds of id can be a credential, and ids are everywhere.
        [.., before, b'_' | b'-', b'i' | b'I', b'd' | b'D'] => matches!(before | 0x20, b'n' | b't'),
        [.., first, second, third] => TAILS.has([first, second, third]),
        [second, third] => TAILS.has([0, second, third]),
        _ => false,
    }
}

/// A name in lower case, with `_` between its words and without digits.
#[derive(Clone, Copy)]
pub(super) struct Name(ArrayString<{ 2 * MAX_NAME }>);

impl Name {
    pub fn new(name: &[u8]) -> Self {
        let name = &name[name.len().saturating_sub(MAX_NAME)..];
        let mut words = ArrayString::new();
        for (at, byte) in name.iter().enumerate() {
            if !byte.is_ascii_alphabetic() {
                continue;
            }
            let previous = name[..at].last().copied().unwrap_or_default();
            let next = name.get(at + 1).copied().unwrap_or_default();
            // The `b` of `b64` and the `v` of `v2` are no words.
            let stands_alone = !previous.is_ascii_alphabetic() && next.is_ascii_digit();
            if stands_alone && matches!(byte | 0x20, b'b' | b'v') {
                continue;
            }
            let begins_word = !previous.is_ascii_alphabetic()
                || byte.is_ascii_uppercase()
                    && (previous.is_ascii_lowercase() || next.is_ascii_lowercase());
            if begins_word && !words.is_empty() {
                words.push('_');
            }
            words.push(char::from(byte.to_ascii_lowercase()));
        }
        Self(words)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn last_word(&self) -> &str {
        split_last(&self.0).1
    }

    /// Whether this is the value of something that is named elsewhere: `value`, `plaintext`.
    pub fn is_generic(&self) -> bool {
        let is_same = |word| SUFFIXES.contains(&word) && !matches!(word, "hash" | "digest");
        self.0.split(BREAK).all(is_same)
    }

    /// Whether what stands around a field of this name may show it to be a credential.
    pub fn needs_context(&self) -> bool {
        let names = [
            "string",
            "content",
            "data",
            "string_data",
            "plaintext",
            "plain_text",
            "encoded",
            "base",
            "result",
        ];
        matches!(self.last_word(), "value" | "values" | "val") || names.contains(&self.as_str())
    }

    /// Whether it is the name of an id, an address or the like.
    pub fn describes(&self) -> bool {
        DESCRIBING.contains(&self.last_word())
            || any_word(&self.0, &["public", "pub", "publishable", "ed", "curve"])
    }

    /// Whether it speaks neither for nor against a credential.
    pub fn says_nothing(&self) -> bool {
        // An ordinary name with such a noun is known to be public: `cache_key`.
        let is_public =
            split_noun(&self.0).is_some_and(|(_, noun)| matches!(noun, "key" | "token"));
        self.role() == Role::Ordinary && !self.describes() && !is_public && !self.0.ends_with("id")
            || self.as_str() == "did"
    }

    pub fn is_paging(&self) -> bool {
        is_paging(&self.0)
    }

    /// The role of a name that has its noun in the middle, as `API_KEY_BILLING` has.
    pub fn inner_role(&self) -> Role {
        let mut heads = self.0.match_indices(BREAK).map(|(at, _)| &self.0[..at]);
        let is_strong = |head| matches!(role_of(head), Role::Secret | Role::Token);
        if !self.describes() && heads.any(is_strong) {
            Role::Doubtful
        } else {
            Role::Ordinary
        }
    }

    pub fn role(&self) -> Role {
        let (mut name, mut is_derived) = (self.as_str(), false);
        loop {
            let (head, last) = split_last(name);
            if head.is_empty() || !SUFFIXES.contains(&last) {
                break;
            }
            is_derived |= matches!(last, "hash" | "digest" | "text" | "data" | "content");
            name = head;
        }
        match role_of(name) {
            Role::Secret if is_derived && (name.ends_with("word") || name.ends_with("secret")) => {
                Role::Token
            }
            Role::Secret | Role::Token if is_derived && !self.0.ends_with("hash") => Role::Key,
            Role::Doubtful if self.0.ends_with("material") => Role::Secret,
            Role::Cookies => Role::Cookies,
            Role::Doubtful | Role::Key if self.0.ends_with("key_data") => Role::Doubtful,
            _ if is_derived => Role::Ordinary,
            role => role,
        }
    }
}

fn split_last(name: &str) -> (&str, &str) {
    name.rsplit_once(BREAK).unwrap_or(("", name))
}

fn any_word(name: &str, words: &[&str]) -> bool {
    name.split(BREAK).any(|word| words.contains(&word))
}

fn is_paging(name: &str) -> bool {
    // These begin like paging words, and are products.
    let is_product = |word: &str| word.starts_with("pager") || word.starts_with("nextauth");
    let is_paging =
        |word: &str| word == "prev" || PAGING.iter().any(|start| word.starts_with(start));
    name.split(BREAK)
        .any(|word| is_paging(word) && !is_product(word))
}

/// The noun that `name` ends with, and what stands before it.
fn split_noun(name: &str) -> Option<(&str, &'static str)> {
    let last = split_last(name).1;
    let noun = (NOUNS.iter().find(|noun| last == **noun))
        .or_else(|| ENDINGS.iter().find(|noun| last.ends_with(**noun)))?;
    Some((
        name[..name.len() - noun.len()].trim_end_matches(BREAK),
        noun,
    ))
}

fn role_of(name: &str) -> Role {
    let first = name.split(BREAK).next().unwrap_or_default();
    if FLAGS.contains(&first) || any_word(name, &["per", "allow"]) {
        return Role::Ordinary;
    }
    if let Some((head, noun)) = split_noun(name) {
        return role_of_noun(head, noun);
    }
    if let Some((head, noun)) = name.strip_suffix('s').and_then(split_noun) {
        return match (noun, role_of_noun(head, noun)) {
            ("code", Role::Doubtful) => Role::Key,
            ("credential" | "code" | "cookie" | "password", role) => role,
            (_, Role::Secret) => Role::Key,
            (_, Role::Token | Role::Key | Role::Doubtful) => Role::Doubtful,
            _ => Role::Ordinary,
        };
    }
    match name.strip_suffix("_id").map(|head| split_last(head).1) {
        Some("session") => Role::Session,
        Some("secret") if name == "secret_id" => Role::Key,
        _ if name == "saml_response" => Role::Doubtful,
        _ if is_paging(name) => Role::Paging,
        _ => Role::Ordinary,
    }
}

fn role_of_noun(head: &str, noun: &str) -> Role {
    let before = split_last(head).1;
    let grants = GRANTING.contains(&before) || before.ends_with("api");
    match noun {
        // Kubernetes refers to a secret by its name.
        "secret" if matches!(before, "tls" | "pull") => Role::Key,
        "secret" if before == "from" => Role::Ordinary,
        "token" if RESOURCES.contains(&before) && !head.starts_with("x_") => Role::Ordinary,
        "token" | "key" if head.ends_with("pub") || head.ends_with("public_key") => Role::Ordinary,
        "key" if matches!(before, "stream" | "license" | "licence" | "activation") => Role::Token,
        "verifier" => Role::Key,
        "community" if matches!(before, "snmp" | "ro" | "rw" | "read" | "write") => Role::Secret,
        "sid" if before == "auth" => Role::Token,
        "pk" if matches!(before, "deployer" | "wallet" | "signer" | "admin" | "owner") => Role::Key,
        "key" if matches!(before, "verify" | "verification") => Role::Ordinary,
        "key" if matches!(before, "host" | "moderator" | "meeting") => Role::Pin,
        "key" if head.ends_with("shared") => Role::Secret,
        "answer" if matches!(before, "security" | "secret") => Role::Secret,
        "password" | "passwd" | "passphrase" | "passcode" | "passwort" | "pwd" | "psw" | "pw"
        | "pswd" | "secret" | "mnemonic" | "psk" | "jwt" | "wif" | "passhash" | "pwhash" => {
            Role::Secret
        }
        "pass" if PASS_OWNERS.contains(&before) => Role::Secret,
        "phrase" if matches!(before, "seed" | "recovery" | "pass" | "secret") => Role::Secret,
        "pass"
            if !matches!(
                before,
                "boarding" | "season" | "day" | "render" | "proxy" | "first"
            ) =>
        {
            Role::Token
        }
        "pin" | "otp" | "totp" | "cvv" | "cvc" => Role::Pin,
        "cookie" if matches!(before, "" | "set" | "http") => Role::Cookies,
        "authorization" | "credential" | "creds" | "bearer" | "cookie" => Role::Token,
        // A client token is an idempotency key in some APIs and a login in others.
        "token" if before == "client" => Role::Doubtful,
        "token" | "key" if grants && !any_word(head, &["public", "publishable"]) => match before {
            "account" | "app" | "application" | "service" | "subscription" | "root" | "id"
            | "session" | "identity" | "backup"
                if noun == "key" =>
            {
                Role::Key
            }
            _ => Role::Secret,
        },
        "token" | "key" if is_paging(head) => Role::Paging,
        "token" | "key" if PUBLIC.contains(&before) && !matches!(before, "project" | "storage") => {
            Role::Ordinary
        }
        "token" if before == "request" && head.ends_with("client_request") => Role::Ordinary,
        "token" if matches!(before, "" | "x" | "user") => Role::Token,
        "token" if head.starts_with("x_") => Role::Token,
        "token" => Role::Key,
        "key" if any_word(head, &["public", "publishable"]) => Role::Ordinary,
        "key" if KEY_OWNERS.contains(&before) || head.starts_with("x_") => Role::Key,
        "code" => match before {
            "recovery" | "backup" | "scratch" | "pass" | "emergency" | "bypass" => Role::Secret,
            "verification" | "security" | "access" | "login" | "reset" | "mfa" | "otp" | "totp"
            | "sms" | "pin" | "door" | "unlock" | "lock" | "entry" | "setup" | "host" => Role::Pin,
            "confirmation" | "service" | "account" | "app" | "application" => Role::Ordinary,
            "device" | "oob" | "invite" | "invitation" | "activation" | "enrollment"
            | "registration" | "pairing" | "exchange" | "license" => Role::Key,
            _ if grants => Role::Key,
            "" => Role::Doubtful,
            _ => Role::Ordinary,
        },
        "access" | "refresh" | "private" | "sk" | "appid" if before.is_empty() => Role::Doubtful,
        "auth" | "authentication" | "tok" | "pat" | "csrf" | "xsrf" | "sessid" | "macaroon" => {
            Role::Key
        }
        "key" | "sas" | "assertion" | "license" | "licence" | "seed" | "ticket" | "pepper"
        | "dsn" | "salt" | "kubeconfig" | "encrypt" => Role::Doubtful,

        "session" | "sessionid" if head.starts_with("x_") => Role::Key,
        "session" | "sessionid" | "sess" | "sid" => Role::Session,
        "signature" if matches!(before, "amz" | "goog" | "oauth" | "access" | "api") => {
            Role::Doubtful
        }
        "hmac" | "puk" => Role::Pin,
        "signature" | "sig" => Role::Signature,
        _ => Role::Ordinary,
    }
}
