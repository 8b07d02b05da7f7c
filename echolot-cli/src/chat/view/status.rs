//! What surrounds the input: chips above it, and the status line below.

use echolot_agent::{Chip, Conversation, Spend};

use super::{ACCENT, Line, PLAIN};
use crate::output::{BAD, DIM, WARN};

#[derive(Default)]
pub struct Status {
    pub spend: Spend,
    pub chips: Vec<Chip>,
    pub asks_less: bool,
    model: String,
    /// Its name, and whether it is protected.
    environment: Option<(String, bool)>,
}

impl Status {
    pub fn of(chat: &Conversation) -> Self {
        let session = chat.session();
        let environment = session.engine().environment().ok().flatten();
        Self {
            spend: chat.spend(),
            chips: chat.chips(),
            asks_less: session.gate().asks_less(),
            model: crate::chat::model_of(chat.agent()),
            environment: environment.map(|it| (it.slug.clone(), it.protected)),
        }
    }

    /// The rule above the input, with the chips in it.
    pub fn rule(&self, width: usize) -> Line {
        let mut line = Line::of(DIM, "─");
        let share = (width / self.chips.len().max(1)).saturating_sub(5);
        for chip in &self.chips {
            let label = match chip.included {
                true => Line::of(ACCENT, &chip.label),
                false => Line::of(DIM, format!("not {}", chip.label)),
            };
            line = line.and(DIM, " [").then(&label.clip(share)).and(DIM, "]");
        }
        line.push(DIM, if self.chips.is_empty() { "" } else { " " });
        let rest = "─".repeat(width.saturating_sub(line.width()));
        line.and(DIM, rest)
    }

    /// Where it is too long, the hint goes first and then the end of the model's name.
    pub fn line(&self, hint: &str, width: usize) -> Line {
        let mut rest = Line::of(DIM, " · ");
        match &self.environment {
            Some((name, true)) => rest.push(BAD.invert(), &format!(" {name}, protected ")),
            Some((name, false)) => rest.push(ACCENT, name),
            None => rest.push(DIM, "no environment"),
        }
        if self.asks_less {
            rest = rest.and(DIM, " · ").and(WARN, "asks less");
        }
        rest.push(DIM, &spent(&self.spend));
        let model = Line::of(DIM, &self.model).clip(width.saturating_sub(rest.width() + 2).max(8));
        let line = Line::blank(2).then(&model).then(&rest);
        match width.checked_sub(line.width() + hint.len()) {
            Some(gap @ 3..) => line.and(PLAIN, " ".repeat(gap)).and(DIM, hint),
            _ => line.clip(width),
        }
    }
}

fn spent(spend: &Spend) -> String {
    let about = if spend.estimated { "~" } else { "" };
    let tokens = match spend.tokens() {
        0 => return String::new(),
        tokens @ ..1000 => tokens.to_string(),
        tokens @ ..999_950 => format!("{:.1}k", tokens as f64 / 1e3),
        tokens => format!("{:.1}M", tokens as f64 / 1e6),
    };
    let cost = match spend.cost_usd {
        Some(cost) if cost >= 0.005 => format!(" · ~${cost:.2}"),
        Some(cost) if cost > 0.0 => " · <$0.01".to_owned(),
        _ => String::new(),
    };
    format!(" · {about}{tokens} tokens{cost}")
}
