//! Bruno's `{{$oauth2.ID.access_token}}`, which is the token that another auth has fetched.

use std::collections::HashMap;

use serde_json::Value;

use crate::import::json::Loose;
use crate::import::tree::Notes;

/// Shows `visit` what each request, folder and collection sends, with its name.
fn each_request(item: &mut Value, visit: &mut impl FnMut(&str, &mut Value)) {
    let name = item["name"].text();
    for place in ["/request", "/root/request"] {
        if let Some(request) = item.pointer_mut(place).filter(|it| it.is_object()) {
            visit(&name, request);
        }
    }
    let children = item.get_mut("items").and_then(Value::as_array_mut);
    children
        .into_iter()
        .flatten()
        .for_each(|it| each_request(it, visit));
}

fn id_in(token: &str) -> Option<&str> {
    token
        .trim()
        .strip_prefix("{{$oauth2.")?
        .strip_suffix(".access_token}}")
}

/// Where such a token is the bearer token, the request gets the auth that fetches it.
pub(super) fn share(export: &mut Value, notes: &mut Notes) {
    let mut auths = HashMap::new();
    each_request(export, &mut |_, request| {
        if request["auth"]["mode"] == "oauth2" && request["auth"]["oauth2"].is_object() {
            let mut auth = request["auth"].clone();
            auth["oauth2"]["tokenPlacement"] = "header".into();
            auth["oauth2"]["tokenHeaderPrefix"] = "Bearer".into();
            let fields = &auth["oauth2"];
            let id = fields["credentialsId"]
                .as_str()
                .or(fields["tokenConfig"]["id"].as_str())
                .unwrap_or("credentials");
            auths.entry(id.to_owned()).or_insert(auth);
        }
    });
    each_request(export, &mut |name, request| {
        let token = request["auth"]["bearer"]["token"].text();
        let auth = id_in(&token).and_then(|id| auths.get(id));
        if let Some(auth) = auth.filter(|_| request["auth"]["mode"] == "bearer") {
            request["auth"] = auth.clone();
        }
        let mode = request["auth"]["mode"].text();
        let sent = [
            &request["url"],
            &request["headers"],
            &request["body"],
            &request["auth"][&mode],
        ];
        if sent.iter().any(|it| it.to_string().contains("{{$oauth2.")) {
            notes.add(name, "{{$oauth2.…}} has no value here; give the request the OAuth 2 auth that fetches the token");
        }
    });
}
