//! Rules, templates, and edits of a running mock's files.

use serde_json::json;

use super::served::Served;
use crate::support::Sandbox;

#[test]
fn rules_and_templates_see_multipart_fields() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mocks/photos.toml",
        r#"
[[routes]]
method = "POST"
path = "/photos"
responses = [
  { status = 400 },
  { status = 201, body = "{{request.body.photo}} in {{request.body.album}}", rules = [
    { source = "body", name = "album", value = "sea" }, { source = "body", name = "photo", value = "*" }] },
]"#,
    );
    let mock = Served::start(&sandbox, &["photos"]);
    let post = |fields| mock.ask(&format!("POST /photos > multipart {fields}"));
    assert_eq!(post("album=sea&photo=@a;b.png").body, "a;b.png in sea");
    assert_eq!(
        [
            post("album=sky&photo=@a.png").status,
            post("album=sea").status
        ],
        [400, 400]
    );
}

#[test]
fn a_json_template_gives_json_whatever_the_request_holds() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mocks/echo.toml",
        r#"
[[routes]]
method = "POST"
path = "/{id}"
[[routes.responses]]
body = '''{"id": {{request.params.id}}, "a": {{request.body.a}}, "all": {{request.body}}, {{request.params.id}}: 1,
  "lists": [[{{#repeat 0}}1{{/repeat}}, 2], [2, {{#repeat 0}}1{{/repeat}}], [{{#repeat 2}}{{@index}},{{/repeat}}]],
  "word": {{$randomEmail}} }'''
"#,
    );
    let mock = Served::start(&sandbox, &["echo"]);
    for (request, id, a, all) in [
        (
            r#"POST /7 > {"a":"5"}"#,
            json!(7),
            json!("5"),
            json!({"a": "5"}),
        ),
        (
            r#"POST /007 > {"a":[null]}"#,
            json!("007"),
            json!([null]),
            json!({"a": [null]}),
        ),
        (
            "POST /a%22b > a=x\\",
            json!("a\"b"),
            json!("x\\"),
            json!("a=x\\"),
        ),
        ("POST /1,2", json!("1,2"), json!(null), json!(null)),
    ] {
        let body = mock.ask(request).json();
        assert_eq!([&body["id"], &body["a"], &body["all"]], [&id, &a, &all]);
        assert_eq!(body["lists"], json!([[2], [2], [0, 1]]));
        assert!(body["word"].is_string());
    }
    let bare = sandbox.run(&["fake", "{{$randomEmail}}"]).exits(0).stdout;
    assert!(bare.contains('@') && !bare.contains('"'), "{bare}");
}

#[test]
fn edits_apply_while_it_runs_and_a_broken_one_changes_nothing() {
    let sandbox = Sandbox::new();
    // A file is replaced whole, so that the mock never sees half of it.
    let save = |path: &str, text: &str| {
        sandbox.write("next", text);
        std::fs::rename(sandbox.root().join("next"), sandbox.root().join(path)).unwrap();
    };
    let routes = |body: &str| {
        format!(
            "spec = 'specs/a.yaml'\nremember = true\nroutes = [{{ path = '/own', responses = [{{ body = '{body}' }}] }},
             {{ method = 'POST', path = '/notes' }}, {{ path = '/notes/:id', responses = [{{ body = '{{}}' }}] }}]"
        )
    };
    let spec = "openapi: 3.0.3\npaths: { /shared: { get: { responses: { '200': { $ref: 'part.yaml' } } } } }";
    let part = |text: &str| format!("content: {{ text/plain: {{ example: {text} }} }}");
    sandbox
        .write("mocks/live.toml", routes("one"))
        .write("specs/a.yaml", spec);
    sandbox.write("specs/part.yaml", part("one"));
    let mut mock = Served::start(&sandbox, &["live"]);
    mock.send("POST /notes", json!({"text": "kept"}));

    save("mocks/live.toml", &routes("second"));
    assert_eq!(
        (mock.note(), mock.ask("GET /own").body),
        ("Reloaded.".into(), "second".into())
    );
    save("specs/part.yaml", &part("second"));
    assert_eq!(
        (mock.note(), mock.ask("GET /shared").body),
        ("Reloaded.".into(), "second".into())
    );
    save("specs/a.yaml", "a: [");
    assert!(mock.note().contains("answers as before: specs/a.yaml"));
    assert_eq!(mock.ask("GET /shared").body, "second");
    save("specs/a.yaml", &spec.replace("shared", "moved"));
    assert_eq!(
        (mock.note(), mock.ask("GET /moved").status),
        ("Reloaded.".into(), 200)
    );
    assert_eq!(
        mock.ask("GET /notes/1").json(),
        json!({"id": 1, "text": "kept"})
    );
}
