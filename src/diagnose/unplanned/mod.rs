//! Drift that no planned change accounts for: where the configuration is silent, and where it is not known.
//!
//! The state is held against live. What differs is a finding unless it means nothing, is the service's own doing, or is
//! what another resource declares.

mod bookkeeping;
mod elements;
mod noise;
mod outlook;
mod siblings;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::collections::HashSet;

use self::bookkeeping::is_bookkeeping;
use self::noise::{follows_another, is_empty, is_noise};
use self::outlook::{Setting, finding, plan_speaks_for};
use self::siblings::Siblings;
use super::{Comparison, Configured, Difference, Finding, Row, Side};
use crate::model::{Path, Schema, Step, Value};

/// The drift of one object, other than that at the `planned` differences and the `silent` findings.
pub fn unplanned_drift(
    comparison: &Comparison,
    planned: &[Difference],
    silent: &[Finding],
) -> Vec<Finding> {
    if comparison.subject.state() == comparison.prior.as_ref() {
        return Vec::new();
    }

    let changed: HashSet<Path> = planned.iter().map(|other| other.path.keyed()).collect();
    let mut search = Search {
        comparison,
        siblings: OnceCell::new(),
        holding_change: changed.iter().flat_map(Path::prefixes).collect(),
        changed,
        found: Vec::new(),
    };

    for row in comparison.root().unequal_children(Side::State, Side::Live) {
        search.visit(&row, setting_of_attribute(comparison, &row));
    }

    let mut found = search.found;
    found.retain(|own| silent.iter().all(|other| other.path() != own.path()));
    found
}

/// One unknown value keeps a provider from being asked about the whole top-level attribute that holds it.
fn setting_of_attribute(comparison: &Comparison, row: &Row) -> Setting {
    let is_undetermined = matches!(comparison.subject.config, Configured::Undetermined(_));

    match row.get(Side::Config) {
        _ if is_undetermined => Setting::Undetermined,
        Some(config) if !config.unknowns().is_empty() => Setting::Unknown,
        _ => Setting::Known,
    }
}

struct Search<'a> {
    comparison: &'a Comparison<'a>,
    /// They are looked up when a difference first needs them.
    siblings: OnceCell<Siblings<'a>>,
    /// The places, keyed, that are reported as planned changes.
    changed: HashSet<Path>,
    /// The same, and all that holds them.
    holding_change: HashSet<Path>,
    found: Vec<Finding>,
}

