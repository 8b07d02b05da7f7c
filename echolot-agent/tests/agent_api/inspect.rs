//! An MCP server's tools: converted, judged and tried.

use echolot_agent::inspect::{Converted, Quality, TrialError};
use echolot_core::mcp::Tool;
use echolot_providers::{Identity, Scripted};
use echolot_testkit::{Scratch, secret};
use serde_json::{Value, json};

use crate::kit::{TOKEN, builder};

fn tool(name: &str, description: &str, schema: Value) -> Tool {
    Tool::read(&json!({"name": name, "description": description, "inputSchema": schema}))
}

fn sound(name: &str, description: &str) -> Tool {
    let id = json!({"type": "integer", "description": "Its number"});
    tool(
        name,
        description,
        json!({"type": "object", "properties": {"id": id}, "required": ["id"]}),
    )
}

#[test]
fn a_root_union_or_an_illegal_name_does_not_break_the_other_tools() {
    let branch = |kind: &str| json!({"properties": {"kind": {"const": kind}, kind: {"type": "string"}}, "required": ["kind", kind]});
    let long = "x".repeat(128);
    let tools = [
        tool(
            "a.b",
            "",
            json!({"oneOf": [branch("url"), {"$ref": "#/$defs/file"}], "$defs": {"file": branch("file")}}),
        ),
        sound("a_b", "Sound"),
        tool(&long, "", Value::Null),
        tool(&long[1..], "", json!({"$ref": "#"})),
        tool("7 äpfel", "", json!({"type": "string"})),
    ];
    let converted = Converted::new(&tools);
    let specs = converted.specs();
    let names: Vec<_> = specs.iter().map(|spec| &*spec.name).collect();
    assert_eq!(
        names,
        [
            "a_b_2",
            "a_b",
            &long[..64],
            &format!("{}_2", &long[..62]),
            "_7__pfel"
        ]
    );
    for (spec, tool) in specs.iter().zip(&tools) {
        assert_eq!(converted.original(&spec.name), Some(tool));
        assert!(spec.schema["type"] == "object" && spec.schema.get("oneOf").is_none());
    }
    assert_eq!(specs[1].schema, tools[1].input_schema);
    assert_eq!(specs[0].schema["required"], json!(["kind"]));
    assert_eq!(
        specs[0].schema["properties"]["kind"],
        json!({"anyOf": [{"const": "url"}, {"const": "file"}]})
    );
}

#[test]
fn each_rule_of_quality_is_reported_worst_first() {
    assert_eq!(
        Quality::of(&[sound("get_book", "Finds a book by its number.")]).findings,
        []
    );
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let deep = (0..6).fold(
        json!({"type": "string", "description": "x"}),
        |inner, _| json!({"type": "object", "description": "x", "properties": {"a": inner}}),
    );
    let wide: Value = (0..26)
        .map(|n| {
            (
                format!("p{n}"),
                json!({"type": "string", "description": "word ".repeat(40)}),
            )
        })
        .collect();
    let odd = json!({"a": {}, "b": {"type": "object", "description": "x"}, "c": {"$ref": "#", "description": "x"}, "d": {"enum": Vec::from_iter(0..41), "pattern": "x", "description": "x"}});
    let mut tools = vec![
        sound("get_book", "Finds a book by its number."),
        sound("getBook", "Finds a book by its number."),
        sound("find", "Finds a book by its title."),
        sound("list_shelves", "List shelves"),
        tool("a.b", "", json!({"type": "string"})),
        tool(
            "odd",
            "Has parameters of every bad kind",
            json!({"type": "object", "properties": odd, "required": ["z"]}),
        ),
        tool(
            "open",
            "Takes whatever comes along",
            json!({"type": "object", "additionalProperties": true}),
        ),
        tool(
            "bare",
            &"Rambling onwards. ".repeat(90),
            json!({"type": "object"}),
        ),
        tool("deep", "Goes down many levels", deep),
        tool("wide", "Spreads across the page", object(wide)),
    ];
    let quality = Quality::of(&tools);
    assert_eq!(quality.largest[0].0, "wide");
    insta::assert_snapshot!(
        quality
            .findings
            .iter()
            .map(|it| format!("{}: {it}\n", it.severity))
            .collect::<String>()
    );
    for (count, expected) in [
        (41, "41 tools; models"),
        (129, "129 tools are more"),
        (129, "tokens of every turn"),
    ] {
        tools.resize(count, tools[9].clone());
        assert!(
            Quality::of(&tools)
                .findings
                .iter()
                .any(|it| it.message.contains(expected))
        );
    }
}

#[tokio::test]
async fn a_trial_names_broken_arguments_and_keeps_secrets() {
    let scratch = Scratch::new();
    scratch.manifest(&secret("token"));
    let tools = [sound("book.get", &format!("Uses {TOKEN}"))];
    let model = Scripted::new()
        .call("book_get", r#"{"id": "7"}"#)
        .call("book_get", r#"{"id": 7}"#)
        .call("other", "{}");
    let agent = builder(&scratch, &model).build().unwrap();
    let mut choices = Vec::new();
    for _ in 0..3 {
        let call = agent
            .try_tools(&tools, &format!("Book 7, with {TOKEN}"))
            .await
            .unwrap()
            .calls
            .remove(0);
        choices.push(format!(
            "{}: {}",
            call.tool,
            call.problem.unwrap_or_default()
        ));
    }
    assert_eq!(
        choices,
        [
            r#"book.get: /id: "7" is not of type "integer""#,
            "book.get: ",
            "other: the server has no such tool"
        ]
    );
    assert!(!model.last_request().json().contains(TOKEN));
    assert_eq!(model.last_request().tools.len(), 1);

    let remote = Scripted::new().with_remote_host("models.test");
    let agent = builder(&scratch, &remote)
        .consent(|_: &Identity| false)
        .build()
        .unwrap();
    assert!(matches!(
        agent.try_tools(&tools, "Book 7").await,
        Err(TrialError::NotPermitted(_))
    ));
    assert!(remote.requests().is_empty());
}

#[test]
fn an_argument_gets_a_name_that_providers_take_and_its_own_back() {
    let properties = json!({"order id": {"type": "number"}, "order_id": {}, "$top": true, "": {}});
    let schema = json!({"type": "object", "properties": properties, "required": ["order id"]});
    let tools = [tool("find", "Finds an order", schema)];
    let converted = Converted::new(&tools);
    let schema = &converted.specs()[0].schema;
    let names: Vec<_> = schema["properties"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["order_id_2", "order_id", "_top", "_2"]);
    assert_eq!(schema["required"], json!(["order_id_2"]));
    assert_eq!(
        converted.original_arguments("find", r#"{"order_id_2": 2.50, "order_id": 1}"#),
        r#"{"order id":2.50,"order_id":1}"#
    );
    assert!(format!("{:?}", Quality::of(&tools)).contains("a parameter's name must be"));
}
