//! Joins configuration, state and plan into one subject for each object.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::audit::inputs::{Inputs, KnownObjects};
use crate::config::{Configuration, Evaluation, Instance};
use crate::diagnose::{
    Configured, Context, Neighbours, Planned, Projects, ResourceType, Subject, Undetermined,
    contradicts,
};
use crate::live::{Live, NotFetched};
use crate::model::{Action, Address, ProviderConfig, ProviderSource, Str, Unknown, Value};
use crate::state::{Change, Stored};

type Test<'a> = Box<dyn Fn(&Address) -> bool + 'a>;

/// What all subjects of one evaluation are made from.
struct Gatherer<'a> {
    inputs: &'a Inputs,
    imports: Test<'a>,
    forgets: Test<'a>,
    context: Context,
    /// With all the rules of each type, whatever their conditions.
    types: HashMap<(ProviderSource, Str), ResourceType>,
}

/// Takes the managed instances out of `evaluation`. The subjects are in the order of their addresses.
pub fn gather(
    inputs: &Inputs,
    config: &Configuration,
    evaluation: &mut Evaluation,
) -> Vec<Subject> {
    let managed = evaluation
        .instances
        .extract_if(.., |instance| instance.address.is_managed());

    let mut instances: Vec<Arc<Instance>> = managed.map(Arc::new).collect();
    instances.sort_unstable_by(|a, b| a.address.cmp(&b.address));
    evaluation.instances.shrink_to_fit();

    let has_config = !config.is_missing();
    let stored = inputs.state.objects.values();
    let mut gatherer = Gatherer {
        inputs,
        imports: Box::new(config.imports()),
        forgets: Box::new(config.forgets()),
        context: Context {
            neighbours: Arc::new(neighbours(inputs, &instances, evaluation, has_config)),
            projects: Arc::new(Projects::among(stored.map(|object| &object.attributes))),
            ..Context::default()
        },
        types: HashMap::new(),
    };

    let mut subjects = Vec::with_capacity(instances.len());
    let mut claimed = HashSet::new();
    for instance in &instances {
        let stored = inputs.state.object_for(&instance.address);
        claimed.insert(&instance.address);
        claimed.extend(stored.map(|stored| &stored.address));

        let config = match stored.and_then(|stored| stored.wire.stored_type.as_ref()) {
            Some(_) => Configured::Undetermined(Undetermined::OtherType),
            None => Configured::Present(instance.clone()),
        };

        subjects.extend(gatherer.subject(&instance.address, config, stored));
    }

    let planned = inputs.plan.iter().flat_map(|plan| plan.changes.keys());
    let others = inputs.state.objects.keys().chain(planned);
    for address in others.filter(|address| address.is_managed() && claimed.insert(address)) {
        let configured = match has_config {
            true => without_instance(address, gatherer.change(address), evaluation),
            false => Configured::Undetermined(Undetermined::NoConfiguration),
        };

        let stored = inputs.state.objects.get(address);
        if let Some(mut subject) = gatherer.subject(address, configured, stored) {
            subject.context.block = config.block_at(address).cloned();
            subjects.push(subject);
        }
    }

    subjects.sort_unstable_by(|a, b| a.address.cmp(&b.address));
    subjects
}

/// An object that the apply destroys owns nothing, so it is kept apart.
fn neighbours(
    inputs: &Inputs,
    instances: &[Arc<Instance>],
    evaluation: &Evaluation,
    has_config: bool,
) -> Neighbours {
    let stays = |stored: &&Arc<Stored>| {
        let address = &stored.address;
        let is_declared = instances
            .binary_search_by(|instance| instance.address.cmp(address))
            .is_ok();

        !has_config || is_declared || evaluation.gaps.iter().any(|gap| gap.covers(address))
    };

    let (staying, leaving): (Vec<_>, Vec<_>) = inputs.state.objects.values().partition(stays);
    let neighbours = Neighbours::new(staying.into_iter().cloned(), instances.to_vec());
    neighbours.and_leaving(leaving.into_iter().cloned())
}

/// What it means that the evaluation has no instance at `address`.
fn without_instance(
    address: &Address,
    change: Option<&Change>,
    evaluation: &Evaluation,
) -> Configured {
    let is_removed =
        change.is_some_and(|change| matches!(change.action, Action::Delete | Action::Forget));
    if is_removed || address.deposed.is_some() {
        return Configured::Absent;
    }

    match evaluation.gaps.iter().find(|gap| gap.covers(address)) {
        Some(gap) => Configured::Undetermined(Undetermined::InGap(Arc::new(gap.reason.clone()))),
        None if change.is_some() => Configured::Undetermined(Undetermined::OnlyPlanned),
        None => Configured::Absent,
    }
}

