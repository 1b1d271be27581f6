//! The user's own files for tfsettle. None is ever looked for in the directory under audit.

use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::config::{Environment, bounded};
use crate::model::Diagnostic;

/// The demo has no environment, and is to be the same for everyone.
fn user_dir(kind: &str, env: &Environment) -> Option<PathBuf> {
    let dir = dirs::config_dir().filter(|dir| dir.is_absolute() && !env.0.is_empty())?;
    Some(dir.join("tfsettle").join(kind))
}

/// Adds a file to [`user_files`], and returns its path. One that is there already stays as it is.
pub fn add_user_file(
    kind: &str,
    name: &str,
    text: &str,
    env: &Environment,
) -> Result<PathBuf, Diagnostic> {
    let dir = user_dir(kind, env)
        .ok_or_else(|| Diagnostic::error("there is no config directory to save it in"))?;
    let path = dir.join(format!("{name}.toml"));

    match save_private(&path, text.as_bytes(), false) {
        Ok(()) => Ok(path),
        Err(error) => Err(Diagnostic::error(format!(
            "cannot create {}: {error}",
            path.display()
        ))),
    }
}

/// The `.toml` files of one kind in the user's config directory, in the order of their names.
pub fn user_files(kind: &str, env: &Environment) -> Vec<PathBuf> {
    let entries = user_dir(kind, env)
        .and_then(|dir| std::fs::read_dir(dir).ok())
        .into_iter()
        .flatten();

    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "toml")
    });

    paths.sort();
    paths
}

/// A file in version 1 of one of our formats. `what` names the format in errors.
pub fn read_toml<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T, Diagnostic> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<u32>,
    }

    let bytes = bounded::read(path, bounded::MAX_FILE).map_err(|error| {
        Diagnostic::error(format!(
            "cannot read the {what} {}: {error}",
            path.display()
        ))
    })?;

    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let invalid = |error| toml_diagnostic(&error, &text, path, what);

    let versioned: Versioned = toml::from_str(&text).map_err(invalid)?;
    match versioned.version.unwrap_or(1) {
        1 => toml::from_str(&text).map_err(invalid),
        other => Err(Diagnostic::error(format!(
            "the {what} {} is version {other}, and tfsettle reads version 1",
            path.display()
        ))),
    }
}

fn toml_diagnostic(error: &toml::de::Error, text: &str, path: &Path, what: &str) -> Diagnostic {
    let offset = error.span().unwrap_or_default().start;
    let before = text.bytes().take(offset);
    let line = 1 + before.filter(|byte| *byte == b'\n').count();

    // A string where something else belongs is quoted by the parser, and may be a credential.
    let misplaced = error
        .message()
        .strip_prefix("invalid type: string")
        .and_then(|rest| rest.rsplit_once(", expected"));
    let message = match misplaced {
        Some((_, wanted)) => format!("found a string, expected{wanted}"),
        None => error.message().to_owned(),
    };

    Diagnostic::error(format!("the {what} is not valid: {message}")).at(path, line)
}

pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)
}

/// It appears whole or not at all, and only its owner can read it.
pub fn save_private(path: &Path, bytes: &[u8], may_replace: bool) -> io::Result<()> {
    let dir = path.parent().ok_or(io::ErrorKind::NotFound)?;
    create_private_dir(dir)?;

    // The lock only keeps the staged file from being taken for a stray, so a busy directory is no reason to stop.
    let _lock = super::Exclusive::wait_for([&*Path::new(".").join(dir)]);
    save_private_under_lock(path, bytes, may_replace)
}

/// The same, for a caller that holds the file's directory.
pub fn save_private_under_lock(path: &Path, bytes: &[u8], may_replace: bool) -> io::Result<()> {
    let dir = path.parent().ok_or(io::ErrorKind::NotFound)?;
    let mut file = super::staged_file().tempfile_in(dir)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;

    if may_replace {
        file.persist(path)?;
    } else {
        file.persist_noclobber(path)?;
    }

    Ok(())
}
