//! What reaches curl's standard input through a pipe.

use super::shell::{Command, Input, unescaped};

/// What `command` prints, if it is `echo`, `printf` or `cat`.
pub(super) fn output_of(command: &Command) -> Input {
    let words: Vec<_> = command
        .words
        .iter()
        .map(String::as_str)
        .skip_while(|it| *it == "$")
        .collect();
    let text = match &words[..] {
        ["cat"] | ["cat", "-"] => return command.input.clone().unwrap_or(Input::Unknown),
        ["cat", file] if !file.starts_with('-') => return Input::File((*file).to_owned()),
        ["echo", words @ ..] => echo(words),
        ["printf", "--", format, values @ ..] | ["printf", format, values @ ..] => {
            printf(format, values)
        }
        _ => None,
    };
    text.map_or(Input::Unknown, Input::Text)
}

fn echo(words: &[&str]) -> Option<String> {
    let is_option = |word: &&&str| {
        word.len() > 1 && word.starts_with('-') && word[1..].chars().all(|c| "neE".contains(c))
    };
    let (options, words) = words.split_at(words.iter().take_while(is_option).count());
    let (options, text) = (options.concat(), words.join(" "));
    let text = if options.contains('e') {
        unescaped(&text)?
    } else {
        text
    };
    Some(if options.contains('n') {
        text
    } else {
        text + "\n"
    })
}

/// Only `%s`, `%d`, `%b` and `%%` are known. The format repeats while there are values.
fn printf(format: &str, mut values: &[&str]) -> Option<String> {
    let mut text = String::new();
    loop {
        let (mut rest, before) = (format, values.len());
        while let Some((plain, after)) = rest.split_once('%') {
            text += &unescaped(plain)?;
            let sign = after.get(..1)?;
            let value = if sign == "%" {
                "%"
            } else {
                values.split_off_first().copied().unwrap_or_default()
            };
            text += &match sign {
                "%" | "s" | "d" => value.to_owned(),
                "b" => unescaped(value)?,
                _ => return None,
            };
            rest = &after[1..];
        }
        text += &unescaped(rest)?;
        if values.is_empty() || values.len() == before {
            return Some(text);
        }
    }
}
