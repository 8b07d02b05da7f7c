//! The blocks between the `###` lines of a file.

use std::iter::Peekable;

const METHODS: &str = "GET POST PUT PATCH DELETE HEAD OPTIONS TRACE CONNECT QUERY GRAPHQL WEBSOCKET GRPC LOCK UNLOCK PROPFIND \
    PROPPATCH COPY MOVE MKCOL MKCALENDAR ACL SEARCH";

pub(super) enum Script<'a> {
    Inline(String),
    File(&'a str),
}

#[derive(Default)]
pub(super) struct Block<'a> {
    /// Where its request starts.
    pub line: usize,
    /// What follows its `###`.
    pub title: &'a str,
    pub comments: Vec<&'a str>,
    /// Comments such as `# @name login`, without the `@`.
    pub tags: Vec<(&'a str, &'a str)>,
    pub variables: Vec<(&'a str, &'a str)>,
    /// Empty if there is no request. It is `curl`, `run` or `import` for those commands.
    pub method: &'a str,
    /// The address, or the whole command.
    pub target: String,
    pub version: String,
    pub headers: Vec<(&'a str, String)>,
    pub body: Vec<&'a str>,
    pub before: Vec<Script<'a>>,
    pub after: Vec<Script<'a>>,
    pub saves_response: bool,
}

impl<'a> Block<'a> {
    pub fn tag(&self, name: &str) -> Option<&'a str> {
        self.tags
            .iter()
            .find(|(tag, value)| *tag == name && !value.is_empty())
            .map(|(_, value)| *value)
    }
}

fn comment(line: &str) -> Option<&str> {
    let line = line.trim();
    line.strip_prefix("//")
        .or(line.strip_prefix('#'))
        .map(|it| it.trim_start_matches('#').trim())
}

fn is_method(word: &str) -> bool {
    METHODS
        .split_whitespace()
        .any(|it| it.eq_ignore_ascii_case(word))
}

fn is_address(text: &str) -> bool {
    ["http://", "https://", "{{", "/", "localhost"]
        .iter()
        .any(|start| text.starts_with(start))
}

/// Whether the first line that is no comment is one that only these files have.
pub(super) fn starts_with_request(text: &str) -> bool {
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|it| !it.is_empty() && comment(it).is_none());
    let first = lines.next().unwrap_or_default();
    let (word, rest) = first.split_once(' ').unwrap_or_default();
    is_method(word) && is_address(rest.trim_start())
        || first.starts_with("< {%")
        || variable(first).is_some()
}

fn variable(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().strip_prefix('@')?.split_once('=')?;
    Some((name.trim(), value.trim())).filter(|(name, _)| !name.is_empty() && !name.contains(' '))
}

pub(super) fn blocks(text: &str) -> Result<Vec<Block<'_>>, String> {
    let lines: Vec<_> = text.lines().zip(1..).collect();
    let is_separator = |line: &str| line.trim_start().starts_with("###");
    let read = |lines: &[_]| {
        let mut block = Block::default();
        let done = block.read(&mut lines.iter().copied().peekable());
        done.map_err(|problem| format!("line {}: {problem}", block.line))
            .map(|()| block)
    };
    lines
        .chunk_by(|_, (next, _)| !is_separator(next))
        .map(read)
        .collect()
}

