//! The `specs` toolset, through the tools alone: each call uses only what earlier results said.

mod testing;

use echolot_agent::{CallStatus, Session};
use echolot_core::secret::Secrets;
use echolot_core::workspace::Workspace;
use echolot_policy::Preset;
use echolot_testkit::{Reply, Scratch, Server};
use serde_json::{Value, json};

const TOKEN: &str = "tok-4f9a1c77e2b0";

fn session(scratch: &Scratch, preset: Preset) -> Session {
    let secrets =
        Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN".to_owned(), TOKEN.to_owned())]);
    Session::builder(Workspace::open(scratch.root()).unwrap())
        .secrets(secrets)
        .policy(preset)
        .build()
        .unwrap()
}

async fn call(session: &Session, tool: &str, arguments: Value) -> String {
    let outcome = session.call(tool, &arguments.to_string()).await;
    assert_eq!(
        outcome.status,
        CallStatus::Done,
        "{tool}: {}",
        outcome.output.as_str()
    );
    outcome.output.into_string()
}

async fn refused(session: &Session, tool: &str, arguments: Value) -> String {
    let outcome = session.call(tool, &arguments.to_string()).await;
    assert_ne!(
        outcome.status,
        CallStatus::Done,
        "{tool}: {}",
        outcome.output.as_str()
    );
    outcome.output.into_string()
}

const FAULTY: &str = "# The shop
openapi: 3.0.3
info:
  title: Shop # working title
  description: Pets
paths:
  /pets/{id}:
    get:
      summary: Get a pet
      parameters:
        - name: id
          in: path
          description: The pet
          schema: {type: integer, maximum: 9223372036854775807}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pets'
components:
  schemas:
    Pet: {type: object}
";

