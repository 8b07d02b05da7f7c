//! The differences between one old and one new schema, and their grades.
//!
//! A request's schema breaks clients when it allows less than before, and a response's when it
//! allows more.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::change::Grade::{self, Breaking, Info, Warning};
use super::role::Role;
use super::view::{Alternative, View};
use crate::spec::text::{Node, NodeId};

pub(super) struct Found {
    pub grade: Grade,
    pub rule: &'static str,
    /// The step to the field that it is about; empty for the schema itself.
    pub step: String,
    pub message: String,
    /// Where it is written.
    pub old: Option<NodeId>,
    pub new: Option<NodeId>,
}

/// The schemas of a field, the items or a branch, and the step there.
pub(super) type Below<'a> = (String, View<'a>, View<'a>);

/// The grades of a change in a request and in a response.
type Grades = (Grade, Grade);
const NARROWS: Grades = (Breaking, Info);
const WIDENS: Grades = (Info, Breaking);
const HARMLESS: Grades = (Info, Info);

/// A keyword, whether it is an upper limit, and its rules: for increased, decreased, set and unset.
#[rustfmt::skip]
const LIMITS: [(&str, bool, [&str; 4]); 10] = [
    ("maximum", true, ["-max-increased", "-max-decreased", "-max-set", "-max-unset"]),
    ("minimum", false, ["-min-increased", "-min-decreased", "-min-set", "-min-unset"]),
    ("maxLength", true, ["-max-length-increased", "-max-length-decreased", "-max-length-set", "-max-length-unset"]),
    ("minLength", false, ["-min-length-increased", "-min-length-decreased", "", ""]),
    ("maxItems", true, ["-max-items-increased", "-max-items-decreased", "-max-items-set", "-max-items-unset"]),
    ("minItems", false, ["-min-items-increased", "-min-items-decreased", "", ""]),
    ("maxContains", true, ["-max-contains-increased", "-max-contains-decreased", "-max-contains-set", "-max-contains-unset"]),
    ("minContains", false, ["-min-contains-increased", "-min-contains-decreased", "", ""]),
    ("maxProperties", true, ["-max-properties-increased", "-max-properties-decreased", "-max-properties-set", "-max-properties-unset"]),
    ("minProperties", false, ["-min-properties-increased", "-min-properties-decreased", "", ""]),
];

/// What a keyword holds.
#[derive(Clone, Copy)]
enum Holds {
    Value,
    /// A schema, and the step to what it applies to.
    Schema(&'static str),
    /// Schemas by position or by name.
    Schemas,
}

/// The remaining keywords. Each allows less when it is added.
#[rustfmt::skip]
const OTHER_CONSTRAINTS: [(&str, Holds); 17] = [
    ("multipleOf", Holds::Value), ("uniqueItems", Holds::Value), ("dependentRequired", Holds::Value),
    ("contentMediaType", Holds::Value), ("contentEncoding", Holds::Value), ("not", Holds::Value), ("if", Holds::Value),
    ("then", Holds::Schema("")), ("else", Holds::Schema("")), ("contentSchema", Holds::Schema("")),
    ("contains", Holds::Schema("[*]")), ("unevaluatedItems", Holds::Schema("[*]")),
    ("propertyNames", Holds::Schema(".*")), ("unevaluatedProperties", Holds::Schema(".*")),
    ("prefixItems", Holds::Schemas), ("patternProperties", Holds::Schemas), ("dependentSchemas", Holds::Schemas),
];

pub(super) fn compare<'a>(
    old: &View<'a>,
    new: &View<'a>,
    role: Role,
) -> (Vec<Found>, Vec<Below<'a>>) {
    let mut it = Comparison {
        old,
        new,
        role,
        found: Vec::new(),
        below: Vec::new(),
    };
    if let Some(word) = new.choice().or(old.choice()) {
        it.alternatives(word);
    } else if it.types() {
        it.null();
        it.listed_values();
        it.limits();
        it.texts();
        it.other_constraints();
        it.properties();
    }
    (it.found, it.below)
}

pub(super) struct Comparison<'v, 'a> {
    pub old: &'v View<'a>,
    pub new: &'v View<'a>,
    pub role: Role,
    pub found: Vec<Found>,
    pub below: Vec<Below<'a>>,
}

