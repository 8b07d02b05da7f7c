//! The scripts that stand in for polling, and for the care that a teardown takes.

use std::collections::HashSet;

use super::Format;
use super::javascript::quoted;
use super::tree::{Context, Item, Kind};
use crate::secret::is_credential_name;
use crate::template::variables_in;
use crate::workspace::Request;

/// The variable that says whether the latest attempt to capture `name` found a value.
pub(super) fn capture_flag(name: &str) -> String {
    quoted(&format!(
        "{}_was_captured",
        crate::workspace::slugify(name).replace('-', "_")
    ))
}

impl Context<'_> {
    /// Makes each teardown request skip itself unless the run has captured what its address names.
    pub fn guard_teardown(&mut self, root: &mut Item) {
        let mut captured = HashSet::new();
        for (_, content) in self.workspace.read_all(&root.path).into_iter().flatten() {
            if let Ok(crate::workspace::Content::Request(request)) = content {
                let captures = request
                    .captures
                    .iter()
                    .filter(|it| it.enabled && !it.secret);
                captured.extend(captures.map(|it| it.variable.clone()));
            }
        }
        let words = self.format.words();
        root.for_each_request(false, &mut |item, is_teardown| {
            let Kind::Request(request) = &item.kind else {
                return;
            };
            let is_own = |name: &str| request.captures.iter().any(|it| it.variable == name);
            let mut names = variables_in(&request.url).into_iter();
            // The last one names the target, and those before it say where that lies.
            let name = names.rfind(|it| captured.contains(*it) && !is_credential_name(it) && !is_own(it));
            if let Some(name) = name.filter(|_| is_teardown) {
                self.guarded.insert(name.to_owned());
                item.computed += &format!(
                    "// An older value could name something that was there before this run.\nif (!{}({})) {}();\n",
                    words.get,
                    capture_flag(name),
                    words.skip
                );
            }
        });
    }

    /// `tests` for a request with `retries`: their results are held back, and the request is sent
    /// again, until they pass or no attempt is left.
    pub fn polling(&self, item: &Item, request: &Request, tests: String) -> String {
        let Some(retries) = request.settings.retries.filter(|it| *it > 0) else {
            return tests;
        };
        let words = self.format.words();
        let (test, status, get, set, next) =
            (words.test, words.status, words.get, words.set, words.next);
        let (name, pause) = (
            quoted(&item.name),
            (request.settings.retry_interval.unwrap_or(1.0) * 1000.0).ceil(),
        );
        let (run, wait) = match self.format {
            Format::Postman => (
                format!(
                    "((pm) => {{\n{tests}}})(Object.create(pm, {{ test: {{ value: Object.assign(hold, {{ skip: pm.test.skip }}) }} }}));"
                ),
                format!("setTimeout(() => {{}}, {pause});"),
            ),
            Format::Bruno => (
                format!("await (async (test) => {{\n{tests}}})(hold);"),
                format!("await bru.sleep({pause});"),
            ),
        };
        format!(
            r#"// The request is sent again, up to {retries} times, until its tests pass.
const held = [];
function hold(name, body) {{
  if (body.length || body.constructor.name === "AsyncFunction") return {test}(name, body);
  try {{
    body();
    held.push({{ name }});
  }} catch (error) {{
    held.push({{ name, error }});
  }}
}}
let thrown;
try {{
{run}
}} catch (error) {{
  thrown = error;
}}
const retried = {get}("retriesSoFar") ?? 0;
const failed = thrown || (held.length ? held.some((it) => it.error) : {status} >= 400);
if (failed && retried < {retries}) {{
  {set}("retriesSoFar", retried + 1);
  {next}({name});
  {wait}
}} else {{
  {set}("retriesSoFar", 0);
  for (const {{ name, error }} of held) {test}(name, () => {{ if (error) throw error; }});
  if (thrown) throw thrown;
}}
"#
        )
    }
}
