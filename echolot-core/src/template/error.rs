//! Why a template cannot be filled in.

use crate::secret::SecretError;

/// A template cannot be filled in. No message holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TemplateError {
    /// No variable has this name.
    #[error("the variable `{name}` is not defined{}", advice(environment.as_deref(), near))]
    Unresolved {
        /// The name in the token.
        name: String,
        /// The active environment.
        environment: Option<String>,
        /// Defined variables with similar names.
        near: Vec<String>,
    },
    /// A secret variable has no value.
    #[error(transparent)]
    Secret(#[from] SecretError),
    /// A dynamic value is not written correctly.
    #[error("`{token}` cannot be read: {problem}")]
    Syntax {
        /// The start of the token.
        token: String,
        /// What was expected.
        problem: &'static str,
    },
    /// No dynamic value has this name.
    #[error("there is no dynamic value `${name}`{}", suggestion(near, "$"))]
    Unknown {
        /// The name in the token.
        name: String,
        /// Dynamic values with similar names.
        near: Vec<String>,
    },
    /// A dynamic value cannot be computed from its arguments.
    #[error("`${name}`: {problem}")]
    Dynamic {
        /// Its name.
        name: String,
        /// What is wrong, and how to mend it.
        problem: String,
    },
    /// A response, a request or a file is not to be had.
    #[error("{0}")]
    Unavailable(String),
    /// Values refer to each other in a circle.
    #[error("these values refer to each other in a circle: {}; change one of them", chain.join(" → "))]
    Cycle {
        /// The names, the first one again at the end.
        chain: Vec<String>,
    },
    /// A limit of nesting or size is passed.
    #[error("the template {0}")]
    Limit(&'static str),
    /// The text holds a mask where a real value belongs.
    #[error(
        "the text holds a mask (•••••• or [hidden]) in place of a value; write {{{{name}}}} to use a secret"
    )]
    Mask,
}

fn advice(environment: Option<&str>, near: &[String]) -> String {
    let place = environment.map_or_else(
        || " (no environment is active)".to_owned(),
        |name| format!(" in environment {name}"),
    );
    match near {
        [] => format!("{place}; define it or choose another environment"),
        _ => place + &suggestion(near, ""),
    }
}

fn suggestion(near: &[String], sigil: &str) -> String {
    let names: Vec<_> = near
        .iter()
        .take(2)
        .map(|name| format!("`{sigil}{name}`"))
        .collect();
    match names[..] {
        [] => String::new(),
        _ => format!("; did you mean {}?", names.join(" or ")),
    }
}
