//! Runs an audit, or reads the snapshot that takes its place.

use std::sync::Arc;

use super::{Review, Snapshot};
use crate::audit::{Audit, Options, Run, Watch};
use crate::model::Diagnostic;

/// Makes a run of its own.
pub fn review(options: &Options, watch: Watch) -> Result<Arc<dyn Review>, Diagnostic> {
    Ok(match &options.snapshot {
        Some(input) => Arc::new(Snapshot::read(input)?),
        None => Arc::new(Audit::new(&Run::new(options)?, options, watch)?),
    })
}
