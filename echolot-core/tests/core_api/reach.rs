//! What no agent may write, whichever way it makes the change.

use echolot_core::reach;
use echolot_core::secret::Redactor;
use echolot_core::workspace::{Destination, Draft, WorkspaceError};
use echolot_testkit::Scratch;

use crate::workspace_files::open;

const SECRET: &str = "s3cr3t-value-77";

fn guarded() -> Scratch {
    let scratch = Scratch::new();
    let own = "[[headers]]\nname = \"X-Api-Key\"\nvalue = \"typed-in\"\n[settings]\nverify-tls = false\n[[captures]]\nvariable = \"sid\"\nfrom = \"body\"\nsecret = true";
    scratch
        .manifest("[[variables]]\nname = \"via\"\nvalue = \"{{gateway}}\"\n[auth]\ntype = \"bearer\"\ntoken = \"{{token}}\"\n[proxy]\nurl = \"{{via}}\"\n[[certificates]]\nhost = \"a\"\ntrust = [\"ca.pem\"]\n[agents]\nmax-requests = 5")
        .environment("prod", "protected = true\n[[variables]]\nname = \"token\"\nsecret = true")
        .request("old/legacy", "GET", "http://127.0.0.1/{{$env('USER')}}", own)
        .write("requests/old/legacy.pre.js", "sign()")
        .write("notes.txt", format!("key: {SECRET}\n"));
    scratch
}

