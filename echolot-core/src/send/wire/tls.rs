//! Authorities to trust and client certificates, from their files.

use std::io;
use std::path::Path;

use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use pkcs8::der::pem::{self, LineEnding};
use pkcs8::{EncryptedPrivateKeyInfoRef, SecretDocument};

use crate::send::SendError;
use crate::workspace::{Certificate, read_text};

type Problem = Box<dyn std::error::Error + Send + Sync>;

fn blame(path: &str) -> impl FnOnce(Problem) -> SendError {
    move |problem| SendError::file(Path::new(path), io::Error::other(problem))
}

pub(super) fn authorities(rule: &Certificate) -> Result<Vec<reqwest::Certificate>, SendError> {
    let mut all = Vec::new();
    for path in &rule.trust {
        match reqwest::Certificate::from_pem_bundle(read_text(Path::new(path))?.as_bytes()) {
            Ok(found) if !found.is_empty() => all.extend(found),
            _ => return Err(blame(path)("it holds no PEM certificate".into())),
        }
    }
    Ok(all)
}

pub(super) fn identity(rule: &Certificate) -> Result<Option<reqwest::Identity>, SendError> {
    let (path, passphrase) = (&rule.certificate, &rule.passphrase);
    if path.is_empty() {
        return Ok(None);
    }
    let lower = path.to_ascii_lowercase();
    let text = if lower.ends_with(".p12") || lower.ends_with(".pfx") {
        pkcs12(path, passphrase).map_err(blame(path))?
    } else {
        let mut text = read_text(Path::new(path))?;
        if !rule.key.is_empty() {
            text = format!("{text}\n{}", read_text(Path::new(&rule.key))?);
        }
        let holder = if rule.key.is_empty() { path } else { &rule.key };
        decrypt(text, passphrase).map_err(blame(holder))?
    };
    let unusable = |_| blame(path)("a PEM certificate and its private key are needed".into());
    reqwest::Identity::from_pem(text.as_bytes())
        .map(Some)
        .map_err(unusable)
}

/// The key and chain of a PKCS #12 file, as PEM.
fn pkcs12(path: &str, passphrase: &str) -> Result<String, Problem> {
    let store = KeyStore::from_pkcs12(
        &std::fs::read(path)?,
        passphrase,
        Pkcs12ImportPolicy::Strict,
    )
    .map_err(|error| format!("{error}; check the passphrase"))?;
    let (_, chain) = store.private_key_chain().ok_or("it holds no private key")?;
    let mut text = encode("PRIVATE KEY", chain.key().as_der())?;
    for certificate in chain.certs() {
        text += &encode("CERTIFICATE", certificate.as_der())?;
    }
    Ok(text)
}

/// `text` with its encrypted PKCS #8 key, if it has one, decrypted.
fn decrypt(text: String, passphrase: &str) -> Result<String, Problem> {
    const END: &str = "-----END ENCRYPTED PRIVATE KEY-----";
    let (Some(start), Some(end)) = (
        text.find("-----BEGIN ENCRYPTED PRIVATE KEY-----"),
        text.find(END),
    ) else {
        return Ok(text);
    };
    let block = text.get(start..end + END.len()).unwrap_or_default();
    let (_, document) = SecretDocument::from_pem(block).map_err(|error| error.to_string())?;
    let key = EncryptedPrivateKeyInfoRef::try_from(document.as_bytes())
        .and_then(|encrypted| encrypted.decrypt(passphrase))
        .map_err(|_| "the key cannot be decrypted; check the passphrase")?;
    Ok(text.replace(block, &encode("PRIVATE KEY", key.as_bytes())?))
}

fn encode(label: &str, der: &[u8]) -> Result<String, Problem> {
    Ok(pem::encode_string(label, LineEnding::LF, der).map_err(|error| error.to_string())?)
}
