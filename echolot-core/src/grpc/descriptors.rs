//! Makes one pool of file descriptors that a compiler would refuse.
//!
//! Servers register files under other names than those by which they are imported, send one twice,
//! or leave out those that only define options. Users have a service's own files, but seldom all
//! that these import. So imports and custom options play no part here: every file sees all types.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use prost_reflect::prost_types::field_descriptor_proto::Type;
use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto,
    UninterpretedOption,
};
use prost_reflect::{DescriptorError, DescriptorPool};

/// The file through which all others see each other.
const EVERYTHING: &str = "(all files)";
/// An `Any` may hold these although no field names them.
const COMMON_TYPES: [&str; 7] = [
    "any",
    "duration",
    "empty",
    "field_mask",
    "struct",
    "timestamp",
    "wrappers",
];

static ERROR_DETAILS: LazyLock<Option<FileDescriptorProto>> = LazyLock::new(|| {
    let file = protox::file::File::from_source("(error details)", include_str!("rpc.proto"));
    file.ok().map(Into::into)
});

/// The types that an answer may have although its schema lacks them.
pub(super) static BUILT_IN: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let mut descriptors = Descriptors::default();
    descriptors.add_common_types();
    descriptors.into_pool().unwrap_or_default()
});

/// The files of a schema, while they are gathered.
#[derive(Clone, Default)]
pub(crate) struct Descriptors {
    files: Vec<FileDescriptorProto>,
    /// The full names of all messages, enums and services.
    defined: HashSet<String>,
}

impl Descriptors {
    pub const MAX_FILES: usize = 2000;

    pub fn len(&self) -> usize {
        self.files.len()
    }

    pub fn defines(&self, name: &str) -> bool {
        self.defined.contains(name)
    }

    /// Adds what `file` defines and no earlier file does.
    pub fn add(&mut self, mut file: FileDescriptorProto) {
        let package = file.package().to_owned();
        let is_new = |name: &str| !self.defined.contains(&joined(&package, name));
        file.message_type.retain(|it| is_new(it.name()));
        file.enum_type.retain(|it| is_new(it.name()));
        file.service.retain(|it| is_new(it.name()));
        simplify(&mut file);
        let is_namesake = self.files.iter().any(|it| it.name == file.name);
        if file.message_type.is_empty() && file.enum_type.is_empty() && file.service.is_empty() {
            if is_namesake || file.extension.is_empty() && file.dependency.is_empty() {
                return;
            }
        } else if is_namesake {
            file.name = Some(format!("{} ({})", file.name(), self.files.len()));
        }
        let services = file.service.iter().map(|it| it.name());
        let names = services.chain(file.enum_type.iter().map(|it| it.name()));
        self.defined.extend(names.map(|it| joined(&package, it)));
        each_message(&package, &mut file.message_type, &mut |name, message| {
            let enums = message.enum_type.iter();
            self.defined.extend(enums.map(|it| joined(name, it.name())));
            self.defined.insert(name.to_owned());
        });
        self.files.push(file);
    }

    /// The files that are imported and are not here by that name.
    pub fn absent_imports(&self) -> BTreeSet<String> {
        let present: HashSet<_> = self.files.iter().map(|it| it.name()).collect();
        let imports = self.files.iter().flat_map(|it| &it.dependency);
        let absent = imports.filter(|it| !present.contains(it.as_str()));
        absent.cloned().collect()
    }

    /// The types that are used, and neither defined nor built in.
    pub fn undefined_types(&mut self) -> BTreeSet<String> {
        let mut names = self.unresolved();
        names.retain(|name| built_in(name).is_none());
        names
    }

    fn unresolved(&mut self) -> BTreeSet<String> {
        let (defined, mut names) = (&self.defined, BTreeSet::new());
        let mut note = |scope: &str, name: &str| {
            if !resolves(defined, scope, name) {
                names.insert(name.trim_start_matches('.').to_owned());
            }
        };
        for file in &mut self.files {
            for method in file.service.iter().flat_map(|it| &it.method) {
                note(file.package(), method.input_type());
                note(file.package(), method.output_type());
            }
            each_field(file, &mut |scope, field| note(scope, field.type_name()));
        }
        names
    }

    fn add_common_types(&mut self) {
        let global = DescriptorPool::global();
        let common = COMMON_TYPES.map(|it| format!("google/protobuf/{it}.proto"));
        for file in common.iter().filter_map(|it| global.get_file_by_name(it)) {
            self.add(file.file_descriptor_proto().clone());
        }
        ERROR_DETAILS.iter().for_each(|it| self.add(it.clone()));
    }

    /// Adds only what is used: loading the built-in types takes as long as a call.
    fn add_built_in(&mut self) {
        // `Api` needs `Type`, which needs `SourceContext`.
        for _ in 0..3 {
            let unresolved = self.unresolved();
            let files = Vec::from_iter(unresolved.iter().filter_map(|it| built_in(it)));
            if files.is_empty() {
                break;
            }
            files.into_iter().for_each(|file| self.add(file));
        }
        if self.defines("google.protobuf.Any") {
            self.add_common_types();
        }
    }

