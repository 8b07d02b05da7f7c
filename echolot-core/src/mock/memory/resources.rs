//! Tells from methods and paths which endpoints create, list, read, change and delete one kind of
//! thing.

use std::collections::HashMap;
use std::sync::Arc;

use crate::mock::router::{segments, without_suffix};
use crate::mock::saved::is_id;
use crate::spec::{Location, Operation, Schema, placeholders};

/// A route or an operation.
pub(in crate::mock) struct Described<'a> {
    /// Such as `GET /books/{id}`.
    pub key: &'a Arc<str>,
    pub operation: Option<&'a Operation>,
    /// Whether 201 is among its statuses.
    pub creates: bool,
    /// Whether it was saved from a request, whose path has ids in place of parameters.
    pub is_saved: bool,
}

/// A collection and its items.
#[derive(Debug, Clone, Default)]
pub(super) struct Resource {
    /// The name of the collection, such as `books`.
    pub name: String,
    /// The parameter that names an item, and its schema.
    pub parameter: String,
    pub schema: Option<Schema>,
    has_items: bool,
    has_post: bool,
    post_creates: bool,
    has_put: bool,
    put_creates: bool,
    has_delete: bool,
    has_patch: bool,
}

impl Resource {
    /// Whether items are made by a POST to the collection.
    pub fn is_posted(&self) -> bool {
        self.has_post && (self.has_items || self.post_creates)
    }

    /// Whether a PUT to an unknown id makes an item.
    pub fn is_put(&self) -> bool {
        self.put_creates || self.has_put && self.has_delete && !self.is_posted()
    }

    /// Whether clients can make items, so that no others exist.
    pub fn is_closed(&self) -> bool {
        self.is_posted() || self.is_put()
    }

    /// Whether an item's path may hold a name, as with `{org}` and not with `{orgId}`.
    pub fn may_be_named(&self) -> bool {
        !self.parameter.is_empty() && !self.parameter.to_ascii_lowercase().ends_with("id")
    }

    fn can_change(&self) -> bool {
        self.is_posted() || self.has_put || self.has_delete || self.has_patch
    }
}

/// What an endpoint has to do with remembered items.
#[derive(Debug)]
pub(in crate::mock) struct Role {
    /// The number of segments in its path.
    pub(super) length: usize,
    /// The items that its path leads through, each with the length of its own path.
    pub(super) parents: Vec<(usize, Resource)>,
    pub(super) resource: Option<Resource>,
    pub(super) is_item: bool,
}

/// A segment without the format that some APIs append.
pub(super) fn without_format(segment: &str) -> &str {
    segment.strip_suffix(".json").unwrap_or(segment)
}

impl Described<'_> {
    /// The method, the path with `None` for each parameter, and the name of a closing parameter.
    fn pattern(&self) -> (&str, Vec<Option<String>>, Option<&str>) {
        let (method, path) = self.key.split_once(' ').unwrap_or_default();
        let path = without_suffix(path);
        let literal = |segment: &str| {
            let is_parameter = segment.starts_with('{') && segment.ends_with('}')
                || self.is_saved && is_id(segment);
            (!is_parameter).then(|| segment.to_owned())
        };
        let all = segments(path);
        let last = path.trim_end_matches('/').rsplit('/').next();
        (
            method,
            all.iter().map(|it| literal(without_format(it))).collect(),
            last.and_then(|last| placeholders(last).next()),
        )
    }
}

pub(in crate::mock) fn roles(endpoints: &[Described<'_>]) -> HashMap<Arc<str>, Role> {
    let mut resources: HashMap<Vec<Option<String>>, Resource> = HashMap::new();
    for endpoint in endpoints {
        let (method, mut pattern, parameter) = endpoint.pattern();
        let is_item = pattern.pop_if(|last| last.is_none()).is_some();
        let name = pattern.last().cloned().flatten().unwrap_or_default();
        let resource = resources.entry(pattern).or_default();
        let is = |wanted: &str| method == wanted || method == "ANY";
        resource.name = name;
        if !is_item {
            resource.has_post |= is("POST");
            resource.post_creates |= is("POST") && endpoint.creates;
            continue;
        }
        resource.has_items = true;
        resource.has_put |= is("PUT");
        resource.put_creates |= is("PUT") && endpoint.creates;
        resource.has_delete |= is("DELETE");
        resource.has_patch |= is("PATCH");
        if let Some(name) = parameter.filter(|_| resource.schema.is_none()) {
            let mut parameters = endpoint.operation.iter().flat_map(|it| &it.parameters);
            let own = parameters.find(|it| it.location == Location::Path && it.name == name);
            resource.schema = own.and_then(|it| it.schema.clone());
            resource.parameter = name.to_owned();
        }
    }
    resources.retain(|_, resource| resource.can_change());
    let role = |endpoint: &Described<'_>| {
        let (_, pattern, _) = endpoint.pattern();
        let (length, is_item) = (pattern.len(), pattern.last() == Some(&None));
        let parents = (1..length)
            .filter(|&end| pattern[end - 1].is_none())
            .filter_map(|end| Some((end, resources.get(&pattern[..end - 1])?.clone())));
        let resource = resources.get(&pattern[..length - usize::from(is_item)]);
        let role = Role {
            length,
            parents: parents.collect(),
            resource: resource.filter(|it| is_item || it.is_closed()).cloned(),
            is_item,
        };
        (role.resource.is_some() || !role.parents.is_empty()).then(|| (endpoint.key.clone(), role))
    };
    endpoints.iter().filter_map(role).collect()
}
