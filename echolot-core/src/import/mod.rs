//! Brings in what other tools saved: cURL commands, Postman, OpenAPI, HAR, Bruno, Insomnia, `.http` files and MCP
//! client configurations.
//!
//! An [`Import`] is a source that was read. A [`Plan`] turns imports into one change that only
//! adds, and in which every credential has become a secret. A [`Temporary`] workspace holds imports
//! for as long as it takes to run them.
//!
//! ```
//! use echolot_core::import::{Import, Options, Plan};
//! use echolot_core::workspace::Workspace;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let directory = tempfile::tempdir()?;
//! let workspace = Workspace::init(directory.path(), "Shop")?;
//! let options = Options::default();
//! let import = Import::parse("paste", "curl shop.test/orders -u ann:hunter2", &options)?;
//! let plan = Plan::new(&workspace, vec![import], &options)?;
//!
//! assert_eq!(plan.report().requests[0].as_str(), "get-orders");
//! assert_eq!(plan.report().secrets[0].name, "get_orders_password");
//! # Ok(()) }
//! ```

mod adapt;
mod auth;
mod auth_tables;
mod bruno;
mod credentials;
mod curl;
mod dates;
mod download;
mod error;
mod find;
mod formats;
mod grpc;
mod har;
mod http;
mod insomnia;
mod insomnia_sockets;
mod json;
mod mcp;
mod openapi;
mod parts;
mod plan;
mod postman;
mod postman_shapes;
mod references;
mod report;
mod simple_tests;
mod source;
mod temporary;
mod traffic;
mod tree;
mod viewer;
mod writer;

pub use download::Download;
pub use error::ImportError;
pub use formats::Format;
pub use plan::Plan;
pub use report::{NewSecret, Report, SecretState};
pub use source::{Import, Options, SourceKind, Trust};
pub use temporary::Temporary;
pub(crate) use {
    auth_tables::{BRUNO as BRUNO_AUTH, POSTMAN as POSTMAN_AUTH, Table as AuthTable},
    tree::Notes,
};
