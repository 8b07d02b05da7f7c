//! Offsets and date patterns.

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

/// `now`, moved by seconds or by an amount with a unit, such as `-3d`.
pub(super) fn shifted(now: Timestamp, offset: Option<&str>) -> Result<Timestamp, String> {
    let Some(offset) = offset.map(str::trim) else {
        return Ok(now);
    };
    let amount = offset.trim_end_matches(char::is_alphabetic);
    let unit = match &offset[amount.len()..] {
        "ms" => Some(0.001),
        "" | "s" => Some(1.0),
        "m" => Some(60.0),
        "h" => Some(3600.0),
        "d" => Some(86_400.0),
        "w" => Some(604_800.0),
        _ => None,
    };
    let seconds = unit.zip(amount.trim().parse::<f64>().ok());
    let (unit, amount) = seconds.ok_or_else(|| {
        format!("`{offset}` is no offset; write seconds, or a number with ms, s, m, h, d or w")
    })?;
    SignedDuration::try_from_secs_f64(amount * unit)
        .and_then(|duration| now.checked_add(duration))
        .map_err(|_| format!("the offset `{offset}` leads out of the calendar"))
}

pub(super) fn iso(moment: Timestamp) -> String {
    format!("{moment:.3}")
}

/// `moment` in a Unicode date pattern, such as `yyyy-MM-dd'T'HH:mm`.
pub(super) fn formatted(
    moment: Timestamp,
    pattern: &str,
    zone: Option<&str>,
) -> Result<String, String> {
    let zone = zone.map_or(Ok(TimeZone::UTC), time_zone)?;
    let moment = moment.to_zoned_datetime(zone);
    let field = |format: &str| moment.strftime(format).to_string();
    let mut out = String::new();
    let mut rest = pattern;
    let mut quoted = false;
    while let Some(letter) = rest.chars().next() {
        if let Some(after) = rest.strip_prefix("''") {
            out.push('\'');
            rest = after;
            continue;
        }
        if letter == '\'' || quoted || !letter.is_ascii_alphabetic() {
            quoted ^= letter == '\'';
            out.extend(Some(letter).filter(|&c| c != '\''));
            rest = &rest[letter.len_utf8()..];
            continue;
        }
        let width = rest.len() - rest.trim_start_matches(letter).len();
        rest = &rest[width..];
        let padded = |format: &str| format!("{:0>1$}", field(format), width.min(9));
        out += &match (letter, width) {
            ('y' | 'u', 2) => field("%y"),
            ('y' | 'u', _) => padded("%Y"),
            ('Y', 2) => field("%g"),
            ('Y', _) => padded("%G"),
            ('Q', 1 | 2) => padded("%q"),
            ('M' | 'L', 1 | 2) => padded("%-m"),
            ('M' | 'L', 3) => field("%b"),
            ('M' | 'L', _) => field("%B"),
            ('w', _) => padded("%-V"),
            ('d', _) => padded("%-d"),
            ('D', _) => padded("%-j"),
            ('E', 1..=3) => field("%a"),
            ('E', _) => field("%A"),
            ('a', _) => field("%p"),
            ('H', _) => padded("%-H"),
            ('h', _) => padded("%-I"),
            ('m', _) => padded("%-M"),
            ('s', _) => padded("%-S"),
            ('S', _) => format!("{:09}", moment.subsec_nanosecond())[..width.min(9)].to_owned(),
            ('X', _) | ('Z', 5) if moment.offset() == Offset::UTC => "Z".to_owned(),
            ('X' | 'x', 1) => field("%z")
                .strip_suffix("00")
                .map_or_else(|| field("%z"), Into::into),
            ('X' | 'x', 3 | 5) | ('Z', 5) => field("%:z"),
            ('X' | 'x' | 'Z', _) => field("%z"),
            ('z', _) => field("%Z"),
            ('V', _) => field("%Q"),
            _ => {
                return Err(format!(
                    "`{letter}` means nothing in a date pattern; put plain letters in single quotes"
                ));
            }
        };
    }
    Ok(out)
}

fn time_zone(name: &str) -> Result<TimeZone, String> {
    jiff::fmt::temporal::DateTimeParser::new()
        .parse_time_zone(name)
        .map_err(|_| format!("`{name}` is no time zone; write 'Europe/Berlin' or '+02:00'"))
}
