//! What the examples work on: a scratch workspace, and its API on loopback.

use std::error::Error;

use axum::http::StatusCode;
use axum::routing::{get, post};
use echolot_core::workspace::{Owner, Request, Variable, Workspace};
use tempfile::TempDir;

/// Starts the API, and makes a workspace that lasts as long as the returned folder. Its request
/// "Create order" fails, because the API wants a quantity.
pub async fn start() -> Result<(Workspace, TempDir), Box<dyn Error>> {
    let refusal = r#"{"error": "quantity is required"}"#;
    let api = axum::Router::new()
        .route(
            "/orders",
            post(async move || (StatusCode::UNPROCESSABLE_ENTITY, refusal)),
        )
        .route(
            "/tickets/{id}",
            get(async || r#"{"status": "open", "about": "a late parcel"}"#),
        );
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let base = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, api).into_future());

    let folder = tempfile::tempdir()?;
    let workspace = Workspace::init(folder.path(), "Shop")?;
    let mut draft = workspace.draft();
    draft.set_variable(&Owner::Workspace, Variable::new("base", base))?;
    let orders = draft.make_folders("Orders")?;
    draft.create_request(
        &orders,
        &Request::http("Create order", "POST", "{{base}}/orders"),
    )?;
    workspace.apply(&draft.finish("Set up the shop")?)?;
    Ok((workspace, folder))
}
