//! Differences between the state and live that mean nothing, or only repeat another.

use std::collections::HashSet;

use super::outlook::Setting;
use crate::diagnose::document::inner_differences;
use crate::diagnose::vocabulary::VOCABULARY;
use crate::diagnose::{Cause, Comparison, Difference, Remedy, Row, Side, texts};
use crate::model::{Str, Value};

/// The causes in which the service or an autoscaler, and no person, makes live differ from what was written.
const SERVICES_OWN: [Cause; 8] = [
    Cause::Normalized,
    Cause::Reordered,
    Cause::DeprecatedAlias,
    Cause::NullVsEmpty,
    Cause::SharedOwnership,
    Cause::ServerAdded,
    Cause::ServerDefault,
    Cause::NotReturned,
];

/// Whether nothing is set in it at any depth.
pub fn is_empty(value: Option<&Value>) -> bool {
    value.is_none_or(|value| texts(value).is_empty())
}

/// Whether a cause would explain the difference, had the state's value been configured.
pub fn is_noise(comparison: &Comparison, row: &Row) -> bool {
    let mut difference = Difference::at(row, row.get(Side::State));
    difference.config = difference.state.clone();
    difference.siblings.planned = difference.siblings.state.clone();
    difference.drifted = true;

    let is_explained = |difference: &Difference| is_services_own(comparison, difference);
    is_explained(&difference)
        || inner_differences(&difference).is_some_and(|inner| inner.iter().all(is_explained))
}

fn is_services_own(comparison: &Comparison, difference: &Difference) -> bool {
    SERVICES_OWN
        .into_iter()
        .any(|cause| decides(cause, comparison, difference))
}

/// Which resource declares what is left to the siblings, who look more closely.
fn decides(cause: Cause, comparison: &Comparison, difference: &Difference) -> bool {
    let Some(found) = (cause.definition().explain)(comparison, difference) else {
        return false;
    };

    let is_by_resource = matches!(found.remedy, Remedy::Absorb(_));
    !is_by_resource && !found.is_suspicion && comparison.subject.rule_decides(&found)
}

/// Whether it is a second view of another top-level attribute, which is reported or ignored in its own right.
pub fn follows_another(comparison: &Comparison, row: &Row, setting: Setting) -> bool {
    let Some(name) = row.path.root() else {
        return false;
    };

    if let Some(own) = VOCABULARY.merged_map.strip(name) {
        return comparison.attribute(own).differs(Side::State, Side::Live);
    }

    let is_outermost = row.path.steps().len() <= 2 && !row.nests(Side::State, Side::Live);
    setting == Setting::Unset && is_outermost && repeats_managed_value(comparison, row)
}

/// Whether a configured or ignored attribute has gained the very value that `row` has.
fn repeats_managed_value(comparison: &Comparison, row: &Row) -> bool {
    let gained = gained_texts(row);
    let is_managed = |other: &Row| {
        let is_configured = other.get(Side::Config).is_some_and(|set| !set.is_null());
        is_configured || comparison.ignores(&other.path)
    };

    let has_same_gain = |other: &Row| {
        let theirs = gained_texts(other);
        !theirs.is_empty() && theirs.is_subset(&gained)
    };

    let others = comparison.root().unequal_children(Side::State, Side::Live);
    others
        .iter()
        .filter(|other| other.path.root() != row.path.root())
        .any(|other| is_managed(other) && has_same_gain(other))
}

/// Flags are left out, since two of them are alike by chance.
fn gained_texts(row: &Row) -> HashSet<Str> {
    let [stored, mut live] =
        [Side::State, Side::Live].map(|side| row.get(side).map(texts).unwrap_or_default());

    live.retain(|text| !stored.contains(text) && &**text != "true");
    live
}
