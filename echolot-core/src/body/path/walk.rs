//! Runs a query while reading the body.
//!
//! Every method starts in front of a value and ends behind it, so the whole text is checked on the
//! way. Names, wildcards and indexes need one pass. Unions, `..` and filters go back over the
//! value that they apply to; nothing but offsets is ever kept.

use super::filter::Memory;
use super::model::{Segment, Selector};
use crate::body::json::{Children, Cursor, Mark, Span};
use crate::body::{BodyError, Kind, Value};
use crate::mask_text::{mask_name, masks_in};

/// The distance between the places in an array that are remembered while it is counted.
const CHECKPOINT_DISTANCE: u64 = 64 << 10;

/// One step from the root to a value.
#[derive(Debug, Clone, Copy)]
pub(super) enum Step {
    Key(Span),
    Index(u64),
    Length,
}

/// A value that a query selected.
#[derive(Debug, Clone, Copy)]
pub(super) enum Node {
    Written(Span),
    Counted(u64),
}

pub(super) type Sink<'s> = dyn FnMut(&Walk, Node) -> Result<(), BodyError> + 's;

pub(super) struct Walk<'a> {
    pub cursor: Cursor<'a>,
    pub root: Mark,
    pub trail: Vec<Step>,
    pub memory: Memory,
    refuses_masks: bool,
}

impl<'a> Walk<'a> {
    pub fn new(cursor: Cursor<'a>, refuses_masks: bool) -> Self {
        Self {
            root: cursor.mark(),
            cursor,
            trail: Vec::new(),
            memory: Memory::default(),
            refuses_masks,
        }
    }

    /// The key of the value that the walk has reached, or of the nearest one around it.
    pub fn key(&self) -> Option<Span> {
        self.trail.iter().rev().find_map(|step| match step {
            Step::Key(key) => Some(*key),
            _ => None,
        })
    }

    /// Fails if the query must not compute on masks, and `value`, which stands at `key`, holds one.
    pub fn refuse_mask(&self, value: &Value, key: Option<Span>) -> Result<(), BodyError> {
        if !self.refuses_masks {
            return Ok(());
        }
        let json = value.json()?;
        let Some(mask) = masks_in(&json).next() else {
            return Ok(());
        };
        let field = match key {
            Some(key) => self.cursor.value(key).text()?.into_owned(),
            None => mask_name(&json[mask]).to_owned(),
        };
        Err(BodyError::Masked { field })
    }

