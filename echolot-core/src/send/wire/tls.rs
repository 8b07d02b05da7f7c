//! The TLS settings of a route.

use std::sync::{Arc, OnceLock};

use rustls::ClientConfig;
use rustls::crypto::{CryptoProvider, aws_lc_rs};

use super::Route;
#[cfg(feature = "certificates")]
use super::certificates::{certificates, identity};
use super::verifier::Verifier;
use crate::send::SendError;

/// The verifier that has the system's authorities alone. They are loaded once for a session.
pub(super) type SystemVerifier = OnceLock<Arc<Verifier>>;

pub(super) fn config(route: &Route, system: &SystemVerifier) -> Result<ClientConfig, SendError> {
    let rule = &route.certificate;
    let provider = CryptoProvider::get_default().cloned();
    let provider = provider.unwrap_or_else(|| Arc::new(aws_lc_rs::default_provider()));
    let failed = |error| SendError::network(&route.origin, error);
    let mut trusted = Vec::new();
    for path in &rule.trust {
        trusted.extend(certificates(path)?);
    }
    let is_usual = trusted.is_empty() && route.verify_tls;
    let verifier = match system.get().filter(|_| is_usual) {
        Some(verifier) => verifier.clone(),
        None => {
            Arc::new(Verifier::new(trusted, route.verify_tls, provider.clone()).map_err(failed)?)
        }
    };
    if is_usual {
        system.get_or_init(|| verifier.clone());
    }
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(failed)?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    Ok(match rule.certificate.as_str() {
        "" => builder.with_no_client_auth(),
        _ => builder.with_client_cert_resolver(Arc::new(identity(rule, &provider)?)),
    })
}

#[cfg(not(feature = "certificates"))]
fn without_feature() -> SendError {
    SendError::Unsupported("a certificate file without the cargo feature `certificates`".into())
}

#[cfg(not(feature = "certificates"))]
fn certificates(_: &str) -> Result<Vec<rustls::pki_types::CertificateDer<'static>>, SendError> {
    Err(without_feature())
}

#[cfg(not(feature = "certificates"))]
fn identity(
    _: &crate::workspace::Certificate,
    _: &CryptoProvider,
) -> Result<rustls::sign::SingleCertAndKey, SendError> {
    Err(without_feature())
}
