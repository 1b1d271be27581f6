//! Base64, URLs, character encodings and CSV.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use encoding_rs::{Encoding, KOI8_U, UTF_8, UTF_16BE, UTF_16LE, X_USER_DEFINED};
use flate2::read::MultiGzDecoder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;

use super::signature::Param::Text;
use super::signature::{Call, Function, function, string};
use crate::config::lang::{EvalError, Evaluated, MAX_ELEMENTS, MAX_TEXT, Type, Val, limit};
use crate::config::syntax::normalized;
use crate::model::Str;

pub const FUNCTIONS: &[Function] = &[
    function("base64decode", &[Text], |call| {
        string(utf8(decode_base64(call.text(0))?)?)
    }),
    function("base64encode", &[Text], |call| base64(call.text(0))),
    function("base64gunzip", &[Text], base64gunzip),
    function("base64gzip", &[Text], |_| {
        Ok(Val::unknown(
            "base64gzip() gives bytes that only Go's compressor does",
        ))
    }),
    function("csvdecode", &[Text], csvdecode),
    function("textdecodebase64", &[Text, Text], textdecodebase64),
    function("textencodebase64", &[Text, Text], textencodebase64),
    function("urldecode", &[Text], urldecode),
    function("urlencode", &[Text], urlencode),
];

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// The crate makes the best of a stray quote, where Terraform fails.
static WELL_QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    let field = r#"(?:"(?:[^"]|"")*"|[^",\n]*)"#;
    Regex::new(&format!("^{field}(?:[,\n]{field})*$")).expect("a valid pattern")
});

pub fn base64(bytes: impl AsRef<[u8]>) -> Evaluated<Val> {
    string(BASE64.encode(bytes))
}

pub fn decode_base64(text: &str) -> Evaluated<Vec<u8>> {
    BASE64
        .decode(text.replace(['\r', '\n'], ""))
        .map_err(|_| "the string is not valid Base64".into())
}

pub fn utf8(bytes: Vec<u8>) -> Evaluated<String> {
    String::from_utf8(bytes).map_err(|_| "the content is not valid UTF-8".into())
}

/// For functions from which Terraform lets any bytes out as a string.
pub fn unchecked_text(bytes: Vec<u8>) -> Val {
    String::from_utf8(bytes).map_or_else(
        |_| Val::unknown("the result is not valid UTF-8"),
        Val::string,
    )
}

fn base64gunzip(call: &Call) -> Evaluated<Val> {
    let packed = decode_base64(call.text(0))?;
    let mut bytes = Vec::new();
    let mut decoder = MultiGzDecoder::new(packed.as_slice()).take(MAX_TEXT as u64 + 1);
    decoder
        .read_to_end(&mut bytes)
        .map_err(|_| "the content is not valid gzip")?;

    limit(bytes.len(), MAX_TEXT, "bytes")?;
    Ok(unchecked_text(bytes))
}

fn urlencode(call: &Call) -> Evaluated<Val> {
    let encoded = utf8_percent_encode(call.text(0), RESERVED).to_string();
    string(encoded.replace("%20", "+"))
}

fn urldecode(call: &Call) -> Evaluated<Val> {
    let is_escape = |after: &str| {
        after
            .get(..2)
            .is_some_and(|code| code.chars().all(|c| c.is_ascii_hexdigit()))
    };

    if !call.text(0).split('%').skip(1).all(is_escape) {
        return Err("a % is not followed by two hexadecimal digits".into());
    }

    let spaced = call.text(0).replace('+', " ");
    Ok(unchecked_text(percent_decode_str(&spaced).collect()))
}