impl<'a> Comparison<'_, 'a> {
    /// A change of the keyword `key`.
    fn add(
        &mut self,
        key: &str,
        (request, response): Grades,
        rule: &'static str,
        message: impl Into<String>,
    ) {
        self.found.push(Found {
            grade: if self.role.is_request() {
                request
            } else {
                response
            },
            rule,
            step: String::new(),
            message: message.into(),
            old: self.old.origin(key),
            new: self.new.origin(key),
        });
    }

    /// Pairs the branches by what is most telling first, and reports those that are left.
    fn alternatives(&mut self, word: &str) {
        type Likeness = for<'a> fn(&Alternative<'a>, &Alternative<'a>) -> bool;
        let likenesses: [Likeness; 4] = [
            |a, b| a.branch.zip(b.branch).is_some_and(|(a, b)| a.same(b)),
            |a, b| a.name().is_some() && a.name() == b.name(),
            |a, b| a.view.types() == b.view.types() && a.fields() == b.fields(),
            // Two schemas with names of their own are not versions of one.
            |a, b| a.view.types() == b.view.types() && a.name().and(b.name()).is_none(),
        ];
        let (mut olds, mut news) = (self.old.alternatives(), self.new.alternatives());
        let old_types: BTreeSet<&str> = olds.iter().flat_map(|it| it.view.types()).collect();
        for is_like in likenesses {
            olds.retain(|old| {
                let like = news.iter().position(|new| is_like(old, new));
                let pair = like.map(|at| (String::new(), old.view.clone(), news.remove(at).view));
                self.below.extend(pair);
                like.is_none()
            });
        }
        let label =
            |it: &Alternative<'a>| it.name().map_or_else(|| type_text(&it.view), str::to_owned);
        let (key, removed, added) = match word {
            "one-of" => ("oneOf", "-one-of-removed", "-one-of-added"),
            _ => ("anyOf", "-any-of-removed", "-any-of-added"),
        };
        for old in &olds {
            self.add(
                key,
                NARROWS,
                removed,
                format!("the alternative {} was removed", label(old)),
            );
        }
        for new in &news {
            let is_known_type = key == "anyOf" && new.view.types().is_subset(&old_types);
            let grades = if is_known_type { HARMLESS } else { WIDENS };
            self.add(
                key,
                grades,
                added,
                format!("the alternative {} was added", label(new)),
            );
        }
    }

    /// Whether the types have enough in common to go on.
    fn types(&mut self) -> bool {
        let (old, new) = (self.old, self.new);
        if old.types() == new.types() && old.format() == new.format() {
            return true;
        }
        // One value in a query is also a list of one.
        if self.role == Role::Parameter
            && new.parts.allows("array")
            && !old.parts.allows("array")
            && !old.parts.allows("object")
        {
            self.add("type", HARMLESS, "-type-generalized", "became a list");
            self.below
                .push((String::new(), old.clone(), new.under("items")));
            return false;
        }
        let (grades, rule) = if includes(new, old, self.role.is_json()) {
            (WIDENS, "-type-generalized")
        } else if includes(old, new, self.role.is_json()) {
            (NARROWS, "-type-specialized")
        } else {
            ((Breaking, Breaking), "-type-changed")
        };
        let rule = if self.role.is_request() && grades == NARROWS {
            "-type-changed"
        } else {
            rule
        };
        self.add(
            "type",
            grades,
            rule,
            format!(
                "the type changed from {} to {}",
                type_text(old),
                type_text(new)
            ),
        );
        grades != (Breaking, Breaking) || old.types() == new.types()
    }

    fn null(&mut self) {
        match (self.old.is_nullable(), self.new.is_nullable()) {
            (false, true) => self.add("type", WIDENS, "-became-nullable", "may now be null"),
            (true, false) => self.add(
                "type",
                NARROWS,
                "-became-not-nullable",
                "may no longer be null",
            ),
            _ => {}
        }
    }

    fn listed_values(&mut self) {
        // Such a list is open to more values, so only a loss matters.
        let key = "x-extensible-enum";
        let open = |view: &View<'a>| {
            Some(
                view.parts
                    .first(key)?
                    .items()
                    .map(canonical)
                    .collect::<BTreeSet<_>>(),
            )
        };
        if let Some((old, new)) = open(self.old)
            .zip(open(self.new))
            .filter(|(old, new)| !old.is_subset(new))
        {
            let message = format!("no longer allows {}", some_of(old.difference(&new)));
            self.add(key, NARROWS, "-x-extensible-enum-value-removed", message);
        }
        // A client may rely on a constant, but should expect a list to grow.
        let more = (
            Info,
            if self.old.parts.first("const").is_some() {
                Breaking
            } else {
                Warning
            },
        );
        match (listed(self.old), listed(self.new)) {
            (None, Some(new)) => self.add(
                "enum",
                NARROWS,
                "-became-enum",
                format!("is now limited to {}", some_of(new.iter())),
            ),
            (Some(_), None) => self.add(
                "enum",
                more,
                "-enum-removed",
                "is no longer limited to listed values",
            ),
            (Some(old), Some(new)) => {
                if !old.is_subset(&new) {
                    self.add(
                        "enum",
                        NARROWS,
                        "-enum-value-removed",
                        format!("no longer allows {}", some_of(old.difference(&new))),
                    );
                }
                if !new.is_subset(&old) {
                    self.add(
                        "enum",
                        more,
                        "-enum-value-added",
                        format!("now also allows {}", some_of(new.difference(&old))),
                    );
                }
            }
            (None, None) => {}
        }
    }

    fn limits(&mut self) {
        for (key, is_upper, [increased, decreased, set, unset]) in LIMITS {
            let (old, new) = (
                limit(self.old, key, is_upper),
                limit(self.new, key, is_upper),
            );
            let (grades, rule) = match (old, new) {
                (Some(old), Some(new)) => match new.partial_cmp(&old) {
                    Some(Ordering::Greater) => (if is_upper { WIDENS } else { NARROWS }, increased),
                    Some(Ordering::Less) => (if is_upper { NARROWS } else { WIDENS }, decreased),
                    _ => continue,
                },
                // The server may always have had this limit.
                (None, Some(_)) => ((Warning, Info), set),
                (Some(_), None) => (
                    if key == "maxLength" {
                        WIDENS
                    } else {
                        (Info, Warning)
                    },
                    unset,
                ),
                (None, None) => continue,
            };
            let text = |limit: Option<(f64, i8)>| match limit {
                Some((number, 0)) => number.to_string(),
                Some((number, _)) => format!("{number} (exclusive)"),
                None => "none".to_owned(),
            };
            self.add(
                key,
                grades,
                rule,
                format!("`{key}` changed from {} to {}", text(old), text(new)),
            );
        }
    }

    fn texts(&mut self) {
        let of_default = if self.role == Role::Parameter {
            NARROWS
        } else {
            HARMLESS
        };
        for key in ["pattern", "default"] {
            let [old, new] = [self.old, self.new].map(|it| it.parts.first(key).map(canonical));
            let (grades, rule) = match (key, &old, new.as_deref()) {
                _ if old == new => continue,
                ("pattern", _, Some("\".*\"")) => (HARMLESS, "-pattern-generalized"),
                ("pattern", None, _) => (NARROWS, "-pattern-added"),
                ("pattern", _, None) => (HARMLESS, "-pattern-removed"),
                ("pattern", ..) => ((Warning, Info), "-pattern-changed"),
                (_, None, _) => (of_default, "-default-value-added"),
                (_, _, None) => (of_default, "-default-value-removed"),
                _ => (of_default, "-default-value-changed"),
            };
            let [old, new] = [old, new].map(|it| it.unwrap_or_else(|| "none".to_owned()));
            self.add(
                key,
                grades,
                rule,
                format!("`{key}` changed from {old} to {new}"),
            );
        }
    }

    /// Compares a keyword, or one of its entries, that `label` names.
    fn constraint(&mut self, key: &str, label: &str, holds: Holds, nodes: [Option<Node<'a>>; 2]) {
        match (nodes, holds) {
            ([None, Some(_)], _) => self.add(
                key,
                NARROWS,
                "-constraint-added",
                format!("`{label}` was added"),
            ),
            ([Some(_), None], _) => self.add(
                key,
                WIDENS,
                "-constraint-removed",
                format!("`{label}` was removed"),
            ),
            ([Some(old), Some(new)], Holds::Schema(step)) if old.is_map() && new.is_map() => {
                self.below.push((
                    step.to_owned(),
                    self.old.of_node(old),
                    self.new.of_node(new),
                ));
            }
            ([Some(old), Some(new)], Holds::Schemas) => {
                let names = |node: Node<'a>| {
                    let positions = (0..node.items().len()).map(|at| at.to_string());
                    positions.chain(node.entries().map(|(name, _)| name.to_owned()))
                };
                let step = if key == "prefixItems" { "[*]" } else { ".*" };
                for name in names(old).chain(names(new)).collect::<BTreeSet<_>>() {
                    let nodes = [old, new].map(|it| it.child(&name));
                    self.constraint(key, &format!("{key}/{name}"), Holds::Schema(step), nodes);
                }
            }
            ([Some(old), Some(new)], _) if canonical(old) != canonical(new) => {
                self.add(
                    key,
                    (Breaking, Breaking),
                    "-constraint-changed",
                    format!("`{label}` changed"),
                );
            }
            _ => {}
        }
    }

    fn other_constraints(&mut self) {
        for (key, holds) in OTHER_CONSTRAINTS {
            let idle = if key == "uniqueItems" {
                "false"
            } else {
                "true"
            };
            let nodes =
                [self.old, self.new].map(|it| it.parts.first(key).filter(|it| it.text() != idle));
            self.constraint(key, key, holds, nodes);
        }
        let key = "additionalProperties";
        match [self.old, self.new].map(|view| view.parts.all(key).any(|it| it.text() == "false")) {
            [false, true] => self.add(
                key,
                (Warning, Info),
                "-became-closed",
                "no longer allows other properties",
            ),
            [true, false] => self.add(key, HARMLESS, "-became-open", "now allows other properties"),
            _ => {}
        }
        for (key, step) in [("items", "[*]"), (key, ".*")] {
            let (old, new) = (self.old.under(key), self.new.under(key));
            let count = [&old, &new]
                .iter()
                .filter(|it| !it.parts.nodes.is_empty())
                .count();
            if count == 2 || count == 1 && key == "items" {
                self.below.push((step.to_owned(), old, new));
            }
        }
    }
}