    /// Makes do without the types that a server did not describe: such a message is `bytes`, such
    /// an enum a number, and a method that takes or gives one is left out. Gives their names.
    pub fn replace_undefined(&mut self) -> BTreeSet<String> {
        let names = self.undefined_types();
        let lacks = |name: &str| names.contains(name.trim_start_matches('.'));
        let defined = &self.defined;
        for file in self.files.iter_mut().filter(|_| !names.is_empty()) {
            for service in &mut file.service {
                (service.method).retain(|it| !lacks(it.input_type()) && !lacks(it.output_type()));
            }
            each_field(file, &mut |scope, field| {
                if lacks(field.type_name()) && !resolves(defined, scope, field.type_name()) {
                    let is_enum = field.r#type() == Type::Enum;
                    field.set_type(if is_enum { Type::Int32 } else { Type::Bytes });
                    (field.type_name, field.default_value) = (None, None);
                }
            });
        }
        names
    }

    pub fn into_pool(mut self) -> Result<DescriptorPool, DescriptorError> {
        self.add_built_in();
        let everything = FileDescriptorProto {
            name: Some(EVERYTHING.to_owned()),
            dependency: self.files.iter().map(|it| it.name().to_owned()).collect(),
            public_dependency: (0..).take(self.files.len()).collect(),
            ..FileDescriptorProto::default()
        };
        for file in &mut self.files {
            file.dependency = vec![EVERYTHING.to_owned()];
            file.public_dependency.clear();
            file.weak_dependency.clear();
        }
        let mut pool = DescriptorPool::new();
        pool.add_file_descriptor_protos(self.files.into_iter().chain([everything]))?;
        Ok(pool)
    }
}

/// The file of a type that needs none from the user or the server.
fn built_in(name: &str) -> Option<FileDescriptorProto> {
    if let Some(name) = name.strip_prefix("google.rpc.") {
        let name = name.split('.').next()?;
        let defines =
            |it: &&FileDescriptorProto| it.message_type.iter().any(|it| it.name() == name);
        return ERROR_DETAILS.as_ref().filter(defines).cloned();
    }
    let global = name
        .starts_with("google.protobuf.")
        .then(DescriptorPool::global)?;
    let file = match global.get_message_by_name(name) {
        Some(message) => message.parent_file(),
        None => global.get_enum_by_name(name)?.parent_file(),
    };
    Some(file.file_descriptor_proto().clone())
}

fn joined(scope: &str, name: &str) -> String {
    match scope {
        "" => name.to_owned(),
        _ => format!("{scope}.{name}"),
    }
}

/// Whether `name` means a type where it stands. A scalar field has no type's name.
fn resolves(defined: &HashSet<String>, scope: &str, name: &str) -> bool {
    if let Some(full) = name.strip_prefix('.') {
        return defined.contains(full);
    }
    let outer = scope.rmatch_indices('.').map(|(at, _)| &scope[..at]);
    let mut scopes = [scope].into_iter().chain(outer).chain([""]);
    name.is_empty() || scopes.any(|scope| defined.contains(&joined(scope, name)))
}

/// Visits the messages at any depth, each with its full name.
fn each_message(
    scope: &str,
    messages: &mut [DescriptorProto],
    visit: &mut dyn FnMut(&str, &mut DescriptorProto),
) {
    for message in messages {
        let name = joined(scope, message.name());
        visit(&name, message);
        each_message(&name, &mut message.nested_type, visit);
    }
}

/// Visits the fields and the extensions, each with the scope that it stands in.
fn each_field(
    file: &mut FileDescriptorProto,
    visit: &mut dyn FnMut(&str, &mut FieldDescriptorProto),
) {
    let package = file.package().to_owned();
    file.extension.iter_mut().for_each(|it| visit(&package, it));
    each_message(&package, &mut file.message_type, &mut |name, message| {
        let fields = message.field.iter_mut().chain(&mut message.extension);
        fields.for_each(|it| visit(name, it));
    });
}

/// Drops the options that play no part in a call, with the definitions of custom ones, and reads
/// an edition as proto2, whose fields also know whether they are set.
fn simplify(file: &mut FileDescriptorProto) {
    macro_rules! keep_needed_options {
        ($item:expr) => {{
            ($item.options.iter_mut()).for_each(|it| it.uninterpreted_option.retain(is_needed));
            $item.options.take_if(|it| *it == Default::default());
        }};
    }
    let simplify_enum = |it: &mut EnumDescriptorProto| {
        keep_needed_options!(it);
        it.value.iter_mut().for_each(|it| it.options = None);
    };
    let is_data = |it: &FieldDescriptorProto| {
        let extendee = it.extendee().trim_start_matches('.');
        !extendee.starts_with("google.protobuf.")
    };
    file.syntax.take_if(|it| it != "proto3");
    file.options = None;
    file.extension.retain(is_data);
    file.enum_type.iter_mut().for_each(simplify_enum);
    for service in &mut file.service {
        service.options = None;
        (service.method.iter_mut()).for_each(|it| keep_needed_options!(it));
    }
    each_message("", &mut file.message_type, &mut |_, message| {
        keep_needed_options!(message);
        message.extension.retain(is_data);
        message.enum_type.iter_mut().for_each(simplify_enum);
        (message.oneof_decl.iter_mut()).for_each(|it| it.options = None);
        (message.extension_range.iter_mut()).for_each(|it| it.options = None);
    });
    each_field(file, &mut |_, field| keep_needed_options!(field));
}

fn is_needed(option: &UninterpretedOption) -> bool {
    #[rustfmt::skip]
    const NEEDED: [&str; 6] = ["allow_alias", "default", "idempotency_level", "json_name", "map_entry", "packed"];
    matches!(&option.name[..], [only] if !only.is_extension && NEEDED.contains(&&*only.name_part))
}
