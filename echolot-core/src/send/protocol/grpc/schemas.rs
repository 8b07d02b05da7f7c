//! The schemas that a session has read, from files and from servers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::reflection::Reflected;
use crate::grpc::{ProtoFiles, Schema};
use crate::lock;
use crate::send::SendError;
use crate::send::render::Filler;
use crate::send::resolve::SendContext;
use crate::workspace::{GrpcCall, WorkspaceError};

/// After this long a server is asked again, as it may have been rebuilt.
const MAX_AGE: Duration = Duration::from_secs(10);
const MAX_KEPT: usize = 256;

/// The server's address, the environment and the service.
pub(super) type Key = (String, Option<String>, String);

#[derive(Default)]
struct Schemas {
    /// By the file and its import paths.
    files: Mutex<HashMap<Vec<PathBuf>, Arc<ProtoFiles>>>,
    reflected: Mutex<HashMap<Key, (Arc<Reflected>, Instant)>>,
}

fn schemas(context: &SendContext) -> Arc<Schemas> {
    context.engine.shared.connections.get()
}

fn keep<K: Eq + std::hash::Hash, V>(all: &Mutex<HashMap<K, V>>, key: K, value: V) {
    let mut all = lock(all);
    if all.len() >= MAX_KEPT {
        all.clear();
    }
    all.insert(key, value);
}

/// The schema of the call's `.proto` file, if it names one.
pub(super) fn of_files(
    call: &GrpcCall,
    filler: &mut Filler<'_>,
) -> Result<Option<Schema>, SendError> {
    let Some(proto) = &call.proto else {
        return Ok(None);
    };
    let (context, proto) = (filler.context(), filler.text("proto", proto)?);
    if !is_proto(Path::new(&proto)) {
        let problem = format!("`proto`: the name {proto} does not end in .proto");
        return Err(SendError::Invalid(problem));
    }
    let real = context.access().file(&proto)?;
    (real.metadata()).map_err(|error| WorkspaceError::io(&proto, error))?;
    let mut paths = vec![PathBuf::from(&proto)];
    for directory in &call.import_paths {
        paths.push(filler.text("import-paths", directory)?.into());
    }
    let reach = |path: &Path| {
        let real = context.access().file_named_by(&proto, path.to_str()?);
        real.ok().filter(|it| is_proto(it) && it.is_file())
    };
    let schemas = schemas(context);
    let known = lock(&schemas.files).get(&paths).cloned();
    if let Some(files) = known.filter(|it| it.is_current(&reach)) {
        return Ok(Some(files.schema.clone()));
    }
    let files = Arc::new(ProtoFiles::read(&paths[0], &paths[1..], &reach)?);
    keep(&schemas.files, paths, files.clone());
    Ok(Some(files.schema.clone()))
}

fn is_proto(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("proto"))
}

/// What a server last said, and whether that is recent enough to call it by.
pub(super) fn reflected(key: &Key, context: &SendContext) -> Option<(Arc<Reflected>, bool)> {
    let known = lock(&schemas(context).reflected).get(key).cloned();
    known.map(|(reflected, at)| (reflected, at.elapsed() < MAX_AGE))
}

pub(super) fn remember(key: Key, reflected: Arc<Reflected>, context: &SendContext) {
    keep(
        &schemas(context).reflected,
        key,
        (reflected, Instant::now()),
    );
}
