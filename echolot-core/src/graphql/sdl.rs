//! Writing a schema in the schema definition language.

use std::fmt;

use super::{Field, InputValue, Schema, Type, TypeKind, TypeRef};

impl fmt::Display for TypeRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, &self.of_type) {
            (TypeKind::List, Some(inner)) => write!(f, "[{inner}]"),
            (TypeKind::NonNull, Some(inner)) => write!(f, "{inner}!"),
            _ => f.write_str(self.named()),
        }
    }
}

impl fmt::Display for InputValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.r#type)?;
        (self.default_value.iter()).try_for_each(|value| write!(f, " = {value}"))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if !self.args.is_empty() {
            write!(f, "({})", joined(&self.args, ", "))?;
        }
        (self.r#type.iter()).try_for_each(|it| write!(f, ": {it}"))?;
        match (self.is_deprecated, self.deprecation_reason.as_deref()) {
            (true, Some(reason)) => write!(
                f,
                " @deprecated(reason: {})",
                serde_json::Value::from(reason)
            ),
            (true, None) => f.write_str(" @deprecated"),
            (false, _) => Ok(()),
        }
    }
}

impl Type {
    /// All that stands before the braces.
    pub(super) fn head(&self) -> String {
        let Self { name, .. } = self;
        let implements = match joined(&self.interfaces, " & ") {
            none if none.is_empty() => none,
            names => format!(" implements {names}"),
        };
        match self.kind {
            TypeKind::Object => format!("type {name}{implements}"),
            TypeKind::Interface => format!("interface {name}{implements}"),
            TypeKind::Union => format!("union {name} = {}", joined(&self.possible_types, " | ")),
            TypeKind::Enum => format!("enum {name}"),
            TypeKind::InputObject => format!("input {name}"),
            TypeKind::Scalar | TypeKind::List | TypeKind::NonNull => format!("scalar {name}"),
        }
    }

    /// The name, the definition and the description of each field or value.
    pub(super) fn members(&self) -> impl Iterator<Item = (&str, String, Option<&str>)> {
        let fields = self.fields.iter().chain(&self.enum_values);
        let inputs = self.input_fields.iter();
        fields
            .map(|it| (&*it.name, it.to_string(), it.description.as_deref()))
            .chain(inputs.map(|it| (&*it.name, it.to_string(), it.description.as_deref())))
    }
}

/// Without descriptions.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members = String::from_iter(self.members().map(|(_, line, _)| format!("  {line}\n")));
        if members.is_empty() {
            writeln!(f, "{}", self.head())
        } else {
            writeln!(f, "{} {{\n{members}}}", self.head())
        }
    }
}

/// Without descriptions and directives.
impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_usual =
            |(word, root): (&str, &Type)| root.name == word[..1].to_uppercase() + &word[1..];
        if !self.roots().all(is_usual) {
            let roots = self
                .roots()
                .map(|(word, it)| format!("  {word}: {}\n", it.name));
            writeln!(f, "schema {{\n{}}}\n", String::from_iter(roots))?;
        }
        f.write_str(&joined(self.own_types(), "\n"))
    }
}

fn joined(parts: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    Vec::from_iter(parts.into_iter().map(|it| it.to_string())).join(separator)
}