/// Whether the type and format of `wide` allow all that those of `narrow` do.
fn includes(wide: &View<'_>, narrow: &View<'_>, is_json: bool) -> bool {
    let (wides, narrows) = (wide.types(), narrow.types());
    let has = |name: &&str| {
        wides.contains(name)
            || *name == "integer" && wides.contains("number")
            || !is_json && wides.contains("string")
    };
    let formats = (wide.format(), narrow.format());
    (wides.is_empty() || !narrows.is_empty() && narrows.iter().all(has))
        && (formats.0 == formats.1
            || matches!(
                formats,
                ("", _)
                    | ("double", "float")
                    | ("int64", "int32")
                    | ("bigint", "int32" | "int64")
                    | ("date-time", "date" | "time")
            ))
}

fn type_text(view: &View<'_>) -> String {
    let types = Vec::from_iter(view.types()).join(" or ");
    let types = if types.is_empty() { "any" } else { &types };
    match view.format() {
        "" => types.to_owned(),
        format => format!("{types} ({format})"),
    }
}

/// JSON that is the same for `1` and `1.0`, for any order of keys, and for the place of the
/// named schemas in either version of OpenAPI.
fn canonical(node: Node<'_>) -> String {
    let mut value = node.to_value();
    value.sort_all_objects();
    match value.as_f64() {
        Some(number) if value.is_f64() => number.to_string(),
        _ => value
            .to_string()
            .replace("#/definitions/", "#/components/schemas/"),
    }
}

