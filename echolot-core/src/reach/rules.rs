//! The check of a change set.

use std::collections::HashSet;
use std::path::PathBuf;

use super::user_only::{ASK_THE_USER, USE_A_SECRET, UserOnlyParts};
use crate::hint::Hint;
use crate::secret::{HIDDEN, MASK, Masking, Redactor, contains_mask};
use crate::template::variables_in;
use crate::workspace::{
    ChangeSet, FileChange, Manifest, Outline, Role, Variable, WorkspaceError, WorkspaceReader,
    decode_text, parse_toml, strings_in,
};

const KEEP_THE_VALUE: &str =
    "a mask is not the value; leave that field as it is, or write the secret's {{name}}";

/// Refuses, with [`WorkspaceError::Forbidden`], a change by which an agent would widen its reach,
/// now or for a later session, or would damage or expose a secret:
///
/// - anything in `workspace.toml` but its name and variables, so the agent rules, the proxy,
///   certificates and the workspace's auth; the certificate files and the variables they use
/// - any script, except by moving, copying or deleting it with its request, folder or mock
/// - the marks on what agents did
/// - unprotecting or deleting a protected environment
/// - making a secret plain, or removing its declaration
/// - a new literal credential, or the value of a secret that `redactor` knows
/// - offering a folder or a flow as agent tools
/// - a mask in place of a value
/// - turning off TLS verification, `$env`, and files that are hidden or outside the workspace
pub fn check(
    workspace: &WorkspaceReader,
    changes: &ChangeSet,
    redactor: &Redactor,
) -> Result<(), WorkspaceError> {
    check_sparing(workspace, changes, redactor, &[])
}

/// As [`check`], but the workspace's secrets in `imported` may be removed.
pub(crate) fn check_sparing(
    workspace: &WorkspaceReader,
    changes: &ChangeSet,
    redactor: &Redactor,
    imported: &[String],
) -> Result<(), WorkspaceError> {
    let manifest = workspace.manifest()?;
    let files = changes.files();
    let judge = Judge {
        imported,
        workspace,
        changes,
        redactor,
        network_variables: network_variables(workspace, &manifest)?,
        certificate_files: workspace.certificate_files(&manifest),
        link_targets: workspace.link_targets(),
        moved: files
            .iter()
            .filter(|file| file.after.is_some())
            .filter_map(|file| changes.origin(&file.path))
            .collect(),
    };
    files.iter().try_for_each(|change| judge.file(change))
}

struct Judge<'a> {
    workspace: &'a WorkspaceReader,
    changes: &'a ChangeSet,
    redactor: &'a Redactor,
    imported: &'a [String],
    network_variables: Vec<String>,
    certificate_files: Vec<PathBuf>,
    link_targets: Vec<PathBuf>,
    /// The files whose content goes on under another name.
    moved: HashSet<&'a str>,
}

fn forbid(
    change: &FileChange,
    action: impl Into<String>,
    fix: impl Into<String>,
) -> Result<(), WorkspaceError> {
    let (file, action) = (change.path.clone(), action.into());
    Err(WorkspaceError::Forbidden {
        file,
        action,
        fix: fix.into(),
    })
}

