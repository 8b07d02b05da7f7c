//! What each kind of block does.

use std::time::Duration;

use super::frame::{Call, Done, Fault, Frame, Outcome, fault, fits};
use super::{Amount, inputs, lock};
use crate::body::Kind;
use crate::flow::step::{Condition, Selection, Step};
use crate::flow::value::Packet;
use crate::flow::{Input, InputType, condition};
use crate::script::{Limits, Script, TestResult};
use crate::template::literal;
use crate::workspace::typo_of;

impl Frame<'_> {
    pub async fn block(&self, call: &Call<'_>) -> Outcome {
        if call.node.paused {
            self.warn(call, "it is paused, and only passed its input on");
            let value = call
                .inputs
                .iter()
                .flatten()
                .next()
                .cloned()
                .unwrap_or_else(Packet::null);
            let outputs = call
                .node
                .typed
                .outputs
                .first()
                .map(|_| (0, value))
                .into_iter()
                .collect();
            return Ok(Done {
                outputs,
                summary: "paused".into(),
                ..Done::default()
            });
        }
        let value = call.value();
        let saying = |text: String| Done {
            text,
            ..call.fire("value", call.value())
        };
        // The large futures are boxed, so that a small block does not pay for their size.
        match &call.node.typed.step {
            Step::Start {} => Ok(self.start()),
            Step::Output {} => {
                *lock(&self.output) = Some(value);
                Ok(Done::default())
            }
            Step::Request { .. } => Box::pin(self.request(call)).await,
            Step::Poll {
                until,
                interval,
                deadline,
                ..
            } => Box::pin(self.poll(call, until, interval, deadline)).await,
            Step::Tool { tool, arguments } => self.tool(call, tool.trim(), arguments).await,
            Step::Flow { .. } => Box::pin(self.sub_flow(call)).await,
            Step::If { condition } => Ok(call.branch(
                if holds(condition, &value).await.map_err(fault)? {
                    "true"
                } else {
                    "false"
                },
            )),
            Step::Switch { cases } => switch(call, cases).await,
            Step::Evaluate { code, .. } => self.evaluate(call, code).await,
            Step::Delay { milliseconds } => {
                let milliseconds = self.amount(call, &Amount::MILLISECONDS, milliseconds)?;
                tokio::time::sleep(Duration::from_secs_f64(milliseconds / 1000.0)).await;
                Ok(call.fire("value", value))
            }
            Step::Repeat { count, until } => {
                self.repeat(
                    call,
                    self.amount(call, &Amount::COUNT, count)? as usize,
                    until.given(),
                )
                .await
            }
            Step::ForEach {} => self.for_each(call).await,
            Step::Merge {} => Ok(call.fire("value", value)),
            Step::Collect {} if call.node.scope.is_none() => {
                Ok(call.fire("list", Packet::list(&[value])))
            }
            Step::Collect {} => Ok(Done {
                summary: format!("item {}", self.collect(call)?),
                ..Done::default()
            }),
            Step::Value { value } => Ok(call.fire("value", Packet::guess(value))),
            Step::Template { text } => {
                Ok(call.fire("text", Packet::string(&self.fill(call, text)?)))
            }
            Step::Select { fields } => self.select(call, fields),
            Step::SetVariable { variables } => Box::pin(self.set_variables(call, variables)).await,
            Step::GetVariable { name } => {
                let (name, found) = (name.trim(), self.variable(name.trim())?);
                self.looked_up(
                    call,
                    found.is_some(),
                    format_args!("there is no variable `{name}`, so it gave null"),
                );
                Ok(call.fire("value", found.unwrap_or_else(Packet::null)))
            }
            Step::Assert { checks } => Ok(self.assert(call, checks).await),
            Step::WriteFile { path, format } => {
                Box::pin(self.write_file(call, path, *format)).await
            }
            Step::Log { message } => Ok(saying(message.given().map_or_else(
                || Ok(Packet::new(self.running.withheld.value(&value)).text()),
                |message| self.fill(call, message),
            )?)),
            Step::Display { format } => Ok(saying(self.display(&value, *format)?)),
            Step::Notify { title, message } => Ok(Done {
                summary: self.fill(call, title)?,
                ..saying(self.fill(call, message)?)
            }),
            Step::Approve { message } => self.approve(call, message).await,
            Step::Ask { message, fields } => self.ask(call, message, fields).await,
            Step::ShowAndWait {
                title,
                message,
                code,
                link,
            } => Box::pin(self.show(call, [title, message, code, link])).await,
        }
    }

    fn start(&self) -> Done {
        let names = self.plan.flow().inputs.iter().map(|input| &input.name);
        let all = Packet::object(&names.zip(self.inputs.iter().cloned()).collect::<Vec<_>>());
        Done {
            outputs: [all]
                .into_iter()
                .chain(self.inputs.iter().cloned())
                .enumerate()
                .collect(),
            ..Done::default()
        }
    }

    async fn evaluate(&self, call: &Call<'_>, code: &str) -> Outcome {
        let inputs = call.node.typed.inputs.iter().zip(&call.inputs);
        let values =
            inputs.map(|(name, value)| (name.as_str(), value.clone().unwrap_or_else(Packet::null)));
        let outcome = with_values(Script::program(code), values).run().await;
        let logs = outcome.logs.into_iter().map(|line| line.text);
        let text = logs
            .chain(self.tests(call, outcome.tests))
            .collect::<Vec<_>>()
            .join("\n");
        match outcome.value.map(|json| Packet::parse(&json)) {
            Ok(Some(result)) => Ok(Done {
                text,
                ..call.fire("result", result)
            }),
            Ok(None) => Err(Box::new(Fault {
                text,
                ..*fault("its result is nested too deeply")
            })),
            Err(error) => Err(Box::new(Fault {
                text,
                ..*fault(error)
            })),
        }
    }

    async fn assert(&self, call: &Call<'_>, checks: &[Condition]) -> Done {
        let mut tests = Vec::new();
        for Condition { name, condition } in checks {
            let failure = match holds(condition, &call.value()).await {
                // A misspelled key is `undefined`, which differs from anything.
                Ok(true) => condition::check_keys(condition, &call.value()).err(),
                Ok(false) => {
                    let shown = Packet::new(call.value().for_record(self.engine().redactor()));
                    let operands = condition::operands(condition, &shown);
                    Some(format!("{} is false{operands}", condition.trim()))
                }
                Err(error) => Some(error),
            };
            tests.push(TestResult {
                name: self.fill(call, name).unwrap_or_else(|_| name.clone()),
                failure,
                skipped: false,
            });
        }
        self.reached(call.at, true);
        let failed = self.tests(call, tests);
        Done {
            text: failed.join("\n"),
            ..call.branch(if failed.is_empty() {
                "passed"
            } else {
                "failed"
            })
        }
    }

    async fn repeat(&self, call: &Call<'_>, count: usize, until: Option<&str>) -> Outcome {
        for index in 0..count {
            let response = self
                .round(call, index, [Packet::new(index.to_string())])
                .await?;
            let Some(until) = until else { continue };
            let response = response.ok_or_else(|| {
                fault(format!(
                    "`until` needs a response, and round {} got none",
                    index + 1
                ))
            })?;
            match holds(until, &response).await {
                Ok(true) => return Ok(self.end_loop(call, index + 1)),
                Ok(false) => {}
                Err(error) => {
                    return Err(Box::new(Fault {
                        response: Some(response),
                        ..*fault(format!("`until`: {error}"))
                    }));
                }
            }
        }
        match until {
            // Ending quietly would pass off a part of the pages as all of them.
            Some(until) if count > 0 => Err(fault(format!(
                "`until` ({}) was still false after {count} rounds; raise `count`",
                until.trim()
            ))),
            _ => Ok(self.end_loop(call, count)),
        }
    }

    async fn for_each(&self, call: &Call<'_>) -> Outcome {
        let list = call.value();
        if list.kind() != Kind::Array {
            return Err(fault(format!(
                "it needs a list, and got a value of type {}; select the list first",
                list.kind().name()
            )));
        }
        let items = list.children()?;
        let count = items.len();
        for (index, (_, item)) in items.into_iter().enumerate() {
            self.round(call, index, [item, Packet::new(index.to_string())])
                .await?;
        }
        Ok(self.end_loop(call, count))
    }

    fn select(&self, call: &Call<'_>, fields: &[Selection]) -> Outcome {
        let value = call.value();
        let select = |field: &'_ Selection| {
            let (name, found) = (&field.name, value.at(&field.path)?);
            let instead = if field.path.is_singular() {
                "null"
            } else {
                "empty"
            };
            self.looked_up(
                call,
                field.path.found(found.as_ref()),
                format_args!(
                    "nothing is at {}, so `{name}` is {instead}",
                    field.path.text()
                ),
            );
            Ok((name.clone(), found.unwrap_or_else(Packet::null)))
        };
        let fields = fields.iter().map(select).collect::<Outcome<Vec<_>>>()?;
        fits(fields.iter().map(|(_, value)| value.json.len()).sum())?;
        let all = Packet::object(&fields);
        Ok(Done {
            outputs: fields
                .into_iter()
                .map(|(_, value)| value)
                .chain([all])
                .enumerate()
                .collect(),
            ..Done::default()
        })
    }

    async fn sub_flow(&self, call: &Call<'_>) -> Outcome {
        let plan = &self.plan.flows[&call.at];
        let inputs = &plan.flow().inputs;
        let mut given = call.value().fields()?;
        let names = || inputs.iter().map(|input| input.name.as_str());
        let is_given = |name: &str| given.iter().any(|(key, _)| key == name);
        for (key, _) in given.iter().filter(|_| call.value().response.is_none()) {
            if let Some(meant) = typo_of(key, names()).filter(|meant| !is_given(meant)) {
                return Err(fault(format!(
                    "its flow has no input `{key}`; did you mean `{meant}`?"
                )));
            }
        }
        // In a masked view, a secret input takes the secret variable of its name.
        let takes = |input: &Input| input.kind != InputType::Secret || self.view().is_none();
        given.retain(|(name, _)| {
            inputs
                .iter()
                .any(|input| input.name == *name && takes(input))
        });
        let inputs =
            inputs::resolve(self.engine(), plan.flow(), given, self.view()).map_err(fault)?;
        match Frame::call(self.running, plan, format!("{}/", self.name(call)), inputs).await {
            Ok(output) => Ok(call.fire("output", output.unwrap_or_else(Packet::null))),
            Err(inside) => {
                let failure = inside.inner.unwrap_or_default();
                let message = format!("block {} failed: {}", failure.block, failure.message);
                Err(Box::new(Fault {
                    message,
                    fatal: inside.fatal,
                    inner: Some(failure),
                    ..Fault::default()
                }))
            }
        }
    }

    async fn tool(&self, call: &Call<'_>, name: &str, arguments: &str) -> Outcome {
        let tools = self
            .running
            .run
            .tools
            .as_ref()
            .ok_or_else(|| fault("this run has no tools to call"))?;
        let value = self.for_tool(&call.value());
        let written = if arguments.trim().is_empty() {
            "{}".to_owned()
        } else {
            self.fill_arguments(arguments, &call.value())?
        };
        let written = Packet::guess(&written).convert(InputType::Object);
        let mut fields = written
            .map_err(|wanted| fault(format!("`arguments` must be {wanted}")))?
            .fields()?;
        if call.value().response.is_none() {
            for (key, value) in value.fields()? {
                if !fields.iter().any(|(written, _)| *written == key) {
                    fields.push((key, Packet::new(literal(&value.json))));
                }
            }
        }
        let name = match name {
            "list_workspace" => "list_requests",
            "run_collection" => "run_requests",
            name => name,
        };
        if let Some((key, _)) = fields
            .iter_mut()
            .find(|(key, _)| name == "run_requests" && key == "bail")
        {
            *key = "stop_on_failure".into();
        }
        let result = tools
            .call(name, &Packet::object(&fields).json)
            .await
            .map_err(fault)?;
        Ok(Done {
            summary: name.to_owned(),
            ..call.fire("result", Packet::guess(&result))
        })
    }
}

