//! Tests an agent with no key: a script plays the model, and records all that it is sent.

use echolot_agent::demo::Bookshop;
use echolot_agent::gate::{Answer, Question};
use echolot_agent::providers::Scripted;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let shop = Bookshop::open(folder.path())?;
    let model = Scripted::new()
        .call("send_request", r#"{"path": "Sign in"}"#)
        .say("I was not allowed to sign in.");
    let agent = shop
        .agent()
        .provider(model.clone())
        .approver(|_: &Question| Answer::Deny(Some("not today".into())))
        .build()?;

    let message = format!("Sign in with {}", shop.password());
    let answer = agent.conversation().send(message).answer().await?;

    assert_eq!(answer, "I was not allowed to sign in.");
    let seen = model.last_request();
    assert!(seen.last_result().contains("not today"));
    assert!(!seen.json().contains(shop.password()));
    println!("The model read: {}", seen.last_result());
    Ok(())
}
