//! What a value is made from besides the committed files: root variables, downloaded modules and other objects.
//!
//! A trace does not show what a condition or a `for_each` went by. So the value is evaluated again with other inputs.

use std::collections::BTreeMap;

use super::Present;
use super::commits::Evaluated;
use super::states::{Contents, States};
use super::watched::Watched;
use crate::config::{Evaluator, Known, Objects, Providers, Supplier};
use crate::diagnose::timeline::{Leeway, Provenance};
use crate::diagnose::{Difference, Timeline};
use crate::model::{Address, InstanceKey, Str, Value};

/// The objects as one version of the state has them.
struct VersionObjects<'a>(Present<'a>, &'a Contents);

impl Objects for VersionObjects<'_> {
    fn get(&self, address: &Address) -> Option<Known<'_>> {
        self.0.inputs().as_applied(self.1.objects.get(address)?)
    }

    fn providers(&self) -> Option<&dyn Providers> {
        self.0.objects.providers()
    }
}

/// For each difference, whether `evaluator` gives another value there. `None` if it does not give the object.
pub fn differs_with(watched: &Watched, evaluator: &Evaluator) -> Option<Vec<bool>> {
    let value = evaluator.trace(watched.address())?.value();
    let held = watched.places.within(&value);
    let pairs = held.iter().zip(&watched.configured);

    Some(pairs.map(|(other, own)| other != own).collect())
}

/// A variable that only a `count` goes by decides whether there is an object, and not what it holds.
fn is_keyed_by_name(address: &Address) -> bool {
    let of_modules = address.module.steps().iter().map(|step| &step.key);
    let mut keys = of_modules.chain([&address.key]);

    keys.any(|key| matches!(key, Some(InstanceKey::Name(_))))
}

/// The root variables that `supplier` sets, and that some of the objects may read.
fn variables_from(supplier: Supplier, all: &[Watched], present: Present) -> Vec<Str> {
    let objects = all.iter().map(Watched::address);
    present.config.root_variables_behind(objects, supplier)
}

/// Calls `note` for each difference whose value depends on one of `variables`.
fn each_dependant(
    all: &mut [Watched],
    variables: &[Str],
    present: Present,
    note: impl Fn(&mut Timeline, &Str),
) {
    let config = present.config;
    if variables.is_empty() {
        return;
    }

    // Most values depend on none, which one evaluation shows.
    let without_any = config.without_values_for(variables);
    let evaluator = Evaluator::new(&without_any, present.objects);
    let may_depend = |watched: &&mut Watched| {
        differs_with(watched, &evaluator).is_none_or(|differs| differs.contains(&true))
    };
    let mut suspects: Vec<&mut Watched> = all.iter_mut().filter(may_depend).collect();
    if suspects.is_empty() {
        return;
    }

    for name in variables {
        let without = config.without_values_for(std::slice::from_ref(name));
        let evaluator = Evaluator::new(&without, present.objects);

        for watched in &mut suspects {
            let differs = differs_with(watched, &evaluator).unwrap_or_else(|| {
                vec![is_keyed_by_name(watched.address()); watched.timelines.len()]
            });

            let timelines = watched.timelines.iter_mut().zip(differs);
            for (timeline, _) in timelines.filter(|(_, differs)| *differs) {
                note(timeline, name);
            }
        }
    }
}

/// Git knows nothing of the earlier values of a flag, of the environment, or of a file that is not in `head`.
pub fn note_unrecorded_variables(all: &mut [Watched], head: &Evaluated, present: Present) {
    let mut variables = variables_from(Supplier::File, all, present);
    variables.retain(|name| head.lacks_file_of(name));
    variables.extend(variables_from(Supplier::Run, all, present));

    each_dependant(all, &variables, present, |timeline, name| {
        timeline.configured = Some(Provenance::Variable(name.clone()));
    });
}

/// Notes where the applies may have had another value than this audit has.
pub fn note_leeway(all: &mut [Watched], present: Present) {
    let mut variables = variables_from(Supplier::Default, all, present);
    if !present.config.nearby_var_files().is_empty() {
        variables.extend(variables_from(Supplier::File, all, present));
    }

    each_dependant(all, &variables, present, |timeline, name| {
        timeline.leeway = Some(Leeway::Variable(name.clone()));
    });

    for watched in all {
        let downloads = present.config.downloads_to(&watched.address().module);
        let unpinned = downloads.iter().find(|download| !download.is_pinned());

        for (timeline, difference) in watched.timelines.iter_mut().zip(&watched.differences) {
            if let Some(download) = unpinned {
                timeline.leeway = Some(Leeway::Module(download.call.clone()));
            } else if may_come_from_provider(difference) {
                timeline.leeway = Some(Leeway::Provider);
            }
        }
    }
}

/// Such as a region, or an attribute that a new release has added.
fn may_come_from_provider(difference: &Difference) -> bool {
    let is_plain_default = matches!(difference.planned, Some(Value::Bool(_) | Value::Number(_)))
        && difference
            .state
            .as_ref()
            .is_some_and(|state| !state.is_null());

    !difference.is_configured() && !difference.clears_unconfigured() && !is_plain_default
}

/// Notes the values that were others with the objects of the version in which the state took its value.
///
/// `firsts` has that version's age for each difference of each object.
pub fn note_other_inputs(
    all: &mut [Watched],
    firsts: &[Vec<usize>],
    states: &States,
    present: Present,
) {
    let mut by_version: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, ages) in firsts.iter().enumerate() {
        for age in ages {
            by_version.entry(*age).or_default().push(index);
        }
    }

    for (age, mut indexes) in by_version {
        let version = states.at(age).unwrap_or_default();
        let objects = VersionObjects(present, &version);
        let evaluator = Evaluator::new(present.config, &objects);

        indexes.dedup();
        for index in indexes {
            let differs = differs_with(&all[index], &evaluator);

            for (position, timeline) in all[index].timelines.iter_mut().enumerate() {
                let is_other = differs.as_ref().is_none_or(|differs| differs[position]);
                let is_committed = matches!(timeline.configured, Some(Provenance::Since(..)));
                if firsts[index][position] == age && is_other && is_committed {
                    timeline.configured = Some(Provenance::OtherInputs);
                }
            }
        }
    }
}
