//! Masking: every encoding, at any border, without breaking JSON.

mod corpus;
mod recognizer;

use base64::prelude::*;
use echolot_core::body::Body;
use echolot_core::secret::{
    HiddenPatterns, Masking, Redactor, contains_mask, is_credential_header, is_credential_name,
    is_mask,
};
use echolot_testkit::fuzzing as config;
use proptest::prelude::*;
use serde_json::{Value, json};

fn knowing(secrets: &[(&str, &str)]) -> Redactor {
    let redactor = Redactor::new();
    for (name, value) in secrets {
        redactor.learn(name, value);
    }
    redactor
}

/// The result, with masks shortened to `*(name)`.
fn short(text: impl AsRef<str>) -> String {
    text.as_ref().replace("••••••", "*")
}

#[test]
fn a_secret_is_masked_in_every_encoding() {
    let redactor = knowing(&[("pw", "p@ss)w+rd$1 \"é😀/")]);
    for form in [
        "p@ss)w+rd$1 \"é😀/",
        r#"p@ss)w+rd$1 \"é😀/"#,
        r#"p\u0040ss)w\u002Brd$1 \u0022\u00e9\ud83d\ude00\/"#,
        r#"p@ss)w+rd$1 \\\"\\u00e9😀\\\/"#,
        "p%40ss%29w%2Brd%241+%22%C3%A9%F0%9F%98%80%2F",
        "p@ss)w+rd$1%20%22%c3%a9%f0%9f%98%80/",
        "p%2540ss)w%252Brd$1%2B%2522%25C3%25A9😀/",
        r"p@ss)w+rd$1%20\%22é😀/",
        "p@ss)w&#43;rd$1 &quot;&#xe9;😀/",
        r#"p@ss)w+rd$1 "\xc3\xa9\xf0\x9f\x98\x80/"#,
        r#"p@ss)w+rd$1 \"\u00c3\u00a9\u00f0\u009f\u0098\u0080/"#,
    ] {
        assert_eq!(
            short(redactor.redact(&format!("<{form}>"))),
            "<*(pw)>",
            "{form}"
        );
    }
}

#[test]
fn base64_is_masked_to_its_last_bit_even_when_wrapped() {
    let redactor = knowing(&[("pw", "p@ss)w+rd$1")]);
    let basic = format!("Basic {}", BASE64_STANDARD.encode("user:p@ss)w+rd$1"));
    assert_eq!(short(redactor.redact(&basic)), "Basic dXNlcj*(pw)");

    let long = BASE64_STANDARD.encode("x".repeat(51) + "p@ss)w+rd$1");
    let wrapped = json!(format!("{}\r\n{}", &long[..76], &long[76..])).to_string();
    assert_eq!(
        short(redactor.redact(&wrapped)),
        format!("\"{}*(pw)\"", &long[..68])
    );
}

#[test]
fn spaces_may_be_encoded_in_different_ways() {
    let redactor = knowing(&[("pw", "a b c+d")]);
    for form in ["a+b%20c%2Bd", "a+b%5Cu0020c+d", "a%2Bb%2Bc%252Bd"] {
        assert_eq!(short(redactor.redact(form)), "*(pw)", "{form}");
    }
}

#[test]
fn overlapping_secrets_leave_no_piece() {
    let redactor = knowing(&[
        ("a", "abc4ef"),
        ("b", "4efghi"),
        ("c", "c4ef"),
        ("d", "z9z9"),
    ]);
    assert_eq!(
        short(redactor.redact("-abc4efghi-c4ef-z9z9z9z9-")),
        "-*(a)-*(c)-*(d)-"
    );
}

#[test]
fn short_secrets_count_as_whole_words() {
    let redactor = knowing(&[("pin", "42"), ("nothing", " ")]);
    assert_eq!(
        short(redactor.redact(r"42 142 42a pin=42&x line\n42 %2042")),
        r"*(pin) 142 42a pin=*(pin)&x line\n*(pin) %20*(pin)"
    );
}

#[test]
fn masks_pass_unchanged_but_hide_nothing() {
    let redactor = knowing(&[("password", "password"), ("key", "s3cr3t-value")]);
    let once = redactor.redact("my password");
    assert_eq!(short(&once), "my *(password)");
    assert_eq!(redactor.redact(&once), once);
    assert_eq!(short(redactor.redact("••••••(s3cr3t-value)")), "*(*(key))");

    assert!(is_mask("••••••(key)") && !is_mask("••••••(key) "));
    assert!(contains_mask(&once) && contains_mask(&"\\u2022".repeat(6)));
    assert!(contains_mask(&"%E2%80%A2".repeat(6)) && !contains_mask("• a • b"));
}

