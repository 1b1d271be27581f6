//! What becomes of a finding under another release. Nothing here does I/O.
//!
//! That an audit lacks a finding proves something only if it read and planned that place.

use std::collections::HashMap;

use crate::audit::Audit;
use crate::config::NodeId;
use crate::diagnose::{Case, Finding, Subject, Unchecked};
use crate::live::Live;
use crate::model::{Action, Address, Path};

pub enum Fate {
    Ends,
    Stays,
    New,
    /// For this reason, which may quote a secret.
    NotTried(String),
}

/// The two audits of an upgrade.
pub struct Sides<'a> {
    locked: Side<'a>,
    tried: Side<'a>,
}

struct Side<'a> {
    audit: &'a Audit,
    other: &'a Audit,
    is_faulty: bool,
    /// The blocks that depend on an object for which only this audit failed, and that object.
    behind_failure: HashMap<NodeId, &'a Address>,
}

impl<'a> Sides<'a> {
    pub fn new(locked: &'a Audit, tried: &'a Audit) -> Self {
        Self {
            locked: Side::new(locked, tried),
            tried: Side::new(tried, locked),
        }
    }

    /// Why the tried release gave no whole answer for an object.
    pub fn why_not_tried(&self, address: &Address) -> Option<String> {
        self.tried.obstacle(address, None)
    }

    pub fn of_locked(&self, case: &Case, finding: &Finding) -> Fate {
        let address = &case.subject.address;
        if let Some(reason) = self.tried.obstacle(address, Some(finding.path())) {
            return Fate::NotTried(reason);
        }

        let stays = self.tried.audit.case_of(address).is_some_and(|tried| {
            counterpart(finding, case, tried).is_some() || plans_unreported(finding, case, tried)
        });

        if stays { Fate::Stays } else { Fate::Ends }
    }

    /// `None` if the locked release has it too, or if the tried one did not plan it.
    pub fn of_tried(&self, case: &Case, finding: &Finding) -> Option<Fate> {
        let address = &case.subject.address;
        let path = Some(finding.path());
        if self.tried.obstacle(address, path).is_some() {
            return None;
        }

        let locked = self.locked.audit.case_of(address);
        let is_known = locked.is_some_and(|locked| match counterpart(finding, case, locked) {
            Some(earlier) => !is_graver(finding, earlier),
            None => plans_unreported(finding, case, locked),
        });

        if is_known {
            return None;
        }

        Some(match self.locked.obstacle(address, path) {
            Some(reason) => Fate::NotTried(format!("with the locked release, {reason}")),
            None => Fate::New,
        })
    }

    /// Whether both releases gave a whole answer for an object.
    pub fn is_compared(&self, address: &Address) -> bool {
        let whole = Path::default();
        let has_answer = |side: &Side| side.obstacle(address, Some(&whole)).is_none();

        has_answer(&self.locked) && has_answer(&self.tried)
    }
}

impl<'a> Side<'a> {
    fn new(audit: &'a Audit, other: &'a Audit) -> Self {
        let graph = audit.config.graph();
        let fails_in_other = |address: &Address| {
            let case = other.case_of(address);
            case.is_some_and(|case| has_failed(&case.subject))
        };

        let audited = audit.cases.iter().map(|case| &case.subject);
        let failed = audited
            .chain(&audit.untargeted)
            .filter(|subject| has_failed(subject) && !fails_in_other(&subject.address));

        let mut by_block: Vec<(NodeId, &Address)> = failed
            .filter_map(|subject| Some((graph.block_of(&subject.address)?, &subject.address)))
            .collect();
        by_block.dedup_by_key(|(block, _)| *block);

        let mut behind_failure = HashMap::new();
        for (block, address) in by_block {
            if behind_failure.contains_key(&block) {
                continue;
            }

            let downstream = graph.downstream(vec![block]).into_iter();
            for dependant in downstream.filter(|node| *node != block) {
                behind_failure.entry(dependant).or_insert(address);
            }
        }

        Self {
            audit,
            other,
            is_faulty: audit.is_faulty(),
            behind_failure,
        }
    }

