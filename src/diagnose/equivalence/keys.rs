//! PEM, SSH keys, digests and base64.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Fit, Pair};
use crate::diagnose::vocabulary::VOCABULARY;

/// A shorter text may be another's base64 by chance.
const MIN_ENCODED_TEXT: usize = 8;

/// In bytes, from MD5 to SHA-512.
const DIGEST_LENGTHS: [usize; 5] = [16, 20, 32, 48, 64];

fn decoded(text: &str) -> Option<Vec<u8>> {
    let unwrapped: String = text.split_whitespace().collect();
    BASE64_STANDARD.decode(unwrapped).ok()
}

/// What the blocks hold, in order. Some services drop the lines that mark a lone one.
fn pem_contents(text: &str) -> Option<Vec<Vec<u8>>> {
    if !text.contains("-----BEGIN ") {
        return Some(vec![decoded(text)?]);
    }

    let blocks = pem::parse_many(text)
        .ok()
        .filter(|blocks| !blocks.is_empty())?;

    Some(blocks.into_iter().map(pem::Pem::into_contents).collect())
}

/// The type and the key, and whether a comment follows.
fn ssh_key(text: &str) -> Option<([&str; 2], bool)> {
    let mut words = Some(text.trim())
        .filter(|line| !line.contains('\n'))?
        .split_whitespace();

    let kind = words.next().filter(|kind| {
        ["ssh-", "ecdsa-", "sk-"]
            .iter()
            .any(|start| kind.starts_with(start))
    })?;

    Some(([kind, words.next()?], words.next().is_some()))
}

pub(super) fn key(pair: &Pair) -> Option<Fit> {
    if let Some(((written, _), (read, has_comment))) = ssh_key(pair.written).zip(ssh_key(pair.read))
    {
        return (written == read)
            .then(|| Fit::folded_if(!has_comment || pair.written.trim() == pair.read.trim()));
    }

    // A script or a configuration can have a certificate within it.
    let is_pem =
        |text: &str| text.trim().starts_with("-----BEGIN ") && text.trim().ends_with("-----");
    let is_whole = [pair.written, pair.read]
        .iter()
        .all(|text| is_pem(text) || !text.contains("-----"));

    let has_pem = is_pem(pair.written) || is_pem(pair.read);
    (has_pem && is_whole && pem_contents(pair.written)? == pem_contents(pair.read)?)
        .then_some(Fit::Folded)
}

/// Encoding a value, or ceasing to, is also a common correction, so only a write that was undone tells.
pub(super) fn base64(pair: &Pair) -> Option<Fit> {
    let holds = |coded: &str, plain: &str| {
        plain.len() >= MIN_ENCODED_TEXT
            && decoded(coded).is_some_and(|bytes| bytes == plain.as_bytes())
    };

    (holds(pair.written, pair.read) || holds(pair.read, pair.written)).then_some(Fit::Equal)
}

/// The bytes of a digest that is written in hex, in base64, or as the base64 of its hex.
fn digest_bytes(text: &str) -> Option<Vec<u8>> {
    let is_digest = |bytes: &Vec<u8>| DIGEST_LENGTHS.contains(&bytes.len());
    let from_hex = |text: &[u8]| hex::decode(text).ok().filter(is_digest);

    from_hex(text.as_bytes()).or_else(|| {
        let bytes = decoded(text)?;
        from_hex(&bytes).or(Some(bytes).filter(is_digest))
    })
}

/// A key is as long as a digest, and a service may well use the text of one as it is.
pub(super) fn digest(pair: &Pair) -> Option<Fit> {
    let is_same = digest_bytes(pair.written)? == digest_bytes(pair.read)?;

    (is_same && !pair.written.eq_ignore_ascii_case(pair.read))
        .then(|| Fit::Folded.only_if(VOCABULARY.digest.fits(&pair.name)))
}
