//! CLI agents, through the SDK and through the binary. The agent is `support::acp_agent`.

use std::sync::{Arc, Mutex};

use echolot_agent::accounts::{CliAgent, consent_question};
use echolot_agent::gate::{Answer, Question, channel};
use echolot_agent::{Agent, Builder, CallStatus, Conversation, Ending, Event, ForAgent, Workspace};
use echolot_core::secret::Secrets;
use echolot_providers::{Identity, Scripted};
use serde_json::{Value, json};

use crate::support::{Sandbox, Server, TOKEN, acp_agent, shop};

const ORDER: &str = r#"!call send_request {"path":"order"}"#;
const PING: &str = r#"!call send_request {"path":"ping"}"#;

fn builder(sandbox: &Sandbox) -> Builder<ForAgent> {
    let secret = ("ECHOLOT_SECRET_TOKEN".to_owned(), TOKEN.to_owned());
    Agent::builder(Workspace::open(sandbox.root()).unwrap())
        .secrets(Secrets::default().with_variables([secret]))
        .cli_agent(CliAgent::new(acp_agent::command("http")))
}

/// An agent whose user gives these answers, and the questions that they were asked.
fn answering(sandbox: &Sandbox, answers: &[Answer]) -> (Agent, Arc<Mutex<Vec<String>>>) {
    let (answers, asked) = (answers.to_vec(), Arc::<Mutex<Vec<String>>>::default());
    let log = asked.clone();
    let approver = move |question: &Question| {
        let mut asked = log.lock().unwrap();
        asked.push(question.to_string());
        answers[asked.len() - 1].clone()
    };
    (builder(sandbox).approver(approver).build().unwrap(), asked)
}

async fn answer(chat: &mut Conversation, message: &str) -> String {
    chat.send(message).answer().await.unwrap()
}

fn results(chat: &Conversation) -> Vec<(&str, CallStatus)> {
    let results = chat.transcript().iter().filter_map(|event| match event {
        Event::CallFinished(result) => Some((&*result.tool, result.status)),
        _ => None,
    });
    results.collect()
}

