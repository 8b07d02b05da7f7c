//! Fills in the parts of one request, and keeps track of the secrets that go into them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::index::spelled_out;
use crate::secret::{HIDDEN, Redactor};
use crate::send::SendError;
use crate::send::render::RequestScope;
use crate::send::resolve::SendContext;
use crate::template::has_token;
use crate::template::{Escape, Renderer, TemplateError};

/// A shorter credential that is written out in a request would mask ordinary words.
pub(crate) const MIN_CREDENTIAL_LENGTH: usize = 8;

/// One pass over a request's templates, at one moment.
pub(crate) struct Filler<'a> {
    sources: &'a RequestScope<'a>,
    renderer: Renderer<'a>,
    uses_time: bool,
    last_held_secret: bool,
    unresolved: BTreeSet<String>,
}

impl<'a> Filler<'a> {
    pub fn new(sources: &'a RequestScope<'a>) -> Self {
        let context = sources.context;
        let renderer = Renderer::new(
            sources,
            context.engine.redactor(),
            context.seed,
            jiff::Timestamp::now(),
        );
        Self {
            sources,
            renderer: (renderer.in_iteration(context.group.seed))
                .in_dialect(context.resolved.request.settings.dialect),
            unresolved: BTreeSet::new(),
            uses_time: false,
            last_held_secret: false,
        }
    }

    /// For what goes out, where an undefined variable may be allowed. In a check it never is.
    pub fn for_sending(sources: &'a RequestScope<'a>) -> Self {
        let (context, mut filler) = (sources.context, Self::new(sources));
        let allows = context.resolved.request.settings.allow_unresolved
            || context.engine.config().network.allow_unresolved;
        filler.renderer = filler.renderer.allowing_unresolved(allows);
        filler
    }

    /// A line for the log about each undefined variable that went in as text.
    pub fn warnings(&self) -> Vec<String> {
        let redactor = self.context().engine.redactor();
        let warning = |name: &String| {
            let name = redactor.redact(name);
            format!("warn: the variable `{name}` is not defined, so it was sent as text")
        };
        self.unresolved.iter().map(warning).collect()
    }

    pub fn context(&self) -> &'a SendContext {
        self.sources.context
    }

    /// Fills in `template`. `place` names it in an error.
    pub fn text(&mut self, place: &str, template: &str) -> Result<String, SendError> {
        self.escaped(place, template, Escape::None)
    }

    pub fn escaped(
        &mut self,
        place: &str,
        template: &str,
        escape: Escape,
    ) -> Result<String, SendError> {
        let rendered = self.renderer.render(template, escape).and_then(|rendered| {
            let hides = self
                .context()
                .engine
                .view()
                .is_some_and(Redactor::has_hidden_patterns);
            if hides && rendered.text.contains(HIDDEN) {
                return Err(TemplateError::Mask);
            }
            Ok(rendered)
        });
        let rendered = rendered.map_err(|error| SendError::Template {
            place: place.to_owned(),
            error: Box::new(error),
        })?;
        self.uses_time |= rendered.uses_time;
        self.unresolved.extend(rendered.unresolved);
        self.last_held_secret = !rendered.secrets.is_empty();
        Ok(rendered.text)
    }

    /// Fills in a password, token or key, which is masked from now on even if it is no secret.
    pub fn credential(&mut self, name: &str, template: &str) -> Result<String, SendError> {
        let value = self.text("auth", template)?;
        if self.last_held_secret {
            self.note_written(name, template);
        } else {
            self.learn_credential(name, template, &value);
        }
        Ok(value)
    }

    /// An agent must not choose what is masked, or it could test guesses against a response.
    pub fn learn_credential(&self, name: &str, template: &str, value: &str) {
        self.note_written(name, template);
        let context = self.context();
        // A word that a variable holds now travels under this name.
        if let Some(redactor) = context.engine.view().filter(|it| it.knows(value)) {
            redactor.learn_written(name, value);
        }
        let from_user = !context.authorship().may_have_chosen(template);
        if from_user && value.len() >= MIN_CREDENTIAL_LENGTH && !has_token(value) {
            context.engine.redactor().learn(name, value);
        }
    }

    /// Tells the gate of the workspace's credentials that `template` spells out.
    fn note_written(&self, name: &str, template: &str) {
        let Some(redactor) = self.context().engine.view() else {
            return;
        };
        for value in spelled_out(template).filter(|value| redactor.knows(value)) {
            redactor.learn_written(name, value);
            self.sources.note_credential(name, value);
        }
    }

    /// The file that `template` names.
    pub fn file(&mut self, template: &str) -> Result<PathBuf, SendError> {
        let path = self.text("file", template)?;
        Ok(self.context().access().file(&path)?)
    }

    /// The time, which makes the request one to fill in again after a question.
    pub fn now(&mut self) -> jiff::Timestamp {
        self.uses_time = true;
        jiff::Timestamp::now()
    }

    pub fn last_held_secret(&self) -> bool {
        self.last_held_secret
    }

    pub fn uses_time(&self) -> bool {
        self.uses_time
    }
}
