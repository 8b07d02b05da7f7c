//! gRPC services: what `.proto` files or a server's reflection say of them, and their messages as
//! JSON. A call is a [`Request`](crate::workspace::Request) like any other, and the engine sends it.
//!
//! ```
//! use echolot_core::send::{Engine, SendSpec};
//! use echolot_core::workspace::{GrpcCall, Request, Workspace};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let workspace = Workspace::init(folder.path(), "Shop")?;
//! std::fs::write(
//!     folder.path().join("shop.proto"),
//!     "syntax = 'proto3'; message Item { string sku = 1; } service Stock { rpc Get(Item) returns (Item); }",
//! )?;
//! let mut call = GrpcCall::default();
//! call.proto = Some("shop.proto".into());
//!
//! let engine = Engine::builder(workspace).build()?;
//! let request = engine.load(SendSpec::unsaved(Request::grpc("", "", call)))?;
//! let schema = request.describe_grpc().await?;
//! assert_eq!(schema.to_string(), "Stock\n  Get (unary): Item → Item\n    sku: string\n");
//! # Ok(())
//! # }
//! ```

mod decode;
mod describe;
mod descriptors;
mod encode;
mod files;
mod outline;
mod schema;

pub(crate) use decode::Decoder;
pub use describe::{CallKind, Description, Field, Method, Service};
pub(crate) use descriptors::Descriptors;
pub(crate) use encode::{check_syntax, encode, named_types};
pub(crate) use files::ProtoFiles;
pub(crate) use schema::only_reads;
pub use schema::{Schema, SchemaError};
