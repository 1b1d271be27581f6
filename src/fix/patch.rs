//! Byte-range edits, and the files that result from them.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::layout;
use crate::config::syntax::{self, Body, Source, Span};

#[derive(Clone, Debug)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn replace(span: &Span, text: impl Into<String>) -> Self {
        Self {
            span: span.clone(),
            text: text.into(),
        }
    }

    pub fn insert(source: &Arc<Source>, at: usize, text: impl Into<String>) -> Self {
        Self {
            span: source.span(at..at),
            text: text.into(),
        }
    }

    fn identity(&self) -> (&std::path::Path, usize, usize, &str) {
        (
            &self.span.source.path,
            self.span.range.start,
            self.span.range.end,
            &self.text,
        )
    }

    /// Two insertions at one place also clash: each may be a `lifecycle` block.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let (a, b) = (&self.span.range, &other.span.range);
        self.span.source.path == other.span.source.path
            && (a.start == b.start || (a.start < b.end && b.start < a.end))
    }
}

impl PartialEq for Edit {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Edit {}

impl Hash for Edit {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// A file before and after. The new text is known to parse.
#[derive(Clone)]
pub struct FileChange {
    pub before: Arc<Source>,
    pub after: Arc<Source>,
}

#[derive(Clone, Default)]
pub struct Patch {
    pub edits: Vec<Edit>,
    pub files: Vec<FileChange>,
}

/// Files can be large, so a patch equals only itself.
impl PartialEq for Patch {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

pub(super) fn parse(source: &Arc<Source>) -> Option<Body> {
    let is_values = source
        .path
        .to_string_lossy()
        .trim_end_matches(".json")
        .rsplit('.')
        .next()
        .is_none_or(|end| end != "tf" && end != "tofu");
    if is_values {
        syntax::parse_values_file(source)
    } else {
        syntax::parse_module_file(source)
    }
    .ok()
}

impl Patch {
    pub fn new(edits: Vec<Edit>) -> Result<Self, String> {
        let mut by_file: BTreeMap<_, Vec<&Edit>> = BTreeMap::new();
        edits.iter().for_each(|edit| {
            by_file
                .entry(&edit.span.source.path)
                .or_default()
                .push(edit)
        });
        let files = by_file
            .into_values()
            .map(splice)
            .collect::<Result<_, _>>()?;
        Ok(Self { edits, files })
    }

    /// Adds `text` to the end of a file that is not HCL, and that need not exist.
    pub fn appending(before: Arc<Source>, text: &str) -> Self {
        let after = Source::new(
            &before.path,
            &before.content_with(&format!("{}{text}", before.text)),
            true,
        );
        Self {
            edits: Vec::new(),
            files: vec![FileChange { before, after }],
        }
    }

    /// This patch and then `later`, which was made against its result.
    pub fn followed_by(mut self, later: &Self) -> Self {
        for change in &later.files {
            match self
                .files
                .iter_mut()
                .find(|earlier| earlier.before.path == change.before.path)
            {
                Some(earlier) => earlier.after = change.after.clone(),
                None => self.files.push(change.clone()),
            }
        }
        Self {
            edits: Vec::new(),
            files: self.files,
        }
    }

    pub fn is_editable(&self) -> bool {
        self.files.iter().all(|file| file.before.editable)
    }
}

fn splice(mut edits: Vec<&Edit>) -> Result<FileChange, String> {
    edits.sort_by_key(|edit| (edit.span.range.start, edit.span.range.end));
    let before = edits[0].span.source.clone();
    let (mut text, mut done) = (String::new(), 0);
    for edit in edits {
        if edit.span.range.start < done || edit.span.source.text != before.text {
            return Err("its edits overlap".into());
        }
        text.extend([&before.text[done..edit.span.range.start], &edit.text]);
        done = edit.span.range.end;
    }
    text.push_str(&before.text[done..]);
    // A file that was aligned stays so. Any other is left as its author has it.
    if !before.is_json() && layout::align(&before.text) == before.text {
        text = layout::align(&text);
    }
    let after = Source::new(&before.path, &before.content_with(&text), before.editable);
    parse(&after).ok_or_else(|| format!("{} would no longer parse", before.path.display()))?;
    Ok(FileChange { before, after })
}
