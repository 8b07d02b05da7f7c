//! The server and the path template behind a URL.

use percent_encoding::percent_decode_str;
use url::Url;

use super::gather::Seen;
use super::infer::is_uuid;
use crate::spec::operation::path_pattern;
use crate::spec::words::type_name;
use crate::spec::{Operation, Spec};
use crate::template::{Piece, Template, has_token};

pub(super) struct Route {
    pub server: String,
    /// With `{name}` for each segment that came from a variable, or is an id.
    pub path: String,
    /// The values that were sent for them, in order.
    pub values: Vec<String>,
    pub query: Vec<(String, String)>,
    /// The whole path as it was sent.
    sent: String,
}

impl Route {
    /// `base` is the spec's base path, which a URL that is written out in full begins with.
    pub fn of(seen: &Seen, base: &str) -> Option<Self> {
        let url = Url::parse(&seen.sent.url).ok()?;
        let sent: Vec<&str> = url.path().split('/').skip(1).collect();
        let written = segments(&seen.request.url);
        // A variable that held several segments leaves no way to tell which is which.
        let aligned = sent.len().checked_sub(written.len()).filter(|&start| {
            written
                .iter()
                .zip(&sent[start..])
                .all(|(written, sent)| has_token(written) || decoded(written) == decoded(sent))
        });
        let is_below = format!("{}/", url.path()).starts_with(&format!("{base}/"));
        let in_base = base.matches('/').count() * usize::from(is_below);
        let start = aligned
            .filter(|_| !written.is_empty() || url.path() == "/")
            .unwrap_or(0)
            .max(in_base);
        let (mut path, mut values) = (String::new(), Vec::new());
        for (position, sent) in sent.iter().enumerate().skip(start) {
            let written = aligned.and_then(|first| written.get(position.checked_sub(first)?));
            let variable = written.and_then(|written| {
                let pieces: Vec<_> = Template::new(written).pieces().collect();
                let text = |piece: Option<&Piece<'_>>| match piece {
                    Some(Piece::Text(text)) => text.len(),
                    _ => 0,
                };
                let (start, end) = (text(pieces.first()), written.len() - text(pieces.last()));
                has_token(written).then(|| (&written[..start], &written[end..], written))
            });
            path.push('/');
            let format = [".json", ".xml"].into_iter().find(|it| sent.ends_with(it));
            let (id, format) = sent.split_at(sent.len() - format.map_or(0, str::len));
            let (before, after, mut name) = match (variable, id_name(&path, id)) {
                (Some((before, after, written)), _) => {
                    let names = crate::template::variables_in(written);
                    let name = names.first().map_or("id", |name| name);
                    (before, after, name.replace(['{', '}', '/'], "_"))
                }
                (None, Some(name)) => ("", format, name),
                (None, None) => {
                    path.push_str(sent);
                    continue;
                }
            };
            while path.contains(&format!("{{{name}}}")) {
                name.push('2');
            }
            path.extend([before, "{", &name, "}", after]);
            values.push(decoded(
                sent.strip_prefix(before)
                    .and_then(|rest| rest.strip_suffix(after))
                    .unwrap_or(sent),
            ));
        }
        let server = sent[..start]
            .iter()
            .fold(url.origin().ascii_serialization(), |server, segment| {
                format!("{server}/{segment}")
            });
        Some(Self {
            server: server.trim_end_matches('/').to_owned(),
            path: if path.is_empty() {
                "/".to_owned()
            } else {
                path
            },
            values,
            query: url.query_pairs().into_owned().collect(),
            sent: url.path().to_owned(),
        })
    }

    /// The operation that documents this exchange: the one that its request names, the one with
    /// its path, or the most literal one whose path fits what was sent.
    pub fn operation<'a>(&self, seen: &Seen, spec: &'a Spec) -> Option<&'a Operation> {
        let method = seen.sent.method.to_ascii_uppercase();
        let named = seen
            .request
            .spec_operation
            .as_deref()
            .and_then(|key| spec.operation(key))
            .filter(|operation| operation.method == method);
        named
            .or_else(|| spec.operation(&format!("{method} {}", self.path)))
            .or_else(|| {
                let fitting = spec.operations().iter().filter(|operation| {
                    operation.method == method
                        && (fits(&operation.path, &self.path) || fits(&operation.path, &self.sent))
                });
                fitting.min_by_key(|operation| operation.path.matches('{').count())
            })
    }
}

/// `bookId`, if `segment` is a number or UUID after `/books/`. After `/api/`, a number is a version.
fn id_name(before: &str, segment: &str) -> Option<String> {
    let noun = before.trim_end_matches('/').rsplit('/').next()?;
    let one = type_name(noun, true);
    let is_plural = one != type_name(noun, false);
    let is_number = !segment.is_empty() && segment.bytes().all(|it| it.is_ascii_digit());
    let is_id = is_number && is_plural || is_uuid(segment);
    let (first, rest) = one.split_at_checked(1).filter(|_| is_id)?;
    Some(format!("{}{rest}Id", first.to_ascii_lowercase()))
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The path segments of a URL template, after its server. Tokens may hold `/` and `?`.
pub(in crate::spec) fn segments(template: &str) -> Vec<String> {
    let after_scheme = template
        .split_once("://")
        .filter(|(scheme, _)| !scheme.contains(['/', '?']))
        .map_or(template, |(_, rest)| rest);
    let (mut all, mut depth) = (vec![String::new()], 0_usize);
    for c in after_scheme.trim().chars() {
        match c {
            '?' | '#' if depth == 0 => break,
            '/' if depth == 0 => all.push(String::new()),
            _ => {
                depth = (depth + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
                all.last_mut()
                    .into_iter()
                    .for_each(|segment| segment.push(c));
            }
        }
    }
    all.split_off(1)
}

pub(in crate::spec) fn fits(template: &str, path: &str) -> bool {
    let pattern = path_pattern(template);
    let fits_segment =
        |(wanted, given): (&str, &str)| match wanted.split_once("{}").zip(wanted.rsplit_once("{}"))
        {
            Some(((before, _), (_, after))) => {
                given.len() > before.len() + after.len()
                    && given.starts_with(before)
                    && given.ends_with(after)
            }
            None => wanted == given,
        };
    pattern.matches('/').count() == path.matches('/').count()
        && pattern.split('/').zip(path.split('/')).all(fits_segment)
}
