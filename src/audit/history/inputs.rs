//! What a value is made from besides the committed files: root variables, downloaded modules and other objects.
//!
//! A trace does not show what a condition or a `for_each` went by. So the value is evaluated again with other inputs.

use std::collections::BTreeMap;

use super::Present;
use super::states::{Kept, States};
use super::watched::Watched;
use crate::config::{Evaluator, Known, Objects, Providers, Supplier};
use crate::diagnose::timeline::{Leeway, Provenance};
use crate::diagnose::{Difference, Timeline};
use crate::model::{Address, InstanceKey, Str, Value};

/// The objects as one version of the state has them.
struct VersionObjects<'a>(Present<'a>, &'a Kept);

impl Objects for VersionObjects<'_> {
    fn get(&self, address: &Address) -> Option<Known<'_>> {
        self.0.inputs().as_applied(self.1.objects.get(address)?)
    }

    fn providers(&self) -> Option<&dyn Providers> {
        self.0.objects.providers()
    }
}

/// For each difference, whether `evaluator` gives another value there. `None` if it does not give the object.
pub fn departures(watched: &Watched, evaluator: &Evaluator) -> Option<Vec<bool>> {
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

/// Calls `note` for each difference whose value depends on a root variable that `supplier` sets.
fn each_dependant(
    all: &mut [Watched],
    supplier: Supplier,
    present: Present,
    note: impl Fn(&mut Timeline, &Str),
) {
    let config = present.config;
    let blocks = all.iter().map(Watched::address);
    let variables = config.root_variables_behind(blocks, supplier);
    if variables.is_empty() {
        return;
    }

    // Most values depend on none, which one evaluation shows.
    let without_any = config.without_values_for(&variables);
    let evaluator = Evaluator::new(&without_any, present.objects);
    let may_depend = |watched: &&mut Watched| {
        departures(watched, &evaluator).is_none_or(|departs| departs.contains(&true))
    };
    let mut suspects: Vec<&mut Watched> = all.iter_mut().filter(may_depend).collect();
    if suspects.is_empty() {
        return;
    }

    for name in &variables {
        let without = config.without_values_for(std::slice::from_ref(name));
        let evaluator = Evaluator::new(&without, present.objects);

        for watched in &mut suspects {
            let departs = departures(watched, &evaluator).unwrap_or_else(|| {
                vec![is_keyed_by_name(watched.address()); watched.timelines.len()]
            });

            let timelines = watched.timelines.iter_mut().zip(departs);
            for (timeline, _) in timelines.filter(|(_, departs)| *departs) {
                note(timeline, name);
            }
        }
    }
}

/// Git knows nothing of a flag's or the environment's earlier values.
pub fn note_unrecorded_variables(all: &mut [Watched], present: Present) {
    each_dependant(all, Supplier::Run, present, |timeline, name| {
        timeline.configured = Some(Provenance::Variable(name.clone()));
    });
}

/// Notes where the applies may have had another value than this audit has.
pub fn note_leeway(all: &mut [Watched], present: Present) {
    let note = |timeline: &mut Timeline, name: &Str| {
        timeline.leeway = Some(Leeway::Variable(name.clone()));
    };

    each_dependant(all, Supplier::Default, present, note);
    if !present.config.nearby_var_files().is_empty() {
        each_dependant(all, Supplier::File, present, note);
    }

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

/// Such as a region, a default tag, or an attribute that a new release has added.
fn may_come_from_provider(difference: &Difference) -> bool {
    let is_plain_default = matches!(difference.planned, Some(Value::Bool(_) | Value::Number(_)))
        && difference
            .state
            .as_ref()
            .is_some_and(|state| !state.is_null());
    let is_cleared = difference.clears_unconfigured() && !difference.is_in_merged_map();

    !difference.is_configured() && !is_cleared && !is_plain_default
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
            let departs = departures(&all[index], &evaluator);

            for (position, timeline) in all[index].timelines.iter_mut().enumerate() {
                let is_other = departs.as_ref().is_none_or(|departs| departs[position]);
                let is_committed = matches!(timeline.configured, Some(Provenance::Since(..)));
                if firsts[index][position] == age && is_other && is_committed {
                    timeline.configured = Some(Provenance::OtherInputs);
                }
            }
        }
    }
}
