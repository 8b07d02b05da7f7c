//! Exchanges, sorted by the operation that they are samples of.

use std::collections::HashMap;

use super::Report;
use super::gather::Seen;
use super::infer::Content;
use super::route::{Route, fits};
use crate::masks::has_mask;
use crate::spec::operation::{METHODS, path_pattern};
use crate::spec::{Operation, Spec};

pub(super) struct Sample<'a> {
    pub seen: &'a Seen,
    pub route: Route,
    /// Of the response.
    pub content: Option<Content>,
}

/// All that was seen of one operation.
pub(super) struct Samples<'a> {
    pub path: String,
    /// In lower case.
    pub method: String,
    pub known: Option<&'a Operation>,
    /// Never empty.
    pub all: Vec<Sample<'a>>,
}

impl<'a> Samples<'a> {
    /// What OpenAPI has no place for goes to the `report`.
    pub fn by_operation(mut all: Vec<&'a Seen>, spec: &'a Spec, report: &mut Report) -> Vec<Self> {
        // Saved requests name the parameters of the paths that unsaved ones spell out.
        all.sort_by_key(|seen| seen.path.is_none());
        let old = spec.operations().iter().map(|it| it.path.clone());
        let mut paths: HashMap<_, _> = old.map(|path| (path_pattern(&path), path)).collect();
        let (mut found, mut places) = (Vec::<Self>::new(), HashMap::new());
        for seen in all {
            let (method, status) = (seen.sent.method.to_ascii_lowercase(), seen.response.status);
            let Some(route) = Route::of(seen, &spec.base_path()) else {
                report.leave_out(&seen.label, "its address cannot be read");
                continue;
            };
            if !METHODS.contains(&method.as_str()) || !(100..600).contains(&status.code()) {
                let method = &seen.sent.method;
                let reason = format!("OpenAPI has no place for {method} with status {status}");
                report.leave_out(&seen.label, &reason);
                continue;
            }
            let known = route.operation(seen, spec);
            let pattern = path_pattern(&route.path);
            let spelled_out = || {
                let mut new = found.iter().filter(|it| it.method == method);
                let is_its = |it: &&Self| {
                    fits(&it.path, &route.path) && it.all[0].route.server == route.server
                };
                let is_new = seen.path.is_none() && !paths.contains_key(&pattern);
                is_new.then(|| Some(new.find(is_its)?.path.clone()))?
            };
            let path = match known.map(|it| it.path.clone()).or_else(spelled_out) {
                Some(path) => path,
                None => paths.entry(pattern).or_insert(route.path.clone()).clone(),
            };
            let place = places.entry((method.clone(), path.clone()));
            let place = *place.or_insert_with(|| {
                found.push(Self {
                    path,
                    method,
                    known,
                    all: Vec::new(),
                });
                found.len() - 1
            });
            found[place].all.push(Sample {
                seen,
                route,
                content: seen.response_content(),
            });
        }
        found
    }

    pub fn key(&self) -> String {
        format!("{} {}", self.method.to_ascii_uppercase(), self.path)
    }

    /// Those that the server accepted, or all if it accepted none. A refused one may have been
    /// made wrong on purpose.
    pub fn accepted(&self) -> impl Iterator<Item = &Sample<'a>> + Clone {
        let any = self.all.iter().any(Sample::is_accepted);
        self.all.iter().filter(move |it| !any || it.is_accepted())
    }

    /// The one that gives the operation its name and its auth.
    pub fn typical(&self) -> &Sample<'a> {
        self.accepted().next().unwrap_or(&self.all[0])
    }

    /// The lowest status first.
    pub fn by_status(&self) -> Vec<Vec<&Sample<'a>>> {
        let status = |sample: &Sample<'_>| sample.seen.response.status.code();
        let mut all = Vec::from_iter(&self.all);
        all.sort_by_key(|it| status(it));
        let alike = all.chunk_by(|one, other| status(one) == status(other));
        alike.map(<[_]>::to_vec).collect()
    }

    /// A note for each status with a response that contradicts what `spec` said before.
    pub fn misfits(&self, spec: &Spec) -> Vec<String> {
        let Some(operation) = self.known.and(spec.operation(&self.key())) else {
            return Vec::new();
        };
        let misfit = |Sample { seen, content, .. }: &Sample<'_>| {
            let content = content.as_ref().filter(|it| it.root().is_some())?;
            // A mask is a string, whatever it stands for.
            let body = seen.response.body.text().ok().filter(|it| !has_mask(it))?;
            let (status, media_type) = (seen.response.status.code(), &content.media_type);
            let problems = operation.validate_response(status, Some(media_type), body.as_bytes());
            let more = (problems.len() > 1).then(|| format!(", and {} more", problems.len() - 1));
            Some(format!(
                "The response of {} does not fit its schema, which was left so: {}{}.",
                seen.label,
                problems.first()?,
                more.unwrap_or_default()
            ))
        };
        let alike = self.by_status().into_iter();
        Vec::from_iter(alike.filter_map(|alike| alike.into_iter().find_map(misfit)))
    }
}

impl Sample<'_> {
    fn is_accepted(&self) -> bool {
        self.seen.response.status.code() < 400
    }

    /// The response bodies of `samples`.
    pub fn by_media_type<'a>(samples: &[&'a Self]) -> Vec<Vec<&'a Content>> {
        Content::by_media_type(samples.iter().filter_map(|it| it.content.as_ref()))
    }
}
