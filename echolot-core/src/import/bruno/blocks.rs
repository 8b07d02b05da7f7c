//! The syntax of `.bru` files: named blocks of `key: value` lines, of text, or of list items.

const QUOTES: &str = "'''";

#[derive(Default)]
pub(super) struct Blocks<'a>(Vec<(&'a str, Vec<&'a str>)>);

/// A `key: value` of a block.
pub(super) struct Entry {
    pub name: String,
    /// The items of a list are its lines.
    pub value: String,
    pub enabled: bool,
    /// The `@number`, `@boolean` or `@object` above it.
    pub data_type: Option<String>,
}

impl<'a> Blocks<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let (mut blocks, mut lines) = (Vec::new(), text.lines().zip(1..));
        while let Some((line, number)) = lines.find(|(line, _)| !line.trim().is_empty()) {
            let line = line.trim();
            // An environment has settings outside any block.
            if let Some((key @ ("color" | "extends"), value)) = line.split_once(':') {
                blocks.push((key, vec![value.trim()]));
                continue;
            }
            let opening = line.find(['{', '[']).filter(|at| *at > 0);
            let (name, rest) = line.split_at(opening.ok_or_else(|| {
                format!("line {number}: expected a block, such as `meta {{`; nothing else, not even a comment, may stand between blocks")
            })?);
            let end = if rest.starts_with('{') { '}' } else { ']' };
            let is_whole = rest.ends_with(end);
            let first = rest[1..].strip_suffix(end).unwrap_or(&rest[1..]).trim();
            let mut inside = Vec::from_iter(Some(first).filter(|it| !it.is_empty()));
            if !is_whole {
                loop {
                    let (line, _) = lines.next().ok_or_else(|| {
                        format!(
                            "line {number}: the block is never closed; end it with a line `{end}`"
                        )
                    })?;
                    let bare = if end == ']' {
                        line.trim()
                    } else {
                        line.trim_end()
                    };
                    if bare.strip_prefix(end) == Some("") {
                        break;
                    }
                    // Empty lines at the start are layout, but one that is only indented is text.
                    if !line.is_empty() || !inside.is_empty() {
                        inside.push(outdented(line));
                    }
                }
            }
            blocks.push((name.trim(), inside));
        }
        Ok(Self(blocks))
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().map(|(name, _)| *name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().any(|it| it == name)
    }

    /// The lines of each block of this name.
    fn all(&self, name: &str) -> impl Iterator<Item = &[&'a str]> {
        let named = self.0.iter().filter(move |(it, _)| *it == name);
        named.map(|(_, lines)| &lines[..])
    }

    pub fn text(&self, name: &str) -> String {
        self.all(name).last().unwrap_or_default().join("\n")
    }

    /// The items of a `name [ … ]`, or the one of a `name: …`.
    pub fn list(&self, name: &str) -> Vec<String> {
        let mut lines = self.all(name).flatten().copied();
        let mut items = Vec::new();
        while let Some(line) = lines.next() {
            if annotation(line, &mut lines).is_none() {
                items.extend(
                    line.split(',')
                        .map(|it| it.trim().trim_matches('"').to_owned()),
                );
            }
        }
        items.retain(|it| !it.is_empty());
        items
    }

    /// The entries of each block of this name.
    pub fn each(&self, name: &str) -> impl Iterator<Item = Vec<Entry>> {
        self.all(name)
            .map(move |lines| entries(lines, name != "assert"))
    }

    pub fn entries(&self, name: &str) -> Vec<Entry> {
        self.each(name).flatten().collect()
    }
}

/// The name of the annotation that `line` is. The further lines of its argument are passed over.
fn annotation<'a>(line: &'a str, rest: &mut impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let line = line.trim().strip_prefix('@')?;
    let (name, argument) = line.split_once('(').unwrap_or((line, ""));
    if name.contains([':', ' ']) {
        return None;
    }
    if argument.matches(QUOTES).count() == 1 {
        rest.find(|line| line.contains(QUOTES));
    }
    Some(name)
}

/// A `~` switches an entry off, a key may stand in quotes, and `'''` encloses several lines.
fn entries(lines: &[&str], has_quoted_keys: bool) -> Vec<Entry> {
    let (mut entries, mut lines, mut data_type) = (Vec::new(), lines.iter().copied(), None);
    while let Some(line) = lines.next() {
        if let Some(name) = annotation(line, &mut lines) {
            if matches!(name, "number" | "boolean" | "object") {
                data_type = Some(name.to_owned());
            }
            continue;
        }
        let entry = line.trim().trim_start_matches('~');
        let quoted = entry.strip_prefix('"').filter(|_| has_quoted_keys);
        let quoted = quoted.and_then(|rest| rest.split_once("\":"));
        let Some((key, value)) = quoted.or_else(|| entry.split_once(':')) else {
            continue;
        };
        let is_list = value.trim() == "[" && lines.clone().any(|line| line.trim() == "]");
        let value = if is_list {
            let items = lines
                .by_ref()
                .map(str::trim)
                .take_while(|line| *line != "]");
            items.collect::<Vec<_>>().join("\n")
        } else if value.trim() == QUOTES {
            let mut text = String::new();
            for line in lines.by_ref() {
                // An annotation may follow the closing quotes.
                if let Some((last, after)) = line.split_once(QUOTES) {
                    text = format!("{}{after}", (text + outdented(last)).trim_end());
                    break;
                }
                text.extend([outdented(line), "\n"]);
            }
            text
        } else {
            value.to_owned()
        };
        entries.push(Entry {
            name: key.trim().replace("\\\"", "\""),
            value: value.trim().to_owned(),
            enabled: !line.trim().starts_with('~'),
            data_type: data_type.take(),
        });
    }
    entries
}

fn outdented(line: &str) -> &str {
    line.strip_prefix("  ").unwrap_or(line)
}
