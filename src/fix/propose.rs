//! Gathers the fixes of every finding, proves them, and ranks them.

use std::cell::LazyCell;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use super::ignore::Ignoring;
use super::proof::{self, Effect, Outcome};
use super::remedies::{self, Candidates, Job};
use super::{Case, Draft, Edit, Fix, Intent, Patch, Proof, Reached, Redactor, Safety};
use crate::config::{Evaluator, Resource};
use crate::diagnose::{Comparison, Finding, Remedy, Verdict};

/// For each case, for each of its findings, the fixes with the best first.
#[derive(Default)]
pub struct Fixes {
    pub by_case: Vec<Vec<Vec<Arc<Fix>>>>,
    /// Some edits were left out, because proving them would have gone over the budget.
    pub incomplete: bool,
}

pub struct Workshop<'a> {
    pub cases: &'a [Case],
    /// Only the findings of these cases get fixes.
    pub wanted: &'a dyn Fn(usize) -> bool,
    pub tracer: Evaluator<'a>,
    pub redactor: &'a Redactor<'a>,
    /// Audits the patched configuration, or says what is wrong with it.
    pub recompare: &'a dyn Fn(&Patch) -> Result<Vec<Reached>, String>,
    /// How many different edits may be proved. Each costs an evaluation of the configuration.
    pub budget: usize,
    /// Edits that are never recommended are proved too.
    pub with_choices: bool,
    /// `terraform`, with what selects the workspace.
    pub tool: &'a str,
}

/// One set of edits, tried once for all the findings that it is offered for.
struct Trial {
    patch: Option<Arc<Patch>>,
    diff: Arc<str>,
    splices: Arc<[super::Splice]>,
    outcome: Result<Outcome, String>,
}

struct Bench<'w, 'a> {
    workshop: &'w Workshop<'a>,
    trials: HashMap<(Vec<Edit>, Intent), Rc<Trial>>,
    incomplete: bool,
    /// Left to the end, so that they do not use up the budget: the case, the finding and the drafts.
    choices: Vec<(usize, usize, Candidates)>,
    recent: VecDeque<Arc<Fix>>,
}

/// A finding, and the index of its case.
#[derive(Clone, Copy)]
struct Target<'a>(usize, &'a Finding);

/// The findings of one resource block that only `ignore_changes` can end, and those that an edit can as well.
#[derive(Default)]
struct Stubborn {
    only: Ignoring,
    with_refused: Ignoring,
    refused_anyway: bool,
}

impl Workshop<'_> {
    pub fn propose(&self) -> Fixes {
        let mut bench = Bench {
            workshop: self,
            trials: HashMap::new(),
            incomplete: false,
            choices: Vec::new(),
            recent: VecDeque::new(),
        };
        let mut by_case: Vec<Vec<Vec<Arc<Fix>>>> = (0..self.cases.len())
            .map(|index| bench.remedies(index))
            .collect();
        let ignorable = |index: usize| {
            let case = &self.cases[index];
            let resource = case
                .subject
                .instance()
                .map(|instance| &instance.resource)
                .filter(|_| (self.wanted)(index));
            let suiting = case
                .findings
                .iter()
                .enumerate()
                .filter(|(_, finding)| Ignoring::suits(finding));
            suiting
                .filter_map(move |(position, finding)| Some((index, position, finding, resource?)))
        };
        let mut blocks: HashMap<*const Resource, Stubborn> = HashMap::new();
        for (index, position, finding, resource) in (0..self.cases.len()).flat_map(ignorable) {
            let (block, subject) = (
                blocks.entry(Arc::as_ptr(resource)).or_default(),
                &self.cases[index].subject,
            );
            let (is_stubborn, is_refused) = (
                !has_viable(&by_case[index][position]),
                finding.verdict == Verdict::ApplyFails,
            );
            if is_stubborn {
                block.only.add(subject, finding);
            }
            if is_stubborn || is_refused {
                block.with_refused.add(subject, finding);
            }
            block.refused_anyway |= is_stubborn && is_refused;
        }
        for (index, position, finding, resource) in (0..self.cases.len()).flat_map(ignorable) {
            bench.add_ignoring(
                Target(index, finding),
                resource,
                &blocks[&Arc::as_ptr(resource)],
                &mut by_case[index][position],
            );
        }
        for (index, position, drafts) in std::mem::take(&mut bench.choices) {
            let (finding, fixes) = (
                &self.cases[index].findings[position],
                &mut by_case[index][position],
            );
            // A removal that takes a new object is not to be made, so the setting had better come back.
            let is_last_resort = matches!(finding.remedy, Remedy::StateRemoval)
                && fixes.iter().any(|fix| {
                    fix.rejected
                        .as_ref()
                        .is_some_and(|why| why.starts_with(proof::REPLACES))
                });
            if self.with_choices || is_last_resort || drafts[0].edits.is_empty() {
                let fix = bench.first_viable(Target(index, finding), drafts);
                fixes.extend(fix.map(|fix| {
                    bench.keep(Fix {
                        is_choice: !is_last_resort,
                        ..fix
                    })
                }));
            }
        }
        for fixes in by_case.iter_mut().flatten() {
            fixes.sort_by_key(|fix| (fix.rejected.is_some(), fix.is_choice));
            if let Some(best) = fixes
                .first_mut()
                .filter(|best| best.rejected.is_none() && !best.is_choice)
            {
                *best = bench.keep(Fix {
                    recommended: true,
                    ..Fix::clone(best)
                });
            }
        }
        Fixes {
            by_case,
            incomplete: bench.incomplete,
        }
    }
}

