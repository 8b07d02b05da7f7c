//! Small jobs for a model on this machine: summaries, explanations, checks and names.
//!
//! An [`Explainer`] exists only where there is such a model: an account that the user has marked
//! as local, or else the embedded model (feature `embedded`) once it is in [`model_file`]. Small
//! models invent things, so each job reads a short, masked digest that code has built, an
//! answer with a number or quotation from elsewhere is withheld, and a suggested check is offered
//! only if it holds.
//!
//! ```no_run
//! use echolot_agent::explain::Explainer;
//!
//! # async fn show(session: echolot_agent::Session) -> Result<(), Box<dyn std::error::Error>> {
//! if let Some(explainer) = Explainer::find(&session)? {
//!     let subject = explainer.subject("List books").await?;
//!     println!("{}\n{}", explainer.explain(&subject).await?.text, explainer.notice());
//! }
//! # Ok(())
//! # }
//! ```

mod advice;
mod checks;
mod digest;
mod error;
mod fields;
mod jobs;
#[cfg(feature = "specs")]
mod mock_log;
mod model;
mod prompts;
mod sentence;
mod subject;

pub use checks::SuggestedCheck;
pub use error::ExplainError;
pub use jobs::{Answer, Explainer};
#[cfg(feature = "specs")]
pub use mock_log::MockLog;
pub use model::{local_model, model_file};
pub use subject::Subject;
