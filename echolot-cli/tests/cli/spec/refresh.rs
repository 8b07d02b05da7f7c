//! `--refresh` never loses an edit of the workspace's copy of a spec.

use std::sync::{Arc, Mutex};

use echolot_testkit::{Reply, Server};

use super::SHOP;
use crate::support::Sandbox;

const SPEC: &str = "specs/shop.yaml";
const CATS: &str = "  /cats:\n    get:\n      summary: List cats\n      responses:\n        '200':\n          description: ok\n";

/// A workspace that has imported the spec from a server, whose text can be changed.
fn imported() -> (Sandbox, Arc<Mutex<String>>, Server) {
    let text = Arc::new(Mutex::new(SHOP.to_owned()));
    let served = text.clone();
    let server = Server::start(move |_| Reply::new(200, served.lock().unwrap().clone()));
    let sandbox = Sandbox::new();
    sandbox.run(&["import", &server.url("/shop.yaml")]).exits(0);
    (sandbox, text, server)
}

#[test]
fn check_changes_nothing() {
    let (sandbox, remote, _server) = imported();
    let files = || [SPEC, "requests/shop/_spec-lock.json"].map(|file| sandbox.read(file));
    sandbox
        .run(&["spec", "edit", "shop", "/info/description", "mine"])
        .exits(0);
    let before = files();
    sandbox
        .run(&["spec", "check", "shop", "--refresh"])
        .exits(0);
    *remote.lock().unwrap() += CATS;
    let output = sandbox
        .run(&["spec", "check", "shop", "--refresh"])
        .exits(1);
    assert_eq!(output.stdout, "added GET /cats\n");
    assert!(output.stderr.contains("has changed at its address"));
    assert_eq!(files(), before);
}

#[test]
fn an_unedited_spec_is_taken_as_it_comes() {
    let (sandbox, remote, _server) = imported();
    let new = format!("# Second edition\n{SHOP}{CATS}");
    remote.lock().unwrap().clone_from(&new);
    sandbox
        .run(&["spec", "apply", "shop", "--refresh"])
        .exits(0);
    assert_eq!(sandbox.read(SPEC), new);
}

#[test]
fn apply_merges_and_names_what_both_sides_changed() {
    let (sandbox, remote, _server) = imported();
    let apply = || {
        sandbox
            .run(&["spec", "apply", "shop", "--refresh"])
            .exits(0)
    };
    let mine = format!("# Mine\n{}", SHOP.replace("List pets", "All pets"));
    sandbox.write(SPEC, &mine);
    *remote.lock().unwrap() = SHOP.replace("List pets", "Pets").replace("'1'", "'2'") + CATS;
    let said = apply().stderr;
    assert!(said.contains("kept your /paths/~1pets/get"), "{said}");
    let merged = sandbox.read(SPEC).replace('"', "'");
    assert_eq!(merged, mine.replace("'1'", "'2'") + CATS);
    assert!(sandbox.exists("requests/shop/list-cats.req.toml"));

    *remote.lock().unwrap() = SHOP.replace("List pets", "Pets");
    assert!(!apply().stderr.contains("kept your"));
    assert_eq!(sandbox.read(SPEC).replace('"', "'"), mine);
}

#[test]
fn with_an_older_lock_the_old_text_is_kept_beside_the_new() {
    let (sandbox, remote, _server) = imported();
    let file = "requests/shop/_spec-lock.json";
    let mut lock: serde_json::Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    lock.as_object_mut()
        .unwrap()
        .remove("fetched-digests")
        .unwrap();
    let mine = SHOP.replace("List pets", "All pets");
    sandbox.write(file, lock.to_string()).write(SPEC, &mine);
    *remote.lock().unwrap() += CATS;
    let said = sandbox
        .run(&["spec", "apply", "shop", "--refresh"])
        .exits(0)
        .stderr;
    assert!(said.contains("specs/shop-before-refresh.yaml"), "{said}");
    assert_eq!(sandbox.read("specs/shop-before-refresh.yaml"), mine);
    assert_eq!(sandbox.read(SPEC), format!("{SHOP}{CATS}"));
}

#[test]
fn a_comment_is_an_edit_too() {
    let (sandbox, remote, _server) = imported();
    let (request, mine) = (
        "requests/shop/list-pets.req.toml",
        SHOP.replace("ok\n", "ok # ask Ann\n"),
    );
    sandbox
        .write(SPEC, &mine)
        .write(request, format!("# mine\n{}", sandbox.read(request)));
    *remote.lock().unwrap() = SHOP.replace("/pets", "/cats");
    let output = sandbox
        .run(&["spec", "apply", "shop", "--refresh"])
        .exits(0);
    assert!(output.stderr.contains("a comment went"), "{output:?}");
    assert_eq!(sandbox.read("specs/shop-before-refresh.yaml"), mine);
    assert!(sandbox.read(request).contains("# mine"));
}

#[test]
fn a_merge_conflict_is_called_that() {
    for file in [SPEC, "requests/shop/_spec-lock.json"] {
        let (sandbox, ..) = imported();
        let text = sandbox.read(file);
        sandbox.write(
            file,
            format!("<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> b\n"),
        );
        let said = sandbox.run(&["spec", "check", "shop"]).exits(1).stderr;
        assert!(said.contains("merge conflict"), "{said}");
    }
}
