//! How the journal keeps a file's content, so that it can be had back and holds no secret.

use std::cell::OnceCell;

use echolot_core::effect::SecretUse;
use echolot_core::secret::{Masking, Secret, find_credentials, is_weak, mask_for};
use echolot_core::send::Engine;
use echolot_core::workspace::{FileChange, Workspace, WorkspaceError};
use echolot_policy::Fingerprint;
use serde::{Deserialize, Serialize};

/// The largest content that is written into the journal itself.
const MAX_BYTES: usize = 32 << 20;

/// What one change did to one file.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Edit {
    pub path: String,
    pub before: Content,
    pub after: Content,
    /// Whether it is part of a move or a rename.
    #[serde(default)]
    pub is_move: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Content {
    Absent,
    Text(String),
    Hex(String),
    /// Text in which masks stand for the values of these declared secrets.
    Masked {
        text: String,
        secrets: Vec<SecretUse>,
        digest: String,
    },
    /// A copy in the workspace's trash: it is large, or holds a secret that could not be
    /// put back.
    Trashed {
        id: String,
        digest: String,
    },
    /// The same for what an agent wrote, which only has to be recognized.
    Digest(String),
    /// Version 0.1 kept nothing of such a file.
    Withheld,
}

/// Why content cannot be had.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unavailable {
    SecretDiffers,
    Gone,
}

impl Edit {
    /// With everything in it, for a journal that is only in memory.
    pub fn whole(file: &FileChange) -> Self {
        Self {
            path: file.path.clone(),
            before: Content::whole(file.before.as_deref()),
            after: Content::whole(file.after.as_deref()),
            is_move: false,
        }
    }
}

impl Content {
    fn whole(bytes: Option<&[u8]>) -> Self {
        match bytes.map(|bytes| (bytes, str::from_utf8(bytes))) {
            None => Self::Absent,
            Some((_, Ok(text))) => Self::Text(text.to_owned()),
            Some((bytes, Err(_))) => Self::Hex(hex::encode(bytes)),
        }
    }

    /// Whether a file that holds `bytes` has this content.
    pub fn is(&self, bytes: Option<&[u8]>) -> bool {
        match (self, bytes) {
            (Self::Absent, None) => true,
            (Self::Text(text), Some(bytes)) => text.as_bytes() == bytes,
            (Self::Hex(digits), Some(bytes)) => *digits == hex::encode(bytes),
            (
                Self::Masked { digest, .. } | Self::Trashed { digest, .. } | Self::Digest(digest),
                Some(bytes),
            ) => *digest == digest_of(bytes),
            _ => false,
        }
    }
}

/// Turns files into [`Content`] and back. The secrets are looked up when they are first needed.
pub(super) struct Codec<'a> {
    pub workspace: &'a Workspace,
    engine: Option<&'a Engine>,
    declared: OnceCell<Vec<(SecretUse, Secret)>>,
}

impl<'a> Codec<'a> {
    pub fn new(workspace: &'a Workspace, engine: Option<&'a Engine>) -> Self {
        Self {
            workspace,
            engine,
            declared: OnceCell::new(),
        }
    }

    /// An edit that may be written to disk.
    pub fn encode(&self, file: &FileChange) -> Result<Edit, WorkspaceError> {
        Ok(Edit {
            path: file.path.clone(),
            before: self.encode_before(&file.path, file.before.as_deref())?,
            after: self.encode_after(file.after.as_deref()),
            is_move: false,
        })
    }

    /// Encodes anew what holds a secret that was not known then. Says whether there was any.
    pub fn mask_again(&self, edit: &mut Edit) -> Result<bool, WorkspaceError> {
        let exposed = |content: &Content| match content {
            Content::Text(text) | Content::Masked { text, .. } => {
                self.holds_secret(text.as_bytes())
            }
            Content::Hex(digits) => hex::decode(digits).is_ok_and(|it| self.holds_secret(&it)),
            _ => false,
        };
        let (before, after) = (exposed(&edit.before), exposed(&edit.after));
        if before && let Ok(bytes) = self.decode_anyway(&edit.path, &edit.before) {
            edit.before = self.encode_before(&edit.path, bytes.as_deref())?;
        }
        if after && let Ok(bytes) = self.decode_anyway(&edit.path, &edit.after) {
            edit.after = self.encode_after(bytes.as_deref());
        }
        Ok(before || after)
    }

