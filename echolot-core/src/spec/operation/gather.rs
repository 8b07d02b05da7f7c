//! Reads operations out of a document. What is malformed is passed over: the linter reports it.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::media::{Example, Media, is_json};
use super::model::{Body, Location, Operation, Outcome, Parameter, Style};
use super::security::requirements;
use crate::spec::files::{Files, Handle};
use crate::spec::schema::Side;
use crate::spec::text::{Node, NodeId};
use crate::spec::{Schema, Version};

pub(in crate::spec) const METHODS: [&str; 8] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace",
];

/// The names in braces in a path or a server's URL.
pub(crate) fn placeholders(path: &str) -> impl Iterator<Item = &str> {
    path.split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// A path without the names of its parameters, which do not tell two paths apart.
pub(crate) fn path_pattern(path: &str) -> String {
    let pieces = path.split('{').enumerate().map(|(n, piece)| {
        piece
            .split_once('}')
            .filter(|_| n > 0)
            .map_or(piece, |(_, rest)| rest)
    });
    pieces.collect::<Vec<_>>().join("{}")
}

/// Where an operation is written.
pub(in crate::spec) struct Site<'a> {
    pub path: &'a str,
    pub method: &'a str,
    pub item: Node<'a>,
    pub node: Node<'a>,
}

pub(in crate::spec) fn operation_nodes(files: &Files) -> impl Iterator<Item = Site<'_>> {
    let items = files
        .root()
        .get("paths")
        .and_then(|paths| files.follow(paths))
        .into_iter()
        .flat_map(Node::entries)
        .filter(|(path, _)| !path.starts_with("x-"));
    items
        .filter_map(|(path, item)| Some((path, files.follow(item)?)))
        .flat_map(move |(path, item)| {
            let methods = item
                .entries()
                .filter(|(method, _)| METHODS.contains(method) || *method == "query")
                .chain(item.entries_of("additionalOperations"));
            methods.filter_map(move |(method, node)| {
                Some(Site {
                    path,
                    method,
                    item,
                    node: files.follow(node).filter(|node| node.is_map())?,
                })
            })
        })
}

/// The first server of a document, path or operation, with its variables at their defaults.
pub(in crate::spec) fn server_url(owner: Node<'_>) -> Option<String> {
    let url = if owner.get("swagger").is_some() {
        let base = owner.text_of("basePath");
        let secure = owner.items_of("schemes").next().is_none()
            || owner
                .items_of("schemes")
                .any(|scheme| scheme.text() == "https");
        match owner.text_of("host") {
            Some(host) => format!(
                "{}://{host}{}",
                if secure { "https" } else { "http" },
                base.unwrap_or_default()
            ),
            None => base?.to_owned(),
        }
    } else {
        server_urls(owner).next()?
    };
    Some(url.trim_end_matches('/').to_owned())
}

/// Each of the `servers`, with its variables at their defaults.
pub(in crate::spec) fn server_urls(owner: Node<'_>) -> impl Iterator<Item = String> {
    owner.items_of("servers").filter_map(|server| {
        let fill = |url: String, (name, variable): (&str, Node<'_>)| {
            let value = variable.text_of("default").unwrap_or_default();
            url.replace(&format!("{{{name}}}"), value)
        };
        let url = server.text_of("url")?.to_owned();
        Some(server.entries_of("variables").fold(url, fill))
    })
}

/// The value of an entry of `examples`.
pub(in crate::spec) fn example_value(example: Node<'_>) -> Option<Node<'_>> {
    ["value", "dataValue", "serializedValue"]
        .iter()
        .find_map(|key| example.get(key))
}

pub(in crate::spec) fn gather(files: &Arc<Files>, version: Version) -> Vec<Operation> {
    let mut reader = Reader {
        files,
        version,
        schemas: HashMap::new(),
    };
    operation_nodes(files)
        .map(|site| reader.operation(&site))
        .collect()
}

struct Reader<'a> {
    files: &'a Arc<Files>,
    version: Version,
    /// Shared, so that a schema that many operations use is compiled once.
    schemas: HashMap<(NodeId, Side), Schema>,
}

