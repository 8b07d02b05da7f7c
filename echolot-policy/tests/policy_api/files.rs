//! Rules files and hosts as people write them.

use echolot_policy::{Action, AgentRules, Host, HostPattern, Preset, Rule};

fn problem(text: &str) -> String {
    text.parse::<AgentRules>().unwrap_err().to_string()
}

#[test]
fn a_policy_file_reads_the_same_in_each_of_its_forms() {
    let mut expected = AgentRules::default().rule(Action::UnsafeSend, Rule::Allow);
    expected.max_requests = Some(5);
    for text in [
        "max-requests = 5\n[rules]\nunsafe-send = 'allow'",
        "echolot = 1\r\nmax-requests = 5\r\n[rules]\r\nunsafe-send = 'allow'\r\n",
        "[agents]\nmax-requests = 5\n[agents.rules]\nunsafe-send = 'allow'",
        "echolot = 1\nname = 'Shop'\n[agents]\nmax-requests = 5\nrules.unsafe-send = 'allow'",
    ] {
        assert_eq!(text.parse(), Ok(expected.clone()), "{text}");
    }
}

#[test]
fn mistakes_are_errors_with_the_line_and_the_valid_spellings() {
    let problems = [
        "[agents]\nmax-request = 5",
        "[rules]\n\nunsafe_send = 'allow'",
        "[rules]\nread = 'deny'",
        "[agent.rules]\nread = 'refuse'",
        "[rules]\nread = 'refuse'\n[agents]\nenabled = true",
        "allowed-hosts = ['https://shop.test/v1']",
        "max-requests = -1",
        "echolot = 2",
    ];
    insta::assert_snapshot!(problems.map(problem).join("\n"));
}

#[test]
fn a_version_follows_the_meaning_and_not_the_spelling() {
    let version = |text: &str| text.parse::<AgentRules>().unwrap().version();
    let plain = version("allowed-hosts = ['a.test', 'b.test']");
    assert_eq!(plain, version("# ours\nallowed-hosts=['B.test','a.test']"));
    assert_ne!(plain, version("allowed-hosts = ['a.test', 'c.test']"));
    assert_ne!(plain, version("allowed-hosts = ['a.test', 'b.test:80']"));
    assert_ne!(version("max-requests = 1"), version("max-requests = 2"));
}

#[test]
fn hosts_are_normalized() {
    assert_eq!(
        Host::new("API.Shop.test.", 443).to_string(),
        "api.shop.test:443"
    );
    assert_eq!(Host::new("0:0:0:0:0:0:0:1", 80), Host::new("[::1]", 80));
    assert_eq!(
        "https://Shop.test/".parse(),
        Ok(Host::new("shop.test", 443))
    );
    assert_eq!("[::1]:8080".parse(), Ok(Host::new("::1", 8080)));
    assert!("shop.test".parse::<Host>().is_err());
}

#[test]
fn a_pattern_covers_what_it_names_and_no_lookalike() {
    for (pattern, host, covered) in [
        ("shop.test", "shop.test:8443", true),
        ("shop.test:443", "shop.test:8443", false),
        ("http://shop.test", "shop.test:443", false),
        ("shop.test", "myshop.test:443", false),
        ("shop.test", "api.shop.test:443", false),
        ("shop.test", "shop.test.other.test:443", false),
        ("*.shop.test", "eu.api.shop.test:443", true),
        ("*.shop.test", "myshop.test:443", false),
        ("*.shop.test", "shop.test:443", false),
        ("::1", "[::1]:4010", true),
    ] {
        let matches = pattern.parse::<HostPattern>().unwrap();
        let matches = matches.matches(&host.parse().unwrap());
        assert_eq!(matches, covered, "{pattern} and {host}");
    }
    for pattern in [
        "",
        "*",
        "*.",
        "a b",
        "user@shop.test",
        "shop.test:https",
        "ftp://shop.test",
    ] {
        assert!(pattern.parse::<HostPattern>().is_err(), "{pattern}");
    }
}

#[test]
fn presets_have_names() {
    assert_eq!("readonly".parse(), Ok(Preset::Readonly));
    let error = "yolo".parse::<Preset>().unwrap_err().to_string();
    assert!(error.ends_with("use readonly, standard or permissive"));
}
