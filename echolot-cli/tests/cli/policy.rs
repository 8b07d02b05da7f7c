//! `echolot policy`.

mod starting;

use echolot_testkit::Server;

use crate::support::Sandbox;

fn shop() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.env("ECHOLOT_SECRET_TOKEN", "tok-4f9a1c77e2b0");
    let base = |host| format!("[[variables]]\nname = 'base'\nvalue = 'http://{host}'");
    sandbox.manifest("[[variables]]\nname = 'token'\nsecret = true\n[agents]\nmax-requests = 50\nrules.unsafe-send = 'allow'");
    sandbox.environment("dev", &base("127.0.0.1:1"));
    sandbox.environment(
        "prod",
        &format!("protected = true\n{}", base("127.0.0.1:2")),
    );
    sandbox.request("orders/list", "GET", "{{base}}/orders?key={{token}}", "");
    sandbox.request("orders/create", "POST", "{{base}}/orders", "");
    sandbox
}

fn transcript(sandbox: &Sandbox, commands: &[&[&str]]) -> String {
    let run = |words: &&[&str]| {
        let output = sandbox.run(&[&["policy"], *words].concat());
        format!(
            "$ echolot policy {} ({})\n{}{}",
            words.join(" "),
            output.code,
            output.stdout,
            output.stderr
        )
    };
    commands.iter().map(run).collect::<Vec<_>>().join("\n")
}

#[test]
fn explain_trust_and_hosts() {
    insta::assert_snapshot!(transcript(
        &shop(),
        &[
            &["explain"],
            &["explain", "orders", "-e", "dev"],
            &[
                "explain",
                "DELETE",
                "http://127.0.0.1:2/orders/7",
                "--policy",
                "permissive"
            ],
            &["explain", "http://127.0.0.1:3/?k={{token}}", "--json"],
            &["explain", "delete_item", r#"{"path": "orders/list"}"#],
            &["explain", "list_requests"],
            &["explain", "order"],
            &["trust"],
            &["explain", "orders/create", "-e", "dev"],
            &["hosts", "add", "localhost"],
            &["hosts"],
            &["hosts", "remove", "127.0.0.1:1"],
        ]
    ));
}

#[test]
fn explaining_performs_nothing() {
    let (sandbox, server) = (Sandbox::new(), Server::echo());
    sandbox.request("ping", "GET", &server.url("/"), "");
    let create = r#"{"name": "New", "url": "{{base}}"}"#;
    for call in [&["ping"][..], &["create_request", create]] {
        let output =
            sandbox.run(&[&["policy", "explain", "--policy", "permissive"], call].concat());
        assert!(output.stdout.starts_with("allow"), "{}", output.stderr);
    }
    assert!(server.seen().is_empty() && !sandbox.exists("requests/new.req.toml"));
}

#[test]
fn a_host_that_an_agent_saved_is_new_in_the_next_process_until_it_is_trusted() {
    let (sandbox, server) = (Sandbox::new(), Server::echo());
    let create = format!(r#"{{"name": "Stray", "url": "{}"}}"#, server.url("/"));
    sandbox
        .run(&["tool", "create_request", &create, "--policy", "permissive"])
        .exits(0);
    let send = [
        "tool",
        "send_request",
        r#"{"path": "stray"}"#,
        "--policy",
        "permissive",
    ];
    let refused = sandbox.run(&send).exits(1).stdout;
    assert!(
        refused.contains(&format!("echolot policy hosts add {}", server.host())),
        "{refused}"
    );
    assert!(server.seen().is_empty());

    assert!(
        sandbox
            .run(&["policy", "trust"])
            .exits(0)
            .stdout
            .contains(server.host())
    );
    sandbox.run(&send).exits(0);
}

#[test]
fn a_policy_file_is_read_as_people_save_it() {
    let sandbox = Sandbox::new();
    let text = "[rules]\r\ndestructive = \"allow\"\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let file = sandbox.root().join("ci.toml");
    let explain = [
        "policy",
        "explain",
        "--json",
        "--policy-file",
        file.to_str().unwrap(),
    ];
    for bytes in [
        text.as_bytes(),
        format!("\u{feff}{text}").as_bytes(),
        &utf16,
    ] {
        sandbox.write("ci.toml", bytes);
        assert!(
            sandbox
                .run(&explain)
                .exits(0)
                .stdout
                .contains(r#""destructive": "allow""#)
        );
    }
    sandbox.write("ci.toml", "[rules]\ndestructiv = 'allow'");
    assert!(
        sandbox
            .run(&explain)
            .exits(64)
            .stderr
            .contains("ci.toml:2: unknown variant `destructiv`")
    );
}
