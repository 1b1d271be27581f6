//! Writes patches so that they can be undone.
//!
//! A record is saved before any file changes. It holds only the words that the write replaced, and hashes of the
//! files, so a secret elsewhere in a file is not copied.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use aws_lc_rs::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use similar::{DiffTag, TextDiff};

use super::patch::{FileChange, Patch};
use super::unfinished_write::{clear_killed_write, noted};
use super::write::{Rewrite, Staged, content};
use super::write_errors::{busy, refusal, unsaved};
use crate::model::Diagnostic;
use crate::system::{Exclusive, create_private_dir, save_private_under_lock};

const VERSION: u32 = 1;
/// For one directory. Older records are dropped.
const KEPT: usize = 200;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    #[serde(default)]
    files: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    path: PathBuf,
    /// SHA-256. There is none before a file is created.
    before: Option<String>,
    after: Option<String>,
    /// The start and end of a range in the new content, and what stood in its place.
    splices: Vec<(usize, usize, String)>,
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

fn fingerprint(content: &Option<String>) -> Option<String> {
    content.as_ref().map(|text| hash(text.as_bytes()))
}

fn record_number(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?;
    name.strip_suffix(".json")?.parse().ok()
}

fn was_modified_since(path: &Path, time: SystemTime) -> bool {
    let modified = path.metadata().and_then(|file| file.modified());
    modified.is_ok_and(|modified| modified >= time)
}

fn unreadable(path: &Path, why: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot read the record {}: {why}", path.display()))
        .help("nothing was changed; delete it to reach the writes before it")
}

impl Record {
    fn read(path: &Path) -> Result<Self, Diagnostic> {
        let bytes = std::fs::read(path).map_err(|error| unreadable(path, &error))?;
        let record: Self =
            serde_json::from_slice(&bytes).map_err(|error| unreadable(path, &error))?;
        if record.version > VERSION {
            Err(unreadable(path, &"it is from a later tfsettle"))
        } else {
            Ok(record)
        }
    }
}

impl Entry {
    fn of(file: &Rewrite) -> Self {
        let old = file.before.as_deref().unwrap_or_default();
        let new = file.after.as_deref().unwrap_or_default();
        let diff = TextDiff::from_words(old, new);

        let mut splices = Vec::new();
        let mut start = 0;
        for op in diff.ops() {
            let new_words = op.new_range().filter_map(|word| diff.new_slice(word));
            let end = start + new_words.map(str::len).sum::<usize>();

            if op.tag() != DiffTag::Equal {
                let old_words = op.old_range().filter_map(|word| diff.old_slice(word));
                splices.push((start, end, old_words.collect()));
            }

            start = end;
        }

        Self {
            path: file.path.clone(),
            before: fingerprint(&file.before),
            after: fingerprint(&file.after),
            splices,
        }
    }

    /// `None` if the splices do not fit `written`.
    fn restore(&self, written: &str) -> Option<String> {
        let mut text = written.to_owned();
        for (start, end, old) in self.splices.iter().rev() {
            text = [text.get(..*start)?, old, text.get(*end..)?].concat();
        }

        Some(text)
    }

    /// `None` if the file is as it was before, as after a write that was interrupted.
    fn reversal(&self, now: Option<String>) -> Result<Option<Rewrite>, Diagnostic> {
        if fingerprint(&now) == self.before {
            return Ok(None);
        }

        let restored = match &now {
            Some(written) if self.before.is_some() => self.restore(written),
            _ => None,
        };

        if fingerprint(&now) != self.after || fingerprint(&restored) != self.before {
            return Err(Diagnostic::error(format!(
                "cannot undo: {} was edited after tfsettle wrote it",
                self.path.display()
            ))
            .help("nothing was changed; take that edit back first, or undo by hand"));
        }

        Ok(Some(Rewrite {
            path: self.path.clone(),
            before: now,
            after: restored,
        }))
    }
}

/// The writes that were made from one directory.
#[derive(Clone)]
pub struct Journal {
    root: PathBuf,
    dir: Option<PathBuf>,
}

impl Journal {
    pub fn new(root: &Path, data_dir: Option<&Path>) -> Self {
        let name = hash(root.as_os_str().as_encoded_bytes());
        Self {
            root: root.to_owned(),
            dir: data_dir.map(|dir| dir.join("undo").join(&name[..32])),
        }
    }

    /// The oldest first.
    fn records(&self) -> Vec<(u64, PathBuf)> {
        let Some(Ok(entries)) = self.dir.as_ref().map(std::fs::read_dir) else {
            return Vec::new();
        };

        let mut records = Vec::new();
        for entry in entries.flatten() {
            let path = entry.path();
            if let Some(number) = record_number(&path) {
                records.push((number, path));
            }
        }

        records.sort();
        records
    }

    /// Removes what a killed write left. One that is still running is left alone.
    pub fn tidy(&self) {
        if let Some(dir) = &self.dir
            && let Ok(_records) = Exclusive::try_for([dir.as_path()])
        {
            clear_killed_write(dir);
        }

        // The writer may have been another user, whose note is out of reach.
        let _ = Exclusive::try_for([self.root.as_path()]);
    }

