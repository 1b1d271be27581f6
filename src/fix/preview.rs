//! The diff of one fix, at a cost that does not grow with its file.
//!
//! A large file is cut down to an excerpt that still parses: the lines near the edits, and what encloses them. The
//! excerpt is edited and redacted as a file would be, and then the line numbers are put right.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use super::excerpt::{Outline, SMALL};
use super::patch::{Edit, Patch};
use super::rejection::Rejection;
use super::{Redactor, Splice};

#[derive(Default)]
pub struct Preview {
    pub diff: Arc<str>,
    /// There are none if a changed line holds a secret.
    pub splices: Arc<[Splice]>,
}

struct FilePreview {
    diff: String,
    /// `None` if they would hold a secret.
    splices: Option<Vec<Splice>>,
}

pub struct Previewer<'a> {
    redactor: &'a Redactor<'a>,
    /// `None` for a file that is to be taken whole.
    outlines: HashMap<PathBuf, Option<Outline>>,
}

impl<'a> Previewer<'a> {
    pub fn new(redactor: &'a Redactor<'a>) -> Self {
        Self {
            redactor,
            outlines: HashMap::new(),
        }
    }

    pub fn preview(&mut self, edits: &[Edit]) -> Result<Preview, Rejection> {
        let mut by_file: BTreeMap<_, Vec<Edit>> = BTreeMap::new();
        for edit in edits {
            by_file
                .entry(&edit.span.source.path)
                .or_default()
                .push(edit.clone());
        }

        let mut diff = String::new();
        let mut splices = Some(Vec::new());
        for edits in by_file.into_values() {
            let file = self.of_file(edits)?;
            diff += &file.diff;
            match (&mut splices, file.splices) {
                (Some(all), Some(own)) => all.extend(own),
                _ => splices = None,
            }
        }

        Ok(Preview {
            diff: diff.into(),
            splices: splices.unwrap_or_default().into(),
        })
    }

    fn of_file(&mut self, edits: Vec<Edit>) -> Result<FilePreview, Rejection> {
        let redactor = self.redactor;
        let source = &edits[0].span.source;
        let outline = self.outlines.entry(source.path.clone()).or_insert_with(|| {
            // A file that is a secret as a whole is known by its whole text.
            let is_cut = source.text.len() > SMALL && !redactor.secrets.is_copy(&source.text);
            let has_blocks = !source.is_document();
            if is_cut && has_blocks {
                Outline::new(source)
            } else {
                None
            }
        });

        let in_excerpt = outline.as_ref().and_then(|outline| {
            let excerpt = outline.excerpt(source, &edits);
            let moved = edits.iter().map(|edit| excerpt.moved(edit)).collect();
            let patch = Patch::aligning(moved, outline.is_aligned).ok()?;
            Some((patch, excerpt))
        });

        let Some((patch, excerpt)) = in_excerpt else {
            let patch = Patch::new(edits)?;
            return Ok(FilePreview {
                diff: redactor.diff(&patch),
                splices: redactor.splices(&patch),
            });
        };

        let mut splices = redactor.splices(&patch);
        for splice in splices.iter_mut().flatten() {
            let skipped = excerpt.lines_cut_before(splice.line);
            splice.line += skipped;
            splice.end_line += skipped;
        }

        let diff = excerpt.renumbered(&redactor.diff(&patch));
        Ok(FilePreview { diff, splices })
    }
}
