//! Tries a patch in memory, against the same state and live values.
//!
//! Only what lies downstream of the edit is evaluated: once as it was, and once as it would be.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::overlay::Overlay;
use super::proof::{Intent, Reached, Trials};
use super::rejection::Rejection;
use super::surroundings;
use super::{Audited, Patch};
use crate::config::syntax::Span;
use crate::config::{
    Configuration, Evaluation, Evaluator, Instance, NodeId, Readers, Replacements, Revision,
    Unaffected,
};
use crate::diagnose::{
    Case, Comparison, Configured, Finding, Subject, diagnose, differs_in_layout_alone,
};
use crate::live::{self, PlanRequest};
use crate::model::{Action, Address, Str, Value};
use crate::state::ActionReason;

/// So many instances are planned before it is asked whether the edit has failed already.
const PLANNED_AT_ONCE: usize = 64;

pub struct InMemory<'a> {
    audited: &'a Audited<'a>,
    readers: OnceCell<Readers<'a>>,
    /// Supplies what lies upstream of an edit.
    unedited: Evaluator<'a>,
    applied: Evaluator<'a>,
    validations: OnceCell<Evaluation>,
    /// The edits of one block mostly come in a row, and affect the same nodes.
    latest: RefCell<Option<Rc<Before>>>,
}

/// Some nodes of the unedited configuration, whether or not they are targeted.
struct Before {
    nodes: Vec<NodeId>,
    /// In the order of their addresses.
    instances: Vec<Arc<Instance>>,
    rest: Evaluation,
}

/// An instance to which an edit gives other values, or another `ignore_changes`.
struct Edited {
    case: usize,
    instance: Instance,
    attributes: Vec<Str>,
}

/// The edited configuration, as far as it was walked.
#[derive(Default)]
struct After {
    edited: Vec<Edited>,
    /// For each of the earlier instances.
    remains: Vec<bool>,
    /// An instance that is new, or that changes and is not audited.
    objection: Option<Rejection>,
    rest: Evaluation,
}

impl Before {
    fn position(&self, address: &Address) -> Option<usize> {
        let found = self
            .instances
            .binary_search_by(|old| old.address.cmp(address));

        found.ok()
    }
}

impl<'a> InMemory<'a> {
    pub fn new(audited: &'a Audited<'a>) -> Self {
        Self {
            audited,
            readers: OnceCell::new(),
            unedited: Evaluator::new(audited.config, audited.objects),
            applied: Evaluator::new(audited.config, audited.applied_objects),
            validations: OnceCell::new(),
            latest: RefCell::default(),
        }
    }

    fn try_in_place(
        &self,
        replacements: &Replacements,
        intent: &Intent,
        is_alone: bool,
    ) -> Result<Vec<Reached>, Rejection> {
        let config = self.audited.config;
        let nodes = &replacements.affected;
        let before = self.before(nodes);

        let unaffected = Unaffected::new(&self.unedited, nodes);
        let overlay = Overlay::new(self.audited.objects);
        let evaluator = Evaluator::checker(config, &overlay)
            .replacing(replacements)
            .reusing(&unaffected);

        let after = self.walk(&evaluator, nodes, &before, &overlay, intent)?;

        self.compare(config, &before, after, is_alone.then_some(intent))
    }

    fn try_reloaded(
        &self,
        config: &Configuration,
        intent: &Intent,
        is_alone: bool,
    ) -> Result<Vec<Reached>, Rejection> {
        surroundings::check_errors(&self.audited.config.diagnostics, &config.diagnostics)?;
        let before = self.before(self.audited.config.graph().order());

        let overlay = Overlay::new(self.audited.objects);
        let evaluator = Evaluator::checker(config, &overlay);

        let nodes = config.graph().order();
        let after = self.walk(&evaluator, nodes, &before, &overlay, intent)?;

        self.compare(config, &before, after, is_alone.then_some(intent))
    }

