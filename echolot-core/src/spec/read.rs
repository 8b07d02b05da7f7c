//! Reading a document of any size, a few kilobytes at a time.

use std::collections::VecDeque;

use super::files::reference;
use super::masked::field_of;
use super::operation::{operation_nodes, server_url};
use super::text::{Kind, Node, pointer};
use super::{Document, Spec, SpecError};
use crate::secret::{Masking, Redactor};

/// The room for a value, or for the lines of a listing.
const PAGE_BYTES: usize = 4_000;
/// A value up to this size comes whole, since its listing would leave out the largest part.
const WHOLE_BYTES: usize = 7_000;
/// The room for one entry of a listing.
const LINE_BYTES: usize = 200;

/// What to read of a document.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Reading<'a> {
    /// A JSON pointer, a `$ref`, `GET /pets` or an `operationId`. Without one: the outline.
    pub pointer: Option<&'a str>,
    /// Words that each listed operation or entry must hold, in any letter case.
    pub search: Option<&'a str>,
    /// How many entries, or characters of a long text, to pass over.
    pub offset: usize,
}

impl Document {
    /// The outline, or the value at a pointer, as text of about 7 KB at most. A value that is too
    /// large is listed entry by entry. Text is masked before it is cut or searched, so no piece
    /// of a secret shows.
    pub fn read(&self, reading: Reading<'_>, redactor: &Redactor) -> Result<String, SpecError> {
        let reader = Reader {
            document: self,
            reading,
            redactor,
        };
        let wants_all = reading.pointer == Some("")
            && reading.search.is_none_or(str::is_empty)
            && self.root().to_json_within(WHOLE_BYTES).is_some();
        match reading
            .pointer
            .map(str::trim)
            .filter(|pointer| !pointer.is_empty())
        {
            Some(pointer) => Ok(reader.value(self.find(pointer)?)),
            None if self.version().is_some() && !wants_all => Ok(reader.outline()),
            None => Ok(reader.value(self.root())),
        }
    }

    /// The pointer of each key and value that holds `text` in any letter case, with the value.
    /// Both are masked, and what is under a mask is not found.
    pub fn search(&self, text: &str, redactor: &Redactor) -> Vec<(String, String)> {
        let wanted = text.to_lowercase();
        let holds = |text: &str| text.to_lowercase().contains(&wanted);
        let (mut found, mut waiting) = (Vec::new(), vec![("", self.root())]);
        while let Some((key, node)) = waiting.pop() {
            let children = node.entries().chain(node.items().map(|item| ("", item)));
            waiting.extend(Vec::from_iter(children).into_iter().rev());
            let value = if node.len() == 0 { node.text() } else { "" };
            if holds(key) || holds(value) {
                let value = field_of(node).mask(value, redactor);
                if holds(&redactor.redact_result(key)) || holds(&value) {
                    found.push((redactor.redact_result(&node.pointer()).into(), value));
                }
            }
        }
        found
    }

    /// The node that `wanted` names. References on the way are followed.
    fn find(&self, wanted: &str) -> Result<Node<'_>, SpecError> {
        let fail = |problem| SpecError::Pointer {
            file: self.name(),
            pointer: wanted.to_owned(),
            problem,
        };
        let path = match pointer::parse(wanted) {
            Ok(path) => path,
            Err(problem) => {
                let mut links = self
                    .files
                    .all
                    .iter()
                    .flat_map(|file| file.tree.maps())
                    .filter_map(reference);
                if let Some(target) = links
                    .find(|link| link.text() == wanted)
                    .and_then(|link| self.files.target(link).ok())
                {
                    return Ok(target);
                }
                let spec = Spec::new(self.clone()).map_err(|_| fail(problem.clone()))?;
                return match spec.require(wanted) {
                    Ok(operation) => Ok(self.files.node(operation.node.id)),
                    Err(error) if wanted.contains(' ') => Err(error),
                    Err(_) => Err(fail(problem)),
                };
            }
        };
        (0..path.len()).try_fold(self.root(), |at, depth| {
            let target = self.files.follow(at).unwrap_or(at);
            at.child(&path[depth])
                .or_else(|| target.child(&path[depth]))
                .ok_or_else(|| fail(pointer::missing(target, &path[depth..])))
        })
    }
}

struct Reader<'a> {
    document: &'a Document,
    reading: Reading<'a>,
    redactor: &'a Redactor,
}

