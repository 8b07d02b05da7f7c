//! `{{tokens}}` in the settings of blocks.

use std::collections::HashMap;

use jiff::Timestamp;

use super::frame::{Frame, Outcome, fault, fits};
use crate::flow::step::Text;
use crate::flow::value::{Packet, Path};
use crate::template::{Escape, JsonPosition, Renderer, json_escaped, literal};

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

impl Frame<'_> {
    /// Fills a template from the incoming value and the variables. Unknown names stay as they are.
    pub fn fill(&self, template: &str, value: &Packet) -> Outcome<String> {
        replace_tokens(template, |token, before| {
            if token.starts_with('$') && token[1..].starts_with(|c: char| c.is_ascii_alphabetic()) {
                let scope = HashMap::new();
                let mut renderer = Renderer::new(
                    &scope,
                    self.engine().redactor(),
                    rand::random(),
                    Timestamp::now(),
                );
                return Ok(renderer
                    .render(&format!("{{{{{token}}}}}"), Escape::None)
                    .ok()
                    .map(|rendered| rendered.text));
            }
            let found = match look_up(token, value)? {
                None => self.variable(token)?.or_else(|| self.input(token)),
                found => found,
            };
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
            let found = found.map(|found| found.without_secrets(self.engine().redactor()));
            Ok(found.map(|found| match position.in_string {
                true => literal(&json_escaped(&found.text())),
                false => literal(&found.json),
            }))
        })
    }

    /// The value of a setting that is a number.
    pub fn amount(&self, amount: &Amount, setting: &Text, value: &Packet) -> Outcome<f64> {
        match setting.given() {
            Some(template) => amount.parse(&self.fill(template, value)?).map_err(fault),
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
        Some(self.inputs[at].clone())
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
