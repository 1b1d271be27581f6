//! How much work goes into proving edits.

use crate::diagnose::Case;

/// A report proves at most this many different edits of each kind.
const REPORT_EDITS: usize = 200;
const LONG_LINE_BYTES: usize = 512 << 10;
/// Edits that cannot be tried together take an evaluation each, which may reach every instance. About so many instances
/// are evaluated for them.
const EVALUATED_INSTANCES: usize = 200_000;
/// Each evaluation also diagnoses the findings again, of which one object can have very many.
const INSTANCES_FOR_A_FINDING: usize = 4;
/// However small the configuration is, and however large, in a report and otherwise.
const MAX_EVALUATIONS: usize = 200;
const MIN_EVALUATIONS_IN_REPORT: usize = 4;
const MIN_EVALUATIONS: usize = 32;

/// Which edits to prove.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proving {
    Nothing,
    ForReport,
    /// Those that may be recommended.
    Best,
    All,
}

#[derive(Clone, Copy)]
pub struct Budget {
    /// How many different edits of each kind may be proved: remedies, `ignore_changes` and choices.
    pub edits: Option<usize>,
    /// How many evaluations of the configuration may be spent on edits that cannot be tried together.
    pub evaluations: usize,
    /// How many bytes the files may have together, counted once for each edit on a very long line. With no limit,
    /// such an edit gets no diff of its own.
    pub long_line_bytes: Option<usize>,
}

impl Budget {
    pub fn new(proving: Proving, cases: &[Case]) -> Self {
        let findings: usize = cases.iter().map(|case| case.findings.len()).sum();
        let size = cases.len() + INSTANCES_FOR_A_FINDING * findings;
        let affordable = EVALUATED_INSTANCES / size.max(1);

        let is_for_report = proving == Proving::ForReport;
        let fewest = if is_for_report {
            MIN_EVALUATIONS_IN_REPORT
        } else {
            MIN_EVALUATIONS
        };

        Self {
            edits: is_for_report.then_some(REPORT_EDITS),
            evaluations: affordable.clamp(fewest, MAX_EVALUATIONS),
            long_line_bytes: (proving != Proving::Best).then_some(LONG_LINE_BYTES),
        }
    }
}
