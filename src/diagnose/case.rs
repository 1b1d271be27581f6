//! An object together with its diagnosis.

use super::verdict::{Diagnosis, diagnose};
use super::{Finding, Subject, Unchecked};
use crate::config::BlockId;
use crate::model::{Address, text};

pub struct Case {
    pub subject: Subject,
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
}

impl Case {
    pub fn new(subject: Subject) -> Self {
        let mut case = Self {
            subject,
            findings: Vec::new(),
            unchecked: Vec::new(),
        };

        case.diagnose();
        case
    }

    /// `cases` are in the order of their addresses.
    pub fn position(cases: &[Self], address: &Address) -> Option<usize> {
        let found = cases.binary_search_by(|case| case.subject.address.cmp(address));
        found.ok()
    }

    pub fn block(&self) -> Option<BlockId> {
        Some(self.subject.instance()?.resource.id())
    }

    /// Judges the subject as it is now.
    pub fn diagnose(&mut self) {
        let Diagnosis {
            mut findings,
            mut unchecked,
        } = diagnose(&self.subject);

        // A large audit keeps very many of these, and they repeat a few sentences.
        findings.shrink_to_fit();
        unchecked.shrink_to_fit();
        for finding in &mut findings {
            finding.evidence.shrink_to_fit();
            for line in finding.evidence.iter_mut().chain([&mut finding.summary]) {
                *line = text::shared(line);
            }
        }

        self.findings = findings;
        self.unchecked = unchecked;
    }
}
