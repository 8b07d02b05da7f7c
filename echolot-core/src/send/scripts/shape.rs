//! A request in the shape that scripts know from Postman.

use serde::{Deserialize, Serialize};

use crate::template::{self, COMPONENT};
use crate::workspace::{
    Auth, GraphQl, Http, Pair, Part, Request, RequestBody, RequestKind, Syntax,
};

/// From a script, the parts that it left alone are absent.
#[derive(Serialize, Deserialize)]
pub(super) struct Shape {
    method: Option<String>,
    url: Option<String>,
    headers: Option<Vec<Field>>,
    body: Option<Content>,
    /// Scripts can replace it, but not read it.
    #[serde(skip_serializing)]
    auth: Option<Auth>,
    /// In milliseconds; 0 is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout: Option<f64>,
    #[serde(rename = "maxRedirects", skip_serializing)]
    max_redirects: Option<u32>,
    /// The headers that a script deleted, which must not be added automatically either.
    #[serde(rename = "omitHeaders", skip_serializing)]
    omit_headers: Option<Vec<String>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Field {
    key: String,
    value: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    disabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    src: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_type: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "mode", rename_all = "lowercase")]
enum Content {
    None,
    Raw {
        raw: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        language: Option<String>,
    },
    Urlencoded {
        urlencoded: Vec<Field>,
    },
    Formdata {
        formdata: Vec<Field>,
    },
    Graphql {
        graphql: Operation,
    },
    File {
        file: Field,
    },
}

#[derive(Serialize, Deserialize)]
struct Operation {
    query: String,
    variables: String,
}

fn field(key: &str, value: &str, enabled: bool) -> Field {
    Field {
        key: key.to_owned(),
        value: value.to_owned(),
        disabled: !enabled,
        ..Field::default()
    }
}

/// `text` with `other` applied to all but the `{{tokens}}` that stand in `written`.
fn around_tokens(mut text: &str, written: &str, other: impl Fn(&str) -> String) -> String {
    let (mut out, mut pending) = (String::new(), String::new());
    while let Some(end) = text.find("}}") {
        let (piece, rest) = text.split_at(end + 2);
        match piece.rfind("{{").map(|start| piece.split_at(start)) {
            Some((before, token)) if written.contains(token) => {
                out.extend([&other(&(std::mem::take(&mut pending) + before)), token]);
            }
            _ => pending.push_str(piece),
        }
        text = rest;
    }
    out + &other(&(pending + text))
}

/// A template in which only the tokens that stand in `written` are filled in.
pub(super) fn vouched(text: &str, written: &str) -> String {
    if written.contains(text) {
        text.to_owned()
    } else {
        around_tokens(text, written, template::literal)
    }
}

impl Shape {
    /// A line for each part that a script set, in a request that had these `headers`.
    pub fn changes(&self, headers: &[Pair]) -> Vec<String> {
        let is_old =
            |it: &Field| (headers.iter()).any(|old| old.name == it.key && old.value == it.value);
        let is_new = |it: &&Field| !it.disabled && !is_old(it);
        let new = self.headers.iter().flatten().filter(is_new);
        let others = [
            self.method.as_ref().map(|it| format!("the method {it}")),
            self.url.as_ref().map(|it| format!("the URL {it}")),
            self.body.as_ref().map(|_| "the body".to_owned()),
            self.auth.as_ref().map(|_| "the auth".to_owned()),
        ];
        let all = new.map(|it| format!("the header {}: {}", it.key, it.value));
        let all = all.chain(others.into_iter().flatten());
        all.map(|it| format!("sets {it}")).collect()
    }

