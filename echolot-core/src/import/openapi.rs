//! OpenAPI and Swagger documents, which become a spec and a folder that follows it.

use std::collections::HashMap;

use serde::de::IgnoredAny;

use super::ImportError;
use super::formats::{Importer, Match};
use super::source::{Content, Source, is_json};
use crate::spec::{Severity, Spec};

pub(super) struct OpenApi;

impl Importer for OpenApi {
    /// Looks at the top keys alone, so that a large spec is not built up twice.
    fn matches_text(&self, text: &str) -> Match {
        let is_spec = |key: &str| matches!(key.trim_matches(['"', '\'']), "openapi" | "swagger");
        Match::Likely.when(if is_json(text) {
            let keys = serde_json::from_str::<HashMap<String, IgnoredAny>>(text);
            keys.is_ok_and(|keys| keys.keys().any(|key| is_spec(key)))
        } else {
            let mut keys = text.lines().filter_map(|line| line.split_once(':'));
            keys.any(|(key, _)| is_spec(key))
        })
    }

    /// Only one that is not strict JSON comes here, for its own parser to say where.
    fn matches_json(&self, root: &serde_json::Value) -> bool {
        !root["openapi"].is_null() || !root["swagger"].is_null()
    }

    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError> {
        let spec = match source.file.filter(|file| file.is_file()) {
            Some(file) => Spec::open(file)?,
            None => Spec::parse(source.file_name(), source.text)?,
        };
        if spec.operations().is_empty() {
            let findings = spec.document().lint();
            let fault = findings.iter().find(|it| it.severity == Severity::Error);
            let hint = fault.map_or(
                "copy the file into specs/ to read or edit it".to_owned(),
                ToString::to_string,
            );
            return Err(source.invalid(format!(
                "there is nothing to import, as `paths` has no operation; {hint}"
            )));
        }
        Ok(Content::Spec(spec))
    }
}
