//! Drawings of a flow, as text for a terminal and as Mermaid. A flow with errors is drawn too.

use std::collections::HashMap;
use std::fmt::Write;

use serde_json::Value;

use super::kinds::Kind;
use super::model::split_end;
use super::{Block, Flow};
use crate::body::clip;

const MAX_DETAIL: usize = 56;
/// Branches deeper than this are drawn as trees of their own.
const MAX_INDENT: usize = 24;

/// A wire between two blocks that exist.
struct Link<'a> {
    from: usize,
    output: &'a str,
    to: usize,
    input: &'a str,
}

impl Flow {
    /// The flow from top to bottom, a line per block, with side branches indented. The text comes
    /// from the file: make it safe before it goes to a terminal.
    pub fn drawing(&self) -> String {
        if super::check::is_too_large(self) {
            return "(too large to draw)\n".into();
        }
        let links = self.links();
        let mut tree = Tree {
            flow: self,
            stems: vec![None; self.blocks.len()],
            drawn: vec![false; self.blocks.len()],
            links: &links,
            text: String::new(),
        };
        for (at, link) in links.iter().enumerate() {
            tree.stems[link.to].get_or_insert(at);
        }
        let mut roots: Vec<usize> = (0..self.blocks.len()).collect();
        roots.sort_by_key(|&at| (tree.stems[at].is_some(), self.blocks[at].kind != "start"));
        for root in roots {
            if !tree.drawn[root] {
                tree.text.extend((!tree.text.is_empty()).then_some('\n'));
                tree.trunk(root, "");
            }
        }
        tree.text
    }

    /// The flow as a Mermaid flowchart.
    pub fn mermaid(&self) -> String {
        let mut text = String::from("flowchart TD\n");
        if super::check::is_too_large(self) {
            return text + "  %% too large to draw\n";
        }
        for (at, block) in self.blocks.iter().enumerate() {
            let (open, close) = match Kind::named(&block.kind).map_or("", |kind| kind.name) {
                "start" | "output" => ("([", "])"),
                "if" | "switch" | "assert" | "approve" => ("{{", "}}"),
                "repeat" | "for-each" | "flow" => ("[[", "]]"),
                _ => ("[", "]"),
            };
            let lines: Vec<String> = [title(block), detail(block)]
                .iter()
                .filter(|line| !line.is_empty())
                .map(|line| entities(line))
                .collect();
            let _ = writeln!(text, "    b{at}{open}\"{}\"{close}", lines.join("<br>"));
        }
        for link in self.links() {
            let label = entities(&self.label(&link));
            let label = if label.is_empty() {
                label
            } else {
                format!("|\"{label}\"|")
            };
            let _ = writeln!(text, "    b{} -->{label} b{}", link.from, link.to);
        }
        text
    }

    fn links(&self) -> Vec<Link<'_>> {
        let ids: HashMap<&str, usize> = self
            .blocks
            .iter()
            .enumerate()
            .map(|(at, block)| (&*block.id, at))
            .collect();
        let links = self.wires.iter().filter_map(|wire| {
            let ((from, output), (to, input)) = (split_end(&wire.from), split_end(&wire.to));
            Some(Link {
                from: *ids.get(from)?,
                output,
                to: *ids.get(to)?,
                input,
            })
        });
        links.collect()
    }

    /// The ports of a wire, as far as they are not the only choice.
    fn label(&self, link: &Link<'_>) -> String {
        let kind = |at: usize| Kind::named(&self.blocks[at].kind);
        let plain_output = kind(link.from).is_some_and(|kind| {
            kind.outputs == [link.output] && !["all", "default"].contains(&link.output)
        });
        let plain_input = kind(link.to)
            .is_some_and(|kind| *kind.inputs.first().unwrap_or(&"value") == link.input);
        let output = if plain_output { "" } else { link.output };
        if plain_input {
            output.to_owned()
        } else {
            format!("{output} → {}", link.input).trim().to_owned()
        }
    }
}

struct Tree<'a> {
    flow: &'a Flow,
    links: &'a [Link<'a>],
    /// For each block, the wire that it hangs from; its other wires are named beside it.
    stems: Vec<Option<usize>>,
    drawn: Vec<bool>,
    text: String,
}

impl Tree<'_> {
    fn trunk(&mut self, first: usize, indent: &str) {
        let mut next = Some(first);
        while let Some(at) = next.take() {
            self.block(at, indent);
            let hangs_here = |&(wire, link): &(usize, &Link<'_>)| {
                link.from == at && self.stems[link.to] == Some(wire) && !self.drawn[link.to]
            };
            let mut branches: Vec<&Link<'_>> = self
                .links
                .iter()
                .enumerate()
                .filter(hangs_here)
                .map(|(_, link)| link)
                .collect();
            // The way on after a success or a loop stays in this column, and so comes last.
            branches.sort_by_key(|link| {
                ["success", "true", "passed", "approved", "result", "done"].contains(&link.output)
            });
            let onward = branches.pop();
            for link in branches {
                if indent.chars().count() < MAX_INDENT * 3 {
                    self.stem(link, indent, "├──╮");
                    self.trunk(link.to, &format!("{indent}│  "));
                }
            }
            if let Some(link) = onward {
                self.stem(link, indent, "│");
                next = Some(link.to);
            }
        }
    }

    fn stem(&mut self, link: &Link<'_>, indent: &str, line: &str) {
        let _ = writeln!(
            self.text,
            "{}",
            format!("{indent}{line} {}", self.flow.label(link)).trim_end()
        );
    }

    fn block(&mut self, at: usize, indent: &str) {
        self.drawn[at] = true;
        let block = &self.flow.blocks[at];
        let mut line = format!("{indent}● {}  {}", title(block), detail(block));
        for (wire, link) in self
            .links
            .iter()
            .enumerate()
            .filter(|(_, link)| link.to == at)
        {
            if self.stems[at] != Some(wire) {
                let _ = write!(
                    line,
                    "  ({} ← {}.{})",
                    link.input, self.flow.blocks[link.from].id, link.output
                );
            }
        }
        let _ = writeln!(self.text, "{}", line.trim_end());
    }
}

fn title(block: &Block) -> String {
    one_line(if block.title.is_empty() {
        &block.id
    } else {
        &block.title
    })
}

/// The block's kind and its main setting.
fn detail(block: &Block) -> String {
    let main = Kind::named(&block.kind).and_then(|kind| kind.required().chain(kind.keys()).next());
    let setting = match main.and_then(|key| block.settings.get(key)) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Array(items)) if block.kind != "value" => items
            .iter()
            .filter_map(|item| item["name"].as_str())
            .collect::<Vec<_>>()
            .join(", "),
        other => other.map(Value::to_string).unwrap_or_default(),
    };
    let kind = if block.kind == title(block) {
        ""
    } else {
        &block.kind
    };
    one_line(&format!(
        "{}{kind} {setting}",
        if block.paused { "(paused) " } else { "" }
    ))
}

fn one_line(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    clip(&line, MAX_DETAIL).into()
}

/// Text that stays text in a Mermaid label.
fn entities(text: &str) -> String {
    let plain = |c: char| !c.is_control() && (!c.is_ascii_punctuation() || "-_./,()".contains(c));
    text.chars()
        .map(|c| {
            if plain(c) {
                c.to_string()
            } else {
                format!("#{};", u32::from(c))
            }
        })
        .collect()
}
