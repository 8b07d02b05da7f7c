//! Fetches a source, and finds the OpenAPI document behind a base URL or a viewer's page.

use std::collections::{BTreeMap, HashSet, VecDeque};

use url::{Host, Url};

use super::{ImportError, source, viewer};
use crate::body::{Body, Value, clip, quoted};
use crate::exchange::Headers;
use crate::items::placed;
use crate::secret::Masking;
use crate::send::{Engine, PlannedEffects, SendError, SendSpec};
use crate::template::literal;
use crate::workspace::{Item, Pair, Request, decode_text};

/// Where frameworks serve their document or its viewer, the most common first.
const USUAL_PATHS: [&str; 17] = [
    "openapi.json",
    "openapi.yaml",
    "swagger.json",
    "v3/api-docs",
    "swagger/v1/swagger.json",
    "swagger.v1.json",
    "api/openapi.json",
    "api/spec.yaml",
    "api/schema/",
    "openapi/v1.json",
    "q/openapi",
    "swagger/doc.json",
    "v2/api-docs",
    "api-json",
    "api-docs/",
    "__api__",
    "docs",
];
/// Where an API without a document may answer.
const USUAL_ROOTS: [&str; 4] = ["api/", "api/v1/", "v1/", "rest/"];
/// The relations of a `Link` header that lead to an API or its description. The last is WordPress's.
const API_RELATIONS: [&str; 4] = ["service-desc", "api-catalog", "describedby", "api.w.org"];
/// How much of an answer in JSON an error quotes.
const MAX_LEAD_BYTES: usize = 400;
/// How many addresses from pages and their scripts are tried in one search.
const MAX_FOLLOWED: usize = 12;
/// More addresses with one status are only counted in an error.
const MAX_NAMED_PATHS: usize = 3;

/// The text of a source that was fetched.
#[derive(Clone)]
#[non_exhaustive]
pub struct Download {
    /// The document. It may hold credentials.
    pub text: String,
    /// Where it can be fetched again.
    pub url: String,
    /// The address that was given, if that is the API's own.
    pub(super) api: Option<Url>,
}

impl std::fmt::Debug for Download {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Download").finish_non_exhaustive()
    }
}

impl Download {
    /// Fetches the source at `url`. If that is a page of Swagger UI, Redoc or a like viewer, fetches
    /// the document that it shows. Every GET passes the engine's gate. The values of `headers` are
    /// templates, and go only to the origin of `url`.
    pub async fn fetch(engine: &Engine, url: &str, headers: &[Pair]) -> Result<Self, ImportError> {
        Self::find_with(engine, url, headers, None, false).await
    }

    /// As [`Self::fetch`], with the auth of `auth_from`. If it `may_guess`, `url` may also be an API's
    /// base URL: the usual places of an OpenAPI document below it and its origin are then tried.
    pub(super) async fn find_with(
        engine: &Engine,
        url: &str,
        headers: &[Pair],
        auth_from: Option<&Item>,
        may_guess: bool,
    ) -> Result<Self, ImportError> {
        let search = Search::new(engine, url, headers, auth_from)?;
        let last = search
            .given
            .path()
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase();
        let names_a_file = [
            ".json", ".yaml", ".yml", ".har", ".bru", ".txt", ".sh", ".toml",
        ]
        .iter()
        .any(|it| last.ends_with(it));
        search.run(may_guess && !names_a_file).await
    }
}

/// In quotes.
fn page_title(page: &str) -> Option<String> {
    let title = page.split_once("<title>")?.1.split_once('<')?.0;
    let title = Vec::from_iter(title.split_whitespace()).join(" ");
    (!title.is_empty()).then(|| quoted(&title))
}

struct Answer {
    status: u16,
    /// After redirects.
    url: Url,
    text: Result<String, ImportError>,
    headers: Headers,
}

struct Search<'a> {
    engine: &'a Engine,
    written: &'a str,
    given: Url,
    headers: &'a [Pair],
    auth_from: Option<&'a Item>,
    tried: HashSet<Url>,
    /// The paths that gave each status.
    statuses: BTreeMap<u16, Vec<String>>,
    followed: usize,
    /// The first status that asked for credentials.
    refusal: Option<u16>,
    /// The first path that answered with JSON, and the masked start of that.
    lead: Option<(String, String)>,
    /// What the server calls itself.
    software: Option<String>,
}

impl<'a> Search<'a> {
    fn new(
        engine: &'a Engine,
        url: &'a str,
        headers: &'a [Pair],
        auth_from: Option<&'a Item>,
    ) -> Result<Self, ImportError> {
        let given = Url::parse(url).map_err(|error| {
            ImportError::invalid(&source::shown(url), format!("this is no address: {error}"))
        })?;
        Ok(Self {
            engine,
            written: url,
            given,
            headers,
            auth_from,
            tried: HashSet::new(),
            statuses: BTreeMap::new(),
            followed: 0,
            refusal: None,
            lead: None,
            software: None,
        })
    }

