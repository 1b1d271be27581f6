//! Where a unit's module comes from.

use std::path::{Path, PathBuf};

use path_clean::PathClean;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::unit::{UNIT_FILE, hash};
use crate::config::bounded;
use crate::config::syntax::{Source, parse_module_file};
use crate::model::text::join;

const ESCAPED_IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub enum ModuleSource {
    /// All of `top` is copied, and Terraform runs at `within`.
    Local { top: PathBuf, within: PathBuf },
    /// `version` is what Terragrunt records of the address's query, which holds the `ref`.
    Remote { version: String },
}

impl ModuleSource {
    /// Without an address, the unit's directory is the module.
    pub fn new(address: Option<&str>, unit: &Path) -> Self {
        let address = address.unwrap_or(".");
        let path = address.strip_prefix("file://").unwrap_or(address);
        let (top, within) = path.split_once("//").unwrap_or((path, ""));

        let is_local = path.starts_with(['.', '/']) || unit.join(top).is_dir();
        if is_local {
            return Self::Local {
                top: unit.join(top).clean(),
                within: Path::new(within.trim_start_matches('/')).clean(),
            };
        }

        let query = address.split_once('?').map_or("", |(_, query)| query);
        Self::Remote {
            version: hash(&canonical_query(query)),
        }
    }

    /// For when Terragrunt cannot be asked. `None` unless the unit's own file has the address as a plain string.
    pub fn as_written(unit: &Path) -> Option<Self> {
        let text = bounded::read_text(unit.join(UNIT_FILE)).ok()?;
        let body = parse_module_file(&Source::new(UNIT_FILE, &text, false)).ok()?;
        let address = body.blocks_of("terraform").next()?.body.text("source")?;

        Some(Self::new(Some(address), unit))
    }
}

/// As Go writes it.
fn canonical_query(query: &str) -> String {
    let escaped = |text: &str| {
        let encoded = utf8_percent_encode(text, ESCAPED_IN_QUERY).to_string();
        encoded.replace("%20", "+")
    };

    let mut pairs: Vec<_> = url::form_urlencoded::parse(query.as_bytes()).collect();
    pairs.sort_by(|(one, _), (other, _)| one.cmp(other));

    let pairs = pairs
        .iter()
        .map(|(name, value)| format!("{}={}", escaped(name), escaped(value)));
    join(pairs, "&")
}
