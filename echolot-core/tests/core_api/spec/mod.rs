//! OpenAPI documents.

mod diff;
mod documents;
mod edits;
mod following;
mod lint;
mod traffic;

use echolot_core::spec::Spec;

/// An OpenAPI 3.0 document with these paths, and whatever follows them.
fn spec(paths: &str) -> Spec {
    let head = "openapi: 3.0.3\ninfo: {title: Shop, version: '1'}\npaths:\n";
    Spec::parse("shop.yaml", format!("{head}{paths}")).unwrap()
}

/// The OpenAPI Initiative's example documents.
fn public_documents() -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(echolot_testkit::test_data("openapi")).unwrap();
    let mut paths: Vec<_> = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some())
        .collect();
    assert!(!paths.is_empty());
    paths.sort();
    paths
}
