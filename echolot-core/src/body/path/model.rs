//! A parsed query whose types have been checked.

use crate::body::Value;

#[derive(Debug, Clone)]
pub(super) struct Segment {
    /// Whether it applies to all descendants too (`..`).
    pub descend: bool,
    pub selectors: Selectors,
}

/// Nearly every segment has one selector, which then needs no allocation.
#[derive(Debug, Clone)]
pub(super) enum Selectors {
    One(Selector),
    Several(Vec<Selector>),
}

#[derive(Debug, Clone)]
pub(super) enum Selector {
    Name(String),
    /// `.length`: the key of that name, or else the number of items, keys or characters.
    Length,
    /// A number in a key path: an index in an array, a name in an object.
    NameOrIndex(String, i64),
    Wildcard,
    Index(i64),
    Slice(Option<i64>, Option<i64>, i64),
    Filter(Box<Test>),
}

#[derive(Debug, Clone)]
pub(super) struct Query {
    /// Whether it starts at `$`, not at `@`.
    pub absolute: bool,
    pub segments: Vec<Segment>,
}

#[derive(Debug, Clone)]
pub(super) enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Exists(Query),
    Equal(Operand, Operand),
    Less {
        left: Operand,
        right: Operand,
        or_equal: bool,
    },
    /// `match` when `whole`, else `search`.
    Pattern {
        text: Operand,
        pattern: Operand,
        whole: bool,
    },
}

#[derive(Debug, Clone)]
pub(super) enum Operand {
    Literal(Value<'static>),
    Singular(Query),
    Length(Box<Operand>),
    Count(Query),
    /// `value()`: the node, if there is exactly one.
    Only(Query),
}

impl Segment {
    pub fn child(selector: Selector) -> Self {
        Self {
            descend: false,
            selectors: Selectors::One(selector),
        }
    }

    pub fn selectors(&self) -> &[Selector] {
        match &self.selectors {
            Selectors::One(selector) => std::slice::from_ref(selector),
            Selectors::Several(selectors) => selectors,
        }
    }

    /// Whether it names one child at most.
    pub fn is_singular(&self) -> bool {
        use Selector::{Index, Length, Name, NameOrIndex};
        !self.descend
            && matches!(
                self.selectors(),
                [Name(_) | Length | NameOrIndex(..) | Index(_)]
            )
    }
}

impl Selector {
    /// What `.name` means.
    pub fn dotted(name: &str) -> Self {
        match name {
            "length" => Self::Length,
            _ => Self::Name(name.to_owned()),
        }
    }
}
