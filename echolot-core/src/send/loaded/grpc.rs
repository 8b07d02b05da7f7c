//! What the server of a gRPC request offers.

use super::{LoadedRequest, sign_in};
use crate::grpc::Schema;
use crate::send::protocol::grpc::{Inquiry, schema_in_files};
use crate::send::{SendError, learn, pipeline};

impl LoadedRequest {
    /// The services of a gRPC request's `.proto` file, or else all that its server's reflection
    /// lists. The request needs no method for that. For an agent, asking a server is a safe send.
    pub async fn describe_grpc(&self) -> Result<Schema, SendError> {
        let context = &self.context;
        learn::learn_supplied(&context.engine, &context.resolved);
        if let Some(schema) = schema_in_files(context)? {
            return Ok(schema);
        }
        sign_in::if_due(context).await?;
        let (_, inquiry) = pipeline::fill_in(context, Inquiry::render, Inquiry::grant).await?;
        inquiry.send(context).await
    }
}
