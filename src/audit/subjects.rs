//! Joins configuration, state and plan into one subject for each object.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::evidence::Evidence;
use crate::config::{Configuration, Evaluation, Instance};
use crate::diagnose::{Configured, Neighbours, Past, Rule, Subject};
use crate::live::Live;
use crate::model::{Address, ProviderConfig, ProviderSource, Str, Value};
use crate::state::{Action, Stored};

/// Takes the managed instances out of `evaluation`.
pub fn gather(
    evidence: &Evidence,
    config: &Configuration,
    evaluation: &mut Evaluation,
) -> Vec<Subject> {
    let managed = evaluation
        .instances
        .extract_if(.., |instance| instance.address.is_managed());
    let mut instances: Vec<Arc<Instance>> = managed.map(Arc::new).collect();
    instances.sort_unstable_by(|a, b| a.address.cmp(&b.address));
    evaluation.instances.shrink_to_fit();
    let changes = evidence.plan.iter().flat_map(|plan| &plan.changes);
    let (imports, forgets, unconfigured) =
        (config.imports(), config.forgets(), config.is_missing());
    let mut rules: HashMap<(ProviderSource, Str), Vec<&'static Rule>> = HashMap::new();

    // An object that the apply destroys owns nothing.

    let stays = |stored: &&Arc<Stored>| {
        unconfigured
            || instances
                .binary_search_by(|instance| instance.address.cmp(&stored.address))
                .is_ok()
            || evaluation
                .gaps
                .iter()
                .any(|gap| gap.covers(&stored.address))
    };
    let staying: Vec<_> = evidence.stored.values().filter(stays).cloned().collect();
    let neighbours = Arc::new(Neighbours::new(staying.into_iter(), instances.clone()));
    let no_past = Arc::new(Past::default());

    let mut subject = |address: Address, config: Configured, stored: Option<&Arc<Stored>>| {
        let change = evidence
            .plan
            .as_ref()
            .and_then(|plan| plan.changes.get(&address))
            .cloned();
        let instance = if let Configured::Present(instance) = &config {
            Some(instance)
        } else {
            None
        };
        let configured = instance.map(|instance| &instance.provider.source);
        let provider = change
            .as_ref()
            .map(|change| &change.provider)
            .or(configured)
            .or(stored.map(|stored| &stored.provider))?;
        let version = evidence
            .lock
            .providers
            .get(provider)
            .map(|locked| &locked.version);
        let of_type = rules
            .entry((provider.clone(), address.resource.type_name.clone()))
            .or_insert_with(|| {
                evidence
                    .rules
                    .for_type(provider, version, address.type_name())
            });
        let object = stored
            .map(|stored| &stored.attributes)
            .or(instance.map(|instance| &instance.value));
        Some(Subject {
            rules: of_type
                .iter()
                .copied()
                .filter(|rule| rule.holds_for(object.unwrap_or(&Value::Null)))
                .collect(),
            schema: evidence
                .schemas
                .get(provider, &address.resource)
                .cloned()
                .or_else(|| evidence.registry.schema(address.type_name())),
            provider_version: version.cloned(),
            neighbours: neighbours.clone(),
            past: no_past.clone(),
            postponed: Vec::new(),
            probes: Vec::new(),
            handed_over: if instance.is_some() {
                stored.is_none() && imports(&address)
            } else {
                forgets(&address)
            },
            live: Live::NotFetched(crate::model::text::shared("it does not exist yet")),
            direct: Default::default(),
            stored: stored.cloned(),
            planned_for: None,
            plan_failure: None,
            change: change.map(Arc::new),
            address,
            config,
        })
    };

    let (mut subjects, mut claimed) = (Vec::with_capacity(instances.len()), HashSet::new());
    for instance in &instances {
        let stored = evidence.stored_for(&instance.address);
        claimed.extend(
            [&instance.address]
                .into_iter()
                .chain(stored.map(|stored| &stored.address)),
        );
        subjects.extend(subject(
            instance.address.clone(),
            Configured::Present(instance.clone()),
            stored,
        ));
    }
    let others = evidence
        .stored
        .keys()
        .chain(changes.map(|(address, _)| address));
    for address in others.filter(|address| address.is_managed() && claimed.insert(address)) {
        let action = evidence
            .plan
            .as_ref()
            .and_then(|plan| plan.changes.get(address))
            .map(|change| change.action);
        let config = match (
            evaluation.gaps.iter().find(|gap| gap.covers(address)),
            action,
        ) {
            _ if unconfigured => {
                Configured::Undetermined("the directory holds no configuration".into())
            }
            (_, Some(Action::Delete | Action::Forget)) => Configured::Absent,
            _ if address.deposed.is_some() => Configured::Absent,
            (Some(gap), _) => Configured::Undetermined(gap.reason.as_str().into()),
            (None, Some(_)) => Configured::Undetermined(Configured::ONLY_PLANNED.into()),
            (None, None) => Configured::Absent,
        };
        subjects.extend(subject(
            address.clone(),
            config,
            evidence.stored.get(address),
        ));
    }
    subjects.sort_unstable_by(|a, b| a.address.cmp(&b.address));
    subjects
}

pub fn is_edited(old: &Instance, new: &Instance) -> bool {
    old.value != new.value || old.resource.ignored != new.resource.ignored
}

/// The subjects of another evaluation, with what was read and learnt of the `earlier` ones.
pub fn regather<'a>(
    evidence: &Evidence,
    config: &Configuration,
    evaluation: &mut Evaluation,
    earlier: impl Iterator<Item = &'a Subject>,
) -> Vec<Subject> {
    let earlier: HashMap<&Address, &Subject> =
        earlier.map(|subject| (&subject.address, subject)).collect();
    let mut subjects = gather(evidence, config, evaluation);
    subjects.retain(|subject| !evidence.is_targeted || earlier.contains_key(&subject.address));
    for subject in &mut subjects {
        let Some(old) = earlier.get(&subject.address) else {
            continue;
        };
        (subject.live, subject.direct, subject.past) =
            (old.live.clone(), old.direct.clone(), old.past.clone());
        let was = old.planned_instance();
        subject.planned_for = was
            .filter(|was| {
                subject.change.is_some()
                    && subject.instance().is_some_and(|now| is_edited(was, now))
            })
            .cloned();
        if was.is_some() && subject.handed_over && subject.instance().is_none() {
            (subject.config, subject.change) = (Configured::Absent, None);
        }
        evidence.drop_outdated_change(subject);
        evidence.attach_plan(subject);
    }
    subjects
}

/// For an object without a configuration, the root's provider block of the name that its state records.
pub fn provider_of(subject: &Subject, evaluation: &Evaluation) -> Option<Arc<ProviderConfig>> {
    subject
        .instance()
        .map(|instance| instance.provider.clone())
        .or_else(|| {
            let stored = subject.stored.as_ref()?;
            let (source, alias) = (stored.provider.clone(), stored.provider_alias.clone());
            let declared = evaluation
                .providers
                .iter()
                .find(|provider| provider.source == source && provider.alias == alias);
            // Guessing the environment's server for another block's object would report it as gone.
            let is_sure = alias.is_none()
                && !stored.provider_in_module
                && !evaluation.gaps.iter().any(|gap| gap.hides_root());
            let settings = match declared {
                Some(declared) if !stored.provider_in_module => return Some(declared.clone()),
                _ if is_sure => Value::object::<Str>([]),
                _ => crate::model::Unknown::Other("its provider block was not found".into()).into(),
            };
            Some(Arc::new(ProviderConfig {
                source,
                alias,
                settings,
            }))
        })
}
