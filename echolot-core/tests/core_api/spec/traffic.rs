//! Specs and examples from real exchanges.

use echolot_core::secret::Secrets;
use echolot_core::send::{Engine, SendSpec};
use echolot_core::spec::{Document, Followed, Report, SpecError, Traffic, Verdict};
use echolot_core::workspace::{Draft, ItemPath, Workspace};
use echolot_testkit::{Reply, Scratch, Server};

const TOKEN: &str = "tok-4f9a1c77e2b0";

/// A workspace whose requests, but for one, have been sent.
async fn used() -> (Scratch, Server, Engine) {
    let server = Server::start(|seen| match (seen.method.as_str(), seen.path()) {
        ("GET", "/v1/pets/7") => Reply::json(
            200,
            format!(
                r#"{{"id":7300000000000000001230,"weight":2.50,"note":"by {TOKEN}","born":"2026-03-01T08:00:00.5+01:00","seen":"2026-03-01 08:00:00Z","meals":{{"2026-03-01":2,"2026-03-02":3}},"toys":[{{"name":"ball"}},{{"name":null}}]}}"#
            ),
        ),
        ("POST", _) => Reply::json(201, r#"{"access_token":"fresh-credential"}"#),
        _ => Reply::new(404, "no such pet").header("content-type", "text/plain"),
    });
    let scratch = Scratch::new();
    let variables = format!(
        "[[variables]]\nname = \"base\"\nvalue = \"{}\"\n[[variables]]\nname = \"token\"\nsecret = true\n",
        server.url("/v1")
    );
    scratch.manifest(&format!(
        "{variables}[auth]\ntype = \"bearer\"\ntoken = \"{{{{token}}}}\"\n"
    ));
    let id = |id| format!("[[variables]]\nname = \"petId\"\nvalue = \"{id}\"\n");
    scratch.request(
        "pets/get",
        "GET",
        "{{base}}/pets/{{petId}}?full=true&api_key={{token}}",
        &id(7),
    );
    scratch.request("pets/missing", "GET", "{{base}}/pets/{{petId}}", &id(8));
    scratch.request("unsent", "DELETE", "{{base}}/pets/7", "");
    scratch.write(
        "requests/login.body.json",
        r#"{"user":"ann","password":"hunter2"}"#,
    );
    scratch.request(
        "login",
        "POST",
        "{{base}}/login",
        "[body]\nsyntax = \"json\"\nfile = \"login.body.json\"\n",
    );
    let secrets =
        Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN".to_owned(), TOKEN.to_owned())]);
    let engine = Engine::builder(Workspace::open(scratch.root()).unwrap())
        .secrets(secrets)
        .build()
        .unwrap();
    for path in ["pets/get", "pets/missing", "login"] {
        engine
            .send(SendSpec::saved(ItemPath::new(path).unwrap()))
            .await
            .unwrap();
    }
    (scratch, server, engine)
}

fn write(
    engine: &Engine,
    source: &str,
    job: impl FnOnce(&Traffic, &mut Draft) -> Result<Report, SpecError>,
) -> Report {
    let mut draft = engine.workspace().draft();
    let report = job(&Traffic::gather(engine, source).unwrap(), &mut draft).unwrap();
    engine
        .workspace()
        .apply(&draft.finish("traffic").unwrap())
        .unwrap();
    report
}

#[tokio::test]
async fn the_workspace_becomes_a_clean_masked_spec_that_it_follows() {
    let (scratch, server, engine) = used().await;
    let report = write(&engine, "", |traffic, draft| {
        traffic.document(draft, Some("Shop"), true)
    });
    let text = scratch.read("specs/shop.yaml");
    insta::assert_snapshot!(format!(
        "{report}\n\n{}",
        text.replace(server.host(), "HOST")
    ));
    assert!(
        ![TOKEN, "hunter2", "fresh-credential"]
            .iter()
            .any(|secret| text.contains(secret))
    );
    assert_eq!(
        Followed::open(engine.workspace(), &ItemPath::root())
            .unwrap()
            .differences()
            .unwrap(),
        []
    );

    let again = write(&engine, "", |traffic, draft| {
        traffic.document(draft, None, true)
    });
    assert_eq!(again.lines(Verdict::Known).len(), 3);
    assert_eq!(scratch.read("specs/shop.yaml"), text);
}

const WRITTEN: &str = "openapi: 3.0.3
info: {title: Mine, version: '1'}
servers:
  - url: https://example.com/v1
paths:
  # Pets
  /pets/{id}:
    $ref: pet.yaml
";
const PET: &str = "get:
  parameters:
    - {name: id, in: path, required: true, schema: {type: integer}}
  responses:
    '200':
      description: Mine # stays
      content:
        application/json:
          example: {id: 1}
";

#[tokio::test]
async fn merging_only_adds_lines() {
    let (scratch, _server, engine) = used().await;
    scratch
        .write("specs/mine.yaml", WRITTEN)
        .write("specs/pet.yaml", PET);
    let report = write(&engine, "", |traffic, draft| {
        traffic.document(draft, Some("mine"), false)
    });
    assert_eq!(
        (
            report.lines(Verdict::New).len(),
            report.lines(Verdict::Extended).len()
        ),
        (1, 2)
    );
    assert!(
        scratch.read("specs/mine.yaml").starts_with(WRITTEN)
            && scratch.read("specs/pet.yaml").starts_with(PET)
    );
    assert!(scratch.read("specs/mine.yaml").contains("nullable: true"));
    assert!(report.to_string().contains("has 0 lint errors"));
    assert!(!scratch.read("requests/login.req.toml").contains("spec"));
}

#[tokio::test]
async fn responses_become_named_examples_beside_the_old_one() {
    let (scratch, _server, engine) = used().await;
    scratch
        .write("specs/mine.yaml", WRITTEN)
        .write("specs/pet.yaml", PET);
    let report = write(&engine, "", |traffic, draft| {
        traffic.save_examples(draft, None, None)
    });
    insta::assert_snapshot!(format!("{report}\n\n{}", scratch.read("specs/pet.yaml")));
    assert_eq!(
        Document::in_workspace(engine.workspace(), "mine")
            .unwrap()
            .lint()
            .count(echolot_core::spec::Severity::Error),
        0
    );

    let text = scratch.read("specs/pet.yaml");
    write(&engine, "r1", |traffic, draft| {
        traffic.save_examples(draft, Some("mine"), Some("get"))
    });
    assert_eq!(scratch.read("specs/pet.yaml"), text);
}

#[tokio::test]
async fn the_fields_that_a_documented_schema_lacks_are_added() {
    let (scratch, _server, engine) = used().await;
    let document = || {
        write(&engine, "pets/get", |traffic, draft| {
            traffic.document(draft, Some("Shop"), false)
        })
    };
    document();
    assert_eq!(document().lines(Verdict::Known).len(), 1);
    let older = scratch
        .read("specs/shop.yaml")
        .replace("      x-inferred: true\n", "")
        .replace(" weight:", " mass:")
        .replace("  name:\n", "  title:\n");
    scratch.write("specs/shop.yaml", &older);
    let report = document().to_string();
    assert!(
        report.contains("has new optional fields: weight, toys[].name."),
        "{report}"
    );
    assert_eq!(document().lines(Verdict::Known).len(), 1);
}

#[tokio::test]
async fn an_inferred_schema_is_loosened_until_every_later_response_fits() {
    const BODIES: [&str; 4] = [
        r#"{"id":1,"at":"2026-03-01T08:00:00Z","by":{"name":"a"},"parts":[{"n":1},{"n":2}]}"#,
        r#"{"id":2.5,"at":"soon","by":null,"parts":[{"m":true}]}"#,
        r#"{"id":"x","parts":[],"more":{"a":[null]}}"#,
        r#"{"id":null,"at":null,"by":{"name":7},"parts":[{"n":null}]}"#,
    ];
    let server = Server::start(|seen| {
        let number = seen.path().trim_matches(|c: char| !c.is_ascii_digit());
        Reply::json(200, BODIES[number.parse::<usize>().unwrap()])
    });
    let scratch = Scratch::new();
    let check = echolot_testkit::check("openapi", "matches-schema", "");
    for number in 0..BODIES.len() {
        let url = server.url(&format!("/notes/{number}.json"));
        scratch.request(&format!("n{number}"), "GET", &url, &check);
    }
    let engine = Engine::builder(Workspace::open(scratch.root()).unwrap())
        .build()
        .unwrap();
    let passes = async |number: usize| {
        let spec = SendSpec::saved(ItemPath::new(&format!("n{number}")).unwrap());
        engine.send(spec).await.unwrap().checks[0].passed
    };
    for number in 0..BODIES.len() {
        assert!(!passes(number).await, "{number}");
        write(&engine, &format!("n{number}"), |traffic, draft| {
            traffic.document(draft, Some("notes"), false)
        });
        for earlier in 0..=number {
            assert!(
                passes(earlier).await,
                "{}",
                scratch.read("specs/notes.yaml")
            );
        }
    }
    let spec = scratch.read("specs/notes.yaml");
    assert!(
        spec.contains("/notes/{noteId}.json") && spec.contains("  Note:"),
        "{spec}"
    );
}
