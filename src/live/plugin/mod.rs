//! Fetchers that users describe in TOML files.

mod command;
mod http;

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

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
        let read = |path: &PathBuf| {
            let dir = std::path::absolute(path)
                .ok()
                .and_then(|path| Some(path.parent()?.to_owned()));

            Ok((read_toml(path, "fetcher file")?, dir.unwrap_or_default()))
        };

        given
            .iter()
            .chain(&user_files("fetchers", env))
            .map(read)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub(super) fn fetchers(self, context: &Arc<Context>) -> impl Iterator<Item = Box<dyn Fetcher>> {
        self.0.into_iter().flat_map(move |(file, dir)| {
            let by_url = file
                .http
                .into_iter()
                .map(|one| Box::new(http::ByUrl::new(one, context)) as Box<dyn Fetcher>);

            let by_command = file
                .command
                .into_iter()
                .map(move |one| Box::new(command::ByCommand::new(one, &dir, context)) as _);

            by_url.chain(by_command)
        })
    }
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
