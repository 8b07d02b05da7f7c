//! The JavaScript sandbox.

use std::time::Duration;

use crate::script::{Limits, Script, ScriptError};

impl Script {
    fn with(self, name: &str, json: impl Into<std::sync::Arc<str>>) -> Self {
        self.with_shared(name.into(), json.into(), None)
    }
}

async fn value(code: &str) -> String {
    Script::program(code)
        .run()
        .await
        .value
        .unwrap_or_else(|error| panic!("{code}: {error}"))
}

async fn error(code: &str) -> String {
    Script::program(code)
        .run()
        .await
        .value
        .expect_err(code)
        .to_string()
}

#[tokio::test]
async fn a_program_gives_its_last_expression_or_what_it_returns() {
    for (code, expected) in [
        ("1 + 1", "2"),
        ("{ a: 1, b: [true] };", r#"{"a":1,"b":[true]}"#),
        ("const a = 2; var b = 3\na * b // done", "6"),
        ("const a = [1, 2].map((n) => { return n * 2 }); a", "[2,4]"),
        ("if (true) { return 'early' }\nreturn 'late'", r#""early""#),
        ("Promise.resolve(4)", "4"),
        ("var a = await Promise.resolve(4); a + 1", "5"),
        (
            "const a = await new Promise((go) => setTimeout(go, 60000, 7)); return a",
            "7",
        ),
        ("let a", "null"),
        ("", "null"),
    ] {
        assert_eq!(value(code).await, expected, "{code}");
    }
}

#[tokio::test]
async fn a_condition_is_true_or_false() {
    for (code, expected) in [
        ("value", "true"),
        ("value.none", "false"),
        ("value.list.length > 0;", "false"),
    ] {
        let outcome = Script::condition(code)
            .with("value", r#"{"list":[]}"#)
            .run()
            .await;
        assert_eq!(outcome.value.unwrap(), expected, "{code}");
    }
}

#[tokio::test]
async fn errors_name_their_line() {
    assert_eq!(
        error("const a = 1;\nnothing(a)").await,
        "line 2: ReferenceError: nothing is not defined"
    );
    assert_eq!(
        error("1;\n\npm.expect(1).to.equal(2)").await,
        "line 3: AssertionError: expected 1 to equal 2"
    );
    assert_eq!(error("throw { code: 7 }").await, r#"{"code":7}"#);
    assert_eq!(
        error("new Promise(() => {})").await,
        "the script waits for a promise that never settles"
    );
    let invalid = Script::program("let a = 1;\nlet = = 2;\na")
        .check()
        .unwrap_err();
    assert!(
        invalid.to_string().starts_with("line 2: SyntaxError"),
        "{invalid}"
    );
    assert!(Script::condition("let a = 1").check().is_err());
    assert_eq!(Script::program("for (;;) {}").check(), Ok(()));
}

#[tokio::test]
async fn large_integers_keep_their_digits() {
    let outcome = Script::program("[value, `${value.id}`, JSON.stringify(value), value.small + 1]")
        .with("value", r#"{"id":7300000000000000123,"small":1}"#)
        .run()
        .await;
    assert_eq!(
        outcome.value.unwrap(),
        r#"[{"id":7300000000000000123,"small":1},"7300000000000000123","{\"id\":7300000000000000123,\"small\":1}",2]"#
    );
}

#[tokio::test]
async fn there_is_no_way_out() {
    let names = "[typeof fetch, typeof process, typeof std, typeof os, typeof XMLHttpRequest, typeof Atomics]";
    assert_eq!(
        value(&format!("[...new Set({names})]")).await,
        r#"["undefined"]"#
    );
    assert!(
        Script::program("await import('os')")
            .run()
            .await
            .value
            .is_err()
    );
}

#[tokio::test]
async fn limits_stop_a_script_and_the_next_one_runs() {
    let time = Duration::from_millis(50);
    for code in [
        "for (;;) {}",
        "for (;;) try { for (;;) {} } catch {}",
        "for (;;) Promise.withResolvers().resolve({ get then() { for (;;) {} } })",
        "(function again() { Promise.resolve().then(again).catch(again) })()",
        "(function again() { setTimeout(again) })()",
        "/^(a+)+$/.test('a'.repeat(64) + 'b')",
    ] {
        let outcome = Script::program(code)
            .limits(Limits {
                time,
                ..Limits::default()
            })
            .run()
            .await;
        assert_eq!(outcome.value, Err(ScriptError::Time(time)), "{code}");
    }
    let limits = Limits {
        memory: 8 << 20,
        time: Duration::from_secs(60),
    };
    for code in [
        "'x'.repeat(1e8)",
        "const all = []; for (;;) all.push({ all })",
    ] {
        assert_eq!(
            Script::program(code).limits(limits).run().await.value,
            Err(ScriptError::Memory(8 << 20)),
            "{code}"
        );
    }
    assert!(
        error("(function down() { down() })()")
            .await
            .contains("call stack")
    );
    assert_eq!(
        error("for (;;) console.log('x'.repeat(1e5))").await,
        "the script logged more than 4 MB"
    );
    assert_eq!(value("1").await, "1");
}

/// A thread that is given up cannot hand back the log, so the log shows that it came free.
#[tokio::test]
async fn an_endless_promise_does_not_cost_a_thread() {
    for code in [
        "await new Promise(() => {})",
        "await new Promise(() => { for (;;) {} })",
        "for (;;) new Promise(() => { for (;;) {} })",
        "for (;;) Promise.all({ [Symbol.iterator]() { for (;;) {} } })",
        "for (;;) (async () => { for (;;) {} })()",
        "(function again() { Promise.resolve().then(again).catch(again) })()",
    ] {
        // On a busy machine a short limit can pass before the script has begun.
        let mut freed = false;
        for time in [50, 500, 5000].map(Duration::from_millis) {
            let limits = Limits {
                time,
                ..Limits::default()
            };
            let script = Script::program(format!("console.log('began'); {code}"));
            let outcome = script.limits(limits).run().await;
            assert!(outcome.value.is_err(), "{code}");
            freed = !outcome.logs.is_empty();
            if freed {
                break;
            }
        }
        assert!(freed, "{code}");
    }
}

#[tokio::test]
async fn a_script_leaves_no_mark() {
    for code in [
        "mark = 1",
        "var mark = await 1; mark",
        "Object.defineProperty(globalThis, 'mark', { value: 1 })",
        "Object.setPrototypeOf(globalThis, { mark: 1 })",
        "({}).__proto__.mark = 1",
        "Object.prototype.mark = 1",
        "JSON['parse'] = () => 1; JSON = 1",
        "pm.mark = console.mark = expect.mark = 1",
        "[].values().__proto__.mark = (async () => {}).__proto__.mark = ({}).toString.mark = 1",
    ] {
        Script::program(code).run().await;
        let marks = "[globalThis, {}, pm, console, expect, [].values(), async () => {}, {}.toString].some((o) => o.mark)";
        assert_eq!(
            value(&format!("{marks} || JSON.parse('2')")).await,
            "2",
            "{code}"
        );
    }
}

#[tokio::test]
async fn ordinary_javascript_still_works_in_the_shared_realm() {
    assert_eq!(
        value("const seen = {}; seen.constructor = 1; seen.toString = 2; seen").await,
        r#"{"constructor":1,"toString":2}"#
    );
    assert_eq!(
        value("const e = new Error(); e.name = 'Mine'; e.message = 'no'; String(e)").await,
        r#""Mine: no""#
    );
    assert_eq!(
        value("String.prototype.twice = function () { return this + this }; 'a'.twice()").await,
        r#""aa""#
    );
    assert_eq!(value("Date.now = () => 5; Date.now()").await, "5");
}

#[tokio::test]
async fn tests_and_log_lines_are_reported_even_after_a_throw() {
    let outcome = Script::program(
        r"
        pm.test('passes', () => pm.expect([1]).to.have.lengthOf(1));
        pm.test('fails', () => pm.expect({ a: 1 }).to.eql({ a: 2 }));
        pm.test.skip('skipped');
        pm.test('promise', async () => { await 1; throw new Error('late') });
        pm.test('done', (done) => setTimeout(done, 10));
        pm.test('forgotten', (done) => {});
        setTimeout(() => console.warn('second'), 20);
        setInterval(() => console.log('%s has %d', 'first', 2, { a: [1, 'b'] }), 5);
        throw new Error('stop');",
    )
    .run()
    .await;
    let tests = outcome
        .tests
        .iter()
        .map(|test| format!("{} {} {:?}", test.name, test.skipped, test.failure));
    let logs = outcome
        .logs
        .iter()
        .map(|line| format!("{}: {}", line.level, line.text));
    assert_eq!(
        tests.chain(logs).collect::<Vec<_>>(),
        [
            "passes false None",
            r#"fails false Some("AssertionError: expected { a: 1 } to deeply equal { a: 2 }")"#,
            "skipped true None",
            r#"promise false Some("Error: late")"#,
            "done false None",
            r#"forgotten false Some("the test never ended: it did not call done, or its promise never settled")"#,
            "log: first has 2 { a: [ 1, 'b' ] }",
            "warn: second",
        ]
    );
    assert_eq!(
        outcome.value.unwrap_err().to_string(),
        "line 10: Error: stop"
    );
}

#[tokio::test]
async fn expect_gives_chais_verdicts() {
    for line in include_str!("expect-cases.txt").lines() {
        let (verdict, code) = line.split_at(2);
        let outcome = Script::program(format!("{code}; 0")).run().await;
        assert_eq!(
            outcome.value.is_ok(),
            verdict == "+ ",
            "{code}: {:?}",
            outcome.value
        );
    }
}

#[cfg(feature = "schema")]
#[tokio::test]
async fn expect_checks_a_json_schema() {
    let code = |id| {
        format!(
            "expect({{ id: {id} }}).to.have.jsonSchema({{ properties: {{ id: {{ type: 'integer' }} }} }}); 0"
        )
    };
    assert_eq!(value(&code("1")).await, "0");
    assert!(
        error(&code("'x'"))
            .await
            .contains("to match the schema: /id")
    );
}

#[tokio::test]
async fn rsa_signatures_are_those_that_a_verifier_takes() {
    use aws_lc_rs::encoding::AsDer;
    use aws_lc_rs::rsa::{KeyPair, KeySize};
    use aws_lc_rs::signature::{self, KeyPair as _, UnparsedPublicKey};

    let pair = KeyPair::generate(KeySize::Rsa2048).unwrap();
    let private = hex::encode(pair.as_der().unwrap().as_ref());
    let public = hex::encode(pair.public_key().as_der().unwrap().as_ref());
    let schemes: [(_, &dyn signature::VerificationAlgorithm); 2] = [
        ("RSASSA-PKCS1-v1_5", &signature::RSA_PKCS1_2048_8192_SHA256),
        ("RSA-PSS", &signature::RSA_PSS_2048_8192_SHA256),
    ];
    for (name, scheme) in schemes {
        let code = format!(
            "const algorithm = {{ name: '{name}', hash: 'SHA-256', saltLength: 32 }}, text = (it) => new TextEncoder().encode(it);
            const key = (format, hex) => crypto.subtle.importKey(format, Uint8Array.fromHex(hex), algorithm);
            const signed = await crypto.subtle.sign(algorithm, await key('pkcs8', '{private}'), text('a'));
            const holds = async (it) => crypto.subtle.verify(algorithm, await key('spki', '{public}'), signed, text(it));
            return [new Uint8Array(signed).toHex(), await holds('a'), await holds('b')]"
        );
        let (signed, own, other): (String, bool, bool) =
            serde_json::from_str(&value(&code).await).unwrap();
        let verifier = UnparsedPublicKey::new(scheme, pair.public_key());
        verifier
            .verify(b"a", &hex::decode(signed).unwrap())
            .unwrap();
        assert!(own && !other);
    }
}

#[tokio::test]
async fn an_expect_that_checks_nothing_fails_outside_requests_too() {
    let run = |code| Script::program(code).run();
    let error = run("pm.expect(1 === 2); 1").await.value.unwrap_err();
    assert!(error.to_string().contains("checks nothing"), "{error}");
    let typed = run("pm.expect({}).to.not.be.an('Array').and.not.be.a('null'); 1");
    assert_eq!(typed.await.value.unwrap(), "1");
}
