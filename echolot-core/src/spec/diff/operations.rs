//! Compares the operations of two specs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::civil::Date;

use super::change::Grade::{Breaking, Info, Warning};
use super::change::{Changes, Log};
use super::graph::{Graph, MAX_PAIRS};
use super::role::Role;
use crate::spec::files::reference;
use crate::spec::operation::{essence, path_pattern, placeholders};
use crate::spec::text::Node;
use crate::spec::{Body, Location, Media, Operation, Outcome, Parameter, Spec, SpecError};

impl Spec {
    /// What has changed from this spec to `new`, graded by what it does to clients of this one.
    /// The two may be of different versions of OpenAPI.
    ///
    /// ```
    /// use echolot_core::spec::{Grade, Spec};
    ///
    /// let old = Spec::parse("old.yaml", "openapi: 3.1.0\npaths: {/pets: {get: {}, post: {}}}")?;
    /// let new = Spec::parse("new.yaml", "openapi: 3.1.0\npaths: {/pets: {get: {}}}")?;
    /// assert_eq!(old.diff(&new)?.count(Grade::Breaking), 1);
    /// # Ok::<(), echolot_core::spec::SpecError>(())
    /// ```
    pub fn diff(&self, new: &Self) -> Result<Changes, SpecError> {
        let mut it = Comparison::default();
        it.broken_references(self, new)?;
        // A prefix may have moved between the server and the paths.
        let full_key = |spec: &Self, it: &Operation| {
            path_pattern(&format!("{} {}{}", it.method, spec.base_path(), it.path))
        };
        let by_full_key: HashMap<_, _> = new
            .operations()
            .iter()
            .map(|it| (full_key(new, it), it))
            .collect();
        let paths: HashSet<_> = new
            .operations()
            .iter()
            .map(|it| path_pattern(&it.path))
            .collect();
        let mut kept = HashSet::new();
        for old in self.operations() {
            let same = new
                .operation(&old.key())
                .or_else(|| by_full_key.get(&full_key(self, old)).copied());
            kept.extend(same.map(Operation::key));
            it.log.operation = Some(same.unwrap_or(old).key().into());
            match same {
                _ if matches!(
                    old.node.node().text_of("x-stability-level"),
                    Some("draft" | "alpha")
                ) => {}
                Some(same) => it.operation(old, same),
                None => it.removed(old, paths.contains(&path_pattern(&old.path))),
            }
        }
        for added in new
            .operations()
            .iter()
            .filter(|it| !kept.contains(&it.key()))
        {
            it.log.operation = Some(added.key().into());
            it.log.add(Info, "endpoint-added", "", "is new");
        }
        it.log.operation = None;
        it.webhooks(self.document().root(), new.document().root());
        it.graph
            .finish(&mut it.log)
            .ok_or_else(|| SpecError::Unsupported {
                file: new.document().name(),
                problem: format!(
                    "its `oneOf` and `anyOf` give more than {MAX_PAIRS} pairs of schemas to compare"
                ),
            })?;
        Ok(it.log.finish())
    }
}

#[derive(Default)]
struct Comparison<'a> {
    log: Log,
    graph: Graph<'a>,
}

impl<'a> Comparison<'a> {
    /// What lies behind a reference that only one side cannot follow would look added or removed.
    fn broken_references(&mut self, old: &Spec, new: &Spec) -> Result<(), SpecError> {
        let broken = |spec: &Spec| -> BTreeMap<String, String> {
            let files = &spec.document().files;
            let maps = files.all.iter().flat_map(|file| file.tree.maps());
            maps.filter_map(|map| Some((reference(map)?.text(), files.broken(map)?)))
                .map(|(address, why)| (address.to_owned(), why))
                .collect()
        };
        let (in_old, in_new) = (broken(old), broken(new));
        for (spec, own, other) in [(old, &in_old, &in_new), (new, &in_new, &in_old)] {
            if let Some((_, problem)) = own
                .iter()
                .find(|(address, _)| !other.contains_key(*address))
            {
                return Err(SpecError::Unsupported {
                    file: spec.document().name(),
                    problem: format!("it cannot be compared, as the {problem}"),
                });
            }
        }
        for problem in in_new.values() {
            self.log.add(
                Warning,
                "reference-not-compared",
                "",
                format!("in both specs the {problem}"),
            );
        }
        Ok(())
    }

