//! Gathers the fixes of every finding, has them proved, and ranks them.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::ignore::Ignoring;
use super::proof::Target;
use super::prover::{Prover, Requests};
use super::remedies::{self, Job, Shared};
use super::{Case, Draft, Fix, Proposer, Safety, renames};
use crate::config::Resource;
use crate::diagnose::{Comparison, Finding, Remedy, Verdict};

/// One edit may hold a move for each of very many findings. Only so many repeat it, or a report would take quadratic room.
const WITH_OWN_MOVES: usize = 8;

/// For each case, for each of its findings, the fixes with the best first.
#[derive(Default)]
pub struct Fixes {
    pub by_case: Vec<Vec<Vec<Arc<Fix>>>>,
    /// Some edits were left out, because proving them would have gone over the budget.
    pub incomplete: bool,
}

/// The fixes so far.
struct Gathering<'w, 'a> {
    proposer: &'w Proposer<'a>,
    prover: Prover<'w, 'a>,
    by_case: Vec<Vec<Vec<Arc<Fix>>>>,
    /// What may be recommended.
    remedies: Requests,
    /// What is tried for a finding that its remedies do not end.
    searches: Vec<(Target, Rc<[Draft]>)>,
    /// The findings whose proved edit is the user's choice. To ignore one would give up just as much.
    left_to_user: HashSet<Target>,
    /// What only the user can choose.
    choices: Requests,
    /// Choices that put a setting back, which is recommended if its removal would replace the object.
    restorations: Vec<(Target, Rc<[Draft]>)>,
}

/// A finding to which `ignore_changes` is an answer.
struct Ignorable<'a> {
    target: Target,
    finding: &'a Finding,
    resource: &'a Arc<Resource>,
}

/// The findings of one resource block that only `ignore_changes` can end, and those that an edit can as well.
#[derive(Default)]
struct ToIgnore {
    only: Ignoring,
    with_refused: Ignoring,
    refused_anyway: bool,
}

/// The edits for [`ToIgnore`]. Each has one draft, or none.
struct Ignorings {
    only: Rc<[Draft]>,
    with_refused: Rc<[Draft]>,
    refused_anyway: bool,
}

impl Fixes {
    pub fn none(cases: &[Case]) -> Self {
        let no_fixes = |case: &Case| vec![Vec::new(); case.findings.len()];

        Self {
            by_case: cases.iter().map(no_fixes).collect(),
            incomplete: false,
        }
    }
}

impl Proposer<'_> {
    /// An output has no provider to try an edit on, and no `ignore_changes`.
    fn wanted_resources(&self) -> impl Iterator<Item = usize> {
        let is_resource = |index: &usize| self.cases[*index].subject.address.is_managed();
        (0..self.cases.len())
            .filter(is_resource)
            .filter(|index| (self.wanted)(*index))
    }

    pub fn propose(&self) -> Fixes {
        let mut gathering = Gathering {
            proposer: self,
            prover: Prover::new(self),
            by_case: Fixes::none(self.cases).by_case,
            remedies: Requests::default(),
            searches: Vec::new(),
            left_to_user: HashSet::new(),
            choices: Requests::default(),
            restorations: Vec::new(),
        };

        let shared = Shared::default();
        for index in self.wanted_resources() {
            gathering.draft(index, &shared);
        }

        let remedies = std::mem::take(&mut gathering.remedies);
        gathering.add(remedies);
        gathering.add_searched();
        gathering.add_ignoring();
        gathering.add_choices();
        gathering.add_moves();
        gathering.ranked()
    }
}

