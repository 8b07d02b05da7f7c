//! Taking one value from a response, for captures and `$response…` values.

use super::masked::masked_header;
use super::view::View;
use super::{Extracted, Response, Selector, regex, xml};
use crate::body::{Body, BodyError, JsonPath, PathError};
use crate::masks::has_mask;
use crate::secret::{Masking, Redactor};

/// Why [`extract`] has no value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExtractError {
    /// The response has no such value.
    #[error("the response has nothing for {0}")]
    NotFound(Selector),
    /// The selector takes part of a masked value.
    #[error("that is only part of a masked value; take the whole value")]
    PartOfSecret,
    /// The JSONPath does not parse.
    #[error(transparent)]
    Path(#[from] PathError),
    /// The regular expression or XPath does not parse, or is too much work.
    #[error("{0}")]
    Invalid(String),
    /// The body is not well-formed XML.
    #[error("the body is not valid XML {0}")]
    NotXml(String),
    /// The body cannot be read, or is not JSON.
    #[error(transparent)]
    Body(#[from] BodyError),
}

type Found = Result<Option<Extracted>, ExtractError>;

/// The value that `selector` names in `response`, which is the real one.
///
/// With a redactor, the selector only ever meets the masked view, so what it finds does not depend
/// on any secret. If that holds whole masks, the real value at the same place is returned and
/// marked secret. Part of a mask is an error, and so is selecting by a masked value.
pub fn extract(
    response: &Response,
    selector: &Selector,
    redactor: Option<&Redactor>,
) -> Result<Extracted, ExtractError> {
    let real = &response.body;
    let seen = || match redactor {
        Some(redactor) => response.masked(redactor).map(|view| view.body.clone()),
        None => real.utf8().cloned(),
    };
    let plain = |text: String| {
        Some(Extracted {
            text,
            secret: false,
        })
    };
    let found = match selector {
        Selector::Status => plain(response.status.to_string()),
        Selector::Length => plain(response.size.to_string()),
        Selector::JsonPath(path) => json(JsonPath::parse(path.trim())?, &seen()?, real)?,
        Selector::KeyPath(path) => json(JsonPath::from_key_path(path.trim()), &seen()?, real)?,
        Selector::XPath(path) => xml::extract(path, &seen()?, real)?,
        Selector::Header(name) => response.headers.get(name.trim()).map(|value| Extracted {
            text: value.to_owned(),
            secret: redactor
                .is_some_and(|it| masked_header(name.trim(), value, it, Masking::ALL) != value),
        }),
        Selector::Cookie(name) => cookie(response, name.trim(), redactor)?,
        Selector::Body | Selector::Regex(_) | Selector::Form(_) => {
            let text = real.text()?;
            let view = View::new(&text, redactor, Masking::ALL);
            match selector {
                Selector::Regex(pattern) => first_match(&view, pattern)?,
                Selector::Form(name) => form_field(&view, name)?,
                _ => Some(view.take(0..view.text.len())?),
            }
        }
    };
    found.ok_or_else(|| ExtractError::NotFound(selector.clone()))
}

/// The value that a selector of the user's names in the real response, for an agent's send. It is
/// marked secret where `redactor` masks it.
fn extract_for_user(
    response: &Response,
    selector: &Selector,
    redactor: &Redactor,
) -> Result<Extracted, ExtractError> {
    let mut found = extract(response, selector, None)?;
    let seen = &response.masked(redactor)?.body;
    let path = match selector {
        Selector::JsonPath(path) => JsonPath::parse(path.trim())?,
        Selector::KeyPath(path) => JsonPath::from_key_path(path.trim()),
        _ => {
            found.secret = match extract(response, selector, Some(redactor)) {
                Ok(masked) if masked.text == found.text => masked.secret,
                // A count is no piece of a secret.
                _ => found.text.parse::<u8>().is_err() && !seen.contains(&found.text)?,
            };
            return Ok(found);
        }
    };
    if !seen.is(response.body.utf8()?)
        && let Some(place) = response
            .body
            .first(&path)?
            .filter(|it| !it.location.ends_with(".length"))
    {
        let shown = seen
            .first(&JsonPath::parse(&place.location)?)
            .ok()
            .flatten();
        found.secret = shown.is_none_or(|shown| shown.text() != found.text);
    }
    Ok(found)
}

fn json(path: JsonPath, seen: &Body, real: &Body) -> Found {
    let is_masked = !seen.is(real.utf8()?);
    let path = if is_masked {
        path.refusing_masks()
    } else {
        path
    };
    let Some(found) = seen.first(&path)? else {
        return Ok(None);
    };
    let text = found.text();
    if !is_masked || !has_mask(&text) {
        return Ok(Some(Extracted {
            text,
            secret: false,
        }));
    }
    let Ok(Some(real)) = real.first(&JsonPath::parse(&found.location)?) else {
        return Err(ExtractError::PartOfSecret);
    };
    let real = real.text();
    Ok(Some(Extracted {
        secret: real != text,
        text: real,
    }))
}

fn first_match(view: &View, pattern: &str) -> Found {
    let regex = regex(pattern).map_err(ExtractError::Invalid)?;
    let group = usize::from(regex.captures_len() > 1);
    let found = regex
        .captures(&view.text)
        .and_then(|groups| groups.get(group));
    found.map(|found| view.take(found.range())).transpose()
}

fn form_field(view: &View, name: &str) -> Found {
    let decoded = |text: &str| {
        let spaced = text.replace('+', " ");
        percent_encoding::percent_decode_str(&spaced)
            .decode_utf8_lossy()
            .into_owned()
    };
    let mut start = 0;
    for pair in view.text.trim_end().split('&') {
        let end = start + pair.len();
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        if decoded(key) == name {
            let mut found = view.take(end - value.len()..end)?;
            found.text = decoded(&found.text);
            return Ok(Some(found));
        }
        start = end + 1;
    }
    Ok(None)
}

/// Of a cookie that is set twice, the last counts. A masked view shows no cookie's value.
fn cookie(response: &Response, name: &str, redactor: Option<&Redactor>) -> Found {
    let mut last = None;
    for line in response.headers.get_all("set-cookie") {
        let view = View::new(line, redactor, Masking::SECRETS);
        let pair = view.text.split(';').next().unwrap_or_default().trim_end();
        if let Some((_, value)) = pair.split_once('=').filter(|(key, _)| key.trim() == name) {
            let mut found = view.take(pair.len() - value.trim_start().len()..pair.len())?;
            found.secret = redactor.is_some();
            last = Some(found);
        }
    }
    Ok(last)
}

/// One value of a response, for an actor with this `view`. A selector that an agent wrote or fed
/// looks at the masked view.
pub(crate) fn extract_as(
    view: Option<&Redactor>,
    response: &Response,
    selector: &Selector,
    is_agents: bool,
) -> Result<Extracted, ExtractError> {
    match view {
        Some(redactor) if !is_agents => extract_for_user(response, selector, redactor),
        view => extract(response, selector, view),
    }
}
