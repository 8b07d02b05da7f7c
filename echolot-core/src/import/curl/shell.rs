//! Splits text into commands and words, as a POSIX shell or Windows cmd would. Nothing is run.

use crate::workspace::slugify;

/// Stands before and after the name of a variable in a word. No shell's word can hold it.
pub(super) const MARK: char = '\0';

#[derive(Default)]
pub(super) struct Command {
    pub words: Vec<String>,
    /// A here-document or here-string.
    pub input: Option<String>,
    pub line: usize,
    /// Whether a word holds bytes that are no text.
    pub binary: bool,
}

pub(super) fn commands(text: &str) -> Result<Vec<Command>, String> {
    if text.contains(MARK) {
        return Err("this is not text; save the file as UTF-8".to_owned());
    }
    let text = text.replace("\r\n", "\n");
    let is_cmd = text.lines().any(is_for_cmd);
    let mut lexer = Lexer {
        rest: &text,
        counted: &text,
        line: 1,
        command: Command::default(),
    };
    let mut commands = Vec::new();
    while !lexer.rest.is_empty() {
        lexer.line += lexer.counted[..lexer.counted.len() - lexer.rest.len()]
            .matches('\n')
            .count();
        lexer.counted = lexer.rest;
        if is_cmd {
            lexer.command.words = windows_words(&lexer.cmd_line());
        } else {
            lexer
                .posix_command()
                .map_err(|problem| format!("line {}: {problem}", lexer.line))?;
        }
        commands.push(Command {
            line: lexer.line,
            ..std::mem::take(&mut lexer.command)
        });
    }
    commands.retain(|command| !command.words.is_empty());
    Ok(commands)
}

/// Whether a caret ends the line, or opens a quoted word outside a POSIX shell's single quotes.
fn is_for_cmd(line: &str) -> bool {
    let opens_word = |rest: &str| rest.starts_with(|c: char| !c.is_whitespace());
    let mut outside = line.split('\'').step_by(2);
    line.trim_end().ends_with(" ^")
        || outside.any(|text| text.split(" ^\"").skip(1).any(opens_word))
}

struct Lexer<'a> {
    rest: &'a str,
    /// What was left when `line` was last brought up to date.
    counted: &'a str,
    line: usize,
    command: Command,
}

const UNCLOSED: &str = "a quote is never closed; copy the whole command";

