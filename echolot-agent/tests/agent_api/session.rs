//! The road of a call: schemas, arguments, results and refusals.

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{CallStatus, Session};
use echolot_core::tool::{
    AnyJson, AnyTool, Effects, JsonText, NoArgs, Tool, ToolContext, ToolError, ToolOutput,
};
use echolot_policy::{Action, Preset};
use echolot_providers::Scripted;
use echolot_testkit::Scratch;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::kit::{Say, TOKEN, builder, workspace};

/// Gives back its arguments as it understood them.
struct Order;

/// Not for the model.
#[derive(Serialize, Deserialize, JsonSchema)]
struct OrderArgs {
    /// What to order,
    /// by title
    title: String,
    copies: Option<u16>,
    #[serde(default)]
    lines: Vec<Line>,
    speed: Option<Speed>,
    body: Option<JsonText>,
    extra: Option<AnyJson>,
    /// A property may be named like a keyword
    format: Option<bool>,
}

/// Not for the model either.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Line {
    name: String,
    #[serde(default)]
    parts: Vec<Line>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Speed {
    /// By ship.
    Slow,
    /// By air.
    VeryFast,
}

impl Tool for Order {
    const NAME: &str = "order_book";
    const DESCRIPTION: &str = "Orders a book.";
    const EFFECTS: Effects = Effects::Reads;
    type Args = OrderArgs;

    async fn call(&self, args: OrderArgs, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        assert_ne!(args.title, "panic");
        ToolOutput::json(&args)
    }
}

/// Counts its calls in the session's state, and claims to write somewhere else.
struct Count;

impl Tool for Count {
    const NAME: &str = "count";
    const DESCRIPTION: &str = "Counts.";
    const EFFECTS: Effects = Effects::Outside(Action::WorkspaceWrite);
    type Args = NoArgs;

    async fn call(&self, _: NoArgs, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let count = context.state::<std::sync::atomic::AtomicU32>();
        ToolOutput::json(&(count.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1))
    }
}

fn session(scratch: &Scratch) -> Session {
    Session::builder(workspace(scratch))
        .tool(Order)
        .tool(Count)
        .build()
        .unwrap()
}

#[test]
fn a_derived_schema_is_small_and_portable() {
    insta::assert_snapshot!(format!("{:#}", AnyTool::from(Order).schema()));
    assert_eq!(
        *AnyTool::from(Count).schema(),
        json!({"type": "object", "properties": {}})
    );
}

#[tokio::test]
async fn wrong_calls_say_how_to_do_better() {
    let scratch = Scratch::new();
    let session = session(&scratch);
    let mut report = String::new();
    for (tool, arguments) in [
        ("order_book", r#"{"book": {"title": "Emma"}}"#),
        (
            "order_book",
            r#"{"title": "Emma", "lines": [{"nmae": "x"}]}"#,
        ),
        ("order_book", r#"{"title": "Emma", "lines": {"x": "y"}}"#),
        ("order_book", r#"{"title": "Emma", "speed": "fast"}"#),
        ("order_book", r#"{"title": "Emma", "copies": -1}"#),
        ("order_book", r#"{"title": "Emma", "title": "Ulysses"}"#),
        ("order_book", r#"{"title": null}"#),
        ("order_book", r#"{"title": "Em"#),
        ("order_book", "[1]"),
        ("order_book", r#"{"title": "panic"}"#),
        ("count", r#"{"up": true}"#),
        ("orderBook", "{}"),
    ] {
        let outcome = session.call(tool, arguments).await;
        assert_eq!(outcome.status, CallStatus::Failed);
        report += &format!("{tool} {arguments}\n  {}\n", outcome.output);
    }
    insta::assert_snapshot!(report);
}

#[tokio::test]
async fn slips_with_one_reading_are_mended_and_numbers_keep_their_digits() {
    let scratch = Scratch::new();
    let arguments = r#"{"title": 1984, "copies": "2", "lines": "[{\"name\": 2.50}]", "speed": null,
        "body": {"id": 7300000000000000123}, "extra": [9007199254740993.10]}"#;
    assert_eq!(
        session(&scratch)
            .call("order_book", arguments)
            .await
            .output
            .as_str(),
        r#"{"title":"1984","copies":2,"lines":[{"name":"2.50","parts":[]}],"speed":null,"body":"{\"id\": 7300000000000000123}","extra":[9007199254740993.10],"format":null}"#
    );
}

#[tokio::test]
async fn a_result_is_masked_before_it_is_cut() {
    let scratch = Scratch::new();
    let agent = builder(&scratch, &Scripted::new())
        .hide(r"CUST-\d+")
        .build()
        .unwrap();
    let arguments = json!({"text": format!("{TOKEN} CUST-77 "), "times": 5000}).to_string();
    let output = agent.session().call("say", &arguments).await.output;
    assert!(
        output.starts_with("••••••(TOKEN) [hidden] "),
        "{}",
        &output[..80]
    );
    assert!(output.len() <= ToolOutput::MAX_BYTES && output.ends_with("Ask for a smaller part.]"));
    assert!(!output.contains("tok-") && !output.contains("CUST"));
}

#[tokio::test]
async fn a_declared_outside_effect_is_gated_and_each_refusal_is_told_apart() {
    let scratch = Scratch::new();
    let with = || Session::builder(workspace(&scratch)).tool(Count);
    let denying = with().approver(|_: &Question| Answer::Deny(Some("not today".into())));
    let denied = denying.build().unwrap().call("count", "").await;
    assert_eq!(denied.status, CallStatus::Denied);
    assert!(denied.output.contains("not today"));
    assert_eq!(
        with().build().unwrap().call("count", "").await.status,
        CallStatus::NobodyToAsk
    );
    let readonly = with().policy(Preset::Readonly).build().unwrap();
    assert_eq!(readonly.call("count", "").await.status, CallStatus::Refused);

    let allowed = || {
        with()
            .approver(|_: &Question| Answer::Once)
            .build()
            .unwrap()
    };
    let (one, other) = (allowed(), allowed());
    assert_eq!(one.call("count", "").await.output.as_str(), "1");
    assert_eq!(one.clone().call("count", "").await.output.as_str(), "2");
    assert_eq!(other.call("count", "").await.output.as_str(), "1");
}

#[test]
fn a_bad_setup_fails_when_it_is_built() {
    let scratch = Scratch::new();
    let with = || Session::builder(workspace(&scratch));
    let problem = |builder: echolot_agent::Builder| builder.build().unwrap_err().to_string();
    assert_eq!(
        problem(with().tool(Say).tool(Say)),
        "there are two tools called `say`; rename one"
    );
    assert!(
        problem(with().toolsets(["spex"]))
            .starts_with("there is no toolset `spex`; choose from all, requests")
    );
    assert!(problem(with().environment("nowhere")).contains("nowhere"));
    scratch.manifest("[agents]\nenabled = false");
    assert!(problem(with()).contains("`enabled = false`"));
}
