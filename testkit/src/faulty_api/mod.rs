//! A library's API with an OpenAPI spec, in which some operations have a planted fault and the
//! others are sound. It checks its input against the spec with a validator of its own.

mod faulty;
mod input;
mod sound;
mod store;

use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};

use crate::{Reply, Seen, Server};
use input::Call;
use store::Store;

type Handler = fn(&Call, &mut Store) -> Reply;

/// One operation: what the spec says, and what the server does.
struct Route {
    key: &'static str,
    /// The kind of finding that its fault should give.
    fault: Option<&'static str>,
    documented: Value,
    /// A pointer to the part of `documented` that the server does not enforce.
    ignored: &'static str,
    handler: Handler,
}

fn route(key: &'static str, mut documented: Value, handler: Handler) -> Route {
    let error = body(object(json!({"error": {"type": "string"}}), &["error"]));
    let mut errors = vec!["400"];
    errors.extend(key.contains('{').then_some("404"));
    errors.extend(documented.get("security").map(|_| "401"));
    let responses = documented["responses"].as_object_mut().unwrap();
    if !responses.contains_key("default") && !responses.contains_key("4XX") {
        responses.extend(errors.into_iter().map(|it| (it.to_owned(), error.clone())));
    }
    Route {
        key,
        fault: None,
        documented,
        ignored: "",
        handler,
    }
}

impl Route {
    fn fault(self, kind: &'static str) -> Self {
        let fault = Some(kind);
        Self { fault, ..self }
    }

    fn ignoring(self, ignored: &'static str) -> Self {
        Self { ignored, ..self }
    }

    fn enforced(&self) -> Value {
        let mut enforced = self.documented.clone();
        if let Some((owner, key)) = self.ignored.rsplit_once('/') {
            let owner = enforced.pointer_mut(owner).unwrap();
            owner.as_object_mut().unwrap().remove(key).unwrap();
        }
        enforced
    }
}

/// The running API.
pub struct FaultyApi {
    pub server: Server,
    store: Arc<Mutex<Store>>,
}

impl FaultyApi {
    /// The bearer token that it accepts.
    pub const TOKEN: &str = "lib-7c1e9b52d4a8f036";

    pub fn start() -> Self {
        let store = Arc::new(Mutex::new(Store::seeded()));
        let routes: Vec<_> = routes().into_iter().map(|it| (it.enforced(), it)).collect();
        let shared = store.clone();
        let server = Server::start(move |seen| answer(&routes, seen, &mut shared.lock().unwrap()));
        Self { server, store }
    }

    /// Its spec, as JSON.
    pub fn spec() -> String {
        let mut paths = Map::new();
        for route in routes() {
            let (method, path) = route.key.split_once(' ').unwrap();
            paths.entry(path).or_insert(json!({}))[method.to_lowercase()] = route.documented;
        }
        let schemes = json!({"token": {"type": "http", "scheme": "bearer"}});
        let info = json!({"title": "Library", "version": "1"});
        let components = json!({"securitySchemes": schemes});
        let spec =
            json!({"openapi": "3.0.3", "info": info, "paths": paths, "components": components});
        format!("{spec:#}")
    }

    /// Each operation with a fault, and the kind of finding that the fault should give.
    pub fn faults() -> Vec<(&'static str, &'static str)> {
        let faults = routes().into_iter();
        faults.filter_map(|it| Some((it.key, it.fault?))).collect()
    }

    /// The operations without a fault.
    pub fn sound() -> Vec<&'static str> {
        let sound = routes().into_iter().filter(|it| it.fault.is_none());
        sound.map(|it| it.key).collect()
    }

    /// All that it holds, by collection and id.
    pub fn data(&self) -> Value {
        json!(self.store.lock().unwrap().collections)
    }
}

fn routes() -> Vec<Route> {
    faulty::routes()
        .into_iter()
        .chain(sound::routes())
        .collect()
}

fn answer(routes: &[(Value, Route)], seen: &Seen, store: &mut Store) -> Reply {
    let at_path = routes.iter().filter_map(|(enforced, route)| {
        let (method, path) = route.key.split_once(' ')?;
        Some((
            method,
            input::path_values(path, seen.path())?,
            enforced,
            route,
        ))
    });
    let at_path: Vec<_> = at_path.collect();
    let Some((_, in_path, enforced, route)) = at_path.iter().find(|it| it.0 == seen.method) else {
        let allowed: Vec<&str> = at_path.iter().map(|it| it.0).collect();
        return match allowed[..] {
            [] => error(404),
            _ => error(405).header("allow", &allowed.join(", ")),
        };
    };
    let needs_token = enforced["security"]
        .as_array()
        .is_some_and(|ways| !ways.contains(&json!({})));
    let token = seen.header("authorization").unwrap_or_default();
    if needs_token && token != format!("Bearer {}", FaultyApi::TOKEN) {
        return error(401);
    }
    match Call::read(enforced, in_path, seen) {
        Some(call) => (route.handler)(&call, store),
        None => error(400),
    }
}

fn error(status: u16) -> Reply {
    Reply::json(status, json!({"error": format!("status {status}")}))
}

fn ok(value: Value) -> Reply {
    Reply::json(200, value)
}

/// An empty object, or a server error if the fault is `met`.
fn crash_if(met: bool) -> Reply {
    if met { error(500) } else { ok(json!({})) }
}

fn body(schema: Value) -> Value {
    json!({"description": "An answer", "content": {"application/json": {"schema": schema}}})
}

fn object(properties: Value, required: &[&str]) -> Value {
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema
}

fn text(least: usize, most: usize) -> Value {
    json!({"type": "string", "minLength": least, "maxLength": most})
}

fn whole(least: i64, most: i64) -> Value {
    json!({"type": "integer", "minimum": least, "maximum": most})
}

fn one_of(values: &[&str]) -> Value {
    json!({"type": "string", "enum": values})
}

fn parameter(place: &str, name: &str, schema: Value) -> Value {
    json!({"in": place, "name": name, "required": place == "path", "schema": schema})
}

fn query(name: &str, schema: Value) -> Value {
    parameter("query", name, schema)
}

fn id() -> Value {
    parameter("path", "id", json!({"type": "integer", "minimum": 1}))
}

/// An operation that answers 200 with a body of `schema`.
fn reads(parameters: &[Value], schema: Value) -> Value {
    json!({"parameters": parameters, "responses": {"200": body(schema)}})
}

/// An operation that takes a body of `media_type`, and answers `status` with an object.
fn takes(parameters: &[Value], media_type: &str, schema: Value, status: &str) -> Value {
    let answer = object(json!({"id": {"type": "integer"}}), &[]);
    json!({
        "parameters": parameters,
        "requestBody": {"required": true, "content": {media_type: {"schema": schema}}},
        "responses": {status: body(answer)},
    })
}

fn creates(schema: Value) -> Value {
    takes(&[], "application/json", schema, "201")
}

fn deletes(parameters: &[Value]) -> Value {
    json!({"parameters": parameters, "responses": {"204": {"description": "Gone"}}})
}

fn any_object() -> Value {
    json!({"type": "object"})
}

fn secured(mut operation: Value) -> Value {
    operation["security"] = json!([{"token": []}]);
    operation
}
