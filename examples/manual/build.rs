//! Turns each `rust` block of the manual into a doctest, so that the pages need no hidden lines.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// What the pages take for granted. A snippet goes in the place of the comment.
const FRAME: &str = include_str!("frame.txt");

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../README.md\ncargo::rerun-if-changed=../docs");
    let mut pages = vec![PathBuf::from("../README.md")];
    for entry in fs::read_dir("../docs")? {
        pages.extend(Some(entry?.path()).filter(|path| path.extension() == Some("md".as_ref())));
    }
    let mut items = String::new();
    for page in pages {
        let name = page.file_stem().unwrap_or_default().to_string_lossy();
        let name = name.to_lowercase().replace(['-', '.'], "_");
        let text = fs::read_to_string(&page)?;
        for (at, fence) in text.match_indices("```rust\n") {
            let snippet = text[at + fence.len()..].split("```").next();
            let code = FRAME.replace("// snippet", snippet.unwrap_or_default());
            let doc = format!("```no_run\n{code}```");
            let line = text[..at].lines().count() + 1;
            writeln!(items, "#[doc = {doc:?}] mod {name}_line_{line} {{}}")?;
        }
    }
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("snippets.rs"),
        items,
    )?)
}
