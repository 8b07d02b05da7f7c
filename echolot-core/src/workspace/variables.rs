//! Editing variables, wherever they live.

use super::{Draft, ItemPath, Variable, WorkspaceError};
use crate::hint::Hint;

/// Who holds a list of variables.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Owner {
    /// `workspace.toml`.
    Workspace,
    /// The environment with this slug or display name.
    Environment(String),
    /// A folder.
    Folder(ItemPath),
    /// A request.
    Request(ItemPath),
}

impl Draft {
    /// The variables of `owner`.
    pub fn variables(&mut self, owner: &Owner) -> Result<Vec<Variable>, WorkspaceError> {
        let mut all = Vec::new();
        self.edit_variables(owner, |variables| {
            all.clone_from(variables);
            Ok(())
        })?;
        Ok(all)
    }

    /// Gives `owner` this variable, in the place of the one of that name if there is one.
    ///
    /// A secret cannot be replaced by a plain variable, as that would put its value in a file:
    /// remove it first.
    pub fn set_variable(
        &mut self,
        owner: &Owner,
        variable: Variable,
    ) -> Result<(), WorkspaceError> {
        let name = variable.name.clone();
        if name.is_empty()
            || name.trim() != name
            || name.starts_with('$')
            || name.contains(|c: char| c == '{' || c == '}' || c.is_control())
        {
            return Err(WorkspaceError::BadEdit(format!(
                "{name:?} is no variable name; give it without braces, a leading `$` or space around it"
            )));
        }
        self.edit_variables(owner, |variables| {
            let named = |old: &Variable| old.name == name;
            if !variable.secret
                && variables
                    .iter()
                    .any(|old| named(old) && old.secret && old.enabled)
            {
                return Err(WorkspaceError::BadEdit(format!(
                    "`{name}` is a secret, so its value stays out of files; set it as a secret{}",
                    Hint::SetSecret(&name)
                )));
            }
            let enabled = variables.iter().rposition(|old| named(old) && old.enabled);
            match enabled.or_else(|| variables.iter().position(named)) {
                Some(index) => variables[index] = variable,
                None => variables.push(variable),
            }
            Ok(())
        })
    }

    /// Removes the variables called `name` from `owner`. A secret's stored value is not touched.
    pub fn remove_variable(&mut self, owner: &Owner, name: &str) -> Result<(), WorkspaceError> {
        self.edit_variables(owner, |variables| {
            if variables.iter().all(|variable| variable.name != name) {
                let known = variables.iter().map(|variable| &variable.name);
                return Err(WorkspaceError::not_found("variable", name, known));
            }
            variables.retain(|variable| variable.name != name);
            Ok(())
        })
    }

    fn edit_variables(
        &mut self,
        owner: &Owner,
        edit: impl FnOnce(&mut Vec<Variable>) -> Result<(), WorkspaceError>,
    ) -> Result<(), WorkspaceError> {
        match owner {
            Owner::Workspace => {
                let mut manifest = self.manifest()?;
                edit(&mut manifest.variables)?;
                self.save_manifest(&manifest)
            }
            Owner::Environment(name) => {
                let mut environment = self.environment(name)?;
                edit(&mut environment.variables)?;
                self.save_environment(&environment).map(drop)
            }
            Owner::Folder(path) => {
                let mut folder = self.folder(path)?;
                edit(&mut folder.variables)?;
                self.save_folder(path, &folder)
            }
            Owner::Request(path) => {
                let mut request = self.request(path)?;
                edit(&mut request.variables)?;
                self.save_request(path, &request)
            }
        }
    }
}
