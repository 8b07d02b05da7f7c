//! The flags of every command that sends requests.

use std::path::PathBuf;

use echolot_agent::cleanup::Look;
use echolot_agent::gate::Trust;
use echolot_core::history::History;
use echolot_core::home::Home;
use echolot_core::secret::Secrets;
use echolot_core::send::{Engine, EngineBuilder, NetworkOptions};
use echolot_core::workspace::{Proxy, ProxyMode, Workspace};

use crate::browser::Browser;
use crate::command_trust::AskToTrust;
use crate::failure::Failure;
use crate::place::{clean_stored, failure, open_home};

/// The environment and the secrets.
#[derive(clap::Args, Clone, Default)]
pub struct EngineArgs {
    /// The environment, by slug or name [default: $ECHOLOT_ENV, else the one chosen with
    /// `echolot env use`, else the workspace's]
    #[arg(short, long = "env", alias = "environment", value_name = "ENV")]
    pub environment: Option<String>,
    /// A file of NAME=value lines that supplies secrets
    #[arg(long, value_name = "FILE")]
    pub secrets: Option<PathBuf>,
    /// A directory outside the workspace whose files its requests may send; may be repeated
    #[arg(long, value_name = "DIR", value_parser = existing)]
    pub file_root: Vec<String>,
    /// A process variable that $env may read although it holds a credential; may be repeated
    #[arg(long, value_name = "NAME")]
    pub allow_env: Vec<String>,
}

impl EngineArgs {
    /// The slug of the environment that was named, or else of the one that commands use by default.
    pub fn environment(
        &self,
        workspace: &Workspace,
        home: &Home,
    ) -> Result<Option<String>, Failure> {
        let slug = |name: &str| workspace.environment(name).map(|it| Some(it.slug.clone()));
        let from_process = std::env::var("ECHOLOT_ENV")
            .ok()
            .filter(|it| !it.is_empty());
        match (&self.environment, from_process) {
            (Some(name), _) => slug(name).map_err(failure),
            _ if workspace.is_none() => Ok(None),
            (None, Some(name)) => {
                slug(&name).map_err(|error| Failure::usage(format!("ECHOLOT_ENV: {error}")))
            }
            (None, None) => match home.active_environment(workspace)? {
                Some(name) => slug(&name).map_err(failure),
                None => Ok(workspace.default_environment()?),
            },
        }
    }

    /// The secrets of the file, the process and the keyring.
    pub fn secrets(&self) -> Result<Secrets, Failure> {
        match &self.secrets {
            Some(file) => Secrets::from_process()
                .with_file(file)
                .map_err(Failure::usage),
            None => Ok(Secrets::from_process()),
        }
    }

    /// `builder` with what the flags let a workspace read outside itself.
    pub fn allowing(&self, builder: EngineBuilder) -> EngineBuilder {
        let builder = self
            .file_root
            .iter()
            .fold(builder, EngineBuilder::file_root);
        (self.allow_env.iter()).fold(builder, EngineBuilder::allow_process_variable)
    }

    /// An engine for the user's own commands.
    pub fn builder(&self, workspace: Workspace) -> Result<EngineBuilder, Failure> {
        let home = open_home()?;
        let environment = self.environment(&workspace, &home)?;
        let secrets = self.secrets()?.with_dotenv(&workspace);
        clean_stored(&home, &workspace, &secrets, Look::AtVariables);
        let history = History::of(&home, &workspace);
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let trust = Trust::open(&home, &workspace);
        let builder = (self.allowing(Engine::builder(workspace)))
            .trust(trust.clone())
            .commands(AskToTrust(trust))
            .history(history)
            .sign_in(Browser)
            .renewed_sign_ins(&home)
            .secrets(secrets)
            .ignore_folder_environments(self.environment.is_some())
            .process_variables(variables);
        Ok(match environment {
            Some(slug) => builder.environment(slug),
            None => builder,
        })
    }
}

/// The time limit, the proxy and certificates.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Network")]
pub struct NetworkArgs {
    /// Seconds for each exchange, unless the request sets its own; 0 is no limit
    #[arg(long, value_name = "SECONDS", default_value_t = NetworkOptions::default().timeout, value_parser = seconds)]
    timeout: f64,
    /// The same in milliseconds, as newman takes it
    #[arg(long, value_name = "MS", conflicts_with = "timeout")]
    timeout_request: Option<u32>,
    /// Send a {{variable}} that is not defined as text, with a warning
    #[arg(long)]
    allow_unresolved: bool,
    /// Accept any server certificate
    #[arg(short = 'k', long)]
    insecure: bool,
    /// An http://, https:// or socks5:// proxy
    #[arg(long, value_name = "URL", conflicts_with = "no_proxy")]
    proxy: Option<String>,
    /// Use no proxy, whatever the workspace and the process's variables say
    #[arg(long)]
    no_proxy: bool,
    /// A PEM file of authorities to trust besides the system's
    #[arg(long, alias = "ssl-extra-ca-certs", value_name = "FILE", value_parser = existing)]
    cacert: Vec<String>,
    /// A client certificate: PEM, .p12 or .pfx
    #[arg(long, alias = "ssl-client-cert", value_name = "FILE", value_parser = existing)]
    cert: Option<String>,
    /// The certificate's private key, as PEM
    #[arg(long, alias = "ssl-client-key", value_name = "FILE", value_parser = existing, requires = "cert")]
    key: Option<String>,
    /// The passphrase of the certificate or key
    #[arg(
        long,
        alias = "ssl-client-passphrase",
        value_name = "TEXT",
        env = "ECHOLOT_CERT_PASSPHRASE",
        hide_env_values = true
    )]
    pass: Option<String>,
}

impl NetworkArgs {
    pub fn options(self) -> NetworkOptions {
        let mut options = NetworkOptions::default();
        options.timeout = (self.timeout_request).map_or(self.timeout, |ms| f64::from(ms) / 1e3);
        options.allow_unresolved = self.allow_unresolved;
        options.insecure = self.insecure;
        if self.no_proxy || self.proxy.is_some() {
            let proxy = options.proxy.insert(Proxy::default());
            match self.proxy {
                Some(url) => proxy.url = url,
                None => proxy.mode = ProxyMode::None,
            }
        }
        options.certificate.trust = self.cacert;
        options.certificate.certificate = self.cert.unwrap_or_default();
        options.certificate.key = self.key.unwrap_or_default();
        options.certificate.passphrase = self.pass.unwrap_or_default();
        options
    }
}

pub fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|it| *it >= 0.0);
    seconds.ok_or("expected a number of seconds, or 0 for no limit")
}

/// Parses the name of a file that must exist.
pub fn existing(path: &str) -> std::io::Result<String> {
    std::fs::metadata(path).map(|_| path.to_owned())
}
