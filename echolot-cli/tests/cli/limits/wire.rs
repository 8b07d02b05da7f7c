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

/// `echolot run` with 128 connections to each of three servers, after this `ulimit`.
#[cfg(unix)]
fn run_wide(ulimit: &str) -> std::process::Output {
    let slow = |_: &_| Reply::new(200, "").after(std::time::Duration::from_millis(200));
    let (servers, sandbox) = ([(); 3].map(|()| Server::start(slow)), Sandbox::new());
    for (name, server) in ["a", "b", "c"].into_iter().zip(&servers) {
        sandbox.request(name, "GET", &server.url("/"), "");
    }
    let echolot = sandbox.command(&["run", "-n", "128", "--concurrency", "128"]);
    std::process::Command::new("sh")
        .args(["-c", &format!("ulimit {ulimit} && exec \"$@\""), "sh"])
        .arg(echolot.get_program())
        .args(echolot.get_args())
        .env_clear()
        .envs(
            echolot
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        )
        .current_dir(sandbox.root())
        .output()
        .unwrap()
}

#[cfg(unix)]
#[test]
fn a_low_limit_of_open_files_is_raised_or_named() {
    let soft = run_wide("-S -n 64");
    assert!(soft.status.success(), "{soft:?}");
    let said = String::from_utf8(run_wide("-n 64").stdout).unwrap();
    assert!(
        said.contains("on this machine: too many files"),
        "{said:.2000}"
    );
}

#[test]
fn a_stream_that_was_still_open_says_so() {
    use futures_util::stream::{self, StreamExt};
    let server = Server::start(|seen| {
        let first = stream::iter([Ok::<_, std::io::Error>("data: 1\n\n")]);
        let body = match seen.path() {
            "/open" => axum::body::Body::from_stream(first.chain(stream::pending())),
            _ => axum::body::Body::from_stream(first),
        };
        Reply::new(200, body).header("content-type", "text/event-stream")
    });
    let sandbox = Sandbox::new();
    sandbox
        .request(
            "open",
            "GET",
            &server.url("/open"),
            "[settings]\nstream-limit = 0.2",
        )
        .request("closed", "GET", &server.url("/closed"), "");
    let said = |name| sandbox.run(&["send", name]).exits(0).stderr;
    assert!(said("open").contains("still open after 0.2 s"));
    assert_eq!(said("closed"), "");
}

#[test]
fn a_stop_condition_that_cannot_be_met_is_refused() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    sandbox.request(
        "a",
        "GET",
        &server.url("/"),
        "[settings]\nstop-when = \"$.[\"",
    );
    for command in [&["send", "a"][..], &["validate"]] {
        assert!(sandbox.run(command).exits(1).stderr.contains("`stop-when`"));
    }
    assert!(server.seen().is_empty());
}
