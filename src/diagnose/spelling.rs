//! The kinds of respelling that a rule can name. `equivalence` recognises them.

use serde::{Deserialize, Serialize};

/// A way in which two spellings can mean the same.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Spelling {
    Case,
    Whitespace,
    Json,
    Policy,
    Yaml,
    Xml,
    Duration,
    Size,
    Number,
    Timestamp,
    Version,
    Network,
    DnsName,
    Url,
    Reference,
    Project,
    Key,
    Base64,
    Digest,
    Joined,
}
