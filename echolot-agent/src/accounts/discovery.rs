//! What could become a first account without typing a key.

use std::fmt;
use std::time::Duration;

use echolot_providers::{Destination, Kind, Model};
use url::Url;

use super::account::destination;
use super::{AccountEdit, Accounts, ApiAccount, KeyInput};

const OLLAMA_PORT: u16 = 11434;
const PATIENCE: Duration = Duration::from_secs(2);

/// An account that could be added as it is, with [`Accounts::add`]. It displays as a description.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Offer {
    /// The provider.
    pub provider: Kind,
    /// Its settings.
    pub edit: AccountEdit,
    description: String,
}

impl fmt::Display for Offer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl Accounts {
    /// What is at hand: keys in the conventional variables, and an Ollama with a chat model. Only
    /// Ollama is contacted, at `OLLAMA_HOST` or its default address.
    pub async fn at_hand(&self) -> Vec<Offer> {
        let keyed = Kind::ALL.into_iter().filter_map(|provider| {
            let variable = provider.key_variable()?;
            self.variable(variable)?;
            Some(Offer {
                provider,
                edit: AccountEdit {
                    key: Some(KeyInput::Variable(variable.into())),
                    ..AccountEdit::default()
                },
                description: format!("{}, with the key in {variable}", provider.label()),
            })
        });
        let mut offers: Vec<Offer> = keyed.collect();
        offers.extend(self.ollama().await);
        offers
    }

    /// The address used when none is given. `OLLAMA_HOST` can move it, but not off this machine.
    pub fn default_base_url(&self, provider: Kind) -> String {
        let is_local =
            |url: &String| destination(provider, url).is_ok_and(|d| d == Destination::Local);
        let moved = (provider == Kind::Compatible).then(|| self.ollama_url());
        (moved.flatten().filter(is_local)).unwrap_or_else(|| provider.default_base_url().into())
    }

    async fn ollama(&self) -> Option<Offer> {
        let api = ApiAccount::new(Kind::Compatible, self.ollama_url()?);
        let mut edit = AccountEdit::default();
        let models = tokio::time::timeout(PATIENCE, self.list_models(&api, &edit)).await;
        let model = Model::recommended(&models.ok()?.ok()?)?.clone();
        let description = format!("Ollama at {}, with {}", api.base_url, model.id);
        (edit.base_url, edit.model) = (Some(api.base_url), Some(model.id));
        Some(Offer {
            provider: api.provider,
            edit,
            description,
        })
    }

    /// Ollama's variable is `[scheme://][host][:port]`, and may name every interface.
    fn ollama_url(&self) -> Option<String> {
        let Some(host) = self.variable("OLLAMA_HOST") else {
            return Some(Kind::Compatible.default_base_url().into());
        };
        let host = host.trim().trim_end_matches('/');
        let has_port = host.rsplit(':').next()?.parse::<u16>().is_ok();
        let mut url = Url::parse(&match host {
            _ if host.contains("://") => host.into(),
            _ if host.starts_with(':') => format!("http://127.0.0.1{host}"),
            _ if has_port => format!("http://{host}"),
            _ => format!("http://{host}:{OLLAMA_PORT}"),
        })
        .ok()?;
        if matches!(url.host_str(), Some("0.0.0.0" | "[::]")) {
            url.set_host(Some("127.0.0.1")).ok()?;
        }
        Some(format!("{}/v1", url.as_str().trim_end_matches('/')))
    }
}
