//! Accounts, their keys, and the one-time permission.

use std::sync::Arc;

use echolot_agent::accounts::{
    AccountEdit, AccountError, Accounts, Consents, HeaderEdit, HeaderValue, KeyInput, KeySource,
};
use echolot_core::home::Home;
use echolot_core::secret::{MemoryStore, NoStore, SecretStore};
use echolot_providers::{Config, Identity, Kind, Price};
use echolot_testkit::{Reply, Scratch, Server, closed_address};
use serde_json::json;

const KEY: &str = "sk-stored-0123456789";

struct Rig {
    scratch: Scratch,
    keyring: MemoryStore,
    server: Server,
}

impl Rig {
    fn new() -> Self {
        let server = Server::start(|seen| match seen.header("authorization") {
            Some("Bearer wrong") => Reply::new(401, ""),
            _ => Reply::json(200, json!({"data": [{"id": "embed-1"}, {"id": "chat-1"}]})),
        });
        let (scratch, keyring) = (Scratch::new(), MemoryStore::new());
        Self {
            scratch,
            keyring,
            server,
        }
    }

    fn accounts(&self, variables: &[(&'static str, &str)]) -> Accounts {
        let mut all: Vec<_> = variables.iter().map(|(n, v)| (*n, v.to_string())).collect();
        all.push(("OLLAMA_HOST", closed_address()));
        let variable = move |name: &str| Some(all.iter().find(|v| v.0 == name)?.1.clone());
        Accounts::new(
            &Home::at(self.scratch.home()),
            Arc::new(self.keyring.clone()),
            variable,
        )
    }

    fn edit(&self, key: &str) -> AccountEdit {
        AccountEdit {
            key: Some(KeyInput::Value(key.into())),
            ..at(&self.server.url("/v1"))
        }
    }

    /// Adds an OpenAI account, and gives the name of its key in the keyring.
    async fn add(&self) -> String {
        let account = self
            .accounts(&[])
            .add(None, Kind::OpenAi, &self.edit(KEY))
            .await;
        match account.unwrap().api().unwrap().key.clone() {
            Some(KeySource::Keyring(entry)) => entry,
            other => panic!("{other:?}"),
        }
    }
}

fn at(url: &str) -> AccountEdit {
    AccountEdit {
        base_url: Some(url.into()),
        ..AccountEdit::default()
    }
}

fn key_for(
    accounts: &Accounts,
    name: Option<&str>,
    edit: &AccountEdit,
) -> Result<String, AccountError> {
    Ok(accounts.choose(name, edit)?.key.unwrap().expose().into())
}

#[tokio::test]
async fn an_account_gets_a_chat_model_and_its_key_lives_and_dies_in_the_keyring() {
    let rig = Rig::new();
    let accounts = rig.accounts(&[]);
    let (first, second) = (rig.add().await, rig.add().await);
    let active = accounts.active().unwrap().unwrap();
    assert_eq!(
        (&*active.name, &*active.to_string()),
        ("openai-2", "OpenAI · chat-1")
    );
    assert_eq!(
        key_for(&accounts, None, &AccountEdit::default()).unwrap(),
        KEY
    );
    assert!(rig.scratch.files_holding(KEY).is_empty());

    accounts.remove("2").unwrap();
    assert!(rig.keyring.get(&second).unwrap().is_none());
    assert_eq!(accounts.active().unwrap().unwrap().name, "openai");

    accounts.edit(None, &rig.edit("new\n")).unwrap();
    assert!(rig.keyring.get(&first).unwrap().is_none());
    assert_eq!(
        key_for(&accounts, None, &AccountEdit::default()).unwrap(),
        "new"
    );
}

#[tokio::test]
async fn a_refused_key_or_a_missing_keyring_adds_and_removes_nothing() {
    let rig = Rig::new();
    let refused = rig
        .accounts(&[])
        .add(None, Kind::OpenAi, &rig.edit("wrong"))
        .await;
    assert!(matches!(refused, Err(AccountError::Provider(_))));
    let locked = Arc::new(NoStore::new("locked"));
    let locked = Accounts::new(&Home::at(rig.scratch.home()), locked, |_| None);
    let unstored = locked.add(None, Kind::OpenAi, &rig.edit(KEY)).await;
    assert!(matches!(unstored, Err(AccountError::Keyring(_))));
    assert_eq!(locked.list().unwrap(), []);

    rig.add().await;
    assert!(matches!(
        locked.remove("openai"),
        Err(AccountError::Keyring(_))
    ));
    assert_eq!(locked.list().unwrap().len(), 1);
}

#[tokio::test]
async fn a_stored_key_does_not_follow_to_another_server() {
    let rig = Rig::new();
    rig.add().await;
    let accounts = rig.accounts(&[]);
    let mut elsewhere = at(&format!("http://{}/v1", closed_address()));
    elsewhere.model = Some("m".into());
    for name in [None, Some("openai")] {
        assert_eq!(
            key_for(&accounts, name, &at(&rig.server.url("/v2"))).unwrap(),
            KEY
        );
        let moved = key_for(&accounts, name, &elsewhere);
        assert!(matches!(moved, Err(AccountError::NoKey { .. })));
    }
    assert!(matches!(
        accounts.edit(None, &elsewhere),
        Err(AccountError::Invalid(_))
    ));
}

#[tokio::test]
async fn a_key_in_the_environment_is_used_only_when_its_provider_is_named() {
    let rig = Rig::new();
    let accounts = rig.accounts(&[("OPENAI_API_KEY", "lying"), ("ANTHROPIC_API_KEY", "too")]);
    let none = AccountEdit::default();
    assert!(matches!(
        accounts.choose(None, &none),
        Err(AccountError::NoAccount)
    ));
    assert!(matches!(
        accounts.choose(Some("openai"), &none),
        Err(AccountError::NoModel { .. })
    ));
    let anthropic = accounts
        .choose(Some("anthropic"), &none)
        .unwrap()
        .backend
        .provider()
        .unwrap();
    assert_eq!(
        anthropic.identity().to_string(),
        "Anthropic · claude-opus-5-6"
    );

    rig.add().await;
    assert_eq!(key_for(&accounts, None, &none).unwrap(), KEY);
    assert_eq!(
        key_for(&accounts, Some("openai"), &at(&rig.server.url("/v1"))).unwrap(),
        "lying"
    );
}

#[tokio::test]
async fn only_a_loopback_account_can_be_local_and_a_named_model_needs_no_list() {
    let rig = Rig::new();
    let accounts = rig.accounts(&[]);
    let local = |url: &str| AccountEdit {
        model: Some("m".into()),
        local: Some(true),
        ..at(url)
    };
    let added = accounts
        .add(None, Kind::Compatible, &local(&rig.server.url("/v1")))
        .await;
    assert!(added.unwrap().local);
    assert_eq!(rig.server.seen(), []);
    let moved = accounts.edit(None, &at("https://models.example/v1"));
    assert!(matches!(moved, Err(AccountError::Invalid(_))));
}

#[tokio::test]
async fn the_users_prices_and_windows_apply() {
    let rig = Rig::new();
    rig.add().await;
    let text = "\u{feff}[prices.openai]\r\nchat-1 = { input = 1, output = 2 }\r\n[windows.openai]\r\nchat-1 = 9";
    std::fs::write(rig.scratch.home().join("prices.toml"), text).unwrap();
    let chosen = rig
        .accounts(&[])
        .choose(None, &AccountEdit::default())
        .unwrap();
    assert_eq!(
        chosen.backend.provider().unwrap().price(),
        Some(Price::new(1.0, 2.0))
    );
    assert_eq!(
        chosen.backend.provider().unwrap().window().await,
        Some(9.into())
    );
}

#[tokio::test]
async fn keys_and_ollama_are_found_at_hand() {
    let rig = Rig::new();
    assert!(
        rig.accounts(&[("OPENAI_API_KEY", " ")])
            .at_hand()
            .await
            .is_empty()
    );
    let port = rig.server.host().split_once(':').unwrap().1;
    for host in [
        format!("0.0.0.0:{port}"),
        format!(":{port}"),
        rig.server.url("/"),
    ] {
        let accounts = rig.accounts(&[("GEMINI_API_KEY", "k"), ("OLLAMA_HOST", &host)]);
        let offers: Vec<_> = accounts
            .at_hand()
            .await
            .iter()
            .map(ToString::to_string)
            .collect();
        let ollama = format!("Ollama at {}, with chat-1", rig.server.url("/v1"));
        assert_eq!(
            offers,
            ["Google Gemini, with the key in GEMINI_API_KEY", &ollama]
        );
    }
    let remote = rig.accounts(&[("OLLAMA_HOST", "models.example")]);
    assert_eq!(
        remote.default_base_url(Kind::Compatible),
        Kind::Compatible.default_base_url()
    );
}

#[test]
fn a_permission_holds_for_one_provider_at_one_host_until_it_is_revoked() {
    let identity = |kind: Kind, model: &str, url: &str| -> Identity {
        kind.provider(Config::new(model).base_url(url))
            .unwrap()
            .identity()
    };
    let scratch = Scratch::new();
    let consents = Consents::open(&Home::at(scratch.home()));
    let allows = |kind, url| consents.allows(&identity(kind, "other", url)).unwrap();
    assert!(allows(Kind::Compatible, "http://localhost:1"));
    assert!(!allows(Kind::Compatible, "http://a.example:1"));

    consents
        .grant(&identity(Kind::Compatible, "m", "http://a.example:1"))
        .unwrap();
    assert!(allows(Kind::Compatible, "http://A.example:1/v1"));
    assert!(!allows(Kind::Compatible, "http://b.example:1"));
    assert!(!allows(Kind::OpenAi, "http://a.example:1"));

    assert_eq!(consents.revoke(Some("b.example")).unwrap(), []);
    assert_eq!(consents.revoke(Some("a.example")).unwrap().len(), 1);
    assert!(!allows(Kind::Compatible, "http://a.example:1"));
}

#[tokio::test]
async fn a_credential_in_a_header_lives_and_dies_in_the_keyring_and_stays_at_its_server() {
    const SECRET: &str = "9f8e7d6c5b4a39281706f5e4d3c2b1a0";
    let rig = Rig::new();
    let accounts = rig.accounts(&[("OPENAI_API_KEY", KEY)]);
    let with = |lines: &[&str], url: &str| AccountEdit {
        headers: Vec::from_iter(lines.iter().map(|line| HeaderEdit::parse(line).unwrap())),
        ..at(url)
    };
    let (url, secret) = (rig.server.url("/v1"), format!("Api-Key: {SECRET}"));
    let edit = with(&[&secret, "X-Team: blue"], &url);
    let account = accounts.add(None, Kind::OpenAi, &edit).await.unwrap();
    let HeaderValue::Secret(KeySource::Keyring(entry)) = &account.api().unwrap().headers[1].value
    else {
        panic!("{account:?}");
    };
    assert!(rig.scratch.files_holding(SECRET).is_empty());
    assert!(!format!("{edit:?}").contains(SECRET));

    let chosen = accounts.choose(None, &AccountEdit::default()).unwrap();
    assert_eq!(chosen.secret_headers[0].expose(), SECRET);
    chosen.backend.provider().unwrap().models().await.unwrap();
    let seen = rig.server.last();
    let sent = ["api-key", "x-team", "authorization"].map(|name| seen.header(name));
    assert_eq!(sent, [Some(SECRET), Some("blue"), None]);

    let elsewhere = Server::echo();
    let moved = at(&elsewhere.url("/v1"));
    let error = accounts.edit(None, &moved).unwrap_err().to_string();
    assert!(error.starts_with("the header api-key is a credential"));
    let once = accounts.choose(None, &moved).unwrap();
    once.backend.provider().unwrap().models().await.unwrap();
    assert_eq!(elsewhere.last().header("api-key"), None);

    accounts.edit(None, &with(&["x-team:"], &url)).unwrap();
    accounts.models(None).await.unwrap();
    assert_eq!(rig.server.last().header("x-team"), None);
    assert!(rig.keyring.get(entry).unwrap().is_some());
    accounts.remove("1").unwrap();
    assert!(rig.keyring.get(entry).unwrap().is_none());
}
