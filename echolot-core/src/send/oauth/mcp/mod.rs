//! Signs in to an MCP server, and renews the sign-in.

mod discovery;

use serde_json::{Map, Value as Json, json};

use self::discovery::{Authority, Explorer};
use super::browser::Callback;
use super::{TokenClient, refusal, text, token_in, wait_for_person};
use crate::effect::SendCause;
use crate::hint::Hint;
use crate::mcp::McpError;
use crate::send::SendError;
use crate::send::approve::Prepare;
use crate::send::auth::Grant;
use crate::send::permit;
use crate::send::protocol::mcp::SignInTarget;
use crate::send::state::{ClientAuthentication, OAuthClient, ServerSignIn, address_of};
use crate::template::literal;
use crate::workspace::{McpOAuth, Request};

/// The scope that asks an OpenID server for a refresh token.
const OFFLINE: &str = "offline_access";

/// Finds the server's authorization server, and brings the user there. `on_step` hears of each
/// step.
pub(crate) async fn sign_in(
    target: &SignInTarget,
    prepare: Prepare,
    on_step: &(dyn Fn(&str) + Sync),
) -> Result<ServerSignIn, SendError> {
    let engine = &target.context.engine;
    let explorer = Explorer {
        target,
        prepare,
        on_step,
    };
    let person = engine.config().sign_in.as_deref();
    let person = (person.filter(|_| permit::gate(engine).is_none()))
        .ok_or_else(|| explorer.failed("only a person can sign in"))?;
    let authority = explorer.authority().await?;
    let callback = Callback::open(&target.oauth.redirect_uri).await?;
    let scope = scope(&target.oauth, &authority);
    let client = if target.oauth.client_id.is_empty() {
        register(&explorer, &authority, &callback, &scope).await?
    } else {
        configured(&target.oauth, &authority)
    };
    engine.redactor().learn("client_secret", &client.secret);

    let mut grant = Grant::of_client(&client, &target.context);
    grant.settings.scope = literal(&scope);
    let other = &mut grant.settings.other;
    let page = literal(&authority.authorization_url);
    other.insert("authorization-url".into(), page.into());
    // OpenID gives a refresh token only after it has asked for consent.
    if scope.split(' ').any(|it| it == OFFLINE)
        && let Some(Json::Array(parameters)) = other.get_mut("authorization-parameters")
    {
        parameters.push(json!({"key": "prompt", "value": "consent"}));
    }
    let tokens = TokenClient {
        grant: &grant,
        prepare,
    };
    let check_issuer = |query: &Map<String, Json>| match text(query, "iss") {
        Some(issuer) if !authority.is(&issuer) => Err(explorer.failed(format!(
            "the browser came back from {issuer} and not from {}, so its code was not used",
            authority.issuer
        ))),
        None if authority.names_itself => Err(explorer.failed(
            "the browser came back without the `iss` that the authorization server promises",
        )),
        _ => Ok(()),
    };
    let answer = wait_for_person(tokens.authorize(person, &callback, check_issuer)).await?;
    let fields = answer.map_err(|(_, message)| explorer.failed(message))?;
    explorer.step(format!("got a token from {}", client.token_url));
    let sign_in = ServerSignIn {
        server: target.server.slug.clone(),
        address: address_of(&target.url),
        made_at: jiff::Timestamp::now().as_millisecond(),
        token: token_in(&fields, "access_token", None)?,
        client,
        supplied_as: None,
    };
    engine.shared.mcp_sign_ins.add(&sign_in);
    Ok(sign_in)
}

