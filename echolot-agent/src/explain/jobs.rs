//! The seven jobs.

use std::sync::Arc;

use echolot_core::body::Kind;
use echolot_core::secret::{
    HIDDEN, Masking, contains_mask, is_credential_header, is_credential_name,
};
use echolot_core::send::Exchange;
use echolot_core::workspace::ItemPath;
use echolot_providers::{Event, Message, Provider};
use futures_util::StreamExt;

use super::fields::fields;
use super::prompts::{self, Prompt};
use super::{ExplainError, Subject, SuggestedCheck, advice, checks, digest, local_model, sentence};
use crate::Session;
use crate::masked::{self, Masked};
use crate::text::clip;

const MAX_DIGEST_BYTES: usize = 1500;
const MAX_ANSWER_BYTES: usize = 400;
const MAX_CHECK_LINES: usize = 5;
const MAX_NAME_WORDS: usize = 8;

/// A model on this machine, at work in a session. Dropping a job's future stops the model.
#[derive(Clone)]
pub struct Explainer {
    pub(super) session: Session,
    model: Arc<dyn Provider>,
}

/// What a job gave.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// The model's sentence, and then what code adds, on one line. It may be wrong, and may repeat
    /// what a server said.
    pub text: String,
    /// All that the model was told about the subject.
    pub digest: String,
}

impl Answer {
    fn followed_by(mut self, facts: Option<String>) -> Self {
        self.text.extend(facts.map(|facts| format!(" {facts}")));
        self
    }
}

impl Explainer {
    /// `None` unless the session has a home with a [`local_model`].
    pub fn find(session: &Session) -> Result<Option<Self>, ExplainError> {
        let model = session.home().map(local_model).transpose()?.flatten();
        let session = session.clone();
        Ok(model.map(|model| Self { session, model }))
    }

    /// The line to show with every answer.
    pub fn notice(&self) -> String {
        let model = self.model.identity().model;
        format!("Made on this machine by {model}; nothing was sent anywhere. It may be wrong.")
    }

    /// The job that suits `subject`. A response is explained if its status is 400 or more or a check
    /// failed, and summarized otherwise.
    pub async fn explain(&self, subject: &Subject) -> Result<Answer, ExplainError> {
        match subject {
            Subject::Response(exchange) => {
                if exchange.response.status.is_error() || exchange.failed_checks().next().is_some()
                {
                    self.explain_error(exchange).await
                } else {
                    self.summarize(exchange).await
                }
            }
            #[cfg(feature = "scripts")]
            Subject::Run(record) => self.explain_run(record).await,
            #[cfg(feature = "specs")]
            Subject::Log(log) => self.summarize_log(log).await,
        }
    }

    /// What a response holds.
    pub async fn summarize(&self, exchange: &Exchange) -> Result<Answer, ExplainError> {
        self.about(&prompts::SUMMARY, exchange).await
    }

    /// Why a request failed. What to do follows where the status or a header tells.
    pub async fn explain_error(&self, exchange: &Exchange) -> Result<Answer, ExplainError> {
        let masked = self.masked(exchange).await?;
        let answer = self
            .ask(&prompts::ERROR, digest::response(&masked)?)
            .await?;
        Ok(answer.followed_by(advice::next_step(&masked.response)))
    }

    /// A few words on a send; `None`, and no work, unless the user's setting `comments` is on.
    pub async fn comment(&self, exchange: &Exchange) -> Result<Option<Answer>, ExplainError> {
        let settings = self.session.home().map(|it| it.settings()).transpose()?;
        if !settings.is_some_and(|settings| settings.assistant.comments) {
            return Ok(None);
        }
        self.about(&prompts::COMMENT, exchange).await.map(Some)
    }

    /// Which step of a run failed, and why. A run that did not fail is an error.
    #[cfg(feature = "scripts")]
    pub async fn explain_run(
        &self,
        record: &echolot_core::flow::Record,
    ) -> Result<Answer, ExplainError> {
        if record.ending != echolot_core::flow::Ending::Failed {
            let problem = format!("there is no failure to explain. {}", record.headline());
            return Err(ExplainError::NothingYet(problem));
        }
        self.session.update_redactor().await?;
        let digest = digest::run(record, |text| self.mask(text));
        self.ask(&prompts::RUN, digest).await
    }

    /// What a mock was asked and what failed, and then the counts.
    #[cfg(feature = "specs")]
    pub async fn summarize_log(&self, log: &super::MockLog) -> Result<Answer, ExplainError> {
        self.session.update_redactor().await?;
        if log.digest.is_empty() {
            return Err(ExplainError::NothingYet(
                "the mock has had no request yet".into(),
            ));
        }
        let answer = self.ask(&prompts::LOG, log.digest.clone()).await?;
        Ok(answer.followed_by(Some(self.mask(&log.counts))))
    }

    /// A name for the request. [`rename`](Self::rename) applies it.
    pub async fn suggest_name(&self, exchange: &Exchange) -> Result<Answer, ExplainError> {
        let digest = digest::request(&self.masked(exchange).await?)?;
        let mut answer = self.read(&prompts::NAME, digest, sentence::end).await?;
        answer.text = answer
            .text
            .trim_matches(['"', '\'', '`', '*', '.', ' '])
            .into();
        let name = &answer.text;
        let is_name = (1..=MAX_NAME_WORDS).contains(&name.split_whitespace().count())
            && !(name.contains(char::is_control) || name.contains(HIDDEN) || contains_mask(name));
        self.verified(is_name.then_some(answer).ok_or_else(|| self.unusable())?)
    }

