//! `echolot chat` and `echolot demo` in a pseudo-terminal, with a scripted model behind a real server.

mod answers;
mod approvals;
mod by_hand;
mod commands;
mod demo;
mod explain;
mod input;
mod keeping;
mod pasted;
mod programs;
mod proposals;
mod screen;

use std::process::Command;

use echolot_providers::Scripted;
use serde_json::json;

use crate::support::{Pty, Reply, Sandbox, ScriptedServer, Server, check, secret, variable};

const TOKEN: &str = "tok-4f9a1c77e2b0";
/// On the screen while the chat waits for a message, and while a question takes answers.
const READY: &str = "Ask about your API";
const ASKING: &str = "y  allow";
const ANSWER_LINE: &str = "┃ ›";
const ESC: &str = "\x1b";
const CTRL_C: &str = "\x03";

struct Shop {
    sandbox: Sandbox,
    api: Server,
    model: Scripted,
    server: ScriptedServer,
}

impl Shop {
    fn with(model: Scripted) -> Self {
        let api = Server::start(|seen| match seen.path() {
            "/books" => Reply::json(
                200,
                "[\n  {\"title\": \"구운몽\", \"buyer\": \"CUST-77\"}\n]",
            ),
            "/odd" => Reply::new(200, "\x1b[2J\x1b]0;owned\x07odd"),
            "/slow" => Reply::json(200, "{}").after(std::time::Duration::from_secs(600)),
            _ => Reply::json(422, json!({"error": "quantity is required"})),
        });
        let mut sandbox = Sandbox::new();
        let auth = "[auth]\ntype = \"bearer\"\ntoken = \"{{token}}\"";
        sandbox
            .env("ECHOLOT_SECRET_TOKEN", TOKEN)
            .manifest(&format!(
                "{}{}{auth}",
                variable("base", &api.url("")),
                secret("token")
            ))
            .environment("live", "protected = true")
            .request("list-books", "GET", "{{base}}/books", "")
            .json_request(
                "create-order",
                "POST",
                "{{base}}/orders",
                "{\"qty\": 3}",
                &check("status", "equals", "201"),
            );
        let server = ScriptedServer::start(model.clone());
        Self {
            sandbox,
            api,
            model,
            server,
        }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(arguments);
        command.args(self.server.flags());
        command
    }

    fn chat_in(&self, columns: u16, rows: u16) -> Pty {
        let mut chat = Pty::start(&self.command(&["chat"]), columns, rows);
        chat.wait_for(READY);
        chat
    }

    fn chat(&self) -> Pty {
        self.chat_in(100, 60)
    }
}

trait Chatting {
    /// Presses keys, and waits until `text` is shown and the chat is ready again.
    fn until(&mut self, keys: &str, text: &str) -> &mut Self;
    /// Waits for a question, types a line, and ends it with `key`.
    fn answer_with(&mut self, line: &str, key: &str) -> &mut Self;
    /// The same with Enter.
    fn answer(&mut self, line: &str) -> &mut Self;
    fn snapshot(&mut self, name: &str) -> &mut Self;
}

impl Chatting for Pty {
    #[track_caller]
    fn until(&mut self, keys: &str, text: &str) -> &mut Self {
        let is_done = |screen: &str| screen.contains(text) && screen.contains(READY);
        self.press(keys).wait_until(text, is_done)
    }

    #[track_caller]
    fn answer_with(&mut self, line: &str, key: &str) -> &mut Self {
        let typed = format!("┃ › {line}");
        self.wait_for(ANSWER_LINE)
            .press(line)
            .wait_for(&typed)
            .press(key);
        self.wait_until("the answer", |screen| !screen.contains(&typed))
    }

    #[track_caller]
    fn answer(&mut self, line: &str) -> &mut Self {
        self.answer_with(line, "\r")
    }

    fn snapshot(&mut self, name: &str) -> &mut Self {
        let filters = vec![
            (r"127\.0\.0\.1:\d+", "127.0.0.1:PORT"),
            (r"\d+ ms", "N ms"),
            (r"\d:\d\d left", "M:SS left"),
            (r"\S+/echolot(\.exe)? ", "echolot "),
            (r"/resume [0-9a-f]+", "/resume ID"),
            (r"(┃   in ).*", "${1}WORKSPACE"),
            (r"~[\d.]+k? tokens", "N tokens"),
            (r" +(Ctrl-O expands · )?/help\b", "  ${1}/help"),
            (r"(echolot[ /])\d+\.\d+\.\d+", "${1}VERSION"),
            (r"\S*echolot-demo-\S*", "SCRATCH"),
        ];
        let text = self.text();
        insta::with_settings!({filters => filters, omit_expression => true}, {
            insta::assert_snapshot!(name, text);
        });
        self
    }
}

/// A model that sends these requests, one a reply, and then says "Over."
fn sending(paths: &[&str]) -> Scripted {
    let send = |model: Scripted, path| model.call("send_request", json!({"path": path}));
    paths.iter().fold(Scripted::new(), send).say("Over.")
}
