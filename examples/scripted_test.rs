//! Tests an agent with no key: a script plays the model, and records all that it is sent.

mod shop;

use echolot_agent::Agent;
use echolot_agent::gate::{Answer, Question};
use echolot_core::secret::Secrets;
use echolot_providers::Scripted;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (workspace, _folder) = shop::start().await?;
    let model = Scripted::new()
        .call("send_request", r#"{"path": "Create order"}"#)
        .say("I was not allowed to send it.");
    let token = ("ECHOLOT_SECRET_TOKEN".to_owned(), "s3cret-value".to_owned());
    let agent = Agent::builder(workspace)
        .provider(model.clone())
        .secrets(Secrets::default().with_variables([token]))
        .approver(|_: &Question| Answer::Deny(Some("no orders today".into())))
        .build()?;

    let answer = agent
        .conversation()
        .send("Order a book with s3cret-value")
        .answer()
        .await?;

    assert_eq!(answer, "I was not allowed to send it.");
    let seen = model.last_request();
    assert!(seen.last_result().contains("no orders today"));
    assert!(!seen.json().contains("s3cret-value"));
    println!("The model read: {}", seen.last_result());
    Ok(())
}
