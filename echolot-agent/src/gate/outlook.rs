//! What a model is told in advance about the gate.

use echolot_policy::{Action, Rule};

use super::SessionGate;

impl SessionGate {
    /// Whether reading the workspace needs no question.
    pub(crate) fn reads_freely(&self) -> bool {
        (self.policy()).is_ok_and(|policy| policy.rule(Action::Read).0 == Rule::Allow)
    }

    /// Whether anyone is asked, and what will be refused. No answer to a question changes it, so
    /// it can stand in the instructions without costing the provider's cache.
    pub(crate) fn outlook(&self) -> String {
        let Ok(policy) = self.policy() else {
            return String::new();
        };
        let can_ask = self.0.options.approver.is_some();
        let is_refused = |action: &Action| match policy.rule(*action).0 {
            Rule::Allow => false,
            Rule::Ask => !can_ask,
            Rule::Refuse => true,
        };
        let refused = Action::ALL.into_iter().filter(is_refused);
        let refused = Vec::from_iter(refused.filter_map(in_words)).join("; ");
        let mut text = String::from(if can_ask {
            "The user is asked before risky calls, so just call."
        } else {
            "Nobody can be asked in this run."
        });
        if !refused.is_empty() {
            text += &format!(" These will be refused: {refused}.");
        }
        if let Some((most, _)) = policy.max_requests() {
            text += &format!(" At most {most} requests may be sent.");
        }
        if let Some((most, _)) = policy.max_requests_per_minute() {
            text += &format!(" At most {most} requests a minute may be sent.");
        }
        text
    }
}

/// `None` for what is too rare to be worth its tokens.
fn in_words(action: Action) -> Option<&'static str> {
    Some(match action {
        Action::Read => "reading the workspace",
        Action::SafeSend => "GET and other safe sends",
        Action::UnsafeSend => "POST, PUT, PATCH, DELETE, mutations",
        Action::WorkspaceWrite => "saving or changing files",
        Action::Destructive => "deleting workspace items",
        Action::NewHost => "hosts that the workspace does not name",
        Action::ProtectedSend => "protected environments",
        Action::UnofferedFlow => "try_flow",
        Action::UntrustedCommand | Action::SensitiveWrite => return None,
    })
}
