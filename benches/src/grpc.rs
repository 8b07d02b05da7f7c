//! A whole `grpc call` against grpcio, beside grpcurl.

use echolot_testkit::Scratch;

use crate::harness::{Outcome, Row, Service, echolot, peer, race};

const ROUNDS: usize = 31;
const METHOD: &str = "grpc.health.v1.Health/Check";
const MESSAGE: &str = r#"{"service": ""}"#;
const PROTO: &str = "syntax = 'proto3'; package grpc.health.v1;
    service Health { rpc Check(Question) returns (Answer); }
    message Question { string service = 1; }
    message Answer { enum Status { UNKNOWN = 0; SERVING = 1; } Status status = 1; }";

pub fn measure() -> Outcome<Vec<Row>> {
    let code = include_str!("../peers/grpc_server.py");
    let server = Service::start(|port| Ok(peer("python3", &["-c", code, &port.to_string()])))?;
    let (scratch, host) = (Scratch::new(), format!("127.0.0.1:{}", server.port));
    scratch.write("health.proto", PROTO);
    let sources: [(&str, &[&str]); 2] = [
        ("reflection", &[]),
        ("a .proto file", &["--proto", "health.proto"]),
    ];
    let rows = sources.map(|(source, flags)| {
        let mut ours = echolot(&scratch, &["grpc", "call", &host, METHOD, "-d", MESSAGE])?;
        ours.args(flags);
        let mut theirs = peer("grpcurl", &["-plaintext", "-d", MESSAGE]);
        theirs
            .args(flags)
            .args([&host, METHOD])
            .current_dir(scratch.root());
        let [ours, theirs] = race(ROUNDS, ours, theirs)?;
        let job = format!("One gRPC call with {source}, whole process");
        Ok(Row::race(job, ours, ("grpcurl", theirs), "2x"))
    });
    rows.into_iter().collect()
}
