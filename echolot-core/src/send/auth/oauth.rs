//! OAuth 2: client credentials, password, authorization code with PKCE, device code, and refresh.
//!
//! Each call to the authorization server is a request of its own, which passes the gate.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use echolot_policy::Fingerprint;
use futures_util::future::BoxFuture;
use percent_encoding::utf8_percent_encode;
use serde_json::{Map, Value as Json};
use sha2::{Digest, Sha256};
use url::Url;

use super::browser::{Callback, SignIn};
use super::fields::Fields;
use super::tokens::{Token, TokenKey};
use super::{AUTHORIZATION, basic};
use crate::effect::{Effect, SecretUse, SendCause};
use crate::exchange::Response;
use crate::network::address;
use crate::resolved::ResolvedRequest;
use crate::send::protocol::http::request::HttpRequest;
use crate::send::render::{Filler, RequestScope};
use crate::send::{SendContext, SendError};
use crate::template::{self, COMPONENT, Value};
use crate::workspace::{Auth, OAuth2, Pair, Request, Settings};

const SIGN_IN_TIME: Duration = Duration::from_secs(300);
const CLIENT_CREDENTIALS: &str = "client-credentials";
const PASSWORD: &str = "password";

/// What a request needs from OAuth.
pub(crate) struct Grant {
    context: SendContext,
    settings: Box<OAuth2>,
    key: TokenKey,
    /// The client's Basic credentials with each part percent-encoded, if that makes a difference.
    encoded_basic: Option<String>,
    /// The token, if there is a current one.
    pub access: Option<String>,
}

fn needs_person(settings: &OAuth2) -> bool {
    !matches!(&*settings.grant, CLIENT_CREDENTIALS | PASSWORD)
}

fn uses_basic(settings: &OAuth2) -> bool {
    !settings.client_secret.is_empty() && settings.client_authentication != "body"
}

