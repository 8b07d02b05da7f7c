//! Finds the route for a path. Literal segments beat parameters.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use percent_encoding::percent_decode_str;

/// Paths with more segments match nothing, which bounds the recursion.
const MAX_SEGMENTS: usize = 128;

struct Target {
    method: String,
    parameters: Vec<String>,
    index: usize,
}

/// A tree of path segments.
#[derive(Default)]
pub(super) struct Router {
    literals: HashMap<String, Router>,
    /// Segments with parameters, as the texts around them; the most specific first.
    patterns: Vec<(Vec<String>, Router)>,
    targets: Vec<Target>,
}

/// The index of a route, and its parameters by name.
pub(super) type Found = (usize, Vec<(String, String)>);

/// The decoded segments of a path. Empty ones do not count, so neither does a closing slash.
pub(super) fn segments(path: &str) -> Vec<Cow<'_, str>> {
    let segments = path.split('/').filter(|segment| !segment.is_empty());
    segments
        .map(|s| percent_decode_str(s).decode_utf8_lossy())
        .collect()
}

/// A spec's path without the `#…` or `?…` that tells several operations on one path apart.
pub(super) fn without_suffix(path: &str) -> &str {
    path.split(['#', '?']).next().unwrap_or_default()
}

impl Router {
    pub fn insert(&mut self, method: &str, path: &str, index: usize) {
        let segments = segments(path);
        if segments.len() > MAX_SEGMENTS {
            return;
        }
        let mut node = self;
        let mut parameters = Vec::new();
        for segment in segments {
            let mut texts = Vec::new();
            let mut rest = &*segment;
            while let Some((text, (name, after))) = rest
                .split_once('{')
                .and_then(|(text, open)| Some((text, open.split_once('}')?)))
            {
                texts.push(text.to_owned());
                parameters.push(name.to_owned());
                rest = after;
            }
            if texts.is_empty() {
                node = node.literals.entry(rest.to_owned()).or_default();
                continue;
            }
            texts.push(rest.to_owned());
            let weight = |texts: &[String]| texts.iter().map(String::len).sum::<usize>();
            let known = node.patterns.iter().position(|(known, _)| *known == texts);
            let at = known.unwrap_or_else(|| {
                let at = node
                    .patterns
                    .partition_point(|(other, _)| weight(other) >= weight(&texts));
                node.patterns.insert(at, (texts, Self::default()));
                at
            });
            node = &mut node.patterns[at].1;
        }
        let method = method.to_ascii_uppercase();
        node.targets.push(Target {
            method,
            parameters,
            index,
        });
    }

    /// The best route for `method`. HEAD falls back to GET, and any method to `ANY`.
    pub fn find(&self, method: &str, segments: &[Cow<'_, str>]) -> Option<Found> {
        let methods = [method, if method == "HEAD" { "GET" } else { method }, "ANY"];
        self.walk(segments, &mut Vec::new(), &mut |node, values| {
            let with = |method: &&str| node.targets.iter().find(|t| t.method == *method);
            let target = methods.iter().find_map(with)?;
            let values = values.iter().map(|value| (*value).to_owned());
            Some((
                target.index,
                target.parameters.iter().cloned().zip(values).collect(),
            ))
        })
    }

    /// Adds the methods that this path has routes for.
    pub fn methods(&self, segments: &[Cow<'_, str>], methods: &mut BTreeSet<String>) {
        self.walk(segments, &mut Vec::new(), &mut |node, _| {
            methods.extend(node.targets.iter().map(|target| target.method.clone()));
            None
        });
    }

    /// Offers `visit` each node that the path leads to, best first, until it takes one.
    fn walk<'a>(
        &self,
        segments: &'a [Cow<'_, str>],
        values: &mut Vec<&'a str>,
        visit: &mut dyn FnMut(&Self, &[&str]) -> Option<Found>,
    ) -> Option<Found> {
        let Some((segment, rest)) = segments.split_first() else {
            return visit(self, values);
        };
        let literal = self.literals.get(&**segment);
        literal
            .and_then(|node| node.walk(rest, values, visit))
            .or_else(|| {
                let known = values.len();
                self.patterns.iter().find_map(|(texts, node)| {
                    let found = capture(texts, segment, values)
                        .and_then(|()| node.walk(rest, values, visit));
                    values.truncate(known);
                    found
                })
            })
    }
}

/// Adds what stands between `texts` in `segment`, if the segment is of that form.
fn capture<'a>(texts: &[String], segment: &'a str, values: &mut Vec<&'a str>) -> Option<()> {
    let [first, between @ .., last] = texts else {
        return None;
    };
    let mut rest = segment
        .strip_prefix(first.as_str())?
        .strip_suffix(last.as_str())?;
    for text in between {
        let (value, after) = rest.split_once(text.as_str())?;
        values.push(value);
        rest = after;
    }
    values.push(rest);
    (!rest.is_empty()).then_some(())
}
