//! A tool round trip with a real server, run by hand; `docs/providers.md` says how.

use echolot_providers::{Config, Kind, Message, Request, ToolResult};

use crate::support::*;

#[tokio::test]
#[ignore = "needs a server: set LIVE_PROVIDER, LIVE_MODEL, and LIVE_BASE_URL or LIVE_KEY"]
async fn a_tool_round_trip() {
    let variable = |name: &str| std::env::var(format!("LIVE_{name}"));
    let kind: Kind = variable("PROVIDER").unwrap().parse().unwrap();
    let mut config =
        Config::new(&*variable("MODEL").unwrap()).key(variable("KEY").unwrap_or_default());
    if let Ok(url) = variable("BASE_URL") {
        config = config.base_url(url);
    }
    let provider = kind.provider(config).unwrap();
    eprintln!(
        "{:?}\n{:?}",
        provider.models().await,
        provider.window().await
    );

    let tools = [tool("send_request")];
    let mut messages = vec![Message::user(
        r#"Call send_request with path = "orders/list""#,
    )];
    let ask = async |messages: &[Message]| {
        let request = Request {
            instructions: "Be brief.",
            tools: &tools,
            messages,
        };
        let reply = provider.reply(request).await.unwrap();
        eprintln!("{reply:?}");
        reply.turn
    };
    let turn = ask(&messages).await;
    assert!(turn.calls[0].arguments.contains("orders/list"));
    let results = vec![ToolResult::ok(&turn.calls[0], "There are 4711 orders.")];
    messages.extend([Message::Assistant(turn), Message::Results { results }]);
    assert!(ask(&messages).await.text.contains("4711"));
}
