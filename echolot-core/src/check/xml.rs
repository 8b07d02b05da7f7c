//! Checks of what an XPath selects.

use super::compare::Comparison;
use super::json::{MAX_NAMED, failure};
use crate::body::{Body, JsonPath, quoted};
use crate::exchange::xpath_values;

/// `None` if the check holds, or else what was found. Several nodes count as in a JSON check.
pub(super) fn check(
    body: &Body,
    path: &str,
    comparison: &Comparison,
    wanted: bool,
) -> Result<Option<String>, String> {
    let values = xpath_values(path.trim(), body).map_err(|error| error.to_string())?;
    if values.is_empty() {
        // A missing value is more likely a wrong path than a value that differs.
        let is_absence = !wanted && matches!(comparison, Comparison::Exists);
        return Ok((!is_absence).then(|| "the path finds nothing".to_owned()));
    } else if let Comparison::Together(together) = comparison {
        let typed = values.iter().map(|text| match text.trim().parse() {
            Ok(number) => serde_json::Value::Number(number),
            Err(_) => text.as_str().into(),
        });
        let list = serde_json::Value::from_iter(typed).to_string().into();
        return (together.check(&list, &JsonPath::root())).map_err(|error| error.to_string());
    }
    let failing = values
        .iter()
        .filter(|it| comparison.holds_for_text(it) != wanted);
    let failing = Vec::from_iter(failing);
    let named = Vec::from_iter(failing.iter().take(MAX_NAMED).map(|it| quoted(it)));
    let counts = [failing.len(), values.len()].map(|it| it as u64);
    Ok(failure(&named, counts, comparison, wanted))
}