/// A server's answer: its fields, or the `error` code with a message.
type Answer = Result<Map<String, Json>, (String, String)>;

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
        let encode = |text: &str| utf8_percent_encode(text, COMPONENT).to_string();
        let encoded_basic = Some(basic(&encode(&id), &encode(&secret)))
            .filter(|encoded| uses_basic(settings) && *encoded != basic(&id, &secret));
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
        let key = TokenKey {
            digest: Fingerprint::of(parts),
            is_stored: needs_person(settings),
        };
        let access = context
            .engine
            .token(key)
            .filter(Token::is_current)
            .map(|token| token.access);
        Ok(Self {
            context: context.clone(),
            settings: Box::new(settings.clone()),
            key,
            encoded_basic,
            access,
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
            .token(self.key)
            .filter(|token| Some(&token.access) == self.access.as_ref());
        used.into_iter()
            .for_each(|token| self.context.engine.keep_token(self.key, token.expired()));
    }

    /// The call that will fetch the token, where that needs no person and none is at hand.
    pub fn announced(&self) -> Result<Option<(Fingerprint, Effect)>, SendError> {
        let call = match self
            .context
            .engine
            .token(self.key)
            .and_then(|token| token.refresh)
        {
            _ if self.access.is_some() => return Ok(None),
            Some(refresh) => self.refresh_call(refresh),
            None if !needs_person(&self.settings) => self.direct_call(),
            None => return Ok(None),
        };
        let prepared = HttpRequest::new(&RequestScope::lenient(&call), false)?;
        Ok(Some((
            self.key.digest,
            prepared.effect(&call, SendCause::Token),
        )))
    }

    /// Gets a token, unless another send has got one meanwhile.
    pub fn fetch(&self) -> BoxFuture<'_, Result<(), SendError>> {
        Box::pin(async move {
            let engine = &self.context.engine;
            let _alone = engine.shared.tokens.fetching.lock().await;
            let old = engine.token(self.key);
            if old.as_ref().is_some_and(Token::is_current) {
                return Ok(());
            }
            let refresh = old.and_then(|token| token.refresh);
            let refreshed = match refresh.clone() {
                Some(refresh) => self.ask(&self.refresh_call(refresh)).await?.ok(),
                None => None,
            };
            let (fields, kept) = match refreshed {
                Some(fields) => (fields, refresh),
                None => (self.obtain().await?, None),
            };
            let access = text(&fields, "access_token")
                .ok_or_else(|| failed("the answer has no access_token"))?;
            let lifetime = number(&fields, "expires_in").filter(|seconds| *seconds > 1);
            engine.keep_token(
                self.key,
                Token::new(access, text(&fields, "refresh_token").or(kept), lifetime),
            );
            Ok(())
        })
    }

    async fn obtain(&self) -> Result<Map<String, Json>, SendError> {
        let late = |_| failed("nobody signed in within 5 minutes");
        let answer = match (
            &*self.settings.grant,
            self.context.engine.shared.sign_in.as_deref(),
        ) {
            _ if !needs_person(&self.settings) => self.ask(&self.direct_call()).await?,
            (_, None) => {
                let path = self
                    .context
                    .resolved
                    .path
                    .as_ref()
                    .map(ToString::to_string)
                    .unwrap_or_default();
                return Err(failed(format!(
                    "a person must sign in first: run `echolot send {path}` once"
                )));
            }
            ("device-code", Some(person)) => {
                tokio::time::timeout(SIGN_IN_TIME, self.on_device(person))
                    .await
                    .map_err(late)??
            }
            (_, Some(person)) => tokio::time::timeout(SIGN_IN_TIME, self.in_browser(person))
                .await
                .map_err(late)??,
        };
        answer.map_err(|(_, message)| failed(message))
    }

    async fn in_browser(&self, person: &dyn SignIn) -> Result<Answer, SendError> {
        let (settings, fields) = (&self.settings, Fields(&self.settings.other));
        let random = || BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>());
        let (state, verifier, pkce) = (random(), random(), fields.flag("pkce", true));
        let filled =
            |template: &str| Filler::new(&RequestScope::new(&self.context)).text("auth", template);
        let callback = Callback::open(&filled(fields.template("redirect-uri", ""))?).await?;

        let mut page = address::parse(&filled(fields.template("authorization-url", ""))?)?;
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier));
        let own = [
            ("response_type", "code"),
            ("client_id", &*settings.client_id),
            ("redirect_uri", &callback.address),
            ("state", &state),
        ];
        let proof = [
            ("code_challenge", &*challenge),
            ("code_challenge_method", "S256"),
        ]
        .into_iter()
        .filter(|_| pkce);
        for (name, value) in own
            .into_iter()
            .chain(self.wishes())
            .chain(proof)
            .chain(fields.parameters("authorization-parameters"))
        {
            address::add_parameter(&mut page, name, &filled(value)?);
        }
        let opening = self.call(&template::literal(page.as_str()), [], []);
        let prepared = HttpRequest::new(&RequestScope::lenient(&opening), false)?;
        (self.context.engine).check_destination(|| prepared.effect(&opening, SendCause::Token))?;
        person.show(page.as_str(), None);

        let query: Map<String, Json> = callback
            .wait(&state)
            .await
            .into_iter()
            .map(|(name, value)| (name, value.into()))
            .collect();
        let Some(code) = text(&query, "code") else {
            return Ok(Err(refusal(&query, "the sign-in gave no code")));
        };
        let secrets = [("code", code)]
            .into_iter()
            .chain(pkce.then_some(("code_verifier", verifier)));
        let plain = [
            ("grant_type", "authorization_code"),
            ("redirect_uri", &*callback.address),
        ];
        self.ask(&self.call(&settings.token_url, plain, secrets))
            .await
    }

    async fn on_device(&self, person: &dyn SignIn) -> Result<Answer, SendError> {
        let start = Fields(&self.settings.other).template("device-authorization-url", "");
        let offer = match self.ask(&self.call(start, self.wishes(), [])).await? {
            Ok(offer) => offer,
            refused => return Ok(refused),
        };
        let page = [
            "verification_uri_complete",
            "verification_uri",
            "verification_url",
        ]
        .iter()
        .find_map(|key| text(&offer, key));
        let (Some(page), Some(code)) = (page, text(&offer, "device_code")) else {
            return Err(failed("the answer has no device_code or verification_uri"));
        };
        person.show(
            address::parse(&page)?.as_str(),
            text(&offer, "user_code").as_deref(),
        );

        let grant = [("grant_type", "urn:ietf:params:oauth:grant-type:device_code")];
        let poll = self.call(&self.settings.token_url, grant, [("device_code", code)]);
        let mut seconds =
            number(&offer, "interval").map_or(5, |seconds| seconds.clamp(1, 60).unsigned_abs());
        // The polls repeat one and the same call, which is admitted once.
        poll.admitted(false, SendCause::Token).await?;
        loop {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            let prepared = HttpRequest::new(&RequestScope::new(&poll), false)?;
            match self.post(&poll, prepared).await? {
                Err((code, _)) if code == "authorization_pending" => {}
                Err((code, _)) if code == "slow_down" => seconds += 5,
                answer => return Ok(answer),
            }
        }
    }

    async fn ask(&self, call: &SendContext) -> Result<Answer, SendError> {
        let prepared = call.admitted(false, SendCause::Token).await?;
        self.post(call, prepared).await
    }

    /// Sends an admitted call. RFC 6749 has Basic credentials percent-encoded, and only some
    /// servers decode them, so a client that is refused as it is written tries that spelling too.
    async fn post(&self, call: &SendContext, prepared: HttpRequest) -> Result<Answer, SendError> {
        let response = call.travel(prepared).await?.response;
        let answer = read(&response)?;
        let is_refused = (answer.as_ref()).is_err_and(|(code, _)| {
            response.status == 401 || code == "invalid_client" || code == "unauthorized_client"
        });
        let Some(encoded) = self.encoded_basic.as_ref().filter(|_| is_refused) else {
            return Ok(answer);
        };
        let credentials = encoded.trim_start_matches("Basic ");
        call.engine.redactor().learn("client_secret", credentials);
        let mut prepared = HttpRequest::new(&RequestScope::new(call), false)?;
        let headers = &mut prepared.outgoing.headers;
        headers.retain(|name, _| name != AUTHORIZATION);
        headers.push(AUTHORIZATION, encoded);
        read(&call.travel(prepared).await?.response)
    }

    fn wishes(&self) -> impl Iterator<Item = (&str, &str)> {
        let wishes = [
            ("scope", &*self.settings.scope),
            ("audience", &*self.settings.audience),
        ];
        wishes.into_iter().filter(|(_, value)| !value.is_empty())
    }

    /// The call of a grant that needs no person.
    fn direct_call(&self) -> SendContext {
        let user =
            ["username", PASSWORD].map(|key| (key, Fields(&self.settings.other).template(key, "")));
        let grant = match &*self.settings.grant {
            PASSWORD => [&[("grant_type", PASSWORD)], &user[..]].concat(),
            _ => vec![("grant_type", "client_credentials")],
        };
        let fields = grant.into_iter().chain(self.wishes());
        self.call(&self.settings.token_url, fields, [])
    }

    fn refresh_call(&self, token: String) -> SendContext {
        let own = Some(Fields(&self.settings.other).template("refresh-url", ""))
            .filter(|url| !url.is_empty());
        self.call(
            own.unwrap_or(&self.settings.token_url),
            [("grant_type", "refresh_token")],
            [("refresh_token", token)],
        )
    }

    /// A form posted to the authorization server: `templates` as fields, then `secrets`.
    fn call<'a>(
        &'a self,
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
        let fields = templates
            .into_iter()
            .chain(client)
            .chain(Fields(other).parameters("token-parameters"));
        let mut form: Vec<String> = fields
            .map(|(name, value)| format!("{name}={}", form_value(value)))
            .collect();

        let mut context = self.context.clone();
        for (name, value) in secrets {
            form.push(format!("{name}={{{{oauth-{name}}}}}"));
            context
                .variables
                .insert(format!("oauth-{name}"), Value::secret(value));
        }
        let headers = vec![
            Pair::new("Content-Type", "application/x-www-form-urlencoded"),
            Pair::new("Accept", "application/json"),
        ];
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
            ..Request::adhoc(None, url, headers, Some(form.join("&")))
        };
        context.resolved = Arc::new(ResolvedRequest {
            request: Arc::new(request),
            ..ResolvedRequest::clone(&self.context.resolved)
        });
        context
    }
}

