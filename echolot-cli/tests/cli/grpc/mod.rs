//! gRPC: `echolot grpc`, saved requests, and what agents may do with them.

mod agents;
mod command;
mod import;
mod saved;

use echolot_testkit::{GrpcAnswer, Server, grpc_server};
use serde_json::{Value, json};

use crate::support::Sandbox;

const SHOP: &str = r#"syntax = "proto3";
package shop.v1;
import "shop/v1/item.proto";
service Stock {
  rpc Get(Item) returns (Item) { option idempotency_level = NO_SIDE_EFFECTS; }
  rpc Put(Item) returns (Item);
  rpc Watch(Item) returns (stream Item);
  rpc Count(stream Item) returns (Item);
  rpc Chat(stream Item) returns (stream Item);
}
"#;

const ITEM: &str = r#"syntax = "proto3";
package shop.v1;
import "google/protobuf/any.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
message Item {
  string sku = 1;
  int32 in_stock = 2;
  uint64 serial = 3;
  bytes label = 4;
  Shelf shelf = 5;
  map<string, int64> prices = 6;
  repeated Item parts = 7;
  oneof owner { string person = 8; string team = 9; }
  google.protobuf.Timestamp made = 10;
  google.protobuf.Any extra = 11;
  google.protobuf.Struct notes = 12;
  google.protobuf.Int32Value limit = 13;
  double weight = 14;
}
enum Shelf { FLOOR = 0; TOP = 1; }
"#;

/// Only an `Any` names this type.
const GIFT: &str = "syntax = 'proto3'; package gifts; message Wrapping { string colour = 1; }";

/// A `google.rpc.Status` with a `BadRequest` about the field `sku`.
const DETAILS: &str = "CAMSA2JhZBo9Cil0eXBlLmdvb2dsZWFwaXMuY29tL2dvb2dsZS5ycGMuQmFkUmVxdWVzdBIQCg4KA3NrdRIHdW5rbm93bg";

/// It sends back what it gets, unless the first `sku` asks for something else.
fn shop(reflection: &str) -> Server {
    let files = [
        ("shop/v1/shop.proto", SHOP),
        ("shop/v1/item.proto", ITEM),
        ("gift.proto", GIFT),
    ];
    grpc_server(&files, reflection, |method, messages, seen| {
        let numbered = || Vec::from_iter((1..=3).map(|it| json!({"inStock": it})));
        let failure = || {
            let lines = [
                ("grpc-status", "3"),
                ("grpc-message", "no such %C3%A4rticle"),
                ("grpc-status-details-bin", DETAILS),
            ];
            lines.map(|(name, value)| (name, value.to_owned())).into()
        };
        let first = messages.first().unwrap_or(&Value::Null);
        match (method, first["sku"].as_str().unwrap_or_default()) {
            _ if first == "packed" => {
                GrpcAnswer::Ok(vec![json!({"sku": seen.header("grpc-encoding")})])
            }
            (_, "bad") => GrpcAnswer::Ends(Vec::new(), failure()),
            (_, "bad later") => GrpcAnswer::Ends(numbered(), failure()),
            (_, "open") => GrpcAnswer::Open(numbered()),
            (_, "stall") => GrpcAnswer::Open(Vec::new()),
            (_, "silent") => GrpcAnswer::Http(
                echolot_testkit::Reply::new(200, "").after(std::time::Duration::from_secs(600)),
            ),
            (_, "flood") => GrpcAnswer::Ok(vec![json!({}); 50_000]),
            (_, "no status") => GrpcAnswer::Ends(numbered()[..1].to_vec(), Vec::new()),
            (_, "huge") => GrpcAnswer::Raw(vec![0, 0x7f, 0, 0, 0]),
            (_, "cut") => GrpcAnswer::Raw(vec![0, 0, 0, 0, 9, 1]),
            (_, "garbage") => GrpcAnswer::Raw(vec![0, 0, 0, 0, 1, 0xff]),
            (_, "html") => GrpcAnswer::Http(
                echolot_testkit::Reply::new(502, "<h1>").header("content-type", "text/html"),
            ),
            (_, "gift") => GrpcAnswer::Ok(vec![
                json!({"extra": {"@type": "type.googleapis.com/gifts.Wrapping", "colour": "red"}}),
            ]),
            // {"password":"hunter2-9f8e7d6c"}
            (_, "settings") => GrpcAnswer::Ok(vec![
                json!({"label": "eyJwYXNzd29yZCI6Imh1bnRlcjItOWY4ZTdkNmMifQ=="}),
            ]),
            (_, "whoami") => GrpcAnswer::Ok(vec![json!({"person": seen.header("authorization")})]),
            ("Watch", _) => GrpcAnswer::Ok(numbered()),
            ("Count", _) => GrpcAnswer::Ok(vec![json!({"inStock": messages.len()})]),
            _ => GrpcAnswer::Ok(messages),
        }
    })
}

/// A workspace with the shop's `.proto` files in specs/.
fn with_protos() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("specs/shop/v1/shop.proto", SHOP);
    sandbox.write("specs/shop/v1/item.proto", ITEM);
    sandbox
}

const PROTO: &str = "specs/shop/v1/shop.proto";

/// Saves a request. `more` is further keys and tables.
fn save(sandbox: &Sandbox, slug: &str, server: &Server, rpc: &str, message: &str, more: &str) {
    let url = server.url("");
    let text = format!(
        "url = '{url}'\nservice = 'shop.v1.Stock'\nrpc = '{rpc}'\nmessage = '''{message}'''\n{more}"
    );
    sandbox.write(format!("requests/{slug}.grpc.toml"), text);
}

/// The methods that were called, apart from reflection.
fn calls(server: &Server) -> Vec<String> {
    let seen = server.seen().into_iter();
    seen.filter_map(|it| Some(it.path().strip_prefix("/shop.v1.Stock/")?.to_owned()))
        .collect()
}

/// An `Item` as it is printed: these fields, and the defaults of the others.
fn item(fields: Value) -> Value {
    let mut item = json!({"sku": "", "inStock": 0, "serial": "0", "label": "", "shelf": "FLOOR", "prices": {}, "parts": [], "weight": 0});
    (item.as_object_mut().unwrap()).extend(fields.as_object().unwrap().clone());
    item
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"))
}
