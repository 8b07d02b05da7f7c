//! Modules import only from the layers below their own.

use std::fs;
use std::path::Path;

fn faults_in_core(module: &str, layers: &[&str]) -> Vec<String> {
    upward_imports(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("../echolot-core/src"),
        module,
        layers,
    )
}

#[test]
fn the_modules_of_core_import_downwards() {
    let layers = [
        "tool export",
        "spec_test",
        "run import",
        "items",
        "flow mock code",
        "send",
        "marks mcp script history spec",
        "index reach check",
        "effect network resolved graphql grpc usage",
        "template",
        "exchange",
        "masks",
        "secret",
        "body home",
        "workspace",
        "off_runtime",
        "hint mask_text lock blocking",
    ];
    assert_eq!(faults_in_core("", &layers), [""; 0]);
}

#[test]
fn the_modules_of_send_import_downwards() {
    let layers = [
        "iteration loader",
        "engine",
        "loaded store",
        "pipeline change",
        "scripts oauth evaluate",
        "approve",
        "protocol record",
        "auth",
        "render",
        "resolve permit learn",
        "state",
        "outcome options signers",
        "wire",
        "error SendError",
    ];
    assert_eq!(faults_in_core("send", &layers), [""; 0]);
}

#[test]
fn the_modules_of_the_agent_import_downwards() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let layers = [
        "demo inspect explain",
        "builder conversation",
        "acp agent",
        "mcp",
        "session",
        "error cleanup",
        "tools record",
        "gate accounts proposals event",
        "argument_names masked text lock blocking",
    ];
    assert_eq!(upward_imports(&src, "", &layers), [""; 0]);
}

#[test]
fn only_the_function_that_takes_masked_text_asks_a_model() {
    let mut asking = modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[]);
    let asks = |code: &str, call| {
        code.split(call)
            .skip(1)
            .any(|it: &str| !it.starts_with(')'))
    };
    asking.retain(|(_, code)| asks(code, ".stream(") || asks(code, ".reply("));
    assert_eq!(
        Vec::from_iter(asking.iter().map(|(path, _)| path.join("::"))),
        ["masked"]
    );
}

#[test]
fn an_import_upwards_or_sideways_is_found_however_it_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, code: &str| fs::write(folder.path().join(name), code).unwrap();
    write("top.rs", "use crate::left::A;");
    write(
        "left.rs",
        "use crate::{\n    left::{B, C},\n    top::D,\n};",
    );
    write("right.rs", "// crate::top\nfn f() { super::left::g() }");
    write("new.rs", "");
    assert_eq!(
        upward_imports(folder.path(), "", &["top", "left right"]),
        [
            "left imports top",
            "new is in no layer",
            "right imports left"
        ]
    );
}

/// The imports among the children of `module` (`""` for the crate, or a path such as `"send"`)
/// that do not point to a lower layer. `layers` begins with the highest, and has the names of a
/// layer apart by spaces. An item that the children take from `module` itself needs a layer too.
fn upward_imports(src: &Path, module: &str, layers: &[&str]) -> Vec<String> {
    let parent: Vec<&str> = module.split_terminator("::").collect();
    let layer_of = |name: &str| {
        layers
            .iter()
            .position(|it| it.split(' ').any(|it| it == name))
    };
    // `crate::Session` is an import of the module that the root takes it from.
    let root = fs::read_to_string(src.join("lib.rs")).unwrap_or_default();
    let root = root.replace("pub use echolot", "");
    let exported = paths_in(&root.replace("pub use ", "crate::"), &[]);
    let origin = |used: Vec<String>| {
        let is_it = |path: &&Vec<String>| path.len() == 2 && path.last() == used.first();
        exported.iter().find(is_it).cloned().unwrap_or(used)
    };
    let mut faults = Vec::new();
    for (path, code) in modules(&src.join(parent.join("/")), &parent) {
        let Some(own) = path.get(parent.len()) else {
            continue;
        };
        let Some(own_layer) = layer_of(own) else {
            faults.push(format!("{own} is in no layer"));
            continue;
        };
        for used in paths_in(&code, &path).into_iter().map(origin) {
            let is_inside = used.iter().zip(&parent).all(|(a, b)| a == b);
            if let Some(other) = used.get(parent.len()).filter(|it| is_inside && *it != own)
                // An inline module reaches the other children of its file through `super`.
                && !code.contains(&format!("mod {other};"))
                && layer_of(other).is_none_or(|layer| layer <= own_layer)
            {
                faults.push(format!("{} imports {other}", path.join("::")));
            }
        }
    }
    faults.sort();
    faults.dedup();
    faults
}

/// The path and the code, without comment lines, of each module in `directory`.
fn modules(directory: &Path, parent: &[&str]) -> Vec<(Vec<String>, String)> {
    let mut found = Vec::new();
    for file in fs::read_dir(directory)
        .unwrap()
        .map(|it| it.unwrap().path())
    {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let mut path = parent.to_vec();
        path.extend((!["mod", "lib", "main"].contains(&name)).then_some(name));
        if file.is_dir() {
            found.extend(modules(&file, &path));
        } else if file.extension().is_some_and(|it| it == "rs") {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.lines().filter(|it| !it.trim_start().starts_with("//"));
            let path = path.into_iter().map(str::to_owned).collect();
            found.push((path, code.collect::<Vec<_>>().join(" ")));
        }
    }
    found
}

/// The paths that begin with `crate` or `super` in the code of the module `own`, from the root.
fn paths_in(code: &str, own: &[String]) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    for start in ["crate::", "super::"] {
        let starts = code.match_indices(start).map(|(at, _)| at);
        for at in starts.filter(|&at| !code[..at].ends_with("::")) {
            expand(&mut &code[at..], own.to_vec(), &mut found);
        }
    }
    found
}

/// Reads one path, or one tree such as `a::{b, c::d}`, from the start of `rest`.
fn expand(rest: &mut &str, mut path: Vec<String>, found: &mut Vec<Vec<String>>) {
    loop {
        *rest = rest.trim_start();
        if rest.starts_with('{') {
            while !rest.starts_with('}') {
                *rest = &rest[1..];
                expand(rest, path.clone(), found);
                *rest = &rest[rest.find([',', '}']).unwrap()..];
            }
            *rest = &rest[1..];
            return;
        }
        let end = rest.find(|c: char| !c.is_alphanumeric() && c != '_');
        let name;
        (name, *rest) = rest.split_at(end.unwrap_or(rest.len()));
        match name {
            "crate" => path.clear(),
            "super" => _ = path.pop(),
            "" | "self" => {}
            name => path.push(name.to_owned()),
        }
        match rest.strip_prefix("::") {
            Some(more) => *rest = more,
            None => return found.push(path),
        }
    }
}
