//! The MCP endpoint that an agent is given: HTTP if it can use that, and else a bridge to stdio.

use std::any::Any;
use std::io;
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    EnvVariable, HttpHeader, McpServer, McpServerHttp, McpServerStdio,
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::accounts::CliAgent;
use crate::mcp::{NAME, Server, accepts, listen, new_token};

/// Tells the bridge the port and the token.
const VARIABLE: &str = "ECHOLOT_MCP_BRIDGE";

/// Serving ends when this is dropped.
pub(super) type Endpoint = Box<dyn Any + Send + Sync>;

pub(super) async fn over_http(server: Server) -> Result<(McpServer, Endpoint), String> {
    let listening = server.listen(0, None).await.map_err(|e| e.to_string())?;
    let header = HttpHeader::new("Authorization", format!("Bearer {}", listening.token()));
    let entry = McpServerHttp::new(NAME, listening.url()).headers(vec![header]);
    Ok((McpServer::Http(entry), Box::new(listening)))
}

pub(super) async fn over_stdio(
    server: Server,
    agent: &CliAgent,
) -> Result<(McpServer, Endpoint), String> {
    let command = agent.bridge.clone().or_else(own_bridge).unwrap_or_default();
    let (program, arguments) = (command.split_first())
        .ok_or("reaches MCP servers only over stdio; give it a `CliAgent::bridge`")?;
    let (listener, address) = listen(0).await.map_err(|e| e.to_string())?;
    let token = new_token();
    let variable = EnvVariable::new(VARIABLE, format!("{} {token}", address.port()));
    let entry = McpServerStdio::new(NAME, program).args(arguments.to_vec());
    let accepting = tokio::spawn(async move {
        let mut clients = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            while clients.try_join_next().is_some() {}
            clients.spawn(serve(server.clone(), stream, token.clone()));
        }
    });
    let entry = McpServer::Stdio(entry.env(vec![variable]));
    Ok((entry, Box::new(AbortOnDropHandle::new(accepting))))
}

fn own_bridge() -> Option<Vec<String>> {
    let program = std::env::current_exe().ok()?;
    let words = [program.to_str()?, "mcp", "bridge"];
    (program.file_stem()? == "echolot").then(|| words.map(Into::into).into())
}

/// Serves a bridge, if its first line is the token.
async fn serve(server: Server, stream: TcpStream, token: String) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let (input, output) = stream.into_split();
    let (mut input, mut given) = (BufReader::new(input), String::new());
    let mut first = (&mut input).take(100);
    let read = tokio::time::timeout(Duration::from_secs(10), first.read_line(&mut given));
    read.await.ok()?.ok().filter(|_| accepts(&token, &given))?;
    server.serve(input, output).await.ok()
}

/// Joins standard input and output to the conversation whose agent started this process, until
/// that ends. Call it in the command that [`CliAgent::bridge`] names.
pub async fn bridge() -> io::Result<()> {
    let place = std::env::var(VARIABLE).unwrap_or_default();
    let (port, token) = (place.split_once(' '))
        .and_then(|(port, token)| Some((port.parse::<u16>().ok()?, token)))
        .ok_or_else(|| io::Error::other("only a conversation's CLI agent starts the bridge"))?;
    let mut stream = TcpStream::connect((std::net::Ipv4Addr::LOCALHOST, port)).await?;
    stream.set_nodelay(true)?;
    stream.write_all(format!("{token}\n").as_bytes()).await?;
    let (mut replies, mut requests) = stream.into_split();
    // Dropping that half at the end of the input ends the server, and so the replies.
    tokio::spawn(async move { tokio::io::copy(&mut tokio::io::stdin(), &mut requests).await });
    let mut output = tokio::io::stdout();
    tokio::io::copy(&mut replies, &mut output).await.map(drop)
}
