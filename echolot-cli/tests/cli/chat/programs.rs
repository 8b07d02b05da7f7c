//! Other programs in the chat: CLI agents, MCP servers, scripts and the browser.

use super::*;
use crate::support::acp_agent;

#[test]
fn a_cli_agent_answers_and_its_own_questions_go_to_the_user() {
    let shop = Shop::with(Scripted::new().say("A model again."));
    let run = |words: &[&str]| shop.sandbox.run(words).exits(0);
    let (url, command) = (shop.server.base_url(), acp_agent::command("http"));
    run(&["settings", "set", "allow-cli-agents", "true"]);
    run(&[
        "provider",
        "add",
        "openai-compatible",
        "--name",
        "plain",
        "--base-url",
        &url,
    ]);
    let mut add = vec!["provider", "add", "cli-agent", "--name", "toy", "--"];
    add.extend(command.iter().map(String::as_str));
    run(&add);

    let mut chat = Pty::start(&shop.sandbox.command(&["chat"]), 100, 60);
    chat.wait_for("CLI agent · no environment")
        .press("!say Hello.\r")
        .wait_for("will be started in the workspace")
        .answer("y")
        .until("", "  Hello.");
    chat.press("!call send_request {\"path\":\"create-order\"}\r")
        .answer("y")
        .until("", "Got: r1");
    assert_eq!(shop.api.seen().len(), 1);
    chat.press("\x0c!shell Build it\r")
        .wait_for(ASKING)
        .snapshot("cli_agent_question");
    // Neither Enter nor the session answer is one here.
    chat.press("\r").wait_for("Enter alone does not allow");
    chat.answer("s").until("", "\n  no\n");
    chat.press("!shell Build it\r")
        .answer("y")
        .until("", "\n  once\n");
    chat.press("!shell Build it\r")
        .answer_with("y", CTRL_C)
        .until("", "Stopped.")
        .until("!heard\r", "read-only cancel")
        .snapshot("cli_agent");
    chat.until("/model plain\r", "goes to script")
        .until("And you?\r", "A model again.");
    assert!(shop.model.last_request().json().contains("Build it"));
}

#[test]
#[cfg(unix)]
fn an_mcp_servers_command_is_shown_before_it_starts_and_ends_with_the_chat() {
    let list = |model: Scripted| model.call("list_mcp", json!({"server": "shelf"}));
    let shop = Shop::with(list(list(Scripted::new()).say("Denied.")).say("Over."));
    shop.sandbox.mcp_program("plain", "");
    let mut chat = shop.chat();
    chat.press("Which tools?\r")
        .wait_for(ASKING)
        .snapshot("command");
    chat.press("\r").wait_for("Enter alone does not allow");
    chat.answer("a").until("", "Denied.");
    assert!(!shop.sandbox.exists("pids"));
    chat.press("Do start it\r").answer("y").until("", "Over.");
    assert!(shop.model.last_request().last_result().contains("count"));
    assert!(shop.sandbox.mcp_program_runs());
    assert_eq!(chat.press("\x04").exit_code(), 0);
    let has_ended = |_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        !shop.sandbox.mcp_program_runs()
    };
    assert!((0..500).any(has_ended));
}

#[test]
fn a_card_shows_what_scripts_logged_even_if_one_throws() {
    let shop = Shop::with(sending(&["list-books", "broken"]));
    shop.sandbox
        .write(
            "requests/list-books.test.js",
            "console.log('books:', pm.response.json().length); console.warn(pm.variables.get('token'))",
        )
        .request("broken", "GET", "{{base}}/books", "")
        .write(
            "requests/broken.pre.js",
            "console.log('so far'); throw new Error('no further')",
        );
    let mut chat = shop.chat();
    chat.until("Send\r", "Over.")
        .wait_for("log books: 1")
        .wait_for("log so far")
        .snapshot("script_log");
    assert!(!chat.written().contains(TOKEN));
}

#[test]
fn a_sign_in_shows_its_address_and_code_in_the_conversation() {
    let issuer = Server::start(|seen| match seen.path() {
        "/device" => {
            let page = format!("http://{}/enter", seen.header("host").unwrap());
            let codes = json!({"device_code": "d", "user_code": "WXYZ", "verification_uri": page});
            Reply::json(200, codes)
        }
        _ => Reply::json(400, json!({"error": "authorization_pending"})),
    });
    let mut shop = Shop::with(sending(&["mine"]));
    let auth = format!(
        "[auth]\ntype = 'oauth2'\ngrant = 'device-code'\nclient-id = 'app'\n\
         token-url = '{}'\ndevice-authorization-url = '{}'",
        issuer.url("/token"),
        issuer.url("/device")
    );
    shop.sandbox
        .env("ECHOLOT_BROWSER", "true")
        .request("mine", "GET", "{{base}}/books", &auth);
    let command = shop.command(&["chat", "--policy", "permissive"]);
    let mut chat = Pty::start(&command, 100, 40);
    let page = issuer.url("/enter");
    chat.until("", READY)
        .press("Send\r")
        .wait_for("WXYZ")
        .until(ESC, "Stopped.")
        .wait_for(&format!("! Sign in at\n  {page}\n  The code is WXYZ\n"));
}