    fn before(&self, nodes: &[NodeId]) -> Rc<Before> {
        let mut latest = self.latest.borrow_mut();
        if let Some(before) = latest.take().filter(|before| before.nodes == nodes) {
            return latest.insert(before).clone();
        }

        let unaffected = Unaffected::new(&self.unedited, nodes);
        let evaluator =
            Evaluator::checker(self.audited.config, self.audited.objects).reusing(&unaffected);

        let evaluated = nodes.iter().flat_map(|node| evaluator.visit(*node));
        let mut instances: Vec<_> = evaluated.map(|instance| self.shared(instance)).collect();
        instances.sort_unstable_by(|a, b| a.address.cmp(&b.address));

        let before = Before {
            nodes: nodes.to_vec(),
            instances,
            rest: evaluator.finish(),
        };

        latest.insert(Rc::new(before)).clone()
    }

    /// The audit's own copy, which saves memory.
    fn shared(&self, instance: Instance) -> Arc<Instance> {
        let cases = self.audited.cases;
        let case = Case::position(cases, &instance.address);

        match case.map(|case| &cases[case].subject.config) {
            Some(Configured::Present(same)) if !same.differs_from(&instance) => same.clone(),
            _ => Arc::new(instance),
        }
    }

    /// References read the plan or the state, which know nothing of the edit. So each block's changes go into `overlay`
    /// before its dependants are evaluated.
    fn walk(
        &self,
        evaluator: &Evaluator,
        nodes: &[NodeId],
        before: &Before,
        overlay: &Overlay,
        intent: &Intent,
    ) -> Result<After, Rejection> {
        let mut after = After {
            remains: vec![false; before.instances.len()],
            ..After::default()
        };

        for node in nodes {
            if self.audited.cancel.is_cancelled() {
                return Err(Rejection::Cancelled);
            }

            let is_followed = intent.follows_references() && evaluator.has_dependants(*node);
            let overlay = is_followed.then_some(overlay);

            for new in evaluator.visit(*node) {
                let Some(position) = before.position(&new.address) else {
                    if !intent.creates.contains(&new.address) {
                        after
                            .objection
                            .get_or_insert(Rejection::ChangesKeys(new.address));
                    }

                    continue;
                };

                after.remains[position] = true;

                let old = &before.instances[position];
                let attributes = changed_attributes(old, &new);
                if attributes.is_empty() && old.resource.ignored == new.resource.ignored {
                    continue;
                }

                if let Some(overlay) = overlay {
                    overlay.update(old, &new, &attributes);
                }

                match Case::position(self.audited.cases, &new.address) {
                    Some(case) => after.edited.push(Edited {
                        case,
                        instance: new,
                        attributes,
                    }),
                    None => drop(
                        after
                            .objection
                            .get_or_insert(Rejection::ChangesUnaudited(new.address)),
                    ),
                }
            }
        }

        after.rest = evaluator.finish();
        Ok(after)
    }

    /// It stops early once `alone`, the intent of an edit that is tried by itself, is refuted.
    fn compare(
        &self,
        config: &Configuration,
        before: &Before,
        mut after: After,
        alone: Option<&Intent>,
    ) -> Result<Vec<Reached>, Rejection> {
        surroundings::check(&before.rest, &after.rest, |name| {
            self.applied.root_output(name)
        })?;

        let forgotten = self.forgotten(config, before, &after)?;
        if let Some(objection) = after.objection {
            return Err(objection);
        }

        after.edited.sort_unstable_by_key(|edited| edited.case);
        let mut edited = after.edited.into_iter().peekable();
        let mut reached = Vec::with_capacity(edited.len());

        while edited.peek().is_some() {
            let some = self.replan(edited.by_ref().take(PLANNED_AT_ONCE).collect())?;
            let is_refuted =
                alone.is_some_and(|intent| some.iter().any(|one| intent.is_refuted_by(one)));

            reached.extend(some);
            if is_refuted {
                break;
            }
        }

        reached.extend(forgotten);
        Ok(reached)
    }

