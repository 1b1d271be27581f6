//! Reads and parses each file once. A copy with some files replaced lets an edit be tried without writing it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::syntax::{self, Body, Source, SyntaxError};
use super::{Tree, bounded};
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
    /// The text of what is parsed.
    sources: HashMap<PathBuf, Arc<Source>>,
    elsewhere: Option<Elsewhere>,
}

/// A tree that takes the place of the disk.
#[derive(Clone)]
struct Elsewhere {
    tree: Arc<dyn Tree>,
    /// A file that has the same text in both is not parsed again.
    on_disk: Arc<Files>,
}

impl Files {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            ..Self::default()
        }
    }

    /// The same directory, with the files that `tree` has.
    pub fn in_tree(&self, tree: Arc<dyn Tree>) -> Self {
        let on_disk = Arc::new(self.clone());

        Self {
            elsewhere: Some(Elsewhere { tree, on_disk }),
            ..Self::new(&self.root)
        }
    }

    pub fn are_same_as(&self, other: &Self) -> bool {
        let is_in_other = |(path, source): (&PathBuf, &Arc<Source>)| {
            let theirs = other.sources.get(path);
            theirs.is_some_and(|theirs| theirs.text == source.text)
        };

        self.sources.len() == other.sources.len() && self.sources.iter().all(is_in_other)
    }

    /// The tree that has `path`, and the path there.
    fn tree_of(&self, path: &Path) -> Option<(&dyn Tree, PathBuf)> {
        let tree = &*self.elsewhere.as_ref()?.tree;
        let absolute = path_clean::clean(self.root.join(path));

        tree.covers(&absolute).then_some((tree, absolute))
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

        let mut names = match self.tree_of(dir) {
            Some((tree, absolute)) => tree.list(&absolute)?,
            None => names_on_disk(&self.root.join(dir))?,
        };
        names.retain(|name| !name.starts_with('.'));
        names.sort();

        let names: Arc<[String]> = names.into();
        self.listings.insert(dir.to_owned(), names.clone());
        Ok(names)
    }

    pub fn parse(&mut self, path: &Path, role: Role, editable: bool) -> Parsed {
        if let Some(parsed) = self.parsed.get(path) {
            return parsed.clone();
        }

        let source = self.source(path, editable);
        let parsed = source.and_then(|source| {
            self.sources.insert(path.to_owned(), source.clone());
            self.parsed_on_disk(&source)
                .unwrap_or_else(|| parse_as(role, &source))
        });

        self.parsed.insert(path.to_owned(), parsed.clone());
        parsed
    }

    fn parsed_on_disk(&self, source: &Source) -> Option<Parsed> {
        let on_disk = &self.elsewhere.as_ref()?.on_disk;
        let is_same = on_disk.sources.get(&source.path)?.text == source.text;

        on_disk
            .parsed
            .get(&source.path)
            .filter(|_| is_same)
            .cloned()
    }

    fn source(&self, path: &Path, editable: bool) -> Result<Arc<Source>, Diagnostic> {
        if let Some(source) = self.replaced.get(path) {
            return Ok(source.clone());
        }

        let text = match self.tree_of(path) {
            Some((tree, absolute)) => tree.read(&absolute).and_then(bounded::text),
            None => bounded::read_text(self.root.join(path)),
        };

        match text {
            Ok(text) => Ok(Source::new(path, &text, editable)),
            Err(error) => Err(read_diagnostic(path, &error)),
        }
    }
}

fn names_on_disk(dir: &Path) -> std::io::Result<Vec<String>> {
    let entries = fs::read_dir(dir)?.flatten();
    let files = entries.filter(|entry| !entry.path().is_dir());

    Ok(files
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect())
}

fn parse_as(role: Role, source: &Arc<Source>) -> Parsed {
    let body = match role {
        Role::Module => syntax::parse_module_file(source),
        Role::Values => syntax::parse_values_file(source),
    };

    body.map(Arc::new).map_err(syntax_diagnostic)
}

fn read_diagnostic(path: &Path, error: &std::io::Error) -> Diagnostic {
    let diagnostic = Diagnostic::error(format!("cannot read {}: {error}", path.display()));

    if error.kind() == std::io::ErrorKind::InvalidData {
        diagnostic.help("save it as UTF-8, as Terraform requires")
    } else {
        diagnostic
    }
}

fn syntax_diagnostic(error: SyntaxError) -> Diagnostic {
    error
        .span
        .error(error.message)
        .help("correct the syntax; what depends on this file is not checked until then")
}

#[derive(PartialEq, Eq)]
pub struct ModuleFile<'a> {
    pub name: &'a str,
    pub is_override: bool,
}

/// The configuration files among `names`, the ordinary ones first and then the overrides.
pub fn module_files(names: &[String], tofu: bool) -> Vec<ModuleFile<'_>> {
    let mut files = Vec::new();
    for name in names {
        let (native, json_suffix) = match name.strip_suffix(".json") {
            Some(native) => (native, ".json"),
            None => (name.as_str(), ""),
        };
        let Some((stem, extension)) = native.rsplit_once('.') else {
            continue;
        };

        let is_loaded = match extension {
            // For OpenTofu, `main.tofu` takes the place of `main.tf`.
            "tf" if tofu => !names.contains(&format!("{stem}.tofu{json_suffix}")),
            "tf" => true,
            "tofu" => tofu,
            _ => false,
        };
        if is_loaded {
            let is_override = stem == "override" || stem.ends_with("_override");
            files.push(ModuleFile { name, is_override });
        }
    }

    files.sort_by_key(|file| file.is_override);
    files
}
