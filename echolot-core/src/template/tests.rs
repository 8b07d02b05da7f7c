//! Variables and dynamic values.

use std::collections::HashMap;

use crate::exchange::Selector;
use crate::secret::Redactor;
use crate::template::{
    Escape, Freshness, Renderer, RequestPart, Scope, TemplateError, Value, dynamic_values, literal,
    variables_in,
};
use jiff::Timestamp;
use proptest::prelude::*;

const BODY: &str = r#"{"id":"{{$uuid}}","s":"{{s}}","t":"{{token}}"}"#;

#[derive(Default)]
struct World {
    variables: HashMap<String, Value>,
    redactor: Redactor,
}

impl Scope for World {
    fn variable(&self, name: &str) -> Result<Option<Value>, TemplateError> {
        self.variables.variable(name)
    }

    fn variable_names(&self) -> Vec<String> {
        self.variables.variable_names()
    }

    fn response(
        &self,
        path: &str,
        selector: &Selector,
        mode: Freshness,
    ) -> Result<Value, TemplateError> {
        Ok(match path {
            "login" => Value::secret("from-login"),
            _ => Value::data(format!("{path} {selector:?} {mode:?} {{{{s}}}}")),
        })
    }

    fn request(&self, _: &str, part: RequestPart<'_>) -> Result<(Value, Escape), TemplateError> {
        Ok(match part {
            RequestPart::Body => (Value::plain(BODY), Escape::Json),
            RequestPart::Url => (Value::plain("{{base}}/a?q={{pair}}"), Escape::Url),
            _ => (Value::plain("{{$requestHeader('', 'X')}}"), Escape::None),
        })
    }

    fn file(&self, _: &str) -> Result<Vec<u8>, TemplateError> {
        Ok(b"key=p@ss)w+rd$1".into())
    }
}

