//! Mock servers, over real sockets.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use echolot_core::mock::{Listen, Log, Mock, MockServer, Route, RouteResponse, Site, fake_data};
use echolot_core::secret::Redactor;
use echolot_core::spec::{Sampler, Spec};
use echolot_core::workspace::{Workspace, parse_toml};
use echolot_testkit::{Scratch, test_data};
use serde_json::{Value, json};

const SPEC: &str = r"
openapi: 3.1.0
info: { title: Library, version: '1' }
servers: [{ url: 'https://library.example/v2' }]
paths:
  /books/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
    get:
      responses:
        '200':
          description: Found
          headers: { X-Left: { schema: { type: integer }, example: 9 } }
          content:
            application/json: { schema: { $ref: '#/components/schemas/Book' } }
            text/plain: { example: A book }
        '410':
          description: Gone
          content:
            application/json:
              examples: { lost: { value: 1 }, taken back: { value: 9007199254740993 } }
    delete:
      responses: { '204': { description: Deleted } }
  /books/newest:
    get:
      responses: { '200': { description: One, content: { application/json: { example: newest } } } }
  /books:
    post:
      parameters: [{ name: X-Key, in: header, schema: { type: string, pattern: '^s3' } }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: '#/components/schemas/Book' } } }
      responses: { '201': { description: Made } }
components:
  schemas:
    Book:
      type: object
      required: [id, title]
      properties:
        id: { type: integer }
        title: { type: string }
        sequel: { $ref: '#/components/schemas/Book' }
";

const ROUTES: &str = r#"
[[routes]]
method = "ANY"
path = "/loans/:id"
[[routes.responses]]
name = "staff"
status = 202
rules = [{ source = "header", name = "X-Role", value = "*" }, { source = "query", name = "dry", value = "" }]
[[routes.responses]]
name = "plain"
headers = [{ name = "Location", value = "/loans/{{request.params.id}}" }]
body = '{"id":{{request.params.id}},"q":"{{request.query.q}}","book":{{request.body.books.0}},"by":"{{request.method}} {{token}}"}'
[[routes.responses]]
name = "too many"
status = 409
rules = [{ source = "body", name = "books.0.n", value = "9" }]

[[routes]]
path = "/covers/{isbn}.svg"
responses = [{ content-type = "image/svg+xml", body = "<t>{{request.params.isbn}} {{{request.params.isbn}}}</t>" }]

[[routes]]
method = "PUT"
path = "/books/{isbn}"

[[routes]]
path = "/off"
enabled = false

[[routes]]
path = "/ticks"
[[routes.responses]]
repeat = 2
events = [{ event = "tick", id = "{{stream.number}}", data = "a\nround {{stream.round}}" }]
"#;

struct Answer {
    status: u16,
    head: String,
    body: String,
}

