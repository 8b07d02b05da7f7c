//! curl commands, as browsers and documentation write them.

mod content;
mod input;
mod options;
mod shell;
mod transfer;

use std::collections::HashSet;
use std::path::Path;

use self::shell::{Input, MARK};
use self::transfer::Transfer;
use super::ImportError;
use super::formats::{Importer, Match};
use super::parts;
use super::source::{Content, Source, Trust, is_json};
use super::tree::{Collection, Node};
use crate::template::{literal, variables_in};
use crate::workspace::{Folder, Variable};

fn is_curl(word: &str) -> bool {
    let program = word.rsplit(['/', '\\', '>', '$']).next().unwrap_or(word);
    program.eq_ignore_ascii_case("curl") || program.eq_ignore_ascii_case("curl.exe")
}

pub(super) struct Curl;

impl Importer for Curl {
    fn matches_text(&self, text: &str) -> Match {
        if text.trim_start().starts_with("curl") {
            return Match::Certain;
        }
        Match::Possible.when(!is_json(text) && is_command(text))
    }

    fn read(&self, source: &mut Source<'_>) -> Result<Content, ImportError> {
        let files = source.directory().unwrap_or(Path::new("."));
        let files = Some(files).filter(|_| source.options.trust == Trust::Full);
        let mut collection = read(source.text, &source.options.variables, files);
        // A host makes a poor name for a folder, where one has been chosen.
        if let (Ok(collection), Some(folder)) = (&mut collection, &source.options.folder)
            && !folder.trim_matches(['/', ' ']).is_empty()
        {
            collection.top = Folder::default();
        }
        let is_known = |name: &&str| source.options.variables.contains(*name);
        if let Ok(collection) = &mut collection
            && !variables_in(source.text).iter().all(is_known)
        {
            let remark = "a `{{name}}` that is no variable of the workspace is sent as text";
            collection.notes.add("", remark);
        }
        source.finish(collection)
    }
}

/// Whether a line of `text` starts curl.
pub(super) fn is_command(text: &str) -> bool {
    let commands = text.split(['\n', '|', ';', '&']);
    commands.into_iter().any(|line| {
        line.split_whitespace().take(2).any(is_curl) && !line.trim_start().starts_with('#')
    })
}

/// `files` is where the files are that the commands name, if they may be read.
pub(super) fn read(
    text: &str,
    variables: &HashSet<String>,
    files: Option<&Path>,
) -> Result<Collection, String> {
    let mut collection = Collection::default();
    let (mut piped, mut follows_curl) = (None, false);
    for mut command in shell::commands(text)? {
        command.input = command.input.or(piped.take());
        let input = command.input.iter_mut().filter_map(|it| match it {
            Input::Text(text) => Some(text),
            _ => None,
        });
        let place = format!("line {}", command.line);
        for word in command.words.iter_mut().chain(input) {
            *word = with_variables(word, variables);
        }
        piped = command.is_piped.then(|| input::output_of(&command));
        if command.has_inner_curl {
            let remark = "a command inside `$(…)` was left out; import it by itself, and capture what it answers";
            collection.notes.add(&place, remark);
        }
        for (name, value) in &command.defaults {
            if !collection.variables.iter().any(|it| it.name == *name) {
                collection
                    .variables
                    .push(Variable::new(name, literal(value)));
            }
        }
        let is_printed = ["echo", "printf"].contains(&&*command.words[0]);
        let start = command
            .words
            .iter()
            .take(4)
            .position(|word| is_curl(word) && !is_printed);
        let was_curl = std::mem::replace(&mut follows_curl, start.is_some());
        let Some(start) = start else {
            match command.words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                [option, ..]
                    if was_curl
                        && option.starts_with('-')
                        && option.contains(char::is_alphabetic) =>
                {
                    return Err(format!(
                        "{place}: this option belongs to no command; end the line before it with \\"
                    ));
                }
                ["for" | "while" | "until" | "if", ..] => {
                    collection.notes.add(
                        &place,
                        "a loop or a condition was left out, and its commands were read once",
                    );
                }
                [assignment] | ["export" | "set", assignment] => {
                    let is_name = |name: &str| {
                        !name.is_empty()
                            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                    };
                    let is_known =
                        |name: &str| collection.variables.iter().any(|it| it.name == name);
                    let assigned = assignment.split_once('=');
                    let assigned = assigned.filter(|(name, value)| {
                        is_name(name) && names(value).all(|it| it != *name && is_known(it))
                    });
                    if assigned.is_some_and(|(name, _)| is_known(name)) {
                        collection.notes.add(
                            &place,
                            "a variable is assigned again, and all requests get its last value",
                        );
                    }
                    collection
                        .variables
                        .extend(assigned.map(|(name, value)| Variable::new(name, template(value))));
                }
                _ => {}
            }
            continue;
        };
        if command.binary {
            collection.notes.add(
                &place,
                "the command holds bytes that are no text, and was left out; send them from a file",
            );
            continue;
        }

        let arguments = options::arguments(&command.words[start + 1..])
            .map_err(|problem| format!("{place}: {problem}"))?;
        for arguments in arguments.split(|argument| argument.name == "next") {
            let mut transfer = Transfer {
                arguments,
                command: &command,
                files,
                place: &place,
                collection: &mut collection,
            };
            transfer
                .check()
                .map_err(|problem| format!("{place}: {problem}"))?;
            let urls: Vec<_> = transfer.all("url").collect();
            if urls.is_empty() {
                return Err(format!(
                    "{place}: the command has no URL; if it goes on in the next line, end this one with \\"
                ));
            }
            urls.into_iter().for_each(|url| transfer.add(url));
        }
    }
    match &collection.items[..] {
        [] => {
            let why = collection.notes.into_lines().next();
            return Err(why.unwrap_or_else(|| "there is no curl command in it".to_owned()));
        }
        [Node::Request(first), _, ..] => collection.top = Folder::new(parts::host(&first.url)),
        _ => {}
    }
    Ok(collection)
}

/// `word` with `map` applied to its text, and its variables kept.
fn map_text(word: &str, map: impl Fn(&str) -> String) -> String {
    let pieces = word.split(MARK).enumerate().map(|(at, piece)| {
        if at % 2 == 0 {
            map(piece)
        } else {
            piece.to_owned()
        }
    });
    pieces
        .collect::<Vec<_>>()
        .join(MARK.encode_utf8(&mut [0; 1]))
}

/// `word` with each `{{name}}` that is one of `variables` marked, as the shell's variables are.
fn with_variables(word: &str, variables: &HashSet<String>) -> String {
    let mut pieces = word.split("{{");
    let mut marked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once("}}") {
            Some((name, rest)) if variables.contains(name.trim()) => {
                marked += &format!("{MARK}{}{MARK}{rest}", name.trim())
            }
            _ => marked.extend(["{{", piece]),
        }
    }
    marked
}

fn names(word: &str) -> impl Iterator<Item = &str> {
    word.split(MARK).skip(1).step_by(2)
}

/// The template that gives what curl would get.
fn template(word: &str) -> String {
    let piece = |(at, piece): (usize, &str)| {
        if at % 2 == 0 {
            literal(piece)
        } else {
            format!("{{{{{piece}}}}}")
        }
    };
    word.split(MARK).enumerate().map(piece).collect()
}
