//! The syntax of tokens.

use super::TemplateError;

pub(super) const MAX_NAME: usize = 256;
const MAX_CALL_DEPTH: usize = 16;
/// The token that renders as two opening braces.
const BRACES: &str = "{{$hexDecode('7b7b')}}";

/// A text that may hold `{{tokens}}`, read as the renderer reads it.
///
/// ```
/// use echolot_core::template::{Piece, Template};
///
/// let template = Template::new("{{base}}/books?at={{$isoTimestamp}}");
/// assert_eq!(template.variables(), ["base"]);
/// assert!(template.pieces().any(|piece| piece == Piece::Text("/books?at=")));
/// assert!(!Template::new(r#"{{"not": "a token"}}"#).has_tokens());
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Template<'a>(&'a str);

/// A stretch of a [`Template`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Piece<'a> {
    /// Text that is sent as it is.
    Text(&'a str),
    /// A variable.
    Variable {
        /// Its name.
        name: &'a str,
        /// The token with its braces.
        source: &'a str,
    },
    /// A dynamic value with its braces.
    Dynamic(&'a str),
    /// A dynamic value that does not parse, and all that follows it. Rendering fails here.
    Malformed(&'a str),
}

impl<'a> Piece<'a> {
    /// The piece as it is written.
    pub fn source(self) -> &'a str {
        let (Self::Text(source)
        | Self::Variable { source, .. }
        | Self::Dynamic(source)
        | Self::Malformed(source)) = self;
        source
    }
}

impl<'a> Template<'a> {
    /// Takes `text` for a template. It is read as far as each question needs.
    pub fn new(text: &'a str) -> Self {
        Self(text)
    }

    /// Its pieces in order. None is empty, and together they are the whole text.
    pub fn pieces(self) -> impl Iterator<Item = Piece<'a>> {
        let mut rest = self.0;
        let pairs = std::iter::from_fn(move || {
            let all = Some(rest).filter(|rest| !rest.is_empty())?;
            let (text, token) = next_token(all);
            let (token, after) = token.and_then(Result::ok).unzip();
            let after = after.unwrap_or_default();
            let source = &all[text.len()..all.len() - after.len()];
            rest = after;
            let token = match token {
                Some(Expression::Variable(name)) => Piece::Variable { name, source },
                Some(_) => Piece::Dynamic(source),
                None => Piece::Malformed(source),
            };
            Some([Piece::Text(text), token])
        });
        pairs.flatten().filter(|piece| !piece.source().is_empty())
    }

    /// Whether rendering does more than give the text back.
    pub fn has_tokens(self) -> bool {
        next_token(self.0).1.is_some()
    }

    /// Whether its first character belongs to a token.
    pub fn starts_with_token(self) -> bool {
        !matches!(token_at(self.0), Ok(None))
    }

    /// The variables that it names, in arguments too: in order, each once. Reading stops at a
    /// malformed dynamic value, which also stops rendering.
    pub fn variables(self) -> Vec<&'a str> {
        let (mut names, mut seen) = (Vec::new(), std::collections::HashSet::new());
        visit(self.0, &mut |expression| match expression {
            Expression::Variable(name) if seen.insert(*name) => names.push(*name),
            _ => {}
        });
        names
    }

    /// The template with `change` applied to the text between its tokens.
    pub fn map_text(self, mut change: impl FnMut(&str) -> String) -> String {
        let mut changed = String::new();
        for piece in self.pieces() {
            match piece {
                Piece::Text(text) => changed += &change(text),
                token => changed += token.source(),
            }
        }
        changed
    }

    /// The text that it stands for, if it has no tokens but those that [`literal`] writes.
    pub(crate) fn as_literal(self) -> Option<String> {
        let text = |piece| match piece {
            Piece::Text(text) => Some(text),
            Piece::Dynamic(BRACES) => Some("{{"),
            _ => None,
        };
        self.pieces().map(text).collect()
    }
}

/// What stands between the braces, or as an argument.
#[derive(Debug)]
pub(crate) enum Expression<'a> {
    Variable(&'a str),
    Number(&'a str),
    /// Text in quotes, which may hold tokens.
    Quoted(&'a str),
    Call(&'a str, Vec<Expression<'a>>),
}

/// Text up to the next token, and that token.
pub(super) struct Step<'a> {
    pub text: &'a str,
    pub token: Option<Expression<'a>>,
    pub rest: &'a str,
}

/// Reads up to and including the first token.
pub(super) fn step(template: &str) -> Result<Step<'_>, TemplateError> {
    let (text, token) = next_token(template);
    let (token, rest) = token.transpose()?.unzip();
    let rest = rest.unwrap_or_default();
    Ok(Step { text, token, rest })
}

/// A token, and what follows it.
type Token<'a> = (Expression<'a>, &'a str);

