//! What a workspace may read outside its directory.

use echolot_testkit::{Server, variable};
use serde_json::json;

use crate::support::Sandbox;

const PRIVATE: &str = "private-771";
const KEY: &str = "Zq7K9xmW4pLeRt2Vb8Nc5Hd3Js6Fg1Ya";

fn got(server: &Server, text: &str) -> bool {
    (server.seen().iter()).any(|it| it.target.contains(text) || it.text().contains(text))
}

#[test]
fn a_file_outside_is_sent_only_where_the_user_has_allowed_it() {
    let mut ways = vec![
        ("?f={{$file('../mine/a.txt')}}", ""),
        ("", "[body]\nstream-from = '../mine/a.txt'"),
        (
            "",
            "[body]\nsyntax = 'multipart'\nparts = [{ name = 'f', file = '../mine/a.txt' }]",
        ),
    ];
    ways.extend(cfg!(unix).then_some(("", "[body]\nstream-from = 'link/a.txt'")));
    for (query, more) in ways {
        let (server, sandbox) = (Server::echo(), Sandbox::new());
        sandbox.write("../mine/a.txt", PRIVATE).request(
            "a",
            "POST",
            &(server.url("/") + query),
            more,
        );
        #[cfg(unix)]
        std::os::unix::fs::symlink("../mine", sandbox.root().join("link")).unwrap();
        let refused = sandbox.run(&["send", "a"]).exits(1).stderr;
        assert!(
            refused.contains("`echolot policy allow file PATH`"),
            "{refused}"
        );
        sandbox.run(&["run"]).exits(1);
        assert_eq!(server.seen(), []);

        sandbox.run(&["run", "--file-root", "../mine"]).exits(0);
        assert!(got(&server, PRIVATE));
        sandbox
            .run(&["policy", "allow", "file", "../mine/a.txt"])
            .exits(0);
        sandbox.run(&["send", "a"]).exits(0);
        let arguments = [
            "tool",
            "send_request",
            r#"{"path": "a"}"#,
            "--policy",
            "permissive",
        ];
        sandbox.run(&arguments).exits(1);
        sandbox
            .run(&["policy", "allow", "file", "../mine/a.txt", "--revoke"])
            .exits(0);
        sandbox.run(&["send", "a"]).exits(1);
    }
}

#[test]
fn an_allowed_directory_covers_neither_hidden_files_nor_another_workspace_with_the_same_id() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .write("../mine/.ssh/key", PRIVATE)
        .write("../mine/a.txt", PRIVATE);
    sandbox.request(
        "key",
        "POST",
        &server.url("/"),
        "[body]\nstream-from = '../mine/.ssh/key'",
    );
    sandbox.request(
        "a",
        "POST",
        &server.url("/"),
        "[body]\nstream-from = '../mine/a.txt'",
    );
    for file in ["workspace.toml", "requests/a.req.toml"] {
        sandbox.write(format!("../clone/{file}"), sandbox.read(file));
    }
    sandbox
        .run(&["policy", "allow", "file", "../mine"])
        .exits(0);
    sandbox.run(&["send", "key"]).exits(1);
    sandbox.run(&["send", "a", "-w", "../clone"]).exits(1);
    assert_eq!(server.seen(), []);
    sandbox.run(&["send", "a"]).exits(0);
}

#[test]
fn what_git_keeps_for_a_checkout_is_not_the_workspaces() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    sandbox.write(".git/config", PRIVATE);
    sandbox.request(
        "a",
        "POST",
        &server.url("/"),
        "[body]\nstream-from = '.git/config'",
    );
    sandbox.run(&["send", "a"]).exits(1);
    assert_eq!(server.seen(), []);
}

#[test]
fn a_certificate_outside_needs_leave_too() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    sandbox.write("../mine.pem", "");
    sandbox.manifest("[[certificates]]\nhost = '*'\ncertificate = '../mine.pem'");
    let url = format!("https://{}/", server.host());
    let refused = sandbox.run(&["send", &url]).exits(1).stderr;
    assert!(
        refused.contains("mine.pem: a workspace reads outside"),
        "{refused}"
    );
}

#[test]
fn what_the_user_types_needs_no_leave_but_a_variable_of_the_workspace_does() {
    let (server, mut sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .env("CLOUD_SECRET_KEY", KEY)
        .write("../a.txt", PRIVATE);
    sandbox.manifest(&variable("theirs", "{{$file(\"../a.txt\")}}"));
    let url = server.url("/");
    sandbox.run(&["send", &url, "-d", "{{theirs}}"]).exits(1);
    assert_eq!(server.seen(), []);
    sandbox
        .run(&["send", &url, "--data-file", "../a.txt"])
        .exits(0);
    sandbox
        .run(&[
            "send",
            &url,
            "-d",
            "{{$file('../a.txt')}} {{$env('CLOUD_SECRET_KEY')}}",
        ])
        .exits(0);
    assert_eq!(server.last().text(), format!("{PRIVATE} {KEY}"));
}

#[test]
fn a_credential_in_a_process_variable_is_read_only_where_the_user_has_allowed_it() {
    let (server, mut sandbox) = (Server::echo(), Sandbox::new());
    sandbox.env("MY_CLOUD_KEY", KEY).env("ORDER", "7");
    sandbox.env("DATABASE_URL", &format!("postgres://app:{KEY}@db.test/app"));
    sandbox.request("order", "GET", &server.url("/{{$env('ORDER')}}"), "");
    sandbox.run(&["send", "order"]).exits(0);
    for name in ["MY_CLOUD_KEY", "DATABASE_URL"] {
        let url = server.url(&format!("/?k={{{{$env('{name}')}}}}"));
        sandbox.request("a", "GET", &url, "");
        let refused = sandbox.run(&["send", "a"]).exits(1).stderr;
        assert!(
            refused.contains(&format!("`echolot policy allow env {name}`")),
            "{refused}"
        );
    }
    assert!(!got(&server, KEY));
    sandbox
        .run(&["send", "a", "--allow-env", "DATABASE_URL"])
        .exits(0);
    sandbox
        .run(&["policy", "allow", "env", "DATABASE_URL"])
        .exits(0);
    sandbox.run(&["send", "a"]).exits(0);
    assert_eq!(
        sandbox.run(&["policy", "allow"]).stdout,
        "env DATABASE_URL\n"
    );
}

#[test]
fn the_import_tool_reaches_the_repository_or_else_only_files_beside_the_workspace() {
    let sandbox = Sandbox::new();
    let import = |source: &str| {
        let arguments = json!({"source": source}).to_string();
        sandbox
            .run(&["tool", "import", &arguments, "--policy", "permissive"])
            .code
    };
    for file in ["../beside.sh", "../api/docs/deep.sh", "../.private/a.sh"] {
        sandbox.write(file, "curl http://shop.test/orders\n");
    }
    assert_eq!([import("beside.sh"), import("api/docs/deep.sh")], [0, 1]);
    sandbox.write("../.git/HEAD", "");
    assert_eq!(
        [import("api/docs/deep.sh"), import(".private/a.sh")],
        [0, 1]
    );
}
