//! Flow files: reading, checking, saving, versions and drawings.

use echolot_core::flow::{Flow, Outline, Plan, Template, guide};
use echolot_testkit::Scratch;

use crate::flow_kit::{outline, plan, save, workspace};

const FROM_THE_APP: &str = r#"# Runs every morning.
echolot = 1
name = "Overdue loans"
future-key = true

[schedule]
cron = "0 9 * * mon-fri" # office days

[webhook]
path = "/overdue"

[webhook.signature]
header = "X-Signature"
secret = "{{hookSecret}}"

[[blocks]]
id = "start"
kind = "start"
position = [0, 0]

# The list itself.
[[blocks]]
id = "loans"
kind = "request"
position = [312.5, 0]
color = "blue"

[blocks.settings]
request = "loans/list-overdue"

[[blocks]]
id = "out"
kind = "output"
position = [600, 0]

[[wires]]
from = "start.run"
to = "loans.run"

[[wires]]
from = "loans.success"
to = "out.value"

[[notes]]
text = "Ask the desk first"
frame = [0, 200, 300, 80]
"#;

fn library() -> Scratch {
    let scratch = Scratch::new();
    scratch.request("loans/list-overdue", "GET", "{{base}}/overdue", "");
    scratch.write("flows/overdue-loans.flow.toml", FROM_THE_APP);
    scratch
}

fn problems(plan: &Plan) -> String {
    let line = |problem: &echolot_core::check::Diagnostic| {
        format!(
            "{} {problem}\n",
            if problem.is_error() {
                "error"
            } else {
                "warning"
            }
        )
    };
    plan.problems().iter().map(line).collect()
}