impl<'a> Search<'a> {
    fn siblings(&self) -> &Siblings<'a> {
        self.siblings
            .get_or_init(|| Siblings::of(self.comparison.subject))
    }

    /// `outer` is the setting of what holds `row`.
    fn visit(&mut self, row: &Row, outer: Setting) {
        if !self.is_worth_comparing(row) {
            return;
        }

        let Some(setting) = setting_within(outer, row) else {
            return;
        };

        if setting != Setting::Known && self.is_accounted_for(row, setting) {
            return;
        }

        if has_parts(row) {
            self.visit_parts(row, setting);
        } else if self.has_drifted(row, setting) {
            self.report(row, setting);
        }
    }

    fn visit_parts(&mut self, row: &Row, setting: Setting) {
        let parts = row.unequal_children(Side::State, Side::Live);
        for part in &parts {
            self.visit(part, setting);
        }

        let has_new_order = setting.is_in_doubt()
            && row.schema.is_some_and(Schema::is_list)
            && Row::reordered(&parts, Side::State, Side::Live);

        if has_new_order && !is_noise(self.comparison, row) {
            self.report(row, setting);
        }
    }

    fn is_worth_comparing(&self, row: &Row) -> bool {
        let state = row.get(Side::State);
        let live = row.get(Side::Live);
        if state == live {
            return false;
        }

        // An attribute that one side lacks is new in the provider, or was not read.
        let is_on_one_side = row.is_attribute()
            && row
                .around(Side::State)
                .is_some_and(|outer| !outer.is_null())
            && row.around(Side::Live).is_some_and(|outer| !outer.is_null())
            && (state.is_none() || live.is_none());

        let is_out_of_reach = row
            .schema
            .is_some_and(|schema| schema.read_only || schema.write_only);

        let is_as_configured = live.is_some() && row.get(Side::Config) == live;

        !is_on_one_side
            && !is_out_of_reach
            && !is_as_configured
            && !self.comparison.ignores(&row.path)
            && !self.changed.contains(&row.path.keyed())
    }

    /// Whether the service, another attribute or another resource is behind all that differs within `row`.
    fn is_accounted_for(&self, row: &Row, setting: Setting) -> bool {
        let [state, live] = [Side::State, Side::Live].map(|side| row.get(side));
        let is_nothing = row.is_attribute() && is_empty(state) && is_empty(live);

        is_nothing
            || is_bookkeeping(self.comparison, row, setting)
            || follows_another(self.comparison, row, setting)
            || self.siblings().account_for(row)
    }

    /// For a value that is compared as a whole.
    fn has_drifted(&self, row: &Row, setting: Setting) -> bool {
        let live = row.get(Side::Live);
        let is_read = live.is_none_or(|live| live.unknowns().is_empty());

        let counts = match setting {
            Setting::Known => false,
            Setting::Unset => !is_back_to_unset(row),
            Setting::Unknown | Setting::Undetermined => true,
        };

        counts && is_read && row.differs(Side::State, Side::Live) && !is_noise(self.comparison, row)
    }

    fn report(&mut self, row: &Row, setting: Setting) {
        let is_reported = self.holding_change.contains(&row.path.keyed());
        if !is_reported && self.could_be_configured(row, setting) {
            self.found.push(finding(self.comparison, row, setting));
        }
    }

    /// What a plan leaves alone may be computed-only, so without a schema it takes a rule that names the attribute.
    fn could_be_configured(&self, row: &Row, setting: Setting) -> bool {
        let subject = self.comparison.subject;
        let attribute = row.path.prefix(1);
        let mut rules = subject.rules_at(&row.path);

        let is_shown = subject.schema_at(&attribute).is_some()
            || rules.any(|rule| rule.behaviour.is_about_removal());

        match setting {
            Setting::Known | Setting::Unknown => true,
            Setting::Unset => is_shown,
            Setting::Undetermined => is_shown || !plan_speaks_for(subject, &row.path),
        }
    }
}

/// `None` for a key or element that a configured collection lacks. A provider that keeps one has its reasons.
fn setting_within(outer: Setting, row: &Row) -> Option<Setting> {
    let is_omitted = row.get(Side::Config).is_none_or(Value::is_null);

    match outer {
        Setting::Known if is_omitted => row.is_attribute().then_some(Setting::Unset),
        _ => Some(outer),
    }
}

/// An element that only one side has is one change, and not one for each of its members.
fn has_parts(row: &Row) -> bool {
    let is_collection = |side| matches!(row.get(side), Some(Value::Array(_) | Value::Object(_)));
    let is_null = |side| row.get(side).is_some_and(Value::is_null);

    row.nests(Side::State, Side::Live)
        || (is_null(Side::State) && is_collection(Side::Live))
        || (is_null(Side::Live) && is_collection(Side::State))
}

/// What is not configured and is gone is no drift. An apply that destroys a sibling leaves the state just like that.
fn is_back_to_unset(row: &Row) -> bool {
    let live = row.get(Side::Live);
    let is_computed = row.schema.is_some_and(|schema| schema.computed);
    let default = row.schema.and_then(|schema| schema.default.as_ref());

    let is_entry = matches!(row.path.steps().last(), Some(Step::Key(_)));
    let is_switched_off = is_computed && matches!(live, Some(Value::Bool(_) | Value::Number(_)));

    match live {
        None => true,
        Some(_) if is_entry || is_switched_off => false,
        Some(_) => is_empty(live) || live == default,
    }
}
