//! A spec from traffic. It only adds: what a spec says already is never changed.

use std::collections::HashMap;

use serde_json::json;

use super::samples::Samples;
use super::writer::Writer;
use super::{Report, Traffic};
use crate::spec::follow::link;
use crate::spec::words::words;
use crate::spec::{Document, Edit, Severity, Spec, SpecError, Version};
use crate::workspace::{Draft, ItemPath, Request, slugify};

impl Traffic {
    /// Adds the missing operations, responses, schemas and security schemes to a spec, which is
    /// made if need be. Without a name, it is the one that the folder follows, or one named after
    /// the folder. With `follow`, the folder then follows the spec and its requests name their operations.
    pub fn document(
        &self,
        draft: &mut Draft,
        spec: Option<&str>,
        follow: bool,
    ) -> Result<Report, SpecError> {
        let mut report = self.report.clone();
        let folder = self
            .folder
            .as_ref()
            .map(|folder| draft.folder(folder))
            .transpose()?
            .unwrap_or_default();
        let title = match spec {
            _ if !folder.name.is_empty() => folder.name,
            Some(file) if self.folder.is_none() => title_of(file),
            _ => draft.manifest()?.name,
        };
        let own = if self.folder.is_some() {
            folder.spec
        } else {
            None
        };
        let above = || {
            self.seen
                .first()
                .and_then(|seen| self.spec_of(seen))
                .filter(|_| !self.folder.as_ref().is_some_and(ItemPath::is_root))
        };
        let name = spec
            .map(str::to_owned)
            .or(own.clone())
            .or_else(above)
            .unwrap_or_else(|| slugify(&title));
        let mut document = Document::in_workspace_or_new(&self.workspace, &name)?;
        if document.is_empty() {
            let start = json!({ "openapi": "3.1.0", "info": { "title": title, "version": "1.0.0" }, "servers": [], "tags": [], "paths": {} });
            document = document.edit(&[Edit::set("", start.to_string())])?;
        }
        let spec = Spec::new(document)?;
        let file = spec.document().name();
        if spec.version() == Version::Swagger2 {
            return Err(SpecError::Unsupported {
                file,
                problem: "traffic is added to OpenAPI 3 only; name another spec".to_owned(),
            });
        }
        let mut wanted = Vec::new();
        for seen in &self.seen {
            let other = self.spec_of(seen).filter(|other| {
                !spec.document().is_named(other)
                    && Some(other) != own.as_ref()
                    && self.folder.is_some()
            });
            match other {
                Some(other) => report.leave_out(&seen.label, &format!("it follows {other}")),
                None => wanted.push(seen),
            }
        }
        let operations = Samples::by_operation(wanted, &spec, &mut report);
        let mut writer = Writer::new(self, &spec);
        for samples in &operations {
            writer.add(samples, &mut report);
        }
        if !report.used_any() {
            return Ok(report);
        }
        let written = Spec::new(writer.finish(&mut report).save(&spec, draft)?)?;
        let mut documented = Vec::new();
        for samples in &operations {
            report.notes.extend(samples.misfits(&written));
            for seen in samples.all.iter().map(|sample| sample.seen) {
                let followed = self.spec_of(seen);
                let is_ours = (followed.as_ref()).is_none_or(|it| spec.document().is_named(it));
                let path = seen.path.as_ref().filter(|_| is_ours);
                documented.extend(path.map(|path| (path, samples.key(), followed.is_some())));
            }
        }
        report.notes.push(format!(
            "{file} has {} lint errors.",
            written.document().lint().count(Severity::Error)
        ));
        if follow {
            self.follow(draft, &written, &documented, &mut report)?;
        }
        Ok(report)
    }

    /// Each of `documented` is a request, its operation, and whether it has the spec already.
    fn follow(
        &self,
        draft: &mut Draft,
        spec: &Spec,
        documented: &[(&ItemPath, String, bool)],
        report: &mut Report,
    ) -> Result<(), SpecError> {
        let mut keys: HashMap<ItemPath, Vec<String>> = HashMap::new();
        for (path, key, has_spec) in documented {
            let mut request = Request {
                spec_operation: Some(key.clone()),
                ..draft.request(path)?
            };
            let following = path.ancestors().find(|folder| {
                self.workspace
                    .folder(folder)
                    .is_ok_and(|folder| folder.spec.is_some())
            });
            match following.or(self.folder.clone()) {
                Some(folder) if request.spec.is_none() => {
                    keys.entry(folder).or_default().push(key.clone())
                }
                _ if *has_spec => {}
                _ => {
                    request.spec = Some(spec.document().name());
                    report.notes.push(format!("The request {path} follows it."));
                }
            }
            draft.save_request(path, &request)?;
        }
        for (folder, keys) in keys {
            link(draft, &folder, spec, &keys)?;
            report
                .notes
                .push(format!("The folder `/{folder}` follows it."));
        }
        Ok(())
    }
}

/// `Order lines` for `specs/order-lines.yaml`.
fn title_of(file: &str) -> String {
    let stem = std::path::Path::new(file).file_stem().unwrap_or_default();
    let words = words(&stem.to_string_lossy()).join(" ");
    let mut letters = words.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}
