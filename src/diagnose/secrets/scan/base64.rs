//! Secrets in base64, gzipped or not. The encoded text says nothing to a reader, so all of it is hidden.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use flate2::read::GzDecoder;

use super::{Scan, Sign};

/// Shorter runs are words.
const MIN_RUN: usize = 16;
/// MIME wraps at 76 characters, and PEM at 64.
const MIN_WRAPPED: usize = 60;
/// Text packs to no less than this part of its size. What does is hidden unread.
const MAX_RATIO: usize = 200;
const GZIP: [u8; 2] = [0x1f, 0x8b];

/// Reads both alphabets, with or without padding and line breaks.
pub fn decode(text: &str) -> Option<Vec<u8>> {
    let standard = |byte: u8| match byte {
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        _ if byte == b'=' || byte.is_ascii_whitespace() => None,
        _ => Some(byte),
    };

    let mut symbols: Vec<u8> = text.bytes().filter_map(standard).collect();

    // Filling the last group keeps what a cut or a stray word at the end has left.
    let length = symbols.len() * 3 / 4;
    symbols.resize(symbols.len().next_multiple_of(4), b'A');
    let mut bytes = STANDARD_NO_PAD.decode(symbols).ok()?;
    bytes.truncate(length);
    Some(bytes)
}

/// For a text too short to hold more than a secret alone.
pub fn search_for_copy(scan: &mut Scan) {
    let is_whole = scan.text.len() >= 8 && scan.text.len().is_multiple_of(4);
    let bytes = is_whole.then(|| decode(scan.text)).flatten();
    let decoded = bytes.and_then(|bytes| String::from_utf8(bytes).ok());

    if decoded.is_some_and(|text| scan.known.is_copy(text.trim_end())) {
        scan.mark(0..scan.text.len(), Sign::Itself);
    }
}

pub fn search(scan: &mut Scan) {
    let text = scan.text;
    let mut at = 0;

    while let Some(skipped) = text.as_bytes()[at..].iter().position(is_symbol) {
        let start = at + skipped;
        at = start + run_length(&text[start..]);

        let run = &text[start..at];
        let is_long = run.len() >= MIN_RUN || (run.len() >= 8 && run.ends_with('='));
        if is_long && holds_secret(scan, run) {
            scan.mark(start..at, Sign::Itself);
        }
    }
}

fn is_symbol(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/-_".contains(byte)
}

/// With its padding, and over the lines that it is wrapped to.
fn run_length(text: &str) -> usize {
    let mut start = 0;
    loop {
        let length = text[start..].bytes().take_while(is_symbol).count();
        let end = start + length;

        let is_full_line = length >= MIN_WRAPPED && text[end..].starts_with(['\r', '\n']);
        let next = text[end..].trim_start_matches(|c: char| is_full_line && c.is_whitespace());
        let goes_on = next.as_bytes().first().is_some_and(is_symbol) && !next.starts_with("--");
        if !goes_on {
            return end
                + text[end..]
                    .bytes()
                    .take(2)
                    .take_while(|b| *b == b'=')
                    .count();
        }

        start = text.len() - next.len();
    }
}

fn holds_secret(scan: &mut Scan, run: &str) -> bool {
    let start = decode(&run[..run.len().min(MIN_RUN)]).unwrap_or_default();
    let is_readable = start.starts_with(&GZIP) || is_text(&start);
    let Some(mut bytes) = is_readable.then(|| decode(run)).flatten() else {
        return false;
    };

    if bytes.starts_with(&GZIP) {
        let limit = bytes.len() * MAX_RATIO;
        let mut unpacked = Vec::new();

        // What came before a fault is still worth reading.
        let _ = GzDecoder::new(&bytes[..])
            .take(limit as u64)
            .read_to_end(&mut unpacked);

        if unpacked.len() == limit {
            return true;
        }

        bytes = unpacked;
    }

    // PowerShell encodes UTF-16, in which every other byte of ASCII is zero.
    bytes.retain(|byte| *byte != 0);
    let decoded = String::from_utf8_lossy(&bytes);
    !scan.inner(decoded.trim_end()).is_empty()
}

/// The last character may be cut off.
fn is_text(start: &[u8]) -> bool {
    let is_utf8 = str::from_utf8(start).map_or_else(|fault| fault.error_len().is_none(), |_| true);
    let is_control = |byte: &u8| byte.is_ascii_control() && !b"\0\t\r\n".contains(byte);
    is_utf8 && !start.iter().any(is_control)
}
