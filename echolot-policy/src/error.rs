//! What can be wrong with rules.

/// Text that is not a host, a preset or a rules file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Not a host or host pattern.
    #[error(
        "`{0}` is not a host: write it in ASCII and without a path, like api.example.com:443, \
         api.example.com or *.example.com"
    )]
    Host(String),
    /// Not the name of a preset.
    #[error("`{0}` is not a policy: use readonly, standard or permissive")]
    Preset(String),
    /// A rules file that cannot be read.
    #[error("line {line}: {problem}")]
    File {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong there, with the valid keys or values.
        problem: String,
    },
}
