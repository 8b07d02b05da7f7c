//! Checks a query and its variables against a saved schema.

use std::ops::Range;

use apollo_compiler::ast::Document;
use apollo_compiler::diagnostic::{Diagnostic, ToCliReport};
use apollo_compiler::executable::Operation;
use apollo_compiler::request::coerce_variable_values;
use apollo_compiler::response::JsonMap;
use apollo_compiler::schema::ExtendedType;
use apollo_compiler::validation::{DiagnosticData, Valid};
use apollo_compiler::{ExecutableDocument, Schema};

use crate::template::Template;
use crate::workspace::{GraphQl, near_matches, typo_hint};

/// Stands for a `{{token}}` in the variables. It is valid in and outside a JSON string.
const FILLED_IN_LATER: &str = "7305196482";
/// Servers offer these without declaring them.
const UNDECLARED_DIRECTIVES: [&str; 2] = ["defer", "stream"];

/// A schema from a file.
pub(crate) struct SavedSchema {
    schema: Valid<Schema>,
    /// Whether a directive that it does not declare is a mistake.
    knows_directives: bool,
}

/// A mistake in a query or its variables.
pub(crate) struct Mistake {
    /// The line and the column in the query.
    pub place: Option<(usize, usize)>,
    pub message: String,
}

impl SavedSchema {
    /// Reads the schema definition language, or the answer to an introspection query. A schema is
    /// taken as it is: real ones use directives that they do not declare, and extend absent types.
    pub fn parse(file: &str, text: &str) -> Result<Self, String> {
        let is_json = text.trim_start().starts_with('{');
        let introspected = is_json.then(|| super::Schema::from_introspection(text));
        let introspected = introspected.transpose();
        let introspected = introspected.map_err(|error| format!("{file}: {error}"))?;
        let text = introspected.map_or_else(|| text.to_owned(), |it| it.to_string());
        let document = Document::parse(text, file).map_err(|failure| {
            let first = failure.errors.iter().next().map(|it| Mistake::of(&it));
            first.map(|it| it.in_file(file)).unwrap_or_default()
        })?;
        let builder = Schema::builder().adopt_orphan_extensions();
        let schema = builder.add_ast(&document).build();
        Ok(Self {
            schema: Valid::assume_valid(schema.unwrap_or_else(|failure| failure.partial)),
            knows_directives: !is_json,
        })
    }

