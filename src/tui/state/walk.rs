//! The guided walk, and the log of what was done.

use super::{Id, Session};
use crate::audit::FindingView;
use crate::diagnose::Verdict;

/// One row of the list as it was when the walk began.
pub struct Stop {
    pub verdict: Verdict,
    pub findings: Vec<Id>,
}

/// History its last stop it shows the summary.
#[derive(Default)]
pub struct Walk {
    pub stops: Vec<Stop>,
    pub at: usize,
    pub choice: usize,
    /// Where in the log it began.
    pub first_entry: usize,
}

#[derive(Clone)]
pub struct LogEntry {
    pub finding: Id,
    pub title: String,
    /// For the user to run.
    pub commands: Vec<String>,
    /// It changed files, and so can be undone.
    pub is_written: bool,
}

#[derive(Default)]
pub struct Log(pub Vec<LogEntry>);

impl Walk {
    /// What is left of a stop. A finding that outlasts its own fix, as one does until an apply, is not asked about again.
    pub fn open_at<'a>(
        &'a self,
        stop: usize,
        session: &'a Session,
        log: &'a Log,
    ) -> impl Iterator<Item = &'a FindingView> {
        self.stops.get(stop).into_iter().flat_map(move |stop| {
            let ids = stop.findings.iter().filter(|id| {
                !log.0
                    .iter()
                    .skip(self.first_entry)
                    .any(|entry| entry.is_written && entry.finding == **id)
            });

            ids.filter_map(|id| session.finding(id))
                .filter(|found| found.verdict == stop.verdict && found.accepted.is_none())
        })
    }

    pub fn is_over(&self) -> bool {
        self.at >= self.stops.len()
    }
}

impl Log {
    /// Each once, and a plain apply or plan last.
    pub fn commands(&self, tool: &str) -> Vec<String> {
        let apply = format!("{tool} apply");
        let mut seen = std::collections::HashSet::new();
        let mut all: Vec<String> = self
            .0
            .iter()
            .flat_map(|entry| &entry.commands)
            .filter(|command| seen.insert(*command))
            .cloned()
            .collect();

        all.sort_by_key(|command| *command == apply);
        all.extend((!self.0.is_empty()).then(|| format!("{tool} plan")));
        all
    }
}