#[test]
fn an_edit_through_the_outline_keeps_all_else_in_the_file() {
    let scratch = library();
    let loaded = Plan::load(&workspace(&scratch), "Overdue Loans").unwrap();
    assert_eq!(problems(&loaded), "");
    let mut short = Outline::of(loaded.flow());
    save(&scratch, short.apply(loaded.flow()).unwrap());
    assert_eq!(scratch.read("flows/overdue-loans.flow.toml"), FROM_THE_APP);

    short
        .blocks
        .extend(outline(r#"tell notify loans.fail {"title": "Down"}"#).blocks);
    save(&scratch, short.apply(loaded.flow()).unwrap());
    let added = [
        (
            "[[wires]]\nfrom = \"start.run\"",
            "[[blocks]]\nid = \"tell\"\nkind = \"notify\"\nposition = [600, 180]\n\n[blocks.settings]\ntitle = \"Down\"\n\n",
        ),
        (
            "[[notes]]",
            "[[wires]]\nfrom = \"loans.fail\"\nto = \"tell.value\"\n\n",
        ),
    ];
    let expected = added
        .iter()
        .fold(FROM_THE_APP.to_owned(), |text, (before, new)| {
            text.replace(before, &format!("{new}{before}"))
        });
    assert_eq!(scratch.read("flows/overdue-loans.flow.toml"), expected);
}

#[test]
fn a_file_as_windows_saves_it_reads_the_same_and_a_newer_one_is_refused() {
    let scratch = library();
    let version = || Plan::load(&workspace(&scratch), "overdue-loans").map(|plan| plan.version());
    let clean = version().unwrap();
    scratch.write(
        "flows/overdue-loans.flow.toml",
        format!("\u{feff}{}", FROM_THE_APP.replace('\n', "\r\n")),
    );
    assert_eq!(version().unwrap(), clean);
    scratch.write(
        "flows/overdue-loans.flow.toml",
        FROM_THE_APP.replace("echolot = 1", "echolot = 2"),
    );
    assert!(version().unwrap_err().to_string().contains("newer release"));
}

#[test]
fn problems_name_their_line_and_their_fix() {
    let scratch = library();
    let mut all = String::new();
    for (from, to) in [
        ("\"request\"", "\"reqest\""),
        ("loans/list-overdue", "loans/list-overdu"),
        ("request = \"loans/list-overdue\"", "requests = \"x\""),
        ("loans.success", "loans.sucess"),
        ("\"out.value\"", "\"loans.send\""),
        ("id = \"out\"", "id = \"loans\""),
        ("kind = \"start\"", "kind = \"start\"\npaused = true"),
        ("kind = \"start\"", "kind = \"log\""),
    ] {
        scratch.write(
            "flows/overdue-loans.flow.toml",
            FROM_THE_APP.replace(from, to),
        );
        all += &format!(
            "# {}\n{}",
            to.replace('\n', " "),
            problems(&Plan::load(&workspace(&scratch), "overdue-loans").unwrap())
        );
    }
    for lines in [
        "a log b\nb log c\nc log a",
        r#"a if start {"condition": "value >"}"#,
        r#"a if start {"condition": "value.id === 7300000000000000123"}"#,
        r#"a repeat start {"count": 100001}"#,
        r#"a select start {"fields": [{"name": "all"}]}"#,
        "a for-each start\nb for-each start\nc evaluate x=a,y=b {\"code\": \"1\"}",
        "a for-each start\nb collect a\nc evaluate x=a,y=b {\"code\": \"1\"}",
        "a if start {\"condition\": \"1\"}\nb log a\nc evaluate x=b,y=a.false {\"code\": \"1\"}",
        r#"a flow start {"flow": "test"}"#,
        r#"input {"name": "n", "type": "number", "default": "many"}"#,
    ] {
        all += &format!(
            "# {}\n{}",
            lines.replace('\n', "; "),
            problems(&plan(&scratch, "test", lines))
        );
    }
    for lines in [
        r#"a log start {"text": "x"}"#,
        r#"a select start {"fields": [{"name": "x", "path": "a["}]}"#,
        "a sleep start",
    ] {
        all += &format!(
            "# {lines}\n{}\n",
            outline(lines).apply(&Flow::default()).unwrap_err()
        );
    }
    insta::assert_snapshot!(all);
}

#[test]
fn flows_call_each_other_eight_deep_and_no_deeper() {
    let scratch = Scratch::new();
    plan(&scratch, "f0", "out output start");
    for depth in 1..=9 {
        let calls = format!(
            "a flow start {{\"flow\": \"f{0}\"}}\nb flow start {{\"flow\": \"f{0}\"}}",
            depth - 1
        );
        let found = problems(&plan(&scratch, &format!("f{depth}"), &calls));
        assert_eq!(found.contains("at most 8 deep"), depth == 9, "{found}");
    }
}

#[test]
fn the_version_covers_requests_folders_sub_flows_and_the_workspace() {
    let scratch = library();
    plan(
        &scratch,
        "outer",
        r#"
        a flow start {"flow": "overdue-loans"}
        b set-variable a {"variables": [{"name": "own", "scope": "workspace"}]}"#,
    );
    let version = || Plan::load(&workspace(&scratch), "outer").unwrap().version();
    let mut last = version();
    let mut changed = |_: &Scratch| std::mem::replace(&mut last, version()) != last;

    assert!(!changed(scratch.environment(
        "staging",
        "[[variables]]\nname = 'base'\nvalue = 'x'"
    )));
    assert!(!changed(scratch.request("other", "GET", "{{base}}", "")));
    assert!(!changed(scratch.write(
        "flows/overdue-loans.flow.toml",
        FROM_THE_APP.replace("312.5", "40")
    )));
    assert!(!changed(
        scratch.manifest("[[variables]]\nname = 'own'\nvalue = 'x'")
    ));

    assert!(changed(
        scratch.manifest("[[variables]]\nname = 'base'\nvalue = 'x'")
    ));
    assert!(changed(scratch.request(
        "loans/list-overdue",
        "DELETE",
        "{{base}}/overdue",
        ""
    )));
    assert!(changed(
        scratch.write("requests/loans/list-overdue.pre.js", "1")
    ));
    assert!(changed(
        scratch.write("requests/loans/_folder.toml", "[auth]\ntype = 'none'")
    ));
    assert!(changed(scratch.write(
        "flows/overdue-loans.flow.toml",
        FROM_THE_APP.replace("loans.success", "loans.fail")
    )));
}

#[test]
fn templates_lack_only_their_requests() {
    let scratch = Scratch::new();
    let mut drawings = String::new();
    for template in Template::all() {
        let plan = save(&scratch, template.flow(&template.name).unwrap());
        assert!(
            problems(&plan)
                .lines()
                .all(|line| line.contains("the setting `request` is empty")),
            "{}",
            problems(&plan)
        );
        drawings += &format!("# {}\n{}\n", template.name, plan.flow().drawing());
    }
    insta::assert_snapshot!(drawings);
}

#[test]
fn mermaid_labels_stay_text() {
    let flow = outline(
        r#"
        big if start {"condition": "value[\"n\"] > 1 || '<b>#1;'"}
        add evaluate x=big,y=start {"code": "x + y"}
        out output add"#,
    );
    insta::assert_snapshot!(flow.apply(&Flow::default()).unwrap().mermaid());
}

#[test]
fn the_example_in_the_guide_is_a_flow_without_problems() {
    let scratch = Scratch::new();
    scratch
        .request("auth/sign-in", "POST", "{{base}}", "")
        .request("list-items", "GET", "{{base}}", "");
    let guide = guide();
    let example = guide
        .lines()
        .find_map(|line| line.strip_prefix("Example: "))
        .unwrap();
    let mut outline = Outline::default();
    outline.blocks = serde_json::from_str(example).unwrap();
    assert_eq!(
        problems(&Plan::new(
            &workspace(&scratch),
            outline.apply(&Flow::default()).unwrap()
        )),
        ""
    );
    insta::assert_snapshot!(guide);
}

#[test]
fn the_version_covers_the_requests_that_values_pull_in() {
    let pulls = |request: &str| format!("{{{{$responseBody({request})}}}}");
    let covered = |arrange: &dyn Fn(&Scratch)| {
        let scratch = library();
        scratch
            .request("login", "POST", &pulls("\"Get nonce\""), "")
            .request("get-nonce", "GET", &pulls("'login'"), "")
            .request("other", "GET", "{{$requestURL}}", "");
        arrange(&scratch);
        let version = || {
            Plan::load(&workspace(&scratch), "overdue-loans")
                .unwrap()
                .version()
        };
        ["other", "get-nonce", "login"].map(|path| {
            let before = version();
            scratch.write(format!("requests/{path}.pre.js"), "1");
            version() != before
        })
    };
    let variable = echolot_testkit::variable("v", &pulls("'login'"));
    let in_url =
        |url: &str| covered(&|scratch| _ = scratch.request("loans/list-overdue", "GET", url, ""));
    assert_eq!(in_url("{{$requestMethod('')}}"), [false; 3]);
    assert_eq!(in_url(&pulls("'login'")), [false, true, true]);
    assert_eq!(in_url(&pulls("name")), [true; 3]);
    assert_eq!(in_url(&pulls("'{{name}}'")), [true; 3]);
    assert_eq!(
        covered(&|it| _ = it.manifest(&variable)),
        [false, true, true]
    );
    assert_eq!(
        covered(&|it| _ = it.environment("dev", &variable)),
        [false, true, true]
    );
}
