//! Bruno's auth.

use serde_json::Value;

use crate::import::auth::Fields;
use crate::import::auth_tables::BRUNO;
use crate::import::json::Loose;
use crate::import::tree::Notes;
use crate::workspace::Auth;

pub(super) fn auth(given: &Value, place: &str, notes: &mut Notes) -> Auth {
    let mode = given["mode"].text();
    let own = &given[&mode];
    let mut fields = Fields::read(BRUNO, &mode, |key| own[key].text());
    match &*mode {
        "oauth2" => oauth2(own, &mut fields, place, notes),
        "oauth1" => {
            fields.flags("body-hash=includeBodyHash", |key| own[key].text());
            if own["privateKeyType"] == "file" || fields.get("private-key").starts_with("@file(") {
                fields.set("private-key", "");
                notes.add(place, "the private key of OAuth 1 is in a file; put it in a secret, and name that in `private-key`");
            }
        }
        "apikey" if own["placement"].text().starts_with("query") => fields.set("in", "query"),
        _ => {}
    }
    fields.finish(place, notes)
}

fn oauth2(own: &Value, fields: &mut Fields, place: &str, notes: &mut Notes) {
    let in_body = own["credentialsPlacement"] != "basic_auth_header";
    fields.grant(&own["grantType"].text(), own["pkce"].is_true(), in_body);
    if let Some(prefix) = own["tokenHeaderPrefix"].as_str() {
        fields.set("header-prefix", prefix);
    }
    if !in_body && fields.get("client-secret").is_empty() {
        fields.set("client-authentication", "basic");
    }
    if own["tokenPlacement"] == "url" {
        fields.set("in", "query");
        if let Some(name) = own["tokenQueryKey"].as_str().filter(|it| !it.is_empty()) {
            fields.set("query-name", name);
        }
    }
    if own["tokenSource"] == "id_token" {
        fields.set("token-field", "id_token");
    }
    for (step, all) in own["additionalParameters"].entries() {
        for parameter in all.items().iter().filter(|it| it.is_enabled()) {
            let (name, value) = (parameter["name"].text(), parameter["value"].text());
            match (&**step, &*parameter["sendIn"].text()) {
                ("authorization", "headers") => notes.add(
                    place,
                    "a header for the OAuth sign-in page was left out, as a browser opens that",
                ),
                (_, "headers") => fields.add_parameter(step, &name, value, "header"),
                (_, "queryparams") => fields.add_parameter(step, &name, value, "query"),
                _ => fields.add_parameter(step, &name, value, "body"),
            }
        }
    }
}
