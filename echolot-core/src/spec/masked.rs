//! The values of a document as an agent sees them, and its edits with the real ones put back.

use super::text::{Format, Node, Tree, pointer};
use super::{Document, Edit, SpecError};
use crate::masks::{FieldName, restore};
use crate::secret::Redactor;

/// The field that `node` is a value of.
pub(super) fn field_of(node: Node<'_>) -> FieldName {
    let (mut field, mut parent) = (FieldName::default(), Some(node.tree.root()));
    for step in pointer::parse(&node.pointer()).unwrap_or_default() {
        if let Some(map) = parent.filter(|parent| parent.is_map()) {
            field = field.child(&step, map.text_of("name"));
        }
        parent = parent.and_then(|parent| parent.child(&step));
    }
    field
}

impl Document {
    /// The edit that puts `json` at `pointer`. Where `json` has a mask that
    /// [`read`](Self::read) showed at that place, the value under it stays.
    pub fn edit_keeping_masked(
        &self,
        pointer: &str,
        json: &str,
        redactor: &Redactor,
    ) -> Result<Edit, SpecError> {
        let old = pointer::parse(pointer)
            .ok()
            .and_then(|path| self.root().descend(&path));
        let (Some(old), Ok(new)) = (old, Tree::parse(json.to_owned(), Format::Json)) else {
            return Ok(Edit::set(pointer, json));
        };
        let field = field_of(old);
        let json = restore(&old.to_json(), &new.root().to_json(), |json| {
            field.mask_json(json, redactor)
        });
        json.map(|json| Edit::set(pointer, json))
            .map_err(|error| SpecError::Pointer {
                file: self.name(),
                pointer: pointer.to_owned(),
                problem: error.to_string(),
            })
    }
}