impl Judge<'_> {
    fn file(&self, change: &FileChange) -> Result<(), WorkspaceError> {
        let path = &self.workspace.relative(&change.path)?;
        let real = self.workspace.confine(path)?;
        let real = real.canonicalize().unwrap_or(real);
        let top = path.split('/').next().unwrap_or_default();
        if top.to_uppercase().to_lowercase() == crate::workspace::AGENT_MARKS {
            let fix = format!("the user confirms it{}", Hint::Confirm);
            return forbid(change, "change the record of what agents did", fix);
        }
        if self.certificate_files.contains(&real) {
            return forbid(change, "change a certificate", ASK_THE_USER);
        }
        if self
            .link_targets
            .iter()
            .any(|target| real.starts_with(target))
        {
            return forbid(
                change,
                "change what a symbolic link of the workspace points to",
                ASK_THE_USER,
            );
        }
        let (role, before) = (Role::of(path), self.changes.baseline(change));
        let Some(after) = change.after.as_deref() else {
            return self.removal(change, role);
        };
        if before == Some(after) && change.before.is_none() {
            return Ok(());
        }
        if path.split('/').any(|part| part.starts_with('.')) {
            return forbid(
                change,
                "write a hidden file",
                "choose a name that does not start with a dot",
            );
        }
        if role == Role::Script {
            return forbid(
                change,
                "write or change a script",
                "show the user the code instead",
            );
        }
        let before = before
            .and_then(|bytes| decode_text(path, bytes).ok())
            .unwrap_or_default();
        let after = match decode_text(path, after) {
            Err(_) if role == Role::Other => return Ok(()),
            text => text?,
        };
        self.masks(change, role, &before, &after)?;
        if role == Role::Manifest {
            manifest(change, &before, &after)?;
        }
        if role.holds_templates() {
            self.content(change, path, &before, &after)?;
        }
        Ok(())
    }

    fn removal(&self, change: &FileChange, role: Role) -> Result<(), WorkspaceError> {
        let path = &change.path;
        match role {
            Role::Manifest => forbid(change, "delete the workspace's settings", ASK_THE_USER),
            Role::Environment => {
                let text = decode_text(path, change.before.as_deref().unwrap_or_default())?;
                if Outline::of(path, &text)?.protected {
                    forbid(change, "delete a protected environment", ASK_THE_USER)
                } else {
                    Ok(())
                }
            }
            Role::Script if !self.leaves_with_its_owner(path) => {
                forbid(change, "delete a script", ASK_THE_USER)
            }
            _ => Ok(()),
        }
    }

    fn leaves_with_its_owner(&self, script: &str) -> bool {
        let mock = format!("{}.toml", script.trim_end_matches(".js"));
        let removes = |file: &FileChange| file.path == mock && file.after.is_none();
        self.moved.contains(script)
            || self.changes.trashes_with_item(script)
            || script.starts_with("mocks/") && self.changes.files().iter().any(removes)
    }

    fn masks(
        &self,
        change: &FileChange,
        role: Role,
        before: &str,
        after: &str,
    ) -> Result<(), WorkspaceError> {
        let more = |mask| after.matches(mask).count() > before.matches(mask).count();
        let masked = more(MASK) || contains_mask(after) && !contains_mask(before);
        let hides = more(HIDDEN) && self.redactor.has_hidden_patterns();
        if (masked || hides) && role.holds_templates() {
            return forbid(change, "save a mask", KEEP_THE_VALUE);
        }
        // Elsewhere masked data is welcome, as long as it does not push out what it stands for.
        if masked || more(HIDDEN) {
            let kept: HashSet<_> = after
                .lines()
                .map(|line| line.trim_end_matches(','))
                .collect();
            let mut lost = before
                .lines()
                .filter(|line| !kept.contains(line.trim_end_matches(',')));
            if lost.any(|line| self.redactor.redact_with(line, Masking::ALL).as_str() != line) {
                return forbid(change, "overwrite a value with its mask", KEEP_THE_VALUE);
            }
        }
        Ok(())
    }

    fn content(
        &self,
        change: &FileChange,
        path: &str,
        before: &str,
        after: &str,
    ) -> Result<(), WorkspaceError> {
        let (mut old, new) = (Outline::of(path, before)?, Outline::of(path, after)?);
        if Role::of(path) == Role::Manifest {
            let is_gone = |name: &String| new.variables.iter().all(|it| it.name != *name);
            let is_taken_back = |name| {
                self.imported.contains(name)
                    && is_gone(name)
                    && !self.network_variables.contains(name)
            };
            let kept = old.variables.iter().filter(|it| !is_taken_back(&it.name));
            old.variables = kept.cloned().collect();
        }
        let (old_strings, new_strings) = (strings_in(path, before)?, strings_in(path, after)?);
        if old.protected && !new.protected {
            return forbid(change, "unprotect an environment", ASK_THE_USER);
        }
        // The top folder's auth stands in for the workspace's in every request.
        if old.auth != new.auth && Role::of(path) == Role::Folder && path.matches('/').count() == 1
        {
            let fix = "set auth on a folder or a request, or ask the user";
            return forbid(change, "change the workspace's auth", fix);
        }
        if let Some(name) = no_longer_secret(&old, &new) {
            let fix = format!(
                "it stays secret, and the user sets its value{}",
                Hint::SetSecret(name)
            );
            return forbid(
                change,
                format!("make the secret `{name}` plain or remove it"),
                fix,
            );
        }
        let user_only_parts = |outline, strings| {
            UserOnlyParts::of(self.workspace, &self.network_variables, outline, strings)
        };
        let granted: HashSet<_> = user_only_parts(&old, &old_strings).into_iter().collect();
        if let Some(taken) = user_only_parts(&new, &new_strings)
            .into_iter()
            .find(|it| !granted.contains(it))
        {
            return forbid(change, taken.action, taken.fix);
        }
        for variable in old
            .variables
            .iter()
            .filter(|it| self.network_variables.contains(&it.name))
        {
            if !new.variables.contains(variable) {
                let action = format!(
                    "remove `{}`, which the proxy or a certificate uses",
                    variable.name
                );
                return forbid(change, action, ASK_THE_USER);
            }
        }
        let secrets = |strings: &[String]| -> usize {
            let masks = |text: &String| {
                self.redactor
                    .redact_name(text)
                    .as_str()
                    .matches(MASK)
                    .count()
            };
            strings.iter().map(masks).sum()
        };
        // Under another name, a later session would not know a plain variable for a credential.
        let is_renamed = |variable: &Variable| {
            let mut old = old.variables.iter();
            self.redactor
                .would_mask_text(&variable.value, Masking::STRONG)
                && !old.any(|it| it.name == variable.name)
        };
        if secrets(&new_strings) > secrets(&old_strings) || new.variables.iter().any(is_renamed) {
            return forbid(change, "save the value of a secret", USE_A_SECRET);
        }
        Ok(())
    }
}

