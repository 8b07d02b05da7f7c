//! Saved MQTT requests.

use std::sync::Arc;

use echolot_core::exchange::{Direction, Message};
use echolot_core::secret::Secrets;
use echolot_core::send::{Engine, Exchange, SendSpec};
use echolot_core::workspace::{ItemPath, Workspace};
use echolot_testkit::{Broker, Scratch, Server, secret, variable};
use serde_json::json;

const ACKS: &str = "[settings]\nstop-after-acks = true\n";

fn engine(url: &str, keys: &str) -> (Scratch, Engine) {
    let scratch = Scratch::new();
    let file = format!("echolot = 1\nname = 'One'\nurl = '{url}'\n{keys}");
    scratch
        .manifest(&(variable("town", "be\"rn") + &secret("password")))
        .write("requests/one.mqtt.toml", file);
    let secrets = Secrets::default().with_value("password", "pw-5531-secret");
    let builder = Engine::builder(Workspace::open(scratch.root()).unwrap());
    (scratch, builder.secrets(secrets).build().unwrap())
}

fn one() -> SendSpec {
    SendSpec::saved(ItemPath::new("one").unwrap())
}

async fn try_send(url: &str, keys: &str) -> Result<Arc<Exchange>, String> {
    let (_scratch, engine) = engine(url, keys);
    engine.send(one()).await.map_err(|error| error.to_string())
}

async fn send(broker: &Broker, keys: &str) -> Arc<Exchange> {
    try_send(&broker.url(), keys).await.unwrap()
}

fn received(exchange: &Exchange) -> Vec<Message> {
    let all = exchange.response.messages().map(Result::unwrap);
    all.filter(|it| it.direction == Direction::Received)
        .collect()
}

fn ending(exchange: &Exchange) -> String {
    exchange.response.ending.as_ref().unwrap().to_string()
}

#[tokio::test]
async fn both_versions_carry_every_part_of_a_request() {
    for (version, level, stays) in [("5", 5, " stays"), ("'3.1.1'", 4, "")] {
        let broker = Broker::start();
        let keys = format!(
            r#"version = {version}
client-id = "unit-7"
clean-start = false
keep-alive = 30
auth = {{type = "basic", username = "ann", password = "{{{{password}}}}"}}
will = {{topic = "gone", payload = "bye", qos = 1, retain = true}}
subscriptions = [{{filter = "w/+", qos = 2}}, {{filter = "off", enabled = false}}]
messages = [
  {{topic = "w/a", payload = '{{"town": "{{{{town}}}}"}}'}},
  {{topic = "w/off", enabled = false}},
  {{topic = "w/b", payload = 4.5, qos = 1, retain = true}},
  {{topic = "w/c", qos = 2}},
]
assertions = [{{target = "message", on = "w/+", path = "$.town", check = "equals", expected = 'be"rn'}}]
captures = [{{variable = "degrees", from = "last-message", on = "w/b", path = "$"}}]
settings = {{stop-after-messages = 3}}"#
        );
        let exchange = send(&broker, &keys).await;
        assert_eq!(exchange.response.status, 200);
        assert_eq!(
            (exchange.checks.len(), exchange.failed_checks().count()),
            (1, 0)
        );
        assert_eq!(exchange.captures[0].outcome.as_ref().unwrap().value, "4.5");
        let details = received(&exchange).into_iter().map(|it| json!(it.details));
        assert_eq!(
            Vec::from_iter(details),
            [
                json!({}),
                json!({"qos": 1, "retain": true}),
                json!({"qos": 2})
            ]
        );
        let seen = broker.seen();
        assert_eq!(
            seen[..5],
            [
                &format!(
                    "CONNECT {level} unit-7 clean=0 ping=30{stays} will=gone,bye,1,1 ann pw-5531-secret"
                ),
                "SUBSCRIBE w/+ 2",
                r#"PUBLISH w/a qos=0 retain=0 {"town": "be\"rn"}"#,
                "PUBLISH w/b qos=1 retain=1 4.5",
                "PUBLISH w/c qos=2 retain=0 ",
            ]
        );
        // A message at QoS 2 is delivered only after its release, which the stop must not cut off.
        assert!(seen.iter().any(|it| it.starts_with("PUBREL")), "{seen:?}");
        assert_eq!(seen.last().unwrap(), "DISCONNECT");
    }
}

