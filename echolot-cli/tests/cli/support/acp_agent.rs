//! A CLI agent on the official ACP SDK, with no model: it obeys the `!` lines of a prompt.
//!
//! The test binary plays it, when it is started with [`command`].

use std::io;
use std::sync::Arc;

use agent_client_protocol::v1::schema::*;
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error, Lines, UntypedMessage, on_receive_notification, on_receive_request,
};
use futures_util::{sink, stream};
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::{Notify, OnceCell};

/// The agent's command. `habit` is `http`, `stdio` or `signed-out`.
pub fn command(habit: &str) -> Vec<String> {
    let program = std::env::current_exe().unwrap();
    let (program, entry) = (program.to_str().unwrap(), "support::acp_agent::play");
    let habit = format!("habit={habit}");
    let words = [
        program,
        "--ignored",
        "--exact",
        "--nocapture",
        entry,
        &habit,
    ];
    words.map(Into::into).into()
}

#[derive(Default)]
struct State {
    opening: OnceCell<NewSessionRequest>,
    tools: OnceCell<RunningService<RoleClient, ()>>,
    cancelled: Notify,
    /// The settings that it was given, and its cancellations.
    heard: std::sync::Mutex<Vec<String>>,
}

#[tokio::test]
#[ignore = "not a test: other tests start it as a process"]
#[allow(clippy::print_stdout)]
async fn play() {
    let habit = std::env::args().find_map(|word| Some(word.strip_prefix("habit=")?.to_owned()));
    let Some(habit) = habit else { return };
    // Ends the line that the test harness began, which is noise to the client.
    println!();
    let outgoing = sink::unfold((), |(), line: String| async move {
        println!("{line}");
        Ok::<_, io::Error>(())
    });
    let lines = BufReader::new(tokio::io::stdin()).lines();
    let incoming = stream::unfold(lines, |mut lines| async {
        Some((lines.next_line().await.transpose()?, lines))
    });
    let state: &State = Box::leak(Box::default());
    let (has_http, is_signed_out) = (habit != "stdio", habit == "signed-out");
    let hear = move |what: String| state.heard.lock().unwrap().push(what);
    Agent
        .v1()
        .on_receive_request(
            async move |hello: InitializeRequest, responder, _| {
                let mcp = McpCapabilities::new().http(has_http);
                let way = AuthMethod::Agent(AuthMethodAgent::new("login", "Run `toy login`"));
                let hello = InitializeResponse::new(hello.protocol_version)
                    .agent_capabilities(AgentCapabilities::new().mcp_capabilities(mcp));
                responder.respond(hello.auth_methods(vec![way]))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |opening: NewSessionRequest, responder, _| {
                if is_signed_out {
                    return responder.respond_with_error(Error::auth_required());
                }
                state.opening.set(opening).unwrap();
                let modes = [("yolo", "All"), ("read-only", "Little")].map(|(id, name)| json!({"id": id, "name": name}));
                responder.respond(serde_json::from_value(json!({
                    "sessionId": "s1",
                    "modes": {"currentModeId": "yolo", "availableModes": modes},
                    "configOptions": [{"id": "brain", "name": "Model", "category": "model", "type": "select", "currentValue": "small", "options": []}],
                })).unwrap())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |mode: SetSessionModeRequest, responder, _| {
                hear(mode.mode_id.to_string());
                responder.respond(SetSessionModeResponse::new())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |choice: SetSessionConfigOptionRequest, responder, _| {
                hear(format!("{}={}", choice.config_id, json!(choice)["value"]));
                responder.respond(SetSessionConfigOptionResponse::new(Vec::new()))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |prompt: PromptRequest, responder: Responder<PromptResponse>, client: ConnectionTo<Client>| {
                let text = json!(prompt.prompt)[0]["text"].as_str().unwrap().to_owned();
                // A cancellation that comes after this prompt is over must not stop the next.
                let cancelled = state.cancelled.notified();
                tokio::spawn(async move {
                    let stop = tokio::select! {
                        () = obey(state, &client, &text) => StopReason::EndTurn,
                        () = cancelled, if !text.ends_with("!deaf") => StopReason::Cancelled,
                    };
                    responder.respond(PromptResponse::new(stop))
                });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |_: CancelNotification, _| {
                hear("cancel".into());
                state.cancelled.notify_waiters();
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Lines::new(Box::pin(outgoing), Box::pin(incoming)))
        .await
        .unwrap();
}

async fn obey(state: &State, client: &ConnectionTo<Client>, prompt: &str) {
    let update = |update: Value| {
        let params = json!({"sessionId": "s1", "update": update});
        let message = UntypedMessage::new("session/update", params).unwrap();
        client.send_notification(message).unwrap();
    };
    let say = |text: &str| {
        update(
            json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}),
        );
    };
    let ask = async |id: &str| {
        let options = vec![
            PermissionOption::new("always", "Always", PermissionOptionKind::AllowAlways),
            PermissionOption::new("once", "Once", PermissionOptionKind::AllowOnce),
            PermissionOption::new("no", "No", PermissionOptionKind::RejectOnce),
        ];
        let call = ToolCallUpdate::new(id.to_owned(), ToolCallUpdateFields::new());
        let request = RequestPermissionRequest::new("s1", call, options);
        let reply = client.send_request(request).block_task().await.unwrap();
        json!(reply)["outcome"]["optionId"]
            .as_str()
            .unwrap_or("cancelled")
            .to_owned()
    };
    let message = prompt.rsplit("</earlier>").next().unwrap();
    for (number, line) in message.lines().enumerate() {
        let (order, rest) = line.split_once(' ').unwrap_or((line, ""));
        let id = format!("t{number}");
        match order {
            "!say" => say(rest),
            "!echo" => say(&prompt.replace('•', "*")),
            "!pid" => say(&std::process::id().to_string()),
            "!heard" => say(&state.heard.lock().unwrap().join(" ")),
            "!variable" => say(&std::env::var(rest).unwrap_or_default()),
            "!setup" => {
                let names: Vec<_> = std::env::vars().map(|(name, _)| name).collect();
                let meta = json!(state.opening.get().unwrap().meta);
                let has_manifest = std::path::Path::new("workspace.toml").exists();
                say(&format!("{names:?} {meta} manifest={has_manifest}"));
            }
            "!call" => {
                let (tool, arguments) = rest.split_once(' ').unwrap();
                let arguments: rmcp::model::JsonObject = serde_json::from_str(arguments).unwrap();
                update(
                    json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": format!("mcp__echolot__{tool}"), "rawInput": arguments}),
                );
                assert_eq!(ask(&id).await, "once");
                let call = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
                let tools = state.tools.get_or_init(|| connect(state)).await;
                let result = json!(tools.call_tool(call).await.unwrap());
                update(
                    json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed"}),
                );
                say(&format!(
                    "Got: {}",
                    result["content"][0]["text"]
                        .as_str()
                        .unwrap()
                        .replace('•', "*")
                ));
            }
            "!ask" => {
                let mut call: Value = rest.parse().unwrap();
                call["sessionUpdate"] = "tool_call".into();
                update(call.clone());
                say(&ask(call["toolCallId"].as_str().unwrap()).await);
            }
            "!shell" => {
                update(
                    json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": rest, "kind": "execute", "rawInput": {"command": "make"}}),
                );
                let answer = ask(&id).await;
                let status = if answer == "once" {
                    "completed"
                } else {
                    "failed"
                };
                update(
                    json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "rawOutput": "made"}),
                );
                say(&answer);
            }
            "!odd" => {
                update(json!({"sessionUpdate": "from_the_future"}));
                update(
                    json!({"sessionUpdate": "usage_update", "used": 900, "size": 8000, "cost": {"amount": 0.25, "currency": "USD"}}),
                );
                let read = ReadTextFileRequest::new("s1", "workspace.toml");
                say(&client
                    .send_request(read)
                    .block_task()
                    .await
                    .unwrap_err()
                    .message);
            }
            "!child" => {
                let child = tokio::process::Command::new("sleep").arg("600").spawn();
                say(&child.unwrap().id().unwrap().to_string());
            }
            "!crash" => {
                eprintln!("toy: out of memory");
                std::process::exit(3);
            }
            "!wait" | "!deaf" => std::future::pending().await,
            _ => {}
        }
    }
}

async fn connect(state: &State) -> RunningService<RoleClient, ()> {
    match &state.opening.get().unwrap().mcp_servers[0] {
        McpServer::Http(server) => {
            let token = server.headers[0].value.strip_prefix("Bearer ").unwrap();
            let config = StreamableHttpClientTransportConfig::with_uri(Arc::from(&*server.url));
            let client = reqwest::Client::builder().no_proxy().build().unwrap();
            let transport =
                StreamableHttpClientTransport::with_client(client, config.auth_header(token));
            ().serve(transport).await.unwrap()
        }
        McpServer::Stdio(server) => {
            let mut command = tokio::process::Command::new(&server.command);
            command.args(&server.args);
            command.envs(server.env.iter().map(|it| (&it.name, &it.value)));
            ().serve(TokioChildProcess::new(command).unwrap())
                .await
                .unwrap()
        }
        other => panic!("{other:?}"),
    }
}
