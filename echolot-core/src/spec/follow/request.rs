//! The request that stands for an operation. The same operation always gives the same request.

use std::collections::BTreeSet;

use percent_encoding::utf8_percent_encode;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::secret::{contains_mask, find_credentials, is_credential_header, is_credential_name};

use crate::spec::operation::{essence, placeholders, plain_text};
use crate::spec::{Location, Media, Operation, Outcome, Sampler, Security, SecurityKind};
use crate::template::{COMPONENT, literal};
use crate::workspace::{
    Assertion, Auth, Check, Http, KeyPlace, Pair, Part, Request, RequestBody, RequestKind, Syntax,
    Target, Variable, digest,
};

/// A body's schema with more parts than this stays in the spec, and an `openapi` check reads it there.
const MAX_INLINE_SCHEMA: usize = 200;

/// Stands where an example holds a credential, as no request file may.
const MADE_UP: &str = "{{$randomPassword}}";

/// The variables that a folder's requests use.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Names {
    /// The variable that URLs begin with.
    pub base: String,
    /// What the names of the secrets begin with.
    pub secret_prefix: String,
}

/// What could not be carried over as the spec has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Caveat {
    OAuth,
    OtherAuth,
    OwnServer,
    File,
    UnfitExample,
}

impl Caveat {
    pub fn text(self) -> &'static str {
        match self {
            Self::OAuth => "OAuth flows are not imported; a bearer token stands in",
            Self::OtherAuth => "the security scheme is not imported; set the auth",
            Self::OwnServer => {
                "the spec names another server, but the URL begins with the base variable"
            }
            Self::File => "the body holds a placeholder; choose the file to send",
            Self::UnfitExample => {
                "the schema check is switched off, because the spec's own example does not fit its schema"
            }
        }
    }
}

pub(super) struct Made {
    pub request: Request,
    /// The secret variables that it uses.
    pub secrets: BTreeSet<String>,
    pub caveats: BTreeSet<Caveat>,
}

pub(super) fn make(operation: &Operation, names: &Names) -> Made {
    let key = operation.key();
    let name = operation
        .summary
        .as_deref()
        .and_then(|summary| summary.lines().next())
        .or(operation.id.as_deref())
        .unwrap_or(&key);
    let request = Request {
        name: name.trim_end_matches('.').trim().to_owned(),
        docs: operation.description.clone().unwrap_or_default(),
        spec_operation: Some(key.clone()),
        ..Request::default()
    };
    let made = Made {
        request,
        secrets: BTreeSet::new(),
        caveats: BTreeSet::new(),
    };
    let mut maker = Maker {
        operation,
        names,
        made,
        query: Vec::new(),
        cookies: Vec::new(),
    };
    if maker.made.request.name.is_empty() {
        maker.made.request.name = key;
    }
    maker.parameters();
    maker.auth();
    let body = operation
        .body
        .as_ref()
        .and_then(|body| Media::preferred(&body.content))
        .map(|media| maker.body(media));
    maker.made.request.kind = RequestKind::Http(Http {
        method: operation.method.clone(),
        body,
    });
    if let Some(success) = operation.success() {
        maker.checks(success);
    }
    maker.finish()
}

/// A name that can stand in `{{…}}`.
fn variable_name(name: &str) -> String {
    name.replace(
        |c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c),
        "_",
    )
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, COMPONENT)
        .to_string()
        .replace("%2C", ",")
}

pub(crate) fn without_credentials(body: String, syntax: Syntax) -> String {
    let (mut out, mut copied) = (String::new(), 0);
    for credential in find_credentials(&body) {
        let (start, length) = (credential.range.start, credential.range.len());
        let before = &body[copied..start];
        let is_number = syntax == Syntax::Json
            && !before.ends_with('"')
            && body[start..][..length].parse::<f64>().is_ok();
        out.extend([before, if is_number { "{{$randomInt}}" } else { MADE_UP }]);
        copied = start + length;
    }
    out + &body[copied..]
}

struct Maker<'a> {
    operation: &'a Operation,
    names: &'a Names,
    made: Made,
    query: Vec<String>,
    cookies: Vec<String>,
}

