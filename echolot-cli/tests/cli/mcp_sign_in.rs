//! `mcp sign-in` and `mcp sign-out` on a machine without a keyring.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use echolot_testkit::{ProtectedMcp, secret};

use crate::by_hand::run;
use crate::support::{Sandbox, Server};

/// The line that the command prints.
fn sign_in(sandbox: &Sandbox) -> String {
    let mut command = sandbox.command(&["mcp", "sign-in", "shelf"]);
    let command = command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    let first = notes.next().unwrap().unwrap();
    ProtectedMcp::browse(first.strip_prefix("Sign in at ").expect(&first));
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{:?}", Vec::from_iter(notes));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_printed_sign_in_outlasts_its_refresh_tokens_and_serves_no_request() {
    let (site, other, sandbox) = (ProtectedMcp::start(), Server::echo(), Sandbox::new());
    sandbox.mcp_url(&site.server.url("/mcp"), "");
    let refusal = run(&sandbox, "mcp call shelf --tool look", 1).stderr;
    assert!(
        refusal.contains("with `echolot mcp sign-in shelf`"),
        "{refusal}"
    );

    let line = sign_in(&sandbox);
    assert!(
        line.starts_with("ECHOLOT_SECRET_MCP_SIGN_IN_SHELF='"),
        "{line}"
    );
    sandbox.write(".env", &line);
    for command in ["call shelf --tool look", "check shelf", "sign-in shelf"] {
        site.issuing().is_expired = true;
        run(&sandbox, &format!("mcp {command}"), 0);
    }
    assert_eq!(
        (site.seen_at("/authorize").len(), site.issuing().count),
        (1, 4)
    );
    for token in ["access-5d1c07e2", "refresh-93be41aa"] {
        assert_eq!(sandbox.files_holding(token), [] as [std::path::PathBuf; 0]);
    }

    sandbox.write(".env", "");
    let again = sign_in(&sandbox);
    assert_ne!(again, line);
    sandbox.write(".env", line + &again);
    run(&sandbox, "mcp call shelf --tool look", 0);

    sandbox.manifest(&secret("mcp_sign_in_shelf")).request(
        "take",
        "GET",
        &other.url("/{{mcp_sign_in_shelf}}"),
        "",
    );
    run(&sandbox, "send take", 1);
    assert_eq!(other.seen(), []);

    let left = run(&sandbox, "mcp sign-out shelf", 1).stderr;
    assert!(
        left.contains("comes from ECHOLOT_SECRET_MCP_SIGN_IN_SHELF;"),
        "{left}"
    );
}