    pub fn of(request: &Request) -> Self {
        let (method, body) = match &request.kind {
            RequestKind::Http(http) => (
                &*http.method,
                http.body.as_ref().map_or(Content::None, Content::of),
            ),
            RequestKind::GraphQl(GraphQl {
                query, variables, ..
            }) => {
                let graphql = Operation {
                    query: query.clone(),
                    variables: variables.clone(),
                };
                ("POST", Content::Graphql { graphql })
            }
            RequestKind::WebSocket(_) | RequestKind::SocketIo(_) => ("GET", Content::None),
            RequestKind::Grpc(call) => {
                let (syntax, text) = (Syntax::Json, call.message.clone());
                ("POST", Content::of(&RequestBody::Text { syntax, text }))
            }
            _ => ("MCP", Content::None),
        };
        Self {
            method: Some(method.to_owned()),
            url: Some(request.url.clone()),
            headers: Some(
                request
                    .headers
                    .iter()
                    .map(|it| field(&it.name, &it.value, it.enabled))
                    .collect(),
            ),
            body: Some(body),
            auth: None,
            timeout: request.settings.timeout.map(|seconds| seconds * 1000.0),
            max_redirects: None,
            omit_headers: None,
        }
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn is_more_than_headers(&self) -> bool {
        self.method.is_some() || self.url.is_some() || self.body.is_some() || self.auth.is_some()
    }

    /// Changes `request`, and shows `notice` each text that goes into it.
    pub fn apply(
        self,
        request: &mut Request,
        written: &str,
        notice: &mut dyn FnMut(&str),
    ) -> Result<(), String> {
        let mut text = |text: &str| {
            notice(text);
            vouched(text, written)
        };
        if let Some(timeout) = self.timeout {
            request.settings.timeout = Some(timeout / 1000.0).filter(|seconds| *seconds > 0.0);
        }
        let is_optional = |name: &String| {
            ["user-agent", "accept", "accept-encoding"].contains(&&*name.to_lowercase())
        };
        (request.settings.omit_headers)
            .extend(self.omit_headers.into_iter().flatten().filter(is_optional));
        if let Some(count) = self.max_redirects {
            request.settings.max_redirects = count;
            request.settings.follow_redirects = count > 0;
        }
        if let Some(url) = self.url {
            request.url = text(&url);
        }
        if let Some(headers) = self.headers {
            let pair = |it: Field| Pair {
                enabled: !it.disabled,
                ..Pair::new(text(&it.key), text(&it.value))
            };
            request.headers = headers.into_iter().map(pair).collect();
        }
        if let Some(auth) = self.auth {
            request.auth = match auth {
                Auth::Basic { username, password } => Auth::Basic {
                    username: text(&username),
                    password: text(&password),
                },
                Auth::Bearer { token, .. } => Auth::bearer(text(&token)),
                Auth::ApiKey { name, value, place } => Auth::ApiKey {
                    name: text(&name),
                    value: text(&value),
                    place,
                },
                Auth::None => Auth::None,
                other => return Err(format!("a script cannot set {} auth", other.type_name())),
            };
        }
        if let RequestKind::Grpc(call) = &mut request.kind {
            let body = self.body.map(|it| it.body(None, written, notice));
            match body.transpose()? {
                None => {}
                Some(Some(RequestBody::Text { text, .. })) => call.message = text,
                Some(_) => {
                    return Err("the body of a gRPC call is its message, as JSON text".into());
                }
            }
            return Ok(());
        }
        let mut http = match (&request.kind, self.body) {
            (kind, Some(Content::Graphql { graphql })) => {
                let old = match kind {
                    RequestKind::GraphQl(old) => old.clone(),
                    _ => GraphQl::default(),
                };
                let (query, variables) = (text(&graphql.query), text(&graphql.variables));
                request.kind = RequestKind::GraphQl(GraphQl {
                    query,
                    variables,
                    ..old
                });
                return Ok(());
            }
            (RequestKind::Http(http), None) => http.clone(),
            (RequestKind::Http(http), Some(content)) => Http {
                method: http.method.clone(),
                body: content.body(http.body.as_ref(), written, notice)?,
            },
            (_, Some(content)) => Http {
                method: "POST".to_owned(),
                body: content.body(None, written, notice)?,
            },
            (RequestKind::GraphQl(_), None) if self.method.is_some() => {
                return Err(
                    "a script cannot change the method of a GraphQL request; set its `transport`"
                        .into(),
                );
            }
            (_, None) => return Ok(()),
        };
        if let Some(method) = self.method {
            http.method = vouched(&method, written);
        }
        request.kind = RequestKind::Http(http);
        Ok(())
    }
}

impl Content {
    fn of(body: &RequestBody) -> Self {
        match body {
            RequestBody::Text {
                syntax: Syntax::Form,
                text,
            } => {
                let lines: Vec<&str> = text
                    .lines()
                    .filter(|line| !line.trim().is_empty())
                    .collect();
                let plain = lines
                    .iter()
                    .map(|line| line.split_once('=').unwrap_or((line, "")));
                let urlencoded = match lines[..] {
                    [line] => form_urlencoded::parse(line.as_bytes())
                        .map(|(key, value)| field(&key, &value, true))
                        .collect(),
                    _ => plain
                        .map(|(key, value)| field(key.trim(), value, true))
                        .collect(),
                };
                Self::Urlencoded { urlencoded }
            }
            RequestBody::Text { text, syntax } => Self::Raw {
                raw: text.clone(),
                language: Some(syntax.as_str().to_owned()),
            },
            RequestBody::File { path } => Self::File {
                file: Field {
                    src: Some(path.clone()),
                    ..Field::default()
                },
            },
            RequestBody::Multipart(parts) => {
                let part = |it: &Part| Field {
                    src: it.file.clone(),
                    content_type: it.content_type.clone(),
                    ..field(&it.name, &it.value, it.enabled)
                };
                Self::Formdata {
                    formdata: parts.iter().map(part).collect(),
                }
            }
        }
    }

