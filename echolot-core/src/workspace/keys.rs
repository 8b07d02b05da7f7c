//! Checking the keys of a TOML file, so that a typing mistake does not switch something off.

use serde::de::{self, DeserializeOwned};
use toml::de::{DeTable, DeValue};

use super::{document::VERSION_KEY, typo_of};

type Names = &'static [&'static str];

/// The keys that one table of the format may have.
#[derive(Debug)]
pub(crate) struct Keys {
    /// Those of its model; see [`fields_of`].
    pub modelled: fn() -> Names,
    /// Those that the format has and the model does not name.
    pub more: Names,
    /// Those of the model that have no effect in this kind of file.
    pub except: Names,
    /// Whether it is an entry of a list, written `[[name]]`.
    pub is_list: bool,
    /// Keys that together give an entry of this list away, whatever the list is called.
    pub telltale: Names,
    /// The tables inside it. Any other value is not looked into.
    pub tables: &'static [(&'static str, &'static Keys)],
    /// The keys to use instead, by the value of `type`.
    pub by_type: &'static [(&'static str, &'static Keys)],
    /// The values of those keys that a model reads as plain text.
    pub words: &'static [(&'static str, Names)],
    /// Keys that other tools have for something that this format has, with what to do instead.
    pub confusions: &'static [(Names, &'static str)],
    /// For a whole file: keys that TOML puts into the table above them if they are written too low.
    pub top_only: Names,
}

/// A key or value that nothing reads.
#[derive(Debug)]
pub(super) struct Unread {
    /// Where it is in the text.
    pub offset: usize,
    pub message: String,
    /// Whether something else was plainly meant.
    pub is_mistake: bool,
}

impl Keys {
    pub const NONE: Self = Self {
        modelled: || &[],
        more: &[],
        except: &[],
        is_list: false,
        telltale: &[],
        tables: &[],
        by_type: &[],
        words: &[],
        confusions: &[],
        top_only: &[],
    };

    /// A `[table]`, or a whole file, with the keys of `T`.
    pub const fn table<T: DeserializeOwned>() -> Self {
        Self {
            modelled: fields_of::<T>,
            ..Self::NONE
        }
    }

    /// The entries of a `[[list]]`, with the keys of `T`.
    pub const fn list<T: DeserializeOwned>() -> Self {
        Self {
            is_list: true,
            ..Self::table::<T>()
        }
    }

    /// The keys that the table called `name` has whatever its `type`.
    pub fn of_every_type(name: &str) -> Names {
        if name == "auth" { &["sign-in"] } else { &[] }
    }

    /// What nothing reads in a whole file, in the order of its text.
    pub(super) fn unread(&self, document: &DeTable<'_>) -> Vec<Unread> {
        let mut search = Search {
            file: self,
            path: Vec::new(),
            found: Vec::new(),
        };
        search.table(self, document);
        search.found.sort_by_key(|it| it.offset);
        search.found
    }

    /// Suggests the list that the entries of `value` belong in.
    fn list_like(&self, value: &DeValue<'_>) -> Option<String> {
        let entry = value.as_array()?.first()?.get_ref().as_table()?;
        let (name, _) = self.tables.iter().find(|(_, list)| {
            !list.telltale.is_empty() && list.telltale.iter().all(|key| entry.contains_key(*key))
        })?;
        Some(format!("did you mean `{name}`?"))
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        (self.modelled)().iter().chain(self.more).copied()
    }
}

fn entry<T: Copy>(entries: &[(&str, T)], key: &str) -> Option<T> {
    let found = entries.iter().find(|(name, _)| *name == key);
    found.map(|(_, value)| *value)
}

struct Search<'a> {
    file: &'a Keys,
    /// The names of the tables around the one that is being looked at.
    path: Vec<&'static str>,
    found: Vec<Unread>,
}

