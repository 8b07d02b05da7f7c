//! A spec's security schemes as auth: the one that its folder holds, and those of single requests.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::conventions::{Conventions, Layout};
use super::request::{Caveat, Needs};
use crate::spec::{Location, Operation, Security, SecurityKind, Spec};
use crate::template::literal;
use crate::workspace::{Auth, KeyPlace};

/// The schemes of a way to authenticate, with the one that becomes the auth first. A request has
/// one auth, so further keys travel as plain headers and parameters.
pub(super) fn in_order(way: &[Security]) -> Vec<&Security> {
    let mut schemes: Vec<&Security> = way.iter().collect();
    schemes.sort_by_key(|scheme| matches!(scheme.kind, SecurityKind::ApiKey { .. }));
    schemes
}

fn can_be_sent(way: &[Security]) -> bool {
    way.iter().all(|scheme| scheme.kind != SecurityKind::Other)
}

/// The scheme that most operations accept, or `kept` for as long as any does. It has the scopes of
/// all of them. There is none if no operation needs auth.
pub(super) fn most_accepted(spec: &Spec, kept: Option<&str>) -> Option<Security> {
    let (mut counted, mut positions) = (Vec::<(Security, usize)>::new(), HashMap::new());
    let needs_auth = |it: &&Operation| it.security.iter().all(|way| !way.is_empty());
    let ways = spec
        .operations()
        .iter()
        .filter(needs_auth)
        .flat_map(|it| &it.security);
    for scheme in ways
        .filter(|way| can_be_sent(way))
        .map(|way| in_order(way)[0])
    {
        let position = *positions.entry(&scheme.name).or_insert_with(|| {
            counted.push((scheme.clone(), 0));
            counted.len() - 1
        });
        let (all, count) = &mut counted[position];
        *count += 1;
        for scope in &scheme.scopes {
            if !all.scopes.contains(scope) {
                all.scopes.push(scope.clone());
            }
        }
    }
    let rank = |(scheme, count): &(Security, usize)| (Some(&*scheme.name) == kept, *count);
    counted.into_iter().rev().max_by_key(rank).map(|it| it.0)
}

/// The folder's way if the operation accepts it, else none if it needs none, else the first that
/// can be sent.
pub(super) fn chosen_way<'a>(
    operation: &'a Operation,
    conventions: &Conventions,
) -> &'a [Security] {
    let ways = || operation.security.iter();
    let is_shared = |way: &&Vec<Security>| {
        can_be_sent(way)
            && in_order(way)
                .first()
                .is_some_and(|it| conventions.shares(it))
    };
    (ways().filter(is_shared).min_by_key(|way| way.len()))
        .or_else(|| ways().find(|way| way.is_empty()))
        .or_else(|| ways().find(|way| can_be_sent(way)))
        .or(ways().next())
        .map_or(&[], Vec::as_slice)
}

/// The auth that stands for a scheme. `None` if there is none.
pub(super) fn auth_of(
    scheme: &Security,
    conventions: &Conventions,
    needs: &mut Needs,
) -> Option<Auth> {
    let is_current = conventions.layout == Layout::Shared;
    let mut variable =
        |ending: &str| needs.variable(conventions, &format!("{}{ending}", scheme.name));
    let auth = match &scheme.kind {
        SecurityKind::ApiKey { name, location } => {
            let (name, value) = (literal(name), variable(""));
            let (name, value, place) = match location {
                Location::Query => (name, value, KeyPlace::Query),
                Location::Cookie => (
                    "Cookie".to_owned(),
                    format!("{name}={value}"),
                    KeyPlace::Header,
                ),
                _ => (name, value, KeyPlace::Header),
            };
            Some(Auth::ApiKey { name, value, place })
        }
        SecurityKind::Http(word) if word == "basic" || word == "digest" && is_current => {
            let (username, password) = (variable("_username"), variable("_password"));
            serde_json::from_value(
                json!({"type": word, "username": username, "password": password}),
            )
            .ok()
        }
        SecurityKind::Http(word) if word == "bearer" => Some(Auth::bearer(variable(""))),
        SecurityKind::OAuth if is_current && !scheme.flows.is_empty() => {
            let flow = &scheme.flows[0];
            let mut table = vec![
                ("type", "oauth2".to_owned()),
                ("grant", flow.grant.to_owned()),
            ];
            table.extend(
                flow.urls
                    .iter()
                    .map(|(key, url)| (*key, conventions.address(url))),
            );
            match flow.grant {
                "password" => table.extend([
                    ("username", variable("_username")),
                    ("password", variable("_password")),
                ]),
                "client-credentials" => table.extend([
                    ("client-id", variable("_client_id")),
                    ("client-secret", variable("_client_secret")),
                ]),
                _ => table.push(("client-id", variable("_client_id"))),
            }
            table.push(("scope", literal(&scheme.scopes.join(" "))));
            needs
                .caveats
                .extend((flow.grant != "client-credentials").then_some(Caveat::PublicClient));
            let table: Map<_, _> = table
                .into_iter()
                .map(|(key, value)| (key.to_owned(), value.into()))
                .collect();
            serde_json::from_value(Value::Object(table)).ok()
        }
        SecurityKind::OAuth => {
            let auth = Auth::bearer(variable(""));
            needs.caveats.insert(Caveat::OAuth);
            Some(auth)
        }
        _ => None,
    };
    needs
        .caveats
        .extend(auth.is_none().then_some(Caveat::OtherAuth));
    auth
}
