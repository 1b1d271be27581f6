//! Tries a patch in memory, against the same state and live values.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::Audit;
use super::overlay::{Applied, Overlay};
use super::subjects::is_edited;
use crate::config::syntax::Span;
use crate::config::{Condition, Configuration, Evaluation, Evaluator, Instance, Objects, Readers};
use crate::diagnose::{Comparison, Configured, Finding, Subject, diagnose};
use crate::fix::{Case, Intent, Laboratory, Patch, Reached, Rejection};
use crate::live::Question;
use crate::model::{Address, Diagnostic, Path, Str, Value};
use crate::state::Action;

/// How many references in a row a change is followed along. Past the first, it is rejected unless each step ends a diff.
const MAX_HOPS: usize = 8;

pub(super) struct Trials<'a> {
    audit: &'a Audit,
    readers: OnceCell<Readers<'a>>,
    baseline: OnceCell<Baseline>,
    applied_outputs: OnceCell<BTreeMap<Str, Value>>,
}

/// The configuration as it is, targeted or not.
struct Baseline {
    /// In the order of their addresses.
    instances: Vec<Arc<Instance>>,
    rest: Evaluated,
}

struct Evaluated {
    outputs: BTreeMap<Str, Value>,
    evaluation: Evaluation,
}

fn reconfigured(subject: &Subject, instance: Instance) -> Subject {
    let planned_for = subject.planned_instance().cloned();
    Subject {
        config: Configured::Present(Arc::new(instance)),
        planned_for,
        probes: Vec::new(),
        ..subject.clone()
    }
}

impl Audit {
    /// The subjects of edited instances, each planned anew if its provider is running. An error is the provider's.
    fn replanned(&self, edited: Vec<(usize, Instance)>) -> impl Iterator<Item = Subject> {
        let is_planned = move |case: usize| {
            self.evidence
                .planned
                .contains_key(&self.cases[case].subject.address)
        };
        let asked = edited
            .iter()
            .filter(|(case, _)| is_planned(*case))
            .filter_map(|(case, instance)| {
                let subject = &self.cases[*case].subject;
                let triggered = subject
                    .change
                    .as_ref()
                    .is_some_and(|change| change.reason.is_some());
                Some(Question {
                    instance,
                    stored: subject.stored.as_deref()?,
                    triggered,
                    as_live: None,
                })
            });
        let asked: Vec<Question> = asked.collect();
        let mut answers = self.evidence.registry.plan_all(&asked, true).into_iter();
        let subject = move |(case, instance): (usize, Instance)| {
            let subject = reconfigured(&self.cases[case].subject, instance);
            match is_planned(case).then(|| answers.next()).flatten().flatten() {
                Some(Ok(change)) => Subject {
                    change: Some(Arc::new(change)),
                    planned_for: None,
                    plan_failure: None,
                    ..subject
                },
                Some(Err(reason)) => Subject {
                    plan_failure: Some(reason.into()),
                    ..subject
                },
                None => subject,
            }
        };
        edited.into_iter().map(subject)
    }

    pub(super) fn patched(&self, patch: &Patch) -> Configuration {
        self.config
            .edited(patch.files.iter().map(|file| file.after.clone()))
    }

    pub(super) fn case_of(&self, address: &Address) -> Option<usize> {
        Case::position(&self.cases, address)
    }

    /// What has become of the case at `index`, now that it is `subject` with other values for `names`.
    fn reached(&self, index: usize, names: Vec<Str>, subject: &Subject) -> Reached {
        let case = &self.cases[index];
        let replaces = |subject: &Subject| {
            subject
                .change
                .as_ref()
                .is_some_and(|change| change.action == Action::Replace)
        };
        let address = subject.address.clone();
        let rejection = match &subject.plan_failure {
            Some(reason) => Some(Rejection::Refused(address, self.secrets.scrub(reason))),
            None => (replaces(subject) && !replaces(&case.subject))
                .then_some(Rejection::Replaces(address)),
        };

        let Comparison { config, prior, .. } = Comparison::new(subject);
        let is_live = |name: &Str| {
            let [config, live] = [&config, &prior].map(|side| side.as_ref()?.get(name));
            config.is_some() && config == live
        };
        let (brought_to_live, attributes) = names.into_iter().partition(is_live);

        let findings = diagnose(subject).findings;
        let identity = |finding: &Finding| (finding.path().clone(), finding.verdict);
        let before: HashSet<_> = case.findings.iter().map(identity).collect();
        let after: HashSet<_> = findings.iter().map(identity).collect();
        let is_ended = |position: &usize| !after.contains(&identity(&case.findings[*position]));

        Reached {
            attributes,
            brought_to_live,
            ended: (0..case.findings.len()).filter(is_ended).collect(),
            added: findings
                .iter()
                .map(identity)
                .filter(|finding| !before.contains(finding))
                .collect(),
            rejection,
            replanned: subject.change.is_some() && subject.planned_for.is_none(),
            ..Reached::new(index)
        }
    }
}