impl Answer {
    fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.head.lines().filter_map(|line| line.split_once(": "));
        pairs
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// Sends `request` (a method and a target), with header lines and a body.
fn ask(server: &MockServer, request: &str, headers: &[&str], body: &str) -> Answer {
    let mut stream = TcpStream::connect(server.address()).unwrap();
    let length = (!body.is_empty()).then(|| format!("Content-Length: {}", body.len()));
    let lines: String = headers
        .iter()
        .copied()
        .chain(length.as_deref())
        .map(|h| format!("{h}\r\n"))
        .collect();
    stream
        .write_all(format!("{request} HTTP/1.0\r\n{lines}\r\n{body}").as_bytes())
        .unwrap();
    let text = std::io::read_to_string(stream).unwrap();
    let (head, body) = text.split_once("\r\n\r\n").unwrap();
    Answer {
        status: head[9..12].parse().unwrap(),
        head: head.into(),
        body: body.into(),
    }
}

fn get(server: &MockServer, target: &str, headers: &[&str]) -> Answer {
    ask(server, &format!("GET {target}"), headers, "")
}

fn site(toml: &str) -> Result<Site, String> {
    let mock: Mock = parse_toml("mock.toml", &format!("name = \"Library\"\n{toml}"))
        .map_err(|e| e.to_string())?;
    Site::new(&mock, Some(Spec::parse("library.yaml", SPEC).unwrap())).map_err(|e| e.to_string())
}

fn serve(toml: &str) -> MockServer {
    MockServer::start(site(toml).unwrap(), Listen::loopback(0)).unwrap()
}

#[test]
fn a_spec_answers_with_examples_and_generated_data() {
    let server = serve("");
    assert!(server.address().ip().is_loopback() && server.url().ends_with("/v2"));
    let book = get(&server, "/v2/books/42", &[]);
    assert_eq!((book.status, &book.json()["id"]), (200, &json!(42)));
    assert!(book.json()["title"].is_string());
    assert_eq!(
        (book.header("x-left"), book.header("server")),
        (Some("9"), Some("Echolot mock"))
    );
    assert!((0..9).any(|_| get(&server, "/books/42/", &[]).body != book.body));

    assert_eq!(get(&server, "/books/newest", &[]).body, "\"newest\"");
    assert_eq!(
        get(
            &server,
            "/books/1",
            &["Accept: application/json;q=0.5, text/*"]
        )
        .body,
        "A book"
    );
    let head = ask(&server, "HEAD /books/newest", &[], "");
    assert_eq!(
        (head.header("content-length"), head.body.as_str()),
        (Some("8"), "")
    );
    assert_eq!(ask(&server, "DELETE /books/1", &[], "").status, 204);
}

#[test]
fn clients_and_scenarios_choose_the_response() {
    let server = serve("scenarios = [{ operation = 'GET /books/{id}', status = '410' }]");
    for (headers, status, body) in [
        (&[][..], 410, "1"),
        (
            &["Prefer: code=410, example=taken back"],
            410,
            "9007199254740993",
        ),
        (
            &["x-mock-response-name: taken back"],
            410,
            "9007199254740993",
        ),
        (
            &["x-mock-response-code: 200", "Accept: text/plain"],
            200,
            "A book",
        ),
        (
            &["Prefer: code=418"],
            501,
            r#"{"error":"GET /books/{id} has no response with status 418; it has 200, 410 `lost` `taken back`"}"#,
        ),
    ] {
        let answer = get(&server, "/books/1", headers);
        assert_eq!((answer.status, answer.body.as_str()), (status, body));
    }
}

#[test]
fn bad_requests_get_every_reason() {
    let server = serve(ROUTES);
    let post = |server| {
        ask(
            server,
            "POST /books",
            &["Content-Type: application/json", "X-Key: no"],
            r#"{"id":"x"}"#,
        )
    };
    let refused = post(&server);
    let problems = refused.json()["problems"].as_array().unwrap().clone();
    assert_eq!((refused.status, problems.len()), (400, 3), "{problems:?}");
    assert!(
        problems
            .iter()
            .any(|p| p.as_str().unwrap().starts_with("body $.id: "))
    );
    assert_eq!(server.log().after(0)[0].problems.len(), 3);
    assert_eq!(post(&serve("validate-requests = false")).status, 201);

    assert_eq!(get(&server, "/books/abc", &[]).status, 400);
    assert_eq!(
        [
            get(&server, "/nothing", &[]).status,
            get(&server, "/off", &[]).status
        ],
        [404, 404]
    );
    let wrong = ask(&server, "PATCH /books/1", &[], "");
    assert_eq!(
        (wrong.status, wrong.header("allow")),
        (405, Some("DELETE, GET, HEAD, PUT"))
    );
    assert_eq!(
        ask(&server, "POST /books", &["Content-Length: 40000000"], "").status,
        413
    );
}

#[test]
fn routes_follow_their_rules_and_templates() {
    let server = serve(ROUTES);
    let plain = ask(
        &server,
        "POST /v2/loans/7?q=a%22b",
        &[],
        r#"{"books":[{"n":2.50}]}"#,
    );
    assert_eq!(
        plain.body,
        r#"{"id":7,"q":"a\"b","book":{"n":2.50},"by":"POST {{token}}"}"#
    );
    assert_eq!(
        (plain.header("location"), plain.header("content-type")),
        (Some("/loans/7"), Some("application/json"))
    );
    assert_eq!(get(&server, "/loans/7", &[]).json()["book"], Value::Null);
    assert_eq!(get(&server, "/loans/7", &["x-role: any"]).status, 202);
    assert_eq!(get(&server, "/loans/7?dry=1", &["x-role: any"]).status, 200);
    assert_eq!(
        ask(&server, "PUT /loans/7", &[], r#"{"books":[{"n":9}]}"#).status,
        409
    );
    assert_eq!(
        get(&server, "/loans/7", &["Prefer: example=\"too many\""]).status,
        409
    );
    assert_eq!(get(&server, "/loans/7", &["Prefer: code=500"]).status, 501);
    assert_eq!(
        get(&server, "/loans/1%0D%0AX-Evil:%201", &[]).header("x-evil"),
        None
    );
    assert_eq!(
        get(&server, "/covers/a%3Cb.svg", &[]).body,
        "<t>a&lt;b a<b</t>"
    );

    let ticks = get(&server, "/ticks", &[]);
    assert_eq!(ticks.header("content-type"), Some("text/event-stream"));
    assert_eq!(
        ticks.body,
        "event: tick\nid: 1\ndata: a\ndata: round 0\n\nevent: tick\nid: 2\ndata: a\ndata: round 1\n\n"
    );
}

#[test]
fn templates_repeat_within_limits() {
    let fill = |template: &str| {
        fake_data(template, "json", Some(1))
            .next()
            .unwrap()
            .unwrap_or_else(|e| e.to_string())
    };
    assert_eq!(
        fill(
            "[\n  {{#repeat 2}}\n  {\"n\": {{@number}}, \"of\": [{{#repeat 2 2}}{{@index}}{{/repeat}}]}\n  {{/repeat}}\n]"
        ),
        "[\n  {\"n\": 1, \"of\": [0,1]},\n  {\"n\": 2, \"of\": [0,1]}\n]"
    );
    assert_eq!(
        fill(r#"{"a":"{{#repeat 3}}x{{/repeat}}","b":{{$randomInt(4, 4)}}}"#),
        r#"{"a":"xxx","b":4}"#
    );
    for unreachable in ["{{$env('HOME')}}", "{{$file('x')}}"] {
        assert!(fill(unreachable).contains("a mock has no such value"));
    }
    assert_eq!(fill("{{name}} {{$oops("), "{{name}} {{$oops(");
    assert_eq!(fill("{{$uuid}}"), fill("{{$uuid}}"));
    assert_eq!(
        fill("{{$randomInt(5, 1)}}"),
        "the template: {{$randomInt(5, 1)}}: the minimum is above the maximum"
    );
    assert!(fill("{{#repeat 10001}}x{{/repeat}}").contains("up to 10,000"));
    let nested =
        |inner: &str| fill(&("{{#repeat 10000}}".repeat(2) + inner + &"{{/repeat}}".repeat(2)));
    assert!(nested(&"x".repeat(9999)).contains("16 MB"));
}

#[test]
fn browsers_may_call_it_even_while_it_fails() {
    let server = serve("failure-rate = 100\ndelay = 20");
    let wants = [
        "Origin: http://app.example",
        "Access-Control-Request-Method: PUT",
        "Access-Control-Request-Headers: x-key",
    ];
    let preflight = ask(&server, "OPTIONS /books/1", &wants, "");
    assert_eq!(
        (
            preflight.status,
            preflight.header("access-control-allow-headers")
        ),
        (204, Some("x-key"))
    );
    let failed = get(&server, "/books/1", &wants[..1]);
    assert_eq!(
        (failed.status, failed.header("access-control-allow-origin")),
        (500, Some("http://app.example"))
    );
    assert!(server.log().after(1)[0].duration >= Duration::from_millis(20));
}

#[test]
fn the_log_is_bounded_and_stopping_closes_everything() {
    let server = serve("");
    let mut open = TcpStream::connect(server.address()).unwrap();
    for _ in 0..Log::CAPACITY + 4 {
        get(&server, "/nothing", &[]);
    }
    get(&server, "/books/42?token=x", &[]);
    let entries = server.log().after(0);
    assert_eq!(
        (entries.len(), entries[0].number, server.log().total()),
        (1000, 6, 1005)
    );
    assert!(
        entries[999]
            .to_string()
            .starts_with("200 GET /books/42  → GET /books/{id} (generated)  ")
    );

    let taken = MockServer::start(site("").unwrap(), Listen::loopback(server.address().port()));
    assert!(
        taken
            .unwrap_err()
            .to_string()
            .contains("choose another port")
    );
    drop(server);
    assert_eq!(open.read(&mut [0]).unwrap_or(0), 0);
}

#[test]
fn a_masking_mock_cannot_test_a_secret() {
    let redactor = Redactor::new();
    redactor.learn("key", "s3cr3t-value");
    let server = MockServer::start(
        site(ROUTES).unwrap(),
        Listen::loopback(0).masking(&redactor),
    )
    .unwrap();
    let headers = ["Content-Type: application/json", "X-Key: s3cr3t-value"];
    assert_eq!(
        ask(&server, "POST /books", &headers, r#"{"id":1,"title":""}"#).status,
        400
    );
    let echoed = ask(
        &server,
        "POST /loans/s3cr3t-value?q=s3cr3t%2Dvalue",
        &[],
        r#"{"books":["s3cr3t-value"]}"#,
    );
    assert_eq!(echoed.body.matches("••••••(key)").count(), 3);
    assert!(!format!("{:?}", server.log().after(0)).contains("s3cr3t"));
}

#[test]
fn a_mock_that_makes_no_sense_says_where() {
    let report = [
        "delay = 60001",
        "failure-rate = 101",
        "routes = [{ path = '/a?b=1' }]",
        "routes = [{ path = '/a', response = 'gone' }]",
        "routes = [{ path = '/a', responses = [{ status = 99 }] }]",
        "routes = [{ path = '/a', responses = [{ rules = [{ source = 'cookie' }] }] }]",
        "scenarios = [{ operation = 'GET /book/{id}' }]",
        "scenarios = [{ operation = 'GET /books/{id}', example = 'found' }]",
    ]
    .map(|toml| site(toml).unwrap_err());
    insta::assert_snapshot!(report.join("\n"));
}

#[test]
fn what_cannot_be_served_is_named_and_kept() {
    let file = r#"echolot = 1
name = "Live"
port = 4010 # the usual one

[[routes]]
id = "a1"
method = "GET"
path = "/chat"
kind = "websocket"

[[routes.responses]]
status = 101

[[routes.responses.replies]]
event = "hello"

[broker]
port = 1883
"#;
    let scratch = Scratch::new();
    scratch
        .write("mocks/live.toml", file)
        .write("mocks/live.js", "");
    let workspace = Workspace::open(scratch.root()).unwrap();
    let mut mock = Mock::load(&workspace, "LIVE").unwrap();
    assert_eq!(
        mock.unsupported(),
        [
            "the websocket route /chat",
            "the MQTT broker",
            "the JavaScript routes in mocks/live.js"
        ]
    );
    mock.set_route(Route::new(
        "get",
        "books/:id",
        vec![RouteResponse::new(200, "[]")],
    ));
    workspace
        .edit("Add a route", |draft| mock.save(draft))
        .unwrap();
    insta::assert_snapshot!(scratch.read("mocks/live.toml"));
    assert_eq!(Mock::load(&workspace, "live").unwrap(), mock);
    assert_eq!(Mock::beside_others(&workspace, "Next").unwrap().port, 4011);

    let server = MockServer::start(Site::new(&mock, None).unwrap(), Listen::loopback(0)).unwrap();
    assert_eq!(
        [
            get(&server, "/chat", &[]).status,
            get(&server, "/books/1", &[]).status
        ],
        [426, 200]
    );
}

#[test]
#[ignore = "needs ECHOLOT_TEST_DATA"]
fn every_response_of_the_public_examples_fits_its_spec() {
    let folder = test_data("openapi");
    let mut checked = 0;
    for file in std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if file.extension().is_none() {
            continue;
        }
        let spec = Spec::open(&file).unwrap();
        let site = Site::new(&Mock::new("Example"), Some(spec.clone())).unwrap();
        let server = MockServer::start(site, Listen::loopback(0)).unwrap();
        let sampler = &mut Sampler::new(1);
        for operation in spec.operations() {
            let mut target = spec.base_path() + &operation.path;
            for (name, value) in operation.parameters.iter().flat_map(|p| p.sample(sampler)) {
                target = target.replace(&format!("{{{name}}}"), &value);
            }
            let media = operation.body.as_ref().map(|body| &body.content[0]);
            let body = media
                .map(|media| media.sample(None, sampler).text)
                .unwrap_or_default();
            let kind = format!(
                "Content-Type: {}",
                media.map_or("text/plain", |m| m.content_type())
            );
            for outcome in &operation.responses {
                let status = outcome.status.parse().unwrap_or(500);
                let headers = [kind.as_str(), &format!("Prefer: code={status}")];
                let answer = ask(
                    &server,
                    &format!("{} {target}", operation.method),
                    &headers,
                    &body,
                );
                let problems = operation.validate_response(
                    status,
                    answer.header("content-type"),
                    answer.body.as_bytes(),
                );
                let logged = server.log().after(0).pop().unwrap();
                assert!(
                    answer.status == status && problems.is_empty() && logged.problems.is_empty(),
                    "{logged} {problems:?}"
                );
                checked += 1;
            }
        }
    }
    assert!(checked >= 25, "{checked}");
}

#[test]
fn a_response_waits_for_its_own_delay_after_the_mocks() {
    let route = "delay = 20\n[[routes]]\nmethod = 'GET'\npath = '/slow'\n[[routes.responses]]\nstatus = 503\ndelay = ";
    let server = serve(&format!("{route}150"));
    let start = std::time::Instant::now();
    assert_eq!(get(&server, "/slow", &[]).status, 503);
    assert!(start.elapsed() >= Duration::from_millis(170));
    let error = site(&format!("{route}60001")).err().unwrap();
    assert!(error.contains("delay: the most is 60000 ms"), "{error}");
}
