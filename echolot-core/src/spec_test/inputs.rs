//! The places of an operation's input, and the changes that are tried at each.

use std::collections::VecDeque;
use std::sync::Arc;

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::Value;

use super::case::{BODY, Case, Change, Edit, PATH, Step, is_in};
use super::edges::{self, EMPTY, MISSING, NULL};
use super::names::{Address, MARK, referred_noun};
use super::values::{MAP_KEY, UNUSED_IDS};
use crate::spec::{Field, Location, Media, Operation, Parameter, Shape, Type, placeholders};

/// The most places of one input that are varied; the outer ones come first.
const MAX_SLOTS: usize = 200;
const MAX_LAST_RESORTS: usize = 8;

pub(super) const PRESENT: &str = "is given";
pub(super) const RANDOM: &str = "has a random value";
const EXAMPLE: &str = "has the example's value";

/// A place in an input.
#[derive(Debug, Clone)]
pub(super) struct Slot {
    pub path: Vec<Step>,
    /// The name of the nearest field.
    pub name: String,
    pub shape: Arc<Shape>,
    pub required: bool,
    /// Whether the value travels as text, which has no types and no null.
    pub is_text: bool,
}

impl Slot {
    pub fn address(&self) -> Option<Address> {
        Address::of(&self.shape.format, &self.name).filter(|_| self.shape.kind == Type::String)
    }
}

/// What a request's ids may be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// Anything: the request only reads, or the user has allowed it.
    Any,
    /// It creates something, which may refer to anything but must not take the id of anything.
    Creates,
    /// It may change whatever it names.
    Changes,
}

/// The input of an operation, with one form of its body.
#[derive(Debug)]
pub(super) struct Inputs {
    pub root: Shape,
    pub slots: Vec<Slot>,
    pub media: Option<Media>,
    pub reach: Reach,
    is_patch: bool,
}

impl Inputs {
    /// One for each form of the body that is tested. `is_supplied` leaves a parameter to the user.
    pub fn of(
        operation: &Operation,
        reach: Reach,
        is_supplied: impl Fn(&Parameter) -> bool,
    ) -> Vec<Self> {
        let takes_body = !matches!(&*operation.method, "GET" | "HEAD");
        let body = operation.body.as_ref().filter(|_| takes_body);
        let content = body.map_or(&[][..], |body| &body.content);
        let preferred = Media::preferred(content);
        let is_other_form =
            |it: &&Media| it.has_fields() && !preferred.is_some_and(|p| std::ptr::eq(p, *it));
        let forms = content.iter().filter(is_other_form).map(Some);
        let one = |media: Option<&Media>| {
            let mut inputs = Self {
                root: root_shape(operation, media, &is_supplied),
                slots: Vec::new(),
                media: media.cloned(),
                reach,
                is_patch: operation.method == "PATCH",
            };
            inputs.slots = inputs.list_slots(operation);
            inputs
        };
        [preferred].into_iter().chain(forms).map(one).collect()
    }

    fn list_slots(&self, operation: &Operation) -> Vec<Slot> {
        let slot = |path: Vec<Step>, field: &Field, is_text| Slot {
            path,
            name: field.name.clone(),
            shape: field.shape.clone(),
            required: field.required,
            is_text,
        };
        let mut waiting = VecDeque::new();
        for part in &self.root.fields {
            let start = Step::Field(part.name.clone());
            if part.name == BODY {
                let is_text = !self.media.as_ref().is_some_and(Media::is_json);
                waiting.push_back(slot(vec![start], part, is_text));
                continue;
            }
            for field in &part.shape.fields {
                let is_json =
                    parameter(operation, &part.name, &field.name).is_some_and(Parameter::is_json);
                let path = vec![start.clone(), Step::Field(field.name.clone())];
                waiting.push_back(slot(path, field, !is_json));
            }
        }
        let mut slots = Vec::new();
        while let Some(outer) = waiting.pop_front().filter(|_| slots.len() < MAX_SLOTS) {
            let shape = &outer.shape;
            let mut add = |step: Step, shape: &Arc<Shape>, required| {
                let name = match &step {
                    Step::Field(name) => name.clone(),
                    _ => outer.name.clone(),
                };
                waiting.push_back(Slot {
                    path: [&outer.path[..], &[step]].concat(),
                    name,
                    shape: shape.clone(),
                    required,
                    is_text: outer.is_text,
                });
            };
            for field in &shape.fields {
                add(
                    Step::Field(field.name.clone()),
                    &field.shape,
                    field.required,
                );
            }
            if let Some(entry) = &shape.other_fields {
                add(Step::Field(MAP_KEY.to_owned()), entry, false);
            }
            if let Some(item) = shape.prefix_items.first().or(shape.items.as_ref()) {
                add(Step::Item, item, false);
            }
            for (index, variant) in shape.variants.iter().enumerate() {
                add(Step::Variant(index), variant, false);
            }
            slots.push(outer);
        }
        slots
    }

