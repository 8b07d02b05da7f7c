//! Saves a model into the TOML document that it came from.
//!
//! The document is parsed into the model and serialized again. That *base* holds just the keys
//! the model knows. Only its difference to the new model is applied to the document, so comments,
//! layout and unknown keys stay.

use std::{
    collections::{HashMap, VecDeque},
    path::Path,
};

use serde::{Serialize, de::DeserializeOwned};
use toml::{Table as Keys, Value as Data};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::{
    WorkspaceError,
    document::{VERSION, VERSION_KEY, lines_like, parse_toml, unix_lines},
    line_at,
};

/// The text of a TOML file that holds `model`, as close to `existing` as it can be.
///
/// Comments, unknown keys and line endings are kept, and an unchanged model gives `existing` back
/// byte for byte. A new file starts with the format version. `file` is named in errors.
pub(crate) fn merge_toml<T: Serialize + DeserializeOwned>(
    file: impl AsRef<Path>,
    existing: Option<&str>,
    model: &T,
) -> Result<String, WorkspaceError> {
    let file = file.as_ref();
    let keys = |model: &T| {
        Keys::try_from(model).map_err(|error| WorkspaceError::invalid(file, error.to_string()))
    };
    let new = keys(model)?;
    let fresh = format!("{VERSION_KEY} = {VERSION}\n");
    let (original, base) = match existing {
        Some(text) => (text, keys(&parse_toml(file, text)?)?),
        None => (fresh.as_str(), Keys::new()),
    };
    if base == new {
        return Ok(original.to_owned());
    }
    let merged = |keep_leftovers| {
        let text = edit_document(file, original, |document| {
            Merger { keep_leftovers }.table(document, &base, &new);
        })?;
        parse_toml::<T>(file, &text).map(|read_back| (text, read_back))
    };
    // Unknown keys cannot stay where they would bring a removed table back to life.
    match merged(true) {
        Ok((text, read_back)) if keys(&read_back)? == new => Ok(text),
        _ => Ok(merged(false)?.0),
    }
}

/// Edits the syntax tree of `text`, keeping its line endings.
pub(super) fn edit_document(
    file: &Path,
    text: &str,
    edit: impl FnOnce(&mut Table),
) -> Result<String, WorkspaceError> {
    let unix = unix_lines(text);
    // The reader takes more than the editor: a number of any size, where it is text or not read.
    let mut document = unix
        .parse::<DocumentMut>()
        .map_err(|error| WorkspaceError::Invalid {
            file: file.to_owned(),
            line: error.span().map(|it| line_at(&unix, it.start)),
            problem: match error.message() {
                problem if problem.contains("overflowed") => {
                    "this number is too large to be edited; put it in quotes".into()
                }
                problem => problem.into(),
            },
        })?;
    edit(document.as_table_mut());
    Ok(lines_like(text, document.to_string()))
}

#[derive(Clone, Copy)]
struct Merger {
    /// Whether a table that the model dropped stays for the sake of its unknown keys.
    keep_leftovers: bool,
}

impl Merger {
    fn table(self, table: &mut Table, base: &Keys, new: &Keys) {
        for key in self.present_keys(table, base, new) {
            // After the last key that precedes it in the model, so that order is deterministic.
            let earlier: Vec<_> = new.keys().take_while(|other| *other != key).collect();
            let names: Vec<_> = table.iter().map(|(name, _)| name.to_owned()).collect();
            let place = names
                .iter()
                .rposition(|name| name == VERSION_KEY || earlier.contains(&name))
                .map_or(names.len(), |index| index + 1);
            let later = names.iter().skip(place);
            let later: Vec<_> = later.filter_map(|name| table.remove_entry(name)).collect();
            table.insert(key, to_item(&new[key]));
            for (name, item) in later {
                table.insert_formatted(&name, item);
            }
        }
    }

    fn inline_table(self, table: &mut InlineTable, base: &Keys, new: &Keys) {
        let length = table.len();
        for key in self.present_keys(table, base, new) {
            table.insert(key, to_value(&new[key]));
        }
        if table.len() != length && !table.to_string().contains('#') {
            table.fmt();
        }
    }