    /// What a server with this schema would refuse. Whatever a `{{token}}` decides is passed over.
    pub fn mistakes(&self, request: &GraphQl) -> Vec<Mistake> {
        let (query, tokens) = without_tokens(&request.query);
        // What follows a syntax error is only its echo, and a token may stand for any syntax.
        if let Err(failure) = Document::parse(&query, "") {
            let first = failure.errors.iter().next().filter(|_| tokens.is_empty());
            return Vec::from_iter(first.map(|it| Mistake::of(&it)));
        }
        let (document, errors) =
            match ExecutableDocument::parse_and_validate(&self.schema, query, "") {
                Ok(document) => (document.into_inner(), None),
                Err(failure) => (failure.partial, Some(failure.errors)),
            };
        let is_at_token = |it: &Diagnostic<'_, DiagnosticData>| {
            let start = it.error.location().map(|it| it.offset());
            start.is_some_and(|start| tokens.iter().any(|token| token.contains(&start)))
        };
        let errors = errors.iter().flat_map(|it| it.iter());
        let errors = errors.filter(|it| !is_at_token(it));
        let mut mistakes = Vec::from_iter(errors.filter_map(|it| self.advised(Mistake::of(&it))));
        // A field that is unknown takes its arguments and selections with it.
        if mistakes
            .iter()
            .any(|it| it.message.contains("does not have a field"))
        {
            let echoes = [
                "unused variable",
                "must be used in an operation",
                "must have a subselection",
            ];
            mistakes.retain(|it| !echoes.iter().any(|echo| it.message.contains(echo)));
        }
        if mistakes.is_empty() {
            let messages = self.variable_mistakes(&document, request).into_iter();
            mistakes.extend(messages.map(|message| Mistake {
                place: None,
                message,
            }));
        }
        mistakes
    }

    /// `mistake` with the name that was probably meant, or nothing if it is none after all.
    fn advised(&self, mut mistake: Mistake) -> Option<Mistake> {
        let message = &mistake.message;
        let quoted = Vec::from_iter(message.split('`').skip(1).step_by(2));
        let (word, known) = match quoted[..] {
            [owner, field] if message.contains("does not have a field") => {
                (field, self.members(owner))
            }
            [member, owner] if message.contains("does not exist on") => {
                (member, self.members(owner))
            }
            [argument, field] if message.starts_with("the argument") => {
                (argument, self.arguments(field))
            }
            [directive] if message.starts_with("cannot find directive") => {
                let directive = directive.trim_start_matches('@');
                let known =
                    Vec::from_iter(self.schema.directive_definitions.keys().map(|it| &**it));
                let is_typo = !typo_hint(directive, known.iter().copied()).is_empty();
                if UNDECLARED_DIRECTIVES.contains(&directive) || !self.knows_directives && !is_typo
                {
                    return None;
                }
                (directive, known)
            }
            [name, ..]
                if message.starts_with("cannot find type")
                    || message.starts_with("type condition") =>
            {
                (
                    name,
                    Vec::from_iter(self.schema.types.keys().map(|it| &**it)),
                )
            }
            _ => return Some(mistake),
        };
        let mut advice = typo_hint(word, known.iter().copied());
        if advice.is_empty() {
            let choices = match known.len() {
                ..=12 => known.join(", "),
                _ => near_matches(word, known).join(", "),
            };
            advice.extend((!choices.is_empty()).then(|| format!("; the schema has {choices}")));
        }
        mistake.message = message.replace(" in this document", "") + &advice;
        Some(mistake)
    }

    /// The fields or the values of a type.
    fn members(&self, name: &str) -> Vec<&str> {
        match self.schema.types.get(name) {
            Some(ExtendedType::Object(it)) => it.fields.keys().map(|it| &**it).collect(),
            Some(ExtendedType::Interface(it)) => it.fields.keys().map(|it| &**it).collect(),
            Some(ExtendedType::InputObject(it)) => it.fields.keys().map(|it| &**it).collect(),
            Some(ExtendedType::Enum(it)) => it.values.keys().map(|it| &**it).collect(),
            _ => Vec::new(),
        }
    }

    /// The arguments of `Type.field`.
    fn arguments(&self, field: &str) -> Vec<&str> {
        let (owner, name) = field.split_once('.').unwrap_or_default();
        let field = self.schema.type_field(owner, name).into_iter();
        field
            .flat_map(|it| &it.arguments)
            .map(|it| &*it.name)
            .collect()
    }

    fn variable_mistakes(&self, document: &ExecutableDocument, request: &GraphQl) -> Vec<String> {
        let name = request.operation.as_deref().filter(|it| !it.is_empty());
        let operations = match document.operations.get(name) {
            _ if request.batch => Vec::from_iter(document.operations.iter()),
            Ok(operation) => vec![operation],
            Err(_) if name.is_some() || document.operations.is_empty() => return Vec::new(),
            Err(_) => {
                return vec![
                    "the query has several operations; choose one with `operation`".into(),
                ];
            }
        };
        let pieces = Template::new(&request.variables).pieces();
        let text = pieces.map(|it| {
            if !matches!(it, crate::template::Piece::Text(_)) {
                FILLED_IN_LATER
            } else {
                it.source()
            }
        });
        let given = match String::from_iter(text).trim() {
            "" => JsonMap::new(),
            text => match serde_json::from_str(text) {
                Ok(given) => given,
                Err(_) => return Vec::new(),
            },
        };
        let mut mistakes = Vec::new();
        for operation in operations {
            for variable in &operation.variables {
                let name = variable.name.as_str();
                let is_upload =
                    |it: &crate::workspace::Upload| it.variable.split('.').next() == Some(name);
                let is_open = given
                    .get(name)
                    .is_some_and(|it| it.to_string().contains(FILLED_IN_LATER));
                let alone = Operation {
                    variables: vec![variable.clone()],
                    ..Operation::clone(operation)
                };
                if !is_open
                    && !request.uploads.iter().any(is_upload)
                    && let Err(error) = coerce_variable_values(&self.schema, &alone, &given)
                {
                    mistakes.push(format!(
                        "graphql-variables: {}; `${name}` is declared as {}",
                        error.message(),
                        variable.ty
                    ));
                }
            }
        }
        mistakes
    }
}

impl Mistake {
    fn of(diagnostic: &Diagnostic<'_, DiagnosticData>) -> Self {
        let start = diagnostic.line_column_range().map(|it| it.start);
        Self {
            place: start.map(|it| (it.line, it.column)),
            message: diagnostic.error.to_string(),
        }
    }

    /// The message after its place in `file`, if it has one.
    pub fn in_file(&self, file: &str) -> String {
        match self.place {
            Some((line, column)) => format!("{file}:{line}:{column}: {}", self.message),
            None => self.message.clone(),
        }
    }
}

/// The query with a name of the same length in the place of each token, and where those stand.
fn without_tokens(template: &str) -> (String, Vec<Range<usize>>) {
    let (mut query, mut tokens) = (String::new(), Vec::new());
    for piece in Template::new(template).pieces() {
        let (start, source) = (query.len(), piece.source());
        if !matches!(piece, crate::template::Piece::Text(_)) {
            query += &"x".repeat(source.len());
            tokens.push(start..query.len());
        } else {
            query += source;
        }
    }
    (query, tokens)
}
