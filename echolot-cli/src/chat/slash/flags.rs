//! Reading a slash command's flags as the command line does.

use clap::error::ErrorKind;
use clap::{ArgMatches, Args};

use echolot_core::secret::Redactor;
use echolot_core::template::has_token;

use crate::chat::{Chat, Line};
use crate::failure::Failure;

/// The flags in `text`, or `None` if they only asked for the help, which has then been shown.
pub fn parse<A: Args>(
    chat: &mut Chat,
    name: &'static str,
    text: &str,
) -> Result<Option<A>, Failure> {
    let words = shlex::split(text).ok_or_else(|| Failure::usage("a quote is not closed"))?;
    mask_logins(&words, chat.conversation.session().engine().redactor());
    if words.iter().any(|word| word == "--save") {
        return Err(Failure::usage(
            "leave out --save; afterwards, /save tests NAME keeps what you choose in a folder",
        ));
    }
    let command = A::augment_args(clap::Command::new(name)).no_binary_name(true);
    let matches = command.about(None).try_get_matches_from(words);
    match matches.and_then(|matches| Ok((A::from_arg_matches(&matches)?, matches))) {
        Ok((_, matches)) if reads_keyboard(&matches) => Err(Failure::usage(
            "in the chat, name a file in place of -, and write --user as NAME:PASSWORD",
        )),
        Ok((flags, _)) => Ok(Some(flags)),
        Err(help) if help.kind() == ErrorKind::DisplayHelp => {
            let lines = help.to_string().lines().map(Line::plain).collect();
            chat.front.page(lines);
            Ok(None)
        }
        Err(error) => {
            let text = error.to_string();
            let problem = text.split("\n\nUsage:").next().unwrap_or_default();
            let problem = problem.split("\n\nFor more").next().unwrap_or_default();
            let problem = problem.trim_start_matches("error: ").replace("\n\n", "\n");
            Err(Failure::usage(format!(
                "{problem}\n{name} --help lists the flags"
            )))
        }
    }
}

/// The line is kept among the earlier inputs even if it turns out to be wrong, so this comes first.
fn mask_logins(words: &[String], redactor: &Redactor) {
    let pairs = words.windows(2).map(|pair| (&*pair[0], &*pair[1]));
    for (flag, value) in pairs.chain(words.iter().filter_map(|word| word.split_once('='))) {
        match (flag, value.split_once(':')) {
            _ if has_token(value) => {}
            ("-u" | "--user", Some((_, password))) => redactor.learn("password", password),
            ("--bearer", _) => redactor.learn("token", value),
            _ => {}
        }
    }
}

/// Whether a flag would read standard input, which the chat has.
fn reads_keyboard(matches: &ArgMatches) -> bool {
    let values = |id| {
        matches
            .try_get_many::<String>(id)
            .into_iter()
            .flatten()
            .flatten()
    };
    values("data").any(|it| it == "@-")
        || values("data_file").any(|it| it == "-")
        || values("user").any(|it| !it.contains(':'))
}
