//! What scripts have beyond newman and bru, or under rules of our own: `require`, the globals of
//! browsers, Insomnia's additions, and the ways to run and import a Bruno collection.

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Server};

/// A workspace whose one request has this test script.
fn workspace(api: &Server, script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("workspace.toml", "echolot = 1\nname = \"Shop\"\n");
    sandbox.write(
        "requests/one.req.toml",
        format!("echolot = 1\nurl = \"{}\"\n", api.url("/")),
    );
    sandbox.write("requests/one.test.js", script);
    sandbox
}

/// Each expression equals its JSON.
fn assert_values(sandbox: &Sandbox, rows: &[(&str, &str)]) {
    let test = |(code, wanted): &(&str, &str)| {
        format!(
            "pm.test({}, async () => pm.expect({code}).to.eql({wanted}));\n",
            json!(code)
        )
    };
    sandbox.write(
        "requests/one.test.js",
        rows.iter().map(test).collect::<String>(),
    );
    let said = sandbox.run(&["run", "--reporter", "json"]).exits(0).stdout;
    let report: Value = serde_json::from_str(&said).unwrap();
    assert_eq!(
        report["requests"][0]["checks"].as_array().unwrap().len(),
        rows.len()
    );
}

/// The values are those of Node.js 20.
#[test]
fn the_globals_of_browsers() {
    let api = Server::echo();
    assert_values(
        &workspace(&api, ""),
        &[
            (
                "((it) => [it.href, it.port, it.origin])(new URL('../b c?q=é#top', 'https://Shop.test:443/a/a/'))",
                r#"["https://shop.test/a/b%20c?q=%C3%A9#top","","https://shop.test"]"#,
            ),
            (
                "((it) => (it.searchParams.set('q', 'a b&c'), it.searchParams.append('n', 1), (it.port = 81), String(it)))(new URL('http://shop.test/?q=1&q=2'))",
                r#""http://shop.test:81/?q=a+b%26c&n=1""#,
            ),
            (
                "[URL.canParse('/books'), [...new URLSearchParams('?a=1+2&b')], String(new URLSearchParams({ a: '~' }))]",
                r#"[false,[["a","1 2"],["b",""]],"a=%7E"]"#,
            ),
            (
                "[[...new TextEncoder().encode('é')], new TextDecoder('latin1').decode(new Uint8Array([233]))]",
                r#"[[195,169],"é"]"#,
            ),
            (
                "[crypto.randomUUID().length, crypto.getRandomValues(new Uint32Array(4)).some(Boolean), structuredClone({ a: [1] })]",
                r#"[36,true,{"a":[1]}]"#,
            ),
            (
                "Buffer.from(await crypto.subtle.digest('SHA-1', new TextEncoder().encode('a'))).toString('base64')",
                r#""hvfkN/qlp/zhXR3cuerq6jd2Z7g=""#,
            ),
            (
                "Buffer.from(await crypto.subtle.sign('HMAC', await crypto.subtle.importKey('raw', Buffer.from('k'), { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']), Buffer.from('a'))).toString('base64')",
                r#""eNqRUR5nVYf1ud94vt669VYNoqu4gWLuh13N90SVHZ4=""#,
            ),
            (
                "Buffer.from(await crypto.subtle.encrypt({ name: 'AES-GCM', iv: Buffer.alloc(12) }, await crypto.subtle.importKey('raw', Buffer.alloc(16), 'AES-GCM', false, ['encrypt']), Buffer.from('a'))).toString('base64')",
                r#""YkBXE0UE8geKfPqjhuQymWU=""#,
            ),
            (
                "require('node:crypto').createHmac('md5', 'k').update('a').digest('base64')",
                r#""3c89IQBJ5xNfYa/65zcxzQ==""#,
            ),
            (
                "((it) => it.update('a', 'utf8', 'hex') + it.final('hex'))(require('crypto').createCipheriv('aes-256-cbc', Buffer.alloc(32), Buffer.alloc(16)))",
                r#""b4a5e98af6810a83bdf52b14ae822c37""#,
            ),
        ],
    );
}

