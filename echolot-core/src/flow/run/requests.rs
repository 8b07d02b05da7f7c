//! The Request and Poll blocks.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::Instant;

use super::blocks::holds;
use super::frame::{Call, Done, Fault, Frame, Outcome, fault};
use super::secrets::learn_from_response;
use super::{Amount, lock};
use crate::body::Body;
use crate::exchange::Response;
use crate::flow::graph::Port;
use crate::flow::step::Text;
use crate::flow::value::Packet;
use crate::secret::is_credential;
use crate::send::{Exchange, MIN_CREDENTIAL_LENGTH, SendHooks, may_echo};
use crate::template::{Value, ValueKind};
use crate::workspace::{letters, typo_of};

impl Frame<'_> {
    pub async fn request(&self, call: &Call<'_>) -> Outcome {
        let (exchange, response) = self.send(call).await?;
        let (mut summary, error) = (summary(&exchange), exchange.error_behind_status());
        summary.extend(error.iter().map(|it| format!("; {it}")));
        let passed = is_success(&exchange) && error.is_none();
        self.verdict(call, &exchange, response, summary, passed)
    }

    /// Fires `success` if the response `passed` and so did the request's checks, or else fails.
    fn verdict(
        &self,
        call: &Call<'_>,
        exchange: &Exchange,
        response: Packet,
        mut summary: String,
        passed: bool,
    ) -> Outcome {
        for check in exchange.failed_checks() {
            summary += &format!("; check failed: {check}");
        }
        if !passed || exchange.failed_checks().next().is_some() {
            return Err(Box::new(Fault {
                response: Some(response),
                ..*fault(summary)
            }));
        }
        for capture in &exchange.captures {
            if let Err(why) = &capture.outcome {
                self.warn(
                    call,
                    &format!("`{}` was not captured: {why}", capture.variable),
                );
            }
        }
        for test in &exchange.skipped_tests {
            self.warn(call, &format!("the test `{test}` was skipped"));
        }
        Ok(Done {
            summary,
            ..call.fire("success", response)
        })
    }

    pub async fn poll(
        &self,
        call: &Call<'_>,
        until: &Text,
        interval: &Text,
        deadline: &Text,
    ) -> Outcome {
        let interval = Duration::from_secs_f64(self.amount(call, &Amount::INTERVAL, interval)?);
        let seconds = self.amount(call, &Amount::DEADLINE, deadline)?;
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
                return self.verdict(call, &exchange, response, summary, true);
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
        let secrets = self.secrets_ahead(Port {
            node: call.at,
            output: 0,
        });
        let observer = Arc::new(move |response: &Response| {
            let response = received.get_or_init(|| Arc::new(response.clone()));
            if response.status.is_success() {
                learn_from_response(&secrets, response, &redactor);
            }
        });
        let variables = self.request_variables(call)?;
        let (path, secret) = (
            &self.plan.requests[&call.at],
            self.secret_computed_from(call.at),
        );
        let from_user = variables
            .iter()
            .filter(|(_, value)| !self.is_from_agent(&value.text));
        let from_user = from_user.map(|(name, _)| name.clone()).collect();
        let job = lock(&self.running.jobs[path]).next(variables, from_user);
        let hooks = SendHooks {
            live: None,
            on_response: Some(observer),
            source_of: secret.map(str::to_owned),
        };
        let exchange = job.send_with(&hooks).await?;
        let real = real
            .get()
            .cloned()
            .unwrap_or_else(|| Arc::new(exchange.response.clone()));
        if secret.is_some() {
            lock(&self.running.secret_sources).insert(path.clone(), real.clone());
        }
        if real.size > Body::MAX_LOADED_BYTES {
            return Err(fault(format!(
                "{}, with a body of {} bytes, and a flow carries up to {} MB; ask for less, or send it on its own",
                summary(&exchange),
                real.size,
                Body::MAX_LOADED_BYTES >> 20
            )));
        }
        let secret = secret.filter(|_| real.status.is_success());
        self.running.withheld.add(&real, secret)?;
        Ok((exchange, Packet::of_response(&real, self.view())?))
    }

    /// Whether an agent supplied `text`: it wrote the flow, or gave that as an input.
    pub fn is_from_agent(&self, text: &str) -> bool {
        let overlaps = |(_, input): &(String, Packet)| may_echo(text, &input.text());
        self.view().is_some()
            || self.engine().is_agent() && self.running.run.inputs.iter().any(overlaps)
    }

    /// Fails if a wired variable is meant for one that the request uses, which would else be sent
    /// with its saved value. An object has keys for other purposes too, so they must be closer.
    fn check_spelling(&self, call: &Call<'_>, given: &[(String, Packet)]) -> Outcome<()> {
        let usage = &self.running.usages[&self.plan.requests[&call.at]];
        let used = usage.variables.iter().map(String::as_str);
        let open = used.filter(|used| given.iter().all(|(name, _)| name != used));
        for (name, _) in given.iter().filter(|(name, _)| !usage.mentions(name)) {
            let is_port = call.node.typed.inputs[1..].contains(name);
            if let Some(meant) = typo_of(name, open.clone())
                .filter(|meant| is_port || letters(name) == letters(meant))
            {
                return Err(fault(format!(
                    "the request uses no variable `{name}`; did you mean `{meant}`?"
                )));
            }
        }
        Ok(())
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
            .filter(|(_, value)| !value.is_null());
        let given: Vec<_> = keys.chain(ports).collect();
        self.check_spelling(call, &given)?;
        for (name, value) in given {
            if let Some(value) = self.for_send(&name, &value) {
                variables.insert(name, value);
            }
        }
        // The user may wire a token straight to a request. In a masked view it is a mask by now.
        for (name, value) in variables.iter_mut().filter(|_| self.view().is_none()) {
            if value.text.len() >= MIN_CREDENTIAL_LENGTH
                && is_credential(name, &value.text)
                && !self.is_from_agent(&value.text)
            {
                value.kind = ValueKind::Secret;
            }
        }
        Ok(variables)
    }
}

fn is_success(exchange: &Exchange) -> bool {
    exchange.response.status.is_success()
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
