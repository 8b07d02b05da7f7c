//! GraphQL queries that do not fit their saved schema.

use super::{Place, Validator, checks::expects_an_error};
use crate::graphql::SavedSchema;
use crate::workspace::{Check, GraphQl, ItemPath, Request, Target, read_text};

impl Validator<'_> {
    pub(super) fn query(&mut self, path: &ItemPath, request: &Request, graphql: &GraphQl) {
        let Some(name) = graphql.schema.as_deref().filter(|it| !it.is_empty()) else {
            return;
        };
        let workspace = self.engine.workspace();
        let file = format!("specs/{}", name.trim_start_matches("specs/"));
        let schema = self.graphql_schemas.entry(file).or_insert_with_key(|file| {
            let real = workspace.confine(file).map_err(|it| it.to_string())?;
            if !real.is_file() {
                return Err(format!(
                    "its schema {file} is missing; restore it or remove `schema`"
                ));
            }
            SavedSchema::parse(file, &read_text(real).map_err(|it| it.to_string())?)
        });
        let mistakes = match schema {
            // An empty query is reported as such, or is a persisted one.
            Ok(_) if !graphql.query.contains('{') => return,
            Ok(schema) => schema.mistakes(graphql),
            Err(problem) => return self.found.problem(Place::Item(path), problem),
        };
        let own = format!("{}.graphql", path.slug());
        let file = graphql.shared_query.as_ref().unwrap_or(&own);
        for message in mistakes.iter().map(|it| it.in_file(file)) {
            if expects_an_error(request) || expects_graphql_errors(request) {
                self.found.note(Place::Item(path), message);
            } else {
                self.found.problem(Place::Item(path), message);
            }
        }
    }
}

/// Whether it is a test of how the server takes a bad query.
fn expects_graphql_errors(request: &Request) -> bool {
    let checks = request.assertions.iter();
    let mut checks = checks.filter(|it| it.enabled && it.target == Target::GraphqlErrors);
    checks.any(|it| match it.check {
        Check::Exists | Check::Contains | Check::GreaterThan => true,
        Check::Equals => it.expected.trim() != "0",
        _ => false,
    })
}