fn has_viable(fixes: &[Arc<Fix>]) -> bool {
    fixes.iter().any(|fix| fix.rejected.is_none())
}

impl Bench<'_, '_> {
    /// Takes the secrets out of its words. The instances of a block mostly get equal fixes, and then share one.
    fn keep(&mut self, mut fix: Fix) -> Arc<Fix> {
        const REMEMBERED: usize = 16;
        let texts = [&mut fix.title]
            .into_iter()
            .chain(&mut fix.notes)
            .chain(&mut fix.rejected)
            .chain(&mut fix.command);
        texts.for_each(|text| *text = self.workshop.redactor.secrets.scrub(text));
        let known = self
            .recent
            .iter()
            .position(|other| **other == fix)
            .and_then(|at| self.recent.remove(at));
        let kept = known.unwrap_or_else(|| Arc::new(fix));
        self.recent.push_front(kept.clone());
        self.recent.truncate(REMEMBERED);
        kept
    }

    /// Every fix but `ignore_changes` and the choices.
    fn remedies(&mut self, index: usize) -> Vec<Vec<Arc<Fix>>> {
        let Workshop {
            cases,
            redactor,
            tool,
            ..
        } = *self.workshop;
        let Case {
            subject, findings, ..
        } = &cases[index];
        let traced = LazyCell::new(|| self.workshop.tracer.trace(&subject.address));
        let comparison = LazyCell::new(|| Comparison::new(subject));
        let mut all = vec![Vec::new(); findings.len()];
        let is_wanted = (self.workshop.wanted)(index);
        for (position, (finding, fixes)) in findings
            .iter()
            .zip(&mut all)
            .enumerate()
            .filter(|_| is_wanted)
        {
            if finding.verdict != Verdict::Pending && comparison.outdates(&finding.difference) {
                let fix = Fix::new("Make a new plan", Safety::Manual)
                    .note("The configuration has changed since this one.");
                fixes.push(self.keep(fix));
                continue;
            }
            fixes.extend(
                (finding.verdict == Verdict::Drift)
                    .then(|| self.keep(remedies::restoring(subject, tool).choice())),
            );
            // Once the budget is spent, tracing would be for nothing.
            let is_hopeless = finding.verdict == Verdict::Drift
                && (!self.workshop.with_choices || self.choices.len() > self.workshop.budget);
            let Some(instance) = subject
                .instance()
                .filter(|_| finding.verdict != Verdict::Pending && !is_hopeless)
            else {
                continue;
            };
            let traced = || traced.as_ref();
            let job = Job {
                cases,
                comparison: &comparison,
                instance,
                finding,
                traced: &traced,
                secrets: redactor.secrets,
                tool,
            };
            for drafts in job.fixes().into_iter().filter(|drafts| !drafts.is_empty()) {
                match drafts[0].fix.is_choice {
                    true => self.choices.push((index, position, drafts)),
                    false => fixes.extend(
                        self.first_viable(Target(index, finding), drafts)
                            .map(|fix| self.keep(fix)),
                    ),
                }
            }
        }
        all
    }