    pub fn value(&self, node: Node) -> Value<'_> {
        match node {
            Node::Written(span) => self.cursor.value(span),
            Node::Counted(count) => Value::owned(Kind::Number, count.to_string()),
        }
    }

    pub fn run(&mut self, segments: &[Segment], sink: &mut Sink) -> Result<(), BodyError> {
        let Some((segment, rest)) = segments.split_first() else {
            let span = self.cursor.skip()?;
            return sink(self, Node::Written(span));
        };
        let kind = self.cursor.kind()?;
        if let ([selector], false) = (segment.selectors(), segment.descend) {
            return if selector.applies_to(kind) {
                self.select(selector, kind, rest, sink)
            } else {
                self.skip()
            };
        }
        if !kind.is_container() {
            return self.skip();
        }
        let start = self.cursor.mark();
        let mut passed = false;
        for selector in segment.selectors().iter().filter(|it| it.applies_to(kind)) {
            self.cursor.seek(start)?;
            self.select(selector, kind, rest, sink)?;
            passed = true;
        }
        if segment.descend {
            self.cursor.seek(start)?;
            self.children(segments, sink, |_, _, _| Ok(true))?;
        } else if !passed {
            self.skip()?;
        }
        Ok(())
    }

    fn skip(&mut self) -> Result<(), BodyError> {
        self.cursor.skip().map(drop)
    }

    fn step(&mut self, step: Step, rest: &[Segment], sink: &mut Sink) -> Result<(), BodyError> {
        self.trail.push(step);
        self.run(rest, sink)?;
        self.trail.pop();
        Ok(())
    }

    /// Runs `rest` on the children that are `wanted`, and counts them all.
    fn children(
        &mut self,
        rest: &[Segment],
        sink: &mut Sink,
        mut wanted: impl FnMut(&mut Self, u64, Option<Span>) -> Result<bool, BodyError>,
    ) -> Result<u64, BodyError> {
        let mut children = self.cursor.enter()?;
        while let Some((index, key)) = children.next(&mut self.cursor)? {
            if wanted(self, index, key)? {
                self.step(key.map_or(Step::Index(index), Step::Key), rest, sink)?
            } else {
                self.skip()?
            }
        }
        Ok(children.passed)
    }

    fn is_key(&self, key: Option<Span>, name: &str) -> Result<bool, BodyError> {
        key.map_or(Ok(false), |key| self.cursor.value(key).is_text(name))
    }

    fn select(
        &mut self,
        selector: &Selector,
        kind: Kind,
        rest: &[Segment],
        sink: &mut Sink,
    ) -> Result<(), BodyError> {
        match (selector, kind) {
            (Selector::Name(name), _) | (Selector::NameOrIndex(name, _), Kind::Object) => {
                self.children(rest, sink, |walk, _, key| walk.is_key(key, name))?;
            }
            (&Selector::Index(index) | &Selector::NameOrIndex(_, index), _) => {
                let end = Some(index.saturating_add(1)).filter(|end| *end != 0);
                self.slice(Some(index), end, 1, rest, sink)?;
            }
            (&Selector::Slice(start, end, step), _) => self.slice(start, end, step, rest, sink)?,
            (Selector::Length, _) => self.length(kind, rest, sink)?,
            (Selector::Wildcard, _) => {
                self.children(rest, sink, |_, _, _| Ok(true))?;
            }
            (Selector::Filter(test), _) => {
                self.children(rest, sink, |walk, _, _| walk.holds(test))?;
            }
        }
        Ok(())
    }

    fn length(&mut self, kind: Kind, rest: &[Segment], sink: &mut Sink) -> Result<(), BodyError> {
        let mut has_key = false;
        let count = if kind == Kind::String {
            let span = self.cursor.skip()?;
            self.refuse_mask(&self.cursor.value(span), self.key())?;
            self.cursor.value(span).length()?.unwrap_or_default()
        } else {
            self.children(rest, sink, |walk, _, key| {
                let is_key = walk.is_key(key, "length")?;
                has_key |= is_key;
                Ok(is_key)
            })?
        };
        if !has_key && rest.is_empty() {
            self.trail.push(Step::Length);
            sink(self, Node::Counted(count))?;
            self.trail.pop();
        }
        Ok(())
    }

    fn slice(
        &mut self,
        start: Option<i64>,
        end: Option<i64>,
        step: i64,
        rest: &[Segment],
        sink: &mut Sink,
    ) -> Result<(), BodyError> {
        if step == 0 {
            return self.skip();
        }
        if step > 0 && start.unwrap_or(0) >= 0 && end.unwrap_or(0) >= 0 {
            let indexes = Indexes::new(start, end, step, i64::MAX);
            let wanted = |_: &mut Self, index, _| Ok(indexes.contains(index));
            return self.children(rest, sink, wanted).map(drop);
        }
        // Counted from the end: count first, then revisit only the stretches that matter.
        let (checkpoints, len) = self.checkpoints()?;
        let after = self.cursor.mark();
        let indexes = Indexes::new(start, end, step, len as i64);
        let mut items = Vec::new();
        for turn in 0..checkpoints.len() {
            let stretch = if step > 0 {
                turn
            } else {
                checkpoints.len() - 1 - turn
            };
            let (mark, mut children) = checkpoints[stretch];
            let next = checkpoints
                .get(stretch + 1)
                .map_or(len, |(_, at)| at.passed);
            let last = (next as i64 - 1).min(indexes.highest);
            if last < indexes.lowest.max(children.passed as i64) {
                continue;
            }
            self.cursor.seek(mark)?;
            while let Some((index, _)) = children.next(&mut self.cursor)? {
                if indexes.contains(index) {
                    items.push((index, self.cursor.mark()));
                }
                if index as i64 == last {
                    break;
                }
                self.skip()?;
            }
            if step < 0 {
                items.reverse();
            }
            for (index, mark) in items.drain(..) {
                self.cursor.seek(mark)?;
                self.step(Step::Index(index), rest, sink)?;
            }
        }
        self.cursor.seek(after)
    }

    /// Passes an array. Returns places from which it can be resumed, and its length.
    fn checkpoints(&mut self) -> Result<(Vec<(Mark, Children)>, u64), BodyError> {
        let mut children = self.cursor.enter()?;
        let (mut checkpoints, mut due) = (Vec::new(), 0);
        loop {
            let mark = self.cursor.mark();
            if mark.offset >= due {
                checkpoints.push((mark, children));
                due = mark.offset + CHECKPOINT_DISTANCE;
            }
            match children.next(&mut self.cursor)? {
                Some(_) => self.skip()?,
                None => return Ok((checkpoints, children.passed)),
            }
        }
    }
}

impl Selector {
    fn applies_to(&self, kind: Kind) -> bool {
        match self {
            Self::Name(_) => kind == Kind::Object,
            Self::Index(_) | Self::Slice(..) => kind == Kind::Array,
            Self::Length => kind.is_container() || kind == Kind::String,
            Self::NameOrIndex(..) | Self::Wildcard | Self::Filter(_) => kind.is_container(),
        }
    }
}

/// The indexes that a slice selects in an array of known length.
struct Indexes {
    lowest: i64,
    highest: i64,
    step: i64,
}

impl Indexes {
    fn new(start: Option<i64>, end: Option<i64>, step: i64, len: i64) -> Self {
        let place = |index: i64| if index < 0 { len + index } else { index };
        let (lowest, highest) = if step > 0 {
            (
                start.map_or(0, place),
                end.map_or(len, place).saturating_sub(1),
            )
        } else {
            (end.map_or(-1, place) + 1, start.map_or(len, place))
        };
        Self {
            lowest: lowest.max(0),
            highest: highest.min(len - 1),
            step,
        }
    }

    fn contains(&self, index: u64) -> bool {
        let index = index as i64;
        let first = if self.step > 0 {
            self.lowest
        } else {
            self.highest
        };
        (self.lowest..=self.highest).contains(&index) && (index - first) % self.step == 0
    }
}
