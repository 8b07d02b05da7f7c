//! An MQTT request, with every template filled in.

use std::fmt::Write as _;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use url::Url;

use super::packet::{Connect, Delivery};
use super::topic::{MAX_TEXT_BYTES, check_filter, check_text, is_shared};
use crate::exchange::{Headers, Message, SentRequest};
use crate::network::address;
use crate::send::SendError;
use crate::send::protocol::route::Network;
use crate::send::protocol::websocket::Handshake;
use crate::send::protocol::{message_text, timeout};
use crate::send::render::{AUTHORIZATION, Filler, Inputs, RequestScope, basic};
use crate::send::wire::Listening;
use crate::template::Escape;
use crate::workspace::{Auth, Mqtt, MqttSubscription, MqttVersion, Qos, Request, Target};

pub(super) struct MqttRequest {
    /// Without a login.
    pub url: Url,
    /// The versions to try in turn, each with the request that opens its WebSocket if it needs one.
    pub attempts: Vec<(MqttVersion, Option<Handshake>)>,
    /// Its client id is empty where a random one is to be made.
    pub connect: Connect,
    pub subscriptions: Vec<MqttSubscription>,
    pub messages: Vec<Message>,
    pub network: Network,
    pub listening: Listening,
    pub timeout: Duration,
    /// Whether it only listens.
    pub safe: bool,
    pub inputs: Inputs,
    pub uses_time: bool,
    pub warnings: Vec<String>,
}

impl MqttRequest {
    pub fn render(mqtt: &Mqtt, scope: &RequestScope<'_>) -> Result<Self, SendError> {
        let (context, filler) = (scope.context, &mut Filler::for_sending(scope));
        let mut url =
            broker(&filler.escaped("url", &context.resolved.request.url, Escape::Url)?)?;
        let connect = connect(mqtt, &mut url, filler)?;
        let mut subscriptions = Vec::new();
        for saved in mqtt.subscriptions.iter().filter(|it| it.enabled) {
            let filter = filler.text("filter", &saved.filter)?;
            check_filter(&filter).map_err(SendError::Invalid)?;
            subscriptions.push(MqttSubscription {
                filter,
                ..saved.clone()
            });
        }
        let mut messages = Vec::new();
        for saved in mqtt.messages.iter().filter(|it| it.enabled) {
            let content_type = filler.text("content-type", &saved.content_type)?;
            let how = Delivery {
                qos: saved.qos,
                retain: saved.retain,
                content_type: Some(&content_type),
            };
            messages.push(message(&saved.topic, &saved.payload, &how, filler)?);
        }
        let needs_five = needs_five(&connect, &subscriptions, &messages);
        let versions: &[_] = match (mqtt.version, needs_five) {
            (Some(MqttVersion::V311), Some(what)) => {
                return Err(SendError::Invalid(format!(
                    "MQTT 3.1.1 has no {what}; leave that out, or use version 5"
                )));
            }
            (Some(MqttVersion::V311), None) => &[MqttVersion::V311],
            (None, None) => &[MqttVersion::V5, MqttVersion::V311],
            _ => &[MqttVersion::V5],
        };
        let mut attempts = Vec::new();
        for version in versions {
            attempts.push((*version, handshake(&url, filler)?));
        }
        let (mut listening, mut inputs) = (Listening::of(filler)?, scope.inputs());
        let mut checks = context.resolved.request.assertions.iter();
        // No message can arrive, so only a broker's close would be worth waiting for.
        listening.after_acks |= subscriptions.is_empty()
            && connect.clean_start
            && connect.will.is_none()
            && !listening.is_asked_for
            && !checks.any(|it| it.enabled && it.target == Target::Close);
        let opening = attempts.first().and_then(|it| it.1.as_ref());
        let grant = opening.and_then(|it| it.request.auth.grant());
        inputs.secrets.extend(grant.map(|it| it.secret()));
        // A named client id ends the connection of whoever has it, and uses up its stored messages.
        let safe = messages.is_empty()
            && connect.will.is_none()
            && connect.client_id.is_empty()
            && !subscriptions.iter().any(|it| is_shared(&it.filter))
            && opening.is_none_or(|it| it.request.safe)
            && !scope.has_read_file();
        Ok(Self {
            network: Network::new(context)?,
            timeout: timeout(context),
            uses_time: filler.uses_time(),
            warnings: filler.warnings(),
            url,
            attempts,
            connect,
            subscriptions,
            messages,
            listening,
            safe,
            inputs,
        })
    }

