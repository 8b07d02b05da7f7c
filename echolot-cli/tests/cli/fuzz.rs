//! The samples of `import`, and a model's Markdown, with random damage.
//!
//! `PROPTEST_CASES` makes a run longer, and `PROPTEST_RNG_SEED` another.

use echolot_core::import::{Import, Options, Plan};
use echolot_core::run::validate;
use echolot_core::send::{Engine, SendSpec};
use echolot_core::workspace::{ItemPath, Workspace};
use echolot_testkit::fuzzing as config;
use proptest::prelude::*;

use crate::support::{Mutation, Scratch, mutated};

const CURL: &[&str] = &[
    "curl -sSL -XPUT 'https://shop.test/a b?x=1' \\\n  -H \"X-A: é\" -b 'a=1; b=2' -u ann:pw --data-raw $'{\"a\":\\n\\u00e9\\x41\\101}' --max-time 2.5 | jq .\ncurl -G shop.test --data-urlencode 'q=a b' -d n=1",
    "curl \"https://shop.test/^%^20\" ^\n  -H ^\"A: b^\" -F \"file=@a.png;type=image/png\" -F n=1 --max-redirs 3",
    "$ curl --url=$BASE/x --json @- -H \"Authorization: Bearer ${TOKEN}\" <<'EOF'\n{\"a\": 1}\nEOF\n",
];

const FILES: &[&str] = &[
    "bruno/login.bru",
    "bruno/orders/change.bru",
    "bruno/orders/upload.bru",
    "insomnia-4.json",
    "insomnia-5.yaml",
    "mcp.json",
    "prod.postman_environment.json",
    "session.har",
    "shop.postman_collection.json",
];

fn mutations() -> impl Strategy<Value = Vec<Mutation>> {
    prop::collection::vec(any::<Mutation>(), 0..5)
}

/// Imports `text` unless it is refused. All that was written must load again.
fn import(scratch: &Scratch, text: &str) -> Option<(Engine, Vec<ItemPath>)> {
    let (workspace, mut options) = (Workspace::open(scratch.root()).unwrap(), Options::default());
    // Damage can make any text the name of a file.
    options.trust = echolot_agent::core::import::Trust::Limited;
    let import = Import::parse("sample", text, &options).ok()?;
    let plan = Plan::new(&workspace, vec![import], &options).ok()?;
    workspace.apply(plan.changes()).unwrap();
    let items = workspace.walk(&ItemPath::root()).unwrap();
    let contents = workspace.contents(&items);
    contents.into_iter().for_each(|it| drop(it.unwrap()));
    let requests = plan.report().requests.clone();
    assert_eq!(
        items.iter().filter(|it| !it.is_folder()).count(),
        requests.len()
    );
    workspace.environments().unwrap();
    for slug in workspace.mcp_server_slugs().unwrap() {
        workspace.mcp_server(&slug).unwrap();
    }
    let engine = Engine::builder(workspace).build().unwrap();
    validate(&engine).unwrap();
    Some((engine, requests))
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn a_file_is_refused_or_imported_whole(name in prop::sample::select(FILES), mutations in mutations()) {
        let file = format!("{}/tests/cli/import/samples/{name}", env!("CARGO_MANIFEST_DIR"));
        let text = mutated(&std::fs::read_to_string(file).unwrap(), &mutations);
        let imported = import(&Scratch::new(), &text);
        prop_assert!(imported.is_some() || !mutations.is_empty());
    }

    #[test]
    fn a_command_is_refused_or_imported_whole(sample in prop::sample::select(CURL), mutations in mutations()) {
        let imported = import(&Scratch::new(), &mutated(sample, &mutations));
        prop_assert!(imported.is_some() || !mutations.is_empty());
    }

    #[test]
    fn a_body_survives_quoting_as_a_command(mutations in mutations()) {
        let body = mutated("{\"a\": \"it's $HOME `x` \\\\ ^& é\",\n\t\"b\": [1]}", &mutations);
        // These mean something to echolot, and a pasted command has Unix line ends.
        let body = format!("a{}", body.replace(['\0', '\r', '•'], "").replace('{', "{ "));
        let command = shlex::try_join(["curl", "shop.test", "-H", "Content-Type: text/plain", "--data-raw", &body]);
        let scratch = Scratch::new();
        let (engine, requests) = import(&scratch, &command.unwrap()).unwrap();
        let line = engine.load(SendSpec::saved(requests[0].clone())).unwrap().curl(true).unwrap();
        prop_assert!(shlex::split(&line).unwrap().contains(&body), "{}", line);
    }
}

#[cfg(unix)]
proptest! {
    #![proptest_config(config(3))]

    #[test]
    fn any_markdown_is_shown_to_its_end_and_stays_text(
        answers in prop::collection::vec(prop::collection::vec(any::<Mutation>(), 1..30), 8),
        columns in 24..100_u16,
        piece in 20..200_usize,
    ) {
        use echolot_providers::{Scripted, Step};

        use crate::support::{Pty, Sandbox, ScriptedServer};

        const MARKDOWN: &str = "# Title\n\n> 1. **bold _and_** `code` [link](http://a.test) &#27;]0;owned&#7;\n   - 구운몽 ~~old~~\n\n| a | b |\n|:-|--:|\n| 😀 | a rather long cell |\n\n  ```json\n  {\"a\": [1, \"é\\\"\"]}\n  ```\n~~~diff\n+ new \x1b]0;owned\x07\n~~~\n---\n";
        let text: String = answers.iter().map(|it| mutated(MARKDOWN, it)).collect();
        let text: Vec<_> = (text + "\n\nTheEnd").chars().collect();
        let step = text.chunks(piece).fold(Step::new(), |step, it| step.say(String::from_iter(it)));
        let (sandbox, server) = (Sandbox::new(), ScriptedServer::start(Scripted::new().then(step)));
        let mut command = sandbox.command(&["chat"]);
        let mut chat = Pty::start(command.args(server.flags()), columns, 30);
        chat.wait_for("Ask about").press("Go\r").wait_for("TheEnd");
        prop_assert!(!chat.written().contains("\x1b]0;owned"));
    }
}
