//! Checks that look into a JSON body, in one pass and at any size.

use super::compare::Comparison;
use super::targets::Finding;
use crate::body::{Body, BodyError, JsonPath, Kind, Value, quoted};
use crate::exchange::Response;

/// Of several values, all must pass. `contains` is the exception: one is enough.
pub(super) fn check(
    body: &Body,
    path: &JsonPath,
    comparison: &Comparison,
    wanted: bool,
) -> Finding {
    let singular = path.is_singular();
    let mut list = List::expected_by(comparison).filter(|_| !singular);
    let (mut total, mut failed, mut first) = (0_u64, 0_u64, None);
    body.scan(path, |found| {
        if let Some(list) = &mut list {
            list.compare(total, &found.value)?;
        }
        total += 1;
        if comparison.holds_for_json(&found.value)? != wanted {
            failed += 1;
            if first.is_none() {
                let value = found.value.brief()?;
                first = Some(if singular {
                    format!("got {value}")
                } else {
                    format!("got {value} at {}", found.location()?)
                });
            }
        }
        Ok(())
    })?;
    if list.is_some_and(|list| list.same && list.items.len() as u64 == total) {
        return Ok((!wanted).then(|| "got that list".to_owned()));
    }
    let one_is_enough = wanted && matches!(comparison, Comparison::Contains(_));
    // A missing value is more likely a wrong path than a value that differs.
    let may_be_missing = !wanted && (!singular || matches!(comparison, Comparison::Exists));
    Ok(match first {
        None if total == 0 && !may_be_missing => Some("the path finds nothing".to_owned()),
        Some(_) if one_is_enough && failed < total => None,
        Some(first) if total > 1 => Some(format!("{first} ({failed} of {total} values fail)")),
        first => first,
    })
}

/// An expected JSON array, against which the selected values are compared as one list.
struct List {
    items: Vec<String>,
    same: bool,
}

impl List {
    fn expected_by(comparison: &Comparison) -> Option<Self> {
        let Comparison::Equals(expected) = comparison else {
            return None;
        };
        let expected = expected
            .starts_with('[')
            .then(|| Value::parse(expected))?
            .ok()?;
        let mut items = Vec::new();
        let collect =
            |_: Option<&str>, item: Value| item.json().map(|json| items.push(json.into_owned()));
        expected.for_each_child(collect).ok()?;
        Some(Self { items, same: true })
    }

    fn compare(&mut self, index: u64, actual: &Value) -> Result<(), BodyError> {
        self.same = match self.items.get(index as usize) {
            Some(item) if self.same => Value::parse(item)?.equals(actual)?,
            _ => false,
        };
        Ok(())
    }
}

/// `contains` looks at the messages, the others at their number. A batch counts as a whole.
pub(super) fn graphql_errors(
    response: &Response,
    comparison: &Comparison,
    wanted: bool,
) -> Finding {
    let (mut count, mut first, mut containing) = (0_u64, None, None);
    let mut note = |_: Option<&str>, error: Value| {
        let mut message = error.text()?.into_owned();
        error.for_each_child(|key, value| {
            if key == Some("message") {
                message = value.text()?.into_owned();
            }
            Ok::<_, BodyError>(())
        })?;
        count += 1;
        first.get_or_insert_with(|| quoted(&message));
        if matches!(comparison, Comparison::Contains(text) if message.contains(text)) {
            containing.get_or_insert_with(|| quoted(&message));
        }
        Ok(())
    };
    let mut errors_of = |_: Option<&str>, answer: Value| {
        answer.for_each_child(|key, errors| match (key, errors.kind()) {
            (Some("errors"), Kind::Array) => errors.for_each_child(&mut note),
            (Some("errors"), Kind::Object | Kind::String) => note(None, errors),
            _ => Ok(()),
        })
    };
    // A piece of a deferred result or of a subscription may wrap its answers.
    let is_piece = response.has_messages();
    let mut answer = |_: Option<&str>, answer: Value| {
        errors_of(None, answer.clone())?;
        if !is_piece {
            return Ok(());
        }
        answer.for_each_child(|key, inner| match key {
            Some("incremental") => inner.for_each_child(&mut errors_of),
            Some("payload") => errors_of(None, inner),
            _ => Ok(()),
        })
    };
    let mut scan = |body: &Body| {
        body.scan(&JsonPath::root(), |root| match root.value.kind() {
            Kind::Array => root.value.for_each_child(&mut answer),
            _ => answer(None, root.value.clone()),
        })
    };
    if is_piece {
        for message in response.messages() {
            scan(&message?.value())?;
        }
    } else {
        scan(&response.body)?;
    }
    let holds = match comparison {
        Comparison::Exists => count > 0,
        Comparison::Contains(_) => containing.is_some(),
        _ => comparison.holds_for_text(&count.to_string()),
    };
    Ok(
        (holds != wanted).then(|| match (count, containing.or(first)) {
            (_, None) => "got no errors".to_owned(),
            (1, Some(message)) => format!("got 1 error: {message}"),
            (_, Some(message)) => format!("got {count} errors, among them {message}"),
        }),
    )
}
