//! Errors and warnings for the user.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize, Serializer};

use super::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// A line of a file. The path is relative to the audited directory where it can be.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    pub line: usize,
}

fn lossy<S: Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// What went wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub summary: String,
    pub location: Option<Location>,
    /// The line at `location`, with its literal text masked, since a broken file cannot say what is secret.
    pub snippet: Option<String>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            summary: summary.into(),
            location: None,
            snippet: None,
            help: None,
        }
    }

    pub fn warning(summary: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(summary)
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    pub fn at(self, file: impl Into<PathBuf>, line: usize) -> Self {
        Self {
            location: Some(Location {
                file: file.into(),
                line,
            }),
            ..self
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}",
            text::printable(&self.file.to_string_lossy()),
            self.line
        )
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = if self.severity == Severity::Error {
            "error"
        } else {
            "warning"
        };

        write!(f, "{severity}: {}", text::printable(&self.summary))?;
        if let Some(location) = &self.location {
            write!(f, "\n  at {location}")?;
        }

        if let Some(snippet) = &self.snippet {
            write!(f, "\n   | {}", text::printable(snippet))?;
        }

        if let Some(help) = &self.help {
            write!(f, "\n  help: {}", text::printable(help))?;
        }

        Ok(())
    }
}