    /// The instances that are gone. Only a new `removed` block may take one away.
    fn forgotten(
        &self,
        config: &Configuration,
        before: &Before,
        after: &After,
    ) -> Result<Vec<Reached>, Rejection> {
        if !after.remains.contains(&false) {
            return Ok(Vec::new());
        }

        let forgets = config.forgets();
        let forget = |address: &Address| match Case::position(self.audited.cases, address) {
            _ if !forgets(address) => Err(Rejection::ChangesKeys(address.clone())),
            None => Err(Rejection::ChangesUnaudited(address.clone())),
            Some(case) => Ok(Reached {
                is_forgotten: true,
                ..Reached::new(case)
            }),
        };

        let gone = before
            .instances
            .iter()
            .zip(&after.remains)
            .filter(|(_, remains)| !**remains);

        let gone: Vec<&Address> = gone.map(|(instance, _)| &instance.address).collect();
        let reached = gone.iter().copied().map(forget).collect::<Result<_, _>>()?;

        // Terraform refuses a reference to a block that is gone, even where nothing evaluates it.
        let mut blocks = gone.chunk_by(|a, b| a.block_name() == b.block_name());
        match blocks.find_map(|instances| config.reference_to(instances[0])) {
            Some(reference) => Err(Rejection::Error(Some(reference.location()))),
            None => Ok(reached),
        }
    }

    /// Diagnoses each edited instance, after its provider has planned it anew if that is running.
    fn replan(&self, edited: Vec<Edited>) -> Result<Vec<Reached>, Rejection> {
        let Audited {
            cases,
            planners,
            cancel,
            ..
        } = *self.audited;

        let is_asked =
            |edited: &Edited| planners.is_some() && cases[edited.case].subject.stored.is_some();

        let requests = edited.iter().filter(|edited| is_asked(edited));
        let requests: Vec<_> = requests
            .filter_map(|edited| request(&cases[edited.case].subject, &edited.instance))
            .collect();

        let answers = match planners {
            Some(planners) => planners
                .wait_for(planners.plan_all(&requests), cancel)
                .ok_or(Rejection::Cancelled)?,
            None => Vec::new(),
        };

        let mut answers = answers.into_iter();
        let mut reached = Vec::with_capacity(edited.len());
        for edited in edited {
            let answer = is_asked(&edited)
                .then(|| answers.next())
                .flatten()
                .flatten();

            let mut subject = cases[edited.case].subject.reconfigured(edited.instance);
            match answer {
                Some(Ok(change)) => subject.plan.take_answer(&Ok(Arc::new(change))),
                Some(Err(failure)) => subject.plan.failure = Some(failure),
                None => {}
            }

            reached.push(self.reached(edited.case, edited.attributes, &subject));
        }

        Ok(reached)
    }

    /// What has become of the case at `index`, now that it is `subject` with other values for `names`.
    fn reached(&self, index: usize, names: Vec<Str>, subject: &Subject) -> Reached {
        let case = &self.audited.cases[index];

        let Comparison { config, prior, .. } = Comparison::new(subject);
        let is_live = |name: &Str| {
            let [config, live] = [&config, &prior].map(|side| side.as_ref()?.get(name));
            config.is_some() && config == live
        };

        let (brought_to_live, attributes) = names.into_iter().partition(is_live);

        let replan = subject.plan.change.as_deref();
        let replan = replan.filter(|_| subject.plan.planned_for.is_none());

        let mut findings = diagnose(subject).findings;
        if replan.is_none() {
            findings.retain(|finding| !is_leftover_layout(case, finding));
        }

        let identity = |finding: &Finding| (finding.path().clone(), finding.verdict);
        let before: HashSet<_> = case.findings.iter().map(identity).collect();
        let after: HashSet<_> = findings.iter().map(identity).collect();
        let is_ended = |position: &usize| !after.contains(&identity(&case.findings[*position]));

        let ended: Vec<usize> = (0..case.findings.len()).filter(is_ended).collect();

        let is_cleared = |position: &usize| {
            let path = case.findings[*position].path();
            replan.is_some_and(|change| change.after.at(path).is_none_or(Value::is_hollow))
        };

        Reached {
            attributes,
            brought_to_live,
            cleared: ended.iter().copied().filter(is_cleared).collect(),
            ended,
            added: findings
                .iter()
                .map(identity)
                .filter(|finding| !before.contains(finding))
                .collect(),
            rejection: self.providers_objection(&case.subject, subject),
            replanned: replan.is_some(),
            ..Reached::new(index)
        }
    }

