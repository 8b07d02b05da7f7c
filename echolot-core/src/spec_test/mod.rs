//! Finds an API's bugs from its spec alone: sends generated requests, and compares the answers with
//! what the spec promises.
//!
//! ```
//! use echolot_core::send::Engine;
//! use echolot_core::spec::Spec;
//! use echolot_core::spec_test::SpecTest;
//! use echolot_core::workspace::Workspace;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let server = echolot_testkit::Server::start(|_| echolot_testkit::Reply::new(500, ""));
//! # let address = server.url("");
//! let text = "openapi: 3.1.0\npaths: {/pets: {get: {responses: {'204': {description: None}}}}}";
//! let engine = Engine::builder(Workspace::none()).build()?;
//! let test = SpecTest::new(&engine, Spec::parse("pets.yaml", text)?).base_url(address);
//! let results = test.start().await?;
//! assert_eq!(results.findings[0].to_string(), "GET /pets: answers 500");
//! # Ok(())
//! # }
//! ```

mod attempt;
mod case;
mod combine;
mod confirm;
mod edges;
mod explore;
mod finding;
mod ids;
mod inputs;
mod investigate;
mod job;
mod levels;
mod lost_update;
mod names;
mod plan;
mod repeat;
mod resources;
mod results;
mod save;
mod sender;
mod session;
mod target;
mod values;
mod verdict;
mod waivers;
mod wire;

pub use finding::{Finding, FindingKind};
pub use job::{SpecTest, SpecTestError};
pub use results::{OperationResult, Results};
pub use save::Saved;
pub use waivers::Waivers;
