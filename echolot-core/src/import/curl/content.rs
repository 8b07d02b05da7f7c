//! The body of a command, and the files that it reads.

use super::options::{Argument, Fate};
use super::shell::{Input, MARK};
use super::transfer::Transfer;
use super::{map_text, template};
use crate::import::parts::{self, default_header};
use crate::workspace::{Pair, Part, Request, RequestBody, Syntax, read_text};

/// The largest file whose text becomes part of a body.
const MAX_INLINE_BYTES: u64 = 1 << 20;

impl Transfer<'_, '_> {
    /// Sets the body, or with `-G` the query, and gives the method that this implies.
    pub fn content(&mut self, request: &mut Request, url: &mut String) -> &'static str {
        if let Some(given) = self.last("upload-file") {
            let Some(file) = self.path(given) else {
                let text = template(&self.needed_file(given));
                parts::set_text(request, "", text);
                return "PUT";
            };
            if url.ends_with('/') && given != "-" {
                *url += file.rsplit(['/', '\\']).next().unwrap_or(file);
            }
            parts::set_body(
                request,
                RequestBody::File {
                    path: template(file),
                },
            );
            return "PUT";
        }
        let fields = self
            .arguments
            .iter()
            .filter(|it| it.name.starts_with("form") && it.fate == Fate::Used);
        let fields: Vec<_> = fields.map(|field| self.part(field)).collect();
        if !fields.is_empty() {
            parts::set_body(request, RequestBody::Multipart(fields));
            return "POST";
        }
        let data: Vec<_> = self
            .arguments
            .iter()
            .filter(|it| it.name.starts_with("data") || it.name == "json")
            .collect();
        let content_type = if self.has("json") {
            Syntax::Json
        } else {
            Syntax::Form
        }
        .content_type();
        if let [only] = data[..]
            && let Some(file) = only
                .value
                .strip_prefix('@')
                .and_then(|file| self.path(file))
                .filter(|_| !self.has("get"))
            && (["data-binary", "json"].contains(&only.name)
                || ["data", "data-ascii"].contains(&only.name) && self.file(file).is_none())
        {
            default_header(request, "Content-Type", content_type);
            parts::set_body(
                request,
                RequestBody::File {
                    path: template(file),
                },
            );
            return "POST";
        }
        let mut text = String::new();
        for Argument { name, value, .. } in &data {
            text += if text.is_empty() || *name == "json" {
                ""
            } else {
                "&"
            };
            text += &match (*name, value.strip_prefix('@')) {
                ("data-urlencode", _) => self.url_encoded(value),
                ("data-raw", _) | (_, None) => value.clone(),
                ("data-binary" | "json", Some(file)) => self.needed_file(file),
                (_, Some(file)) => self.needed_file(file).replace(['\r', '\n'], ""),
            };
        }
        if data.is_empty() || self.has("get") {
            parts::add_query(url, &text);
            return "GET";
        }
        parts::set_text(request, content_type, template(&text));
        "POST"
    }

    /// `text`, `=text`, `name=text`, `@file` or `name@file`.
    pub fn url_encoded(&mut self, value: &str) -> String {
        let (name, text) = match (value.split_once('='), value.split_once('@')) {
            (Some((name, text)), _) => (name, text.to_owned()),
            (None, Some((name, file))) => (name, self.needed_file(file)),
            (None, None) => ("", value.to_owned()),
        };
        let text = map_text(&text, |text| {
            percent_encoding::utf8_percent_encode(text, crate::template::COMPONENT)
                .to_string()
                .replace("%20", "+")
        });
        if name.is_empty() {
            text
        } else {
            format!("{name}={text}")
        }
    }

    /// `name=text`, `name=@file` or `name=<file`, and then `;type=…`.
    fn part(&mut self, field: &Argument) -> Part {
        let (name, value) = field.value.split_once('=').unwrap_or((&field.value, ""));
        let named = |value: &str| Pair::new(template(name), template(value));
        if field.name == "form-string" {
            return parts::part(named(value), None, String::new());
        }
        let (sign, value) = value.split_at(usize::from(value.starts_with(['@', '<'])));
        let closing = value
            .match_indices('"')
            .skip(1)
            .find(|(at, _)| !value[..*at].ends_with('\\'));
        let (value, parameters) = match closing.filter(|_| value.starts_with('"')) {
            Some((end, _)) => (
                value[1..end].replace("\\\"", "\"").replace("\\\\", "\\"),
                &value[end + 1..],
            ),
            None => value
                .split_once(';')
                .map_or((value.to_owned(), ""), |(value, rest)| {
                    (value.to_owned(), rest)
                }),
        };
        let content_type = parameters
            .split(';')
            .find_map(|it| it.trim().strip_prefix("type="))
            .map(template)
            .unwrap_or_default();
        if parameters.contains("filename=") || parameters.contains("headers=") {
            self.note("a part's `filename` or `headers` was left out");
        }
        match sign {
            "@" if value == "-" => {
                self.note("a part from the standard input is sent as text, without a file name");
                parts::part(named(&self.needed_file(&value)), None, content_type)
            }
            "@" => parts::part(named(""), Some(template(&value)), content_type),
            "<" => parts::part(named(&self.needed_file(&value)), None, content_type),
            _ => parts::part(named(&value), None, content_type),
        }
    }

    fn file(&self, name: &str) -> Option<String> {
        let name = match &self.command.input {
            Some(Input::Text(text)) if name == "-" => return Some(text.clone()),
            Some(Input::File(path)) if name == "-" => path,
            _ => name,
        };
        let is_small = |path: &std::path::PathBuf| {
            path.metadata()
                .is_ok_and(|it| it.is_file() && it.len() <= MAX_INLINE_BYTES)
        };
        let path = [self.files?.join(name), name.into()]
            .into_iter()
            .find(is_small)?;
        read_text(path).ok().filter(|text| !text.contains(MARK))
    }

    pub fn needed_file(&mut self, name: &str) -> String {
        self.file(name).unwrap_or_else(|| {
            self.note(
                "a file that the command reads is not here, so its text is missing in the request",
            );
            String::new()
        })
    }
}
