//! A scratch place to run the binary in, and loopback servers for it to talk to.

pub mod acp_agent;
mod running;
mod sandbox;

pub use echolot_testkit::*;
pub use running::{Running, host_in};
pub use sandbox::{Output, Sandbox};

/// The value of the secret `token` in [`shop`].
pub const TOKEN: &str = "tok-4f9a1c77e2b0";

/// A workspace whose requests `ping` (GET) and `order` (POST) go to `server` with a secret.
pub fn shop(server: &Server) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.env("ECHOLOT_SECRET_TOKEN", TOKEN);
    sandbox
        .manifest(&(variable("base", &server.url("")) + "\n" + &secret("token")))
        .request("ping", "GET", "{{base}}/ping?t={{token}}", "")
        .request("order", "POST", "{{base}}/orders", "");
    sandbox
}
