//! The operating system's keyring.

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use ::keyring::{Entry, Error};

use super::error::SecretError;
use super::store::{Secret, SecretStore};
use crate::lock;

const SERVICE: &str = "echolot";

/// Long enough to type a password into the system's prompt.
const PATIENCE: Duration = Duration::from_secs(30);

/// The macOS Keychain, the Windows Credential Manager or the Secret Service.
///
/// A locked keyring can keep a caller waiting for ever, so each call runs on a detached thread
/// and is given up after 30 seconds. While that call still hangs, others fail at once.
#[derive(Debug, Default)]
pub(crate) struct Keyring {
    /// Disconnects when the call that was given up ends.
    hanging: Mutex<Option<mpsc::Receiver<()>>>,
}

impl Keyring {
    /// A handle that has not touched the keyring yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `call` on the entry for `key`; `None` if there is no such entry.
    fn call<T: Send + 'static>(
        &self,
        key: &str,
        call: impl FnOnce(Entry) -> Result<T, Error> + Send + 'static,
    ) -> Result<Option<T>, SecretError> {
        let unavailable = |reason: String| SecretError::Unavailable { reason };
        let silent = || unavailable("the keyring does not answer and may be locked".into());
        let mut hanging = lock(&self.hanging);
        let still_running =
            |call: &mpsc::Receiver<()>| call.try_recv() == Err(mpsc::TryRecvError::Empty);
        if hanging.as_ref().is_some_and(still_running) {
            return Err(silent());
        }

        let (answer, answered) = mpsc::channel();
        let (running, ended) = mpsc::channel();
        let key = key.to_owned();
        std::thread::Builder::new()
            .name("keyring".into())
            .spawn(move || {
                let _running = running;
                // Nobody listens if the call was given up.
                let _ = answer.send(Entry::new(SERVICE, &key).and_then(call));
            })
            .map_err(|error| unavailable(format!("cannot start a thread: {error}")))?;
        match answered.recv_timeout(PATIENCE) {
            Ok(Ok(value)) => Ok(Some(value)),
            Ok(Err(Error::NoEntry)) => Ok(None),
            Ok(Err(Error::NoDefaultStore)) => Err(unavailable("this system has no keyring".into())),
            Ok(Err(error)) => Err(unavailable(format!("the keyring failed: {error}"))),
            Err(_) => {
                *hanging = Some(ended);
                Err(silent())
            }
        }
    }
}

impl SecretStore for Keyring {
    fn get(&self, key: &str) -> Result<Option<Secret>, SecretError> {
        self.call(key, |entry| entry.get_password().map(Secret::from))
    }

    fn set(&self, key: &str, value: &str) -> Result<(), SecretError> {
        let value = Secret::from(value);
        self.call(key, move |entry| entry.set_password(value.expose()))?
            .ok_or_else(|| SecretError::Unavailable {
                reason: "the keyring has no default collection".into(),
            })
    }

    fn remove(&self, key: &str) -> Result<bool, SecretError> {
        Ok(self.call(key, |entry| entry.delete_credential())?.is_some())
    }
}
