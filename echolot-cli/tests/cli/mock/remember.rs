//! `remember = true`.

use serde_json::{Value, json};

use super::served::Served;
use crate::support::Sandbox;

const SPEC: &str = "
openapi: 3.0.3
info: { title: Club, version: '1' }
servers: [{ url: /v1 }]
paths:
  /members:
    get:
      responses: { '200': { description: All, content: { application/json: { schema: { type: array, items: &member { $ref: '#/components/schemas/Member' } } } } } }
    post:
      requestBody: &body { content: { application/json: { schema: *member } } }
      responses: { '201': &one { description: One, content: { application/json: { schema: *member } } } }
  /members/{memberId}:
    parameters: [{ name: memberId, in: path, required: true, schema: { type: integer } }]
    get:
      responses:
        '200': *one
        '404': { description: None, content: { application/json: { example: { why: no member } } } }
    put: { requestBody: *body, responses: { '200': *one } }
    patch: { responses: { '200': *one } }
    delete: { responses: { '204': { description: Gone } } }
  /members/{memberId}/boats:
    get:
      responses:
        '200':
          description: All
          content:
            application/json:
              schema:
                type: object
                properties:
                  errors: { type: array, items: { type: string }, example: [] }
                  data: { type: array, items: &boat { $ref: '#/components/schemas/Boat' } }
                  meta: { type: object, properties: { total: { type: integer }, has_more: { type: boolean }, next: { type: string } } }
    post:
      responses: { '201': &wrapped { description: One, content: { application/json: { schema: { type: object, properties: { data: *boat } } } } } }
  /members/{memberId}/boats/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: string, format: uuid } }]
    get: { responses: { '200': *wrapped } }
    delete: { responses: { '204': { description: Gone } } }
  /flags/{code}:
    get: { responses: { '200': &flag { description: One, content: { application/json: { example: { code: x, colour: red } } } } } }
    put: { responses: { '201': *flag } }
  /tides/{id}:
    get: { responses: { '200': { description: One, content: { application/json: { example: { height: 2 } } } } } }
components:
  schemas:
    Member:
      type: object
      required: [id, name]
      properties:
        id: { type: integer, readOnly: true }
        name: { type: string }
        city: { type: string }
        pin: { type: string, writeOnly: true }
        joined: { type: string, format: date, readOnly: true }
    Boat:
      type: object
      properties: { id: { type: string, format: uuid }, member_id: { type: integer }, name: { type: string } }
";

fn club(sandbox: &Sandbox) -> Served {
    sandbox.write("specs/club.yaml", SPEC);
    sandbox.write(
        "mocks/club.toml",
        "spec = 'specs/club.yaml'\nremember = true",
    );
    Served::start(sandbox, &["club"])
}

#[test]
fn an_item_is_created_read_listed_changed_and_deleted() {
    let sandbox = Sandbox::new();
    let mock = club(&sandbox);
    assert_eq!(mock.ask("GET /v1/members").json(), json!([]));
    assert_eq!(
        mock.send("POST /v1/members", json!({"city": "Kiel"}))
            .status,
        400
    );
    let made = mock.send(
        "POST /v1/members",
        json!({"name": "Ann", "city": "Kiel", "pin": "1"}),
    );
    let ann = made.json();
    assert_eq!(
        (made.status, made.header("location")),
        (201, Some("/v1/members/1"))
    );
    assert_eq!(
        ann,
        json!({"id": 1, "name": "Ann", "city": "Kiel", "joined": ann["joined"]})
    );
    let bob = mock
        .send("POST /members", json!({"name": "Bob", "city": "Ulm"}))
        .json();
    assert_eq!(mock.ask("GET /members/1").json(), ann);
    assert_eq!(mock.ask("GET /members").json(), json!([ann, bob]));
    assert_eq!(mock.ask("GET /members?city=Ulm").json(), json!([bob]));

    mock.send("PATCH /members/1", json!({"city": "Bonn", "id": 9}));
    let expected = json!({"id": 1, "name": "Ann", "city": "Bonn", "joined": ann["joined"]});
    assert_eq!(mock.ask("GET /members/1").json(), expected);
    let steps = json!([{"op": "replace", "path": "/name", "value": "Anne"}]);
    assert_eq!(mock.send("PATCH /members/1", steps).json()["name"], "Anne");
    mock.send("PUT /members/1", json!({"name": "Anna"}));
    let expected = json!({"id": 1, "name": "Anna", "joined": ann["joined"]});
    assert_eq!(mock.ask("GET /members").json(), json!([expected, bob]));

    assert_eq!(mock.ask("DELETE /members/1").status, 204);
    let gone = mock.ask("GET /members/1");
    assert_eq!(
        (gone.status, gone.json()),
        (404, json!({"why": "no member"}))
    );
    assert_eq!(mock.ask("DELETE /members/1").status, 404);
    assert_eq!(
        mock.send("PUT /members/1", json!({"name": "Ann"})).status,
        404
    );
    assert_eq!(mock.ask("GET /members").json(), json!([bob]));
}

