//! The one recognizer of credentials that nobody declared. It judges a name and its value
//! together, and knows some values by their shape alone.

mod context;
mod encoded;
mod fields;
mod issued;
mod judge;
mod marks;
mod names;
mod prose;
mod scan;
mod shapes;
mod table;
mod values;

use std::borrow::Cow;
use std::ops::Range;

pub(super) use encoded::each_encoded_text;
pub(super) use issued::asks_for_credential;
use names::{Name, Role};
use scan::Scan;
use table::Table;
pub(super) use values::is_random;
pub use values::is_weak;

/// A credential in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credential {
    /// The name that it stands under, such as `X-Api-Key`, or that of its kind, such as `jwt`.
    pub name: String,
    /// Where its value lies, as it is written there.
    pub range: Range<usize>,
}

/// The credentials in `text`, in order and without overlaps. The text may be prose, a command
/// line, JSON, XML, YAML, CSV, a form, a URL, headers or an env file.
///
/// ```
/// use echolot_core::secret::find_credentials;
///
/// let line = "curl -u ann:hunter2 'https://shop.example/prices?token=USDC'";
/// let found = find_credentials(line);
/// assert_eq!(found.len(), 1);
/// assert_eq!((&*found[0].name, &line[found[0].range.clone()]), ("password", "hunter2"));
/// ```
pub fn find_credentials(text: &str) -> Vec<Credential> {
    credentials(text, Recognizer::default().find(text.as_bytes()))
}

/// The credentials in the value of a header, variable, column or parameter called `name`.
pub(crate) fn find_credentials_in(name: &str, value: &str) -> Vec<Credential> {
    credentials(value, in_value(name, value.as_bytes()))
}

/// Whether the `value` of a header, variable, column or parameter called `name` is a credential,
/// or holds one. `token` is one with the value `f3a9c1d27be0`, and not with `USDC`.
pub fn is_credential(name: &str, value: &str) -> bool {
    !in_value(name, value.as_bytes()).is_empty()
}

/// Whether a value that is not known yet should be expected to be a credential: that of
/// `access_token` or `password`, not that of `token_type` or `next_page_token`. Where there is a
/// value, [`is_credential`] knows better.
pub fn is_credential_name(name: &str) -> bool {
    let name = Name::new(name.as_bytes());
    match name.role() {
        Role::Secret | Role::Token | Role::Cookies => true,
        Role::Key => name.as_str().ends_with("token"),
        _ => false,
    }
}

/// Whether a header of this name is meant to carry a credential, as `Authorization`, `Cookie`,
/// `Set-Cookie` and `X-API-Key` are.
pub fn is_credential_header(name: &str) -> bool {
    is_credential_name(name) || name.eq_ignore_ascii_case("x-auth")
}

/// Whether `value` only stands where a credential would: `{{token}}`, `<key>`, `YOUR_PASSWORD`,
/// `********`, a mask, or the `wrong` of a negative test.
pub fn is_placeholder(value: &str) -> bool {
    values::is_placeholder(value.as_bytes())
}

/// Whether `value` looks as if a generator had made it, as keys and ids do.
#[cfg(feature = "specs")]
pub(crate) fn looks_random(value: &str) -> bool {
    is_random(value.as_bytes())
}

fn credentials(text: &str, finds: Vec<Find>) -> Vec<Credential> {
    let credential = |find: Find| Credential {
        name: find.label.name(text.as_bytes()).into_owned(),
        range: text.floor_char_boundary(find.value.start)..text.ceil_char_boundary(find.value.end),
    };
    finds.into_iter().map(credential).collect()
}

/// Where a find has its name from.
#[derive(Clone)]
pub(super) enum Label {
    /// It stands in the text, here.
    Written(Range<usize>),
    /// It stands elsewhere: before a header's value, or above a column.
    Given(String),
    Kind(&'static str),
}

impl Label {
    pub fn name<'a>(&'a self, text: &'a [u8]) -> Cow<'a, str> {
        match self {
            Self::Written(place) => String::from_utf8_lossy(&text[place.clone()]),
            Self::Given(name) => name.into(),
            Self::Kind(name) => (*name).into(),
        }
    }
}

pub(super) struct Find {
    pub value: Range<usize>,
    pub label: Label,
    /// Whether the same value is a credential elsewhere too. That of a cookie may be a user's id,
    /// and a word in a sentence is only a guess.
    pub is_distinct: bool,
}

/// Finds credentials in one text, whole or window by window.
#[derive(Default)]
pub(super) struct Recognizer {
    /// The text is a whole body, which may hand out a credential without naming it.
    is_body: bool,
    /// Its request asked for a credential.
    was_asked_for: bool,
    has_begun: bool,
    table: Option<Table>,
    /// The lists of credentials in the last window, each with its name.
    pub lists: Vec<Range<usize>>,
}

impl Recognizer {
    pub fn for_body() -> Self {
        Self {
            is_body: true,
            ..Self::default()
        }
    }

    /// For the answer to a request that asked for a credential.
    pub fn for_issued() -> Self {
        Self {
            was_asked_for: true,
            ..Self::for_body()
        }
    }

    /// Goes back to the start of the text.
    pub fn rewind(&mut self) {
        self.has_begun = false;
    }

    /// The finds in the text's next window, in order and without overlaps.
    pub fn find(&mut self, text: &[u8]) -> Vec<Find> {
        let mut scan = Scan::new(text);
        scan.run();
        if !std::mem::replace(&mut self.has_begun, true) {
            self.table = Table::of(text);
            if self.is_body {
                scan.issued(self.was_asked_for);
            }
        }
        if let Some(table) = &self.table {
            table.each_cell(text, |role, name, cell| {
                scan.judge(role, Label::Given(name.to_owned()), cell);
            });
        }
        self.lists = scan.lists;
        scan.finds
            .retain(|find| !values::is_chance(text, &find.value));
        in_order(scan.finds)
    }
}

/// The finds in a value whose name stands elsewhere.
pub(super) fn in_value(name: &str, value: &[u8]) -> Vec<Find> {
    let words = Name::new(name.as_bytes());
    let is_long = value.len() >= marks::MIN_RUN && !value.contains(&b' ');
    let role = if is_long || names::may_have_role(name.trim_end_matches([' ', ']']).as_bytes()) {
        words.role()
    } else {
        Role::Ordinary
    };
    let role = match role {
        Role::Ordinary if is_long => words.inner_role(),
        Role::Paging => return Vec::new(),
        Role::Signature if words.as_str() != "sig" => Role::Ordinary,
        // As a field it may be the state of a payment. With its capital it is the header.
        Role::Token if name.ends_with("Authorization") => Role::Secret,
        role => role,
    };
    let mut scan = Scan::new(value);
    scan.judge(role, Label::Given(name.to_owned()), 0..value.len());
    scan.run();
    in_order(scan.finds)
}

/// Sorts the finds and joins those that overlap. Of equal ones, the earlier keeps its name.
fn in_order(mut finds: Vec<Find>) -> Vec<Find> {
    finds.retain(|find| !find.value.is_empty());
    finds.sort_by_key(|find| (find.value.start, std::cmp::Reverse(find.value.end)));
    finds.dedup_by(|next, kept| {
        let overlaps = next.value.start < kept.value.end;
        if overlaps {
            kept.value.end = kept.value.end.max(next.value.end);
        }
        overlaps
    });
    finds
}
