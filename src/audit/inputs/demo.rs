//! The built-in sample: five reported problems and one real drift, with a recorded state and plan.

use include_dir::{Dir, include_dir};
use tempfile::TempDir;

use super::Options;
use crate::model::Diagnostic;

static SAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/demo");

/// The copy lasts as long as the returned directory.
pub fn unpack() -> Result<(TempDir, Options), Diagnostic> {
    let unpacked = tempfile::Builder::new()
        .prefix("tfsettle-demo-")
        .tempdir()
        .and_then(|dir| SAMPLE.extract(&dir).map(|()| dir));

    let dir = unpacked.map_err(|error| {
        Diagnostic::error(format!("cannot make a scratch copy of the demo: {error}"))
            .help("point TMPDIR at a writable directory")
    })?;

    let file = |name| Some(dir.path().join(name).into());
    let options = Options {
        dir: dir.path().to_owned(),
        data_dir: Some(dir.path().join(".records")),
        plan: file("plan.json"),
        schema: file("schema.json"),
        ..Options::default()
    };

    Ok((dir, options))
}
