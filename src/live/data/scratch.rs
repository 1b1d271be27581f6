//! Keeps the files that data sources write out of the user's directory.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use path_clean::PathClean;
use tempfile::TempDir;

use crate::system::locked;

/// For each path that was to be written, a private directory. It goes when this is dropped.
#[derive(Default)]
pub struct Scratch(Mutex<HashMap<PathBuf, TempDir>>);

impl Scratch {
    /// Where to write in place of `path`, which is absolute.
    pub fn redirect(&self, path: &Path) -> io::Result<PathBuf> {
        if let Some(stand_in) = self.stand_in(path) {
            return Ok(stand_in);
        }

        let dir = tempfile::Builder::new()
            .prefix("tfsettle")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()?;

        let stand_in = within(&dir, path);
        locked(&self.0).insert(path.clean(), dir);
        Ok(stand_in)
    }

    pub fn stand_in(&self, path: &Path) -> Option<PathBuf> {
        let dirs = locked(&self.0);
        Some(within(dirs.get(&path.clean())?, path))
    }
}

/// The file keeps its name, which an archive that takes it in records.
fn within(dir: &TempDir, path: &Path) -> PathBuf {
    dir.path()
        .join(path.clean().file_name().unwrap_or_default())
}
