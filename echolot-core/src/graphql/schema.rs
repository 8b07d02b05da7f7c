//! A schema, in the shape that introspection gives it.

use serde::{Deserialize, Deserializer};

/// Asks a server for its schema, with only what every version of the specification has.
pub const INTROSPECTION_QUERY: &str = "query IntrospectionQuery { __schema {
  queryType { name } mutationType { name } subscriptionType { name }
  types { kind name description
    fields(includeDeprecated: true) { name description args { ...Input } type { ...Ref } isDeprecated deprecationReason }
    inputFields { ...Input } interfaces { ...Ref } possibleTypes { ...Ref }
    enumValues(includeDeprecated: true) { name description isDeprecated deprecationReason } } } }
fragment Input on __InputValue { name description type { ...Ref } defaultValue }
fragment Ref on __Type { kind name ofType { kind name ofType { kind name ofType { kind name
  ofType { kind name ofType { kind name ofType { kind name ofType { kind name } } } } } } } }";

/// The types of a GraphQL server. It displays in the schema definition language.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Schema {
    /// The type of queries.
    pub(crate) query_type: Option<TypeRef>,
    /// The type of mutations.
    pub(crate) mutation_type: Option<TypeRef>,
    /// The type of subscriptions.
    pub(crate) subscription_type: Option<TypeRef>,
    /// Every named type, the built-in ones too.
    pub(crate) types: Vec<Type>,
}

/// A named type.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub(crate) struct Type {
    /// What it is.
    pub kind: TypeKind,
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: Option<String>,
    /// The fields of an object or interface.
    #[serde(default, deserialize_with = "list")]
    pub fields: Vec<Field>,
    /// The fields of an input object.
    #[serde(default, deserialize_with = "list")]
    pub input_fields: Vec<InputValue>,
    /// The interfaces that it implements.
    #[serde(default, deserialize_with = "list")]
    pub interfaces: Vec<TypeRef>,
    /// The members of a union, or the implementations of an interface.
    #[serde(default, deserialize_with = "list")]
    pub possible_types: Vec<TypeRef>,
    /// The values of an enum, which have no type and no arguments.
    #[serde(default, deserialize_with = "list")]
    pub enum_values: Vec<Field>,
}

/// The kind of a type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub(crate) enum TypeKind {
    /// `scalar`.
    Scalar,
    /// `type`.
    #[default]
    Object,
    /// `interface`.
    Interface,
    /// `union`.
    Union,
    /// `enum`.
    Enum,
    /// `input`.
    InputObject,
    /// `[…]`, only in a [`TypeRef`].
    List,
    /// `…!`, only in a [`TypeRef`].
    NonNull,
}

/// A use of a type. It displays as it is written, such as `[Book!]!`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub(crate) struct TypeRef {
    /// What it is.
    #[serde(default)]
    pub kind: TypeKind,
    /// The name, unless it is a list or non-null.
    pub name: Option<String>,
    /// What a list or non-null wraps.
    pub of_type: Option<Box<TypeRef>>,
}

/// A field of an object or interface, or a value of an enum.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub(crate) struct Field {
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: Option<String>,
    /// Its arguments.
    #[serde(default, deserialize_with = "list")]
    pub args: Vec<InputValue>,
    /// Its type.
    pub r#type: Option<TypeRef>,
    /// Whether it should no longer be used.
    #[serde(default)]
    pub is_deprecated: bool,
    /// What to use instead.
    pub deprecation_reason: Option<String>,
}

/// An argument, or a field of an input object.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub(crate) struct InputValue {
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: Option<String>,
    /// Its type.
    pub r#type: TypeRef,
    /// Its default, as it is written in a query.
    pub default_value: Option<String>,
}

/// Why there is no schema, or no such part of it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SchemaError {
    /// The server answered with errors, as one does that has introspection turned off.
    #[error("the server gave no schema: {0}")]
    Refused(String),
    /// The answer is not one to an introspection query.
    #[error("the answer is no GraphQL schema: {0}")]
    Invalid(String),
    /// No type or field has this name, or one like it.
    #[error("the schema has no type or field like `{0}`")]
    NotFound(String),
}

/// Introspection gives `null` for a list that does not apply.
fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(json: D) -> Result<Vec<T>, D::Error> {
    Option::deserialize(json).map(Option::unwrap_or_default)
}

impl Schema {
    /// Reads a server's answer to [`INTROSPECTION_QUERY`].
    pub fn from_introspection(json: &str) -> Result<Self, SchemaError> {
        #[derive(Deserialize)]
        struct Answer {
            data: Option<Data>,
            /// Tools save the schema with `data` around it or without.
            #[serde(rename = "__schema")]
            schema: Option<Schema>,
            #[serde(default, deserialize_with = "list")]
            errors: Vec<Problem>,
        }
        #[derive(Deserialize)]
        struct Data {
            #[serde(rename = "__schema")]
            schema: Option<Schema>,
        }
        #[derive(Deserialize)]
        struct Problem {
            message: String,
        }
        let answer: Answer =
            serde_json::from_str(json).map_err(|error| SchemaError::Invalid(error.to_string()))?;
        match (
            answer.data.and_then(|data| data.schema).or(answer.schema),
            answer.errors.first(),
        ) {
            (Some(schema), _) => Ok(schema),
            (None, Some(problem)) => Err(SchemaError::Refused(problem.message.clone())),
            (None, None) => Err(SchemaError::Invalid("it has no `data.__schema`".into())),
        }
    }

    /// The type with this name.
    pub(crate) fn get(&self, name: &str) -> Option<&Type> {
        self.types.iter().find(|it| it.name == name)
    }

    /// The types of queries, mutations and subscriptions, each with its keyword.
    pub(crate) fn roots(&self) -> impl Iterator<Item = (&'static str, &Type)> {
        let roots = [
            ("query", &self.query_type),
            ("mutation", &self.mutation_type),
            ("subscription", &self.subscription_type),
        ];
        (roots.into_iter())
            .filter_map(|(word, root)| Some((word, self.get(root.as_ref()?.named())?)))
    }

    /// The types that the server defines itself.
    pub(super) fn own_types(&self) -> impl Iterator<Item = &Type> {
        const BUILT_IN: [&str; 5] = ["String", "Int", "Float", "Boolean", "ID"];
        let is_own = |it: &&Type| !it.name.starts_with("__") && !BUILT_IN.contains(&&*it.name);
        self.types.iter().filter(is_own)
    }
}

impl TypeRef {
    /// The name inside any list and non-null.
    pub fn named(&self) -> &str {
        match &self.of_type {
            Some(inner) => inner.named(),
            None => self.name.as_deref().unwrap_or_default(),
        }
    }
}
