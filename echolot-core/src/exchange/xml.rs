//! XPath over a body.

use oxml::xpath::{EvalContext, EvalLimits, Value};
use oxml::{Document, NodeKind, XPath};

use super::{ExtractError, Extracted};
use crate::body::Body;
use crate::secret::HIDDEN;

/// Room for a few passes over the largest document, but not for one pass for each node.
fn limits() -> EvalLimits {
    let mut limits = EvalLimits::default();
    limits.max_work = 100_000_000;
    limits.max_nodes = 20_000_000;
    limits.max_string_bytes = 4 * Body::LOAD_LIMIT as usize;
    limits
}

/// The value at `path` in `seen`, which is `real` or its masked view.
pub(super) fn extract(
    path: &str,
    seen: &Body,
    real: &Body,
) -> Result<Option<Extracted>, ExtractError> {
    let document = parse(seen)?;
    let xpath = XPath::compile_with_namespaces(path, &prefixes(&document)).map_err(|error| {
        ExtractError::Invalid(format!("`{path}` is not a valid XPath: {}", error.message))
    })?;
    let bounded = EvalContext::new().with_limits(limits());
    let value = xpath
        .evaluate_with(&document, &bounded)
        .map_err(|error| ExtractError::Invalid(format!("`{path}` cannot be evaluated: {error}")))?;
    if value.nodes().is_some_and(<[_]>::is_empty) {
        return Ok(None);
    }
    let text = value.to_str(&document);
    if seen.is(real.utf8()?) || !(text.contains('•') || text.contains(HIDDEN)) {
        return Ok(Some(Extracted {
            text,
            secret: false,
        }));
    }
    // Only a whole node has a counterpart, and only if masking left the tree as it was. The
    // error for a real body that does not parse could quote it.
    match (value, parse(real)) {
        (nodes @ Value::NodeSet(_), Ok(real)) if real.len() == document.len() => {
            let real = nodes.to_str(&real);
            Ok(Some(Extracted {
                secret: real != text,
                text: real,
            }))
        }
        _ => Err(ExtractError::PartOfSecret),
    }
}

fn parse(body: &Body) -> Result<Document, ExtractError> {
    oxml::parse(&body.text()?).map_err(|error| ExtractError::NotXml(error.to_string()))
}

/// The prefixes that the document declares. Its default namespace gets the prefix `_`.
fn prefixes(document: &Document) -> Vec<(&str, &str)> {
    let mut prefixes = Vec::new();
    for node in document.nodes() {
        if let Some(NodeKind::Namespace { prefix, uri }) = document.kind(node) {
            let prefix = if prefix.is_empty() { "_" } else { prefix };
            if !uri.is_empty() && !prefixes.iter().any(|(known, _)| *known == prefix) {
                prefixes.push((prefix, uri));
            }
        }
    }
    prefixes
}
