//! A credential in what the user writes is a secret, which the model can send by name.

use super::*;

const KEY: &str = "Zq7K9xmW4pLeRt2Vb8Nc5Hd3Js6Fg1Ya";
const OTHER: &str = "Hn3Vc8Qw1Zx5Lp9Tr2Bk7Md4Fs6Gj0Yu";

fn sending_as(variable: &str) -> serde_json::Value {
    let header = json!({"name": "Authorization", "value": format!("Bearer {{{{{variable}}}}}")});
    json!({"url": "{{base}}/books", "headers": [header]})
}

impl Shop {
    fn authorizations(&self) -> Vec<String> {
        let seen = self.api.seen();
        seen.iter()
            .map(|it| it.header("authorization").unwrap().to_owned())
            .collect()
    }

    #[track_caller]
    fn assert_nowhere(&self, value: &str) {
        assert!(!self.model.last_request().json().contains(value));
        assert_eq!(
            self.sandbox.files_holding(value),
            [] as [std::path::PathBuf; 0]
        );
    }
}

#[test]
fn a_pasted_command_reaches_no_model_and_no_file_and_its_key_can_be_sent() {
    let shop = Shop::with(
        Scripted::new()
            .call("send_request", sending_as("pasted_authorization"))
            .say("Over."),
    );
    let mut chat = shop.chat();
    let message = format!("Why? curl x -H 'Authorization: Bearer {KEY}'\r");
    chat.until(&message, "Over.")
        .wait_for("only as {{pasted_authorization}}")
        .until("/share\r", "Shared");
    assert_eq!(chat.press("\x04").exit_code(), 0);
    assert_eq!(shop.authorizations(), [format!("Bearer {KEY}")]);
    let sent = shop.model.last_request().json();
    assert!(
        sent.contains("Bearer ••••••(pasted_authorization)")
            && sent.contains("{{pasted_authorization}}.")
    );
    shop.assert_nowhere(KEY);
}

#[test]
fn saved_tests_declare_a_pasted_credential_and_say_how_to_give_it() {
    let mut shop = Shop::with(
        Scripted::new()
            .call("send_request", sending_as("pasted_token"))
            .say("Over."),
    );
    shop.chat()
        .until(&format!("Try Bearer {KEY}\r"), "Over.")
        .until("/save tests\r", "secret set pasted_token");
    shop.assert_nowhere(KEY);
    let folder = shop
        .sandbox
        .root()
        .join("requests")
        .read_dir()
        .unwrap()
        .map(|it| it.unwrap().file_name().into_string().unwrap())
        .find(|it| it.starts_with("assistant"))
        .unwrap();
    shop.sandbox
        .env("ECHOLOT_SECRET_PASTED_TOKEN", KEY)
        .run(&["run", "--folder", &folder])
        .exits(0);
    assert_eq!(shop.authorizations(), vec![format!("Bearer {KEY}"); 2]);
}

#[test]
fn a_key_from_an_address_is_sent_as_it_was_written() {
    let url = json!({"url": "{{base}}/books?api_key={{pasted_api_key}}"});
    let shop = Shop::with(Scripted::new().call("send_request", url).say("Over."));
    let query = format!("api_key={KEY}%2B%3D");
    shop.chat()
        .until(&format!("Try http://shop.test/books?{query}\r"), "Over.");
    assert!(format!("{:?}", shop.api.seen()).contains(&query));
    shop.assert_nowhere(KEY);
}

#[test]
fn a_declared_secret_keeps_its_name_and_a_reopened_conversation_uses_a_new_one() {
    let model = Scripted::new()
        .say("One.")
        .call("send_request", sending_as("pasted_token_2"));
    let shop = Shop::with(model.say("Two."));
    shop.chat()
        .until(&format!("Bearer {TOKEN} or Bearer {KEY}\r"), "One.");
    let mut chat = Pty::start(&shop.command(&["chat", "--resume"]), 100, 60);
    chat.wait_for(READY)
        .until(&format!("Then Bearer {OTHER}\r"), "Two.");
    assert_eq!(shop.authorizations(), [format!("Bearer {OTHER}")]);
    let sent = shop.model.last_request().json();
    assert!(
        sent.contains("Bearer ••••••(token) or Bearer ••••••(pasted_token)"),
        "{sent}"
    );
}

#[test]
fn the_reason_for_a_denial_and_an_input_that_was_not_sent_are_masked_too() {
    let model = Scripted::new()
        .call("send_request", json!({"path": "create-order"}))
        .call("send_request", sending_as("pasted_token"));
    let shop = Shop::with(model.say("Over."));
    let mut chat = shop.chat();
    chat.press(&format!("X-Api-Key: {OTHER}"))
        .wait_for(OTHER)
        .press(CTRL_C)
        .wait_for(READY);
    chat.press("Order\r")
        .answer(&format!("use Bearer {KEY}"))
        .until("", "Over.");
    assert_eq!(chat.press("\x04").exit_code(), 0);
    assert_eq!(shop.authorizations(), [format!("Bearer {KEY}")]);
    shop.assert_nowhere(KEY);
    shop.assert_nowhere(OTHER);
    assert!(chat.text().contains("│ use Bearer ••••••(pasted_token)"));
}
