//! `echolot export`. What the exports do in the other tools is tested in `differential`.

use std::fs;
use std::path::Path;

use crate::support::Sandbox;

fn shop() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.manifest("[[variables]]\nname = \"token\"\nsecret = true\n[auth]\ntype = \"bearer\"\ntoken = \"{{token}}\"");
    sandbox.env("ECHOLOT_SECRET_TOKEN", "from-the-process-1");
    sandbox.write(".env", "pin=from-the-file-2");
    for (file, text) in [
        (
            "environments/prod.toml",
            "name = 'Prod'\nprotected = true\nvariables = [{name = 'pin', secret = true, value = 'left-behind-3'}]",
        ),
        ("requests/orders/_folder.toml", "name = 'Orders'"),
        (
            "requests/orders/list.req.toml",
            "name = 'List'\nurl = 'http://shop.test/?t={{$date(\"yyyy\")}}'\ntags = ['smoke']\nteardown = true\n\
             headers = [{name = 'X-Api-Key', value = 'f3a9c1d27be0'}]\n\
             assertions = [{target = 'openapi', check = 'matches-schema'}]\n\
             captures = [{variable = 'id', from = 'xml', path = '//id'}]\n[settings]\nretries = 2",
        ),
        (
            "requests/ping.req.toml",
            "name = 'Ping'\nurl = 'http://shop.test/ping'",
        ),
        (
            "requests/feed.ws.toml",
            "name = 'Feed'\nurl = 'ws://shop.test'",
        ),
    ] {
        sandbox.write(file, format!("echolot = 1\n{text}\n"));
    }
    sandbox.write("requests/ping.test.js", "pm.visualizer.set('x');");
    sandbox
}

#[test]
fn what_is_lost_is_named_and_no_secret_is_written() {
    let (sandbox, mut notes) = (shop(), String::new());
    for format in ["postman", "bruno"] {
        let out = sandbox.home().join(format);
        let output = sandbox
            .run(&["export", out.to_str().unwrap(), "--format", format])
            .exits(0);
        let text: String = output
            .stdout
            .lines()
            .map(|it| fs::read_to_string(it).unwrap())
            .collect();
        assert!(text.contains("{{token}}") && text.contains("pin"), "{text}");
        assert!(
            !text.contains("from-the-") && !text.contains("left-behind"),
            "{text}"
        );
        let files = output
            .stdout
            .replace(sandbox.home().to_str().unwrap(), "")
            .replace('\\', "/");
        notes += &format!("{files}{}\n", output.stderr);
    }
    insta::assert_snapshot!(notes);
}

#[test]
fn nothing_is_written_over_in_or_around_the_workspace() {
    let sandbox = shop();
    let export = |out: &Path| {
        sandbox.run(&[
            "export",
            out.to_str().unwrap(),
            "--format",
            "bruno",
            "--force",
        ])
    };
    let mut places = vec![
        ".".into(),
        "out".into(),
        "..".into(),
        sandbox.home().join("new/..").join(sandbox.root()),
    ];
    #[cfg(unix)]
    {
        let out = sandbox.home().join("linked");
        fs::create_dir_all(&out).unwrap();
        std::os::unix::fs::symlink(sandbox.root().join("requests"), out.join("teardown")).unwrap();
        places.push(out);
    }
    for place in places {
        let output = export(&place).exits(64);
        assert!(output.stderr.contains("in or around it"), "{output:?}");
    }
    assert!(!sandbox.exists("out") && !sandbox.exists("requests/orders/list.bru"));
}

#[test]
fn an_earlier_export_is_replaced_only_with_force() {
    let sandbox = shop();
    let out = sandbox.home().join("out");
    let export = |more: &[&str]| {
        sandbox.run(
            &[
                &["export", out.to_str().unwrap(), "--format", "bruno"],
                more,
            ]
            .concat(),
        )
    };
    export(&["--no-environments"]).exits(0);
    assert!(out.join("requests-1/ping.bru").exists() && !out.join("environments").exists());
    fs::write(out.join(".env"), "mine").unwrap();
    assert!(export(&[]).exits(64).stderr.contains("--force"));

    export(&["--force", "--folder", "Orders"]).exits(0);
    assert!(
        out.join("teardown/orders/list.bru").exists() && !out.join("requests-1/ping.bru").exists()
    );
    assert_eq!(fs::read_to_string(out.join(".env")).unwrap(), "mine");
    assert!(
        fs::read_to_string(out.join("collection.bru"))
            .unwrap()
            .contains("token: {{token}}")
    );
}

#[test]
fn a_broken_or_empty_workspace_gives_no_export() {
    let (broken, empty) = (shop(), Sandbox::new());
    broken.write("requests/ping.req.toml", "url = ");
    for (sandbox, problem) in [
        (broken, "ping.req.toml"),
        (empty, "no HTTP or GraphQL request"),
    ] {
        let out = sandbox.home().join("shop.json");
        let output = sandbox
            .run(&["export", out.to_str().unwrap(), "--format", "postman"])
            .exits(1);
        assert!(
            output.stderr.contains(problem) && !out.exists(),
            "{output:?}"
        );
    }
}
