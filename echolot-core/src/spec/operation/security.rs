//! Reads the ways in which an operation can be authenticated.

use super::model::{Location, OAuthFlow, Security, SecurityKind};
use crate::spec::files::Files;
use crate::spec::text::Node;

/// The flows that can be run, those that need no person first: the grant, and its names in
/// OpenAPI 3 and in Swagger 2.0.
const GRANTS: [(&str, &str, &str); 4] = [
    ("client-credentials", "clientCredentials", "application"),
    ("password", "password", "password"),
    ("authorization-code", "authorizationCode", "accessCode"),
    ("device-code", "deviceAuthorization", "deviceAuthorization"),
];

/// The addresses of a flow, as an `[auth]` table and as a spec names them.
const URLS: [(&str, &str); 4] = [
    ("token-url", "tokenUrl"),
    ("authorization-url", "authorizationUrl"),
    ("device-authorization-url", "deviceAuthorizationUrl"),
    ("refresh-url", "refreshUrl"),
];

pub(super) fn requirements(files: &Files, operation: Node<'_>) -> Vec<Vec<Security>> {
    let root = files.root();
    let schemes = root
        .get("securityDefinitions")
        .or_else(|| root.descend(&["components", "securitySchemes"]))
        .and_then(|schemes| files.follow(schemes));
    let scheme = |(name, scopes): (&str, Node<'_>)| {
        let node = schemes.and_then(|schemes| files.follow(schemes.get(name)?));
        Security {
            name: name.to_owned(),
            kind: node.and_then(kind).unwrap_or(SecurityKind::Other),
            scopes: scopes.items().map(|it| it.text().to_owned()).collect(),
            flows: node.map(flows).unwrap_or_default(),
        }
    };
    let ways = operation.get("security").or_else(|| root.get("security"));
    ways.into_iter()
        .flat_map(Node::items)
        .map(|way| way.entries().map(scheme).collect())
        .collect()
}

fn kind(scheme: Node<'_>) -> Option<SecurityKind> {
    Some(match scheme.text_of("type")? {
        "basic" => SecurityKind::Http("basic".to_owned()),
        "http" => SecurityKind::Http(scheme.text_of("scheme")?.to_ascii_lowercase()),
        "apiKey" => SecurityKind::ApiKey {
            name: scheme.text_of("name")?.to_owned(),
            location: Location::named(scheme.text_of("in")?)?,
        },
        "oauth2" | "openIdConnect" => SecurityKind::OAuth,
        _ => return None,
    })
}

fn flows(scheme: Node<'_>) -> Vec<OAuthFlow> {
    let flow = |(grant, name, swagger_name): (&'static str, &str, &str)| {
        let node = (scheme.descend(&["flows", name]))
            .or((scheme.text_of("flow") == Some(swagger_name)).then_some(scheme))?;
        let url = |name| {
            node.text_of(name)
                .map(str::trim)
                .filter(|it| !it.is_empty())
        };
        let urls = URLS
            .iter()
            .filter_map(|&(key, name)| Some((key, url(name)?.to_owned())));
        url("tokenUrl").map(|_| OAuthFlow {
            grant,
            urls: urls.collect(),
        })
    };
    GRANTS.into_iter().filter_map(flow).collect()
}
