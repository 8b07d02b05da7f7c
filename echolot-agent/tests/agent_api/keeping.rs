//! Chips, saved conversations, sharing, saving as tests, replay and undo.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{CallStatus, ChipKind, Ending, Event};
use echolot_core::send::SendSpec;
use echolot_core::workspace::{Auth, ItemPath};
use echolot_policy::Preset;
use echolot_providers::{Message, Scripted, Step};
use echolot_testkit::{Reply, Scratch, Server};
use serde_json::json;

use crate::kit::{
    TOKEN, Work, assert_well_formed, builder, ending, events, keeping, notices, results, workspace,
};

const EXPECTS_201: &str =
    "[[assertions]]\ntarget = \"status\"\ncheck = \"equals\"\nexpected = \"201\"";

fn send(path: &str) -> Step {
    Step::new().call("send_request", json!({ "path": path }))
}

#[tokio::test]
async fn chips_go_along_unless_they_are_left_out() {
    let (scratch, api) = (Scratch::new(), Server::start(|_| Reply::json(400, "{}")));
    scratch.request("orders/create-order", "POST", &api.url("/"), EXPECTS_201);
    scratch.write("mocks/orders.toml", "echolot = 1\nname = \"Orders\"");
    let model = Scripted::new().otherwise(|_| Step::new().say("Hm."));
    let mut chat = builder(&scratch, &model).build().unwrap().conversation();
    assert!(chat.chips().is_empty() && chat.suggestions().contains(&"Start a mock and try it"));
    chat.open("mocks/orders").unwrap();
    assert_eq!(chat.chips()[0].sentence, "The open mock is \"orders\".");
    assert!(
        chat.open("Crate order")
            .unwrap_err()
            .to_string()
            .contains("reate")
    );

    chat.open("Create order").unwrap();
    let path = ItemPath::new("orders/create-order").unwrap();
    let exchange = chat
        .session()
        .engine()
        .send(SendSpec::saved(path))
        .await
        .unwrap();
    chat.note_run(&[exchange]);
    assert_eq!(chat.suggestions()[0], "Why does this request fail?");
    insta::assert_snapshot!(format!("{:#}", json!(chat.chips())));

    chat.include(ChipKind::FailingChecks, false);
    chat.send("Why?").answer().await.unwrap();
    let sent = model.last_request().json();
    assert!(sent.contains("The open request is") && !sent.contains("These checks"));
    assert!(chat.chips().iter().all(|chip| chip.included));
}

#[tokio::test]
async fn a_conversation_is_saved_privately_and_goes_on_with_its_signed_reasoning() {
    let scratch = Scratch::new();
    let signed = r#"[{"type":"thinking","thinking":"","signature":"c2ln"}]"#;
    let model = Scripted::new()
        .then(
            Step::new()
                .say("One ")
                .say("moment.")
                .call("say", json!({"text": TOKEN})),
        )
        .then(Step::new().say("Said.").raw(signed))
        .say("Again.");
    let mut chat = keeping(&scratch, &model).build().unwrap().conversation();
    assert_eq!(chat.agent().conversations().unwrap(), []);
    chat.send(format!("Say {TOKEN}\nand more"))
        .answer()
        .await
        .unwrap();

    let later = keeping(&scratch, &model).build().unwrap();
    let [saved] = &later.conversations().unwrap()[..] else {
        panic!()
    };
    assert_eq!(
        (&*saved.id, &*saved.title),
        (chat.id(), "Say ••••••(TOKEN)")
    );
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&saved.file.metadata().unwrap()) & 0o077,
        0
    );
    assert_eq!(scratch.files_holding(TOKEN), [] as [std::path::PathBuf; 0]);

    let mut resumed = later.resume("last").await.unwrap();
    assert_eq!(
        (resumed.transcript(), resumed.spend()),
        (chat.transcript(), chat.spend())
    );
    resumed.send("Once more").answer().await.unwrap();
    let request = model.last_request();
    assert!(request.messages.starts_with(&model.requests()[1].messages));
    assert!(
        matches!(&request.messages[3], Message::Assistant(turn) if turn.raw.as_ref().unwrap().json == signed)
    );
    assert_eq!(
        later.resume(&chat.id()[..4]).await.unwrap().transcript(),
        resumed.transcript()
    );
}