impl Evaluated {
    fn new(config: &Configuration, objects: &dyn Objects) -> Self {
        let evaluator = Evaluator::checker(config, objects);

        Self {
            outputs: evaluator.root_outputs(),
            evaluation: evaluator.run(),
        }
    }
}

impl Baseline {
    fn new(audit: &Audit) -> Self {
        let mut rest = Evaluated::new(&audit.config, &*audit.evidence);
        let shared = |instance: Instance| {
            let case = audit.case_of(&instance.address);
            match case.map(|case| &audit.cases[case].subject.config) {
                Some(Configured::Present(same)) if !is_edited(same, &instance) => same.clone(),
                _ => Arc::new(instance),
            }
        };

        let instances = std::mem::take(&mut rest.evaluation.instances);
        let mut instances: Vec<_> = instances.into_iter().map(shared).collect();
        instances.shrink_to_fit();
        instances.sort_unstable_by(|a, b| a.address.cmp(&b.address));
        Self { instances, rest }
    }

    fn instance(&self, address: &Address) -> Option<&Instance> {
        let position = self
            .instances
            .binary_search_by(|old| old.address.cmp(address));
        Some(&self.instances[position.ok()?])
    }
}

impl<'a> Trials<'a> {
    pub fn new(audit: &'a Audit) -> Self {
        Self {
            audit,
            readers: OnceCell::new(),
            baseline: OnceCell::new(),
            applied_outputs: OnceCell::new(),
        }
    }

    fn baseline(&self) -> &Baseline {
        self.baseline.get_or_init(|| Baseline::new(self.audit))
    }

    /// References read the plan or the state, which know nothing of the edit, so its effects are laid over them.
    fn evaluate(&self, config: &Configuration, intent: &Intent) -> Evaluated {
        let mut overlay = Overlay::new(&self.audit.evidence);
        let mut after = Evaluated::new(config, &overlay);

        for _ in (0..MAX_HOPS).filter(|_| intent.follows_references()) {
            let mut has_news = false;
            for new in &after.evaluation.instances {
                let Some(old) = self.baseline().instance(&new.address) else {
                    continue;
                };
                let is_read = |name: &Str| {
                    !self
                        .readers()
                        .of_attribute(&old.resource, &Path::attr(name.clone()))
                        .is_empty()
                };

                let mut names = changed_attributes(old, new);
                names.retain(is_read);
                has_news |= !names.is_empty() && overlay.update(old, new, &names);
            }

            if !has_news {
                break;
            }
            after = Evaluated::new(config, &overlay);
        }
        after
    }

    /// What an edit must leave alone, besides instances.
    fn check_surroundings(
        &self,
        config: &Configuration,
        after: &Evaluated,
    ) -> Result<(), Rejection> {
        let before = &self.baseline().rest;

        let old = self
            .audit
            .config
            .diagnostics
            .iter()
            .chain(&before.evaluation.diagnostics);
        let new = config
            .diagnostics
            .iter()
            .chain(&after.evaluation.diagnostics);
        if new.clone().count() > old.clone().count() {
            let known: HashSet<_> = old.map(|diagnostic| &diagnostic.summary).collect();
            let is_new = |diagnostic: &&Diagnostic| !known.contains(&diagnostic.summary);
            let fault = new.clone().find(is_new).or(new.last());
            return Err(Rejection::Error(
                fault.and_then(|fault| fault.location.clone()),
            ));
        }

        for (name, new) in &after.outputs {
            let differs_from = |outputs: &BTreeMap<Str, Value>| {
                outputs.get(name).is_some_and(|old| differs(old, new))
            };
            if differs_from(&before.outputs) && differs_from(self.applied_outputs()) {
                return Err(Rejection::ChangesOutput(name.clone()));
            }
        }

        let mut providers = after
            .evaluation
            .providers
            .iter()
            .zip(&before.evaluation.providers);
        if let Some((new, _)) = providers.find(|(new, old)| differs(&old.settings, &new.settings)) {
            return Err(Rejection::ChangesProvider(
                new.source.type_name().to_owned(),
            ));
        }

        let unmet_before = unmet_conditions(&before.evaluation);
        let unmet_after = unmet_conditions(&after.evaluation);
        let is_newly_unmet = |condition: &&Condition| {
            let text = condition.span.text();
            condition.unmet > 0 && unmet_after.get(text) > unmet_before.get(text)
        };
        match after.evaluation.conditions.values().find(is_newly_unmet) {
            Some(condition) => Err(Rejection::FailsCondition(condition.span.location())),
            None => Ok(()),
        }
    }