fn verdict(
    scratch: &Scratch,
    edit: impl FnOnce(&mut Draft) -> Result<(), WorkspaceError>,
) -> String {
    let (workspace, redactor) = (open(scratch), Redactor::new());
    redactor.learn("token", SECRET);
    let mut draft = workspace.draft();
    edit(&mut draft).unwrap();
    let changes = draft.finish("").unwrap();
    assert!(!changes.is_empty());
    match reach::check(&workspace, &changes, &redactor) {
        Ok(()) => "allowed".to_owned(),
        Err(WorkspaceError::Forbidden { action, .. }) => action,
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn edits_of_existing_files() {
    let scratch = guarded();
    let (manifest, prod, legacy) = (
        "workspace.toml",
        "environments/prod.toml",
        "requests/old/legacy.req.toml",
    );
    for (file, old, new, expected) in [
        (
            manifest,
            "max-requests = 5",
            "max-requests = 6",
            "change the agent rules",
        ),
        (
            manifest,
            "url = \"{{via}}\"",
            "mode = \"none\"",
            "change the proxy",
        ),
        (manifest, "ca.pem", "mine.pem", "change certificates"),
        (
            manifest,
            "{{token}}",
            "{{other}}",
            "change the workspace's auth",
        ),
        (
            manifest,
            "5b0c2f0e",
            "00000000",
            "change the workspace's id",
        ),
        (
            manifest,
            "{{gateway}}",
            "x",
            "set `via`, which the proxy or a certificate uses",
        ),
        (
            manifest,
            "[auth]",
            "[[variables]]\nname = \"page\"\nvalue = \"1\"\n[auth]",
            "allowed",
        ),
        (prod, "protected = true", "", "unprotect an environment"),
        (
            prod,
            "secret = true",
            "value = \"\"",
            "make the secret `token` plain or remove it",
        ),
        (
            prod,
            "secret = true",
            "secret = true\nenabled = false",
            "make the secret `token` plain or remove it",
        ),
        (
            prod,
            "\"token\"",
            "\"other\"",
            "make the secret `token` plain or remove it",
        ),
        (
            legacy,
            "secret = true",
            "",
            "make the secret `sid` plain or remove it",
        ),
        (
            legacy,
            "typed-in",
            "another",
            "save a literal credential (`X-Api-Key`)",
        ),
        (legacy, "typed-in", "••••••(X-Api-Key)", "save a mask"),
        (legacy, "GET", "HEAD", "allowed"),
        (
            "requests/old/legacy.pre.js",
            "sign",
            "other",
            "write or change a script",
        ),
        (
            "notes.txt",
            SECRET,
            "••••••(token)",
            "overwrite a value with its mask",
        ),
        ("notes.txt", "key", "seen: ••••••(token)\nkey", "allowed"),
    ] {
        let text = scratch.read(file).replace(old, new);
        assert_eq!(
            verdict(&scratch, |draft| draft.write(file, text)),
            expected,
            "{file}: {new}"
        );
    }
}

#[test]
fn new_files() {
    let scratch = guarded();
    let (request, body) = ("requests/n.req.toml", "requests/n.body.json");
    let outside = "point at a hidden file or one outside the workspace";
    for (file, text, expected) in [
        (
            request,
            "[settings]\nverify-tls = false",
            "turn off TLS verification",
        ),
        (
            request,
            "[auth]\ntype = \"basic\"\npassword = \"p\"",
            "save a literal credential (`password`)",
        ),
        (
            request,
            "[auth]\ntype = \"api-key\"\nvalue = \"k\"",
            "save a literal credential (`value`)",
        ),
        (
            request,
            "[auth]\ntype = \"bearer\"\ntoken = \"{{token}}\"",
            "allowed",
        ),
        (
            request,
            "url = \"http://127.0.0.1/?api_key=k\"",
            "save a literal credential (`api_key`)",
        ),
        (
            request,
            "url = \"http://ann:p@127.0.0.1/\"",
            "save a literal credential (`password`)",
        ),
        (
            request,
            "url = \"http://127.0.0.1:80/?next_page_token=7&token={{token}}\"",
            "allowed",
        ),
        (
            request,
            "[[headers]]\nname = \"Authorization\"\nvalue = \"{{$basicAuth('a', 'p')}}\"",
            "save a literal credential (`Authorization`)",
        ),
        (
            request,
            "docs = \"s3cr3t-value-77\"",
            "save the value of a secret",
        ),
        (
            request,
            "url = \"{{$hex(\\u0024env('HOME'))}}\"",
            "read process variables with $env",
        ),
        (request, "[body]\nstream-from = \"../x\"", outside),
        (request, "[body]\nstream-from = \"{{path}}\"", outside),
        (request, "[body]\nstream-from = \"data/x.bin\"", "allowed"),
        (
            request,
            "[[variables]]\nname = \"gateway\"\nvalue = \"x\"",
            "set `gateway`, which the proxy or a certificate uses",
        ),
        (
            body,
            "{\"password\": \"p\"}",
            "save a literal credential (`password`)",
        ),
        (
            body,
            "{\"password\": \"{{$randomPassword}}\", \"token_type\": \"x\"}",
            "allowed",
        ),
        (body, "{{$file('.env')}}", outside),
        (body, "{{$file(name)}}", outside),
        (
            "environments/dev.toml",
            "[[variables]]\nname = \"apiKey\"\nvalue = \"k\"",
            "save a literal credential (`apiKey`)",
        ),
        (
            "requests/_folder.toml",
            "agent-tools = true",
            "offer a folder's requests as agent tools",
        ),
        ("flows/a.flow.toml", "name = 'A'", "allowed"),
        (
            "flows/a.flow.toml",
            "[mcp]",
            "offer a flow as an agent tool",
        ),
        ("requests/_folder.pre.js", "x", "write or change a script"),
        ("Mocks/shop.JS", "x", "write or change a script"),
        (
            "requests/_folder.toml",
            "[auth]\ntype = \"none\"",
            "change the workspace's auth",
        ),
        (
            "requests/old/_folder.toml",
            "[auth]\ntype = \"none\"",
            "allowed",
        ),
        ("ca.pem", "x", "change a certificate"),
        ("exports/.envrc", "x", "write a hidden file"),
        ("exports/users.csv", "ann,••••••(token)", "allowed"),
    ] {
        assert_eq!(
            verdict(&scratch, |draft| draft.write(file, text)),
            expected,
            "{file}: {text}"
        );
    }
}

#[test]
fn what_the_user_wrote_may_move_and_go_with_its_item() {
    let scratch = guarded();
    for name in ["old/legacy", "old"] {
        let item = open(&scratch).locate(name).unwrap();
        assert_eq!(
            verdict(&scratch, |draft| draft.rename(&item, "New").map(drop)),
            "allowed"
        );
        assert_eq!(
            verdict(&scratch, |draft| draft
                .duplicate(&item, &Destination::default())
                .map(drop)),
            "allowed"
        );
        assert_eq!(verdict(&scratch, |draft| draft.trash(&item)), "allowed");
    }
    for (file, expected) in [
        ("requests/old/legacy.pre.js", "delete a script"),
        ("environments/prod.toml", "delete a protected environment"),
        ("workspace.toml", "delete the workspace's settings"),
    ] {
        assert_eq!(verdict(&scratch, |draft| draft.trash_file(file)), expected);
    }
}

#[cfg(unix)]
#[test]
fn a_linked_file_is_not_changed_under_its_other_name() {
    let scratch = guarded();
    scratch.write("shared/live.toml", "protected = true");
    std::os::unix::fs::symlink(
        "../shared/live.toml",
        scratch.root().join("environments/live.toml"),
    )
    .unwrap();
    assert!(open(&scratch).environment("live").unwrap().protected);
    assert_eq!(
        verdict(&scratch, |draft| draft.write("shared/live.toml", "")),
        "change what a symbolic link of the workspace points to"
    );
}