impl<'a> Reader<'a> {
    fn operation(&mut self, site: &Site<'a>) -> Operation {
        let (files, node) = (self.files, site.node);
        let text = |key| {
            node.text_of(key)
                .map(str::trim)
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        let mut declared: Vec<Node<'a>> = Vec::new();
        let mut places = HashMap::new();
        for parameter in site
            .item
            .items_of("parameters")
            .chain(node.items_of("parameters"))
            .filter_map(|node| files.follow(node))
        {
            match *places
                .entry((parameter.text_of("in"), parameter.text_of("name")))
                .or_insert(declared.len())
            {
                place if place == declared.len() => declared.push(parameter),
                place => declared[place] = parameter,
            }
        }
        let parameters = declared.iter().filter_map(|&node| {
            let name = node.text_of("name")?;
            if node.text_of("in") == Some("querystring") {
                return self.whole_query(name, node);
            }
            let location = Location::named(node.text_of("in")?)?;
            let governed_elsewhere = location == Location::Header
                && ["accept", "content-type"]
                    .iter()
                    .any(|own| own.eq_ignore_ascii_case(name));
            (!governed_elsewhere).then(|| self.parameter(name, location, node, Side::Request))
        });
        let parameters = parameters.collect();
        let body = match self.version {
            Version::Swagger2 => self.swagger_body(node, &declared),
            _ => node
                .get("requestBody")
                .and_then(|body| files.follow(body))
                .map(|body| Body {
                    required: body.flag("required"),
                    content: self.content(body, Side::Request),
                }),
        };
        let responses = node
            .entries_of("responses")
            .filter(|(status, _)| !status.starts_with("x-"));
        Operation {
            method: site.method.to_ascii_uppercase(),
            path: site.path.to_owned(),
            id: text("operationId"),
            summary: text("summary"),
            description: text("description"),
            tags: node
                .items_of("tags")
                .map(|tag| tag.text().to_owned())
                .filter(|tag| !tag.is_empty())
                .collect(),
            deprecated: node.flag("deprecated"),
            server: (server_url(node).or_else(|| server_url(site.item)))
                .filter(|own| server_url(self.files.root()).as_ref() != Some(own)),
            parameters,
            body,
            responses: responses
                .map(|(status, response)| {
                    self.response(node, status, files.follow(response).unwrap_or(response))
                })
                .collect(),
            security: requirements(files, node),
            node: Handle::new(files, node),
        }
    }

    fn schema(&mut self, node: Node<'a>, side: Side) -> Schema {
        let node = if node.len() == 1 {
            self.files.follow(node).unwrap_or(node)
        } else {
            node
        };
        let new = || Schema::new(Handle::new(self.files, node), self.version, side);
        self.schemas
            .entry((node.id(), side))
            .or_insert_with(new)
            .clone()
    }

    fn examples(&self, owner: Node<'a>) -> Vec<Example> {
        let named = owner.entries_of("examples").filter_map(|(name, example)| {
            Some((Some(name), example_value(self.files.follow(example)?)?))
        });
        let single = owner
            .get("example")
            .or_else(|| owner.get("x-example"))
            .map(|value| (None, value));
        named
            .chain(single)
            .map(|(name, value)| self.example(name, value))
            .collect()
    }

    fn example(&self, name: Option<&str>, value: Node<'a>) -> Example {
        // Not in the standard, but common: an example that is only a `$ref` to its value.
        let value = if value.len() == 1 {
            self.files.follow(value).unwrap_or(value)
        } else {
            value
        };
        Example {
            name: name.map(str::to_owned),
            node: Handle::new(self.files, value),
        }
    }

    /// OpenAPI 3.2's parameter for all of the query. As a form, it is an object of parameters.
    fn whole_query(&mut self, name: &str, node: Node<'a>) -> Option<Parameter> {
        let (media_type, _) = node.entries_of("content").next()?;
        media_type
            .contains("x-www-form-urlencoded")
            .then(|| Parameter {
                style: Style::Exploded,
                ..self.parameter(name, Location::Query, node, Side::Request)
            })
    }

    fn parameter(
        &mut self,
        name: &str,
        location: Location,
        node: Node<'a>,
        side: Side,
    ) -> Parameter {
        let media = node.entries_of("content").next();
        let holder = media
            .and_then(|(_, media)| self.files.follow(media))
            .unwrap_or(node);
        let schema = if self.version == Version::Swagger2 {
            Some(node)
        } else {
            holder.get("schema")
        };
        let exploded = node.get("explode").map(|_| node.flag("explode"));
        let style = match node.text_of("style").or(node.text_of("collectionFormat")) {
            _ if media.is_some_and(|(media_type, _)| is_json(media_type)) => Style::Json,
            Some("deepObject") => Style::Deep,
            Some("multi") => Style::Exploded,
            _ if location == Location::Query && exploded == Some(true) => Style::Exploded,
            Some("spaceDelimited" | "ssv") => Style::Joined(' '),
            Some("pipeDelimited" | "pipes") => Style::Joined('|'),
            Some("tsv") => Style::Joined('\t'),
            _ if location == Location::Query
                && exploded.is_none()
                && self.version != Version::Swagger2 =>
            {
                Style::Exploded
            }
            _ => Style::Joined(','),
        };
        Parameter {
            name: name.to_owned(),
            location,
            required: location == Location::Path || node.flag("required"),
            schema: schema.map(|schema| self.schema(schema, side)),
            examples: self.examples(holder),
            style,
            node: Handle::new(self.files, node),
        }
    }

    fn content(&mut self, owner: Node<'a>, side: Side) -> Vec<Media> {
        let style = |(name, encoding): (&str, Node<'a>)| {
            let style = match encoding.text_of("style") {
                Some("deepObject") => Style::Deep,
                _ if encoding.text_of("contentType").is_some_and(is_json) => Style::Json,
                _ => return None,
            };
            Some((name.to_owned(), style))
        };
        let media = |(media_type, media): (&str, Node<'a>)| {
            let media = self.files.follow(media).unwrap_or(media);
            Media {
                media_type: media_type.to_owned(),
                schema: media.get("schema").map(|schema| self.schema(schema, side)),
                examples: self.examples(media),
                styles: media.entries_of("encoding").filter_map(style).collect(),
            }
        };
        owner.entries_of("content").map(media).collect()
    }

    /// Swagger's `consumes` or `produces`, from the operation or else the document.
    fn media_types(&self, operation: Node<'a>, key: &str) -> Vec<&'a str> {
        let list = operation.get(key).or_else(|| self.files.root().get(key));
        let types: Vec<&str> = list
            .into_iter()
            .flat_map(Node::items)
            .map(Node::text)
            .collect();
        if types.is_empty() {
            vec!["application/json"]
        } else {
            types
        }
    }

    fn swagger_body(&mut self, operation: Node<'a>, declared: &[Node<'a>]) -> Option<Body> {
        let placed = |place| {
            declared
                .iter()
                .copied()
                .filter(move |node| node.text_of("in") == Some(place))
        };
        let mut types = self.media_types(operation, "consumes");
        let (required, schema) = if let Some(body) = placed("body").next() {
            (
                body.flag("required"),
                body.get("schema")
                    .map(|schema| self.schema(schema, Side::Request)),
            )
        } else {
            let fields: Vec<(&str, Node<'a>)> = placed("formData")
                .filter_map(|node| Some((node.text_of("name")?, node)))
                .collect();
            fields.first()?;
            types.retain(|media_type| media_type.contains("form"));
            if types.is_empty() {
                let has_file = fields
                    .iter()
                    .any(|(_, node)| node.text_of("type") == Some("file"));
                types.push(if has_file {
                    "multipart/form-data"
                } else {
                    "application/x-www-form-urlencoded"
                });
            }
            let required: Vec<&str> = fields
                .iter()
                .filter(|(_, node)| node.flag("required"))
                .map(|(name, _)| *name)
                .collect();
            let properties: Map<String, Value> = fields
                .iter()
                .map(|(name, node)| ((*name).to_owned(), node.to_value()))
                .collect();
            let schema =
                json!({ "type": "object", "required": required, "properties": properties });
            (
                !required.is_empty(),
                Schema::made(&schema, self.version, Side::Request),
            )
        };
        let media = |media_type: &str| Media {
            media_type: media_type.to_owned(),
            schema: schema.clone(),
            examples: Vec::new(),
            styles: Vec::new(),
        };
        Some(Body {
            required,
            content: types.into_iter().map(media).collect(),
        })
    }

    fn response(&mut self, operation: Node<'a>, status: &str, node: Node<'a>) -> Outcome {
        let files = self.files;
        let headers = node
            .entries_of("headers")
            .filter(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
        let headers = headers
            .filter_map(|(name, header)| {
                Some(self.parameter(
                    name,
                    Location::Header,
                    files.follow(header)?,
                    Side::Response,
                ))
            })
            .collect();
        let content = if self.version == Version::Swagger2 {
            let schema = node
                .get("schema")
                .map(|schema| self.schema(schema, Side::Response));
            let mut types = if schema.is_some() {
                self.media_types(operation, "produces")
            } else {
                Vec::new()
            };
            let shown: Vec<&str> = node
                .entries_of("examples")
                .map(|(media_type, _)| media_type)
                .filter(|shown| {
                    !types.contains(shown) && (types.is_empty() || !shown.contains('*'))
                })
                .collect();
            types.extend(shown);
            let media = |media_type: &str| Media {
                media_type: media_type.to_owned(),
                schema: schema.clone(),
                examples: [
                    media_type,
                    &format!("{}/*", media_type.split('/').next().unwrap_or_default()),
                    "*/*",
                ]
                .into_iter()
                .find_map(|shown| node.descend(&["examples", shown]))
                .map(|value| self.example(None, value))
                .into_iter()
                .collect(),
                styles: Vec::new(),
            };
            types.into_iter().map(media).collect()
        } else {
            self.content(node, Side::Response)
        };
        Outcome {
            status: status.to_owned(),
            description: node.text_of("description").unwrap_or_default().to_owned(),
            headers,
            content,
            unreadable: (files.resolve(node).err())
                .map(|why| why.unchecked(node.text_of("$ref").unwrap_or_default())),
        }
    }
}
