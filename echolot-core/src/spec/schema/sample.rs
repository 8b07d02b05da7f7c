//! Data that fits a schema: its types, formats, limits and field names.

use std::collections::HashSet;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value};

use super::discriminator::{Branch, Discriminator};
use super::handle::read_texts;
use super::parts::Parts;
use super::{Schema, Side, strings};
use crate::spec::files::Files;
use crate::spec::text::{Kind, Node, NodeId};

/// Below this depth, or after this many values, only what is required is made.
const FULL_DEPTH: usize = 6;
const FULL_VALUES: usize = 1_500;
/// Below this depth, or after this many values, nothing is made.
const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 50_000;
/// How often a value that turns out not to fit is made again.
const ATTEMPTS: usize = 8;

/// Makes data from schemas. The same seed gives the same data.
#[derive(Debug)]
pub struct Sampler {
    random: StdRng,
    echo: Vec<(String, String)>,
    required_only: bool,
    use_examples: bool,
}

impl Sampler {
    /// A sampler with this seed.
    pub fn new(seed: u64) -> Self {
        Self {
            random: StdRng::seed_from_u64(seed),
            echo: Vec::new(),
            required_only: false,
            use_examples: true,
        }
    }

    /// Gives the outermost object's fields of these names these values, where they fit.
    #[must_use]
    pub(crate) fn echoing(mut self, fields: &[(String, String)]) -> Self {
        self.echo = fields.to_vec();
        self
    }

    /// Leaves out the optional fields of objects, unless the schema has an example of the whole.
    #[must_use]
    pub(crate) fn required_only(mut self) -> Self {
        self.required_only = true;
        self
    }

    /// Makes fresh values where the schema has examples, too.
    pub(crate) fn without_examples(mut self) -> Self {
        self.use_examples = false;
        self
    }

    /// A value that fits the schema, and is finite even if the schema refers to itself.
    /// For a schema that nothing fits, it is a near miss.
    pub fn value(&mut self, schema: &Schema) -> Value {
        self.named(schema, "")
    }

    /// As [`Self::value`], for a field or parameter called `name`.
    pub(in crate::spec) fn named(&mut self, schema: &Schema, name: &str) -> Value {
        let handle = schema.handle();
        let mut first = None;
        for attempt in 0..ATTEMPTS {
            let mut walk = Walk {
                files: &handle.files,
                side: schema.side(),
                random: &mut self.random,
                echo: if attempt < 2 { &self.echo } else { &[] },
                use_examples: self.use_examples && attempt % 2 == 0 && attempt < 4,
                lean: attempt >= 4 && attempt % 2 == 0,
                // The last tries may need an optional field, such as one that tells branches apart.
                required_only: self.required_only && attempt < ATTEMPTS - 3,
                attempt,
                above: Vec::new(),
                made: 0,
            };
            let value = walk
                .value(&[handle.node()], name)
                .unwrap_or_else(|| Map::new().into());
            if schema.accepts(&value) {
                return value;
            }
            first.get_or_insert(value);
        }
        first.unwrap_or_default()
    }
}

/// The property of a discriminator, and its value for the branch that was taken.
type Tag<'a> = (&'a str, Value);

/// One try at a value. Its methods give `None` where the value would have to contain itself.
struct Walk<'a> {
    files: &'a Files,
    side: Side,
    random: &'a mut StdRng,
    echo: &'a [(String, String)],
    use_examples: bool,
    /// Leaves out all that is optional.
    lean: bool,
    /// Leaves out optional fields, but still gives a list an item.
    required_only: bool,
    attempt: usize,
    /// The schemas whose values enclose the one being made.
    above: Vec<NodeId>,
    made: usize,
}

