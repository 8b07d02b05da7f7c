//! Mock HTTP servers, made of a spec, of hand-made routes, or of both.
//!
//! A [`Mock`] is the saved description, a [`Site`] is that description ready to answer, and a
//! [`MockServer`] serves a site until it is dropped.
//!
//! ```
//! use echolot_core::mock::{Listen, Mock, MockServer, Route, RouteResponse, Site};
//!
//! let mut mock = Mock::new("Library");
//! let found = RouteResponse::new(200, r#"{"isbn":"{{request.params.isbn}}"}"#);
//! mock.set_route(Route::new("GET", "/books/{isbn}", vec![found]));
//! let server = MockServer::start(Site::new(&mock, None)?, Listen::loopback(0))?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! # Ok::<(), echolot_core::mock::MockError>(())
//! ```

mod error;
mod log;
mod memory;
mod message;
mod model;
mod operation;
mod postman;
mod reload;
mod requests;
mod route;
mod router;
mod saved;
mod server;
mod site;
mod store;
mod template;

pub use error::MockError;
pub use log::{Log, LogEntry};
pub use model::{
    Event, Matching, Mock, Route, RouteResponse, Rule, RuleSource, SavedRequest, Scenario,
};
pub use server::{Listen, MockServer};
pub use site::Site;
pub use template::fake_data;
