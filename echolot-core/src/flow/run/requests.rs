//! The Request and Poll blocks.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::Instant;

use super::blocks::holds;
use super::frame::{Call, Done, Fault, Frame, Outcome, fault};
use super::secrets::{computed_from, learn, secrets_ahead};
use super::{Amount, lock};
use crate::exchange::Response;
use crate::flow::step::Text;
use crate::flow::value::Packet;
use crate::secret::is_credential_name;
use crate::send::{Exchange, SHORTEST_CREDENTIAL};
use crate::template::{Value, ValueKind};

impl Frame<'_> {
    pub async fn request(&self, call: &Call<'_>) -> Outcome {
        let (exchange, response) = self.send(call).await?;
        let mut summary = summary(&exchange);
        for check in exchange.failed_checks() {
            summary += &format!("; check failed: {check}");
        }
        if is_success(&exchange) && exchange.failed_checks().next().is_none() {
            Ok(Done {
                summary,
                ..call.fire("success", response)
            })
        } else {
            Err(Box::new(Fault {
                response: Some(response),
                ..*fault(summary)
            }))
        }
    }

    pub async fn poll(
        &self,
        call: &Call<'_>,
        until: &Text,
        interval: &Text,
        deadline: &Text,
    ) -> Outcome {
        let interval =
            Duration::from_secs_f64(self.amount(&Amount::INTERVAL, interval, &call.value())?);
        let seconds = self.amount(&Amount::DEADLINE, deadline, &call.value())?;
        let deadline = Instant::now() + Duration::from_secs_f64(seconds);
        let mut tries = 0;
        loop {
            let (exchange, response) = self.send(call).await?;
            tries += 1;
            let summary = format!("{} (try {tries})", summary(&exchange));
            let failed = |message: String| {
                Box::new(Fault {
                    response: Some(response.clone()),
                    ..*fault(message)
                })
            };
            let over = match until.given() {
                None => is_success(&exchange),
                Some(until) => match holds(until, &response).await {
                    Ok(over) => over,
                    // An error page need not have the shape that the condition expects.
                    Err(_) if !is_success(&exchange) => false,
                    Err(error) => return Err(failed(format!("`until`: {error}"))),
                },
            };
            if over {
                return Ok(Done {
                    summary,
                    ..call.fire("success", response)
                });
            } else if Instant::now() < deadline {
                tokio::time::sleep_until(deadline.min(Instant::now() + interval)).await;
                self.count()?;
            } else if call.is_wired("timeout") {
                return Ok(Done {
                    summary: format!("{summary} → timeout"),
                    ..call.fire("timeout", response)
                });
            } else {
                return Err(failed(format!(
                    "still waiting after {seconds} s: {summary}"
                )));
            }
        }
    }

    async fn send(&self, call: &Call<'_>) -> Outcome<(Arc<Exchange>, Packet)> {
        let real = Arc::new(OnceLock::new());
        let (received, redactor) = (real.clone(), self.engine().redactor().clone());
        let secrets = secrets_ahead(self.graph, call.at);
        let observer = Arc::new(move |response: &Response| {
            learn(
                &secrets,
                received.get_or_init(|| Arc::new(response.clone())),
                &redactor,
            );
        });
        let variables = self.request_variables(call)?;
        let (path, secret) = (
            &self.plan.requests[&call.at],
            computed_from(self.graph, call.at),
        );
        let job = lock(&self.running.jobs[path]).next(variables, observer, secret);
        let exchange = job.send_foreseen().await?;
        let real = real
            .get()
            .cloned()
            .unwrap_or_else(|| Arc::new(exchange.response.clone()));
        if secret.is_some() {
            lock(&self.running.secret_sources).insert(path.clone(), real.clone());
        }
        Ok((exchange, Packet::of_response(&real, self.engine().view())?))
    }

    /// The run's variables, then the keys of the object at `send`, then the block's own inputs.
    fn request_variables(&self, call: &Call<'_>) -> Outcome<BTreeMap<String, Value>> {
        let mut variables: BTreeMap<_, _> = lock(&self.variables)
            .iter()
            .map(|(name, it)| (name.clone(), it.for_send()))
            .collect();
        // A response at `send` only says when to go; its `url` must not replace the user's.
        let keys = Some(call.value())
            .filter(|value| value.response.is_none())
            .map(|value| value.fields())
            .transpose()?;
        let ports = call.node.typed.inputs.iter().zip(&call.inputs).skip(1);
        let ports = ports.filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
        let keys = keys
            .into_iter()
            .flatten()
            .filter(|(_, value)| &*value.json != "null");
        for (name, value) in keys.chain(ports) {
            if let Some(value) = self.for_send(&name, &value) {
                variables.insert(name, value);
            }
        }
        // The user may wire a token straight to a request. An agent's is a mask by now.
        for (name, value) in variables.iter_mut().filter(|_| !self.engine().is_agent()) {
            if value.text.len() >= SHORTEST_CREDENTIAL && is_credential_name(name) {
                value.kind = ValueKind::Secret;
            }
        }
        Ok(variables)
    }
}

fn is_success(exchange: &Exchange) -> bool {
    (200..300).contains(&exchange.response.status)
}

fn summary(exchange: &Exchange) -> String {
    let Exchange { sent, response, .. } = exchange;
    format!(
        "{} {} → {} {}",
        sent.method,
        sent.url,
        response.status,
        response.reason()
    )
    .trim_end()
    .to_owned()
}
