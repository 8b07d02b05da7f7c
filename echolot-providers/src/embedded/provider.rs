//! The embedded model as a provider.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::file::{self, Loaded};
use super::llama::Memory;
use super::worker::{self, Fallible, Reporter};
use crate::{
    Destination, Error, ErrorKind, Event, EventStream, Identity, Message, Provider, Reply, Request,
    Stop, Turn, Usage,
};

const LABEL: &str = "Embedded";
const MAX_INPUT_TOKENS: usize = 2048;
const MAX_OUTPUT_TOKENS: usize = 256;

/// A model in a file. It is read into memory for the first answer and stays there. It always takes
/// the likeliest token, so the same request gets the same answer. A request that differs from the
/// one before only in its last message is answered sooner.
#[derive(Clone)]
pub struct Embedded {
    name: String,
    file: PathBuf,
    loaded: Arc<Mutex<Option<Loaded>>>,
}

impl Embedded {
    /// The model that [`download`](Self::download) or [`import`](Self::import) put into `file`;
    /// `None` if there is no such file. Only its header is read.
    pub fn open(file: &Path) -> Result<Option<Self>, Error> {
        if !file.exists() {
            return Ok(None);
        }
        let name = file::name(file)
            .map_err(|error| Error::new(LABEL, ErrorKind::Setup, unreadable(file, &*error)))?;
        Ok(Some(Self {
            name,
            file: file.to_owned(),
            loaded: Arc::default(),
        }))
    }

    fn answer(&self, messages: &[(&str, String)], out: &Reporter<Event>) -> Fallible<Event> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let Loaded {
            llama,
            chat,
            opening,
        } = match &mut *loaded {
            Some(loaded) => loaded,
            empty => empty.insert(
                file::load(&self.file, || out.check())
                    .map_err(|error| unreadable(&self.file, &*error))?,
            ),
        };
        let (mut prompt, split) = chat.prompt(messages)?;
        if prompt.len() > MAX_INPUT_TOKENS {
            let detail = format!("it reads {MAX_INPUT_TOKENS} tokens at most");
            return Err(Error::new(LABEL, ErrorKind::Overflow, detail).into());
        }
        let (mut usage, mut stop) = (Usage::new(prompt.len() as u64, 0), Stop::Length);
        // The opening is always read on its own, so remembering it cannot change an answer.
        let mut unread = prompt.split_off(split);
        if opening.0 != prompt {
            let mut memory = Memory::default();
            llama.next(&prompt, &mut memory, || out.check())?;
            *opening = (prompt, memory);
        }
        let (mut memory, mut turn) = (opening.1.clone(), Turn::default());
        let mut decoder = chat.tokenizer.decode_stream(true);
        for _ in 0..MAX_OUTPUT_TOKENS {
            let token = llama.next(&unread, &mut memory, || out.check())?;
            if token == chat.end {
                stop = Stop::Finished;
                break;
            }
            usage.output += 1;
            if let Some(text) = decoder.step(token)? {
                turn.text += &text;
                out.send(Event::Text(text))?;
            }
            unread = vec![token];
        }
        Ok(Event::Done(Reply::new(turn, stop, Some(usage))))
    }
}

fn unreadable(file: &Path, error: &dyn std::error::Error) -> String {
    let (file, problem) = (file.display(), worker::problem(error));
    format!("{file}: {problem}; set the model up anew")
}

impl Provider for Embedded {
    fn identity(&self) -> Identity {
        Identity {
            provider: "embedded".into(),
            label: LABEL.into(),
            model: self.name.clone(),
            destination: Destination::Local,
        }
    }

    fn stream(&self, request: Request<'_>) -> EventStream {
        if !request.tools.is_empty() {
            let refusal = Error::new(LABEL, ErrorKind::Rejected, "this model calls no tools");
            return Box::pin(stream::iter([Err(refusal)]));
        }
        let said = request.messages.iter().filter_map(|message| match message {
            Message::User { text } => Some(("user", text.clone())),
            Message::Assistant(turn) => Some(("assistant", turn.text.clone())),
            Message::Results { .. } => None,
        });
        let system = ("system", request.instructions.to_owned());
        let (model, messages) = (self.clone(), [system].into_iter().chain(said));
        let messages: Vec<_> = messages.collect();
        let start = async move {
            let mut events = worker::spawn(move |out| model.answer(&messages, out));
            stream::poll_fn(move |context| events.poll_recv(context))
        };
        let events = stream::once(start).flatten();
        Box::pin(events.map_err(|error| match error.downcast::<Error>() {
            Ok(error) => *error,
            Err(error) => Error::new(LABEL, ErrorKind::Setup, worker::problem(&*error)),
        }))
    }
}
