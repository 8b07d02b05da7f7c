//! What every format is read into.

use std::collections::HashMap;

use super::grpc::ProtoFile;
use crate::mock::Mock;
use crate::workspace::{Environment, Folder, McpServer, Request, Scripts, Variable};

/// Workspace models that still hold their credentials: here a secret variable has its value.
#[derive(Default)]
pub(super) struct Collection {
    /// The folder around the items. Without a name there is none.
    pub top: Folder,
    pub items: Vec<Node>,
    /// Variables that an environment may override, so the workspace's.
    pub variables: Vec<Variable>,
    /// Variables that the source takes from a shell, a process or a prompt. They have no value.
    pub wanted: Vec<Variable>,
    pub environments: Vec<Environment>,
    pub servers: Vec<McpServer>,
    /// The source's saved responses.
    pub mock: Option<Mock>,
    pub protos: Vec<ProtoFile>,
    pub notes: Notes,
    /// The id of each request in the source, depth first, if templates name requests so.
    pub request_ids: Vec<String>,
}

pub(super) enum Node {
    Folder(Box<Folder>, Vec<Node>),
    Request(Box<Request>),
}

impl Node {
    /// Whether the scripts of this item, or of one below it, pass `test`.
    pub fn has_scripts(&self, test: &impl Fn(&Scripts) -> bool) -> bool {
        match self {
            Self::Folder(folder, below) => {
                test(&folder.scripts) || below.iter().any(|it| it.has_scripts(test))
            }
            Self::Request(request) => test(&request.scripts),
        }
    }
}

impl From<Request> for Node {
    fn from(request: Request) -> Self {
        Self::Request(Box::new(request))
    }
}

/// What the user should know. A remark that fits many places is made once.
#[derive(Default)]
pub(crate) struct Notes {
    /// The remark, its first place, and the number of others.
    entries: Vec<(String, String, usize)>,
    positions: HashMap<String, usize>,
}

impl Notes {
    /// Neither `place` nor `remark` may quote a value, which could be a credential.
    pub fn add(&mut self, place: &str, remark: impl Into<String>) {
        let remark = remark.into();
        match self.positions.get(&remark) {
            Some(&at) => self.entries[at].2 += usize::from(self.entries[at].1 != place),
            None => {
                self.positions.insert(remark.clone(), self.entries.len());
                self.entries.push((remark, place.to_owned(), 0));
            }
        }
    }

    pub fn into_lines(self) -> impl Iterator<Item = String> {
        let line = |(remark, place, others): (String, String, usize)| match others {
            _ if place.is_empty() => remark,
            0 => format!("{place}: {remark}"),
            _ => format!("{place} and {others} more: {remark}"),
        };
        self.entries.into_iter().map(line)
    }
}
