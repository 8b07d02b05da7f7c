//! Questions that go to the client's user.

use serde_json::{Value, json};

use super::{HANDSHAKE, INITIALIZED, STATELESS, Serving, message, outcome, over_http};
use crate::support::{Sandbox, Server, TOKEN, shop};

const ONCE: &str = "allow once";

/// A message from a client that has this `elicitation`.
fn from_client_with(elicitation: &Value, version: &str, method: &str, params: Value) -> Value {
    let mut message = message(version, "desk", method, params);
    let capabilities = json!({"elicitation": elicitation});
    if method == "initialize" {
        message["params"]["capabilities"] = capabilities;
    } else if version == STATELESS {
        message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities;
    }
    message
}

fn chosen(label: &str) -> Value {
    json!({"action": "accept", "content": {"answer": label}})
}

fn call(tool: &str, arguments: Value) -> Value {
    json!({"name": tool, "arguments": arguments})
}

fn order() -> Value {
    call("send_request", json!({"path": "order"}))
}

/// `call` repeated, with an answer to the question in `reply`.
fn answering(call: &Value, reply: &Value, answer: &Value) -> Value {
    let mut call = call.clone();
    call["requestState"] = reply["result"]["requestState"].clone();
    call["inputResponses"] = json!({"approval": answer});
    call
}

/// The form in a message of the server's, if it has one.
fn form_in(message: &Value) -> Option<Value> {
    let request = match message["result"]["resultType"].as_str() {
        Some("input_required") => &message["result"]["inputRequests"]["approval"],
        _ => message,
    };
    (request["method"] == "elicitation/create").then(|| request["params"].clone())
}

struct Desk {
    serving: Serving,
    elicitation: Value,
    /// Every form that it was shown.
    forms: Vec<Value>,
}

impl Desk {
    fn with(elicitation: Value, sandbox: &Sandbox, version: &'static str, flags: &[&str]) -> Self {
        let mut desk = Self {
            serving: Serving::start(sandbox, version, flags),
            elicitation,
            forms: Vec::new(),
        };
        if version != STATELESS {
            desk.ask("initialize", json!({}));
            desk.serving.write(INITIALIZED);
        }
        desk
    }

    fn new(sandbox: &Sandbox, version: &'static str) -> Self {
        Self::with(json!({}), sandbox, version, &[])
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let message = from_client_with(&self.elicitation, self.serving.version, method, params);
        self.serving.write(message);
        self.serving.reply()
    }

    /// Makes a call that must ask once for each of the `answers`.
    #[track_caller]
    fn call(&mut self, call: &Value, answers: &[Value]) -> (bool, String) {
        let mut reply = self.ask("tools/call", call.clone());
        for answer in answers {
            (self.forms).push(form_in(&reply).unwrap_or_else(|| panic!("no form: {reply}")));
            reply = if self.serving.version == STATELESS {
                self.ask("tools/call", answering(call, &reply, answer))
            } else {
                let result = json!({"jsonrpc": "2.0", "id": reply["id"], "result": answer});
                self.serving.write(result);
                self.serving.reply()
            };
        }
        outcome(&reply)
    }

    fn last_field(&self) -> &Value {
        &self.forms.last().unwrap()["requestedSchema"]["properties"]["answer"]
    }
}

fn paths(server: &Server) -> Vec<String> {
    server.seen().iter().map(|it| it.path().into()).collect()
}

#[test]
fn only_an_offered_choice_allows_and_once_means_once() {
    for version in ["2025-06-18", HANDSHAKE, STATELESS] {
        let server = Server::echo();
        let sandbox = shop(&server);
        let body = "{\"note\": \"{{token}} \u{202e}\"}";
        sandbox.json_request("order", "POST", "{{base}}/orders", body, "");
        let mut desk = Desk::new(&sandbox, version);
        for no in [
            chosen("deny"),
            chosen("allow and ask less"),
            json!({"action": "accept"}),
            json!({"action": "decline", "content": {"answer": ONCE}}),
            json!({"action": "cancel"}),
        ] {
            let (is_done, text) = desk.call(&order(), &[no]);
            assert!(!is_done && text.contains("denied"), "{version}: {text}");
        }
        assert!(server.seen().is_empty());
        let shown = desk.forms[0]["message"].as_str().unwrap();
        assert!(shown.contains(&format!("POST {}", server.url("/orders"))));
        assert!(
            shown.contains("(token)") && !shown.contains(TOKEN),
            "{shown}"
        );
        assert!(!shown.contains('\u{202e}'), "{shown}");
        let choices = json!([ONCE, "allow for this session", "deny"]);
        assert_eq!(desk.last_field()["enum"], choices);
        assert_eq!(desk.last_field()["default"], ONCE);

        assert!(desk.call(&order(), &[chosen(ONCE)]).0);
        assert!(desk.call(&order(), &[chosen("allow for this session")]).0);
        assert!(desk.call(&order(), &[]).0);
        assert_eq!(server.seen().len(), 3);
    }
}