impl Maker<'_> {
    /// Seeded by the operation and the part, so that one part's change leaves the others as they were.
    fn sampler(&self, part: &str) -> Sampler {
        let seed = digest(format!("{} {part}", self.operation.key()).as_bytes());
        Sampler::new(u64::from_str_radix(&seed[..16], 16).unwrap_or_default())
    }

    fn secret(&mut self, name: &str) -> String {
        let name = format!("{}_{}", self.names.secret_prefix, variable_name(name));
        self.made.secrets.insert(name.clone());
        format!("{{{{{name}}}}}")
    }

    fn parameters(&mut self) {
        for parameter in &self.operation.parameters {
            let (name, enabled) = (&parameter.name, parameter.required);
            let is_credential = match parameter.location {
                Location::Header => is_credential_header(name),
                Location::Cookie => enabled,
                Location::Path | Location::Query => {
                    is_credential_name(name)
                        && parameter
                            .schema
                            .as_ref()
                            .is_none_or(|schema| !schema.is_flag())
                }
            };
            if is_credential {
                let value = self.secret(name);
                let request = &mut self.made.request;
                match parameter.location {
                    Location::Path => request
                        .variables
                        .push(Variable::new(variable_name(name), value)),
                    Location::Query if enabled => {
                        self.query.push(format!("{}={value}", encoded(name)))
                    }
                    Location::Query => request
                        .disabled_params
                        .push(Pair::new(literal(name), value)),
                    Location::Header => request.headers.push(Pair {
                        enabled,
                        ..Pair::new(literal(name), value)
                    }),
                    Location::Cookie => self.cookies.push(format!("{}={value}", literal(name))),
                }
                continue;
            }
            let pairs = parameter.sample(&mut self.sampler(name));
            let request = &mut self.made.request;
            for (name, value) in pairs {
                match parameter.location {
                    Location::Path => request
                        .variables
                        .push(Variable::new(variable_name(&name), literal(&value))),
                    Location::Query if enabled => {
                        self.query
                            .push(format!("{}={}", encoded(&name), encoded(&value)))
                    }
                    Location::Query => request
                        .disabled_params
                        .push(Pair::new(literal(&name), literal(&value))),
                    Location::Header => request.headers.push(Pair {
                        enabled,
                        ..Pair::new(literal(&name), literal(&value.replace(['\r', '\n'], " ")))
                    }),
                    Location::Cookie => {}
                }
            }
        }
    }

    /// The first way to authenticate that can be sent. None is needed if one way is empty.
    fn auth(&mut self) {
        let ways = &self.operation.security;
        let known =
            |way: &&Vec<Security>| way.iter().all(|scheme| scheme.kind != SecurityKind::Other);
        let way = ways
            .iter()
            .find(|way| way.is_empty())
            .or_else(|| ways.iter().find(known))
            .or(ways.first());
        let mut schemes: Vec<&Security> = way.into_iter().flatten().collect();
        // A request has one auth; further keys travel as plain headers and parameters.
        schemes.sort_by_key(|scheme| matches!(scheme.kind, SecurityKind::ApiKey { .. }));
        for Security { name: scheme, kind } in schemes {
            let free = self.made.request.auth == Auth::Inherit;
            self.made.request.auth = match kind {
                SecurityKind::ApiKey { name, location } => {
                    let (name, value) = (literal(name), self.secret(scheme));
                    match location {
                        Location::Cookie => self.cookies.push(format!("{name}={value}")),
                        Location::Query if free => {
                            self.made.request.auth = Auth::ApiKey {
                                name,
                                value,
                                place: KeyPlace::Query,
                            }
                        }
                        _ if free => {
                            self.made.request.auth = Auth::ApiKey {
                                name,
                                value,
                                place: KeyPlace::Header,
                            }
                        }
                        Location::Query => self.query.push(format!("{}={value}", encoded(&name))),
                        _ => self.made.request.headers.push(Pair::new(name, value)),
                    }
                    continue;
                }
                SecurityKind::Http(word) if word == "basic" => Auth::Basic {
                    username: self.secret(&format!("{scheme}_username")),
                    password: self.secret(&format!("{scheme}_password")),
                },
                SecurityKind::Http(word) if word == "bearer" => Auth::bearer(self.secret(scheme)),
                SecurityKind::OAuth => {
                    self.made.caveats.insert(Caveat::OAuth);
                    Auth::bearer(self.secret(scheme))
                }
                _ => {
                    self.made.caveats.insert(Caveat::OtherAuth);
                    continue;
                }
            };
        }
    }

    fn body(&mut self, media: &Media) -> RequestBody {
        let (content_type, mut sampler) = (media.content_type(), self.sampler("body"));
        if let (true, Some(schema)) = (
            essence(content_type) == "multipart/form-data",
            &media.schema,
        ) && let Value::Object(fields) = sampler.value(schema)
        {
            if fields.keys().any(|name| schema.is_file_field(name)) {
                self.made.caveats.insert(Caveat::File);
            }
            let part = |(name, value): (String, Value)| Part {
                name: literal(&name),
                value: if is_credential_name(&name) {
                    MADE_UP.to_owned()
                } else {
                    literal(&plain_text(&value))
                },
                file: None,
                content_type: None,
                enabled: true,
            };
            return RequestBody::Multipart(fields.into_iter().map(part).collect());
        }
        let mut examples = media.examples.iter().map(|example| media.text_of(example));
        let text = examples
            .find(|text| !contains_mask(text) && media.accepts(text))
            .unwrap_or_else(|| media.generate(&mut sampler));
        let syntax = Syntax::infer(Some(content_type), &text);
        if syntax.content_type() != content_type {
            self.made
                .request
                .headers
                .push(Pair::new("Content-Type", literal(content_type)));
        }
        if syntax == Syntax::Text && !content_type.starts_with("text/") {
            self.made.caveats.insert(Caveat::File);
        }
        let text = match syntax {
            Syntax::Json if text.is_empty() => "{}".to_owned(),
            _ => without_credentials(literal(&text), syntax),
        };
        RequestBody::Text { syntax, text }
    }

    fn checks(&mut self, success: &Outcome) {
        let class = success.code() / 100;
        let alike = |response: &&Outcome| {
            response.code() / 100 == class
                && (response.status != "default" || success.status == "default")
        };
        let successes: Vec<&Outcome> = self.operation.responses.iter().filter(alike).collect();
        let codes: Option<Vec<&str>> = successes
            .iter()
            .map(|response| {
                response
                    .status
                    .parse::<u16>()
                    .ok()
                    .map(|_| response.status.as_str())
            })
            .collect();
        let request = &mut self.made.request;
        request.assertions.push(match codes.as_deref() {
            Some([code]) => Assertion::new(Target::Status, Check::Equals, *code),
            Some(codes) => Assertion::new(Target::Status, Check::IsOneOf, codes.join(", ")),
            None => Assertion::new(
                Target::Status,
                Check::LessThan,
                ((class + 1) * 100).to_string(),
            ),
        });
        request.settings.follow_redirects = class != 3;
        let Some(media) = Media::preferred(&success.content) else {
            return;
        };
        if success.content.len() > 1 {
            request
                .headers
                .push(Pair::new("Accept", literal(media.content_type())));
        }
        let has_json = media.is_json()
            && self.operation.method != "HEAD"
            && !matches!(success.code(), 204 | 304);
        let Some(schema) = media.schema.as_ref().filter(|_| has_json) else {
            return;
        };
        // With several successes, only the `openapi` check can pick the schema by the status.
        let mut check = match schema
            .standalone(MAX_INLINE_SCHEMA)
            .filter(|_| successes.len() == 1)
        {
            Some(inline) => Assertion::new(
                Target::Schema,
                Check::MatchesSchema,
                literal(&format!("{inline:#}")),
            ),
            None => Assertion::new(Target::Openapi, Check::MatchesSchema, ""),
        };
        check.enabled = media
            .examples
            .first()
            .is_none_or(|example| media.accepts(&media.text_of(example)));
        self.made
            .caveats
            .extend((!check.enabled).then_some(Caveat::UnfitExample));
        request.assertions.push(check);
    }

    fn finish(mut self) -> Made {
        let (path, request) = (&self.operation.path, &mut self.made.request);
        for name in placeholders(path).map(variable_name) {
            if request
                .variables
                .iter()
                .all(|variable| variable.name != name)
            {
                request.variables.push(Variable::new(name, "1"));
            }
        }
        // Some specs tell operations on one path apart by a fragment or a fixed query.
        let path = path.split('#').next().unwrap_or_default();
        let has_slash = |name: &str| {
            request
                .variables
                .iter()
                .any(|variable| variable.name == name && variable.value.contains('/'))
        };
        let pieces = path
            .split('{')
            .enumerate()
            .map(|(n, piece)| match piece.split_once('}') {
                _ if n == 0 => piece.to_owned(),
                Some((name, rest)) => match variable_name(name) {
                    name if has_slash(&name) => format!("{{{{$urlEncode({name})}}}}{rest}"),
                    name => format!("{{{{{name}}}}}{rest}"),
                },
                None => format!("%7B{piece}"),
            });
        let slash = if path.starts_with('/') { "" } else { "/" };
        request.url = format!(
            "{{{{{}}}}}{slash}{}",
            self.names.base,
            pieces.collect::<String>()
        );
        if !self.query.is_empty() {
            request.url.extend([
                if path.contains('?') { "&" } else { "?" },
                &self.query.join("&"),
            ]);
        }
        request.headers.extend(
            (!self.cookies.is_empty()).then(|| Pair::new("Cookie", self.cookies.join("; "))),
        );
        self.made
            .caveats
            .extend(self.operation.server.as_ref().map(|_| Caveat::OwnServer));
        self.made
    }
}
