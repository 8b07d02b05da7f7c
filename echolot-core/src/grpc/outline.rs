//! A schema in pieces that are small enough for a model.

use std::collections::{HashSet, VecDeque};

use prost_reflect::{Kind, MethodDescriptor};

use super::describe::type_name;
use super::schema::unknown;
use super::{Field, Method, Schema, SchemaError};

const MAX_BYTES: usize = 6000;

impl Schema {
    /// A small schema whole, and of a larger one the names of its services and methods. The
    /// reflection service itself is left out.
    pub(crate) fn outline(&self) -> String {
        let services = self.services();
        let services =
            Vec::from_iter(services.filter(|it| !it.full_name().starts_with("grpc.reflection.")));
        let methods = Vec::from_iter(services.iter().flat_map(|it| it.methods()));
        let (whole, is_whole) = definitions(&methods, Vec::new());
        if is_whole {
            return whole;
        }
        let with_methods = services.iter().map(|service| {
            let names = Vec::from_iter(service.methods().map(|it| it.name().to_owned()));
            format!("{}: {}", service.full_name(), names.join(", "))
        });
        match within(with_methods) {
            (text, true) => text,
            _ => within(services.iter().map(|it| it.full_name().to_owned())).0,
        }
    }

    /// The services, methods (`Service/Method`) and types that `wanted` names, separated by commas,
    /// with the types that they use as far as there is room. Packages may be left out.
    pub fn describe(&self, wanted: &str) -> Result<String, SchemaError> {
        let (mut methods, mut types) = (Vec::new(), Vec::new());
        for name in wanted.split([',', ' ']).filter(|it| !it.is_empty()) {
            let dotted = format!(".{}", name.trim_start_matches(['.', '/']).replace('/', "."));
            let is_meant = |full: &str| full == &dotted[1..] || full.ends_with(&dotted);
            let before = methods.len() + types.len();
            for service in self.services() {
                let is_whole = is_meant(service.full_name());
                methods
                    .extend((service.methods()).filter(|it| is_whole || is_meant(it.full_name())));
            }
            let enums = self.pool.all_enums().map(Kind::Enum);
            let all = self.pool.all_messages().map(Kind::Message).chain(enums);
            types.extend(all.filter(|it| is_meant(&type_name(it))));
            if methods.len() + types.len() == before {
                let methods = self.services().flat_map(|it| Vec::from_iter(it.methods()));
                let known = Vec::from_iter(methods.map(|it| path_of(&it)));
                return Err(unknown("there is no service, method or type", name, &known));
            }
        }
        Ok(definitions(&methods, types).0)
    }
}

fn path_of(method: &MethodDescriptor) -> String {
    format!("{}/{}", method.parent_service().full_name(), method.name())
}

/// A line for each method and for each type that they or `types` use, the nearest first, and
/// whether all have found room.
fn definitions(methods: &[MethodDescriptor], types: Vec<Kind>) -> (String, bool) {
    let signatures = methods.iter();
    let signatures =
        signatures.map(|it| format!("{}/{}", it.parent_service().full_name(), Method::of(it)));
    let mut waiting = VecDeque::from(types);
    waiting.extend(methods.iter().map(|it| Kind::Message(it.input())));
    waiting.extend(methods.iter().map(|it| Kind::Message(it.output())));
    let mut shown = HashSet::new();
    let types = std::iter::from_fn(|| {
        loop {
            let kind = waiting.pop_front()?;
            let name = type_name(&kind);
            // These have JSON forms of their own, which their fields would not tell.
            if name.starts_with("google.protobuf.") || !shown.insert(name.clone()) {
                continue;
            }
            match kind {
                Kind::Message(message) => {
                    waiting.extend(message.fields().map(|it| it.kind()));
                    if !message.is_map_entry() {
                        let fields = message.fields().map(|it| Field::of(&it).to_string());
                        return Some(format!("{name} {{{}}}", Vec::from_iter(fields).join(", ")));
                    }
                }
                Kind::Enum(it) => {
                    let values = Vec::from_iter(it.values().map(|it| it.name().to_owned()));
                    return Some(format!("enum {name} {{{}}}", values.join(", ")));
                }
                _ => {}
            }
        }
    });
    within(signatures.chain(types))
}

/// As many of `lines` as there is room for, and whether that is all.
fn within(mut lines: impl Iterator<Item = String>) -> (String, bool) {
    let mut text = String::new();
    while let Some(line) = lines.next() {
        // The first line is never cut, as half of a secret would not be masked.
        if !text.is_empty() && text.len() + line.len() > MAX_BYTES {
            let more = lines.count() + 1;
            return (format!("{text}… {more} more; ask for them by name"), false);
        }
        text.extend([&line, "\n"]);
    }
    (text.trim_end().to_owned(), true)
}
