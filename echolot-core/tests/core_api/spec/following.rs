//! Requests from a spec, folders that follow it, and the `openapi` check.

use echolot_core::mock::{Listen, Mock, MockServer, Site};
use echolot_core::secret::Secrets;
use echolot_core::send::{Engine, SendSpec};
use echolot_core::spec::{Followed, Imported, Spec};
use echolot_core::workspace::{ItemPath, RequestBody, RequestKind, Workspace};
use echolot_testkit::{Reply, Scratch, Server};

const SHOP: &str = "openapi: 3.0.3
info: {title: Shop, version: '1'}
servers: [{url: 'https://{region}.example.com/v1/', variables: {region: {default: eu}}}]
security: [{token: []}]
paths:
  /pets:
    get:
      summary: List pets
      tags: [Pets]
      parameters:
        - {name: kind, in: query, required: true, schema: {type: string}, example: big cat}
        - {name: limit, in: query, schema: {type: integer, default: 20}}
      responses:
        '200':
          description: ok
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Pet'}}
    post:
      summary: Add pet
      tags: [Pets]
      requestBody:
        content:
          application/json:
            example: {name: '{{token}}', age: 2.50, password: hunter2, secret: true}
      responses:
        '201': {description: made}
        '202': {description: queued}
  /pets/{id}:
    delete:
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}, example: 7}
      responses:
        '204': {description: gone}
components:
  schemas:
    Pet:
      required: [name]
      properties: {name: {type: string, description: Its name}, mother: {$ref: '#/components/schemas/Pet'}}
  securitySchemes:
    token: {type: http, scheme: bearer}
";

fn workspace(scratch: &Scratch) -> Workspace {
    Workspace::open(scratch.root()).unwrap()
}

fn import(scratch: &Scratch, spec: &Spec) -> Imported {
    let workspace = workspace(scratch);
    let mut draft = workspace.draft();
    let imported = spec.import(&mut draft, &ItemPath::root(), None).unwrap();
    workspace.apply(&draft.finish("import").unwrap()).unwrap();
    imported
}

fn shop() -> Scratch {
    let scratch = Scratch::new();
    import(&scratch, &Spec::parse("shop.yaml", SHOP).unwrap());
    scratch
}

fn followed(scratch: &Scratch) -> Followed {
    Followed::open(&workspace(scratch), &ItemPath::new("shop").unwrap()).unwrap()
}

fn differences(scratch: &Scratch) -> Vec<String> {
    followed(scratch)
        .differences()
        .unwrap()
        .iter()
        .map(ToString::to_string)
        .collect()
}

fn apply(scratch: &Scratch, only: &[&str]) -> Vec<String> {
    let workspace = workspace(scratch);
    let mut draft = workspace.draft();
    let only: Vec<String> = only.iter().map(ToString::to_string).collect();
    let applied = followed(scratch).apply(&mut draft, &only).unwrap();
    workspace.apply(&draft.finish("apply").unwrap()).unwrap();
    applied.steps.iter().map(ToString::to_string).collect()
}

#[track_caller]
fn replace(scratch: &Scratch, file: &str, old: &str, new: &str) {
    let text = scratch.read(file);
    assert!(text.contains(old), "{old} is not in {text}");
    scratch.write(file, text.replace(old, new));
}

#[test]
fn each_operation_becomes_a_request() {
    let scratch = Scratch::new();
    let imported = import(&scratch, &Spec::parse("shop.yaml", SHOP).unwrap());
    let files = [
        "_folder.toml",
        "pets/list-pets.req.toml",
        "pets/add-pet.req.toml",
        "pets/add-pet.body.json",
        "delete-pets-id.req.toml",
    ];
    let files = files.map(|file| {
        format!(
            "--- {file}\n{}",
            scratch.read(format!("requests/shop/{file}"))
        )
    });
    insta::assert_snapshot!(format!("{imported}\n{}", files.join("\n")));
    assert_eq!(scratch.read("specs/shop.yaml"), SHOP);
    assert_eq!(differences(&scratch), [""; 0]);
}

#[test]
fn a_second_import_overwrites_nothing_and_shares_no_secret() {
    let scratch = Scratch::new();
    scratch.environment(
        "dev",
        "[[variables]]\nname = \"api_url\"\nvalue = \"http://dev\"\n",
    );
    let [first, second] =
        [(); 2].map(|()| import(&scratch, &Spec::parse("shop.yaml", SHOP).unwrap()));
    assert_eq!(
        (second.folder.as_str(), second.spec.as_str()),
        ("shop-2", "specs/shop-2.yaml")
    );
    assert_eq!(
        [first.secrets, second.secrets],
        [["shop_token"], ["shop_2_token"]]
    );
    assert!(
        workspace(&scratch)
            .request(&second.requests[0])
            .unwrap()
            .url
            .starts_with("{{api_url}}/pets")
    );
    assert!(!scratch.read("workspace.toml").contains("baseUrl"));
}

