//! Reading scripts, and proposing others.

use std::sync::atomic::Ordering;

use echolot_agent::proposals::ProposalError;
use echolot_testkit::{Scratch, Server};
use serde_json::json;

use crate::kit::{allowing, done, failed};

const FILE: &str = "requests/orders/list.test.js";

#[tokio::test]
async fn a_proposal_changes_nothing_until_the_user_applies_it_and_then_runs() {
    let (scratch, server) = (Scratch::new(), Server::echo());
    let key = "Zk3v1q8LmX27pD94wTb6";
    scratch
        .request("orders/list", "GET", &server.url("/"), "")
        .write("requests/orders/_folder.pre.js", "console.log('first');\n")
        .write(
            FILE,
            format!("const login = {{\"password\": \"{key}\"}};\npm.test('old', () => {{}});\n"),
        );
    let (session, asked) = allowing(&scratch);
    let shown = done(&session, "read_scripts", json!({"path": "orders/list"})).await;
    let (above, own) = shown
        .split_once("\n--- test script of orders/list\n")
        .unwrap();
    assert_eq!(above, "--- pre script of orders/\nconsole.log('first');");
    assert!(!own.contains(key));

    let code = own.replace(
        "'old', () => {}",
        "'new', () => { throw new Error('it ran') }",
    );
    let proposal =
        json!({"path": "orders/list", "script": "test", "code": code, "why": "Stricter"});
    assert!(
        done(&session, "propose_script", proposal)
            .await
            .starts_with("Proposal 1 is not applied")
    );
    assert!(scratch.read(FILE).contains("'old'") && asked.load(Ordering::Relaxed) == 0);

    let proposals = session.proposals();
    let waiting = proposals.list().unwrap();
    assert_eq!(
        waiting[0].to_string(),
        "1: the test script of orders/list: Stricter"
    );
    assert!(
        proposals
            .diff(&waiting[0])
            .unwrap()
            .contains("\n-pm.test('old', () => {});\n+pm.test('new'")
    );
    proposals.apply(&waiting).unwrap();
    assert!(scratch.read(FILE).contains(key) && proposals.list().unwrap().is_empty());
    let sent = done(&session, "send_request", json!({"path": "orders/list"})).await;
    assert!(sent.contains("it ran [script test]"), "{sent}");
}

#[tokio::test]
async fn a_proposal_that_was_replaced_is_outdated_or_does_not_compile_is_not_applied() {
    let scratch = Scratch::new();
    scratch.request("orders/list", "GET", "http://shop.test/", "");
    let (session, _) = allowing(&scratch);
    let proposal =
        |code: &str| json!({"path": "orders/list", "script": "test", "code": code, "why": "Why"});
    assert!(
        failed(&session, "propose_script", proposal("pm.test("))
            .await
            .contains("does not compile: line 1")
    );
    assert!(
        failed(
            &session,
            "propose_script",
            proposal("let a = '••••••(token)'")
        )
        .await
        .contains("mask")
    );
    done(&session, "propose_script", proposal("let a;")).await;
    done(&session, "propose_script", proposal("let b;")).await;
    let proposals = session.proposals();
    assert!(matches!(proposals.get(1), Err(ProposalError::NotFound(1))));

    scratch.write(FILE, "let mine;");
    let applied = proposals.apply(&[proposals.get(2).unwrap()]);
    assert!(matches!(applied, Err(ProposalError::Outdated(2))));
    assert_eq!(scratch.read(FILE), "let mine;");
}

#[tokio::test]
async fn a_test_script_is_tried_only_where_a_real_run_would_agree() {
    let server = Server::start(|_| {
        let reply = echolot_testkit::Reply::json(200, r#"{"items": [1, 2], "shelf": "top"}"#);
        reply.header("x-api-key", "Zk3v1q8LmX27pD94wTb6")
    });
    let scratch = Scratch::new();
    scratch
        .manifest(&(echolot_testkit::variable("shelf", "top") + &echolot_testkit::secret("token")));
    scratch.request("list", "GET", &server.url("/"), "");
    let (session, _) = allowing(&scratch);
    let propose = |code: &str| {
        let proposal = json!({"path": "list", "script": "test", "code": code, "why": "Why"});
        done(&session, "propose_script", proposal)
    };
    let code = "const it = pm.response.json();
        pm.test('shelf', () => pm.expect(it.shelf).to.equal(pm.variables.get('shelf')));
        pm.test('three', () => pm.expect(it.items).to.have.length(3));
        pm.environment.set('first', it.items[0]);";
    assert!(propose(code).await.contains("has not run"));
    done(&session, "send_request", json!({"path": "list"})).await;
    done(&session, "send_request", json!({"path": "list"})).await;
    let tried = propose(code).await;
    assert!(tried.contains("\nOn r2, 1 of 2"), "{tried}");
    assert!(
        tried.contains("On r1, 1 of 2 tests passed.\n  FAILED three: "),
        "{tried}"
    );
    for code in [
        "pm.cookies.get('id')",
        "pm.environment.set('shelf', 1); pm.globals.get('shelf')",
        "helpers.check()",
        &format!("pm.sendRequest('{}', () => {{}})", server.url("/")),
    ] {
        assert!(propose(code).await.contains("has not run"), "{code}");
    }
    assert!(!tried.contains("masks"), "{tried}");
    let tried = propose(
        "pm.test('key', () => pm.expect(pm.response.headers.get('x-api-key')).to.equal(''))",
    )
    .await;
    assert!(
        tried.contains("got masks") && !tried.contains("Zk3v1q8"),
        "{tried}"
    );
    let tried = propose("console.log(typeof pm.environment.get('cursor'))").await;
    assert!(tried.contains("logs undefined"), "{tried}");
    let code = "pm.variables.set('n', btoa(pm.variables.get('token').length));
        pm.request.headers.upsert({key: 'X-Id', value: pm.variables.replaceIn('{{token}}-{{n}}')});
        null.x";
    let proposal = json!({"path": "/", "script": "pre", "code": code, "why": "Why"});
    let tried = done(&session, "propose_script", proposal).await;
    assert!(
        tried.contains("On list, it ended at an error in the script: line 3"),
        "{tried}"
    );
    assert!(tried.contains("\n  sets n = MTM="), "{tried}");
    let proposal =
        json!({"path": "list", "script": "pre", "code": code.replace("null.x", ""), "why": "Why"});
    let tried = done(&session, "propose_script", proposal).await;
    assert!(
        tried.contains("sets the header X-Id: ••••••(token)-MTM="),
        "{tried}"
    );
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn a_pre_request_script_is_tried_on_the_unsent_request_as_it_is_shown() {
    let scratch = Scratch::new();
    let header = "[[headers]]\nname = 'X-Api-Key'\nvalue = 'Zk3v1q8LmX27pD94wTb6'\n";
    scratch.request("book", "POST", "http://127.0.0.1:9/{{room}}", header);
    let code = "console.log(pm.request.url, [...pm.request.headers.get('X-Api-Key')].reverse()[0]);
        if (pm.variables.get('hours') > 8) pm.execution.skipRequest();";
    let proposal = json!({"path": "book", "script": "pre", "code": code, "why": "Why",
        "variables": {"hours": 9}});
    let tried = done(&allowing(&scratch).0, "propose_script", proposal).await;
    assert!(tried.contains("\n  skips the request\n"), "{tried}");
    assert!(
        tried.contains("{{room}}") && tried.contains(" )\n"),
        "{tried}"
    );
}
