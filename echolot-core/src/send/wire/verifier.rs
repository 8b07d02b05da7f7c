//! Judges a server's certificate by the system's authorities and the user's own.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, Error, SignatureScheme};

#[derive(Debug)]
pub(super) struct Verifier {
    /// Absent when the user has turned verification off.
    system: Option<rustls_platform_verifier::Verifier>,
    #[cfg_attr(not(feature = "certificates"), allow(dead_code))]
    trusted: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
}

impl Verifier {
    pub fn new(
        trusted: Vec<CertificateDer<'static>>,
        verify: bool,
        provider: Arc<CryptoProvider>,
    ) -> Result<Self, Error> {
        let system = verify.then(|| {
            rustls_platform_verifier::Verifier::new_with_extra_roots(
                trusted.clone(),
                provider.clone(),
            )
        });
        Ok(Self {
            system: system.transpose()?,
            trusted,
            provider,
        })
    }
}

/// A self-signed certificate usually says that it is an authority, and so ends no valid chain.
/// Where the user trusts that very certificate, its dates and names are all there is to check.
#[cfg(feature = "certificates")]
fn verify_alone(certificate: &CertificateDer<'_>, name: &ServerName<'_>) -> Result<(), Error> {
    use rustls::{CertificateError, client::verify_server_name, server::ParsedCertificate};

    let (_, parsed) = x509_parser::parse_x509_certificate(certificate)
        .map_err(|_| CertificateError::BadEncoding)?;
    if !parsed.validity().is_valid() {
        return Err(CertificateError::Expired.into());
    }
    verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match &self.system {
            None => Ok(ServerCertVerified::assertion()),
            #[cfg(feature = "certificates")]
            Some(_) if self.trusted.iter().any(|it| **it == **certificate) => {
                verify_alone(certificate, name).map(|()| ServerCertVerified::assertion())
            }
            Some(system) => system.verify_server_cert(certificate, intermediates, name, ocsp, now),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match &self.system {
            Some(system) => system.verify_tls12_signature(message, certificate, signature),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match &self.system {
            Some(system) => system.verify_tls13_signature(message, certificate, signature),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider
            .signature_verification_algorithms
            .supported_schemes()
    }
}