    pub fn slot(&self, path: &[Step]) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.path == path)
    }

    /// Whether a value at `slot` could name something that the request would then change.
    pub fn is_guarded(&self, slot: &Slot) -> bool {
        let noun = referred_noun(&slot.name);
        match self.reach {
            Reach::Any => false,
            _ if is_in(&slot.path, PATH) => true,
            Reach::Creates => slot.path.len() == 2 && noun.is_some_and(|it| it.is_empty()),
            Reach::Changes => noun.is_some(),
        }
    }

    /// Whether `edit` keeps clear of what the run did not create.
    fn allows(&self, slot: &Slot, edit: &Edit) -> bool {
        let in_path = is_in(&slot.path, PATH);
        match edit {
            Edit::Remove => !in_path,
            _ if !self.is_guarded(slot) => true,
            Edit::Set(Value::String(text)) if text.contains(MARK) => !text.contains(['/', '\0']),
            Edit::Set(Value::Number(number)) => {
                (number.as_f64()).is_some_and(|it| it >= UNUSED_IDS as f64 || it <= 0.0 && !in_path)
            }
            Edit::Set(value) => !in_path && (value.is_null() || value == "" || value.is_array()),
            _ => !in_path,
        }
    }

    /// The inputs to begin with, in the order in which they are likely to be accepted.
    pub fn starts(&self) -> Vec<Case> {
        let is_safe = self.reach == Reach::Any;
        let body = [Step::Field(BODY.to_owned())];
        let has_body = self.slot(&body).is_some_and(|slot| !slot.required);
        let smallest = |uses_examples| {
            let body = has_body.then(|| Change::new(&body, Edit::Typical, PRESENT));
            Case {
                changes: body.into_iter().collect(),
                uses_examples,
                is_listed: true,
                ..Case::default()
            }
        };
        // The examples of a request that writes would collide with each other.
        let mut starts = vec![smallest(is_safe), smallest(!is_safe)];
        let outermost = self.slots.iter().filter(|slot| slot.path.len() == 2);
        let optional = outermost.filter(|slot| !slot.required && !self.is_guarded(slot));
        let all: Vec<Change> = (optional.filter(|it| matches!(it.path[1], Step::Field(_))))
            .map(|slot| Change::new(&slot.path, Edit::Typical, PRESENT))
            .collect();
        let examples = self.media.iter().flat_map(Media::example_values);
        let own = self
            .slot(&body)
            .into_iter()
            .flat_map(|it| it.shape.examples.clone());
        for example in examples.chain(own) {
            starts.push(smallest(false).with(self.example_changes(&body, example)));
        }
        starts.extend([is_safe, !is_safe].map(|it| smallest(it).with(all.clone())));
        starts
    }

    /// Inputs with one optional value each, for an operation that refuses all of [`Self::starts`].
    pub fn last_resorts(&self) -> Vec<Case> {
        let smallest = self.starts().swap_remove(0);
        let optional = self.slots.iter().filter(|slot| {
            matches!(slot.path[..], [_, Step::Field(_)]) && !slot.required && !self.is_guarded(slot)
        });
        let with = |slot: &Slot| smallest.with([Change::new(&slot.path, Edit::Typical, PRESENT)]);
        optional.take(MAX_LAST_RESORTS).map(with).collect()
    }

    /// An example of the body field by field, so that it can be shrunk.
    fn example_changes(&self, body: &[Step], mut example: Value) -> Vec<Change> {
        self.disarm(&mut example, "", 0);
        let is_listed = |name: &String| self.slot(&[body, &[Step::Field(name.clone())]].concat());
        match example {
            Value::Object(fields) if fields.keys().any(|name| is_listed(name).is_some()) => {
                let changes = fields.into_iter().filter_map(|(name, value)| {
                    Some(Change::new(
                        &is_listed(&name)?.path,
                        Edit::Set(value),
                        EXAMPLE,
                    ))
                });
                changes.collect()
            }
            whole => vec![Change::new(body, Edit::Set(whole), EXAMPLE)],
        }
    }

    /// Takes the addresses out of an example, and the ids that could be those of something real.
    fn disarm(&self, value: &mut Value, name: &str, depth: usize) {
        match value {
            Value::Object(fields) => {
                fields.retain(|name, _| match (self.reach, referred_noun(name)) {
                    (Reach::Changes, Some(_)) => false,
                    (Reach::Creates, Some(noun)) => depth > 0 || !noun.is_empty(),
                    _ => true,
                });
                for (name, field) in fields {
                    self.disarm(field, name, depth + 1);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|it| self.disarm(it, name, depth)),
            Value::String(text) => {
                let by_value = match text.split_once("://") {
                    Some((scheme, _)) if !scheme.contains(' ') => Some(Address::Url),
                    _ => (text.contains('@') && !text.contains(' ')).then_some(Address::Email),
                };
                if let Some(address) = by_value.or_else(|| Address::of("", name)) {
                    *text = address.harmless();
                }
            }
            _ => {}
        }
    }

    /// The changes to try at `slot`, each on its own. The first gives it a typical value.
    pub fn changes_at(&self, slot: &Slot, random: &mut StdRng) -> Vec<Change> {
        let in_path = is_in(&slot.path, PATH);
        let is_listed = !slot.shape.choices.is_empty() || slot.shape.kind == Type::Boolean;
        let typical = (!slot.required && !is_listed).then(|| (Edit::Typical, PRESENT.to_owned()));
        let unknown = in_path.then(|| unused_id(&slot.shape, random)).flatten();
        let unknown = unknown.map(|id| (Edit::Set(id), "names nothing".to_owned()));
        let edges = edges::edges(slot, random).into_iter();
        let edges = typical.into_iter().chain(edges);
        let allowed = edges.filter(|(edit, _)| self.allows(slot, edit));
        (unknown.into_iter().chain(allowed))
            .map(|(edit, label)| Change::new(&slot.path, edit, label))
            .collect()
    }

    /// Whether servers differ, for good reasons, on whether this change makes an input invalid.
    pub fn is_arguable(&self, slot: &Slot, change: &Change, has_nullable: bool) -> bool {
        match change.label.as_str() {
            MISSING => slot.shape.has_default,
            // An empty parameter and a null often stand for one that is not given.
            EMPTY => slot.is_text && (!slot.required || slot.shape.has_default),
            NULL => !slot.required && (self.is_patch || !has_nullable) || slot.path.len() == 1,
            _ => slot.shape.is_file,
        }
    }

    /// Random values at about half of the places.
    pub fn random_changes(&self, random: &mut StdRng) -> Vec<Change> {
        let mut changes: Vec<Change> = Vec::new();
        let open = self.slots.iter().filter(|it| !self.is_guarded(it));
        // A random id would only get a 404.
        let open: Vec<&Slot> = open
            .filter(|it| self.slots.len() == 1 || referred_noun(&it.name).is_none())
            .collect();
        for slot in &open {
            if open.len() > 2 && !random.random_ratio(2, (open.len() as u32 / 4).max(4)) {
                continue;
            }
            if let Some(value) = edges::random_value(slot, random) {
                let change = Change::new(&slot.path, Edit::Set(value), RANDOM);
                if !changes.iter().any(|it| it.conflicts_with(&change)) {
                    changes.push(change);
                }
            }
        }
        changes
    }
}

