//! The flags that both MQTT commands have, and the connection that they make.

use std::sync::Arc;

use echolot_core::exchange::{CloseKind, EndCause, Response};
use echolot_core::send::{Connection, Engine, Exchange, MessageSender, SendError, SendSpec};
use echolot_core::template::literal;
use echolot_core::workspace::{
    Auth, Mqtt, MqttVersion, Qos, Request, Settings, Workspace, WorkspaceError,
};

use crate::engine_args::{EngineArgs, NetworkArgs};
use crate::exchange_view::{finish_history, safe, warning};
use crate::failure::Failure;
use crate::output::{DIM, paint};
use crate::place::{WorkspaceArgs, failure};

const PASSWORD_VARIABLE: &str = "ECHOLOT_MQTT_PASSWORD";

#[derive(clap::Args)]
#[command(
    mut_arg("timeout", |arg| arg.default_value("30").help("Seconds to wait for the connection and for the broker's answers; 0 is no limit")),
    mut_arg("insecure", |arg| arg.short('i').short_alias('k')),
)]
pub struct BrokerArgs {
    /// mqtt://host[:1883], mqtts://host[:8883], ws://host/mqtt or wss://host/mqtt
    broker: String,
    /// 0 (at most once), 1 (at least once) or 2 (exactly once)
    #[arg(long, value_name = "LEVEL", default_value = "0")]
    pub qos: Qos,
    /// 5 or 3.1.1 [default: 5, and then 3.1.1 if the broker refuses that]
    #[arg(long, value_name = "VERSION")]
    mqtt_version: Option<MqttVersion>,
    /// The client id [default: echolot- and a random suffix]
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The user name, and the password unless that is given in another way
    #[arg(short, long, value_name = "NAME[:PASSWORD]")]
    user: Option<String>,
    /// The password [default: $ECHOLOT_MQTT_PASSWORD]
    #[arg(long, value_name = "TEXT")]
    password: Option<String>,
    /// Seconds between pings; 0 is none
    #[arg(long, value_name = "SECONDS", default_value_t = Mqtt::default().keep_alive)]
    keep_alive: u16,
    /// Report the connection and the broker's answers
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    network: NetworkArgs,
}

/// A command's session with its broker.
pub struct Broker {
    pub engine: Engine,
    pub connection: Connection,
    is_verbose: bool,
    chooses_version: bool,
    /// Once it has opened: how many refusals were reported then.
    reported: Option<usize>,
}

impl BrokerArgs {
    pub fn timeout(&self) -> f64 {
        self.network.clone().options().timeout
    }

    /// Starts `session` with these flags. A workspace, if there is one, lends its variables, proxy
    /// and certificates.
    pub fn open(
        self,
        mut session: Mqtt,
        settings: Settings,
    ) -> Result<(Broker, MessageSender), Failure> {
        let given = self.workspace.workspace.as_deref();
        let workspace = match Workspace::find(given.unwrap_or(".".as_ref())) {
            Err(WorkspaceError::NoWorkspace(_)) if given.is_none() => Workspace::none(),
            found => found.map_err(failure)?,
        };
        let builder = self.engine.builder(workspace)?;
        let engine = builder.network(self.network.options()).build()?;
        (session.version, session.keep_alive) = (self.mqtt_version, self.keep_alive);
        session.client_id = self.client_id.unwrap_or_default();
        let mut request = Request::mqtt("", self.broker, session);
        request.settings = settings;
        // The variable may be set for another broker, so it goes only with a user name.
        let from_process = std::env::var(PASSWORD_VARIABLE)
            .ok()
            .filter(|_| self.user.is_some());
        let password = self.password.or(from_process.as_deref().map(literal));
        if self.user.is_some() || password.is_some() {
            let user = self.user.unwrap_or_default();
            let (username, password) = match (password, user.split_once(':')) {
                (None, Some((name, password))) => (name.to_owned(), password.to_owned()),
                (password, _) => (user, password.unwrap_or_default()),
            };
            request.auth = Auth::Basic { username, password };
        }
        let loaded = engine.load(SendSpec::unsaved(request));
        let (connection, sender) = loaded.map_err(|error| not_sent(&engine, error))?.open();
        let broker = Broker {
            engine,
            connection,
            is_verbose: self.verbose,
            chooses_version: self.mqtt_version.is_none(),
            reported: None,
        };
        Ok((broker, sender))
    }
}

impl Broker {
    pub fn opened(&mut self, head: &Response) {
        let redactor = self.engine.redactor();
        if self.chooses_version && head.headers.get("mqtt-version") == Some("3.1.1") {
            note!(
                "note: the broker refused MQTT 5, so 3.1.1 is spoken; --mqtt-version 3.1.1 skips the first try"
            );
        }
        if self.is_verbose {
            let answers = head.headers.iter().filter(|(name, _)| *name != "refused");
            let answers = answers.map(|(name, value)| format!("\n< {name}: {value}"));
            let text = format!("connected to {}{}", head.url, answers.collect::<String>());
            note!("{}", paint(DIM, safe(redactor, text)));
        }
        self.reported = Some(report_refusals(&self.engine, head, 0));
    }

    /// Waits for the end. A refused connection and a broken one are failures.
    pub async fn finish(self) -> Result<Arc<Exchange>, Failure> {
        let (engine, outcome) = (&self.engine, self.connection.finish().await);
        finish_history(engine);
        let exchange = outcome.map_err(|error| not_sent(engine, error))?;
        let response = &exchange.response;
        let refusals = report_refusals(engine, response, self.reported.unwrap_or(0));
        let Some(ending) = &response.ending else {
            return Ok(exchange);
        };
        let problem = match &ending.cause {
            EndCause::Closed(close) if response.status.is_error() && self.reported.is_none() => {
                let what = if refusals > 0 {
                    "every subscription"
                } else {
                    "the connection"
                };
                let lacks_login = matches!(response.status.code(), 401 | 403)
                    && exchange.sent.headers.get("authorization").is_none();
                let advice = if lacks_login {
                    "; log in with -u NAME:PASSWORD"
                } else {
                    ""
                };
                Some(format!("the broker refused {what}: {close}{advice}"))
            }
            EndCause::Closed(close) if close.kind != CloseKind::Normal => Some(ending.to_string()),
            EndCause::Failed(_) => Some(ending.to_string()),
            _ => (ending.unsent > 0).then(|| ending.to_string()),
        };
        if let Some(problem) = problem {
            return Err(Failure::failed(safe(engine.redactor(), problem)));
        }
        if self.is_verbose || ending.close().is_some() {
            note!("{}", paint(DIM, safe(engine.redactor(), ending)));
        }
        Ok(exchange)
    }
}

/// Names the refusals after the first `known`, and counts them all.
fn report_refusals(engine: &Engine, response: &Response, known: usize) -> usize {
    let refusals = Vec::from_iter(response.headers.get_all("refused"));
    for refusal in refusals.iter().skip(known) {
        note!(
            "{}",
            warning(
                engine.redactor(),
                format_args!("the broker refused {refusal}")
            )
        );
    }
    refusals.len()
}

fn not_sent(engine: &Engine, error: SendError) -> Failure {
    let message = safe(engine.redactor(), &error);
    match error {
        SendError::Invalid(_) => Failure::usage(message),
        _ => Failure::failed(message),
    }
}
