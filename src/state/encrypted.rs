//! OpenTofu's encrypted state, where a passphrase is the key.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use aws_lc_rs::{aead, pbkdf2};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use crate::model::Str;

/// The file dictates the work. OpenTofu's default is 600,000.
const MAX_ITERATIONS: u32 = 20_000_000;

#[derive(Deserialize)]
pub struct Envelope {
    encryption_version: String,
    /// For each key provider, JSON in base64.
    #[serde(default)]
    meta: BTreeMap<String, String>,
    encrypted_data: String,
}

#[derive(Deserialize)]
struct Derivation {
    salt: String,
    iterations: NonZeroU32,
    hash_function: String,
    key_length: usize,
}

impl Derivation {
    fn read(meta: &str) -> Option<Self> {
        let json = BASE64_STANDARD.decode(meta).ok()?;
        serde_json::from_slice(&json).ok()
    }

    fn key(&self, passphrase: &str) -> Option<aead::LessSafeKey> {
        let hash = if self.hash_function == "sha256" {
            pbkdf2::PBKDF2_HMAC_SHA256
        } else {
            pbkdf2::PBKDF2_HMAC_SHA512
        };

        let ciphers = [&aead::AES_128_GCM, &aead::AES_192_GCM, &aead::AES_256_GCM];
        let cipher = ciphers
            .into_iter()
            .find(|cipher| cipher.key_len() == self.key_length)?;

        let mut key = vec![0; self.key_length];
        let salt = BASE64_STANDARD.decode(&self.salt).ok()?;
        pbkdf2::derive(
            hash,
            self.iterations,
            &salt,
            passphrase.as_bytes(),
            &mut key,
        );

        let key = aead::UnboundKey::new(cipher, &key).ok()?;
        Some(aead::LessSafeKey::new(key))
    }
}

impl Envelope {
    /// The envelope does not say which key was used, so each passphrase is tried with each derivation.
    pub fn open(&self, passphrases: &[Str]) -> Result<Vec<u8>, String> {
        if self.encryption_version != "v0" {
            return Err(format!(
                "its encryption is version {}, and tfsettle reads v0",
                self.encryption_version
            ));
        }

        let sealed = BASE64_STANDARD
            .decode(&self.encrypted_data)
            .map_err(|_| "its data is damaged")?;

        let (nonce, sealed) = sealed.split_first_chunk().ok_or("its data is cut off")?;

        let derivations: Vec<Derivation> = self
            .meta
            .values()
            .filter_map(|meta| Derivation::read(meta))
            .collect();
        let iterations: u64 = derivations
            .iter()
            .map(|derivation| u64::from(derivation.iterations.get()))
            .sum();
        if iterations > u64::from(MAX_ITERATIONS) {
            return Err(format!(
                "its key takes more than the limit of {MAX_ITERATIONS} iterations"
            ));
        }

        for derivation in &derivations {
            for passphrase in passphrases {
                if let Some(key) = derivation.key(passphrase)
                    && let Some(bytes) = unseal(&key, *nonce, sealed)
                {
                    return Ok(bytes);
                }
            }
        }

        let reason = if derivations.is_empty() {
            "its key is not a passphrase"
        } else if passphrases.is_empty() {
            "no passphrase is known"
        } else {
            "the passphrase does not open it"
        };
        Err(reason.into())
    }
}

fn unseal(key: &aead::LessSafeKey, nonce: [u8; aead::NONCE_LEN], sealed: &[u8]) -> Option<Vec<u8>> {
    let nonce = aead::Nonce::assume_unique_for_key(nonce);
    let mut bytes = sealed.to_vec();
    let opened = key.open_in_place(nonce, aead::Aad::empty(), &mut bytes);

    let length = opened.ok()?.len();
    bytes.truncate(length);
    Some(bytes)
}
