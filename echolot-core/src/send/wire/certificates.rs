//! Authorities to trust and client certificates, from their files.

use std::io;
use std::path::Path;

use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use pkcs8::{EncryptedPrivateKeyInfoRef, SecretDocument};
use rustls::InconsistentKeys;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use crate::send::SendError;
use crate::workspace::{Certificate, decode_text, read_text};

type Problem = Box<dyn std::error::Error + Send + Sync>;

fn blame(path: &str) -> impl FnOnce(Problem) -> SendError {
    move |problem| SendError::file(Path::new(path), io::Error::other(problem))
}

/// The certificates of a PEM file, or the one of a DER file.
pub(super) fn certificates(path: &str) -> Result<Vec<CertificateDer<'static>>, SendError> {
    let bytes = std::fs::read(path).map_err(|error| SendError::file(Path::new(path), error))?;
    if x509_parser::parse_x509_certificate(&bytes).is_ok() {
        return Ok(vec![bytes.into()]);
    }
    let text = decode_text(path, &bytes).unwrap_or_default();
    match CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(blame(path)("it holds no PEM or DER certificate".into())),
    }
}

pub(super) fn identity(
    rule: &Certificate,
    provider: &CryptoProvider,
) -> Result<SingleCertAndKey, SendError> {
    let (path, passphrase) = (&rule.certificate, &rule.passphrase);
    let holder = if rule.key.is_empty() { path } else { &rule.key };
    let (chain, key) = if rule.is_pkcs12() {
        pkcs12(path, passphrase).map_err(blame(path))?
    } else {
        let text = read_text(Path::new(holder))?;
        (
            certificates(path)?,
            private_key(&text, passphrase).map_err(blame(holder))?,
        )
    };
    let key = provider.key_provider.load_private_key(key);
    let pair = CertifiedKey::new(chain, key.map_err(|error| blame(holder)(error.into()))?);
    // Any other error is about a certificate that only the server needs to understand, such as
    // the X.509 version 1 that `openssl x509 -req` makes.
    match pair.keys_match() {
        Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(blame(holder)(
            format!("this is not the key of {path}").into(),
        )),
        _ => Ok(pair.into()),
    }
}

fn pkcs12(
    path: &str,
    passphrase: &str,
) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>), Problem> {
    let store = KeyStore::from_pkcs12(
        &std::fs::read(path)?,
        passphrase,
        Pkcs12ImportPolicy::Strict,
    )
    .map_err(|error| format!("{error}; check the passphrase"))?;
    let (_, chain) = store.private_key_chain().ok_or("it holds no private key")?;
    let certificates = chain.certs().iter().map(|it| it.as_der().to_vec().into());
    Ok((
        certificates.collect(),
        PrivateKeyDer::Pkcs8(chain.key().as_der().to_vec().into()),
    ))
}

fn private_key(text: &str, passphrase: &str) -> Result<PrivateKeyDer<'static>, Problem> {
    const END: &str = "-----END ENCRYPTED PRIVATE KEY-----";
    const CONVERT: &str =
        "its encryption is not supported; convert it with `openssl pkcs8 -topk8 -v2 aes256`";
    if text.contains("Proc-Type: 4,ENCRYPTED") {
        return Err(CONVERT.into());
    }
    let (Some(start), Some(end)) = (
        text.find("-----BEGIN ENCRYPTED PRIVATE KEY-----"),
        text.find(END),
    ) else {
        return PrivateKeyDer::from_pem_slice(text.as_bytes())
            .map_err(|_| "it holds no PEM private key; name the key's file too".into());
    };
    let block = text.get(start..end + END.len()).unwrap_or_default();
    let (_, document) = SecretDocument::from_pem(block).map_err(|error| error.to_string())?;
    let encrypted =
        EncryptedPrivateKeyInfoRef::try_from(document.as_bytes()).map_err(|_| CONVERT)?;
    let key = encrypted
        .decrypt(passphrase)
        .map_err(|_| match passphrase {
            "" => "the key is encrypted; give its passphrase",
            _ => "the key cannot be decrypted; check the passphrase",
        })?;
    Ok(PrivateKeyDer::Pkcs8(key.as_bytes().to_vec().into()))
}
