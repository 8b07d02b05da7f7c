//! XPath over a body.

use oxml::xpath::{EvalContext, EvalLimits, Value};
use oxml::{Document, NodeKind, XPath};

use super::{ExtractError, Extracted};
use crate::body::{Body, BodyError};
use crate::masks::masks_in;
use crate::secret::HIDDEN;

/// Room for a few passes over the largest document, but not for one pass for each node.
fn limits() -> EvalLimits {
    let mut limits = EvalLimits::default();
    limits.max_work = 100_000_000;
    limits.max_nodes = 20_000_000;
    limits.max_string_bytes = 4 * Body::MAX_LOADED_BYTES as usize;
    limits
}

fn evaluate(path: &str, document: &Document) -> Result<Value, ExtractError> {
    let xpath = XPath::compile_with_namespaces(path, &prefixes(document)).map_err(|error| {
        ExtractError::Invalid(format!("`{path}` is not a valid XPath: {}", error.message))
    })?;
    let bounded = EvalContext::new().with_limits(limits());
    xpath
        .evaluate_with(document, &bounded)
        .map_err(|error| ExtractError::Invalid(format!("`{path}` cannot be evaluated: {error}")))
}

/// The text of each node that `path` selects, or the one value that it computes.
pub(crate) fn xpath_values(path: &str, body: &Body) -> Result<Vec<String>, ExtractError> {
    let document = parse(body)?;
    let value = evaluate(path, &document)?;
    let text = |node: &_| Value::NodeSet(vec![*node]).to_str(&document);
    Ok(match value.nodes() {
        Some(nodes) => nodes.iter().map(text).collect(),
        None => vec![value.to_str(&document)],
    })
}

/// The value at `path` in `seen`, which is `real` or its masked view.
pub(super) fn extract(
    path: &str,
    seen: &Body,
    real: &Body,
) -> Result<Option<Extracted>, ExtractError> {
    let document = parse(seen)?;
    if !seen.is(real.utf8()?)
        && let Some(field) = masked_operand(path, &seen.text()?)
    {
        return Err(BodyError::Masked { field }.into());
    }
    let value = evaluate(path, &document)?;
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

/// A masked element or attribute of `xml` that a predicate or a function of `path` may look at.
pub(crate) fn masked_operand(path: &str, xml: &str) -> Option<String> {
    let path = path.replace("text()", ".");
    let mut depth = 0;
    let enclosed = |c: char| {
        depth += i32::from("[(".contains(c)) - i32::from("])".contains(c));
        if depth > 0 { c } else { ' ' }
    };
    let computed: &str = &path.chars().map(enclosed).collect::<String>();
    let names = |text: &str, name: &str| text.split(|c| !is_name_char(c)).any(|word| word == name);
    let looks_at_context = names(computed, ".") || computed.contains('*');
    masks_in(xml).find_map(|mask| {
        let before = &xml[..mask.start];
        let tag = &before[before.rfind('<')? + 1..];
        let name = match tag.rsplit_once('=').filter(|_| !tag.contains('>')) {
            Some((attributes, _)) => attributes.trim_end().rsplit(|c| !is_name_char(c)).next()?,
            None => tag
                .split([' ', '>', '\n', '\t'])
                .next()?
                .rsplit(':')
                .next()?,
        };
        let is_operand =
            names(computed, name) || looks_at_context && (names(&path, name) || path.contains('*'));
        is_operand.then(|| name.to_owned())
    })
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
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