#[test]
fn require_loads_files_and_packages() {
    let api = Server::echo();
    let sandbox = workspace(&api, "");
    for (path, text) in [
        (
            "lib/sum.js",
            "const { base } = require('../data/base.json'); module.exports = (n) => base + n;",
        ),
        ("data/base.json", r#"{"base": 40}"#),
        (
            "lib/ping.js",
            "exports.name = 'ping'; exports.other = require('./pong').seen;",
        ),
        ("lib/pong.js", "exports.seen = require('./ping').name;"),
        (
            "node_modules/@shop/money/package.json",
            r#"{"exports": {".": {"import": "./a.mjs", "default": "./dist/esm/a.js", "browser": {"require": "./dist/a.cjs"}}, "./*": "./dist/*.js"}}"#,
        ),
        (
            "node_modules/@shop/money/dist/a.cjs",
            "exports.format = (n) => require('pad')(n) + ' EUR';",
        ),
        (
            "node_modules/@shop/money/dist/rates.js",
            "module.exports = [1];",
        ),
        (
            "node_modules/pad/index.js",
            "'use strict'; const own = Object.create(require('stream').prototype); own.constructor = own.write = own.on = null;
            module.exports = (n) => n.toFixed(2);",
        ),
        ("node_modules/lodash/package.json", r#"{"main": "all"}"#),
        (
            "node_modules/lodash/all.js",
            "function _() {} _.bind = () => 'bound'; _.zipWith = () => 'installed'; module.exports = _;",
        ),
    ] {
        sandbox.write(path, text);
    }
    assert_values(
        &sandbox,
        &[
            ("require('@shop/money').format(2)", "'2.00 EUR'"),
            ("pm.require('npm:@shop/money@1.0.0/rates')", "[1]"),
            (
                "[_.zipWith(), require('lodash').bind(), _.last([1, 2])]",
                "['installed', 'bound', 2]",
            ),
        ],
    );
    assert_values(
        &sandbox,
        &[
            ("require('./lib/sum')(2)", "42"),
            ("require('./lib/ping.js').other", "'ping'"),
        ],
    );
}

#[test]
fn require_keeps_to_the_rules_for_files_and_names_the_remedy() {
    let api = Server::echo();
    let sandbox = workspace(&api, "");
    sandbox.write(".private/keys.json", "{}");
    sandbox.write("notes.txt", "1");
    sandbox.write("lib/modern.js", "export default 1;");
    std::fs::create_dir_all(sandbox.home()).unwrap();
    let outside = sandbox.home().join("outside.js");
    std::fs::write(&outside, "module.exports = 1;").unwrap();
    for (name, words) in [
        ("cheerio", "npm install cheerio"),
        ("fs", "belongs to Node.js"),
        ("./.private/keys.json", "no hidden file"),
        ("./notes.txt", ".js, .cjs and .json"),
        ("./lib/modern", "is an ES module"),
        (
            outside.to_str().unwrap(),
            "reads outside its directory only",
        ),
    ] {
        sandbox.write("requests/one.test.js", format!("require({})", json!(name)));
        let output = sandbox.run(&["send", "one"]).exits(1);
        assert!(output.stderr.contains(words), "{name}: {output:?}");
    }
    sandbox
        .run(&["send", "one", "--file-root", outside.to_str().unwrap()])
        .exits(0);
}

#[test]
fn long_lists_have_the_same_members_within_the_time_limit() {
    let api = Server::echo();
    let script = "const ids = Array.from({ length: 20000 }, (_, id) => id), rows = () => ids.slice(0, 4000).map((id) => ({ id }));
        pm.test('ids', () => pm.expect(ids).to.have.members(ids.toReversed()));
        pm.test('rows', () => pm.expect(rows()).to.have.deep.members(rows().reverse()));";
    workspace(&api, script).run(&["send", "one"]).exits(0);
}

#[test]
fn insomnia_has_its_additions() {
    let api = Server::echo();
    let sandbox = workspace(&api, "");
    assert_values(
        &sandbox,
        &[
            (
                "(insomnia.baseEnvironment.set('a', 1), pm.collectionVariables.get('a'))",
                "1",
            ),
            (
                "[insomnia.response.code, insomnia.parentFolders.getEnvironments()]",
                "[200, []]",
            ),
            (
                "new (require('insomnia-collection').Header)('A: b').value",
                "'b'",
            ),
        ],
    );
}

/// A Bruno collection in `shop/`, whose request `books/read` has these blocks.
fn bruno(api: &Server, blocks: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let request = |path: &str| {
        format!("meta {{\n  name: {path}\n}}\n\nget {{\n  url: {{{{base}}}}/{path}\n}}\n")
    };
    sandbox.write("shop/bruno.json", r#"{"version": "1", "name": "Shop"}"#);
    sandbox.write("shop/collection.bru", "headers {\n  x-shop: 1\n}\n");
    sandbox.write(
        "shop/environments/Local.bru",
        format!("vars {{\n  base: {}\n}}\n", api.url("")),
    );
    sandbox.write("shop/books/read.bru", request("read") + blocks);
    sandbox.write("shop/other.bru", request("other"));
    sandbox
}

#[test]
fn a_part_of_a_bruno_collection_runs_with_what_it_inherits() {
    let api = Server::echo();
    let sandbox = bruno(&api, "");
    for part in ["shop/books", "shop/books/read.bru"] {
        sandbox.run(&["run", part, "--env", "Local"]).exits(0);
        sandbox
            .run(&["run", part, "--env-file", "shop/environments/Local.bru"])
            .exits(0);
    }
    let seen = api.seen();
    assert_eq!(seen.len(), 4);
    assert!(
        seen.iter()
            .all(|it| it.path() == "/read" && it.header("x-shop") == Some("1"))
    );
    assert!(
        sandbox
            .run(&["run", "shop", "--env", "Locale"])
            .stderr
            .contains("Locale")
    );
}

#[test]
fn a_response_cannot_name_a_variable_or_run_code_through_bruno() {
    let api = Server::start(|_| Reply::json(200, r#"{"token": "{{base}}", "code": "${1 + 1}"}"#));
    let blocks = "vars:post-response {\n  said: res.body.token\n  code: res.body.code\n}\n\
        assert {\n  bru.getVar('said').length: eq 8\n  res.body.code: eq {{code}}\n}\n";
    bruno(&api, blocks)
        .run(&["run", "shop/books", "--env", "Local"])
        .exits(0);
}

#[test]
fn an_imported_bruno_collection_keeps_its_scripts_and_writes_no_value_of_dotenv() {
    let api = Server::echo();
    let blocks = "script:pre-request {\n  req.setHeader('x-sum', require('./sum')(1));\n}\n\
        assert {\n  res.status: eq 200\n  res.body.method: isNumber\n}\n";
    let sandbox = bruno(&api, blocks);
    sandbox.write("workspace.toml", "echolot = 1\nname = \"All\"\n");
    sandbox.write("shop/sum.js", "module.exports = (n) => n + 1;");
    sandbox.write("shop/.env", "ROOM=cellar\n");
    sandbox.write("shop/live.bru", "meta {\n  name: live\n}\nws {\n  url: ws://shop.test\n  body: ws\n}\nbody:ws {\n  name: hello\n  content: '''\n    {}\n  '''\n}\n");
    sandbox.write("shop/stock.bru", "meta {\n  name: stock\n}\ngrpc {\n  url: shop.test:50051\n  method: /shop.Stock/Count\n}\n");
    sandbox.run(&["import", "shop"]).exits(0);
    let manifest = sandbox.read("workspace.toml");
    assert!(
        manifest.contains("process.env.ROOM") && !manifest.contains("cellar"),
        "{manifest}"
    );
    let files = ["books/read.test.js", "live.ws.toml", "stock.grpc.toml"];
    insta::assert_snapshot!(
        files
            .map(|it| sandbox.read(format!("requests/shop/{it}")))
            .join("\n")
    );
    let output = sandbox
        .run(&["send", "shop/books/read", "--env", "local"])
        .exits(1);
    assert!(
        output.stderr.contains("expected 'GET' to be a number"),
        "{output:?}"
    );
    assert_eq!(api.last().header("x-sum"), Some("2"));
}

#[test]
fn brunos_exports_run() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    let url = api.url("/exported");
    let request = json!({"url": url, "method": "GET", "tests": "test('ok', () => expect(res.status).to.equal(500));"});
    sandbox.write("shop.json", json!({"name": "Shop", "version": "1", "items": [{"type": "http", "name": "One", "request": request}]}).to_string());
    sandbox.write("shop.yml", format!("opencollection: 1.0.0\ninfo: {{name: Shop}}\nitems:\n  - info: {{name: One, type: http}}\n    http: {{method: PUT, url: '{url}'}}\n"));
    sandbox.run(&["run", "shop.json"]).exits(1);
    sandbox.run(&["run", "shop.yml"]).exits(0);
    let methods: Vec<_> = api.seen().into_iter().map(|it| it.method).collect();
    assert_eq!(methods, ["GET", "PUT"]);
}

/// A file that leaves the built-ins alone runs where they are frozen, which is far quicker.
#[test]
fn a_required_file_may_extend_the_built_ins() {
    let api = Server::echo();
    let sandbox = workspace(&api, "");
    sandbox.write(
        "lib/plain.js",
        "exports.hash = require('crypto').createHash;",
    );
    sandbox.write(
        "lib/outer.js",
        "require('./plain'); require('../lib/inner');",
    );
    sandbox.write("node_modules/twice/index.js", "Math.twice = (n) => 2 * n;");
    let is_frozen = "(require('./lib/plain'), Object.isFrozen(Math))";
    assert_values(&sandbox, &[(is_frozen, "true")]);
    for inner in [
        "Math.twice = (n) => 2 * n;",
        "Math['twice'] = (n) => 2 * n;",
        "Object.assign(Math, { twice: (n) => 2 * n });",
        "Object.defineProperty(Math, 'twice', { value: (n) => 2 * n });",
        "const math = Math; math.twice = (n) => 2 * n;",
        "require('twice');",
        "require(['twice'][0]);",
    ] {
        sandbox.write("lib/inner.js", inner);
        assert_values(
            &sandbox,
            &[("(require('./lib/outer'), Math.twice(2))", "4")],
        );
    }
}

#[test]
fn a_time_zone_counts_and_an_unknown_locale_is_an_error() {
    let api = Server::echo();
    let failure = |code: &str| {
        format!("(() => {{ try {{ {code} }} catch (error) {{ return error.name }} }})()")
    };
    assert_values(
        &workspace(&api, ""),
        &[
            (
                "new Date(0).toLocaleString('sv-SE', {timeZone: 'Asia/Kolkata'})",
                "'1970-01-01 05:30:00'",
            ),
            (
                &failure("new Date(0).toLocaleDateString('th')"),
                "'RangeError'",
            ),
            (
                &failure("(1).toLocaleString('en', {style: 'percent'})"),
                "'RangeError'",
            ),
        ],
    );
}

#[test]
fn a_bruno_environment_may_be_json_and_a_broken_file_can_be_ignored() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    let environment = json!({"variables": [{"name": "to", "value": api.url("/found")}]});
    sandbox
        .write("c/bruno.json", r#"{"name": "c"}"#)
        .write("c/environments/local.bru", environment.to_string())
        .write("c/good.bru", "get {\n  url: {{to}}\n}\n")
        .write("c/bad.bru", "// a note\nget {\n  url: {{to}}\n}\n");
    let run = || sandbox.run(&["run", "c", "--env", "local"]);
    let said = run().stderr;
    assert!(
        said.contains("bad.bru: line 1") && said.contains("\"ignore\""),
        "{said}"
    );
    sandbox.write("c/bruno.json", r#"{"name": "c", "ignore": ["bad.bru"]}"#);
    run().exits(0);
    assert_eq!(api.last().target, "/found");
}

#[test]
fn a_json_environment_of_bruno_keeps_its_types() {
    let (sandbox, server) = (Sandbox::new(), Server::echo());
    let variables = r#"[{"name": "limit", "value": 5}, {"name": "page", "value": {"type": "a"}}, {"name": "text", "value": "5"}]"#;
    sandbox.write(
        "local.json",
        format!(r#"{{"name": "Local", "variables": {variables}}}"#),
    );
    sandbox.write(
        "shop/bruno.json",
        r#"{"version": "1", "name": "Shop", "type": "collection"}"#,
    );
    let test = "test('types', () => expect(['limit', 'page', 'text'].map((it) => bru.getEnvVar(it))).to.eql([5, {type: 'a'}, '5']));";
    let request = format!(
        "meta {{\n  name: a\n}}\n\nget {{\n  url: {}\n}}\n\ntests {{\n  {test}\n}}\n",
        server.url("/")
    );
    sandbox.write("shop/a.bru", request);
    sandbox
        .run(&["run", "shop", "--env-file", "local.json"])
        .exits(0);
    sandbox.run(&["import", "local.json"]).exits(0);
}