impl Search<'_> {
    /// All keys of the table that is being looked at.
    fn names(&self, keys: &Keys) -> impl Iterator<Item = &'static str> + use<> {
        let shared = Keys::of_every_type(self.path.last().unwrap_or(&""));
        keys.names().chain(shared.iter().copied())
    }

    fn table(&mut self, keys: &Keys, table: &DeTable<'_>) {
        let kind = table.get("type").and_then(|it| it.get_ref().as_str());
        let keys = match kind.filter(|_| !keys.by_type.is_empty()) {
            None => keys,
            Some(kind) => match entry(keys.by_type, kind) {
                Some(keys) => keys,
                // The model refuses an unknown type, and one that is never sent has no effect.
                None => return,
            },
        };
        for (key, value) in table {
            let (name, offset) = (key.get_ref().as_ref(), key.span().start);
            if keys.except.contains(&name) {
                self.unread_key(keys, name, offset, None);
            } else if let Some((name, inner)) = keys.tables.iter().find(|(it, _)| *it == name) {
                self.path.push(name);
                self.nested(inner, value.get_ref(), offset);
                self.path.pop();
            } else if !self.names(keys).any(|known| known == name) {
                let advice = self
                    .advice(keys, name)
                    .or_else(|| keys.list_like(value.get_ref()));
                self.unread_key(keys, name, offset, advice);
            } else if let Some((words, word)) =
                entry(keys.words, name).zip(value.get_ref().as_str())
                && let Some(meant) = typo_of(word, words.iter().copied())
            {
                let message = format!("unknown `{name}` value `{word}`; did you mean `{meant}`?");
                self.mistake(offset, message);
            }
        }
    }

    fn nested(&mut self, keys: &Keys, value: &DeValue<'_>, offset: usize) {
        match value {
            DeValue::Table(table) if !keys.is_list => self.table(keys, table),
            DeValue::Array(entries) if keys.is_list => {
                for entry in entries.iter() {
                    if let DeValue::Table(table) = entry.get_ref() {
                        self.table(keys, table);
                    }
                }
            }
            DeValue::Table(_) => {
                let (name, keys) = (self.path.join("."), keys.names().take(2));
                let keys = keys.collect::<Vec<_>>().join("` and `");
                let message = format!(
                    "`{name}` is a list; start each entry with [[{name}]], and give it keys such as `{keys}`"
                );
                self.mistake(offset, message);
            }
            DeValue::Array(_) => {
                let name = self.path.join(".");
                let message = format!("`{name}` is no list; write it once, as [{name}]");
                self.mistake(offset, message);
            }
            // Older GraphQL requests keep their operation's variables as a string.
            DeValue::String(_) if self.path == ["variables"] => {}
            _ => {
                let name = self.path.join(".");
                let header = if keys.is_list {
                    format!("[[{name}]]")
                } else {
                    format!("[{name}]")
                };
                self.mistake(
                    offset,
                    format!("`{name}` is a table; write {header}, with its keys below"),
                );
            }
        }
    }

    fn unread_key(&mut self, keys: &Keys, name: &str, offset: usize, advice: Option<String>) {
        let place = match self.path.join(".") {
            path if path.is_empty() => path,
            path if keys.is_list => format!(" in [[{path}]]"),
            path => format!(" in [{path}]"),
        };
        self.found.push(Unread {
            offset,
            is_mistake: advice.is_some(),
            message: match advice {
                Some(advice) => format!("unknown key `{name}`{place}; {advice}"),
                None => format!("unknown key `{name}`{place} is kept, but has no effect"),
            },
        });
    }

    /// What to write in place of the unknown key `name`, if that is plain.
    fn advice(&self, keys: &Keys, name: &str) -> Option<String> {
        let version = self.path.is_empty().then_some(VERSION_KEY);
        if let Some(meant) = typo_of(name, self.names(keys).chain(version)) {
            return Some(format!("did you mean `{meant}`?"));
        }
        let is_named = |names: Names| names.iter().any(|it| it.eq_ignore_ascii_case(name));
        if let Some((_, advice)) = keys.confusions.iter().find(|(names, _)| is_named(names)) {
            return Some((*advice).to_owned());
        }
        if is_named(self.file.top_only) {
            return Some("move it above the file's first table".to_owned());
        }
        let settings = entry(self.file.tables, "settings")?;
        let meant = settings.names().find(|it| *it == name);
        let meant = meant.or_else(|| typo_of(name, settings.names()))?;
        Some(format!("write `{meant}` under [settings]"))
    }

    fn mistake(&mut self, offset: usize, message: String) {
        self.found.push(Unread {
            offset,
            message,
            is_mistake: true,
        });
    }
}

/// The keys that the derived `Deserialize` of a struct reads, so that they are written down once.
fn fields_of<T: DeserializeOwned>() -> Names {
    T::deserialize(AskForFields).err().map_or(&[], |it| it.0)
}

/// Fails at once, with the field names that it was given.
struct AskForFields;

#[derive(Debug, thiserror::Error)]
#[error("only the names of the fields were asked for")]
struct Fields(Names);

impl de::Error for Fields {
    fn custom<T>(_: T) -> Self {
        Self(&[])
    }
}

impl<'de> de::Deserializer<'de> for AskForFields {
    type Error = Fields;

    fn deserialize_any<V: de::Visitor<'de>>(self, _: V) -> Result<V::Value, Fields> {
        Err(Fields(&[]))
    }

    fn deserialize_struct<V: de::Visitor<'de>>(
        self,
        _: &'static str,
        fields: Names,
        _: V,
    ) -> Result<V::Value, Fields> {
        Err(Fields(fields))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
