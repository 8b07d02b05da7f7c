//! The directory of a Bruno collection.

use serde_json::{Value, json};

use super::auth::Fields;
use super::bru_file::BruFile;
use super::scripts::{PM_ADAPTER, parts};
use super::tree::{Collection, Context, Item, Kind, form_fields, has_header, settings};
use crate::import::BRUNO_AUTH;
use crate::secret::variable_for;
use crate::workspace::{
    Auth, Environment, Pair, Request, RequestBody, RequestKind, Syntax, Variable,
};

const METHODS: [&str; 9] = [
    "get", "post", "put", "patch", "delete", "head", "options", "trace", "connect",
];
/// The names that mean something else in a collection's directory.
const RESERVED: [&str; 3] = ["folder", "collection", "environments"];

const MAX_FILE_NAME_BYTES: usize = 200;

struct Writer<'a, 'w> {
    context: &'a mut Context<'w>,
    files: Vec<(String, String)>,
    /// Whether a folder's script expects to run after those of its requests, or before them.
    runs_after: bool,
    runs_before: bool,
}

pub(super) fn files(collection: &Collection, context: &mut Context<'_>) -> Vec<(String, String)> {
    let mut writer = Writer {
        context,
        files: Vec::new(),
        runs_after: false,
        runs_before: false,
    };
    writer.item(&collection.root, &collection.variables, "", 0, false);
    let Writer {
        context,
        mut files,
        runs_after,
        runs_before,
    } = writer;
    if runs_after && runs_before {
        context.notes.add(
            "",
            "the test scripts of all folders run after those of their requests",
        );
    }
    let flow = if runs_after { "sandwich" } else { "sequential" };
    let config = json!({"version": "1", "name": collection.root.name, "type": "collection", "ignore": ["node_modules", ".git"], "scripts": {"flow": flow}});
    files.insert(0, ("bruno.json".to_owned(), format!("{config:#}\n")));
    if context.needs_adapter {
        files.push(("pm.js".to_owned(), PM_ADAPTER.to_owned()));
    }
    for environment in &collection.environments {
        let mut file = BruFile::default();
        let (secrets, plain): (Vec<_>, Vec<_>) =
            environment.variables.iter().partition(|it| it.secret);
        let is_name = |it: &&Variable| !it.name.contains([' ', ':', ',', '\n', '[', ']']);
        if !secrets.iter().chain(&plain).all(is_name) {
            context.left_out(
                &environment.slug,
                "a variable whose name no environment of Bruno can hold",
            );
        }
        variables(&mut file, "vars", plain.into_iter().filter(is_name));
        if file.text.is_empty() {
            file.text += "vars {\n}\n";
        }
        let name = |it: &Variable| format!("  {}{}", if it.enabled { "" } else { "~" }, it.name);
        let names: Vec<_> = secrets.into_iter().filter(is_name).map(name).collect();
        if !names.is_empty() {
            file.text += &format!("vars:secret [\n{}\n]\n", names.join(",\n"));
        }
        // Bruno knows an environment by the name of its file.
        let own = &environment.name;
        let is_namesake = |it: &&Environment| {
            it.name.eq_ignore_ascii_case(own) || it.slug.eq_ignore_ascii_case(own)
        };
        let is_usable = own.starts_with(char::is_alphanumeric)
            && own
                .chars()
                .all(|c| c.is_alphanumeric() || " _-()".contains(c))
            && own.len() <= MAX_FILE_NAME_BYTES
            && collection.environments.iter().filter(is_namesake).count() == 1;
        files.push((
            format!(
                "environments/{}.bru",
                if is_usable { own } else { &environment.slug }
            ),
            finished(file, &environment.slug, context),
        ));
    }
    files
}

fn finished(file: BruFile, place: &str, context: &mut Context<'_>) -> String {
    if file.is_inexact {
        context.left_out(
            place,
            "white space around a value, a carriage return or ''', which a .bru file cannot hold",
        );
    }
    file.text
}

/// Only environments have secrets in Bruno. Any other comes from the process or its `.env` file.
fn variables<'a>(file: &mut BruFile, block: &str, all: impl Iterator<Item = &'a Variable>) {
    let mut lines = Vec::new();
    for variable in all.filter(|it| !it.name.starts_with("process.env.")) {
        match serde_json::from_str(&variable.value)
            .ok()
            .filter(|_| variable.json)
        {
            Some(Value::Number(_)) => lines.push("@number".to_owned()),
            Some(Value::Bool(_)) => lines.push("@boolean".to_owned()),
            Some(Value::Object(_) | Value::Array(_)) => lines.push("@object".to_owned()),
            _ => {}
        }
        let mut pair = Pair {
            enabled: variable.enabled,
            ..Pair::new(&variable.name, &variable.value)
        };
        if variable.secret {
            pair.value = format!("{{{{process.env.{}}}}}", variable_for(&variable.name, None));
        }
        lines.push(file.line(&pair, true));
    }
    file.text(block, &lines.join("\n"));
}