/// Gets new tokens for a sign-in, unless another call or process has got some meanwhile.
pub(super) async fn renew(tokens: &TokenClient<'_>, old: &ServerSignIn) -> Result<(), SendError> {
    let context = &tokens.grant.context;
    let (sign_ins, server) = (&context.engine.shared.mcp_sign_ins, &*old.server);
    let environment = context.resolved.environment_slug();
    let newest = || sign_ins.read_again(server, &old.address, environment.as_deref());
    let Some(mut sign_in) = newest().filter(|it| !it.token.is_current()) else {
        return Ok(());
    };
    let Some(refresh) = sign_in.token.refresh.clone() else {
        return Ok(());
    };
    let grant = &Grant::of_client(&sign_in.client, context);
    let (call, prepare) = (grant.refresh_call(refresh.clone()), tokens.prepare);
    let (request, permit) = prepare(&call, SendCause::Renewal).await?.into_parts();
    let tokens = TokenClient { grant, prepare };
    match tokens.post(&call, request, &permit).await? {
        Ok(fields) => {
            sign_in.token = token_in(&fields, "access_token", Some(refresh))?;
            sign_ins.keep_renewed(&sign_in);
            Ok(())
        }
        // Another process used the refresh token first.
        Err(_) if newest().is_some_and(|it| it.token.is_current()) => Ok(()),
        Err((_, message)) => {
            let problem = format!(
                "its sign-in could not be renewed ({message}); sign in again{}",
                Hint::SignInToServer(server)
            );
            Err(McpError::new(server, problem).into())
        }
    }
}

/// The scopes of the file, or else those that the server asks for, and a refresh token with them.
fn scope(oauth: &McpOAuth, authority: &Authority) -> String {
    let asked = &authority.scope;
    let lacks_offline = !asked.is_empty() && !asked.split(' ').any(|it| it == OFFLINE);
    match oauth.scope.trim() {
        "" if lacks_offline && authority.lists("scopes_supported", OFFLINE) => {
            format!("{asked} {OFFLINE}")
        }
        "" => asked.clone(),
        own => own.to_owned(),
    }
}

fn configured(oauth: &McpOAuth, authority: &Authority) -> OAuthClient {
    let takes_body = authority.lists(Authority::CLIENT_METHODS, "client_secret_post");
    OAuthClient {
        token_url: authority.token_url.clone(),
        resource: authority.resource.clone(),
        id: oauth.client_id.clone(),
        secret: oauth.client_secret.clone(),
        authentication: if oauth.client_secret.is_empty() || takes_body {
            ClientAuthentication::Body
        } else {
            ClientAuthentication::Basic
        },
    }
}

/// Registers a client for this one sign-in (RFC 7591).
async fn register(
    explorer: &Explorer<'_>,
    authority: &Authority,
    callback: &Callback,
    scope: &str,
) -> Result<OAuthClient, SendError> {
    let refused = |problem: &str| {
        explorer.failed(format!(
            "{problem}; register a client there yourself, and put its `client-id` under [oauth] in mcp-servers/{}.toml",
            explorer.target.server.slug
        ))
    };
    let url = (authority.registration_url.as_ref())
        .ok_or_else(|| refused(&format!("{} registers no clients", authority.issuer)))?;
    let method = ["none", "client_secret_post", "client_secret_basic"]
        .into_iter()
        .find(|method| authority.lists(Authority::CLIENT_METHODS, method))
        .unwrap_or("none");
    let mut wish = json!({
        "client_name": "echolot",
        "application_type": "native",
        "redirect_uris": [callback.address],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if !scope.is_empty() {
        wish["scope"] = scope.into();
    }
    let body = Some(literal(&format!("{wish:#}")));
    let mut request = Request::adhoc(None, &literal(url), Explorer::json_headers(), body);
    request.settings.follow_redirects = false;
    let response = explorer.send(request).await?;
    let fields = discovery::object_in(&response).unwrap_or_default();
    let Some(id) = text(&fields, "client_id").filter(|_| response.status.is_success()) else {
        let what = format!("{url} answered {}", response.status);
        return Err(refused(&refusal(&fields, &what).1));
    };
    explorer.step(format!("registered the client {id} at {url}"));
    let method = text(&fields, "token_endpoint_auth_method").unwrap_or_else(|| method.to_owned());
    let secret = text(&fields, "client_secret").unwrap_or_default();
    Ok(OAuthClient {
        token_url: authority.token_url.clone(),
        resource: authority.resource.clone(),
        authentication: if method == "client_secret_basic" && !secret.is_empty() {
            ClientAuthentication::BasicWithIdInBody
        } else {
            ClientAuthentication::Body
        },
        id,
        secret,
    })
}
