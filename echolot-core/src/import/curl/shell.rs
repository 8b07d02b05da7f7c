//! Splits text into commands and words, as a POSIX shell or Windows cmd would. Nothing is run.

use crate::workspace::slugify;

/// Stands before and after the name of a variable in a word. No shell's word can hold it.
pub(super) const MARK: char = '\0';

/// What a command gets as its standard input.
#[derive(Clone)]
pub(super) enum Input {
    Text(String),
    File(String),
    /// What a program prints that would have to run.
    Unknown,
}

#[derive(Default)]
pub(super) struct Command {
    pub words: Vec<String>,
    /// A here-document, a here-string or a file.
    pub input: Option<Input>,
    /// Whether the next command gets its output.
    pub is_piped: bool,
    /// Whether it runs curl for the output, as in `$(curl …)`.
    pub has_inner_curl: bool,
    /// The variables with the value that `${NAME:-value}` gives them.
    pub defaults: Vec<(String, String)>,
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
    let mut lexer = Lexer::new(&text);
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
    /// The bytes of the here-documents that follow this line, and were read already.
    documents: usize,
}

const UNCLOSED: &str = "a quote is never closed; copy the whole command";

/// `text` with the backslash escapes of `printf` replaced. `None` if that gives no text.
pub(super) fn unescaped(text: &str) -> Option<String> {
    let (mut lexer, mut out) = (Lexer::new(text), String::new());
    lexer.with_escapes(&mut out, None).ok()?;
    Some(out).filter(|_| !lexer.command.binary)
}

impl<'a> Lexer<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            counted: text,
            line: 1,
            command: Command::default(),
            documents: 0,
        }
    }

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
        loop {
            self.take_while(usize::MAX, |c| c != '\n' && c.is_whitespace());
            if self.continues() {
                continue;
            }
            if self.rest.starts_with('#') || self.rest.starts_with("```") {
                self.take_while(usize::MAX, |c| c != '\n');
            } else if self.take("<<<") {
                self.take_while(usize::MAX, |c| c == ' ');
                self.command.input = Some(Input::Text(self.word()? + "\n"));
            } else if self.take("<<") {
                let strips_tabs = self.take("-");
                self.take_while(usize::MAX, |c| c == ' ');
                let expands = !self.rest.starts_with(['\'', '"', '\\']);
                let end = self.word()?;
                self.here_document(expands, strips_tabs, &end)?;
            } else if self.rest.starts_with("<(") {
                return Err(
                    "`<(…)` would have to run a program; write its output into the command",
                );
            } else if let Some(rest) = self.rest.strip_prefix('<')
                // `<url>` is a placeholder in documentation.
                && !rest.split_whitespace().next().is_some_and(|it| it.contains('>'))
            {
                self.rest = rest.trim_start_matches(' ');
                self.command.input = Some(Input::File(self.word()?));
            } else if [">", "1>", "2>", "&>"].iter().any(|start| self.take(start)) {
                // At the start of a line it is a prompt.
                if !self.command.words.is_empty() {
                    self.take_while(usize::MAX, |c| "> &".contains(c));
                    self.word()?;
                }
            } else if self.rest.is_empty() || self.rest.starts_with(['\n', ';', '|', '&']) {
                self.command.is_piped = !self.take("||") && self.take("|");
                if !self.command.is_piped && self.take("\n") {
                    self.pass_documents();
                } else if !self.command.is_piped {
                    self.take_while(2, |c| c == ';' || c == '&');
                }
                return Ok(());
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

    /// Reads the document that starts in the next line. The rest of this line is still to be read.
    fn here_document(
        &mut self,
        expands: bool,
        strips_tabs: bool,
        end: &str,
    ) -> Result<(), &'static str> {
        let line = self.rest;
        let mut ends = line.match_indices('\n').map(|(at, _)| at);
        let start = ends
            .find(|at| !line[..*at].ends_with('\\'))
            .map_or(line.len(), |at| at + 1);
        let below = line.get(start + self.documents..).unwrap_or_default();
        let lines = below
            .split_inclusive('\n')
            .take_while(|line| line.trim() != end);
        let (text, rest) = below.split_at(lines.map(str::len).sum());
        self.documents += text.len() + rest.split_inclusive('\n').next().map_or(0, str::len);
        let mut input = String::new();
        if expands {
            self.rest = text;
            self.expanded(&mut input, None)?;
            self.rest = line;
        } else {
            input.push_str(text)
        }
        if strips_tabs {
            input = input
                .split_inclusive('\n')
                .map(|it| it.trim_start_matches('\t'))
                .collect();
        }
        self.command.input = Some(Input::Text(input));
        Ok(())
    }

    fn pass_documents(&mut self) {
        self.rest = self
            .rest
            .get(std::mem::take(&mut self.documents)..)
            .unwrap_or_default();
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
                Some('$') if self.take("'") => self.with_escapes(&mut word, Some('\''))?,
                Some('$') if self.rest.starts_with('"') => {}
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
            self.command.has_inner_curl |= command.contains("curl ");
            output_of(command)
        } else if self.take("{") {
            let inside = self.until('}')?;
            let (name, rest) =
                inside.split_at(inside.find(|c| !in_name(c)).unwrap_or(inside.len()));
            match rest.trim_start_matches(':').split_at_checked(1) {
                Some(("-" | "=", value)) if !value.contains('$') => {
                    self.command
                        .defaults
                        .push((name.to_owned(), value.trim_matches(['"', '\'']).to_owned()));
                }
                None | Some(("?", _)) => {}
                _ => {
                    return Err(
                        "of `${…}` only `${NAME}` and `${NAME:-value}` are read; write the value into the command",
                    );
                }
            }
            name.to_owned()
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
    fn with_escapes(&mut self, word: &mut String, end: Option<char>) -> Result<(), &'static str> {
        // Only the marks of the variables that it came with may be in it.
        let marks = if end.is_none() {
            self.rest.matches(MARK).count()
        } else {
            0
        };
        let mut bytes = Vec::new();
        loop {
            bytes.extend(
                self.take_while(usize::MAX, |c| c != '\\' && Some(c) != end)
                    .bytes(),
            );
            match self.next() {
                next if next == end => break,
                None => return Err(UNCLOSED),
                Some(_) => {}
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
            .filter(|text| text.matches(MARK).count() == marks)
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
                '&' | '|' if !quoted => {
                    self.command.is_piped = next == '|';
                    break;
                }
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