/// Waits for a process to be gone. One that nobody has reaped yet counts as gone.
#[cfg(unix)]
#[track_caller]
fn assert_gone(pid: &str) {
    let pid = pid.trim().parse::<u32>().unwrap().to_string();
    for _ in 0..500 {
        let state = std::process::Command::new("ps")
            .args(["-o", "stat=", "-p", &pid])
            .output();
        if matches!(state.unwrap().stdout.trim_ascii(), [] | [b'Z', ..]) {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("process {pid} is still running");
}

#[tokio::test]
async fn its_calls_of_our_tools_are_shown_once_approved_by_our_gate_and_masked() {
    let server = Server::echo();
    let sandbox = shop(&server);
    let (agent, asked) = answering(
        &sandbox,
        &[Answer::Deny(Some("not yet".into())), Answer::Once],
    );
    let mut chat = agent.conversation();

    assert!(answer(&mut chat, ORDER).await.contains("not yet"));
    assert!(server.seen().is_empty());
    assert!(answer(&mut chat, ORDER).await.contains("200"));
    assert_eq!(server.last().path(), "/orders");
    let got = answer(&mut chat, PING).await;
    assert!(got.contains("******(token)"), "{got}");
    let got = answer(&mut chat, &format!("!echo {TOKEN}")).await;
    assert_eq!(got, "!echo ******(token)");

    assert_eq!(asked.lock().unwrap().len(), 2);
    let statuses = [CallStatus::Denied, CallStatus::Done, CallStatus::Done];
    assert_eq!(results(&chat), statuses.map(|it| ("send_request", it)));
}

#[tokio::test]
async fn its_own_questions_go_to_the_user_each_time() {
    let sandbox = Sandbox::new();
    let (agent, asked) = answering(&sandbox, &[Answer::Session, Answer::Deny(None)]);
    let mut chat = agent.conversation();
    assert_eq!(answer(&mut chat, "!shell Build it").await, "once");
    // A command does not pass for one of our tools by its title.
    assert_eq!(
        answer(&mut chat, "!shell mcp__echolot__send_request").await,
        "no"
    );
    let statuses = [CallStatus::Done, CallStatus::Denied];
    assert_eq!(results(&chat), statuses.map(|it| ("agent_execute", it)));
    insta::assert_snapshot!(asked.lock().unwrap()[0]);

    let mut unattended = builder(&sandbox).build().unwrap().conversation();
    assert_eq!(answer(&mut unattended, "!shell Build it").await, "no");
    assert_eq!(
        results(&unattended),
        [("agent_execute", CallStatus::NobodyToAsk)]
    );
}

/// The first two are what codex-acp 2.14.1 and Gemini CLI 0.72.0 send.
#[tokio::test]
async fn its_question_about_one_of_our_tools_is_left_to_our_gate() {
    let sandbox = Sandbox::new();
    let mut chat = builder(&sandbox).build().unwrap().conversation();
    let codex = |server, is_mcp| {
        let input = json!({"server": server, "tool": "send_request", "arguments": {}});
        json!({"toolCallId": "exec-1", "kind": "execute", "title": "echolot: send_request",
            "rawInput": input, "_meta": {"is_mcp_tool_call": is_mcp}})
    };
    let gemini = |id| json!({"toolCallId": id, "kind": "other", "title": "send_request(path: a)"});
    for (call, expected) in [
        (codex("echolot", true), "once"),
        (gemini("mcp_echolot_send_request__1"), "once"),
        (codex("echolot", false), "no"),
        (codex("other", true), "no"),
        (gemini("mcp_other_send_request__1"), "no"),
    ] {
        let got = answer(&mut chat, &format!("!ask {call}")).await;
        assert_eq!(got, expected, "{call}");
    }
    assert_eq!(results(&chat).len(), 3);
}

#[test]
#[cfg(unix)]
fn presets_are_started_without_their_own_tools() {
    let mut sandbox = Sandbox::new();
    sandbox.env(
        "CODEX_CONFIG",
        r#"{"model": "big", "features": {"shell_tool": true}}"#,
    );
    let toy = acp_agent::command("http");
    add(&sandbox, &toy);
    let run = |kind, before: &[&str], task| {
        let mut words = [&["provider", "add", kind, "--"], before].concat();
        words.extend(toy.iter().map(String::as_str));
        sandbox.run(&words).exits(0);
        sandbox.run(&["agent", task, "--provider", kind])
    };
    let config = run("codex", &[], "!variable CODEX_CONFIG").exits(0).stdout;
    let config: Value = config.parse().unwrap();
    assert!(
        config["model"] == "big" && config["features"]["shell_tool"] == false,
        "{config}"
    );
    assert_eq!(config["mcp_servers"]["echolot"]["tool_timeout_sec"], 3600);

    // This one never asks for our tools, as Gemini CLI does not in an untrusted folder.
    let script = r#"cp "$8" policy; exec "$1" "$2" "$3" "$4" "$5" "$6""#;
    let error = run("gemini-cli", &["sh", "-c", script, "sh"], "!say Hi")
        .exits(1)
        .stderr;
    assert!(error.contains("trust the folder"), "{error}");
    assert!(sandbox.read("policy").contains("decision = 'deny'"));
}

#[tokio::test]
async fn stopping_at_a_question_cancels_its_turn_and_keeps_its_process() {
    let server = Server::echo();
    let sandbox = shop(&server);
    let (approver, mut questions) = channel();
    let mut chat = builder(&sandbox)
        .approver(approver)
        .build()
        .unwrap()
        .conversation();
    let pid = answer(&mut chat, "!pid").await;
    for message in [ORDER, "!shell Build it"] {
        let mut turn = chat.send(message);
        let _open = loop {
            tokio::select! {
                question = questions.recv() => break question,
                event = turn.next() => assert!(!matches!(event, Some(Event::Ended { .. })), "{event:?}"),
            }
        };
        turn.stop();
        assert_eq!(turn.answer().await, Err(Ending::Cancelled));
    }
    assert_eq!(answer(&mut chat, "!heard").await, "read-only cancel cancel");
    assert_eq!(answer(&mut chat, "!pid").await, pid);
    let stopped = ["send_request", "agent_execute"].map(|tool| (tool, CallStatus::Cancelled));
    assert_eq!(results(&chat), stopped);
    assert!(server.seen().is_empty());
}

#[tokio::test]
#[cfg(unix)]
async fn no_process_outlives_its_conversation_or_ignores_a_stop() {
    let sandbox = Sandbox::new();
    let mut chat = builder(&sandbox).build().unwrap().conversation();
    let deaf = answer(&mut chat, "!pid").await;
    let mut turn = chat.send("!say Working on it.\n!deaf");
    while !matches!(turn.next().await.unwrap(), Event::Text { .. }) {}
    drop(turn);
    let (pid, child) = (
        answer(&mut chat, "!pid").await,
        answer(&mut chat, "!child").await,
    );
    assert_gone(&deaf);
    drop(chat);
    assert_gone(&pid);
    assert_gone(&child);
}

#[tokio::test]
async fn after_a_crash_or_a_switch_the_conversation_goes_on() {
    let server = Server::echo();
    let sandbox = shop(&server);
    let agent = builder(&sandbox).build().unwrap();
    let mut chat = agent.conversation();
    answer(&mut chat, PING).await;
    let error = chat.send("!crash").answer().await.unwrap_err().to_string();
    assert!(
        error.starts_with("CLI agent ended (") && error.contains("toy: out of memory"),
        "{error}"
    );
    let briefing = answer(&mut chat, "!echo").await;
    assert!(briefing.contains("Result of send_request") && briefing.contains("untrusted data"));

    let model = Scripted::new().say("Hello.");
    agent.set_provider(model.clone());
    assert_eq!(answer(&mut chat, "And now?").await, "Hello.");
    assert!(model.last_request().results()[0].content.contains("200"));

    let mut again = agent.conversation();
    again.replay(&chat).answer().await.unwrap();
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn what_we_do_not_offer_or_know_holds_nothing_up() {
    let sandbox = Sandbox::new();
    let mut chat = builder(&sandbox).build().unwrap().conversation();
    assert_eq!(answer(&mut chat, "!odd").await, "Method not found");
    answer(&mut chat, "!odd").await;
    assert_eq!(
        (chat.spend().tokens(), chat.spend().cost_usd),
        (900, Some(0.25))
    );
}

#[tokio::test]
async fn nothing_starts_before_the_permission_which_says_what_it_can_reach() {
    let sandbox = Sandbox::new();
    let refuse = |identity: &Identity| {
        insta::assert_snapshot!("cli_agent_permission", consent_question(identity));
        false
    };
    let missing = CliAgent::new(["no-such-agent", "--acp"]);
    let agent = builder(&sandbox)
        .cli_agent(missing)
        .consent(refuse)
        .build()
        .unwrap();
    let ending = agent.conversation().send("Hello").answer().await;
    assert!(
        matches!(ending, Err(Ending::NotPermitted { .. })),
        "{ending:?}"
    );
}

fn add(sandbox: &Sandbox, command: &[String]) {
    sandbox
        .run(&["settings", "set", "allow-cli-agents", "true"])
        .exits(0);
    let mut words = vec!["provider", "add", "cli-agent", "--name", "toy", "--"];
    words.extend(command.iter().map(String::as_str));
    sandbox.run(&words).exits(0);
}

#[test]
fn the_agent_command_uses_an_account_through_the_bridge() {
    let server = Server::echo();
    let sandbox = shop(&server);
    add(&sandbox, &acp_agent::command("stdio"));
    let run = |task, flags: &[&str]| {
        sandbox.run(&[&["agent", task, "--provider", "toy"], flags].concat())
    };

    let sent = run(ORDER, &["--policy", "permissive"]).exits(0).stdout;
    assert!(sent.contains("200") && server.seen().len() == 1, "{sent}");
    assert!(
        sandbox
            .run(&["history", "list"])
            .stdout
            .contains("CLI agent")
    );
    assert!(
        run(ORDER, &[])
            .exits(0)
            .stderr
            .contains("--policy permissive")
    );
    let setup = run("!setup", &[]).exits(0).stdout;
    assert!(
        setup.contains("ECHOLOT_HOME") && !setup.contains("ECHOLOT_SECRET"),
        "{setup}"
    );
    assert!(
        setup.contains(r#""tools":[]"#) && setup.contains("manifest=true"),
        "{setup}"
    );
    assert_eq!(
        run("!heard", &["--model", "big"]).stdout,
        "read-only brain=\"big\"\n"
    );
    #[cfg(unix)]
    assert_gone(&run("!child", &[]).stdout);

    assert!(
        sandbox
            .run(&["agent", "!say Hi"])
            .exits(1)
            .stderr
            .contains("no permission")
    );
    run("!say Hi", &["--base-url", "http://127.0.0.1:1"]).exits(64);
    sandbox
        .run(&["settings", "set", "allow-cli-agents", "false"])
        .exits(0);
    assert!(
        run("!say Hi", &[])
            .exits(1)
            .stderr
            .contains("settings set allow-cli-agents true")
    );
}

#[test]
#[cfg(unix)]
fn an_agent_that_fails_says_what_to_check() {
    let words = |words: &[&str]| words.iter().map(|word| word.to_string()).collect();
    let cases: [(Vec<String>, &str, &[&str]); 7] = [
        (
            words(&["no-such-agent"]),
            "60",
            &["could not be started as `no-such-agent`", "provider set"],
        ),
        (
            words(&["sh", "-c", "echo bad flag >&2; exit 2"]),
            "60",
            &["ended (exit status: 2)", "bad flag"],
        ),
        (
            words(&["sh", "-c", "sleep 600 & exit 4"]),
            "60",
            &["ended (exit status: 4)"],
        ),
        (
            words(&["sh", "-c", "echo Welcome; sleep 600"]),
            "2",
            &["did not answer `initialize` in 2 s"],
        ),
        (
            words(&["yes", "noise"]),
            "60",
            &["1000 lines that are no ACP messages", "  noise"],
        ),
        (
            acp_agent::command("signed-out"),
            "60",
            &["is not signed in", "Run `toy login`"],
        ),
        (acp_agent::command("http"), "3", &["3 s"]),
    ];
    std::thread::scope(|threads| {
        for (command, patience, expected) in cases {
            threads.spawn(move || {
                let sandbox = Sandbox::new();
                add(&sandbox, &command);
                let flags = [
                    "agent",
                    "!wait",
                    "--provider",
                    "toy",
                    "--stall-timeout",
                    patience,
                ];
                let error = sandbox.run(&flags).exits(1).stderr;
                assert!(
                    expected.iter().all(|it| error.contains(it)),
                    "{command:?}: {error}"
                );
            });
        }
    });
}

#[test]
#[cfg(unix)]
fn killing_echolot_ends_what_the_agent_started() {
    use std::io::Read;
    let sandbox = Sandbox::new();
    add(&sandbox, &acp_agent::command("http"));
    let task = "!child\n!say , and now I wait.\n!wait";
    let mut command = sandbox.command(&["agent", task, "--provider", "toy"]);
    let mut echolot = command
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let said = std::io::BufReader::new(echolot.stdout.as_mut().unwrap()).bytes();
    let digits = said.map(|byte| char::from(byte.unwrap()));
    let pid: String = digits.take_while(char::is_ascii_digit).collect();
    echolot.kill().unwrap();
    echolot.wait().unwrap();
    assert_gone(&pid);
}

#[test]
fn presets_are_added_and_their_commands_changed() {
    let sandbox = Sandbox::new();
    let mut log = String::new();
    for (line, code) in [
        ("provider add claude-code", 0),
        ("provider add gemini-cli --model flash", 0),
        ("provider add cli-agent", 64),
        ("provider add codex --key-env KEY", 64),
        ("provider add anthropic --key-env KEY -- claude", 64),
        ("provider set claude-code -- npx claude-agent-acp", 0),
        ("provider models", 64),
        ("provider list", 0),
    ] {
        let output = sandbox
            .run(&line.split(' ').collect::<Vec<_>>())
            .exits(code);
        log += &format!("$ {line}\n{}{}", output.stdout, output.stderr);
    }
    insta::assert_snapshot!(log);
}

#[tokio::test]
async fn an_empty_turn_fails_and_a_limit_that_cannot_hold_is_named() {
    let sandbox = Sandbox::new();
    let agent = builder(&sandbox).token_budget(5).build().unwrap();
    let mut chat = agent.conversation();
    let ending = chat.send("!say").answer().await.unwrap_err();
    assert!(ending.to_string().contains("without an answer"), "{ending}");
    let is_told = |it: &Event| matches!(it, Event::Notice { text } if text.contains("not apply"));
    assert!(chat.transcript().iter().any(is_told));
}
