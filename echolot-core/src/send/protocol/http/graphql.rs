//! GraphQL over HTTP: the envelope, persisted queries and uploads.

use http::Method;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use crate::exchange::Response;
use crate::graphql::{Operation, operations};
use crate::network::address;
use crate::send::SendError;
use crate::send::protocol::http::content::{Content, Field, FieldValue};
use crate::send::render::Filler;
use crate::template::Escape;
use crate::workspace::{GraphQl, GraphQlTransport, Syntax};

/// A GraphQL call, ready to go into a request.
pub(crate) struct Call {
    pub method: Method,
    pub content: Content,
    /// Whether every operation that may run is a query or a subscription.
    pub reads_only: bool,
    pub is_subscription: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    query: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variables: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extensions: Option<&'a Value>,
}

/// With `hash_only`, a persisted query goes without its text. Without a `url`, the content is the
/// payload for a WebSocket.
pub(crate) fn call(
    graphql: &GraphQl,
    url: Option<&mut Url>,
    hash_only: bool,
    filler: &mut Filler<'_>,
) -> Result<Call, SendError> {
    let query = filler.escaped("query", &graphql.query, Escape::Json)?;
    let variables = filler.escaped("graphql-variables", &graphql.variables, Escape::Json)?;
    let variables = (!variables.trim().is_empty()).then(|| RawValue::from_string(variables));
    let variables = variables.transpose().map_err(invalid_variables)?;

    let operations = operations(&query);
    let mut names = vec![graphql.operation.as_deref().filter(|name| !name.is_empty())];
    if graphql.batch && operations.iter().any(|operation| operation.name.is_some()) {
        names = operations
            .iter()
            .map(|operation| operation.name)
            .filter(Option::is_some)
            .collect();
    }
    let runs = |operation: &&Operation<'_>| {
        names
            .iter()
            .any(|name| name.is_none() || *name == operation.name)
    };
    let running = Vec::from_iter(operations.iter().filter(runs).map(|it| it.keyword));
    let only_reads = |keyword: &&str| matches!(*keyword, "query" | "subscription");
    let reads_only = !running.is_empty() && running.iter().all(only_reads);

    let extensions = graphql.persisted_queries.then(|| {
        json!({"persistedQuery": {"version": 1, "sha256Hash": hex::encode(Sha256::digest(&query))}})
    });
    let envelope = |operation_name| Envelope {
        query: (!hash_only).then_some(&*query),
        operation_name,
        variables: variables.as_deref(),
        extensions: extensions.as_ref(),
    };
    let envelopes: Vec<Envelope<'_>> = names.iter().copied().map(envelope).collect();
    let plain = !graphql.batch && graphql.uploads.is_empty();
    let (method, content) = match (url, &envelopes[..]) {
        (None, _) if !plain => {
            let what = "a GraphQL batch or upload over WebSocket";
            return Err(SendError::Unsupported(what.into()));
        }
        (Some(_), _) if graphql.transport == GraphQlTransport::WebSocket => {
            let what = "GraphQL over WebSocket, as a cURL command or without the cargo feature `websocket`,";
            return Err(SendError::Unsupported(what.into()));
        }
        (Some(url), [envelope]) if plain && graphql.transport == GraphQlTransport::Get => {
            in_query(envelope, url);
            (Method::GET, Content::default())
        }
        (_, [envelope]) if !graphql.batch && !plain => {
            (Method::POST, with_uploads(graphql, envelope, filler)?)
        }
        (_, [envelope]) if plain => (Method::POST, as_json(envelope)?),
        _ if graphql.uploads.is_empty() => (Method::POST, as_json(&envelopes)?),
        _ => {
            return Err(SendError::Unsupported(
                "a GraphQL batch with uploads".into(),
            ));
        }
    };
    Ok(Call {
        method,
        content,
        reads_only,
        is_subscription: running.contains(&"subscription"),
    })
}

/// Whether the server asks for the text of a query that it got only the hash of.
pub(crate) fn wants_query(response: &Response) -> bool {
    let text = String::from_utf8_lossy(response.body.in_memory().unwrap_or_default());
    text.contains("PersistedQueryNot") || text.contains("PERSISTED_QUERY_NOT")
}

fn invalid_variables(error: serde_json::Error) -> SendError {
    SendError::Invalid(format!("graphql-variables is not valid JSON: {error}"))
}

fn as_json(value: &impl Serialize) -> Result<Content, SendError> {
    Ok(Content::text(
        Syntax::Json,
        serde_json::to_string(value).map_err(invalid_variables)?,
    ))
}

fn in_query(envelope: &Envelope<'_>, url: &mut Url) {
    let extensions = envelope.extensions.map(Value::to_string);
    let parameters = [
        ("query", envelope.query),
        ("operationName", envelope.operation_name),
        ("variables", envelope.variables.map(RawValue::get)),
        ("extensions", extensions.as_deref()),
    ];
    for (name, value) in parameters {
        value.inspect(|value| address::add_parameter(url, name, value));
    }
}

/// The GraphQL multipart convention: `operations`, `map`, then the files.
fn with_uploads(
    graphql: &GraphQl,
    envelope: &Envelope<'_>,
    filler: &mut Filler<'_>,
) -> Result<Content, SendError> {
    let (mut map, mut files) = (Map::new(), Vec::new());
    let mut variables = envelope.variables.map(RawValue::to_owned);
    for (number, upload) in graphql.uploads.iter().enumerate() {
        let keys: Vec<&str> = upload.variable.split('.').take(16).collect();
        variables = Some(with_null(variables.as_deref(), &keys).map_err(invalid_variables)?);
        map.insert(
            number.to_string(),
            json!([format!("variables.{}", upload.variable)]),
        );
        let value = FieldValue::File(filler.file(&upload.path)?);
        files.push(Field {
            name: number.to_string(),
            content_type: None,
            value,
        });
    }
    let envelope = Envelope {
        variables: variables.as_deref(),
        ..*envelope
    };
    let text = |name: &str, text| Field {
        name: name.into(),
        content_type: None,
        value: FieldValue::Text(text),
    };
    let operations = text(
        "operations",
        serde_json::to_string(&envelope).map_err(invalid_variables)?,
    );
    let fields = [operations, text("map", Value::Object(map).to_string())]
        .into_iter()
        .chain(files);
    Content::multipart(fields.collect(), None, filler.context().seed)
}

/// `json` with `null` at `keys`, the place that a file takes. All else keeps its text.
fn with_null(json: Option<&RawValue>, keys: &[&str]) -> serde_json::Result<Box<RawValue>> {
    let Some((key, rest)) = keys.split_first() else {
        return Ok(RawValue::NULL.to_owned());
    };
    let json = json.map(RawValue::get).filter(|json| *json != "null");
    if let Ok(index) = key.parse::<u8>().map(usize::from) {
        let mut items: Vec<Box<RawValue>> = serde_json::from_str(json.unwrap_or("[]"))?;
        items.resize(items.len().max(index + 1), RawValue::NULL.to_owned());
        items[index] = with_null(Some(&items[index]), rest)?;
        return to_raw_value(&items);
    }
    let mut fields: std::collections::BTreeMap<String, Box<RawValue>> =
        serde_json::from_str(json.unwrap_or("{}"))?;
    let value = with_null(fields.get(*key).map(AsRef::as_ref), rest)?;
    fields.insert((*key).to_owned(), value);
    to_raw_value(&fields)
}
