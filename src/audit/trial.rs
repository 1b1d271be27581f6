//! Tries a patch in memory, against the same state and live values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Audit;
use super::subjects::is_edited;
use crate::config::{Configuration, Evaluation, Evaluator, Instance};
use crate::diagnose::{Configured, Subject, diagnose};
use crate::fix::{Edit, Patch, REPLACES, Reached};
use crate::live::Question;
use crate::model::{Address, Str, Value};
use crate::state::Action;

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

    /// Every instance, targeted or not, and the root's outputs.
    pub(super) fn baseline(&self) -> Baseline {
        let evaluator = Evaluator::checker(&self.config, &*self.evidence);
        let outputs = evaluator.root_outputs();
        let mut evaluation = evaluator.run();
        let own = |instance: Instance| {
            let audited = self
                .case_of(&instance.address)
                .map(|case| &self.cases[case].subject.config);
            match audited {
                Some(Configured::Present(same)) if !is_edited(same, &instance) => same.clone(),
                _ => Arc::new(instance),
            }
        };
        let mut instances: Vec<_> = std::mem::take(&mut evaluation.instances)
            .into_iter()
            .map(own)
            .collect();
        instances.shrink_to_fit();
        instances.sort_unstable_by(|a, b| a.address.cmp(&b.address));
        Baseline {
            instances,
            outputs,
            evaluation,
        }
    }

    pub(super) fn recompare(
        &self,
        patch: &Patch,
        before: &Baseline,
    ) -> Result<Vec<Reached>, String> {
        let config = self.patched(patch);
        let evaluator = Evaluator::checker(&config, &*self.evidence);
        let outputs = evaluator.root_outputs();
        let after = evaluator.run();
        drop(evaluator);
        if config.diagnostics.len() + after.diagnostics.len()
            > self.config.diagnostics.len() + before.evaluation.diagnostics.len()
        {
            return Err("the configuration would have an error".into());
        }
        if let Some((name, _)) = outputs.iter().find(|(name, value)| {
            before
                .outputs
                .get(*name)
                .is_some_and(|old| differs(old, value))
        }) {
            return Err(format!("it would also change the output {name}"));
        }
        if after
            .providers
            .iter()
            .zip(&before.evaluation.providers)
            .any(|(new, old)| differs(&old.settings, &new.settings))
        {
            return Err("it would also change a provider's configuration".into());
        }
        if after.unmet_conditions > before.evaluation.unmet_conditions {
            return Err("it would fail a validation or a precondition".into());
        }
        let is_changed = |(key, (_, new)): &(_, &(String, Value))| {
            before
                .evaluation
                .dormant
                .get(*key)
                .is_some_and(|(_, old)| differs(old, new))
        };
        if let Some((_, (place, _))) = after.dormant.iter().find(is_changed) {
            return Err(format!(
                "it would also change {place}, which is switched off or cannot be checked"
            ));
        }
        if before.has_blind_spot() && patch.edits.iter().any(|edit| before.may_be_shared(edit)) {
            return Err("part of the configuration is unknown, and may use this value too".into());
        }
        let moved = || "it would change the keys of instances, and so replace them".to_owned();
        let (forgets, forgot) = (config.forgets(), self.config.forgets());
        let forgotten: Vec<&Address> = before
            .instances
            .iter()
            .map(|instance| &instance.address)
            .filter(|address| forgets(address) && !forgot(address))
            .collect();
        if after.instances.len() + forgotten.len() != before.instances.len() {
            return Err(moved());
        }
        let forget = |address: &Address| {
            let case = self.case_of(address).ok_or(format!(
                "it would also change {address}, which is not being audited"
            ))?;
            Ok(Reached {
                case,
                attributes: Vec::new(),
                findings: Vec::new(),
                replanned: false,
                is_forgotten: true,
            })
        };
        let (mut edited, mut changed) = (Vec::new(), Vec::new());
        for instance in after.instances {
            let old = &before.instances[before
                .instances
                .binary_search_by(|old| old.address.cmp(&instance.address))
                .map_err(|_| moved())?];
            if !is_edited(old, &instance) {
                continue;
            }
            let names: BTreeSet<&Str> = old
                .value
                .entries()
                .chain(instance.value.entries())
                .map(|(name, _)| name)
                .collect();
            let is_new = |name: &&Str| {
                old.value
                    .get(name)
                    .zip(instance.value.get(name))
                    .is_none_or(|(a, b)| differs(a, b))
            };
            let attributes: Vec<Str> = names.into_iter().filter(is_new).cloned().collect();
            match self.case_of(&instance.address) {
                Some(case) => {
                    edited.push((case, instance));
                    changed.push((case, attributes));
                }
                None if attributes.is_empty()
                    && old.resource.ignored == instance.resource.ignored => {}
                None => {
                    return Err(format!(
                        "it would also change {}, which is not being audited",
                        instance.address
                    ));
                }
            }
        }
        let reach = |((case, attributes), subject): ((usize, _), Subject)| {
            if let Some(reason) = &subject.plan_failure {
                return Err(format!(
                    "the provider refuses it: {}",
                    self.secrets.scrub(reason)
                ));
            }
            let replaces = |subject: &Subject| {
                subject
                    .change
                    .as_ref()
                    .is_some_and(|change| change.action == Action::Replace)
            };
            if replaces(&subject) && !replaces(&self.cases[case].subject) {
                return Err(format!("{REPLACES} {}", subject.address));
            }
            let replanned = subject.change.is_some() && subject.planned_for.is_none();
            let findings = diagnose(&subject)
                .findings
                .iter()
                .map(|finding| (finding.path().clone(), finding.verdict))
                .collect();
            Ok(Reached {
                case,
                attributes,
                findings,
                replanned,
                is_forgotten: false,
            })
        };
        changed
            .into_iter()
            .zip(self.replanned(edited))
            .map(reach)
            .chain(forgotten.into_iter().map(forget))
            .collect()
    }

    pub(super) fn case_of(&self, address: &Address) -> Option<usize> {
        self.cases
            .binary_search_by(|case| case.subject.address.cmp(address))
            .ok()
    }
}

pub(super) struct Baseline {
    /// In the order of their addresses.
    instances: Vec<Arc<Instance>>,
    outputs: BTreeMap<Str, Value>,
    evaluation: Evaluation,
}

impl Baseline {
    fn has_blind_spot(&self) -> bool {
        let providers = self
            .evaluation
            .providers
            .iter()
            .map(|provider| &provider.settings);
        let mut values = self
            .instances
            .iter()
            .map(|instance| &instance.value)
            .chain(self.outputs.values())
            .chain(providers);
        !self.evaluation.gaps.is_empty() || values.any(|value| !value.unknowns().is_empty())
    }

    /// Whether an edit lies outside every resource's own arguments.
    fn may_be_shared(&self, edit: &Edit) -> bool {
        !self
            .instances
            .iter()
            .any(|instance| instance.resource.contains(&edit.span))
    }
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
