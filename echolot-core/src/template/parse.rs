//! The syntax of tokens.

use super::TemplateError;

const MAX_NAME: usize = 256;
const MAX_CALL_DEPTH: usize = 16;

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

/// Reads up to and including the first token. Braces that open no token are text.
pub(super) fn step(template: &str) -> Result<Step<'_>, TemplateError> {
    let mut from = 0;
    while let Some(found) = template[from..].find("{{") {
        let (text, tail) = template.split_at(from + found);
        if let Some((token, rest)) = token_at(tail)? {
            let token = Some(token);
            return Ok(Step { text, token, rest });
        }
        from = text.len() + 1;
    }
    Ok(Step {
        text: template,
        token: None,
        rest: "",
    })
}

/// `template` with `change` applied to the text between its tokens.
pub(crate) fn map_text(mut template: &str, change: impl Fn(&str) -> String) -> String {
    let mut changed = String::new();
    while let Ok(Step { text, rest, .. }) = step(template)
        && !template.is_empty()
    {
        changed += &change(text);
        changed += &template[text.len()..template.len() - rest.len()];
        template = rest;
    }
    // A malformed token stays, for the renderer to report.
    changed + template
}

/// The token that `text` starts with, and what follows it.
pub(crate) fn token_at(text: &str) -> Result<Option<(Expression<'_>, &str)>, TemplateError> {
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
    text.replace("{{", "{{$hexDecode('7b7b')}}")
}

/// The variables that `template` names, in arguments too: in order, each once. Reading stops at a
/// malformed dynamic value, which also stops rendering.
pub fn variables_in(template: &str) -> Vec<&str> {
    let mut names = Vec::new();
    visit(template, &mut |expression| {
        if let Expression::Variable(name) = expression {
            names.push(*name);
        }
    });
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| seen.insert(*name));
    names
}

/// Whether `text` holds a variable or a dynamic value.
pub(crate) fn has_token(text: &str) -> bool {
    let mut found = false;
    visit(text, &mut |_| found = true);
    found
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
