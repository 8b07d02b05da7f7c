//! The proxy and certificates of a send: the caller's options over the workspace's settings.

use echolot_policy::HostPattern;
use url::Url;

use crate::network::address;
use crate::network::client::Socket;
use crate::send::SendError;
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::send::wire::{Clients, Route};
use crate::workspace::{Certificate, HttpVersion, Proxy, ProxyMode};

/// The network settings of one send, filled in.
pub(crate) struct Network {
    verify_tls: bool,
    version: HttpVersion,
    proxy: Option<Proxy>,
    given: Certificate,
}

impl Network {
    pub fn new(context: &SendContext) -> Result<Self, SendError> {
        let (options, settings) = (
            &context.engine.config().network,
            &context.resolved.request.settings,
        );
        let mut proxy = options
            .proxy
            .as_ref()
            .or(context.resolved.manifest.proxy.as_ref())
            .cloned();
        if let Some(proxy) = proxy
            .as_mut()
            .filter(|proxy| proxy.mode == ProxyMode::Manual)
        {
            for text in [&mut proxy.url, &mut proxy.username, &mut proxy.password] {
                *text = setting(context, "proxy", text)?;
            }
        }
        Ok(Self {
            verify_tls: settings.verify_tls && !options.insecure,
            version: options.http_version.unwrap_or(settings.http_version),
            proxy: proxy.filter(|proxy| proxy.mode != ProxyMode::Manual || !proxy.url.is_empty()),
            given: options.certificate.clone(),
        })
    }

    /// How to reach `url`. Only the origin that was asked for is `shown_identity`.
    pub fn route(
        &self,
        url: &Url,
        shown_identity: bool,
        context: &SendContext,
    ) -> Result<Route, SendError> {
        let names = |pattern: &String| {
            pattern == "*"
                || pattern
                    .parse::<HostPattern>()
                    .is_ok_and(|it| it.matches(&address::host(url)))
        };
        let proxy = self.proxy.as_ref().map(|proxy| {
            if proxy.bypass.iter().any(names) {
                Proxy {
                    mode: ProxyMode::None,
                    ..Proxy::default()
                }
            } else {
                proxy.clone()
            }
        });
        let mut certificate = self.given.clone();
        let rule = context
            .resolved
            .manifest
            .certificates
            .iter()
            .find(|rule| names(&rule.host));
        if let Some(rule) = rule {
            for path in &rule.trust {
                certificate.trust.push(located(context, path)?);
            }
            if certificate.certificate.is_empty() && url.scheme() == "https" {
                certificate.certificate = located(context, &rule.certificate)?;
                certificate.key = located(context, &rule.key)?;
                certificate.passphrase = setting(context, "passphrase", &rule.passphrase)?;
            }
        }
        if !shown_identity {
            certificate.certificate.clear();
        }
        Ok(Route {
            origin: url.origin(),
            verify_tls: self.verify_tls,
            version: self.version,
            proxy,
            certificate,
            upgrades: false,
        })
    }

    /// A connection to the host of `url`, with TLS if its scheme has that, which then offers the
    /// application `protocols`. The caller limits the time.
    #[allow(dead_code)]
    pub async fn connect(
        &self,
        url: &Url,
        protocols: &[&str],
        context: &SendContext,
    ) -> Result<Socket, SendError> {
        let route = self.route(&address::as_http(url), true, context)?;
        let clients = context.engine.shared.connections.get::<Clients>();
        let socket = clients.connector(&route)?.open(protocols).await;
        socket.map_err(|error| in_scheme(error.into(), url.scheme()))
    }
}

/// An error of the HTTP client, with the address as it is written in another `scheme`.
pub(crate) fn in_scheme(mut error: SendError, scheme: &str) -> SendError {
    let plain = scheme
        .strip_suffix('s')
        .filter(|_| scheme != "ws")
        .unwrap_or(scheme);
    match &mut error {
        SendError::TimedOut { origin, .. } => *origin = origin.replacen("http", plain, 1),
        SendError::Network(error) => {
            error.origin = error.origin.replacen("http", plain, 1);
            error.problem = (error.problem.replace("http://", &format!("{plain}://")))
                .replace("https://", &format!("{plain}s://"));
        }
        _ => {}
    }
    error
}

fn setting(context: &SendContext, place: &str, template: &str) -> Result<String, SendError> {
    Filler::new(&RequestScope::settings(context)).text(place, template)
}

fn located(context: &SendContext, path: &str) -> Result<String, SendError> {
    Ok(match path {
        "" => String::new(),
        path => context
            .access()
            .workspace_file(path)?
            .to_string_lossy()
            .into_owned(),
    })
}