    fn body(
        self,
        old: Option<&RequestBody>,
        written: &str,
        notice: &mut dyn FnMut(&str),
    ) -> Result<Option<RequestBody>, String> {
        let keeps = |path: &String| match old {
            Some(RequestBody::File { path: old }) => old == path,
            Some(RequestBody::Multipart(parts)) => {
                parts.iter().any(|part| part.file.as_ref() == Some(path))
            }
            _ => false,
        };
        let no_files =
            || "a script cannot choose a file to send; name it in the request".to_owned();
        Ok(Some(match self {
            Self::None | Self::Graphql { .. } => return Ok(None),
            Self::Raw { raw, language } => {
                let syntax = match (language.as_deref(), old) {
                    (Some("json"), _) => Syntax::Json,
                    (Some("xml"), _) => Syntax::Xml,
                    (Some("html"), _) => Syntax::Html,
                    (None | Some("graphql"), Some(RequestBody::Text { syntax, .. }))
                        if *syntax != Syntax::Form =>
                    {
                        *syntax
                    }
                    _ => Syntax::Text,
                };
                notice(&raw);
                RequestBody::Text {
                    syntax,
                    text: vouched(&raw, written),
                }
            }
            Self::Urlencoded { urlencoded } => {
                let mut encoded = |text: &str| {
                    notice(text);
                    around_tokens(text, written, |it| {
                        percent_encoding::utf8_percent_encode(it, COMPONENT).to_string()
                    })
                };
                let fields = urlencoded.iter().filter(|it| !it.disabled);
                let fields: Vec<_> = fields
                    .map(|it| format!("{}={}", encoded(&it.key), encoded(&it.value)))
                    .collect();
                RequestBody::Text {
                    syntax: Syntax::Form,
                    text: fields.join("&"),
                }
            }
            Self::Formdata { formdata } if formdata.iter().flat_map(|it| &it.src).all(keeps) => {
                let part = |it: Field| {
                    notice(&it.value);
                    Part {
                        name: vouched(&it.key, written),
                        value: vouched(&it.value, written),
                        file: it.src,
                        content_type: it.content_type.map(|kind| vouched(&kind, written)),
                        enabled: !it.disabled,
                    }
                };
                RequestBody::Multipart(formdata.into_iter().map(part).collect())
            }
            Self::Formdata { .. } => return Err(no_files()),
            Self::File { file } => RequestBody::File {
                path: file.src.filter(keeps).ok_or_else(no_files)?,
            },
        }))
    }
}