#[tokio::test]
async fn refusals_are_statuses() {
    let wrong = "auth = {type = 'basic', username = 'ann', password = 'guess'}";
    for (keys, status, expected) in [
        (wrong, 401, "134 Bad user name or password"),
        (
            &format!("version = '3.1.1'\n{wrong}"),
            401,
            "4 Bad user name or password",
        ),
        (
            "subscriptions = [{filter = 'denied'}]",
            403,
            "135 Not authorized",
        ),
        (
            "subscriptions = [{filter = 'a'}, {filter = 'denied/#'}]",
            403,
            "the subscription to denied/#",
        ),
        (
            "messages = [{topic = 'denied', qos = 2}, {topic = 'a'}]",
            403,
            "a message to denied",
        ),
        (
            "version = 5\nclient-id = 'old'",
            400,
            "Unsupported protocol version",
        ),
    ] {
        let exchange = send(&Broker::start(), &format!("{keys}\n{ACKS}")).await;
        let said = format!("{} {:?}", ending(&exchange), exchange.logs);
        assert_eq!(exchange.response.status, status, "{keys}");
        assert!(
            said.contains(expected) && exchange.is_unchecked_error(),
            "{said}"
        );
    }
}

#[tokio::test]
async fn a_broker_without_version_5_gets_3_1_1() {
    for id in ["old", "rude"] {
        let exchange = send(&Broker::start(), &format!("client-id = '{id}'\n{ACKS}")).await;
        let response = &exchange.response;
        assert_eq!(response.status, 200);
        assert_eq!(response.headers.get("mqtt-version"), Some("3.1.1"));
    }
}

#[tokio::test]
async fn only_what_was_passed_on_is_acknowledged_and_nothing_twice() {
    let broker = Broker::start();
    let keys =
        "subscriptions = [{filter = 'stored', qos = 1}]\nsettings = {stop-after-messages = 2}";
    assert_eq!(received(&*send(&broker, keys).await).len(), 2);
    assert_eq!(broker.seen()[2..], ["PUBACK 1", "PUBACK 2", "DISCONNECT"]);

    let (twice, then) = (
        "34 07 00 01 61 00 09 00 78 ".repeat(2),
        "30 05 00 01 62 00 ff",
    );
    let keys = format!(
        "messages = [{{topic = 'raw', payload = '{twice}{then}'}}]\nsettings = {{stop-after-messages = 2}}"
    );
    let messages = received(&*send(&broker, &keys).await);
    let shown = messages
        .iter()
        .map(|it| format!("{} {}", it.event, it.shown()));
    assert_eq!(Vec::from_iter(shown), ["a x", "b /w=="]);
}

#[tokio::test]
async fn a_broker_that_misbehaves_gives_a_clear_end() {
    let raw = |topic: &str, bytes: &str| {
        format!(
            "subscriptions = [{{filter = 'a'}}]\nmessages = [{{topic = '{topic}', payload = '{bytes}'}}]"
        )
    };
    let small = |message: &str| {
        format!("client-id = 'small'\nmessages = [{message}]\nsettings = {{timeout = 3}}")
    };
    for (keys, expected) in [
        (
            raw("raw", "30 ff ff ff 7f"),
            "larger than the limit of 64 MB",
        ),
        (
            raw("raw", "30 ff ff ff ff 01"),
            "the broker broke the protocol",
        ),
        (
            raw("raw", "30 03 00 09 61"),
            "the broker broke the protocol",
        ),
        (raw("raw", "e0 01 8e"), "142 Session taken over"),
        (raw("raw-end", "30 09 00"), "the connection was dropped"),
        (
            "keep-alive = 1\nsubscriptions = [{filter = 'deaf'}]".into(),
            "did not answer a ping",
        ),
        (
            "messages = [{topic = 'unanswered', qos = 1}]\nsettings = {stream-limit = 0.1}".into(),
            "did not acknowledge 1 of the messages",
        ),
        (
            small(&["{topic = 'unanswered', qos = 1}"; 3].join(",")),
            "1 of the messages could not be sent",
        ),
        (small("{topic = 'a', qos = 2}"), "takes no QoS above 1"),
        (
            small(&format!("{{topic = 'a', payload = '{}'}}", "x".repeat(99))),
            "up to 100 bytes",
        ),
    ] {
        let problem = send(&Broker::start(), &keys).await.unchecked_error();
        assert!(
            problem.as_ref().is_some_and(|it| it.contains(expected)),
            "{keys}: {problem:?}"
        );
    }
    let keys = "subscriptions = [{filter = 'flood'}]\nsettings = {stream-limit = 0.2}";
    assert_eq!(
        ending(&*send(&Broker::start(), keys).await),
        "stopped listening after 0.2 s"
    );
}

