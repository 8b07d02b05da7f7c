//! The date formats of other tools.

/// The fields of Moment.js and Day.js, and those of a Unicode pattern.
const FIELDS: &str = "YYYY=yyyy YY=yy MMMM MMM MM M DD=dd D=d dddd=EEEE ddd=EEE HH H hh h mm m ss s SSS A=a Z=xxx ZZ=xx T='T'";

/// A format such as `YYYY-MM-DD` as a pattern for `$date`. `None` if it has an unknown field.
pub(super) fn date_pattern(format: &str) -> Option<String> {
    let (mut pattern, mut rest) = (String::new(), format);
    if format.contains(['"', '\'', '{', '}']) {
        return None;
    }
    while let Some(first) = rest.chars().next() {
        let (run, after) = rest.split_at(rest.find(|c| c != first).unwrap_or(rest.len()));
        if first == '[' {
            let (text, after) = rest[1..].split_once(']')?;
            (pattern, rest) = (format!("{pattern}'{text}'"), after);
            continue;
        }
        let mut fields = FIELDS
            .split(' ')
            .map(|it| it.split_once('=').unwrap_or((it, it)));
        pattern += if first.is_ascii_alphabetic() {
            fields.find(|it| it.0 == run)?.1
        } else {
            run
        };
        rest = after;
    }
    Some(pattern)
}
