//! Checks on responses that hold masked values.

use super::compare::Comparison;
use super::{CheckResult, evaluate, plan};
use crate::body::{Body, BodyError, Kind};
use crate::exchange::MaskedValues;
use crate::exchange::{Response, masked_in_xpath, xpath_values};
use crate::hint::Hint;
use crate::masks::{MaskCount, has_mask, replace_masks};
use crate::secret::Redactor;
use crate::workspace::{Assertion, Check, Target};

/// Takes a mask's place where a check must not match its letters.
const BLANK: &str = "\u{fffd}";
/// Longer than the usual `maxLength`.
const LONG_STAND_IN_CHARS: usize = 300;

/// The verdict of `judge` on the `real` response, with a message that quotes no masked value.
pub(crate) fn masked_verdict(
    real: &Response,
    redactor: &Redactor,
    judge: impl Fn(&Response) -> CheckResult,
) -> CheckResult {
    let mut result = judge(real);
    if result.passed {
        return result;
    }
    let values = MaskedValues::default();
    if values.add_response(real, redactor).is_err() {
        let on_masks = real
            .masked(redactor)
            .ok()
            .map(|seen| judge(&seen))
            .filter(|it| !it.passed);
        result.message =
            on_masks.map_or_else(|| "a masked value fails it".to_owned(), |it| it.message);
    }
    for text in [&mut result.description, &mut result.message] {
        *text = values.mask(&redactor.redact_result(text));
    }
    result
}

/// A response, and what an agent sees of it.
pub(crate) struct MaskedResponse<'a> {
    pub real: &'a Response,
    pub seen: &'a Response,
    pub redactor: &'a Redactor,
}

