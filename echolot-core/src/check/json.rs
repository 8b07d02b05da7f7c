//! Checks that look into a JSON body, in one pass and at any size.

use super::compare::Comparison;
use super::targets::Finding;
use crate::body::{Body, BodyError, JsonPath, Kind, MAX_QUOTED, Value, quoted};
use crate::exchange::{Headers, Response, compare};

/// How many failing values, or differences, a failure names.
pub(super) const MAX_NAMED: usize = 5;
/// The differences between larger values are not looked for.
const MAX_COMPARED_BYTES: u64 = 1 << 20;

/// Of several values, all must pass. `contains` is the exception: one is enough.
pub(super) fn check(
    body: &Body,
    path: &JsonPath,
    comparison: &Comparison,
    wanted: bool,
) -> Finding {
    if let Comparison::Together(together) = comparison {
        return together.check(body, path);
    }
    let singular = path.is_singular();
    let mut list = List::expected_by(comparison).filter(|_| !singular);
    let (mut total, mut failed, mut named) = (0_u64, 0_u64, Vec::new());
    let mut has_container = false;
    body.scan(path, |found| {
        has_container |= found.value.kind().is_container();
        if let Some(list) = &mut list {
            list.compare(total, &found.value)?;
        }
        total += 1;
        if comparison.holds_for_json(&found.value)? != wanted {
            failed += 1;
            if named.len() < MAX_NAMED {
                let value = found.value.brief()?;
                named.push(match comparison {
                    Comparison::Equals(expected) if singular && wanted => {
                        differences(&found.value, expected).unwrap_or(value.to_string())
                    }
                    _ if singular || failed > 1 => value.to_string(),
                    _ => format!("{value} at {}", found.location()?),
                });
            }
        }
        Ok(())
    })?;
    if let Comparison::Equals(expected) = comparison
        && has_container
        && expected.starts_with(['{', '['])
        && serde_json::from_str::<serde::de::IgnoredAny>(expected).is_err()
    {
        return Ok(Some("the expected value is not valid JSON".to_owned()));
    }
    if list.is_some_and(|list| list.same && list.items.len() as u64 == total) {
        return Ok((!wanted).then(|| "got that list".to_owned()));
    }
    let is_absence = !wanted && matches!(comparison, Comparison::Exists);
    // A missing value is more likely a wrong path than a value that differs.
    Ok(match total {
        0 if is_absence => None,
        0 if wanted || singular => Some("the path finds nothing".to_owned()),
        0 => lacking_field(body, path)?,
        _ => failure(&named, [failed, total], comparison, wanted),
    })
}

/// What to say if `failed` of `total` values fail, of which the first are `named`.
pub(super) fn failure(
    named: &[String],
    [failed, total]: [u64; 2],
    comparison: &Comparison,
    wanted: bool,
) -> Option<String> {
    let one_is_enough = wanted && matches!(comparison, Comparison::Contains(_));
    if failed == 0 || one_is_enough && failed < total {
        return None;
    }
    let named = named.join(", ");
    Some(match total {
        1 => format!("got {named}"),
        _ => format!("got {named} ({failed} of {total} values fail)"),
    })
}

/// Says so if `path` finds nothing only because no object has its last name. An empty list is fine.
fn lacking_field(body: &Body, path: &JsonPath) -> Finding {
    let Some((parent, name)) = path.split_name() else {
        return Ok(None);
    };
    let mut objects = 0_u64;
    body.scan(&parent, |found| {
        objects += u64::from(found.value.kind() == Kind::Object);
        Ok(())
    })?;
    Ok((objects > 0).then(|| {
        format!(
            "the path finds nothing: no object there has {}",
            quoted(name)
        )
    }))
}

/// What sets an array or object that is too large to quote apart from the `expected` one. That may
/// come from a file whose credentials nothing masks, so it is not quoted.
fn differences(actual: &Value, expected: &str) -> Option<String> {
    let is_large = |size: u64| (MAX_QUOTED as u64..=MAX_COMPARED_BYTES).contains(&size);
    let are_large = is_large(actual.size()) && is_large(expected.len() as u64);
    (are_large && actual.kind().is_container()).then(|| Value::parse(expected).ok())??;
    let response = |json: &str| Response::new(200, Headers::new(), json.to_owned().into());
    let found = compare(
        &response(expected),
        &response(&actual.json().ok()?),
        MAX_NAMED,
    )
    .ok()?;
    let first = found.differences.iter().map(|it| match &it.after {
        Some(value) => format!("{value} at {}", it.place),
        // Such a place names an item by a value of its own.
        None if it.place.contains("==") => "one item less".to_owned(),
        None => format!("nothing at {}", it.place),
    });
    let count = found.total;
    Some(format!(
        "{} (differences: {count})",
        Vec::from_iter(first).join(", ")
    ))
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
