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

use super::Patch;
use super::unfinished_write::{clear_killed_write, noted};
use super::write::{Rewrite, Staged, busy, content, refusal};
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

fn unreadable(path: &Path, why: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot read the record {}: {why}", path.display()))
        .help("nothing was changed; delete it to reach the writes before it")
}

pub(super) fn unsaved(why: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot save the record for undo: {why}"))
        .help("nothing was changed; point XDG_DATA_HOME at a writable directory")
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
    fn of(
        Rewrite {
            path,
            before,
            after,
        }: &Rewrite,
    ) -> Self {
        let [old, new] = [before, after].map(|text| text.as_deref().unwrap_or_default());
        let diff = TextDiff::from_words(old, new);
        let mut at = 0;
        let mut splices = Vec::new();
        for op in diff.ops() {
            let length: usize = op
                .new_range()
                .filter_map(|word| diff.new_slice(word))
                .map(str::len)
                .sum();

            if op.tag() != DiffTag::Equal {
                splices.push((
                    at,
                    at + length,
                    op.old_range()
                        .filter_map(|word| diff.old_slice(word))
                        .collect(),
                ));
            }

            at += length;
        }

        Self {
            path: path.clone(),
            before: fingerprint(before),
            after: fingerprint(after),
            splices,
        }
    }

    /// `None` if the file is as it was before, as after a write that was interrupted.
    fn reversal(&self, now: Option<String>) -> Result<Option<Rewrite>, Diagnostic> {
        if fingerprint(&now) == self.before {
            return Ok(None);
        }

        let restore = |text: &String| {
            self.splices
                .iter()
                .rev()
                .try_fold(text.clone(), |text, (start, end, old)| {
                    Some([text.get(..*start)?, old, text.get(*end..)?].concat())
                })
        };

        let restored = now
            .as_ref()
            .filter(|_| self.before.is_some())
            .and_then(restore);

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
        let entries = self
            .dir
            .iter()
            .flat_map(std::fs::read_dir)
            .flatten()
            .flatten();

        let numbered = entries.filter_map(|entry| {
            Some((
                entry
                    .file_name()
                    .to_str()?
                    .strip_suffix(".json")?
                    .parse()
                    .ok()?,
                entry.path(),
            ))
        });

        let mut records: Vec<_> = numbered.collect();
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

    pub fn write(&self, patch: &Patch) -> Result<(), Diagnostic> {
        let of_change = |file: &super::patch::FileChange| {
            let path = self.root.join(&file.before.path);
            let [before, after] =
                [&file.before, &file.after].map(|source| Some(source.content_with(&source.text)));

            // Through a symbolic link, the file to replace is the one that it points to.
            match path.canonicalize() {
                Err(_) if file.before.text.is_empty() => Ok(Rewrite {
                    path,
                    before: None,
                    after,
                }),
                found => Ok(Rewrite {
                    path: found.map_err(|error| refusal(&path, error))?,
                    before,
                    after,
                }),
            }
        };

        let files: Vec<Rewrite> = patch
            .files
            .iter()
            .map(of_change)
            .collect::<Result<_, Diagnostic>>()?;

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
        let is_later = |path: &PathBuf| {
            path.metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|made| made >= time)
        };

        let later = self
            .records()
            .into_iter()
            .rev()
            .map(|(_, path)| path)
            .take_while(is_later);

        let mut originals = HashMap::new();
        for entry in later
            .flat_map(|path| Record::read(&path))
            .flat_map(|record| record.files)
        {
            let now = originals
                .get(&entry.path)
                .cloned()
                .or_else(|| content(&entry.path).ok()?);

            originals.extend(
                entry
                    .reversal(now)
                    .ok()
                    .flatten()
                    .and_then(|file| Some((file.path, file.after?))),
            );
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
        let reversal = |entry: &Entry| {
            content(&entry.path)
                .and_then(|now| entry.reversal(now))
                .transpose()
        };

        let files: Vec<Rewrite> = Record::read(&path)?
            .files
            .iter()
            .filter_map(reversal)
            .collect::<Result<_, _>>()?;

        noted(dir, &files, || {
            let staged = Staged::new(&files)?;
            staged.check_unchanged()?;
            staged.commit()
        })?;

        std::fs::remove_file(&path)
            .map_err(|error| unreadable(&path, &error).help("the files are restored"))?;
        Ok(files
            .into_iter()
            .map(|file| {
                file.path
                    .strip_prefix(&self.root)
                    .unwrap_or(&file.path)
                    .to_owned()
            })
            .collect())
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
