//! The question before a run changes something that the user may not have meant.

use crate::failure::Failure;
use crate::line_input;
use crate::output::visible;

/// How many of the changing requests the question lists.
const MAX_LISTED: usize = 10;

/// `reason`, and below it the first of `sends`.
pub fn listing(reason: &str, sends: impl ExactSizeIterator<Item = String>) -> String {
    let (mut text, count) = (format!("{reason}:\n"), sends.len());
    text.extend(sends.take(MAX_LISTED).map(|it| format!("  {it}\n")));
    if count > MAX_LISTED {
        text += &format!("  and {} more\n", count - MAX_LISTED);
    }
    text
}

/// Whether the answer is yes. Otherwise the caller sends nothing.
pub async fn is_confirmed(question: &str) -> Result<bool, Failure> {
    let answer = line_input::answer(&visible(&format!("{question} [y/N]"))).await?;
    let is_yes = matches!(
        answer.map(|it| it.to_lowercase()).as_deref(),
        Some("y" | "yes")
    );
    Ok(is_yes)
}
