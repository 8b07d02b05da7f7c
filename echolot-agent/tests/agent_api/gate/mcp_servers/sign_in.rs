//! Agents, and the user's sign-ins to MCP servers.

use echolot_core::send::SignIn;
use echolot_testkit::ProtectedMcp;

use super::*;

#[derive(Debug)]
struct Person;

impl SignIn for Person {
    fn show(&self, address: &str, _: Option<&str>) {
        ProtectedMcp::browse(address);
    }
}

async fn look(session: &Session, arguments: Value) -> String {
    let arguments = json!({"server": "shelf", "tool": "look", "arguments": arguments});
    let outcome = call(session, "call_mcp", arguments).await;
    outcome.output.into_string()
}

#[tokio::test]
async fn an_agent_uses_and_renews_a_sign_in_but_neither_starts_nor_sees_one() {
    let (w, site) = (World::new(), ProtectedMcp::start());
    w.scratch.mcp_url(&site.server.url("/mcp"), "");
    let session = w.unattended().engine(|it| it.sign_in(Person));
    let session = session.build().unwrap();
    let refusal = look(&session, json!({})).await;
    assert!(refusal.contains("a person must sign in first"), "{refusal}");
    assert_eq!(site.authority.seen(), []);

    let server = session.workspace().mcp_server("shelf").unwrap();
    session.engine().sign_in_mcp(&server, |_| {}).await.unwrap();
    site.issuing().is_expired = true;
    // The tool gives back its arguments, as a server might give back its token.
    let answer = look(&session, json!({"note": "access-5d1c07e2-2"})).await;
    assert!(
        answer.contains("200") && !answer.contains("5d1c07e2"),
        "{answer}"
    );
    assert_eq!(site.issuing().count, 2);

    // The renewal has not made the authorization server a known host.
    send(&session, "GET", site.authority.url("/other")).await;
    assert_eq!(site.seen_at("/other"), []);
}

#[tokio::test]
async fn a_renewal_in_a_protected_environment_waits_for_the_answer() {
    let (w, site) = (World::new(), ProtectedMcp::start());
    w.scratch
        .mcp_url(&site.server.url("/mcp"), "")
        .environment("prod", "protected = true");
    let session = w.unattended().engine(|it| it.sign_in(Person));
    let session = session.build().unwrap();
    let server = session.workspace().mcp_server("shelf").unwrap();
    session.engine().sign_in_mcp(&server, |_| {}).await.unwrap();
    site.issuing().is_expired = true;
    site.issuing().is_revoked = true;
    // This leaves a token that is known to have ended.
    look(&session, json!({})).await;
    let before = site.authority.seen().len();
    let arguments = json!({"server": "shelf", "tool": "look", "environment": "prod"});
    let refusal = call(&session, "call_mcp", arguments)
        .await
        .output
        .into_string();
    assert!(refusal.contains("nobody to ask"), "{refusal}");
    assert_eq!(site.authority.seen().len(), before);
}
