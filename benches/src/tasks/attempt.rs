//! One try at one task, and what it took.

use echolot_agent::accounts::Chosen;
use echolot_agent::{Agent, CallResult, Ending, Event, Spend};
use echolot_providers::Recorded;

use super::judge::judge;
use super::stage::Stage;
use super::task::{Sequence, Task, script};
use crate::harness::Outcome;

pub struct Attempt {
    /// Why the task is not done, if it is not.
    pub failure: Option<String>,
    pub transcript: Vec<Event>,
    pub spend: Spend,
}

impl Attempt {
    /// Gives the task to a model or a CLI agent.
    pub async fn by(chosen: &Chosen, task: &Task) -> Outcome<Self> {
        let stage = Stage::set(task).await?;
        // The user's own setting was checked before.
        stage.home.update_settings(|settings| {
            settings.assistant.allow_cli_agents = true;
            Ok(())
        })?;
        let agent = stage.agent()?;
        agent.use_account(chosen.clone());
        Self::make(task, &stage, &agent).await
    }

    /// Plays a sequence of calls, and also gives all that the script was sent.
    pub async fn replay(sequence: &Sequence, task: &Task) -> Outcome<(Self, Recorded)> {
        let stage = Stage::set(task).await?;
        let (agent, script) = (stage.agent()?, script(sequence, &stage.addresses));
        agent.set_provider(script.clone());
        Ok((
            Self::make(task, &stage, &agent).await?,
            script.last_request(),
        ))
    }

    /// A provider that breaks down is an error, since that says nothing about the model.
    async fn make(task: &Task, stage: &Stage, agent: &Agent) -> Outcome<Self> {
        let (before, mut chat) = (stage.files()?, agent.conversation());
        let answer = chat.send(stage.addresses.fill(&task.prompt)).answer().await;
        if let Err(Ending::Failed { message }) = answer {
            return Err(message.into());
        }
        let verdict = judge(task, stage, agent.session(), &before).await;
        Ok(Self {
            failure: verdict.err().map(|reason| reason.to_string()),
            transcript: chat.transcript().to_vec(),
            spend: chat.spend(),
        })
    }

    pub fn calls(&self) -> impl Iterator<Item = &CallResult> {
        self.transcript.iter().filter_map(|event| match event {
            Event::CallFinished(result) => Some(result),
            _ => None,
        })
    }
}