impl<'a> Gathering<'_, 'a> {
    fn fixes_of(&mut self, target: Target) -> &mut Vec<Arc<Fix>> {
        &mut self.by_case[target.case][target.finding]
    }

    fn has_viable(&self, target: Target) -> bool {
        let fixes = &self.by_case[target.case][target.finding];
        fixes.iter().any(|fix| is_viable(fix))
    }

    fn has_viable_edit(&self, target: Target) -> bool {
        let fixes = &self.by_case[target.case][target.finding];
        fixes.iter().any(|fix| is_viable(fix) && fix.is_edit())
    }

    /// An edit that a finding has already is not added again.
    fn add(&mut self, requests: Requests) {
        for (target, fix) in self.prover.prove(requests) {
            let is_same =
                |other: &Arc<Fix>| fix.is_edit() && other.byte_edits() == fix.byte_edits();
            let fixes = self.fixes_of(target);
            if !fixes.iter().any(is_same) {
                fixes.push(fix);
            }
        }
    }

    /// An edit comes before what the user would have to carry out.
    fn add_first(&mut self, target: Target, fix: Arc<Fix>) {
        if !self.has_viable_edit(target) {
            self.fixes_of(target).insert(0, fix);
        }
    }

    fn add_searched(&mut self) {
        for (target, fix) in std::mem::take(&mut self.prover.also_ended) {
            if fix.is_edit() {
                self.add_first(target, fix);
            }
        }

        let mut requests = Requests::default();
        for (target, drafts) in std::mem::take(&mut self.searches) {
            if !self.has_viable_edit(target) {
                self.prover.request(&mut requests, target, drafts);
            }
        }

        for (target, fix) in self.prover.prove(requests) {
            if fix.is_choice {
                self.left_to_user.insert(target);
            }

            self.add_first(target, fix);
        }
    }

    fn add_unproved(&mut self, target: Target, fix: Fix) {
        let fix = self.prover.keep(fix);
        self.fixes_of(target).push(fix);
    }

    /// Drafts every fix of one case but `ignore_changes`.
    fn draft(&mut self, index: usize, shared: &Shared) {
        let proposer = self.proposer;
        let Case {
            subject, findings, ..
        } = &proposer.cases[index];

        let traced = LazyCell::new(|| proposer.tracer.trace(&subject.address));
        let comparison = LazyCell::new(|| Comparison::new(subject));

        for (position, finding) in findings.iter().enumerate() {
            let target = Target {
                case: index,
                finding: position,
            };

            if finding.verdict == Verdict::Pending && finding.undecided.is_none() {
                continue;
            }

            if comparison.outdates(&finding.difference) {
                let fix = Fix::new("Make a new plan", Safety::Manual)
                    .note("The configuration has changed since this one.");
                self.add_unproved(target, fix);
                continue;
            }

            if finding.verdict == Verdict::Drift {
                for fix in remedies::for_drift(subject, finding, proposer.tool) {
                    self.add_unproved(target, fix.choice());
                }
            }

            // A real change has nothing but choices, so without those tracing would be for nothing.
            if finding.verdict.is_real_change() && !proposer.with_choices {
                continue;
            }

            if finding.verdict.is_real_change() && self.choices.is_full(proposer.budget) {
                self.prover.unproved.insert(target);
                continue;
            }

            let Some(instance) = subject.instance() else {
                continue;
            };

            let job = Job {
                cases: proposer.cases,
                comparison: &comparison,
                instance,
                finding,
                traced: &|| traced.as_ref(),
                trials: proposer.trials,
                shared,
                secrets: proposer.redactor.secrets,
                tool: proposer.tool,
            };

            for drafts in job.fixes() {
                self.request(target, finding, drafts.into());
            }

            let searched = job.searched();
            if !searched.is_empty() {
                self.searches.push((target, searched.into()));
            }
        }
    }

    fn request(&mut self, target: Target, finding: &Finding, drafts: Rc<[Draft]>) {
        let Some(first) = drafts.first() else {
            return;
        };

        let is_advice = first.edits.is_empty();
        let is_restoration =
            matches!(finding.remedy, Remedy::StateRemoval) && !finding.verdict.is_real_change();

        if !first.fix.is_choice {
            self.prover.request(&mut self.remedies, target, drafts);
        } else if is_restoration {
            self.restorations.push((target, drafts));
        } else if self.proposer.with_choices || is_advice {
            self.prover.request(&mut self.choices, target, drafts);
        }
    }

    fn ignorable(&self) -> Vec<Ignorable<'a>> {
        let Proposer { cases, budget, .. } = *self.proposer;

        let mut all = Vec::new();

        for index in self.proposer.wanted_resources() {
            let case = &cases[index];
            let Some(instance) = case.subject.instance() else {
                continue;
            };

            for (position, finding) in case.findings.iter().enumerate() {
                let target = Target {
                    case: index,
                    finding: position,
                };

                // A larger budget may yet prove a better fix.
                let is_put_off =
                    budget.long_line_bytes.is_some() && self.prover.unproved.contains(&target);
                if Ignoring::suits(finding) && !is_put_off {
                    all.push(Ignorable {
                        target,
                        finding,
                        resource: &instance.resource,
                    });
                }
            }
        }

        all
    }

    /// To ignore it is the user's choice, so it stays out of the edit for the block's other findings.
    fn is_ignored_alone(&self, target: Target, finding: &Finding) -> bool {
        let subject = &self.proposer.cases[target.case].subject;
        let is_choice =
            self.left_to_user.contains(&target) || Ignoring::hides_access(subject, finding);

        is_choice && finding.verdict != Verdict::ApplyFails
    }

    fn ignorings_by_block(&self) -> HashMap<*const Resource, Ignorings> {
        let mut blocks: HashMap<*const Resource, (&Resource, ToIgnore)> = HashMap::new();

        for ignorable in self.ignorable() {
            let Ignorable {
                target,
                finding,
                resource,
            } = ignorable;
            let subject = &self.proposer.cases[target.case].subject;
            let (_, block) = blocks
                .entry(Arc::as_ptr(resource))
                .or_insert((resource, ToIgnore::default()));

            let has_no_other_fix = !self.has_viable(target);
            let is_refused = finding.verdict == Verdict::ApplyFails;
            if self.is_ignored_alone(target, finding) {
                continue;
            }

            if has_no_other_fix {
                block.only.add(subject, finding);
            }

            if has_no_other_fix || is_refused {
                block.with_refused.add(subject, finding);
            }

            block.refused_anyway |= has_no_other_fix && is_refused;
        }

        let drafted = |(resource, block): (&Resource, ToIgnore)| Ignorings {
            only: block.only.draft(resource).into_iter().collect(),
            with_refused: block.with_refused.draft(resource).into_iter().collect(),
            refused_anyway: block.refused_anyway,
        };

        blocks
            .into_iter()
            .map(|(key, block)| (key, drafted(block)))
            .collect()
    }

    fn add_ignoring(&mut self) {
        let blocks = self.ignorings_by_block();
        let mut alternatives = Requests::default();
        let mut ignoring_all = Requests::default();
        let mut ignoring_rest = Requests::default();

        for ignorable in self.ignorable() {
            let Ignorable {
                target,
                finding,
                resource,
            } = ignorable;
            let block = &blocks[&Arc::as_ptr(resource)];
            let subject = &self.proposer.cases[target.case].subject;

            // A refused update fails for as long as one difference is left, so there each fix must end them all.
            if block.refused_anyway && finding.verdict == Verdict::ApplyFails {
                self.prover
                    .request(&mut ignoring_all, target, block.with_refused.clone());
                for rest in block.only.iter() {
                    let edits = self.fixes_of(target).extract_if(.., |fix| fix.is_edit());
                    for fix in edits.collect::<Vec<_>>() {
                        let drafts = [joined(&fix, rest)].into();
                        self.prover.request(&mut ignoring_rest, target, drafts);
                    }
                }
            } else if !self.has_viable(target) && !self.is_ignored_alone(target, finding) {
                self.prover
                    .request(&mut alternatives, target, block.only.clone());
            } else if self.proposer.with_choices {
                let mut own = Ignoring::default();
                own.add(subject, finding);
                let mut draft = own.draft(resource);
                if let Some(draft) = &mut draft {
                    draft.fix.is_choice |= self.left_to_user.contains(&target);
                }

                let drafts = draft.into_iter().collect();
                self.prover.request(&mut alternatives, target, drafts);
            }
        }

        self.add(alternatives);
        for requests in [ignoring_rest, ignoring_all] {
            for (target, fix) in self.prover.prove(requests).into_iter().rev() {
                self.fixes_of(target).insert(0, fix);
            }
        }
    }

    fn add_choices(&mut self) {
        let mut last_resorts = Requests::default();

        for (target, drafts) in std::mem::take(&mut self.restorations) {
            // A removal that takes a new object is not to be made, so the setting had better come back.
            if self.fixes_of(target).iter().any(|fix| fix.would_replace) {
                let recommendable = drafts.iter().cloned().map(|mut draft| {
                    draft.fix.is_choice = false;
                    draft
                });

                self.prover
                    .request(&mut last_resorts, target, recommendable.collect());
            } else if self.proposer.with_choices || drafts[0].edits.is_empty() {
                self.prover.request(&mut self.choices, target, drafts);
            }
        }

        let choices = std::mem::take(&mut self.choices);
        self.add(last_resorts);
        self.add(choices);
    }

    fn add_moves(&mut self) {
        let proposer = self.proposer;

        // Whether a match is the only one cannot be told from some of the objects.
        if !proposer.with_choices || proposer.is_targeted {
            return;
        }

        let mut requests = Requests::default();
        for (cases, draft) in renames::drafts(proposer.cases, proposer.config) {
            let drafts: Rc<[Draft]> = [draft].into();
            let is_wanted =
                |case: &usize| (proposer.wanted)(*case) && !self.by_case[*case].is_empty();
            let wanted: Vec<usize> = cases.into_iter().filter(is_wanted).collect();

            for (position, case) in wanted.into_iter().enumerate() {
                let target = Target { case, finding: 0 };
                if position < WITH_OWN_MOVES {
                    self.prover.request(&mut requests, target, drafts.clone());
                } else {
                    self.add_unproved(target, renames::pointer());
                }
            }
        }

        self.add(requests);
    }

    fn ranked(mut self) -> Fixes {
        for fixes in self.by_case.iter_mut().flatten() {
            let is_found = |fix: &Arc<Fix>| fix.would_replace || (fix.is_edit() && is_viable(fix));
            if fixes.iter().any(is_found) {
                fixes.retain(|fix| !fix.is_stopgap);
            }

            fixes.sort_by_key(|fix| (fix.rejected.is_some(), fix.is_choice));

            if let Some(best) = fixes.first_mut()
                && is_viable(best)
            {
                *best = self.prover.keep(Fix {
                    recommended: true,
                    ..Fix::clone(best)
                });
            }
        }

        Fixes {
            by_case: self.by_case,
            incomplete: !self.prover.unproved.is_empty(),
        }
    }
}

/// Whether it may be recommended.
fn is_viable(fix: &Fix) -> bool {
    fix.rejected.is_none() && !fix.is_choice
}

/// The edit of `fix`, and the `ignoring` of what it leaves.
fn joined(fix: &Fix, ignoring: &Draft) -> Draft {
    let rest = ignoring.fix.title.replacen("Ignore", "ignore", 1);
    let both = Fix {
        title: format!("{}, and {rest}", fix.title),
        ..ignoring.fix.clone()
    };

    Draft::new(both, [fix.byte_edits(), &ignoring.edits].concat())
}
