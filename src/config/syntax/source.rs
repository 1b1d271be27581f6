//! Source text, and places in it.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::scan;
use crate::model::{Diagnostic, Location};

/// The text of a file as it was read, less its byte order mark.
pub struct Source {
    /// Relative to the audited directory, unless the user gave it otherwise.
    pub path: PathBuf,
    pub text: String,
    pub bom: bool,
    /// False for copies that Terraform or Terragrunt would overwrite, and for text that is no file.
    pub editable: bool,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: &str, editable: bool) -> Arc<Self> {
        let bare = text.strip_prefix('\u{feff}');
        let bom = bare.is_some();
        let text = bare.unwrap_or(text).to_owned();
        Arc::new(Self {
            path: path.into(),
            text,
            bom,
            editable,
            line_starts: OnceLock::new(),
        })
    }

    /// The file's content if its text were `text`.
    pub fn content_with(&self, text: &str) -> String {
        format!("{}{text}", if self.bom { "\u{feff}" } else { "" })
    }

    /// YAML or a template, which only a function reads.
    pub fn is_document(&self) -> bool {
        let extension = self.path.extension().and_then(|text| text.to_str());
        matches!(extension, Some("yaml" | "yml" | "tftpl" | "tpl" | "tmpl"))
    }

    pub fn is_json(&self) -> bool {
        self.path
            .extension()
            .is_some_and(|extension| extension == "json")
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        Span {
            source: self.clone(),
            range,
        }
    }

    pub fn whole(self: &Arc<Self>) -> Span {
        self.span(0..self.text.len())
    }

    fn line_of(&self, offset: usize) -> usize {
        let starts = self.line_starts.get_or_init(|| {
            self.text
                .match_indices('\n')
                .map(|(at, _)| at + 1)
                .collect()
        });

        starts.partition_point(|start| *start <= offset) + 1
    }
}

#[derive(Clone)]
pub struct Span {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl Span {
    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// A part of this span, given by offsets from its start.
    pub fn slice(&self, range: Range<usize>) -> Self {
        self.source
            .span(self.range.start + range.start..self.range.start + range.end)
    }

    pub fn location(&self) -> Location {
        Location {
            file: self.source.path.clone(),
            line: self.source.line_of(self.range.start),
        }
    }

    /// An error that shows this span's first line.
    pub fn error(&self, summary: impl Into<String>) -> Diagnostic {
        let location = self.location();
        let masked = scan::mask_literals(&self.source.path, &self.source.text);
        let snippet = masked
            .lines()
            .nth(location.line - 1)
            .map(|line| line.trim().chars().take(160).collect());

        Diagnostic {
            location: Some(location),
            snippet,
            ..Diagnostic::error(summary)
        }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.location())
    }
}
