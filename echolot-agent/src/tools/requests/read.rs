//! `read_response`.

use echolot_core::body::{Body, JsonPath, Match};
use echolot_core::secret::{HIDDEN, MASK};
use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tools::responses::{Found, Responses};

const READ_BYTES: usize = 7500;
const MAX_HITS: usize = 20;

pub(crate) struct ReadResponse;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// Such as r1
    handle: String,
    /// RFC 9535; .length counts
    jsonpath: Option<String>,
    /// Text to find
    search: Option<String>,
    /// Bytes to skip; with jsonpath, matches
    offset: Option<u64>,
    /// Bytes to read
    length: Option<usize>,
    /// List all headers instead
    #[serde(default)]
    headers: bool,
}

impl Tool for ReadResponse {
    const NAME: &'static str = "read_response";
    const DESCRIPTION: &'static str = "Reads a response's body.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = Args;

    async fn call(&self, args: Args, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let found = Responses::of(context).named(&args.handle)?;
        let (exchange, cut) = (found.exchange.clone(), found.cut);
        let (body, offset) = (&exchange.response.body, args.offset.unwrap_or(0));
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let text = match (given(args.jsonpath), given(args.search)) {
            (Some(_), Some(_)) => Err(ToolError::new("give `jsonpath` or `search`, not both")),
            (Some(path), None) => query(&found.whole()?.response.body, &path, offset),
            (None, Some(text)) => search(body, &text),
            (None, None) if args.headers => Ok(exchange
                .response
                .headers
                .iter()
                .map(|(name, value)| format!("{name}: {value}\n"))
                .collect()),
            (None, None) => slice(body, offset, args.length),
        }?;
        Ok(if cut {
            format!("{text}\n{}", Found::CUT)
        } else {
            text
        }
        .into())
    }
}

fn query(body: &Body, text: &str, skip: u64) -> Result<String, ToolError> {
    let path = JsonPath::parse(text)?.refusing_masks();
    let page = body.query_page(&path, skip, READ_BYTES)?;
    let (shown, total) = (page.matches.len() as u64, page.total);
    let mut lines = Vec::new();
    if total == 0 {
        let outline = body
            .outline(1000)?
            .map(|outline| format!(" The body is {outline}"));
        return Ok(format!("No match.{}", outline.unwrap_or_default()));
    } else if !path.is_singular() || shown == 0 {
        lines.push(format!("Matches: {total}"));
    }
    let shared = shared_start(&page.matches);
    if let Some(count) = lines.first_mut().filter(|_| !shared.is_empty()) {
        *count += &format!(", in {shared}");
    }
    for found in &page.matches {
        let place = if path.is_singular() {
            String::new()
        } else {
            format!("{}: ", &found.location[shared.len()..])
        };
        lines.push(place + &found.json);
        if found.cut {
            lines.push(format!(
                "[cut: the value has {} bytes; select a part of it, such as [0:10] or a key]",
                found.size
            ));
        }
    }
    if skip.saturating_add(shown) < total {
        lines.push(format!(
            "[{} more: repeat with offset {}]",
            total - skip - shown,
            skip + shown
        ));
    }
    Ok(lines.join("\n"))
}

/// The path of the list that several matches lie in, which is then said once.
fn shared_start(matches: &[Match]) -> &str {
    let [first, _, ..] = matches else { return "" };
    let lists = first.location.match_indices("][");
    let lists = lists.map(|(at, _)| first.location.split_at(at + 1));
    let is_shared = |start: &&str| matches.iter().all(|it| it.location.starts_with(start));
    let lists = lists.filter(|(start, rest)| start.ends_with("']") && !rest.starts_with("['"));
    lists
        .map(|(start, _)| start)
        .find(is_shared)
        .unwrap_or_default()
}

fn search(body: &Body, text: &str) -> Result<String, ToolError> {
    let found = body.search(text, MAX_HITS)?;
    let mut lines = vec![format!("Hits: {}", found.total)];
    let mut room = READ_BYTES;
    for hit in &found.hits {
        let Some(left) = room.checked_sub(hit.excerpt.len() + 20) else {
            break;
        };
        room = left;
        lines.push(format!("at {}: {}", hit.offset, hit.excerpt));
    }
    let left_out = found.total + 1 - lines.len() as u64;
    if left_out > 0 {
        lines.push(format!(
            "[{left_out} more: search for longer text, or use a jsonpath filter]"
        ));
    }
    if body.contains(MASK)? || body.contains(HIDDEN)? {
        lines.push("[Masked values were not searched.]".to_owned());
    }
    Ok(lines.join("\n"))
}

fn slice(body: &Body, offset: u64, length: Option<usize>) -> Result<String, ToolError> {
    if body.is_binary()? {
        return Ok(format!("The body is {} bytes of binary data.", body.len()));
    }
    let slice = body.slice(
        offset,
        length
            .filter(|length| *length > 0)
            .map_or(READ_BYTES, |length| length.min(READ_BYTES)),
    )?;
    let next = if slice.end < slice.total {
        format!("; next offset {}", slice.end)
    } else {
        String::new()
    };
    Ok(format!(
        "Bytes {} to {} of {}{next}\n{}",
        slice.start, slice.end, slice.total, slice.text
    ))
}
