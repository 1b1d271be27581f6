//! Fetchers that users describe in TOML files.

mod command;
mod http;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use self::command::ByCommand;
use self::http::ByUrl;
use super::api::Context;
use super::{Fetcher, Reading};
use crate::config::Environment;
use crate::model::{Diagnostic, Str, Value, conform};
use crate::system::{read_toml, user_files};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    http: Vec<http::Description>,
    #[serde(default)]
    command: Vec<command::Description>,
}

/// Each file with its directory. The first fetcher that covers a type reads it.
pub struct Plugins(Vec<(File, PathBuf)>);

impl Plugins {
    pub fn load(given: &[PathBuf], env: &Environment) -> Result<Self, Diagnostic> {
        let installed = user_files("fetchers", env);

        let mut files = Vec::new();
        for path in given.iter().chain(&installed) {
            let file = read_toml(path, "fetcher file")?;
            files.push((file, directory_of(path).unwrap_or_default()));
        }

        Ok(Self(files))
    }

    pub(super) fn fetchers(self, context: &Arc<Context>) -> impl Iterator<Item = Box<dyn Fetcher>> {
        let mut fetchers: Vec<Box<dyn Fetcher>> = Vec::new();
        for (file, dir) in self.0 {
            for description in file.http {
                fetchers.push(Box::new(ByUrl::new(description, context)));
            }
            for description in file.command {
                fetchers.push(Box::new(ByCommand::new(description, &dir, context)));
            }
        }

        fetchers.into_iter()
    }
}

fn directory_of(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    Some(file.parent()?.to_owned())
}

/// In the types that the state has.
fn reading(
    attributes: impl Iterator<Item = (Str, Value)>,
    stored: &Value,
    reply: Value,
) -> Reading {
    let typed =
        attributes.map(|(name, value)| (name.clone(), conform(&value, stored.get(&name), None)));
    Reading::of(typed.collect(), reply)
}