impl MaskedResponse<'_> {
    /// The verdict of a check that an agent wrote or fed: the real one, or else a failure that
    /// names the masked value which it would depend on. A verdict for each guess would give that away.
    pub fn agents_verdict(&self, assertion: &Assertion, expected: &str) -> CheckResult {
        let judge = |response: &Response| evaluate(assertion, expected, response);
        let is_equality = matches!(assertion.check, Check::Equals | Check::NotEquals);
        let is_search = matches!(assertion.check, Check::Contains | Check::NotContains);
        let expects_secret = self.redactor.holds_secret(expected);
        if expects_secret && !is_equality && !is_search {
            return by_name(assertion, "the expected value");
        } else if assertion.target == Target::Schema {
            return self.agents_schema_verdict(assertion, judge);
        }
        // Where a secret stands shows in the masks, and no mask stands for nothing.
        let shows_anyway = expects_secret || is_equality && matches!(expected.trim(), "" | "null");
        // The real value of a secret is not in the masked tree, which is all that an XPath gets.
        let is_xml = assertion.target == Target::Xml;
        match self.masked_operand(assertion, !shows_anyway || is_xml && expects_secret) {
            None if is_xml => judge(self.seen),
            None => masked_verdict(self.real, self.redactor, judge),
            Some(Operand::Value(_)) if self.is_found_outside_masks(assertion, expected) => {
                judge(self.seen)
            }
            Some(Operand::Value(name))
                if assertion.check == Check::NotContains
                    && self.with_stand_in(BLANK).is_ok_and(|it| judge(&it).passed) =>
            {
                by_name(
                    assertion,
                    &format!("the text is not in what shows, but {name}"),
                )
            }
            Some(Operand::Value(name) | Operand::InPath(name)) => by_name(assertion, &name),
        }
    }

    /// The verdict of a schema that an agent had a hand in. It passes only if it takes very
    /// different texts in place of the masks.
    pub fn agents_schema_verdict(
        &self,
        assertion: &Assertion,
        judge: impl Fn(&Response) -> CheckResult,
    ) -> CheckResult {
        if !self.body_has_masks() && self.real.headers == self.seen.headers {
            return judge(self.real);
        }
        let result = judge(self.seen);
        let stand_ins = [
            String::new(),
            format!("{BLANK} ").repeat(LONG_STAND_IN_CHARS / 2),
        ];
        let takes = |text: &String| {
            self.with_stand_in(text)
                .is_ok_and(|response| judge(&response).passed)
        };
        let is_decided = if result.passed {
            stand_ins.iter().all(takes)
        } else {
            !has_mask(&result.message)
        };
        if is_decided {
            result
        } else {
            by_name(assertion, &self.body_name())
        }
    }

    fn body_has_masks(&self) -> bool {
        !self
            .real
            .body
            .utf8()
            .is_ok_and(|real| self.seen.body.is(real))
    }

    fn body_name(&self) -> String {
        let masks = self
            .seen
            .body
            .text()
            .ok()
            .and_then(|text| MaskCount::of(&text));
        masks.map_or_else(
            || "a part of the response".to_owned(),
            |masks| format!("a part of the body ({})", masks.names()),
        )
    }

    /// The first masked value that the check looks at. With `compares`, the selected values count,
    /// and not only those that its path filters by.
    fn masked_operand(&self, assertion: &Assertion, compares: bool) -> Option<Operand> {
        let compares = compares
            && !matches!(
                assertion.check,
                Check::Exists | Check::NotExists | Check::IsType
            );
        let is_search = matches!(assertion.check, Check::Contains | Check::NotContains);
        match assertion.target {
            Target::Header => {
                let name = assertion.name.trim();
                let is_masked = !self
                    .real
                    .headers
                    .get_all(name)
                    .eq(self.seen.headers.get_all(name));
                (compares && is_masked).then(|| Operand::Value(format!("the header {name}")))
            }
            Target::Close => (compares && self.real.ending != self.seen.ending)
                .then(|| Operand::InPath("the reason for the close".to_owned())),
            _ if !self.body_has_masks() => None,
            Target::Body => compares.then(|| Operand::Value(self.body_name())),
            Target::GraphqlErrors => {
                (compares && is_search).then(|| Operand::Value(self.body_name()))
            }
            Target::Json => self.masked_at_path(&self.seen.body, assertion, compares),
            Target::Xml => self.masked_at_xpath(assertion.path.trim(), compares),
            Target::Message | Target::MessageCount => self.masked_in_messages(assertion, compares),
            _ => None,
        }
    }

    /// The masked tree must decide alone, since an XPath can compute on any part of it.
    fn masked_at_xpath(&self, path: &str, compares: bool) -> Option<Operand> {
        let text = self.seen.body.text().unwrap_or_default();
        let values = xpath_values(path, &self.seen.body).unwrap_or_default();
        let name = masked_in_xpath(path, &text).map(|name| format!("`{name}`"));
        let is_compared = compares && values.iter().any(|it| has_mask(it));
        (name.or(is_compared.then(|| path.to_owned()))).map(Operand::InPath)
    }

    fn masked_in_messages(&self, assertion: &Assertion, compares: bool) -> Option<Operand> {
        let on = assertion.on.trim();
        self.seen.received("").find_map(|message| match message {
            Err(_) => Some(Operand::InPath(self.body_name())),
            Ok((_, it)) if !on.is_empty() && has_mask(&it.event) => Some(Operand::InPath(
                "the event or topic of a message".to_owned(),
            )),
            Ok((_, it)) if assertion.target == Target::Message && it.is_on(on) => {
                self.masked_at_path(&it.value(), assertion, compares)
            }
            Ok(_) => None,
        })
    }

    fn masked_at_path(&self, seen: &Body, check: &Assertion, compares: bool) -> Option<Operand> {
        let is_search = matches!(check.check, Check::Contains | Check::NotContains);
        let mut first = None;
        let scanned = seen.scan(&plan::path(check).ok()?.refusing_masks(), |found| {
            let looks_at_keys = is_search && found.value.kind() == Kind::Object;
            if compares && !looks_at_keys && first.is_none() && has_mask(&found.value.json()?) {
                first = Some(Operand::Value(found.location()?));
            }
            Ok(())
        });
        match scanned {
            Ok(()) => first,
            Err(BodyError::NotJson { .. }) => None,
            Err(BodyError::Masked { field }) => Some(Operand::InPath(format!("`{field}`"))),
            Err(_) => Some(Operand::InPath(self.body_name())),
        }
    }

    /// Whether a search finds its text whatever is under the masks.
    fn is_found_outside_masks(&self, assertion: &Assertion, expected: &str) -> bool {
        let Ok(blanked) = self.with_stand_in(BLANK) else {
            return false;
        };
        match (Comparison::new(assertion.check, expected), assertion.target) {
            (Ok(Comparison::Contains(_)), _) if !expected.contains(BLANK) => {
                let positive = Assertion {
                    check: Check::Contains,
                    ..assertion.clone()
                };
                evaluate(&positive, expected, &blanked).passed
            }
            (Ok(Comparison::Matches(pattern)), target) => {
                let finds = |text: &str| {
                    pattern
                        .find_iter(text)
                        .any(|hit| !hit.is_empty() && !hit.as_str().contains(BLANK))
                };
                match target {
                    Target::Header => blanked.headers.get_all(assertion.name.trim()).any(finds),
                    Target::Body => blanked.body.text().is_ok_and(|text| finds(&text)),
                    Target::Json => plan::path(assertion).is_ok_and(|path| {
                        let mut is_in_all = true;
                        let scanned = blanked.body.scan(&path, |found| {
                            is_in_all &=
                                found.value.kind() == Kind::String && finds(&found.value.text()?);
                            Ok(())
                        });
                        scanned.is_ok() && is_in_all
                    }),
                    _ => false,
                }
            }
            _ => false,
        }
    }

    /// The masked response with `text` in place of each mask.
    fn with_stand_in(&self, text: &str) -> Result<Response, BodyError> {
        let mut response = self.seen.clone();
        let headers = self.seen.headers.iter();
        response.headers = headers
            .map(|(name, value)| (name, replace_masks(value, text)))
            .collect();
        response.body = replace_masks(&self.seen.body.text()?, text).into();
        Ok(response)
    }
}

/// A masked value that a check looks at, by its name in a message.
enum Operand {
    /// The check compares it.
    Value(String),
    /// Its path filters by it, or counts its characters.
    InPath(String),
}

fn by_name(assertion: &Assertion, name: &str) -> CheckResult {
    CheckResult::broken(
        assertion,
        format!(
            "not judged: {name} is masked, and an agent wrote this check or its expected value. \
             `exists` and `is-type` work on masked values; the user can adopt a saved check{}",
            Hint::Confirm
        ),
    )
}
