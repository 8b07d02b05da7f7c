//! The `echolot` command.

fn main() {}
