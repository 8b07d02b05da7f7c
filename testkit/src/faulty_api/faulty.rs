//! The operations with a fault, one each.

use serde_json::json;

use super::*;

const ERROR: &str = "server-error";
const BODY: &str = "response-body";
const ACCEPTED: &str = "invalid-accepted";
const JSON: &str = "application/json";

fn with_header(name: &str, required: bool) -> Value {
    let mut operation = reads(&[], any_object());
    let header = json!({"required": required, "schema": {"type": "integer"}});
    operation["responses"]["200"]["headers"] = json!({name: header});
    operation
}

pub(super) fn routes() -> Vec<Route> {
    reading().into_iter().chain(writing()).collect()
}

#[rustfmt::skip]
fn reading() -> Vec<Route> {
    let (flag, string) = (json!({"type": "boolean"}), json!({"type": "string"}));
    let book = object(json!({"id": {"type": "integer"}, "title": string}), &["id", "title"]);
    let report = [
        query("format", one_of(&["json", "csv", "xml"])), query("detailed", flag.clone()),
        query("year", whole(1990, 2030)), query("branch", text(1, 20)),
    ];
    let totals = object(json!({"loans": {"type": "integer"}, "fines": {"type": "number"}}), &["loans"]);
    vec![
        route("GET /catalog", reads(&[query("sort", one_of(&["title", "author", "added", "year", "rating"]))], any_object()),
            |call, _| crash_if(call["sort"] == "year")).fault(ERROR),
        route("GET /authors", reads(&[query("limit", whole(1, 250))], any_object()),
            |call, _| crash_if(call["limit"] == 250)).fault(ERROR),
        route("GET /search", reads(&[query("q", text(0, 60))], any_object()),
            |call, _| crash_if(call["q"].as_str().is_some_and(|it| !it.is_ascii()))).fault(ERROR),
        route("GET /suggestions", reads(&[query("prefix", string.clone())], any_object()),
            |call, _| crash_if(call["prefix"].as_str().is_some_and(|it| it.chars().count() > 255))).fault(ERROR),
        route("GET /reports", reads(&report, any_object()),
            |call, _| crash_if(call["format"] == "csv" && call["detailed"] == true)).fault(ERROR),
        route("GET /greeting", reads(&[parameter("header", "X-Locale", one_of(&["en", "de", "ja"]))], any_object()),
            |call, _| crash_if(call["X-Locale"] == "ja")).fault(ERROR),
        route("GET /statistics", reads(&[query("fines", flag)], totals),
            |call, _| ok(if call["fines"] == true { json!({"loans": 3, "fines": "4.50"}) } else { json!({"loans": 3}) })).fault(BODY),
        route("GET /books/{id}", reads(&[id()], book), |call, store| store.get("books", call)).fault(BODY),
        route("GET /rooms", reads(&[query("seats", whole(0, 40))], any_object()),
            |call, _| if call["seats"] == 0 { error(418) } else { ok(json!({})) }).fault("undocumented-status"),
        route("GET /export", reads(&[], any_object()),
            |_, _| Reply::new(200, "<p>Export</p>").header("content-type", "text/html")).fault("undocumented-content-type"),
        route("GET /quota", with_header("X-Quota-Left", true), |_, _| ok(json!({}))).fault("response-header"),
        route("GET /version", with_header("X-Build", false),
            |_, _| ok(json!({})).header("x-build", "nightly")).fault("response-header"),
        route("GET /shelves", reads(&[query("floor", whole(0, 5))], any_object()), |_, _| ok(json!({})))
            .ignoring("/parameters/0/schema/maximum").fault(ACCEPTED),
        route("GET /audit", secured(reads(&[], any_object())), |_, _| ok(json!({})))
            .ignoring("/security").fault("auth-not-enforced"),
        route("GET /payroll", secured(reads(&[], any_object())),
            |call, _| if call.authorization.is_some() { ok(json!({})) } else { error(401) })
            .ignoring("/security").fault("auth-not-enforced"),
    ]
}

#[rustfmt::skip]
fn writing() -> Vec<Route> {
    let address = object(json!({"city": text(1, 40), "zip": {"type": "string", "nullable": true}}), &["city"]);
    let delivery = object(json!({"copies": whole(1, 9), "address": address}), &["copies"]);
    let review = object(json!({"stars": whole(1, 5), "text": text(0, 200)}), &["stars"]);
    let feedback = object(json!({"topic": one_of(&["staff", "stock"]), "text": text(0, 200)}), &["topic"]);
    let cover = object(json!({"file": {"type": "string", "format": "binary"}, "caption": text(0, 80)}), &["file"]);
    let batch = object(json!({"isbns": {"type": "array", "maxItems": 20, "items": text(10, 13)}}), &["isbns"]);
    let member = object(json!({"id": {"type": "integer"}, "level": one_of(&["basic", "plus"])}), &["id"]);
    let named = parameter("path", "name", text(1, 30));
    vec![
        route("POST /deliveries", takes(&[], JSON, delivery, "200"),
            |call, _| crash_if(call.body["address"].get("zip") == Some(&Value::Null))).fault(ERROR),
        route("POST /reviews", takes(&[], JSON, review, "200"), |_, _| ok(json!({})))
            .ignoring("/requestBody/content/application~1json/schema/properties/stars/maximum").fault(ACCEPTED),
        route("POST /feedback", takes(&[], "application/x-www-form-urlencoded", feedback, "200"), |_, _| ok(json!({})))
            .ignoring("/requestBody/content/application~1x-www-form-urlencoded/schema/required").fault(ACCEPTED),
        route("POST /covers", takes(&[], "multipart/form-data", cover, "200"),
            |call, _| crash_if(call.body["caption"] == "")).fault(ERROR),
        route("POST /lookups", takes(&[], JSON, batch, "200"),
            |call, _| crash_if(call.body["isbns"] == json!([]))).fault(ERROR),
        route("GET /drafts/{id}", reads(&[id()], any_object()), |_, _| error(404)).fault("created-missing"),
        route("GET /labels/{name}", reads(&[named], any_object()),
            |call, store| store.get("cached labels", call)).fault("deleted-still-there"),
        route("PATCH /loans/{id}", takes(&[id()], JSON, object(json!({"days": whole(1, 90)}), &[]), "200"), |call, store| {
            let is_there = store.of("loans").contains_key(&call.key());
            if is_there && call.body["days"] == 90 { error(500) } else { store.update("loans", call, &call.body) }
        }).fault(ERROR),
        route("GET /members/{id}", reads(&[id()], member), |call, store| store.get("members", call)).fault(BODY),
    ]
}
