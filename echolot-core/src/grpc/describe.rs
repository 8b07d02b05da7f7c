//! A schema as plain data, and as a list for people.

use std::fmt;

use prost_reflect::{FieldDescriptor, Kind, MethodDescriptor};
use serde::Serialize;

use super::{Schema, only_reads};

/// The services of a [`Schema`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// In the order of the file or the server.
    pub services: Vec<Service>,
}

/// A gRPC service.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Service {
    /// Its name with its package.
    pub name: String,
    /// Its methods.
    pub methods: Vec<Method>,
}

/// A method of a service.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Method {
    /// Its name without the service.
    pub name: String,
    /// Which sides send several messages.
    pub kind: CallKind,
    /// The type of its request.
    pub input: String,
    /// The type of its response.
    pub output: String,
    /// Whether it is marked `idempotency_level = NO_SIDE_EFFECTS`.
    pub no_side_effects: bool,
    /// The fields of its request.
    pub fields: Vec<Field>,
}

/// A field of a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Field {
    /// Its key in JSON.
    pub name: String,
    /// Its type as a `.proto` file has it, such as `repeated string`.
    pub r#type: String,
    /// The group of which only one field may be set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oneof: Option<String>,
}

/// Which sides of a call send several messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
#[non_exhaustive]
pub enum CallKind {
    /// Neither.
    Unary,
    /// The server.
    ServerStreaming,
    /// The client.
    ClientStreaming,
    /// Both.
    Bidirectional,
}

impl Schema {
    /// The services with their methods.
    pub fn description(&self) -> Description {
        let services = self.services().map(|service| Service {
            name: service.full_name().to_owned(),
            methods: service.methods().map(|it| Method::of(&it)).collect(),
        });
        Description {
            services: services.collect(),
        }
    }
}

impl Method {
    pub(super) fn of(method: &MethodDescriptor) -> Self {
        Self {
            name: method.name().to_owned(),
            kind: match (method.is_client_streaming(), method.is_server_streaming()) {
                (false, false) => CallKind::Unary,
                (false, true) => CallKind::ServerStreaming,
                (true, false) => CallKind::ClientStreaming,
                (true, true) => CallKind::Bidirectional,
            },
            input: method.input().full_name().to_owned(),
            output: method.output().full_name().to_owned(),
            no_side_effects: only_reads(method),
            fields: method.input().fields().map(|it| Field::of(&it)).collect(),
        }
    }
}

impl Field {
    pub(super) fn of(field: &FieldDescriptor) -> Self {
        let r#type = match field.kind() {
            Kind::Message(entry) if field.is_map() => format!(
                "map<{}, {}>",
                type_name(&entry.map_entry_key_field().kind()),
                type_name(&entry.map_entry_value_field().kind())
            ),
            kind if field.is_list() => format!("repeated {}", type_name(&kind)),
            kind => type_name(&kind),
        };
        let oneof = (field.containing_oneof()).filter(|it| it.fields().len() > 1);
        Self {
            name: field.json_name().to_owned(),
            r#type,
            oneof: oneof.map(|it| it.name().to_owned()),
        }
    }
}

pub(super) fn type_name(kind: &Kind) -> String {
    match kind {
        Kind::Message(it) => it.full_name().to_owned(),
        Kind::Enum(it) => it.full_name().to_owned(),
        scalar => format!("{scalar:?}"),
    }
}

impl From<CallKind> for String {
    fn from(kind: CallKind) -> Self {
        kind.to_string()
    }
}

impl fmt::Display for CallKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unary => "unary",
            Self::ServerStreaming => "server streaming",
            Self::ClientStreaming => "client streaming",
            Self::Bidirectional => "bidirectional streaming",
        })
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            name,
            kind,
            input,
            output,
            ..
        } = self;
        let mark = self.no_side_effects.then_some(", no side effects");
        let mark = mark.unwrap_or_default();
        write!(f, "{name} ({kind}{mark}): {input} → {output}")
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.r#type)?;
        (self.oneof.iter()).try_for_each(|group| write!(f, " (oneof {group})"))
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for service in self.description().services {
            writeln!(f, "{}", service.name)?;
            for method in service.methods {
                writeln!(f, "  {method}")?;
                (method.fields.iter()).try_for_each(|field| writeln!(f, "    {field}"))?;
            }
        }
        Ok(())
    }
}