    /// Checks that hold for this response and that its request does not have yet: the status, and
    /// what the model chooses of a JSON body. Ids, times, numbers and items of lists get checks of
    /// their type. [`add_checks`](Self::add_checks) saves them.
    pub async fn suggest_checks(
        &self,
        exchange: &Exchange,
    ) -> Result<Vec<SuggestedCheck>, ExplainError> {
        let mut fields = fields(&self.masked(exchange).await?.response.body);
        fields.retain(|field| !contains_mask(&field.path) && !field.path.contains(HIDDEN));
        fields.retain(|field| field.kind != Kind::Null);
        let lines: Vec<_> = fields.iter().map(digest::line).collect();
        let end = |text: &str, _: &str| Some(text.match_indices('\n').nth(MAX_CHECK_LINES - 1)?.0);
        let answer = if lines.is_empty() {
            String::new()
        } else {
            self.read(&prompts::CHECKS, lines.join("\n"), end)
                .await?
                .text
        };
        let request = match &exchange.path {
            Some(path) => self.session.workspace().request(path)?,
            None => exchange.request.clone(),
        };
        let (response, existing) = (&exchange.response, &request.assertions);
        Ok(checks::holding(&answer, &fields, response, existing))
    }

    /// Adds checks to a saved request, as the user's own act.
    pub fn add_checks(
        &self,
        path: &ItemPath,
        checks: &[SuggestedCheck],
    ) -> Result<(), ExplainError> {
        Ok(self.session.workspace().edit("Add checks", |draft| {
            let mut request = draft.request(path)?;
            for check in checks {
                if !request.assertions.contains(&check.assertion) {
                    request.assertions.push(check.assertion.clone());
                }
            }
            draft.save_request(path, &request)
        })?)
    }

    /// Renames a saved request, as the user's own act, and gives its new path.
    pub fn rename(&self, path: &ItemPath, name: &str) -> Result<ItemPath, ExplainError> {
        let workspace = self.session.workspace();
        let item = workspace.locate(path.as_str())?;
        Ok(workspace.edit("Rename", |draft| draft.rename(&item, name))?)
    }

    async fn masked(&self, exchange: &Exchange) -> Result<Exchange, ExplainError> {
        self.session.update_redactor().await?;
        let mut masked = exchange.masked(self.session.engine().redactor())?;
        for check in &mut masked.checks {
            check.description = self.mask(&check.description);
            // The user's own checks saw the body unmasked, credentials that it issues included.
            let mut names = check
                .description
                .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
            check.message = if names.any(is_credential) {
                "it does not hold".into()
            } else {
                self.mask(&check.message)
            };
        }
        Ok(masked)
    }

    fn mask(&self, text: &str) -> String {
        let redactor = self.session.engine().redactor();
        redactor.redact_with(text, Masking::ALL).into_string()
    }

    async fn about(
        &self,
        prompt: &'static Prompt,
        exchange: &Exchange,
    ) -> Result<Answer, ExplainError> {
        let digest = digest::response(&self.masked(exchange).await?)?;
        self.ask(prompt, digest).await
    }

    /// One sentence that keeps to the digest.
    async fn ask(&self, prompt: &'static Prompt, digest: String) -> Result<Answer, ExplainError> {
        self.verified(self.read(prompt, digest, sentence::end).await?)
    }

    fn verified(&self, answer: Answer) -> Result<Answer, ExplainError> {
        if let Some(invention) = sentence::invention(&answer.text, &answer.digest) {
            let (model, invention) = (self.model.identity().model, invention.into());
            return Err(ExplainError::Withheld { model, invention });
        }
        Ok(answer)
    }

    /// What the model writes, up to the place that `end` finds, given the text and the digest.
    async fn read(
        &self,
        prompt: &'static Prompt,
        digest: String,
        end: fn(&str, &str) -> Option<usize>,
    ) -> Result<Answer, ExplainError> {
        let digest = self.session.engine().redactor().redact_result(&digest);
        let digest = Masked::from(digest).map(|it| clip(&it, MAX_DIGEST_BYTES).into_owned());
        let mut messages = Masked::fixed(prompt).map(Prompt::examples);
        messages.add(digest.as_ref(), |all, it| all.push(Message::user(it)));
        let (instructions, digest) = (Masked::fixed(prompt.instructions), digest.into_inner());
        let mut events = masked::ask(
            &*self.model,
            instructions,
            &[],
            messages.as_ref().map(Vec::as_slice),
        );
        let mut text = String::new();
        while end(text.trim_start(), &digest).is_none() && text.len() <= MAX_ANSWER_BYTES {
            match events.next().await.transpose()? {
                Some(Event::Text(more)) => text += &more,
                Some(Event::Restarted) => text.clear(),
                Some(_) => {}
                None => break,
            }
        }
        let text = text.trim_start();
        let text = text[..end(text, &digest).unwrap_or(text.len())].trim_end();
        if text.is_empty() {
            return Err(self.unusable());
        }
        let text = clip(text, MAX_ANSWER_BYTES).into_owned();
        Ok(Answer { text, digest })
    }

    fn unusable(&self) -> ExplainError {
        ExplainError::Unusable(self.model.identity().model)
    }
}

fn is_credential(name: &str) -> bool {
    is_credential_name(name) || is_credential_header(name)
}
