//! The sign-in to an MCP server, as an OAuth grant.

use std::sync::Arc;

use echolot_policy::Fingerprint;
use serde_json::json;

use super::oauth::{Grant, encoded_basic};
use crate::resolved::ResolvedRequest;
use crate::send::resolve::{SendContext, SendGroup};
use crate::send::state::{ClientAuthentication, OAuthClient, ServerSignIn, TokenKey};
use crate::template::literal;
use crate::workspace::{OAuth2, Request};

impl Grant {
    /// What a call to an MCP server needs of `sign_in`.
    pub fn signed_in(sign_in: ServerSignIn, context: &SendContext) -> Self {
        let token = &sign_in.token;
        // Where nothing can be renewed, the server has the last word on whether a token is too old.
        let is_usable = token.is_current() || token.refresh.is_none();
        let grant = Self::of_client(&sign_in.client, context);
        Self {
            access: is_usable.then(|| token.access.clone()),
            sign_in: Some(sign_in),
            ..grant
        }
    }

    /// The calls of `client` to its authorization server. They take the environment, the proxy and
    /// the certificates from `context`, and nothing that its request or its caller chose.
    pub fn of_client(client: &OAuthClient, context: &SendContext) -> Self {
        let resource = json!({"key": "resource", "value": literal(&client.resource)});
        let mut for_tokens = vec![resource.clone()];
        if client.authentication == ClientAuthentication::BasicWithIdInBody {
            for_tokens.push(json!({"key": "client_id", "value": literal(&client.id)}));
        }
        let uses_basic = client.authentication != ClientAuthentication::Body;
        let mut settings = OAuth2 {
            token_url: literal(&client.token_url),
            client_id: literal(&client.id),
            client_secret: literal(&client.secret),
            client_authentication: if uses_basic { "basic" } else { "body" }.to_owned(),
            ..OAuth2::default()
        };
        settings.other.extend([
            ("authorization-parameters".to_owned(), json!([resource])),
            ("token-parameters".to_owned(), json!(for_tokens)),
        ]);
        let mut request = Request::default();
        request.settings.verify_tls = context.resolved.request.settings.verify_tls;
        let resolved = ResolvedRequest::unsaved(
            context.resolved.manifest.clone(),
            Arc::new(request),
            context.resolved.environment.clone(),
        );
        Self {
            context: SendContext::new(context.engine.clone(), resolved, SendGroup::default()),
            settings: Box::new(settings),
            key: TokenKey {
                digest: Fingerprint::of([&client.token_url, &client.id, &client.resource]),
                is_stored: false,
            },
            encoded_basic: encoded_basic(&client.id, &client.secret).filter(|_| uses_basic),
            access: None,
            sign_in: None,
        }
    }
}
