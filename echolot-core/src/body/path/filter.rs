//! Filter expressions. Each looks at the value in front of the cursor and leaves the cursor there.

use std::collections::BTreeMap;

use regex::Regex;

use super::model::{Operand, Query, Test};
use super::walk::{Node, Walk};
use crate::body::json::Span;
use crate::body::{BodyError, Kind, Value};

/// How many compiled patterns are kept; a body can supply any number.
const KEPT_PATTERNS: usize = 32;

/// What is the same for every child that a filter looks at.
#[derive(Default)]
pub(super) struct Memory {
    /// The results of queries from `$`, by the query's address.
    absolute: BTreeMap<usize, Nodes>,
    /// Their lengths, by the operand's address.
    lengths: BTreeMap<usize, Option<u64>>,
    patterns: Vec<(String, bool, Option<Regex>)>,
}

#[derive(Clone, Copy, Default)]
struct Nodes {
    count: u64,
    /// The last of them, and its key.
    last: Option<(Node, Option<Span>)>,
}

#[derive(Clone, Copy)]
enum Term<'q> {
    Node(Node, Option<Span>),
    Literal(&'q Value<'static>),
}

impl Walk<'_> {
    pub(super) fn holds(&mut self, test: &Test) -> Result<bool, BodyError> {
        match test {
            Test::Any(tests) | Test::All(tests) => {
                let decisive = matches!(test, Test::Any(_));
                for test in tests {
                    if self.holds(test)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Test::Not(test) => Ok(!self.holds(test)?),
            Test::Exists(query) => Ok(self.nodes(query)?.count > 0),
            Test::Equal(left, right) => self.compare(left, right, false, true),
            Test::Less {
                left,
                right,
                or_equal,
            } => self.compare(left, right, true, *or_equal),
            Test::Pattern {
                text,
                pattern,
                whole,
            } => self.matches(text, pattern, *whole),
        }
    }

    fn compare(
        &mut self,
        left: &Operand,
        right: &Operand,
        less: bool,
        equal: bool,
    ) -> Result<bool, BodyError> {
        let (left, right) = match (self.term(left)?, self.term(right)?) {
            (Some(left), Some(right)) => (left, right),
            (None, None) => return Ok(equal),
            _ => return Ok(false),
        };
        // No mask stands for `null` or a truth value, and an array or object equals only its like.
        let kinds = [left, right].map(|term| self.view(term).kind());
        let are_scalars = kinds
            .iter()
            .all(|kind| matches!(kind, Kind::String | Kind::Number));
        if are_scalars || kinds[0] == kinds[1] {
            self.refuse_masked(left)?;
            self.refuse_masked(right)?;
        }
        let (left, right) = (self.view(left), self.view(right));
        Ok(match left.order(&right)? {
            Some(order) => less && order.is_lt() || equal && order.is_eq(),
            None => equal && left.equals(&right)?,
        })
    }

    fn matches(
        &mut self,
        text: &Operand,
        pattern: &Operand,
        whole: bool,
    ) -> Result<bool, BodyError> {
        let (Some(text), Some(pattern)) = (self.term(text)?, self.term(pattern)?) else {
            return Ok(false);
        };
        self.refuse_masked_text(text)?;
        self.refuse_masked_text(pattern)?;
        let mut patterns = std::mem::take(&mut self.memory.patterns);
        let (text, pattern) = (self.view(text), self.view(pattern));
        let mut found = false;
        if text.kind() == Kind::String && pattern.kind() == Kind::String {
            let pattern = pattern.text()?;
            let known = patterns
                .iter()
                .position(|it| it.0 == pattern && it.1 == whole);
            let index = known.unwrap_or_else(|| {
                patterns.truncate(KEPT_PATTERNS);
                patterns.push((pattern.to_string(), whole, compile(&pattern, whole)));
                patterns.len() - 1
            });
            if let Some(regex) = &patterns[index].2 {
                found = regex.is_match(&text.text()?);
            }
        }
        self.memory.patterns = patterns;
        Ok(found)
    }

    fn refuse_masked(&self, term: Term) -> Result<(), BodyError> {
        match term {
            Term::Node(node, key) => self.refuse_mask(&self.value(node), key),
            Term::Literal(_) => Ok(()),
        }
    }

    fn refuse_masked_text(&self, term: Term) -> Result<(), BodyError> {
        if self.view(term).kind() != Kind::String {
            return Ok(());
        }
        self.refuse_masked(term)
    }

    fn view<'v>(&'v self, term: Term<'v>) -> Value<'v> {
        match term {
            Term::Node(node, _) => self.value(node),
            Term::Literal(value) => value.borrowed(),
        }
    }

    fn term<'q>(&mut self, operand: &'q Operand) -> Result<Option<Term<'q>>, BodyError> {
        let node = match operand {
            Operand::Literal(value) => return Ok(Some(Term::Literal(value))),
            Operand::Singular(query) => self.nodes(query)?.last,
            Operand::Count(query) => Some((Node::Counted(self.nodes(query)?.count), None)),
            Operand::Only(query) => {
                let nodes = self.nodes(query)?;
                nodes.last.filter(|_| nodes.count == 1)
            }
            Operand::Length(of) => match self.term(of)? {
                Some(term) => {
                    self.refuse_masked_text(term)?;
                    self.length_of(term, of)?
                        .map(|length| (Node::Counted(length), None))
                }
                None => None,
            },
        };
        Ok(node.map(|(node, key)| Term::Node(node, key)))
    }

    /// The length of something under `$` is counted once, not once for each child.
    fn length_of(&mut self, term: Term, operand: &Operand) -> Result<Option<u64>, BodyError> {
        if !matches!(operand, Operand::Singular(query) | Operand::Only(query) if query.absolute) {
            return self.view(term).length();
        }
        let address = std::ptr::from_ref(operand).addr();
        if let Some(&length) = self.memory.lengths.get(&address) {
            return Ok(length);
        }
        let length = self.view(term).length()?;
        self.memory.lengths.insert(address, length);
        Ok(length)
    }

    fn nodes(&mut self, query: &Query) -> Result<Nodes, BodyError> {
        let address = std::ptr::from_ref(query).addr();
        let here = self.cursor.mark();
        if query.absolute {
            match self.memory.absolute.get(&address) {
                Some(&nodes) => return Ok(nodes),
                None => self.cursor.seek(self.root)?,
            }
        }
        let mut nodes = Nodes::default();
        self.run(&query.segments, &mut |walk, node| {
            nodes.count += 1;
            nodes.last = Some((node, walk.key()));
            Ok(())
        })?;
        self.cursor.seek(here)?;
        if query.absolute {
            self.memory.absolute.insert(address, nodes);
        }
        Ok(nodes)
    }
}

/// Compiles an I-Regexp (RFC 9485). By RFC 9535, one that is invalid matches nothing.
fn compile(pattern: &str, whole: bool) -> Option<Regex> {
    let mut translated = String::new();
    let (mut in_class, mut escaped) = (false, false);
    for c in pattern.chars() {
        match c {
            _ if escaped => translated.push(c),
            '.' if !in_class => translated.push_str(r"[^\n\r]"),
            '[' | '&' | '~' if in_class => translated.extend(['\\', c]),
            _ => {
                in_class = c == '[' || in_class && c != ']';
                translated.push(c);
            }
        }
        escaped = c == '\\' && !escaped;
    }
    if whole {
        translated = format!(r"\A(?:{translated})\z");
    }
    Regex::new(&translated).ok()
}