    fn webhooks(&mut self, old: Node<'_>, new: Node<'_>) {
        for (own, other, grade, rule, message) in [
            (old, new, Breaking, "webhook-removed", "was removed"),
            (new, old, Info, "webhook-added", "is new"),
        ] {
            for (name, _) in own
                .entries_of("webhooks")
                .filter(|(name, _)| other.descend(&["webhooks", *name]).is_none())
            {
                self.log
                    .add(grade, rule, &format!("webhook {name}"), message);
            }
        }
    }

    fn removed(&mut self, old: &Operation, path_stays: bool) {
        let (grade, ending, message) = match (old.deprecated, coming_sunset(old.node.node())) {
            (false, _) => (Breaking, "without-deprecation", "was removed".to_owned()),
            (true, Some(date)) => (
                Breaking,
                "before-sunset",
                format!("was removed before its sunset on {date}"),
            ),
            (true, None) => (
                Info,
                "with-deprecation",
                "was deprecated, and is removed".to_owned(),
            ),
        };
        let subject = if path_stays { "api" } else { "api-path" };
        self.log
            .add(grade, &format!("{subject}-removed-{ending}"), "", message);
    }

    fn operation(&mut self, old: &'a Operation, new: &'a Operation) {
        match (old.deprecated, new.deprecated) {
            (false, true) => self
                .log
                .add(Info, "endpoint-deprecated", "", "was deprecated"),
            (true, false) => {
                self.log
                    .add(Info, "endpoint-reactivated", "", "is no longer deprecated")
            }
            _ => {}
        }
        self.names(
            "api-operation-id",
            "the operationId",
            [old, new].map(|it| it.id.iter().cloned().collect()),
        );
        self.names(
            "api-tag",
            "the tag",
            [old, new].map(|it| it.tags.iter().cloned().collect()),
        );
        self.names(
            "api-security",
            "the way to authenticate",
            [old, new].map(ways),
        );
        self.parameters(old, new);
        self.body(old.body.as_ref(), new.body.as_ref());
        let class = |it: &Outcome| {
            if it.status.starts_with('2') {
                "success"
            } else {
                "non-success"
            }
        };
        let like = |responses: &'a [Outcome], it: &Outcome| {
            responses
                .iter()
                .find(|own| own.status.eq_ignore_ascii_case(&it.status))
        };
        for before in &old.responses {
            let place = format!("response {}", before.status);
            match like(&new.responses, before) {
                Some(after) => self.response(&place, before, after),
                None => {
                    let grade = if class(before) == "success" {
                        Breaking
                    } else {
                        Info
                    };
                    self.log.add(
                        grade,
                        &format!("response-{}-status-removed", class(before)),
                        &place,
                        "was removed",
                    );
                }
            }
        }
        for added in new
            .responses
            .iter()
            .filter(|it| like(&old.responses, it).is_none())
        {
            self.log.add(
                Info,
                &format!("response-{}-status-added", class(added)),
                &format!("response {}", added.status),
                "is new",
            );
        }
    }

    fn names(&mut self, subject: &str, noun: &str, [old, new]: [BTreeSet<String>; 2]) {
        for (names, verb) in [
            (old.difference(&new), "removed"),
            (new.difference(&old), "added"),
        ] {
            for name in names {
                self.log.add(
                    Info,
                    &format!("{subject}-{verb}"),
                    "",
                    format!("{noun} `{name}` was {verb}"),
                );
            }
        }
    }

    fn parameters(&mut self, old: &'a Operation, new: &'a Operation) {
        let place = |it: &Parameter| format!("{} {}", it.location.name(), it.name);
        let mut afters: Vec<_> = new
            .parameters
            .iter()
            .map(|it| (identity(new, it), it))
            .collect();
        for before in &old.parameters {
            let own = identity(old, before);
            let Some(at) = afters.iter().position(|(other, _)| *other == own) else {
                let node = before.node.node();
                let (grade, rule) = match (node.flag("deprecated"), coming_sunset(node)) {
                    (false, _) => (Warning, "request-parameter-removed"),
                    (true, Some(_)) => (Breaking, "request-parameter-removed-before-sunset"),
                    (true, None) => (Info, "request-parameter-removed-with-deprecation"),
                };
                self.log.add(grade, rule, &place(before), "was removed");
                continue;
            };
            let after = afters.remove(at).1;
            let place = place(after);
            match (before.required, after.required) {
                (false, true) => self.log.add(
                    Breaking,
                    "request-parameter-became-required",
                    &place,
                    "became required",
                ),
                (true, false) => self.log.add(
                    Info,
                    "request-parameter-became-optional",
                    &place,
                    "became optional",
                ),
                _ => {}
            }
            if !before.node.node().flag("deprecated") && after.node.node().flag("deprecated") {
                self.log.add(
                    Info,
                    "request-parameter-deprecated",
                    &place,
                    "was deprecated",
                );
            }
            if let Some((old, new)) = before.schema.as_ref().zip(after.schema.as_ref()) {
                if before.style != after.style && (old.is_list() || old.is_object()) {
                    self.log.add(
                        Warning,
                        "request-parameter-style-changed",
                        &place,
                        "is written in another style",
                    );
                }
                self.graph.add(&self.log, &place, old, new, Role::Parameter);
            }
        }
        for (_, added) in afters {
            let (grade, rule, message) = match (added.location, added.required) {
                (Location::Path, _) => (Breaking, "new-request-path-parameter", "is new"),
                (_, true) => (
                    Breaking,
                    "new-required-request-parameter",
                    "is new and required",
                ),
                (_, false) => (
                    Info,
                    "new-optional-request-parameter",
                    "is new and optional",
                ),
            };
            self.log.add(grade, rule, &place(added), message);
        }
    }

    fn body(&mut self, old: Option<&'a Body>, new: Option<&'a Body>) {
        let change = match (old.map(|it| it.required), new.map(|it| it.required)) {
            (None, Some(true)) => Some((
                Breaking,
                "request-body-added-required",
                "is new and required",
            )),
            (None, Some(false)) => {
                Some((Info, "request-body-added-optional", "is new and optional"))
            }
            (Some(_), None) => Some((Breaking, "request-body-removed", "was removed")),
            (Some(false), Some(true)) => {
                Some((Breaking, "request-body-became-required", "became required"))
            }
            (Some(true), Some(false)) => {
                Some((Info, "request-body-became-optional", "became optional"))
            }
            _ => None,
        };
        if let Some((grade, rule, message)) = change {
            self.log.add(grade, rule, "body", message);
        }
        if let Some((old, new)) = old.zip(new) {
            self.content("body", &old.content, &new.content, true);
        }
    }

    fn response(&mut self, place: &str, old: &'a Outcome, new: &'a Outcome) {
        let like = |headers: &'a [Parameter], it: &Parameter| {
            headers
                .iter()
                .find(|own| own.name.eq_ignore_ascii_case(&it.name))
        };
        let at = |header: &Parameter| format!("{place} header {}", header.name);
        for before in &old.headers {
            match like(&new.headers, before) {
                None if before.required => self.log.add(
                    Breaking,
                    "required-response-header-removed",
                    &at(before),
                    "was removed",
                ),
                None => self.log.add(
                    Warning,
                    "optional-response-header-removed",
                    &at(before),
                    "was removed",
                ),
                Some(after) => {
                    if before.required && !after.required {
                        self.log.add(
                            Breaking,
                            "response-header-became-optional",
                            &at(after),
                            "became optional",
                        );
                    }
                    if let Some((old, new)) = before.schema.as_ref().zip(after.schema.as_ref()) {
                        self.graph
                            .add(&self.log, &at(after), old, new, Role::ResponseHeader);
                    }
                }
            }
        }
        for added in new
            .headers
            .iter()
            .filter(|it| like(&old.headers, it).is_none())
        {
            self.log
                .add(Info, "response-header-added", &at(added), "is new");
        }
        self.content(place, &old.content, &new.content, false);
    }

    fn content(&mut self, place: &str, old: &'a [Media], new: &'a [Media], is_request: bool) {
        let subject = if is_request {
            "request-body"
        } else {
            "response"
        };
        let mut kept = HashSet::new();
        for before in old {
            // A client that took `*/*` takes any type that the server now names.
            let covered = |it: &&Media| {
                Media::matching(std::slice::from_ref(before), &it.media_type).is_some()
            };
            let after = if is_request {
                Media::matching(new, &before.media_type)
            } else {
                (new.iter()
                    .find(|it| essence(&it.media_type) == essence(&before.media_type)))
                .or_else(|| new.iter().find(covered))
            };
            let Some(after) = after else {
                self.log.add(
                    Breaking,
                    &format!("{subject}-media-type-removed"),
                    place,
                    format!("{} was removed", before.media_type),
                );
                continue;
            };
            kept.insert(&after.media_type);
            let is_json = after.is_json();
            let (grade, rule, message) = match (&before.schema, &after.schema, is_request) {
                (Some(old), Some(new), _) => {
                    let role = if is_request {
                        Role::RequestBody { is_json }
                    } else {
                        Role::ResponseBody { is_json }
                    };
                    self.graph.add(&self.log, place, old, new, role);
                    continue;
                }
                (None, None, _) => continue,
                (None, _, true) => (
                    Breaking,
                    "request-body-media-type-schema-added",
                    "now has a schema",
                ),
                (_, None, true) => (
                    Info,
                    "request-body-media-type-schema-removed",
                    "no longer has a schema",
                ),
                (None, _, false) => (
                    Info,
                    "response-body-media-type-schema-added",
                    "now has a schema",
                ),
                (_, None, false) => (
                    Warning,
                    "response-body-media-type-schema-removed",
                    "no longer has a schema",
                ),
            };
            self.log.add(
                grade,
                rule,
                place,
                format!("{} {message}", after.media_type),
            );
        }
        for added in new.iter().filter(|it| !kept.contains(&it.media_type)) {
            self.log.add(
                Info,
                &format!("{subject}-media-type-added"),
                place,
                format!("{} is new", added.media_type),
            );
        }
    }
}