impl<'a> Block<'a> {
    fn read(
        &mut self,
        lines: &mut Peekable<impl Iterator<Item = (&'a str, usize)>>,
    ) -> Result<(), &'static str> {
        let first = loop {
            let Some((line, number)) = lines.next() else {
                return Ok(());
            };
            let line = line.trim();
            self.line = number;
            if line.starts_with("###") {
                self.title = line.trim_matches('#').trim();
            } else if let Some(text) = comment(line) {
                self.comment(text);
            } else if let Some(variable) = variable(line) {
                self.variables.push(variable);
            } else if let Some(rest) = line.strip_prefix("< ") {
                self.before.push(script(rest, lines)?);
            } else if !line.is_empty() {
                break line;
            }
        };
        let (word, rest) = first.split_once([' ', '\t']).unwrap_or((first, ""));
        if ["curl", "run", "import"].contains(&word) {
            self.method = word;
            self.target = [first]
                .into_iter()
                .chain(lines.map(|it| it.0))
                .collect::<Vec<_>>()
                .join("\n");
            return Ok(());
        }
        let is_custom =
            !rest.is_empty() && word.chars().all(|c| c.is_ascii_uppercase() || c == '-');
        (self.method, self.target) = match () {
            () if (is_method(word) || is_custom) && !rest.is_empty() => {
                (word, rest.trim().to_owned())
            }
            () if is_address(word) || word.contains('.') && !word.ends_with(['.', ':']) => {
                ("GET", first.to_owned())
            }
            () => {
                return Err(
                    "expected a request such as `GET https://example.com`; start a comment with #",
                );
            }
        };

        while let Some((line, number)) =
            lines.next_if(|(line, _)| !line.trim().is_empty() && !is_handler(line))
        {
            let (text, is_indented) = (line.trim(), line.starts_with([' ', '\t']));
            let header = text.split_once(':').filter(|(name, _)| {
                !name.trim().is_empty()
                    && !name.trim().contains([' ', '"', '/', '?', '='])
                    && !name.starts_with("&")
            });
            match (header, self.headers.last_mut()) {
                _ if comment(text).is_some() => {}
                (Some((name, value)), _) => {
                    self.headers.push((name.trim(), value.trim().to_owned()))
                }
                (None, None)
                    if is_indented && !text.starts_with(['[', '{'])
                        || text.starts_with(['?', '&'])
                        || is_indented && text.starts_with("{{") =>
                {
                    self.target += text
                }
                (None, Some((_, value))) if is_indented && !text.starts_with(['[', '{']) => {
                    *value += &format!(" {text}")
                }
                _ => {
                    self.line = number;
                    return Err(
                        "expected a header such as `Accept: text/plain`; leave an empty line before the body",
                    );
                }
            }
        }
        if let Some(at) = self.target.find(" HTTP/") {
            let version = self.target.split_off(at);
            // Lines that go on with the address may follow the version.
            let (version, more) =
                version.split_at(version.find(['?', '&']).unwrap_or(version.len()));
            (self.version, self.target) = (
                version.trim().to_owned(),
                format!("{}{more}", self.target.trim_end()),
            );
        }

        while let Some((line, _)) = lines.next_if(|(line, _)| !is_handler(line)) {
            self.body.push(line);
        }
        // What trails the body belongs to the next request, or to nobody.
        let trails = |it: &mut &str| {
            it.trim().is_empty() || is_trailing_comment(it) || variable(it).is_some()
        };
        let count = self.variables.len();
        while let Some(line) = self.body.pop_if(trails) {
            self.variables.splice(count..count, variable(line));
        }
        self.body.drain(
            ..self
                .body
                .iter()
                .take_while(|it| it.trim().is_empty())
                .count(),
        );
        let starts_request = |line: &&str| {
            let (word, rest) = line.split_once(' ').unwrap_or_default();
            is_method(word)
                && word == word.to_uppercase()
                && is_address(rest)
                && !rest.starts_with('/')
        };
        if self
            .body
            .iter()
            .find(|it| !is_trailing_comment(it))
            .is_some_and(starts_request)
        {
            return Err("another request follows this one; put a line `###` between them");
        }
        while let Some((line, number)) = lines.next() {
            let line = line.trim();
            if line.starts_with(">>") {
                self.saves_response = true;
            } else if let Some(rest) = line.strip_prefix('>') {
                self.after.push(script(rest, lines)?);
            } else if !line.is_empty() && !line.starts_with("<>") && comment(line).is_none() {
                self.line = number;
                return Err(
                    "this follows the request's script; put a line `###` before another request",
                );
            }
        }
        Ok(())
    }

    fn comment(&mut self, text: &'a str) {
        match text.strip_prefix('@') {
            Some(tag) => {
                let (name, value) = tag.split_at(tag.find([' ', '=']).unwrap_or(tag.len()));
                self.tags.push((name, value.trim_start_matches([' ', '='])));
            }
            None => self.comments.push(text),
        }
    }
}

fn is_trailing_comment(line: &str) -> bool {
    line.starts_with("//") || line.starts_with('#')
}

/// Whether the line starts a script for the response, or names a file for one.
fn is_handler(line: &str) -> bool {
    let line = line.trim_end();
    ["> {%", ">{%", ">> ", ">>! ", "<> "]
        .iter()
        .any(|start| line.starts_with(start))
        || line.starts_with("> ") && line.ends_with(".js")
}

/// `{% code %}`, on any number of lines, or the name of a file.
fn script<'a>(
    start: &'a str,
    lines: &mut impl Iterator<Item = (&'a str, usize)>,
) -> Result<Script<'a>, &'static str> {
    let Some(first) = start.trim().strip_prefix("{%") else {
        return Ok(Script::File(start.trim()));
    };
    let mut code = String::new();
    for line in [first].into_iter().chain(lines.map(|it| it.0)) {
        match line.trim_end().strip_suffix("%}") {
            Some(last) => return Ok(Script::Inline(code + last)),
            None => code.extend([line, "\n"]),
        }
    }
    Err("a script is never closed; end it with `%}`")
}