#[tokio::test]
async fn a_file_that_was_cut_anywhere_reopens_with_a_result_for_each_call() {
    let scratch = Scratch::new();
    let work = Work::<false>::default();
    let two_calls = Step::new()
        .say("Two calls.")
        .call("change", json!({"text": "a"}))
        .call("change", json!({"text": "b"}));
    let model = Scripted::new()
        .then(two_calls)
        .otherwise(|_| Step::new().say("Done."));
    let agent = keeping(&scratch, &model)
        .tool(work.clone())
        .build()
        .unwrap();
    agent.conversation().send("Go").answer().await.unwrap();
    let saved = agent.find_conversation("go").unwrap();
    let whole = std::fs::read(&saved.file).unwrap();
    let line_ends = (1..=whole.len()).filter(|end| whole[end - 1] == b'\n');
    for length in line_ends.flat_map(|end| [end, (end + 9).min(whole.len())]) {
        std::fs::write(&saved.file, &whole[..length]).unwrap();
        let mut chat = agent.resume(&saved.id).await.unwrap();
        assert_eq!(chat.send("Still there?").answer().await.unwrap(), "Done.");
        assert_well_formed(&model.last_request());
        assert_eq!(
            agent.resume(&saved.id).await.unwrap().transcript(),
            chat.transcript()
        );
    }
    assert_eq!(work.log(), "+a -a +b -b");
}

#[tokio::test]
async fn two_that_go_on_with_one_conversation_each_keep_their_own() {
    let scratch = Scratch::new();
    let model = Scripted::new().otherwise(|_| Step::new().say("Yes."));
    let agent = keeping(&scratch, &model).build().unwrap();
    let mut first = agent.conversation();
    first.send("Start").answer().await.unwrap();
    let mut second = agent.resume(first.id()).await.unwrap();
    second.send("This way").answer().await.unwrap();
    first.send("That way").answer().await.unwrap();
    assert_ne!(first.id(), second.id());
    for chat in [first, second] {
        assert_eq!(
            agent.resume(chat.id()).await.unwrap().transcript(),
            chat.transcript()
        );
    }
}

#[tokio::test]
async fn a_secret_that_is_learnt_late_is_taken_out_of_the_file() {
    let scratch = Scratch::new();
    let model = Scripted::new().otherwise(|_| Step::new().say("Noted."));
    let mut chat = keeping(&scratch, &model).build().unwrap().conversation();
    chat.send("The key is k-77aa88bb").answer().await.unwrap();
    assert_eq!(scratch.files_holding("k-77aa88bb").len(), 1);
    chat.session()
        .engine()
        .redactor()
        .learn("key", "k-77aa88bb");
    chat.send("Go on").answer().await.unwrap();
    assert_eq!(scratch.files_holding("k-77aa88bb").len(), 0);
}

