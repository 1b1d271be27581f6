//! Reads and parses each file once. A copy with some files replaced lets an edit be tried without writing it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::syntax::{self, Body, Source, SyntaxError};
use crate::model::Diagnostic;

pub type Parsed = Result<Arc<Body>, Diagnostic>;

#[derive(Clone, Copy)]
pub enum Role {
    Module,
    Values,
}

#[derive(Clone, Default)]
pub struct Files {
    root: PathBuf,
    listings: HashMap<PathBuf, Arc<[String]>>,
    parsed: HashMap<PathBuf, Parsed>,
    replaced: HashMap<PathBuf, Arc<Source>>,
}

impl Files {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            ..Self::default()
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.parsed.keys()
    }

    /// `None` for a file that was not loaded, or did not parse.
    pub fn loaded(&self, path: &Path) -> Option<&Body> {
        self.parsed.get(path)?.as_deref().ok()
    }

    /// The names in a directory that [`Self::list`] has been asked about.
    pub fn listed(&self, dir: &Path) -> &[String] {
        self.listings.get(dir).map_or(&[], |names| names)
    }

    pub fn replace(&mut self, source: Arc<Source>) {
        self.parsed.remove(&source.path);
        self.replaced.insert(source.path.clone(), source);
    }

    /// The names of the files that Terraform does not skip, in order.
    pub fn list(&mut self, dir: &Path) -> std::io::Result<Arc<[String]>> {
        if let Some(names) = self.listings.get(dir) {
            return Ok(names.clone());
        }

        let entries = fs::read_dir(self.root.join(dir))?
            .flatten()
            .filter(|entry| !entry.path().is_dir());

        let mut names: Vec<String> = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();

        names.retain(|name| !name.starts_with('.'));
        names.sort();
        Ok(self
            .listings
            .entry(dir.to_owned())
            .or_insert(names.into())
            .clone())
    }

    pub fn parse(&mut self, path: &Path, role: Role, editable: bool) -> Parsed {
        if let Some(parsed) = self.parsed.get(path) {
            return parsed.clone();
        }

        let read = || {
            let text = super::bounded::read_text(self.root.join(path)).map_err(|error| {
                let diagnostic =
                    Diagnostic::error(format!("cannot read {}: {error}", path.display()));
                let is_encoding = error.kind() == std::io::ErrorKind::InvalidData;
                if is_encoding {
                    diagnostic.help("save it as UTF-8, as Terraform requires")
                } else {
                    diagnostic
                }
            })?;

            Ok(Source::new(path, &text, editable))
        };

        let parsed = self
            .replaced
            .get(path)
            .cloned()
            .map_or_else(read, Ok)
            .and_then(|source| {
                let parse = if matches!(role, Role::Module) {
                    syntax::parse_module_file
                } else {
                    syntax::parse_values_file
                };

                parse(&source).map(Arc::new).map_err(syntax_diagnostic)
            });

        self.parsed.insert(path.to_owned(), parsed.clone());
        parsed
    }
}

fn syntax_diagnostic(error: SyntaxError) -> Diagnostic {
    error
        .span
        .error(error.message)
        .help("correct the syntax; what depends on this file is not checked until then")
}

/// The configuration files among `names`, the ordinary ones first and then the overrides, each with that flag.
pub fn module_files(names: &[String], tofu: bool) -> Vec<(&str, bool)> {
    let mut files: Vec<(&str, bool)> = names
        .iter()
        .filter_map(|name| {
            let (native, json) = name
                .strip_suffix(".json")
                .map_or((name.as_str(), ""), |native| (native, ".json"));

            let (stem, extension) = native.rsplit_once('.')?;
            let hidden = || tofu && names.contains(&format!("{stem}.tofu{json}"));
            let loads = (extension == "tf" && !hidden()) || (extension == "tofu" && tofu);
            loads.then_some((
                name.as_str(),
                stem == "override" || stem.ends_with("_override"),
            ))
        })
        .collect();

    files.sort_by_key(|(_, is_override)| *is_override);
    files
}