/// A template as the value of a one-line form, in which only its tokens get encoded.
fn form_value(template: &str) -> String {
    template::map_text(template, |text| {
        form_urlencoded::byte_serialize(text.as_bytes()).collect()
    })
}

fn read(response: &Response) -> Result<Answer, SendError> {
    let body = response.body.text()?;
    let as_form = |_| {
        form_urlencoded::parse(body.as_bytes())
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    };
    let fields: Map<String, Json> = serde_json::from_str(&body).unwrap_or_else(as_form);
    Ok(if response.status < 300 && !fields.contains_key("error") {
        Ok(fields)
    } else {
        Err(refusal(
            &fields,
            &format!("{} answered {}", response.url, response.status),
        ))
    })
}

fn refusal(fields: &Map<String, Json>, what: &str) -> (String, String) {
    let told = ["error", "error_description"]
        .iter()
        .filter_map(|key| text(fields, key));
    let message = [what.to_owned()]
        .into_iter()
        .chain(told)
        .collect::<Vec<_>>()
        .join(": ");
    (text(fields, "error").unwrap_or_default(), message)
}

fn text(fields: &Map<String, Json>, key: &str) -> Option<String> {
    fields
        .get(key)?
        .as_str()
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

/// Some servers write numbers as text.
fn number(fields: &Map<String, Json>, key: &str) -> Option<i64> {
    fields
        .get(key)?
        .as_i64()
        .or_else(|| text(fields, key)?.parse().ok())
}

fn failed(problem: impl std::fmt::Display) -> SendError {
    SendError::Invalid(format!("no OAuth token: {problem}"))
}
