//! OAuth 2 as a request sees it: which token it needs, and the calls that would fetch one.

use echolot_policy::Fingerprint;
use percent_encoding::utf8_percent_encode;
use url::Url;

use super::fields::Fields;
use crate::effect::SecretUse;
use crate::network::address;
use crate::send::SendError;
use crate::send::render::{Filler, RequestScope, basic};
use crate::send::resolve::SendContext;
use crate::send::state::{Token, TokenKey};
use crate::template::{self, COMPONENT, Value};
use crate::workspace::{Auth, OAuth2, Pair, Request, Settings};

const CLIENT_CREDENTIALS: &str = "client-credentials";
const PASSWORD: &str = "password";

/// What a request needs from OAuth.
pub(crate) struct Grant {
    pub context: SendContext,
    pub settings: Box<OAuth2>,
    pub key: TokenKey,
    /// The client's Basic credentials with each part percent-encoded, if that makes a difference.
    pub encoded_basic: Option<String>,
    /// The token, if there is a current one.
    pub access: Option<String>,
    /// The sign-in to an MCP server, if that is where the token comes from.
    #[cfg(feature = "mcp")]
    pub sign_in: Option<crate::send::state::ServerSignIn>,
}

pub(crate) fn needs_person(settings: &OAuth2) -> bool {
    !matches!(&*settings.grant, CLIENT_CREDENTIALS | PASSWORD)
}

fn uses_basic(settings: &OAuth2) -> bool {
    match &*settings.client_authentication {
        "basic" => true,
        "body" => false,
        _ => !settings.client_secret.is_empty(),
    }
}

pub(super) fn encoded_basic(id: &str, secret: &str) -> Option<String> {
    let encode = |text: &str| utf8_percent_encode(text, COMPONENT).to_string();
    Some(basic(&encode(id), &encode(secret))).filter(|encoded| *encoded != basic(id, secret))
}

pub(super) fn goes_in_query(settings: &OAuth2) -> bool {
    Fields(&settings.other).template("in", "header") == "query"
}

impl Grant {
    pub(super) fn new(
        settings: &OAuth2,
        api: &Url,
        context: &SendContext,
    ) -> Result<Self, SendError> {
        if !matches!(
            &*settings.grant,
            CLIENT_CREDENTIALS | PASSWORD | "authorization-code" | "device-code"
        ) {
            return Err(SendError::Unsupported(format!(
                "the OAuth 2 grant `{}`",
                settings.grant
            )));
        }
        if !["", "basic", "body", "header"].contains(&&*settings.client_authentication) {
            let problem = "auth client-authentication: it must be \"basic\" or \"body\"";
            return Err(SendError::Invalid(problem.into()));
        }
        // The client's secrets go to the authorization server, not to the API. One that is missing
        // is reported when the token is fetched.
        let sources = RequestScope::lenient(context);
        let mut filler = Filler::new(&sources);
        let OAuth2 {
            grant,
            token_url,
            client_id,
            client_secret,
            scope,
            audience,
            other,
            ..
        } = settings;
        // One that is written out, or sent in a form, is masked all the same.
        let secret = filler.credential("client_secret", client_secret)?;
        Fields::checked(other)?.credential(PASSWORD, &mut filler)?;
        let id = filler.text("auth", client_id)?;
        let encoded_basic = encoded_basic(&id, &secret).filter(|_| uses_basic(settings));
        let mut parts = vec![
            context.resolved.environment_slug().unwrap_or_default(),
            address::host(api).to_string(),
        ];
        let extra = Fields(other)
            .parameters("token-parameters")
            .map(|(_, value)| value)
            .chain(
                ["refresh-url", "username", PASSWORD].map(|key| Fields(other).template(key, "")),
            );
        for template in [grant, token_url, client_id, client_secret, scope, audience]
            .map(String::as_str)
            .into_iter()
            .chain(extra)
        {
            let text = filler.text("auth", template)?;
            // A random or time value would make every send look like another client.
            parts.push(if template.contains("{{$") {
                template.to_owned()
            } else {
                text
            });
        }
        parts.extend(other.get("token-field").map(ToString::to_string));
        let key = TokenKey {
            digest: Fingerprint::of(parts),
            is_stored: needs_person(settings),
        };
        let access = context
            .engine
            .shared
            .tokens
            .get(key)
            .filter(Token::is_current)
            .map(|token| token.access);
        Ok(Self {
            context: context.clone(),
            settings: Box::new(settings.clone()),
            key,
            encoded_basic,
            access,
            #[cfg(feature = "mcp")]
            sign_in: None,
        })
    }

    pub fn secret(&self) -> SecretUse {
        SecretUse {
            name: SecretUse::token_name(&self.settings.token_url),
            environment: self.context.resolved.environment_slug(),
        }
    }

