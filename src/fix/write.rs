//! Replaces files. Each is replaced in one step, and only after all of them are ready.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::model::{Diagnostic, text};

/// A file's content before and after. `None` where it does not exist.
pub struct Rewrite {
    /// With its symbolic links resolved.
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

pub fn refusal(path: &Path, why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot write {}: {why}", path.display())).help("nothing was changed")
}

pub fn content(path: &Path) -> Result<Option<String>, Diagnostic> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|error| refusal(path, error)),
    }
}

/// A complete copy with the new text, beside the file that it is to replace.
fn stage(target: &Path, text: Option<&str>) -> io::Result<Option<NamedTempFile>> {
    let (metadata, Some(text)) = (fs::metadata(target).ok(), text) else {
        return Ok(None);
    };
    if metadata
        .as_ref()
        .is_some_and(|metadata| metadata.permissions().readonly())
    {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "the file is read-only",
        ));
    }
    let mut builder = tempfile::Builder::new();
    builder
        .prefix(".tfsettle")
        .permissions(fs::Permissions::from_mode(if metadata.is_some() {
            0o600
        } else {
            0o666
        }));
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
    copy.map_or_else(
        || fs::remove_file(target),
        |copy| Ok(copy.persist(target).map(drop)?),
    )
}

/// `when_ready` is called once every copy is on disk, and before the first takes its place.
pub fn rewrite(
    files: &[Rewrite],
    when_ready: impl FnOnce() -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    let mut staged = Vec::new();
    for (position, file) in files.iter().enumerate() {
        if files[..position]
            .iter()
            .any(|other| other.path == file.path)
        {
            return Err(refusal(
                &file.path,
                "two of the edited paths are this one file",
            ));
        }
        if content(&file.path)? != file.before {
            return Err(refusal(&file.path, "it changed after it was read")
                .help("nothing was changed; audit again to get a fix for the file as it is now"));
        }
        staged.push(
            stage(&file.path, file.after.as_deref()).map_err(|error| refusal(&file.path, error))?,
        );
    }
    when_ready()?;
    for (position, (file, copy)) in files.iter().zip(staged).enumerate() {
        if let Err(error) = commit(&file.path, copy) {
            let is_stuck = |file: &&Rewrite| {
                stage(&file.path, file.before.as_deref())
                    .and_then(|copy| commit(&file.path, copy))
                    .is_err()
            };
            let stuck = text::join(
                files[..position]
                    .iter()
                    .filter(is_stuck)
                    .map(|file| file.path.display()),
                ", ",
            );
            let refusal = refusal(&file.path, error);
            return Err(if stuck.is_empty() {
                refusal
            } else {
                refusal.help(format!(
                    "these files were changed; run `tfsettle undo`: {stuck}"
                ))
            });
        }
    }
    Ok(())
}
