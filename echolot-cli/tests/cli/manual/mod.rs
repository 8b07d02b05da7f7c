//! The manual says what the program does.

mod commands;
mod links;
#[cfg(unix)]
mod tutorial;

use std::path::{Path, PathBuf};

/// A file, by its path from the top of the repository.
fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Asserts that the page holds `text`. With `INSTA_UPDATE=always` it is made to.
#[track_caller]
fn assert_page(path: &str, text: &str) {
    let file = project_file(path);
    if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        std::fs::write(&file, text).unwrap();
    }
    let page = std::fs::read_to_string(file).unwrap();
    let differs = page.lines().zip(text.lines()).position(|(a, b)| a != b);
    let line = differs.unwrap_or(page.lines().count().min(text.lines().count()));
    assert_eq!(
        page.lines().nth(line),
        text.lines().nth(line),
        "{path}:{} is out of date; INSTA_UPDATE=always rewrites it",
        line + 1
    );
}