    /// What the file at `path` held; `None` if it did not exist.
    pub fn decode(&self, path: &str, content: &Content) -> Result<Option<Vec<u8>>, Unavailable> {
        let bytes = match content {
            Content::Absent => return Ok(None),
            Content::Text(text) => Some(text.clone().into_bytes()),
            Content::Hex(digits) => hex::decode(digits).ok(),
            Content::Masked { text, secrets, .. } => {
                let bytes = self.unmask(text, secrets).into_bytes();
                if !content.is(Some(&bytes)) {
                    return Err(Unavailable::SecretDiffers);
                }
                Some(bytes)
            }
            Content::Trashed { id, .. } => {
                // Once the trash has been emptied, another entry may get the same id.
                let copy = self.workspace.read_from_trash(id, path).ok();
                copy.filter(|bytes| content.is(Some(bytes)))
            }
            Content::Digest(_) | Content::Withheld => None,
        };
        bytes.map(Some).ok_or(Unavailable::Gone)
    }

    /// Like [`decode`](Self::decode), but masks stay where a secret has changed or has no value.
    pub fn decode_anyway(
        &self,
        path: &str,
        content: &Content,
    ) -> Result<Option<Vec<u8>>, Unavailable> {
        match (self.decode(path, content), content) {
            (Err(_), Content::Masked { text, .. }) => Ok(Some(text.clone().into_bytes())),
            (decoded, _) => decoded,
        }
    }

    /// Removes the copy of an edit that is not needed any more.
    pub fn discard(&self, edit: &Edit) {
        if let Content::Trashed { id, .. } = &edit.before
            && self.decode(&edit.path, &edit.before).is_ok()
        {
            self.workspace.remove_from_trash(id);
        }
    }

    fn encode_before(&self, path: &str, bytes: Option<&[u8]>) -> Result<Content, WorkspaceError> {
        if let Some(content) = self.storable(bytes) {
            return Ok(content);
        }
        let bytes = bytes.unwrap_or_default();
        Ok(Content::Trashed {
            id: self.workspace.copy_to_trash(path, bytes)?,
            digest: digest_of(bytes),
        })
    }

    fn encode_after(&self, bytes: Option<&[u8]>) -> Content {
        self.storable(bytes)
            .unwrap_or_else(|| Content::Digest(digest_of(bytes.unwrap_or_default())))
    }

    fn storable(&self, bytes: Option<&[u8]>) -> Option<Content> {
        let original = match bytes {
            Some(bytes) if bytes.len() > MAX_BYTES => return None,
            Some(bytes) if self.holds_secret(bytes) => str::from_utf8(bytes).ok()?,
            _ => return Some(Content::whole(bytes)),
        };
        let text = self
            .engine?
            .redactor()
            .redact_with(original, Masking::STRONG)
            .into_string();
        let used = (self.declared().iter()).filter(|(_, value)| original.contains(value.expose()));
        let secrets: Vec<_> = used.map(|(secret, _)| secret.clone()).collect();
        (self.unmask(&text, &secrets) == original && find_credentials(&text).is_empty()).then(
            || Content::Masked {
                digest: digest_of(original.as_bytes()),
                text,
                secrets,
            },
        )
    }

    fn unmask(&self, text: &str, secrets: &[SecretUse]) -> String {
        let used = (self.declared().iter()).filter(|(secret, _)| secrets.contains(secret));
        used.fold(text.to_owned(), |text, (secret, value)| {
            text.replace(&mask_for(&secret.name), value.expose())
        })
    }

    fn holds_secret(&self, bytes: &[u8]) -> bool {
        // A weak secret, such as `test`, is only a word in a file.
        let holds = |it: &Engine| {
            it.redactor()
                .would_mask(bytes, Masking::STRONG)
                .unwrap_or(true)
        };
        self.engine.is_some_and(holds)
            || !find_credentials(&String::from_utf8_lossy(bytes)).is_empty()
    }

    /// The declared secrets whose values a change would write into its file.
    pub fn secrets_written_by(&self, file: &FileChange) -> Vec<String> {
        let [before, after] = [&file.before, &file.after]
            .map(|it| String::from_utf8_lossy(it.as_deref().unwrap_or_default()));
        let is_written =
            |value: &str| !is_weak(value) && after.contains(value) && !before.contains(value);
        let written = self
            .declared()
            .iter()
            .filter(|(_, it)| is_written(it.expose()));
        written.map(|(secret, _)| secret.name.clone()).collect()
    }

    fn declared(&self) -> &[(SecretUse, Secret)] {
        let look_up = || self.engine.map(|it| it.index().values).unwrap_or_default();
        self.declared.get_or_init(look_up)
    }
}

fn digest_of(bytes: &[u8]) -> String {
    Fingerprint::of([bytes]).to_string()
}
