//! The guided walk.

use crate::audit::FindingView;
use crate::diagnose::Verdict;
use crate::tui::log::Log;
use crate::tui::session::{Id, Session};

/// One row of the list as it was when the walk began.
pub struct Stop {
    pub verdict: Verdict,
    pub findings: Vec<Id>,
}

/// Past its last stop it shows the summary.
#[derive(Default)]
pub struct Walk {
    pub stops: Vec<Stop>,
    pub at: usize,
    pub choice: usize,
    /// Where in the log it began.
    pub first_entry: usize,
}

impl Walk {
    /// What is left of a stop. A finding that outlasts its own fix, as one does until an apply, is not asked about again.
    pub fn open_at<'a>(
        &'a self,
        stop: usize,
        session: &'a Session,
        log: &'a Log,
    ) -> impl Iterator<Item = &'a FindingView> {
        self.stops.get(stop).into_iter().flat_map(move |stop| {
            stop.findings
                .iter()
                .filter(|id| !self.has_written(id, log))
                .filter_map(|id| session.finding(id))
                .filter(|found| found.verdict == stop.verdict && found.accepted.is_none())
        })
    }

    fn has_written(&self, finding: &Id, log: &Log) -> bool {
        let mut own_entries = log.0.iter().skip(self.first_entry);
        own_entries.any(|entry| entry.is_written && entry.finding == *finding)
    }

    pub fn is_over(&self) -> bool {
        self.at >= self.stops.len()
    }
}
