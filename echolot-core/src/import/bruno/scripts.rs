//! Bruno's scripts, tests, assertions and post-response variables as the two script files of an
//! item. `script/js/bruno.js` reads the lines that mark their parts.

use serde_json::{Value, json};

use crate::import::json::Loose;
use crate::workspace::{Pair, Scripts};

/// With `in_sequence`, the collection's scripts run first after a response too.
pub(super) fn scripts(request: &Value, assertions: &[Pair], in_sequence: bool) -> Scripts {
    let part = |mark: &str, code: String| {
        Some(code)
            .filter(|it| !it.trim().is_empty())
            .map(|code| format!("// bruno:{mark}\n{}\n", code.trim_end()))
    };
    let calls = |function: &str, pairs: &[Pair]| -> String {
        let call = |it: &Pair| {
            let comment = if it.enabled { "" } else { "// " };
            format!(
                "{comment}bru.{function}({}, {});\n",
                json!(it.name.trim_start_matches('@')),
                json!(it.value)
            )
        };
        pairs.iter().map(call).collect()
    };
    let order = if in_sequence { " in sequence" } else { "" };
    let after = [
        part(
            "vars",
            calls("setVarFrom", &request["vars"]["res"].pairs("name")),
        ),
        part(
            &format!("post-response{order}"),
            request["script"]["res"].text(),
        ),
        part("assert", calls("assert", assertions)),
        part(&format!("tests{order}"), request["tests"].text()),
    ];
    let after: Vec<_> = after.into_iter().flatten().collect();
    Scripts {
        pre: part("pre-request", request["script"]["req"].text()),
        test: (!after.is_empty()).then(|| after.join("\n")),
    }
}