#[tokio::test]
async fn a_newer_or_foreign_file_is_listed_and_refused() {
    let scratch = Scratch::new();
    scratch
        .write("assistant/new.json", r#"{"echolot": 2}"#)
        .write("assistant/odd.json", "[]");
    let agent = keeping(&scratch, &Scripted::new()).build().unwrap();
    assert_eq!(agent.conversations().unwrap().len(), 2);
    assert!(
        agent
            .resume("new")
            .await
            .unwrap_err()
            .to_string()
            .contains("newer")
    );
    assert!(
        agent
            .resume("odd")
            .await
            .unwrap_err()
            .to_string()
            .contains("not a conversation that echolot can read")
    );
}

#[tokio::test]
async fn a_shared_conversation_reopens_and_grants_nothing() {
    let (scratch, api) = (Scratch::new(), Server::echo());
    let bearer = "[[variables]]\nname = \"token\"\nsecret = true\n[auth]\ntype = \"bearer\"\ntoken = \"{{token}}\"";
    scratch.request("order", "POST", &api.url("/orders"), bearer);
    let model = Scripted::new()
        .then(send("order"))
        .say("Ordered. ![x](http://far.test/x)")
        .then(send("order"))
        .say("No.");
    let mut chat = builder(&scratch, &model)
        .approver(|_: &Question| Answer::Session)
        .build()
        .unwrap()
        .conversation();
    chat.send("Order <b>one</b>").answer().await.unwrap();
    let shared = chat.share().await.unwrap();
    assert_eq!(
        (&*shared.json, &chat.share().await.unwrap()),
        ("assistant/order-b-one-b.json", &shared)
    );
    assert_eq!(scratch.files_holding(TOKEN).len(), 0);
    let markdown = scratch.read(&shared.markdown);
    assert!(
        markdown.starts_with("# Order \\<b>one\\</b>\n") && markdown.contains("```\nOrdered. ![x]"),
        "{markdown}"
    );

    let teammate = keeping(&scratch, &model).build().unwrap();
    let mut theirs = teammate.resume(&shared.markdown).await.unwrap();
    let events = events(theirs.send("Once more")).await;
    assert_eq!(results(&events)[0].status, CallStatus::NobodyToAsk);
    assert_well_formed(&model.last_request());
    assert_eq!(
        (api.seen().len(), model.last_request().results().len()),
        (1, 2)
    );
}

#[tokio::test]
async fn saved_tests_keep_variables_captures_and_inherited_auth() {
    let api = Server::start(|seen| match (seen.path(), seen.header("authorization")) {
        ("/login", _) => Reply::json(200, r#"{"id": "u7"}"#),
        ("/v2/users/u7", Some(_)) => Reply::json(200, "{}"),
        _ => Reply::json(404, "{}"),
    });
    let scratch = Scratch::new();
    scratch.manifest(&format!("[[variables]]\nname = \"base\"\nvalue = \"{}\"\n[[variables]]\nname = \"token\"\nsecret = true", api.url("")));
    scratch.write("requests/users/_folder.toml", "echolot = 1\nname = \"Users\"\n[[variables]]\nname = \"v\"\nvalue = \"v2\"\n[auth]\ntype = \"bearer\"\ntoken = \"{{token}}\"");
    scratch.request(
        "login",
        "GET",
        "{{base}}/login",
        "[[captures]]\nvariable = \"user\"\nfrom = \"json\"\npath = \"$.id\"",
    );
    scratch.request(
        "users/show",
        "GET",
        "{{base}}/{{v}}/users/{{user}}",
        EXPECTS_201,
    );
    let unsaved = json!({"url": format!("{{{{base}}}}/nowhere?t={TOKEN}")});
    let model = Scripted::new()
        .say("Hi.")
        .then(send("login"))
        .then(send("users/show"))
        .call("send_request", unsaved)
        .say("Done.");
    let mut chat = builder(&scratch, &model).build().unwrap().conversation();
    chat.send("Look at a user").answer().await.unwrap();
    assert!(
        chat.save_as_tests()
            .await
            .unwrap_err()
            .to_string()
            .contains("not sent any request")
    );
    chat.send("Now").answer().await.unwrap();
    let folder = chat.save_as_tests().await.unwrap();

    let workspace = workspace(&scratch);
    assert_eq!(
        workspace.folder(&folder).unwrap().name,
        "Assistant · Look at a user"
    );
    let paths: Vec<_> = workspace
        .children(&folder)
        .unwrap()
        .into_iter()
        .map(|item| item.path)
        .collect();
    let tests: Vec<_> = paths
        .iter()
        .map(|path| workspace.request(path).unwrap())
        .collect();
    assert_eq!((&*tests[0].name, &*tests[1].name), ("01 Login", "02 Show"));
    assert_eq!(
        (&tests[1].auth, &*tests[2].url),
        (&Auth::bearer("{{token}}"), "{{base}}/nowhere?t={{token}}")
    );
    let fresh = builder(&scratch, &model).build().unwrap();
    for (path, status) in paths.into_iter().zip([200, 200, 404]) {
        let exchange = fresh
            .session()
            .engine()
            .send(SendSpec::saved(path))
            .await
            .unwrap();
        assert_eq!(
            (
                exchange.response.status.code(),
                exchange.checks.len(),
                exchange.failed_checks().count()
            ),
            (status, 1, 0)
        );
    }
}

#[tokio::test]
async fn a_replay_follows_new_handles_and_notices_what_changed() {
    let status = Arc::new(AtomicU16::new(201));
    let api = Server::start({
        let status = status.clone();
        move |_| {
            Reply::json(
                status.load(Ordering::Relaxed),
                json!({"status": status.load(Ordering::Relaxed)}),
            )
        }
    });
    let scratch = Scratch::new();
    scratch
        .request("ping", "GET", &api.url("/ping"), EXPECTS_201)
        .request("wipe", "DELETE", &api.url("/all"), "");
    let read = json!({"handle": "r1", "jsonpath": "$.status"});
    let model = Scripted::new()
        .then(send("ping"))
        .then(send("wipe"))
        .call("read_response", read)
        .say("Done.");
    let mut original = builder(&scratch, &model).build().unwrap().conversation();
    original.send("Ping").answer().await.unwrap();

    let agent = keeping(&scratch, &Scripted::new())
        .policy(Preset::Permissive)
        .build()
        .unwrap();
    assert_eq!(
        ending(&events(agent.conversation().replay(&original)).await),
        &Ending::Done
    );
    status.store(500, Ordering::Relaxed);
    let events = events(agent.conversation().replay(&original)).await;
    assert_eq!(ending(&events), &Ending::Differed { differences: 2 });
    assert!(results(&events)[1].output.contains("500"));
    insta::assert_snapshot!(notices(&events).join("\n"));
    assert!(api.seen().iter().all(|seen| seen.method == "GET"));
    assert_eq!(agent.conversations().unwrap()[0].title, "Replay of Ping");
}

#[tokio::test]
async fn undo_takes_back_a_turn_and_the_model_hears_of_it() {
    let scratch = Scratch::new();
    let create = |name: &str| json!({"name": name, "url": "http://shop.test/"});
    let model = Scripted::new()
        .call("create_request", create("One"))
        .say("Made.");
    let model = model
        .call("create_request", create("Two"))
        .call("create_request", create("Three"))
        .say("Made.")
        .say("I see.");
    let mut chat = keeping(&scratch, &model)
        .policy(Preset::Permissive)
        .build()
        .unwrap()
        .conversation();
    chat.send("Make one").answer().await.unwrap();
    chat.send("Make two more").answer().await.unwrap();
    assert_eq!(chat.undo().unwrap().unwrap().title, "Make two more");
    let exists = |slug| scratch.exists(format!("requests/{slug}.req.toml"));
    assert_eq!(["one", "two", "three"].map(exists), [true, false, false]);
    let events = events(chat.send("And now?")).await;
    assert!(
        matches!(&events[0], Event::Message { context, .. } if context[0].contains("requests/two.req.toml"))
    );
}

#[tokio::test]
async fn a_saved_test_is_the_request_as_it_was_sent_with_its_written_out_credential() {
    let (scratch, api) = (Scratch::new(), Server::echo());
    let key = "[[headers]]\nname = \"X-Api-Key\"\nvalue = \"literal-9c1f77aa\"";
    scratch.request("ping", "GET", &api.url("/then"), key);
    let model = Scripted::new().then(send("ping")).say("Done.");
    let agent = keeping(&scratch, &model).build().unwrap();
    agent.conversation().send("Ping").answer().await.unwrap();
    assert_eq!(scratch.files_holding("literal-9c1f77aa").len(), 1);

    scratch.request("ping", "GET", &api.url("/now"), key);
    let later = keeping(&scratch, &model).build().unwrap();
    let folder = later
        .resume("last")
        .await
        .unwrap()
        .save_as_tests()
        .await
        .unwrap();
    let test = workspace(&scratch)
        .request(&folder.join("01-ping").unwrap())
        .unwrap();
    assert_eq!(
        (&test.url, &*test.headers[0].value),
        (&api.url("/then"), "literal-9c1f77aa")
    );
}

#[tokio::test]
async fn a_host_that_only_saved_tests_use_stays_new() {
    let (scratch, api) = (Scratch::new(), Server::echo());
    let arguments = json!({"url": api.url("/")}).to_string();
    let model = Scripted::new()
        .call("send_request", &arguments)
        .say("Done.");
    let once = keeping(&scratch, &model).approver(|_: &Question| Answer::Once);
    let mut chat = once.build().unwrap().conversation();
    chat.send("Look there").answer().await.unwrap();
    chat.save_as_tests().await.unwrap();
    let later = keeping(&scratch, &model).build().unwrap();
    let outcome = later.session().call("send_request", &arguments).await;
    assert_eq!(
        (outcome.status, api.seen().len()),
        (CallStatus::NobodyToAsk, 1)
    );
}

#[tokio::test]
async fn a_turn_that_never_began_is_not_kept() {
    let scratch = Scratch::new();
    let mut chat = keeping(&scratch, &Scripted::new())
        .build()
        .unwrap()
        .conversation();
    drop(chat.send("Never mind"));
    assert!(chat.transcript().is_empty() && chat.agent().conversations().unwrap().is_empty());
}
