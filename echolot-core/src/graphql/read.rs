//! A schema in pieces that are small enough for a model.

use super::{Field, Schema, SchemaError, Type, TypeKind};

/// The room for definitions. Where they do not fit, names stand for them.
const MAX_BYTES: usize = 6000;
const MAX_DESCRIPTION_BYTES: usize = 100;

impl Schema {
    /// A small schema whole. Of a larger one, its operations and the names of its types.
    pub fn outline(&self) -> String {
        let whole = self.to_string().replace("\n\n", "\n");
        if whole.len() <= MAX_BYTES {
            return whole.trim_end().to_owned();
        }
        let room = MAX_BYTES / (self.roots().count() + 1);
        let mut parts = Vec::from_iter(self.roots().map(|(_, root)| definition(root, room)));
        let names = self.own_types().map(|it| &*it.name);
        parts.push(format!("Types: {}", within(names, ", ", room)));
        parts.join("\n")
    }

    /// The types and the fields (`Query.books`) that `wanted` names, separated by commas, with the
    /// types that they take and give as far as there is room. Any other word is searched for in
    /// the names of types and fields.
    pub fn describe(&self, wanted: &str) -> Result<String, SchemaError> {
        let names = Vec::from_iter(wanted.split([',', ' ']).filter(|it| !it.is_empty()));
        let room = MAX_BYTES / names.len().max(1);
        let (mut parts, mut used) = (Vec::new(), Vec::new());
        for name in &names {
            if let Some(found) = self.get(name) {
                parts.push(definition(found, room));
                used.extend(found.input_fields.iter().map(|it| it.r#type.named()));
                used.extend(found.fields.iter().flat_map(types_of));
            } else if let Some((owner, field)) = self.field(name) {
                let about = comment(field.description.as_deref());
                parts.push(format!("{}.{field}{about}", owner.name));
                let described = field.args.iter().filter(|it| it.description.is_some());
                let described = described
                    .map(|it| format!("  {}{}", it.name, comment(it.description.as_deref())));
                parts.extend(Some(within(described, "\n", room / 2)).filter(|it| !it.is_empty()));
                used.extend(types_of(field));
            } else {
                parts.push(self.search(name, room)?);
            }
        }
        let (mut text, mut shown) = (parts.join("\n"), names);
        for name in used {
            let related = self.own_types().find(|it| it.name == name);
            if let Some(related) = related.filter(|_| !shown.contains(&name)) {
                shown.push(name);
                let more = related.to_string();
                if more.len() <= MAX_BYTES / 3 && text.len() + more.len() <= MAX_BYTES {
                    text.extend(["\n", more.trim_end()]);
                }
            }
        }
        Ok(text)
    }

    /// The field `Type.name`, or the operation `name`.
    fn field(&self, name: &str) -> Option<(&Type, &Field)> {
        let (owners, name) = match name.split_once('.') {
            Some((owner, name)) => (Vec::from_iter(self.get(owner)), name),
            None => (self.roots().map(|(_, root)| root).collect(), name),
        };
        (owners.into_iter())
            .find_map(|owner| Some((owner, owner.fields.iter().find(|it| it.name == name)?)))
    }

    fn search(&self, word: &str, room: usize) -> Result<String, SchemaError> {
        let lower = word.rsplit('.').next().unwrap_or(word).to_lowercase();
        let holds = |name: &str| name.to_lowercase().contains(&lower);
        let types = self.own_types().filter(|it| holds(&it.name));
        let fields = self.own_types().flat_map(|owner| {
            let found = owner.members().filter(|(name, ..)| holds(name));
            found.map(|(name, ..)| format!("{}.{name}", owner.name))
        });
        match within(types.map(|it| it.name.clone()).chain(fields), ", ", room) {
            none if none.is_empty() => Err(SchemaError::NotFound(word.to_owned())),
            found => Ok(format!("Names with `{word}`: {found}")),
        }
    }
}

fn types_of(field: &Field) -> impl Iterator<Item = &str> {
    let taken = field.args.iter().map(|it| &it.r#type);
    field.r#type.iter().chain(taken).map(|it| it.named())
}

/// A type with descriptions if they fit, else without, else with the names of its fields alone.
fn definition(of: &Type, room: usize) -> String {
    let lines = of
        .members()
        .map(|(_, line, about)| format!("  {line}{}\n", comment(about)));
    let lines = String::from_iter(lines);
    let mut head = of.head();
    if of.kind == TypeKind::Interface {
        let names = within(
            of.possible_types.iter().map(|it| it.named()),
            ", ",
            room / 4,
        );
        head = format!("# Implemented by {names}\n{head}");
    }
    let about = comment(of.description.as_deref());
    let plain = of.to_string();
    if lines.is_empty() {
        head + &about
    } else if lines.len() <= room {
        format!("{head} {{{about}\n{lines}}}")
    } else if plain.len() <= room {
        plain.trim_end().to_owned()
    } else {
        let names = within(of.members().map(|(name, ..)| name), ", ", room);
        format!("{head}, of which {}.FIELD shows more: {names}", of.name)
    }
}

/// The start of a description, to stand at the end of a line.
fn comment(description: Option<&str>) -> String {
    let line = description.and_then(|it| it.trim().lines().next());
    let start = line.map(|it| &it[..it.floor_char_boundary(MAX_DESCRIPTION_BYTES)]);
    start.map(|it| format!(" # {it}")).unwrap_or_default()
}

/// As many of `parts` as fit into `room`, and the number of the others.
fn within(parts: impl Iterator<Item = impl AsRef<str>>, separator: &str, room: usize) -> String {
    let (mut text, mut left_out) = (String::new(), 0);
    for part in parts {
        if text.len() > room {
            left_out += 1;
        } else {
            text.extend([if text.is_empty() { "" } else { separator }, part.as_ref()]);
        }
    }
    if left_out > 0 {
        text += &format!("{separator}and {left_out} more; a part of a name finds them");
    }
    text
}
