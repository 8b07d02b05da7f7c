//! The texts of an XML body, by the names of their elements.

use oxml::NodeKind;

use super::clip;

const MAX_NAMES: usize = 40;
const EXAMPLES: usize = 8;
const EXAMPLE_BYTES: usize = 40;

/// Such as `href ×6: "/a/", "/b/", …; title ×1: "Deploys"`, in at most `max_len` bytes.
pub(crate) fn xml_outline(text: &str, max_len: usize) -> Option<String> {
    let document = oxml::parse(text.trim_start()).ok()?;
    let mut names: Vec<(&str, usize, Vec<&str>)> = Vec::new();
    let mut pending = vec![document.root_element()?];
    while let Some(id) = pending.pop() {
        let Some(NodeKind::Element { name, .. }) = document.kind(id) else {
            continue;
        };
        let (name, children) = (document.name(name)?.local.as_str(), document.children(id));
        pending.extend(children.iter().rev());
        let text = children.iter().find_map(|it| match document.kind(*it)? {
            NodeKind::Text(text) => Some(text.trim()).filter(|it| !it.is_empty()),
            _ => None,
        });
        let (Some(text), has_room) = (text, names.len() < MAX_NAMES) else {
            continue;
        };
        match names.iter_mut().find(|it| it.0 == name) {
            Some((_, count, examples)) => {
                *count += 1;
                if examples.len() <= EXAMPLES && !examples.contains(&text) {
                    examples.push(text);
                }
            }
            None if has_room => names.push((name, 1, vec![text])),
            None => {}
        }
    }
    let with_examples = |most: usize| {
        let parts = names.iter().map(|(name, count, examples)| {
            let shown =
                (examples.iter().take(most)).map(|it| format!("{:?}", clip(it, EXAMPLE_BYTES)));
            let more = (examples.len() > most).then(|| "…".to_owned());
            format!(
                "{name} ×{count}: {}",
                Vec::from_iter(shown.chain(more)).join(", ")
            )
        });
        Vec::from_iter(parts).join("; ")
    };
    let mut outlines = (0..=EXAMPLES).rev().map(with_examples);
    outlines.find(|it| (1..=max_len).contains(&it.len()))
}