    pub fn opening(&self) -> Option<&Handshake> {
        self.attempts.first()?.1.as_ref()
    }

    /// The login is shown as HTTP's is, so that it is masked in the same way. The body has a line
    /// for each thing that the session does.
    pub fn described(&self) -> SentRequest {
        let opening = self.opening().map(|it| it.sent("", &[]));
        let (url, mut headers) = opening.map_or_else(
            || (self.url.to_string(), Headers::new()),
            |it| (it.url, it.headers),
        );
        let Connect {
            client_id,
            clean_start,
            login,
            will,
            ..
        } = &self.connect;
        if let Some((user, password)) = login {
            headers.push(AUTHORIZATION, basic(user, password));
        }
        let mut body = String::new();
        if !client_id.is_empty() {
            let session = if *clean_start { "ends" } else { "takes over" };
            let _ = writeln!(
                body,
                "connect as {client_id}, which {session} that client's session"
            );
        }
        for it in &self.subscriptions {
            let remarks = remarks(it.qos, it.no_local.then_some("no local"));
            let _ = writeln!(body, "subscribe {}{remarks}", it.filter);
        }
        let published = self.messages.iter().map(|it| ("publish", it));
        for (verb, it) in will.iter().map(|it| ("will", it)).chain(published) {
            let how =
                Delivery::of(it).map(|how| remarks(how.qos, how.retain.then_some("retained")));
            let _ = writeln!(
                body,
                "{verb} {}{} {}",
                it.event,
                how.unwrap_or_default(),
                it.shown()
            );
        }
        body.pop();
        SentRequest {
            method: "MQTT".to_owned(),
            url,
            headers,
            body: body.into(),
        }
    }
}

fn remarks(qos: Qos, other: Option<&str>) -> String {
    match (qos as u8, other) {
        (0, None) => String::new(),
        (0, Some(other)) => format!(" ({other})"),
        (qos, None) => format!(" (QoS {qos})"),
        (qos, Some(other)) => format!(" (QoS {qos}, {other})"),
    }
}

/// Reads a broker's address. One without a scheme is `mqtt`.
fn broker(text: &str) -> Result<Url, SendError> {
    let text = text.trim();
    let with_scheme = if text.contains("://") {
        text.to_owned()
    } else {
        format!("mqtt://{text}")
    };
    let url = address::parse_any(&with_scheme)
        .ok()
        .filter(|url| url.has_host());
    let invalid =
        |problem: &str| SendError::Invalid(format!("cannot connect to `{text}`: {problem}"));
    match url {
        Some(mut url) if matches!(url.scheme(), "ws" | "wss") => {
            let rest = with_scheme.split_once("://").unwrap_or_default().1;
            if !rest
                .split(['?', '#'])
                .next()
                .unwrap_or_default()
                .contains('/')
            {
                url.set_path("/mqtt");
            }
            Ok(url)
        }
        Some(url) if matches!(url.scheme(), "mqtt" | "mqtts") => match (url.path(), url.query()) {
            ("" | "/", None) => Ok(url),
            _ => Err(invalid(
                "a broker's address ends after the port, so give the topic by itself",
            )),
        },
        _ => Err(invalid(
            "write a broker like mqtt://host:1883, mqtts://host:8883, ws://host/mqtt or wss://host/mqtt",
        )),
    }
}

