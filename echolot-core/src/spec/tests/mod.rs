//! Tests of what mocks and spec tests ask of an operation.

mod growth;
mod operations;