    /// Why this audit cannot speak for a place in an object. Without `path`, for some part of the object.
    fn obstacle(&self, address: &Address, path: Option<&Path>) -> Option<String> {
        let own = match self.audit.case_of(address) {
            Some(case) => self.own_obstacle(case, path),
            None if self.is_faulty => Some("it may be missing because a check failed".into()),
            None => None,
        };

        own.or_else(|| {
            let block = self.audit.config.graph().block_of(address)?;
            let failed = self.behind_failure.get(&block)?;
            Some(format!("it depends on {failed}, which was not planned"))
        })
    }

    fn own_obstacle(&self, case: &Case, path: Option<&Path>) -> Option<String> {
        let other = self.other.case_of(&case.subject.address);
        let is_in_the_way = |reason: &&Unchecked| match reason {
            Unchecked::NotCompared(attribute, _) => {
                path.is_none_or(|path| path.root() == attribute.root())
            }
            // Both releases were then given the same values.
            Unchecked::RestsOnStored(_) | Unchecked::OldFile(_) => {
                !other.is_some_and(|other| other.unchecked.contains(reason))
            }
            _ => true,
        };

        if let Some(reason) = case.unchecked.iter().find(is_in_the_way) {
            return Some(reason.to_string());
        }

        // What follows is only about attributes.
        path?.root()?;

        let subject = &case.subject;
        if subject.reading.live == Live::Gone {
            return Some("its provider does not find the object".into());
        }

        let is_unplanned = subject.instance().is_some() && subject.plan.change.is_none();
        is_unplanned.then(|| "no provider planned it".into())
    }
}

fn has_failed(subject: &Subject) -> bool {
    matches!(subject.reading.live, Live::Failed(_)) || subject.plan.failure.is_some()
}

/// The finding of `other` that is about the same place as one of `own`.
fn counterpart<'a>(finding: &Finding, own: &Case, other: &'a Case) -> Option<&'a Finding> {
    let is_at = |one: &Finding, another: &Finding| overlap(one.path(), another.path());
    let is_unpaired = |candidate: &Finding| !own.findings.iter().any(|one| is_at(one, candidate));

    // Another release may number the elements of a set differently.
    let has_moved = |candidate: &&Finding| {
        overlap_in_any_element(finding.path(), candidate.path()) && is_unpaired(candidate)
    };

    let candidates = || other.findings.iter();
    candidates()
        .find(|candidate| is_at(finding, candidate))
        .or_else(|| candidates().find(has_moved))
}

/// Whether one lies within the other. The whole object is a place of its own.
fn overlap(one: &Path, other: &Path) -> bool {
    one.root() == other.root() && (one.starts_with(other) || other.starts_with(one))
}

fn overlap_in_any_element(one: &Path, other: &Path) -> bool {
    let mut names = one.names().zip(other.names());
    one.root() == other.root() && names.all(|(one, other)| one == other)
}

/// Whether `other` plans the same change with no finding for it, as when it only follows from another change.
fn plans_unreported(finding: &Finding, own: &Case, other: &Case) -> bool {
    let attribute = finding.path().root();
    let is_reported = |candidate: &Finding| candidate.path().root() == attribute;
    if !finding.is_planned()
        || other.action() == Action::NoOp
        || other.findings.iter().any(is_reported)
    {
        return false;
    }

    let Some(attribute) = attribute else {
        return other.action() == own.action();
    };

    let change = other.subject.plan.change.as_ref();
    let sides = change.zip(other.subject.live_values());
    sides.is_some_and(|(change, live)| change.after.get(attribute) != live.get(attribute))
}

/// Whether an apply does more about `finding` than it did about `earlier`.
fn is_graver(finding: &Finding, earlier: &Finding) -> bool {
    (finding.replaces && !earlier.replaces) || (finding.is_planned() && !earlier.is_planned())
}
