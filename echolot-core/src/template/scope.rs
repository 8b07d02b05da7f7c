//! What a template can refer to.

use std::collections::HashMap;
use std::fmt;

use super::{Escape, TemplateError};
use crate::exchange::Selector;

/// How a value is treated when it is filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueKind {
    /// Written by the user: tokens in it are filled in too.
    Plain,
    /// From a response, a data file or a script: taken as it is.
    Data,
    /// Taken as it is, and masked from then on, as is whatever is computed from it.
    Secret,
}

/// The value of a variable, or a piece of a request or response.
#[derive(Clone, PartialEq, Eq)]
pub struct Value {
    /// The text.
    pub text: String,
    /// How it is treated.
    pub(crate) kind: ValueKind,
}

impl Value {
    /// A value that may hold tokens.
    pub fn plain(text: impl Into<String>) -> Self {
        Self::new(text, ValueKind::Plain)
    }

    /// A value that is never read as a template.
    pub fn data(text: impl Into<String>) -> Self {
        Self::new(text, ValueKind::Data)
    }

    /// A secret value.
    pub fn secret(text: impl Into<String>) -> Self {
        Self::new(text, ValueKind::Secret)
    }

    /// A value of any kind.
    pub(crate) fn new(text: impl Into<String>, kind: ValueKind) -> Self {
        let text = text.into();
        Self { text, kind }
    }

    /// Whether it is a secret.
    pub fn is_secret(&self) -> bool {
        self.kind == ValueKind::Secret
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            ValueKind::Secret => f.write_str("Secret"),
            kind => write!(f, "{kind:?}({:?})", self.text),
        }
    }
}

/// Which response a `$response…` value accepts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Freshness {
    /// The last one; the request is sent if there is none.
    #[default]
    IfMissing,
    /// A new one, once for each run.
    Fresh,
    /// The last one; nothing is sent.
    Latest,
}

/// The piece of a saved request that a `$request…` value needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RequestPart<'a> {
    /// Its URL.
    Url,
    /// Its method.
    Method,
    /// The text of its body.
    Body,
    /// Its first enabled header of this name.
    Header(&'a str),
    /// The variable of this name, as that request sees it.
    Variable(&'a str),
}

/// Answers what a [`Renderer`](super::Renderer) asks. Only variables are required.
pub(crate) trait Scope {
    /// The strongest enabled variable called `name`.
    fn variable(&self, name: &str) -> Result<Option<Value>, TemplateError>;

    /// Whether the value of `name` is escaped for its place even where the dialect escapes none.
    fn is_untrusted(&self, name: &str) -> bool {
        let _ = name;
        false
    }

    /// The names of all variables, to suggest one for a misspelled token.
    fn variable_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// The name of the active environment, for messages.
    fn environment(&self) -> Option<String> {
        None
    }

    /// A value from the response of the request at `path`: data or a secret.
    fn response(
        &self,
        path: &str,
        selector: &Selector,
        freshness: Freshness,
    ) -> Result<Value, TemplateError> {
        let _ = (selector, freshness);
        Err(out_of_reach("the response of", path))
    }

    /// A piece of the request at `path` (empty for the one being rendered) as it is written, and
    /// the escaping it is sent with. Its random values come out as they do in the piece itself.
    fn request(&self, path: &str, part: RequestPart<'_>) -> Result<(Value, Escape), TemplateError> {
        let _ = part;
        Err(out_of_reach("the request", path))
    }

    /// The variable `name` where it stands in a piece of the request at `path`.
    fn variable_in(&self, path: &str, name: &str) -> Result<Option<Value>, TemplateError> {
        let _ = path;
        self.variable(name)
    }

    /// The bytes of the file at `path`.
    fn file(&self, path: &str) -> Result<Vec<u8>, TemplateError> {
        Err(out_of_reach("the file", path))
    }

    /// Fails if the process variable `name` must not be read here.
    fn allow_process_variable(&self, name: &str) -> Result<(), TemplateError> {
        let _ = name;
        Ok(())
    }

    /// The process variable `name`. One that is not given is an error, unless `$env` has a default.
    fn process_variable(&self, name: &str) -> Option<String> {
        let _ = name;
        None
    }
}

fn out_of_reach(what: &str, path: &str) -> TemplateError {
    TemplateError::Unavailable(format!("{what} `{path}` cannot be used here"))
}

impl Scope for HashMap<String, Value> {
    fn variable(&self, name: &str) -> Result<Option<Value>, TemplateError> {
        Ok(self.get(name).cloned())
    }

    fn variable_names(&self) -> Vec<String> {
        self.keys().cloned().collect()
    }
}
