use std::io;

/// Why a body could not be looked into.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BodyError {
    /// The temporary file that holds a large body failed.
    #[error("cannot use the body's temporary file: {0}")]
    Io(#[from] io::Error),
    /// The body is not well-formed JSON.
    #[error("the body is not valid JSON: {problem} at byte {offset}")]
    NotJson {
        /// Where the reading stopped, counted from 0.
        offset: u64,
        /// What is wrong there. It never quotes the body.
        problem: &'static str,
    },
    /// Arrays and objects nest too deeply.
    #[error("the body nests more than {limit} levels deep; read it as text instead")]
    TooDeep {
        /// The number of levels allowed.
        limit: u32,
    },
    /// A query goes over the same text too often.
    #[error("the JSONPath would read the body more than 64 times over; use fewer `..` and filters")]
    TooMuchWork,
    /// A query would compare, match or count a masked value.
    #[error("`{field}` is masked, so a path cannot compare or count it; select by another field")]
    Masked {
        /// The value's key, or the name of its mask.
        field: String,
    },
    /// The text to search for is empty or very long.
    #[error("the text to search for must have 1 to {limit} bytes")]
    BadSearch {
        /// The greatest length allowed.
        limit: usize,
    },
    /// Something that has to be held in memory is past its limit.
    #[error("{what} is larger than {} MB; narrow it down with a JSONPath or a search", limit >> 20)]
    TooLarge {
        /// What was asked for.
        what: &'static str,
        /// The limit in bytes.
        limit: u64,
    },
}