/// Every key but the name and the variables has to stay, the ones we do not know included.
fn manifest(change: &FileChange, before: &str, after: &str) -> Result<(), WorkspaceError> {
    let old: toml::Table = parse_toml(&change.path, before)?;
    let new: toml::Table = parse_toml(&change.path, after)?;
    let mut keys = old.keys().chain(new.keys()).map(String::as_str);
    let what = match keys
        .find(|key| !matches!(*key, "name" | "variables") && old.get(*key) != new.get(*key))
    {
        None => return Ok(()),
        Some("agents") => "the agent rules".to_owned(),
        Some("proxy") => "the proxy".to_owned(),
        Some("certificates") => "certificates".to_owned(),
        Some(key) => format!("the workspace's {key}"),
    };
    forbid(change, format!("change {what}"), ASK_THE_USER)
}

fn no_longer_secret<'a>(old: &'a Outline, new: &Outline) -> Option<&'a str> {
    let mut secrets = old.variables.iter().filter(|variable| variable.secret);
    let variable = secrets.find(|secret| {
        let named = |outline: &Outline| -> Vec<_> {
            let all = outline.variables.iter().filter(|it| it.name == secret.name);
            all.map(|it| (it.secret, it.enabled)).collect()
        };
        let now = named(new);
        now != named(old) && now != [(true, true)]
    });
    let is_plain = |outline: &Outline, name: &str| {
        outline
            .captures
            .iter()
            .any(|it| it.variable == name && !it.secret)
    };
    let captured = old.captures.iter().filter(|capture| capture.secret);
    let mut captured = captured.map(|capture| capture.variable.as_str());
    let capture = captured.find(|name| is_plain(new, name) && !is_plain(old, name));
    variable.map(|variable| variable.name.as_str()).or(capture)
}

/// The variables that the proxy and certificates use, directly or through other variables.
fn network_variables(
    workspace: &WorkspaceReader,
    manifest: &Manifest,
) -> Result<Vec<String>, WorkspaceError> {
    let proxy = manifest.proxy.iter().flat_map(|it| {
        [&it.url, &it.username, &it.password]
            .into_iter()
            .chain(&it.bypass)
    });
    let certificates = manifest.certificates.iter();
    let certificates = certificates.flat_map(|it| {
        [&it.host, &it.certificate, &it.key, &it.passphrase]
            .into_iter()
            .chain(&it.trust)
    });
    let mut waiting: Vec<_> = proxy
        .chain(certificates)
        .flat_map(|text| variables_in(text))
        .collect();
    if waiting.is_empty() {
        return Ok(Vec::new());
    }
    let environments = workspace.environments()?;
    let declared = environments
        .iter()
        .flat_map(|it| &it.variables)
        .chain(&manifest.variables);
    let mut names = Vec::new();
    while let Some(name) = waiting.pop() {
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
            let values = declared.clone().filter(|variable| variable.name == name);
            waiting.extend(values.flat_map(|variable| variables_in(&variable.value)));
        }
    }
    Ok(names)
}
