//! The directory that Terraform runs in, and what `terraform init` left there.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::model::{Diagnostic, text};

/// The process's environment variables. Passing them around keeps the demo and the tests apart from the real ones.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Environment(pub BTreeMap<String, String>);

impl Environment {
    pub fn of_process() -> Self {
        let pairs = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self(pairs.collect())
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }
}

#[derive(Clone, Debug)]
pub struct Workdir {
    /// Absolute.
    pub root: PathBuf,
    /// `root`, from the top of the git repository. Empty outside one.
    pub in_repository: PathBuf,
    pub data_dir: PathBuf,
    pub workspace: String,
    /// The Terragrunt unit that was asked for. Its inputs are not on disk.
    pub terragrunt_unit: Option<PathBuf>,
}

/// How many levels of a Terragrunt cache are searched: two hashes, and the path within the module's source.
const CACHE_DEPTH: usize = 10;

impl Workdir {
    pub fn open(
        dir: &Path,
        workspace: Option<&str>,
        env: &Environment,
    ) -> Result<Self, Diagnostic> {
        let asked = fs::read_dir(dir)
            .and_then(|_| dir.canonicalize())
            .map_err(|error| {
                let summary = format!("cannot open the directory {}: {error}", dir.display());
                Diagnostic::error(summary).help("name the directory that holds the .tf files")
            })?;

        let is_unit = asked.join("terragrunt.hcl").is_file();
        let terragrunt_unit = is_unit.then(|| asked.clone());
        let data_name = env.get("TF_DATA_DIR").unwrap_or(".terraform");
        let root = if is_unit {
            terragrunt_workdir(asked, data_name, env)?
        } else {
            asked
        };

        let data_dir = root.join(data_name);
        Ok(Self {
            in_repository: path_in_repository(&root).unwrap_or_default(),
            workspace: selected_workspace(workspace, &data_dir, env),
            root,
            data_dir,
            terragrunt_unit,
        })
    }

    /// Whether the files here are Terragrunt's copies, or a module that Terraform has downloaded.
    pub fn is_copy(&self) -> bool {
        let in_cache = self
            .root
            .ancestors()
            .any(|dir| dir.join(".terragrunt-source-version").is_file());

        let is_downloaded = self
            .root
            .iter()
            .any(|part| part == ".terragrunt-cache" || part == ".terraform");
        let is_copy_of = |unit: &PathBuf| *unit != self.root || in_cache;

        is_downloaded || self.terragrunt_unit.as_ref().is_some_and(is_copy_of)
    }

    /// The directory of each installed module, by its call names joined with dots.
    pub(super) fn installed_modules(&self) -> Result<HashMap<String, PathBuf>, Diagnostic> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Manifest {
            modules: Option<Vec<Record>>,
        }

        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Record {
            key: String,
            dir: PathBuf,
        }

        let path = self.data_dir.join("modules/modules.json");
        let Ok(bytes) = super::bounded::read(&path, super::bounded::MAX_FILE) else {
            return Ok(HashMap::new());
        };

        let manifest: Manifest = serde_json::from_slice(&bytes).map_err(|error| {
            Diagnostic::error(format!("the list of installed modules is damaged: {error}"))
                .at(path, error.line())
                .help("run `terraform init`")
        })?;

        Ok(manifest
            .modules
            .into_iter()
            .flatten()
            .map(|record| (record.key, record.dir))
            .collect())
    }
}

fn selected_workspace(asked: Option<&str>, data_dir: &Path, env: &Environment) -> String {
    let recorded = super::bounded::read_text(data_dir.join("environment")).unwrap_or_default();

    match asked.or(env.get("TF_WORKSPACE")).unwrap_or(recorded.trim()) {
        "" => "default".to_owned(),
        name => name.to_owned(),
    }
}

fn path_in_repository(dir: &Path) -> Option<PathBuf> {
    let top = dir.ancestors().find(|dir| dir.join(".git").exists())?;
    dir.strip_prefix(top).ok().map(Path::to_owned)
}

fn terragrunt_workdir(
    unit: PathBuf,
    data_name: &str,
    env: &Environment,
) -> Result<PathBuf, Diagnostic> {
    let cache = unit.join(env.get("TG_DOWNLOAD_DIR").unwrap_or(".terragrunt-cache"));
    let walk = walkdir::WalkDir::new(cache)
        .max_depth(CACHE_DEPTH)
        .sort_by_file_name()
        .into_iter();

    let dirs = walk
        .filter_entry(|entry| entry.file_type().is_dir() && entry.file_name() != data_name)
        .flatten();

    // Terragrunt copies the unit's own file into the directory that it runs Terraform in.
    let ran_here =
        |dir: &PathBuf| dir.join("terragrunt.hcl").is_file() && dir.join(data_name).is_dir();
    let mut found: Vec<PathBuf> = dirs
        .map(walkdir::DirEntry::into_path)
        .filter(ran_here)
        .collect();

    match found.len() {
        1 => Ok(found.remove(0)),
        // The cache itself was named, or Terragrunt predates 1.0 and ran in place.
        0 if unit.join(data_name).is_dir() => Ok(unit),
        0 => {
            let error = Diagnostic::error("this Terragrunt unit has no initialised cache");
            Err(error.help("run `terragrunt init` first"))
        }
        _ => {
            let caches = text::join(found.iter().map(|dir| dir.display()), ", ");
            let error = Diagnostic::error("this Terragrunt unit has several caches");
            Err(error.help(format!("name the current one: {caches}")))
        }
    }
}
