//! The ciphers that scripts have. Padding is left to their JavaScript.

use aes::cipher::array::Array;
use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, InnerIvInit,
    KeyInit, StreamCipher, StreamCipherCore,
};
use aws_lc_rs::{aead, signature};

/// Encrypts or decrypts whole blocks in place. The key's length chooses the variant of `cipher`.
pub(super) fn blocks(
    cipher: &str,
    mode: &str,
    encrypts: bool,
    key: &[u8],
    iv: &[u8],
    data: &mut [u8],
) -> Result<(), String> {
    let bad_iv = |_| format!("an IV of {} bytes does not fit {cipher}", iv.len());
    macro_rules! run {
        ($cipher:ty) => {{
            let keyed = <$cipher>::new_from_slice(key).map_err(|error| error.to_string())?;
            let (blocks, _) = Array::slice_as_chunks_mut(data);
            macro_rules! chained {
                ($mode:ty) => {
                    <$mode>::inner_iv_slice_init(keyed, iv).map_err(bad_iv)?
                };
            }
            match (mode, encrypts) {
                ("ecb", true) => keyed.encrypt_blocks(blocks),
                ("ecb", false) => keyed.decrypt_blocks(blocks),
                ("cbc", true) => chained!(cbc::Encryptor<_>).encrypt_blocks(blocks),
                ("cbc", false) => chained!(cbc::Decryptor<_>).decrypt_blocks(blocks),
                ("cfb", true) => chained!(cfb_mode::Encryptor<_>).encrypt_blocks(blocks),
                ("cfb", false) => chained!(cfb_mode::Decryptor<_>).decrypt_blocks(blocks),
                ("ofb", _) => chained!(ofb::OfbCore<_>).apply_keystream_blocks(blocks),
                ("ctr", _) => {
                    chained!(ctr::CtrCore<_, ctr::flavors::Ctr32BE>).apply_keystream_blocks(blocks)
                }
                _ => return Err(format!("there is no cipher mode `{mode}`")),
            }
        }};
    }
    match (cipher, key.len()) {
        ("aes", 16) => run!(aes::Aes128),
        ("aes", 24) => run!(aes::Aes192),
        ("aes", 32) => run!(aes::Aes256),
        ("des", 8) => run!(des::Des),
        ("des", 16) => run!(des::TdesEde2),
        ("des", 24) => run!(des::TdesEde3),
        (_, length) => return Err(bad_key(length)),
    }
    Ok(())
}

fn bad_key(length: usize) -> String {
    format!("the key has {length} bytes; AES takes 16, 24 or 32, and DES 8, 16 or 24")
}

/// AES-GCM. The encrypted data ends with its tag of 16 bytes.
pub(super) fn gcm(
    encrypts: bool,
    key: &[u8],
    iv: &[u8],
    extra: &[u8],
    mut data: Vec<u8>,
) -> Result<Vec<u8>, String> {
    let algorithm = match key.len() {
        16 => &aead::AES_128_GCM,
        24 => &aead::AES_192_GCM,
        _ => &aead::AES_256_GCM,
    };
    let unbound = aead::UnboundKey::new(algorithm, key).map_err(|_| bad_key(key.len()))?;
    let nonce = aead::Nonce::try_assume_unique_for_key(iv)
        .map_err(|_| format!("the IV has {} bytes; GCM takes 12 here", iv.len()))?;
    let (key, extra) = (aead::LessSafeKey::new(unbound), aead::Aad::from(extra));
    if encrypts {
        let sealed = key.seal_in_place_append_tag(nonce, extra, &mut data);
        sealed.map_err(|_| "the data cannot be encrypted")?;
        return Ok(data);
    }
    let opened = key.open_in_place(nonce, extra, &mut data);
    Ok((opened.map_err(|_| "the data cannot be decrypted with this key")?).to_vec())
}

pub(super) fn rc4(key: &[u8], mut data: Vec<u8>) -> Result<Vec<u8>, String> {
    let cipher = rc4::Rc4::new_from_slice(key);
    (cipher.map_err(|_| "an RC4 key has 1 to 256 bytes")?).apply_keystream(&mut data);
    Ok(data)
}

/// Whether `signed` is the signature of `message`. `key` is a public key as DER, and `algorithm` is
/// named as in the header of a JSON Web Token.
pub(super) fn is_signed(
    algorithm: &str,
    key: &[u8],
    message: &[u8],
    signed: &[u8],
) -> Result<bool, String> {
    let algorithm: &dyn signature::VerificationAlgorithm = match algorithm {
        "RS256" => &signature::RSA_PKCS1_2048_8192_SHA256,
        "RS384" => &signature::RSA_PKCS1_2048_8192_SHA384,
        "RS512" => &signature::RSA_PKCS1_2048_8192_SHA512,
        "PS256" => &signature::RSA_PSS_2048_8192_SHA256,
        "PS384" => &signature::RSA_PSS_2048_8192_SHA384,
        "PS512" => &signature::RSA_PSS_2048_8192_SHA512,
        "ES256" => &signature::ECDSA_P256_SHA256_FIXED,
        "ES384" => &signature::ECDSA_P384_SHA384_FIXED,
        other => {
            return Err(format!(
                "a signature of `{other}` cannot be verified; use SHA-256, SHA-384 or SHA-512"
            ));
        }
    };
    let key = signature::ParsedPublicKey::new(algorithm, key).map_err(
        |_| "the key is no public key for this algorithm; give one as PEM, and not a certificate",
    )?;
    Ok(key.verify_sig(message, signed).is_ok())
}
