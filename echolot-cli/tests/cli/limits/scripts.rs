//! A script's test passes only if it has checked what it says, on the whole body.

use crate::support::{Output, Reply, Sandbox, Server};

/// Sends a request with this test script to a server that answers with `body`.
fn run(body: impl Into<String>, script: &str) -> Output {
    let body: String = body.into();
    let server = Server::start(move |seen| match seen.path() {
        "/small" => Reply::json(200, "{}"),
        _ => Reply::json(200, &body),
    });
    let path = if script.contains("sendRequest") {
        "/small"
    } else {
        "/"
    };
    let sandbox = Sandbox::new();
    sandbox.request("a", "GET", &server.url(path), "").write(
        "requests/a.test.js",
        script.replace("URL", &server.url("/")),
    );
    sandbox.run(&["send", "a", "--output", "body"])
}

#[track_caller]
fn assert_fails(body: &str, script: &str, words: &str) {
    let output = run(body, script);
    let said = &output.stderr;
    assert!(
        output.code == 1 && said.contains(words),
        "{script}: {said:.2000}"
    );
}

#[test]
fn a_body_past_the_limit_fails_even_if_the_script_catches_that() {
    let body = "x".repeat(32 << 20) + "ERROR";
    let caught = "let text = ''; try { text = pm.response.text() } catch {}
        pm.test('clean', () => pm.expect(text).to.not.include('ERROR'))";
    for script in [caught, "pm.response.text()"] {
        let said = run(&*body, script).exits(1).stderr;
        assert_eq!(
            said.matches("scripts read at most 32 MB").count(),
            1,
            "{said}"
        );
    }
    run(
        body,
        "pm.test('status', () => pm.response.to.have.status(200))",
    )
    .exits(0);
}

#[test]
fn memory_grows_with_the_body() {
    // Two million objects take more than the 128 MB that a script has for itself.
    let body = format!("[{}{{}}]", "{},".repeat(2_000_000));
    let test = "pm.test('all', () => pm.expect(response.json()).to.have.lengthOf(2000001))";
    for script in [
        format!("const {{ response }} = pm; {test}"),
        format!("pm.sendRequest('URL', (error, response) => {test})"),
    ] {
        assert!(run(&*body, &script).exits(0).stderr.contains("✓ all"));
    }
    let greedy = "pm.test('big', () => { new ArrayBuffer(200 << 20) })";
    assert_fails("{}", greedy, "more than 128 MB of memory");
}

#[test]
fn large_xml_is_read_whole() {
    let row = r#"<row id="1"><name>Ann</name><tag>a</tag><tag>b</tag></row>"#;
    let body = format!("<rows>{}</rows>", row.repeat(90_000));
    let script = "const { row } = xml2Json(pm.response.text()).rows;
        pm.test('all', () => pm.expect([row.length, row.at(-1)]).to.eql([90000, {$: {id: '1'}, name: 'Ann', tag: ['a', 'b']}]))";
    assert!(run(body, script).exits(0).stderr.contains("✓ all"));
}