    fn applied_outputs(&self) -> &BTreeMap<Str, Value> {
        let Audit {
            config, evidence, ..
        } = self.audit;
        self.applied_outputs
            .get_or_init(|| Evaluator::new(config, &Applied(evidence)).root_outputs())
    }

    /// The instances that are gone. Only a new `removed` block may take one away.
    fn forgotten(
        &self,
        config: &Configuration,
        after: &[Instance],
    ) -> Result<Vec<Reached>, Rejection> {
        let remaining: HashSet<&Address> = after.iter().map(|instance| &instance.address).collect();
        let addresses = self
            .baseline()
            .instances
            .iter()
            .map(|instance| &instance.address);
        let forgets = config.forgets();

        let forget = |address: &Address| match self.audit.case_of(address) {
            _ if !forgets(address) => Err(Rejection::ChangesKeys(address.clone())),
            None => Err(Rejection::ChangesUnaudited(address.clone())),
            Some(case) => Ok(Reached {
                is_forgotten: true,
                ..Reached::new(case)
            }),
        };
        addresses
            .filter(|address| !remaining.contains(address))
            .map(forget)
            .collect()
    }
}

impl Laboratory for Trials<'_> {
    fn readers(&self) -> &Readers<'_> {
        self.readers
            .get_or_init(|| Readers::new(&self.audit.config))
    }

    fn is_met(&self, condition: &Span) -> bool {
        let conditions = &self.baseline().rest.evaluation.conditions;
        let tried = conditions.get(&(condition.source.path.clone(), condition.range.start));
        tried.is_some_and(|tried| tried.unmet == 0)
    }

    fn recompare(&self, patch: &Patch, intent: &Intent) -> Result<Vec<Reached>, Rejection> {
        let audit = self.audit;
        let config = audit.patched(patch);
        let after = self.evaluate(&config, intent);

        self.check_surroundings(&config, &after)?;
        let forgotten = self.forgotten(&config, &after.evaluation.instances)?;

        let mut edited = Vec::new();
        let mut changed = Vec::new();
        for new in after.evaluation.instances {
            let Some(old) = self.baseline().instance(&new.address) else {
                return Err(Rejection::ChangesKeys(new.address));
            };
            let names = changed_attributes(old, &new);
            if names.is_empty() && old.resource.ignored == new.resource.ignored {
                continue;
            }
            let Some(case) = audit.case_of(&new.address) else {
                return Err(Rejection::ChangesUnaudited(new.address));
            };
            edited.push((case, new));
            changed.push((case, names));
        }

        let subjects = changed.into_iter().zip(audit.replanned(edited));
        let reached = subjects.map(|((case, names), subject)| audit.reached(case, names, &subject));
        Ok(reached.chain(forgotten).collect())
    }
}

/// By their text, since an edit moves them.
fn unmet_conditions(evaluation: &Evaluation) -> HashMap<&str, usize> {
    let mut unmet = HashMap::new();
    for condition in evaluation.conditions.values() {
        *unmet.entry(condition.span.text()).or_default() += condition.unmet;
    }
    unmet
}

/// The top-level attributes that have another value.
fn changed_attributes(old: &Instance, new: &Instance) -> Vec<Str> {
    if old.value == new.value {
        return Vec::new();
    }

    let is_changed = |name: &&Str| {
        let values = old.value.get(name).zip(new.value.get(name));
        values.is_none_or(|(old, new)| differs(old, new))
    };
    let names = old
        .value
        .entries()
        .chain(new.value.entries())
        .map(|(name, _)| name);
    let changed: BTreeSet<&Str> = names.filter(is_changed).collect();
    changed.into_iter().cloned().collect()
}

/// The reason of an unknown can name a line, which an edit moves, so unknowns count as equal.
fn differs(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Unknown(_), Value::Unknown(_)) => false,
        (Value::Array(a), Value::Array(b)) => {
            a.len() != b.len() || a.iter().zip(b.iter()).any(|(a, b)| differs(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            !a.keys().eq(b.keys()) || a.values().zip(b.values()).any(|(a, b)| differs(a, b))
        }
        _ => a != b,
    }
}
