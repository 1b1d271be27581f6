//! Files that are read from somewhere other than the disk, such as a commit.

use std::fmt;
use std::io;
use std::path::Path;

/// Paths are absolute and clean.
pub trait Tree: fmt::Debug + Send + Sync {
    /// What it does not cover is read from the disk.
    fn covers(&self, path: &Path) -> bool;

    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The names in a directory that are not directories themselves.
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;
}
