//! What a person may want to know about a request before it goes out.

use super::LoadedRequest;
use crate::resolved::declared;
use crate::template::variables_in;

impl LoadedRequest {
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
