//! The operations that keep to the spec, many of them in ways that a tester could take for a fault.

use serde_json::json;

use super::*;

const JSON: &str = "application/json";

pub(super) fn routes() -> Vec<Route> {
    resources().into_iter().chain(others()).collect()
}

#[rustfmt::skip]
fn resources() -> Vec<Route> {
    let listed = json!({"type": "array", "items": object(json!({"id": {"type": "integer"}}), &["id"])});
    let note = object(json!({
        "id": {"type": "integer", "readOnly": true}, "text": text(1, 120),
        "due": {"type": "string", "nullable": true, "format": "library-day"}, "pinned": {"type": "boolean"},
    }), &["id", "text"]);
    let named = || parameter("path", "name", text(1, 30));
    let mut new_label = creates(object(json!({"name": text(1, 30)}), &["name"]));
    new_label["responses"]["201"] = body(object(json!({"name": {"type": "string"}}), &["name"]));
    let mut new_loan = creates(object(json!({"book_id": {"type": "integer"}}), &["book_id"]));
    new_loan["responses"]["404"] = body(any_object());
    let new_member = object(json!({"level": one_of(&["basic", "plus", "staff"])}), &[]);
    let titled = || creates(object(json!({"title": text(1, 50)}), &["title"]));
    vec![
        route("GET /books", reads(&[], listed.clone()),
            |_, store| ok(store.of("books").values().map(|it| json!({"id": it["id"]})).collect())),
        route("GET /notes", secured(reads(&[], listed)), |_, store| ok(store.of("notes").values().take(50).cloned().collect())),
        route("POST /notes", secured(creates(note.clone())), |call, store| store.add("notes", call.body.clone())),
        route("GET /notes/{id}", secured(reads(&[id()], note.clone())), |call, store| store.get("notes", call)),
        route("PUT /notes/{id}", secured(takes(&[id()], JSON, note, "200")), |call, store| store.update("notes", call, &call.body)),
        route("DELETE /notes/{id}", secured(deletes(&[id()])), |call, store| store.remove("notes", call)),
        route("POST /drafts", titled(), |call, store| store.add("drafts", call.body.clone())),
        route("DELETE /drafts/{id}", deletes(&[id()]), |call, store| store.remove("drafts", call)),
        route("POST /labels", new_label, |call, store| {
            let (name, label) = (call.body["name"].as_str().unwrap(), json!({"name": call.body["name"]}));
            for collection in ["labels", "cached labels"] {
                store.of(collection).insert(name.to_owned(), label.clone());
            }
            Reply::json(201, label)
        }),
        route("DELETE /labels/{name}", deletes(&[named()]), |call, store| store.remove("labels", call)),
        route("POST /loans", new_loan, |call, store| {
            let is_known = store.of("books").contains_key(&call.body["book_id"].to_string());
            if is_known { store.add("loans", json!({})) } else { error(404) }
        }),
        route("DELETE /loans/{id}", deletes(&[id()]), |call, store| store.remove("loans", call)),
        route("POST /members", creates(new_member), |call, store| store.add("members", call.body.clone())),
        route("DELETE /members/{id}", deletes(&[id()]), |call, store| store.remove("members", call)),
        // Deleting a hold only changes its state.
        route("POST /holds", titled(), |_, store| store.add("holds", json!({"state": "waiting"}))),
        route("GET /holds/{id}", reads(&[id()], any_object()), |call, store| store.get("holds", call)),
        route("DELETE /holds/{id}", reads(&[id()], any_object()),
            |call, store| store.update("holds", call, &json!({"state": "withdrawn"}))),
        // A scan is not there until it is done, which is never.
        route("POST /scans", takes(&[], JSON, object(json!({"pages": whole(1, 500)}), &["pages"]), "202"),
            |_, _| Reply::json(202, json!({"id": 5}))),
        route("GET /scans/{id}", reads(&[id()], any_object()), |_, _| error(404)),
    ]
}

#[rustfmt::skip]
fn others() -> Vec<Route> {
    let styled = |mut parameter: Value, style: &str| {
        (parameter["style"], parameter["explode"]) = (json!(style), json!(false));
        parameter
    };
    let numbers = json!({"type": "array", "minItems": 1, "maxItems": 4, "items": whole(1, 99)});
    let mut optional = reads(&[], any_object());
    optional["security"] = json!([{"token": []}, {}]);
    let ranged = json!({"parameters": [query("day", whole(1, 7))], "responses": {"2XX": body(any_object()), "4XX": body(any_object())}});
    let defaulted = json!({"parameters": [query("code", text(2, 8))], "responses": {"default": body(any_object())}});
    let mut card = object(json!({"card": text(4, 19)}), &["card"]);
    let mut cash = object(json!({"cents": whole(1, 10_000)}), &["cents"]);
    (card["additionalProperties"], cash["additionalProperties"]) = (json!(false), json!(false));
    let plain = json!({"responses": {"200": {"description": "Text", "content": {"text/plain": {"schema": {"type": "string"}}}}}});
    vec![
        route("GET /news", optional, |_, _| ok(json!({"more": "than the spec lists"}))),
        route("HEAD /news", reads(&[], any_object()), |_, _| ok(json!({}))),
        route("GET /hours", ranged, |_, _| Reply::json(203, json!({}))),
        route("GET /branches", defaulted, |_, _| ok(json!({}))),
        route("GET /ping", deletes(&[]), |_, _| Reply::new(204, "")),
        route("GET /motto", plain, |_, _| Reply::new(200, "Read").header("content-type", "text/plain; charset=utf-8")),
        route("GET /aisles", reads(&[styled(query("numbers", numbers), "pipeDelimited")], any_object()), |_, _| ok(json!({}))),
        route("GET /maps/{floor}", reads(&[styled(parameter("path", "floor", whole(0, 5)), "label")], any_object()), |_, _| ok(json!({}))),
        route("GET /theme", reads(&[parameter("cookie", "theme", one_of(&["dark", "light"]))], any_object()), |_, _| ok(json!({}))),
        route("POST /payments", takes(&[], JSON, json!({"oneOf": [card, cash]}), "200"), |_, _| ok(json!({}))),
    ]
}
