//! Flows: blocks joined by wires, which send requests, decide, loop and write files.
//!
//! A [`Flow`] is the content of a file. A [`Plan`] is a flow that has been checked together with
//! its requests and sub-flows, and a [`Run`] carries one out through an
//! [`Engine`](crate::send::Engine), so an agent's gate applies to everything inside it.
//!
//! ```
//! use echolot_core::flow::{Flow, Outline, Plan, Run};
//! # use echolot_core::{send::Engine, workspace::Workspace};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let directory = tempfile::tempdir()?;
//! # let workspace = Workspace::init(directory.path(), "Shop")?;
//! let outline: Outline = serde_json::from_str(r#"{"blocks": [
//!     {"id": "rounds", "kind": "repeat", "from": ["start"], "settings": {"count": 3}},
//!     {"id": "square", "kind": "evaluate", "from": ["rounds"], "settings": {"code": "value ** 2"}},
//!     {"id": "all", "kind": "collect", "from": ["square"]},
//!     {"id": "out", "kind": "output", "from": ["all"]}
//! ]}"#)?;
//! let plan = Plan::new(&workspace, outline.apply(&Flow::default())?);
//! let finished = Run::new(&Engine::builder(workspace).build()?, &plan).start().await?;
//! assert_eq!(finished.output.as_deref(), Some("[0,1,4]"));
//! # Ok(()) }
//! ```

mod branches;
mod check;
mod condition;
mod draw;
mod error;
mod graph;
mod kinds;
mod model;
mod outline;
mod plan;
mod problem;
mod record;
mod run;
mod step;
mod store;
mod templates;
mod value;
mod version;

pub use error::FlowError;
pub use kinds::guide;
pub use model::{Block, Flow, Input, InputType, Offer, Wire};
pub use outline::{Outline, OutlineBlock};
pub use plan::Plan;

pub use record::{BlockRun, Ending, Failure, Record, Records};
pub use run::{Field, Finished, Form, Limits, Notice, Person, Run, Tools};
pub use step::FieldType;
pub use templates::Template;
