//! Requests, flows, data files and secrets files.

use echolot_core::run::{Data, validate};
use echolot_core::secret::Secrets;
use echolot_core::send::Engine;
use echolot_core::workspace::{Pair, Request, Workspace, WorkspaceError, parse_toml};
use echolot_testkit::Scratch;
use proptest::prelude::*;

use super::{config, damaged};

const REQUESTS: &[&str] = &[r#"# Orders
echolot = 1
name = "Create order" # shown
method = "POST"
url = "http://shop.test/orders?a={{v}}"
headers = [{ name = "X-A", value = "1" }, { name = "X-A", value = "2", enabled = false }]
docs = """
Two
lines"""

[auth]
type = "basic"
username = "ann"
password = "{{v}}"

[settings]
timeout = 2.5
stream-limit = 3
max-redirects = 3

[[variables]]
name = "v"
value = 7

[[assertions]]
target = "json"
path = "$.id"
check = "matches"
expected = "^a+"

[[captures]]
variable = "id"
from = "xml"
path = "//a[1]/@b"
"#];

const TABLES: &[&str] = &[
    "id,name,note\n1,\"Ann, B.\",\"say \"\"hi\"\"\"\n\n007,é,\n",
    "sep=;\nid;price\n1;2,50\n",
    "[{\"id\": 7300000000000000123, \"tags\": [\"a\"]},\n{\"id\": null}]",
];

const SECRETS: &[&str] =
    &["# keys\nexport A=hunter2 # mine\nB = \"hunter2\nhunter2\"\nECHOLOT_SECRET_C='hunter2#'\n"];

fn assert_in_file(error: &WorkspaceError, text: &str) {
    if let WorkspaceError::Invalid {
        line: Some(line), ..
    } = error
    {
        assert!(
            (1..=text.split(['\n', '\r']).count()).contains(line),
            "{error}"
        );
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn a_request_that_loads_can_be_checked_and_edited(text in damaged(REQUESTS)) {
        let scratch = Scratch::new();
        scratch.write("requests/a.req.toml", &text);
        let (workspace, path) = (Workspace::open(scratch.root()).unwrap(), "a".parse().unwrap());
        let problems = validate(&Engine::builder(workspace.clone()).build().unwrap()).unwrap().problems();
        let mut request: Request = match workspace.request(&path) {
            Ok(request) => (*request).clone(),
            Err(error) => {
                assert_in_file(&error, &text);
                prop_assert!(problems > 0);
                return Ok(());
            }
        };
        request.headers.insert(0, Pair::new("X-New", text.clone()));
        request.variables.clear();
        request.name += "!";
        if let Err(error) = workspace.edit("Edit", |draft| draft.save_request(&path, &request)) {
            assert_in_file(&error, &text);
            prop_assert!(error.to_string().ends_with("put it in quotes"), "{error}");
            return Ok(());
        }
        prop_assert_eq!(&*workspace.request(&path).unwrap(), &request);
    }

    #[test]
    fn a_data_file_reads_alike_with_either_line_end(text in damaged(TABLES)) {
        let text = text.replace('\r', "");
        let rows = |text: &str| {
            let data = Data::parse("data", text).inspect_err(|error| assert_in_file(error, text));
            data.ok().map(|data| data.len())
        };
        prop_assert_eq!(rows(&text), rows(&text.replace('\n', "\r\n")));
        prop_assert_ne!(rows(&text), Some(0));
    }

    #[test]
    fn an_error_in_a_secrets_file_shows_no_value(text in damaged(SECRETS)) {
        let scratch = Scratch::new();
        scratch.write("secrets", &text);
        if let Err(error) = Secrets::default().with_file(scratch.root().join("secrets")) {
            let is_a_name = text.lines().any(|line| line.split_once('=').is_some_and(|it| it.0.contains("hunter2")));
            prop_assert!(is_a_name || !error.to_string().contains("hunter2"), "{}", error);
        }
    }
}

#[cfg(feature = "scripts")]
mod flows {
    use std::time::Duration;

    use echolot_core::flow::{Flow, Limits, Outline, Plan, Run};

    use super::*;
    use crate::fuzz::block_on;

    const FLOWS: &[&str] = &[r#"echolot = 1
name = "Count"
inputs = [{ name = "list", type = "list", default = "[1, 2]" }]
blocks = [
  { id = "start", kind = "start" },
  { id = "each", kind = "for-each" },
  { id = "twice", kind = "repeat", settings = { count = 2 } },
  { id = "wait", kind = "delay", settings = { milliseconds = 0 } },
  { id = "text", kind = "template", settings = { text = "{{value}} {{$uuid}}" } },
  { id = "all", kind = "collect" },
  { id = "big", kind = "if", settings = { condition = "value.length > 1" } },
  { id = "pick", kind = "select", settings = { fields = [{ name = "a", path = "[0]" }] } },
  { id = "show", kind = "display", settings = { format = "table" }, position = [3, 4] },
  { id = "out", kind = "output" },
]
wires = [
  { from = "start.list", to = "each.list" },
  { from = "each.item", to = "twice.run" },
  { from = "twice.index", to = "wait.value" },
  { from = "twice.done", to = "text.values" },
  { from = "text.text", to = "all.item" },
  { from = "all.list", to = "big.value" },
  { from = "big.true", to = "pick.value" },
  { from = "pick.all", to = "show.value" },
  { from = "show.value", to = "out.value" },
]
"#];

    proptest! {
        #![proptest_config(config(200))]

        #[test]
        fn a_flow_is_refused_or_runs_and_survives_its_outline(text in damaged(FLOWS)) {
            let Ok(flow) = parse_toml::<Flow>("a.flow.toml", &text) else { return Ok(()) };
            let workspace = Workspace::none();
            let plan = Plan::new(&workspace, flow.clone());
            prop_assert!(flow.drawing().lines().count() >= flow.blocks.len() && flow.mermaid().starts_with("flowchart"));
            let outlined = Outline::of(&flow).apply(&flow);
            if plan.runnable().is_err() {
                prop_assert_ne!(text, FLOWS[0]);
                return Ok(());
            }
            let scratch = Scratch::new();
            scratch.manifest("").write("flows/a.flow.toml", &text);
            let mut outlined = outlined.unwrap();
            outlined.slug = "a".into();
            Workspace::open(scratch.root()).unwrap().edit("Save", |draft| outlined.save(draft)).unwrap();
            let saved = scratch.read("flows/a.flow.toml");
            let again = Plan::new(&workspace, parse_toml("a.flow.toml", &saved).unwrap());
            prop_assert!(again.runnable().is_ok(), "{}", saved);
            prop_assert_eq!(again.flow().wires.len(), flow.wires.len());

            let engine = Engine::builder(workspace).build().unwrap();
            let mut limits = Limits::default();
            (limits.block_runs, limits.time) = (100, Duration::from_millis(500));
            if let Ok(finished) = block_on(Run::new(&engine, &plan).limits(limits).start()) {
                let output = finished.output.as_deref().unwrap_or("null");
                prop_assert!(serde_json::from_str::<serde::de::IgnoredAny>(output).is_ok(), "{}", output);
            }
        }
    }
}
