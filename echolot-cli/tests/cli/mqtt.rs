//! `echolot mqtt`, and saved MQTT requests under the other commands.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;

use echolot_testkit::{Broker, secret, variable};

use crate::by_hand::run;
use crate::support::Sandbox;

fn site() -> (Broker, Sandbox) {
    let (broker, mut sandbox) = (Broker::start(), Sandbox::new());
    sandbox
        .env("ECHOLOT_MQTT_PASSWORD", "pw-5531-secret")
        .env("ECHOLOT_SECRET_KEY", "pw-5531-secret")
        .manifest(
            &(variable("broker", &broker.url()) + &variable("town", "bern") + &secret("key")),
        );
    (broker, sandbox)
}

#[test]
fn subscribe_prints_a_line_a_message_and_names_refusals() {
    let (_broker, sandbox) = site();
    let output = run(
        &sandbox,
        "mqtt subscribe {{broker}} stored denied/# --count 2",
        0,
    );
    assert_eq!(output.stdout, "stored 1\nstored 2\n");
    assert_eq!(
        output.stderr,
        "! the broker refused the subscription to denied/# (135 Not authorized)\n"
    );
    assert_eq!(
        run(
            &sandbox,
            "mqtt subscribe {{broker}} stored --count 1 --json -i",
            0
        )
        .stdout,
        "{\"topic\":\"stored\",\"payload\":\"1\",\"qos\":1,\"retain\":false}\n"
    );
    for (more, code, expected) in [
        ("denied", 1, "refused every subscription"),
        (
            "a -u ann --password pw1",
            1,
            "refused the connection: 134 Bad user name or password",
        ),
        ("a --client-id old --listen 0.1", 0, "3.1.1 is spoken"),
        ("a#", 64, "no topic filter"),
        ("a --qos 3", 64, "0, 1 or 2"),
    ] {
        let said = run(
            &sandbox,
            &format!("mqtt subscribe {{{{broker}}}} {more}"),
            code,
        )
        .stderr;
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn subscribe_ends_when_nobody_reads_it() {
    let (broker, sandbox) = site();
    let mut command = sandbox.command(&["mqtt", "subscribe", &broker.url(), "flood"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next();
    assert_eq!(first.unwrap().unwrap(), "flood again");
    assert!(child.wait().unwrap().success());
}

#[test]
fn publish_sends_a_message_or_each_line_as_it_is() {
    let (broker, sandbox) = site();
    run(
        &sandbox,
        "mqtt publish {{broker}} t/{{town}} -m -4.5 --retain -u ann",
        0,
    );
    assert_eq!(
        broker.seen(),
        [
            "CONNECT 5 * clean=1 ping=60 ann pw-5531-secret",
            "PUBLISH t/bern qos=0 retain=1 -4.5",
            "DISCONNECT"
        ]
    );
    assert_eq!(sandbox.files_holding("pw-5531-secret"), [] as [PathBuf; 0]);

    for topic in ["t/bern", "t/{{town}}"] {
        let before = broker.seen().len();
        let words = [
            "mqtt",
            "publish",
            "{{broker}}",
            topic,
            "--qos",
            "1",
            "--client-id",
            "small",
        ];
        let output = sandbox
            .run_with_input(&words, "one\r\n{{key}}\n\n4\nlast")
            .exits(0);
        assert_eq!(
            output.stderr,
            "Published 5 messages, which the broker has acknowledged.\n"
        );
        let lines = ["one", "{{key}}", "", "4", "last"]
            .map(|it| format!("PUBLISH t/bern qos=1 retain=0 {it}"));
        assert_eq!(broker.seen()[before + 1..before + 6], lines);
    }
    let said = run(&sandbox, "mqtt publish {{broker}} denied -m x --qos 1", 1).stderr;
    assert_eq!(
        said,
        "! the broker refused a message to denied (135 Not authorized)\n"
    );
}

#[test]
fn send_takes_lines_and_saves_them_as_a_request() {
    let (broker, sandbox) = site();
    let lines = "-d 'subscribe t/# qos=1' -d 'publish t/a retain=true {\"on\": true}'";
    let sent = run(
        &sandbox,
        &format!("send {} --count 1 --save Echo {lines}", broker.url()),
        0,
    );
    assert_eq!(sent.stdout, "t/a {\"on\": true}\n");
    let file = sandbox.read("requests/echo.mqtt.toml");
    assert!(
        file.contains("[[subscriptions]]\nfilter = \"t/#\"\nqos = 1\n"),
        "{file}"
    );
    assert_eq!(run(&sandbox, "send echo", 0).stdout, sent.stdout);
}

#[test]
fn one_entry_is_one_message_and_a_wrong_one_is_an_error() {
    let (broker, sandbox) = site();
    let url = broker.url();
    let messages = [
        "publish t qos=1 one\nwill be late",
        "publish t pos=1 \n",
        "publish t -- retain it",
    ];
    let arguments = serde_json::json!({"url": url, "messages": messages}).to_string();
    let words = ["tool", "send_request", &arguments, "--policy", "permissive"];
    let shown = sandbox.run_with_input(&words, "").exits(0).stdout;
    assert!(shown.contains("all acknowledgements arrived"), "{shown}");
    let payloads = [
        "1 retain=0 one\nwill be late",
        "0 retain=0 pos=1 \n",
        "0 retain=0 retain it",
    ];
    assert_eq!(
        broker.seen()[1..4],
        payloads.map(|it| format!("PUBLISH t qos={it}"))
    );

    for (entry, problem) in [
        ("subscibe t/#", "did you mean `subscribe`?"),
        ("hello there", "is written like"),
        ("publish 'lamps/1' on", "in double ones"),
        ("publish lamps/1{\"on\":1}", "put a space"),
        ("publish t -q 1 on", "the option `qos`"),
        ("publish t qos:1 on", "the option `qos`"),
        ("publish t on\npublish t off", "a further entry"),
        ("publish t qso=1 on", "the option `qos`"),
        ("publish t qos=1 retain on", "the option `retain`"),
        ("publish t on qos=1", "the option `qos`"),
        ("subscribe t retain=true", "no option `retain`"),
        ("client-id a\npublish t on", "one line"),
    ] {
        let words = ["send", &url, "-d", "publish wrong a", "-d", entry];
        let said = sandbox.run_with_input(&words, "").exits(64).stderr;
        assert!(said.contains(problem), "{said}");
    }
    assert!(!broker.seen().concat().contains("wrong"));
}

#[test]
fn send_publishes_its_input_and_reports_the_brokers_answers() {
    let (broker, sandbox) = site();
    let words = [
        "send",
        &broker.url(),
        "-d",
        "subscribe t/#",
        "--count",
        "1",
        "-v",
    ];
    let output = sandbox
        .run_with_input(&words, "publish t/a qos=1 on\n")
        .exits(0);
    assert_eq!(output.stdout, "t/a on\n");
    for part in ["< subscribed: t/# (QoS 0)", "1 message arrived"] {
        assert!(output.stderr.contains(part), "{}", output.stderr);
    }
    let said = sandbox
        .run_with_input(&words, "subscribe b\n")
        .exits(1)
        .stderr;
    assert!(
        said.contains("line 1 of the input: only `publish`"),
        "{said}"
    );
}

#[test]
fn publish_takes_a_payload_and_a_login_as_send_does() {
    let (broker, sandbox) = (Broker::start(), Sandbox::new());
    sandbox.manifest(&variable("broker", &broker.url()));
    run(
        &sandbox,
        "mqtt publish {{broker}} t on -u ann:pw-5531-secret",
        0,
    );
    let expected = [
        "CONNECT 5 * clean=1 ping=60 ann pw-5531-secret",
        "PUBLISH t qos=0 retain=0 on",
    ];
    assert_eq!(broker.seen()[..2], expected);
    let said = run(&sandbox, "mqtt publish {{broker}} t", 64).stderr;
    assert!(said.contains("nothing was published"), "{said}");
}

#[test]
fn a_run_listens_as_long_as_it_is_told_and_curl_says_why_it_has_no_command() {
    let (_broker, sandbox) = site();
    let file = "url = '{{broker}}'\nsubscriptions = [{filter = 'quiet'}]\nassertions = [{target = 'close', check = 'exists'}]";
    sandbox.write("requests/quiet.mqtt.toml", file);
    let shown = run(&sandbox, "run --listen 0.1", 1).stdout;
    assert!(shown.contains("stopped listening after 0.1 s"), "{shown}");
    let said = run(&sandbox, "curl quiet", 1).stderr;
    assert!(
        said.contains("only HTTP and GraphQL requests have a curl command"),
        "{said}"
    );
}

#[test]
fn a_saved_request_is_run_validated_and_gated() {
    let (broker, sandbox) = site();
    let file = |more: &str| {
        format!(
            "echolot = 1\nurl = '{{{{broker}}}}'\nauth = {{type = 'basic', username = 'ann', password = '{{{{key}}}}'}}\n{more}"
        )
    };
    let echo = "subscriptions = [{filter = 't/#'}]\nmessages = [{topic = 't/a', payload = 'key {{key}}', qos = 1}]\nsettings = {stop-after-messages = 1}\nassertions = [{target = 'message-count', check = 'equals', expected = '1'}]";
    let listen = "subscriptions = [{filter = 'stored'}]\nsettings = {stop-after-messages = 3}";
    sandbox
        .write("requests/echo.mqtt.toml", file(echo))
        .write("requests/listen.mqtt.toml", file(listen));
    run(&sandbox, "validate", 0);
    assert!(run(&sandbox, "run", 0).stdout.contains("2 passed"));
    run(&sandbox, r#"tool send_request '{"path": "listen"}'"#, 0);
    let before = broker.seen().len();
    run(&sandbox, r#"tool send_request '{"path": "echo"}'"#, 1);
    assert_eq!(broker.seen().len(), before);
    let shown = run(
        &sandbox,
        r#"tool send_request '{"path": "echo"}' --policy permissive"#,
        0,
    )
    .stdout;
    assert!(
        shown.contains("key ••••••(key)") && !shown.contains("pw-5531"),
        "{shown}"
    );
    assert_eq!(sandbox.files_holding("pw-5531-secret"), [] as [PathBuf; 0]);

    for (subscription, problem) in [
        ("filter = 'a/#/b'", "no topic filter"),
        ("filter = 'a', nolocal = true", "did you mean `no-local`?"),
    ] {
        let keys = format!("subscriptions = [{{{subscription}}}]");
        sandbox.write("requests/listen.mqtt.toml", file(&keys));
        let said = run(&sandbox, "validate", 1).stderr;
        assert!(said.contains(problem), "{said}");
    }
}

#[test]
fn an_agent_may_only_listen_under_a_random_id_without_asking() {
    let (broker, sandbox) = site();
    for (keys, is_safe) in [
        (
            "subscriptions = [{filter = 'a/#', qos = 2}]\nmessages = [{topic = 'a', enabled = false}]",
            true,
        ),
        ("messages = [{topic = 'a'}]", false),
        ("will = {topic = 'a'}", false),
        ("client-id = 'pump-3'", false),
        ("subscriptions = [{filter = '$share/workers/jobs'}]", false),
    ] {
        let (url, before) = (broker.url(), broker.seen().len());
        let file = format!("url = '{url}'\nsettings = {{stop-after-acks = true}}\n{keys}");
        sandbox.write("requests/one.mqtt.toml", file);
        let code = i32::from(!is_safe);
        run(&sandbox, r#"tool send_request '{"path": "one"}'"#, code);
        let is_connection = |line: &String| line.starts_with("CONNECT");
        let has_connected = broker.seen()[before..].iter().any(is_connection);
        assert_eq!(has_connected, is_safe, "{keys}");
    }
}
