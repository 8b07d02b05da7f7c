//! Fetches OAuth 2 tokens: client credentials, password, authorization code with PKCE, device code,
//! and refresh.
//!
//! Each call to the authorization server is a request of its own, which passes the gate.

mod browser;
#[cfg(feature = "mcp")]
pub(super) mod mcp;

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use echolot_policy::Fingerprint;
use serde_json::{Map, Value as Json};
use sha2::{Digest, Sha256};

use self::browser::Callback;
use crate::effect::{Effect, SendCause};
use crate::exchange::Response;
use crate::hint::Hint;
use crate::network::address;
use crate::send::SendError;
use crate::send::approve::Prepare;
use crate::send::auth::{Fields, Grant, needs_person};
use crate::send::permit::{Permit, check_destination};
use crate::send::protocol::RenderedRequest;
use crate::send::protocol::http::HttpRequest;
use crate::send::render::{AUTHORIZATION, Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::send::state::{SignIn, Token};
use crate::template;

const SIGN_IN_TIME: Duration = Duration::from_secs(300);

/// A server's answer: its fields, or the `error` code with a message.
type Answer = Result<Map<String, Json>, (String, String)>;

/// The call that will fetch the token, where that needs no person and none is at hand.
pub(super) fn announced(grant: &Grant) -> Result<Option<(Fingerprint, Effect)>, SendError> {
    let tokens = &grant.context.engine.shared.tokens;
    let (token, cause) = (tokens.get(grant.key), SendCause::Token);
    #[cfg(feature = "mcp")]
    let (token, cause) = match &grant.sign_in {
        Some(sign_in) => (Some(sign_in.token.clone()), SendCause::Renewal),
        None => (token, cause),
    };
    let call = match token.and_then(|token| token.refresh) {
        _ if grant.access.is_some() => return Ok(None),
        Some(refresh) => grant.refresh_call(refresh),
        None if !needs_person(&grant.settings) => grant.direct_call(),
        None => return Ok(None),
    };
    let prepared = HttpRequest::render(&RequestScope::lenient(&call))?;
    Ok(Some((grant.key.digest, prepared.effect(&call, cause))))
}

/// Gets a token, unless another send has got one meanwhile.
pub(super) async fn fetch(grant: &Grant, prepare: Prepare) -> Result<(), SendError> {
    TokenClient { grant, prepare }.fetch().await
}

struct TokenClient<'a> {
    grant: &'a Grant,
    prepare: Prepare,
}

