//! From what was read to one change of the workspace.

use std::collections::HashMap;
use std::sync::Arc;

use echolot_policy::Action;

use super::source::Content;
use super::tree::Notes;
use super::writer::Writer;
use super::{Import, ImportError, Options, Report, SecretState};
use crate::effect::{Effect, OtherEffect};
use crate::secret::{Level, Secret, SecretError, Secrets};
use crate::send::{Engine, SendError};
use crate::workspace::{ChangeSet, HeldRequests, Variable, WorkspaceReader};

/// A change that adds imports to a workspace, with the credentials that were taken out of them.
#[derive(Debug)]
pub struct Plan {
    changes: ChangeSet,
    report: Report,
    /// One for each of the report's secrets.
    values: Vec<Secret>,
    /// The requests of a collection that is run as it is.
    pub(super) held: HeldRequests,
}

impl Plan {
    /// Works out the change. Nothing is written, and nothing that the workspace has is replaced.
    pub fn new(
        workspace: &WorkspaceReader,
        imports: Vec<Import>,
        options: &Options,
    ) -> Result<Self, ImportError> {
        let environments = workspace.environments()?;
        let mut writer = Writer {
            draft: workspace.draft(),
            options,
            directory: None,
            environment_names: (environments.iter())
                .flat_map(|it| [it.slug.clone(), it.name.to_lowercase()])
                .collect(),
            in_environments: (environments.iter().flat_map(|it| &it.variables))
                .map(|it| it.name.clone())
                .collect(),
            notes: Notes::default(),
            report: Report::default(),
            values: Vec::new(),
            held: HeldRequests::default(),
            protos: HashMap::new(),
        };
        let parent = writer
            .draft
            .make_folders(options.folder.as_deref().unwrap_or_default())?;
        let names: Vec<_> = imports.iter().map(Import::title).collect();
        let summary = format!("Import {}", names.join(", "));
        for import in imports {
            writer.directory = import.directory;
            match import.content {
                Content::Collection(collection) => writer.collection(*collection, &parent)?,
                Content::Spec(spec) => {
                    let imported =
                        spec.import(&mut writer.draft, &parent, import.url.as_deref())?;
                    writer.secrets(
                        &Level::Workspace,
                        imported.secrets.iter().map(Variable::secret),
                    );
                    writer.report.folders.push(imported.folder);
                    writer.report.requests.extend(imported.requests);
                    writer.report.notes.extend(imported.notes);
                }
            }
        }
        let Writer {
            draft,
            mut report,
            values,
            held,
            ..
        } = writer;
        let changes = draft.finish(summary)?;
        report.files = changes
            .files()
            .iter()
            .map(|file| file.path.clone())
            .collect();
        Ok(Self {
            changes,
            report,
            values,
            held,
        })
    }

    /// The files, without a credential in them.
    pub fn changes(&self) -> &ChangeSet {
        &self.changes
    }

    /// What applying it will add.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Writes all files or none, and then puts the credentials into the engine's secret store.
    /// An agent's gate is asked once for both. A store that takes nothing is no error: the report
    /// names the process variables that can supply the values.
    pub async fn apply(mut self, engine: &Engine) -> Result<Report, ImportError> {
        let changes = std::mem::take(&mut self.changes);
        let count = self
            .values
            .iter()
            .filter(|value| !value.expose().is_empty())
            .count();
        let storing = (count > 0).then(|| {
            Effect::Other(OtherEffect {
                action: Action::WorkspaceWrite,
                description: format!("Store the imported credentials ({count}) as new secrets"),
            })
        });
        if engine.is_agent() && !changes.is_empty() {
            crate::reach::check(engine.workspace(), &changes, engine.redactor())?;
            let effects: Vec<_> = [Effect::Change(Arc::new(changes.clone()))]
                .into_iter()
                .chain(storing.clone())
                .collect();
            engine.announce(&effects).await.map_err(SendError::from)?;
        }
        if let Some(storing) = &storing {
            engine.admit(storing).await.map_err(SendError::from)?;
        }
        engine.apply(changes).await?;
        let values = self.report.secrets.iter().zip(&self.values);
        let values = values.map(|(it, value)| (it.level.clone(), it.name.clone(), value.clone()));
        engine.mark_secrets(&ChangeSet::default(), values.collect())?;
        for (secret, value) in self.report.secrets.iter().zip(&self.values) {
            engine.redactor().learn(&secret.name, value.expose());
            if engine.is_agent() && secret.level == Level::Workspace {
                engine.note_imported_secret(&secret.name);
            }
        }
        Ok(self.store(engine.workspace(), engine.secrets(), false))
    }

    /// Stores the values, up to the first that is refused. With `all`, empty ones too.
    pub(super) fn store(self, workspace: &WorkspaceReader, secrets: &Secrets, all: bool) -> Report {
        let mut report = self.report;
        let pairs = report.secrets.iter_mut().zip(&self.values);
        for (secret, value) in
            pairs.filter(|(secret, _)| all || secret.state == SecretState::NotStored)
        {
            match secrets.set(workspace.id(), &secret.level, &secret.name, value.expose()) {
                Ok(()) => secret.state = SecretState::Stored,
                Err(error) => {
                    report.keyring_problem = Some(match error {
                        SecretError::NotStored { reason, .. } => reason,
                        other => other.to_string(),
                    });
                    break;
                }
            }
        }
        report
    }
}
