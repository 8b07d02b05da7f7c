//! What is settled before the first request: the gate's question, and protected environments.

use std::collections::BTreeSet;

use echolot_policy::{Action, Host};

use super::{SpecTest, SpecTestError};
use crate::effect::{Effect, OtherEffect};
use crate::send::{PlannedEffects, SendError};
use crate::spec_test::case::Credentials;
use crate::spec_test::plan::{Plan, Role};
use crate::spec_test::target::Target;
use crate::spec_test::wire::Wire;

impl SpecTest {
    /// Tells the gate the host, the methods and the most sends. For the user, it refuses a protected host.
    pub(super) async fn announce(
        &self,
        target: &Target,
        plans: &[Plan<'_>],
        count: usize,
        limit: usize,
    ) -> Result<Host, SpecTestError> {
        let (mut jobs, mut kinds) = (Vec::new(), Vec::new());
        let usable = plans.iter().filter(|it| it.barred.is_none());
        for plan in usable
            .filter(|it| it.is_selected || it.role != Role::Changes || it.operation.method == "PUT")
        {
            let kind = (
                &plan.operation.method,
                &plan.access.auth,
                &plan.access.headers,
            );
            if !kinds.contains(&kind) {
                kinds.push(kind);
                let wire = Wire {
                    target: "/*".to_owned(),
                    ..Wire::default()
                };
                let request =
                    target.request(plan.operation, &plan.access, &wire, Credentials::Given);
                jobs.push(self.engine.load(target.send_spec(request))?);
            }
        }
        let mut effects = PlannedEffects::of(&jobs).effects;
        let (mut methods, mut host) = (BTreeSet::new(), None);
        for effect in &mut effects {
            if let Effect::Send(send) = effect {
                send.repeats = true;
                if send.cause == crate::effect::SendCause::Request {
                    methods.insert(send.sent.method.clone());
                    host = Some(send.host.clone());
                }
            }
        }
        let Some(host) = host else {
            let error = jobs.iter().find_map(|job| job.curl(false).err());
            return Err(error.map_or(SpecTestError::NoAddress, Into::into));
        };
        if !self.engine.is_agent() && !self.allow_protected {
            self.refuse_protected(&host)?;
        }
        let methods = Vec::from_iter(methods).join(", ");
        let description = format!(
            "Test {count} operations of {} with generated input: at most {limit} requests ({methods}) to {host}",
            self.spec.title()
        );
        effects.insert(
            0,
            Effect::Other(OtherEffect {
                action: Action::Read,
                description,
            }),
        );
        effects.extend(self.announced.iter().cloned());
        self.engine
            .announce(&effects)
            .await
            .map_err(SendError::from)?;
        Ok(host)
    }

    /// A host is protected if the environment is, or if only protected environments name it.
    fn refuse_protected(&self, host: &Host) -> Result<(), SpecTestError> {
        let active = self.engine.environment_or(self.environment.as_deref())?;
        let mut naming = if self.engine.workspace().is_none() {
            Vec::new()
        } else {
            self.engine.workspace().environments()?
        };
        naming.retain(|environment| {
            let mut urls = environment
                .variables
                .iter()
                .filter_map(|it| url::Url::parse(&it.value).ok());
            urls.any(|url| {
                Host::new(
                    url.host_str().unwrap_or_default(),
                    url.port_or_known_default().unwrap_or_default(),
                ) == *host
            })
        });
        let by_host = naming
            .first()
            .filter(|_| naming.iter().all(|it| it.protected));
        match active.as_ref().filter(|it| it.protected).or(by_host) {
            Some(protected) => Err(SpecTestError::Protected(protected.slug.clone())),
            None => Ok(()),
        }
    }
}
