//! Replaces files. Each is replaced in one step, and only after all of them are ready.
//!
//! Their directories are locked from the first comparison to the last replacement, so no write is lost to another.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::write_errors::{busy, refusal};
use crate::model::{Diagnostic, text};
use crate::system::{Exclusive, staged_file};

/// A file's content before and after. `None` where it does not exist.
pub struct Rewrite {
    /// With its symbolic links resolved.
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Rewrite {
    pub fn dir(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// Files whose new content is on disk beside them. Dropping this leaves them as they were.
pub struct Staged<'a> {
    files: &'a [Rewrite],
    /// `None` for a file that is to be removed.
    copies: Vec<Option<NamedTempFile>>,
    _dirs: Exclusive,
}

pub fn content(path: &Path) -> Result<Option<String>, Diagnostic> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|error| refusal(path, error)),
    }
}

/// A complete copy with the new text, beside the file that it is to replace.
fn stage(target: &Path, text: Option<&str>) -> io::Result<Option<NamedTempFile>> {
    let Some(text) = text else {
        return Ok(None);
    };

    let metadata = fs::metadata(target).ok();
    if let Some(metadata) = &metadata
        && metadata.permissions().readonly()
    {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "the file is read-only",
        ));
    }

    let mode = if metadata.is_some() { 0o600 } else { 0o666 };
    let mut builder = staged_file();
    builder.permissions(fs::Permissions::from_mode(mode));

    let mut copy = builder.tempfile_in(target.parent().unwrap_or(target))?;
    copy.write_all(text.as_bytes())?;
    if let Some(metadata) = metadata {
        // Only root may give a file away. Anyone else at least keeps the group, where they belong to it.
        let _ = fchown(copy.as_file(), Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(copy.as_file(), None, Some(metadata.gid())));
        copy.as_file().set_permissions(metadata.permissions())?;
    }

    copy.as_file().sync_all()?;
    Ok(Some(copy))
}

fn commit(target: &Path, copy: Option<NamedTempFile>) -> io::Result<()> {
    let Some(copy) = copy else {
        return fs::remove_file(target);
    };

    copy.persist(target)?;
    Ok(())
}

fn check_unchanged(files: &[Rewrite]) -> Result<(), Diagnostic> {
    for file in files {
        if content(&file.path)? != file.before {
            return Err(refusal(&file.path, "it changed after it was read")
                .help("nothing was changed; audit again to get a fix for the file as it is now"));
        }
    }

    Ok(())
}

/// Puts the old content back after `failure`, and names the files where that fails too.
fn roll_back(replaced: &[Rewrite], failure: Diagnostic) -> Diagnostic {
    let is_stuck = |file: &&Rewrite| {
        stage(&file.path, file.before.as_deref())
            .and_then(|copy| commit(&file.path, copy))
            .is_err()
    };

    let stuck = replaced.iter().filter(is_stuck);
    let stuck = text::join(stuck.map(|file| file.path.display()), ", ");

    if stuck.is_empty() {
        failure
    } else {
        failure.help(format!(
            "these files were changed; run `tfsettle undo`: {stuck}"
        ))
    }
}

impl<'a> Staged<'a> {
    pub fn new(files: &'a [Rewrite]) -> Result<Self, Diagnostic> {
        let mut paths = HashSet::new();
        if let Some(twin) = files.iter().find(|file| !paths.insert(&file.path)) {
            return Err(refusal(
                &twin.path,
                "two of the edited paths are this one file",
            ));
        }

        let dirs = Exclusive::wait_for(files.iter().map(Rewrite::dir)).map_err(busy)?;
        check_unchanged(files)?;

        let copy_of = |file: &Rewrite| {
            stage(&file.path, file.after.as_deref()).map_err(|error| refusal(&file.path, error))
        };

        Ok(Self {
            files,
            copies: files.iter().map(copy_of).collect::<Result<_, _>>()?,
            _dirs: dirs,
        })
    }

    /// An editor takes no lock, and a slow disk gives it time. So call this last before [`Self::commit`].
    pub fn check_unchanged(&self) -> Result<(), Diagnostic> {
        check_unchanged(self.files)
    }

    pub fn commit(self) -> Result<(), Diagnostic> {
        for (position, (file, copy)) in self.files.iter().zip(self.copies).enumerate() {
            if let Err(error) = commit(&file.path, copy) {
                let replaced = &self.files[..position];
                return Err(roll_back(replaced, refusal(&file.path, error)));
            }
        }

        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_is_saved_while_the_copy_is_made_is_seen() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("main.tf");
        fs::write(&path, "old").unwrap();
        let files = [Rewrite {
            path: path.clone(),
            before: Some("old".into()),
            after: Some("new".into()),
        }];

        let staged = Staged::new(&files).unwrap();
        assert!(Exclusive::try_for([dir.path()]).is_err());
        fs::write(&path, "theirs").unwrap();
        assert!(staged.check_unchanged().is_err());

        drop(staged);
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }
}
