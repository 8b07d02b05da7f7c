//! gRPC requests from Bruno and Insomnia.

use serde_json::json;

use super::{ITEM, SHOP, parsed, shop};
use crate::support::Sandbox;

#[test]
fn insomnias_requests_bring_their_proto_files() {
    let (sandbox, server) = (Sandbox::new(), shop(""));
    let resources = json!([
        {"_id": "wrk_1", "_type": "workspace", "name": "Shop"},
        {"_id": "env_1", "_type": "environment", "parentId": "wrk_1", "data": {"host": server.host()}},
        {"_id": "pd_1", "_type": "proto_directory", "parentId": "wrk_1", "name": "shop"},
        {"_id": "pd_2", "_type": "proto_directory", "parentId": "pd_1", "name": "v1"},
        {"_id": "pf_1", "_type": "proto_file", "parentId": "pd_2", "name": "shop.proto", "protoText": SHOP},
        {"_id": "pf_2", "_type": "proto_file", "parentId": "pd_2", "name": "item.proto", "protoText": ITEM},
        {"_id": "pf_3", "_type": "proto_file", "parentId": "wrk_1", "name": "../../workspace.toml", "protoText": "x"},
        {"_id": "greq_1", "_type": "grpc_request", "parentId": "wrk_1", "name": "Put", "url": "{{ _.host }}",
         "protoFileId": "pf_1", "protoMethodName": "/shop.v1.Stock/Put", "body": {"text": "{\"sku\": \"a\"}"},
         "metadata": [{"name": "x-tenant", "value": "a"}, {"name": "x-off", "value": "b", "disabled": true}]},
    ]);
    sandbox.write(
        "shop.json",
        json!({"__export_format": 4, "resources": resources}).to_string(),
    );
    sandbox.run(&["import", "shop.json"]).exits(0);
    assert_eq!(sandbox.read("specs/shop/shop/v1/item.proto"), ITEM);
    let output = sandbox.run(&["send", "shop/put"]).exits(0);
    assert_eq!(parsed(&output.stdout), super::item(json!({"sku": "a"})));
    assert_eq!(
        (
            server.last().header("x-tenant"),
            server.last().header("x-off")
        ),
        (Some("a"), None)
    );
}
