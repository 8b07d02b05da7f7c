//! How much of a model's words is passed on.

/// Signs, and the codes that may stand for them in a response.
const CURRENCIES: [(&str, &str); 3] = [("$", "usd"), ("€", "eur"), ("£", "gbp")];

/// Where the first sentence ends, once that is known. What a small model adds is mostly made up.
pub(super) fn end(text: &str, digest: &str) -> Option<usize> {
    let is_end = |at: &usize| {
        let next = text[at + 1..].chars().next().filter(|it| it.is_uppercase());
        let word = text[..*at].rsplit([' ', '"']).next().unwrap_or_default();
        // A stop that is copied from the digest, as in `Dr. Lee`, ends nothing.
        next.is_some_and(|next| !digest.contains(&format!("{word} {next}")))
    };
    let stop = text.match_indices(". ").map(|(at, _)| at + 1).find(is_end);
    stop.into_iter().chain(text.find('\n')).min()
}

/// A number, a quotation or a currency in `sentence` that `digest` does not have.
pub(super) fn invention<'a>(sentence: &'a str, digest: &str) -> Option<&'a str> {
    let parts = |number| [number].into_iter().chain(str::split(number, ['.', ',']));
    let known: Vec<&str> = numbers(digest).flat_map(parts).collect();
    let value = |number: &str| number.replace(',', "").parse::<f64>().ok();
    let is_known = |number: &str| {
        let is_same =
            |it: &&str| *it == number || value(it).is_some_and(|it| value(number) == Some(it));
        known.iter().any(is_same)
    };
    let number = numbers(sentence).find(|number| !is_known(number));

    let digest = digest.to_lowercase();
    let mut quoted = sentence.split(['"', '`']).skip(1).step_by(2);
    let quotation =
        quoted.find(|it| !digest.contains(it.to_lowercase().trim_end_matches(['.', ','])));

    let is_new = |(sign, code): &(&str, &str)| {
        sentence.contains(sign) && !digest.contains(sign) && !digest.contains(code)
    };
    let currency = CURRENCIES.into_iter().find(is_new).map(|(sign, _)| sign);
    number.or(quotation).or(currency)
}

fn numbers(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|c: char| !c.is_ascii_digit() && !".,".contains(c));
    let numbers = runs.map(|run| run.trim_matches(['.', ',']));
    numbers.filter(|number| !number.is_empty())
}
