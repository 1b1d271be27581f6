//! Hashes, UUIDs and decryption.

use aws_lc_rs::digest::{self, Algorithm, SHA1_FOR_LEGACY_USE_ONLY as SHA1, SHA256, SHA512};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, Pkcs1PrivateDecryptingKey, PrivateDecryptingKey};
use md5::{Digest, Md5};
use rustls_pki_types::PrivateKeyDer;
use rustls_pki_types::pem::PemObject;
use uuid::Uuid;

use super::encodings::{base64, decode_base64, unchecked_text};
use super::files::read;
use super::signature::Param::{Num, Spare, Text};
use super::signature::{Call, Function, function, string};
use crate::config::lang::{Evaluated, Val};
use crate::model::Unknown;

pub const FUNCTIONS: &[Function] = &[
    function("base64sha256", &[Text], |call| {
        base64(sha(&SHA256, call.text(0)))
    }),
    function("base64sha512", &[Text], |call| {
        base64(sha(&SHA512, call.text(0)))
    }),
    function("bcrypt", &[Spare], |_| {
        Ok(Unknown::Unstable("bcrypt", String::new()).into())
    })
    .optional(Num, 1),
    function("filebase64sha256", &[Text], |call| {
        base64(sha(&SHA256, read(call)?))
    }),
    function("filebase64sha512", &[Text], |call| {
        base64(sha(&SHA512, read(call)?))
    }),
    function("filemd5", &[Text], |call| hex(Md5::digest(read(call)?))),
    function("filesha1", &[Text], |call| hex(sha(&SHA1, read(call)?))),
    function("filesha256", &[Text], |call| hex(sha(&SHA256, read(call)?))),
    function("filesha512", &[Text], |call| hex(sha(&SHA512, read(call)?))),
    function("md5", &[Text], |call| hex(Md5::digest(call.text(0)))),
    function("rsadecrypt", &[Text, Text], rsadecrypt),
    function("sha1", &[Text], |call| hex(sha(&SHA1, call.text(0)))),
    function("sha256", &[Text], |call| hex(sha(&SHA256, call.text(0)))),
    function("sha512", &[Text], |call| hex(sha(&SHA512, call.text(0)))),
    function("uuid", &[], |_| {
        Ok(Unknown::Unstable("uuid", String::new()).into())
    }),
    function("uuidv5", &[Text, Text], uuidv5),
];

fn sha(algorithm: &'static Algorithm, bytes: impl AsRef<[u8]>) -> digest::Digest {
    digest::digest(algorithm, bytes.as_ref())
}

fn hex(bytes: impl AsRef<[u8]>) -> Evaluated<Val> {
    string(hex::encode(bytes))
}

fn uuidv5(call: &Call) -> Evaluated<Val> {
    let namespace = match call.text(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::try_parse(other)
            .map_err(|_| "the namespace is not dns, url, oid, x500 or a UUID")?,
    };

    string(Uuid::new_v5(&namespace, call.text(1).as_bytes()).to_string())
}

fn private_key(pem: &str) -> Option<Pkcs1PrivateDecryptingKey> {
    let key = match PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()? {
        PrivateKeyDer::Pkcs1(der) => {
            let pair = KeyPair::from_der(der.secret_pkcs1_der()).ok()?;
            let pkcs8 = pair.as_der().ok()?;
            PrivateDecryptingKey::from_pkcs8(pkcs8.as_ref())
        }
        other => PrivateDecryptingKey::from_pkcs8(other.secret_der()),
    };

    Pkcs1PrivateDecryptingKey::new(key.ok()?).ok()
}

/// Terraform does not mark the plain text, but it is a password as a rule, so we do.
fn rsadecrypt(call: &Call) -> Evaluated<Val> {
    let cipher = decode_base64(call.text(0))?;
    if !call.text(1).contains("-----BEGIN ") {
        return Err("the private key is not in PEM form".into());
    }

    let Some(key) = private_key(call.text(1)) else {
        let why = "rsadecrypt() needs a PKCS #1 or #8 key of 2048 to 8192 bits here";
        return Ok(Val::unknown(why).marked(true));
    };

    let mut plain = vec![0; key.min_output_size()];
    let plain = key
        .decrypt(&cipher, &mut plain)
        .map_err(|_| "the key does not decrypt the text")?;

    Ok(unchecked_text(plain.to_vec()).marked(true))
}