#[test]
fn a_spec_in_several_files_is_copied_whole() {
    let (outside, scratch) = (Scratch::new(), Scratch::new());
    outside.write(
        "api/openapi.yaml",
        "openapi: 3.1.0\ninfo: {title: Zoo}\npaths: {/a: {$ref: parts/a.yaml}}",
    );
    outside.write(
        "api/parts/a.yaml",
        "get: {responses: {'200': {$ref: 'missing.yaml'}}}",
    );
    let imported = import(
        &scratch,
        &Spec::open(outside.root().join("api/openapi.yaml")).unwrap(),
    );
    assert_eq!(imported.spec, "specs/zoo/openapi.yaml");
    assert_eq!(
        Spec::in_workspace(&workspace(&scratch), &imported.spec)
            .unwrap()
            .operations()
            .len(),
        1
    );
    assert!(
        imported
            .notes
            .iter()
            .any(|note| note.contains("missing.yaml"))
    );
}

#[test]
fn the_specs_changes_arrive_and_local_edits_win() {
    let scratch = shop();
    replace(
        &scratch,
        "requests/shop/pets/list-pets.req.toml",
        "name = \"List pets\"",
        "# mine\nname = \"All pets\"",
    );
    replace(
        &scratch,
        "requests/shop/pets/add-pet.body.json",
        "2.50",
        "9007199254740993",
    );
    replace(&scratch, "specs/shop.yaml", "List pets", "Find pets");
    replace(
        &scratch,
        "specs/shop.yaml",
        "{name: limit, in: query,",
        "{name: size, in: query, required: true,",
    );
    replace(
        &scratch,
        "specs/shop.yaml",
        "age: 2.50,",
        "age: 3, color: red,",
    );
    replace(
        &scratch,
        "specs/shop.yaml",
        "/pets/{id}:",
        "/cats: {get: {responses: {}}}\n  /pets/{petId}:",
    );
    replace(&scratch, "specs/shop.yaml", "name: id,", "name: petId,");
    assert_eq!(
        differences(&scratch),
        [
            "changed GET /pets",
            "changed POST /pets",
            "added GET /cats",
            "changed DELETE /pets/{petId}"
        ]
    );

    assert_eq!(apply(&scratch, &["GET /cats"]), ["added shop/get-cats"]);
    assert_eq!(differences(&scratch).len(), 3);
    assert_eq!(
        apply(&scratch, &[]),
        [
            "updated shop/pets/list-pets (kept your name)",
            "updated shop/pets/add-pet (kept your body/age)",
            "updated shop/delete-pets-id"
        ]
    );
    assert_eq!(differences(&scratch), [""; 0]);

    let request = |path| {
        workspace(&scratch)
            .request(&ItemPath::new(path).unwrap())
            .unwrap()
    };
    let list = request("shop/pets/list-pets");
    assert_eq!(
        (
            list.name.as_str(),
            list.url.as_str(),
            list.disabled_params.len()
        ),
        ("All pets", "{{baseUrl}}/pets?kind=big%20cat&size=20", 0)
    );
    assert!(
        scratch
            .read("requests/shop/pets/list-pets.req.toml")
            .contains("# mine")
    );
    let RequestKind::Http(http) = &request("shop/pets/add-pet").kind else {
        panic!()
    };
    assert!(
        matches!(&http.body, Some(RequestBody::Text { text, .. }) if text.contains("9007199254740993") && text.contains("\"color\": \"red\""))
    );
    let delete = request("shop/delete-pets-id");
    assert_eq!(
        (delete.url.as_str(), delete.variables.len()),
        ("{{baseUrl}}/pets/{{petId}}", 1)
    );
}

#[test]
fn a_lost_operation_takes_only_an_unedited_request_with_it() {
    let scratch = shop();
    replace(
        &scratch,
        "requests/shop/pets/list-pets.req.toml",
        "big%20cat",
        "dog",
    );
    replace(
        &scratch,
        "requests/shop/pets/add-pet.body.json",
        "\n",
        "\r\n",
    );
    std::fs::remove_file(scratch.root().join("requests/shop/delete-pets-id.req.toml")).unwrap();
    replace(&scratch, "specs/shop.yaml", "  /pets:", "  x-pets:");
    assert_eq!(
        differences(&scratch),
        ["removed GET /pets", "removed POST /pets"]
    );
    assert_eq!(
        apply(&scratch, &[]),
        [
            "kept shop/pets/list-pets (it was edited; it no longer follows the spec)",
            "removed shop/pets/add-pet"
        ]
    );
    assert_eq!(workspace(&scratch).trash().unwrap().len(), 1);
    assert_eq!(differences(&scratch), [""; 0]);
    assert_eq!(
        apply(&scratch, &["delete /pets/{id}"]),
        ["added shop/delete-pets-id"]
    );
}

