//! A position in a JSON text that checks everything it passes, and can go back.

use std::borrow::Cow;

use super::value::JsonBytes;
use super::{Kind, Value, token};
use crate::body::{Body, BodyError};

/// How deep arrays and objects may nest.
const MAX_DEPTH: u32 = 256;
/// How much of a spooled body is in memory at a time.
const WINDOW: u64 = 256 << 10;
/// How much of the old window a new one starts with, so that a short way back needs no read.
const KEPT: u64 = 16 << 10;
/// What is in the window before a value is tried: most values then lie wholly in it.
const AHEAD: usize = 8 << 10;

/// A place to come back to.
#[derive(Debug, Clone, Copy)]
pub(in crate::body) struct Mark {
    pub offset: u64,
    depth: u32,
}

/// A value that the cursor has passed.
#[derive(Debug, Clone, Copy)]
pub(in crate::body) struct Span {
    pub kind: Kind,
    start: u64,
    end: u64,
}

pub(in crate::body) struct Cursor<'a> {
    /// Where further windows come from, if the text is not all in the first.
    spool: Option<&'a Body>,
    window: Cow<'a, [u8]>,
    /// The offset of the window's first byte.
    base: u64,
    /// The position within the window.
    at: usize,
    /// The offset where the text ends.
    end: u64,
    depth: u32,
    /// How many more bytes may be read again.
    allowance: u64,
}

impl<'a> Cursor<'a> {
    /// At the start of `body`, which is UTF-8.
    pub fn of_body(body: &'a Body) -> Self {
        match body.in_memory() {
            Some(bytes) => Self::of_bytes(bytes),
            None => Self::of_spool(body, 0, body.len()),
        }
    }

    pub fn of_bytes(bytes: &'a [u8]) -> Self {
        Self::new(None, bytes, 0, bytes.len() as u64)
    }

    pub(super) fn of_spool(body: &'a Body, start: u64, end: u64) -> Self {
        Self::new(Some(body), &[], start, end)
    }

    fn new(spool: Option<&'a Body>, window: &'a [u8], base: u64, end: u64) -> Self {
        Self {
            spool,
            window: Cow::Borrowed(window),
            base,
            at: 0,
            end,
            depth: 0,
            allowance: (end - base) * 64 + (32 << 20),
        }
    }

    fn offset(&self) -> u64 {
        self.base + self.at as u64
    }

    fn window_end(&self) -> u64 {
        self.base + self.window.len() as u64
    }

    pub fn mark(&self) -> Mark {
        Mark {
            offset: self.offset(),
            depth: self.depth,
        }
    }

    pub fn seek(&mut self, mark: Mark) -> Result<(), BodyError> {
        let again = self.offset().saturating_sub(mark.offset);
        let allowance = self.allowance.checked_sub(again);
        self.allowance = allowance.ok_or(BodyError::TooMuchWork)?;
        self.depth = mark.depth;
        if (self.base..=self.window_end()).contains(&mark.offset) {
            self.at = (mark.offset - self.base) as usize;
            return Ok(());
        }
        self.load(mark.offset)
    }

    /// Moves the window, and the position, to `offset`.
    #[cold]
    fn load(&mut self, offset: u64) -> Result<(), BodyError> {
        if let Some(body) = self.spool {
            self.base = offset.saturating_sub(KEPT);
            self.at = (offset - self.base) as usize;
            let window = self.window.to_mut();
            window.resize(WINDOW.min(self.end - self.base) as usize, 0);
            body.read_exact_at(window, self.base)?;
        }
        Ok(())
    }

    /// Moves the window on if little of it is left. Tells whether it did.
    #[inline(always)]
    fn top_up(&mut self) -> Result<bool, BodyError> {
        let low = self.window.len() - self.at < AHEAD && self.window_end() < self.end;
        if low {
            self.load(self.offset())?;
        }
        Ok(low)
    }

    #[cold]
    fn error(&self, problem: &'static str) -> BodyError {
        let problem = match self.offset() {
            0 if self.end == 0 => "it is empty",
            offset if offset >= self.end => "it ends too early",
            _ => problem,
        };
        BodyError::NotJson {
            offset: self.offset(),
            problem,
        }
    }

    /// Passes white space, and looks at the byte after it.
    #[inline(always)]
    fn peek(&mut self) -> Result<Option<u8>, BodyError> {
        loop {
            if let Some((byte, at)) = token::next(&self.window, self.at) {
                self.at = at;
                return Ok(Some(byte));
            }
            self.at = self.window.len();
            if !self.top_up()? {
                return Ok(None);
            }
        }
    }

    /// The kind of the value that comes next.
    #[inline]
    pub fn kind(&mut self) -> Result<Kind, BodyError> {
        match self.peek()?.and_then(Kind::starting_with) {
            Some(kind) => Ok(kind),
            None => Err(self.error("expected a value")),
        }
    }

