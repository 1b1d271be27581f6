//! Keeps writers of one directory apart, and clears away what a killed one left there.
//!
//! The lock is on the directory itself. It leaves no file, and ends with the process that holds it.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const STAGED_PREFIX: &str = ".tfsettle-staged-";
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(10);

/// Names a file that is to take another's place once it is whole.
pub fn staged_file() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(STAGED_PREFIX);
    builder
}

/// Another process is writing in this directory.
#[derive(Debug)]
pub struct Busy(pub PathBuf);

/// Directories that no other tfsettle writes in until this is dropped.
pub struct Exclusive {
    _locked: Vec<File>,
}

impl Exclusive {
    /// Waits a few seconds for each directory that is taken.
    pub fn wait_for<'a>(dirs: impl IntoIterator<Item = &'a Path>) -> Result<Self, Busy> {
        Self::take(dirs, PATIENCE)
    }

    /// Taking a directory, in either way, also removes what a killed writer staged there.
    pub fn try_for<'a>(dirs: impl IntoIterator<Item = &'a Path>) -> Result<Self, Busy> {
        Self::take(dirs, Duration::ZERO)
    }

    fn take<'a>(
        dirs: impl IntoIterator<Item = &'a Path>,
        patience: Duration,
    ) -> Result<Self, Busy> {
        // By inode, since two paths can be one directory, and every process must lock in the same order.
        let open = |dir: &'a Path| {
            let handle = File::open(dir).ok()?;
            let metadata = handle.metadata().ok()?;
            Some(((metadata.dev(), metadata.ino()), (dir, handle)))
        };

        let by_inode: BTreeMap<_, _> = dirs.into_iter().filter_map(open).collect();

        let mut locked = Vec::new();
        for (dir, handle) in by_inode.into_values() {
            match lock(&handle, patience) {
                Ok(()) => {
                    remove_strays(dir);
                    locked.push(handle);
                }
                Err(TryLockError::WouldBlock) => return Err(Busy(dir.to_owned())),
                // The file system has no locks. Writers still compare each file just before they replace it.
                Err(TryLockError::Error(_)) => {}
            }
        }

        Ok(Self { _locked: locked })
    }
}

fn lock(dir: &File, patience: Duration) -> Result<(), TryLockError> {
    let deadline = Instant::now() + patience;
    loop {
        match dir.try_lock() {
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(PAUSE),
            result => return result,
        }
    }
}

/// A living writer holds the lock, so whatever is staged here belongs to a dead one.
fn remove_strays(dir: &Path) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name
            .as_encoded_bytes()
            .starts_with(STAGED_PREFIX.as_bytes())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