#[test]
fn masked_json_stays_json() {
    let redactor = knowing(&[
        ("card", "411122223333"),
        ("n", "nice1"),
        ("doc", r#"{"k":17}"#),
        ("t", "true"),
    ]);
    let text = r#"{"a":-9411122223333.5e3,"b":"\nice1","c":{"k":17},"d":true,"411122223333":2.50}"#;
    assert_eq!(
        short(redactor.redact(text)),
        r#"{"a":"*(card)","b":"*(n)","c":{"*(doc)":"*(doc)"},"d":"*(t)","*(card)":2.50}"#
    );
    assert_eq!(short(redactor.redact_json("411122223333")), r#""*(card)""#);
    assert_eq!(short(redactor.redact("411122223333")), "*(card)");
}

#[test]
fn fields_named_like_credentials_are_masked() {
    let redactor = knowing(&[("known", "s3cr3t-value")]);
    for (text, masked) in [
        (
            r#"{"access_token" : "a\"b\\","token_type":"bearer","expires_in":60,"nextPageToken":"p2"}"#,
            r#"{"access_token" : "*(access_token)","token_type":"bearer","expires_in":60,"nextPageToken":"p2"}"#,
        ),
        (
            r#"{"password":1234,"secret":null,"apiKey":"","token":"{{token}}","pwd":{"type":"string"}}"#,
            r#"{"password":"*(password)","secret":null,"apiKey":"","token":"{{token}}","pwd":{"type":"string"}}"#,
        ),
        (
            r#"{"data":"{\"password\":\"a\\\"b\",\"n\":1}","Authorization":["Bearer x","y1"]}"#,
            r#"{"data":"{\"password\":\"*(password)\",\"n\":1}","Authorization":["Bearer *(Authorization)","*(Authorization)"]}"#,
        ),
        (
            r#"{"client_secret":"s3cr3t-value"}"#,
            r#"{"client_secret":"*(known)"}"#,
        ),
        (
            r#"{"url":"/a?token=","b":"/c?token=x\/y1\u0026n=1"}"#,
            r#"{"url":"/a?token=","b":"/c?token=*(token)\u0026n=1"}"#,
        ),
        (
            "user=ann&user%5Bpassword%5D=a%26b&n=1",
            "user=ann&user%5Bpassword%5D=*(password)&n=1",
        ),
        (
            "https://a.example/?api_key=k1&page_token=2#top",
            "https://a.example/?api_key=*(api_key)&page_token=2#top",
        ),
        (
            "<a token=\"t1\"><Password>p</Password></a>",
            "<a token=\"*(token)\"><Password>*(Password)</Password></a>",
        ),
        (
            r#"{"hint":"a token","kinds":["password","secret"]}"#,
            r#"{"hint":"a token","kinds":["password","secret"]}"#,
        ),
    ] {
        let once = redactor.redact_with(text, Masking::CREDENTIALS);
        assert_eq!(short(&once), masked);
        assert_eq!(redactor.redact_with(&once, Masking::CREDENTIALS), once);
    }
}

#[test]
fn credential_headers_keep_what_helps_to_debug() {
    let redactor = knowing(&[("token", "s3cr3t-value")]);
    for (name, value, masked) in [
        ("Authorization", "Bearer s3cr3t-value", "Bearer *(token)"),
        ("authorization", "Basic YTpi", "Basic *(authorization)"),
        ("X-Api-Key", "k", "*(X-Api-Key)"),
        ("Cookie", "sid=1; theme=dark", "sid=*(sid); theme=dark"),
        (
            "Set-Cookie",
            "sid=a=b; Path=/; Secure",
            "sid=*(sid); Path=/; Secure",
        ),
        (
            "Location",
            "/cb#access_token=x&state=1",
            "/cb#access_token=*(access_token)&state=1",
        ),
        ("Access-Control-Allow-Credentials", "true", "true"),
    ] {
        assert_eq!(short(redactor.redact_header(name, value)), masked);
    }
    for name in [
        "Private-Token",
        "X-Functions-Key",
        "Proxy-Authorization",
        "Apikey",
    ] {
        assert!(is_credential_header(name), "{name}");
    }
    for name in [
        "token_type",
        "max_tokens",
        "Idempotency-Key",
        "key",
        "continuationToken",
    ] {
        assert!(!is_credential_name(name), "{name}");
    }
}

#[test]
fn hidden_patterns_apply_to_results_and_bad_lines_are_named() {
    let control = echolot_core::secret::RedactorControl::default();
    let redactor = control.redactor();
    let patterns = HiddenPatterns::new([r"CUST-\d+", "", "(open", r"\d{9}", "x*", "den"]);
    assert_eq!(
        patterns.invalid()[0].to_string(),
        "hidden pattern 3 (`(open`) is invalid and left out: unclosed group"
    );
    control.hide(patterns);
    let text = r#"{"a":"for CUST-17","b":123456789}"#;
    let hidden = redactor.redact_result(text);
    assert_eq!(hidden.as_str(), r#"{"a":"for [hidden]","b":"[hidden]"}"#);
    assert_eq!(redactor.redact_result(&hidden), hidden);
    assert_eq!(redactor.redact(text).as_str(), text);
}

#[test]
fn the_epoch_moves_only_with_news_and_clones_share_it() {
    let redactor = Redactor::new();
    for number in 0..1000 {
        redactor
            .clone()
            .learn("token", &format!("token-{number:04}"));
        redactor.learn("again", "token-0000");
    }
    assert_eq!(redactor.epoch(), 1000);
    assert_eq!(
        short(redactor.redact("token-0000 token-0999 token-1000")),
        "*(token) *(token) token-1000"
    );
}

#[test]
fn a_long_secret_and_a_long_field_are_masked_across_blocks() {
    let long: String = (0..9000).map(|n| format!("{n:x}")).collect();
    let redactor = knowing(&[("long", &long)]);
    let pad = " ".repeat(120_000);
    let text = format!(
        r#"["{pad}{long}",{{"token":"{}"}},"{pad}"]"#,
        "y7".repeat(150_000)
    );
    let masked = redactor.mask_body(&text.into(), Masking::ALL).unwrap();
    assert_eq!(
        short(masked.text().unwrap()).replace(&pad, "_"),
        r#"["_*(long)",{"token":"*(token)"},"_"]"#
    );
}

#[test]
fn a_body_is_masked_as_text_and_shared_when_clean() {
    let redactor = knowing(&[("pw", "s3cr3t")]);
    let utf16 = "\u{feff}a s3cr3t".encode_utf16().flat_map(u16::to_le_bytes);
    let masked = redactor
        .mask_body(&utf16.collect::<Vec<u8>>().into(), Masking::ALL)
        .unwrap();
    assert_eq!(short(masked.text().unwrap()), "a *(pw)");

    let clean = Body::from("nothing here");
    let view = redactor.mask_body(&clean, Masking::ALL).unwrap();
    assert_eq!(
        view.in_memory().unwrap().as_ptr(),
        clean.in_memory().unwrap().as_ptr()
    );
}

#[test]
fn a_stream_holds_back_only_the_last_word() {
    assert_eq!(Redactor::new().stream().push("at once").as_str(), "at once");
    let mut stream = knowing(&[("pw", "s3cr3t")]).stream();
    let shown = ["It is s3", "cr3t, you", " see 你好"].map(|piece| short(stream.push(piece)));
    assert_eq!(shown, ["It is ", "*(pw), ", "you see 你好"]);
    assert_eq!(stream.finish().as_str(), "");
}

/// One layer of escaping. The bits of `choice` say which optional characters are escaped.
fn escaped(text: &str, style: u8, choice: u64) -> String {
    let piece = |(index, c): (usize, char)| -> String {
        let plain = choice.rotate_right(index as u32) & 3 != 0;
        let percent = |upper: bool| {
            let hex = |b: u8| {
                if upper {
                    format!("%{b:02X}")
                } else {
                    format!("%{b:02x}")
                }
            };
            c.to_string().bytes().map(hex).collect()
        };
        match style {
            0 if plain => {
                let quoted = json!(c).to_string();
                quoted[1..quoted.len() - 1].to_owned()
            }
            0 => c
                .encode_utf16(&mut [0; 2])
                .iter()
                .map(|unit| format!("\\u{unit:04x}"))
                .collect(),
            1 if plain && c != '%' => c.to_string(),
            2 if c == ' ' => "+".to_owned(),
            2 if c.is_ascii_alphanumeric() => c.to_string(),
            1 | 2 => percent(choice & 4 == 0),
            _ if plain && c != '&' => c.to_string(),
            _ => format!("&#{};", c as u32),
        }
    };
    text.chars().enumerate().map(piece).collect()
}

prop_compose! {
    /// A secret, and a form of it.
    fn disguised()(
        secret in "[!-~é😀][ -~é😀\n]{6,40}[!-~]",
        base64 in proptest::option::weighted(0.3, (0..3_usize, any::<bool>())),
        layers in proptest::collection::vec((0..4_u8, any::<u64>()), 0..3),
    ) -> (String, String) {
        let form = match base64 {
            Some((shift, true)) => BASE64_STANDARD.encode("u".repeat(shift) + &secret),
            Some((shift, false)) => BASE64_URL_SAFE_NO_PAD.encode("u".repeat(shift) + &secret),
            None => secret.clone(),
        };
        let form = layers.iter().fold(form, |form, (style, choice)| escaped(&form, *style, *choice));
        (secret, form)
    }
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn no_form_survives_any_cut((secret, form) in disguised(), size in 1..9_usize) {
        let redactor = knowing(&[("s", &secret)]);
        let text = format!("see <{form}> and <{form}>.");
        let masked = redactor.redact(&text);
        // Of Base64, only what encodes the bytes before the secret may be left.
        let left = |part: &str| part.strip_suffix("••••••(s)").map(str::len);
        let inside = masked.strip_prefix("see <").and_then(|m| m.strip_suffix(">."));
        let (first, second) = inside.and_then(|m| m.split_once("> and <")).unwrap();
        prop_assert!(left(first).is_some_and(|len| len < form.len() / 2), "{masked}");
        prop_assert_eq!(first, second);
        prop_assert_eq!(&redactor.redact(&masked), &masked);

        let mut stream = redactor.stream();
        let chars: Vec<char> = text.chars().collect();
        let mut shown: String = chars.chunks(size).map(|c| stream.push(&String::from_iter(c)).into_string()).collect();
        shown += &stream.finish();
        prop_assert_eq!(shown, masked.as_str());
    }

    #[test]
    fn any_stretch_of_json_can_be_a_secret(
        texts in proptest::collection::vec("[ -~é😀\n\u{1}]{0,12}", 3),
        number in any::<i32>(),
        (start, len) in (0..70_usize, 1..20_usize),
    ) {
        let value = json!({ "a": [&texts[0], number, true, 1.5e30], &texts[1]: { "token": &texts[2] } });
        let text = value.to_string().replace('😀', r"\ud83d\ude00");
        let secret: String = text.chars().skip(start).take(len).collect();
        let masked = knowing(&[("s", &secret)]).redact_with(&text, Masking::CREDENTIALS);
        prop_assert!(serde_json::from_str::<Value>(&masked).is_ok(), "{masked}");
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn block_borders_change_nothing((secret, form) in disguised(), back in 0..60_usize) {
        let redactor = knowing(&[("s", &secret), ("n", "777777777")]);
        let items = format!(r#"{},17777777770,"\u00e9\\",{{"password":"p"}}]"#, json!(format!("<{form}>")));
        let expected = redactor.redact_with(&format!("[{items}"), Masking::CREDENTIALS);
        for border in [120 * 1024, 128 * 1024] {
            let pad = " ".repeat(border - items.len() * back / 60);
            let text = format!("[{pad}{items}{}", " ".repeat(9000));
            let masked = redactor.redact_with(&text, Masking::CREDENTIALS);
            prop_assert_eq!(masked[1..].trim(), &expected[1..]);
        }
    }
}

#[test]
fn the_name_in_a_mask_repeats_no_secret() {
    let redactor = Redactor::new();
    redactor.learn("key", "a$f00d");
    redactor.learn("id", "beef42");
    let json = redactor.redact_with(r#"{"a$f00d_api_token":"x1"}"#, Masking::CREDENTIALS);
    assert_eq!(
        json.as_str(),
        r#"{"••••••(key)_api_token":"••••••(credential)"}"#
    );
    assert_eq!(
        redactor
            .redact_header("Cookie", "beef42=x1x1x1x1; b=x2x2x2x2")
            .as_str(),
        "••••••(id)=••••••(credential); b=••••••(b)"
    );
    let header = redactor.redact_header("X-beef42-Token", "x1");
    assert_eq!(header.as_str(), "••••••(credential)");
}