pub(super) fn parameter<'a>(
    operation: &'a Operation,
    part: &str,
    name: &str,
) -> Option<&'a Parameter> {
    (operation.parameters.iter()).find(|it| it.location.name() == part && it.name == name)
}

/// A valid id that nothing is likely to have, if the schema has room for one.
pub(super) fn unused_id(shape: &Shape, random: &mut StdRng) -> Option<Value> {
    if let Some(variant) = shape.variants.first() {
        return unused_id(variant, random);
    }
    let no_references = Default::default();
    let mut maker = super::values::Maker::new(random.random(), true, &no_references);
    let field = Field {
        name: "id".to_owned(),
        required: true,
        shape: Arc::new(shape.clone()),
    };
    let id = maker.input(&object(vec![field]), &Case::default())["id"].take();
    let is_unused = match &id {
        _ if !shape.choices.is_empty() || shape.format.starts_with("date") => false,
        Value::String(text) => text.len() >= 8,
        other => other.as_f64().is_some_and(|it| it >= UNUSED_IDS as f64),
    };
    is_unused.then_some(id)
}

fn object(fields: Vec<Field>) -> Shape {
    Shape {
        kind: Type::Object,
        fields,
        ..Shape::default()
    }
}

fn root_shape(
    operation: &Operation,
    media: Option<&Media>,
    is_supplied: &impl Fn(&Parameter) -> bool,
) -> Shape {
    let field = |name: &str, required, shape| Field {
        name: name.to_owned(),
        required,
        shape: Arc::new(shape),
    };
    let of_parameter = |parameter: &Parameter| {
        let schema = parameter.schema.as_ref();
        let mut shape = schema.map(|it| it.shape()).unwrap_or_default();
        shape.examples.splice(..0, parameter.example_values());
        field(&parameter.name, parameter.required, shape)
    };
    // The path's parameters are in the path's order, and the spec may have forgotten one.
    let in_path = placeholders(&operation.path).map(|name| {
        let declared = parameter(operation, PATH, name);
        declared.map_or_else(|| field(name, true, Shape::default()), of_parameter)
    });
    let mut parts = vec![field(PATH, true, object(in_path.collect()))];
    for location in [Location::Query, Location::Header, Location::Cookie] {
        let own = operation.parameters.iter();
        let own = own.filter(|it| it.location == location && !is_supplied(it));
        let fields = own.map(of_parameter).collect();
        parts.push(field(location.name(), true, object(fields)));
    }
    parts.extend(media.map(|media| {
        let required = operation.body.as_ref().is_some_and(|body| body.required);
        let shape = match &media.schema {
            Some(schema) => schema.shape(),
            None if media.is_json() || media.has_fields() => object(Vec::new()),
            None => Shape::default(),
        };
        field(BODY, required, shape)
    }));
    object(parts)
}