/// Gives a script its values, and the room to hold them. Reading a mask in them fails it, since it
/// would else decide wrongly.
fn with_values<'a>(script: Script, values: impl Iterator<Item = (&'a str, Packet)>) -> Script {
    let values: Vec<_> = values.collect();
    let bytes = values
        .iter()
        .map(|(_, value)| value.json.len() as u64)
        .sum();
    let has_masks = values.iter().any(|(_, value)| value.shows_mask());
    let script = script
        .limits(Limits::default().with_room_for(bytes))
        .refusing_masks(has_masks);
    values.into_iter().fold(script, |script, (name, value)| {
        // To watch for masks, the script goes through the whole value anyway.
        let parts = value.parts().filter(|_| !has_masks);
        script.with_shared(name.to_owned(), value.json, parts)
    })
}

/// Whether a condition is true of `value`, which it may also call `response`.
pub(super) async fn holds(condition: &str, value: &Packet) -> Result<bool, String> {
    if value.response.is_some() {
        condition::check_response_keys(condition)?;
    }
    let names = ["value", "response"]
        .into_iter()
        .filter(|name| condition.contains(name));
    let values = names.map(|name| (name, value.clone()));
    let outcome = with_values(Script::condition(condition), values)
        .run()
        .await;
    // A `pm.test` in a condition is not one of the run's tests, but it must not fail unseen.
    Ok(outcome.value.map_err(|error| error.to_string())? == "true"
        && outcome.tests.iter().all(|test| test.failure.is_none()))
}

async fn switch(call: &Call<'_>, cases: &[Condition]) -> Outcome {
    for Condition { name, condition } in cases {
        if holds(condition, &call.value())
            .await
            .map_err(|error| fault(format!("case `{name}`: {error}")))?
        {
            return Ok(call.branch(name));
        }
    }
    Ok(call.branch("default"))
}