/// The only values that all parts allow, without null.
fn listed(view: &View<'_>) -> Option<BTreeSet<String>> {
    let lists = view
        .parts
        .all("enum")
        .map(|list| list.items().map(canonical).collect());
    let constants = view
        .parts
        .all("const")
        .map(|only| BTreeSet::from([canonical(only)]));
    let mut values: BTreeSet<String> = lists.chain(constants).reduce(|a, b| &a & &b)?;
    values.remove("null");
    Some(values)
}

fn some_of<'a>(values: impl Iterator<Item = &'a String>) -> String {
    const MAX_NAMED_VALUES: usize = 10;
    let values: Vec<&str> = values.map(String::as_str).collect();
    match values.split_at_checked(MAX_NAMED_VALUES) {
        Some((named, rest @ [_, ..])) => format!("{} and {} more", named.join(", "), rest.len()),
        _ => values.join(", "),
    }
}

/// The strictest limit, with -1 or 1 where it is exclusive, so that limits order by what they allow.
fn limit(view: &View<'_>, key: &str, is_upper: bool) -> Option<(f64, i8)> {
    let exclusive = match key {
        "maximum" => "exclusiveMaximum",
        "minimum" => "exclusiveMinimum",
        "minContains" => return Some((view.parts.greatest(key).unwrap_or(1.0), 0)),
        _ if is_upper => return view.parts.least(key).map(|it| (it, 0)),
        _ => return Some((view.parts.greatest(key).unwrap_or(0.0), 0)),
    };
    let inward = if is_upper { -1 } else { 1 };
    let limits = view.parts.nodes.iter().flat_map(|node| {
        let plain = node
            .number_of(key)
            .map(|it| (it, inward * i8::from(node.flag(exclusive))));
        plain
            .into_iter()
            .chain(node.number_of(exclusive).map(|it| (it, inward)))
    });
    limits.reduce(|a, b| if (a < b) == is_upper { a } else { b })
}
