//! The words in the names of paths and fields.

use crate::workspace::letters;

/// The words of `petId`, `pet_id` or `pet-id`, in lower case.
pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for c in name.chars() {
        if c.is_uppercase() && after_lower {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.extend(c.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    words.filter(|it| !it.is_empty()).map(Into::into).collect()
}

/// The squashed singular of a collection's name.
pub(crate) fn singular(name: &str) -> String {
    let name = letters(name);
    let is_long_plural = ["sses", "ches", "shes", "xes", "uses"];
    match name.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None if is_long_plural.iter().any(|it| name.ends_with(it)) && !name.ends_with("ouses") => {
            name[..name.len() - 2].to_owned()
        }
        None if name.ends_with("ss") || name.ends_with("us") => name,
        None => name.strip_suffix('s').unwrap_or(&name).to_owned(),
    }
}

/// `OrderLines` for `order-lines`, or with `one` `OrderLine`.
pub(super) fn type_name(name: &str, one: bool) -> String {
    let mut words = words(name);
    if let Some(last) = words.last_mut().filter(|_| one) {
        *last = singular(last);
    }
    let capitalized = words.iter().flat_map(|word| {
        let letters = word.chars().filter(char::is_ascii_alphanumeric).enumerate();
        letters.map(|(at, c)| if at == 0 { c.to_ascii_uppercase() } else { c })
    });
    capitalized.collect()
}
