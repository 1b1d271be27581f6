//! Proposes the fixes of an audit, and joins the recommended ones into one patch.

use std::collections::HashSet;

use super::patch::Taken;
use super::proof::{self, Intent, Trials};
use super::trial::InMemory;
use super::{Audited, Budget, Bulk, Fix, Fixes, Patch, Proposer, Proving, Safety};
use crate::config::Evaluator;
use crate::diagnose::{Case, Finding};
use crate::model::{Address, Path};

/// Which edits to make.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The recommended ones that are safe.
    Safe,
    /// All the recommended ones.
    Unsafe,
    /// The choices of one kind, and nothing else.
    Chosen(Bulk),
}

/// An edit, and the first finding that it was made for.
pub struct Made {
    pub fix: Fix,
    pub address: Address,
    pub path: Path,
}

impl Scope {
    fn takes(self, fix: &Fix) -> bool {
        let is_within = match self {
            Self::Safe => fix.recommended && fix.safety == Safety::Safe,
            Self::Unsafe => fix.recommended,
            Self::Chosen(bulk) => fix.bulk == Some(bulk),
        };

        is_within && fix.is_edit()
    }

    fn proving(self) -> Proving {
        match self {
            Self::Safe | Self::Unsafe => Proving::Best,
            Self::Chosen(_) => Proving::All,
        }
    }
}

/// A fix that is to be made for a finding.
type Wanted<'a> = (&'a Fix, &'a Case, &'a Finding);

impl Audited<'_> {
    /// Only the cases whose index is `wanted` get any.
    pub fn fixes(&self, proving: Proving, wanted: &dyn Fn(usize) -> bool) -> Fixes {
        self.propose(&InMemory::new(self), proving, wanted)
    }

    fn propose(
        &self,
        trials: &dyn Trials,
        proving: Proving,
        wanted: &dyn Fn(usize) -> bool,
    ) -> Fixes {
        let _timer = tracing::info_span!("fixes").entered();

        let proposer = Proposer {
            config: self.config,
            cases: self.cases,
            is_targeted: self.is_targeted,
            wanted,
            tracer: Evaluator::tracer(self.config, self.objects),
            redactor: &self.redactor,
            trials,
            budget: Budget::new(proving, self.cases),
            with_choices: proving != Proving::Best,
            tool: &self.tool,
        };

        proposer.propose()
    }

    /// As many of the edits in `scope` as hold together, for the findings that are `open`. `None` if there is none.
    /// Those that are left out can be tried on the audit that results.
    pub fn next_patch(
        &self,
        scope: Scope,
        is_open: impl Fn(&Case, &Finding) -> bool,
    ) -> Option<(Patch, Vec<Made>)> {
        let trials = InMemory::new(self);
        let by_case = self.propose(&trials, scope.proving(), &|_| true).by_case;

        let mut wanted: Vec<Wanted> = Vec::new();
        for (case, by_finding) in self.cases.iter().zip(&by_case) {
            let findings = case.findings.iter().zip(by_finding);
            for (finding, fixes) in findings.filter(|(finding, _)| is_open(case, finding)) {
                let taken = fixes.iter().find(|fix| scope.takes(fix));
                wanted.extend(taken.map(|fix| (&**fix, case, finding)));
            }
        }

        // Edits that hold one by one need not hold together.
        let mut chosen = without_clashes(wanted);
        while !chosen.is_empty() {
            let fixes: Vec<&Fix> = chosen.iter().map(|(fix, ..)| *fix).collect();
            if let Some(patch) = self.together(&trials, &fixes) {
                return Some((patch, chosen.into_iter().map(made).collect()));
            }

            chosen.truncate(chosen.len() / 2);
        }

        None
    }

    /// The patch of all `fixes`, if it holds as it will be written.
    fn together(&self, trials: &dyn Trials, fixes: &[&Fix]) -> Option<Patch> {
        let edits = fixes.iter().flat_map(|fix| fix.byte_edits());
        let patch = Patch::new(edits.cloned().collect()).ok()?;
        let intent = fixes
            .iter()
            .fold(Intent::default(), |all, fix| all.and(&fix.intent));

        let reached = trials.recompare(&patch, &intent, false).ok()?;
        proof::judge(self.cases, &reached, &intent)
            .ok()
            .map(|_| patch)
    }
}

fn made((fix, case, finding): Wanted) -> Made {
    Made {
        fix: fix.clone(),
        address: case.subject.address.clone(),
        path: finding.path().clone(),
    }
}

/// Many findings can share one edit, which is then taken once.
fn without_clashes(mut fixes: Vec<Wanted>) -> Vec<Wanted> {
    let mut seen = HashSet::new();
    let mut taken = Taken::default();

    fixes.retain(|(fix, ..)| {
        let edits = fix.byte_edits();
        let fits = seen.insert(edits.as_ptr()) && taken.has_room_for(edits);
        if fits {
            taken.add(edits);
        }

        fits
    });

    fixes
}
