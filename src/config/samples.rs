//! Configurations for unit tests.

use std::fs;

use tempfile::TempDir;

use super::{Configuration, Environment, VariableSources, Workdir};

/// Loads a root module from files with these names and texts.
pub fn load(files: &[(&str, &str)]) -> (TempDir, Configuration) {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    let workdir = Workdir::open(dir.path(), None, &Environment::default()).unwrap();
    let config = Configuration::load(&workdir, VariableSources::default(), None, None);
    (dir, config)
}
