//! Judges an edit by what the audit says of the edited configuration.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::Proof;
use crate::diagnose::{Diagnosis, Finding, Subject, Verdict, diagnose};
use crate::model::{Address, Path, Str, text};

/// Starts the reason for which an edit that takes a new object is rejected.
pub const REPLACES: &str = "it would replace";

/// Every finding that an edit ends lists what it reaches, so the whole list would take quadratic room.
const NAMED: usize = 10;

/// An object and its findings.
pub struct Case {
    pub subject: Subject,
    pub findings: Vec<Finding>,
    /// What could not be checked, and why.
    pub unchecked: Vec<Str>,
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

    pub fn diagnose(&mut self) {
        let Diagnosis {
            mut findings,
            unchecked,
        } = diagnose(&self.subject);
        findings.shrink_to_fit();
        for finding in &mut findings {
            finding.evidence.shrink_to_fit();
            finding
                .evidence
                .iter_mut()
                .chain([&mut finding.summary])
                .for_each(|line| *line = text::shared(line));
        }
        (self.findings, self.unchecked) = (
            findings,
            unchecked
                .iter()
                .map(|reason| text::shared(reason))
                .collect(),
        );
    }
}

/// An object whose configuration an edit changes.
pub struct Reached {
    /// Its index among the cases.
    pub case: usize,
    /// The top-level attributes that have a new value.
    pub attributes: Vec<Str>,
    pub findings: Vec<(Path, Verdict)>,
    /// The findings are from the provider's own plan of the edited configuration.
    pub replanned: bool,
    /// A `removed` block has taken its place.
    pub is_forgotten: bool,
}

/// What an edit is meant to do. Whatever else it does is a reason to reject it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Intent {
    pub(super) effect: Effect,
    /// The top-level attributes that it may change, besides those with findings.
    pub(super) touches: BTreeSet<Str>,
    /// The objects that it takes out of the state.
    pub(super) forgets: BTreeSet<Address>,
}

/// From the strictest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Effect {
    #[default]
    Quiet,
    /// The same, by giving in to drift.
    KeepsLive,
    /// The finding gives way to a change that one apply ends.
    TakesApply,
    /// The same, also in the block's instances that have no finding.
    Spreads,
    /// Its effect shows only after an apply, so the finding may remain.
    Delayed,
}

impl Intent {
    pub fn and(mut self, other: &Self) -> Self {
        self.effect = self.effect.max(other.effect);
        self.touches.extend(other.touches.iter().cloned());
        self.forgets.extend(other.forgets.iter().cloned());
        self
    }
}

pub struct Outcome {
    /// By case and path.
    pub settled: HashSet<(usize, Path)>,
    pub reached: Arc<[String]>,
    pub reach_count: usize,
    /// There is none if the edit leaves a change to apply, as moving a setting must.
    pub proof: Proof,
}

/// Or why the edit must not be made.
pub fn judge(cases: &[Case], reached: &[Reached], intent: &Intent) -> Result<Outcome, String> {
    let block_of = |case: &Case| {
        case.subject
            .instance()
            .map(|instance| Arc::as_ptr(&instance.resource))
    };
    let is_aimed_at = |finding: &&Finding| {
        finding.verdict.is_real_change() == (intent.effect == Effect::KeepsLive)
    };
    let mut at_fault = HashSet::new();
    for case in reached.iter().map(|reached| &cases[reached.case]) {
        let roots = case
            .findings
            .iter()
            .filter(is_aimed_at)
            .filter_map(|finding| finding.path().root());
        at_fault.extend(roots.map(|root| (block_of(case), root)));
    }
    let (forgotten, edited): (Vec<_>, Vec<_>) =
        reached.iter().partition(|reached| reached.is_forgotten);
    if let Some(other) = forgotten
        .iter()
        .map(|gone| &cases[gone.case].subject.address)
        .find(|gone| !intent.forgets.contains(gone))
    {
        return Err(format!("it would also take {other} out of the state"));
    }
    let proof = match () {
        () if intent.effect == Effect::Delayed || !forgotten.is_empty() => Proof::None,
        () if edited.iter().all(|reached| reached.replanned) => Proof::Replanned,
        () => Proof::Recompared,
    };
    let addresses = reached
        .iter()
        .take(NAMED)
        .map(|reached| cases[reached.case].subject.address.to_string())
        .collect();
    let mut outcome = Outcome {
        settled: HashSet::new(),
        reached: addresses,
        reach_count: reached.len(),
        proof,
    };
    for Reached {
        case: index,
        attributes,
        findings,
        ..
    } in edited
    {
        let (case, address) = (&cases[*index], &cases[*index].subject.address);
        let is_meant = |name: &Str| {
            at_fault.contains(&(block_of(case), name)) || intent.touches.contains(name)
        };
        if let Some(other) = attributes.iter().find(|name| !is_meant(name)) {
            return Err(format!("it would also change {other} of {address}"));
        }
        let before: HashSet<_> = case
            .findings
            .iter()
            .map(|finding| (finding.path().clone(), finding.verdict))
            .collect();
        let after: HashSet<_> = findings.iter().cloned().collect();
        let has_finding = case.findings.iter().any(|finding| is_aimed_at(&finding));
        let may_change = intent.effect >= Effect::Spreads
            || (intent.effect == Effect::TakesApply && has_finding);
        for (path, verdict) in after.difference(&before) {
            if !(may_change && verdict.is_real_change() && path.root().is_some_and(is_meant)) {
                return Err(format!(
                    "it would add a change to {} of {address}",
                    path.prefix(1)
                ));
            }
            outcome.proof = Proof::None;
        }
        for (path, verdict) in before.difference(&after) {
            if verdict.is_real_change()
                && !(intent.effect == Effect::KeepsLive && *verdict == Verdict::Drift)
            {
                return Err(format!(
                    "it would hide a real change ({verdict}) to {} of {address}",
                    path.prefix(1)
                ));
            }
            outcome.settled.insert((*index, path.clone()));
        }
    }
    Ok(outcome)
}

pub fn holds(cases: &[Case], reached: &[Reached], intent: &Intent) -> bool {
    judge(cases, reached, intent).is_ok()
}