    async fn run(mut self, guesses: bool) -> Result<Download, ImportError> {
        let given = self.given.clone();
        let usual = if guesses {
            self.usual_addresses()
        } else {
            Vec::new()
        };
        if guesses && self.engine.is_agent() {
            // So that a new host is one question.
            let jobs = [&given]
                .into_iter()
                .chain(&usual)
                .map(|url| Ok(self.engine.load(self.request(url)?)?));
            let jobs = jobs.collect::<Result<Vec<_>, ImportError>>()?;
            self.engine
                .announce(&PlannedEffects::of(&jobs).effects)
                .await
                .map_err(SendError::from)?;
        }
        let first = self.get(&given).await?;
        let software =
            first
                .headers
                .iter()
                .filter_map(|(name, value)| match &*name.to_ascii_lowercase() {
                    "server" | "x-powered-by" => Some(value.to_owned()),
                    name => name
                        .ends_with("-version")
                        .then(|| format!("{name} {value}")),
                });
        let software = Vec::from_iter(software).join(", ");
        self.software = Some(software).filter(|it| guesses && !it.is_empty());
        let (status, mut other_text, mut title) = (first.status, None, None);
        if status == 200 {
            let text = first.text?;
            if source::is_known(&text) {
                return Ok(Download {
                    text,
                    url: self.written.to_owned(),
                    api: None,
                });
            }
            if let Some(found) = self.behind(&given, &first.url, &text).await? {
                // A viewer elsewhere may be a site of its own, apart from the API.
                return Ok(Download {
                    api: is_loopback(&given).then(|| origin_of(&given)),
                    ..found
                });
            }
            title = page_title(&text);
            other_text = Some(text).filter(|text| !text.trim_start().starts_with('<'));
        }
        let linked = linked(&given, &first.headers, other_text.as_deref());
        for url in linked.iter().filter(|_| guesses).chain(&usual) {
            if let Some(found) = self.try_usual(url).await? {
                return Ok(Download {
                    api: Some(given),
                    ..found
                });
            }
        }
        match other_text {
            // Its reader says best what is wrong with it.
            Some(text) if !guesses => Ok(Download {
                text,
                url: self.written.to_owned(),
                api: None,
            }),
            _ => Err(self.not_found(status, usual.len(), other_text.is_some(), title)),
        }
    }

    fn not_found(
        &self,
        status: u16,
        guessed: usize,
        is_text: bool,
        title: Option<String>,
    ) -> ImportError {
        let mut problem = match status {
            200 if let Some(title) = title => {
                format!("the server sent a web page, titled {title}, in place of the document")
            }
            200 if is_text => {
                "what the server sent is no OpenAPI document or collection".to_owned()
            }
            200 => "the server sent a web page, such as a sign-in page, in place of the document"
                .to_owned(),
            _ => format!("the server answered with status {status}"),
        };
        if guessed > 0 {
            let statuses = self
                .statuses
                .iter()
                .map(|(status, paths)| match paths.len() {
                    ..=MAX_NAMED_PATHS => format!("{status} at {}", paths.join(", ")),
                    count => format!("{status} at {count} addresses"),
                });
            let statuses = Vec::from_iter(statuses).join("; ");
            problem += &format!(
                ", and none of the {guessed} usual places there has an OpenAPI document ({statuses})"
            );
        }
        problem += &match self.refusal {
            Some(status) => format!(
                "; it asks for credentials ({status}), so send a header such as Authorization"
            ),
            None if guessed > 0 => {
                "; the API may have none, or else give the document's own address".to_owned()
            }
            None => {
                "; give the document's own address, send a header that signs in, or save the file and import that".to_owned()
            }
        };
        if let Some(software) = &self.software {
            let software = self.engine.redactor().redact(software);
            problem += &format!(". The server calls itself {}", quoted(&software));
        }
        if let Some((path, start)) = self.lead.as_ref().filter(|_| guessed > 0) {
            problem += &format!(". An API does answer at {path}: {start}");
        }
        ImportError::invalid(&source::shown(self.written), problem)
    }

    fn usual_addresses(&self) -> Vec<Url> {
        let mut below = self.given.clone();
        below.set_path(&format!("{}/", self.given.path().trim_end_matches('/')));
        let mut seen = HashSet::from([self.given.clone()]);
        let is_page = below.path().contains(".htm");
        let bases = [(!is_page).then_some(below), Some(origin_of(&self.given))];
        let bases = || bases.iter().flatten();
        let documents = bases().flat_map(|base| USUAL_PATHS.map(|path| base.join(path)));
        let roots = bases()
            .take(1)
            .flat_map(|base| USUAL_ROOTS.map(|path| base.join(path)));
        let all = documents.chain(roots).flatten();
        all.filter(|url| seen.insert(url.clone())).collect()
    }

