//! Teaches the redactor the secrets that a session meets.

use crate::body::Body;
use crate::exchange::{Direction, Response, SentRequest};
use crate::lock;
use crate::resolved::ResolvedRequest;
use crate::send::state::EngineState;
use crate::workspace::Variable;

/// Credentials further into a body are masked there, but not learnt.
const MAX_LEARNT_FROM: u64 = 1 << 20;

pub(crate) async fn learn_secrets(engine: &EngineState) {
    let declared = Some(engine.workspace().shared_secrets());
    if *lock(&engine.shared.taught.declared) == declared {
        return;
    }
    let own = engine.clone();
    match tokio::task::spawn_blocking(move || learn_declared(&own)).await {
        Ok(()) => *lock(&engine.shared.taught.declared) = declared,
        Err(error) => tracing::error!(%error, "the workspace's secrets could not be read"),
    }
}

pub(crate) async fn refresh_secrets(engine: &EngineState) {
    if lock(&engine.shared.taught.declared).take().is_some() {
        engine.secrets().forget_fetched();
    }
    learn_secrets(engine).await;
}

/// What is broken or has no value is passed over: it cannot be sent either.
fn learn_declared(engine: &EngineState) {
    let index = engine.shared.marks.shared_index();
    for (secret, value) in &index.values {
        engine.redactor().learn(&secret.name, value.expose());
    }
    engine.secrets().teach(engine.redactor());
    for (name, value) in engine.shared.marks.placed_credentials(index) {
        engine.redactor().learn_written(&name, value.expose());
    }
}

/// Teaches the redactor the secrets from outside, without touching the store or other files.
/// Those that `resolved` declares come first, so that their masks show the declared names.
pub(crate) fn learn_supplied(engine: &EngineState, resolved: &ResolvedRequest) {
    engine.shared.taught.supplied.call_once(|| {
        let environment = resolved.environment_slug();
        for Variable { name, .. } in resolved
            .levels()
            .flat_map(|(_, variables)| variables)
            .filter(|it| it.secret)
        {
            if let Some((value, _)) = engine.secrets().supplied(name, environment.as_deref()) {
                engine.redactor().learn(name, value.expose());
            }
        }
        engine.secrets().teach(engine.redactor());
    });
}

/// Teaches the redactor the credentials of a response, before anything is made of it.
pub(crate) fn learn_from_response(engine: &EngineState, sent: &SentRequest, response: &Response) {
    let start_of = |body| Body::range(body, 0..MAX_LEARNT_FROM).unwrap_or_default();
    let sent_body = std::cell::LazyCell::new(|| start_of(&sent.body));
    let sent_messages = std::cell::LazyCell::new(|| {
        let mut read = 0;
        let start = response.messages().map_while(Result::ok).take_while(|it| {
            read += it.data.len() as u64 + 1;
            read - it.data.len() as u64 <= MAX_LEARNT_FROM
        });
        start
            .filter(|it| it.direction == Direction::Sent)
            .collect::<Vec<_>>()
    });
    // An agent knows the password that it made up, and has to be able to use it again.
    let is_own = |value: &str| {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, value.as_bytes()).is_some();
        engine.view().is_some()
            && (sent.url.contains(value)
                || sent
                    .headers
                    .iter()
                    .any(|(_, header)| header.contains(value))
                || holds(&sent_body)
                || sent_messages.iter().any(|it| holds(&it.data)))
    };
    let (headers, body) = (response.headers.iter(), start_of(&response.body));
    let redactor = engine.redactor();
    redactor.learn_from_response(headers, &body, is_own);
    if response.status.is_success() {
        redactor.learn_issued(&sent.method, &sent.url, &body, is_own);
    }
}
