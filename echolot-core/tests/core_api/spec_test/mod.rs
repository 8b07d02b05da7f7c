//! Testing a server against its spec.

mod false_alarms;
mod inputs;
mod restraint;
mod sequences;

use echolot_core::send::Engine;
use echolot_core::spec::Spec;
use echolot_core::spec_test::{Results, SpecTest};
use echolot_core::workspace::{Pair, Workspace};
use echolot_testkit::{FaultyApi, Server};

/// A test of all methods with a fixed seed. `text` is a whole spec, or only its paths.
fn test_of(text: &str, server: &Server) -> SpecTest {
    let text = match text.trim_start() {
        paths if paths.starts_with('/') => {
            format!("openapi: 3.0.3\npaths:\n  {}", paths.replace('\n', "\n  "))
        }
        whole => whole.to_owned(),
    };
    let engine = Engine::builder(Workspace::none()).build().unwrap();
    SpecTest::new(&engine, Spec::parse("api.yaml", text).unwrap())
        .base_url(server.url(""))
        .all_methods(true)
        .seed(1)
}

fn library(api: &FaultyApi) -> SpecTest {
    let token = Pair::new("Authorization", format!("Bearer {}", FaultyApi::TOKEN));
    test_of(&FaultyApi::spec(), &api.server).headers(vec![token])
}

fn lines(results: &Results) -> Vec<String> {
    results.findings.iter().map(ToString::to_string).collect()
}

#[tokio::test]
async fn every_seed_finds_each_planted_fault_once_and_nothing_else() {
    let mut planted = FaultyApi::faults();
    planted.sort();
    assert!(planted.len() >= 20 && FaultyApi::sound().len() >= planted.len());
    for seed in 1..=3 {
        let api = FaultyApi::start();
        let before = api.data();
        let results = library(&api).seed(seed).start().await.unwrap();
        let found = results.findings.iter();
        let mut found: Vec<_> = found
            .map(|it| (&*it.operation, it.kind.to_string()))
            .collect();
        found.sort();
        let found: Vec<_> = found
            .iter()
            .map(|(operation, kind)| (*operation, &**kind))
            .collect();
        assert_eq!(found, planted, "seed {seed}: {:#?}", lines(&results));
        assert!(results.operations.iter().all(|it| it.is_tested));
        assert_eq!(results.sends, api.server.seen().len());

        // The holds stay in another state, and the cache of labels is a planted fault.
        let mut after = api.data();
        let after = after.as_object_mut().unwrap();
        after.retain(|name, it| {
            !["holds", "cached labels"].contains(&&**name) && *it != serde_json::json!({})
        });
        assert_eq!(Some(&*after), before.as_object());
        if seed == 1 {
            insta::assert_snapshot!(lines(&results).join("\n"));
        }
    }
}

#[tokio::test]
async fn a_seed_gives_the_same_requests_again() {
    let mut runs = Vec::new();
    for seed in [7, 7, 8] {
        let api = FaultyApi::start();
        let test = library(&api).operations(vec!["/notes*".into()]);
        test.seed(seed).start().await.unwrap();
        let seen = api.server.seen().into_iter();
        runs.push(seen.map(|it| (it.target, it.body)).collect::<Vec<_>>());
    }
    assert_eq!(runs[0], runs[1]);
    assert_ne!(runs[0], runs[2]);
}
