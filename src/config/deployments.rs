//! Signs that the same files are also applied with other values, or from other root modules.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Configuration;
use super::variable_sources::Assignment;

/// How far below the root module files of variable values are looked for, as in `envs/prod/eu.tfvars`.
const SEARCH_DEPTH: usize = 3;

pub struct Deployments {
    /// Some variable is set by a flag, by the environment, or in a file that has to be named.
    pub has_variable_sets: bool,
    has_workspaces: bool,
    has_shared_modules: bool,
    root: PathBuf,
    /// With links resolved.
    module_dirs: HashSet<PathBuf>,
    shared_files: RefCell<HashMap<PathBuf, bool>>,
}

impl Deployments {
    pub(super) fn find<'a>(
        config: &Configuration,
        module_dirs: impl Iterator<Item = &'a Path>,
        names_workspace: bool,
    ) -> Self {
        let root = &config.host.dir;
        let module_dirs: HashSet<&Path> = module_dirs.collect();

        let is_chosen = |assignment: &Assignment| match assignment {
            Assignment::File(attribute) => !is_automatic(&attribute.span.source.path),
            _ => true,
        };

        let has_workspaces = names_workspace
            || config.host.workspace != "default"
            || root.join("terraform.tfstate.d").is_dir();

        Self {
            has_variable_sets: config.assignments.values().any(is_chosen)
                || has_files_to_choose(root),
            has_workspaces,
            has_shared_modules: module_dirs.iter().any(|dir| dir.starts_with("..")),
            root: root.clone(),
            module_dirs: module_dirs
                .iter()
                .filter_map(|dir| root.join(dir).canonicalize().ok())
                .collect(),
            shared_files: RefCell::default(),
        }
    }

    pub fn has_others(&self) -> bool {
        self.has_variable_sets || self.has_workspaces || self.has_shared_modules
    }

    /// Whether the file, or what it links to, lies outside the directory of every module.
    pub(super) fn may_share(&self, file: &Path) -> bool {
        let is_outside = || {
            let real = self.root.join(file).canonicalize();
            real.is_ok_and(|real| !real.ancestors().any(|dir| self.module_dirs.contains(dir)))
        };

        *self
            .shared_files
            .borrow_mut()
            .entry(file.to_owned())
            .or_insert_with(is_outside)
    }
}

/// Whether Terraform loads the file unasked. The path starts at the root module.
fn is_automatic(file: &Path) -> bool {
    let path = file.to_string_lossy();
    let name = path.trim_end_matches(".json");

    file.components().count() == 1 && (name == "terraform.tfvars" || name.ends_with(".auto.tfvars"))
}

fn has_files_to_choose(root: &Path) -> bool {
    let entries = walkdir::WalkDir::new(root)
        .min_depth(1)
        .max_depth(SEARCH_DEPTH)
        .into_iter()
        .filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.'));

    entries.flatten().any(|entry| {
        let file = entry.path().strip_prefix(root).unwrap_or(entry.path());
        let is_values = file
            .to_string_lossy()
            .trim_end_matches(".json")
            .ends_with(".tfvars");

        is_values && !is_automatic(file)
    })
}
