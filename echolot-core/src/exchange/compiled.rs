//! Patterns and schemas take far longer to compile than to use, and a run repeats them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use regex::Regex;

use crate::lock;

const CAPACITY: usize = 128;

/// What was compiled lately, by its source text.
pub(crate) struct Compiled<T>(Mutex<BTreeMap<String, Arc<T>>>);

impl<T> Compiled<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub(crate) fn get<E>(
        &self,
        source: &str,
        compile: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let mut known = lock(&self.0);
        if let Some(compiled) = known.get(source) {
            return Ok(compiled.clone());
        }
        if known.len() == CAPACITY {
            known.clear();
        }
        let compiled = Arc::new(compile()?);
        known.insert(source.to_owned(), compiled.clone());
        Ok(compiled)
    }
}

/// The regular expression, or what is wrong with it in one line.
pub(crate) fn regex(pattern: &str) -> Result<Arc<Regex>, String> {
    static KNOWN: Compiled<Regex> = Compiled::new();
    KNOWN.get(pattern, || Regex::new(pattern)).map_err(|error| {
        let error = error.to_string();
        let problem = error.lines().last().unwrap_or_default();
        let problem = problem.trim_start_matches("error: ");
        format!("`{pattern}` is not a valid regular expression: {problem}")
    })
}
