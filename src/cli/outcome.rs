//! What the commands that audit have in common: progress, then messages, output and an exit code.

use std::io::{self, BufWriter};
use std::sync::Arc;

use super::progress::watched;
use super::{complain, print};
use crate::audit::{self, FailOn, Options, Report, Review};
use crate::model::Diagnostic;

pub type Exit = Result<u8, Diagnostic>;

/// Progress is shown until `work` is done too.
pub fn reviewed<T>(
    options: &Options,
    work: impl FnOnce(&dyn Review) -> T,
) -> Result<(Arc<dyn Review>, T), Diagnostic> {
    watched(|watch| {
        let review = audit::review(options, watch)?;
        Ok((review.clone(), work(&*review)))
    })
}

pub fn conclude(
    report: &Report,
    failing: &[FailOn],
    write: impl FnOnce(&mut BufWriter<io::StdoutLock>) -> io::Result<()>,
) -> Exit {
    for diagnostic in &report.diagnostics {
        complain(diagnostic);
    }

    print(write).map(|()| report.exit_code(failing))
}
