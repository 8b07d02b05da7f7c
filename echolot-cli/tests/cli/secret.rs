//! `echolot secret`, on a machine without a keyring.

mod recognized;

use crate::support::{Sandbox, Server};

#[test]
fn without_a_keyring_it_declares_the_secret_and_names_the_variable() {
    let (mut sandbox, server) = (Sandbox::new(), Server::echo());
    sandbox.environment("prod", "");
    let set = sandbox.run_with_input(&["secret", "set", "card-pin", "-e", "prod"], "hunter2\n");
    insta::assert_snapshot!(set.exits(1).stderr, @r"
    `card-pin` is declared as a secret (environment prod).
    error: cannot store the secret `card-pin`: ECHOLOT_KEYCHAIN turns the keyring off; export ECHOLOT_SECRET_PROD__CARD_PIN instead, or add it to .env
    ");
    assert!(sandbox.files_holding("hunter2").is_empty());
    insta::assert_snapshot!(sandbox.run(&["secret", "list"]).exits(0).stdout, @"card-pin  environment prod  no value; set it, or export ECHOLOT_SECRET_PROD__CARD_PIN");

    sandbox.env("ECHOLOT_SECRET_PROD__CARD_PIN", "hunter2");
    insta::assert_snapshot!(sandbox.run(&["secret"]).exits(0).stdout, @"card-pin  environment prod  from ECHOLOT_SECRET_PROD__CARD_PIN");
    sandbox.request("pay", "GET", &server.url("/?pin={{card-pin}}"), "");
    sandbox.run(&["send", "pay", "-e", "prod"]).exits(0);
    assert_eq!(server.last().target, "/?pin=hunter2");

    sandbox.run(&["secret", "remove", "card-pin"]).exits(0);
    assert!(!sandbox.read("environments/prod.toml").contains("card-pin"));
    sandbox.run(&["secret", "remove", "card-pin"]).exits(64);
}

#[test]
fn one_process_variable_never_supplies_two_secrets() {
    let (mut sandbox, server) = (Sandbox::new(), Server::echo());
    sandbox.manifest(
        &["api-key", "API_KEY", "pin"]
            .map(echolot_testkit::secret)
            .concat(),
    );
    sandbox.request("other", "GET", &server.url("/?key={{API_KEY}}"), "");
    sandbox.request("pay", "GET", &server.url("/?pin={{pin}}"), "");
    sandbox.env("ECHOLOT_SECRET_API_KEY", "first-apis-key");
    sandbox.env("ECHOLOT_SECRET_PIN", "4711");
    let problem = sandbox.run(&["send", "other"]).exits(1).stderr;
    assert!(problem.contains("`API_KEY` or for `api-key`"), "{problem}");
    assert!(server.seen().is_empty());
    sandbox.run(&["send", "pay"]).exits(0);
}

#[test]
fn nothing_is_lost_or_shown_by_mistake() {
    let sandbox = Sandbox::new();
    sandbox.manifest("[[variables]]\nname = \"key\"\nvalue = \"plain\"\n");
    sandbox
        .run_with_input(&["secret", "set", "key"], "new")
        .exits(1);
    sandbox.run(&["secret", "remove", "key"]).exits(64);
    assert!(sandbox.read("workspace.toml").contains("plain"));

    for arguments in [
        &["secret", "set", "key", "hunter2"][..],
        &["secret", "set", "key=hunter2"],
    ] {
        assert!(!sandbox.run(arguments).exits(64).stderr.contains("hunter2"));
    }

    let declared = "[[variables]]\nname = \"token\"\nsecret = true\n";
    sandbox
        .environment("dev", declared)
        .environment("prod", declared);
    let unclear = sandbox.run(&["secret", "set", "token"]).exits(64);
    assert!(
        unclear
            .stderr
            .contains("(environment dev, environment prod)")
    );
}

#[test]
fn without_a_keyring_a_plain_variable_becomes_secret_once_it_is_exported() {
    let mut sandbox = Sandbox::new();
    sandbox.manifest(&echolot_testkit::variable("pin", "4711"));
    let first = sandbox.run(&["secret", "set", "pin"]).exits(1).stderr;
    assert!(
        first.contains("stays a plain variable; run this again"),
        "{first}"
    );
    sandbox.env("ECHOLOT_SECRET_PIN", "4711");
    sandbox.run(&["secret", "set", "pin"]).exits(0);
    assert!(sandbox.files_holding("4711").is_empty());
}