/// The two arguments of each line of `code`, if all are calls of `bru.<function>` with literals.
fn calls(code: &str, function: &str) -> Option<Vec<Pair>> {
    let call = |line: &str| {
        let on = line.trim_start_matches("// ");
        let arguments = on
            .strip_prefix("bru.")?
            .strip_prefix(function)?
            .strip_prefix('(')?
            .strip_suffix(");")?;
        let (name, value): (String, String) =
            serde_json::from_str(&format!("[{arguments}]")).ok()?;
        Some(Pair {
            enabled: on == line,
            ..Pair::new(name, value)
        })
    };
    code.lines()
        .map(str::trim)
        .filter(|it| !it.is_empty())
        .map(call)
        .collect()
}

impl Writer<'_, '_> {
    /// `has_auth` says whether it would inherit any. A folder without auth still inherits in Bruno.
    fn item(
        &mut self,
        item: &Item,
        shared: &[Variable],
        directory: &str,
        position: usize,
        has_auth: bool,
    ) {
        let (mut file, mut auth_block) = (BruFile::default(), BruFile::default());
        let mut mode = match item.auth.scheme() {
            Auth::Inherit if has_auth => "inherit",
            Auth::Inherit | Auth::None => "none",
            _ => self.auth(item, &mut auth_block),
        };
        let slug = item.path.slug();
        let path = format!(
            "{directory}{slug}{}",
            if RESERVED.contains(&slug) { "_" } else { "" }
        );
        let meta = format!("name: {}", item.name.replace(['\r', '\n'], " "));
        let path = match &item.kind {
            Kind::Folder(_) => {
                if !item.path.is_root() {
                    file.text("meta", &format!("{meta}\nseq: {position}"));
                }
                file.text("auth", &format!("mode: {mode}"));
                if item.path.is_root() {
                    "collection.bru".to_owned()
                } else {
                    path + "/folder.bru"
                }
            }
            Kind::Request(request) => {
                let is_tag =
                    |tag: &&String| tag.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
                let tags: String = item
                    .tags
                    .iter()
                    .filter(is_tag)
                    .map(|it| format!("  {it}\n"))
                    .collect();
                if tags.lines().count() < item.tags.len() {
                    self.context.left_out(
                        item.place(),
                        "a tag with more than letters, digits, _ and -",
                    );
                }
                let tags = if tags.is_empty() {
                    tags
                } else {
                    format!("\ntags: [\n{tags}]")
                };
                let kind = if matches!(request.kind, RequestKind::GraphQl(_)) {
                    "graphql"
                } else {
                    "http"
                };
                file.text(
                    "meta",
                    &format!("{meta}\ntype: {kind}\nseq: {position}{tags}"),
                );
                // The request's own header beats the auth here, and would not there.
                if has_header(request, "authorization")
                    && matches!(mode, "inherit" | "basic" | "bearer")
                {
                    if mode == "inherit" {
                        self.context.notes.add(
                            item.place(),
                            "it has its own Authorization header, and so inherits no auth",
                        );
                    }
                    mode = "none";
                }
                self.request(item, request, mode, &mut file);
                path + ".bru"
            }
        };
        if !auth_block.text.is_empty() {
            file.text += &format!("\n{}", auth_block.text);
            file.is_inexact |= auth_block.is_inexact;
        }
        variables(
            &mut file,
            "vars:pre-request",
            shared.iter().chain(&item.variables),
        );
        self.scripts(item, &mut file);
        file.text("docs", item.docs.trim_end());
        let directory = path
            .trim_end_matches("folder.bru")
            .trim_end_matches("collection.bru")
            .to_owned();
        self.files
            .push((path, finished(file, item.place(), self.context)));

        let Kind::Folder(children) = &item.kind else {
            return;
        };
        for (child, position) in children.iter().zip(1..) {
            self.item(child, &[], &directory, position, mode != "none");
        }
    }

