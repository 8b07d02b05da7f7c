//! What counts as a credential, what stays data, and what is learnt.

use echolot_core::secret::{
    Masking, Redactor, SecretId, find_credentials, is_credential, is_placeholder, is_weak,
};
use proptest::prelude::*;

use super::{config, knowing, short};

const KEY: &str = "Zq7K9xmW4pLeRt2Vb8Nc5Hd3Js6Fg1Ya";
const JWT: &str = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.k3Jd8sLq0Zx7Vb2Nm5Rt9Wy4Hc6Fg1Pa";

fn masked(text: &str) -> String {
    short(Redactor::new().redact_with(text, Masking::CREDENTIALS))
}

/// Each line has its credentials between `⟦` and `⟧`, and nothing else of it may be found.
fn assert_found(lines: &[&str]) {
    let mut wrong = Vec::new();
    for line in lines {
        let line = line.replace("KEY32", KEY).replace("JWT3", JWT);
        let mut text = line.replace(['⟦', '⟧'], "");
        let once = Redactor::new().redact_with(&text, Masking::CREDENTIALS);
        let twice = Redactor::new().redact_with(&once, Masking::CREDENTIALS);
        for found in find_credentials(&text).into_iter().rev() {
            text.insert(found.range.end, '⟧');
            text.insert(found.range.start, '⟦');
        }
        wrong.extend((text != line).then_some(text));
        wrong.extend((twice != once).then(|| twice.into_string()));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn shapes_are_known_under_any_name() {
    assert_found(&[
        r#"{"access":"⟦JWT3⟧","note":"use ⟦JWT3⟧."}"#,
        r#"{"pem":"⟦-----BEGIN PRIVATE KEY-----\nKEY32\n-----END PRIVATE KEY-----⟧\n"}"#,
        "⟦-----BEGIN RSA PRIVATE KEY-----\nKEY32\nAb3=⟧",
        r#"{"url":"postgres://app:⟦p@ss:1⟧@db.example/app","dsn":"https:\/\/⟦KEY32⟧@o1.example\/7"}"#,
        r#"{"header":"Bearer ⟦KEY32⟧"}"#,
        "sent Basic ⟦YW5uOmh1bnRlcjIyMg==⟧ twice",
        r#"["⟦ghp_KEY32abcd⟧","⟦sk_live_KEY32⟧","⟦AKIAJ5QW7E2RT8YU3P4A⟧","⟦ya29.KEY32⟧"]"#,
        r#"{"log":"line\n⟦xoxb-12345678-KEY32⟧"}"#,
        "https://hooks.slack.com/services/T01/B02/⟦KEY32⟧",
        "https://api.telegram.org/bot⟦123456789:AAKEY32x⟧/getMe",
        "https://chat.example/api/webhooks/1234/⟦KEY32⟧ https://shop.example/webhooks/aKEY32",
        "amqp://app:⟦a1/b2+c⟧@mq.example/v http://a.example:80/@ann http://[::1]/@ann",
        "Recovery codes:\n\n1. ⟦a1b2-c3d4⟧\n2. ⟦e5f6-a7b8⟧\nKeep them safe",
        "https://shop.example/reset-password/⟦KEY32⟧?lang=de",
        r#"{"kty":"EC","x":"KEY32","d":"⟦aKEY32⟧"}"#,
    ]);
}

#[test]
fn names_are_read_in_every_syntax() {
    assert_found(&[
        r#"{"a":{"key":"⟦KEY32⟧"},"api_keys":["⟦aKEY32⟧", "⟦bKEY32⟧"],"pin":⟦4711⟧}"#,
        r#"{"authorization_header":"Bearer ⟦KEY32⟧"}"#,
        r#"{"secret":{"id":"aKEY32","value":"⟦hunter2⟧"}}"#,
        r#"[{"name":"DB_PASSWORD","value":"⟦hunter2⟧"},{"name":"DB_HOST","value":"db7"}]"#,
        r#"[{"value":"⟦hunter2⟧","key":"apiKey"},{"Type":"SecureString","Value":"⟦x7y8⟧"}]"#,
        r#"[["X-Api-Key","⟦KEY32⟧"],["X-Request-Id","aKEY32"]]"#,
        r#"{"SecretString":"{\"user\":\"ann\",\"password\":\"⟦hunter2⟧\"}"}"#,
        "db:\n  password: ⟦two words⟧ # old\n  host: db7\nenv:\n  - name: TOKEN\n    value: ⟦f3a9c1d2⟧\n  - name: MODE\n    value: f3a9c1d3",
        "recovery_codes:\n  - ⟦a1b2-c3d4⟧\n  - ⟦e5f6-a7b8⟧\nuser: ann",
        r#"<w:Password Type="text">⟦hunter2⟧</w:Password><add key="ApiKey" value="⟦k1k2⟧"/>"#,
        "<p><Name>token</Name><Value>⟦f3a9c1d2⟧</Value></p><p><Name>mode</Name><Value>f3a9c1d3</Value></p>",
        "export DB_PASS=⟦a#b&c;d9⟧\nAPI_KEY_BILLING='⟦KEY32⟧'\nPWD=/home/ann\nPORT=8080",
        "Server=db;User Id=ann;Password=⟦a&b⟧;Encrypt=true",
        "/cb?code=⟦KEY32⟧&state=aKEY32&next=%2Fa%3Faccess_token%3D⟦k1k2⟧%26n%3D1",
        "> Authorization: SSWS ⟦KEY32⟧\n> Cookie: sid=⟦1⟧; lang=de\n> X-Request-Id: aKEY32",
        "curl -u ann:⟦hunter2⟧ -H 'X-Api-Key: ⟦k1k2⟧' --token ⟦f3a9c1d2⟧ https://a.example",
        r#"{"args":["--api-key", "⟦k1k2⟧", "--port", "80"]}"#,
        "mysql -u ann -p⟦hunter2⟧ shop; mkdir -p out; docker run -u 1000:1000 -p 80:80 app",
        "my password is ⟦hunter22⟧, and the API key is ⟦KEY32⟧.",
        "user,Password,phone\nann,⟦hunter2⟧,+49 30 1234567\nbob,\"⟦a,b⟧\",+1 555 0100\n",
        "--b\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\n⟦hunter2⟧\r\n--b--",
        r#"mutation { login(user: "ann", password: "⟦hunter2⟧") { token } }"#,
    ]);
}

#[test]
fn ordinary_data_stays_data() {
    assert_found(&[
        r#"{"token":"USDC","price_per_token":0.002,"has_password":1,"credentials":"MD, PhD"}"#,
        r#"{"authorization":"approved","resumptionToken":"page-2-of-9","scrollToken":"KEY32"}"#,
        r#"{"nextPageToken":"JWT3","paging":{"token":"KEY32"},"cursor":"eyJpZCI6MTIzNDU2Nzg5MH0"}"#,
        r#"{"id":"KEY32","idempotency_key":"KEY32","public_key":"KEY32","key":"PROJ-1234"}"#,
        r#"{"key":"uploads/KEY32.png","sid":"SM0123456789abcdef0123456789abcdef","signature":"KEY32"}"#,
        r#"{"password":"wrong","errors":{"password":["is too short"]},"api_key":"YOUR_API_KEY"}"#,
        r#"{"secret":"********","token":"${TOKEN}","apiKey":"<key>","access_token":"sk-...a1b2"}"#,
        r#"{"token":"0x52908400098527886e0f7030069857d2e4169ee7","tokens":["Hello"," world"]}"#,
        "-----BEGIN PUBLIC KEY-----\nKEY32\n-----END PUBLIC KEY-----",
        "Invalid password: too short. Bearer authentication is required; use --token to sign in.",
        "Send the Authorization: Bearer header with it.",
        "\0\u{3}pw=a7\n\u{1}",
        "type Login { password: String! }\nconst token = response.data.token;",
        "arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop-a1B2c3 ssh://git@example.com/a",
    ]);
    assert!(is_credential("token", "f3a9c1d27be0") && !is_credential("token", "USDC"));
    assert!(
        !is_credential("Authorization", "Bearer invalid") && !is_credential("Cookie", "lang=de")
    );
    assert!(is_placeholder("YOUR_PASSWORD") && !is_placeholder("hunter2"));
}

#[test]
fn a_find_is_masked_beside_its_field_however_far() {
    let text = format!(r#"{{"socket":"wss://a.example/{KEY}","pad":"_","access_token":"{KEY}"}}"#);
    let expected = r#"{"socket":"wss://a.example/*(access_token)","pad":"_","access_token":"*(access_token)"}"#;
    assert_eq!(masked(&text), expected);

    let pad = " ".repeat(400_000);
    let far = text.replace("\"_\"", &format!("\"{pad}\""));
    assert_eq!(masked(&far).replace(&pad, "_"), expected);
    let body = Redactor::new()
        .mask_body(&far.into(), Masking::ALL)
        .unwrap();
    assert_eq!(short(body.text().unwrap()).replace(&pad, "_"), expected);
}

#[test]
fn long_lists_and_columns_are_masked_to_their_end() {
    let keys = (0..12_000).map(|n| format!("{n:05}{KEY}"));
    let list = serde_json::json!({ "keys": keys.clone().collect::<Vec<_>>() }).to_string();
    let table = keys.fold("id,password\n".to_owned(), |rows, key| {
        rows + "7," + &key[..12] + "\n"
    });
    for (text, mask) in [(list, "*(keys)"), (table, "*(password)")] {
        let masked = masked(&text);
        assert_eq!(masked.matches(mask).count(), 12_000);
        assert!(!masked.contains(&KEY[..7]));
    }
}

#[test]
fn only_a_response_teaches_and_only_what_is_distinctive() {
    let redactor = Redactor::new();
    let body = format!(r#"{{"access_token":"{KEY}","password":"sunshine","secret":"mine12345"}}"#);
    redactor.redact_with(&body, Masking::ALL);
    assert!(!redactor.holds_secret(KEY));

    let headers = [("Set-Cookie", "sid=f3a9c1d27be0; Path=/")];
    redactor.learn_from_response(headers, body.as_bytes(), |value| value == "mine12345");
    let later = format!("{KEY} f3a9c1d27be0 sunshine mine12345");
    assert_eq!(
        short(redactor.redact(&later)),
        "*(access_token) *(sid) sunshine mine12345"
    );

    redactor.learn("token", KEY);
    assert_eq!(
        redactor.secrets_in(&format!("<{KEY}>")),
        [SecretId::of(KEY)]
    );
    assert_eq!(redactor.name_of(SecretId::of(KEY)).unwrap(), "token");
    assert_eq!(short(redactor.redact(KEY)), "*(token)");
}

#[test]
fn a_guess_in_a_sentence_masks_only_that_place() {
    let (redactor, id) = (Redactor::new(), "be75446f0c1d27be04c55a1e8f3a9c1d9f86a6be");
    let body = format!(r#"{{"sha":"{id}","body":"Fixed. token {id}"}}"#);
    redactor.learn_from_response([], body.as_bytes(), |_| false);
    let masked = short(redactor.redact_with(&body, Masking::ALL));
    assert_eq!(
        masked,
        format!(r#"{{"sha":"{id}","body":"Fixed. token *(token)"}}"#)
    );
}

#[test]
fn another_value_does_not_get_the_mask_of_a_variable() {
    let redactor = knowing(&[("token", "f3a9c1d27be0")]);
    let body = format!(r#"{{"mine":"f3a9c1d27be0","token":"{KEY}"}}"#);
    let masked = short(redactor.redact_with(&body, Masking::ALL));
    assert_eq!(masked, r#"{"mine":"*(token)","token":"*(other_token)"}"#);
    assert_eq!(
        short(redactor.redact_header("token", KEY)),
        "*(other_token)"
    );
}

#[test]
fn of_many_values_the_first_and_the_last_used_are_kept() {
    let redactor = knowing(&[("other", "other-secret-1")]);
    let value = |number: u32| format!("pw-{number:05}!");
    for number in 0..9000 {
        redactor.learn("password", &value(number));
        redactor.learn("password", &value(number.min(500)));
    }
    let is_known = |number| redactor.holds_secret(&value(number));
    assert_eq!(
        [0, 500, 501, 7000, 8999].map(is_known),
        [true, true, false, true, true]
    );
    assert!(redactor.holds_secret("other-secret-1"));
}

#[test]
fn a_long_secret_is_masked_in_part_and_in_another_case() {
    let intent = "pi_3MtwBwLkdIwHu7ix28a3tqPa";
    let redactor = knowing(&[
        ("key", KEY),
        ("phrase", "Correct-Horse-9"),
        (
            "intent",
            &format!("{intent}_secret_YrKJUKribcBjcG8HVhfZluoGH"),
        ),
        (
            "hook",
            "https://hooks.example.com/services/f3a9c1d27be04c55a1e8",
        ),
    ]);
    for (echo, masked) in [
        (format!("{}...", &KEY[..31]), "*(key)..."),
        (format!("<{}>", &KEY[..16]), "<*(key)>"),
        (format!("<{}>", &KEY[5..25].to_lowercase()), "<*(key)>"),
        (KEY.to_uppercase(), "*(key)"),
        ("correct-horse-9".to_owned(), "*(phrase)"),
        (
            KEY.bytes().map(|byte| format!("{byte:02x}")).collect(),
            "*(key)",
        ),
        (
            "/services/f3a9c1d27be04c55a1e8".to_owned(),
            "/services/*(hook)",
        ),
    ] {
        assert_eq!(short(redactor.redact(&echo)), masked);
    }
    let ordinary = format!("{intent} https://hooks.example.com/services/ {}", &KEY[..8]);
    assert_eq!(redactor.redact(&ordinary).as_str(), ordinary);
}

#[test]
fn a_weak_secret_is_masked_only_as_a_word_and_not_in_names() {
    assert!(
        ["test", "1234", "admin", "password"]
            .iter()
            .all(|it| is_weak(it))
    );
    let control = echolot_core::secret::RedactorControl::default();
    let redactor = control.redactor();
    for (name, value) in [("a", "test"), ("b", "1234"), ("c", "admin")] {
        redactor.learn(name, value);
    }
    let data = "latest 51234 1234.5 administrator test-orders a1-1234-b2";
    assert_eq!(redactor.redact(data).as_str(), data);
    assert_eq!(
        short(redactor.redact("ann:test@db 1234.")),
        "ann:*(a)@db *(b)."
    );

    control.spare(vec!["admin/users".into(), "Smoke test".into()]);
    let listing = "admin/users: Smoke test, as admin";
    assert_eq!(
        short(redactor.redact(listing)),
        "admin/users: Smoke test, as *(c)"
    );
    assert_eq!(redactor.redact_name(listing).as_str(), listing);
    assert!(redactor.would_mask_text("pw=admin/users", Masking::CREDENTIALS));
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn any_text_gives_finds_in_order(
        pieces in proptest::collection::vec(proptest::sample::select(&[
            "password", "token", "value", "name", "key", "Cookie", "Bearer ", KEY, JWT, "sk_", "é", "\"", "'",
            "\\", "\\n", "\n", " ", ":", ": ", "=", ">", "<", "</", "[", "]", "{", "}", ",", ";", "- ", "|", "@",
            "://", "/", ".", "1", "%3D", "%22", "&quot;", "\\u003d", " --", " -u", " -p", "-----BEGIN PRIVATE KEY",
            "-----", "-----END", "<![CDATA[", "-data; name=", " Type=", "mysql", "https://hooks.slack.com/",
        ][..]), 0..14),
    ) {
        let text = pieces.concat();
        let mut end = 0;
        for found in find_credentials(&text) {
            prop_assert!(end <= found.range.start && text.get(found.range.clone()).is_some_and(|it| !it.is_empty()));
            end = found.range.end;
        }
        let json = serde_json::json!({ "a": &text, "token": [&text] }).to_string();
        let masked = Redactor::new().redact_with(&json, Masking::CREDENTIALS);
        prop_assert!(serde_json::from_str::<serde_json::Value>(&masked).is_ok(), "{masked}");
    }
}

#[test]
fn a_name_in_toml_speaks_only_for_the_value_of_its_own_table() {
    let table = |name, value| format!("[[headers]]\nname = \"{name}\"\nvalue = \"{value}\"\n\n");
    let file = table("Cache-Control", "no-store")
        + &table("X-Token", "swordfish7")
        + &table("Accept", "text/csv");
    let masked = Redactor::new()
        .redact_with(&file, Masking::ALL)
        .into_string();
    assert_eq!(masked, file.replace("swordfish7", "••••••(X-Token)"));
}
