//! `{{tokens}}` in the settings of blocks.

use jiff::Timestamp;

use super::frame::{Call, Frame, Outcome, fault, fits};
use super::variables::packet_of;
use crate::flow::step::Text;
use crate::flow::value::{Packet, Path};
use crate::send::Engine;
use crate::template::{
    Escape, JsonPosition, Renderer, Scope, TemplateError, Value, json_escaped, literal,
};

/// A setting that is a number, or a template that gives one.
pub(in crate::flow) struct Amount {
    key: &'static str,
    default: f64,
    most: f64,
    whole: bool,
}

impl Amount {
    pub const COUNT: Self = Self {
        key: "count",
        default: 0.0,
        most: 100_000.0,
        whole: true,
    };
    pub const MILLISECONDS: Self = Self {
        key: "milliseconds",
        default: 0.0,
        most: 86_400_000.0,
        whole: false,
    };
    pub const INTERVAL: Self = Self {
        key: "interval",
        default: 5.0,
        most: 86_400.0,
        whole: false,
    };
    pub const DEADLINE: Self = Self {
        key: "deadline",
        default: 300.0,
        most: 86_400.0,
        whole: false,
    };

    /// Checks the setting, as far as that can be done before a run.
    pub fn check(&self, text: &Text) -> Result<(), String> {
        text.given()
            .filter(|text| !text.contains("{{"))
            .map_or(Ok(()), |text| self.parse(text).map(drop))
    }

    fn parse(&self, text: &str) -> Result<f64, String> {
        let fits = |number: &f64| {
            (0.0..=self.most).contains(number) && (!self.whole || number.fract() == 0.0)
        };
        text.trim().parse().ok().filter(fits).ok_or_else(|| {
            format!(
                "`{}` must be a {}number from 0 to {}, and is `{text}`",
                self.key,
                if self.whole { "whole " } else { "" },
                self.most
            )
        })
    }
}

/// Replaces each `{{token}}` for which `value` has a text; it is also given all that came before.
pub(super) fn replace_tokens<E>(
    template: &str,
    mut value: impl FnMut(&str, &str) -> Result<Option<String>, E>,
) -> Result<String, E> {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some((open, close)) = rest.find("{{").and_then(|first| {
        let close = first + rest[first..].find("}}")?;
        Some((rest[..close].rfind("{{")?, close))
    }) {
        filled += &rest[..open];
        let text = value(rest[open + 2..close].trim(), &filled)?;
        filled += text.as_deref().unwrap_or(&rest[open..close + 2]);
        rest = &rest[close + 2..];
    }
    Ok(filled + rest)
}

/// The variables of the environment and the workspace.
struct Saved<'a>(&'a Engine);

impl Scope for Saved<'_> {
    fn variable(&self, name: &str) -> Result<Option<Value>, TemplateError> {
        let value = self.0.variable(None, name);
        value.map_err(|error| TemplateError::Unavailable(error.to_string()))
    }

    fn allow_process_variable(&self, name: &str) -> Result<(), TemplateError> {
        Err(TemplateError::Unavailable(format!(
            "a block cannot read the process variable `{name}`; give it as an input"
        )))
    }
}

impl Frame<'_> {
    /// Fills in a saved value or a dynamic one, as a request would.
    pub fn render(&self, template: &str) -> Outcome<Value> {
        let (scope, redactor) = (Saved(self.engine()), self.engine().redactor());
        let mut renderer = Renderer::new(&scope, redactor, rand::random(), Timestamp::now());
        let rendered = renderer.render(template, Escape::None).map_err(fault)?;
        Ok(if rendered.secrets.is_empty() {
            Value::data(rendered.text)
        } else {
            Value::secret(rendered.text)
        })
    }

    /// Fills a template from the incoming value and the variables. An unknown name stays as it
    /// is, with a warning.
    pub fn fill(&self, call: &Call<'_>, template: &str) -> Outcome<String> {
        let value = call.value();
        replace_tokens(template, |token, before| {
            if token.starts_with('$') && token[1..].starts_with(|c: char| c.is_ascii_alphabetic()) {
                let rendered = self.render(&format!("{{{{{token}}}}}"))?;
                return Ok(Some(packet_of(self.view(), "computed", &rendered).text()));
            }
            let found = match look_up(token, &value)? {
                None => self.variable(token)?.or_else(|| self.input(token)),
                found => found,
            };
            if found.is_none() {
                self.warn(
                    call,
                    &format!("{{{{{token}}}}} has no value, and stays as it is"),
                );
            }
            fits(before.len() + found.as_ref().map_or(0, |it| it.json.len()))?;
            Ok(found.map(|found| found.text()))
        })
    }

    /// Fills the JSON arguments of a tool. Saved variables are left for the tool to fill, and
    /// what is filled here stays data to it.
    pub fn fill_arguments(&self, template: &str, value: &Packet) -> Outcome<String> {
        let (mut position, mut read) = (JsonPosition::default(), 0);
        replace_tokens(template, |token, before| {
            position.advance(&before[std::mem::replace(&mut read, before.len())..]);
            let found = look_up(token, value)?
                .or_else(|| self.run_variable(token))
                .or_else(|| self.input(token));
            let found = found.map(|found| self.for_tool(&found));
            Ok(found.map(|found| {
                if position.in_string {
                    literal(&json_escaped(&found.text()))
                } else {
                    literal(&found.json)
                }
            }))
        })
    }

    /// A value as a tool gets it. A tool works for an agent, so no secret reaches it.
    pub fn for_tool(&self, value: &Packet) -> Packet {
        value.without_secrets(self.engine().redactor())
    }

    /// The value of a setting that is a number.
    pub fn amount(&self, call: &Call<'_>, amount: &Amount, setting: &Text) -> Outcome<f64> {
        match setting.given() {
            Some(template) => amount.parse(&self.fill(call, template)?).map_err(fault),
            None => Ok(amount.default),
        }
    }

    fn input(&self, name: &str) -> Option<Packet> {
        let at = self
            .plan
            .flow()
            .inputs
            .iter()
            .position(|input| input.name == name)?;
        let mut value = self.inputs[at].clone();
        self.view().inspect(|redactor| value.mask(redactor));
        Some(value)
    }
}

/// What a token names in the incoming value, which as a whole is called `value`.
fn look_up(token: &str, value: &Packet) -> Outcome<Option<Packet>> {
    let inside = token
        .strip_prefix("value")
        .filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']));
    for path in Some(token)
        .filter(|token| !token.is_empty())
        .into_iter()
        .chain(inside)
    {
        if let Some(found) = Path::parse(path)
            .ok()
            .map(|path| value.at(&path))
            .transpose()?
            .flatten()
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}