impl TokenClient<'_> {
    async fn fetch(&self) -> Result<(), SendError> {
        let engine = &self.grant.context.engine;
        let _alone = engine.shared.tokens.fetching.lock().await;
        #[cfg(feature = "mcp")]
        if let Some(sign_in) = &self.grant.sign_in {
            return mcp::renew(self, sign_in).await;
        }
        let old = engine.shared.tokens.get(self.grant.key);
        if old.as_ref().is_some_and(Token::is_current) {
            return Ok(());
        }
        let refresh = old.and_then(|token| token.refresh);
        let refreshed = match refresh.clone() {
            Some(refresh) => self.ask(&self.grant.refresh_call(refresh)).await?.ok(),
            None => None,
        };
        let (fields, kept) = match refreshed {
            Some(fields) => (fields, refresh),
            None => (self.obtain().await?, None),
        };
        let key = Fields(&self.grant.settings.other).template("token-field", "access_token");
        (engine.shared.tokens).keep(self.grant.key, token_in(&fields, key, kept)?);
        Ok(())
    }

    async fn obtain(&self) -> Result<Map<String, Json>, SendError> {
        let answer = match (
            &*self.grant.settings.grant,
            self.grant.context.engine.config().sign_in.as_deref(),
        ) {
            _ if !needs_person(&self.grant.settings) => self.ask(&self.grant.direct_call()).await?,
            (_, None) => {
                let path = self
                    .grant
                    .context
                    .resolved
                    .path
                    .as_ref()
                    .map(ToString::to_string)
                    .unwrap_or_default();
                return Err(failed(format!(
                    "a person must sign in first: send the request once by hand{}",
                    Hint::Send(&path.to_string())
                )));
            }
            ("device-code", Some(person)) => wait_for_person(self.on_device(person)).await?,
            (_, Some(person)) => wait_for_person(self.in_browser(person)).await?,
        };
        answer.map_err(|(_, message)| failed(message))
    }

    fn filled(&self, template: &str) -> Result<String, SendError> {
        Filler::new(&RequestScope::new(&self.grant.context)).text("auth", template)
    }

    async fn in_browser(&self, person: &dyn SignIn) -> Result<Answer, SendError> {
        let place = Fields(&self.grant.settings.other).template("redirect-uri", "");
        let callback = Callback::open(&self.filled(place)?).await?;
        self.authorize(person, &callback, |_| Ok(())).await
    }

    /// Sends the person to the authorization page, and redeems the code that comes back if `check`
    /// passes the query around it.
    async fn authorize(
        &self,
        person: &dyn SignIn,
        callback: &Callback,
        check: impl Fn(&Map<String, Json>) -> Result<(), SendError>,
    ) -> Result<Answer, SendError> {
        let (settings, fields) = (&self.grant.settings, Fields(&self.grant.settings.other));
        let random = || BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>());
        let (state, verifier, pkce) = (random(), random(), fields.flag("pkce", true));
        let mut page = address::parse(&self.filled(fields.template("authorization-url", ""))?)?;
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
            .chain(self.grant.wishes())
            .chain(proof)
            .chain(fields.parameters("authorization-parameters"))
        {
            address::add_parameter(&mut page, name, &self.filled(value)?);
        }
        let opening = self.grant.call(&template::literal(page.as_str()), [], []);
        let prepared = HttpRequest::render(&RequestScope::lenient(&opening))?;
        check_destination(&opening.engine, || {
            prepared.effect(&opening, SendCause::Token)
        })?;
        person.show(page.as_str(), None);

        let query: Map<String, Json> = callback
            .wait(&state)
            .await
            .into_iter()
            .map(|(name, value)| (name, value.into()))
            .collect();
        check(&query)?;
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
        self.ask(&self.grant.call(&settings.token_url, plain, secrets))
            .await
    }

    async fn on_device(&self, person: &dyn SignIn) -> Result<Answer, SendError> {
        let start = Fields(&self.grant.settings.other).template("device-authorization-url", "");
        let offer = match self
            .ask(&self.grant.call(start, self.grant.wishes(), []))
            .await?
        {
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
        let poll = self.grant.call(
            &self.grant.settings.token_url,
            grant,
            [("device_code", code)],
        );
        let mut seconds =
            number(&offer, "interval").map_or(5, |seconds| seconds.clamp(1, 60).unsigned_abs());
        // The polls repeat one and the same call, which is admitted once.
        let (_, permit) = (self.prepare)(&poll, SendCause::Token).await?.into_parts();
        loop {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            let request = Box::new(HttpRequest::render(&RequestScope::new(&poll))?);
            match self.post(&poll, request, &permit).await? {
                Err((code, _)) if code == "authorization_pending" => {}
                Err((code, _)) if code == "slow_down" => seconds += 5,
                answer => return Ok(answer),
            }
        }
    }

    async fn ask(&self, call: &SendContext) -> Result<Answer, SendError> {
        let (request, permit) = (self.prepare)(call, SendCause::Token).await?.into_parts();
        self.post(call, request, &permit).await
    }

    /// Sends an admitted call. RFC 6749 has Basic credentials percent-encoded, and only some
    /// servers decode them, so a client that is refused as it is written tries that spelling too.
    async fn post(
        &self,
        call: &SendContext,
        request: Box<dyn RenderedRequest>,
        permit: &Permit,
    ) -> Result<Answer, SendError> {
        let response = request.perform(call, permit).await?.response;
        let answer = read(&response)?;
        let is_refused = (answer.as_ref()).is_err_and(|(code, _)| {
            response.status == 401 || code == "invalid_client" || code == "unauthorized_client"
        });
        let Some(encoded) = self.grant.encoded_basic.as_ref().filter(|_| is_refused) else {
            return Ok(answer);
        };
        let credentials = encoded.trim_start_matches("Basic ");
        call.engine.redactor().learn("client_secret", credentials);
        let mut request = Box::new(HttpRequest::render(&RequestScope::new(call))?);
        let headers = &mut request.outgoing.headers;
        headers.retain(|name, _| name != AUTHORIZATION);
        headers.push(AUTHORIZATION, encoded);
        read(&request.perform(call, permit).await?.response)
    }
}

async fn wait_for_person(
    signing_in: impl Future<Output = Result<Answer, SendError>>,
) -> Result<Answer, SendError> {
    let in_time = tokio::time::timeout(SIGN_IN_TIME, signing_in).await;
    in_time.map_err(|_| failed("nobody signed in within 5 minutes"))?
}

/// The token under `key` in an answer. `kept` is the refresh token if the answer has no new one.
fn token_in(
    fields: &Map<String, Json>,
    key: &str,
    kept: Option<String>,
) -> Result<Token, SendError> {
    let access = text(fields, key).ok_or_else(|| failed(format!("the answer has no {key}")))?;
    let lifetime = number(fields, "expires_in").filter(|seconds| *seconds > 1);
    Ok(Token::new(
        access,
        text(fields, "refresh_token").or(kept),
        lifetime,
    ))
}

fn read(response: &Response) -> Result<Answer, SendError> {
    let body = response.body.text()?;
    let body = body.trim_start_matches('\u{feff}').trim();
    let as_form = |_| {
        form_urlencoded::parse(body.as_bytes())
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    };
    let fields: Map<String, Json> = serde_json::from_str(body).unwrap_or_else(as_form);
    Ok(if response.status.is_success() && !has_error(&fields) {
        Ok(fields)
    } else {
        Err(refusal(
            &fields,
            &format!("{} answered {}", response.url, response.status),
        ))
    })
}

/// Some servers say `"error": null`, `""`, `false` or `0` when all is well.
fn has_error(fields: &Map<String, Json>) -> bool {
    let is_none = |it: &Json| it.is_null() || it == "" || it == false || it == 0;
    !fields.get("error").is_none_or(is_none)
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

/// A field, also where it is spelt like `accessToken` or is a number.
fn text(fields: &Map<String, Json>, key: &str) -> Option<String> {
    let is_respelt = |name: &String| name.eq_ignore_ascii_case(&key.replace('_', ""));
    let respelt = || Some(fields.iter().find(|(name, _)| is_respelt(name))?.1);
    match fields.get(key).or_else(respelt)? {
        Json::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Json::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Some servers write numbers as text, or with a fraction.
fn number(fields: &Map<String, Json>, key: &str) -> Option<i64> {
    Some(text(fields, key)?.parse::<f64>().ok()? as i64)
}

fn failed(problem: impl std::fmt::Display) -> SendError {
    SendError::Invalid(format!("no OAuth token: {problem}"))
}
