//! Request scripts, for the user and under an agent.

use std::sync::{Arc, Mutex};

use echolot_agent::Session;
use echolot_agent::gate::{Answer, Question};
use echolot_core::secret::Secrets;
use echolot_core::send::SendSpec;
use echolot_testkit::{Reply, Scratch, Server, secret};

use crate::kit::{TOKEN, workspace};

type Asked = Arc<Mutex<Vec<String>>>;

/// A session that knows the secret `token`, and gives this answer to every question.
fn session(scratch: &Scratch, allows: bool) -> (Session, Asked) {
    scratch.manifest(&secret("token"));
    let asked = Asked::default();
    let log = asked.clone();
    let approver = move |question: &Question| {
        log.lock().unwrap().push(question.to_string());
        if allows {
            Answer::Once
        } else {
            Answer::Deny(None)
        }
    };
    let secrets =
        Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN".to_owned(), TOKEN.to_owned())]);
    let builder = Session::builder(workspace(scratch))
        .secrets(secrets)
        .approver(approver);
    (builder.build().unwrap(), asked)
}

async fn call(session: &Session, tool: &str, arguments: &str) -> String {
    session.call(tool, arguments).await.output.to_string()
}

async fn send(session: &Session, path: &str) -> String {
    call(session, "send_request", &format!(r#"{{"path":"{path}"}}"#)).await
}

#[tokio::test]
async fn what_scripts_derive_from_a_secret_is_masked() {
    let (api, scratch) = (Server::echo(), Scratch::new());
    let pre = "const token = pm.variables.get('token');
        pm.environment.set('backwards', [...token].reverse().join(''));
        pm.environment.set('start', token.slice(4, 8));
        pm.environment.set('open', 'written-here');
        pm.request.headers.add({key: 'X-Sum', value: CryptoJS.MD5(token).toString()});
        console.log(token, token.toUpperCase());
        pm.test('compares', () => pm.expect(token).to.equal('other'));";
    scratch
        .request(
            "one",
            "GET",
            &api.url("/?b={{backwards}}&s={{start}}&o={{open}}"),
            "",
        )
        .write("requests/one.pre.js", pre);
    let (session, asked) = session(&scratch, false);
    let output = send(&session, "one").await;

    let seen = api.last();
    assert_eq!(
        seen.target, "/?b=0b2e77c1a9f4-kot&s=4f9a&o=written-here",
        "{output}"
    );
    for hidden in ["4f9a", "4F9A", "0b2e77", seen.header("x-sum").unwrap()] {
        assert!(!output.contains(hidden), "{output}");
    }
    assert!(
        output.contains("o=written-here")
            && output.contains("FAILED compares")
            && output.contains("Script log"),
        "{output}"
    );
    assert_eq!(*asked.lock().unwrap(), [""; 0]);
}

#[tokio::test]
async fn a_token_that_a_script_takes_from_a_response_is_a_secret() {
    let api = Server::start(|seen| match seen.path() {
        "/login" => Reply::json(200, r#"{"access_token":"correcthorse","id":123456}"#),
        _ => Reply::echo(seen),
    });
    let scratch = Scratch::new();
    let test = "const body = pm.response.json();
        console.log(body.access_token, body);
        pm.environment.set('pass', body.access_token);
        pm.environment.set('id', body.id);";
    scratch
        .request("login", "GET", &api.url("/login"), "")
        .write("requests/login.test.js", test);
    scratch.request("me", "GET", &api.url("/{{id}}/{{pass}}"), "");
    let (session, _) = session(&scratch, false);
    let output = send(&session, "login").await + &send(&session, "me").await;
    assert_eq!(api.last().target, "/123456/correcthorse", "{output}");
    assert!(
        !output.contains("correcthorse") && output.contains("/123456/••••••"),
        "{output}"
    );
}

#[tokio::test]
async fn an_agents_variables_tell_nothing_about_a_secret() {
    let (api, scratch) = (Server::echo(), Scratch::new());
    let url = api.url("/?t={{token}}");
    for (path, test) in [
        (
            "variable",
            "pm.test('t', () => pm.expect(pm.variables.get('token')).to.include(pm.variables.get('guess')))",
        ),
        (
            "echo",
            "const guess = data.guess; pm.test('t', () => pm.expect(pm.response.text()).to.include(guess))",
        ),
        (
            "template",
            "console.log([...pm.variables.replaceIn('{{guess}}')].join(' '))",
        ),
    ] {
        scratch
            .request(path, "GET", &url, "")
            .write(format!("requests/{path}.test.js"), test);
    }
    let (session, _) = session(&scratch, false);
    for (path, guess) in [
        ("variable", "tok-4"),
        ("variable", "tok-5"),
        ("echo", "tok-4"),
        ("echo", "tok-5"),
        ("template", "{{token}}"),
    ] {
        let arguments =
            format!(r#"{{"path":"{path}","variables":[{{"name":"guess","value":"{guess}"}}]}}"#);
        let output = call(&session, "send_request", &arguments).await;
        assert!(
            output.contains("Checks, 0 of 1 passed")
                && output.contains("reads both a secret and `guess`"),
            "{output}"
        );
        assert!(!output.contains("4 f 9"), "{output}");
    }
}

#[tokio::test]
async fn the_gate_sees_what_scripts_change_and_send() {
    let (api, other, scratch) = (Server::echo(), Server::echo(), Scratch::new());
    scratch.request("changed", "GET", &api.url("/"), "");
    scratch.write(
        "requests/changed.pre.js",
        "pm.request.method = 'DELETE'; pm.request.url.path = ['everything'];",
    );
    scratch.request("sends", "GET", &api.url("/"), "");
    scratch.write(
        "requests/sends.pre.js",
        format!(
            "pm.sendRequest('http:/' + '/{}/x', () => {{}})",
            other.host()
        ),
    );
    let (session, asked) = session(&scratch, false);
    for path in ["changed", "sends"] {
        assert!(send(&session, path).await.contains("denied"));
    }
    let asked = asked.lock().unwrap();
    assert!(
        asked[0].contains(&format!("DELETE {}", api.url("/everything"))),
        "{asked:?}"
    );
    assert!(asked[1].contains(&other.url("/x")), "{asked:?}");
    assert_eq!((api.seen(), other.seen()), (vec![], vec![]));
}

#[tokio::test]
async fn a_run_whose_script_adds_a_header_asks_once() {
    let (api, scratch) = (Server::echo(), Scratch::new());
    scratch
        .request("a", "POST", &api.url("/a"), "")
        .request("b", "POST", &api.url("/b"), "");
    scratch.write(
        "requests/_folder.pre.js",
        "pm.request.addHeader({key: 'X-Key', value: pm.variables.get('token')})",
    );
    let (session, asked) = session(&scratch, true);
    assert!(
        call(&session, "run_requests", "{}")
            .await
            .contains("2 passed")
    );
    assert_eq!(
        (asked.lock().unwrap().len(), api.last().header("x-key")),
        (1, Some(TOKEN))
    );
}

#[tokio::test]
async fn only_scripts_from_before_the_session_run_for_an_agent() {
    let (api, scratch) = (Server::echo(), Scratch::new());
    scratch
        .request("one", "GET", &api.url("/"), "")
        .write("requests/one.test.js", "pm.test('old', () => {})");
    let (session, _) = session(&scratch, true);
    assert!(send(&session, "one").await.contains("1 of 1 passed"));
    scratch.write("requests/one.test.js", "pm.test('newer', () => {})");
    assert!(
        send(&session, "one")
            .await
            .contains("one.test.js was written or changed after this session began")
    );
    assert_eq!(api.seen().len(), 1);
    let own = session
        .engine()
        .send(SendSpec::saved("one".parse().unwrap()))
        .await
        .unwrap();
    assert_eq!(own.checks[0].description, "newer");
}

#[tokio::test]
async fn require_loads_only_files_that_were_there_first() {
    let (api, scratch) = (Server::echo(), Scratch::new());
    scratch
        .request("one", "GET", &api.url("/"), "")
        .write(
            "requests/one.test.js",
            "pm.test(require('./name'), () => {})",
        )
        .write("name.js", "module.exports = 'older';");
    let (session, _) = session(&scratch, true);
    assert!(send(&session, "one").await.contains("1 of 1 passed"));
    // The clock of file systems lags by some milliseconds.
    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    scratch.write("name.js", "module.exports = 'newer';");
    let output = send(&session, "one").await;
    assert!(
        output.contains("name.js was written or changed after"),
        "{output}"
    );
}

#[tokio::test]
async fn a_script_that_cannot_run_fails_its_request() {
    let (api, scratch) = (Server::echo(), Scratch::new());
    let cases = [
        (
            "pre",
            "\nmissing()",
            "not sent: r0.pre.js: line 2: ReferenceError",
        ),
        ("pre", "let (", "not sent: r1.pre.js: line 1: SyntaxError"),
        (
            "pre",
            "pm.request.body = {mode: 'file', file: {src: 'workspace.toml'}}",
            "cannot choose a file",
        ),
        (
            "test",
            "require('fs')",
            "FAILED r3.test.js: line 1: Error: there is no module 'fs'",
        ),
        ("test", "await new Promise(() => {})", "never settles"),
        (
            "test",
            "Promise.resolve().then(() => null.x)",
            "nothing handled a rejected promise: TypeError",
        ),
    ];
    for (at, (phase, code, _)) in cases.iter().enumerate() {
        scratch
            .request(&format!("r{at}"), "GET", &api.url("/"), "")
            .write(format!("requests/r{at}.{phase}.js"), code);
    }
    let (session, _) = session(&scratch, true);
    for (at, (_, _, problem)) in cases.iter().enumerate() {
        let output = send(&session, &format!("r{at}")).await;
        assert!(output.contains(problem), "{output}");
    }
    assert_eq!(api.seen().len(), 3);
}

#[tokio::test]
async fn a_token_in_a_response_stays_text() {
    let api = Server::start(|_| Reply::json(200, r#"{"next":"{{token}}"}"#));
    let scratch = Scratch::new();
    scratch.request("a", "GET", &api.url("/"), "").write(
        "requests/a.test.js",
        "pm.globals.set('next', pm.response.json().next)",
    );
    scratch.request(
        "b",
        "GET",
        &api.url("/"),
        "headers = [{name = \"X-Set\", value = \"{{next}}\"}]",
    );
    scratch.write(
        "requests/b.pre.js",
        "pm.request.addHeader({key: 'X-Added', value: pm.globals.get('next')})",
    );
    let (session, _) = session(&scratch, true);
    call(&session, "run_requests", "{}").await;
    let seen = api.last();
    assert_eq!(
        [seen.header("x-set"), seen.header("x-added")],
        [Some("{{token}}"); 2]
    );
}

#[tokio::test]
async fn a_global_takes_its_secret_to_the_test_script_and_no_further() {
    let (api, scratch) = (Server::start(|_| Reply::new(200, "")), Scratch::new());
    scratch
        .request("a", "GET", &api.url("/"), "")
        .write("requests/a.pre.js", "held = pm.variables.get('token')")
        .write(
            "requests/a.test.js",
            "console.log('got', [...held].reverse().join(''))",
        )
        .request("b", "GET", &api.url("/"), "")
        .write("requests/b.test.js", "console.log('is', typeof held)")
        .request("c", "GET", &api.url("/"), "")
        .write(
            "requests/c.pre.js",
            "pm.cookies.jar().set('shop.test', 'a', pm.variables.get('token'))",
        );
    let (session, _) = session(&scratch, false);
    let output = send(&session, "a").await;
    assert!(
        output.contains("got ••••••") && !output.contains("0b2e77"),
        "{output}"
    );
    assert!(send(&session, "b").await.contains("is undefined"));
    assert!(send(&session, "c").await.contains("cannot set a cookie"));
}