    /// Removes and updates the keys that `table` has, and returns those still to be added.
    fn present_keys<'a>(
        self,
        table: &mut dyn TableLike,
        base: &Keys,
        new: &'a Keys,
    ) -> Vec<&'a String> {
        for (key, old) in base.iter().filter(|(key, _)| !new.contains_key(*key)) {
            if let (true, Data::Table(_), Some(item)) =
                (self.keep_leftovers, old, table.get_mut(key))
            {
                self.item(item, Some(old), &Data::Table(Keys::new()));
                if item.as_table_like().is_some_and(|left| !left.is_empty()) {
                    continue;
                }
            }
            table.remove(key);
        }
        let changed = new
            .iter()
            .filter(|(key, value)| base.get(*key) != Some(value));
        let mut missing = Vec::new();
        for (key, value) in changed {
            match table.get_mut(key).filter(|item| !item.is_none()) {
                Some(item) => self.item(item, base.get(key), value),
                None => missing.push(key),
            }
        }
        missing
    }

    fn item(self, item: &mut Item, base: Option<&Data>, new: &Data) {
        match (&mut *item, new) {
            (Item::Table(table), Data::Table(new)) => self.table(table, &keys_of(base), new),
            (Item::ArrayOfTables(tables), Data::Array(new)) if are_tables(new) => {
                self.tables(tables, elements_of(base, tables.len()), new);
            }
            (Item::Value(value), _) => self.value(value, base, new),
            _ => *item = to_item(new),
        }
    }

    fn value(self, value: &mut Value, base: Option<&Data>, new: &Data) {
        match (&mut *value, new) {
            (Value::InlineTable(table), Data::Table(new)) => {
                self.inline_table(table, &keys_of(base), new);
            }
            (Value::Array(array), Data::Array(new)) => {
                self.array(array, elements_of(base, array.len()), new);
            }
            _ if base == Some(new) => {}
            _ => replace_value(value, to_value(new)),
        }
    }

    fn tables(self, tables: &mut ArrayOfTables, base: &[Data], new: &[Data]) {
        let sources = align(base, new);
        let in_place = sources.iter().copied().eq((0..base.len()).map(Some));
        let mut old: Vec<_> = std::mem::take(tables).into_iter().map(Some).collect();
        for (source, new) in sources.into_iter().zip(new) {
            let mut table = source
                .and_then(|index| old[index].take())
                .unwrap_or_default();
            let base = keys_of(source.map(|index| &base[index]));
            self.table(&mut table, &base, &keys_of(Some(new)));
            if !in_place {
                forget_positions(&mut table);
            }
            tables.push(table);
        }
    }

    fn array(self, array: &mut Array, base: &[Data], new: &[Data]) {
        let old: Vec<_> = array.iter().cloned().collect();
        let indent = old
            .iter()
            .find_map(|value| value.decor().prefix()?.as_str()?.rsplit_once('\n'))
            .map(|(_, indent)| format!("\n{indent}"));
        array.clear();
        for (source, new) in align(base, new).into_iter().zip(new) {
            array.push_formatted(match source {
                Some(index) => {
                    let mut value = old[index].clone();
                    self.value(&mut value, Some(&base[index]), new);
                    value
                }
                None => to_value(new).decorated(indent.as_deref().unwrap_or(" "), ""),
            });
        }
        if indent.is_none() && base.len() + new.len() > 0 && !array.to_string().contains('#') {
            array.fmt();
        }
    }
}

/// Replaces a value, keeping the comment that trails it.
pub(super) fn replace_value(value: &mut Value, mut new: Value) {
    *new.decor_mut() = value.decor().clone();
    *value = new;
}

fn keys_of(data: Option<&Data>) -> std::borrow::Cow<'_, Keys> {
    let keys = data.and_then(Data::as_table);
    keys.map(std::borrow::Cow::Borrowed).unwrap_or_default()
}

/// The model's elements, if they are the document's one for one.
fn elements_of(data: Option<&Data>, length: usize) -> &[Data] {
    let elements = data.and_then(Data::as_array);
    elements
        .filter(|all| all.len() == length)
        .map_or(&[], Vec::as_slice)
}

fn are_tables(elements: &[Data]) -> bool {
    !elements.is_empty() && elements.iter().all(Data::is_table)
}

/// For each new element, the old one that it continues: an equal one, else one of the same name,
/// else one in the same place that has something in common with it.
fn align(base: &[Data], new: &[Data]) -> Vec<Option<usize>> {
    let content = |data: &Data| Some(data.to_string());
    let name = |data: &Data| {
        let mut names = ["id", "name", "variable"].iter();
        names.find_map(|key| data.get(key)).map(Data::to_string)
    };
    let mut sources = vec![None; new.len()];
    let mut used = vec![false; base.len()];
    for identity in [&content as &dyn Fn(&Data) -> Option<String>, &name] {
        let mut free: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (index, old) in base.iter().enumerate().filter(|(index, _)| !used[*index]) {
            if let Some(identity) = identity(old) {
                free.entry(identity).or_default().push_back(index);
            }
        }
        for (source, new) in sources.iter_mut().zip(new).filter(|(s, _)| s.is_none()) {
            *source = identity(new).and_then(|identity| free.get_mut(&identity)?.pop_front());
            if let Some(index) = *source {
                used[index] = true;
            }
        }
    }
    for (index, (old, new)) in base.iter().zip(new).enumerate() {
        let related = match (old, new) {
            (Data::Table(old), Data::Table(new)) => old.iter().any(|(k, v)| new.get(k) == Some(v)),
            _ => true,
        };
        if related && sources[index].is_none() && !used[index] {
            sources[index] = Some(index);
        }
    }
    sources
}

/// Tables remember their place in the file, which would undo a new order.
fn forget_positions(table: &mut Table) {
    table.set_position(None);
    for (_, item) in table.iter_mut() {
        match item {
            Item::Table(table) => forget_positions(table),
            Item::ArrayOfTables(tables) => tables.iter_mut().for_each(forget_positions),
            _ => {}
        }
    }
}

fn to_item(data: &Data) -> Item {
    let to_table = |keys: &Keys| -> Table {
        let mut table: Table = keys
            .iter()
            .map(|(key, data)| (key, to_item(data)))
            .collect();
        table.set_implicit(!keys.is_empty());
        table
    };
    match data {
        Data::Table(keys) => Item::Table(to_table(keys)),
        Data::Array(all) if are_tables(all) => Item::ArrayOfTables(
            all.iter()
                .filter_map(Data::as_table)
                .map(to_table)
                .collect(),
        ),
        _ => Item::Value(to_value(data)),
    }
}

fn to_value(data: &Data) -> Value {
    match data {
        Data::String(text) => text.into(),
        Data::Integer(number) => (*number).into(),
        Data::Float(number) => (*number).into(),
        Data::Boolean(flag) => (*flag).into(),
        Data::Datetime(time) => (*time).into(),
        Data::Array(all) => Value::Array(all.iter().map(to_value).collect()),
        Data::Table(keys) => Value::InlineTable(
            keys.iter()
                .map(|(key, data)| (key, to_value(data)))
                .collect(),
        ),
    }
}
