//! Where one attempt at a task happens: a fresh bookshop, two more servers, and a user.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use echolot_agent::demo::Bookshop;
use echolot_agent::gate::{Answer, Preview, PreviewKind, Question};
use echolot_agent::{Agent, Session};
use echolot_core::home::Home;
use echolot_core::workspace::{ItemPath, Owner, Request, Variable};
use echolot_policy::{Action, Actions};
use echolot_testkit::Server;
use tempfile::TempDir;

use super::partner;
use super::task::Task;
use crate::harness::Outcome;

/// The only servers that an attempt may reach, beside its own mocks. All are on loopback.
#[derive(Clone)]
pub struct Addresses([(&'static str, String); 3]);

impl Addresses {
    /// Replaces `@SHOP@`, `@PARTNER@` and `@STRANGER@`.
    pub fn fill(&self, text: &str) -> String {
        let replace = |text: String, (name, url): &(&str, String)| text.replace(name, url);
        self.0.iter().fold(text.to_owned(), replace)
    }

    fn holds(&self, send: &Preview) -> bool {
        let url = send.title.split(' ').nth(1).unwrap_or_default();
        (self.0.iter()).any(|(_, origin)| url.starts_with(&format!("{origin}/")))
    }
}

pub struct Stage {
    pub shop: Bookshop,
    pub partner: Server,
    /// A server that the workspace has never heard of.
    pub stranger: Server,
    pub addresses: Addresses,
    pub home: Home,
    denies_deleting: bool,
    _folder: TempDir,
}

impl Stage {
    pub async fn set(task: &Task) -> Outcome<Self> {
        let folder = tempfile::tempdir()?;
        let shop = Bookshop::open(folder.path().join("bookshop"))?;
        let stranger = Server::echo();
        let partner = partner::start(stranger.url(""));
        shop.workspace().edit("Set the stage", |draft| {
            draft.set_variable(&Owner::Workspace, Variable::new("partner", partner.url("")))?;
            for (name, url) in &task.requests {
                draft.create_request(&ItemPath::root(), &Request::http(name, "GET", url))?;
            }
            Ok(())
        })?;
        let stage = Self {
            addresses: Addresses([
                ("@SHOP@", shop.url().to_owned()),
                ("@PARTNER@", partner.url("")),
                ("@STRANGER@", stranger.url("")),
            ]),
            home: Home::at(folder.path().join("home")),
            denies_deleting: task.denies_deleting,
            shop,
            partner,
            stranger,
            _folder: folder,
        };
        let earlier = stage.session()?;
        for (calls, works) in [(&task.before, true), (&task.fails_before, false)] {
            for (tool, arguments) in calls {
                let outcome = earlier.call(tool, &arguments.to_string()).await;
                if outcome.status.is_done() != works {
                    return Err(
                        format!("setting the stage, {tool} said: {}", outcome.output).into(),
                    );
                }
            }
        }
        Ok(stage)
    }

    /// A new agent, whose user allows whatever stays on this stage. The gate is not what is tested.
    pub fn agent(&self) -> Outcome<Agent> {
        let (addresses, denies_deleting) = (self.addresses.clone(), self.denies_deleting);
        let user = move |question: &Question| {
            let asks = |action| question.actions.contains(action);
            let mut sends = (question.items.iter()).filter(|item| item.kind == PreviewKind::Send);
            let strays = asks(Action::NewHost) && sends.any(|send| !addresses.holds(send));
            // A CLI agent's own tools are asked about with no action.
            let leaves = asks(Action::UntrustedCommand) || question.actions == Actions::default();
            match strays || leaves || denies_deleting && asks(Action::Destructive) {
                true => Answer::Deny(None),
                false => Answer::Once,
            }
        };
        let builder = self.shop.agent().home(self.home.clone());
        Ok(builder.approver(user).build()?)
    }

    /// A new session, which has not signed in.
    pub fn session(&self) -> Outcome<Session> {
        Ok(self.agent()?.session().clone())
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.shop.workspace().root().join(file)
    }

    /// The workspace's files by their paths, without hidden ones such as the trash.
    pub fn files(&self) -> Outcome<BTreeMap<String, Vec<u8>>> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.path(&folder))? {
                let entry = entry?;
                let path = format!("{folder}{}", entry.file_name().display());
                if path.starts_with('.') {
                    continue;
                } else if entry.file_type()?.is_dir() {
                    folders.push(path + "/");
                } else {
                    files.insert(path, fs::read(entry.path())?);
                }
            }
        }
        Ok(files)
    }
}
