//! Signing with a private key that is given as PEM.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{EcdsaKeyPair, EcdsaSigningAlgorithm, RsaEncoding, RsaKeyPair};
use rustls_pki_types::PrivateKeyDer;
use rustls_pki_types::pem::PemObject;

fn private_key(pem: &[u8]) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_slice(pem)
        .map_err(|_| "the key must be an unencrypted private key as PEM".into())
}

fn unfit(error: impl std::fmt::Display) -> String {
    format!("the key does not fit the algorithm ({error})")
}

pub(crate) fn rsa(
    padding: &'static dyn RsaEncoding,
    pem: &[u8],
    message: &[u8],
) -> Result<Vec<u8>, String> {
    let pair = match private_key(pem)? {
        PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
        key => RsaKeyPair::from_pkcs8(key.secret_der()),
    };
    let pair = pair.map_err(unfit)?;
    let mut signature = vec![0; pair.public_modulus_len()];
    pair.sign(padding, &SystemRandom::new(), message, &mut signature)
        .map_err(unfit)?;
    Ok(signature)
}

pub(crate) fn ecdsa(
    curve: &'static EcdsaSigningAlgorithm,
    pem: &[u8],
    message: &[u8],
) -> Result<Vec<u8>, String> {
    let pair =
        EcdsaKeyPair::from_private_key_der(curve, private_key(pem)?.secret_der()).map_err(unfit)?;
    Ok(pair
        .sign(&SystemRandom::new(), message)
        .map_err(unfit)?
        .as_ref()
        .to_vec())
}
