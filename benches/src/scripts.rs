//! A Postman collection with scripts, run as it is, beside newman, against nginx.

use echolot_testkit::Scratch;
use serde_json::{Value, json};

use crate::harness::{Outcome, Row, Service, echolot, peer, race};
use crate::requests::BOOK;

/// Each request has a script of its own, so that nothing is gained by compiling one only once.
fn request(number: usize) -> Value {
    let test = [
        "pm.test('is ok', () => pm.response.to.have.status(200));",
        "pm.test('is JSON', () => pm.expect(pm.response.headers.get('Content-Type')).to.include('json'));",
        &format!(
            "pm.test('book {number}', () => pm.expect(pm.response.json().title).to.equal('Middlemarch'));"
        ),
        "pm.collectionVariables.set('id', pm.response.json().id);",
    ];
    json!({
        "name": format!("Book {number}"),
        "request": {"method": "GET", "url": format!("{{{{base}}}}/book?n={number}&after={{{{id}}}}")},
        "event": [{"listen": "test", "script": {"exec": test}}],
    })
}

pub fn measure() -> Outcome<Vec<Row>> {
    let site = tempfile::tempdir()?;
    std::fs::write(site.path().join("book"), BOOK)?;
    let nginx = Service::nginx(site.path())?;
    let folder = |at: usize| {
        let requests: Vec<_> = (at * 100..at * 100 + 100).map(request).collect();
        json!({"name": format!("Shelf {at}"), "item": requests})
    };
    let collection = json!({
        "info": {"name": "Books", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"},
        "variable": [{"key": "base", "value": nginx.url("")}, {"key": "id", "value": "0"}],
        "item": (0..10).map(folder).collect::<Vec<_>>(),
    });
    let scratch = Scratch::new();
    scratch.write("books.json", collection.to_string());

    // Both fail if a test does. newman is spared its console report; echolot writes its own.
    let mut newman = peer("newman", &["run", "books.json", "--silent"]);
    newman.current_dir(scratch.root());
    let [ours, newman] = race(3, echolot(&scratch, &["run", "books.json"])?, newman)?;
    Ok(vec![Row::race(
        "A Postman collection of 1,000 requests with three tests each",
        ours,
        ("newman", newman),
        "50x",
    )])
}
