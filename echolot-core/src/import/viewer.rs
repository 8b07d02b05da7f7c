//! What a page of Swagger UI, Redoc, Scalar, RapiDoc or Elements says of its document.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::value::RawValue;
use url::Url;

/// An option, attribute or call that holds the address of the document, or of settings that do.
const NAMED_ADDRESS: &str = r#"(?ix)
    (?: \b(?: url | config-?url | spec-?url | data-url | data-source | api-?description-?url | discoveryPaths )
          ["']? \s* [:=] \s* (?:\[\s*)?
      | Redoc\.init\(\s* )
    ["'`] ([^"'`\s<>]+) ["'`]"#;
/// A script or link whose name says that it belongs to a viewer's settings, or is the document.
const TELLING_ADDRESS: &str = r#"(?ix)
    ["'] ( [^"'\s<>]* (?:
        (?: swagger-initializer | swagger-ui-init | swagger-config | index ) \.js
      | (?: openapi | swagger | api-docs ) [^"'\s<>]* \.(?: json | ya?ml )
    ) (?: \?[^"'\s<>]* )? ) ["']"#;
/// The key before a document that is written into a page or script.
const EMBEDDING_KEY: &str = r#"\b(?:swaggerDoc|spec|data)["']?\s*[:=]\s*\{"#;
/// Swagger UI's settings name this example unless they are overridden.
const EXAMPLE_HOST: &str = "petstore.swagger.io";

static PATTERNS: LazyLock<Option<[Regex; 3]>> = LazyLock::new(|| {
    let [named, telling, embedding] =
        [NAMED_ADDRESS, TELLING_ADDRESS, EMBEDDING_KEY].map(|it| Regex::new(it).ok());
    Some([named?, telling?, embedding?])
});

/// The addresses in `text` that may lead to the document, the likeliest first. Relative ones count
/// from `page`, also where `text` is one of its scripts.
pub(super) fn addresses(page: &Url, text: &str) -> Vec<Url> {
    let lower = text.to_ascii_lowercase();
    let names = [
        "swagger",
        "redoc",
        "openapi",
        "api-docs",
        "rapi-doc",
        "api-reference",
        "elements-api",
    ];
    let Some([named, telling, _]) = PATTERNS
        .as_ref()
        .filter(|_| names.iter().any(|it| lower.contains(it)))
    else {
        return Vec::new();
    };
    let in_query = page
        .query_pairs()
        .filter(|(key, _)| key == "url" || key == "configUrl");
    let written = named.captures_iter(text).chain(telling.captures_iter(text));
    let written = written.map(|it| {
        it[1]
            .replace("\\/", "/")
            .replace("\\u002D", "-")
            .replace("&amp;", "&")
    });
    let is_of_use = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.host_str() != Some(EXAMPLE_HOST) || url.origin() == page.origin())
    };
    (in_query.map(|(_, value)| value.into_owned()).chain(written))
        .filter_map(|address| page.join(&address).ok())
        .filter(is_of_use)
        .collect()
}

/// The JSON objects in `text` that may be the document itself.
pub(super) fn embedded(text: &str) -> impl Iterator<Item = &str> {
    /// Each try reads on to the end of its object.
    const MAX_TRIES: usize = 20;
    let keys = PATTERNS
        .iter()
        .flat_map(|[.., embedding]| embedding.find_iter(text));
    keys.take(MAX_TRIES).filter_map(|key| {
        let mut values =
            serde_json::Deserializer::from_str(&text[key.end() - 1..]).into_iter::<&RawValue>();
        Some(values.next()?.ok()?.get())
    })
}