    fn add_ignoring(
        &mut self,
        target: Target,
        resource: &Resource,
        block: &Stubborn,
        fixes: &mut Vec<Arc<Fix>>,
    ) {
        let Target(index, finding) = target;
        // A refused update fails for as long as one difference is left, so there each fix must end them all.
        if block.refused_anyway && finding.verdict == Verdict::ApplyFails {
            for fix in fixes.iter_mut() {
                let Some((own, rest)) = fix.writable().cloned().zip(block.only.draft(resource))
                else {
                    continue;
                };
                let title = format!(
                    "{}, and {}",
                    fix.title,
                    rest.fix.title.replacen("Ignore", "ignore", 1)
                );
                let both = Draft::new(
                    Fix { title, ..rest.fix },
                    [own.edits.clone(), rest.edits].concat(),
                );
                *fix = self
                    .prove(target, both)
                    .map_or_else(|| fix.clone(), |both| self.keep(both));
            }
            let whole = block
                .with_refused
                .draft(resource)
                .and_then(|draft| self.prove(target, draft));
            fixes.splice(0..0, whole.map(|fix| self.keep(fix)));
            return;
        }
        if has_viable(fixes) && !self.workshop.with_choices {
            return;
        }
        let mut own = Ignoring::default();
        own.add(&self.workshop.cases[index].subject, finding);
        let ignoring = if has_viable(fixes) { &own } else { &block.only };
        fixes.extend(
            ignoring
                .draft(resource)
                .and_then(|draft| self.prove(target, draft))
                .map(|fix| self.keep(fix)),
        );
    }

    /// The first draft that holds, or else the first with the reason that it does not.
    fn first_viable(&mut self, target: Target, drafts: Candidates) -> Option<Fix> {
        let mut first = None;
        for draft in drafts {
            let fix = self.prove(target, draft)?;
            if fix.rejected.is_none() {
                return Some(fix);
            }
            first = first.or(Some(fix));
        }
        first
    }

    /// `None` once the budget is spent.
    fn prove(
        &mut self,
        Target(case, finding): Target,
        Draft {
            mut fix,
            edits,
            intent,
        }: Draft,
    ) -> Option<Fix> {
        if edits.is_empty() {
            return Some(fix);
        }
        let holds_secret = |text: &str| self.workshop.redactor.secrets.scrub(text) != text;
        if edits
            .iter()
            .any(|edit| holds_secret(&edit.text) && !holds_secret(edit.span.text()))
        {
            return Some(Fix {
                rejected: Some("it would write a secret into a file".into()),
                ..fix
            });
        }
        let trial = self.trial((edits, intent.clone()))?;
        (fix.patch, fix.diff, fix.edits) = (
            trial.patch.clone(),
            trial.diff.clone(),
            trial.splices.clone(),
        );
        match &trial.outcome {
            Ok(outcome)
                if intent.effect == Effect::Delayed
                    || outcome.settled.contains(&(case, finding.path().clone())) =>
            {
                (fix.settles, fix.proof, fix.reaches) = (
                    outcome.settled.len().max(1),
                    outcome.proof,
                    outcome.reached.clone(),
                );
                fix.reach_count = outcome.reach_count;
                fix.command =
                    (outcome.proof == Proof::None).then(|| format!("{} apply", self.workshop.tool));
            }
            Ok(_) => fix.rejected = Some("the difference would remain".into()),
            Err(reason) => fix.rejected = Some(reason.clone()),
        }
        if fix.patch.as_ref().is_some_and(|patch| !patch.is_editable()) {
            fix.safety = Safety::Manual;
            fix.notes.push(
                "The file is a copy that would be overwritten. Make this change in its source."
                    .into(),
            );
        }
        Some(Fix { intent, ..fix })
    }

    fn trial(&mut self, key: (Vec<Edit>, Intent)) -> Option<Rc<Trial>> {
        if let Some(trial) = self.trials.get(&key) {
            return Some(trial.clone());
        }
        let Workshop {
            cases,
            redactor,
            recompare,
            budget,
            ..
        } = *self.workshop;
        if self.trials.len() >= budget {
            self.incomplete = true;
            return None;
        }
        let patch = Patch::new(key.0.clone()).map(Arc::new);
        let trial = Rc::new(Trial {
            outcome: patch
                .clone()
                .and_then(|patch| proof::judge(cases, &recompare(&patch)?, &key.1)),
            diff: patch
                .as_ref()
                .map(|patch| redactor.diff(patch))
                .unwrap_or_default()
                .into(),
            splices: patch
                .as_ref()
                .ok()
                .and_then(|patch| redactor.splices(patch))
                .unwrap_or_default()
                .into(),
            patch: patch.ok(),
        });
        self.trials.insert(key, trial.clone());
        Some(trial)
    }
}