    fn scripts(&mut self, item: &Item, file: &mut BruFile) {
        let pre = parts(item.scripts.pre.as_deref());
        let is_alone = pre.len() == 1 && item.computed.is_empty();
        let pre: String = pre
            .iter()
            .map(|part| self.context.script(item, part, is_alone))
            .collect();
        let (mut after, checks) = match &item.kind {
            Kind::Request(request) => (
                self.context.captures(item, request),
                self.context.checks(item, request),
            ),
            Kind::Folder(_) => Default::default(),
        };
        let mut tests = String::new();
        for part in parts(item.scripts.test.as_deref()) {
            if matches!(item.kind, Kind::Folder(_)) && part.mark != "vars" {
                self.runs_after |= matches!(part.mark, "post-response" | "tests");
                self.runs_before |= part.mark.is_empty() || part.mark.ends_with("in sequence");
            }
            let (block, function) = match part.mark {
                "vars" => ("vars:post-response", "setVarFrom"),
                "assert" => ("assert", "assert"),
                mark if mark.starts_with("post-response") => {
                    after += &self.context.script(item, &part, true);
                    continue;
                }
                _ => {
                    tests += &self.context.script(item, &part, checks.is_empty());
                    continue;
                }
            };
            match calls(part.code, function) {
                Some(pairs) => file.pairs(block, &pairs),
                None => self.context.left_out(
                    item.place(),
                    &format!(
                        "the part `{}` of its script, which has more than calls of bru.{function}",
                        part.mark
                    ),
                ),
            }
        }
        file.text("script:pre-request", (pre + &item.computed).trim_end());
        file.text("script:post-response", after.trim_end());
        tests += &checks;
        if let Kind::Request(request) = &item.kind {
            tests = self.context.polling(item, request, tests);
        }
        file.text("tests", tests.trim_end());
    }

    fn request(&mut self, item: &Item, request: &Request, auth: &str, file: &mut BruFile) {
        let (mut headers, mut body) = (request.headers.clone(), BruFile::default());
        let (method, mode) = match &request.kind {
            RequestKind::GraphQl(call) => {
                body.text("body:graphql", &call.query);
                body.text("body:graphql:vars", &call.variables);
                if call.operation.is_some() {
                    self.context
                        .left_out(item.place(), "the name of the GraphQL operation");
                }
                ("POST", "graphql")
            }
            RequestKind::Http(http) => {
                let mode = http
                    .body
                    .as_ref()
                    .map(|it| self.body(item, request, it, &mut headers, &mut body));
                (&*http.method, mode.unwrap_or("none"))
            }
            _ => ("GET", "none"),
        };
        let mut head = vec![
            Pair::new("url", request.url.replace(['\r', '\n'], "")),
            Pair::new("body", mode),
            Pair::new("auth", auth),
        ];
        let block = METHODS
            .into_iter()
            .find(|it| it.eq_ignore_ascii_case(method));
        if block.is_none() {
            head.insert(0, Pair::new("method", method));
        }
        file.pairs(block.unwrap_or("http"), &head);

        // Bruno sends the address, and its editor shows this list.
        let query = request
            .url
            .split('#')
            .next()
            .and_then(|it| it.split_once('?'))
            .unwrap_or_default()
            .1;
        let on = query
            .split('&')
            .map(|it| it.split_once('=').unwrap_or((it, "")));
        let on = on
            .filter(|(name, _)| !name.is_empty())
            .map(|(name, value)| Pair::new(name, value));
        let off = request.disabled_params.iter().map(|it| Pair {
            enabled: false,
            ..it.clone()
        });
        file.pairs("params:query", &on.chain(off).collect::<Vec<_>>());
        file.pairs("headers", &headers);
        let mut names: Vec<_> = headers
            .iter()
            .filter(|it| it.enabled)
            .map(|it| it.name.to_lowercase())
            .collect();
        names.sort();
        if names.windows(2).any(|it| it[0] == it[1]) {
            self.context.notes.add(
                item.place(),
                "Bruno sends only the last of several headers with one name",
            );
        }
        if !body.text.is_empty() {
            file.text += &format!("\n{}", body.text);
            file.is_inexact |= body.is_inexact;
        }

        let ours = &request.settings;
        let mut theirs = vec![
            Pair::new(
                "encodeUrl",
                (settings(request).get("encode-url") == Some(&true.into())).to_string(),
            ),
            Pair::new("followRedirects", ours.follow_redirects.to_string()),
            Pair::new("maxRedirects", ours.max_redirects.to_string()),
        ];
        theirs.extend(
            ours.timeout
                .map(|it| Pair::new("timeout", (it * 1000.0).ceil().to_string())),
        );
        file.pairs("settings", &theirs);
        let mapped = [
            "encode-url",
            "follow-redirects",
            "max-redirects",
            "timeout",
            "dialect",
            "allow-unresolved",
        ];
        self.context.note_settings(item, request, &mapped);
    }

