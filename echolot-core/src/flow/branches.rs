//! Finds blocks that wait for two branches of which a run takes only one.

use std::collections::BTreeMap;

use super::graph::{Graph, Node};
use super::step::Step;

/// Each such block, with the block at which its branches part.
pub(super) fn impossible_joins(graph: &Graph) -> Vec<(usize, usize)> {
    // For each block, the output that each fork before it must take.
    let mut choices = vec![BTreeMap::new(); graph.nodes.len()];
    let mut found = Vec::new();
    for &at in &graph.order {
        let node = &graph.nodes[at];
        // These have a value whichever way the run went before them.
        if node.merges() || node.collects() {
            continue;
        }
        let mut needed = BTreeMap::new();
        let mut ports = node.wired().filter(|(input, _)| !node.is_late(*input));
        let conflict = ports.find_map(|(_, port)| {
            let own = forks(&graph.nodes[port.node]).then_some((&port.node, &port.output));
            let mut all = choices[port.node].iter().chain(own);
            let conflict = all.find(|(fork, way)| *needed.entry(**fork).or_insert(**way) != **way);
            conflict.map(|(fork, _)| *fork)
        });
        found.extend(conflict.map(|fork| (at, fork)));
        choices[at] = needed;
    }
    found
}

/// Whether several of its outputs are wired, and only one fires.
fn forks(node: &Node) -> bool {
    let fires_several = matches!(
        node.typed.step,
        Step::Start {} | Step::Select { .. } | Step::Ask { .. }
    );
    let wired = node.readers.iter().filter(|it| !it.is_empty());
    !fires_several && !node.is_loop() && wired.count() > 1
}
