//! Turning a conversation's sends into a flow.

use echolot_core::flow::Flow;

use super::Conversation;
use crate::Error;

impl Conversation {
    /// Saves the folder of [`save_as_tests`](Self::save_as_tests), and a flow of the same name that
    /// sends its requests in turn. Gives the flow.
    pub async fn save_as_flow(&mut self) -> Result<Flow, Error> {
        self.save_chosen_as_flow(|_| true, None).await
    }

    /// Like [`save_as_flow`](Self::save_as_flow), with those of the [`sends`](Self::sends) whose
    /// index `is_chosen`, and with another `name` if there is one.
    pub async fn save_chosen_as_flow(
        &mut self,
        is_chosen: impl Fn(usize) -> bool,
        name: Option<&str>,
    ) -> Result<Flow, Error> {
        let folder = self.save_chosen_as_tests(&is_chosen, name).await?;
        let workspace = self.session().workspace();
        let paths = workspace
            .walk(&folder)?
            .into_iter()
            .filter(|item| !item.is_folder())
            .map(|item| item.path);
        let succeeded = self
            .chosen_sends(is_chosen)
            .into_iter()
            .map(|sent| (200..300).contains(&sent.status));
        let mut flow = Flow::sequence(
            &workspace.folder(&folder)?.name,
            &paths.zip(succeeded).collect::<Vec<_>>(),
        );
        let mut draft = workspace.draft();
        flow.save(&mut draft)?;
        workspace.apply(&draft.finish(format!("Save the flow {}", flow.slug))?)?;
        Ok(flow)
    }
}
