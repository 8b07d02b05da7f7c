//! Takes the exchanges of a session or of its history, to be written into a spec.

use crate::send::{Engine, Exchange, SendError};
use crate::spec::Traffic;
use crate::workspace::{Item, ItemKind, ItemPath, Protocol};

impl Traffic {
    /// The last response of each request below a folder (`""` is the workspace) or of one saved
    /// request, or the response with a handle such as `r1` or a history id such as `h12`.
    pub fn gather(engine: &Engine, source: &str) -> Result<Self, SendError> {
        Self::gather_all(engine, &[source])
    }

    /// What [`gather`](Self::gather) gives for each of `sources`, or with none for the workspace.
    /// Several responses of one operation make a better schema than one.
    pub fn gather_all(engine: &Engine, sources: &[impl AsRef<str>]) -> Result<Self, SendError> {
        let mut traffic = Self::new(engine.workspace());
        if sources.is_empty() {
            traffic.take_source(engine, "")?;
        }
        for source in sources {
            traffic.take_source(engine, source.as_ref())?;
        }
        traffic.keep_folder_of_all();
        Ok(traffic)
    }

    fn take_source(&mut self, engine: &Engine, source: &str) -> Result<(), SendError> {
        let workspace = engine.workspace();
        let numbered = |letter| {
            source
                .strip_prefix(letter)
                .is_some_and(|number| number.parse::<u64>().is_ok())
        };
        let item = match source.trim_matches('/') {
            "" => Item {
                path: ItemPath::root(),
                kind: ItemKind::Folder,
            },
            _ => match workspace.locate(source) {
                #[cfg(feature = "history")]
                Err(_) if numbered('h') => return self.take(engine, &engine.recorded(source)?),
                Err(_) if numbered('r') => return self.take(engine, &*engine.exchange(source)?),
                found => found?,
            },
        };
        let items = if item.is_folder() {
            self.folder = Some(item.path.clone());
            workspace.walk(&item.path)?
        } else {
            vec![item]
        };
        for path in items
            .into_iter()
            .filter(|item| !item.is_folder())
            .map(|item| item.path)
        {
            let reason = match (workspace.request(&path), engine.last_exchange(&path)?) {
                (Err(error), _) => error.to_string(),
                (Ok(request), _) if request.kind.protocol() != Protocol::Http => {
                    "not an HTTP request".to_owned()
                }
                (Ok(_), None) => "no response yet; send it first".to_owned(),
                (Ok(_), Some(exchange)) => {
                    self.take(engine, &exchange)?;
                    continue;
                }
            };
            self.leave_out(&path, &reason);
        }
        Ok(())
    }

    fn take(&mut self, engine: &Engine, exchange: &Exchange) -> Result<(), SendError> {
        let seen = exchange.masked(engine.redactor())?;
        let real = engine.unmasked(&exchange.handle).ok();
        let real_body = real.filter(|real| !real.from_history).map(|real| real.body);
        self.add(seen.path, seen.request, seen.sent, seen.response, real_body);
        Ok(())
    }
}
