//! What this machine keeps outside workspaces: the user's settings, and state.

mod directory;
mod settings;
mod state;

pub use directory::Home;
pub use settings::{AssistantSettings, UserSettings};
pub use state::StateDir;