/// What tells a parameter from the others: in the path its position, as its name is never sent.
fn identity(operation: &Operation, parameter: &Parameter) -> (Location, String) {
    let position = || placeholders(&operation.path).position(|name| name == parameter.name);
    let name = match parameter.location {
        Location::Path => position().map_or_else(|| parameter.name.clone(), |at| at.to_string()),
        Location::Header => parameter.name.to_ascii_lowercase(),
        _ => parameter.name.clone(),
    };
    (parameter.location, name)
}

/// Each way to authenticate, as `key + oauth (read write)`.
fn ways(operation: &Operation) -> BTreeSet<String> {
    let scheme = |it: &crate::spec::Security| {
        let scopes =
            Vec::from_iter(BTreeSet::from_iter(it.scopes.iter().map(String::as_str))).join(" ");
        if scopes.is_empty() {
            it.name.clone()
        } else {
            format!("{} ({scopes})", it.name)
        }
    };
    let way = |way: &Vec<_>| match Vec::from_iter(BTreeSet::from_iter(way.iter().map(scheme)))
        .join(" + ")
    {
        text if text.is_empty() => "none".to_owned(),
        text => text,
    };
    operation.security.iter().map(way).collect()
}

/// The `x-sunset` of an operation or parameter, if that day has not come.
fn coming_sunset(owner: Node<'_>) -> Option<Date> {
    let date: Date = owner.text_of("x-sunset")?.get(..10)?.parse().ok()?;
    let today = jiff::tz::Offset::UTC
        .to_datetime(jiff::Timestamp::now())
        .date();
    (today < date).then_some(date)
}
