//! The rules for each kind of object that go beyond the types of its fields.

use super::Severity::{Error, Hint, Warning};
use super::finding::Rule;
use super::paths;
use super::shapes::Shape;
use super::walk::{STRUCTURE, Walk};
use crate::spec::Version;
use crate::spec::operation::placeholders;
use crate::spec::text::{Kind, Node, pointer};

const DESCRIPTION: Rule = Rule("description", Hint);

impl<'a> Walk<'a> {
    fn one_of(&mut self, value: Node<'a>, name: &str, allowed: &[&str]) {
        if !allowed.contains(&value.text()) {
            self.notes.add(
                value,
                STRUCTURE,
                format!("`{name}` must be one of {}", allowed.join(", ")),
            );
        }
    }

    pub(super) fn rules(&mut self, node: Node<'a>, shape: Shape) {
        let swagger = self.version == Version::Swagger2;
        match shape {
            Shape::Document => {
                if !self.version.has_json_schema()
                    || node.get("components").or(node.get("webhooks")).is_none()
                {
                    self.notes.expect(node, "paths", STRUCTURE, shape.noun());
                }
                self.notes.expect(
                    node,
                    if swagger { "host" } else { "servers" },
                    Rule("servers", Warning),
                    shape.noun(),
                );
                if let Some(servers) = node
                    .get("servers")
                    .filter(|servers| servers.kind() == Kind::List && servers.len() == 0)
                {
                    self.notes
                        .add(servers, Rule("servers", Warning), "`servers` is empty");
                }
            }
            Shape::Info => self
                .notes
                .expect(node, "description", DESCRIPTION, shape.noun()),
            Shape::Server => {
                for name in placeholders(node.text_of("url").unwrap_or_default()) {
                    if node.descend(&["variables", name]).is_none() {
                        self.notes.add_at(
                            node,
                            "variables",
                            Rule("server-variable", Error),
                            format!(
                                "`{{{name}}}` in the server's URL is not among its `variables`"
                            ),
                        );
                    }
                }
            }
            Shape::Operation => self.operation(node),
            Shape::Responses => {
                for (key, _) in node.pairs() {
                    let code = matches!(
                        key.text().as_bytes(),
                        [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9'] | [b'1'..=b'5', b'X', b'X']
                    );
                    if !code && key.text() != "default" && !key.text().starts_with("x-") {
                        self.notes.add(
                            key,
                            Rule("status-code", Error),
                            format!(
                                "`{}` is not a status code, a range such as 4XX, or `default`",
                                key.text()
                            ),
                        );
                    }
                }
            }
            Shape::Parameter | Shape::Header => self.parameter(node, shape),
            Shape::Media if node.get("example").and(node.get("examples")).is_some() => {
                self.notes.add_at(
                    node,
                    "example",
                    Rule("example", Error),
                    "a media type has `example` or `examples`, not both",
                );
            }
            Shape::Schema => self.limits(node),
            Shape::SecurityScheme => self.security_scheme(node),
            Shape::Requirement => {
                let (root, place) = (
                    self.files.root(),
                    if swagger {
                        &["securityDefinitions"][..]
                    } else {
                        &["components", "securitySchemes"]
                    },
                );
                let defined = root
                    .descend(place)
                    .and_then(|schemes| self.files.follow(schemes));
                for (key, _) in node.pairs().filter(|(key, _)| {
                    defined
                        .and_then(|schemes| schemes.get(key.text()))
                        .is_none()
                }) {
                    let hint = self.suggest(
                        key.text(),
                        defined
                            .into_iter()
                            .flat_map(Node::entries)
                            .map(|(name, _)| name),
                    );
                    self.notes.add(
                        key,
                        Rule("security-scheme", Error),
                        format!(
                            "the security scheme `{}` is not defined under {}{hint}",
                            key.text(),
                            pointer::join(place)
                        ),
                    );
                }
            }
            _ => {}
        }
    }

    fn operation(&mut self, node: Node<'a>) {
        const RESPONSES: Rule = Rule("responses", Error);
        let noun = Shape::Operation.noun();
        self.operations.push(node);
        self.notes.expect(node, "responses", RESPONSES, noun);
        if let Some(responses) = node
            .get("responses")
            .filter(|responses| responses.is_map() && responses.len() == 0)
        {
            self.notes.add(responses, RESPONSES, "`responses` is empty");
        }
        self.notes
            .expect(node, "operationId", Rule("operation-id", Hint), noun);
        if node.get("description").is_none() {
            self.notes.expect(node, "summary", DESCRIPTION, noun);
        }
        for tag in node
            .items_of("tags")
            .filter(|tag| tag.as_str().is_some_and(|name| !self.tags.contains(name)))
        {
            self.notes.add(
                tag,
                Rule("tag", Warning),
                format!("the tag `{}` is not declared under /tags", tag.text()),
            );
        }
    }

    fn parameter(&mut self, node: Node<'a>, shape: Shape) {
        let swagger = self.version == Version::Swagger2;
        if let Some(place) = node.get("in").filter(|_| shape == Shape::Parameter) {
            self.one_of(
                place,
                "in",
                if swagger {
                    &["path", "query", "header", "body", "formData"]
                } else if self.version == Version::OpenApi32 {
                    &["path", "query", "querystring", "header", "cookie"]
                } else {
                    &["path", "query", "header", "cookie"]
                },
            );
            if place.text() == "path" && !node.flag("required") {
                self.notes.add_at(
                    node,
                    "required",
                    paths::PATH_PARAMETER,
                    "a path parameter must have `required: true`",
                );
            }
            self.notes
                .expect(node, "description", DESCRIPTION, shape.noun());
        }
        if swagger && node.text_of("in") != Some("body") {
            self.notes.expect(node, "type", STRUCTURE, shape.noun());
            self.limits(node);
        } else if node.get("content").is_none() {
            self.notes.expect(node, "schema", STRUCTURE, shape.noun());
        }
    }

    fn limits(&mut self, node: Node<'a>) {
        const TYPES: [&str; 8] = [
            "null", "object", "array", "string", "number", "integer", "boolean", "file",
        ];
        let allowed = match self.version {
            Version::Swagger2 => &TYPES[..],
            Version::OpenApi30 => &TYPES[1..7],
            Version::OpenApi31 | Version::OpenApi32 => &TYPES[..7],
        };
        match node.get("type") {
            Some(names) if names.kind() == Kind::List && self.version != Version::OpenApi30 => {
                names
                    .items()
                    .for_each(|name| self.one_of(name, "type", allowed));
            }
            Some(name) => self.one_of(name, "type", allowed),
            None => {}
        }
        // JSON Schema 2020-12 allows both of these; the older dialects do not.
        let severity = if self.version.has_json_schema() {
            Warning
        } else {
            Error
        };
        if node.text_of("type") == Some("array") && node.get("prefixItems").is_none() {
            self.notes
                .expect(node, "items", Rule("array-items", severity), "the array");
        }
        if let Some(choices) = node
            .get("enum")
            .filter(|choices| choices.kind() == Kind::List && choices.len() == 0)
        {
            self.notes.add(
                choices,
                Rule("enum", severity),
                "`enum` is empty, so no value fits",
            );
        }
    }

    fn security_scheme(&mut self, node: Node<'a>) {
        let Some(kind) = node.get("type") else { return };
        let swagger = self.version == Version::Swagger2;
        self.one_of(
            kind,
            "type",
            if swagger {
                &["basic", "apiKey", "oauth2"]
            } else {
                &["apiKey", "http", "oauth2", "openIdConnect", "mutualTLS"]
            },
        );
        let required: &[&str] = match kind.text() {
            "apiKey" => &["name", "in"],
            "http" => &["scheme"],
            "oauth2" if swagger => &["flow"],
            "oauth2" => &["flows"],
            "openIdConnect" => &["openIdConnectUrl"],
            _ => &[],
        };
        for key in required {
            self.notes
                .expect(node, key, STRUCTURE, Shape::SecurityScheme.noun());
        }
    }
}
