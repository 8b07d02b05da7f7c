//! What a tool may learn of a gRPC server.

use super::GatedEngine;
use crate::send::{SendError, SendSpec};

impl GatedEngine {
    /// The services of a gRPC request's `.proto` file or server, masked and in about 6 KB: their
    /// outline, or the services, methods and types that are
    /// [`wanted`](crate::grpc::Schema::describe). Asking a server is a safe send.
    pub async fn describe_grpc(
        &self,
        spec: SendSpec,
        wanted: Option<&str>,
    ) -> Result<String, SendError> {
        let described = async {
            let schema = self.0.load(spec)?.describe_grpc().await?;
            Ok(wanted.map_or_else(|| Ok(schema.outline()), |it| schema.describe(it))?)
        };
        let text: String = described.await.map_err(|error| self.masked(error))?;
        Ok(self.redactor().redact_result(&text).into())
    }
}
