//! What surrounds the input: chips above it, and the status line below.

use echolot_agent::{Chip, Conversation, Spend};

use super::{ACCENT, Line};
use crate::output::{BAD, BOLD, DIM};

pub struct Status {
    pub spend: Spend,
    pub chips: Vec<Chip>,
    pub asks_less: bool,
    pub has_model: bool,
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
            has_model: crate::chat::has_model(chat.agent()),
            model: crate::chat::model_of(chat.agent()),
            environment: environment.map(|it| (it.slug.clone(), it.protected)),
        }
    }

    /// The rule above the input, with the chips in it.
    pub fn rule(&self, width: usize) -> Line {
        let mut line = Line::of(DIM, "─");
        let label = |chip: &Chip| {
            if chip.included {
                Line::of(ACCENT, &chip.label)
            } else {
                Line::of(DIM, format!("left out: {}", chip.label))
            }
        };
        let labels: Vec<_> = self.chips.iter().map(label).collect();
        let widths: Vec<_> = labels.iter().map(Line::width).collect();
        let taken = |most: usize| widths.iter().map(|it| most.min(*it) + 3).sum::<usize>();
        let share = (1..width)
            .rfind(|most| taken(*most) + 3 <= width)
            .unwrap_or(1);
        for label in labels {
            line = line.and(DIM, " [").then(&label.clip(share)).and(DIM, "]");
        }
        line.push(DIM, if self.chips.is_empty() { "" } else { " " });
        let rest = "─".repeat(width.saturating_sub(line.width()));
        line.and(DIM, rest)
    }

    /// It ends in the first of the hints that fits. Where it is too long, the model's name is cut.
    pub fn line(&self, hints: &[&str], width: usize) -> Line {
        let mut rest = Line::of(DIM, " · ");
        match &self.environment {
            Some((name, true)) => rest.push(BAD.invert(), &format!(" {name}, protected ")),
            Some((name, false)) => rest.push(ACCENT, name),
            None => rest.push(DIM, "no environment"),
        }
        if self.asks_less {
            rest = rest.and(DIM, " · ").and(BOLD, "asks less");
        }
        rest.push(DIM, &spent(&self.spend));
        let model = Line::of(DIM, &self.model).clip(width.saturating_sub(rest.width() + 2).max(8));
        let line = Line::blank(2).then(&model).then(&rest);
        let mut hints = hints.iter().map(|hint| Line::of(DIM, hint));
        match hints.find(|hint| line.width() + hint.width() + 3 <= width) {
            Some(hint) => {
                let gap = Line::blank(width - line.width() - hint.width());
                line.then(&gap).then(&hint)
            }
            None => line.clip(width),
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