    fn providers_objection(&self, old: &Subject, new: &Subject) -> Option<Rejection> {
        let address = new.address.clone();
        if let Some(failure) = &new.plan.failure {
            let reason = self.audited.redactor.secrets.scrub(&failure.to_string());
            return Some(Rejection::Refused(address, reason));
        }

        let replaces = |subject: &Subject| {
            let change = subject.plan.change.as_ref();
            change.is_some_and(|change| change.action == Action::Replace)
        };

        (replaces(new) && !replaces(old)).then_some(Rejection::Replaces(address))
    }
}

impl Trials for InMemory<'_> {
    fn readers(&self) -> &Readers<'_> {
        self.readers
            .get_or_init(|| Readers::new(self.audited.config))
    }

    fn has_providers(&self) -> bool {
        self.audited.planners.is_some()
    }

    fn is_met(&self, condition: &Span) -> bool {
        let validations = self.validations.get_or_init(|| {
            let Audited {
                config, objects, ..
            } = *self.audited;

            let checker = Evaluator::checker(config, objects);
            for node in config.graph().validations() {
                checker.visit(node);
            }

            checker.finish()
        });

        let place = (condition.source.path.clone(), condition.range.start);
        validations
            .conditions
            .get(&place)
            .is_some_and(|tried| tried.unmet == 0)
    }

    fn recompare(
        &self,
        patch: &Patch,
        intent: &Intent,
        is_alone: bool,
    ) -> Result<Vec<Reached>, Rejection> {
        let _timer = tracing::info_span!("proof", edits = patch.edits.len()).entered();

        let sources: Vec<_> = patch.files.iter().map(|file| file.after.clone()).collect();
        match self.audited.config.revised(&sources) {
            Revision::InPlace(replacements) => {
                tracing::debug!(nodes = replacements.affected.len(), "downstream");
                self.try_in_place(&replacements, intent, is_alone)
            }
            Revision::Reloaded(config) => self.try_reloaded(&config, intent, is_alone),
        }
    }
}

/// A document that differed in its keys now has them right. Most providers overlook its layout, and only a running one
/// can say otherwise.
fn is_leftover_layout(case: &Case, finding: &Finding) -> bool {
    let differed_in_keys = |earlier: &Finding| {
        earlier.path() == finding.path() && !differs_in_layout_alone(&earlier.difference)
    };

    differs_in_layout_alone(&finding.difference) && case.findings.iter().any(differed_in_keys)
}

fn request<'a>(subject: &'a Subject, instance: &'a Instance) -> Option<PlanRequest<'a>> {
    let change = subject.plan.change.as_ref();

    Some(PlanRequest {
        triggered: change.is_some_and(|change| change.reason == Some(ActionReason::Requested)),
        validate: true,
        is_overmarked: change.is_some_and(|change| change.is_overmarked),
        ..PlanRequest::new(instance, live::Before::Stored(subject.stored.as_deref()?))
    })
}

/// The top-level attributes that have another value.
fn changed_attributes(old: &Instance, new: &Instance) -> Vec<Str> {
    if old.value == new.value {
        return Vec::new();
    }

    let is_changed = |name: &&Str| {
        let values = old.value.get(name).zip(new.value.get(name));
        values.is_none_or(|(old, new)| old.differs_from(new))
    };

    let names = old
        .value
        .entries()
        .chain(new.value.entries())
        .map(|(name, _)| name);

    let changed: BTreeSet<&Str> = names.filter(is_changed).collect();

    changed.into_iter().cloned().collect()
}
