//! The values that a template takes from a saved request or from its response.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Mode, RequestScope, escape_of, unavailable};
use crate::effect::SecretUse;
use crate::exchange::{Selector, extract_as};
use crate::lock;
use crate::marks::Written;
use crate::resolved::ResolvedRequest;
use crate::secret::{Masking, is_credential_header};
use crate::send::SendError;
use crate::send::render::{Filler, auth_header};
use crate::send::resolve::SendContext;
use crate::template::{Escape, Freshness, RequestPart, TemplateError, Value, has_token};
use crate::workspace::{Http, ItemPath, RequestBody, RequestKind};

impl RequestScope<'_> {
    pub(super) fn value_of_response(
        &self,
        path: &str,
        selector: &Selector,
        freshness: Freshness,
    ) -> Result<Value, TemplateError> {
        let SendContext {
            engine,
            resolved,
            group,
            ..
        } = self.context;
        let key = (
            engine
                .workspace()
                .locate_request(path)
                .map_err(unavailable)?,
            selector.clone(),
        );
        if let Some(value) = self.notes.borrow().responses.get(&key) {
            return Ok(value.clone());
        }
        if freshness != Freshness::Fresh && self.earlier.is_some_and(|it| it.has_response(&key.0)) {
            return self.missing_response(key.0, Freshness::Latest);
        }
        let in_round = lock(&group.responses).get(&key.0).cloned();
        let exchange = match freshness {
            Freshness::Fresh => in_round,
            _ => lock(&engine.shared.responses)
                .use_latest(&(resolved.environment_slug(), key.0.clone(), group.lane))
                .or(in_round),
        };
        let Some(exchange) = exchange else {
            return self.missing_response(key.0, freshness);
        };
        let is_agents =
            self.used_agents_value() || self.context.authorship().wrote(Written::Content);
        let found = extract_as(engine.view(), &exchange.response, selector, is_agents).map_err(
            |error| {
                unavailable(format!(
                    "in the response of `{path}` (status {}): {error}",
                    exchange.response.status
                ))
            },
        )?;
        let is_echo = self
            .context
            .authorship()
            .echoed(&found.text, &exchange.variables);
        self.note_agent(is_echo || self.agent_changed(&format!("requests/{}", key.0)));
        let value = if found.secret || engine.redactor().holds_secret(&found.text) {
            Value::secret(found.text)
        } else {
            Value::data(found.text)
        };
        let value = self.noted(
            &SecretUse::response_name(key.0.as_str()),
            value,
            exchange.environment.clone(),
        );
        self.notes.borrow_mut().responses.insert(key, value.clone());
        Ok(value)
    }

    pub(super) fn part_of_request(
        &self,
        path: &str,
        part: RequestPart<'_>,
    ) -> Result<(Value, Escape), TemplateError> {
        let engine = &self.context.engine;
        let other = (!path.is_empty())
            .then(|| self.resolve_other(path))
            .transpose()?;
        let resolved = other.as_ref().unwrap_or(&self.context.resolved);
        self.note_agent(
            resolved
                .path
                .as_ref()
                .is_some_and(|path| self.agent_changed(&format!("requests/{path}"))),
        );
        let request = &resolved.request;
        let missing = |what: &str| unavailable(format!("the request has no {what}"));
        let (text, escape) = match (part, &request.kind) {
            (RequestPart::Url, _) => (request.url.as_str(), Escape::Url),
            (RequestPart::Method, RequestKind::Http(http)) => (http.method.as_str(), Escape::None),
            (RequestPart::Method, _) => ("POST", Escape::None),
            (RequestPart::Body, RequestKind::Http(Http { body: None, .. })) => ("", Escape::None),
            (
                RequestPart::Body,
                RequestKind::Http(Http {
                    body: Some(RequestBody::Text { syntax, text }),
                    ..
                }),
            ) => (text.as_str(), escape_of(*syntax)),
            (RequestPart::Body, _) => return Err(missing("text body")),
            (RequestPart::Header(name), _) => {
                let named = request
                    .headers
                    .iter()
                    .find(|it| it.enabled && it.name.eq_ignore_ascii_case(name));
                let Some(text) = named.map(|header| &header.value) else {
                    let added = self.added_header(resolved, name)?;
                    let added = added.ok_or_else(|| missing(&format!("header `{name}`")))?;
                    return Ok((added, Escape::None));
                };
                let is_agents = self.context.authorship().typed(resolved);
                if is_credential_header(name) && !has_token(text) && !is_agents {
                    return Ok((self.noted(name, Value::secret(text), None), Escape::None));
                }
                (text.as_str(), Escape::None)
            }
            (RequestPart::Variable(name), _) => {
                let value = self.look_up(resolved, name)?;
                return Ok((
                    value.ok_or_else(|| missing(&format!("variable `{name}`")))?,
                    Escape::None,
                ));
            }
        };
        // Credentials that are written out in another request are masked for an agent here too.
        Ok(match engine.view().filter(|_| other.is_some()) {
            Some(redactor) => (
                Value::plain(
                    redactor
                        .redact_with(text, Masking::CREDENTIALS)
                        .into_string(),
                ),
                escape,
            ),
            None => (Value::plain(text), escape),
        })
    }

    /// The saved request at `path`, in this send's environment.
    pub(super) fn resolve_other(&self, path: &str) -> Result<ResolvedRequest, TemplateError> {
        let workspace = self.context.engine.workspace();
        let path = workspace.locate_request(path).map_err(unavailable)?;
        ResolvedRequest::saved(workspace, &path, self.context.resolved.environment.clone())
            .map_err(unavailable)
    }

    /// The header `name` where the request does not write it, but its auth or its body adds it.
    fn added_header(
        &self,
        resolved: &ResolvedRequest,
        name: &str,
    ) -> Result<Option<Value>, TemplateError> {
        if let RequestKind::Http(Http {
            body: Some(RequestBody::Text { syntax, .. }),
            ..
        }) = &resolved.request.kind
            && name.eq_ignore_ascii_case("content-type")
        {
            return Ok(Some(Value::data(syntax.content_type())));
        }
        if self.in_auth {
            return Err(unavailable("an auth cannot use a header that an auth adds"));
        }
        let context = SendContext {
            resolved: Arc::new(resolved.clone()),
            ..self.context.clone()
        };
        let inner = RequestScope {
            context: &context,
            mode: self.mode,
            earlier: self.earlier,
            in_auth: true,
            notes: RefCell::default(),
        };
        let text = auth_header::value_of(resolved.auth(), name, &mut Filler::new(&inner));
        self.notes.borrow_mut().needed = inner.take_needed();
        let text = text.map_err(|error| match error {
            SendError::Template { error, .. } => *error,
            other => unavailable(other),
        })?;
        let used = inner.notes.into_inner();
        let is_known = used.gaps.is_empty();
        // The header becomes a secret, and an agent must not choose what is masked.
        let may_be_chosen =
            used.secrets.is_empty() && (resolved.path.is_none() || !used.variables.is_empty());
        if text.is_some() && is_known && may_be_chosen && context.engine.view().is_some() {
            return Err(unavailable(format!(
                "for an agent, `{name}` can be taken only from an auth that uses a secret"
            )));
        }
        let mut notes = self.notes.borrow_mut();
        notes.secrets.extend(used.secrets);
        notes.secret_values.extend(used.secret_values);
        notes.credentials.extend(used.credentials);
        notes.gaps.variables.extend(used.gaps.variables);
        notes.gaps.fetched.extend(used.gaps.fetched);
        notes.gaps.expected.extend(used.gaps.expected);
        drop(notes);
        Ok(text.map(|text| {
            if is_known {
                self.noted(name, Value::secret(text), None)
            } else {
                Value::data(text)
            }
        }))
    }

    fn missing_response(
        &self,
        path: ItemPath,
        freshness: Freshness,
    ) -> Result<Value, TemplateError> {
        if self.mode == Mode::Lenient {
            let (placeholder, gaps) = (
                format!("{{{{from-{}}}}}", path.slug()),
                &mut self.notes.borrow_mut().gaps,
            );
            (if freshness == Freshness::Latest {
                &mut gaps.expected
            } else {
                &mut gaps.fetched
            })
            .insert(path);
            return Ok(Value::data(placeholder));
        }
        Err(match freshness {
            Freshness::Latest => unavailable(format!(
                "`{path}` has no response in this session; send it first"
            )),
            _ => {
                let problem = format!("a value needs the response of `{path}`");
                self.notes.borrow_mut().needed.get_or_insert(path);
                unavailable(problem)
            }
        })
    }
}
