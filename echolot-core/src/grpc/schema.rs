//! The services of a server or a file, with their types.

use std::fmt;
use std::sync::Arc;

use prost_reflect::prost_types::method_options::IdempotencyLevel;
use prost_reflect::{DescriptorPool, MethodDescriptor, ServiceDescriptor};

use super::Descriptors;
use crate::workspace::{near_matches, typo_of};

/// How many names an error lists.
const MAX_LISTED: usize = 30;

/// Services, their methods and their messages. It displays as a list of all methods, each with the
/// fields of its request.
#[derive(Clone)]
pub struct Schema {
    pub(super) pool: DescriptorPool,
    services: Arc<[String]>,
    notes: Arc<[String]>,
}

/// A schema cannot be read, lacks what was asked for, or does not fit a message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SchemaError(pub(super) String);

impl Schema {
    pub(super) fn new(pool: DescriptorPool, services: Vec<String>, notes: Vec<String>) -> Self {
        Self {
            pool,
            services: services.into(),
            notes: notes.into(),
        }
    }

    /// The schema of a server that lists `services`, and has sent these `descriptors`.
    pub(crate) fn reflected(
        mut descriptors: Descriptors,
        mut services: Vec<String>,
    ) -> Result<Self, SchemaError> {
        let undescribed = services.extract_if(.., |it| !descriptors.defines(it));
        let mut notes = Vec::from_iter(
            undescribed
                .map(|it| format!("the server lists the service {it} without describing it")),
        );
        notes.extend(descriptors.replace_undefined().iter().map(|it| {
            format!("the server does not describe the type {it}, so its fields are bytes or numbers, and its methods are left out")
        }));
        let pool = descriptors.into_pool().map_err(|error| {
            SchemaError(format!(
                "the server's description of itself cannot be read ({}: {error}); name the service's .proto file",
                error.file().unwrap_or_default()
            ))
        })?;
        Ok(Self::new(pool, services, notes))
    }

    /// What a server left out of its description, a line each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(super) fn services(&self) -> impl Iterator<Item = ServiceDescriptor> {
        let names = self.services.iter();
        names.filter_map(|it| self.pool.get_service_by_name(it))
    }

    /// Whether it has a service of exactly this name.
    pub(crate) fn has_service(&self, name: &str) -> bool {
        self.pool.get_service_by_name(name).is_some()
    }

    /// The service with this name. Its package may be left out where that leaves one.
    pub(super) fn service(&self, name: &str) -> Result<ServiceDescriptor, SchemaError> {
        if let Some(service) = self.pool.get_service_by_name(name) {
            return Ok(service);
        }
        let mut namesakes = self.services().filter(|it| it.name() == name);
        match (namesakes.next(), namesakes.next()) {
            (Some(only), None) => Ok(only),
            _ => Err(unknown("there is no service", name, &self.services)),
        }
    }

    pub(crate) fn method(&self, service: &str, rpc: &str) -> Result<MethodDescriptor, SchemaError> {
        let service = self.service(service)?;
        let found = service.methods().find(|it| it.name() == rpc);
        found.ok_or_else(|| {
            let names = Vec::from_iter(service.methods().map(|it| it.name().to_owned()));
            unknown(
                &format!("{} has no method", service.full_name()),
                rpc,
                &names,
            )
        })
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.services.iter()).finish()
    }
}

/// Whether the method is marked as free of side effects.
pub(crate) fn only_reads(method: &MethodDescriptor) -> bool {
    let options = method.method_descriptor_proto().options.as_ref();
    options.is_some_and(|it| it.idempotency_level() == IdempotencyLevel::NoSideEffects)
}

/// Says that `name` is none of `known`, and what to write in its place.
pub(super) fn unknown(problem: &str, name: &str, known: &[String]) -> SchemaError {
    let meant = typo_of(name, known.iter().map(String::as_str));
    let advice = match (meant, known.len()) {
        (Some(meant), _) => format!("did you mean `{meant}`?"),
        (None, 0) => "there are none".to_owned(),
        (None, ..=MAX_LISTED) => format!("use one of {}", known.join(", ")),
        (None, count) => {
            let mut some = near_matches(name, known);
            if some.is_empty() {
                some = known[..MAX_LISTED].to_vec();
            }
            format!("there are {count}, such as {}", some.join(", "))
        }
    };
    SchemaError(format!("{problem} `{name}`; {advice}"))
}
