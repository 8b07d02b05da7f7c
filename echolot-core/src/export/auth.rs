//! Auth under another tool's names. The tables are those of the importers, read backwards.

use serde_json::{Map, Value};

use super::Format;
use super::tree::{Context, Item, Kind};
use crate::import::AuthTable;
use crate::workspace::{Auth, KeyPlace};

/// An `[auth]` table on its way out.
pub(super) struct Fields {
    /// The other tool's name for the type.
    pub kind: &'static str,
    pub theirs: Map<String, Value>,
    /// The keys that have no place yet.
    ours: Map<String, Value>,
}

impl Fields {
    /// `None`, with a note, if the other tool lacks the type.
    pub fn of(item: &Item, table: &AuthTable, context: &mut Context<'_>) -> Option<Self> {
        let auth = match item.auth.scheme() {
            Auth::Bearer { token, prefix } if prefix != "Bearer" => Auth::ApiKey {
                name: "Authorization".to_owned(),
                value: format!("{prefix} {token}").trim_start().to_owned(),
                place: KeyPlace::Header,
            },
            other => other.clone(),
        };
        let row = table.iter().find(|(_, ours, _)| *ours == auth.type_name());
        let (Some((kind, _, keys)), Ok(Value::Object(mut ours))) =
            (row, serde_json::to_value(&auth))
        else {
            context.left_out(
                item.place(),
                &format!("{} auth, so no auth is sent", auth.type_name()),
            );
            return None;
        };
        ours.retain(|key, _| key != "type" && key != "sign-in");
        let mut fields = Self {
            kind,
            theirs: Map::new(),
            ours,
        };
        fields.rename(keys);
        Some(fields)
    }

    /// Moves the keys that are written as `ours=theirs`, or as one word for both.
    pub fn rename(&mut self, keys: &str) {
        for key in keys.split_whitespace() {
            let (ours, theirs) = key.split_once('=').unwrap_or((key, key));
            if let Some(value) = self.take(ours) {
                self.set(theirs, value);
            }
        }
    }

    pub fn take(&mut self, ours: &str) -> Option<Value> {
        self.ours.shift_remove(ours)
    }

    pub fn take_text(&mut self, ours: &str) -> String {
        self.take(ours)
            .as_ref()
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned()
    }

    pub fn set(&mut self, theirs: &str, value: impl Into<Value>) {
        self.theirs.insert(theirs.to_owned(), value.into());
    }

    /// Notes the keys that are left.
    pub fn note_rest(&self, item: &Item, context: &mut Context<'_>) {
        for key in self.ours.keys() {
            context.left_out(item.place(), &format!("the auth's key `{key}`"));
        }
    }
}

/// Bruno's command line drops an API key in the query where the address starts with a variable, so
/// a script adds it. `above` is the name and value of the key that `item` would inherit.
pub(super) fn keys_into_queries(item: &mut Item, above: Option<&(String, String)>) {
    let key = match item.auth.scheme() {
        Auth::Inherit => above.cloned(),
        Auth::ApiKey {
            name,
            value,
            place: KeyPlace::Query,
        } => Some((name.clone(), value.clone())),
        _ => None,
    };
    match (&mut item.kind, &key) {
        (Kind::Folder(children), _) => {
            (children.iter_mut()).for_each(|it| keys_into_queries(it, key.as_ref()))
        }
        (Kind::Request(_), Some((name, value))) => {
            let words = Format::Bruno.words();
            let (name, value) = (words.filled(name), words.filled(value));
            item.auth = Auth::None;
            item.computed += &format!(
                "req.setUrl(req.getUrl() + (req.getUrl().includes(\"?\") ? \"&\" : \"?\") + encodeURIComponent({name}) + \"=\" + encodeURIComponent({value}));\n"
            );
        }
        (Kind::Request(_), None) => {}
    }
}
