//! A send that fails names the side and the cause.

use crate::support::{Reply, Sandbox, Server};

#[test]
fn a_missing_temporary_directory_is_not_the_servers_fault() {
    let server = Server::start(|_| Reply::new(200, "x".repeat(2 << 20)));
    let mut sandbox = Sandbox::new();
    let absent = sandbox.home().join("absent").display().to_string();
    sandbox.env("TMPDIR", &absent).env("TMP", &absent);
    let said = sandbox.run(&["send", &server.url("/")]).exits(1).stderr;
    assert!(
        said.contains("on this machine") && said.contains(&absent),
        "{said}"
    );
    assert!(!said.contains(server.host()), "{said}");
}

#[test]
fn a_body_that_cannot_be_unpacked_fails_by_name() {
    let server = Server::start(|seen| {
        Reply::new(200, "plain text").header("content-encoding", &seen.path()[1..])
    });
    let sandbox = Sandbox::new();
    let send = |encoding: &str| sandbox.run(&["send", &server.url(&format!("/{encoding}"))]);
    for (encoding, words) in [
        ("gzip", "damaged or not packed that way"),
        ("deflate", "damaged or not packed that way"),
        ("compress", "only gzip, deflate, br and zstd"),
        ("br,br,br,br,br", "at most 4 layers"),
    ] {
        let said = send(encoding).exits(1).stderr;
        assert!(
            said.contains(words) && said.contains("decompress = false"),
            "{said}"
        );
    }
    assert_eq!(send("utf-8").exits(0).stdout, "plain text");
}
