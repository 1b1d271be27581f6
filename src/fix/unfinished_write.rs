//! Notes the directories of a write while it lasts, so that a later run can clear up after a killed one.

use std::path::{Path, PathBuf};

use super::write::Rewrite;
use super::write_errors::unsaved;
use crate::model::Diagnostic;
use crate::system::{Exclusive, save_private_under_lock};

const UNDERWAY: &str = "underway.json";

/// Clears the directories in which a killed write may have staged files. The caller has locked `records`.
pub fn clear_killed_write(records: &Path) {
    let note = records.join(UNDERWAY);
    let Ok(bytes) = std::fs::read(&note) else {
        return;
    };

    let dirs: Vec<PathBuf> = serde_json::from_slice(&bytes).unwrap_or_default();

    // Taking a directory clears it, so one that is busy has been cleared by its holder.
    for dir in &dirs {
        let _ = Exclusive::try_for([dir.as_path()]);
    }

    let _ = std::fs::remove_file(note);
}

/// Runs `write` with a note of where `files` are. The caller has locked `records`.
pub fn noted(
    records: &Path,
    files: &[Rewrite],
    write: impl FnOnce() -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    let note = records.join(UNDERWAY);
    let dirs: Vec<&Path> = files.iter().map(Rewrite::dir).collect();
    let bytes = serde_json::to_vec(&dirs).map_err(|error| unsaved(&error))?;
    save_private_under_lock(&note, &bytes, true).map_err(|error| unsaved(&error))?;

    let written = write();
    let _ = std::fs::remove_file(note);
    written
}
