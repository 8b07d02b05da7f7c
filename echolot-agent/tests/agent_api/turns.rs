//! The loop: steps, limits, stopping, epochs and the one exit.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use echolot_agent::gate::channel;
use echolot_agent::{Agent, CallStatus, Ending, Event};
use echolot_core::secret::{Level, MemoryStore, Secrets};
use echolot_providers::{
    ErrorKind, Identity, Message, Pause, Price, Recorded, Scripted, Step, Stop, Usage,
};
use echolot_testkit::{Scratch, Server};
use serde_json::json;

use crate::kit::{TOKEN, Work, assert_well_formed, builder, ending, events, results, workspace};

fn text(text: &str) -> serde_json::Value {
    json!({ "text": text })
}

fn signed_turns(request: &Recorded) -> usize {
    let is_signed =
        |message: &&Message| matches!(message, Message::Assistant(turn) if turn.raw.is_some());
    request.messages.iter().filter(is_signed).count()
}

#[tokio::test]
async fn a_turn_streams_its_events_in_order() {
    let scratch = Scratch::new();
    let first = Step::new()
        .say("One ")
        .say("moment.")
        .call("say", text("hi"))
        .usage(Usage::new(1000, 100));
    let mut cached = Usage::new(200, 50);
    cached.cache_read = 1000;
    let mut price = Price::new(2.0, 10.0);
    price.cache_read = Some(0.5);
    let model = Scripted::new()
        .then(first)
        .then(Step::new().say("It said hi.").usage(cached))
        .with_price(price);
    let mut chat = builder(&scratch, &model).build().unwrap().conversation();
    let lines: Vec<_> = events(chat.send("Say hi"))
        .await
        .iter()
        .map(|event| json!(event).to_string())
        .collect();
    insta::with_settings!({filters => [(r#""elapsed_ms":\d+"#, r#""elapsed_ms":0"#)]}, {
        insta::assert_snapshot!(lines.join("\n"));
    });
    assert_eq!(
        chat.transcript()[1],
        Event::Text {
            text: "One moment.".into()
        }
    );
    assert_eq!((chat.title(), chat.spend().tokens()), ("Say hi", 2350));
}

#[tokio::test]
async fn each_request_extends_the_one_before_until_something_is_rewritten() {
    let scratch = Scratch::new();
    scratch
        .environment("dev", "")
        .environment("live", "protected = true");
    let model = Scripted::new()
        .then(Step::new().call("say", text("later-a-secret")).raw("[1]"))
        .otherwise(|_| Step::new().say("Fine.").raw("[2]"));
    let agent = builder(&scratch, &model)
        .environment("dev")
        .build()
        .unwrap();
    let mut chat = agent.conversation();
    chat.send("First").answer().await.unwrap();
    agent
        .session()
        .engine()
        .use_environment(Some("live"))
        .unwrap();
    agent
        .session()
        .engine()
        .redactor()
        .learn("other", "never-mentioned");
    chat.send("Second").answer().await.unwrap();
    chat.send("Third").answer().await.unwrap();
    for pair in model.requests().windows(2) {
        assert_eq!(
            (&pair[0].instructions, &pair[0].tools),
            (&pair[1].instructions, &pair[1].tools)
        );
        assert!(pair[1].messages.starts_with(&pair[0].messages));
    }
    let last = model.last_request();
    assert_eq!(signed_turns(&last), 3);
    let told = "<context>\nThe active environment is live, which is protected.\n</context>\nSecond";
    assert_eq!(
        [&last.messages[4], &last.messages[6]],
        [&Message::user(told), &Message::user("Third")]
    );

    agent
        .session()
        .engine()
        .redactor()
        .learn("late", "later-a-secret");
    chat.send("Fourth").answer().await.unwrap();
    assert_eq!(model.last_request().last_result(), "••••••(late)");
    assert!(!model.last_request().json().contains("later-a-secret"));
    assert_eq!(signed_turns(&model.last_request()), 0);
}

#[tokio::test]
async fn another_provider_gets_the_history_without_foreign_reasoning() {
    let scratch = Scratch::new();
    let first = Scripted::new().then(Step::new().say("I am one.").raw("[1]"));
    let agent = builder(&scratch, &first).build().unwrap();
    let mut chat = agent.conversation();
    chat.send("Who are you?").answer().await.unwrap();
    let server = echolot_testkit::ScriptedServer::start(Scripted::new().say("I am two."));
    let config = echolot_providers::Config::new("two").base_url(server.base_url());
    agent.set_provider(
        echolot_providers::Kind::Compatible
            .provider(config)
            .unwrap(),
    );
    let preview = chat.preview("And you?").await.unwrap();
    assert!(
        matches!(&preview.messages[1], Message::Assistant(turn) if turn.raw.is_none() && turn.text == "I am one.")
    );
    assert_eq!(chat.send("And you?").answer().await.unwrap(), "I am two.");
}

#[tokio::test]
async fn no_secret_leaves_in_a_request_or_an_event() {
    let scratch = Scratch::new();
    let (head, tail) = TOKEN.split_at(6);
    let model = Scripted::new()
        .then(
            Step::new()
                .say("It is ")
                .say(head)
                .say(tail)
                .call("say", text(TOKEN))
                .raw(json!([TOKEN])),
        )
        .then(Step::new().fail(ErrorKind::Rejected, format!("bad {TOKEN}")));
    let agent = builder(&scratch, &model)
        .instructions(format!("Use {TOKEN}"))
        .build()
        .unwrap();
    let mut chat = agent.conversation();
    let events = events(chat.send(format!("Try {TOKEN}"))).await;
    for seen in [
        json!(events).to_string(),
        model.last_request().json(),
        chat.title().into(),
    ] {
        assert!(
            seen.contains("••••••(TOKEN)") && !seen.contains(head) && !seen.contains(tail),
            "{seen}"
        );
    }
}

#[tokio::test]
async fn secrets_that_are_added_or_replaced_elsewhere_count_from_the_next_message() {
    let (scratch, api) = (Scratch::new(), Server::echo());
    let declare = |name| format!("[[variables]]\nname = \"{name}\"\nsecret = true\n");
    scratch
        .manifest(&declare("key"))
        .request("ping", "GET", &api.url("/{{key}}"), "");
    let store = Arc::new(MemoryStore::new());
    let set = |name, value| {
        let elsewhere = Secrets::new(store.clone());
        elsewhere
            .set(workspace(&scratch).id(), &Level::Workspace, name, value)
            .unwrap();
    };
    set("key", "expired-11aa");
    let ping = |model: Scripted| {
        model
            .call("send_request", json!({"path": "ping"}))
            .say("Sent.")
    };
    let model = ping(ping(Scripted::new()));
    let agent = builder(&scratch, &model).secrets(Secrets::new(store.clone()));
    let mut chat = agent.build().unwrap().conversation();
    chat.send("Ping").answer().await.unwrap();

    scratch.manifest(&(declare("key") + &declare("pin")));
    set("key", "renewed-22bb");
    set("pin", "added-33cc");
    chat.send("I set renewed-22bb and added-33cc")
        .answer()
        .await
        .unwrap();
    assert_eq!(api.last().target, "/renewed-22bb");
    assert!(
        model
            .last_request()
            .json()
            .contains("I set ••••••(key) and ••••••(pin)")
    );
}

#[tokio::test]
async fn reads_run_together_and_changes_keep_their_order() {
    let scratch = Scratch::new();
    let look = Work::<true>::default();
    let change = Work::<false> {
        log: look.log.clone(),
        ..Work::default()
    };
    let calls = [
        ("look", "a"),
        ("look", "b"),
        ("change", "c"),
        ("change", "d"),
        ("look", "e"),
    ];
    let step = calls.iter().fold(Step::new(), |step, (tool, name)| {
        step.call(*tool, text(name))
    });
    let model = Scripted::new().then(step).say("Done.");
    let agent = builder(&scratch, &model)
        .tool(look.clone())
        .tool(change)
        .build()
        .unwrap();
    agent.conversation().send("Go").answer().await.unwrap();
    assert!(
        look.log().starts_with("+a +b -") && look.log().ends_with(" +c -c +d -d +e -e"),
        "{}",
        look.log()
    );
    let request = model.last_request();
    assert_eq!(
        request
            .results()
            .iter()
            .map(|result| &*result.content)
            .collect::<String>(),
        "abcde"
    );
}

#[tokio::test]
async fn stopping_in_a_call_leaves_a_result_for_each_and_runs_no_later_one() {
    let scratch = Scratch::new();
    let work = Work::<false>::default();
    let step = Step::new()
        .call("change", text("a"))
        .call("change", text("hang"))
        .call("change", text("late"));
    let model = Scripted::new().then(step).say("Still here.");
    let mut chat = builder(&scratch, &model)
        .tool(work.clone())
        .build()
        .unwrap()
        .conversation();
    let mut turn = chat.send("Go");
    tokio::select! {
        () = work.hanging.notified() => turn.stop(),
        () = async { while turn.next().await.is_some() {} } => panic!("the turn ended"),
    }
    let rest = events(turn).await;
    assert_eq!(ending(&rest), &Ending::Cancelled);
    let statuses: Vec<_> = results(chat.transcript())
        .iter()
        .map(|result| result.status)
        .collect();
    assert_eq!(
        statuses,
        [
            CallStatus::Done,
            CallStatus::Cancelled,
            CallStatus::Cancelled
        ]
    );

    assert_eq!(
        chat.send("Are you there?").answer().await.unwrap(),
        "Still here."
    );
    assert_well_formed(&model.last_request());
    assert_eq!(work.log(), "+a -a +hang");
}

#[tokio::test]
async fn dropping_a_turn_after_any_event_leaves_the_conversation_usable() {
    let scratch = Scratch::new();
    for taken in 0..12 {
        let model = Scripted::new().otherwise(|request| match request.messages.last() {
            Some(Message::User { text }) if text == "Go" => Step::new()
                .say("a")
                .say("b")
                .call("say", r#"{"text": "x"}"#)
                .call("change", r#"{"text": "y"}"#),
            _ => Step::new().say("Done."),
        });
        let work = Work::<false>::default();
        let mut chat = builder(&scratch, &model)
            .tool(work.clone())
            .build()
            .unwrap()
            .conversation();
        let mut turn = chat.send("Go");
        let mut last = None;
        for _ in 0..taken {
            last = turn.next().await;
        }
        drop(turn);
        if matches!(last, Some(Event::CallStarted(_))) {
            assert_eq!(
                work.log(),
                "",
                "a call that was only announced must not run"
            );
        }
        assert_eq!(chat.send("Again").answer().await.unwrap(), "Done.");
        assert_well_formed(&model.last_request());
    }
}

#[tokio::test]
async fn stopping_in_a_stream_keeps_what_was_said() {
    let (scratch, pause) = (Scratch::new(), Pause::new());
    let model = Scripted::new()
        .then(Step::new().say("So far ").pause(&pause).say("never"))
        .say("Yes.");
    let mut chat = builder(&scratch, &model).build().unwrap().conversation();
    tokio::select! {
        () = pause.reached() => {}
        _ = chat.send("Talk").answer() => panic!("the turn ended"),
    }
    chat.send("Go on").answer().await.unwrap();
    assert!(
        matches!(&model.last_request().messages[1], Message::Assistant(turn) if turn.text == "So far ")
    );
}

#[tokio::test]
async fn stopping_in_a_question_withdraws_it_and_sends_nothing() {
    let (scratch, api) = (Scratch::new(), Server::echo());
    scratch.request("order", "POST", &api.url("/orders"), "");
    let model = Scripted::new().call("send_request", json!({"path": "order"}));
    let (approver, mut questions) = channel();
    let mut chat = builder(&scratch, &model)
        .approver(approver)
        .build()
        .unwrap()
        .conversation();
    let mut question = tokio::select! {
        question = questions.recv() => question.unwrap(),
        answer = chat.send("Order").answer() => panic!("the turn ended: {answer:?}"),
    };
    question.withdrawn().await;
    assert_eq!(ending(chat.transcript()), &Ending::Cancelled);
    assert_eq!(api.seen(), []);
}

#[tokio::test]
async fn a_failed_stream_fails_the_turn_and_asking_again_repeats_no_call() {
    let scratch = Scratch::new();
    let work = Work::<false>::default();
    let broken = Step::new()
        .say("Half")
        .call("change", text("b"))
        .fail(ErrorKind::Protocol, "it broke off");
    let model = Scripted::new()
        .call("change", text("a"))
        .then(broken)
        .say("Whole.");
    let mut chat = builder(&scratch, &model)
        .tool(work.clone())
        .build()
        .unwrap()
        .conversation();
    let error = chat.send("Go").answer().await.unwrap_err();
    assert!(error.to_string().ends_with("it broke off"), "{error}");
    assert_eq!(chat.send("Again").answer().await.unwrap(), "Whole.");
    assert_eq!(work.log(), "+a -a");
    assert_well_formed(&model.last_request());
}

#[tokio::test]
async fn calls_of_a_reply_that_was_cut_off_or_declined_never_run() {
    let scratch = Scratch::new();
    let work = Work::<false>::default();
    let call = || Step::new().call("change", text("a"));
    let model = Scripted::new()
        .then(call().stop(Stop::Length))
        .then(call().stop(Stop::Length))
        .then(call().stop(Stop::Length))
        .then(call().stop(Stop::Length))
        .then(call().stop(Stop::Refused("cyber".into())));
    let mut chat = builder(&scratch, &model)
        .tool(work.clone())
        .build()
        .unwrap()
        .conversation();
    assert_eq!(chat.send("Go").answer().await, Err(Ending::CutOff));
    assert_eq!(
        chat.send("Go").answer().await,
        Err(Ending::Declined {
            message: "cyber".into()
        })
    );
    assert_eq!(work.log(), "");
}

#[tokio::test]
async fn broken_calls_keep_the_loop_alive() {
    let scratch = Scratch::new();
    let model = Scripted::new()
        .call("say", r#"{"text": "#)
        .call("say", "")
        .call("sya", "{}")
        .say("Sorry.");
    let mut chat = builder(&scratch, &model).build().unwrap().conversation();
    assert_eq!(chat.send("Go").answer().await.unwrap(), "Sorry.");
    let request = model.last_request();
    assert_eq!(
        request
            .results()
            .iter()
            .filter(|result| result.is_error)
            .count(),
        3
    );
}

#[tokio::test]
async fn limits_end_a_turn_and_the_next_one_starts_afresh() {
    let scratch = Scratch::new();
    let model = Scripted::new().otherwise(|_| {
        Step::new()
            .call("say", r#"{"text": "x"}"#)
            .usage(Usage::new(400, 100))
    });
    let mut chat = builder(&scratch, &model)
        .max_steps(3)
        .build()
        .unwrap()
        .conversation();
    assert_eq!(
        chat.send("Go").answer().await,
        Err(Ending::StepLimit { limit: 3 })
    );
    assert_eq!(model.requests().len(), 3);

    let mut chat = builder(&scratch, &model)
        .token_budget(900)
        .build()
        .unwrap()
        .conversation();
    for _ in 0..2 {
        let events = events(chat.send("Go")).await;
        assert_eq!(ending(&events), &Ending::TokenBudget { limit: 900 });
        let statuses: Vec<_> = results(&events)
            .iter()
            .map(|result| result.status)
            .collect();
        assert_eq!(statuses, [CallStatus::Done, CallStatus::Cancelled]);
    }
    assert_well_formed(&model.last_request());
    assert_eq!((chat.spend().tokens(), chat.spend().cost_usd), (2000, None));
}

#[tokio::test]
async fn a_remote_provider_needs_permission_once_and_a_local_one_never() {
    let scratch = Scratch::new();
    let asked = Arc::new(AtomicUsize::new(0));
    let second_time = {
        let asked = asked.clone();
        move |_: &Identity| asked.fetch_add(1, Ordering::Relaxed) > 0
    };
    let local = Scripted::new().otherwise(|_| Step::new().say("Hello."));
    let agent = builder(&scratch, &local)
        .consent(second_time)
        .build()
        .unwrap();
    agent.conversation().send("Hi").answer().await.unwrap();
    assert_eq!(asked.load(Ordering::Relaxed), 0);

    let remote = Scripted::new()
        .otherwise(|_| Step::new().say("Hello."))
        .with_remote_host("models.test");
    agent.set_provider(remote.clone());
    let mut chat = agent.conversation();
    assert!(matches!(
        chat.send("Private").answer().await,
        Err(Ending::NotPermitted { .. })
    ));
    assert_eq!(remote.requests(), []);
    chat.send("Hi").answer().await.unwrap();
    chat.send("Hi again").answer().await.unwrap();
    assert_eq!(asked.load(Ordering::Relaxed), 2);
    assert!(!remote.last_request().json().contains("Private"));
}

#[tokio::test]
async fn the_preview_is_the_request_that_then_goes_out() {
    let scratch = Scratch::new();
    scratch
        .environment("dev", "")
        .request("ping", "GET", "http://shop.test/ping", "");
    let model = Scripted::new()
        .call("say", text("x"))
        .say("One.")
        .say("Two.");
    let mut chat = builder(&scratch, &model)
        .environment("dev")
        .build()
        .unwrap()
        .conversation();
    chat.send("First").answer().await.unwrap();
    chat.open("Ping").unwrap();
    let draft = format!("Is {TOKEN} right?");
    let preview = chat.preview(&draft).await.unwrap();
    assert_eq!(model.requests().len(), 2);
    chat.send(draft).answer().await.unwrap();
    let sent = model.last_request();
    assert_eq!(
        (&preview.instructions, &preview.tools, &preview.messages),
        (&sent.instructions, &sent.tools, &sent.messages)
    );
    let [instructions, .., context] = preview.sections();
    assert_eq!(
        context.text,
        "User: <context>\nThe open request is \"ping\".\n</context>\nIs ••••••(TOKEN) right?"
    );
    insta::assert_snapshot!(instructions.text);
}

#[tokio::test]
async fn with_no_provider_a_turn_says_how_to_add_one() {
    let scratch = Scratch::new();
    let mut chat = Agent::builder(workspace(&scratch))
        .build()
        .unwrap()
        .conversation();
    assert!(
        chat.send("Hi")
            .answer()
            .await
            .unwrap_err()
            .to_string()
            .contains("add an account")
    );
}

#[tokio::test]
async fn a_model_that_repeats_a_change_to_the_same_end_is_told_and_then_stopped() {
    let counter = AtomicUsize::new(0);
    let server = Server::start(move |seen| match seen.path() {
        "/new" => echolot_testkit::Reply::json(201, counter.fetch_add(1, Ordering::SeqCst)),
        _ => echolot_testkit::Reply::json(409, "{}"),
    });
    let scratch = Scratch::new();
    scratch.request("ping", "GET", &server.url("/"), "");
    let repeated = Ending::Repeated {
        tool: "send_request".into(),
        times: 5,
    };
    for (method, path, end, told) in [
        (
            "POST",
            "/same",
            repeated,
            &[false, false, true, true, true][..],
        ),
        (
            "POST",
            "/new",
            Ending::StepLimit { limit: 6 },
            &[false; 6][..],
        ),
        (
            "GET",
            "/same",
            Ending::StepLimit { limit: 6 },
            &[false; 6][..],
        ),
    ] {
        let arguments = json!({"method": method, "url": server.url(path)});
        let model =
            Scripted::new().otherwise(move |_| Step::new().call("send_request", &arguments));
        let agent = builder(&scratch, &model).policy(echolot_policy::Preset::Permissive);
        let mut chat = agent.max_steps(6).build().unwrap().conversation();
        let events = events(chat.send("Go")).await;
        assert_eq!(ending(&events), &end);
        let remarks: Vec<_> = results(&events)
            .iter()
            .map(|it| it.output.contains("in a row"))
            .collect();
        assert_eq!(remarks, told);
        assert_eq!(
            model.last_request().last_result().contains("in a row"),
            told[3]
        );
    }
}
