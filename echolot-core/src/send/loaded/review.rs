//! What a person may want to know about a request before it goes out.

use super::{LoadedRequest, PlannedEffects};
use crate::effect::Effect;
use crate::resolved::declared;
use crate::secret::Masking;
use crate::template::variables_in;

impl LoadedRequest {
    /// The method and masked address of each of its sends that may change something. A request
    /// with scripts always may, as they can send more.
    pub fn possible_changes(&self) -> Vec<String> {
        let effects = PlannedEffects::of([self]).effects;
        let changing = effects.iter().filter_map(|effect| match effect {
            Effect::Send(send) if !send.safe && !send.safe_at_known_endpoint => {
                Some(format!("{} {}", send.sent.method, send.sent.url))
            }
            _ => None,
        });
        let mut lines: Vec<String> = changing.collect();
        let (method, url) = (self.written().label(), &self.written().url);
        if lines.is_empty() && self.has_scripts() {
            lines.push(format!("{method} {url} (with scripts)"));
        } else if matches!(self.draft(), Ok((None, _))) && !["GET", "HEAD"].contains(&&*method) {
            lines.push(format!("{method} {url}"));
        }
        let redactor = self.context.engine.redactor();
        let masked = |line: &String| {
            redactor
                .redact_with(line, Masking::CREDENTIALS)
                .into_string()
        };
        lines.iter().map(masked).collect()
    }

    /// The variables in its path that have no value but the sample which an import made up.
    pub fn sample_parameters(&self) -> Vec<String> {
        let is_sample = |name: &&str| {
            let levels = self.context.resolved.levels();
            let values: Vec<_> = levels.filter_map(|(_, all)| declared(all, name)).collect();
            self.context.own(name).is_none()
                && !values.is_empty()
                && values
                    .iter()
                    .all(|it| it.fallback && !it.value.contains("://"))
        };
        let path = self.written().url.split('?').next().unwrap_or_default();
        let names = variables_in(path).into_iter().filter(is_sample);
        names.map(str::to_owned).collect()
    }
}
