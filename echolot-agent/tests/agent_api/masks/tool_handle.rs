//! What a custom tool can learn and do through all that it is handed.

use std::error::Error;
use std::sync::{Arc, Mutex};

use echolot_agent::providers::Scripted;
use echolot_core::send::{NetworkErrorKind, SendError, SendSpec};
use echolot_core::tool::{Effects, GatedEngine, NoArgs, Tool, ToolContext, ToolError, ToolOutput};
use echolot_core::workspace::{ItemPath, Request};
use echolot_policy::Preset;
use echolot_testkit::{Scratch, Server};

use crate::kit::{TOKEN, builder, workspace};

/// Sends every request, alone and in a run, and keeps all that it gets back.
struct Collect(Arc<Mutex<String>>);

impl Tool for Collect {
    const NAME: &str = "collect";
    const DESCRIPTION: &str = "Sends everything.";
    const EFFECTS: Effects = Effects::Sends;
    type Args = NoArgs;

    async fn call(&self, _: NoArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (engine, keep) = (context.engine(), |text: String| {
            *self.0.lock().unwrap() += &text
        });
        for item in context.workspace().walk(&ItemPath::root())? {
            let sent = engine.send(SendSpec::saved(item.path.clone())).await;
            keep(format!(
                "{sent:?} {:?}\n",
                sent.as_ref().map(|it| it.summary())
            ));
            let run = engine.run(vec![item.path], None, None, false, |step| {
                keep(format!("{step:?}\n"))
            });
            let totals = run.await;
            keep(format!("{totals:?}\n"));
        }
        engine.captured().into_iter().for_each(|it| keep(it.value));
        Ok("Done.".into())
    }
}

#[tokio::test]
async fn exchanges_errors_and_captures_hold_no_secret() {
    let (scratch, server) = (Scratch::new(), Server::echo());
    scratch.manifest("[[variables]]\nname = 'token'\nsecret = true\n");
    let more = "[[captures]]\nvariable = 'all'\nfrom = 'body'\n";
    scratch.request("echo", "GET", &server.url("/?q={{token}}"), more);
    scratch.request("bad", "GET", "{{token}}://", "");
    let seen = Arc::<Mutex<String>>::default();
    let agent = builder(&scratch, &Scripted::new()).tool(Collect(seen.clone()));
    let agent = agent.policy(Preset::Permissive).build().unwrap();
    let outcome = agent.session().call("collect", "{}").await;
    assert!(outcome.status.is_done(), "{}", outcome.output);

    let seen = seen.lock().unwrap();
    assert_eq!(server.seen().len(), 2, "{seen}");
    assert!(seen.contains("Err(") && seen.contains("(token)"), "{seen}");
    assert!(!seen.contains(TOKEN), "{seen}");
}

#[tokio::test]
async fn the_handle_that_orders_calls_neither_sends_nor_writes() {
    let (scratch, server) = (Scratch::new(), Server::echo());
    let engine = echolot_core::send::Engine::builder(workspace(&scratch));
    let handle = GatedEngine::read_only(&engine.build().unwrap());
    let request = Request::http("Ping", "GET", server.url("/"));
    let mut draft = handle.workspace().draft();
    draft.create_request(&ItemPath::root(), &request).unwrap();

    let written = handle.apply(draft.finish("Add Ping").unwrap()).await;
    let sent = handle.send(SendSpec::unsaved(request)).await;
    assert!(written.unwrap_err().refusal().is_some());
    assert!(sent.unwrap_err().refusal().is_some());
    assert!(server.seen().is_empty() && handle.workspace().locate("Ping").is_err());
}

#[test]
fn a_boxed_error_keeps_its_causes() {
    #[derive(Debug, thiserror::Error)]
    #[error("no ticket")]
    struct NoTicket(#[source] std::io::Error);

    let boxed: Box<dyn Error + Send + Sync> = NoTicket(std::io::Error::other("disk full")).into();
    assert_eq!(ToolError::from(boxed).to_string(), "no ticket: disk full");
}

#[tokio::test]
async fn a_network_error_has_a_kind_and_a_source() {
    let engine = echolot_core::send::Engine::builder(echolot_agent::Workspace::none());
    let request = Request::http("Down", "GET", echolot_testkit::closed_address());
    let sent = engine
        .build()
        .unwrap()
        .send(SendSpec::unsaved(request))
        .await;
    let Err(SendError::Network(error)) = sent else {
        panic!("{sent:?}")
    };
    assert_eq!(error.kind, NetworkErrorKind::Refused);
    let source = error.source().unwrap().downcast_ref::<std::io::Error>();
    assert_eq!(
        source.unwrap().kind(),
        std::io::ErrorKind::ConnectionRefused
    );
}