#[test]
fn nested_items_belong_to_their_parent_and_envelopes_agree() {
    let sandbox = Sandbox::new();
    let mock = club(&sandbox);
    assert_eq!(mock.send("POST /members/1/boats", json!({})).status, 404);
    for name in ["Ann", "Bob"] {
        mock.send("POST /members", json!({"name": name}));
    }
    let boats: Vec<Value> = [json!({"name": "Gull"}), json!({"data": {"name": "Tern"}})]
        .map(|boat| mock.send("POST /members/1/boats", boat).json()["data"].take())
        .into();
    assert_eq!(
        (&boats[1]["name"], &boats[1]["member_id"]),
        (&json!("Tern"), &json!(1))
    );
    let path = format!("/members/1/boats/{}", boats[0]["id"].as_str().unwrap());
    assert_eq!(
        mock.ask(&format!("GET {path}")).json(),
        json!({"data": boats[0]})
    );
    assert_eq!(
        mock.ask("GET /members/1/boats").json(),
        json!({"errors": [], "data": boats, "meta": {"total": 2, "has_more": false}})
    );
    let first = mock.ask("GET /members/1/boats?limit=1").json();
    assert_eq!(
        (&first["data"], &first["meta"]["has_more"]),
        (&json!([boats[0]]), &json!(true))
    );
    let next = first["meta"]["next"]
        .as_str()
        .unwrap()
        .split_once(&mock.host)
        .unwrap()
        .1;
    assert_eq!(
        mock.ask(&format!("GET {next}")).json()["data"],
        json!([boats[1]])
    );
    assert_eq!(mock.ask("GET /members/2/boats").json()["data"], json!([]));
    assert_eq!(
        mock.ask(&format!("GET {}", path.replacen("/1/", "/2/", 1)))
            .status,
        404
    );

    mock.ask("DELETE /members/1");
    assert_eq!(mock.ask(&format!("GET {path}")).status, 404);
    mock.send("POST /members", json!({"id": 1, "name": "Cy"}));
    assert_eq!(mock.ask("GET /members/1/boats").json()["data"], json!([]));
}

#[test]
fn a_put_creates_and_what_nobody_can_create_answers_as_usual() {
    let sandbox = Sandbox::new();
    let mock = club(&sandbox);
    assert_eq!(mock.ask("GET /flags/de").status, 404);
    mock.ask("PUT /flags/de | Content-Type: application/x-www-form-urlencoded > colour=gold");
    assert_eq!(
        mock.ask("GET /flags/de").json(),
        json!({"code": "de", "colour": "gold"})
    );
    assert_eq!(mock.ask("GET /tides/4").json(), json!({"height": 2}));
}

#[test]
fn an_item_is_found_by_its_name_where_the_path_does_not_say_id() {
    let sandbox = Sandbox::new();
    let route = |method: &str, path: &str| {
        format!(
            "[[routes]]\nmethod = '{method}'\npath = '{path}'\nresponses = [{{ body = '{{\"id\": 5}}' }}]\n"
        )
    };
    let routes = [
        route("POST", "/orgs"),
        route("ANY", "/orgs/{org}"),
        route("GET", "/orgs/{org}/logo"),
    ];
    sandbox.write("mocks/orgs.toml", routes.concat());
    let mock = Served::start(&sandbox, &["orgs", "--remember"]);
    let made = mock.send("POST /orgs", json!({"name": "reef"})).json();
    assert_eq!(
        [
            mock.ask("GET /orgs/1").json(),
            mock.ask("GET /orgs/reef").json()
        ],
        [made.clone(), made]
    );
    let requests = [
        "GET /orgs/reef/logo",
        "DELETE /orgs/reef",
        "GET /orgs/1",
        "GET /orgs/reef/logo",
    ];
    assert_eq!(requests.map(|it| mock.ask(it).status), [200, 200, 404, 404]);
}

#[test]
fn a_full_memory_refuses_until_something_is_deleted() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mocks/notes.toml",
        "routes = [{ method = 'POST', path = '/notes' }, { method = 'DELETE', path = '/notes/:id' }]",
    );
    let mock = Served::start(&sandbox, &["notes", "--remember"]);
    let large = format!("POST /notes > {{\"text\":\"{}\"}}", "a".repeat(9 << 20));
    let statuses = [&large, &large, "DELETE /notes/1", &large].map(|it| mock.ask(it).status);
    assert_eq!(statuses, [200, 507, 200, 200]);
}
