//! The credentials that are known by their place, whatever they look like: in a secret key of an
//! auth table, or as the password of an address.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::texts::{Reference, reached, references};
use crate::effect::SendEffect;
use crate::exchange::SentRequest;
use crate::resolved::ResolvedRequest;
use crate::secret::{Credential, Redactor, find_credentials, find_credentials_in, is_placeholder};
use crate::template::{Piece, Template, has_token};
use crate::workspace::{Auth, Manifest, McpServer, Pair};

/// A shorter credential may stand in any text by chance.
pub(super) const MIN_LITERAL: usize = 16;

/// A template in the place of a credential.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    /// What has the place, such as the type of an auth.
    pub owner: &'a str,
    /// The name that its value travels under.
    pub name: &'a str,
    pub template: &'a str,
}

impl<'a> Field<'a> {
    pub fn new(owner: &'a str, name: &'a str, template: &'a str) -> Self {
        Self {
            owner,
            name,
            template,
        }
    }

    pub fn of_auth(auth: &'a Auth) -> Vec<Self> {
        let field = |name, template| Self::new(auth.type_name(), name, template);
        let of_table = |table: &'a Map<String, Value>| {
            let keys = table.iter().filter(|(key, _)| Auth::is_credential_key(key));
            keys.filter_map(move |(key, value)| Some(field(key, value.as_str()?)))
        };
        match auth {
            Auth::Inherit | Auth::None => Vec::new(),
            Auth::SignIn { scheme, .. } => Self::of_auth(scheme),
            Auth::Basic { password, .. } => vec![field("password", password)],
            Auth::Bearer { token, .. } => vec![field("token", token)],
            Auth::ApiKey { name, value, .. } if has_token(name) => vec![field("value", value)],
            Auth::ApiKey { name, value, .. } => vec![field(name, value)],
            Auth::OAuth2(oauth) => of_table(&oauth.other)
                .chain([field("client_secret", &oauth.client_secret)])
                .chain(Self::of_address(&oauth.token_url))
                .collect(),
            Auth::Other { fields, .. } => of_table(fields).collect(),
        }
    }

    /// The password of `scheme://user:password@host`.
    pub fn of_address(url: &'a str) -> Option<Self> {
        let (_, rest) = url.split_once("://")?;
        let authority = rest.split(['/', '?', '#']).next()?;
        let (_, password) = authority.rsplit_once('@')?.0.split_once(':')?;
        Some(Self::new("password", "password", password))
    }

    pub fn of_server(server: &'a McpServer) -> Vec<Self> {
        let secrets = server.oauth.iter().map(|it| &it.client_secret);
        let secrets = secrets.map(|it| Self::new("oauth2", "client_secret", it));
        secrets.chain(Self::of_address(&server.url)).collect()
    }

    /// Those of the proxy and the certificates.
    pub fn of_network(manifest: &'a Manifest) -> Vec<Self> {
        let proxy = manifest.proxy.iter().flat_map(|it| {
            let password = Self::new("proxy", "password", &it.password);
            Self::of_address(&it.url).into_iter().chain([password])
        });
        let passphrases = manifest.certificates.iter().map(|it| &it.passphrase);
        let passphrases = passphrases.map(|it| Self::new("certificate", "passphrase", it));
        proxy.chain(passphrases).collect()
    }

    /// The credentials that it spells out.
    pub fn values(self) -> Vec<String> {
        let decoded = |text: &str| match self.owner {
            "password" => percent_decode_str(text).decode_utf8_lossy().into_owned(),
            _ => text.to_owned(),
        };
        spelled_out(self.template).map(decoded).collect()
    }
}

/// The parts of a credential's template that are no tokens. Beside a token, a word such as `Bearer`
/// does not count.
pub(crate) fn spelled_out(template: &str) -> impl Iterator<Item = &str> {
    let is_whole = !has_token(template);
    let texts = Template::new(template).pieces().filter_map(|it| match it {
        Piece::Text(text) => Some(text.trim()),
        _ => None,
    });
    texts.filter(move |text| (is_whole || Redactor::is_distinctive(text)) && !is_placeholder(text))
}

/// Every credential that the auth and the address of a request hold, or take from plain variables.
pub(crate) fn credentials_of(resolved: &ResolvedRequest) -> Vec<String> {
    let mut fields = Field::of_auth(resolved.auth());
    fields.extend(Field::of_address(&resolved.request.url));
    let used = references(fields.iter().map(|it| it.template));
    let variables = reached(resolved, &used).into_iter();
    let variables = variables.filter_map(|(_, found)| Some(found?.1.value.trim().to_owned()));
    let own = fields.iter().flat_map(|it| it.values());
    own.chain(variables).collect()
}

/// The credentials of any length that are recognized in `headers` and `url`, each with its name.
pub(super) fn recognized_in<'a>(headers: &'a [Pair], url: &'a str) -> Vec<(String, &'a str)> {
    let headers = headers
        .iter()
        .map(|it| (find_credentials_in(&it.name, &it.value), &*it.value));
    let found = headers.chain([(find_credentials(url), url)]);
    let found = found.flat_map(|(all, text)| all.into_iter().map(|it| (it.name, &text[it.range])));
    found.filter(|(_, value)| !has_token(value)).collect()
}

/// The variables that `templates` name.
pub(super) fn names_in<'a>(templates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let names = references(templates).into_iter().filter_map(|it| match it {
        Reference::Variable(name) => Some(name),
        Reference::Response(..) => None,
    });
    names.collect()
}

/// Whether `sent` holds the credential `value`. A short one counts only where a credential stands.
fn spells_out(sent: &SentRequest, value: &str) -> bool {
    if value.len() >= MIN_LITERAL && sent.holds(value) {
        return true;
    }
    let is_in = |text: &str, found: Vec<Credential>| {
        let mut found = found.into_iter();
        found.any(|it| text[it.range] == *value)
    };
    let mut headers = sent.headers.iter().filter(|(_, text)| text.contains(value));
    let is_form = |it: &str| it.starts_with("application/x-www-form-urlencoded");
    let form = sent.body.in_memory();
    let form = form.filter(|_| sent.headers.get("content-type").is_some_and(is_form));
    headers.any(|(name, text)| is_in(text, find_credentials_in(name, text)))
        || sent.url.contains(value) && is_in(&sent.url, find_credentials(&sent.url))
        || url::form_urlencoded::parse(form.unwrap_or_default())
            .any(|(name, text)| text == value && Auth::is_credential_key(&name))
}

impl SendEffect {
    /// Whether the request spells out the credential `value`. A short value counts only where a
    /// credential stands, such as in an `Authorization` header.
    pub fn spells_out(&self, value: &str) -> bool {
        spells_out(&self.sent, value)
    }
}