    /// The API refused the token, so the next send gets another.
    pub fn discard(&self) {
        let used = self
            .context
            .engine
            .shared
            .tokens
            .get(self.key)
            .filter(|token| Some(&token.access) == self.access.as_ref());
        used.into_iter().for_each(|token| {
            self.context
                .engine
                .shared
                .tokens
                .keep(self.key, token.expired())
        });
    }

    pub fn wishes(&self) -> impl Iterator<Item = (&str, &str)> {
        let wishes = [
            ("scope", &*self.settings.scope),
            ("audience", &*self.settings.audience),
        ];
        wishes.into_iter().filter(|(_, value)| !value.is_empty())
    }

    /// The call of a grant that needs no person.
    pub fn direct_call(&self) -> SendContext {
        let user =
            ["username", PASSWORD].map(|key| (key, Fields(&self.settings.other).template(key, "")));
        let grant = match &*self.settings.grant {
            PASSWORD => [&[("grant_type", PASSWORD)], &user[..]].concat(),
            _ => vec![("grant_type", "client_credentials")],
        };
        let fields = grant.into_iter().chain(self.wishes());
        self.call(&self.settings.token_url, fields, [])
    }

    pub fn refresh_call(&self, token: String) -> SendContext {
        let own = Some(Fields(&self.settings.other).template("refresh-url", ""))
            .filter(|url| !url.is_empty());
        let has_own_list = self.settings.other.contains_key("refresh-parameters");
        self.call_with(
            if has_own_list {
                "refresh-parameters"
            } else {
                "token-parameters"
            },
            own.unwrap_or(&self.settings.token_url),
            [("grant_type", "refresh_token")],
            [("refresh_token", token)],
        )
    }

    /// A form posted to the authorization server: `templates` as fields, then `secrets`.
    pub fn call<'a>(
        &'a self,
        url: &str,
        templates: impl IntoIterator<Item = (&'a str, &'a str)>,
        secrets: impl IntoIterator<Item = (&'a str, String)>,
    ) -> SendContext {
        self.call_with("token-parameters", url, templates, secrets)
    }

    /// `list` is the key of the extra parameters.
    fn call_with<'a>(
        &'a self,
        list: &str,
        url: &str,
        templates: impl IntoIterator<Item = (&'a str, &'a str)>,
        secrets: impl IntoIterator<Item = (&'a str, String)>,
    ) -> SendContext {
        let OAuth2 {
            client_id,
            client_secret,
            other,
            ..
        } = &*self.settings;
        let in_header = uses_basic(&self.settings);
        let client = [
            ("client_id", &**client_id),
            ("client_secret", client_secret),
        ];
        let client = client
            .into_iter()
            .filter(|(_, value)| !in_header && !value.is_empty());
        let extra = |place: &'static str| {
            let all = Fields(other).placed_parameters(list);
            all.filter(move |it| it.0 == place).map(|it| (it.1, it.2))
        };
        let fields = templates.into_iter().chain(client).chain(extra("body"));
        let mut form: Vec<String> = fields
            .map(|(name, value)| format!("{name}={}", form_value(value)))
            .collect();

        let mut given = Vec::new();
        for (name, value) in secrets {
            form.push(format!("{name}={{{{oauth-{name}}}}}"));
            given.push((format!("oauth-{name}"), Value::secret(value)));
        }
        let mut headers = vec![
            Pair::new("Content-Type", "application/x-www-form-urlencoded"),
            Pair::new("Accept", "application/json"),
        ];
        for (name, value) in extra("header") {
            headers.retain(|it| !it.name.eq_ignore_ascii_case(name));
            headers.push(Pair::new(name, value));
        }
        let mut url = url.to_owned();
        for (name, value) in extra("query") {
            let joint = if url.contains('?') { '&' } else { '?' };
            url += &format!("{joint}{name}={}", form_value(value));
        }
        let own = &self.context.resolved.request;
        let request = Request {
            variables: own.variables.clone(),
            auth: if in_header {
                Auth::Basic {
                    username: client_id.clone(),
                    password: client_secret.clone(),
                }
            } else {
                Auth::None
            },
            settings: Settings {
                verify_tls: own.settings.verify_tls,
                follow_redirects: false,
                ..Settings::default()
            },
            ..Request::adhoc(None, &url, headers, Some(form.join("&")))
        };
        let mut context = self.context.with_request(request);
        context.variables.extend(given);
        context
    }
}

/// A template as the value of a one-line form, in which only its tokens get encoded.
fn form_value(template: &str) -> String {
    template::map_text(template, |text| {
        form_urlencoded::byte_serialize(text.as_bytes()).collect()
    })
}
