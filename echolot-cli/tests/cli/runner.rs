//! `echolot run` with data files, retries, concurrency and reports.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use echolot_testkit::secret;

use crate::support::{Reply, Sandbox, Server, check};

fn targets(api: &Server) -> Vec<String> {
    api.seen().into_iter().map(|seen| seen.target).collect()
}

#[test]
fn data_files_read_alike_however_they_were_saved() {
    let utf16 = |text: &str| {
        ["\u{feff}", text]
            .concat()
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let files: [(&str, Vec<u8>); 8] = [
        (
            "spaces.csv",
            "name, n\nZoë, 007\n\"a,{{b}};\nc\", \"2\"\n".into(),
        ),
        ("clean.csv", "name,n\nZoë,007\n\"a,{{b}};\nc\",2\n".into()),
        (
            "bom.csv",
            "\u{feff}name,n,\r\n\r\nZoë,007,\r\n,,\r\n\"a,{{b}};\nc\",2,".into(),
        ),
        (
            "semicolons.csv",
            ";\nname ; n\nZoë;007\n\"a,{{b}};\nc\";2\n".into(),
        ),
        (
            "stated.csv",
            "sep=;\r\nname;n\r\nZoë;007\r\n\"a,{{b}};\nc\";2\r\n".into(),
        ),
        (
            "unicode.txt",
            utf16("name\tn\r\nZoë\t007\r\n\"a,{{b}};\nc\"\t2\r\n"),
        ),
        (
            "rows.json",
            r#"[{"name":"Zoë","n":"007"},{"name":"a,{{b}};\nc","n":2}]"#.into(),
        ),
        (
            "windows.json",
            utf16(r#"[{"name":"Zoë","n":"007"},{"name":"a,{{b}};\nc","n":2}]"#),
        ),
    ];
    for (file, bytes) in files {
        let (api, sandbox) = (Server::echo(), Sandbox::new());
        sandbox
            .write(file, bytes)
            .request("one", "GET", &api.url("/?a={{name}}&n={{n}}"), "");
        sandbox.run(&["run", "-d", file]).exits(0);
        assert_eq!(
            targets(&api),
            ["/?a=Zo%C3%AB&n=007", "/?a=a%2C%7B%7Bb%7D%7D%3B%0Ac&n=2"],
            "{file}"
        );
    }
}

#[test]
fn a_data_file_that_is_ambiguous_stops_the_run() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox.request("one", "GET", &api.url("/"), "");
    for (text, problem) in [
        ("a,b\n\n", "it has no rows"),
        ("[]", "it has no rows"),
        (
            "a,b\n1,2\n1,2,3\n",
            "data:3: this row has 3 values and the header 2",
        ),
        ("a,b\n\"1,2\n3,4\n", "data:2: a value starts with a quote"),
        ("a,a\n1,2\n", "two columns are named `a`"),
        (r#"{"a":1}"#, "JSON data is an array of objects"),
    ] {
        sandbox.write("data", text);
        let output = sandbox.run(&["run", "-d", "data"]).exits(64);
        assert!(output.stderr.contains(problem), "{}", output.stderr);
    }
    sandbox.write("rows.json", "// Customers\n[{\"a\": 1}]");
    let output = sandbox.run(&["run", "-d", "rows.json"]).exits(64);
    assert!(output.stderr.contains("at line 1"), "{}", output.stderr);
    assert_eq!(api.seen(), []);
}

#[test]
fn a_column_that_misses_its_variable_by_case_stops_the_run() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .manifest(&echolot_testkit::variable("name", "saved"))
        .request("one", "GET", &api.url("/{{name}}"), "")
        .write("rows.csv", "Name\nAnn");
    let output = sandbox.run(&["run", "-d", "rows.csv"]).exits(1);
    assert_eq!(api.seen(), []);
    assert!(
        output
            .stderr
            .contains("nothing uses the column `Name`; did you mean `name`?"),
        "{output:?}"
    );
}

#[test]
fn retries_keep_the_last_attempt_and_bail_comes_after_them() {
    let calls = AtomicUsize::new(0);
    let api = Server::start(move |seen| match seen.path() {
        "/flaky" if calls.fetch_add(1, SeqCst) >= 2 => Reply::json(200, "{}"),
        _ => Reply::json(503, "{}"),
    });
    let sandbox = Sandbox::new();
    sandbox
        .request("a", "GET", &api.url("/flaky"), "")
        .request("b", "GET", &api.url("/down"), "");
    let output = sandbox
        .run(&["run", "-n", "2", "--retries", "2", "--bail", "--delay", "1"])
        .exits(1);
    assert_eq!(
        targets(&api),
        ["/flaky", "/flaky", "/flaky", "/down", "/down", "/down"]
    );
    assert!(
        output.stdout.contains("1 passed, 1 failed, 2 not run"),
        "{}",
        output.stdout
    );
    assert_eq!(output.stdout.matches("(3 attempts)").count(), 2);
}

#[test]
fn iterations_do_not_see_each_others_values() {
    for concurrency in ["1", "3"] {
        let api = Server::start(|seen| {
            let user = seen.target.split_once("user=").map_or("", |(_, user)| user);
            let reply = Reply::json(200, format!(r#"{{"user":"{user}"}}"#))
                .after(Duration::from_millis(20));
            if seen.path() == "/login" {
                reply.header("set-cookie", &format!("who={user}"))
            } else {
                reply
            }
        });
        let sandbox = Sandbox::new();
        let capture = "captures = [{variable = \"captured\", from = \"json\", path = \"$.user\"}]";
        let url =
            api.url("/me/{{user}}/{{captured}}/{{set}}/{{$responseJSONPath('profile', '$.user')}}");
        sandbox
            .write("users.csv", "user\nann\nbob\ncy\n")
            .request("run/a", "GET", &api.url("/login?user={{user}}"), capture)
            .write(
                "requests/run/a.test.js",
                "pm.environment.set('set', pm.response.json().user)",
            )
            .request("run/b", "GET", &url, "")
            .request("profile", "GET", &api.url("/profile?user={{user}}"), "");
        sandbox
            .run(&[
                "run",
                "--folder",
                "run",
                "-d",
                "users.csv",
                "--concurrency",
                concurrency,
            ])
            .exits(0);
        let seen = api.seen();
        let own = seen.iter().filter(|seen| seen.path().starts_with("/me"));
        let mut own: Vec<_> = own
            .map(|seen| format!("{} {}", seen.path(), seen.header("cookie").unwrap()))
            .collect();
        own.sort();
        assert_eq!(
            own,
            ["ann", "bob", "cy"].map(|it| format!("/me/{it}/{it}/{it}/{it} who={it}"))
        );
    }
}

#[test]
fn a_jump_to_nowhere_fails() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .request("a", "GET", &api.url("/"), "")
        .request("b", "GET", &api.url("/never"), "");
    sandbox.write(
        "requests/a.test.js",
        "pm.execution.setNextRequest('Nowhere')",
    );
    assert!(
        sandbox
            .run(&["run"])
            .exits(1)
            .stdout
            .contains("no request named `Nowhere`")
    );
    assert_eq!(targets(&api), ["/"]);
}

#[test]
fn reports_are_masked_and_escaped() {
    let api = Server::start(|seen| match seen.path() {
        "/login" => Reply::json(200, r#"{"ticket":"tk-5512093344"}"#),
        _ => Reply::json(
            200,
            format!(
                r#"{{"note":"</pre><script>\u0001","saw":{:?}}}"#,
                seen.target
            ),
        ),
    });
    let mut sandbox = Sandbox::new();
    sandbox.env("ECHOLOT_SECRET_PIN", "p@ss)w+rd$1");
    sandbox
        .manifest(&secret("pin"))
        .request("a", "GET", &api.url("/early?t=tk-5512093344&p={{pin}}"), &check("json $.saw", "equals", "<x>"))
        .write("requests/a.test.js", "console.log(pm.response.json().note, pm.variables.get('pin'));\npm.test('\"<b>\" & co', () => {});\npm.test.skip('later');")
        .request("b", "GET", &api.url("/login"), "captures = [{variable = \"ticket\", from = \"json\", path = \"$.ticket\", secret = true}]")
        .request("c", "GET", "{{nowhere}}", "")
        .request("d", "GET", &api.url("/"), "")
        .write("requests/d.pre.js", "pm.execution.skipRequest()");
    let arguments = [
        "run",
        "--reporter",
        "console,junit,html,json",
        "-o",
        "out/r.xml",
        "-o",
        "out/r.html",
    ];
    let output = sandbox.run(&arguments).exits(1);
    let (xml, page) = (sandbox.read("out/r.xml"), sandbox.read("out/r.html"));
    for report in [&xml, &page, &output.stdout] {
        assert!(
            !report.contains("tk-55") && !report.contains("w+rd") && !report.contains("w%2Brd"),
            "{report}"
        );
    }
    assert!(!page.contains("<script") && page.contains("&lt;/pre&gt;&lt;script&gt;"));
    let filters = vec![
        (api.host(), "HOST"),
        (r#"\d{4}-\d\d-\d\dT[\d:]+Z"#, "DATE"),
        (r#"(time="|time_ms": |"p\d+": |"max": )[\d.]+"#, "${1}N"),
        (r"\d+ ms", "N ms"),
    ];
    insta::with_settings!({filters => filters}, { insta::assert_snapshot!([output.stderr, xml, output.stdout].join("\n")) });
    sandbox.run(&["run", "--reporter", "junit,json"]).exits(64);
}

#[test]
fn an_mcp_call_runs_the_scripts_above_it() {
    let api = Server::start(|seen| echolot_testkit::mcp_reply(seen, true));
    let sandbox = Sandbox::new();
    sandbox
        .mcp_url(&api.url("/mcp"), "")
        .mcp_request(
            "look",
            "tool = 'look'\narguments = '{\"town\": \"{{town}}\"}'",
        )
        .write(
            "requests/_folder.pre.js",
            "pm.variables.set('town', pm.request.method); pm.request.addHeader('X-A: 1')",
        )
        .write(
            "requests/look.test.js",
            "pm.test(pm.response.json().structuredContent.town, () => pm.response.to.be.ok)",
        );
    let output = sandbox.run(&["run"]).exits(0).stdout;
    assert!(
        output.contains("✓ MCP") && output.contains("does not take the headers"),
        "{output}"
    );
    sandbox.write("requests/_folder.pre.js", "pm.request.body = 'other'");
    let output = sandbox.run(&["run"]).exits(1).stdout;
    assert!(output.contains("cannot change an MCP call"), "{output}");
}

#[test]
fn timers_wait_only_when_asked_to() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .request("a", "GET", &api.url("/"), "")
        .write("requests/a.pre.js", "setTimeout(() => {}, 3600000)");
    sandbox.run(&["run"]).exits(0);
    let output = sandbox.run(&["run", "--real-timers"]).exits(1).stdout;
    assert!(output.contains("may wait 10 minutes in all"), "{output}");
}

/// newman 6.2 does none of these.
#[test]
fn a_scripts_request_is_filled_in_awaited_and_kept() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    let script = "first = await pm.sendRequest('{{base}}/first');
        pm.variables.set('target', first.json().target);";
    sandbox
        .manifest(&echolot_testkit::variable("base", &api.url("")))
        .request("a", "GET", "{{base}}{{target}}/again", "")
        .write("requests/a.pre.js", script)
        .write("requests/a.test.js", "pm.expect([first, pm.response].map((it) => it.json().target)).to.eql(['/first', '/first/again'])");
    sandbox.run(&["run"]).exits(0);
    assert_eq!(targets(&api), ["/first", "/first/again"]);
}