/// Also takes the login out of `url`.
fn connect(mqtt: &Mqtt, url: &mut Url, filler: &mut Filler<'_>) -> Result<Connect, SendError> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let in_address = (
        decode(url.username()),
        decode(url.password().unwrap_or_default()),
    );
    filler.learn_credential("password", &in_address.1, &in_address.1);
    let _ = (url.set_username(""), url.set_password(None));
    let resolved = &filler.context().resolved;
    let is_inherited = resolved.request.auth == Auth::Inherit;
    let (user, password) = match scheme_of(resolved.auth()) {
        Auth::Basic { .. } if is_inherited && !in_address.0.is_empty() => in_address,
        Auth::Basic { username, password } => (
            filler.text("auth", username)?,
            filler.credential("password", password)?,
        ),
        Auth::None | Auth::Inherit => in_address,
        _ if is_inherited || is_web(url) => in_address,
        other => {
            return Err(SendError::Invalid(format!(
                "MQTT has no {} auth; use `basic`, with a token as its password if the broker takes one",
                other.type_name()
            )));
        }
    };
    let client_id = filler.text("client-id", &mqtt.client_id)?.trim().to_owned();
    for (what, text) in [
        ("`client-id`", &client_id),
        ("the user name", &user),
        ("the password", &password),
    ] {
        check_text(what, text).map_err(SendError::Invalid)?;
    }
    let will = mqtt.will.as_ref().map(|will| {
        let how = Delivery {
            qos: will.qos,
            retain: will.retain,
            content_type: None,
        };
        match message(&will.topic, &will.payload, &how, filler)? {
            will if will.data.len() <= MAX_TEXT_BYTES => Ok(will),
            _ => Err(SendError::Invalid(
                "the will's payload is longer than the 65,535 bytes that MQTT allows".into(),
            )),
        }
    });
    Ok(Connect {
        // Nobody could come back to the session of a random id.
        clean_start: mqtt.clean_start || client_id.is_empty(),
        keep_alive: mqtt.keep_alive,
        login: (!user.is_empty() || !password.is_empty()).then_some((user, password)),
        will: will.transpose()?,
        client_id,
    })
}

fn scheme_of(auth: &Auth) -> &Auth {
    match auth {
        Auth::SignIn { scheme, .. } => scheme,
        other => other,
    }
}

fn is_web(url: &Url) -> bool {
    url.scheme().starts_with("ws")
}

fn message(
    topic: &str,
    payload: &str,
    how: &Delivery<'_>,
    filler: &mut Filler<'_>,
) -> Result<Message, SendError> {
    let topic = filler.text("topic", topic)?;
    let message =
        how.mark(Message::text(message_text::fill(filler, "payload", payload)?).on(topic));
    Delivery::of(&message).map_err(SendError::Invalid)?;
    Ok(message)
}

/// What the request uses that only MQTT 5 has.
fn needs_five(
    connect: &Connect,
    subscriptions: &[MqttSubscription],
    messages: &[Message],
) -> Option<&'static str> {
    if subscriptions.iter().any(|it| it.no_local) {
        Some("`no-local`")
    } else if messages
        .iter()
        .any(|it| it.details.contains_key("content-type"))
    {
        Some("`content-type`")
    } else {
        let login = connect.login.as_ref().filter(|(user, _)| user.is_empty());
        login.map(|_| "password without a user name")
    }
}

/// The request that opens a WebSocket to the broker. It has the request's headers, and its own auth
/// unless that is the login. An inherited token was meant for an API, and stays out.
fn handshake(url: &Url, filler: &mut Filler<'_>) -> Result<Option<Handshake>, SendError> {
    if !is_web(url) {
        return Ok(None);
    }
    let context = filler.context();
    let mut request = Request::clone(&context.resolved.request);
    if matches!(scheme_of(&request.auth), Auth::Inherit | Auth::Basic { .. }) {
        request.auth = Auth::None;
    }
    let context = context.with_request(request);
    let scope = RequestScope::new(&context);
    Handshake::render(&scope, filler, url.as_str(), &["mqtt".to_owned()]).map(Some)
}
