//! The request that stands for an operation. The same operation always gives the same request.

use std::collections::BTreeSet;

use percent_encoding::utf8_percent_encode;
use serde_json::Value;

use super::auth::{auth_of, chosen_way, in_order};
use super::conventions::{Conventions, Layout};
use crate::secret::{contains_mask, find_credentials, is_credential_header, is_credential_name};
use crate::spec::operation::{essence, placeholders, plain_text};
use crate::spec::{Location, Media, Operation, Outcome, Sampler, Security, SecurityKind};
use crate::template::{COMPONENT, literal};
use crate::workspace::{
    Assertion, Auth, Check, Http, Pair, Part, Request, RequestBody, RequestKind, Syntax, Target,
    Variable, digest,
};

/// In the self-contained layout, a body's schema with up to this many parts is copied into its check.
const MAX_INLINE_SCHEMA: usize = 200;

/// Stands where an example holds a credential, as no request file may.
const MADE_UP: &str = "{{$randomPassword}}";

/// What could not be carried over as the spec has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Caveat {
    OAuth,
    PublicClient,
    OtherAuth,
    OwnServer,
    File,
    UnfitExample,
}

impl Caveat {
    pub fn text(self) -> &'static str {
        match self {
            Self::OAuth => "no OAuth flow was imported, so a bearer token stands in",
            Self::PublicClient => {
                "the OAuth client has no secret; add `client-secret`, and `client-id`, to the auth if the server wants them"
            }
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

/// What a request or an auth leaves for the user to supply or to know.
#[derive(Default)]
pub(super) struct Needs {
    /// The variables for credentials that it uses.
    pub variables: BTreeSet<String>,
    pub caveats: BTreeSet<Caveat>,
}

impl Needs {
    /// The token of the variable for the credential `name`.
    pub fn variable(&mut self, conventions: &Conventions, name: &str) -> String {
        let name = format!(
            "{}_{}",
            conventions.names.secret_prefix,
            variable_name(name)
        );
        let token = format!("{{{{{name}}}}}");
        self.variables.insert(name);
        token
    }
}

/// Whether the parameter is named like a credential, and only picks one item of a list, as in
/// `/tokens/{token}`.
fn is_credentials_id(path: &str, name: &str) -> bool {
    is_credential_name(name) && path.contains(&format!("s/{{{name}}}"))
}

/// The variable of a path parameter. A workspace's own `token` must not go into a path.
fn path_variable(path: &str, name: &str) -> String {
    let ending = if is_credentials_id(path, name) {
        "_id"
    } else {
        ""
    };
    variable_name(name) + ending
}

pub(super) struct Made {
    pub request: Request,
    pub needs: Needs,
}

fn name_and_docs(operation: &Operation, conventions: &Conventions) -> (String, String) {
    let (summary, description) = (
        operation.summary.as_deref(),
        operation.description.as_deref(),
    );
    if conventions.layout == Layout::SelfContained {
        let name = summary
            .and_then(|it| it.lines().next())
            .or(operation.id.as_deref());
        let name = name
            .map(|it| it.trim_end_matches('.').trim())
            .filter(|it| !it.is_empty());
        let name = name.map_or_else(|| operation.key(), str::to_owned);
        return (name, description.unwrap_or_default().to_owned());
    }
    let name = conventions.namer.name(operation);
    let left_out =
        summary.filter(|it| it.trim_end_matches('.') != name && Some(*it) != description);
    let docs: Vec<&str> = left_out.into_iter().chain(description).collect();
    (name, docs.join("\n\n"))
}

pub(super) fn make(operation: &Operation, conventions: &Conventions) -> Made {
    let (name, docs) = name_and_docs(operation, conventions);
    let request = Request {
        name,
        docs,
        spec_operation: Some(operation.key()),
        ..Request::default()
    };
    let mut maker = Maker {
        operation,
        conventions,
        is_shared: conventions.layout == Layout::Shared,
        made: Made {
            request,
            needs: Needs::default(),
        },
        query: Vec::new(),
        cookies: Vec::new(),
    };
    maker.parameters();
    maker.auth();
    let body = operation
        .body
        .as_ref()
        .and_then(|body| maker.body(Media::preferred(&body.content)?, body.required));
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
    conventions: &'a Conventions,
    /// Whether the folder has the shared layout.
    is_shared: bool,
    made: Made,
    query: Vec<String>,
    cookies: Vec<String>,
}

impl Maker<'_> {
    /// Seeded by the operation and the part, so that one part's change leaves the others as they were.
    fn full_sampler(&self, part: &str) -> Sampler {
        let seed = digest(format!("{} {part}", self.operation.key()).as_bytes());
        Sampler::new(u64::from_str_radix(&seed[..16], 16).unwrap_or_default())
    }

    /// What is sent has only the required fields. What is switched off shows all.
    fn sampler(&self, part: &str, is_sent: bool) -> Sampler {
        let sampler = self.full_sampler(part);
        if self.is_shared && is_sent {
            sampler.required_only()
        } else {
            sampler
        }
    }

    fn secret(&mut self, name: &str) -> String {
        self.made.needs.variable(self.conventions, name)
    }

    fn parameters(&mut self) {
        for parameter in &self.operation.parameters {
            let (name, enabled) = (&parameter.name, parameter.required);
            let is_credential = match parameter.location {
                Location::Header => is_credential_header(name),
                Location::Cookie => enabled,
                Location::Path if is_credentials_id(&self.operation.path, name) => false,
                Location::Path | Location::Query => {
                    is_credential_name(name)
                        && parameter
                            .schema
                            .as_ref()
                            .is_none_or(|schema| !schema.is_flag())
                }
            };
            if is_credential {
                // One that is switched off needs no value yet.
                let value = if enabled || !self.is_shared {
                    self.secret(name)
                } else {
                    Needs::default().variable(self.conventions, name)
                };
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
            let pairs = parameter.sample(&mut self.sampler(name, enabled));
            let request = &mut self.made.request;
            for (name, value) in pairs {
                match parameter.location {
                    Location::Path => request.variables.push(Variable::new(
                        path_variable(&self.operation.path, &name),
                        literal(&value),
                    )),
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

    fn auth(&mut self) {
        let conventions = self.conventions;
        let mut auth = None;
        let mut inherits = false;
        for scheme in in_order(chosen_way(self.operation, conventions)) {
            let is_free = auth.is_none() && !inherits;
            match &scheme.kind {
                // The request's own `Cookie` header would hide the folder's.
                SecurityKind::ApiKey {
                    name,
                    location: Location::Cookie,
                } if !(is_free && conventions.shares(scheme) && self.has_one_cookie()) => {
                    let value = self.secret(&scheme.name);
                    self.cookies.push(format!("{}={value}", literal(name)));
                }
                _ if is_free && conventions.shares(scheme) => inherits = true,
                SecurityKind::ApiKey { name, location } if !is_free => {
                    let (name, value) = (literal(name), self.secret(&scheme.name));
                    match location {
                        Location::Query => self.query.push(format!("{}={value}", encoded(&name))),
                        _ => self.made.request.headers.push(Pair::new(name, value)),
                    }
                }
                _ => auth = auth_of(scheme, conventions, &mut self.made.needs).or(auth),
            }
        }
        self.made.request.auth = match auth {
            Some(auth) => auth,
            None if inherits || conventions.shared.is_none() => Auth::Inherit,
            None => Auth::None,
        };
    }

    fn has_one_cookie(&self) -> bool {
        let in_cookie = |it: &&Security| {
            matches!(
                it.kind,
                SecurityKind::ApiKey {
                    location: Location::Cookie,
                    ..
                }
            )
        };
        let way = chosen_way(self.operation, self.conventions);
        self.cookies.is_empty() && way.iter().filter(in_cookie).count() == 1
    }

    /// `None` for an optional form in which nothing is required.
    fn body(&mut self, media: &Media, is_required: bool) -> Option<RequestBody> {
        let content_type = media.content_type();
        if let (true, Some(schema)) = (
            essence(content_type) == "multipart/form-data",
            &media.schema,
        ) && let Value::Object(fields) = self.full_sampler("body").value(schema)
        {
            // The optional parts are there to be switched on.
            let is_needed = |name: &str| schema.requires(name) || schema.is_file_field(name);
            let sends_all = !self.is_shared || !fields.keys().any(|name| is_needed(name));
            if fields.keys().any(|name| schema.is_file_field(name)) {
                self.made.needs.caveats.insert(Caveat::File);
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
                enabled: sends_all || is_needed(&name),
            };
            return Some(RequestBody::Multipart(
                fields.into_iter().map(part).collect(),
            ));
        }
        let mut examples = media.examples.iter().map(|example| media.text_of(example));
        let text = examples
            .find(|text| !contains_mask(text) && media.accepts(text))
            .unwrap_or_else(|| media.generate(&mut self.sampler("body", true)));
        if self.is_shared && !is_required && text.is_empty() && media.is_form() {
            return None;
        }
        let syntax = Syntax::infer(Some(content_type), &text);
        if syntax.content_type() != content_type {
            self.made
                .request
                .headers
                .push(Pair::new("Content-Type", literal(content_type)));
        }
        if syntax == Syntax::Text && !content_type.starts_with("text/") {
            self.made.needs.caveats.insert(Caveat::File);
        }
        let text = match syntax {
            Syntax::Json if text.is_empty() => "{}".to_owned(),
            _ => without_credentials(literal(&text), syntax),
        };
        Some(RequestBody::Text { syntax, text })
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
        let may_inline = !self.is_shared && successes.len() == 1;
        let mut check = match may_inline
            .then(|| schema.standalone(MAX_INLINE_SCHEMA))
            .flatten()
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
            .needs
            .caveats
            .extend((!check.enabled).then_some(Caveat::UnfitExample));
        request.assertions.push(check);
    }

    fn finish(mut self) -> Made {
        let (path, request) = (&self.operation.path, &mut self.made.request);
        for name in placeholders(path).map(|it| path_variable(path, it)) {
            if request
                .variables
                .iter()
                .all(|variable| variable.name != name)
            {
                request.variables.push(Variable::new(name, "1"));
            }
        }
        for variable in &mut request.variables {
            // One that stands for a secret stays strong, or any `token` of the workspace would go into the path.
            let secrets = &self.made.needs.variables;
            let is_secret = secrets.contains(variable.value.trim_matches(['{', '}']));
            variable.fallback = self.is_shared && !is_secret;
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
                Some((name, rest)) => match path_variable(path, name) {
                    name if has_slash(&name) => format!("{{{{$urlEncode({name})}}}}{rest}"),
                    name => format!("{{{{{name}}}}}{rest}"),
                },
                None => format!("%7B{piece}"),
            });
        let slash = if path.starts_with('/') { "" } else { "/" };
        request.url = format!(
            "{{{{{}}}}}{slash}{}",
            self.conventions.names.base,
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
            .needs
            .caveats
            .extend(self.operation.server.as_ref().map(|_| Caveat::OwnServer));
        self.made
    }
}
