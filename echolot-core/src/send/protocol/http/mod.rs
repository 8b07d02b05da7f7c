//! HTTP, and GraphQL over HTTP.

pub(in crate::send) mod content;
pub(in crate::send) mod graphql;
pub(in crate::send) mod request;
pub(in crate::send) mod safety;
pub(in crate::send) mod transfer;