#[test]
fn a_call_that_asks_midway_repeats_nothing() {
    for version in [HANDSHAKE, STATELESS] {
        let server = Server::echo();
        let sandbox = shop(&server);
        sandbox.environment("live", "protected = true");
        let code = "await send({path: 'ping'}); await send({path: 'order'});
            return (await send({path: 'ping', environment: 'live'})).status";
        let mut desk = Desk::new(&sandbox, version);
        let answers = [chosen(ONCE), chosen(ONCE)];
        let (is_done, text) = desk.call(&call("run_code", json!({"code": code})), &answers);
        assert!(is_done && text.starts_with("200"), "{text}");
        assert_eq!(paths(&server), ["/ping", "/orders", "/ping"]);
        assert_eq!(desk.last_field()["enum"][0], ONCE);
        assert_eq!(desk.last_field().get("default"), None);
    }
}

#[test]
fn nothing_is_asked_without_forms_or_with_a_policy() {
    for version in [HANDSHAKE, STATELESS] {
        let server = Server::echo();
        let sandbox = shop(&server);
        for (elicitation, flags) in [
            (json!({"url": {}}), &[][..]),
            (json!({"form": {}}), &["--policy", "standard"]),
        ] {
            let mut desk = Desk::with(elicitation, &sandbox, version, flags);
            let (is_done, text) = desk.call(&order(), &[]);
            assert!(!is_done && text.contains("--policy permissive"), "{text}");
        }
        assert!(server.seen().is_empty());
    }
}

#[test]
fn an_answer_fits_one_question_once() {
    let server = Server::echo();
    let sandbox = shop(&server);
    sandbox.request("refund", "POST", "{{base}}/refunds", "");
    let refund = call("send_request", json!({"path": "refund"}));
    let mut desk = Desk::new(&sandbox, STATELESS);
    // This question is never answered, and holds up no other.
    assert!(form_in(&desk.ask("tools/call", refund.clone())).is_some());
    let first = desk.ask("tools/call", order());
    let mut empty = answering(&order(), &first, &json!({}));
    empty["inputResponses"] = json!({});
    let again = desk.ask("tools/call", empty);
    assert_eq!(form_in(&again).unwrap()["mode"], "form");

    let yes = chosen(ONCE);
    let made_up = json!({"result": {"requestState": "0".repeat(32)}});
    let mut stateless = order();
    stateless["inputResponses"] = json!({"approval": yes});
    for wrong in [
        answering(&order(), &made_up, &yes),
        answering(&order(), &first, &yes),
        answering(&refund, &again, &yes),
        answering(&order(), &again, &json!("yes")),
        stateless,
    ] {
        let reply = desk.ask("tools/call", wrong);
        assert_eq!(reply["error"]["code"], -32602, "{reply}");
    }
    assert!(server.seen().is_empty());

    // What was shown is what goes out, whatever has become of the file.
    sandbox.request("order", "POST", "{{base}}/other", "");
    let right = answering(&order(), &again, &yes);
    assert!(outcome(&desk.ask("tools/call", right.clone())).0);
    assert_eq!(desk.ask("tools/call", right)["error"]["code"], -32602);
    assert_eq!(paths(&server), ["/orders"]);
}

#[test]
fn a_cancelled_call_takes_its_question_back() {
    let server = Server::echo();
    let sandbox = shop(&server);
    let mut desk = Desk::new(&sandbox, HANDSHAKE);
    let question = desk.ask("tools/call", order());
    desk.serving.write(
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}),
    );
    let notice: Value = desk.serving.line().parse().unwrap();
    assert_eq!(notice["method"], "notifications/cancelled");
    assert_eq!(notice["params"]["requestId"], question["id"]);
    let late = json!({"jsonrpc": "2.0", "id": question["id"], "result": chosen(ONCE)});
    desk.serving.write(late);
    desk.serving.close();
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn over_http_an_answer_counts_only_in_its_own_session() {
    let server = Server::echo();
    let sandbox = shop(&server);
    let (_serving, remote) = over_http(&sandbox, &[]);
    let remote = remote(STATELESS, "desk");
    let post = async |client: &str, params: Value| -> Value {
        let mut message = from_client_with(&json!({}), STATELESS, "tools/call", params);
        message["params"]["_meta"]["io.modelcontextprotocol/clientInfo"]["name"] = client.into();
        let reply = remote.post(&message).await;
        reply.text().await.unwrap().parse().unwrap()
    };
    let answered = answering(&order(), &post("desk", order()).await, &chosen(ONCE));
    assert_eq!(
        post("laptop", answered.clone()).await["error"]["code"],
        -32602
    );
    assert!(server.seen().is_empty());
    assert!(outcome(&post("desk", answered).await).0);
    assert_eq!(paths(&server), ["/orders"]);
}
