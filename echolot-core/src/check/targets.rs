//! Running a check against the part of a response that it names.

use super::compare::Comparison;
use super::result::unit;
use super::{CheckResult, json, messages, plan};
use crate::body::{Body, BodyError, MAX_QUOTED, quoted};
use crate::exchange::{McpStatus, Response, Status};
use crate::workspace::{Assertion, Target};

/// `None` if the check holds, or else what was found.
pub(super) type Finding = Result<Option<String>, BodyError>;

/// Runs `assertion` on `response`. `expected` is its expected value with the variables filled in.
///
/// A check that cannot run fails and says why, its `not-` form too.
pub fn evaluate(assertion: &Assertion, expected: &str, response: &Response) -> CheckResult {
    CheckResult::of(assertion, outcome(assertion, expected, response))
}

fn outcome(assertion: &Assertion, expected: &str, response: &Response) -> Result<(), String> {
    plan::check_shape(assertion)?;
    if assertion.target == Target::Schema {
        #[cfg(feature = "schema")]
        return super::schema::check(expected, &response.body);
        #[cfg(not(feature = "schema"))]
        return Err("`schema` checks need the cargo feature `schema`".to_owned());
    }
    if assertion.target == Target::GrpcStatus {
        return super::grpc::status(assertion.check, expected, response);
    }
    let comparison = plan::comparison(assertion, expected)?;
    let wanted = !assertion.check.is_negated();
    let number = |actual: String| {
        let fails = comparison.holds_for_text(&actual) != wanted;
        Ok(fails.then(|| format!("got {actual}{}", unit(assertion.target))))
    };
    let finding = match assertion.target {
        Target::Status => number(response.status.to_string()),
        Target::Size => number(response.size.to_string()),
        Target::Time => number((response.time.as_micros() as f64 / 1e3).to_string()),
        Target::Header => Ok(header(response, assertion.name.trim(), &comparison, wanted)),
        Target::Json => json::check(&response.body, &plan::path(assertion)?, &comparison, wanted),
        Target::Xml => Ok(super::xml::check(
            &response.body,
            &assertion.path,
            &comparison,
            wanted,
        )?),
        Target::GraphqlErrors => json::graphql_errors(response, &comparison, wanted),
        Target::McpError => Ok(mcp_error(response, &comparison, wanted)),
        Target::Message | Target::MessageCount | Target::Close => {
            messages::check(assertion, response, &comparison, wanted)?
        }
        _ => body(&response.body, &comparison, wanted),
    };
    match finding.map_err(|error| error.to_string())? {
        None => Ok(()),
        Some(found) if expected == assertion.expected || expected.len() > MAX_QUOTED => Err(found),
        Some(found) => Err(format!(
            "{found}; the expected value was {}",
            quoted(expected)
        )),
    }
}

/// One line of that name is enough; a `not-` form must hold for all.
fn header(
    response: &Response,
    name: &str,
    comparison: &Comparison,
    wanted: bool,
) -> Option<String> {
    let values = || response.headers.get_all(name);
    if values().any(|value| comparison.holds_for_text(value)) == wanted {
        return None;
    }
    let values: Vec<_> = values().take(5).map(quoted).collect();
    Some(if values.is_empty() {
        "there is no such header".to_owned()
    } else {
        format!("got {}", values.join(" and "))
    })
}

fn mcp_error(response: &Response, comparison: &Comparison, wanted: bool) -> Option<String> {
    let names: &[&str] = match response.status {
        Status::Mcp(McpStatus::Result) => &["false"],
        Status::Mcp(McpStatus::ToolError) => &["tool", "true"],
        Status::Mcp(McpStatus::ProtocolError) => &["protocol", "true"],
        _ => return Some("this is no MCP call".to_owned()),
    };
    let holds = match comparison {
        Comparison::Exists => names != ["false"],
        _ => names.iter().any(|name| comparison.holds_for_text(name)),
    };
    (holds != wanted).then(|| format!("got {}", names[0]))
}

fn body(body: &Body, comparison: &Comparison, wanted: bool) -> Finding {
    let holds = match comparison {
        Comparison::Contains(expected) => body.contains(expected)?,
        _ => comparison.holds_for_text(&body.text()?),
    };
    if holds == wanted {
        return Ok(None);
    }
    Ok(Some(match (body.len() > MAX_QUOTED as u64, holds) {
        (false, _) => format!("got {}", quoted(&body.text()?)),
        (true, true) => format!("the body of {} bytes does", body.len()),
        (true, false) => format!("the body of {} bytes does not", body.len()),
    }))
}