    /// Writes the body's block, and gives its mode.
    fn body(
        &mut self,
        item: &Item,
        request: &Request,
        body: &RequestBody,
        headers: &mut Vec<Pair>,
        file: &mut BruFile,
    ) -> &'static str {
        let typed = |value: String, content_type: Option<&str>| match content_type {
            Some(content_type) => format!("{value} @contentType({content_type})"),
            None => value,
        };
        if let Some(fields) = form_fields(request) {
            file.pairs("body:form-urlencoded", &fields);
            return "formUrlEncoded";
        }
        match body {
            RequestBody::Text { syntax, text } => {
                if !has_header(request, "content-type") {
                    headers.push(Pair::new("Content-Type", syntax.content_type()));
                }
                let mode = if matches!(syntax, Syntax::Json | Syntax::Xml) {
                    syntax.as_str()
                } else {
                    "text"
                };
                file.is_inexact |= text.contains('\r');
                file.text(&format!("body:{mode}"), text);
                mode
            }
            RequestBody::File { path } => {
                let guessed = mime_guess::from_path(path)
                    .first_raw()
                    .unwrap_or("application/octet-stream");
                let declared = headers
                    .iter()
                    .find(|it| it.enabled && it.name.eq_ignore_ascii_case("content-type"));
                let value = format!("@file({})", self.context.file(item, path));
                file.pairs(
                    "body:file",
                    &[Pair::new(
                        "file",
                        typed(
                            value,
                            Some(declared.map_or(guessed, |it| it.value.as_str())),
                        ),
                    )],
                );
                "file"
            }
            RequestBody::Multipart(parts) => {
                // Any other type is replaced here, and would make Bruno encode the parts as that.
                headers.retain(|it| {
                    !it.name.eq_ignore_ascii_case("content-type")
                        || it.value.to_lowercase().starts_with("multipart/")
                        || it.value.contains("{{")
                });
                let fields = parts.iter().map(|part| {
                    let file = part
                        .file
                        .as_ref()
                        .map(|path| format!("@file({})", self.context.file(item, path)));
                    let value = typed(
                        file.unwrap_or_else(|| part.value.clone()),
                        part.content_type.as_deref(),
                    );
                    Pair {
                        enabled: part.enabled,
                        ..Pair::new(&part.name, value)
                    }
                });
                file.pairs("body:multipart-form", &fields.collect::<Vec<_>>());
                "multipartForm"
            }
        }
    }

    /// Writes the auth's block, and gives its mode.
    fn auth(&mut self, item: &Item, file: &mut BruFile) -> &'static str {
        let Some(mut fields) = Fields::of(item, BRUNO_AUTH, self.context) else {
            return "none";
        };
        match fields.kind {
            "apikey" => {
                let place = if fields.take_text("in") == "query" {
                    "queryparams"
                } else {
                    "header"
                };
                fields.set("placement", place);
            }
            "oauth1" => {
                fields
                    .theirs
                    .entry("signatureMethod")
                    .or_insert("HMAC-SHA1".into());
                fields.theirs.entry("placement").or_insert("header".into());
                fields.rename("body-hash=includeBodyHash");
                let secret = fields.theirs.shift_remove("accessTokenSecret");
                fields.set("tokenSecret", secret.unwrap_or_else(|| "".into()));
            }
            "oauth2" => {
                let (grant, place) = (
                    fields.take_text("grant"),
                    fields.take_text("client-authentication"),
                );
                let has_pkce = fields.take("pkce").is_none_or(|it| it != false);
                fields.set("pkce", has_pkce && grant == "authorization-code");
                fields.set("grantType", grant.replace('-', "_"));
                fields.set(
                    "credentialsPlacement",
                    if place == "body" {
                        "body"
                    } else {
                        "basic_auth_header"
                    },
                );
                fields.set("tokenPlacement", "header");
                fields.set("tokenHeaderPrefix", "Bearer");
                fields.rename("header-prefix=tokenHeaderPrefix");
                fields.set("autoFetchToken", true);
            }
            _ => {}
        }
        fields.note_rest(item, self.context);
        let snake_case = |c: char| {
            if c.is_ascii_uppercase() {
                format!("_{}", c.to_ascii_lowercase())
            } else {
                c.to_string()
            }
        };
        let pairs = fields.theirs.iter().map(|(key, value)| {
            let key = if fields.kind.starts_with("oauth") {
                key.chars().map(snake_case).collect()
            } else {
                key.clone()
            };
            Pair::new(
                key,
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned),
            )
        });
        file.pairs(&format!("auth:{}", fields.kind), &pairs.collect::<Vec<_>>());
        fields.kind
    }
}
