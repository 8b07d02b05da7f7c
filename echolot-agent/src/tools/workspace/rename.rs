//! When `replace_text` renames a variable: `{{old}}` becomes a `{{new}}` that nothing declares yet.

use echolot_core::template::Template;

use super::texts::Saved;
use crate::tools::variables::sole_variable;

pub(super) struct Rename<'a> {
    pub old: &'a str,
    pub new: &'a str,
}

impl<'a> Rename<'a> {
    /// The renaming that the replacement of `old` with `new` in all of `saved` is.
    pub fn of(old: &'a str, new: &'a str, saved: &mut [Saved]) -> Option<Self> {
        let (old, new) = (sole_variable(old)?, sole_variable(new)?);
        let mut declares = |name| {
            saved
                .iter_mut()
                .any(|it| it.names().iter().any(|it| *it == name))
        };
        (declares(old) && !declares(new)).then_some(Self { old, new })
    }

    /// Renames the declarations and captures of `saved`, and counts them.
    pub fn declarations(&self, saved: &mut Saved) -> usize {
        let names = saved.names().into_iter().filter(|name| *name == self.old);
        names.map(|name| self.new.clone_into(name)).count()
    }

    /// Where `saved` keeps the old name: as a secret, which is stored under it, or in a token that
    /// is more than the name.
    pub fn remains(&self, saved: &mut Saved, token: &str) -> Vec<String> {
        let (name, mut places) = (saved.name(), Vec::new());
        saved.visit(&mut |place, is_free, text| {
            let is_secret = !is_free && matches!(place, "secret" | "capture") && text == self.old;
            let rest = text.replace(token, "");
            if is_secret || Template::new(&rest).variables().contains(&self.old) {
                places.push(format!("{name} ({place})"));
            }
        });
        places
    }

    /// Whether a line of a script or a flow may name the variable.
    pub fn is_quoted_in(&self, line: &str) -> bool {
        let quoted = |quote| line.contains(&format!("{quote}{}{quote}", self.old));
        ['"', '\'', '`'].into_iter().any(quoted)
    }
}
