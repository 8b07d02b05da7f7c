//! The syntax of `.bru` files: named blocks of `key: value` lines, of text, or of list items.

use crate::workspace::Pair;

#[derive(Default)]
pub(super) struct Blocks(Vec<(String, Vec<String>)>);

impl Blocks {
    /// `convert` gets each line that may hold a template.
    pub fn parse(text: &str, mut convert: impl FnMut(&str) -> String) -> Result<Self, String> {
        let (mut blocks, mut lines) = (Vec::new(), text.lines().zip(1..));
        while let Some((line, number)) = lines.find(|(line, _)| !line.trim().is_empty()) {
            let line = line.trim();
            // Environments have settings outside any block, and a block may be empty.
            if line.ends_with("{}") || line.ends_with("[]") || line.starts_with("color:") {
                continue;
            }
            let name = line
                .strip_suffix(['{', '['])
                .ok_or_else(|| format!("line {number}: expected a block, such as `meta {{`"))?
                .trim();
            let end = if line.ends_with('{') { "}" } else { "]" };
            let is_template = !["docs", "tests", "script", "example"]
                .iter()
                .any(|kind| name.starts_with(kind));
            let mut inside = Vec::new();
            loop {
                let (line, _) = lines.next().ok_or_else(|| {
                    format!("line {number}: the block is never closed; end it with a line `{end}`")
                })?;
                if line.trim_end() == end {
                    break;
                }
                let line = outdented(line);
                inside.push(if is_template {
                    convert(line)
                } else {
                    line.to_owned()
                });
            }
            blocks.push((name.to_owned(), inside));
        }
        Ok(Self(blocks))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(it, _)| it == name)
    }

    pub fn lines(&self, name: &str) -> &[String] {
        self.0
            .iter()
            .find(|(it, _)| it == name)
            .map_or(&[], |(_, lines)| lines)
    }

    pub fn text(&self, name: &str) -> String {
        self.lines(name).join("\n")
    }

    /// A `~` switches an entry off, a key may stand in quotes, and `'''` encloses several lines.
    pub fn pairs(&self, name: &str) -> Vec<Pair> {
        let (mut pairs, mut lines) = (Vec::new(), self.lines(name).iter());
        while let Some(line) = lines.next() {
            let entry = line.trim().trim_start_matches('~');
            let quoted = entry
                .strip_prefix('"')
                .and_then(|rest| rest.split_once("\":"));
            let Some((key, value)) = quoted.or_else(|| entry.split_once(':')) else {
                continue;
            };
            let value = match value.trim() {
                "'''" => {
                    let inside = lines
                        .by_ref()
                        .take_while(|line| !line.trim().starts_with("'''"));
                    inside
                        .map(|line| outdented(line))
                        .collect::<Vec<_>>()
                        .join("\n")
                }
                value => value.to_owned(),
            };
            pairs.push(Pair {
                enabled: !line.trim().starts_with('~'),
                ..Pair::new(key.trim().replace("\\\"", "\""), value)
            });
        }
        pairs
    }

    pub fn get(&self, name: &str, key: &str) -> String {
        self.pairs(name)
            .into_iter()
            .find(|pair| pair.name == key)
            .map(|pair| pair.value)
            .unwrap_or_default()
    }
}

fn outdented(line: &str) -> &str {
    line.strip_prefix("  ").unwrap_or(line)
}
