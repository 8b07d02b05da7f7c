//! Known deviations, kept in a file of the user's apart from the spec.

use serde::Deserialize;

use super::plan::is_named;
use super::{FindingKind, SpecTestError};
use crate::spec::Operation;

const VERSION: i64 = 1;

/// Findings that are known, and do not fail a test.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waivers {
    /// The version of the format.
    echolot: Option<i64>,
    #[serde(default)]
    waive: Vec<Waiver>,
}

/// It covers the findings that fit all that it names.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Waiver {
    operation: Option<String>,
    kind: Option<FindingKind>,
    status: Option<u16>,
    place: Option<String>,
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

impl Waivers {
    /// Reads TOML. `file` names it in errors.
    pub fn parse(file: &str, text: &str) -> Result<Self, SpecTestError> {
        let invalid = |problem: String| SpecTestError::Waivers {
            file: file.to_owned(),
            problem,
        };
        let waivers: Self =
            toml::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                let line = error.span().map_or(1, |at| {
                    text.bytes()
                        .take(at.start)
                        .filter(|it| *it == b'\n')
                        .count()
                        + 1
                });
                invalid(format!("line {line}: {}", error.message().trim()))
            })?;
        if let Some(version) = waivers.echolot.filter(|it| *it > VERSION) {
            return Err(invalid(format!(
                "it has format version {version}; update echolot to read it"
            )));
        }
        let is_blank = |it: &Waiver| {
            it.operation.is_none() && it.kind.is_none() && it.status.is_none() && it.place.is_none()
        };
        match waivers.waive.iter().position(is_blank) {
            Some(at) => Err(invalid(format!(
                "waiver {} would cover every finding; give it an `operation`, `kind`, `status` or `place`",
                at + 1
            ))),
            None => Ok(waivers),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.waive.len()
    }

    /// The position of the first waiver that covers such a finding.
    pub(super) fn covering(
        &self,
        operation: &Operation,
        kind: FindingKind,
        status: Option<u16>,
        places: &[String],
    ) -> Option<usize> {
        let is_at = |wanted: &String| {
            let wanted = super::verdict::general_place(wanted.trim());
            let mut rests = places.iter().filter_map(|it| it.strip_prefix(&wanted));
            rests.any(|rest| rest.is_empty() || rest.starts_with(['.', '[', ' ']))
        };
        self.waive.iter().position(|it| {
            it.operation
                .as_ref()
                .is_none_or(|name| is_named(operation, name))
                && it.kind.is_none_or(|it| it == kind)
                && it.status.is_none_or(|it| Some(it) == status)
                && it.place.as_ref().is_none_or(is_at)
        })
    }
}
