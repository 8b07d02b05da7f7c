//! Turning text, events and questions into styled lines. Nothing here touches the terminal.

mod card;
mod feed;
mod json;
mod line;
mod markdown;
mod question;
pub mod response;
mod status;
mod table;

use anstyle::{AnsiColor, Style};

pub use feed::Feed;
pub use json::diff_line;
pub use json::highlight as highlight_json;
pub use line::{Line, rows};
pub use question::{Pick, Subject};
pub use status::Status;

// Only the terminal's own palette is used, and no background, so light and dark themes both work.
pub const PLAIN: Style = Style::new();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
const RED: Style = AnsiColor::Red.on_default();

/// Prose is hard to read in longer lines. Tables and code take the whole width.
const MEASURE: usize = 110;

/// Such as `1 more line` or `3 more lines`.
pub fn counted(count: usize, what: &str) -> String {
    format!("{count} {what}{}", if count == 1 { "" } else { "s" })
}