#[tokio::test]
async fn fix_what_the_linter_reports() {
    let scratch = Scratch::new();
    scratch.write("specs/shop.yaml", FAULTY);
    let session = session(&scratch, Preset::Permissive);
    let report = call(&session, "lint_spec", json!({})).await;
    let fix = |line: &str| {
        let (finding, pointer) = line.rsplit_once(" at ")?;
        let value = match finding.rsplit_once('[')?.1 {
            "servers]" => json!(r#"[{"url": "https://example.com"}]"#),
            "info]" => json!("1.0"),
            "path-parameter]" => json!(true),
            "ref]" => json!("#/components/schemas/Pet"),
            "operation-id]" => json!("getPet"),
            _ => json!("The pet"),
        };
        Some(json!({"pointer": pointer, "value": value}))
    };
    let edits: Vec<Value> = report.lines().filter_map(fix).collect();
    let spec = report.lines().nth(1).unwrap().split(':').next().unwrap();
    let saved = call(&session, "edit_spec", json!({"spec": spec, "edits": edits})).await;
    assert_eq!(
        call(&session, "lint_spec", json!({"spec": spec})).await,
        "0 errors, 0 warnings, 0 hints"
    );
    insta::assert_snapshot!(format!(
        "{report}\n\n{saved}\n\n{}",
        scratch.read("specs/shop.yaml")
    ));
}

#[tokio::test]
async fn an_edit_is_gated_whole_and_reports_what_it_breaks() {
    let scratch = Scratch::new();
    scratch.write("specs/shop.yaml", FAULTY);
    let (title, remove) = (
        json!({"pointer": "/info/title", "value": "Zoo"}),
        json!({"pointer": "/info/title"}),
    );
    refused(
        &session(&scratch, Preset::Standard),
        "edit_spec",
        json!({"spec": "shop", "edits": [title]}),
    )
    .await;
    let session = session(&scratch, Preset::Permissive);
    refused(
        &session,
        "edit_spec",
        json!({"spec": "shop", "edits": [title, {"pointer": "/absent"}]}),
    )
    .await;
    assert!(
        refused(
            &session,
            "edit_spec",
            json!({"spec": "shoq", "edits": [title]})
        )
        .await
        .contains("did you mean `specs/shop.yaml`")
    );
    assert_eq!(scratch.read("specs/shop.yaml"), FAULTY);
    assert!(
        call(
            &session,
            "edit_spec",
            json!({"spec": "shop", "edits": [remove]})
        )
        .await
        .contains("New:\nspecs/shop.yaml:3:1: error: `info` has no `title`")
    );

    let create = r#"{"spec": "New API", "edits": [{"pointer": "", "value": {"x-big": 73000000000000000001230}}, {"pointer": "/x-none", "value": null}]}"#;
    assert_eq!(
        session.call("edit_spec", create).await.status,
        CallStatus::Done
    );
    assert_eq!(
        scratch.read("specs/new-api.yaml"),
        "x-big: 73000000000000000001230\nx-none: null\n"
    );
    assert!(
        refused(&session, "read_spec", json!({}))
            .await
            .contains("specs/new-api.yaml, specs/shop.yaml")
    );
}

#[tokio::test]
async fn a_secret_in_a_spec_is_neither_shown_nor_overwritten_by_its_mask() {
    let scratch = Scratch::new();
    let text = FAULTY.replace("description: Pets", &format!("description: Use {TOKEN}"));
    scratch
        .manifest("[[variables]]\nname = \"token\"\nsecret = true\n")
        .write("specs/shop.yaml", &text);
    let session = session(&scratch, Preset::Permissive);
    let info = call(&session, "read_spec", json!({"pointer": "/info"})).await;
    assert!(!info.contains(TOKEN));
    let shown: Value = serde_json::from_str(info.lines().last().unwrap()).unwrap();
    let edit = json!({"spec": "shop", "edits": [{"pointer": "/info", "value": shown}]});
    assert!(
        call(&session, "edit_spec", edit)
            .await
            .ends_with("nothing changed.")
    );
    assert_eq!(scratch.read("specs/shop.yaml"), text);
}

fn shop() -> (Scratch, Server) {
    let server = Server::start(|seen| match seen.path() {
        "/pets" => Reply::json(200, r#"[{"id":7300000000000000123,"name":"Rex"}]"#),
        _ => Reply::json(
            200,
            json!({"name": "Ann", "signedInWith": seen.header("authorization")}),
        ),
    });
    let scratch = Scratch::new();
    scratch.manifest("[[variables]]\nname = \"token\"\nsecret = true\n[auth]\ntype = \"bearer\"\ntoken = \"{{token}}\"\n");
    scratch
        .request("pets/list", "GET", &server.url("/pets"), "")
        .request("me", "GET", &server.url("/me"), "");
    (scratch, server)
}

#[tokio::test]
async fn document_the_workspaces_requests_as_a_spec() {
    let (scratch, _server) = shop();
    let session = session(&scratch, Preset::Permissive);
    assert!(
        refused(&session, "add_to_spec", json!({}))
            .await
            .contains("send it first")
    );
    call(&session, "run_requests", json!({})).await;
    assert!(
        call(&session, "add_to_spec", json!({}))
            .await
            .starts_with("New (2):")
    );
    assert!(
        call(&session, "read_spec", json!({}))
            .await
            .contains("2 operations:\nGET /me")
    );
    assert!(
        call(&session, "read_spec", json!({"pointer": "GET /pets"}))
            .await
            .contains(r#""example":[{"id":7300000000000000123,"#)
    );
    assert!(
        call(&session, "lint_spec", json!({}))
            .await
            .starts_with("0 errors, 0 warnings")
    );
    assert_eq!(scratch.files_holding(TOKEN).len(), 0);
}

const PLAIN: &str = "openapi: 3.1.0
info: {title: Shop, version: '1'}
paths:
  /pets: {get: {summary: List pets, responses: {'200': {description: ok}}}}
  /me:
    get:
      summary: Who am I
      responses:
        '200':
          description: ok
";

#[tokio::test]
async fn save_the_latest_responses_as_examples() {
    let (scratch, _server) = shop();
    scratch.write("specs/shop.yaml", PLAIN);
    let session = session(&scratch, Preset::Permissive);
    call(&session, "run_requests", json!({})).await;
    assert!(
        call(&session, "save_examples", json!({}))
            .await
            .starts_with("Saved as examples (2):")
    );
    let example = json!({"pointer": "/paths/~1me/get/responses/200/content/application~1json/examples/me/value"});
    assert!(
        call(&session, "read_spec", example)
            .await
            .ends_with(r#"{"name":"Ann","signedInWith":"Bearer ••••••(token)"}"#)
    );
    assert!(
        call(&session, "lint_spec", json!({}))
            .await
            .starts_with("0 errors")
    );
    assert_eq!(scratch.files_holding(TOKEN).len(), 0);
}

#[tokio::test]
async fn requests_are_made_once_and_then_follow_the_spec() {
    let scratch = Scratch::new();
    scratch.write("specs/shop.yaml", PLAIN);
    let session = session(&scratch, Preset::Permissive);
    let requests = async |check: bool| {
        call(
            &session,
            "requests_from_spec",
            json!({"spec": "shop", "check": check}),
        )
        .await
    };
    assert!(
        requests(false)
            .await
            .starts_with("The folder shop follows specs/shop.yaml. Requests: 2.")
    );
    let body = json!({"content": {"application/json": {"example": {"user": "ann", "password": "hunter2"}}}});
    let login = json!({"pointer": "/paths/~1login/post", "value": {"summary": "Log in", "requestBody": body, "responses": {"204": {"description": "ok"}}}});
    call(
        &session,
        "edit_spec",
        json!({"spec": "shop", "edits": [login]}),
    )
    .await;
    assert_eq!(requests(true).await, "Folder /shop:\nadded POST /login");
    assert!(
        requests(false)
            .await
            .starts_with("Folder /shop:\nadded shop/log-in")
    );
    assert_eq!(requests(true).await, "Folder /shop: up to date");
}

#[tokio::test]
async fn many_findings_come_in_pages() {
    let scratch = Scratch::new();
    let paths: String = (0..500)
        .map(|n| format!("  /things/{n}: {{get: {{}}}}\n"))
        .collect();
    scratch.write("specs/shop.yaml", format!("{PLAIN}{paths}"));
    let page = call(
        &session(&scratch, Preset::Readonly),
        "lint_spec",
        json!({"offset": 3}),
    )
    .await;
    assert!(
        page.len() < 4_300 && page.starts_with("500 errors") && page.contains("use offset"),
        "{page}"
    );
}
