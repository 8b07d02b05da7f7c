//! Things in a file that only the user may put there.
//!
//! An agent may keep those that a file already has, so it can still edit the rest of it.

use serde_json::Value;

use crate::secret::{find_credentials, find_credentials_in, is_credential_header, is_placeholder};
use crate::template::has_token;
use crate::template::{Expression, visit};
use crate::workspace::{Auth, Outline, WorkspaceReader};

pub(super) const USE_A_SECRET: &str = "write a {{variable}} in its place and declare that secret, \
    without a value; the user sets it. For a made-up one, write {{$randomPassword}}";
pub(super) const ASK_THE_USER: &str = "ask the user to do this";

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct UserOnlyPart {
    pub action: String,
    /// Tells two of one kind apart. It is never shown.
    detail: String,
    pub fix: &'static str,
}

/// Collects the parts of one file that only the user may write.
pub(super) struct UserOnlyParts<'a> {
    workspace: &'a WorkspaceReader,
    /// The variables that the proxy and certificates are made of.
    network_variables: &'a [String],
    found: Vec<UserOnlyPart>,
}

impl<'a> UserOnlyParts<'a> {
    pub fn of(
        workspace: &'a WorkspaceReader,
        network_variables: &'a [String],
        outline: &Outline,
        strings: &[String],
    ) -> Vec<UserOnlyPart> {
        let mut this = Self {
            workspace,
            network_variables,
            found: Vec::new(),
        };
        this.credentials(outline);
        this.switches(outline);
        this.network(outline);
        outline.files.iter().for_each(|path| this.file(Some(path)));
        strings.iter().for_each(|text| this.dynamic_values(text));
        this.found
    }

    fn add(&mut self, action: impl Into<String>, detail: &str, fix: &'static str) {
        let (action, detail) = (action.into(), detail.to_owned());
        self.found.push(UserOnlyPart {
            action,
            detail,
            fix,
        });
    }

    fn credentials(&mut self, outline: &Outline) {
        let variables = outline.variables.iter().map(|it| (&it.name, &it.value));
        let pairs = outline.pairs.iter().map(|it| (&it.name, &it.value));
        for (name, value) in variables.chain(pairs) {
            for found in find_credentials_in(name, value) {
                self.credential(&found.name, &value[found.range]);
            }
            if is_credential_header(name) && spells_out_basic_auth(value) {
                self.credential(name, value);
            }
        }
        for text in &outline.texts {
            for found in find_credentials(text) {
                self.credential(&found.name, &text[found.range]);
            }
        }
        for (key, value) in credentials_of(&outline.auth) {
            if !is_placeholder(&value) || spells_out_basic_auth(&value) {
                self.credential(&key, &value);
            }
        }
    }

    fn credential(&mut self, name: &str, value: &str) {
        self.add(
            format!("save a literal credential (`{name}`)"),
            value,
            USE_A_SECRET,
        );
    }

    fn switches(&mut self, outline: &Outline) {
        if !outline.settings.verify_tls {
            self.add("turn off TLS verification", "", ASK_THE_USER);
        }
        if outline.settings.redirect_keeps_credentials {
            self.add("let credentials follow redirects", "", ASK_THE_USER);
        }
        if outline.settings.raw {
            self.add("turn on raw sending", "", ASK_THE_USER);
        }
        if outline.agent_tools {
            self.add("offer a folder's requests as agent tools", "", ASK_THE_USER);
        }
        if outline.offered {
            let fix = "only the user permits a flow";
            self.add("offer a flow as an agent tool", "", fix);
        }
    }

    fn network(&mut self, outline: &Outline) {
        let variables = outline
            .variables
            .iter()
            .map(|it| (&it.name, format!("{it:?}")));
        let captures = outline
            .captures
            .iter()
            .map(|it| (&it.variable, format!("{it:?}")));
        for (name, detail) in variables.chain(captures) {
            if self.network_variables.contains(name) {
                let action = format!("set `{name}`, which the proxy or a certificate uses");
                self.add(action, &detail, ASK_THE_USER);
            }
        }
    }

    /// A file that is read on sending, and so also when the user sends with their own reach.
    /// `None` is a path that is only known then.
    fn file(&mut self, path: Option<&str>) {
        let harmless = |path: &str| {
            let real = self
                .workspace
                .confine(path)
                .and_then(|real| self.workspace.relative(real));
            !has_token(path)
                && !path.starts_with('~')
                && real.is_ok_and(|real| !real.split('/').any(|part| part.starts_with('.')))
        };
        if !path.is_some_and(harmless) {
            let fix = "name a file inside the workspace, without variables";
            self.add(
                "point at a hidden file or one outside the workspace",
                path.unwrap_or(""),
                fix,
            );
        }
    }

    fn dynamic_values(&mut self, text: &str) {
        visit(text, &mut |expression| match expression {
            Expression::Call("env", arguments) => {
                let fix = "use a {{variable}} of the workspace";
                self.add(
                    "read process variables with $env",
                    &format!("{arguments:?}"),
                    fix,
                );
            }
            Expression::Call("file", arguments) => self.file(match arguments.as_slice() {
                [Expression::Quoted(path)] => Some(path),
                _ => None,
            }),
            _ => {}
        });
    }
}

/// `{{$basicAuth('ann', 'hunter2')}}` is a token, but holds the password all the same.
fn spells_out_basic_auth(value: &str) -> bool {
    let mut encodes = false;
    visit(value, &mut |expression| {
        encodes |= matches!(expression, Expression::Call("basicAuth" | "base64", arguments)
            if matches!(arguments.last(), Some(Expression::Quoted(text)) if !is_placeholder(text)));
    });
    encodes
}

/// The keys of `auth` that hold a credential, with their values.
fn credentials_of(auth: &Auth) -> Vec<(String, String)> {
    let Ok(Value::Object(fields)) = serde_json::to_value(auth) else {
        return Vec::new();
    };
    let credentials = fields
        .into_iter()
        .filter(|(key, _)| Auth::is_credential_key(key));
    credentials
        .filter_map(|(key, value)| Some((key, value.as_str()?.to_owned())))
        .collect()
}