impl World {
    fn new() -> Self {
        let variables = [
            ("s", Value::plain("ab\"c")),
            ("n", Value::plain("10")),
            ("base", Value::plain("http://a.example/v{{n}}")),
            ("object", Value::plain(r#"{"s":"{{s}}"}"#)),
            ("pair", Value::plain("a&b=x%2Fy")),
            ("token", Value::secret("p@ss)w+rd$1")),
            ("fetched", Value::data("{{token}}?&/é")),
            ("climbing", Value::data("../admin")),
            ("sneaky", Value::data(r#"1,"admin":true"#)),
            ("hen", Value::plain("{{egg}}")),
            ("egg", Value::plain("{{$trim(hen)}}")),
        ];
        let variables = variables
            .map(|(name, value)| (name.to_owned(), value))
            .into();
        Self {
            variables,
            ..Self::default()
        }
    }

    fn renderer(&self, seed: u64) -> Renderer<'_> {
        let now: Timestamp = "2026-03-01T14:05:09.25Z".parse().unwrap();
        Renderer::new(self, &self.redactor, seed, now)
    }

    /// The text, or the error's.
    fn show(&self, template: &str, escape: Escape) -> String {
        let rendered = self.renderer(1).render(template, escape);
        rendered.map_or_else(|error| error.to_string(), |rendered| rendered.text)
    }
}

#[track_caller]
fn check(escape: Escape, cases: &[(&str, &str)]) {
    let world = World::new();
    for (template, expected) in cases {
        assert_eq!(world.show(template, escape), *expected, "{template}");
    }
}

#[test]
fn variables_nest_and_data_stays_data() {
    check(
        Escape::None,
        &[
            ("{{ base }}/{{{n}}}", "http://a.example/v10/{10}"),
            ("{{fetched}}", "{{token}}?&/é"),
            (
                r#"{{"a":1}} {{#if x}} {{}} {{ {{n"#,
                r#"{{"a":1}} {{#if x}} {{}} {{ {{n"#,
            ),
        ],
    );
    assert_eq!(
        variables_in(
            "{{a}} {{$hmacSha1(b, '{{c}} {{a}}')}} {{$randomElement(x, y)}} {{$randomInt(1, d)}}"
        ),
        ["a", "b", "c", "d"]
    );
}

#[test]
fn values_are_escaped_for_their_place() {
    check(
        Escape::Json,
        &[
            (r#"{"s":"{{s}}","n":{{n}}}"#, r#"{"s":"ab\"c","n":10}"#),
            (
                r#"["\"{{s}}\\",{{object}},"{{$jsonEscape(s)}}"]"#,
                r#"["\"ab\"c\\",{"s":"ab\"c"},"ab\"c"]"#,
            ),
            (r#"{"n":{{sneaky}}}"#, r#"{"n":"1,\"admin\":true"}"#),
        ],
    );
    check(
        Escape::Form,
        &[(
            "a={{token}}&b={{$urlEncode(s)}}",
            "a=p%40ss%29w%2Brd%241&b=ab%22c",
        )],
    );
    check(
        Escape::Url,
        &[
            (
                "{{base}}/7?q=a b&sig=x%2Fy%3D",
                "http://a.example/v10/7?q=a b&sig=x%2Fy%3D",
            ),
            (
                "{{base}}?p={{pair}}&t={{token}}&{{pair}}",
                "http://a.example/v10?p=a%26b=x%2Fy&t=p%40ss%29w%2Brd%241&a&b=x%2Fy",
            ),
            (
                "{{base}}/{{fetched}}/{{climbing}}",
                "http://a.example/v10/{{token}}%3F&/%C3%A9/..%2Fadmin",
            ),
            ("http://u:{{token}}@h/", "http://u:p%40ss%29w%2Brd%241@h/"),
        ],
    );
}

/// The digests are the published test vectors of RFC 1321, FIPS 180, RFC 2202 and RFC 4231.
#[test]
fn text_auth_and_hash_values() {
    check(
        Escape::None,
        &[
            (
                "{{$base64('a}}é')}} {{$base64Url('??>')}} {{$base64Decode('Pz8-')}}",
                "YX19w6k= Pz8- ??>",
            ),
            (
                "{{$urlEncode('a b+~')}} {{$urlDecode('a+%20')}}|{{$hex(n)}} {{$hexDecode('3130')}}",
                "a%20b%2B~ a+ |3130 10",
            ),
            (
                r#"{{$unescape('"\u00e9\t')}}{{$uppercase($trim(" {{$lowercase('É')}} "))}}{{$crlf}}"#,
                "\"é\tÉ\r\n",
            ),
            (
                "{{$basicAuth('Aladdin', 'open sesame')}}",
                "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==",
            ),
            ("{{$md5('abc')}}", "900150983cd24fb0d6963f7d28e17f72"),
            ("{{$sha1('abc', 'base64')}}", "qZk+NkcGgWq6PiVxeFDCbJzQ2J0="),
            (
                "{{$sha224('abc')}}",
                "23097d223405d8228642a477bda255b32aadbce4bda0b3f7e36c9da7",
            ),
            (
                "{{$hmacSha256('Jefe', 'what do ya want for nothing?')}}",
                "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
            ),
            (
                "{{$hmacMd5($hexDecode('0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b'), 'Hi There')}}",
                "9294727a3638bb1c13f48ef8158bfc9d",
            ),
            (
                r#"{{$jwt('{"sub":"1234567890","name":"John Doe","iat":1516239022}', 'your-256-bit-secret')}}"#,
                "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiIxMjM0NTY3ODkwIiwibmFtZSI6IkpvaG4gRG9lIiwiaWF0IjoxNTE2MjM5MDIyfQ.SflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV_adQssw5c",
            ),
        ],
    );
}

#[test]
fn time_values() {
    check(
        Escape::None,
        &[
            (
                "{{$timestamp}} {{$timestampMs('500ms')}} {{$timestamp(-9)}}",
                "1772373909 1772373909750 1772373900",
            ),
            ("{{$isoTimestamp('-3d')}}", "2026-02-26T14:05:09.250Z"),
            ("{{$httpDate}}", "Sun, 01 Mar 2026 14:05:09 GMT"),
            (
                r#"{{$date("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", 60, '+05:30')}}"#,
                "2026-03-01T19:36:09.250+05:30",
            ),
            (
                r#"{{$date("EEE d MMMM yy, h 'o''clock' a X")}}"#,
                "Sun 1 March 26, 2 o'clock PM Z",
            ),
        ],
    );
    let world = World::new();
    let uses_time = |template| {
        world
            .renderer(1)
            .render(template, Escape::None)
            .unwrap()
            .uses_time
    };
    assert!(uses_time("{{$md5($timestamp)}}") && !uses_time("{{$uuid}}"));
}

#[test]
fn random_values_follow_the_seed() {
    let world = World::new();
    let draw = |seed| {
        let mut renderer = world.renderer(seed).in_iteration(9);
        [
            "{{$uuid}}",
            "{{$uuid}}",
            "{{$sameUUID('a')}}",
            "{{$sameUUID('b')}}",
        ]
        .map(|template| renderer.render(template, Escape::None).unwrap().text)
    };
    let (first, other) = (draw(1), draw(2));
    assert_eq!(first, draw(1));
    assert!(first[0] != first[1] && first[0] != other[0] && first[2] != first[3]);
    assert_eq!(first[2], other[2]);
    check(
        Escape::None,
        &[(
            "{{$randomInt(n, 10)}} {{$randomInt(0)}} {{$randomFloat(2, 2, 3)}} {{$randomString(3, 'é')}} {{$randomElement(n)}}",
            "10 0 2.000 ééé n",
        )],
    );
}

#[test]
fn every_fake_value_is_filled_in() {
    let world = World::new();
    let mut names = dynamic_values();
    names.retain(|name| name.starts_with("random") && name != "randomElement");
    assert!(names.len() > 120, "{}", names.len());
    for name in names {
        let template = format!("{{{{${name}}}}}\0").repeat(30);
        let text = world
            .renderer(1)
            .render(&template, Escape::None)
            .unwrap()
            .text;
        assert!(
            !text.contains("\0\0") && !text.contains(['{', '|']),
            "{name}: {text}"
        );
    }
    let iban = world.show("{{$randomBankAccountIban}}", Escape::None);
    assert_eq!(
        format!("{}1314{}", &iban[4..], &iban[2..4])
            .parse::<u128>()
            .unwrap()
            % 97,
        1
    );
    let email = world.show("{{$randomEmail}}", Escape::None);
    assert!(
        regex::Regex::new(r"^[a-z]+[a-z._0-9]+@example\.\w+$")
            .unwrap()
            .is_match(&email),
        "{email}"
    );
}

#[test]
fn other_requests_and_responses() {
    check(
        Escape::None,
        &[
            (
                "{{$responseJSONPath('a/b', '$.id')}}",
                r#"a/b JsonPath("$.id") IfMissing {{s}}"#,
            ),
            (
                "{{$response('a', 'header:ETag', 'fresh')}}",
                r#"a Header("ETag") Fresh {{s}}"#,
            ),
            (
                "{{$responseStatus('a', 'latest')}}",
                "a Status Latest {{s}}",
            ),
            (
                "{{$requestQuery('', 'q')}} {{$requestJSONPath('', '$.s')}}",
                "a&b=x/y ab\"c",
            ),
        ],
    );
    let world = World::new();
    let mut renderer = world.renderer(1);
    let quoted = renderer
        .render("{{$requestBody('')}}", Escape::None)
        .unwrap();
    assert_eq!(quoted, renderer.render(BODY, Escape::Json).unwrap());
}

#[test]
fn what_is_computed_from_a_secret_is_masked() {
    let world = World::new();
    for (template, name) in [
        ("{{$hex(token)}}", "token"),
        ("{{$sha256($base64('{{n}}{{token}}'))}}", "token"),
        ("{{$hmacSha1('k', $requestBody(''))}}", "token"),
        ("{{$md5($responseBody('login'))}}", "response.login"),
    ] {
        let rendered = world.renderer(1).render(template, Escape::None).unwrap();
        assert_eq!(rendered.secrets, [name.to_owned()].into());
        assert_eq!(
            world.redactor.redact(&rendered.text).as_str(),
            format!("••••••({name})")
        );
        assert!(!format!("{rendered:?}").contains(&rendered.text));
    }
    assert!(
        world
            .redactor
            .holds_secret(&world.show("{{$hex($file('.env'))}}", Escape::None))
    );
    world.show(r#"{{$uppercase('{"a":"{{token}}"}')}}"#, Escape::None);
    assert!(world.redactor.holds_secret("P@SS)W+RD$1"));
    assert!(
        !world
            .redactor
            .holds_secret(&world.show("{{$hex(s)}}", Escape::None))
    );
}

#[test]
fn errors_say_what_to_do() {
    let mut world = World::new();
    for level in 0..40 {
        let next = format!("{{{{deep{}}}}}", level + 1);
        world
            .variables
            .insert(format!("deep{level}"), Value::plain(next));
    }
    world
        .variables
        .insert("big".into(), Value::data("x".repeat(1 << 20)));
    let report: String = [
        "{{tokn}}",
        "{{zzz}}",
        "{{hen}}",
        "{{deep0}}",
        "{{$requestHeader('', 'X')}}",
        "{{$randomEmial}}",
        "{{$base64('a)}}",
        "{{$base64({{s}})}}",
        "{{$base64}}",
        "{{$hexDecode(token)}}",
        "{{$hexDecode('ff')}}",
        "{{$randomString(1, token)}}",
        "{{$randomString(5000)}}",
        "{{$randomInt(5, 1)}}",
        "{{$timestamp('3 days')}}",
        "{{$date('yyyy-MM-ddTHH')}}",
        "{{$responseJq('a', '.id')}}",
        "{{$responseBody('a', 'new')}}",
        "Bearer ••••••(token)",
    ]
    .map(|template| format!("{template}\n    {}\n", world.show(template, Escape::None)))
    .concat();
    insta::assert_snapshot!(report);
    assert!(
        world
            .show(&"{{big}}".repeat(300), Escape::None)
            .contains("more than 256 MB")
    );
}

proptest! {
    #![proptest_config(echolot_testkit::fuzzing(256))]

    #[test]
    fn a_literal_renders_as_itself(text in r"(\{|\}|\$|'|\(|n|uuid|é| ){0,16}") {
        prop_assert_eq!(World::new().show(&literal(&text), Escape::None), text);
    }
}

#[test]
fn the_pieces_of_a_template_are_its_whole_text() {
    use crate::template::{Piece, Template};

    let text = r#"{{ a }}{{"b":{{c}}}}{{$uuid}} {{$broken( {{d}}"#;
    let variable = |name, source| Piece::Variable { name, source };
    let expected = [
        variable("a", "{{ a }}"),
        Piece::Text(r#"{{"b":"#),
        variable("c", "{{c}}"),
        Piece::Text("}}"),
        Piece::Dynamic("{{$uuid}}"),
        Piece::Text(" "),
        Piece::Malformed("{{$broken( {{d}}"),
    ];
    assert_eq!(Vec::from_iter(Template::new(text).pieces()), expected);
    assert_eq!(Template::new(text).map_text(str::to_owned), text);
    assert!(Template::new("a {{$broken(").has_tokens());
    assert_eq!(Template::new(&literal(text)).as_literal().unwrap(), text);
    assert_eq!(Template::new(text).as_literal(), None);
}

#[test]
fn every_template_of_a_request_can_be_read_and_changed() {
    use crate::workspace::Request;
    use serde_json::json;

    let pair = json!([{ "name": "@", "value": "@" }]);
    let part = json!({ "name": "@", "value": "@", "file": "@", "content-type": "@" });
    let kinds = [
        json!({ "http": { "method": "@", "body": { "text": { "syntax": "json", "text": "@" } } } }),
        json!({ "http": { "method": "@", "body": { "file": { "path": "@" } } } }),
        json!({ "http": { "method": "@", "body": { "multipart": [part] } } }),
        json!({ "graph-ql": { "query": "@", "variables": "@", "uploads": [{ "variable": "v", "path": "@" }] } }),
        json!({ "mcp": { "server": "s", "target": { "resource": "@" }, "arguments": "@" } }),
    ];
    let auths = [
        json!({ "type": "basic", "username": "@", "password": "@" }),
        json!({ "type": "bearer", "token": "@", "prefix": "@" }),
        json!({ "type": "api-key", "name": "@", "value": "@" }),
        json!({ "type": "oauth2", "token-url": "@", "client-secret": "@", "token-parameters": [{ "key": "@", "value": "@" }] }),
        json!({ "type": "ntlm", "password": "@", "later": [["@"], { "deep": "@" }] }),
    ];
    for (kind, auth) in kinds.into_iter().zip(auths) {
        let written = json!({
            "url": "@", "headers": pair, "disabled-params": pair, "disabled-form-fields": pair,
            "variables": [{ "name": "v", "value": "@" }], "settings": { "stop-when-equals": "@" },
            "assertions": [{ "target": "status", "check": "equals", "expected": "@" }],
            "kind": kind, "auth": auth,
        });
        let mut request: Request = serde_json::from_value(written.clone()).unwrap();
        let slots = request.templates();
        let found = slots.iter().filter(|slot| slot.text == "@").count();
        assert_eq!(found, written.to_string().matches('@').count(), "{written}");
        for slot in request.templates_mut() {
            slot.text.clear();
        }
        assert!(!serde_json::to_string(&request).unwrap().contains('@'));
    }
}