impl<'a> Gatherer<'a> {
    fn change(&self, address: &Address) -> Option<&'a Change> {
        self.inputs.plan.as_ref()?.changes.get(address)
    }

    fn subject(
        &mut self,
        address: &Address,
        config: Configured,
        stored: Option<&Arc<Stored>>,
    ) -> Option<Subject> {
        let change = self.change(address);
        let instance = match &config {
            Configured::Present(instance) => Some(instance),
            _ => None,
        };

        let provider = change
            .map(|change| &change.provider)
            .or(instance.map(|instance| &instance.provider.source))
            .or(stored.map(|stored| &stored.provider))?;

        let object = stored
            .map(|stored| &stored.attributes)
            .or(instance.map(|instance| &instance.value));

        Some(Subject {
            address: address.clone(),
            stored: stored.cloned(),
            is_imported_or_forgotten: match instance {
                Some(_) => stored.is_none() && (self.imports)(address),
                None => (self.forgets)(address),
            },
            reading: Live::NotFetched(NotFetched::NotCreated).into(),
            plan: Planned {
                change: change.cloned().map(Arc::new),
                ..Planned::default()
            },
            kind: self.type_of(provider, address, object.unwrap_or(&Value::Null)),
            context: self.context.clone(),
            config,
        })
    }

    fn type_of(
        &mut self,
        provider: &ProviderSource,
        address: &Address,
        object: &Value,
    ) -> ResourceType {
        let inputs = self.inputs;
        let look_up = || {
            let version = inputs
                .directory
                .lock
                .providers
                .get(provider)
                .map(|locked| &locked.version);

            let schema = inputs.schemas.get(provider, &address.resource).cloned();
            ResourceType {
                schema: schema.or_else(|| inputs.fetchers.direct_schema(address.type_name())),
                provider_version: version.cloned(),
                rules: inputs
                    .run
                    .rules
                    .for_type(provider, version, address.type_name()),
            }
        };

        let key = (provider.clone(), address.resource.type_name.clone());
        let general = self.types.entry(key).or_insert_with(look_up);
        ResourceType {
            schema: general.schema.clone(),
            provider_version: general.provider_version.clone(),
            rules: general
                .rules
                .iter()
                .filter(|rule| rule.holds_for(object))
                .cloned()
                .collect(),
        }
    }
}

/// The subjects of another evaluation, with what was read and learnt of the `earlier` ones.
pub fn regather<'a>(
    objects: &KnownObjects,
    config: &Configuration,
    evaluation: &mut Evaluation,
    earlier: impl Iterator<Item = &'a Subject>,
) -> Vec<Subject> {
    let inputs = &objects.inputs;
    let earlier: HashMap<&Address, &Subject> =
        earlier.map(|subject| (&subject.address, subject)).collect();

    let mut subjects = gather(inputs, config, evaluation);
    subjects.retain(|subject| !inputs.is_targeted || earlier.contains_key(&subject.address));

    for subject in &mut subjects {
        if let Some(old) = earlier.get(&subject.address) {
            carry_over(old, subject);
            drop_outdated_change(subject, inputs);
        }

        if let Some(answer) = objects.plans.answers.get(&subject.address) {
            subject.plan.take_answer(answer);
        }
    }

    subjects
}

fn carry_over(old: &Subject, new: &mut Subject) {
    new.reading = old.reading.clone();
    new.context.history = match new.instance() {
        Some(now) => old.history_under(now),
        None => old.context.history.clone(),
    };

    let Some(was) = old.planned_instance() else {
        return;
    };

    match new.instance() {
        Some(now) if new.plan.change.is_some() && was.differs_from(now) => {
            new.plan.planned_for = Some(was.clone())
        }
        // A `removed` block has taken its place, of which the plan knows nothing.
        None if new.is_imported_or_forgotten => {
            new.config = Configured::Absent;
            new.plan.change = None;
        }
        _ => {}
    }
}

/// A plan says nothing of an object that has changed since the plan read it.
pub fn drop_outdated_change(subject: &mut Subject, inputs: &Inputs) {
    let plan = inputs.plan.as_ref();
    let Some(refreshed) = plan.and_then(|plan| plan.refreshed.get(&subject.address)) else {
        return;
    };

    let has_changed = match (&subject.reading.live, refreshed) {
        (Live::Read(live), Some(refreshed)) => live != refreshed && contradicts(live, refreshed),
        (Live::Read(_), None) | (Live::Gone, Some(_)) => true,
        _ => false,
    };

    if has_changed {
        subject.plan.change = None;
    }
}

/// For an object without a configuration, the root's provider block of the name that its state records.
pub fn provider_of(subject: &Subject, evaluation: &Evaluation) -> Option<Arc<ProviderConfig>> {
    if let Some(instance) = subject.instance() {
        return Some(instance.provider.clone());
    }

    let stored = subject.stored.as_ref()?;
    let is_named = |provider: &&Arc<ProviderConfig>| {
        provider.source == stored.provider && provider.alias == stored.provider_alias
    };

    if let Some(declared) = evaluation.providers.iter().find(is_named)
        && !stored.provider_in_module
    {
        return Some(declared.clone());
    }

    // Guessing the environment's server for another block's object would report it as gone.
    let may_be_declared = evaluation.gaps.iter().any(|gap| gap.hides_root());
    let is_default =
        stored.provider_alias.is_none() && !stored.provider_in_module && !may_be_declared;
    let settings = match is_default {
        true => Value::object::<Str>([]),
        false => Unknown::Other("its provider block was not found".into()).into(),
    };

    Some(Arc::new(ProviderConfig {
        source: stored.provider.clone(),
        alias: stored.provider_alias.clone(),
        settings,
    }))
}