#[test]
fn a_foreign_lock_is_kept_and_a_newer_one_refused() {
    let scratch = shop();
    scratch.write(
        "requests/shop/_spec-lock.json",
        r#"{"operations": {"theirs": 1}}"#,
    );
    assert_eq!(apply(&scratch, &[]), [""; 0]);
    assert!(
        scratch
            .read("requests/shop/_spec-lock.json")
            .contains("theirs")
    );
    replace(
        &scratch,
        "requests/shop/_spec-lock.json",
        "\"echolot\": 2",
        "\"echolot\": 3",
    );
    assert!(
        followed(&scratch)
            .differences()
            .unwrap_err()
            .to_string()
            .contains("newer release")
    );
}

#[tokio::test]
async fn the_openapi_check_follows_the_spec_as_it_changes() {
    let server = Server::start(|seen| match seen.path() {
        "/good" => Reply::json(200, r#"[{"name":"Rex"}]"#),
        "/bad" => Reply::json(200, r#"[{"name":"Rex","mother":{"name":1}}]"#),
        _ => Reply::new(500, "no"),
    });
    let scratch = Scratch::new();
    scratch.write("specs/shop.yaml", SHOP).write(
        "requests/_folder.toml",
        "echolot = 1\nspec = \"specs/shop.yaml\"\n",
    );
    let check = "[[assertions]]\ntarget = \"openapi\"\ncheck = \"matches-schema\"\n";
    for name in ["good", "bad", "broken"] {
        scratch.request(
            name,
            "GET",
            &server.url(&format!("/{name}")),
            &format!("spec-operation = \"GET /pets\"\n{check}"),
        );
    }
    scratch.request("nameless", "GET", &server.url("/good"), check);
    let engine = Engine::builder(workspace(&scratch)).build().unwrap();
    let message = async |path| {
        engine
            .send(SendSpec::saved(ItemPath::new(path).unwrap()))
            .await
            .unwrap()
            .checks[0]
            .message
            .clone()
    };
    assert_eq!(message("good").await, "");
    assert_eq!(
        message("bad").await,
        "body $[0].mother.name: 1 is not of type \"string\""
    );
    assert_eq!(
        message("broken").await,
        "status: 500 is not documented; GET /pets has 200"
    );
    assert!(
        message("nameless")
            .await
            .contains("GET /good is no operation of")
    );
    replace(
        &scratch,
        "specs/shop.yaml",
        "type: string, description",
        "description",
    );
    assert_eq!(message("bad").await, "");
}

#[tokio::test]
async fn imported_checks_pass_against_a_mock_of_the_spec() {
    import_and_run_against_mocks([Spec::parse("shop.yaml", SHOP).unwrap()]).await;
}

#[tokio::test]
#[ignore = "needs ECHOLOT_TEST_DATA"]
async fn imported_checks_of_the_public_documents_pass_against_their_mocks() {
    let paths = super::public_documents();
    import_and_run_against_mocks(paths.iter().map(|path| Spec::open(path).unwrap())).await;
}

async fn import_and_run_against_mocks(specs: impl IntoIterator<Item = Spec>) {
    for spec in specs {
        let scratch = Scratch::new();
        let imported = import(&scratch, &spec);
        let mock = MockServer::start(
            Site::new(&Mock::new("Mock"), Some(spec.clone())).unwrap(),
            Listen::loopback(0),
        )
        .unwrap();
        scratch.environment(
            "mock",
            &format!(
                "[[variables]]\nname = \"baseUrl\"\nvalue = \"{}\"\n",
                mock.url()
            ),
        );
        let secrets = imported.secrets.iter().map(|name| {
            (
                format!("ECHOLOT_SECRET_{}", name.to_uppercase()),
                "made-up-secret".to_owned(),
            )
        });
        let engine = Engine::builder(workspace(&scratch))
            .environment("mock")
            .secrets(Secrets::default().with_variables(secrets))
            .build()
            .unwrap();
        assert_eq!(imported.requests.len(), spec.operations().len());
        for path in imported.requests {
            let exchange = engine.send(SendSpec::saved(path.clone())).await.unwrap();
            assert!(
                !exchange.checks.is_empty() && exchange.failed_checks().count() == 0,
                "{path}: {:?}",
                exchange.checks
            );
        }
    }
}