impl<'a> Lexer<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn take(&mut self, start: &str) -> bool {
        self.rest
            .strip_prefix(start)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn take_while(&mut self, most: usize, fits: impl Fn(char) -> bool) -> &'a str {
        let length = self
            .rest
            .chars()
            .take(most)
            .take_while(|&c| fits(c))
            .map(char::len_utf8)
            .sum();
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn until(&mut self, end: char) -> Result<&'a str, &'static str> {
        let taken;
        (taken, self.rest) = self.rest.split_once(end).ok_or(UNCLOSED)?;
        Ok(taken)
    }

    /// A backslash (or PowerShell's backtick) that ends its line, also with stray spaces after it.
    fn continues(&mut self) -> bool {
        let after = self
            .rest
            .strip_prefix(['\\', '`'])
            .map(|rest| rest.trim_start_matches([' ', '\t']));
        let next_line =
            after.and_then(|rest| rest.strip_prefix('\n').or(rest.is_empty().then_some(rest)));
        next_line.map(|rest| self.rest = rest).is_some()
    }

    fn posix_command(&mut self) -> Result<(), &'static str> {
        let mut document = None;
        loop {
            self.take_while(usize::MAX, |c| c != '\n' && c.is_whitespace());
            if self.continues() {
                continue;
            }
            if self.rest.starts_with('#') || self.rest.starts_with("```") {
                self.take_while(usize::MAX, |c| c != '\n');
            } else if self.take("<<<") {
                self.take_while(usize::MAX, |c| c == ' ');
                self.command.input = Some(self.word()? + "\n");
            } else if self.take("<<") {
                self.take_while(usize::MAX, |c| c == '-' || c == ' ');
                document = Some((!self.rest.starts_with(['\'', '"', '\\']), self.word()?));
            } else if [">", "1>", "2>", "&>"].iter().any(|start| self.take(start)) {
                // At the start of a line it is a prompt.
                if !self.command.words.is_empty() {
                    self.take_while(usize::MAX, |c| "> &".contains(c));
                    self.word()?;
                }
            } else if self.rest.is_empty() || self.rest.starts_with(['\n', ';', '|', '&']) {
                let Some((expands, end)) = document else {
                    self.next();
                    return Ok(());
                };
                self.take_while(usize::MAX, |c| c != '\n');
                self.next();
                return self.here_document(expands, &end);
            } else if self.rest.starts_with(['“', '‘']) {
                return Err(
                    "these are typographic quotes, which a shell takes for text; replace them with ' or \"",
                );
            } else {
                let word = self.word()?;
                self.command.words.push(word);
            }
        }
    }

    fn here_document(&mut self, expands: bool, end: &str) -> Result<(), &'static str> {
        let lines = self
            .rest
            .split_inclusive('\n')
            .take_while(|line| line.trim() != end);
        let (text, rest) = self.rest.split_at(lines.map(str::len).sum());
        let mut input = String::new();
        self.rest = text;
        if expands {
            self.expanded(&mut input, None)?
        } else {
            input.push_str(text)
        }
        (self.command.input, self.rest) = (
            Some(input),
            rest.split_once('\n').map_or("", |(_, rest)| rest),
        );
        Ok(())
    }

    /// An `&` within a word is kept: it is the mark of an address that was pasted without quotes.
    fn word(&mut self) -> Result<String, &'static str> {
        let mut word = String::new();
        loop {
            let ends = |rest: &str| {
                rest.starts_with(|c: char| c.is_whitespace() || c == ';' || c == '|')
                    || rest.starts_with("&&")
            };
            if self.take("\\\n") {
                continue;
            }
            if ends(self.rest) || self.continues() {
                return Ok(word);
            }
            match self.next() {
                None => return Ok(word),
                Some('\'') => word += self.until('\'')?,
                Some('"') => self.expanded(&mut word, Some('"'))?,
                Some('$') if self.take("'") => self.with_escapes(&mut word)?,
                Some(sign @ ('$' | '`')) => self.substitution(sign, &mut word)?,
                Some('\\') => word.extend(self.next()),
                Some(other) => word.push(other),
            }
        }
    }

    /// The inside of double quotes, or of a here-document.
    fn expanded(&mut self, word: &mut String, end: Option<char>) -> Result<(), &'static str> {
        loop {
            match self.next() {
                next if next == end => return Ok(()),
                None => return Err(UNCLOSED),
                Some('\\') if self.take("\n") => {}
                Some('\\')
                    if self
                        .rest
                        .starts_with(|c| "$`\\".contains(c) || Some(c) == end) =>
                {
                    word.extend(self.next())
                }
                Some(sign @ ('$' | '`')) => self.substitution(sign, word)?,
                Some(other) => word.push(other),
            }
        }
    }

    /// A variable, or a command whose output gets a variable named after it.
    fn substitution(&mut self, sign: char, word: &mut String) -> Result<(), &'static str> {
        let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let output_of = |command: &str| {
            let words = command
                .split_whitespace()
                .take_while(|word| word.chars().all(|c| c.is_ascii_alphabetic() || c == '-'));
            slugify(
                &words
                    .take(3)
                    .chain(["output"])
                    .collect::<Vec<_>>()
                    .join(" "),
            )
            .replace('-', "_")
        };
        let name = if sign == '`' {
            output_of(self.until('`')?)
        } else if self.take("(") {
            let mut depth = 1;
            let end = self.rest.find(|c| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                depth == 0
            });
            let (command, rest) = self.rest.split_at(end.ok_or("a `$(` is never closed")?);
            self.rest = &rest[1..];
            output_of(command)
        } else if self.take("{") {
            self.until('}')?
                .chars()
                .take_while(|&c| in_name(c))
                .collect()
        } else if self
            .rest
            .starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        {
            // PowerShell writes `$env:NAME`.
            self.take("env:");
            self.take_while(usize::MAX, in_name).to_owned()
        } else {
            String::new()
        };
        if name.is_empty() {
            word.push(sign)
        } else {
            *word += &format!("{MARK}{name}{MARK}")
        }
        Ok(())
    }

    /// The inside of `$'…'`.
    fn with_escapes(&mut self, word: &mut String) -> Result<(), &'static str> {
        let mut bytes = Vec::new();
        loop {
            bytes.extend(
                self.take_while(usize::MAX, |c| c != '\\' && c != '\'')
                    .bytes(),
            );
            if self.next().ok_or(UNCLOSED)? == '\'' {
                break;
            }
            if let Ok(octal) = u32::from_str_radix(self.take_while(3, |c| c.is_digit(8)), 8) {
                bytes.push(octal as u8);
                continue;
            }
            let sign = self.next().ok_or(UNCLOSED)?;
            let digits = [('x', 2), ('u', 4), ('U', 8)]
                .iter()
                .find(|(it, _)| *it == sign)
                .map_or(0, |(_, digits)| *digits);
            let named = "abefnrtv\\'\"?"
                .find(sign)
                .map(|at| b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\"?"[at]);
            match u32::from_str_radix(self.take_while(digits, |c| c.is_ascii_hexdigit()), 16) {
                Ok(byte) if sign == 'x' => bytes.push(byte as u8),
                Ok(code) => bytes.extend(char::from_u32(code).unwrap_or(MARK).to_string().bytes()),
                Err(_) => bytes.extend(
                    named.map_or_else(|| format!("\\{sign}").into_bytes(), |byte| vec![byte]),
                ),
            }
        }
        match String::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains(MARK))
        {
            Some(text) => *word += &text,
            None => self.command.binary = true,
        }
        Ok(())
    }

    /// What cmd hands to a program: carets are gone, and `%NAME%` is a variable.
    fn cmd_line(&mut self) -> String {
        let (mut line, mut quoted) = (String::new(), false);
        while let Some(next) = self.next() {
            match next {
                '\n' => break,
                '&' | '|' if !quoted => break,
                '^' if !quoted => {
                    self.rest = self
                        .rest
                        .trim_start_matches(' ')
                        .strip_prefix('\n')
                        .unwrap_or(self.rest);
                    line.extend(self.next());
                }
                '%' => {
                    let length = self
                        .rest
                        .find(|c: char| !c.is_ascii_uppercase() && !c.is_ascii_digit() && c != '_');
                    let (name, rest) = self.rest.split_at(length.unwrap_or(0));
                    match rest.strip_prefix('%').filter(|_| {
                        name.len() > 2 && !name.bytes().take(2).all(|it| it.is_ascii_hexdigit())
                    }) {
                        Some(rest) => {
                            (self.rest, line) = (rest, line + &format!("{MARK}{name}{MARK}"))
                        }
                        None => line.push('%'),
                    }
                }
                other => {
                    quoted ^= other == '"';
                    line.push(other);
                }
            }
        }
        line
    }
}

/// The words of a command line, by the rules of the C runtime on Windows.
fn windows_words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<String>, false);
    let mut letters = line.chars().peekable();
    while let Some(letter) = letters.next() {
        if !quoted && letter.is_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match letter {
            '\\' => {
                let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&'\\')).count();
                let before_quote = letters.peek() == Some(&'"');
                *word += &"\\".repeat(if before_quote { count / 2 } else { count });
                word.extend(letters.next_if(|_| before_quote && count % 2 == 1));
            }
            '"' if quoted && letters.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => quoted = !quoted,
            other => word.push(other),
        }
    }
    words.extend(word);
    words
}
