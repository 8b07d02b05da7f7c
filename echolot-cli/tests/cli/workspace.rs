//! `init`, `list`, `item`, `env` and `settings`.

use crate::support::Sandbox;

/// Runs each command, and gives what a user would have seen.
fn transcript(sandbox: &Sandbox, commands: &[&[&str]]) -> String {
    let shown = commands.iter().map(|arguments| {
        let output = sandbox.run(arguments);
        let exit = if output.code == 0 {
            String::new()
        } else {
            format!("(exit {})\n", output.code)
        };
        format!(
            "$ echolot {}\n{}{}{exit}",
            arguments.join(" "),
            output.stdout,
            output.stderr
        )
    });
    shown.collect()
}

#[test]
fn init_makes_a_workspace_once() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init", "../new/books.echolot"]).exits(0);
    let manifest = sandbox.read("../new/books.echolot/workspace.toml");
    assert!(
        manifest.starts_with("echolot = 1\nid = \"") && manifest.ends_with("name = \"books\"\n")
    );
    assert!(
        sandbox.exists("../new/books.echolot/requests")
            && sandbox.exists("../new/books.echolot/.gitattributes")
    );

    sandbox.run(&["init", "../new/books.echolot"]).exits(64);
    assert_eq!(
        sandbox.read("../new/books.echolot/workspace.toml"),
        manifest
    );
    assert_eq!(
        sandbox
            .run(&["list", "-w", "../new", "--json"])
            .exits(0)
            .stdout,
        "[]\n"
    );
    assert!(
        sandbox
            .run(&["list", "-w", "nowhere"])
            .exits(64)
            .stderr
            .contains("echolot init")
    );
}

#[test]
fn items_are_listed_and_rearranged() {
    let sandbox = Sandbox::new();
    sandbox
        .write("requests/bad.req.toml", "name = ")
        .write("requests/feed.ws.toml", "name = \"Feed\\u001b[2J\"");
    insta::assert_snapshot!(transcript(
        &sandbox,
        &[
            &[
                "item",
                "new-request",
                "Create order",
                "{{base}}/orders",
                "-X",
                "POST",
                "--folder",
                "Orders/Admin tools"
            ],
            &[
                "item",
                "new-request",
                "Get order",
                "{{$responseHeader('orders/admin-tools/create-order', 'location')}}",
                "--folder",
                "orders"
            ],
            &["item", "move", "Create order", "orders", "--position", "1"],
            &["item", "duplicate", "Get order"],
            &["item", "rename", "orders", "Bestellungen"],
            &["item", "trash", "Create order"],
            &["item", "restore", "bestellungen/create-order"],
            &["item", "move", "bestellungen", "bestellungen/admin-tools"],
            &["item", "trash", "Create ordr"],
            &["list"],
        ]
    ));
}

#[test]
fn environments_are_made_changed_and_chosen() {
    let sandbox = Sandbox::new();
    sandbox.environment("prod", "[[variables]]\nname = \"token\"\nsecret = true");
    insta::assert_snapshot!(transcript(
        &sandbox,
        &[
            &["env", "new", "Local dev", "base=http://127.0.0.1:8080/?a=b"],
            &["env", "new", "local DEV"],
            &["env", "set", "Local dev", "offset", "-1"],
            &["env", "set", "prod", "token=f3a9c1"],
            &["env", "protect", "prod"],
            &["env", "use", "local"],
            &["env", "use", "local-dev"],
            &["env", "list"],
            &["env", "list", "local-dev"],
            &["env", "trash", "local-dev"],
            &["env"],
        ]
    ));
}

#[test]
fn settings_are_checked_before_they_are_saved() {
    insta::assert_snapshot!(transcript(
        &Sandbox::new(),
        &[
            &["settings", "set", "assistant.ask-less", "true"],
            &[
                "settings",
                "set",
                "hidden-patterns",
                "CUST-\\d+",
                "[a-z]{40}"
            ],
            &["settings", "set", "hidden-patterns", "("],
            &["settings", "set", "comments", "maybe"],
            &["settings", "get", "askless"],
            &["settings", "get", "ask-less"],
            &["settings", "get"],
        ]
    ));
}
