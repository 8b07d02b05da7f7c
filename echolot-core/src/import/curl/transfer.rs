//! The options of a command as a request.

use std::path::Path;

use super::options::{Argument, Fate};
use super::shell::{Command, Input, MARK};
use super::{names, template};
use crate::import::auth::Fields;
use crate::import::parts::{self, default_header};
use crate::import::tree::Collection;
use crate::secret::{is_credential_header, is_credential_name};
use crate::workspace::{Assertion, Auth, Check, HttpVersion, Pair, Request, Target, Variable};

/// The options between two `--next`.
pub(super) struct Transfer<'a, 'c> {
    pub arguments: &'a [Argument],
    pub command: &'a Command,
    pub files: Option<&'a Path>,
    pub place: &'a str,
    pub collection: &'c mut Collection,
}

impl<'a> Transfer<'a, '_> {
    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.arguments
            .iter()
            .filter(move |it| it.name == name)
            .map(|it| it.value.as_str())
    }

    pub fn last(&self, name: &'static str) -> Option<&'a str> {
        self.all(name).last()
    }

    pub fn has(&self, name: &'static str) -> bool {
        self.last(name).is_some()
    }

    pub fn note(&mut self, remark: impl Into<String>) {
        self.collection.notes.add(self.place, remark);
    }

    fn want(&mut self, word: &str, secret: bool) {
        let variable = |name: &str| Variable {
            secret: secret || is_credential_name(name),
            ..Variable::new(name, "")
        };
        for variable in names(word).map(variable) {
            let assigned = self
                .collection
                .variables
                .iter_mut()
                .filter(|it| it.name == variable.name);
            assigned.for_each(|it| it.secret |= variable.secret);
            self.collection.wanted.push(variable);
        }
    }

    /// Refuses what curl refuses, and what a paste has most likely damaged.
    pub fn check(&self) -> Result<(), &'static str> {
        let has_start = |start: &str| {
            self.arguments
                .iter()
                .any(|it| it.name.starts_with(start) && it.fate == Fate::Used)
        };
        let has_data = (has_start("data") || self.has("json")) && !self.has("get");
        let kinds = [
            has_data,
            has_start("form"),
            self.has("upload-file"),
            self.has("head"),
        ];
        if kinds.iter().filter(|it| **it).count() > 1 {
            return Err("curl takes only one of -d, -F, -T and -I");
        }
        if self.all("upload-file").count() > 1 {
            return Err("it uploads several files; write a command for each");
        }
        if self.all("url").any(|it| it.starts_with(['–', '—'])) {
            return Err("an option starts with a typographic dash; replace that with - or --");
        }
        let is_whole = |url: &str| url.contains("://") || url.starts_with(MARK);
        if self.all("url").any(is_whole) && !self.all("url").all(is_whole) {
            return Err(
                "a word is neither an option nor a URL; put quotes around a value that has spaces",
            );
        }
        let is_number = |name| self.all(name).all(|it| it.parse::<f64>().is_ok());
        if !is_number("max-time") || !is_number("max-redirs") {
            return Err("--max-time and --max-redirs take a number");
        }
        let reads_input = |it: &Argument| match it.name {
            "upload-file" => it.value == "-" || it.value == ".",
            "data-raw" | "form-string" | "url" => false,
            _ => ["@-", "=<-"].iter().any(|end| {
                it.value
                    .split(';')
                    .next()
                    .is_some_and(|it| it.ends_with(end))
            }),
        };
        if matches!(self.command.input, None | Some(Input::Unknown))
            && self.arguments.iter().any(reads_input)
        {
            return Err(
                "it reads its standard input, which only `echo`, `printf`, `cat`, `<` and `<<` can give here; write the data into the command",
            );
        }
        Ok(())
    }

    /// The file that `name` means, unless that is text on the standard input.
    pub fn path(&self, name: &'a str) -> Option<&'a str> {
        match &self.command.input {
            Some(Input::File(path)) if name == "-" => Some(path),
            _ => Some(name).filter(|it| *it != "-"),
        }
    }

    pub fn add(&mut self, url: &str) {
        let is_pattern = |inside: &str| {
            inside.contains([',', '-']) && !inside.contains(':')
                || !url.contains("{{") && url.contains('{')
        };
        let mut openings = url
            .match_indices(['[', '{'])
            .filter(|(at, _)| !url[..*at].ends_with('\\'));
        if !self.has("globoff")
            && openings.any(|(at, _)| url[at..].split([']', '}']).next().is_some_and(is_pattern))
        {
            self.note(
                "curl would expand the […] or {…} in the URL, which is sent as it is written",
            );
        }
        let mut url = if self.has("globoff") {
            url.to_owned()
        } else {
            ["[", "]", "{", "}"]
                .iter()
                .fold(url.to_owned(), |url, sign| {
                    url.replace(&format!("\\{sign}"), sign)
                })
        };
        if !url.starts_with(MARK)
            && !url
                .split('?')
                .next()
                .is_some_and(|start| start.contains("://"))
        {
            url.insert_str(
                0,
                &format!("{}://", self.last("proto-default").unwrap_or("http")),
            );
        }
        let mut request = Request::default();
        self.headers(&mut request);
        request.auth = self.auth();
        self.settings(&mut request);
        let method = self.content(&mut request, &mut url);
        for parameter in self.all("url-query") {
            let parameter = parameter
                .strip_prefix('+')
                .map_or_else(|| self.url_encoded(parameter), str::to_owned);
            parts::add_query(&mut url, &parameter);
        }
        let method = self
            .last("request")
            .unwrap_or(if self.has("head") { "HEAD" } else { method });
        request.name = parts::name_for(&method.replace(MARK, ""), &url.replace(MARK, ""));
        request.url = template(&url);
        if let crate::workspace::RequestKind::Http(http) = &mut request.kind {
            http.method = template(method);
            if http.body.is_none() && ["POST", "PUT", "PATCH"].contains(&method) {
                request
                    .settings
                    .omit_headers
                    .push("Content-Length".to_owned());
            }
        }
        if request.settings.redirect_keeps_method
            && !["post301", "post302", "post303"]
                .into_iter()
                .all(|it| self.has(it))
        {
            self.note(
                "the method is kept in every redirect, and not only for some of 301, 302 and 303",
            );
        }
        if request.settings.follow_redirects
            && self.has("request")
            && !["GET", "HEAD"].contains(&method)
            && !request.settings.redirect_keeps_method
        {
            self.note("after a 301, 302 or 303, curl would keep the method of -X and drop the body; here a POST becomes a GET");
        }
        let mut shown = Vec::new();
        for Argument { name, value, fate } in self.arguments {
            match fate {
                Fate::Used => self.want(value, false),
                Fate::Output => shown.push(format!("--{name}")),
                Fate::Workspace => self.note(format!(
                    "--{name} was left out; proxies and certificates are set in workspace.toml"
                )),
                Fate::Dropped => self.note(format!("--{name} was left out")),
            }
        }
        if !shown.is_empty() {
            shown.dedup();
            self.note(format!(
                "options for curl's own output were left out: {}",
                shown.join(", ")
            ));
        }
        if self.has("fail") || self.has("fail-with-body") {
            request
                .assertions
                .push(Assertion::new(Target::Status, Check::LessThan, "400"));
        }
        if let Some(Input::Text(text)) = &self.command.input {
            self.want(text, false);
        }
        self.collection.items.push(request.into());
    }

    fn headers(&mut self, request: &mut Request) {
        let mut lines = Vec::new();
        for given in self.all("header") {
            match given.strip_prefix('@') {
                Some(file) => lines.extend(
                    self.needed_file(file)
                        .lines()
                        .filter(|it| !it.is_empty())
                        .map(str::to_owned),
                ),
                None => lines.push(given.to_owned()),
            }
        }
        for line in &lines {
            match line
                .split_once(':')
                .map(|(name, value)| (name, value.trim()))
            {
                Some(("", _)) => {}
                Some((name, "")) => request.settings.omit_headers.push(name.trim().to_owned()),
                Some((name, value)) => {
                    self.want(value, is_credential_header(name));
                    request
                        .headers
                        .push(Pair::new(template(name), template(value)));
                }
                None => match line.strip_suffix(';') {
                    Some(name) => request.headers.push(Pair::new(template(name), "")),
                    None => self.note("a header without a colon was left out"),
                },
            }
        }
        let (cookies, jars): (Vec<_>, Vec<_>) = self
            .all("cookie")
            .partition(|cookie| cookie.contains(['=', MARK]));
        if jars.iter().any(|jar| !jar.is_empty()) {
            self.note("the cookie file was left out");
        }
        cookies.iter().for_each(|cookie| self.want(cookie, true));
        if self.last("user-agent") == Some("") {
            request.settings.omit_headers.push("User-Agent".to_owned());
        }
        let implied = [
            ("User-Agent", self.last("user-agent").map(str::to_owned)),
            (
                "Referer",
                self.last("referer")
                    .map(|it| it.trim_end_matches(";auto").to_owned()),
            ),
            (
                "Range",
                self.last("range").map(|range| format!("bytes={range}")),
            ),
            ("Cookie", Some(cookies.join(";"))),
            (
                "Accept",
                self.last("json").map(|_| "application/json".to_owned()),
            ),
        ];
        for (name, value) in implied {
            default_header(request, name, &template(&value.unwrap_or_default()));
        }
    }

    fn auth(&mut self) -> Auth {
        if let Some(token) = self.last("oauth2-bearer") {
            self.want(token, true);
            return Auth::bearer(template(token));
        }
        // The command is all there is to send, whatever the workspace's auth says.
        let Some(login) = self.last("user") else {
            return Auth::None;
        };
        let asked = format!("{MARK}password{MARK}");
        let (user, password) = login.split_once(':').unwrap_or((login, &asked));
        if names(user).next().is_some() && !login.contains(':') {
            self.want(login, true);
            return Auth::Bearer {
                token: format!("{{{{$base64({})}}}}", names(user).collect::<String>()),
                prefix: "Basic".to_owned(),
            };
        }
        self.want(if password.is_empty() { user } else { password }, true);
        let table = [
            ("basic", "basic", "username password"),
            ("digest", "digest", "username password"),
            ("ntlm", "ntlm", "username password"),
            (
                "aws-sigv4",
                "aws-signature",
                "access-key-id=username secret-access-key=password region service",
            ),
        ];
        let kind = ["aws-sigv4", "digest", "ntlm"]
            .into_iter()
            .find(|kind| self.has(kind))
            .unwrap_or("basic");
        let scope = |at| {
            self.last("aws-sigv4")
                .and_then(|scope| scope.split(':').nth(at))
                .unwrap_or_default()
        };
        let fields = Fields::read(&table, kind, |key| {
            template(match key {
                "username" => user,
                "password" => password,
                "region" => scope(2),
                _ => scope(3),
            })
        });
        if kind == "aws-sigv4" && fields.get("service").is_empty() {
            self.note(
                "set `region` and `service` in the [auth] table, which curl takes from the host",
            );
        }
        fields.finish(self.place, &mut self.collection.notes)
    }

    fn settings(&self, request: &mut Request) {
        let settings = &mut request.settings;
        settings.verify_tls = !self.has("insecure");
        settings.path_as_is = self.has("path-as-is");
        settings.redirect_keeps_credentials = self.has("location-trusted");
        settings.redirect_keeps_method = ["post301", "post302", "post303"]
            .into_iter()
            .any(|it| self.has(it));
        settings.follow_redirects = ["location", "location-trusted", "follow"]
            .into_iter()
            .any(|it| self.has(it));
        settings.timeout = self
            .last("max-time")
            .and_then(|it| it.parse().ok())
            .filter(|seconds| (0.0..1e9).contains(seconds));
        let most = self
            .last("max-redirs")
            .and_then(|it| it.parse::<u32>().ok());
        settings.max_redirects = most.map_or(settings.max_redirects, |most| most.clamp(1, 50));
        if self.has("http1.1") {
            settings.http_version = HttpVersion::Http1;
        } else if self.has("http2-prior-knowledge") {
            settings.http_version = HttpVersion::Http2;
        }
    }
}
