//! Which files a function call may read, as far as its syntax shows.

use std::path::Path;

use wildmatch::WildMatch;

use super::syntax::{Expr, ExprKind, Part};

/// Whether the result depends on the content of the file that the first argument names.
pub fn reads_file(function: &str) -> bool {
    let reads_names = matches!(function, "fileexists" | "fileset");
    function == "templatefile" || (function.starts_with("file") && !reads_names)
}

pub fn is_module_file(path: &Path) -> bool {
    let path = path.to_string_lossy();
    let native = path.trim_end_matches(".json");

    native.ends_with(".tf") || native.ends_with(".tofu")
}

/// The files that an argument can name, whatever is interpolated into it and wherever it starts.
pub struct FilePattern(WildMatch);

impl FilePattern {
    pub fn any() -> Self {
        Self(WildMatch::new("*"))
    }

    pub fn of(argument: &Expr) -> Self {
        let piece = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            _ => "*".to_owned(),
        };

        let pattern = match &argument.kind {
            ExprKind::String(text) => text.to_string(),
            ExprKind::Template(parts) => parts.iter().map(piece).collect(),
            _ => return Self::any(),
        };

        // Only what follows the last `./`, `../` or `//` is sure to be in the cleaned path.
        let pattern = pattern.replace('\\', "/").replace("//", "/./");
        let tail = pattern.rsplit("./").next().unwrap_or_default();

        // An absolute path may name the file from above the root module.
        if tail.starts_with('/') {
            let name = tail.rsplit('/').next().unwrap_or_default();
            return Self(WildMatch::new(&format!("*{name}")));
        }

        Self(WildMatch::new(&format!("*{tail}")))
    }

    /// `file` starts at the root module.
    pub fn fits(&self, file: &Path) -> bool {
        self.0.matches(&format!("/{}", file.display()))
    }
}