/// Terraform goes by IANA's names and the crate by the web's, so only those on which they agree are here.
enum Charset {
    Utf16 {
        little_endian: bool,
        bom: bool,
    },
    /// Each byte up to this one is the character of that number.
    Direct(u8),
    Table(&'static Encoding),
}

const UNSUPPORTED: &str = "tfsettle does not have this character encoding";

fn charset(name: &str) -> Evaluated<Charset> {
    Ok(match name.to_ascii_lowercase().as_str() {
        "utf-8" => Charset::Table(UTF_8),
        "utf-16" => Charset::Utf16 {
            little_endian: false,
            bom: true,
        },
        "utf-16be" => Charset::Utf16 {
            little_endian: false,
            bom: false,
        },
        "utf-16le" => Charset::Utf16 {
            little_endian: true,
            bom: false,
        },
        "us-ascii" => Charset::Direct(0x7f),
        "iso-8859-1" | "latin1" => Charset::Direct(0xff),
        label => {
            let table = Encoding::for_label(label.as_bytes()).filter(|table| {
                let differs = [KOI8_U, X_USER_DEFINED].contains(table) || label.starts_with("x-");
                table.is_single_byte() && table.name().eq_ignore_ascii_case(label) && !differs
            });

            Charset::Table(table.ok_or_else(|| EvalError::refusal(UNSUPPORTED))?)
        }
    })
}

/// The web fills a table's gaps with control characters, and IANA leaves them empty.
fn check_gaps(table: &'static Encoding, text: &str) -> Evaluated<()> {
    let in_gap = table != UTF_8 && text.contains(|c| ('\u{80}'..='\u{9f}').contains(&c));
    if in_gap {
        Err(EvalError::refusal(
            "the text has a control character that the encoding may lack",
        ))
    } else {
        Ok(())
    }
}

fn textencodebase64(call: &Call) -> Evaluated<Val> {
    let text = call.text(0);
    let bytes: Option<Vec<u8>> = match charset(call.text(1))? {
        Charset::Utf16 { little_endian, bom } => {
            let units = bom.then_some(0xfeff).into_iter().chain(text.encode_utf16());
            let to_bytes = if little_endian {
                u16::to_le_bytes
            } else {
                u16::to_be_bytes
            };
            Some(units.flat_map(to_bytes).collect())
        }
        Charset::Direct(last) => text
            .chars()
            .map(|c| u8::try_from(c).ok().filter(|byte| *byte <= last))
            .collect(),
        Charset::Table(table) => {
            check_gaps(table, text)?;
            let (bytes, _, lossy) = table.encode(text);
            (!lossy).then(|| bytes.into_owned())
        }
    };

    base64(bytes.ok_or("the string has a character that the encoding lacks")?)
}

fn textdecodebase64(call: &Call) -> Evaluated<Val> {
    let bytes = decode_base64(call.text(0))?;
    let text = match charset(call.text(1))? {
        Charset::Utf16 { little_endian, bom } => {
            let (table, skipped) = match Encoding::for_bom(&bytes) {
                Some((table, length)) if bom && table != UTF_8 => (table, length),
                _ if little_endian => (UTF_16LE, 0),
                _ => (UTF_16BE, 0),
            };
            table.decode_without_bom_handling(&bytes[skipped..]).0
        }
        Charset::Direct(last) => bytes
            .iter()
            .map(|byte| {
                if *byte <= last {
                    char::from(*byte)
                } else {
                    '\u{fffd}'
                }
            })
            .collect(),
        Charset::Table(table) => {
            let text = table.decode_without_bom_handling(&bytes).0;
            check_gaps(table, &text)?;
            text
        }
    };

    if text.contains('\u{fffd}') {
        Err("the content is not valid in this encoding".into())
    } else {
        string(text)
    }
}

fn csvdecode(call: &Call) -> Evaluated<Val> {
    // The blank line keeps the crate from dropping a byte order mark, which Terraform makes part of the first name.
    let text = format!("\n{}\n", call.text(0)).replace("\r\n", "\n");
    if !WELL_QUOTED.is_match(&text) {
        return Err("the text has a quote out of place".into());
    }

    let mut builder = csv::ReaderBuilder::new();
    let reader = builder
        .has_headers(false)
        .terminator(csv::Terminator::Any(b'\n'))
        .from_reader(text.as_bytes());

    let mut records = reader
        .into_records()
        .map(|record| record.map_err(|_| "the lines differ in their number of fields"));

    let header = records.next().ok_or("the text has no header line")??;
    let names: Vec<Str> = header.iter().map(normalized).collect();

    let members: BTreeMap<Str, Type> = names
        .iter()
        .map(|name| (name.clone(), Type::String))
        .collect();

    if members.len() < names.len() {
        return Err("two columns have the same name".into());
    }

    let mut rows = Vec::new();
    for record in records {
        let record = record?;
        let fields = record.iter().map(Val::string);
        rows.push(Val::object(names.iter().cloned().zip(fields)));
        limit(rows.len(), MAX_ELEMENTS, "elements")?;
    }

    Ok(Val::list(Type::Object(Arc::new(members)), rows))
}