impl Reader<'_> {
    fn masked(&self, text: &str) -> String {
        self.redactor.redact_with(text, Masking::ALL).into_string()
    }

    /// The value as masked JSON, if it takes no more than `room` bytes.
    fn json(&self, node: Node<'_>, room: usize) -> Option<String> {
        let json = node.to_json_within(room)?;
        Some(field_of(node).mask_json(&json, self.redactor))
    }

    /// The masked text of a string.
    fn text(&self, node: Node<'_>) -> String {
        field_of(node).mask(node.text(), self.redactor)
    }

    /// Masked, on one line, and no longer than `limit` bytes.
    fn line(&self, text: &str, limit: usize) -> String {
        crate::body::clip(&self.masked(text).replace(['\r', '\n'], " "), limit).into_owned()
    }

    fn outline(&self) -> String {
        let (root, files) = (self.document.root(), &self.document.files);
        let about = |key| {
            self.line(
                root.get("info")
                    .and_then(|info| info.text_of(key))
                    .unwrap_or("?"),
                LINE_BYTES,
            )
        };
        let version = self
            .document
            .version()
            .map(|version| version.to_string())
            .unwrap_or_default();
        let mut out = format!(
            "{}: {}, version {} ({version})\n",
            self.document.name(),
            about("title"),
            about("version")
        );
        if self.reading.offset == 0 && self.reading.search.is_none() {
            out.extend(
                server_url(root).map(|url| format!("Server: {}\n", self.line(&url, LINE_BYTES))),
            );
            let components = root
                .entries_of("components")
                .map(|(key, value)| (pointer::join(&["components", key]), value));
            let sections = root
                .entries()
                .filter(|(key, _)| *key != "components")
                .map(|(key, value)| (pointer::join(&[key]), value));
            let sections = sections
                .chain(components)
                .filter(|(_, value)| value.len() > 0);
            let sections: Vec<String> = sections
                .map(|(pointer, value)| format!("{pointer} ({})", value.len()))
                .collect();
            out += &format!(
                "Sections: {}\n",
                self.line(&sections.join(", "), 3 * LINE_BYTES)
            );
        }
        let operations = operation_nodes(files).map(|site| {
            let about = site
                .node
                .text_of("summary")
                .or(site.node.text_of("operationId"))
                .unwrap_or_default();
            let line = format!(
                "{} {}  {about}",
                site.method.to_ascii_uppercase(),
                site.path
            );
            let labels = site
                .node
                .items_of("tags")
                .map(Node::text)
                .chain(site.node.text_of("operationId"));
            (
                labels.collect::<Vec<_>>().join(" "),
                line.trim_end().to_owned(),
            )
        });
        let page = self.page("operations", operations);
        if page.lines().count() == 1 {
            return out + page.trim_end();
        }
        out + &page + "Read one by giving its method and path as the pointer."
    }

    fn value(&self, node: Node<'_>) -> String {
        let mut out = format!(
            "{} {}\n",
            self.document.files.shown(node.id().file),
            self.line(&node.pointer(), 2 * LINE_BYTES)
        );
        if let Some(json) = self
            .json(node, WHOLE_BYTES)
            .filter(|_| self.reading.search.is_none() || node.len() == 0)
        {
            return out + &json + &self.referenced(node, PAGE_BYTES.saturating_sub(json.len()));
        }
        if node.len() == 0 {
            let text = self.text(node);
            let start = text
                .char_indices()
                .nth(self.reading.offset)
                .map_or(text.len(), |(at, _)| at);
            let (part, rest) =
                text[start..].split_at(text[start..].floor_char_boundary(PAGE_BYTES));
            out += part;
            if !rest.is_empty() {
                out += &format!(
                    "\n[{} more characters: use offset {}]",
                    rest.chars().count(),
                    self.reading.offset + part.chars().count()
                );
            }
            return out;
        }
        // Few entries have more room each, so that an operation shows its small parts whole.
        let room = (2 * PAGE_BYTES / node.len()).clamp(LINE_BYTES / 2, PAGE_BYTES / 2);
        let entries = node
            .entries()
            .map(|(key, value)| (self.line(key, LINE_BYTES), value));
        let entries = entries.chain(
            node.items()
                .enumerate()
                .map(|(position, item)| (position.to_string(), item)),
        );
        let lines = entries.map(|(key, value)| {
            (
                String::new(),
                format!("{}: {}", pointer::join(&[key]), self.preview(value, room)),
            )
        });
        out + &self.page("entries", lines) + "Add an entry's name to the pointer to read it whole."
    }

    /// What the references below `node` lead to, the nearest first, as far as it fits into `room`.
    /// Without it, an operation's body would be several readings away.
    fn referenced(&self, node: Node<'_>, mut room: usize) -> String {
        let (mut out, mut shown) = (String::new(), vec![node.id()]);
        let mut waiting = VecDeque::from([node]);
        while let Some(node) = waiting.pop_front() {
            waiting.extend(node.entries().map(|(_, value)| value).chain(node.items()));
            if let Some(link) = reference(node)
                && let Ok(target) = self.document.files.target(link)
                && !shown.contains(&target.id())
            {
                shown.push(target.id());
                let name = format!("\n{}: ", self.line(link.text(), LINE_BYTES));
                if let Some(json) = self.json(target, room.saturating_sub(name.len())) {
                    room = room.saturating_sub(name.len() + json.len());
                    out.extend([name, json]);
                    waiting.push_back(target);
                }
            }
        }
        out
    }

    fn preview(&self, node: Node<'_>, room: usize) -> String {
        let share = room / node.len().max(1) * 9 / 10;
        self.json(node, room).unwrap_or_else(|| match node.kind() {
            // Few parts share the room, so that the small ones show whole.
            Kind::Map if share >= LINE_BYTES / 2 => {
                let entry = |(key, it)| {
                    format!(
                        "{}: {}",
                        self.line(key, LINE_BYTES),
                        self.preview(it, share)
                    )
                };
                format!(
                    "{{{}}}",
                    Vec::from_iter(node.entries().map(entry)).join(", ")
                )
            }
            Kind::List if share >= LINE_BYTES / 2 => {
                let items = node.items().map(|it| self.preview(it, share));
                format!("[{}]", Vec::from_iter(items).join(", "))
            }
            Kind::Map => {
                let keys: Vec<&str> = node.entries().take(20).map(|(key, _)| key).collect();
                format!(
                    "{{{} keys: {}}}",
                    node.len(),
                    self.line(&keys.join(", "), room.min(LINE_BYTES))
                )
            }
            Kind::List => format!("[{} items]", node.len()),
            _ => self.line(&self.text(node), room.min(LINE_BYTES)),
        })
    }

    /// The lines that fit a page and have all words of the search, or else those that have the most.
    /// Each comes with more words to be found by.
    fn page(&self, noun: &str, lines: impl Iterator<Item = (String, String)>) -> String {
        let search = self.reading.search.unwrap_or_default().to_lowercase();
        let (mut body, mut total, mut shown, mut full) = (String::new(), 0, 0, false);
        let words = Vec::from_iter(search.split_whitespace());
        let hits_in = |(labels, line): (String, String)| {
            let text = std::cell::LazyCell::new(|| {
                let text = self.masked(&format!("{labels} {line}"));
                text.to_lowercase().replace("~1", "/")
            });
            (
                words.iter().filter(|it| text.contains(*it)).count(),
                line.clone(),
            )
        };
        let mut lines = Vec::from_iter(lines.map(hits_in));
        let has_all = lines.iter().any(|(hits, _)| *hits == words.len());
        lines.retain(|(hits, _)| *hits == words.len() || !has_all && *hits > 0);
        lines.sort_by_key(|(hits, _)| std::cmp::Reverse(*hits));
        for (_, line) in lines {
            total += 1;
            if total > self.reading.offset && !full {
                let line = self.line(&line, PAGE_BYTES * 3 / 4);
                full = body.len() + line.len() >= PAGE_BYTES;
                if !full {
                    body.extend([&line, "\n"]);
                    shown += 1;
                }
            }
        }
        let next = self.reading.offset + shown;
        let more = if full {
            format!(
                "[{} more: use offset {next}, or narrow with search]\n",
                total - next
            )
        } else {
            String::new()
        };
        let head = match total {
            _ if words.is_empty() => format!("{total} {noun}:"),
            0 => format!("No {noun} match; leave `search` out to list all."),
            _ if has_all => format!("{total} {noun} match:"),
            _ => format!("No {noun} have all of these words. {total} have some, the best first:"),
        };
        format!("{head}\n{body}{more}")
    }
}
