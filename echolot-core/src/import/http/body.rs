//! The body of a request in a `.http` file.

use std::path::Path;

use super::templates::Translator;
use crate::import::parts::{self, header};
use crate::template::literal;
use crate::workspace::{GraphQl, Pair, Part, Request, RequestBody, RequestKind, Syntax, read_text};

/// The path in `< ./file`, and whether the file is a template, as in `<@ ./file`.
fn file(line: &str) -> Option<(&str, bool)> {
    let (sign, path) = line.split_once(' ')?;
    (sign == "<" || sign.starts_with("<@")).then(|| (path.trim(), sign != "<"))
}

pub(super) fn set(
    lines: &[&str],
    is_graphql: bool,
    request: &mut Request,
    directory: Option<&Path>,
    translator: &mut Translator<'_>,
) -> Result<(), String> {
    let content_type = header(request, "content-type")
        .unwrap_or_default()
        .to_owned();
    let boundary = content_type
        .split_once("boundary=")
        .map(|(_, it)| it.trim_matches(['"', ' ']));
    if let Some(boundary) = boundary.filter(|_| content_type.starts_with("multipart/form-data")) {
        let parts = multipart(lines, boundary, translator)
            .ok_or("a part has no Content-Disposition with a name")?;
        request
            .headers
            .retain(|it| !it.name.eq_ignore_ascii_case("content-type"));
        parts::set_body(request, RequestBody::Multipart(parts));
        return Ok(());
    }
    if let [only] = lines
        && let Some((path, false)) = file(only).filter(|_| !is_graphql)
    {
        parts::set_body(
            request,
            RequestBody::File {
                path: translator.template(path),
            },
        );
        return Ok(());
    }
    let mut filled = Vec::new();
    for line in lines {
        let Some((path, is_template)) = file(line) else {
            filled.push(translator.template(line));
            continue;
        };
        match directory.and_then(|it| read_text(it.join(path)).ok()) {
            Some(text) if is_template => filled.push(translator.template(&text)),
            Some(text) => filled.push(literal(&text)),
            None => {
                return Err(
                    "a file that is part of the body cannot be read as text; mend its path"
                        .to_owned(),
                );
            }
        }
    }
    if is_graphql {
        let text = filled.join("\n");
        // The variables are an object after an empty line. A query that starts with `{` has no quoted key.
        let is_object = |at: &usize| text[at + 3..].trim_start().starts_with(['"', '}']);
        let end = text
            .rmatch_indices("\n\n{")
            .map(|(at, _)| at)
            .find(is_object);
        let (query, variables) = text.split_at(end.unwrap_or(text.len()));
        let (query, variables) = (query.to_owned(), variables.trim().to_owned());
        request.kind = RequestKind::GraphQl(GraphQl {
            query,
            variables,
            ..GraphQl::default()
        });
    } else if Syntax::infer(Some(&content_type), "") == Syntax::Form && !lines.is_empty() {
        // A form may be spread over lines, with spaces around its signs.
        let text = filled.iter().map(|it| it.trim()).collect::<String>();
        let field = |field: &str| {
            field
                .splitn(2, '=')
                .map(str::trim)
                .collect::<Vec<_>>()
                .join("=")
        };
        parts::set_text(
            request,
            &content_type,
            text.split('&').map(field).collect::<Vec<_>>().join("&"),
        );
    } else if !lines.is_empty() {
        let text = filled.join(if boundary.is_some() { "\r\n" } else { "\n" });
        let content_type = parts::filled(content_type)
            .unwrap_or_else(|| Syntax::infer(None, &text).content_type().to_owned());
        parts::set_text(request, &content_type, text);
    }
    Ok(())
}

fn multipart(lines: &[&str], boundary: &str, translator: &mut Translator<'_>) -> Option<Vec<Part>> {
    let delimiter = format!("--{boundary}");
    let sections = lines.split(|line| line.starts_with(&delimiter)).skip(1);
    let mut parts = Vec::new();
    for lines in sections.filter(|lines| lines.iter().any(|it| !it.trim().is_empty())) {
        let (head, content) = lines.split_at(
            lines
                .iter()
                .position(|it| it.trim().is_empty())
                .unwrap_or(lines.len()),
        );
        let header = |name: &str| {
            let mut pairs = head.iter().filter_map(|it| it.split_once(':'));
            pairs
                .find(|(it, _)| it.trim().eq_ignore_ascii_case(name))
                .map(|(_, value)| value.trim())
        };
        let parameter = |name: &str| {
            let mut all = header("content-disposition")?.split(';');
            all.find_map(|it| it.trim().strip_prefix(name)?.strip_prefix('='))
                .map(|it| it.trim_matches('"'))
        };
        let value = content.get(1..).unwrap_or_default().join("\n");
        let path = file(value.trim())
            .filter(|(path, _)| !path.contains('\n'))
            .map(|(path, _)| path);
        if parameter("filename")
            .is_some_and(|name| path.and_then(|it| it.rsplit(['/', '\\']).next()) != Some(name))
        {
            translator.notes.add("", "a part's `filename` was left out; a file is sent under its own name, and text under none");
        }
        let field = Pair::new(
            translator.template(parameter("name")?),
            translator.template(&value),
        );
        let content_type = translator.template(header("content-type").unwrap_or_default());
        parts.push(parts::part(
            field,
            path.map(|it| translator.template(it)),
            content_type,
        ));
    }
    Some(parts)
}