impl<'a> Walk<'a> {
    fn value(&mut self, schemas: &[Node<'a>], name: &str) -> Option<Value> {
        let parts = Parts::of(self.files, schemas.iter().copied());
        let nullable = parts.nullable();
        let id = schemas.first().map(|schema| schema.id());
        let mut value = None;
        if self.above.len() < MAX_DEPTH && !id.is_some_and(|id| self.above.contains(&id)) {
            self.above.extend(id);
            value = self.choose(parts, name, 0, None);
            self.above
                .truncate(self.above.len() - usize::from(id.is_some()));
        }
        value.or(nullable.then_some(Value::Null))
    }

    fn full(&self) -> bool {
        !self.lean && self.above.len() <= FULL_DEPTH && self.made < FULL_VALUES
    }

    /// Takes one branch of each `oneOf` and `anyOf` from the `settled`th on, then makes the value.
    fn choose(
        &mut self,
        parts: Parts<'a>,
        name: &str,
        settled: usize,
        tag: Option<&Tag<'a>>,
    ) -> Option<Value> {
        self.made += 1;
        if self.made > MAX_VALUES {
            return None;
        }
        if let Some(value) = self.stated(&parts) {
            return Some(value);
        }
        let choices = parts
            .nodes
            .iter()
            .flat_map(|&node| ["oneOf", "anyOf"].map(|key| Some((node, node.get(key)?))));
        let Some((owner, choice)) = choices
            .flatten()
            .filter(|(_, choice)| choice.items().len() > 0)
            .nth(settled)
        else {
            let (parts, inherited) = self.with_heir(parts);
            return self.typed(&parts, name, tag.or(inherited.as_ref()));
        };
        let mut branches: Vec<Node<'a>> = choice.items().collect();
        let tags = Discriminator::of(self.files, owner).map(|it| (it.property, it.branches()));
        let tag_of = |branch: Node<'a>| {
            let (property, all) = tags.as_ref()?;
            let found = all.iter().find(|it| it.node.id() == branch.id())?;
            Some((*property, found.tags.first()?.clone()))
        };
        let is_taken = |branch: &&Node<'a>| {
            let target = self.files.follow(**branch);
            target.is_some_and(|target| parts.has(target))
        };
        if let Some(&taken) = branches.iter().find(is_taken) {
            let own = tag_of(taken);
            return self.choose(parts, name, settled + 1, tag.or(own.as_ref()));
        }
        let turn = if self.attempt < 2 {
            0
        } else {
            self.random.random_range(0..branches.len())
        };
        branches.rotate_left(turn);
        branches.sort_by_key(|branch| branch.text_of("type") == Some("null"));
        branches.into_iter().find_map(|branch| {
            let mut parts = parts.clone();
            parts.add(branch);
            self.choose(parts, name, settled + 1, tag_of(branch).as_ref().or(tag))
        })
    }

    /// Where the branches of a discriminator inherit: the one among `parts`, or else the first.
    fn with_heir(&self, mut parts: Parts<'a>) -> (Parts<'a>, Option<Tag<'a>>) {
        let mut all = (parts.nodes.iter()).filter_map(|&node| Discriminator::of(self.files, node));
        let Some(choice) = all.rfind(|choice| choice.list_key.is_none()) else {
            return (parts, None);
        };
        let branches = choice.branches();
        let heirs = &branches[..branches.len().saturating_sub(1)];
        let is_node = |node: &Node<'a>| heirs.iter().find(|heir| heir.node.id() == node.id());
        let taken = parts.nodes.iter().find_map(is_node).or(heirs.first());
        let Some(Branch { node, tags }) = taken else {
            return (parts, None);
        };
        parts.add(*node);
        (
            parts,
            tags.first().map(|tag| (choice.property, tag.clone())),
        )
    }

    /// The value that the schema itself names.
    fn stated(&mut self, parts: &Parts<'a>) -> Option<Value> {
        let example = || {
            parts
                .first("example")
                .or_else(|| parts.first("examples")?.items().next())
                .or_else(|| parts.first("default"))
        };
        let example =
            self.use_examples
                .then(example)
                .flatten()
                .filter(|example| match example.kind() {
                    // In a request, a null would show nothing of what can be sent.
                    Kind::Null => self.side == Side::Response && parts.nullable(),
                    _ => is_of_type(*example, parts),
                });
        let listed = || {
            let choices: Vec<Node<'a>> = parts
                .all("enum")
                .min_by_key(|choices| choices.len())?
                .items()
                .filter(|choice| choice.kind() != Kind::Null)
                .collect();
            (!choices.is_empty()).then(|| choices[self.random.random_range(0..choices.len())])
        };
        parts
            .first("const")
            .or(example)
            .or_else(listed)
            .map(Node::to_value)
    }

    fn typed(&mut self, parts: &Parts<'a>, name: &str, tag: Option<&Tag<'a>>) -> Option<Value> {
        let has = |keys: &[&str]| keys.iter().any(|key| parts.first(key).is_some());
        let common = |name: &&str| {
            let allows =
                |own: Node<'_>| own.text() == *name || (own.text(), *name) == ("number", "integer");
            parts
                .all("type")
                .all(|types| types.items().chain([types]).any(allows))
        };
        let declared = parts
            .types()
            .filter(common)
            .min_by_key(|name| *name == "null")
            .or_else(|| parts.types().next());
        Some(match declared {
            Some("null") => Value::Null,
            Some("boolean") => self.random.random::<bool>().into(),
            Some("integer") => self.number(parts, name, true),
            Some("number") => self.number(parts, name, false),
            Some("array") => self.list(parts, name)?,
            Some("object") => self.object(parts, tag)?,
            None if has(&["properties", "required", "additionalProperties"]) => {
                self.object(parts, tag)?
            }
            None if has(&["items", "prefixItems"]) => self.list(parts, name)?,
            None if has(&["minimum", "maximum"]) => self.number(parts, name, false),
            // What a request creates is seldom a person, and its name may have to fit into a path.
            _ if self.required_only && matches!(name, "name" | "owner") => {
                strings::make(parts, "slug", self.random).into()
            }
            _ => strings::make(parts, name, self.random).into(),
        })
    }

    fn object(&mut self, parts: &Parts<'a>, tag: Option<&Tag<'a>>) -> Option<Value> {
        let required: Vec<&'a str> = parts
            .all("required")
            .flat_map(Node::items)
            .map(Node::text)
            .chain(tag.map(|(property, _)| *property))
            .collect();
        let needed: HashSet<&str> = required.iter().copied().collect();
        let least = parts.greatest("minProperties").unwrap_or(0.0) as usize;
        let room = parts.least("maxProperties").map_or(usize::MAX, |most| {
            (most as usize).saturating_sub(needed.len())
        });
        let extra: Vec<Node<'a>> = parts
            .all("additionalProperties")
            .filter(|schema| schema.is_map())
            .collect();
        let listed = parts
            .all("properties")
            .flat_map(Node::entries)
            .map(|(name, _)| name);
        let with_optional = self.full() && !self.required_only;
        let count = parts.all("properties").map(Node::len).sum();
        let room_for = if with_optional { count } else { needed.len() };
        let (mut fields, mut optional) = (Map::with_capacity(room_for), 0);
        let mut seen = HashSet::with_capacity(count + 1);
        for name in listed.chain(required).filter(|name| seen.insert(*name)) {
            let is_needed = needed.contains(name);
            if !is_needed && (optional >= room || !with_optional && fields.len() >= least) {
                continue;
            }
            let field = parts.property(name);
            if field.flag(self.side.absent_flag()) {
                continue;
            }
            let schemas: Vec<Node<'a>> = parts
                .all("properties")
                .filter_map(|properties| properties.get(name))
                .collect();
            let echoed = self
                .echo
                .iter()
                .find(|(own, _)| self.above.len() == 1 && own == name);
            let value = match (echoed, tag) {
                (_, Some((key, tag))) if *key == name => Some(tag.clone()),
                (Some((_, text)), _) => Some(read_texts(field, &[text])),
                _ => self.value(if schemas.is_empty() { &extra } else { &schemas }, name),
            };
            match value {
                Some(value) => drop(fields.insert(name.to_owned(), value)),
                None if is_needed => return None,
                None => continue,
            }
            optional += usize::from(!is_needed);
        }
        let shows_a_map = fields.is_empty() && !extra.is_empty() && room > 0 && with_optional;
        for number in fields.len()..least.max(usize::from(shows_a_map)) {
            let Some(value) = self.value(&extra, "") else {
                break;
            };
            fields.insert(format!("key{}", number + 1), value);
        }
        Some(fields.into())
    }

    fn list(&mut self, parts: &Parts<'a>, name: &str) -> Option<Value> {
        let fixed: Vec<Node<'a>> = parts
            .all("prefixItems")
            .chain(parts.all("items"))
            .flat_map(Node::items)
            .collect();
        let rest: Vec<Node<'a>> = parts
            .all("items")
            .chain(parts.all("contains"))
            .filter(|schema| schema.is_map())
            .collect();
        let least = parts.greatest("minItems").unwrap_or(0.0) as usize;
        let wanted = match self.above.len() {
            _ if !fixed.is_empty() => fixed.len(),
            _ if !self.full() => usize::from(parts.first("contains").is_some()),
            ..=2 if self.side == Side::Response => self.random.random_range(2..=3),
            _ => 1,
        };
        let wanted = wanted
            .min(
                parts
                    .least("maxItems")
                    .map_or(usize::MAX, |most| most as usize),
            )
            .max(least)
            .min(MAX_VALUES);
        let (mut items, mut seen) = (Vec::new(), HashSet::new());
        let (unique, use_examples) = (parts.flag("uniqueItems"), self.use_examples);
        for _ in 0..wanted * 8 {
            if items.len() == wanted {
                break;
            }
            let schemas = fixed
                .get(items.len())
                .map_or(&rest[..], std::slice::from_ref);
            let Some(item) = self.value(schemas, name.strip_suffix('s').unwrap_or(name)) else {
                break;
            };
            if !unique || seen.insert(item.to_string()) {
                items.push(item);
            }
            // Examples would make every item the same.
            self.use_examples = false;
        }
        self.use_examples = use_examples;
        (items.len() >= least).then(|| items.into())
    }

    fn number(&mut self, parts: &Parts<'a>, name: &str, whole: bool) -> Value {
        let bound = |key, open_key, strictest: fn(&Parts<'a>, &str) -> Option<f64>| match strictest(
            parts, open_key,
        ) {
            Some(open) => Some((open, true)),
            None => strictest(parts, key).map(|limit| (limit, parts.flag(open_key))),
        };
        let (low, high) = (
            bound("minimum", "exclusiveMinimum", Parts::greatest),
            bound("maximum", "exclusiveMaximum", Parts::least),
        );
        let narrow = low
            .zip(high)
            .map(|((low, _), (high, _))| (high - low) / 4.0)
            .filter(|step| (f64::MIN_POSITIVE..0.01).contains(step));
        let step = parts
            .greatest("multipleOf")
            .filter(|step| *step > 0.0)
            .unwrap_or(if whole { 1.0 } else { narrow.unwrap_or(0.01) });
        let step = if whole && step < 1.0 { 1.0 } else { step };
        // Counted in steps, so that every value is a multiple.
        let steps = |limit: f64| (limit / step * 1e6).round() / 1e6;
        let first = low.map_or(f64::MIN, |(low, open)| {
            if open {
                steps(low).floor() + 1.0
            } else {
                steps(low).ceil()
            }
        });
        let last = high
            .map_or(f64::MAX, |(high, open)| {
                if open {
                    steps(high).ceil() - 1.0
                } else {
                    steps(high).floor()
                }
            })
            .max(first);
        let (from, to) = strings::usual_range(name);
        let fit = |usual: f64| usual.max(first).min(last);
        let from = fit((from / step).ceil());
        let to = fit((to / step).floor().max(from + 3.0));
        let count = from + (self.random.random::<f64>() * (to - from + 1.0)).floor();
        let value = count.min(to) * step;
        let rounded = || format!("{value:.12}").parse::<f64>().unwrap_or(value);
        match if value.fract() == 0.0 {
            value
        } else {
            rounded()
        } {
            value if value.fract() == 0.0 && value.abs() < 9e18 => (value as i64).into(),
            value => value.into(),
        }
    }
}

fn is_of_type(value: Node<'_>, parts: &Parts<'_>) -> bool {
    let fits = match value.kind() {
        Kind::Null | Kind::Alias => return false,
        Kind::Bool => parts.allows("boolean"),
        Kind::Number => parts.allows("number") || parts.allows("integer"),
        Kind::String => parts.allows("string"),
        Kind::List => parts.allows("array"),
        Kind::Map => parts.allows("object"),
    };
    fits || parts.types().next().is_none()
}
