//! `run_code`: what code can do, and that it gets around nothing.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{CallStatus, Ending, Event, Outcome, Session};
use echolot_policy::Preset;
use echolot_providers::Scripted;
use echolot_testkit::{Reply, Scratch, Server, variable};
use serde_json::json;

use crate::kit::{assert_well_formed, builder, ending, events, keeping, results, workspace};

const ISSUED: &str = "kq83Hd02mZp7Xw41Lc9v";

/// Three pages of orders, a job that is done at every third look, and a user with a token.
fn shop() -> (Scratch, Server) {
    let looks = AtomicUsize::new(0);
    let server = Server::start(move |seen| match seen.path() {
        "/orders" => {
            let page: u64 = seen.target.rsplit('=').next().unwrap().parse().unwrap_or(1);
            let orders =
                json!([{"id": 2 * page, "total": 10}, {"id": 2 * page + 1, "total": page}]);
            let reply = Reply::json(200, orders).header("X-Total-Count", "6");
            if page < 3 {
                reply.header(
                    "Link",
                    &format!("</orders?page={}>; rel=\"next\"", page + 1),
                )
            } else {
                reply
            }
        }
        "/job" => Reply::json(
            200,
            json!({"done": looks.fetch_add(1, Ordering::Relaxed) >= 2}),
        ),
        "/me" => Reply::json(
            200,
            format!(r#"{{"id":9007199254740993,"name":"Ann","access_token":"{ISSUED}"}}"#),
        ),
        "/page" => Reply::new(200, "<style>[hidden]{display:none}</style>"),
        _ => Reply::json(404, json!({"message": "no such thing"})),
    });
    let scratch = Scratch::new();
    scratch.manifest(&variable("base", &server.url("")));
    scratch.request("me", "GET", "{{base}}/me", "");
    (scratch, server)
}

async fn run(session: &Session, code: &str) -> Outcome {
    session
        .call("run_code", &json!({"code": code}).to_string())
        .await
}

fn session(scratch: &Scratch) -> Session {
    Session::builder(workspace(scratch)).build().unwrap()
}

#[tokio::test]
async fn code_pages_sums_and_saves_in_one_call() {
    let (scratch, server) = shop();
    let session = Session::builder(workspace(&scratch))
        .policy(Preset::Permissive)
        .build()
        .unwrap();
    let code = format!(
        "let url = '{}', orders = [], response;
         while (url) {{
           response = await send({{url}});
           orders.push(...response.json());
           const next = /<(.*)>/.exec(response.headers.link ?? '');
           url = next && new URL(next[1], url).href;
         }}
         console.log('ids', new Set(orders.map(it => it.id)));
         await call('save_file', {{path: 'ids.txt', content: orders.map(it => it.id).join()}});
         return {{sum: orders.reduce((sum, it) => sum + it.total, 0), of: response.headers['X-Total-Count']}};",
        server.url("/orders?page=1")
    );
    let outcome = run(&session, &code).await;
    assert_eq!(
        outcome.output.as_str(),
        "{\"sum\":36,\"of\":\"6\"}\nLog:\nids [2,3,4,5,6,7]\n[Done: 3 sends, r1 to r3: 200 ×3; save_file ×1.]"
    );
    assert_eq!(
        (outcome.sent.len(), scratch.read("ids.txt").as_str()),
        (3, "2,3,4,5,6,7")
    );
    let again = run(&session, "return response('r2').json()[0].id").await;
    assert_eq!((again.output.as_str(), server.seen().len()), ("4", 3));
}

#[tokio::test]
async fn a_send_does_not_wait_for_the_one_before_it() {
    let server = Server::start(|seen| {
        let hours = u64::from(seen.path() == "/slow");
        Reply::new(200, seen.path().to_owned()).after(Duration::from_secs(3600 * hours))
    });
    let scratch = Scratch::new();
    scratch.manifest(&variable("base", &server.url("")));
    let code = "throw (await Promise.race([send('{{base}}/slow'), send('{{base}}/fast')])).text()";
    let output = run(&session(&scratch), code).await.output;
    assert!(output.starts_with("The code stopped: /fast"), "{output}");
}

#[tokio::test]
async fn code_passes_a_masked_value_along_and_never_computes_on_it() {
    let (scratch, _server) = shop();
    let session = session(&scratch);
    let whole = run(&session, "return (await send({path: 'me'})).json()")
        .await
        .output;
    assert!(
        whole.starts_with(r#"{"id":9007199254740993,"name":"Ann","access_token":"••••••("#),
        "{whole}"
    );
    for (code, place) in [
        (
            "try { return response('r1').json().access_token === 'x' } catch { return 'caught' }",
            "r1 $.access_token is masked",
        ),
        (
            "return JSON.stringify(response('r1').json()).length",
            "r1 $.access_token is masked",
        ),
        (
            "return response('r1').text().length",
            "the body of r1 is masked",
        ),
    ] {
        let outcome = run(&session, code).await;
        assert_eq!(outcome.status, CallStatus::Failed);
        assert!(
            outcome.output.contains(place) && !outcome.output.contains(ISSUED),
            "{}",
            outcome.output
        );
    }
    let knowing = run(
        &session,
        "return response('r1').json({masks: true}).access_token[0]",
    )
    .await;
    assert!(
        knowing
            .output
            .starts_with("•\n[Masked values were read as their masks")
    );
    let css = run(
        &session,
        "return (await send('{{base}}/page')).text().length",
    )
    .await;
    assert!(css.output.starts_with("37\n"), "{}", css.output);
}

#[tokio::test]
async fn each_inner_call_is_asked_about_and_a_refusal_ends_the_code() {
    let (scratch, server) = shop();
    let asked = Arc::new(Mutex::new(Vec::new()));
    let approver = {
        let asked = asked.clone();
        move |question: &Question| {
            let mut asked = asked.lock().unwrap();
            asked.push(question.tool.clone());
            if asked.len() == 1 {
                Answer::Once
            } else {
                Answer::Deny(Some("enough".into()))
            }
        }
    };
    let session = Session::builder(workspace(&scratch))
        .approver(approver)
        .build()
        .unwrap();
    let code = "for (const id of [1, 2, 3]) {
        try { await send({method: 'DELETE', url: '{{base}}/orders?id=' + id}); console.log('deleted', id) } catch {}
    }";
    let outcome = run(&session, code).await;
    assert_eq!(outcome.status, CallStatus::Denied);
    assert_eq!(
        outcome.output.as_str(),
        "The code stopped: the user denied this: enough\nLog:\ndeleted 1\n[Done: 1 send, r1: 200.]"
    );
    assert_eq!((asked.lock().unwrap().len(), server.seen().len()), (2, 1));
}

#[tokio::test]
async fn a_rule_against_reading_holds_for_earlier_responses() {
    let (scratch, _server) = shop();
    let rules = "[rules]\nread = 'refuse'".parse().unwrap();
    let session = Session::builder(workspace(&scratch))
        .rules(rules)
        .build()
        .unwrap();
    assert!(
        run(&session, "return (await send('me')).json().name")
            .await
            .output
            .starts_with("Ann")
    );
    assert_eq!(
        run(&session, "return response('r1').json().name")
            .await
            .status,
        CallStatus::Refused
    );
}

#[tokio::test]
async fn mistakes_and_limits_say_what_to_do() {
    let (scratch, server) = shop();
    let session = session(&scratch);
    let mut text = String::new();
    for code in [
        "1 + 1",
        "return (",
        "const it = await send('{{base}}/gone');\nreturn it.json().items.length",
        "await send('me');\nawait send({url: '{{bsae}}/me'})",
        "try { await call('list_request') } catch (error) { return error.message }",
        "return [send('me')]",
        "return (await send('me')).body",
        "return await fetch('{{base}}/me')",
        "return await call('run_code', {code: 'return 1'})",
        "return {mean: 0 / 0}",
        "await sleep(3_600_000)",
        "return await Promise.race([sleep(590_000), send('me').then(it => it.status)])",
        "for (;;) call('list_environments')",
    ] {
        let Outcome { status, output, .. } = run(&session, code).await;
        let output = output.lines().filter(|line| !line.starts_with("[Done"));
        text += &format!(
            "> {code}\n{status}: {}\n\n",
            Vec::from_iter(output).join("\n")
        );
    }
    let varying = regex::Regex::new(r"r\d+: GET|\d+ ms").unwrap();
    insta::assert_snapshot!(varying.replace_all(&text.replace(server.host(), "HOST"), "…"));
    let long = run(&session, "return 'é'.repeat(9000)").await.output;
    assert!(long.len() < 8200 && long.contains("[Cut at 8000 of 18000 bytes."));
}

const POLL: &str = "let job; while (!(job = await send('{{base}}/job')).json().done) await sleep(1); return job.handle";

#[tokio::test]
async fn inner_calls_show_as_cards_that_the_model_never_gets_and_the_code_replays() {
    let (scratch, server) = shop();
    let model = Scripted::new()
        .call("run_code", json!({"code": POLL}))
        .call(
            "run_code",
            json!({"code": "return response(\"r3\").json()"}),
        )
        .say("Done.");
    let agent = keeping(&scratch, &model).build().unwrap();
    let mut chat = agent.conversation();
    let seen = events(chat.send("Wait for the job")).await;
    let ids = Vec::from_iter(results(&seen).iter().map(|it| it.id.clone()));
    assert_eq!(ids, ["c1.1", "c1.2", "c1.3", "c1", "c2"]);
    assert_eq!(results(&seen)[0].output.lines().count(), 1);
    assert_well_formed(&model.last_request());
    assert_eq!(model.last_request().messages.len(), 5);

    // The job is done at the first look now, so its response has another handle.
    let other = builder(&scratch, &Scripted::new()).build().unwrap();
    let replayed = events(other.conversation().replay(&chat)).await;
    assert_eq!(ending(&replayed), &Ending::Done);
    assert_eq!(results(&replayed).last().unwrap().output, "{\"done\":true}");
    assert_eq!(server.seen().len(), 4);
}

#[tokio::test]
async fn stopping_the_turn_stops_the_code_before_its_next_call() {
    let (scratch, server) = shop();
    let model = Scripted::new().call("run_code", json!({"code": "for (;;) await send('me')"}));
    let mut chat = builder(&scratch, &model).build().unwrap().conversation();
    let (mut turn, mut seen) = (chat.send("Loop"), Vec::new());
    while let Some(event) = turn.next().await {
        if matches!(&event, Event::CallStarted(call) if call.id == "c1.3") {
            turn.stop();
        }
        seen.push(event);
    }
    let ends = Vec::from_iter(
        results(&seen)
            .iter()
            .map(|it| format!("{} {}", it.id, it.status)),
    );
    assert_eq!(
        ends,
        ["c1.1 done", "c1.2 done", "c1.3 stopped", "c1 stopped"]
    );
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn code_reads_and_writes_csv_and_a_syntax_error_is_placed() {
    let scratch = Scratch::new();
    scratch.write(
        "in.csv",
        "\u{feff}name;note\r\n\"Ann; B\";\"say \"\"hi\"\"\nthere\"\r\n\r\nBob;\r\n",
    );
    let session = Session::builder(workspace(&scratch))
        .policy(Preset::Permissive)
        .build()
        .unwrap();
    let code = "const rows = file('in.csv').csv(); await call('save_file', {path: 'out.csv', content: rows}); return rows";
    let output = run(&session, code).await.output;
    assert!(
        output.starts_with(
            r#"[{"name":"Ann; B","note":"say \"hi\"\nthere"},{"name":"Bob","note":""}]"#
        ),
        "{output}"
    );
    let saved = scratch.read("out.csv").replace("\r\n", "\n");
    assert!(
        saved.ends_with("name,note\nAnn; B,\"say \"\"hi\"\"\nthere\"\nBob,\n"),
        "{saved}"
    );
    let error = run(&session, "const a = 1; const b = [a, 2); return b")
        .await
        .output;
    assert!(
        error.contains("in column 29, near `const a = 1; const b = [a, 2"),
        "{error}"
    );
}

#[tokio::test]
async fn a_failed_check_is_named_and_a_paging_token_stays_readable() {
    // `{"last_object": {"last_modified": 1700000000000}, "offset": 20}`
    let token =
        "eyJsYXN0X29iamVjdCI6IHsibGFzdF9tb2RpZmllZCI6IDE3MDAwMDAwMDAwMDB9LCAib2Zmc2V0IjogMjB9";
    let (server, scratch) = (Server::echo(), Scratch::new());
    let check = "[[assertions]]\ntarget = 'status'\ncheck = 'equals'\nexpected = '201'";
    let url = server.url(&format!("/books?_token={token}"));
    scratch.request("books", "GET", &url, check);
    let session = Session::builder(workspace(&scratch)).build().unwrap();
    let output = run(&session, "await send('books'); throw 1").await.output;
    assert!(
        output.contains("failed checks in 1 (first r1 books: status") && output.contains("201"),
        "{output}"
    );
    assert!(output.contains(&url), "{output}");
}
