//! Insomnia's gRPC requests, and the `.proto` files that its exports hold.

use std::collections::HashMap;

use serde_json::Value;

use super::json::Loose;
use super::parts::filled;
use crate::workspace::{Draft, GrpcCall, RequestKind, WorkspaceError};

/// How the id of a `.proto` file starts. A request has that id for its `proto` until the files are
/// written.
pub(super) const PROTO_ID: &str = "pf_";
const MAX_DEPTH: usize = 60;

/// A `.proto` file from an export.
pub(super) struct ProtoFile {
    id: String,
    /// Below the directory of all.
    path: String,
    text: String,
}

/// The call that `item` is, if it is a gRPC request.
pub(super) fn insomnia_call(item: &Value) -> Option<RequestKind> {
    let method = item.get("protoMethodName")?.text();
    let mut call = GrpcCall::new(&method, item["body"]["text"].text());
    call.proto = filled(item["protoFileId"].text());
    Some(RequestKind::Grpc(call))
}

/// The `.proto` files among the resources of format 4.
pub(super) fn insomnia_files(resources: &[Value]) -> Vec<ProtoFile> {
    let of_type = |kind: &'static str| resources.iter().filter(move |it| it["_type"] == kind);
    let directories: HashMap<_, _> = of_type("proto_directory")
        .map(|it| (it["_id"].text(), it))
        .collect();
    let file = |file: &Value| {
        let parent = |it: &&Value| directories.get(&it["parentId"].text()).copied();
        let upwards = std::iter::successors(Some(file), parent).take(MAX_DEPTH);
        let mut names = Vec::from_iter(upwards.map(|it| plain_name(&it["name"].text())));
        names.reverse();
        ProtoFile {
            id: file["_id"].text(),
            path: format!("{}.proto", names.join("/").trim_end_matches(".proto")),
            text: file["protoText"].text(),
        }
    };
    of_type("proto_file").map(file).collect()
}

/// A name that leads to no other directory, and is not hidden.
fn plain_name(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
    filled(plain.trim_matches('.').to_owned()).unwrap_or_else(|| "_".to_owned())
}

/// Writes `files` into a new directory in specs/, and gives the path for each id.
pub(super) fn write_files(
    files: Vec<ProtoFile>,
    collection: &str,
    draft: &mut Draft,
) -> Result<HashMap<String, String>, WorkspaceError> {
    let mut paths = HashMap::new();
    if files.is_empty() {
        return Ok(paths);
    }
    let directory = format!("specs/{}", draft.free_slug("specs", collection, ""));
    for ProtoFile { id, path, text } in files {
        // Insomnia lets two files have one name.
        let numbered = (2..).map(|number| format!("{directory}/{number}/{path}"));
        let mut places = [format!("{directory}/{path}")].into_iter().chain(numbered);
        let free = places.find(|it| !matches!(draft.read(it), Ok(Some(_))));
        let path = free.unwrap_or_default();
        draft.write(&path, text)?;
        paths.insert(id, path);
    }
    Ok(paths)
}