#[tokio::test]
async fn what_cannot_be_sent_says_why() {
    let (broker, web) = (Broker::start(), Server::echo());
    let url = broker.url();
    for (url, keys, expected) in [
        (
            &*url,
            "subscriptions = [{filter = 'a/#/b'}]",
            "`a/#/b` is no topic filter",
        ),
        (
            &url,
            "messages = [{topic = 'a/+'}]",
            "cannot publish to `a/+`",
        ),
        (&url, "messages = [{payload = 'x'}]", "needs a `topic`"),
        (
            &url,
            "messages = [{topic = 'a', qos = 3}]",
            "`qos` is 0, 1 or 2",
        ),
        (&url, "version = 4", "use 5 or \"3.1.1\""),
        (
            &url,
            "version = '3.1.1'\nsubscriptions = [{filter = 'a', no-local = true}]",
            "has no `no-local`",
        ),
        (
            &url,
            "auth = {type = 'bearer', token = 'x'}",
            "MQTT has no bearer auth",
        ),
        (&format!("{url}/sensors"), "", "give the topic by itself"),
        (
            &url.replace("mqtt", "tcp"),
            "",
            "write a broker like mqtt://",
        ),
        (&format!("mqtt://{}", web.host()), "", "broker answered"),
    ] {
        let problem = try_send(url, keys).await.unwrap_err();
        assert!(problem.contains(expected), "{problem}");
    }
    assert_eq!(broker.seen(), [""; 0]);
    let silent = try_send(&url, "client-id = 'mute'\nsettings = {timeout = 0.2}").await;
    assert!(silent.unwrap_err().contains("within 0.2 s"));
}

#[tokio::test]
async fn over_websocket_the_login_and_an_inherited_token_stay_out_of_the_upgrade() {
    let web = Server::echo();
    let url = format!("ws://ann:pw-5531-secret@{}", web.host());
    let (scratch, engine) = engine(&url, "headers = [{name = 'X-Site', value = '{{town}}'}]");
    scratch.write(
        "requests/_folder.toml",
        "echolot = 1\nauth = {type = 'bearer', token = '{{password}}'}",
    );
    engine.send(one()).await.unwrap();
    let seen = web.last();
    let headers = ["sec-websocket-protocol", "x-site", "authorization"].map(|it| seen.header(it));
    assert_eq!(
        (seen.path(), headers),
        ("/mqtt", [Some("mqtt"), Some("be\"rn"), None])
    );
}

proptest::proptest! {
    #![proptest_config(echolot_testkit::fuzzing(200))]

    #[test]
    fn a_request_that_is_written_back_as_its_own_lines_stays_the_same(
        parts in proptest::collection::vec(
            (
                "[a\" /=]{1,4}",
                "(qos=1|qso=1|retain|--| |\n|\r\n|\"|\\{|a|publish |# disabled: ){0,5}",
                "(|a/b|a/b; c=d)",
                proptest::bool::ANY,
            ),
            0..4,
        ),
    ) {
        use echolot_core::workspace::{Mqtt, MqttMessage, MqttSubscription, Qos, Request};
        let mut mqtt = Mqtt::default();
        for (index, (topic, payload, content_type, retain)) in parts.into_iter().enumerate() {
            let mut message = MqttMessage::new(&topic, payload);
            (message.content_type, message.retain) = (content_type, retain);
            (message.name, message.enabled) = (index.to_string(), index < 2);
            mqtt.messages.push(message);
            mqtt.subscriptions.push(MqttSubscription::new(topic, Qos::ExactlyOnce));
        }
        let request = Request::mqtt("", "mqtt://127.0.0.1:1", mqtt);
        let mut again = request.clone();
        let mut edit = echolot_core::items::ItemEdit::default();
        edit.socket.messages = request.kind.socket_lines();
        edit.apply(&mut again).unwrap();
        proptest::prop_assert_eq!(again, request);
    }
}