#[test]
fn a_failure_describes_long_values() {
    let body = format!("[{}]", vec![r#"{"id":1}"#; 1000].join(","));
    let script = "pm.test('text', () => pm.expect(pm.response.text()).to.include('Ann'));
        const other = pm.response.json();
        other[7].id = 2;
        pm.test('list', () => pm.expect(pm.response.json()).to.eql(other));";
    let said = run(body, script).exits(1).stderr;
    for words in [
        "text: expected a text of 9001 characters to include 'Ann'\n",
        "but at $[7] it has { id: 1 } in place of { id: 2 }\n",
    ] {
        assert!(said.contains(words), "{said:.2000}");
    }
}

#[test]
fn a_test_that_checks_nothing_fails() {
    for (test, words) in [
        (
            "() => { pm.expect(1 === 2) }",
            "expect(false) checks nothing",
        ),
        ("() => { pm.expect(1).to.be.a }", ".a is not called"),
        (
            "() => { pm.expect({a: 1}).to.have.property('a').that.equal }",
            ".equal is not called",
        ),
        (
            "() => { pm.response.to.have.status }",
            "expect(pm.response) checks nothing",
        ),
        (
            "() => { pm.response.to.have.status = 500 }",
            "not assigned to",
        ),
        ("() => { pm.expect(1).to.be.ture }", "no word \"ture\""),
        (
            "async () => { await 0; pm.expect(1).to.equal }",
            ".equal is not called",
        ),
        (
            "() => pm.response.code === 500",
            "gave false and asserted nothing",
        ),
        (
            "pm.response.code === 500",
            "gave false and asserted nothing",
        ),
        ("(done) => {}", "never ended"),
        (
            "() => { pm.response.code === 404 }",
            "compares and asserts nothing",
        ),
        (
            "() => { const a = {}; a['b'] != 'c d'; }",
            "compares and asserts nothing",
        ),
        (
            "() => pm.response.to.have.body(pm.environment.get('nope'))",
            "the body undefined",
        ),
        ("function* () { pm.expect(1).to.equal(2) }", "never runs"),
        (
            "() => pm.expect(1).to.not.equal()",
            ".equal() needs a value",
        ),
        (
            "() => pm.expect(1).to.not.be.a('nubmer')",
            "no type 'nubmer'",
        ),
        (
            "(done) => { done(); pm.expect(1).to.equal(2) }",
            "expected 1 to equal 2",
        ),
        (
            "() => pm.response.to.not.have.jsonSchema({type: 'list'})",
            "the schema is not valid",
        ),
        (
            "() => pm.expect(tv4.validate({b: 1}, {}, false, true)).to.be.true",
            "expected false to be true",
        ),
    ] {
        assert_fails("{}", &format!("pm.test('t', {test})"), words);
    }
    assert_fails(
        "{}",
        "pm.expect(pm.response.code === 500)",
        "checks nothing",
    );
}

#[test]
fn finished_chains_pass() {
    let script = "pm.test('stored', () => { const it = pm.expect([1]); it.to.have.length.above(0); it.to.include(1) });
        pm.test('awaited', async () => pm.expect(1).to.equal(await 1));
        pm.test('gives false', () => [1].some((n) => { pm.expect(n).to.equal(1) }));
        pm.test('looked at', () => pm.expect(pm.response).to.have.property('to'));
        pm.test('time', () => pm.response.to.have.responseTime(600000));
        pm.test('reason', () => pm.response.to.have.statusReason('OK'));
        pm.test('reviver', () => pm.expect(pm.response.json((key, value) => (key === 'a' ? 2 : value))).to.eql({a: 2, b: 12345678901234567890n}));
        pm.test('lodash', () => pm.expect([_.tail([1, 2]), _.initial([1, 2]), _.map(['7', '8'], _.parseInt), _.toNumber('1.5'), _.toString(null),
            _.identity(3), _.noop(), typeof _.now(), _.uniqueId('a'), _.uniqueId(), _.trim('/a/', '/'), _.min([null, 2]), _.omit({a: {b: 1, c: 2}}, 'a.b')])
            .to.eql([[2], [1], [7, 8], 1.5, '', 3, undefined, 'number', 'a1', '2', 'a', 2, {a: {c: 2}}]));
        pm.test('throws by itself', () => { if(pm.response.code>299) throw new Error('a > b') });
        pm.setNextRequest(null);";
    let said = run(r#"{"a": 1, "b": 12345678901234567890}"#, script)
        .exits(0)
        .stderr;
    assert_eq!(said.matches('✓').count(), 9, "{said}");
    assert_fails(
        "{}",
        "pm.test('t', () => pm.response.to.have.responseTime(-1))",
        "be at most -1",
    );
}

#[test]
fn what_is_missing_is_named() {
    for (script, words) in [
        (
            "_.zipWith([1], [2])",
            "line 1: TypeError: _.zipWith is not a function; for all of lodash, run `npm install lodash`",
        ),
        (
            "const é = 1;\npm.expect(pm.response.describe(é)).to.be.ok",
            "line 2: TypeError: pm.response.describe is not a function; pm.response has text, json",
        ),
        (
            "pm.test('t', () => {\n  [1].map(String).flatten(_.get({}, 'a'))\n})",
            "TypeError: .flatten is not a function",
        ),
        (
            "CryptoJS.Blowfish.encrypt('a', 'b')",
            "CryptoJS.Blowfish is undefined",
        ),
        ("pm.response.json()", "the body is not JSON"),
        ("pm.test(\u{201c}a\u{201d})", "a curly quote"),
        ("<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> b", "a merge conflict"),
    ] {
        assert_fails("<html>", script, words);
    }
    let said = run("{}", "setInterval(() => {}, 10)").exits(0).stderr;
    assert!(said.contains("an interval fired only once"), "{said}");
}

#[test]
fn a_failed_request_of_a_script_is_logged_though_its_callback_ignores_it() {
    let closed = crate::support::closed_address();
    let said = run("{}", &format!("pm.sendRequest('{closed}', () => {{}})")).stderr;
    assert!(
        said.contains("pm.sendRequest failed") && said.contains(&closed),
        "{said}"
    );
}

/// The values on the right are those of lodash 4.17.
#[test]
fn lodash_agrees_at_its_edges() {
    let script = r#"[
        [_.sortBy([{a: 2}, {}, {a: null}, {a: 1}], 'a'), [{a: 1}, {a: 2}, {a: null}, {}]],
        [[_.isEmpty({size: 0}), _.size(new Set([1])), _.some([{}], {a: undefined})], [false, 1, false]],
        [[_.find([1, 2, 3], Boolean, 2), _.findIndex([1, 2, 3], Boolean, -1)], [3, 2]],
        [[_.get({a: {'b.c': 1}}, 'a["b.c"]'), _.get({a: 1}, '')], [1, undefined]],
        [[_.has([], 'map'), _.has({}, ''), _.has({a: [{b: undefined}]}, 'a[0].b')], [false, false, true]],
        [[_.round(1e-7, 2), _.round(1.005, 2), _.reduce([], Math.max)], [0, 1.01, undefined]],
        [_.groupBy([1, '1']), {1: [1, '1']}],
    ].forEach(([got, right], at) => pm.test(at, () => pm.expect(got).to.eql(right)))"#;
    assert_eq!(run("{}", script).exits(0).stderr.matches('✓').count(), 7);
}

#[test]
fn what_a_script_gets_wrong_is_not_sent() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .request("a", "GET", &server.url("/a"), "")
        .write(
            "requests/a.test.js",
            "pm.environment.set('id', pm.response.json().idd)",
        )
        .request("b", "GET", &server.url("/b/{{id}}"), "")
        .request("c", "GET", &server.url("/c"), "")
        .write("requests/c.pre.js", "pm.request.headers['X-A'] = '1'");
    let output = sandbox.run(&["run"]).exits(1);
    let said = output.stdout + &output.stderr;
    assert!(
        said.contains("id was set to undefined") && said.contains("assigning to X-A"),
        "{said}"
    );
    assert_eq!(server.seen().len(), 1);
}
