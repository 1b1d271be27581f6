//! Finds the files of variable values that Terraform might be run with, and that this audit did not load.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use walkdir::WalkDir;

use super::Configuration;
use super::files::{Files, Role, module_files};

/// Reaches `envs/prod/terraform.tfvars`.
const DEPTH: usize = 3;
/// A search gives up after this many files and folders.
const MAX_ENTRIES: usize = 20_000;

impl Configuration {
    /// The files that `--var-file` names, as it names them.
    pub fn chosen_var_files(&self) -> Vec<PathBuf> {
        self.inputs.chosen_files()
    }

    /// The unloaded files in the root module's directory and below it.
    pub fn unloaded_var_files(&self) -> Vec<PathBuf> {
        self.unloaded_under(&[PathBuf::new()])
    }

    /// Those too that lie beside a chosen file, or near the root module in its repository.
    pub fn nearby_var_files(&self) -> Vec<PathBuf> {
        let levels = self.workdir.in_repository.iter().count().min(2);
        let above = (0..=levels).map(|level| PathBuf::from("../".repeat(level)));
        let loaded = self.loaded_var_files.iter();
        let beside = loaded.filter_map(|file| Some(file.parent()?.to_owned()));

        self.unloaded_under(&above.chain(beside).collect::<Vec<_>>())
    }

    /// `dirs` and the result are from the root module's directory.
    fn unloaded_under(&self, dirs: &[PathBuf]) -> Vec<PathBuf> {
        let root = &self.workdir.root;
        let absolute = |path: &PathBuf| root.join(path).clean();
        let mut seen: BTreeSet<PathBuf> = self.loaded_var_files.iter().map(absolute).collect();
        let mut files = self.files.clone();

        let found = dirs.iter().flat_map(|dir| var_files_under(root, dir));
        found
            .filter(|path| seen.insert(absolute(path)))
            .filter(|path| self.could_load(path, &mut files))
            .collect()
    }

    fn could_load(&self, path: &Path, files: &mut Files) -> bool {
        // A folder with its own configuration is another root module, and the file is its own.
        let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty());
        let names = dir.and_then(|dir| files.list(dir).ok()).unwrap_or_default();
        if !module_files(&names, true).is_empty() {
            return false;
        }

        files.parse(path, Role::Values, false).is_ok_and(|body| {
            let mut names = body.attributes.iter().map(|attribute| &attribute.name);
            names.any(|name| self.root.variables.contains_key(name))
        })
    }
}

fn var_files_under(root: &Path, dir: &Path) -> Vec<PathBuf> {
    let top = root.join(dir);
    let walk = WalkDir::new(&top).min_depth(1).max_depth(DEPTH);
    let visible = walk
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.'));

    let is_var_file = |path: &PathBuf| {
        let name = path.to_string_lossy();
        name.trim_end_matches(".json").ends_with(".tfvars")
    };

    visible
        .take(MAX_ENTRIES)
        .flatten()
        .filter_map(|entry| Some(dir.join(entry.path().strip_prefix(&top).ok()?)))
        .filter(is_var_file)
        .collect()
}
