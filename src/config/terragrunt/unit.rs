//! A unit's directory, and the caches in which Terragrunt has run Terraform for it.

use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY as SHA1, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use walkdir::{DirEntry, WalkDir};

use crate::config::file_names::is_module_file;
use crate::model::{Diagnostic, text};

pub(super) const UNIT_FILE: &str = "terragrunt.hcl";
/// Lies at the top of each copy of a source.
pub(super) const VERSION_FILE: &str = ".terragrunt-source-version";
/// Lists what was copied into its directory from the unit.
pub(super) const UNIT_MANIFEST: &str = ".terragrunt-module-manifest";
/// Lists what was copied into its directory from a local source.
pub(super) const SOURCE_MANIFEST: &str = ".terragrunt-source-manifest";
const DEFAULT_DOWNLOAD_DIR: &str = ".terragrunt-cache";

/// How many levels of a cache are searched: two hashes, and the path within the module's source.
const CACHE_DEPTH: usize = 10;
/// How far above a unit its dependencies are looked for, outside a git repository.
const LEVELS_ABOVE: usize = 3;
/// A search for a dependency gives up after this many folders.
const MAX_SEARCHED: usize = 50_000;

pub struct Unit {
    /// Absolute.
    pub dir: PathBuf,
    /// The cache that was named in the unit's place.
    named_cache: Option<PathBuf>,
}

impl Unit {
    /// `dir` is canonical, and is the unit's own directory or one of its caches.
    pub fn at(dir: &Path) -> Option<Self> {
        if !is_unit(dir) {
            return None;
        }

        let download_dir = dir
            .ancestors()
            .find(|above| above.ends_with(DEFAULT_DOWNLOAD_DIR));
        let owner = download_dir
            .and_then(Path::parent)
            .filter(|owner| is_unit(owner));
        let is_cache = download_dir.is_some() || top_of_copy(dir).is_some();

        Some(Self {
            dir: owner.unwrap_or(dir).to_owned(),
            named_cache: is_cache.then(|| dir.to_owned()),
        })
    }

    /// Whether only a cache is at hand, which does not say whose it is.
    pub fn is_only_a_cache(&self) -> bool {
        self.named_cache.as_ref() == Some(&self.dir)
    }

    /// `chosen` is what the environment or the configuration names.
    pub fn download_dir(&self, chosen: Option<&str>) -> PathBuf {
        self.dir.join(chosen.unwrap_or(DEFAULT_DOWNLOAD_DIR))
    }

    /// There is one for each source that the unit has had.
    pub fn caches(&self, download_dir: &Path, data_name: &str) -> Vec<PathBuf> {
        if let Some(named) = &self.named_cache {
            return vec![named.clone()];
        }

        // Units can share a download directory.
        let own = download_dir.join(name_in_cache(&self.dir));
        let top = if own.is_dir() { &own } else { download_dir };

        let walk = WalkDir::new(top).max_depth(CACHE_DEPTH).sort_by_file_name();
        let dirs = walk
            .into_iter()
            .filter_entry(|entry| entry.file_type().is_dir() && entry.file_name() != data_name);

        // The unit's own file is copied to where Terraform runs. Without providers, Terraform makes no data directory.
        let ran_here = |dir: &PathBuf| {
            is_unit(dir) && (dir.join(data_name).is_dir() || dir.join(UNIT_MANIFEST).is_file())
        };

        let dirs = dirs.flatten().map(DirEntry::into_path);
        dirs.filter(ran_here).collect()
    }

    /// Where Terraform runs. `ending` is how Terragrunt says that this path ends.
    pub fn workdir(
        &self,
        download_dir: &Path,
        data_name: &str,
        ending: Option<&Path>,
    ) -> Result<PathBuf, Diagnostic> {
        let mut caches = self.caches(download_dir, data_name);

        let is_current = |cache: &PathBuf| ending.is_some_and(|ending| cache.ends_with(ending));
        if caches.iter().any(is_current) {
            caches.retain(is_current);
        }

        // Before 1.0, Terragrunt ran Terraform in the directory of a unit that has no source.
        let ran_in_place = self.dir.join(data_name).is_dir()
            || (self.dir.join("terraform.tfstate").is_file() && has_module_file(&self.dir));

        match caches.len() {
            1 => Ok(caches.remove(0)),
            0 if ran_in_place => Ok(self.dir.clone()),
            0 => {
                let error = Diagnostic::error("this Terragrunt unit has no initialised cache");
                Err(error.help("run `terragrunt init` first"))
            }
            _ => {
                let caches = text::join(caches.iter().map(|dir| dir.display()), ", ");
                let error = Diagnostic::error("this Terragrunt unit has several caches");
                Err(error.help(format!("name the current one: {caches}")))
            }
        }
    }

    /// The unit near this one whose folder in a download directory has this name.
    pub fn neighbour(&self, name: &str) -> Option<Self> {
        let mut above = self.dir.ancestors();
        let repository = above.position(|dir| dir.join(".git").exists());
        let levels = repository.unwrap_or(LEVELS_ABOVE);

        let nearest_first = self.dir.ancestors().take(levels + 1).flat_map(dirs_under);
        let dir = nearest_first
            .take(MAX_SEARCHED)
            .find(|dir| name_in_cache(dir) == name)?;

        Self::at(&dir)
    }

    /// The name of the folder in a download directory for the unit at `path`, which starts from this one.
    pub fn name_in_cache_of(&self, path: &Path) -> String {
        let mut dir = path_clean::clean(self.dir.join(path));
        if dir.is_file() {
            dir.pop();
        }

        name_in_cache(&dir)
    }
}

fn is_unit(dir: &Path) -> bool {
    dir.join(UNIT_FILE).is_file()
}

fn has_module_file(dir: &Path) -> bool {
    let mut entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    entries.any(|entry| is_module_file(&entry.path()))
}

/// The units of a stack are generated into a hidden folder, and no other one holds any.
fn dirs_under(top: &Path) -> impl Iterator<Item = PathBuf> {
    let may_hold_units = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_shown = entry.depth() == 0 || !name.starts_with('.') || name == ".terragrunt-stack";
        entry.file_type().is_dir() && is_shown
    };

    let walk = WalkDir::new(top).into_iter().filter_entry(may_hold_units);
    walk.flatten().map(DirEntry::into_path)
}

fn name_in_cache(unit: &Path) -> String {
    hash(&unit.to_string_lossy())
}

/// How Terragrunt names a folder or a version after a text.
pub(super) fn hash(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(digest(&SHA1, text.as_bytes()))
}

/// The directory, at or above `dir`, that a source was copied into.
pub(super) fn top_of_copy(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| dir.join(VERSION_FILE).is_file())
}