    /// Passes the value that comes next.
    pub fn skip(&mut self) -> Result<Span, BodyError> {
        let kind = self.kind()?;
        self.top_up()?;
        let start = self.offset();
        let (window, room) = (&*self.window, MAX_DEPTH - self.depth);
        match token::value(window, window[self.at], self.at, room) {
            // A number that touches the end of the window may go on after it.
            Some(end) if end < window.len() || self.window_end() == self.end => self.at = end,
            _ => self.skip_in_steps(kind)?,
        }
        let end = self.offset();
        Ok(Span { kind, start, end })
    }

    #[cold]
    fn skip_in_steps(&mut self, kind: Kind) -> Result<(), BodyError> {
        match kind {
            Kind::String => self.string().map(drop),
            Kind::Array | Kind::Object => self.count().map(drop),
            Kind::Number => Err(self.error("malformed or overlong number")),
            Kind::Boolean | Kind::Null => Err(self.error("expected a value")),
        }
    }

    /// Passes the string whose opening quote comes next.
    #[inline]
    fn string(&mut self) -> Result<Span, BodyError> {
        let start = self.offset();
        self.at += 1;
        loop {
            match token::string(&self.window, self.at) {
                Ok(end) => {
                    self.at = end;
                    let (kind, end) = (Kind::String, self.offset());
                    return Ok(Span { kind, start, end });
                }
                Err(stop) => self.at = stop,
            }
            if !self.top_up()? {
                return Err(self.error("control character or bad escape in a string"));
            }
        }
    }

    /// Passes the array or object that comes next, and counts its children.
    pub fn count(&mut self) -> Result<u64, BodyError> {
        self.children(|cursor, _, _| cursor.skip().map(drop))
    }

    /// Passes the array or object that comes next, calling `visit` in front of each child with its
    /// index and, in an object, its key. `visit` passes the child. Returns their number.
    #[inline]
    pub fn children(
        &mut self,
        mut visit: impl FnMut(&mut Self, u64, Option<Span>) -> Result<(), BodyError>,
    ) -> Result<u64, BodyError> {
        let mut children = self.enter()?;
        while let Some((index, key)) = children.next(self)? {
            visit(self, index, key)?;
        }
        Ok(children.passed)
    }

    /// Steps into the array or object that comes next.
    pub fn enter(&mut self) -> Result<Children, BodyError> {
        let keyed = self.kind()? == Kind::Object;
        if self.depth == MAX_DEPTH {
            return Err(BodyError::TooDeep { limit: MAX_DEPTH });
        }
        self.depth += 1;
        self.at += 1;
        Ok(Children { keyed, passed: 0 })
    }

    /// Makes sure that only white space is left.
    pub fn finish(&mut self) -> Result<(), BodyError> {
        match self.peek()? {
            None => Ok(()),
            Some(_) => Err(self.error("more follows the first value")),
        }
    }

    /// The value at `span`, without a copy or a read.
    #[inline]
    pub fn value(&self, span: Span) -> Value<'_> {
        let source = match self.spool {
            Some(body) if span.start < self.base || span.end > self.window_end() => {
                JsonBytes::Spooled(body, span.start..span.end)
            }
            _ => {
                let within = (span.start - self.base) as usize..(span.end - self.base) as usize;
                JsonBytes::Loaded(Cow::Borrowed(&self.window[within]))
            }
        };
        Value::new(span.kind, source)
    }
}

/// How far a cursor has come within one array or object.
#[derive(Debug, Clone, Copy)]
pub(in crate::body) struct Children {
    keyed: bool,
    /// How many children were reached.
    pub passed: u64,
}

impl Children {
    /// Moves in front of the next child and gives its index and key, or else past the end.
    #[inline]
    pub fn next(&mut self, cursor: &mut Cursor) -> Result<Option<(u64, Option<Span>)>, BodyError> {
        let (close, expected) = if self.keyed {
            (b'}', "expected `,` or `}`")
        } else {
            (b']', "expected `,` or `]`")
        };
        match cursor.peek()? {
            Some(byte) if byte == close => {
                cursor.at += 1;
                cursor.depth -= 1;
                return Ok(None);
            }
            _ if self.passed == 0 => {}
            Some(b',') => cursor.at += 1,
            _ => return Err(cursor.error(expected)),
        }
        let mut key = None;
        if self.keyed {
            if cursor.peek()? != Some(b'"') {
                return Err(cursor.error("expected a key in double quotes"));
            }
            key = Some(cursor.string()?);
            if cursor.peek()? != Some(b':') {
                return Err(cursor.error("expected `:`"));
            }
            cursor.at += 1;
        }
        self.passed += 1;
        Ok(Some((self.passed - 1, key)))
    }
}