    async fn try_usual(&mut self, url: &Url) -> Result<Option<Download>, ImportError> {
        match self.text_at(url).await? {
            Some((_, text)) if source::is_spec(&text) => Ok(Some(download(text, url))),
            Some((page, text)) if text.trim_start().starts_with('<') => {
                self.behind(url, &page, &text).await
            }
            _ => Ok(None),
        }
    }

    /// The document that the page at `asked`, which ended up at `page`, holds or names, also by way
    /// of its scripts and settings.
    async fn behind(
        &mut self,
        asked: &Url,
        page: &Url,
        text: &str,
    ) -> Result<Option<Download>, ImportError> {
        let embedded = |text: &str| {
            viewer::embedded(text)
                .find(|it| source::is_spec(it))
                .map(|it| download(it.to_owned(), asked))
        };
        if let Some(found) = embedded(text) {
            return Ok(Some(found));
        }
        let mut waiting = VecDeque::from(viewer::addresses(page, text));
        while let Some(url) = waiting.pop_front().filter(|_| self.followed < MAX_FOLLOWED) {
            self.followed += usize::from(!self.tried.contains(&url));
            let Some((_, text)) = self.text_at(&url).await? else {
                continue;
            };
            if source::is_spec(&text) {
                return Ok(Some(download(text, &url)));
            } else if let Some(found) = embedded(&text) {
                return Ok(Some(found));
            }
            waiting.extend(viewer::addresses(page, &text));
        }
        Ok(None)
    }

    /// The text at an address that has not been tried, if there is any. Only a refusal ends the search.
    async fn text_at(&mut self, url: &Url) -> Result<Option<(Url, String)>, ImportError> {
        if self.tried.contains(url) {
            return Ok(None);
        }
        match self.get(url).await {
            Ok(Answer {
                status: 200,
                url,
                text: Ok(text),
                ..
            }) => Ok(Some((url, text))),
            Err(error @ ImportError::Send(SendError::Refused(_))) => Err(error),
            _ => Ok(None),
        }
    }

    fn request(&self, url: &Url) -> Result<SendSpec, ImportError> {
        let mut request = Request::http("Import", "GET", literal(url.as_str()));
        let is_given = url.origin() == self.given.origin();
        if is_given {
            request.headers = self.headers.to_vec();
        }
        let lender = self.auth_from.filter(|_| is_given);
        Ok(placed(request, lender, self.engine.workspace())?.unmasked())
    }

    /// The start of `body`, masked, if it is JSON.
    fn json_start(&self, body: &Body) -> Option<String> {
        let text = (body.len() < 1 << 20).then(|| body.text().ok())??;
        let json = Value::parse(&text).ok()?.json().ok()?.into_owned();
        let json = self.engine.redactor().redact_with(&json, Masking::ALL);
        Some(clip(&json, MAX_LEAD_BYTES).into_owned())
    }

    async fn get(&mut self, url: &Url) -> Result<Answer, ImportError> {
        self.tried.insert(url.clone());
        let exchange = self.engine.send(self.request(url)?).await?;
        let (response, name) = (&exchange.response, source::shown(url.as_str()));
        let paths = self.statuses.entry(response.status.code()).or_default();
        paths.push(url.path().to_owned());
        if matches!(response.status.code(), 401 | 403) {
            self.refusal.get_or_insert(response.status.code());
        }
        if self.lead.is_none() && response.status.code() == 200 {
            self.lead = self
                .json_start(&response.body)
                .map(|it| (url.path().to_owned(), it));
        }
        let text = match response.body.bytes() {
            Ok(bytes) => decode_text(&name, &bytes).map_err(ImportError::from),
            Err(error) => Err(ImportError::invalid(&name, error.to_string())),
        };
        Ok(Answer {
            status: response.status.code(),
            url: Url::parse(&response.url).unwrap_or_else(|_| url.clone()),
            text,
            headers: response.headers.clone(),
        })
    }
}

/// What a page's `Link` headers, or the `links` in its JSON, call its API or the description of
/// that, on the same origin.
fn linked(page: &Url, headers: &Headers, text: Option<&str>) -> Vec<Url> {
    let json: serde_json::Value =
        serde_json::from_str(text.unwrap_or_default()).unwrap_or_default();
    let listed = json["links"].as_array().into_iter().flatten();
    let listed = listed.filter_map(|it| it["href"].as_str().zip(it["rel"].as_str()));
    let links = headers.get_all("link").flat_map(|it| it.split('<').skip(1));
    let links = links.filter_map(|link| link.split_once('>')).chain(listed);
    let apis = links.filter(|(_, rest)| API_RELATIONS.iter().any(|it| rest.contains(it)));
    let urls = apis.filter_map(|(address, _)| page.join(address).ok());
    let urls = urls.filter(|it| it.origin() == page.origin());
    urls.take(MAX_FOLLOWED).collect()
}

fn download(text: String, url: &Url) -> Download {
    Download {
        text,
        url: url.to_string(),
        api: None,
    }
}

fn origin_of(url: &Url) -> Url {
    url.join("/").unwrap_or_else(|_| url.clone())
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