    /// The records are always locked before the files' directories, so two writers never wait for each other.
    fn lock(&self) -> Result<(&Path, Exclusive), Diagnostic> {
        let dir = self.dir.as_deref();
        let dir = dir.ok_or_else(|| unsaved(&"there is no home directory"))?;
        create_private_dir(dir).map_err(|error| unsaved(&error))?;

        let lock = Exclusive::wait_for([dir]).map_err(busy)?;
        clear_killed_write(dir);
        Ok((dir, lock))
    }

    fn rewrite(&self, file: &FileChange) -> Result<Rewrite, Diagnostic> {
        let path = self.root.join(&file.before.path);
        let before = Some(file.before.content_with(&file.before.text));
        let after = Some(file.after.content_with(&file.after.text));

        // Through a symbolic link, the file to replace is the one that it points to.
        match path.canonicalize() {
            Ok(path) => Ok(Rewrite {
                path,
                before,
                after,
            }),
            Err(_) if file.before.text.is_empty() => Ok(Rewrite {
                path,
                before: None,
                after,
            }),
            Err(error) => Err(refusal(&path, error)),
        }
    }

    pub fn write(&self, patch: &Patch) -> Result<(), Diagnostic> {
        let rewrites = patch.files.iter().map(|file| self.rewrite(file));
        let files: Vec<Rewrite> = rewrites.collect::<Result<_, _>>()?;

        if files.is_empty() {
            return Ok(());
        }

        let (dir, _lock) = self.lock()?;
        noted(dir, &files, || {
            let staged = Staged::new(&files)?;
            let record = self.record(dir, &files)?;
            if let Err(refused) = staged.check_unchanged() {
                let _ = std::fs::remove_file(record);
                return Err(refused);
            }

            staged.commit()
        })
    }

    /// Returns where the record is.
    fn record(&self, dir: &Path, files: &[Rewrite]) -> Result<PathBuf, Diagnostic> {
        let earlier = self.records();
        let number = earlier.last().map_or(1, |(last, _)| last.saturating_add(1));
        let path = dir.join(format!("{number}.json"));

        let record = Record {
            version: VERSION,
            files: files.iter().map(Entry::of).collect(),
        };

        let bytes = serde_json::to_vec(&record).map_err(|error| unsaved(&error))?;
        save_private_under_lock(&path, &bytes, false).map_err(|error| unsaved(&error))?;

        for (_, old) in earlier.iter().rev().skip(KEPT) {
            let _ = std::fs::remove_file(old);
        }

        Ok(path)
    }

    /// The files as they were before the writes that were made after `time`, less those edited by others since.
    pub fn originals(&self, time: SystemTime) -> HashMap<PathBuf, String> {
        let mut originals: HashMap<PathBuf, String> = HashMap::new();

        for (_, path) in self.records().iter().rev() {
            if !was_modified_since(path, time) {
                break;
            }
            let Ok(record) = Record::read(path) else {
                continue;
            };

            for entry in record.files {
                let now = match originals.get(&entry.path) {
                    Some(restored) => Some(restored.clone()),
                    None => content(&entry.path).ok().flatten(),
                };

                if let Ok(Some(reversal)) = entry.reversal(now)
                    && let Some(original) = reversal.after
                {
                    originals.insert(reversal.path, original);
                }
            }
        }

        originals
    }

    /// Takes back the last write, and returns the files that it restored. There are none if they were restored already.
    pub fn undo(&self) -> Result<Vec<PathBuf>, Diagnostic> {
        let nothing = || {
            Diagnostic::error(format!(
                "there is nothing to undo in {}",
                self.root.display()
            ))
        };

        self.tidy();
        if self.records().is_empty() {
            return Err(nothing());
        }

        let (dir, _lock) = self.lock()?;
        let (_, path) = self.records().pop().ok_or_else(nothing)?;

        let mut files = Vec::new();
        for entry in Record::read(&path)?.files {
            let now = content(&entry.path)?;
            files.extend(entry.reversal(now)?);
        }

        noted(dir, &files, || {
            let staged = Staged::new(&files)?;
            staged.check_unchanged()?;
            staged.commit()
        })?;

        std::fs::remove_file(&path)
            .map_err(|error| unreadable(&path, &error).help("the files are restored"))?;
        let relative = |path: &Path| path.strip_prefix(&self.root).unwrap_or(path).to_owned();
        Ok(files.iter().map(|file| relative(&file.path)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::save_private;

    #[test]
    fn a_record_of_version_1_is_undone() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("main.tf");
        let journal = Journal::new(dir.path(), Some(dir.path()));
        let record = serde_json::json!({"version": 1, "files": [
            {"path": file, "before": hash(b"a = 1\n"), "after": hash(b"a = 22\n"), "splices": [[4, 6, "1"]]}]});
        std::fs::write(&file, "a = 22\n").unwrap();
        save_private(
            &journal.dir.as_ref().unwrap().join("1.json"),
            record.to_string().as_bytes(),
            false,
        )
        .unwrap();

        journal.undo().unwrap();
        assert_eq!(std::fs::read_to_string(file).unwrap(), "a = 1\n");
    }
}
