//! A provider of your own: here, a company's gateway with a JSON format of its own. A few lines at
//! the end stand in for that gateway, and no model is involved.

use echolot_agent::Agent;
use echolot_agent::demo::Bookshop;
use echolot_agent::providers::{
    Destination, Error, ErrorKind, Event, EventStream, Identity, Provider, Reply, Request, Stop,
    Turn,
};
use futures_util::{TryFutureExt, stream};
use serde_json::{Value, json};

struct Gateway {
    client: reqwest::Client,
    url: String,
}

impl Provider for Gateway {
    fn identity(&self) -> Identity {
        Identity {
            provider: "gateway".into(),
            label: "Gateway".into(),
            model: "house-model".into(),
            // A gateway on another machine is `Destination::Remote(host)`.
            destination: Destination::Local,
        }
    }

    fn stream(&self, request: Request<'_>) -> EventStream {
        // The stream outlives `request`, so take from it what you need now.
        let post = self.client.post(&self.url).body(json!(request).to_string());
        let events = async move {
            let failed = |error| Error::new("Gateway", ErrorKind::Network, format!("{error}"));
            let response = post.send().await.and_then(|it| it.error_for_status());
            let body = response.map_err(failed)?.bytes().await.map_err(failed)?;
            let turn: Turn = serde_json::from_slice(&body)
                .map_err(|error| Error::new("Gateway", ErrorKind::Protocol, error.to_string()))?;
            // Any number of `Text` pieces, then one `Done` with the whole turn and its calls.
            let text = Event::Text(turn.text.clone());
            let done = Event::Done(Reply::new(turn, Stop::Finished, None));
            Ok(stream::iter([Ok(text), Ok(done)]))
        };
        Box::pin(events.try_flatten_stream())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let shop = Bookshop::open(folder.path())?;
    let gateway = Gateway {
        client: reqwest::Client::builder().no_proxy().build()?,
        url: start_stand_in().await?,
    };
    let agent = Agent::builder(shop.workspace().clone())
        .provider(gateway)
        .build()?;
    let mut chat = agent.conversation();
    let answer = chat.send("Which requests are there?").answer().await?;
    println!("{answer}");
    assert!(answer.contains("create-order"));
    Ok(())
}

/// Asks for one call, and then repeats its result.
async fn start_stand_in() -> std::io::Result<String> {
    let reply = async |body: String| {
        let request: Value = serde_json::from_str(&body).unwrap_or_default();
        let last = request["messages"].as_array().and_then(|all| all.last());
        axum::Json(
            match last.and_then(|it| it["results"][0]["content"].as_str()) {
                Some(result) => json!({"text": format!("(scripted) The tool said:\n{result}")}),
                None => json!({"calls": [{"id": "1", "name": "list_requests", "arguments": "{}"}]}),
            },
        )
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    let routes = axum::Router::new().fallback(reply);
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(url)
}