/// The text before the first token, and that token. Braces that open no token are text.
fn next_token(template: &str) -> (&str, Option<Result<Token<'_>, TemplateError>>) {
    let mut from = 0;
    while let Some(found) = template[from..].find("{{") {
        let (text, tail) = template.split_at(from + found);
        if let Some(token) = token_at(tail).transpose() {
            return (text, Some(token));
        }
        from = text.len() + 1;
    }
    (template, None)
}

/// The token that `text` starts with, and what follows it.
pub(crate) fn token_at(text: &str) -> Result<Option<Token<'_>>, TemplateError> {
    let Some(inner) = text.strip_prefix("{{") else {
        return Ok(None);
    };
    let mut rest = inner.trim_start_matches([' ', '\t']);
    if rest
        .strip_prefix('$')
        .is_some_and(|name| name.starts_with(char::is_alphabetic))
    {
        let call = expression(&mut rest, 0).and_then(|call| {
            let rest = rest.trim_start().strip_prefix("}}");
            Ok((call, rest.ok_or("close it with `}}`")?))
        });
        return call.map(Some).map_err(|problem| TemplateError::Syntax {
            token: text.chars().take(40).take_while(|&c| c != '\n').collect(),
            problem,
        });
    }
    let stop = rest
        .bytes()
        .take(MAX_NAME)
        .position(|b| b"{}\"\n".contains(&b));
    let (name, rest) = rest.split_at(stop.unwrap_or(0));
    let named = name.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    let rest = rest.strip_prefix("}}").filter(|_| named);
    Ok(rest.map(|rest| (Expression::Variable(name.trim_end()), rest)))
}

fn expression<'a>(rest: &mut &'a str, depth: usize) -> Result<Expression<'a>, &'static str> {
    *rest = rest.trim_start();
    if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '\'' | '"')) {
        let (text, after) = rest[1..]
            .split_once(quote)
            .ok_or("a quote is never closed")?;
        *rest = after;
        return Ok(Expression::Quoted(text));
    }
    let Some(call) = rest.strip_prefix('$') else {
        let end = rest.find([',', '(', ')', '{', '}', '\'', '"', '\n']);
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        *rest = after;
        return match word.trim_end() {
            "" => {
                Err("an argument is missing; write text in quotes, and a variable without braces")
            }
            word if is_number(word) => Ok(Expression::Number(word)),
            word => Ok(Expression::Variable(word)),
        };
    };
    if depth == MAX_CALL_DEPTH {
        return Err("calls nest more than 16 deep");
    }
    let end = call.find(|c: char| !c.is_alphanumeric() && c != '_');
    let (name, after) = call.split_at(end.unwrap_or(call.len()));
    *rest = after;
    let mut arguments = Vec::new();
    if take(rest, '(') && !take(rest, ')') {
        loop {
            arguments.push(expression(rest, depth + 1)?);
            if take(rest, ')') {
                break;
            }
            if !take(rest, ',') {
                return Err("a `,` or `)` is missing after an argument");
            }
        }
    }
    Ok(Expression::Call(name, arguments))
}

fn is_number(word: &str) -> bool {
    let digits = word.trim_start_matches(['-', '+']);
    digits.starts_with(|c: char| c.is_ascii_digit()) && word.parse::<f64>().is_ok()
}

fn take(rest: &mut &str, expected: char) -> bool {
    let after = rest.trim_start().strip_prefix(expected);
    *rest = after.unwrap_or(rest);
    after.is_some()
}

/// A template that renders as exactly `text`, for storing data where templates are read.
pub fn literal(text: &str) -> String {
    text.replace("{{", BRACES)
}

/// Short for [`Template::variables`].
pub fn variables_in(template: &str) -> Vec<&str> {
    Template(template).variables()
}

/// Short for [`Template::has_tokens`].
pub fn has_token(text: &str) -> bool {
    Template(text).has_tokens()
}

/// Short for [`Template::map_text`].
pub(crate) fn map_text(template: &str, change: impl FnMut(&str) -> String) -> String {
    Template(template).map_text(change)
}

/// Shows `visitor` every expression in `template`, the nested ones too.
pub(crate) fn visit<'a>(mut template: &'a str, visitor: &mut impl FnMut(&Expression<'a>)) {
    while let Ok(Step {
        token: Some(token),
        rest,
        ..
    }) = step(template)
    {
        descend(&token, visitor);
        template = rest;
    }
}

fn descend<'a>(expression: &Expression<'a>, visitor: &mut impl FnMut(&Expression<'a>)) {
    visitor(expression);
    match expression {
        Expression::Variable(_) | Expression::Number(_) => {}
        Expression::Quoted(text) => visit(text, visitor),
        Expression::Call(name, arguments) => {
            for argument in arguments {
                if choice(name, argument).is_none() {
                    descend(argument, visitor);
                }
            }
        }
    }
}

/// The bare word that is a choice of `$randomElement`, not a variable.
pub(crate) fn choice<'a>(call: &str, argument: &Expression<'a>) -> Option<&'a str> {
    match argument {
        Expression::Variable(word) if call == "randomElement" => Some(word),
        _ => None,
    }
}
