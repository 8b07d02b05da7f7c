//! Dynamic values for a tool that has few of them. A script works out the others.

use super::Format;
use super::javascript::quoted;
use super::tree::Context;
use crate::template::{Expression, Piece, Template, choice, generated_values, token_at};
use crate::workspace::{Capture, CaptureSource};

/// The random values that are ours alone. The others have Postman's names, which Bruno shares.
const OWN_RANDOM: [&str; 8] = [
    "randomZip",
    "randomZipCode",
    "randomString",
    "randomHex",
    "randomFloat",
    "randomDigits",
    "randomElement",
    "randomDate",
];
const CRYPTO: &str = "require(\"crypto-js\")";

impl Context<'_> {
    /// `template` for the other tool. Lines that must run before it is filled in join `computed`.
    pub fn template(&mut self, place: &str, template: &str, computed: &mut String) -> String {
        let piece = |piece: Piece<'_>| match piece {
            Piece::Text(text) => text.to_owned(),
            Piece::Variable { name, .. } => format!("{{{{{name}}}}}"),
            other if self.format == Format::Bruno && other.source().starts_with("{{$oauth2.") => {
                other.source().to_owned()
            }
            other => self
                .dynamic(place, other.source(), computed)
                .unwrap_or_else(|| {
                    let name = other.source().trim_start_matches(['{', ' ', '$']);
                    let name: String = name.chars().take_while(|it| it.is_alphanumeric()).collect();
                    let remark = format!(
                        "{} has nothing like {{{{${name}}}}}, and sends it as text",
                        self.tool()
                    );
                    self.notes.add(place, remark);
                    other.source().to_owned()
                }),
        };
        Template::new(template).pieces().map(piece).collect()
    }

    fn dynamic(&mut self, place: &str, source: &str, computed: &mut String) -> Option<String> {
        if let Some(text) = Template::new(source).as_literal() {
            return Some(text);
        }
        let (call, _) = token_at(source).ok()??;
        let name = match self.token(place, &call) {
            Some(name) => name,
            None => {
                let (value, name) = (
                    self.expression(place, &call, computed)?,
                    self.stand_in("computed"),
                );
                *computed += &format!("{}({}, {value});\n", self.format.words().set, quoted(&name));
                name
            }
        };
        Some(format!("{{{{{name}}}}}"))
    }

    fn stand_in(&mut self, kind: &str) -> String {
        self.stand_ins += 1;
        format!("{kind}_{}", self.stand_ins)
    }

    /// What stands between the braces there, if no script has to work it out.
    fn token(&mut self, place: &str, call: &Expression<'_>) -> Option<String> {
        use Expression::{Call, Quoted};
        let Call(name, arguments) = call else {
            return None;
        };
        let is_shared = || {
            name.starts_with("random")
                && !OWN_RANDOM.contains(name)
                && generated_values().iter().any(|it| it == name)
        };
        let (request, from, path) = match (*name, &arguments[..]) {
            ("uuid" | "guid", []) => return Some("$guid".to_owned()),
            ("timestamp" | "isoTimestamp", []) => return Some(format!("${name}")),
            (_, []) if is_shared() => return Some(format!("${name}")),
            ("env", [Quoted(variable)]) if self.format == Format::Bruno => {
                return Some(format!("process.env.{variable}"));
            }
            ("response" | "responseJSONPath", [Quoted(request), Quoted(path), ..])
                if path.starts_with('$') =>
            {
                (request, CaptureSource::Json, *path)
            }
            ("responseHeader", [Quoted(request), Quoted(header), ..]) => {
                (request, CaptureSource::Header, *header)
            }
            ("responseCookie", [Quoted(request), Quoted(cookie), ..]) => {
                (request, CaptureSource::Cookie, *cookie)
            }
            ("responseStatus", [Quoted(request), ..]) => (request, CaptureSource::Status, ""),
            ("responseBody", [Quoted(request), ..]) => (request, CaptureSource::Body, ""),
            _ => return None,
        };
        let request = self.workspace.locate_request(request).ok()?;
        self.notes.add(
            place,
            format!(
                "a `$response` value became a variable that {request} sets, so send that first"
            ),
        );
        let mut known = self.captures.get(&request).into_iter().flatten();
        if let Some(same) = known.find(|it| it.from == from && it.path == path) {
            return Some(same.variable.clone());
        }
        let name = self.stand_in("response");
        self.captures
            .entry(request)
            .or_default()
            .push(Capture::new(&name, from, path));
        Some(name)
    }

    /// JavaScript that gives the same text.
    fn expression(
        &mut self,
        place: &str,
        given: &Expression<'_>,
        computed: &mut String,
    ) -> Option<String> {
        let words = self.format.words();
        let (name, arguments) = match given {
            Expression::Number(number) => return Some(quoted(number)),
            Expression::Variable(name) => return Some(words.filled(&format!("{{{{{name}}}}}"))),
            Expression::Quoted(text) => {
                return Some(words.filled(&self.template(place, text, computed)));
            }
            Expression::Call(name, arguments) => (*name, arguments),
        };
        if let Some(token) = self.token(place, given) {
            return Some(words.filled(&format!("{{{{{token}}}}}")));
        }
        let argument = |it: &Expression<'_>| {
            choice(name, it)
                .map(quoted)
                .or_else(|| self.expression(place, it, computed))
        };
        let arguments: Vec<_> = arguments.iter().map(argument).collect::<Option<_>>()?;
        let base64 =
            |text: &str| format!("{CRYPTO}.enc.Utf8.parse({text}).toString({CRYPTO}.enc.Base64)");
        let digest = |call: String, output: &[String]| match output.first().map(String::as_str) {
            None | Some("\"hex\"") => Some(format!("{CRYPTO}.{call}.toString()")),
            Some("\"base64\"") => Some(format!("{CRYPTO}.{call}.toString({CRYPTO}.enc.Base64)")),
            _ => None,
        };
        Some(match (name, &arguments[..]) {
            ("timestampMs", []) => "String(Date.now())".to_owned(),
            ("httpDate", []) => "new Date().toUTCString()".to_owned(),
            ("newline", []) => quoted("\n"),
            ("crlf", []) => quoted("\r\n"),
            ("tab", []) => quoted("\t"),
            ("randomInt", [least, most]) => format!(
                "String(Number({least}) + Math.floor(Math.random() * ({most} - {least} + 1)))"
            ),
            ("randomElement", [_, ..]) => format!(
                "[{}][Math.floor(Math.random() * {})]",
                arguments.join(", "),
                arguments.len()
            ),
            ("base64", [text]) => base64(text),
            ("basicAuth", [user, password]) => format!(
                "\"Basic \" + {}",
                base64(&format!("{user} + \":\" + {password}"))
            ),
            ("hex", [text]) => format!("{CRYPTO}.enc.Utf8.parse({text}).toString()"),
            ("urlEncode", [text]) => format!("encodeURIComponent({text})"),
            ("urlDecode", [text]) => format!("decodeURIComponent({text})"),
            ("lowercase", [text]) => format!("({text}).toLowerCase()"),
            ("uppercase", [text]) => format!("({text}).toUpperCase()"),
            ("trim", [text]) => format!("({text}).trim()"),
            // Bruno escapes a value for a JSON body itself.
            ("jsonEscape", [text]) if self.format == Format::Postman => {
                format!("JSON.stringify({text}).slice(1, -1)")
            }
            ("md5" | "sha1" | "sha224" | "sha256" | "sha384" | "sha512", [text, output @ ..]) => {
                digest(format!("{}({text})", name.to_uppercase()), output)?
            }
            (_, [key, text, output @ ..]) => digest(
                format!(
                    "Hmac{}({text}, {key})",
                    name.strip_prefix("hmac")?.to_uppercase()
                ),
                output,
            )?,
            _ => return None,
        })
    }
}
