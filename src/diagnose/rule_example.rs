//! The example and the look-alike of a rule, as a rule file has them.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;

use crate::model::{Path, Str, Value};

/// The values at one place of an object. One that is left out is not set, as TOML has no null.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// The provider's.
    pub version: Option<Version>,
    pub at: Option<Path>,
    pub config: Option<Value>,
    pub live: Option<Value>,
    pub state: Option<Value>,
    /// Other attributes, which are the same on every side.
    #[serde(default)]
    pub with: BTreeMap<Path, Value>,
    pub neighbour: Option<Neighbour>,
}

/// Another object in the state, which names the example's.
#[derive(Clone, Debug, Deserialize)]
pub struct Neighbour {
    #[serde(rename = "type")]
    pub type_name: String,
    #[serde(flatten)]
    pub attributes: BTreeMap<Str, Value>,
}

impl Example {
    /// A look-alike is about the object and the place of its `example`, unless it says otherwise.
    pub fn in_setting_of(&self, example: &Self) -> Self {
        let own = self.clone();
        let mut with = example.with.clone();
        with.extend(own.with);

        Self {
            type_name: own.type_name.or(example.type_name.clone()),
            version: own.version.or(example.version.clone()),
            at: own.at.or(example.at.clone()),
            neighbour: own.neighbour.or(example.neighbour.clone()),
            with,
            ..own
        }
    }
}
