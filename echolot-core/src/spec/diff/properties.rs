//! The properties that an old and a new schema list and require.

use std::collections::HashSet;

use super::change::Grade::{self, Breaking, Info, Warning};
use super::keywords::{Comparison, Found};
use super::view::View;
use crate::spec::schema::{Parts, Side, field_step};
use crate::spec::text::Node;

impl<'a> Comparison<'_, 'a> {
    pub(super) fn properties(&mut self) {
        let (old, new, is_request) = (self.old, self.new, self.role.is_request());
        let required = |view: &View<'a>| -> Vec<&'a str> {
            view.parts
                .all("required")
                .flat_map(Node::items)
                .map(Node::text)
                .collect()
        };
        let (was_required, is_required) = (required(old), required(new));
        let listed = [old, new]
            .into_iter()
            .flat_map(|view| view.parts.all("properties"))
            .flat_map(Node::entries);
        let names: Vec<&str> = listed
            .map(|(name, _)| name)
            .chain(was_required.clone())
            .chain(is_required.clone())
            .collect();
        let (was_required, is_required): (HashSet<_>, HashSet<_>) = (
            was_required.into_iter().collect(),
            is_required.into_iter().collect(),
        );
        let absent = if is_request {
            Side::Request
        } else {
            Side::Response
        }
        .absent_flag();
        let mut seen = HashSet::new();
        for name in names.into_iter().filter(|name| seen.insert(*name)) {
            let (before, after) = (old.parts.property(name), new.parts.property(name));
            let state = |parts: &Parts<'a>, required: &HashSet<&str>| match () {
                () if parts.flag(absent) => Field::OtherWay,
                () if required.contains(name) => Field::Required,
                () if parts.nodes.is_empty() => Field::Unlisted,
                () => Field::Optional,
            };
            let states = (state(&before, &was_required), state(&after, &is_required));
            let origin = |parts: &Parts<'a>, owner: &View<'a>| {
                parts
                    .nodes
                    .first()
                    .map(|it| it.id())
                    .or(owner.origin("properties"))
            };
            let newly_deprecated = (!before.flag("deprecated") && after.flag("deprecated"))
                .then_some((Info, "-deprecated", "was deprecated"));
            for (grade, rule, message) in field_change(states, is_request)
                .into_iter()
                .chain(newly_deprecated)
            {
                self.found.push(Found {
                    grade,
                    rule,
                    step: field_step(name),
                    message: format!("`{name}` {message}"),
                    old: origin(&before, old),
                    new: origin(&after, new),
                });
            }
            let travels = |state| matches!(state, Field::Required | Field::Optional);
            if travels(states.0) && travels(states.1) {
                self.below
                    .push((field_step(name), old.below(before), new.below(after)));
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Unlisted,
    Optional,
    Required,
    /// `readOnly` in a request, or `writeOnly` in a response.
    OtherWay,
}

#[rustfmt::skip]
fn field_change(states: (Field, Field), is_request: bool) -> Option<(Grade, &'static str, &'static str)> {
    use Field::{Optional, OtherWay, Required, Unlisted};
    Some(match (states, is_request) {
        ((Unlisted, Required), true) => (Breaking, "new-required-request-property", "is new and required"),
        ((Unlisted, Optional), true) => (Info, "new-optional-request-property", "is new and optional"),
        ((Optional | Required, Unlisted), true) => (Warning, "request-property-removed", "was removed"),
        ((Optional, Required), true) => (Breaking, "-became-required", "became required"),
        ((Required, Optional), true) => (Info, "-became-optional", "became optional"),
        ((Optional | Required, OtherWay), true) => (Info, "-became-read-only", "became read-only"),
        ((OtherWay, Optional | Required), true) => (Info, "-became-not-read-only", "is no longer read-only"),
        ((Unlisted, Required), false) => (Info, "response-required-property-added", "is new and required"),
        ((Unlisted, Optional), false) => (Info, "response-optional-property-added", "is new and optional"),
        ((Required, Unlisted), false) => (Breaking, "response-required-property-removed", "was required, and is removed"),
        ((Optional, Unlisted), false) => (Warning, "response-optional-property-removed", "was optional, and is removed"),
        ((Optional, Required), false) => (Info, "-became-required", "became required"),
        ((Required, Optional), false) => (Breaking, "-became-optional", "became optional"),
        ((Optional | Required, OtherWay), false) => (Info, "-became-write-only", "became write-only"),
        ((OtherWay, Required), false) => (Warning, "-became-not-write-only", "is no longer write-only"),
        ((OtherWay, Optional), false) => (Info, "-became-not-write-only", "is no longer write-only"),
        _ => return None,
    })
}
