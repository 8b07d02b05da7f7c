//! The index reads one of many requests that are alike, and misses nothing by that.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use echolot_core::home::Home;
use echolot_core::send::{Engine, WorkspaceFact};
use echolot_core::workspace::{Owner, Variable, Workspace};
use echolot_testkit::{Scratch, variable};

const COUNT: usize = 80;
const KEY: &str = "ghp_8Zr4kQ1mXw7Lp2Nc9Vb3Td6Hy5Js0Fg1Ae4U";

/// Alike requests, which one process has read already.
fn shop(more: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.manifest(&variable("base", "https://shop.example"));
    for number in 0..COUNT {
        write(
            &scratch,
            number,
            &format!("{{{{base}}}}/h{number}.example/x"),
            more,
        );
    }
    engine(&scratch).index();
    assert!(cache(&scratch).exists());
    scratch
}

/// Every file gets the same old time, so only the system's own time of change tells an edit.
fn write(scratch: &Scratch, number: usize, url: &str, more: &str) {
    scratch.request(&format!("books/r{number}"), "GET", url, more);
    let path = scratch
        .root()
        .join(format!("requests/books/r{number}.req.toml"));
    let file = std::fs::File::options().write(true).open(path).unwrap();
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30);
    file.set_modified(time).unwrap();
}

fn cache(scratch: &Scratch) -> std::path::PathBuf {
    scratch.home().join("request-groups.json")
}

fn engine(scratch: &Scratch) -> Engine {
    let builder = Engine::builder(Workspace::open(scratch.root()).unwrap());
    let state = Home::at(scratch.home()).state().clone();
    builder.cache(state).build().unwrap()
}

fn hosts(engine: &Engine) -> BTreeSet<String> {
    let facts = engine.index().facts;
    let hosts = facts.iter().filter_map(WorkspaceFact::host);
    hosts.map(|host| host.name().to_owned()).collect()
}

#[test]
fn an_edit_of_any_request_is_seen_by_this_process_and_the_next() {
    let scratch = shop("");
    let running = engine(&scratch);
    assert_eq!(hosts(&running).len(), 1);
    // Each keeps its length, and they are more than one, so they are not all first in their group.
    for number in [20, 40, 60] {
        write(
            &scratch,
            number,
            &format!("https://h{number}.example/xx"),
            "",
        );
    }
    let expected = ["h20.example", "h40.example", "h60.example", "shop.example"];
    assert_eq!(Vec::from_iter(hosts(&running)), expected);
    assert_eq!(Vec::from_iter(hosts(&engine(&scratch))), expected);
}

#[test]
fn a_secret_or_credential_in_one_of_them_is_found_and_not_kept() {
    let scratch = shop("");
    let secret = "[[variables]]\nname = 'pin'\nsecret = true";
    write(&scratch, 7, "{{base}}/x", secret);
    write(&scratch, 8, "{{base}}/x", secret);
    write(&scratch, 9, &format!("{{{{base}}}}/x?api_key={KEY}"), "");
    for _process in 0..2 {
        let engine = engine(&scratch);
        assert_eq!(engine.declared_secrets().len(), 2);
        assert!(
            engine
                .index()
                .literals
                .iter()
                .any(|it| it.1.expose() == KEY)
        );
    }
    let kept = std::fs::read_to_string(cache(&scratch)).unwrap();
    assert_eq!(
        kept.replace(|c: char| !c.is_alphabetic(), ""),
        "versiondata"
    );
}

#[test]
fn all_are_read_once_their_paths_can_decide_the_host() {
    let scratch = shop("[[headers]]\nname = 'X-Key'\nvalue = '{{key}}'");
    let engine = engine(&scratch);
    let set = |variable| {
        let mut draft = engine.workspace().draft();
        draft.set_variable(&Owner::Workspace, variable).unwrap();
        draft.finish("Set").unwrap()
    };
    engine
        .workspace()
        .apply(&set(Variable::secret("key")))
        .unwrap();
    let redirected = engine.redirections(&set(Variable::new("base", "https:/")));
    assert_eq!(redirected.unwrap().secrets.len(), COUNT);
}

#[test]
fn a_change_to_any_one_leaves_the_others_in_the_index() {
    let scratch = shop("[[headers]]\nname = 'X-Key'\nvalue = '{{key}}'");
    scratch.manifest(
        &(variable("base", "https://shop.example")
            + "[[variables]]\nname = 'key'\nsecret = true\n"),
    );
    let engine = engine(&scratch);
    for number in 0..COUNT {
        let mut draft = engine.workspace().draft();
        let path = format!("books/r{number}").parse().unwrap();
        let mut request = draft.request(&path).unwrap();
        request.url = "https://other.example/".into();
        draft.save_request(&path, &request).unwrap();
        let owner = Owner::Workspace;
        draft
            .set_variable(&owner, Variable::new("base", "https://new.example"))
            .unwrap();
        let redirected = engine.redirections(&draft.finish("Move").unwrap()).unwrap();
        let hosts = Vec::from_iter(redirected.secrets.iter().map(|it| it.1.name()));
        assert_eq!(hosts, ["new.example", "other.example"]);
    }
}

#[test]
fn a_damaged_cache_is_passed_over() {
    let scratch = shop("");
    std::fs::write(cache(&scratch), "{").unwrap();
    assert_eq!(Vec::from_iter(hosts(&engine(&scratch))), ["shop.example"]);
}

#[test]
fn an_agents_value_is_marked_if_the_check_of_any_one_reads_it() {
    let scratch = shop("");
    for number in [20, 40] {
        let check = echolot_testkit::check("body", "contains", &format!("{{{{v{number}}}}}"));
        write(&scratch, number, "{{base}}/x", &check);
    }
    engine(&scratch).index();
    let engine = engine(&scratch);
    for (name, marks) in [("unread", 0), ("v20", 1), ("v40", 2)] {
        let mut draft = engine.workspace().draft();
        draft
            .set_variable(&Owner::Workspace, Variable::new(name, "1"))
            .unwrap();
        engine.apply_marked(&draft.finish("Set").unwrap()).unwrap();
        let written = echolot_core::send::AgentMarks::read(engine.workspace()).unwrap();
        assert_eq!(written.added_by_agent.len(), marks, "{name}");
    }
}
