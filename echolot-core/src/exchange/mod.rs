//! What went out and what came back, and values taken from it.

mod compare;
mod compiled;
mod download;
mod extract;
mod grpc_status;
mod headers;
mod log;
mod masked;
mod masked_values;
mod message;
mod selector;
mod status;
mod view;
mod xml;

pub(crate) use xml::{masked_operand as masked_in_xpath, xpath_values};

pub use compare::{Comparison, Difference, compare};
#[cfg(feature = "schema")]
pub(crate) use compiled::Compiled;
pub(crate) use compiled::regex;
pub use download::DownloadError;
pub(crate) use extract::extract_as;
pub use extract::{ExtractError, extract};
pub use grpc_status::GrpcStatus;
pub use headers::{Header, Headers};
pub use log::{Close, CloseKind, Direction, EndCause, Ending, Message, Messages};
pub(crate) use log::{LogWriter, PieceMasker};
use log::{mask_lines, mask_messages};
pub(crate) use masked_values::MaskedValues;
pub(crate) use message::holds;
pub use message::{Response, SentRequest};
pub use selector::{Extracted, Selector};
pub use status::{McpStatus, SessionStatus, Status};
