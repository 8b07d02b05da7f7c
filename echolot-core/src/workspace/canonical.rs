//! The form of a definition that approvals and flow versions are digests of.
//!
//! It is the model as its serde form has it, as JSON with sorted keys. A new field of a model must
//! be skipped while it has its default value (`skip_serializing_if`), so that what users permitted
//! stays permitted. The golden test `canonical` fails otherwise.

use echolot_policy::Fingerprint;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Request, Scripts};

/// The version of the form. Raising it ends every stored permit of a flow.
pub(crate) const CANONICAL_VERSION: u32 = 1;

/// The canonical form of a model, or of a tuple of them. A [`Request`] has [`Request::canonical`].
pub(crate) fn canonical(model: impl Serialize) -> Value {
    // What cannot be written must equal nothing that was approved.
    let unique = |_| uuid::Uuid::new_v4().to_string().into();
    serde_json::to_value(model).unwrap_or_else(unique)
}

/// The digest of a model's canonical form.
pub(crate) fn canonical_digest(model: impl Serialize) -> Fingerprint {
    let mut form = canonical(model);
    form.sort_all_objects();
    Fingerprint::of([CANONICAL_VERSION.to_string(), form.to_string()])
}

impl Request {
    /// Its serde form together with its scripts, which that leaves out.
    pub(crate) fn canonical(&self) -> Value {
        Value::Array(vec![canonical(self), self.scripts.canonical()])
    }
}

impl Scripts {
    pub(crate) fn canonical(&self) -> Value {
        let Self { pre, test } = self;
        json!([pre, test])
    }
}
